// Functions and variables that separate.cu uses.
#include "separate.h"

__device__ int calls;
__constant__ int coefficients[3] = {1, 2, 3};

// separate.cu has a variable and a function of its own with these names.
static __device__ int origin = 1000;
static __device__ __noinline__ int shift(int x) { return x + origin++; }

__device__ int polynomial(int x) {
  atomicAdd(&calls, 1);
  return coefficients[0] + coefficients[1] * x + coefficients[2] * square(x);
}

__device__ int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }

__device__ int (*chosen)(int) = shift;

__global__ void tabulate(int *out) { out[threadIdx.x] = polynomial(threadIdx.x); }
