// Functions and variables for the kernels of caller.cu.
#include "common.cuh"

extern __device__ int scale;

__device__ unsigned calls;
__constant__ int coefficients[3] = {7, 5, 2};
static __device__ int bias = 100;
static __device__ __noinline__ int shift(int x) { return x - atomicAdd(&bias, 0); }

__device__ int polynomial(int x) {
  atomicAdd(&calls, 1);
  return coefficients[0] + coefficients[1] * x + coefficients[2] * x * x;
}

__device__ int element(const int *array, int index) {
  return array[index];
}

__device__ int scaled(int x) { return shift(scale * times<3>(x)); }
__device__ int (*hook)(int) = scaled;
