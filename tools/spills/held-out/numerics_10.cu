// Numerics 10: prolongation, dealiasing, tethers, COO, k-omega, L2 error, Romberg, Gram, time tiling, dipoles, MHD.
#include <stdint.h>

extern "C" __global__ void prolong_bilinear_add(const double *coarse, double *fine, int nc)
{
    int nf = 2 * nc - 1, i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= nf || j >= nf) return;
    const double *lo = coarse + (j >> 1) * nc, *hi = coarse + ((j + 1) >> 1) * nc;
    fine[j * nf + i] += 0.25 * (lo[i >> 1] + lo[(i + 1) >> 1] + hi[i >> 1] + hi[(i + 1) >> 1]);
}

extern "C" __global__ void dealias_and_hyperviscosity(float2 *w, int n, float nu_dt)
{
    int kx = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y, ky = j <= n / 2 ? j : n - j;
    if (kx > n / 2) return;
    float k2 = kx * kx + ky * ky, g = 3 * max(kx, ky) < n ? expf(-nu_dt * k2 * k2) : 0.0f;
    float2 &v = w[j * (n / 2 + 1) + kx];
    v = make_float2(g * v.x, g * v.y);
}

extern "C" __global__ void position_restraint_forces(int n, const int *atom, const float4 *ref, const float4 *x,
                                                     float4 *f)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n) return;
    float4 a = ref[r], p = x[atom[r]], g = f[atom[r]];
    float dx = p.x - a.x, dy = p.y - a.y, dz = p.z - a.z, e = 0.5f * a.w * (dx * dx + dy * dy + dz * dz);
    f[atom[r]] = make_float4(g.x - a.w * dx, g.y - a.w * dy, g.z - a.w * dz, g.w + e);
}

extern "C" __global__ void coo_segmented_warp_spmv(int nnz, const int *__restrict__ row, const int *__restrict__ col,
    const double *__restrict__ val, const double *__restrict__ x, double *y)
{
    const int lane = threadIdx.x & 31;
    for (int base = blockIdx.x * blockDim.x + threadIdx.x - lane; base < nnz; base += gridDim.x * blockDim.x)
    {
        int k = base + lane, r = k < nnz ? row[k] : -1;
        double v = k < nnz ? val[k] * x[col[k]] : 0.0;
        #pragma unroll
        for (int d = 1; d < 32; d <<= 1)
        {
            double pv = __shfl_up_sync(0xffffffff, v, d);
            int pr = __shfl_up_sync(0xffffffff, r, d);
            if (lane >= d && pr == r) v += pv;
        }
        int next = __shfl_down_sync(0xffffffff, r, 1);
        if (r >= 0 && (lane == 31 || next != r)) atomicAdd(&y[r], v);
    }
}

extern "C" __global__ void sst_turbulence_sources(int n, const float *rho, const float2 *kw, const float3 *gk,
    const float3 *gw, const float *strain, const float *wall, float mu, float2 *src, float *mut)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c >= n) return;
    float r = rho[c], k = kw[c].x, w = kw[c].y, y = wall[c], S = strain[c];
    float cd = 1.712f * r / w * (gk[c].x * gw[c].x + gk[c].y * gw[c].y + gk[c].z * gw[c].z);
    float len = sqrtf(k) / (0.09f * w * y), visc = 500.0f * mu / (r * y * y * w);
    float a1 = fminf(fmaxf(len, visc), 3.424f * r * k / (fmaxf(cd, 1e-10f) * y * y)), a2 = fmaxf(2 * len, visc);
    float F1 = tanhf(a1 * a1 * a1 * a1), F2 = tanhf(a2 * a2);
    float m = 0.31f * r * k / fmaxf(0.31f * w, S * F2);
    float beta = 0.075f * F1 + 0.0828f * (1 - F1), gamma = 0.5556f * F1 + 0.44f * (1 - F1);
    src[c].x = fminf(m * S * S, 0.9f * r * k * w) - 0.09f * r * k * w;
    src[c].y = gamma * r * S * S - beta * r * w * w + (1 - F1) * cd;
    mut[c] = m;
}

