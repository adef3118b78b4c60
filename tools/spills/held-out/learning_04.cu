// Learning and statistics: 4-bit GEMV, persistent GRU, batch norm, embedding bags, focal loss, distance tiles.
#include <cuda_fp16.h>
#include <stdint.h>

template <typename T> static __device__ __forceinline__ T warpAllSum(T v)
{
#pragma unroll
    for (int mask = 1; mask < 32; mask <<= 1) v += __shfl_xor_sync(0xffffffff, v, mask);
    return v;
}

extern "C" __global__ void leakyReluBackward(const float *x, const float *dy, float *dx, float slope, unsigned n)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dx[i] = x[i] > 0.0f ? dy[i] : slope * dy[i];
}

extern "C" __global__ void gradientSquaredNorm(const float4 *__restrict__ g, float *out, size_t n4)
{
    float s = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n4; i += gridDim.x * blockDim.x)
        s += g[i].x * g[i].x + g[i].y * g[i].y + g[i].z * g[i].z + g[i].w * g[i].w;
    s = warpAllSum(s);
    if (threadIdx.x % 32 == 0) atomicAdd(out, s);
}

extern "C" __global__ void empiricalCdfLookup(const float *sorted, int n, const float *q, float *cdf, int m)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, lo = 0, hi = n;
    if (i >= m) return;
    while (lo < hi) {
        int mid = (lo + hi) / 2;
        if (sorted[mid] <= q[i]) lo = mid + 1; else hi = mid;
    }
    cdf[i] = (float)lo / n;
}

extern "C" __global__ void batchNormBackwardNchw(const float *x, const float *dy, const float *mean,
        const float *invStd, const float *gamma, float *dx, float *dGamma, float *dBeta, int N, int C, int HW)
{
    __shared__ float2 red[256];
    const int c = blockIdx.x, t = threadIdx.x;
    float mu = mean[c], is = invStd[c], a = 0, b = 0;
    for (int n = 0; n < N; ++n)
        for (int i = t; i < HW; i += 256) {
            int at = (n * C + c) * HW + i;
            a += dy[at];
            b += dy[at] * (x[at] - mu) * is;
        }
    red[t] = make_float2(a, b);
    __syncthreads();
    for (int s = 128; s > 0; s >>= 1) {
        if (t < s) { red[t].x += red[t + s].x; red[t].y += red[t + s].y; }
        __syncthreads();
    }
    if (t == 0) { dBeta[c] = red[0].x; dGamma[c] = red[0].y; }
    a = red[0].x / (N * HW);
    b = red[0].y / (N * HW);
    for (int n = 0; n < N; ++n)
        for (int i = t; i < HW; i += 256) {
            int at = (n * C + c) * HW + i;
            dx[at] = gamma[c] * is * (dy[at] - a - (x[at] - mu) * is * b);
        }
}

extern "C" __global__ void embeddingBagPooled(const float4 *__restrict__ table, const int64_t *__restrict__ ids,
        const int64_t *__restrict__ offsets, const float *weights, float4 *out, int bags, int dim4, bool average)
{
    int bag = blockIdx.x * blockDim.y + threadIdx.y;
    if (bag >= bags) return;
    int64_t first = offsets[bag], last = offsets[bag + 1];
    float norm = average && last > first ? 1.0f / (last - first) : 1.0f;
    for (int d = threadIdx.x; d < dim4; d += blockDim.x) {
        float4 s = {0, 0, 0, 0};
        for (int64_t j = first; j < last; ++j) {
            float w = weights ? weights[j] * norm : norm;
            float4 e = table[ids[j] * dim4 + d];
            s.x += w * e.x; s.y += w * e.y; s.z += w * e.z; s.w += w * e.w;
        }
        out[(size_t)bag * dim4 + d] = s;
    }
}

extern "C" __global__ void sigmoidFocalLoss(const float *logit, const int *label, float *loss, float *grad,
                                            int total, int classes, float alpha, float gamma)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < total; i += blockDim.x * gridDim.x) {
        int t = label[i / classes];
        if (t < 0) { loss[i] = grad[i] = 0; continue; }
        bool positive = t == i % classes;
        float z = positive ? logit[i] : -logit[i];
        float logP = fminf(z, 0.0f) - log1pf(expf(-fabsf(z))), p = expf(logP);
        float w = (positive ? alpha : 1 - alpha) * powf(1 - p, gamma);
        loss[i] = -w * logP;
        float g = w * (gamma * p * logP + p - 1);
        grad[i] = positive ? g : -g;
    }
}

extern "C" __global__ void dbscanNeighbourBits(const float3 *pts, uint32_t *adjacency, uint8_t *core, int n,
                                               float eps2, int minPts)
{
    int i = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (i >= n) return;
    float3 p = pts[i];
    int degree = 0, words = (n + 31) / 32;
    for (int w = 0; w < words; ++w) {
        bool near = false;
        if (w * 32 + lane < n) {
            float3 q = pts[w * 32 + lane];
            near = (p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y) + (p.z - q.z) * (p.z - q.z) <= eps2;
        }
        uint32_t bits = __ballot_sync(0xffffffff, near);
        degree += __popc(bits);
        if (lane == 0) adjacency[(size_t)i * words + w] = bits;
    }
    if (lane == 0) core[i] = degree >= minPts;
}

