// Numerics 6: DIA, Poisson symbol, thermostat, TRSV, Gray-Scott, SHAKE, CFL, WMMA update, DG, Hermite, Dormand-Prince.
#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>

extern "C" __global__ void dia_spmv(int n, int ndiag, const int *offset, const float *data, const float *x, float *y)
{
  int i = blockIdx.x*blockDim.x + threadIdx.x;
  if (i >= n) return;
  float s = 0;
  for (int d = 0; d < ndiag; d++)
    if ((unsigned)(i + offset[d]) < (unsigned)n) s += data[d*n + i]*x[i + offset[d]];
  y[i] = s;
}

extern "C" __global__ void poisson_divide_by_symbol(double2 *f, const double *kx2, const double *ky2, int nxh, int ny)
{
  int i = blockIdx.x*blockDim.x + threadIdx.x;
  if (i >= nxh*ny) return;
  double s = i ? -1.0/(kx2[i % nxh] + ky2[i/nxh]) : 0.0;
  f[i].x *= s;
  f[i].y *= s;
}

extern "C" __global__ void berendsen_rescale(float *v, size_t n3, const float *temp, float target, float dt_tau)
{
  float lambda = sqrtf(1.0f + dt_tau*(target/(*temp) - 1.0f));
  lambda = fminf(fmaxf(lambda, 0.8f), 1.25f);
  for (size_t i = blockIdx.x*blockDim.x + threadIdx.x; i < n3; i += blockDim.x*gridDim.x) v[i] *= lambda;
}

extern "C" __global__ void sptrsv_lower_syncfree(int n, const int *rp, const int *ci, const double *L, const double *b,
                                                 volatile double *x, volatile int *done)
{
  int row = (blockIdx.x*blockDim.x + threadIdx.x) >> 5, lane = threadIdx.x & 31;
  if (row >= n) return;
  int diag = rp[row + 1] - 1;
  double s = 0;
  for (int k = rp[row] + lane; k < diag; k += 32) {
    int c = ci[k];
    while (!done[c]) {}
    __threadfence();
    s += L[k]*x[c];
  }
  for (int o = 16; o; o /= 2) s += __shfl_down_sync(0xffffffff, s, o);
  if (lane == 0) {
    x[row] = (b[row] - s)/L[diag];
    __threadfence();
    done[row] = 1;
  }
}

extern "C" __global__ void gray_scott_nine_point(const float2 *in, float2 *out, int w, int h, float2 D, float feed,
                                                 float kill, float dt)
{
  __shared__ float2 t[18][18];
  for (int k = threadIdx.y*16 + threadIdx.x; k < 18*18; k += 256) {
    int gx = ((int)blockIdx.x*16 + k % 18 - 1 + w) % w, gy = ((int)blockIdx.y*16 + k/18 - 1 + h) % h;
    t[k/18][k % 18] = in[gy*w + gx];
  }
  __syncthreads();
  float lu = 0, lv = 0;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) {
      float c = (i == 1 && j == 1) ? -1.f : (i == 1 || j == 1) ? 0.2f : 0.05f;
      lu += c*t[threadIdx.y + j][threadIdx.x + i].x;
      lv += c*t[threadIdx.y + j][threadIdx.x + i].y;
    }
  float2 c = t[threadIdx.y + 1][threadIdx.x + 1];
  float r = c.x*c.y*c.y;
  int x = blockIdx.x*16 + threadIdx.x, y = blockIdx.y*16 + threadIdx.y;
  if (x < w && y < h)
    out[y*w + x] = {c.x + dt*(D.x*lu - r + feed*(1 - c.x)), c.y + dt*(D.y*lv + r - (feed + kill)*c.y)};
}

extern "C" __global__ void shake_methyl_clusters(int n, const int4 *ids, const float4 *old, float4 *pos, float d2,
                                                 float imC, float imH, float tol)
{
  int c = blockIdx.x*blockDim.x + threadIdx.x;
  if (c >= n) return;
  int4 id = ids[c];
  int hyd[3] = {id.y, id.z, id.w};
  float4 C = pos[id.x], C0 = old[id.x], H[3];
  float3 r0[3];
  for (int k = 0; k < 3; k++) {
    H[k] = pos[hyd[k]];
    r0[k] = make_float3(C0.x - old[hyd[k]].x, C0.y - old[hyd[k]].y, C0.z - old[hyd[k]].z);
  }
  bool moved = true;
  for (int it = 0; moved && it < 25; it++) {
    moved = false;
#pragma unroll
    for (int k = 0; k < 3; k++) {
      float x = C.x - H[k].x, y = C.y - H[k].y, z = C.z - H[k].z, gap = d2 - x*x - y*y - z*z;
      if (fabsf(gap) < tol*d2) continue;
      float g = gap/(2*(imC + imH)*(x*r0[k].x + y*r0[k].y + z*r0[k].z));
      C.x += g*imC*r0[k].x; C.y += g*imC*r0[k].y; C.z += g*imC*r0[k].z;
      H[k].x -= g*imH*r0[k].x; H[k].y -= g*imH*r0[k].y; H[k].z -= g*imH*r0[k].z;
      moved = true;
    }
  }
  pos[id.x] = C;
  for (int k = 0; k < 3; k++) pos[hyd[k]] = H[k];
}

