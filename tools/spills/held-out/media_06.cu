// Raw unpacking, warping, optical flow, FM, ADPCM, adaptive filters; clouds, rasters, probes; barriers, covariance.
#include <stdint.h>

typedef unsigned char u8;

extern "C" __global__ void unpack_raw10(const u8 *packed, ushort4 *out, int groups) {
    int g = blockIdx.x * blockDim.x + threadIdx.x;
    if (g >= groups) return;
    const u8 *p = packed + 5 * (size_t)g;
    unsigned lo = p[4];
    out[g] = make_ushort4(p[0] << 2 | (lo & 3), p[1] << 2 | (lo >> 2 & 3), p[2] << 2 | (lo >> 4 & 3),
                          p[3] << 2 | lo >> 6);
}

extern "C" __global__ void fm_discriminator(const float2 *__restrict__ iq, float *__restrict__ audio, float k, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i + 1 < n) {
        float2 a = iq[i], b = iq[i + 1];
        audio[i] = k * atan2f(b.y * a.x - b.x * a.y, b.x * a.x + b.y * a.y);
    }
}

extern "C" __global__ void depth_to_points(const uint16_t *depth, float4 *cloud, float4 intr, int w, int h) {
    int u = blockIdx.x * blockDim.x + threadIdx.x, v = blockIdx.y * blockDim.y + threadIdx.y;
    if (u >= w || v >= h) return;
    float z = depth[v * w + u] * 0.001f;
    cloud[v * w + u] = make_float4((u - intr.z) * z / intr.x, (v - intr.w) * z / intr.y, z, z > 0 ? 1.f : 0.f);
}

struct Lens { float fx, fy, cx, cy, k1, k2, k3, p1, p2; };
extern "C" __global__ void undistort_rgb24(const u8 *src, u8 *dst, int w, int h, int stride, Lens L) {
    int u = blockIdx.x * blockDim.x + threadIdx.x, v = blockIdx.y * blockDim.y + threadIdx.y;
    if (u >= w || v >= h) return;
    float x = (u - L.cx) / L.fx, y = (v - L.cy) / L.fy, r2 = x * x + y * y;
    float radial = 1 + r2 * (L.k1 + r2 * (L.k2 + r2 * L.k3));
    float sx = L.fx * (x * radial + 2 * L.p1 * x * y + L.p2 * (r2 + 2 * x * x)) + L.cx;
    float sy = L.fy * (y * radial + 2 * L.p2 * x * y + L.p1 * (r2 + 2 * y * y)) + L.cy;
    int ix = __float2int_rd(sx), iy = __float2int_rd(sy);
    u8 *o = dst + v * stride + 3 * u;
    if (ix < 0 || iy < 0 || ix >= w - 1 || iy >= h - 1) { o[0] = o[1] = o[2] = 0; return; }
    float a = sx - ix, b = sy - iy;
    const u8 *p = src + iy * stride + 3 * ix;
    for (int c = 0; c < 3; c++, p++)
        o[c] = (1 - b) * ((1 - a) * p[0] + a * p[3]) + b * ((1 - a) * p[stride] + a * p[stride + 3]) + .5f;
}

__constant__ short adpcm_steps[89];
extern "C" __global__ void adpcm_decode_blocks(const uint32_t *in, short *pcm, int words, int blocks) {
    int b = blockIdx.x * blockDim.x + threadIdx.x;
    if (b >= blocks) return;
    in += (size_t)b * words;
    pcm += (size_t)b * (words * 8 - 7);
    int pred = (short)in[0], idx = min((in[0] >> 16) & 255, 88u);
    *pcm++ = pred;
    for (int i = 1; i < words; i++) {
        uint32_t bits = in[i];
        for (int k = 0; k < 8; k++, bits >>= 4) {
            int mag = bits & 7, diff = (2 * mag + 1) * adpcm_steps[idx] >> 3;
            pred = max(-32768, min(32767, bits & 8 ? pred - diff : pred + diff));
            idx = max(0, min(88, idx + (mag < 4 ? -1 : 2 * mag - 6)));
            *pcm++ = pred;
        }
    }
}

