// Learning and statistics: wmma GEMM, LSTM, cross entropy, row quantisation, moments, nearest neighbours.
#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>
using namespace nvcuda;

static __device__ inline float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

template <bool Max> static __device__ float block_reduce(float v) {
    __shared__ float part[32];
    for (int o = 16; o; o /= 2) { float u = __shfl_xor_sync(~0u, v, o); v = Max ? fmaxf(u, v) : u + v; }
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
    __syncthreads();
    v = threadIdx.x % 32 < blockDim.x / 32 ? part[threadIdx.x % 32] : (Max ? -INFINITY : 0.f);
    for (int o = 16; o; o /= 2) { float u = __shfl_xor_sync(~0u, v, o); v = Max ? fmaxf(u, v) : u + v; }
    __syncthreads();
    return v;
}

extern "C" __global__ void sgd_nesterov_step(float *w, float *vel, const float *g, float lr, float mu, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        vel[i] = mu * vel[i] + g[i];
        w[i] -= lr * (g[i] + mu * vel[i]);
    }
}

extern "C" __global__ void dequantize_char4(const char4 *__restrict__ q, float4 *__restrict__ y, float s, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        char4 v = q[i];
        y[i] = make_float4(v.x * s, v.y * s, v.z * s, v.w * s);
    }
}

extern "C" __global__ void standardize_columns(double *x, const double *mean, const double *var, int rows, int cols) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= cols) return;
    double inv = var[c] > 0.0 ? 1.0 / sqrt(var[c]) : 1.0;
    for (int r = blockIdx.y; r < rows; r += gridDim.y) x[r * cols + c] = (x[r * cols + c] - mean[c]) * inv;
}

extern "C" __global__ void smoothed_cross_entropy(__half *logits, const int64_t *target, float *loss, int V,
                                                  float smooth, float gscale) {
    __half *z = logits + (size_t)blockIdx.x * V;
    int t = (int)target[blockIdx.x];
    float m = -INFINITY, e = 0.f, total = 0.f, zt = __half2float(z[t]);
    for (int i = threadIdx.x; i < V; i += blockDim.x) m = fmaxf(m, __half2float(z[i]));
    m = block_reduce<true>(m);
    for (int i = threadIdx.x; i < V; i += blockDim.x) {
        float v = __half2float(z[i]);
        e += __expf(v - m);
        total += v;
    }
    float lse = m + logf(block_reduce<false>(e));
    total = block_reduce<false>(total);
    if (threadIdx.x == 0) loss[blockIdx.x] = lse - (1.f - smooth) * zt - smooth * total / V;
    for (int i = threadIdx.x; i < V; i += blockDim.x)
        z[i] = __float2half(gscale * (__expf(__half2float(z[i]) - lse) - smooth / V - (i == t ? 1.f - smooth : 0.f)));
}

extern "C" __global__ void lstm_pointwise_forward(const float *gx, const float *gh, const float *bias,
        const float *c_in, float *c_out, float *h_out, float *saved, int B, int H) {
    int idx = blockIdx.x * blockDim.x + threadIdx.x;
    if (idx >= B * H) return;
    int j = idx % H, o = idx / H * 4 * H + j;
    float a[4];
    for (int k = 0; k < 4; k++) {
        float z = gx[o + k * H] + gh[o + k * H] + bias[j + k * H];
        a[k] = k == 2 ? tanhf(z) : sigmoid(z);
    }
    float c = a[1] * c_in[idx] + a[0] * a[2];
    c_out[idx] = c;
    h_out[idx] = a[3] * tanhf(c);
    if (saved)
        for (int k = 0; k < 4; k++) saved[o + k * H] = a[k];
}

extern "C" __global__ void quantize_rows_absmax(const __half2 *__restrict__ x, const float2 *__restrict__ smooth,
                                                char2 *__restrict__ q, float *scales, int cols2) {
    size_t off = (size_t)blockIdx.x * cols2;
    float amax = 1e-8f;
    for (int c = threadIdx.x; c < cols2; c += blockDim.x) {
        float2 v = __half22float2(x[off + c]), s = smooth[c];
        amax = fmaxf(amax, fmaxf(fabsf(v.x * s.x), fabsf(v.y * s.y)));
    }
    amax = block_reduce<true>(amax);
    if (!threadIdx.x) scales[blockIdx.x] = amax / 127.f;
    float inv = 127.f / amax;
    for (int c = threadIdx.x; c < cols2; c += blockDim.x) {
        float2 v = __half22float2(x[off + c]), s = smooth[c];
        q[off + c] = make_char2(__float2int_rn(v.x * s.x * inv), __float2int_rn(v.y * s.y * inv));
    }
}