extern "C" __global__ void cfl_max_wave_speed(const float4 *U, const float *size, int n, float gamma, int *max_bits,
                                              int *bad_cell)
{
  float m = 0;
  for (int i = blockIdx.x*blockDim.x + threadIdx.x; i < n; i += blockDim.x*gridDim.x) {
    float4 q = U[i];
    float speed = hypotf(q.y, q.z)/q.x;
    float p = (gamma - 1)*(q.w - 0.5f*q.x*speed*speed);
    if (!(p > 0 && q.x > 0)) {
      atomicMin(bad_cell, i);
      continue;
    }
    m = fmaxf(m, (speed + sqrtf(gamma*p/q.x))/size[i]);
  }
  for (int o = 1; o < 32; o *= 2) m = fmaxf(m, __shfl_xor_sync(0xffffffff, m, o));
  if ((threadIdx.x & 31) == 0) atomicMax(max_bits, __float_as_int(m));
}

extern "C" __global__ void lu_trailing_update_wmma(const half *L, const half *U, float *A, int m, int n, int k, int ld)
{
  using namespace nvcuda::wmma;
  int row = (blockIdx.x*blockDim.y + threadIdx.y)*64, col = blockIdx.y*32;
  if (row >= m || col >= n) return;
  fragment<accumulator, 16, 16, 16, float> acc[4][2];
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 2; j++) fill_fragment(acc[i][j], 0.f);
  for (int p = 0; p < k; p += 16) {
    fragment<matrix_a, 16, 16, 16, half, col_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b[2];
    for (int j = 0; j < 2; j++) load_matrix_sync(b[j], U + (size_t)(col + 16*j)*ld + p, ld);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      load_matrix_sync(a, L + (size_t)p*ld + row + 16*i, ld);
      for (int j = 0; j < 2; j++) mma_sync(acc[i][j], a, b[j], acc[i][j]);
    }
  }
#pragma unroll
  for (int t = 0; t < 8; t++) {
    fragment<accumulator, 16, 16, 16, float> c;
    float *at = A + (size_t)(col + 16*(t % 2))*ld + row + 16*(t/2);
    load_matrix_sync(c, at, ld, mem_col_major);
    for (int e = 0; e < c.num_elements; e++) c.x[e] -= acc[t/2][t % 2].x[e];
    store_matrix_sync(at, c, ld, mem_col_major);
  }
}

extern "C" __global__ void dg_maxwell_volume_curl(const double *__restrict__ Q, const double *__restrict__ Drst,
                                                  const double *__restrict__ metric, double *__restrict__ rhs)
{
  const int Np = 35;
  __shared__ double q[6][Np];
  int n = threadIdx.x, e = blockIdx.x;
  for (int f = 0; f < 6; f++) q[f][n] = Q[(e*6 + f)*Np + n];
  __syncthreads();
  double d[6][3] = {};
#pragma unroll 5
  for (int m = 0; m < Np; m++) {
    double dr = Drst[m*Np + n], ds = Drst[(Np + m)*Np + n], dt = Drst[(2*Np + m)*Np + n];
    for (int f = 0; f < 6; f++) { d[f][0] += dr*q[f][m]; d[f][1] += ds*q[f][m]; d[f][2] += dt*q[f][m]; }
  }
  const double *g = metric + 9*e;
  auto partial = [&](int f, int x) { return g[x]*d[f][0] + g[3 + x]*d[f][1] + g[6 + x]*d[f][2]; };
#pragma unroll
  for (int c = 0; c < 3; c++) {
    int a = (c + 1) % 3, b = (c + 2) % 3;
    rhs[(e*6 + c)*Np + n] = partial(3 + b, a) - partial(3 + a, b);
    rhs[(e*6 + 3 + c)*Np + n] = partial(a, b) - partial(b, a);
  }
}

