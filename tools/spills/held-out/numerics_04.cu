// Numerics 4: rank-1 update, SOR, wrapping, FDTD, shared FFT, SpMM, Simpson, block SpMV, SEM, SPH, Householder QR.
#include <stdint.h>
typedef double real;

extern "C" __global__ void sger_rank1_update(int m, int n, float alpha, const float *x, const float *y, float *A)
{
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= m) return;
    const float ax = alpha * x[i];
    for (int j = blockIdx.y; j < n; j += gridDim.y)
        A[(size_t)j * m + i] += ax * y[j];
}

extern "C" __global__ void red_black_sor_2d(real *p, const real *rhs, int nx, int ny, int colour, real omega)
{
    const int j = blockDim.y * blockIdx.y + threadIdx.y + 1;
    const int i = 2 * (blockDim.x * blockIdx.x + threadIdx.x) + 1 + ((j + colour) & 1);
    if (i > nx || j > ny) return;
    const int w = nx + 2, c = j * w + i;
    p[c] += omega * (0.25 * (p[c - 1] + p[c + 1] + p[c - w] + p[c + w] - rhs[c]) - p[c]);
}

extern "C" __global__ void wrap_atoms_into_box(float3 *x, int3 *image, float3 L, int n)
{
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= n) return;
    const float3 p = x[i];
    const int a = __float2int_rd(p.x / L.x), b = __float2int_rd(p.y / L.y), c = __float2int_rd(p.z / L.z);
    x[i] = make_float3(p.x - a * L.x, p.y - b * L.y, p.z - c * L.z);
    image[i].x += a; image[i].y += b; image[i].z += c;
}

struct YeeGrid { float *ex, *ey, *ez, *hx, *hy, *hz; int nx, ny, nz; float rdx, rdy, rdz; };

extern "C" __global__ void fdtd_update_electric(YeeGrid g, const uint8_t *material, const float2 *coef)
{
    const int i = blockDim.x * blockIdx.x + threadIdx.x, j = blockDim.y * blockIdx.y + threadIdx.y;
    if (i == 0 || j == 0 || i >= g.nx || j >= g.ny) return;
    const int sz = g.nx * g.ny;
    float hxb = g.hx[j * g.nx + i], hyb = g.hy[j * g.nx + i];
    for (int k = 1; k < g.nz; ++k) {
        const int c = k * sz + j * g.nx + i;
        const float2 m = coef[material[c]];
        const float hx = g.hx[c], hy = g.hy[c], hz = g.hz[c];
        g.ex[c] = m.x * g.ex[c] + m.y * ((hz - g.hz[c - g.nx]) * g.rdy - (hy - hyb) * g.rdz);
        g.ey[c] = m.x * g.ey[c] + m.y * ((hx - hxb) * g.rdz - (hz - g.hz[c - 1]) * g.rdx);
        g.ez[c] = m.x * g.ez[c] + m.y * ((hy - g.hy[c - 1]) * g.rdx - (hx - g.hx[c - g.nx]) * g.rdy);
        hxb = hx;
        hyb = hy;
    }
}

