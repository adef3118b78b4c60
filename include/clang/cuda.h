// The common part of the driver API, for C and C++. Its values, layouts and symbols are those of CUDA 13.0.
#pragma once
#pragma clang system_header

#include <stdint.h>
#include <stdlib.h>

#include "gpusim_driver_types.h"

#define CUDA_VERSION 13000
#define CUDAAPI
#define CUDA_CB
// Helpers that programs carry along look for this to learn that the API is there.
#define __cuda_cuda_h__

// The symbols of calls that have changed since their first release.
#define cuCtxCreate cuCtxCreate_v4
#define cuCtxDestroy cuCtxDestroy_v2
#define cuCtxPopCurrent cuCtxPopCurrent_v2
#define cuCtxPushCurrent cuCtxPushCurrent_v2
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#define cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2
#define cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2
#define cuDeviceTotalMem cuDeviceTotalMem_v2
#define cuEventDestroy cuEventDestroy_v2
#define cuEventElapsedTime cuEventElapsedTime_v2
#define cuGetProcAddress cuGetProcAddress_v2
#define cuMemAlloc cuMemAlloc_v2
#define cuMemAllocHost cuMemAllocHost_v2
#define cuMemAllocPitch cuMemAllocPitch_v2
#define cuMemFree cuMemFree_v2
#define cuMemGetAddressRange cuMemGetAddressRange_v2
#define cuMemGetInfo cuMemGetInfo_v2
#define cuMemHostGetDevicePointer cuMemHostGetDevicePointer_v2
#define cuMemHostRegister cuMemHostRegister_v2
#define cuMemcpy2D cuMemcpy2D_v2
#define cuMemcpy2DAsync cuMemcpy2DAsync_v2
#define cuMemcpyDtoD cuMemcpyDtoD_v2
#define cuMemcpyDtoDAsync cuMemcpyDtoDAsync_v2
#define cuMemcpyDtoH cuMemcpyDtoH_v2
#define cuMemcpyDtoHAsync cuMemcpyDtoHAsync_v2
#define cuMemcpyHtoD cuMemcpyHtoD_v2
#define cuMemcpyHtoDAsync cuMemcpyHtoDAsync_v2
#define cuMemsetD16 cuMemsetD16_v2
#define cuMemsetD32 cuMemsetD32_v2
#define cuMemsetD8 cuMemsetD8_v2
#define cuModuleGetGlobal cuModuleGetGlobal_v2
#define cuStreamDestroy cuStreamDestroy_v2

#ifdef __cplusplus
extern "C" {
#endif

CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int* version);
CUresult cuGetErrorName(CUresult, const char** name);
CUresult cuGetErrorString(CUresult, const char** text);
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult*);

CUresult cuDeviceGet(CUdevice*, int index);
CUresult cuDeviceGetCount(int* count);
CUresult cuDeviceGetName(char* name, int room, CUdevice);
CUresult cuDeviceGetUuid(CUuuid*, CUdevice);
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice);
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice);
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice);
CUresult cuDeviceCanAccessPeer(int* answer, CUdevice, CUdevice peer);
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice);
CUresult cuDevicePrimaryCtxRelease(CUdevice);
CUresult cuDevicePrimaryCtxReset(CUdevice);

CUresult cuCtxCreate(CUcontext*, CUctxCreateParams*, unsigned flags, CUdevice);
CUresult cuCtxDestroy(CUcontext);
CUresult cuCtxDetach(CUcontext);
CUresult cuCtxGetCurrent(CUcontext*);
CUresult cuCtxSetCurrent(CUcontext);
CUresult cuCtxPushCurrent(CUcontext);
CUresult cuCtxPopCurrent(CUcontext*);
CUresult cuCtxGetDevice(CUdevice*);
CUresult cuCtxSynchronize(void);
CUresult cuCtxGetLimit(size_t* value, CUlimit);
CUresult cuCtxSetLimit(CUlimit, size_t value);
CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest);