static __device__ float edge(float4 a, float4 b, float x, float y) {
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}
extern "C" __global__ void raster_visibility(const float4 *screen, const uint3 *tris, unsigned n,
                                             unsigned long long *zbuf, int w, int h) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    float4 a = screen[tris[t].x], b = screen[tris[t].y], c = screen[tris[t].z];
    float area = edge(a, b, c.x, c.y);
    if (area <= 0 || a.w <= 0 || b.w <= 0 || c.w <= 0) return;
    int x0 = fmaxf(fminf(a.x, fminf(b.x, c.x)), 0), x1 = fminf(fmaxf(a.x, fmaxf(b.x, c.x)), w - 1);
    int y0 = fmaxf(fminf(a.y, fminf(b.y, c.y)), 0), y1 = fminf(fmaxf(a.y, fmaxf(b.y, c.y)), h - 1);
    for (int y = y0; y <= y1; y++)
        for (int x = x0; x <= x1; x++) {
            float px = x + .5f, py = y + .5f, u = edge(b, c, px, py), v = edge(c, a, px, py), s = area - u - v;
            if (u < 0 || v < 0 || s < 0) continue;
            float z = (u * a.z + v * b.z + s * c.z) / area;
            atomicMin(&zbuf[y * w + x], (unsigned long long)__float_as_uint(z) << 32 | t);
        }
}

extern "C" __global__ void barrier_bridge_mc(const float *normals, int paths, int steps, float s0, float strike,
                                             float barrier, float mu, float sd, float2 *partial) {
    __shared__ float2 red[256];
    float sum = 0, sq = 0;
    for (int p = blockIdx.x * 256 + threadIdx.x; p < paths; p += gridDim.x * 256) {
        float x = logf(s0 / barrier), alive = 1;
        for (int t = 0; t < steps && alive > 0; t++) {
            float nx = x + mu + sd * normals[(size_t)t * paths + p];
            alive = nx <= 0 ? 0 : alive * (1 - expf(-2 * x * nx / (sd * sd)));
            x = nx;
        }
        float pay = alive * fmaxf(barrier * expf(x) - strike, 0);
        sum += pay; sq += pay * pay;
    }
    red[threadIdx.x] = make_float2(sum, sq);
    for (int s = 128; s; s >>= 1) {
        __syncthreads();
        if (threadIdx.x < s) {
            red[threadIdx.x].x += red[threadIdx.x + s].x;
            red[threadIdx.x].y += red[threadIdx.x + s].y;
        }
    }
    if (!threadIdx.x) partial[blockIdx.x] = red[0];
}

extern "C" __global__ void lucas_kanade_track(const float *__restrict__ I, const float *__restrict__ J, int w, int h,
                                              const int2 *corners, float2 *flow, int n, int maxit) {
    int f = blockIdx.x * blockDim.x + threadIdx.x;
    if (f >= n) return;
    int2 c = corners[f];
    float T[25], gx[25], gy[25], xx = 1e-4f, xy = 0, yy = 1e-4f;
#pragma unroll
    for (int k = 0; k < 25; k++) {
        const float *p = I + (c.y + k / 5 - 2) * w + c.x + k % 5 - 2;
        T[k] = *p; gx[k] = .5f * (p[1] - p[-1]); gy[k] = .5f * (p[w] - p[-w]);
        xx += gx[k] * gx[k]; xy += gx[k] * gy[k]; yy += gy[k] * gy[k];
    }
    float inv = 1 / (xx * yy - xy * xy);
    float2 d = flow[f];
    while (maxit--) {
        float x = c.x + d.x - 2, y = c.y + d.y - 2, a = x - floorf(x), b = y - floorf(y), ex = 0, ey = 0;
        if (x < 0 || y < 0 || x >= w - 6 || y >= h - 6) break;
#pragma unroll
        for (int k = 0; k < 25; k++) {
            const float *p = J + ((int)y + k / 5) * w + (int)x + k % 5;
            float top = p[0] + a * (p[1] - p[0]), bot = p[w] + a * (p[w + 1] - p[w]);
            float e = T[k] - top - b * (bot - top);
            ex += e * gx[k]; ey += e * gy[k];
        }
        float ux = inv * (yy * ex - xy * ey), uy = inv * (xx * ey - xy * ex);
        d.x += ux; d.y += uy;
        if (ux * ux + uy * uy < 1e-4f) break;
    }
    flow[f] = d;
}

