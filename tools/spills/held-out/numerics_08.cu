// Numerics 8: RK stage, chirps, norms, LES, cubature, SpGEMM, Ewald, warp inverse, D3Q27, Stillinger-Weber, Q4 quads.
#include <stdint.h>

extern "C" __global__ void low_storage_rk_stage(float4* __restrict__ u, float4* __restrict__ k,
                                                const float4* __restrict__ rhs, float a, float b, float dt, size_t n) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 r = rhs[i], o = k[i], y = u[i];
  const float4 s = {a * o.x + dt * r.x, a * o.y + dt * r.y, a * o.z + dt * r.z, a * o.w + dt * r.w};
  k[i] = s;
  u[i] = {y.x + b * s.x, y.y + b * s.y, y.z + b * s.z, y.w + b * s.w};
}

extern "C" __global__ void bluestein_chirp_and_pad(const float2* x, float2* y, unsigned n, unsigned padded) {
  const unsigned k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= padded) return;
  float s, c;
  sincospif(-float(uint64_t(k) * k % (2 * n)) / n, &s, &c);
  const float2 v = k < n ? x[k] : make_float2(0.f, 0.f);
  y[k] = make_float2(v.x * c - v.y * s, v.x * s + v.y * c);
}

extern "C" __global__ void matrix_row_abs_sums(const double* a, int64_t m, int64_t n, int64_t lda, double* sums) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= m) return;
  double s = 0.0;
  for (int64_t j = 0; j < n; ++j) s += fabs(a[i + j * lda]);
  sums[i] = s;
}

extern "C" __global__ void wale_eddy_viscosity(const float* u, const float* v, const float* w, float* nut, int nx,
                                               int ny, float h, float cw) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i >= nx - 1) return;
  const int c = ((blockIdx.z + 1) * ny + blockIdx.y + 1) * nx + i, step[3] = {1, nx, nx * ny};
  const float* vel[3] = {u, v, w};
  float g[3][3], g2[3][3], ss = 0.f, sd = 0.f;
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b < 3; ++b) g[a][b] = (vel[a][c + step[b]] - vel[a][c - step[b]]) * (0.5f / h);
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b < 3; ++b) g2[a][b] = g[a][0] * g[0][b] + g[a][1] * g[1][b] + g[a][2] * g[2][b];
  const float third = (g2[0][0] + g2[1][1] + g2[2][2]) / 3.f;
  for (int a = 0; a < 3; ++a)
    for (int b = 0; b < 3; ++b) {
      const float s = 0.5f * (g[a][b] + g[b][a]), d = 0.5f * (g2[a][b] + g2[b][a]) - (a == b ? third : 0.f);
      ss += s * s;
      sd += d * d;
    }
  nut[c] = cw * cw * h * h * sd * sqrtf(sd) / (ss * ss * sqrtf(ss) + powf(sd, 1.25f) + 1e-20f);
}

static __device__ float radical_inverse(unsigned i, unsigned base) {
  float r = 0.f, inv = 1.f / base;
  for (float f = inv; i; i /= base, f *= inv) r += f * (i % base);
  return r;
}

extern "C" __global__ void halton_cubature_gaussian_peak(unsigned samples, int dim, const unsigned* primes,
                                                         const float2* peak, double* moments) {
  double s = 0.0, s2 = 0.0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < samples; i += gridDim.x * blockDim.x) {
    float e = 0.f;
    for (int d = 0; d < dim; ++d) {
      const float t = (radical_inverse(i + 1, primes[d]) - peak[d].x) * peak[d].y;
      e += t * t;
    }
    const double f = expf(-e);
    s += f;
    s2 += f * f;
  }
  for (int o = 16; o > 0; o >>= 1) {
    s += __shfl_down_sync(~0u, s, o);
    s2 += __shfl_down_sync(~0u, s2, o);
  }
  if (threadIdx.x % 32 == 0) { atomicAdd(moments, s); atomicAdd(moments + 1, s2); }
}

struct Csr { int* ptr; int* col; float* val; };

extern "C" __global__ void spgemm_hash_numeric(Csr A, Csr B, Csr C) {
  constexpr int kSlots = 1024;
  __shared__ int key[kSlots], filled;
  __shared__ float sum[kSlots];
  const int row = blockIdx.x;
  for (int s = threadIdx.x; s < kSlots; s += blockDim.x) { key[s] = -1; sum[s] = 0.f; }
  if (threadIdx.x == 0) filled = C.ptr[row];
  __syncthreads();
  for (int p = A.ptr[row] + threadIdx.x / 16; p < A.ptr[row + 1]; p += blockDim.x / 16) {
    const int k = A.col[p];
    const float a = A.val[p];
    for (int q = B.ptr[k] + threadIdx.x % 16; q < B.ptr[k + 1]; q += 16) {
      const int c = B.col[q];
      unsigned s = c * 2654435761u >> 22;
      for (;; s = (s + 1) % kSlots) {
        const int seen = atomicCAS(&key[s], -1, c);
        if (seen == -1 || seen == c) break;
      }
      atomicAdd(&sum[s], a * B.val[q]);
    }
  }
  __syncthreads();
  for (int s = threadIdx.x; s < kSlots; s += blockDim.x) {
    if (key[s] < 0) continue;
    const int at = atomicAdd(&filled, 1);
    C.col[at] = key[s];
    C.val[at] = sum[s];
  }
}

