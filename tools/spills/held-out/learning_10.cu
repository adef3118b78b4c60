// Learning and statistics: wmma window attention, 3D convolution, softmax regression, rolling medians, FTRL.
#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>
using namespace nvcuda;

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void fold_batchnorm_into_conv(float *w, float *bias, const float4 *bn, int fan_in, float eps)
{
    float4 p = bn[blockIdx.x];
    float s = p.x * rsqrtf(p.w + eps);
    for (int i = threadIdx.x; i < fan_in; i += blockDim.x) w[blockIdx.x * fan_in + i] *= s;
    if (threadIdx.x == 0) bias[blockIdx.x] = (bias[blockIdx.x] - p.z) * s + p.y;
}

extern "C" __global__ void timestep_sinusoid_embed(const float *t, half *out, int half_dim)
{
    for (int i = threadIdx.x; i < half_dim; i += blockDim.x) {
        float a = t[blockIdx.x] * expf(-9.2103404f * i / half_dim);
        out[blockIdx.x * 2 * half_dim + i] = __float2half(cosf(a));
        out[(blockIdx.x * 2 + 1) * half_dim + i] = __float2half(sinf(a));
    }
}

extern "C" __global__ void lasso_proximal_step(float *beta, const float *grad, float step, float lambda, int n)
{
    int i = TID;
    if (i >= n) return;
    float z = beta[i] - step * grad[i];
    beta[i] = copysignf(fmaxf(fabsf(z) - step * lambda, 0.f), z);
}

struct FtrlParams { float alpha, beta, l1, l2; };

extern "C" __global__ void ftrl_sparse_update(float *w, float *z, float *acc, const int64_t *rows, const float *grad,
                                              int64_t count, int dim, FtrlParams p)
{
    for (int64_t i = TID; i < count * dim; i += gridDim.x * blockDim.x) {
        int64_t at = rows[i / dim] * dim + i % dim;
        float g = grad[i], before = acc[at], after = before + g * g;
        float zi = z[at] + g - (sqrtf(after) - sqrtf(before)) / p.alpha * w[at];
        acc[at] = after;
        z[at] = zi;
        if (fabsf(zi) <= p.l1)
            w[at] = 0.f;
        else
            w[at] = (copysignf(p.l1, zi) - zi) / ((p.beta + sqrtf(after)) / p.alpha + p.l2);
    }
}

extern "C" __global__ void complete_iou_loss(const float4 *pred, const float4 *truth, const float *weight,
                                             float *total, int n)
{
    int i = TID;
    float l = 0.f;
    if (i < n && weight[i] > 0.f) {
        float4 a = pred[i], b = truth[i];
        float aw = a.z - a.x, ah = a.w - a.y, bw = b.z - b.x, bh = b.w - b.y;
        float iw = fmaxf(fminf(a.z, b.z) - fmaxf(a.x, b.x), 0.f), ih = fmaxf(fminf(a.w, b.w) - fmaxf(a.y, b.y), 0.f);
        float iou = iw * ih / (aw * ah + bw * bh - iw * ih + 1e-7f);
        float cw = fmaxf(a.z, b.z) - fminf(a.x, b.x), ch = fmaxf(a.w, b.w) - fminf(a.y, b.y);
        float dx = (a.x + a.z - b.x - b.z) / 2, dy = (a.y + a.w - b.y - b.w) / 2;
        float angle = atan2f(bw, bh) - atan2f(aw, ah), v = 0.40528473f * angle * angle;
        l = weight[i] * (1 - iou + (dx * dx + dy * dy) / (cw * cw + ch * ch + 1e-7f) + v * v / (1 - iou + v + 1e-7f));
    }
    for (int o = 16; o; o >>= 1) l += __shfl_down_sync(0xffffffff, l, o);
    if (threadIdx.x % 32 == 0) atomicAdd(total, l);
}

