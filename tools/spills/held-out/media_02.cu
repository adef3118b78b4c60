// Alpha, NV12, Lanczos, mu-law and FFT; sphere picking, springs and BVH traversal; returns, trees and LIBOR paths.
#include <stdint.h>

static __device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static __device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static __device__ inline float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static __device__ inline float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
static __device__ inline uint8_t sat8(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

extern "C" __global__ void premultiply_alpha(uchar4 *px, unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        uchar4 p = px[i];
        px[i] = make_uchar4((p.x * p.w + 127) / 255, (p.y * p.w + 127) / 255, (p.z * p.w + 127) / 255, p.w);
    }
}

extern "C" __global__ void mulaw_encode(const int16_t *pcm, uint8_t *code, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        int s = pcm[i], mag = min(abs(s), 32635) + 132;
        int seg = 24 - __clz(mag);
        code[i] = ~((s < 0 ? 0x80 : 0) | seg << 4 | ((mag >> (seg + 3)) & 15));
    }
}

extern "C" __global__ void daily_log_returns(const float *__restrict__ close, float *__restrict__ ret, int assets)
{
    int a = blockIdx.x * blockDim.x + threadIdx.x;
    if (a >= assets) return;
    size_t i = (size_t)blockIdx.y * assets + a;
    ret[i] = close[i] > 0.f ? logf(close[i + assets] / close[i]) : nanf("");
}

extern "C" __global__ void nv12_to_bgra_quad(const uint8_t *luma, const uint8_t *chroma, int pitch, uchar4 *out,
                                             int w, int h)
{
    int x = 2 * (blockIdx.x * blockDim.x + threadIdx.x), y = 2 * (blockIdx.y * blockDim.y + threadIdx.y);
    if (x + 1 >= w || y + 1 >= h) return;
    uchar2 uv = *(const uchar2 *)(chroma + (y / 2) * pitch + x);
    int u = uv.x - 128, v = uv.y - 128;
    int r = 459 * v + 128, g = -55 * u - 136 * v + 128, b = 541 * u + 128;
    for (int j = 0; j < 2; j++)
        for (int i = 0; i < 2; i++) {
            int l = 298 * (luma[(y + j) * pitch + x + i] - 16);
            out[(y + j) * w + x + i] = make_uchar4(sat8((l + b) >> 8), sat8((l + g) >> 8), sat8((l + r) >> 8), 255);
        }
}

extern "C" __global__ void pick_nearest_sphere(const float3 *org, const float3 *dir, const float4 *spheres, int ns,
                                               int *hit, float *dist, int nrays)
{
    __shared__ float4 tile[128];
    int r = blockIdx.x * 128 + threadIdx.x, id = -1;
    float3 o = org[min(r, nrays - 1)], d = dir[min(r, nrays - 1)];
    float best = 1e30f;
    for (int base = 0; base < ns; base += 128) {
        if (base + threadIdx.x < ns) tile[threadIdx.x] = spheres[base + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < min(128, ns - base); k++) {
            float3 c = xyz(tile[k]) - o;
            float b = dot(c, d), disc = b * b - dot(c, c) + tile[k].w * tile[k].w;
            if (disc < 0) continue;
            float t = b - sqrtf(disc);
            if (t > 0 && t < best) { best = t; id = base + k; }
        }
        __syncthreads();
    }
    if (r < nrays) { hit[r] = id; dist[r] = best; }
}

extern "C" __global__ void cloth_spring_forces(const float4 *pos, const float4 *vel, float3 *force, int nx, int ny,
                                               float spacing, float ks, float kd)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float4 me = pos[y * nx + x];
    float3 v = xyz(vel[y * nx + x]), f = {0.f, -9.81f * me.w, 0.f};
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
            if ((!i && !j) || x + i < 0 || x + i >= nx || y + j < 0 || y + j >= ny) continue;
            int o = (y + j) * nx + x + i;
            float3 d = xyz(pos[o]) - xyz(me);
            float len = sqrtf(dot(d, d)), rest = spacing * (i && j ? 1.4142136f : 1.f);
            float m = (ks * (len - rest) + kd * dot(xyz(vel[o]) - v, d) / len) / len;
            f.x += m * d.x; f.y += m * d.y; f.z += m * d.z;
        }
    force[y * nx + x] = f;
}

