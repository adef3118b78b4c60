// Numerics 2: Verlet, COO, trapezoids, GEMV, Thomas, bonds, multigrid, Cholesky, WENO, radix-16 FFT, acoustic waves.
#include <stdint.h>

extern "C" __global__ void verlet_kick_drift(float4 *pos, float4 *vel, const float4 *frc, float dt, int n) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  if (i >= n) return;
  float4 p = pos[i], v = vel[i], f = frc[i];
  float h = 0.5f * dt * v.w;
  v.x += h * f.x; v.y += h * f.y; v.z += h * f.z;
  p.x += dt * v.x; p.y += dt * v.y; p.z += dt * v.z;
  pos[i] = p;
  vel[i] = v;
}

extern "C" __global__ void coo_spmv_atomic(size_t nnz, const int2 *ij, const double *a, const double *x, double *y) {
  size_t step = (size_t)blockDim.x * gridDim.x;
  for (size_t k = threadIdx.x + (size_t)blockIdx.x * blockDim.x; k < nnz; k += step) {
    int2 e = ij[k];
    atomicAdd(y + e.x, a[k] * __ldg(x + e.y));
  }
}

extern "C" __global__ void trapezoid_columns(const float *y, const float *t, float *area, int nt, int nseries) {
  int s = threadIdx.x + blockIdx.x * blockDim.x;
  if (s >= nseries) return;
  float sum = 0;
  for (int k = 1; k < nt; ++k) sum += (t[k] - t[k - 1]) * (y[k * nseries + s] + y[(k - 1) * nseries + s]);
  area[s] = 0.5f * sum;
}

extern "C" __global__ void sgemv_warp_per_row_vec4(int m, int n, float alpha, const float *__restrict__ A, size_t lda,
                                                   const float *__restrict__ x, float beta, float *y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  if (row >= m) return;
  const float *a = A + row * lda;
  float s = 0;
#pragma unroll 2
  for (int k = lane; k < n / 4; k += 32) {
    float4 u = reinterpret_cast<const float4 *>(a)[k], v = reinterpret_cast<const float4 *>(x)[k];
    s += u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
  }
  int tail = (n & ~3) + lane;
  if (tail < n) s += a[tail] * x[tail];
  for (int d = 16; d > 0; d /= 2) s += __shfl_xor_sync(0xffffffff, s, d);
  if (lane == 0) y[row] = beta == 0.f ? alpha * s : alpha * s + beta * y[row];
}

extern "C" __global__ void thomas_interleaved_batch(const double *a, const double *b, double *c, double *d,
                                                    int n, int batch) {
  int s = threadIdx.x + blockIdx.x * blockDim.x;
  if (s >= batch) return;
  double cp = c[s] / b[s], dp = d[s] / b[s];
  c[s] = cp;
  d[s] = dp;
  for (int i = 1; i < n; ++i) {
    int k = i * batch + s;
    double m = 1.0 / (b[k] - a[k] * cp);
    dp = (d[k] - a[k] * dp) * m;
    cp = c[k] * m;
    c[k] = cp;
    d[k] = dp;
  }
  for (int i = n - 2; i >= 0; --i) {
    int k = i * batch + s;
    dp = d[k] - c[k] * dp;
    d[k] = dp;
  }
}

struct Angle { int i, j, k; float theta0, stiffness; };

extern "C" __global__ void harmonic_angle_forces(const Angle *angles, int n, const float4 *x, float3 *f, float *en) {
  int t = threadIdx.x + blockIdx.x * blockDim.x;
  if (t >= n) return;
  Angle g = angles[t];
  float4 pi = x[g.i], pj = x[g.j], pk = x[g.k];
  float3 a = {pi.x - pj.x, pi.y - pj.y, pi.z - pj.z}, b = {pk.x - pj.x, pk.y - pj.y, pk.z - pj.z};
  float ia = rnorm3df(a.x, a.y, a.z), ib = rnorm3df(b.x, b.y, b.z);
  float c = fminf(1.f, fmaxf(-1.f, (a.x * b.x + a.y * b.y + a.z * b.z) * ia * ib));
  float d = acosf(c) - g.theta0, s = g.stiffness * d * rsqrtf(fmaxf(1 - c * c, 1e-8f));
  float ab = s * ia * ib, aa = s * c * ia * ia, bb = s * c * ib * ib;
  float3 u = {ab * b.x - aa * a.x, ab * b.y - aa * a.y, ab * b.z - aa * a.z};
  float3 v = {ab * a.x - bb * b.x, ab * a.y - bb * b.y, ab * a.z - bb * b.z};
  atomicAdd(&f[g.i].x, u.x); atomicAdd(&f[g.i].y, u.y); atomicAdd(&f[g.i].z, u.z);
  atomicAdd(&f[g.k].x, v.x); atomicAdd(&f[g.k].y, v.y); atomicAdd(&f[g.k].z, v.z);
  atomicAdd(&f[g.j].x, -u.x - v.x); atomicAdd(&f[g.j].y, -u.y - v.y); atomicAdd(&f[g.j].z, -u.z - v.z);
  if (en) en[t] = 0.5f * g.stiffness * d * d;
}

