// A shared library with a kernel and a variable of its own, which separate.cu opens as it runs.
#include <cuda_runtime.h>

static __device__ int launches = 10;

static __global__ void multiply(int *values, int factor) {
  values[threadIdx.x] *= factor;
  if (threadIdx.x == 0) launches++;
}

extern "C" int plugin_multiply(int *values, int count, int factor) {
  multiply<<<1, count>>>(values, factor);
  int result = 0;
  cudaError_t error = cudaMemcpyFromSymbol(&result, launches, sizeof result);
  return error == cudaSuccess ? result : -error;
}