#define ECHO_TAPS 32
extern "C" __global__ void nlms_echo_cancel(const float *far_end, float *mic, float *weights, int calls, int len,
                                            float mu) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= calls) return;
    float w[ECHO_TAPS], x[ECHO_TAPS] = {0}, energy = 1e-3f;
#pragma unroll
    for (int k = 0; k < ECHO_TAPS; k++) w[k] = weights[k * calls + c];
    for (int t = 0; t < len; t++) {
        energy -= x[ECHO_TAPS - 1] * x[ECHO_TAPS - 1];
#pragma unroll
        for (int k = ECHO_TAPS - 1; k; k--) x[k] = x[k - 1];
        x[0] = far_end[t * calls + c];
        energy += x[0] * x[0];
        float e = mic[t * calls + c];
#pragma unroll
        for (int k = 0; k < ECHO_TAPS; k++) e -= w[k] * x[k];
        mic[t * calls + c] = e;
        if (e * e < energy) {
            float g = mu * e / energy;
#pragma unroll
            for (int k = 0; k < ECHO_TAPS; k++) w[k] += g * x[k];
        }
    }
#pragma unroll
    for (int k = 0; k < ECHO_TAPS; k++) weights[k * calls + c] = w[k];
}

extern "C" __global__ void project_probe_sh16(const float4 *__restrict__ env, int w, int h, float *coeffs) {
    float acc[16][3] = {};
    env += (size_t)blockIdx.x * w * h;
    for (int i = threadIdx.x; i < w * h; i += blockDim.x) {
        float st, z, sp, cp;
        sincospif((i / w + .5f) / h, &st, &z);
        sincospif(2 * (i % w + .5f) / w, &sp, &cp);
        float x = st * cp, y = st * sp, dw = st * 19.739209f / (w * h), z5 = 5 * z * z;
        float Y[16] = {.282095f, .488603f * y, .488603f * z, .488603f * x, 1.092548f * x * y, 1.092548f * y * z,
                       .315392f * (3 * z * z - 1), 1.092548f * x * z, .546274f * (x * x - y * y),
                       .590044f * y * (3 * x * x - y * y), 2.890611f * x * y * z, .457046f * y * (z5 - 1),
                       .373176f * z * (z5 - 3), .457046f * x * (z5 - 1), 1.445306f * z * (x * x - y * y),
                       .590044f * x * (x * x - 3 * y * y)};
        float4 c = env[i];
#pragma unroll
        for (int k = 0; k < 16; k++) {
            acc[k][0] += c.x * dw * Y[k]; acc[k][1] += c.y * dw * Y[k]; acc[k][2] += c.z * dw * Y[k];
        }
    }
#pragma unroll
    for (int k = 0; k < 48; k++) {
        float v = acc[k / 3][k % 3];
        for (int o = 16; o; o /= 2) v += __shfl_down_sync(-1u, v, o);
        if (!(threadIdx.x & 31)) atomicAdd(coeffs + blockIdx.x * 48 + k, v);
    }
}

// 16 x 16 threads; assets is a multiple of 128 and days of 8.
extern "C" __global__ void ewma_covariance_tile(const float *__restrict__ ret, const float *__restrict__ mean,
                                                float *__restrict__ cov, int assets, int days, float lambda) {
    __shared__ float A[8][128], B[8][128];
    int tx = threadIdx.x, ty = threadIdx.y, r0 = blockIdx.y * 128, c0 = blockIdx.x * 128;
    if (c0 > r0) return;
    float s[8][8] = {};
    for (int d0 = 0; d0 < days; d0 += 8) {
        for (int i = ty * 16 + tx; i < 1024; i += 256) {
            int d = i >> 7, a = i & 127;
            const float *row = ret + (size_t)(d0 + d) * assets;
            A[d][a] = (row[r0 + a] - mean[r0 + a]) * __powf(lambda, days - 1 - d0 - d);
            B[d][a] = row[c0 + a] - mean[c0 + a];
        }
        __syncthreads();
#pragma unroll 2
        for (int d = 0; d < 8; d++)
#pragma unroll
            for (int k = 0; k < 64; k++) s[k / 8][k % 8] += A[d][ty * 8 + k / 8] * B[d][tx + k % 8 * 16];
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < 64; k++)
        cov[(size_t)(r0 + ty * 8 + k / 8) * assets + c0 + tx + k % 8 * 16] = (1 - lambda) * s[k / 8][k % 8];
}
