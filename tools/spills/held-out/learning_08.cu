// Learning and statistics: covariance tiles, recurrent attention, CTC, 8-bit Adam, t-SNE, dilated convolution.
#include <cuda_fp16.h>
#include <stdint.h>

extern "C" __global__ void vae_reparameterize(const float *mu, const float *logvar, const float *noise, float *z,
                                              float *kl, int n) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < n) {
        const float sd = expf(0.5f * logvar[i]);
        z[i] = mu[i] + sd * noise[i];
        kl[i] = 0.5f * (mu[i] * mu[i] + sd * sd - 1.0f - logvar[i]);
    }
}

extern "C" __global__ void split_heads_add_bias(const half2 *in, const half2 *bias, half2 *out, int T, int heads) {
    const int t = blockIdx.x, b = blockIdx.y, d = threadIdx.x, D = blockDim.x;
    for (int h = threadIdx.y; h < heads; h += blockDim.y)
        out[((b * heads + h) * T + t) * D + d] = in[((b * T + t) * heads + h) * D + d] + bias[h * D + d];
}

extern "C" __global__ void binary_code_hamming(const ulonglong2 *db, ulonglong2 query, uint8_t *dist, size_t n) {
    for (size_t i = blockDim.x * blockIdx.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        const ulonglong2 c = db[i];
        dist[i] = __popcll(c.x ^ query.x) + __popcll(c.y ^ query.y);
    }
}

static __device__ float log_add(float a, float b) {
    if (a == -INFINITY) return b;
    return fmaxf(a, b) + log1pf(expf(-fabsf(a - b)));
}

extern "C" __global__ void ctc_forward_alpha(const float *logp, const int *labels, const int *in_len,
        const int *label_len, float *alpha, float *nll, int maxT, int maxL, int V) {
    const int b = blockIdx.x, s = threadIdx.x, S = 2 * label_len[b] + 1, ld = 2 * maxL + 1, T = in_len[b];
    const int *lab = labels + b * maxL;
    const int sym = s < S && (s & 1) ? lab[s / 2] : 0;
    const bool skip = s < S && (s & 1) && s > 2 && lab[s / 2 - 1] != sym;
    alpha += (size_t)b * maxT * ld;
    logp += (size_t)b * maxT * V;
    if (s < S) alpha[s] = s < 2 ? logp[sym] : -INFINITY;
    for (int t = 1; t < T; t++) {
        __syncthreads();
        if (s < S) {
            const float *prev = alpha + (t - 1) * ld;
            float a = prev[s];
            if (s > 0) a = log_add(a, prev[s - 1]);
            if (skip) a = log_add(a, prev[s - 2]);
            alpha[t * ld + s] = a + logp[t * V + sym];
        }
    }
    __syncthreads();
    if (s == 0) nll[b] = -log_add(alpha[(T - 1) * ld + S - 1], S > 1 ? alpha[(T - 1) * ld + S - 2] : -INFINITY);
}

extern "C" __global__ void adam_8bit_blockwise(half *w, const half *g, int8_t *qm, uint8_t *qv, float2 *range,
                                               float lr, float b1, float b2, float eps) {
    const size_t block = (size_t)blockIdx.x * blockDim.y + threadIdx.y, base = block * 128 + threadIdx.x;
    const float2 old = range[block];
    float m[4], sd[4], top_m = 1e-20f, top_v = 1e-20f;
    for (int k = 0; k < 4; k++) {
        const size_t i = base + 32 * k;
        const float gi = __half2float(g[i]), s = qv[i] * old.y;
        m[k] = b1 * qm[i] * old.x + (1 - b1) * gi;
        sd[k] = sqrtf(b2 * s * s + (1 - b2) * gi * gi);
        w[i] = __float2half(__half2float(w[i]) - lr * m[k] / (sd[k] + eps));
        top_m = fmaxf(top_m, fabsf(m[k]));
        top_v = fmaxf(top_v, sd[k]);
    }
    for (int o = 16; o > 0; o /= 2) {
        top_m = fmaxf(top_m, __shfl_xor_sync(~0u, top_m, o));
        top_v = fmaxf(top_v, __shfl_xor_sync(~0u, top_v, o));
    }
    for (int k = 0; k < 4; k++) {
        qm[base + 32 * k] = (int8_t)rintf(m[k] * (127 / top_m));
        qv[base + 32 * k] = (uint8_t)rintf(sd[k] * (255 / top_v));
    }
    if (threadIdx.x == 0) range[block] = make_float2(top_m / 127, top_v / 255);
}

extern "C" __global__ void tsne_perplexity_search(const float *dist, float *P, int n, int k, float log_perplexity) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= n) return;
    const float *d = dist + (size_t)i * k;
    float beta = 1, lo = 0, hi = INFINITY, z;
    for (int it = 0;; it++) {
        float e = 0;
        z = 1e-30f;
        for (int j = 0; j < k; j++) { const float p = __expf(-beta * d[j]); z += p; e += p * d[j]; }
        const float gap = __logf(z) + beta * e / z - log_perplexity;
        if (fabsf(gap) < 1e-5f || it == 100) break;
        if (gap > 0) { lo = beta; beta = isinf(hi) ? 2 * beta : (beta + hi) / 2; }
        else { hi = beta; beta = (beta + lo) / 2; }
    }
    for (int j = 0; j < k; j++) P[(size_t)i * k + j] = __expf(-beta * d[j]) / z;
}