extern "C" __global__ void american_put_binomial(const float4 *opts, float rate, int steps, float *price)
{
    extern __shared__ float lattice[];
    float4 o = opts[blockIdx.x];  // spot, strike, expiry, vol
    float dt = o.z / steps, lu = o.w * sqrtf(dt), u = expf(lu), df = expf(-rate * dt);
    float p = (1.f / df - 1.f / u) / (u - 1.f / u);
    float *cur = lattice, *next = lattice + steps + 1;
    for (int i = threadIdx.x; i <= steps; i += blockDim.x) cur[i] = fmaxf(o.y - o.x * expf(lu * (2 * i - steps)), 0);
    for (int t = steps - 1; t >= 0; t--) {
        __syncthreads();
        for (int i = threadIdx.x; i <= t; i += blockDim.x)
            next[i] = fmaxf(df * (p * cur[i + 1] + (1 - p) * cur[i]), o.y - o.x * __expf(lu * (2 * i - t)));
        float *tmp = cur; cur = next; next = tmp;
    }
    if (threadIdx.x == 0) price[blockIdx.x] = cur[0];
}

static __device__ float lanczos3(float x)
{
    return fabsf(x) < 1e-5f ? 1.f : 3.f * sinpif(x) * sinpif(x / 3.f) / (9.8696044f * x * x);
}
extern "C" __global__ void upscale_lanczos3_clip(const float4 *__restrict__ src, int sw, int sh,
                                                 float4 *__restrict__ dst, int dw, int dh, int frames)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= dw || y >= dh) return;
    float fx = (x + .5f) * sw / dw - .5f, fy = (y + .5f) * sh / dh - .5f, wx[6], wy[6], sx = 0, sy = 0;
    int col[6], row[6];
#pragma unroll
    for (int k = 0; k < 6; k++) {
        int cx = (int)floorf(fx) + k - 2, cy = (int)floorf(fy) + k - 2;
        sx += wx[k] = lanczos3(fx - cx);
        sy += wy[k] = lanczos3(fy - cy);
        col[k] = min(max(cx, 0), sw - 1);
        row[k] = min(max(cy, 0), sh - 1) * sw;
    }
    float norm = 1.f / (sx * sy);
    for (int f = 0; f < frames; f++, src += sw * sh, dst += dw * dh) {
        float4 a = {};
#pragma unroll
        for (int j = 0; j < 6; j++)
#pragma unroll
            for (int i = 0; i < 6; i++) {
                float4 p = src[row[j] + col[i]];
                float k = wx[i] * wy[j];
                a.x += k * p.x; a.y += k * p.y; a.z += k * p.z; a.w += k * p.w;
            }
        dst[y * dw + x] = make_float4(a.x * norm, a.y * norm, a.z * norm, __saturatef(a.w * norm));
    }
}

