// Kernels that use the functions and variables of callee.cu.
#include <cstdio>

#include "common.cuh"

extern __device__ int polynomial(int x);
extern __device__ int element(const int *array, int index);
extern __device__ int (*hook)(int);
extern __device__ unsigned calls;
extern __constant__ int coefficients[3];

// callee.cu has a `bias` and a `shift` of its own, and uses this `scale`.
__device__ int scale = 10;
static __device__ int bias = 1;
static __device__ __noinline__ int shift(int x) { return x + atomicAdd(&bias, 0); }

extern "C" __global__ void evaluate(int *out) {
  int x = threadIdx.x;
  out[4 * x] = polynomial(x);
  out[4 * x + 1] = shift(times<3>(x));
  out[4 * x + 2] = hook(x);
  out[4 * x + 3] = coefficients[x % 3];
  __syncthreads();
  if (x == 0) printf("%u calls\n", calls);
}

extern "C" __global__ void gather(int *out, const int *array, int stride) {
  out[threadIdx.x] = element(array, stride * threadIdx.x);
}