extern "C" __global__ void fft_radix2_in_shared(double2 *data, int logn, int sign)
{
    extern __shared__ double2 buf[];
    const int n = 1 << logn;
    data += (size_t)blockIdx.x << logn;
    for (int i = threadIdx.x; i < n; i += blockDim.x) buf[__brev(i) >> (32 - logn)] = data[i];
    for (int half = 1; half < n; half <<= 1) {
        __syncthreads();
        for (int t = threadIdx.x; t < n / 2; t += blockDim.x) {
            const int k = t & (half - 1), i = 2 * t - k;
            double s, c;
            sincospi((double)(sign * k) / half, &s, &c);
            const double2 a = buf[i], b = buf[i + half];
            const double re = c * b.x - s * b.y, im = c * b.y + s * b.x;
            buf[i] = make_double2(a.x + re, a.y + im);
            buf[i + half] = make_double2(a.x - re, a.y - im);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = buf[i];
}

extern "C" __global__ void csr_spmm_shuffle_broadcast(int m, int n4, const int *rp, const int *ci, const float *av,
                                                      const float4 *__restrict__ B, float4 *__restrict__ C)
{
    const int row = blockIdx.x * blockDim.y + threadIdx.y, col = blockIdx.y * 32 + threadIdx.x;
    if (row >= m) return;
    float4 s = {0, 0, 0, 0};
    for (int base = rp[row], end = rp[row + 1]; base < end; base += 32) {
        const int k = base + threadIdx.x, myc = k < end ? ci[k] : 0;
        const float myv = k < end ? av[k] : 0.f;
        for (int l = 0; l < min(32, end - base); ++l) {
            const int c = __shfl_sync(~0u, myc, l);
            const float v = __shfl_sync(~0u, myv, l);
            if (col < n4) {
                const float4 b = B[(size_t)c * n4 + col];
                s.x += v * b.x; s.y += v * b.y; s.z += v * b.z; s.w += v * b.w;
            }
        }
    }
    if (col < n4) C[(size_t)row * n4 + col] = s;
}

extern "C" __global__ void simpson_planck_band(const float *temp, float lo, float hi, int panels, float *radiance)
{
    __shared__ float red[256];
    const float h = (hi - lo) / (2 * panels), c2 = 14387.77f / temp[blockIdx.x];
    float s = 0.f;
    for (int k = threadIdx.x; k <= 2 * panels; k += 256) {
        const float lam = lo + k * h;
        const float w = (k == 0 || k == 2 * panels) ? 1.f : (k & 1) ? 4.f : 2.f;
        s += w * 1.191043e8f / (powf(lam, 5.f) * expm1f(c2 / lam));
    }
    red[threadIdx.x] = s;
    for (int d = 128; d > 0; d >>= 1) {
        __syncthreads();
        if (threadIdx.x < d) red[threadIdx.x] += red[threadIdx.x + d];
    }
    if (threadIdx.x == 0) radiance[blockIdx.x] = red[0] * h / 3.f;
}

extern "C" __global__ void bsr5_times_four_vectors(int nb, const int *__restrict__ rp, const int *__restrict__ ci,
    const real *__restrict__ blocks, const real *__restrict__ X, real *__restrict__ Y, size_t ld)
{
    const int r = blockDim.x * blockIdx.x + threadIdx.x;
    if (r >= nb) return;
    real y[4][5] = {};
    for (int k = rp[r]; k < rp[r + 1]; ++k) {
        const real *a = blocks + (size_t)k * 25, *x = X + 5 * ci[k];
#pragma unroll
        for (int j = 0; j < 5; ++j) {
            real xv[4];
            for (int v = 0; v < 4; ++v) xv[v] = x[v * ld + j];
            for (int i = 0; i < 5; ++i)
                for (int v = 0; v < 4; ++v) y[v][i] += a[5 * j + i] * xv[v];
        }
    }
    for (int v = 0; v < 4; ++v)
        for (int i = 0; i < 5; ++i) Y[v * ld + 5 * r + i] = y[v][i];
}

extern "C" __global__ void spectral_element_laplacian_p7(const real *__restrict__ u, const real *__restrict__ geo,
                                                         const real *__restrict__ Dg, real *__restrict__ Au)
{
    constexpr int Q = 8, NP = Q * Q * Q;
    __shared__ real D[Q][Q + 1], su[Q][Q], sr[Q][Q], ss[Q][Q];
    const int i = threadIdx.x, j = threadIdx.y;
    const size_t e = blockIdx.x;
    D[j][i] = Dg[j * Q + i];
    real col[Q], out[Q];
    for (int k = 0; k < Q; ++k) { col[k] = u[e * NP + (k * Q + j) * Q + i]; out[k] = 0; }
#pragma unroll
    for (int k = 0; k < Q; ++k) {
        const real *G = geo + e * 6 * NP + (k * Q + j) * Q + i;
        su[j][i] = col[k];
        __syncthreads();
        real ur = 0, us = 0, ut = 0;
#pragma unroll
        for (int m = 0; m < Q; ++m) { ur += D[i][m] * su[j][m]; us += D[j][m] * su[m][i]; ut += D[k][m] * col[m]; }
        sr[j][i] = G[0] * ur + G[NP] * us + G[2 * NP] * ut;
        ss[j][i] = G[NP] * ur + G[3 * NP] * us + G[4 * NP] * ut;
        const real wt = G[2 * NP] * ur + G[4 * NP] * us + G[5 * NP] * ut;
        __syncthreads();
#pragma unroll
        for (int m = 0; m < Q; ++m) { out[m] += D[k][m] * wt; out[k] += D[m][i] * sr[j][m] + D[m][j] * ss[m][i]; }
    }
    for (int k = 0; k < Q; ++k) Au[e * NP + (k * Q + j) * Q + i] = out[k];
}

struct Particle { real x[3], v[3], rho, p, c, m; };
struct Rates { real acc[3], xsph[3], gradv[3][3], drho, de, vsig; };

extern "C" __global__ void sph_momentum_energy_rates(const Particle *__restrict__ P, const int *first, const int *nb,
                                                     int n, real h, real alpha, real beta, Rates *out)
{
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= n) return;
    const Particle a = P[i];
    const real norm = 21.0 / (16.0 * 3.141592653589793 * h * h * h), pa = a.p / (a.rho * a.rho);
    Rates R = {};
    for (int k = first[i]; k < first[i + 1]; ++k) {
        const Particle &b = P[nb[k]];
        real d[3], w[3], r2 = 0, vr = 0;
        for (int c = 0; c < 3; ++c) {
            d[c] = a.x[c] - b.x[c]; w[c] = a.v[c] - b.v[c];
            r2 += d[c] * d[c]; vr += d[c] * w[c];
        }
        const real q = sqrt(r2) / h, t = 1 - 0.5 * q;
        if (t <= 0) continue;
        const real W = norm * t * t * t * t * (2 * q + 1), g = -5 * norm * t * t * t / (h * h) * b.m;
        const real irho = 2 / (a.rho + b.rho);
        real visc = 0;
        if (vr < 0) {
            const real mu = h * vr / (r2 + 0.01 * h * h);
            visc = (beta * mu - 0.5 * alpha * (a.c + b.c)) * mu * irho;
            R.vsig = fmax(R.vsig, a.c + b.c - 3 * mu);
        }
        const real f = g * (pa + b.p / (b.rho * b.rho) + visc);
        for (int c = 0; c < 3; ++c) {
            R.acc[c] -= f * d[c];
            R.xsph[c] -= b.m * irho * W * w[c];
            for (int l = 0; l < 3; ++l) R.gradv[c][l] -= g * irho * w[c] * d[l];
        }
        R.drho += g * vr;
        R.de += 0.5 * f * vr;
    }
    out[i] = R;
}

extern "C" __global__ void householder_least_squares_12x5(const float *A, const float *b, float *x, float *res, int n)
{
    constexpr int M = 12, N = 5;
    const int id = blockDim.x * blockIdx.x + threadIdx.x;
    if (id >= n) return;
    float a[N + 1][M];
#pragma unroll
    for (int i = 0; i < M; ++i) {
        for (int j = 0; j < N; ++j) a[j][i] = A[(j * M + i) * n + id];
        a[N][i] = b[i * n + id];
    }
#pragma unroll
    for (int k = 0; k < N; ++k) {
        float s = 0;
#pragma unroll
        for (int i = k; i < M; ++i) s += a[k][i] * a[k][i];
        const float d = -copysignf(sqrtf(s), a[k][k]);
        a[k][k] -= d;
        const float tau = s > 0 ? 1 / (d * a[k][k]) : 0;
#pragma unroll
        for (int j = k + 1; j <= N; ++j) {
            float w = 0;
#pragma unroll
            for (int i = k; i < M; ++i) w += a[k][i] * a[j][i];
#pragma unroll
            for (int i = k; i < M; ++i) a[j][i] += tau * w * a[k][i];
        }
        a[k][k] = d;
    }
#pragma unroll
    for (int k = N - 1; k >= 0; --k) {
        const float v = a[N][k] / a[k][k];
        x[k * n + id] = v;
#pragma unroll
        for (int i = 0; i < k; ++i) a[N][i] -= v * a[k][i];
    }
    float r = 0;
    for (int i = N; i < M; ++i) r += a[N][i] * a[N][i];
    res[id] = sqrtf(r);
}
