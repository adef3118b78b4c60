// Learning and statistics: half2 GEMM, attention gradients, group norm, expert routing, forests, autocorrelation.
#include <cuda_fp16.h>
#include <stdint.h>

extern "C" __global__ void rmsprop_update(float *__restrict__ w, float *__restrict__ sq, const float *__restrict__ g,
                                          long n, float lr, float rho) {
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    sq[i] = rho * sq[i] + (1 - rho) * g[i] * g[i];
    w[i] -= lr * g[i] / (sqrtf(sq[i]) + 1e-8f);
}

extern "C" __global__ void embedding_scatter_grad(const int *ids, const __half *dy, float *dtable, int dim, int pad) {
    int id = ids[blockIdx.x];
    if (id == pad) return;
    for (int d = threadIdx.x; d < dim; d += blockDim.x)
        atomicAdd(&dtable[(size_t)id * dim + d], __half2float(dy[(size_t)blockIdx.x * dim + d]));
}

extern "C" __global__ void gaussian_kde_1d(const float *s, int n, const float *at, float *pdf, int m, float h) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m) return;
    float sum = 0, x = at[i], k = -0.5f / (h * h);
    for (int j = 0; j < n; j++) sum += expf(k * (x - s[j]) * (x - s[j]));
    pdf[i] = sum * 0.39894228f / (n * h);
}

struct Welford { float n, mean, m2; };

static __device__ Welford merge_warp(Welford a) {
    for (int o = 16; o > 0; o >>= 1) {
        Welford b = {__shfl_xor_sync(~0u, a.n, o), __shfl_xor_sync(~0u, a.mean, o), __shfl_xor_sync(~0u, a.m2, o)};
        float n = a.n + b.n, d = b.mean - a.mean, f = n > 0 ? b.n / n : 0;
        a = {n, a.mean + d * f, a.m2 + b.m2 + d * d * a.n * f};
    }
    return a;
}

extern "C" __global__ void groupnorm_silu(const __half *x, const float *gamma, const float *beta, __half *y,
                                          int groups, int per_group, int hw, float eps) {
    __shared__ Welford part[32];
    int len = per_group * hw, lane = threadIdx.x & 31;
    size_t base = (size_t)blockIdx.x * len;
    Welford w = {};
    for (int i = threadIdx.x; i < len; i += blockDim.x) {
        float v = __half2float(x[base + i]), d = v - w.mean;
        w.mean += d / ++w.n;
        w.m2 += d * (v - w.mean);
    }
    w = merge_warp(w);
    if (lane == 0) part[threadIdx.x >> 5] = w;
    __syncthreads();
    w = merge_warp(lane < blockDim.x >> 5 ? part[lane] : Welford{});
    float r = rsqrtf(w.m2 / len + eps);
    for (int i = threadIdx.x; i < len; i += blockDim.x) {
        int c = blockIdx.x % groups * per_group + i / hw;
        float v = (__half2float(x[base + i]) - w.mean) * r * gamma[c] + beta[c];
        y[base + i] = __float2half(__fdividef(v, 1 + __expf(-v)));
    }
}

extern "C" __global__ void moe_top2_router(const float *logits, int2 *expert, int2 *slot, float2 *weight, int *load,
                                           int tokens, int experts, int capacity) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= tokens) return;
    float a = -INFINITY, b = -INFINITY;
    int ia = 0, ib = 0;
    for (int e = 0; e < experts; e++) {
        float v = logits[t * experts + e];
        if (v > a) { b = a; ib = ia; a = v; ia = e; }
        else if (v > b) { b = v; ib = e; }
    }
    int sa = atomicAdd(load + ia, 1), sb = atomicAdd(load + ib, 1);
    float p = 1 / (1 + expf(b - a));
    expert[t] = make_int2(ia, ib);
    slot[t] = make_int2(sa < capacity ? sa : -1, sb < capacity ? sb : -1);
    weight[t] = make_float2(sa < capacity ? p : 0, sb < capacity ? 1 - p : 0);
}

struct TreeNode { float value; int left; short feature; bool missing_left; };

extern "C" __global__ void forest_regress_with_spread(const TreeNode *__restrict__ nodes, const int *roots,
        const float *__restrict__ X, float *mean, float *spread, int n, int features, int trees) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        const float *row = X + (size_t)i * features;
        float s = 0, s2 = 0;
        for (int t = 0; t < trees; t++) {
            TreeNode node = nodes[roots[t]];
            while (node.feature >= 0) {
                float v = row[node.feature];
                bool left = isnan(v) ? node.missing_left : v < node.value;
                node = nodes[node.left + !left];
            }
            s += node.value;
            s2 += node.value * node.value;
        }
        mean[i] = s /= trees;
        spread[i] = sqrtf(fmaxf(s2 / trees - s * s, 0));
    }
}

extern "C" __global__ void gru_pointwise_backward(const __half *saved, const __half *h_prev, const __half *dh,
        __half *dgx, __half *dgh, __half *dh_prev, size_t count, size_t H) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= count) return;
    size_t b = i / H, j = i % H, o = b * 3 * H + j;
    const __half *s = saved + b * 4 * H + j;
    float r = s[0], z = s[H], n = s[2 * H], hn = s[3 * H], g = dh[i];
    float dn = g * (1 - z) * (1 - n * n);
    float dz = g * (__half2float(h_prev[i]) - n) * z * (1 - z);
    float dr = dn * hn * r * (1 - r);
    dgx[o] = dgh[o] = __float2half(dr);
    dgx[o + H] = dgh[o + H] = __float2half(dz);
    dgx[o + 2 * H] = __float2half(dn);
    dgh[o + 2 * H] = __float2half(dn * r);
    dh_prev[i] = __float2half(g * z);
}