CUresult cuModuleLoad(CUmodule*, const char* path);
CUresult cuModuleLoadData(CUmodule*, const void* image);
CUresult cuModuleLoadDataEx(CUmodule*, const void* image, unsigned count, CUjit_option*, void** values);
CUresult cuModuleLoadFatBinary(CUmodule*, const void* image);
CUresult cuModuleUnload(CUmodule);
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char* name);
CUresult cuModuleGetGlobal(CUdeviceptr*, size_t* bytes, CUmodule, const char* name);
CUresult cuLibraryLoadData(CUlibrary*, const void* image, CUjit_option*, void** jit_values, unsigned jit_count,
                           CUlibraryOption*, void** values, unsigned count);
CUresult cuLibraryUnload(CUlibrary);
CUresult cuLibraryGetKernel(CUkernel*, CUlibrary, const char* name);
CUresult cuKernelGetFunction(CUfunction*, CUkernel);

CUresult cuMemGetInfo(size_t* available, size_t* total);
CUresult cuMemAlloc(CUdeviceptr*, size_t bytes);
CUresult cuMemAllocPitch(CUdeviceptr*, size_t* pitch, size_t row_bytes, size_t rows, unsigned element_bytes);
CUresult cuMemAllocManaged(CUdeviceptr*, size_t bytes, unsigned flags);
CUresult cuMemAllocAsync(CUdeviceptr*, size_t bytes, CUstream);
CUresult cuMemFree(CUdeviceptr);
CUresult cuMemFreeAsync(CUdeviceptr, CUstream);
CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr within);
CUresult cuMemAllocHost(void**, size_t bytes);
CUresult cuMemHostAlloc(void**, size_t bytes, unsigned flags);
CUresult cuMemFreeHost(void*);
CUresult cuMemHostRegister(void*, size_t bytes, unsigned flags);
CUresult cuMemHostUnregister(void*);
CUresult cuMemHostGetDevicePointer(CUdeviceptr*, void* on_host, unsigned flags);

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes);
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpy2D(const CUDA_MEMCPY2D*);
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream);
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream);
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream);
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream);
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D*, CUstream);
CUresult cuMemsetD8(CUdeviceptr, unsigned char value, size_t count);
CUresult cuMemsetD16(CUdeviceptr, unsigned short value, size_t count);
CUresult cuMemsetD32(CUdeviceptr, unsigned value, size_t count);
CUresult cuMemsetD8Async(CUdeviceptr, unsigned char value, size_t count, CUstream);
CUresult cuMemsetD16Async(CUdeviceptr, unsigned short value, size_t count, CUstream);
CUresult cuMemsetD32Async(CUdeviceptr, unsigned value, size_t count, CUstream);

CUresult cuStreamCreate(CUstream*, unsigned flags);
CUresult cuStreamCreateWithPriority(CUstream*, unsigned flags, int priority);
CUresult cuStreamDestroy(CUstream);
CUresult cuStreamQuery(CUstream);
CUresult cuStreamSynchronize(CUstream);
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned flags);
CUresult cuLaunchHostFunc(CUstream, CUhostFn, void* data);
CUresult cuEventCreate(CUevent*, unsigned flags);
CUresult cuEventDestroy(CUevent);
CUresult cuEventRecord(CUevent, CUstream);
CUresult cuEventQuery(CUevent);
CUresult cuEventSynchronize(CUevent);
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);

CUresult cuLaunchKernel(CUfunction, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream, void** arguments, void** extra);
CUresult cuLaunchCooperativeKernel(CUfunction, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned shared, CUstream, void** arguments);
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction);
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int value);
CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache);
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int threads, size_t shared);
CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction, CUoccupancyB2DSize, size_t shared,
                                          int limit);

#ifdef __cplusplus
}

// As it was before CUDA 13.
extern "C++" inline CUresult cuCtxCreate(CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate(context, nullptr, flags, device);
}
#endif