extern "C" __global__ void p2_triangle_l2_error(int ne, const int *dof, const double2 *xy, const double *u,
                                                const double3 *quad, int nq, double *err)
{
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= ne) return;
    double c[6], sum = 0;
    for (int a = 0; a < 6; a++) c[a] = u[dof[6 * e + a]];
    double2 p = xy[dof[6 * e]], q = xy[dof[6 * e + 1]], r = xy[dof[6 * e + 2]];
    for (int g = 0; g < nq; g++)
    {
        double s = quad[g].x, t = quad[g].y, l = 1 - s - t;
        double uh = c[0] * l * (2 * l - 1) + c[1] * s * (2 * s - 1) + c[2] * t * (2 * t - 1)
                  + 4 * (c[3] * l * s + c[4] * s * t + c[5] * t * l);
        double d = uh - sinpi(l * p.x + s * q.x + t * r.x) * sinpi(l * p.y + s * q.y + t * r.y);
        sum += quad[g].z * d * d;
    }
    err[e] = sum * fabs((q.x - p.x) * (r.y - p.y) - (r.x - p.x) * (q.y - p.y));
}

extern "C" __global__ void romberg_elliptic_integral(const float2 *arg, float *result, int n, float tol)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n) return;
    float h = arg[id].x, m = arg[id].y, R[12];
    auto f = [m](float t) { float s = __sinf(t); return rsqrtf(1.0f - m * s * s); };
    float best = R[0] = 0.5f * h * (1.0f + f(h));
    for (int level = 1; level < 12; level++)
    {
        h *= 0.5f;
        float s = 0, p4 = 4;
        for (int k = 1; k < 1 << level; k += 2) s += f(k * h);
        float cur = 0.5f * R[0] + h * s;
        for (int j = 0; j < level; j++, p4 *= 4)
        {
            float prev = R[j];
            R[j] = cur;
            cur += (cur - prev) / (p4 - 1);
        }
        float change = fabsf(cur - best);
        best = R[level] = cur;
        if (level > 2 && change < tol * fabsf(cur)) break;
    }
    result[id] = best;
}

extern "C" __global__ void tall_skinny_gram_matrix(const double *__restrict__ V, size_t rows, size_t ld, double *G)
{
    constexpr int S = 7;
    double g[S * (S + 1) / 2] = {};
    for (size_t r = blockIdx.x * blockDim.x + threadIdx.x; r < rows; r += gridDim.x * blockDim.x)
    {
        double v[S];
        #pragma unroll
        for (int i = 0; i < S; i++)
        {
            v[i] = V[i * ld + r];
            #pragma unroll
            for (int j = 0; j <= i; j++) g[i * (i + 1) / 2 + j] += v[i] * v[j];
        }
    }
    #pragma unroll
    for (int k = 0; k < S * (S + 1) / 2; k++)
    {
        for (int o = 16; o > 0; o >>= 1) g[k] += __shfl_xor_sync(0xffffffff, g[k], o);
        if ((threadIdx.x & 31) == 0) atomicAdd(G + k, g[k]);
    }
}

extern "C" __global__ void allen_cahn_time_tiled_registers(const float *__restrict__ in, float *__restrict__ out,
                                                           int nx, int ny, int steps, float diff, float dt)
{
    // A warp holds a 32x40 patch; the valid part shrinks by one cell a step.
    constexpr int H = 40;
    int lane = threadIdx.x;
    int x = (int)blockIdx.x * (32 - 2 * steps) + lane - steps;
    int y0 = (int)(blockIdx.y * blockDim.y + threadIdx.y) * (H - 2 * steps) - steps;
    float u[H];
    #pragma unroll
    for (int j = 0; j < H; j++) u[j] = in[((y0 + j) & (ny - 1)) * nx + (x & (nx - 1))];
    for (int s = 0; s < steps; s++)
    {
        float south = u[0];
        #pragma unroll
        for (int j = 1; j < H - 1; j++)
        {
            float c = u[j], side = __shfl_up_sync(0xffffffff, c, 1) + __shfl_down_sync(0xffffffff, c, 1);
            u[j] = c + diff * (side + south + u[j + 1] - 4 * c) + dt * c * (1 - c * c);
            south = c;
        }
    }
    if (lane < steps || lane >= 32 - steps || x >= nx) return;
    #pragma unroll
    for (int j = 0; j < H; j++)
        if (j >= steps && j < H - steps && y0 + j < ny) out[(y0 + j) * nx + x] = u[j];
}

struct Site { double r[3], mu[3], q; };