extern "C" __global__ void hgemm_half2_bias_relu(const __half *__restrict__ At, const __half2 *__restrict__ B,
        const __half2 *__restrict__ bias, __half2 *__restrict__ C, int M, int N2, int K) {
    __shared__ __half as[16][128];
    __shared__ __half2 bs[16][128];
    int t = threadIdx.x, tx = t & 15, ty = t >> 4, m0 = blockIdx.y * 128, n0 = blockIdx.x * 128;
    __half2 acc[8][8];
#pragma unroll
    for (int e = 0; e < 64; e++) acc[e / 8][e % 8] = bias[n0 + tx + e % 8 * 16];
    for (int k0 = 0; k0 < K; k0 += 16) {
        for (int k = t >> 7; k < 16; k += 2) {
            as[k][t & 127] = At[(k0 + k) * M + m0 + (t & 127)];
            bs[k][t & 127] = B[(k0 + k) * N2 + n0 + (t & 127)];
        }
        __syncthreads();
#pragma unroll 2
        for (int k = 0; k < 16; k++) {
#pragma unroll
            for (int i = 0; i < 8; i++) {
                __half2 a = __half2half2(as[k][ty * 8 + i]);
#pragma unroll
                for (int j = 0; j < 8; j++) acc[i][j] = __hfma2(a, bs[k][tx + j * 16], acc[i][j]);
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int e = 0; e < 64; e++)
        C[(m0 + ty * 8 + e / 8) * N2 + n0 + tx + e % 8 * 16] = __hmax2(acc[e / 8][e % 8], __float2half2_rn(0.f));
}

extern "C" __global__ void attention_backward_dkdv16(const float *__restrict__ Q, const float *__restrict__ K,
        const float *__restrict__ V, const float *__restrict__ dO, const float2 *__restrict__ lse_delta,
        float *dK, float *dV, int T, float scale, int causal) {
    const int D = 16;
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= T) return;
    size_t head = (size_t)blockIdx.y * T, mine = (head + j) * D;
    float k[D], v[D], dk[D] = {}, dv[D] = {};
    for (int d = 0; d < D; d++) { k[d] = K[mine + d]; v[d] = V[mine + d]; }
    for (int i = causal ? j : 0; i < T; i++) {
        const float *q = Q + (head + i) * D, *g = dO + (head + i) * D;
        float s = 0, dp = 0;
#pragma unroll
        for (int d = 0; d < D; d++) { s += q[d] * k[d]; dp += g[d] * v[d]; }
        float2 ld = lse_delta[head + i];
        float p = __expf(s * scale - ld.x), ds = p * (dp - ld.y) * scale;
#pragma unroll
        for (int d = 0; d < D; d++) { dv[d] += p * g[d]; dk[d] += ds * q[d]; }
    }
    for (int d = 0; d < D; d++) { dK[mine + d] = dk[d]; dV[mine + d] = dv[d]; }
}

extern "C" __global__ void autocorrelation_ljung_box(const float *x, const float *mean, float *acf, float *stat,
                                                     int series, int T) {
    constexpr int LAGS = 28;
    int s = blockIdx.x * blockDim.x + threadIdx.x;
    if (s >= series) return;
    float past[LAGS] = {}, cov[LAGS] = {}, var = 0, mu = mean[s], q = 0;
    for (int t = 0; t < T; t++) {
        float v = x[(size_t)t * series + s] - mu;
        var += v * v;
#pragma unroll
        for (int l = LAGS - 1; l >= 0; l--) {
            cov[l] += v * past[l];
            past[l] = l ? past[l - 1] : v;
        }
    }
#pragma unroll
    for (int l = 0; l < LAGS; l++) {
        float r = cov[l] / var;
        acf[l * series + s] = r;
        q += r * r / (T - l - 1);
    }
    stat[s] = q * T * (T + 2.0f);
}

template <int IN, int OUT, bool RELU>
static __device__ __forceinline__ void dense(const float *w, const float (&x)[IN], float (&y)[OUT]) {
#pragma unroll
    for (int o = 0; o < OUT; o++) {
        float s = w[IN * OUT + o];
#pragma unroll
        for (int i = 0; i < IN; i++) s += w[o * IN + i] * x[i];
        y[o] = RELU ? fmaxf(s, 0) : s;
    }
}

extern "C" __global__ void tiny_mlp_inference(const float *params, const __half *in, float4 *out, int n) {
    constexpr int L1 = 13 * 32, L2 = 33 * 24, L3 = 25 * 4;
    __shared__ float w[L1 + L2 + L3];
    for (int i = threadIdx.x; i < L1 + L2 + L3; i += blockDim.x) w[i] = params[i];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x[12], h1[32], h2[24], y[4];
    for (int d = 0; d < 12; d++) x[d] = __half2float(in[d * n + i]);
    dense<12, 32, true>(w, x, h1);
    dense<32, 24, true>(w + L1, h1, h2);
    dense<24, 4, false>(w + L1 + L2, h2, y);
    out[i] = make_float4(tanhf(y[0]), tanhf(y[1]), tanhf(y[2]), expf(y[3]));
}
