// Peak meters, deinterlacing, SSIM, FFT, partitioned reverb; terrain, dual quaternions, splats; pi, credit, Kalman.
#include <cuda_fp16.h>
#include <stdint.h>

extern "C" __global__ void audio_peak_meter(const float *samples, size_t n, unsigned *peakBits) {
    float m = 0.0f;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        m = fmaxf(m, fabsf(samples[i]));
    unsigned top = __reduce_max_sync(0xffffffff, __float_as_uint(m));
    if (threadIdx.x % warpSize == 0) atomicMax(peakBits, top);
}

extern "C" __global__ void terrain_normal_map(const float *height, char4 *normal, int size, float cell) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, m = size - 1;
    float dx = height[y * size + ((x - 1) & m)] - height[y * size + ((x + 1) & m)];
    float dy = height[((y - 1) & m) * size + x] - height[((y + 1) & m) * size + x];
    float s = 127.0f * rsqrtf(dx * dx + dy * dy + 4 * cell * cell);
    normal[y * size + x] = make_char4(dx * s, dy * s, 2 * cell * s, 0);
}

static __device__ uint64_t mix64(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return z ^ (z >> 31);
}
static __device__ float toUnit(uint32_t bits) { return ((bits >> 9) + 0.5f) / 8388608.0f; }
extern "C" __global__ void monte_carlo_pi(uint64_t seed, int trials, unsigned long long *inside) {
    uint64_t counter = seed + (uint64_t)(blockIdx.x * blockDim.x + threadIdx.x) * trials;
    unsigned hits = 0;
    for (int i = 0; i < trials; i++) {
        uint64_t r = mix64(counter++ * 0x9e3779b97f4a7c15ull);
        float x = toUnit(r), y = toUnit(r >> 32);
        hits += x * x + y * y < 1.0f;
    }
    atomicAdd(inside, (unsigned long long)hits);
}

extern "C" __global__ void deinterlace_edge_directed(const uint8_t *prev, const uint8_t *cur, const uint8_t *next,
                                                     uint8_t *out, int w, int h, int field) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * w + x;
    if (x >= w || y >= h) return;
    if ((y & 1) == field || y == 0 || y == h - 1 || x < 3 || x >= w - 3) { out[i] = cur[i]; return; }
    const uint8_t *a = cur + i - w, *b = cur + i + w;
    int best = 1 << 20, guess = 0;
    for (int d = -2; d <= 2; d++) {
        int score = abs(d) + abs(a[d - 1] - b[-d - 1]) + abs(a[d] - b[-d]) + abs(a[d + 1] - b[1 - d]);
        if (score < best) { best = score; guess = (a[d] + b[-d] + 1) / 2; }
    }
    int still = (prev[i] + next[i]) / 2;
    int motion = max(abs(prev[i] - next[i]), abs(prev[i - w] - *a) + abs(prev[i + w] - *b)) / 2;
    out[i] = min(max(guess, still - motion), still + motion);
}

extern "C" __global__ void stockham_fft512(float2 *data, float sign) {
    __shared__ float2 buf[2][512];
    int t = threadIdx.x, from = 0;
    data += (size_t)blockIdx.x * 512;
    buf[0][t] = data[t];
    buf[0][t + 256] = data[t + 256];
    for (int span = 1; span < 512; span <<= 1, from ^= 1) {
        __syncthreads();
        int k = t & (span - 1), j = 2 * t - k;
        float s, c;
        __sincosf(sign * 3.14159265f * k / span, &s, &c);
        float2 a = buf[from][t], b = buf[from][t + 256];
        b = make_float2(b.x * c - b.y * s, b.x * s + b.y * c);
        buf[from ^ 1][j] = make_float2(a.x + b.x, a.y + b.y);
        buf[from ^ 1][j + span] = make_float2(a.x - b.x, a.y - b.y);
    }
    __syncthreads();
    data[t] = buf[from][t];
    data[t + 256] = buf[from][t + 256];
}