extern "C" __global__ void silhouette_scores(const float *X, const int *start, const int *label, float *score,
                                             int n, int dim, int k)
{
    int i = TID;
    if (i >= n) return;
    float a = 0.f, b = INFINITY;
    for (int c = 0; c < k; c++) {
        int size = start[c + 1] - start[c];
        float sum = 0.f;
        for (int j = start[c]; j < start[c + 1]; j++) {
            float d2 = 0.f;
            for (int d = 0; d < dim; d++) { float e = X[d * n + i] - X[d * n + j]; d2 += e * e; }
            sum += sqrtf(d2);
        }
        if (c != label[i]) { if (size) b = fminf(b, sum / size); }
        else if (size > 1) a = sum / (size - 1);
        else { score[i] = 0.f; return; }
    }
    score[i] = (b - a) / fmaxf(a, b);
}

extern "C" __global__ void depthwise3x3_int8_nhwc(const char4 *__restrict__ in, const char4 *__restrict__ w,
        const int4 *bias, const float4 *scale, char4 *out, int H, int W, int C4, int zero)
{
    int i = TID;
    if (i >= H * W * C4) return;
    int c = i % C4, x = i / C4 % W, y = i / C4 / W;
    int4 s = bias[c];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            if (y + dy < 0 || y + dy >= H || x + dx < 0 || x + dx >= W) continue;
            char4 v = in[i + (dy * W + dx) * C4], f = w[(dy * 3 + dx + 4) * C4 + c];
            s.x += (v.x - zero) * f.x; s.y += (v.y - zero) * f.y;
            s.z += (v.z - zero) * f.z; s.w += (v.w - zero) * f.w;
        }
    float4 m = scale[c];
    auto sat = [](float v) { return (signed char)max(-128, min(127, __float2int_rn(v))); };
    out[i] = make_char4(sat(s.x * m.x), sat(s.y * m.y), sat(s.z * m.z), sat(s.w * m.w));
}

extern "C" __global__ void wmma_window_attention64(const half *Q, const half *K, const half *V, const float *bias,
                                                   float *O, int heads, float scale)
{
    __shared__ __align__(32) float S[64][68];
    __shared__ __align__(32) half P[64][72];
    int r0 = threadIdx.x / 32 * 16, lane = threadIdx.x % 32;
    size_t base = (size_t)blockIdx.x * 4096;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[4];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> kf;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> vf;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    for (int k = 0; k < 4; k++) wmma::load_matrix_sync(a[k], Q + base + r0 * 64 + k * 16, 64);
    for (int j = 0; j < 4; j++) {
        wmma::fill_fragment(c, 0.f);
        for (int k = 0; k < 4; k++) {
            wmma::load_matrix_sync(kf, K + base + j * 1024 + k * 16, 64);
            wmma::mma_sync(c, a[k], kf, c);
        }
        wmma::store_matrix_sync(&S[r0][j * 16], c, 68, wmma::mem_row_major);
    }
    __syncwarp();
    int row = r0 + lane / 2, c0 = lane % 2 * 32;
    float s[32], top = -INFINITY, sum = 0.f;
#pragma unroll
    for (int j = 0; j < 32; j++) {
        s[j] = S[row][c0 + j] * scale + bias[blockIdx.x % heads * 4096 + row * 64 + c0 + j];
        top = fmaxf(top, s[j]);
    }
    top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, 1));
#pragma unroll
    for (int j = 0; j < 32; j++) sum += s[j] = __expf(s[j] - top);
    sum = 1.f / (sum + __shfl_xor_sync(0xffffffff, sum, 1));
#pragma unroll
    for (int j = 0; j < 32; j++) P[row][c0 + j] = __float2half(s[j] * sum);
    __syncwarp();
    for (int k = 0; k < 4; k++) wmma::load_matrix_sync(a[k], &P[r0][k * 16], 72);
    for (int j = 0; j < 4; j++) {
        wmma::fill_fragment(c, 0.f);
        for (int k = 0; k < 4; k++) {
            wmma::load_matrix_sync(vf, V + base + k * 1024 + j * 16, 64);
            wmma::mma_sync(c, a[k], vf, c);
        }
        wmma::store_matrix_sync(O + base + r0 * 64 + j * 16, c, 64, wmma::mem_row_major);
    }
}

