// Kernels with one problem that the ladders lack, each followed by its remedy, as the advice words it.

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
#define KERNEL extern "C" __global__ void

KERNEL aliased(const float *in, float *out, int n) {
  int own = THREAD;
  for (int i = 0; i < n; i++) out[own] += in[i * THREADS + own];
}

KERNEL restricted(const float *__restrict__ in, float *__restrict__ out, int n) {
  int own = THREAD;
  for (int i = 0; i < n; i++) out[own] += in[i * THREADS + own];
}

KERNEL exact_maths(const float *in, float *out, int n) {
  float x = in[THREAD], sum = 0;
  for (int i = 1; i <= n; i++)
    sum += sinf(x * i) / (x + i);
  out[THREAD] = sum;
}

KERNEL fast_maths(const float *in, float *out, int n) {
  float x = in[THREAD], sum = 0;
  for (int i = 1; i <= n; i++)
    sum += __fdividef(__sinf(x * i), x + i);
  out[THREAD] = sum;
}

// Each block of 512 threads sums n rows in turn.
KERNEL tree_sums(const float *in, float *out, int n) {
  __shared__ float sums[512];
  for (int row = blockIdx.x * n; row < (blockIdx.x + 1) * n; row++) {
    sums[threadIdx.x] = in[row * 512 + threadIdx.x];
    __syncthreads();
    for (int distance = blockDim.x / 2; distance > 0; distance /= 2) {
      if (threadIdx.x < distance) sums[threadIdx.x] += sums[threadIdx.x + distance];
      __syncthreads();
    }
    if (threadIdx.x == 0) out[row] = sums[0];
  }
}

__device__ float sum_in_warp(float own) {
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_down_sync(~0u, own, distance);
  return own;
}

KERNEL shuffled_sums(const float *in, float *out, int n) {
  __shared__ float sums[2][16];
  for (int row = blockIdx.x * n; row < (blockIdx.x + 1) * n; row++) {
    float own = sum_in_warp(in[row * 512 + threadIdx.x]);
    if (threadIdx.x % 32 == 0) sums[row % 2][threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < 32) own = sum_in_warp(threadIdx.x < 16 ? sums[row % 2][threadIdx.x] : 0);
    if (threadIdx.x == 0) out[row] = own;
  }
}

template <class T> __device__ void weighted_bins(const float *in, float *out, int n, float scale) {
  __shared__ T bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  float x = in[THREAD];
  for (int i = 0; i < n; i++) atomicAdd(&bins[(int(x * 64) + i) % 64], T(x * scale));
  __syncthreads();
  if (threadIdx.x < 64) out[blockIdx.x * 64 + threadIdx.x] = bins[threadIdx.x] / scale;
}

KERNEL float_bins(const float *in, float *out, int n) { weighted_bins<float>(in, out, n, 1); }
KERNEL integer_bins(const float *in, float *out, int n) { weighted_bins<int>(in, out, n, 65536); }

KERNEL narrow_copy(const unsigned short *in, unsigned short *out, int) { out[THREAD] = in[THREAD] + 1; }

KERNEL vector_copy(const ushort4 *in, ushort4 *out, int) {
  ushort4 four = in[THREAD];
  out[THREAD] = make_ushort4(four.x + 1, four.y + 1, four.z + 1, four.w + 1);
}

// Each thread sums n neighbouring elements.
KERNEL scalar_records(const float *in, float *out, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += in[THREAD * n + i];
  out[THREAD] = sum;
}

KERNEL vector_records(const float4 *in, float *out, int n) {
  float sum = 0;
  for (int i = 0; i < n / 4; i++) {
    float4 four = in[THREAD * (n / 4) + i];
    sum += four.x + four.y + four.z + four.w;
  }
  out[THREAD] = sum;
}

KERNEL squares(const float *in, float *out, int n) {
  for (int i = THREAD; i < n; i += THREADS) out[i] = in[i] * in[i] + 1;
}

KERNEL one_by_one(const float *in, float *out, int n) {
  float most = 0;
#pragma unroll 1
  for (int i = 0; i < n; i++) most = fmaxf(most, in[(i * THREADS + THREAD) * 2]);
  out[THREAD] = most;
}

KERNEL four_at_once(const float *in, float *out, int n) {
  float most = 0;
#pragma unroll 4
  for (int i = 0; i < n; i++) most = fmaxf(most, in[(i * THREADS + THREAD) * 2]);
  out[THREAD] = most;
}