extern "C" __global__ void ewald_structure_factor(const float4* xq, int n, const float3* kvec, int nk, double2* S) {
  __shared__ float4 atoms[128];
  const int id = blockIdx.x * 128 + threadIdx.x;
  const float3 k = kvec[min(id, nk - 1)];
  double re = 0.0, im = 0.0;
  for (int base = 0; base < n; base += 128) {
    atoms[threadIdx.x] = base + threadIdx.x < n ? xq[base + threadIdx.x] : make_float4(0, 0, 0, 0);
    __syncthreads();
    float pr = 0.f, pi = 0.f;
#pragma unroll 8
    for (int j = 0; j < 128; ++j) {
      const float4 a = atoms[j];
      const float phase = k.x * a.x + k.y * a.y + k.z * a.z;
      pr += a.w * __cosf(phase);
      pi += a.w * __sinf(phase);
    }
    re += pr;
    im += pi;
    __syncthreads();
  }
  if (id < nk) S[id] = make_double2(re, im);
}

extern "C" __global__ void block_jacobi_invert_16_halfwarp(double* blocks, int* singular) {
  // Blocks are diagonally dominant, so no pivoting; one row to a lane.
  const int t = blockIdx.x * blockDim.x + threadIdx.x, lane = t % 16;
  double* a = blocks + size_t(t / 16) * 256 + lane;
  double r[16];
#pragma unroll
  for (int j = 0; j < 16; ++j) r[j] = a[16 * j];
  bool bad = false;
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    const double pivot = __shfl_sync(~0u, r[k], k, 16), inv = 1.0 / pivot, f = r[k] * inv;
    bad |= pivot == 0.0;
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      if (j == k) continue;
      const double p = __shfl_sync(~0u, r[j], k, 16);
      r[j] = lane == k ? p * inv : r[j] - f * p;
    }
    r[k] = lane == k ? inv : -f;
  }
#pragma unroll
  for (int j = 0; j < 16; ++j) a[16 * j] = r[j];
  if (bad && lane == 0) atomicAdd(singular, 1);
}

extern "C" __global__ void lbm_d3q27_trt_guo_indirect(const float* __restrict__ fin, float* __restrict__ fout,
    const uint32_t* __restrict__ link, uint32_t n, float wp, float wm, float3 F, float4* macro) {
  const uint32_t c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= n) return;
  float f[27], rho = 0.f, ux = 0.5f * F.x, uy = 0.5f * F.y, uz = 0.5f * F.z;
#pragma unroll
  for (int q = 0; q < 27; ++q) {
    f[q] = fin[link[q * n + c]];
    rho += f[q];
    ux += (q % 3 - 1) * f[q]; uy += (q / 3 % 3 - 1) * f[q]; uz += (q / 9 - 1) * f[q];
  }
  ux /= rho; uy /= rho; uz /= rho;
  if (macro != nullptr) macro[c] = make_float4(ux, uy, uz, rho);
  const float uu = 1.5f * (ux * ux + uy * uy + uz * uz), uf = ux * F.x + uy * F.y + uz * F.z;
#pragma unroll
  for (int q = 0; q <= 13; ++q) {
    const int x = q % 3 - 1, y = q / 3 % 3 - 1, z = q / 9 - 1;
    const float w = (x ? 1.f : 4.f) * (y ? 1.f : 4.f) * (z ? 1.f : 4.f) / 216.f;
    const float cu = x * ux + y * uy + z * uz, cf = x * F.x + y * F.y + z * F.z;
    const float even = wp * (w * rho * (1.f + 4.5f * cu * cu - uu) - 0.5f * (f[q] + f[26 - q])) +
                       (1.f - 0.5f * wp) * w * (9.f * cu * cf - 3.f * uf);
    const float odd = wm * (3.f * w * rho * cu - 0.5f * (f[q] - f[26 - q])) + (1.f - 0.5f * wm) * 3.f * w * cf;
    fout[q * n + c] = f[q] + even + odd;
    if (q != 13) fout[(26 - q) * n + c] = f[26 - q] + even - odd;
  }
}

