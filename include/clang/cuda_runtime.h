// What clang needs to compile common CUDA C++ with no toolkit. gpusim includes it before a .cu file; docs/ptx.md lists
// what it has.
#pragma once
#pragma clang system_header

#define __CUDACC__ 1
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#include <stddef.h>

// With nodebug, a function's instructions get the line that calls it. The reads of threadIdx and its kin need it too.
#define GPUSIM_DEVICE __device__ __forceinline__ __attribute__((nodebug))
#define GPUSIM_ANYWHERE __host__ GPUSIM_DEVICE
#define always_inline always_inline, nodebug
#include <__clang_cuda_builtin_vars.h>
#undef always_inline

#include "gpusim_types.h"
#include "gpusim_intrinsics.h"
#include "gpusim_cooperation.h"
#include "gpusim_maths.h"

extern "C" {
__device__ int printf(const char*, ...);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ void __assertfail(const char* text, const char* file, unsigned line, const char* function, size_t char_size);
}
GPUSIM_DEVICE void __assert_fail(const char* text, const char* file, unsigned line, const char* function) {
  __assertfail(text, file, line, function, 1);
}
GPUSIM_DEVICE void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
GPUSIM_DEVICE void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

#include "gpusim_host.h"

#undef GPUSIM_DEVICE
#undef GPUSIM_ANYWHERE
#undef GPUSIM_F32

// nvcc gives every file these. They follow the device's overloads, which clang then prefers to their constexpr ones.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
