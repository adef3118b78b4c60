// What device code has of the C and C++ libraries, and what the compiler calls by itself.
#pragma once

extern "C" {
__device__ int printf(const char*, ...);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ void __assertfail(const char* text, const char* file, unsigned line, const char* function, size_t char_size);
// It fills the place of a pure virtual function in a class's table.
__device__ inline void __cxa_pure_virtual() { __trap(); }
}
GPUSIM_DEVICE void __assert_fail(const char* text, const char* file, unsigned line, const char* function) {
  __assertfail(text, file, line, function, 1);
}
GPUSIM_DEVICE void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
GPUSIM_DEVICE void* memset(void* to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

// clang turns <<< >>> into a call of one of these, by the version of CUDA that it is told of.
GPUSIM_CALL cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0);
GPUSIM_API unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0);

// clang declares these conversions, and leaves them to the toolkit.
#define GPUSIM_CONVERSIONS(variable)                                                                                   \
  GPUSIM_DEVICE __cuda_builtin_##variable##_t::operator dim3() const { return {x, y, z}; }                             \
  GPUSIM_DEVICE __cuda_builtin_##variable##_t::operator uint3() const { return {x, y, z}; }
GPUSIM_CONVERSIONS(threadIdx)
GPUSIM_CONVERSIONS(blockIdx)
GPUSIM_CONVERSIONS(blockDim)
GPUSIM_CONVERSIONS(gridDim)
#undef GPUSIM_CONVERSIONS