extern "C" __global__ void multigrid_restrict_full_weight3d(const float *fine, float *coarse, int nc) {
  int i = threadIdx.x + blockIdx.x * blockDim.x, j = threadIdx.y + blockIdx.y * blockDim.y, k = blockIdx.z;
  if (i >= nc || j >= nc) return;
  int nf = 2 * nc - 1;
  float s = 0;
  if (i > 0 && j > 0 && k > 0 && i < nc - 1 && j < nc - 1 && k < nc - 1) {
    for (int c = -1; c <= 1; ++c)
      for (int b = -1; b <= 1; ++b)
        for (int a = -1; a <= 1; ++a) {
          float w = (2 - abs(a)) * (2 - abs(b)) * (2 - abs(c)) / 64.f;
          s += w * fine[((2 * k + c) * nf + 2 * j + b) * nf + 2 * i + a];
        }
  }
  coarse[(k * nc + j) * nc + i] = s;
}

extern "C" __global__ void cholesky_solve_8x8_batched(const double *__restrict__ A, double *__restrict__ B,
                                                      int *info, int batch, int nrhs) {
  constexpr int N = 8;
  size_t s = threadIdx.x + blockIdx.x * blockDim.x;
  if (s >= batch) return;
  double L[N][N];
  int bad = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) {
#pragma unroll
    for (int j = 0; j <= i; ++j) {
      double v = A[(size_t)(i * N + j) * batch + s];
#pragma unroll
      for (int k = 0; k < j; ++k) v -= L[i][k] * L[j][k];
      if (i == j && v <= 0 && !bad) bad = i + 1;
      L[i][j] = i == j ? rsqrt(v) : v * L[j][j];
    }
  }
  info[s] = bad;
  if (bad) return;
  for (int r = 0; r < nrhs; ++r, B += (size_t)N * batch) {
    double y[N];
#pragma unroll
    for (int i = 0; i < N; ++i) {
      y[i] = B[i * batch + s];
#pragma unroll
      for (int k = 0; k < i; ++k) y[i] -= L[i][k] * y[k];
      y[i] *= L[i][i];
    }
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
#pragma unroll
      for (int k = i + 1; k < N; ++k) y[i] -= L[k][i] * y[k];
      B[i * batch + s] = y[i] *= L[i][i];
    }
  }
}

static __device__ double sq(double x) { return x * x; }
static __device__ double weno5(double a, double b, double c, double d, double e) {
  double w0 = 0.1 / sq(1e-6 + 13.0 / 12 * sq(a - 2 * b + c) + 0.25 * sq(a - 4 * b + 3 * c));
  double w1 = 0.6 / sq(1e-6 + 13.0 / 12 * sq(b - 2 * c + d) + 0.25 * sq(b - d));
  double w2 = 0.3 / sq(1e-6 + 13.0 / 12 * sq(c - 2 * d + e) + 0.25 * sq(3 * c - 4 * d + e));
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}

extern "C" __global__ void euler2d_weno5_split_flux(const double *__restrict__ U, double *__restrict__ flux,
                                                    int nx, int ny, double gamma) {
  int i = threadIdx.x + blockIdx.x * blockDim.x + 2, j = blockIdx.y, n = nx * ny;
  if (i >= nx - 3) return;
  double q[6][4], f[6][4], a = 0;
#pragma unroll
  for (int s = 0; s < 6; ++s) {
    for (int m = 0; m < 4; ++m) q[s][m] = U[m * n + j * nx + i + s - 2];
    double ir = 1 / q[s][0], u = q[s][1] * ir;
    double p = (gamma - 1) * (q[s][3] - 0.5 * ir * (sq(q[s][1]) + sq(q[s][2])));
    f[s][0] = q[s][1]; f[s][1] = q[s][1] * u + p; f[s][2] = q[s][2] * u; f[s][3] = (q[s][3] + p) * u;
    a = fmax(a, fabs(u) + sqrt(gamma * p * ir));
  }
#pragma unroll
  for (int m = 0; m < 4; ++m) {
    double p[6], g[6];
    for (int s = 0; s < 6; ++s) { p[s] = f[s][m] + a * q[s][m]; g[s] = f[s][m] - a * q[s][m]; }
    flux[m * n + j * nx + i] = 0.5 * (weno5(p[0], p[1], p[2], p[3], p[4]) + weno5(g[5], g[4], g[3], g[2], g[1]));
  }
}