extern "C" __global__ void hermite_force_and_jerk_x4(const float4 *pos, const float4 *vel, float4 *acc, float4 *jerk,
                                                     int n, float eps2)
{
  __shared__ float4 sp[128], sv[128];
  int first = blockIdx.x*512 + threadIdx.x;
  float4 p[4], v[4], a[4] = {}, j[4] = {};
  for (int u = 0; u < 4; u++) { p[u] = pos[first + 128*u]; v[u] = vel[first + 128*u]; }
  for (int tile = 0; tile < n; tile += 128) {
    sp[threadIdx.x] = pos[tile + threadIdx.x];
    sv[threadIdx.x] = vel[tile + threadIdx.x];
    __syncthreads();
#pragma unroll 2
    for (int s = 0; s < 128; s++) {
      float4 q = sp[s], w = sv[s];
#pragma unroll
      for (int u = 0; u < 4; u++) {
        float x = q.x - p[u].x, y = q.y - p[u].y, z = q.z - p[u].z;
        float vx = w.x - v[u].x, vy = w.y - v[u].y, vz = w.z - v[u].z;
        float ir = rsqrtf(x*x + y*y + z*z + eps2), m3 = q.w*ir*ir*ir, rv = 3*(x*vx + y*vy + z*vz)*ir*ir;
        a[u].x += m3*x; a[u].y += m3*y; a[u].z += m3*z; a[u].w -= q.w*ir;
        j[u].x += m3*(vx - rv*x); j[u].y += m3*(vy - rv*y); j[u].z += m3*(vz - rv*z);
      }
    }
    __syncthreads();
  }
  for (int u = 0; u < 4; u++) { acc[first + 128*u] = a[u]; jerk[first + 128*u] = j[u]; }
}

static __device__ void droplet_rhs(const double *y, double tau, double *f)
{
  double r2 = y[0]*y[0] + y[1]*y[1] + 0.01;
  double u[3] = {-y[1]/r2 - 0.1*y[0], y[0]/r2 - 0.1*y[1], 0.2*y[2]}, s2 = 0;
  for (int i = 0; i < 3; i++) { u[i] -= y[3 + i]; s2 += u[i]*u[i]; }
  double drag = (1 + 0.15*sqrt(s2))/tau;
  for (int i = 0; i < 3; i++) { f[i] = y[3 + i]; f[3 + i] = drag*u[i]; }
  f[5] -= 9.81;
}

extern "C" __global__ void droplet_tracking_dopri5(double *state, const double *relax, int n, double tend, double tol)
{
  int id = blockIdx.x*blockDim.x + threadIdx.x;
  if (id >= n) return;
  double y[6], z[6], k1[6], k2[6], k3[6], k4[6], k5[6], k6[6], tau = relax[id], t = 0, h = 0.1*tau;
#define EACH for (int i = 0; i < 6; i++)
  EACH y[i] = state[i*n + id];
  droplet_rhs(y, tau, k1);
  for (int step = 0; t < tend && step < 100000; step++) {
    h = fmin(h, tend - t);
    EACH z[i] = y[i] + h*0.2*k1[i];
    droplet_rhs(z, tau, k2);
    EACH z[i] = y[i] + h*(3./40*k1[i] + 9./40*k2[i]);
    droplet_rhs(z, tau, k3);
    EACH z[i] = y[i] + h*(44./45*k1[i] - 56./15*k2[i] + 32./9*k3[i]);
    droplet_rhs(z, tau, k4);
    EACH z[i] = y[i] + h*(19372./6561*k1[i] - 25360./2187*k2[i] + 64448./6561*k3[i] - 212./729*k4[i]);
    droplet_rhs(z, tau, k5);
    EACH z[i] = y[i] + h*(9017./3168*k1[i] - 355./33*k2[i] + 46732./5247*k3[i] + 49./176*k4[i] - 5103./18656*k5[i]);
    droplet_rhs(z, tau, k6);
    EACH z[i] = y[i] + h*(35./384*k1[i] + 500./1113*k3[i] + 125./192*k4[i] - 2187./6784*k5[i] + 11./84*k6[i]);
    droplet_rhs(z, tau, k2);
    double err = 1e-30;
    EACH err = fmax(err, fabs(71./57600*k1[i] - 71./16695*k3[i] + 71./1920*k4[i] - 17253./339200*k5[i]
                              + 22./525*k6[i] - 0.025*k2[i]));
    err *= h/tol;
    if (err <= 1) {
      t += h;
      EACH { y[i] = z[i]; k1[i] = k2[i]; }
    }
    h *= fminf(5.f, fmaxf(0.2f, 0.9f*__powf((float)err, -0.2f)));
  }
  EACH state[i*n + id] = y[i];
}
