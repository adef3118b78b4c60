// What older programs use and CUDA 13 removed, over the calls that it kept.
#pragma once

#define GPUSIM_RENAMED(name, parameters, call)                                                                         \
  static __inline__ cudaError_t name parameters { return call; }
// A program may have mended itself with a macro.
#ifndef cudaThreadSynchronize
GPUSIM_RENAMED(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
#endif
#ifndef cudaThreadExit
GPUSIM_RENAMED(cudaThreadExit, (void), cudaDeviceReset())
#endif
GPUSIM_RENAMED(cudaThreadGetLimit, (size_t* value, enum cudaLimit limit), cudaDeviceGetLimit(value, limit))
GPUSIM_RENAMED(cudaThreadSetLimit, (enum cudaLimit limit, size_t value), cudaDeviceSetLimit(limit, value))
GPUSIM_RENAMED(cudaThreadGetCacheConfig, (enum cudaFuncCache* wish), cudaDeviceGetCacheConfig(wish))
GPUSIM_RENAMED(cudaThreadSetCacheConfig, (enum cudaFuncCache wish), cudaDeviceSetCacheConfig(wish))
#undef GPUSIM_RENAMED

static __inline__ cudaError_t gpusim_get_device_properties(struct cudaDeviceProp* all, int device) {
  cudaError_t error = cudaGetDeviceProperties(all, device);
#define GPUSIM_ASK(field, attribute)                                                                                   \
  if (!error) error = cudaDeviceGetAttribute(&all->field, cudaDevAttr##attribute, device)
  GPUSIM_ASK(clockRate, ClockRate);
  GPUSIM_ASK(memoryClockRate, MemoryClockRate);
  GPUSIM_ASK(computeMode, ComputeMode);
  GPUSIM_ASK(deviceOverlap, GpuOverlap);
  GPUSIM_ASK(kernelExecTimeoutEnabled, KernelExecTimeout);
  GPUSIM_ASK(maxTexture1DLinear, MaxTexture1DLinearWidth);
  GPUSIM_ASK(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#undef GPUSIM_ASK
  if (!error) all->cooperativeMultiDeviceLaunch = 0;
  return error;
}
#define cudaGetDeviceProperties gpusim_get_device_properties

#ifdef __cplusplus
// A program may include this file within extern "C".
extern "C++" {
inline cudaMemLocation gpusim_location(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device < 0 ? 0 : device};
}
inline cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, int device, cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(start, bytes, gpusim_location(device), 0, stream);
}
inline cudaError_t cudaMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(start, bytes, advice, gpusim_location(device));
}
inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                            size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}
}
#endif