struct Node4 { float4 lo[4], hi[4]; int4 child; };
extern "C" __global__ void bvh4_closest_hit(const Node4 *__restrict__ nodes, const float4 *__restrict__ tris,
                                            const float4 *__restrict__ rays, float4 *hits, int n)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n) return;
    float3 o = xyz(rays[2 * r]), d = xyz(rays[2 * r + 1]), inv = {1 / d.x, 1 / d.y, 1 / d.z};
    float tmin = rays[2 * r].w, tmax = rays[2 * r + 1].w, bu = 0, bv = 0;
    int stack[48], sp = 1, prim = -1;
    stack[0] = 0;
    while (sp) {
        int cur = stack[--sp];
        if (cur >= 0) {
            Node4 nd = nodes[cur];
            int kid[4] = {nd.child.x, nd.child.y, nd.child.z, nd.child.w};
            float key[4];
#pragma unroll
            for (int k = 0; k < 4; k++) {
                float3 a = xyz(nd.lo[k]) - o, b = xyz(nd.hi[k]) - o;
                a.x *= inv.x; a.y *= inv.y; a.z *= inv.z; b.x *= inv.x; b.y *= inv.y; b.z *= inv.z;
                float t0 = fmaxf(fmaxf(fminf(a.x, b.x), fminf(a.y, b.y)), fmaxf(fminf(a.z, b.z), tmin));
                float t1 = fminf(fminf(fmaxf(a.x, b.x), fmaxf(a.y, b.y)), fminf(fmaxf(a.z, b.z), tmax));
                key[k] = t0 <= t1 ? t0 : -1.f;
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
#pragma unroll
                for (int j = i + 1; j < 4; j++)
                    if (key[j] > key[i]) {
                        float t = key[i]; key[i] = key[j]; key[j] = t;
                        int c = kid[i]; kid[i] = kid[j]; kid[j] = c;
                    }
                if (key[i] >= 0.f) stack[sp++] = kid[i];
            }
        } else {
            for (int t = ~cur >> 3, end = t + (~cur & 7); t < end; t++) {
                float3 a = xyz(tris[3 * t]), e1 = xyz(tris[3 * t + 1]) - a, e2 = xyz(tris[3 * t + 2]) - a;
                float3 p = cross(d, e2), s = o - a, q = cross(s, e1);
                float id = 1.f / dot(e1, p), u = dot(s, p) * id, v = dot(d, q) * id, z = dot(e2, q) * id;
                if (u >= 0 && v >= 0 && u + v <= 1 && z > tmin && z < tmax) { tmax = z; bu = u; bv = v; prim = t; }
            }
        }
    }
    hits[r] = make_float4(tmax, bu, bv, __int_as_float(prim));
}

__constant__ float2 twiddle32[16];
template <int H> static __device__ __forceinline__ void dif_pass(float2 (&v)[32])
{
#pragma unroll
    for (int b = 0; b < 16; b++) {
        int i = b / H * 2 * H + b % H;
        float2 w = twiddle32[b % H * (16 / H)], d = {v[i].x - v[i + H].x, v[i].y - v[i + H].y};
        v[i].x += v[i + H].x; v[i].y += v[i + H].y;
        v[i + H] = b % H ? make_float2(d.x * w.x - d.y * w.y, d.x * w.y + d.y * w.x) : d;
    }
}
extern "C" __global__ void doppler_fft32(const float2 *pulses, const float *window, float2 *bins, int gates)
{
    int g = blockIdx.x * blockDim.x + threadIdx.x;
    if (g >= gates) return;
    float2 v[32];
#pragma unroll
    for (int i = 0; i < 32; i++) { v[i] = pulses[i * gates + g]; v[i].x *= window[i]; v[i].y *= window[i]; }
    dif_pass<16>(v); dif_pass<8>(v); dif_pass<4>(v); dif_pass<2>(v); dif_pass<1>(v);
#pragma unroll
    for (int i = 0; i < 32; i++) bins[(__brev(i) >> 27) * gates + g] = v[i];
}

#define TENORS 40
__constant__ float fwd0[TENORS], fwdVol[TENORS];
extern "C" __global__ void libor_swaption_paths(const float *z, float *value, int paths, int expiry, float tau,
                                                float strike)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= paths) return;
    float L[TENORS];
#pragma unroll
    for (int i = 0; i < TENORS; i++) L[i] = fwd0[i];
    for (int t = 0; t < expiry; t++) {
        float dw = sqrtf(tau) * z[t * paths + p], drift = 0;
#pragma unroll
        for (int i = 1; i < TENORS; i++)
            if (i > t) {
                float s = fwdVol[i - t - 1];
                drift += __fdividef(s * tau * L[i], 1 + tau * L[i]);
                L[i] *= __expf(s * (tau * (drift - .5f * s) + dw));
            }
    }
    float df = 1, swap = 0;
#pragma unroll
    for (int i = 0; i < TENORS; i++) {
        df /= 1 + tau * L[i];
        if (i >= expiry) swap += df * tau * (L[i] - strike);
    }
    value[p] = fmaxf(swap, 0.f);
}
