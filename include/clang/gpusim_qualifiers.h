// CUDA's qualifiers. In plain C and C++, those that say where code and data live mean nothing.
#pragma once

#include <stddef.h>

#ifdef __CUDA__
#define __CUDACC__ 1
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
// Later versions have it as a keyword. bits/shared_ptr_base.h keeps it from the C++ library.
#if __clang_major__ < 15
#define __noinline__ __attribute__((noinline))
#endif
// clang would give the host a copy of its own, which the device's writes never reach.
#ifdef GPUSIM_HOST_CODE
#define __managed__ _Pragma("GCC error \"a __managed__ variable needs nvcc; cudaMallocManaged does not\"")
#else
#define __managed__ __attribute__((device))
#endif
#else
#define __global__
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#define __managed__
#endif
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define CUDARTAPI
#define CUDART_CB

// With nodebug, a function's instructions get the line that calls it.
#define GPUSIM_DEVICE __device__ __forceinline__ __attribute__((nodebug))

#ifdef __cplusplus
#define GPUSIM_ANYWHERE __host__ GPUSIM_DEVICE
#define GPUSIM_API extern "C"
#define GPUSIM_DEFAULT(value) = value
#else
#define GPUSIM_ANYWHERE static __inline__
#define GPUSIM_API extern
#define GPUSIM_DEFAULT(value)
#endif

// Declares a function of the runtime's.
#define GPUSIM_CALL GPUSIM_API cudaError_t
