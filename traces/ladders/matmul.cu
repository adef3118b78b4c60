// C = A B for row-major matrices: A is m x k, and B is k x n. The sizes are multiples of 128.

#include <cuda_pipeline.h>

extern "C" __global__ void naive(const float *a, const float *b, float *c, int n, int k) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

extern "C" __global__ void coalesced(const float *a, const float *b, float *c, int n, int k) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, column = blockIdx.y * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

extern "C" __global__ void staged(const float *a, const float *b, float *c, int n, int k) {
  __shared__ float a_tile[32][32], b_tile[32][32];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * 32 + y, column = blockIdx.y * 32 + x;
  float sum = 0;
  for (int start = 0; start < k; start += 32) {
    a_tile[y][x] = a[row * k + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int i = 0; i < 32; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// In a block of 16 x 16 threads, each has SIDE x SIDE results, 16 rows and 16 columns apart.
template <int SIDE>
__device__ void multiply(float (&a_tile)[16 * SIDE][16], float (&b_tile)[16][16 * SIDE], float (&sums)[SIDE][SIDE]) {
#pragma unroll
  for (int step = 0; step < 16; step++)
    for (int i = 0; i < SIDE; i++)
      for (int j = 0; j < SIDE; j++)
        sums[i][j] += a_tile[threadIdx.y + 16 * i][step] * b_tile[step][threadIdx.x + 16 * j];
}

template <int SIDE> __device__ void product_by_tiles(const float *a, const float *b, float *c, int n, int k) {
  __shared__ float a_tile[16 * SIDE][16], b_tile[16][16 * SIDE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * 16 * SIDE + y, column = blockIdx.y * 16 * SIDE + x;
  float sums[SIDE][SIDE] = {};
  for (int start = 0; start < k; start += 16) {
    for (int i = 0; i < SIDE; i++) {
      a_tile[y + 16 * i][x] = a[(row + 16 * i) * k + start + x];
      b_tile[y][x + 16 * i] = b[(start + y) * n + column + 16 * i];
    }
    __syncthreads();
    multiply<SIDE>(a_tile, b_tile, sums);
    __syncthreads();
  }
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) c[(row + 16 * i) * n + column + 16 * j] = sums[i][j];
}

extern "C" __global__ void tile_4(const float *a, const float *b, float *c, int n, int k) {
  product_by_tiles<4>(a, b, c, n, k);
}

extern "C" __global__ void tile_8(const float *a, const float *b, float *c, int n, int k) {
  product_by_tiles<8>(a, b, c, n, k);
}

extern "C" __global__ __launch_bounds__(256, 2) void prefetched(const float *a, const float *b, float *c, int n, int k) {
  __shared__ float a_tiles[2][128][16], b_tiles[2][16][128];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * 128 + y, column = blockIdx.y * 128 + x;
  float sums[8][8] = {};
  auto start_copies = [&](int start) {
    int next = start / 16 % 2;
    for (int i = 0; i < 8; i++) {
      __pipeline_memcpy_async(&a_tiles[next][y + 16 * i][x], &a[(row + 16 * i) * k + start + x], 4);
      __pipeline_memcpy_async(&b_tiles[next][y][x + 16 * i], &b[(start + y) * n + column + 16 * i], 4);
    }
    __pipeline_commit();
  };
  start_copies(0);
  for (int start = 0; start < k; start += 16) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (start + 16 < k) start_copies(start + 16);
    multiply<8>(a_tiles[start / 16 % 2], b_tiles[start / 16 % 2], sums);
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) c[(row + 16 * i) * n + column + 16 * j] = sums[i][j];
}