extern "C" __global__ void column_skew_kurtosis(const float *x, double4 *out, size_t rows, size_t cols) {
    size_t c = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (c >= cols) return;
    double n = 0, mean = 0, m2 = 0, m3 = 0, m4 = 0;
    for (size_t r = 0; r < rows; r++) {
        float v = x[r * cols + c];
        if (isnan(v)) continue;
        n += 1;
        double d = v - mean, dn = d / n, t = d * dn * (n - 1);
        mean += dn;
        m4 += t * dn * dn * (n * n - 3 * n + 3) + 6 * dn * dn * m2 - 4 * dn * m3;
        m3 += t * dn * (n - 2) - 3 * dn * m2;
        m2 += t;
    }
    out[c] = {mean, m2 / (n - 1), sqrt(n) * m3 / pow(m2, 1.5), n * m4 / (m2 * m2) - 3};
}

extern "C" __global__ void wmma_gemm_warp64x32(const half *A, const half *B, float *C, int M, int N, int K) {
    int m0 = (blockIdx.y * blockDim.y + threadIdx.y) * 64, n0 = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 32;
    if (m0 >= M || n0 >= N) return;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[4][2];
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b[2];
#pragma unroll
    for (int i = 0; i < 8; i++) wmma::fill_fragment(c[i / 2][i % 2], 0.f);
    for (int k = 0; k < K; k += 16) {
        for (int j = 0; j < 2; j++) wmma::load_matrix_sync(b[j], B + (size_t)(n0 + 16 * j) * K + k, K);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            wmma::load_matrix_sync(a, A + (size_t)(m0 + 16 * i) * K + k, K);
            for (int j = 0; j < 2; j++) wmma::mma_sync(c[i][j], a, b[j], c[i][j]);
        }
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 2; j++)
            wmma::store_matrix_sync(C + (size_t)(m0 + 16 * i) * N + n0 + 16 * j, c[i][j], N, wmma::mem_row_major);
}

extern "C" __global__ void knn_top16_dim24(const float *__restrict__ query, const float *__restrict__ ref,
                                           int *__restrict__ ids, float *__restrict__ dist, int nq, int nr) {
    const int D = 24, K = 16;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= nq) return;
    float q[D], bd[K];
    int bi[K];
    for (int d = 0; d < D; d++) q[d] = query[d * nq + i];
    for (int k = 0; k < K; k++) { bd[k] = INFINITY; bi[k] = -1; }
    for (int r = 0; r < nr; r++) {
        float s = 0;
#pragma unroll
        for (int d = 0; d < D; d++) { float t = q[d] - ref[(size_t)r * D + d]; s = fmaf(t, t, s); }
        if (s >= bd[K - 1]) continue;
        int id = r;
#pragma unroll
        for (int k = 0; k < K; k++)
            if (s < bd[k]) {
                float ts = bd[k]; bd[k] = s; s = ts;
                int ti = bi[k]; bi[k] = id; id = ti;
            }
    }
#pragma unroll
    for (int k = 0; k < K; k++) { ids[k * nq + i] = bi[k]; dist[k * nq + i] = sqrtf(bd[k]); }
}

extern "C" __global__ void depthwise7x7_column_sweep(const float *__restrict__ in, const float *__restrict__ w,
        const float *__restrict__ bias, float *__restrict__ out, int H, int W, int C) {
    int c = blockIdx.x * blockDim.x + threadIdx.x, x = blockIdx.y;
    if (c >= C) return;
    size_t image = (size_t)blockIdx.z * H * W * C + c;
    float f[49], acc[7] = {}, b = bias[c];
#pragma unroll
    for (int i = 0; i < 49; i++) f[i] = w[i * C + c];
    for (int y = 0; y < H + 3; y++) {
#pragma unroll
        for (int s = 0; s < 7; s++) {
            int ix = x + s - 3;
            float v = y < H && ix >= 0 && ix < W ? in[image + (y * W + ix) * C] : 0.f;
            for (int r = 0; r < 7; r++) acc[r] += v * f[(6 - r) * 7 + s];
        }
        if (y >= 3) out[image + ((y - 3) * W + x) * C] = acc[0] + b;
        for (int r = 0; r < 6; r++) acc[r] = acc[r + 1];
        acc[6] = 0.f;
    }
}

extern "C" __global__ void selective_scan_state16(const half *u, const half *delta, const float *A, const float *Bm,
        const float *Cm, const float *skip, const half *z, half *y, float *last, int T, int D) {
    int d = blockIdx.x * blockDim.x + threadIdx.x, b = blockIdx.y;
    if (d >= D) return;
    float a[16], h[16], sk = skip[d];
    for (int n = 0; n < 16; n++) { a[n] = -expf(A[d * 16 + n]) * 1.442695f; h[n] = last[(b * D + d) * 16 + n]; }
    for (int t = 0; t < T; t++) {
        size_t step = (size_t)b * T + t, i = step * D + d;
        float x = u[i], dt = delta[i], gate = z[i], o = sk * x;
        if (dt < 20.f) dt = log1pf(expf(dt));
#pragma unroll
        for (int n = 0; n < 16; n++) {
            h[n] = exp2f(dt * a[n]) * h[n] + dt * x * Bm[step * 16 + n];
            o += h[n] * Cm[step * 16 + n];
        }
        y[i] = __float2half(o * gate * sigmoid(gate));
    }
    for (int n = 0; n < 16; n++) last[(b * D + d) * 16 + n] = h[n];
}