static __device__ float2 cmul(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
static __device__ __forceinline__ void dft4(float2 &a, float2 &b, float2 &c, float2 &d) {
  float2 p = {a.x + c.x, a.y + c.y}, m = {a.x - c.x, a.y - c.y};
  float2 q = {b.x + d.x, b.y + d.y}, r = {b.y - d.y, d.x - b.x};
  a = {p.x + q.x, p.y + q.y}; b = {m.x + r.x, m.y + r.y}; c = {p.x - q.x, p.y - q.y}; d = {m.x - r.x, m.y - r.y};
}
static __device__ __forceinline__ void dft16(float2 (&v)[16]) {
  const float c = 0.92387953f, s = 0.38268343f, h = 0.70710678f;
  const float2 w[10] = {{1, 0}, {c, -s}, {h, -h}, {s, -c}, {0, -1}, {-s, -c}, {-h, -h}, {-c, -s}, {-1, 0}, {-c, s}};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    dft4(v[i], v[i + 4], v[i + 8], v[i + 12]);
    if (i) for (int k = 1; k < 4; ++k) v[i + 4 * k] = cmul(v[i + 4 * k], w[i * k]);
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) dft4(v[4 * k], v[4 * k + 1], v[4 * k + 2], v[4 * k + 3]);
}

extern "C" __global__ void fft256_two_radix16_passes(float2 *data, const float2 *__restrict__ roots) {
  __shared__ float2 ex[8][16][17];
  int t = threadIdx.x, b = threadIdx.y;
  data += (size_t)(blockIdx.x * 8 + b) * 256;
  float2 v[16];
#pragma unroll
  for (int k = 0; k < 16; ++k) v[k] = data[t + 16 * k];
  dft16(v);
#pragma unroll
  for (int k = 0; k < 16; ++k) ex[b][k][t] = cmul(v[k % 4 * 4 + k / 4], roots[t * k]);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 16; ++k) v[k] = ex[b][t][k];
  dft16(v);
#pragma unroll
  for (int k = 0; k < 16; ++k) data[t + 16 * k] = v[k % 4 * 4 + k / 4];
}

struct FdCoeffs { double c[9]; };

extern "C" __global__ void acoustic_wave_order16(const double *__restrict__ p, double *__restrict__ pold,
    const float *__restrict__ vel2, FdCoeffs fd, int nx, int ny, int nz) {
  constexpr int R = 8;
  __shared__ double tile[32][32];
  int tx = threadIdx.x + R, ty = threadIdx.y + R;
  long long slab = (long long)nx * ny, at = (blockIdx.y * 16 + ty) * nx + blockIdx.x * 16 + tx;
  double z[2 * R + 1];
#pragma unroll
  for (int k = 1; k <= 2 * R; ++k) z[k] = p[at + (k - 1) * slab];
  at += R * slab;
  for (int iz = R; iz < nz - R; ++iz, at += slab) {
#pragma unroll
    for (int k = 0; k < 2 * R; ++k) z[k] = z[k + 1];
    z[2 * R] = p[at + R * slab];
    __syncthreads();
    tile[ty][tx] = z[R];
    if (threadIdx.x < R) tile[ty][tx - R] = p[at - R]; else tile[ty][tx + R] = p[at + R];
    if (threadIdx.y < R) tile[ty - R][tx] = p[at - R * nx]; else tile[ty + R][tx] = p[at + R * nx];
    __syncthreads();
    double lap = 3 * fd.c[0] * z[R];
#pragma unroll
    for (int k = 1; k <= R; ++k)
      lap += fd.c[k] * (z[R - k] + z[R + k] + tile[ty][tx - k] + tile[ty][tx + k] + tile[ty - k][tx] +
                        tile[ty + k][tx]);
    pold[at] = 2 * z[R] - pold[at] + vel2[at] * lap;
  }
}
