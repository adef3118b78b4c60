// What the files of the separately compiled program share.
#pragma once

extern __device__ int calls;
extern __constant__ int coefficients[3];
extern __device__ int (*chosen)(int);

__device__ int polynomial(int x);
__device__ int gcd(int a, int b);
__global__ void tabulate(int *out);

// Every file that uses it has a copy, and the linker keeps one.
template <typename T> __device__ __noinline__ T square(T x) { return x * x; }