extern "C" __global__ void conv3d_valid_register_block(const half *__restrict__ in, const float *__restrict__ w,
                                                       half *__restrict__ out, int C, int K, int D, int H, int W)
{
    int OD = D - 2, OH = H - 2, OW = W - 2, p = TID, z0 = blockIdx.y * 8, k0 = blockIdx.z * 8;
    if (p >= OH * OW) return;
    int x = p % OW, y = p / OW;
    float acc[8][8] = {};
    for (int c = 0; c < C; c++) {
#pragma unroll 1
        for (int t = 0; t < 9; t++) {
            float col[10];
#pragma unroll
            for (int z = 0; z < 10; z++)
                col[z] = __half2float(in[(((size_t)c * D + min(z0 + z, D - 1)) * H + y + t / 3) * W + x + t % 3]);
#pragma unroll
            for (int k = 0; k < 8; k++) {
                const float *f = w + ((c * 9 + t) * K + k0 + k) * 3;
                for (int z = 0; z < 8; z++) acc[k][z] += f[0] * col[z] + f[1] * col[z + 1] + f[2] * col[z + 2];
            }
        }
    }
#pragma unroll
    for (int k = 0; k < 8; k++)
#pragma unroll
        for (int z = 0; z < 8; z++)
            if (z0 + z < OD)
                out[((size_t)(k0 + k) * OD + z0 + z) * OH * OW + p] = __float2half(fmaxf(acc[k][z], 0.f));
}

extern "C" __global__ void softmax_regression_sgd(const float *X, const uint8_t *label, const float *rates,
                                                  float *models, int count, int n, int epochs, float l2)
{
    enum { F = 12, C = 5 };
    int m = TID;
    if (m >= count) return;
    float w[C][F] = {}, b[C] = {};
    for (int e = 0; e < epochs; e++) {
        float lr = rates[m] * rsqrtf(e + 1.f), shrink = 1.f - lr * l2;
        for (int i = 0; i < n; i++) {
            float x[F], p[C], top = -INFINITY, z = 0.f;
            for (int f = 0; f < F; f++) x[f] = X[i * F + f];
#pragma unroll
            for (int c = 0; c < C; c++) {
                p[c] = b[c];
                for (int f = 0; f < F; f++) p[c] += w[c][f] * x[f];
                top = fmaxf(top, p[c]);
            }
            for (int c = 0; c < C; c++) z += p[c] = expf(p[c] - top);
#pragma unroll
            for (int c = 0; c < C; c++) {
                float g = lr * (p[c] / z - (label[i] == c));
                b[c] -= g;
                for (int f = 0; f < F; f++) w[c][f] = w[c][f] * shrink - g * x[f];
            }
        }
    }
#pragma unroll
    for (int c = 0; c < C; c++) {
        for (int f = 0; f < F; f++) models[(c * (F + 1) + f) * count + m] = w[c][f];
        models[(c * (F + 1) + F) * count + m] = b[c];
    }
}

extern "C" __global__ void rolling_median_iqr41(const float *x, float *median, float *iqr, size_t series, int T)
{
    const int N = 41;
    size_t s = TID;
    if (s >= series) return;
    float win[N];
#pragma unroll
    for (int i = 0; i < N; i++) win[i] = INFINITY;
    for (int t = 0; t < T; t++) {
        float v = x[t * series + s];
        if (t >= N) {
            float old = x[(t - N) * series + s];
#pragma unroll
            for (int i = 0; i < N - 1; i++) win[i] = win[i] >= old ? win[i + 1] : win[i];
            win[N - 1] = INFINITY;
        }
#pragma unroll
        for (int i = N - 1; i > 0; i--) win[i] = fmaxf(win[i - 1], fminf(win[i], v));
        win[0] = fminf(win[0], v);
        median[t * series + s] = t >= N - 1 ? win[N / 2] : NAN;
        iqr[t * series + s] = t >= N - 1 ? win[3 * N / 4] - win[N / 4] : NAN;
    }
}