static __device__ float3 cross(float4 a, float3 b) {
    return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
static __device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
static __device__ void madd(float4 &a, float k, float4 b) {
    a.x += k * b.x; a.y += k * b.y; a.z += k * b.z; a.w += k * b.w;
}
extern "C" __global__ void skin_dual_quaternion(const float4 *dq, const uint8_t *joint, const __half *weight,
                                                const float3 *rest, float3 *posed, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n) return;
    float4 r = {}, d = {}, pivot = dq[2 * joint[4 * v]];
    for (int k = 0; k < 4; k++) {
        int j = joint[4 * v + k];
        float w = copysignf(__half2float(weight[4 * v + k]), dot(pivot, dq[2 * j]));
        madd(r, w, dq[2 * j]);
        madd(d, w, dq[2 * j + 1]);
    }
    float s = 2.0f / dot(r, r);
    float3 p = rest[v], c = cross(r, p);
    c = cross(r, make_float3(c.x + r.w * p.x + d.x, c.y + r.w * p.y + d.y, c.z + r.w * p.z + d.z));
    posed[v] = make_float3(p.x + s * (c.x + r.w * d.x - d.w * r.x), p.y + s * (c.y + r.w * d.y - d.w * r.y),
                           p.z + s * (c.z + r.w * d.z - d.w * r.z));
}

struct Obligor { float threshold, loading, exposure; int sector; };
extern "C" __global__ void copula_loss_histogram(const Obligor *book, int names, const float *factors, int scenarios,
                                                 uint64_t seed, float binWidth, unsigned *histogram) {
    __shared__ unsigned bins[512];
    for (int i = threadIdx.x; i < 512; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    for (int s = blockIdx.x * blockDim.x + threadIdx.x; s < scenarios; s += blockDim.x * gridDim.x) {
        float loss = 0;
        for (int k = 0; k < names; k++) {
            Obligor o = book[k];
            uint64_t r = mix64(seed + (uint64_t)s * names + k);
            float own = sqrtf(1 - o.loading * o.loading) * normcdfinvf(toUnit(r));
            if (o.loading * factors[o.sector * scenarios + s] + own < o.threshold)
                loss += o.exposure * (0.4f + 0.4f * toUnit(r >> 32));
        }
        atomicAdd(&bins[min((int)(loss / binWidth), 511)], 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 512; i += blockDim.x)
        if (bins[i]) atomicAdd(&histogram[i], bins[i]);
}

__constant__ float ssimWindow[11];
extern "C" __global__ void ssim_sliding_columns(const uint8_t *__restrict__ ref, const uint8_t *__restrict__ test,
                                                int w, int h, float *score) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x + 10 >= w) return;
    float pending[11][5] = {}, total = 0;
    for (int y = 0; y < h; y++) {
        float m[5] = {};
#pragma unroll
        for (int k = 0; k < 11; k++) {
            float a = ref[y * w + x + k], b = test[y * w + x + k], g = ssimWindow[k];
            m[0] += g * a; m[1] += g * b; m[2] += g * a * a; m[3] += g * b * b; m[4] += g * a * b;
        }
#pragma unroll
        for (int k = 0; k < 11; k++)
            for (int c = 0; c < 5; c++) pending[k][c] = (k < 10 ? pending[k + 1][c] : 0.f) + ssimWindow[k] * m[c];
        if (y < 10) continue;
        const float *s = pending[0];
        float ab = s[0] * s[1], sq = s[0] * s[0] + s[1] * s[1];
        total += (2 * ab + 6.5025f) * (2 * (s[4] - ab) + 58.5225f) / ((sq + 6.5025f) * (s[2] + s[3] - sq + 58.5225f));
    }
    atomicAdd(score, total / ((w - 10) * (h - 10)));
}

extern "C" __global__ void ambisonic_partitioned_mac(const float2 *__restrict__ history,
                                                     const __half2 *__restrict__ ir,
                                                     float2 *__restrict__ out, int bins, int parts, int head) {
    const int IN = 4, OUT = 22;
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= bins) return;
    float2 acc[OUT] = {};
    for (int p = 0; p < parts; p++) {
        int slot = head - p < 0 ? head - p + parts : head - p;
        float2 x[IN];
        for (int i = 0; i < IN; i++) x[i] = history[(slot * IN + i) * bins + bin];
        const __half2 *f = ir + ((size_t)p * bins + bin) * IN * OUT;
#pragma unroll
        for (int o = 0; o < OUT; o++)
#pragma unroll
            for (int i = 0; i < IN; i++) {
                float2 g = __half22float2(f[o * IN + i]);
                acc[o].x += g.x * x[i].x - g.y * x[i].y;
                acc[o].y += g.x * x[i].y + g.y * x[i].x;
            }
    }