extern "C" __global__ void gemvInt4Batch4(const uint32_t *__restrict__ W, const __half2 *__restrict__ scaleZero,
                                          const __half2 *__restrict__ x, __half *y, int rows, int K)
{
    int row0 = (blockIdx.x * blockDim.y + threadIdx.y) * 8, words = K / 8;
    if (row0 >= rows) return;
    float acc[8][4] = {};
    for (int w = threadIdx.x; w < words; w += 32) {
        float2 xv[4][4];
        for (int b = 0; b < 4; ++b)
            for (int j = 0; j < 4; ++j) xv[b][j] = __half22float2(x[(b * words + w) * 4 + j]);
#pragma unroll
        for (int r = 0; r < 8; ++r) {
            uint32_t q = W[(size_t)(row0 + r) * words + w];
            float2 sz = __half22float2(scaleZero[(row0 + r) * (words / 16) + w / 16]);
#pragma unroll
            for (int j = 0; j < 4; ++j, q >>= 8) {
                float lo = (q & 15) * sz.x + sz.y, hi = (q >> 4 & 15) * sz.x + sz.y;
                for (int b = 0; b < 4; ++b) acc[r][b] += lo * xv[b][j].x + hi * xv[b][j].y;
            }
        }
    }
#pragma unroll
    for (int e = 0; e < 32; ++e) {
        float s = warpAllSum(acc[e / 4][e % 4]);
        if (threadIdx.x == 0) y[e % 4 * rows + row0 + e / 4] = __float2half(s);
    }
}

extern "C" __global__ void persistentGru32(const float *gx, const float *U, const float *bn, const int *lengths,
                                           float *out, int maxT)
{
    int j = threadIdx.x, b = blockIdx.x;
    float ur[32], uz[32], un[32], h = 0, bias = bn[j];
#pragma unroll
    for (int k = 0; k < 32; ++k) { ur[k] = U[k * 96 + j]; uz[k] = U[k * 96 + 32 + j]; un[k] = U[k * 96 + 64 + j]; }
    for (int t = 0, len = lengths[b]; t < len; ++t) {
        const float *g = gx + ((size_t)b * maxT + t) * 96;
        float r = g[j], z = g[32 + j], n = bias;
#pragma unroll
        for (int k = 0; k < 32; ++k) {
            float hk = __shfl_sync(0xffffffff, h, k);
            r += ur[k] * hk; z += uz[k] * hk; n += un[k] * hk;
        }
        r = 1 / (1 + __expf(-r));
        z = 1 / (1 + __expf(-z));
        h = z * h + (1 - z) * tanhf(g[64 + j] + r * n);
        out[((size_t)b * maxT + t) * 32 + j] = h;
    }
}

extern "C" __global__ void laplacianKernelMatrix(const float *X, const float *Y, float *G, int n, int m, int D,
                                                 float gamma)
{
    __shared__ float xs[16][97], ys[16][97];
    int tx = threadIdx.x, ty = threadIdx.y, i0 = blockIdx.y * 96, j0 = blockIdx.x * 96;
    float d[6][6] = {};
    for (int k0 = 0; k0 < D; k0 += 16) {
        for (int r = ty; r < 96; r += 16) {
            xs[tx][r] = k0 + tx < D ? X[min(i0 + r, n - 1) * D + k0 + tx] : 0;
            ys[tx][r] = k0 + tx < D ? Y[min(j0 + r, m - 1) * D + k0 + tx] : 0;
        }
        __syncthreads();
        for (int k = 0; k < 16; ++k)
#pragma unroll
            for (int a = 0; a < 6; ++a)
                for (int b = 0; b < 6; ++b) d[a][b] += fabsf(xs[k][ty * 6 + a] - ys[k][tx * 6 + b]);
        __syncthreads();
    }
#pragma unroll
    for (int a = 0; a < 6; ++a)
#pragma unroll
        for (int b = 0; b < 6; ++b) {
            int i = i0 + ty * 6 + a, j = j0 + tx * 6 + b;
            if (i < n && j < m) G[(size_t)i * m + j] = expf(-gamma * d[a][b]);
        }
}

extern "C" __global__ void maskedSoftmaxRow2048(const __half2 *in, const uchar2 *mask, __half2 *out, int rows,
                                                int cols2, float scale)
{
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    size_t base = (size_t)row * cols2;
    float2 v[32];
    float top = -1e30f, sum = 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
        int c = i * 32 + threadIdx.x;
        v[i] = make_float2(-INFINITY, -INFINITY);
        if (c < cols2) {
            float2 f = __half22float2(in[base + c]);
            uchar2 k = mask[base + c];
            v[i] = make_float2(k.x ? -1e4f : f.x * scale, k.y ? -1e4f : f.y * scale);
        }
        top = fmaxf(top, fmaxf(v[i].x, v[i].y));
    }
    for (int o = 16; o; o >>= 1) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, o));
#pragma unroll
    for (int i = 0; i < 32; ++i) {
        v[i].x = __expf(v[i].x - top);
        v[i].y = __expf(v[i].y - top);
        sum += v[i].x + v[i].y;
    }
    float inv = 1 / warpAllSum(sum);
#pragma unroll
    for (int i = 0; i < 32; ++i)
        if (i * 32 + threadIdx.x < cols2)
            out[base + i * 32 + threadIdx.x] = __floats2half2_rn(v[i].x * inv, v[i].y * inv);
}