extern "C" __global__ void charge_dipole_forces_torques(const Site *sites, int n, double rc2, double *force,
                                                        double *torque, double *energy)
{
    __shared__ Site tile[64];
    int i = blockIdx.x * 64 + threadIdx.x;
    Site a = sites[min(i, n - 1)];
    double F[3] = {}, E[3] = {}, pot = 0;
    for (int base = 0; base < n; base += 64)
    {
        __syncthreads();
        if (base + threadIdx.x < n) tile[threadIdx.x] = sites[base + threadIdx.x];
        __syncthreads();
        int m = min(64, n - base);
        for (int j = 0; j < m; j++)
        {
            const Site &b = tile[j];
            double d[3], r2 = 0, ar = 0, br = 0, ab = 0;
            for (int c = 0; c < 3; c++)
            {
                d[c] = a.r[c] - b.r[c];
                r2 += d[c] * d[c]; ar += a.mu[c] * d[c]; br += b.mu[c] * d[c]; ab += a.mu[c] * b.mu[c];
            }
            if (base + j == i || r2 > rc2) continue;
            double b0 = rsqrt(r2), i2 = b0 * b0, b1 = b0 * i2, b2 = 3 * b1 * i2, b3 = 5 * b2 * i2;
            double radial = b.q * b1 + br * b2, grad = (ab - ar * b.q) * b2 - ar * br * b3;
            pot += b.q * b0 + br * b1;
            for (int c = 0; c < 3; c++)
            {
                double field = radial * d[c] - b1 * b.mu[c];
                E[c] += field;
                F[c] += a.q * field + radial * a.mu[c] + ar * b2 * b.mu[c] + grad * d[c];
            }
        }
    }
    if (i >= n) return;
    for (int c = 0; c < 3; c++)
    {
        force[3 * i + c] = F[c];
        torque[3 * i + c] = a.mu[(c + 1) % 3] * E[(c + 2) % 3] - a.mu[(c + 2) % 3] * E[(c + 1) % 3];
    }
    energy[i] = 0.5 * (a.q * pot - a.mu[0] * E[0] - a.mu[1] * E[1] - a.mu[2] * E[2]);
}

struct Plasma { double rho, v[3], p, B[3]; };

static __device__ __forceinline__ double mhd_state(const Plasma &w, double gamma, double *U, double *F)
{
    double b2 = 0, v2 = 0, vb = 0;
    for (int c = 0; c < 3; c++) { b2 += w.B[c] * w.B[c]; v2 += w.v[c] * w.v[c]; vb += w.v[c] * w.B[c]; }
    double pt = w.p + 0.5 * b2;
    U[0] = w.rho;
    F[0] = w.rho * w.v[0];
    U[4] = w.p / (gamma - 1) + 0.5 * (w.rho * v2 + b2);
    F[4] = (U[4] + pt) * w.v[0] - w.B[0] * vb;
    for (int c = 0; c < 3; c++)
    {
        U[1 + c] = w.rho * w.v[c];
        F[1 + c] = F[0] * w.v[c] - w.B[0] * w.B[c];
        U[5 + c] = w.B[c];
        F[5 + c] = w.v[0] * w.B[c] - w.B[0] * w.v[c];
    }
    F[1] += pt;
    double s = gamma * w.p + b2;
    return sqrt((s + sqrt(fmax(0.0, s * s - 4 * gamma * w.p * w.B[0] * w.B[0]))) / (2 * w.rho));
}

extern "C" __global__ void ideal_mhd_hlle_flux(const Plasma *left, const Plasma *right, double *flux, size_t faces,
                                               double gamma, double *speed)
{
    size_t f = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (f >= faces) return;
    Plasma l = left[f], r = right[f];
    double UL[8], UR[8], FL[8], FR[8];
    double cl = mhd_state(l, gamma, UL, FL), cr = mhd_state(r, gamma, UR, FR);
    double sl = fmin(0.0, fmin(l.v[0] - cl, r.v[0] - cr)), sr = fmax(0.0, fmax(l.v[0] + cl, r.v[0] + cr));
    double inv = 1.0 / (sr - sl);
    for (int m = 0; m < 8; m++) flux[m * faces + f] = inv * (sr * FL[m] - sl * FR[m] + sl * sr * (UR[m] - UL[m]));
    speed[f] = fmax(sr, -sl);
}