struct SwParams { double A, B, lambda, gamma, cut, cos0; };

extern "C" __global__ void stillinger_weber_three_body(int n, const double* __restrict__ x, const int* __restrict__ nn,
    const int* __restrict__ list, int stride, SwParams p, double* f, double* energy) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double fi[3] = {}, e = 0.0;
  for (int a = 0; a < nn[i]; ++a) {
    const int j = list[i * stride + a];
    double u[3], fj[3];
    for (int d = 0; d < 3; ++d) u[d] = x[3 * j + d] - x[3 * i + d];
    const double r = norm3d(u[0], u[1], u[2]);
    if (r >= p.cut) continue;
    const double ir = 1.0 / r, s = 1.0 / (r - p.cut), ir4 = ir * ir * ir * ir;
    const double half = 0.5 * p.A * exp(s), v2 = half * (p.B * ir4 - 1.0), gj = p.lambda * exp(p.gamma * s);
    e += v2;
    for (int d = 0; d < 3; ++d) { u[d] *= ir; fj[d] = (4.0 * half * p.B * ir4 * ir + v2 * s * s) * u[d]; }
    for (int b = a + 1; b < nn[i]; ++b) {
      const int k = list[i * stride + b];
      double v[3];
      for (int d = 0; d < 3; ++d) v[d] = x[3 * k + d] - x[3 * i + d];
      const double rk = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
      if (rk >= p.cut) continue;
      const double ik = 1.0 / rk, t = 1.0 / (rk - p.cut), g = gj * exp(p.gamma * t);
      const double c = (u[0] * v[0] + u[1] * v[1] + u[2] * v[2]) * ik, dc = c - p.cos0, v3 = g * dc * dc;
      e += v3;
      for (int d = 0; d < 3; ++d) {
        const double w = v[d] * ik, fk = v3 * p.gamma * t * t * w - 2.0 * g * dc * ik * (u[d] - c * w);
        fj[d] += v3 * p.gamma * s * s * u[d] - 2.0 * g * dc * ir * (w - c * u[d]);
        fi[d] -= fk;
        atomicAdd(f + 3 * k + d, fk);
      }
    }
    for (int d = 0; d < 3; ++d) { fi[d] -= fj[d]; atomicAdd(f + 3 * j + d, fj[d]); }
  }
  for (int d = 0; d < 3; ++d) atomicAdd(f + 3 * i + d, fi[d]);
  energy[i] = e;
}

extern "C" __global__ void quad4_plane_stress_stiffness(int ne, const int4* conn, const double2* xy, const double* rho,
    const double3* rule, int nq, double young, double nu, double* K) {
  const int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= ne) return;
  const int4 c = conn[e];
  const double2 p[4] = {xy[c.x], xy[c.y], xy[c.z], xy[c.w]};
  const double d11 = young * (1e-9 + rho[e] * rho[e] * rho[e]) / (1 - nu * nu), d12 = nu * d11, d33 = (d11 - d12) / 2;
  double k[8][8] = {};
  for (int q = 0; q < nq; ++q) {
    const double3 g = rule[q];
    const double dr[4] = {g.y - 1, 1 - g.y, 1 + g.y, -1 - g.y}, ds[4] = {g.x - 1, -1 - g.x, 1 + g.x, 1 - g.x};
    double xr = 0, xs = 0, yr = 0, ys = 0, bx[4], by[4];
    for (int a = 0; a < 4; ++a) {
      xr += dr[a] * p[a].x; yr += dr[a] * p[a].y; xs += ds[a] * p[a].x; ys += ds[a] * p[a].y;
    }
    const double w = g.z / (16 * (xr * ys - xs * yr));
    for (int a = 0; a < 4; ++a) { bx[a] = ys * dr[a] - yr * ds[a]; by[a] = xr * ds[a] - xs * dr[a]; }
#pragma unroll
    for (int a = 0; a < 4; ++a) {
#pragma unroll
      for (int b = a; b < 4; ++b) {
        k[2 * a][2 * b] += w * (d11 * bx[a] * bx[b] + d33 * by[a] * by[b]);
        k[2 * a][2 * b + 1] += w * (d12 * bx[a] * by[b] + d33 * by[a] * bx[b]);
        k[2 * a + 1][2 * b] += w * (d12 * by[a] * bx[b] + d33 * bx[a] * by[b]);
        k[2 * a + 1][2 * b + 1] += w * (d11 * by[a] * by[b] + d33 * bx[a] * bx[b]);
      }
    }
  }
#pragma unroll
  for (int m = 0; m < 64; ++m) K[size_t(e) * 64 + m] = m / 8 <= m % 8 ? k[m / 8][m % 8] : k[m % 8][m / 8];
}