#pragma unroll
    for (int o = 0; o < OUT; o++) out[o * bins + bin] = acc[o];
}

struct Splat { float4 conicOpacity, colourDepth; float2 centre; };
// 32 x 2 threads draw a 32 x 24 tile, 12 rows to a thread.
extern "C" __global__ void blend_gaussian_splats(const Splat *__restrict__ splats, const int *__restrict__ sorted,
                                                 const int2 *ranges, float4 *image, float *depth, int w, int h) {
    __shared__ Splat batch[64];
    int tid = threadIdx.y * 32 + threadIdx.x, x = blockIdx.x * 32 + threadIdx.x;
    int y0 = blockIdx.y * 24 + threadIdx.y * 12;
    int2 range = ranges[blockIdx.y * gridDim.x + blockIdx.x];
    float4 acc[12] = {};
    float T[12];
    for (int r = 0; r < 12; r++) T[r] = 1.0f;
    for (int base = range.x; base < range.y; base += 64) {
        bool opaque = true;
        for (int r = 0; r < 12; r++) opaque &= T[r] < 1e-3f;
        if (__syncthreads_and(opaque)) break;
        if (base + tid < range.y) batch[tid] = splats[sorted[base + tid]];
        __syncthreads();
        for (int k = 0; k < min(64, range.y - base); k++) {
            Splat s = batch[k];
            float4 q = s.conicOpacity;
            float dx = x - s.centre.x;
#pragma unroll
            for (int r = 0; r < 12; r++) {
                float dy = y0 + r - s.centre.y;
                float a = fminf(0.99f, q.w * __expf(-0.5f * (q.x * dx * dx + q.z * dy * dy) - q.y * dx * dy));
                if (a < 1.0f / 255) continue;
                madd(acc[r], a * T[r], s.colourDepth);
                T[r] *= 1 - a;
            }
        }
    }
#pragma unroll
    for (int r = 0; r < 12; r++)
        if (x < w && y0 + r < h) {
            image[(y0 + r) * w + x] = make_float4(acc[r].x, acc[r].y, acc[r].z, 1 - T[r]);
            depth[(y0 + r) * w + x] = acc[r].w;
        }
}

extern "C" __global__ void kalman_factor_betas(const double *returns, const double *factors, int days, int funds,
                                               double drift, double noise, float *betas, double *logLik) {
    const int F = 6;
    int f = blockIdx.x * blockDim.x + threadIdx.x;
    if (f >= funds) return;
    double b[F] = {}, P[F][F] = {}, ll = 0;
    for (int i = 0; i < F; i++) P[i][i] = 1.0;
    for (int t = 0; t < days; t++) {
        double e = returns[(size_t)t * funds + f], S = noise, x[F], g[F];
        for (int i = 0; i < F; i++) { x[i] = factors[t * F + i]; P[i][i] += drift; }
        if (!isnan(e)) {
#pragma unroll
            for (int i = 0; i < F; i++) {
                g[i] = 0;
#pragma unroll
                for (int j = 0; j < F; j++) g[i] += (j <= i ? P[i][j] : P[j][i]) * x[j];
                S += x[i] * g[i];
                e -= x[i] * b[i];
            }
            double inv = 1 / S;
#pragma unroll
            for (int i = 0; i < F; i++) {
                b[i] += g[i] * inv * e;
#pragma unroll
                for (int j = 0; j <= i; j++) P[i][j] -= g[i] * inv * g[j];
            }
            ll -= 0.5 * (log(S) + e * e * inv);
        }
        for (int i = 0; i < F; i++) betas[((size_t)t * F + i) * funds + f] = b[i];
    }
    logLik[f] = ll;
}
