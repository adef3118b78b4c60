// The common part of the runtime API, so that a file with a main() compiles. Host code is checked, but never built or run.
#pragma once

enum cudaError { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation };
typedef cudaError cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize, cudaFuncAttributePreferredSharedMemoryCarveout };

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerMultiprocessor;
  int major, minor, multiProcessorCount, warpSize, regsPerBlock, l2CacheSize, memoryBusWidth;
  int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};

// clang turns <<< >>> into a call of one of these, by its version.
extern "C" cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0);

const char* cudaGetErrorString(cudaError_t);
const char* cudaGetErrorName(cudaError_t);

// Nothing depends on their parameters, so they take any.
#define GPUSIM_CALL(name) template <class... Arguments> cudaError_t name(const Arguments&...);
GPUSIM_CALL(cudaMalloc)
GPUSIM_CALL(cudaMallocHost)
GPUSIM_CALL(cudaMallocManaged)
GPUSIM_CALL(cudaMallocPitch)
GPUSIM_CALL(cudaFree)
GPUSIM_CALL(cudaFreeHost)
GPUSIM_CALL(cudaMemcpy)
GPUSIM_CALL(cudaMemcpy2D)
GPUSIM_CALL(cudaMemcpyAsync)
GPUSIM_CALL(cudaMemcpyToSymbol)
GPUSIM_CALL(cudaMemcpyFromSymbol)
GPUSIM_CALL(cudaMemset)
GPUSIM_CALL(cudaMemsetAsync)
GPUSIM_CALL(cudaMemGetInfo)
GPUSIM_CALL(cudaGetLastError)
GPUSIM_CALL(cudaPeekAtLastError)
GPUSIM_CALL(cudaGetDevice)
GPUSIM_CALL(cudaSetDevice)
GPUSIM_CALL(cudaGetDeviceCount)
GPUSIM_CALL(cudaGetDeviceProperties)
GPUSIM_CALL(cudaDeviceSynchronize)
GPUSIM_CALL(cudaDeviceReset)
GPUSIM_CALL(cudaFuncSetAttribute)
GPUSIM_CALL(cudaStreamCreate)
GPUSIM_CALL(cudaStreamSynchronize)
GPUSIM_CALL(cudaStreamDestroy)
GPUSIM_CALL(cudaEventCreate)
GPUSIM_CALL(cudaEventRecord)
GPUSIM_CALL(cudaEventSynchronize)
GPUSIM_CALL(cudaEventElapsedTime)
GPUSIM_CALL(cudaEventDestroy)
#undef GPUSIM_CALL