extern "C" __global__ void matmul_shared_tile32(const float *A, const float *B, float *C, int M, int N, int K) {
    __shared__ float a[32][32], b[32][32];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, col = blockIdx.x * 32 + x;
    A += (size_t)blockIdx.z * M * K;
    B += (size_t)blockIdx.z * K * N;
    float sum = 0;
    for (int k0 = 0; k0 < K; k0 += 32) {
        a[y][x] = row < M && k0 + x < K ? A[row * K + k0 + x] : 0;
        b[y][x] = col < N && k0 + y < K ? B[(k0 + y) * N + col] : 0;
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    if (row < M && col < N) C[((size_t)blockIdx.z * M + row) * N + col] = sum;
}

extern "C" __global__ void weighted_covariance_tiles(const float *__restrict__ X, const double *__restrict__ mean,
        const float *__restrict__ weight, double *cov, int n, int D, double inv_total) {
    const int i0 = (blockIdx.y * blockDim.y + threadIdx.y) * 4, j0 = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
    if (i0 >= D || j0 > i0) return;
    double c[4][4] = {}, mi[4], mj[4];
    for (int a = 0; a < 4; a++) { mi[a] = mean[i0 + a]; mj[a] = mean[j0 + a]; }
    for (int r = blockIdx.z; r < n; r += gridDim.z) {
        const float4 p = *(const float4 *)(X + (size_t)r * D + i0), q = *(const float4 *)(X + (size_t)r * D + j0);
        const double w = weight[r];
        const double u[4] = {p.x - mi[0], p.y - mi[1], p.z - mi[2], p.w - mi[3]};
        const double v[4] = {q.x - mj[0], q.y - mj[1], q.z - mj[2], q.w - mj[3]};
        for (int a = 0; a < 4; a++)
            for (int b = 0; b < 4; b++) c[a][b] += w * u[a] * v[b];
    }
#pragma unroll
    for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++) atomicAdd(&cov[(i0 + a) * D + j0 + b], c[a][b] * inv_total);
}

extern "C" __global__ void gated_linear_attention64(const half *q, const half *k, const half *v, const float *gate,
                                                    float *state, half *out, int T, int heads) {
    __shared__ float qs[64], ks[64], gs[64];
    const int j = threadIdx.x, h = blockIdx.x, b = blockIdx.y;
    state += (size_t)(b * heads + h) * 4096 + j;
    float S[64];
#pragma unroll
    for (int i = 0; i < 64; i++) S[i] = state[i * 64];
    for (int t = 0; t < T; t++) {
        const size_t at = (((size_t)b * T + t) * heads + h) * 64 + j;
        __syncthreads();
        qs[j] = __half2float(q[at]) * 0.125f;
        ks[j] = __half2float(k[at]);
        gs[j] = __expf(gate[at]);
        __syncthreads();
        const float vj = __half2float(v[at]);
        float o = 0;
#pragma unroll
        for (int i = 0; i < 64; i++) { S[i] = S[i] * gs[i] + ks[i] * vj; o += qs[i] * S[i]; }
        out[at] = __float2half(o);
    }
#pragma unroll
    for (int i = 0; i < 64; i++) state[i * 64] = S[i];
}

extern "C" __global__ void gated_dilated_conv1d(const float *__restrict__ x, const float2 *__restrict__ w,
        const float2 *__restrict__ bias, float *__restrict__ y, int C, int T, int taps, int dilation) {
    const int t0 = blockIdx.x * blockDim.x * 4 + threadIdx.x, k0 = blockIdx.y * 6;
    float2 acc[6][4];
    for (int k = 0; k < 6; k++)
        for (int i = 0; i < 4; i++) acc[k][i] = bias[k0 + k];
    for (int c = 0; c < C; c++) {
        for (int tap = 0; tap < taps; tap++) {
            float v[4];
            for (int i = 0; i < 4; i++) {
                const int t = t0 + i * blockDim.x - tap * dilation;
                v[i] = t >= 0 && t < T ? x[c * T + t] : 0;
            }
#pragma unroll
            for (int k = 0; k < 6; k++) {
                const float2 f = w[(c * taps + tap) * C + k0 + k];
                for (int i = 0; i < 4; i++) { acc[k][i].x += f.x * v[i]; acc[k][i].y += f.y * v[i]; }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const int t = t0 + i * blockDim.x;
        if (t >= T) break;
#pragma unroll
        for (int k = 0; k < 6; k++) y[(k0 + k) * T + t] = tanhf(acc[k][i].x) / (1 + __expf(-acc[k][i].y));
    }
}

extern "C" __global__ void int8_cosine_top8(const int4 *__restrict__ queries, const int4 *__restrict__ db,
        const float *__restrict__ inv_norm, int *ids, float *scores, int nq, int n) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= nq) return;
    int4 q[8];
    float top[8];
    int who[8];
    for (int d = 0; d < 8; d++) { q[d] = queries[i * 8 + d]; top[d] = -INFINITY; who[d] = -1; }
    for (int r = blockIdx.y; r < n; r += gridDim.y) {
        int dot = 0;
#pragma unroll
        for (int d = 0; d < 8; d++) {
            const int4 v = __ldg(db + (size_t)r * 8 + d);
            dot = __dp4a(q[d].x, v.x, __dp4a(q[d].y, v.y, __dp4a(q[d].z, v.z, __dp4a(q[d].w, v.w, dot))));
        }
        const float s = dot * inv_norm[r];
        if (s > top[7]) {
#pragma unroll
            for (int k = 7; k >= 0; k--) {
                if (k > 0 && s > top[k - 1]) { top[k] = top[k - 1]; who[k] = who[k - 1]; }
                else if (s > top[k]) { top[k] = s; who[k] = r; }
            }
        }
    }
    const int o = (i * gridDim.y + blockIdx.y) * 8;
    for (int k = 0; k < 8; k++) { ids[o + k] = who[k]; scores[o + k] = top[k]; }
}
