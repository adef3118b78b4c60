// The runtime's forms for C++, which take typed pointers, variables and kernels.
#pragma once

extern "C++" {

#define GPUSIM_TYPED template <class T> inline cudaError_t

GPUSIM_TYPED cudaMalloc(T** start, size_t bytes) { return cudaMalloc((void**)start, bytes); }
GPUSIM_TYPED cudaMallocPitch(T** start, size_t* pitch, size_t row_bytes, size_t rows) {
  return cudaMallocPitch((void**)start, pitch, row_bytes, rows);
}
GPUSIM_TYPED cudaMallocManaged(T** start, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void**)start, bytes, flags);
}
GPUSIM_TYPED cudaHostAlloc(T** start, size_t bytes, unsigned flags) {
  return cudaHostAlloc((void**)start, bytes, flags);
}
GPUSIM_TYPED cudaMallocHost(T** start, size_t bytes, unsigned flags = 0) { return cudaHostAlloc(start, bytes, flags); }
GPUSIM_TYPED cudaHostGetDevicePointer(T** on_device, void* on_host, unsigned flags) {
  return cudaHostGetDevicePointer((void**)on_device, on_host, flags);
}
GPUSIM_TYPED cudaMallocAsync(T** start, size_t bytes, cudaStream_t stream) {
  return cudaMallocAsync((void**)start, bytes, stream);
}
GPUSIM_TYPED cudaMallocFromPoolAsync(T** start, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return cudaMallocFromPoolAsync((void**)start, bytes, pool, stream);
}
GPUSIM_TYPED cudaMallocAsync(T** start, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(start, bytes, pool, stream);
}

// The runtime knows a device's variable by the address of its twin on the host.
GPUSIM_TYPED cudaGetSymbolAddress(void** start, const T& symbol) {
  return cudaGetSymbolAddress(start, (const void*)&symbol);
}
GPUSIM_TYPED cudaGetSymbolSize(size_t* bytes, const T& symbol) {
  return cudaGetSymbolSize(bytes, (const void*)&symbol);
}
GPUSIM_TYPED cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol((const void*)&symbol, from, bytes, offset, kind);
}
GPUSIM_TYPED cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                  cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, (const void*)&symbol, bytes, offset, kind);
}
GPUSIM_TYPED cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                     cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
  return cudaMemcpyToSymbolAsync((const void*)&symbol, from, bytes, offset, kind, stream);
}
GPUSIM_TYPED cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                       cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0) {
  return cudaMemcpyFromSymbolAsync(to, (const void*)&symbol, bytes, offset, kind, stream);
}

GPUSIM_TYPED cudaFuncGetAttributes(cudaFuncAttributes* all, T* kernel) {
  return cudaFuncGetAttributes(all, (const void*)kernel);
}
GPUSIM_TYPED cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}
GPUSIM_TYPED cudaFuncSetCacheConfig(T* kernel, cudaFuncCache wish) {
  return cudaFuncSetCacheConfig((const void*)kernel, wish);
}
GPUSIM_TYPED cudaFuncSetSharedMemConfig(T* kernel, cudaSharedMemConfig banks) {
  return cudaFuncSetSharedMemConfig((const void*)kernel, banks);
}
GPUSIM_TYPED cudaLaunchKernel(T* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
                              cudaStream_t stream = 0) {
  return cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared, stream);
}
GPUSIM_TYPED cudaLaunchCooperativeKernel(T* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
                                         cudaStream_t stream = 0) {
  return cudaLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared, stream);
}

// The lambda's parameters give each argument the type that the kernel takes.
template <class... Parameters, class... Given>
inline cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                                      Given&&... given) {
  auto launch = [=](Parameters... values) {
    void* addresses[] = {(void*)&values..., nullptr};
    return cudaLaunchKernelExC(config, (const void*)kernel, addresses);
  };
  return launch(static_cast<Given&&>(given)...);
}

GPUSIM_TYPED cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, T kernel, int threads, size_t shared,
    unsigned flags) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void*)kernel, threads, shared, flags);
}
GPUSIM_TYPED cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T kernel, int threads, size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared, cudaOccupancyDefault);
}
GPUSIM_TYPED cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared, T* kernel, int blocks, int threads) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(shared, (const void*)kernel, blocks, threads);
}

// The largest block of those that keep the most threads resident, and the grid that fills the device with it.
template <class SharedOfThreads, class T>
inline cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* grid, int* block, T kernel,
    SharedOfThreads shared, int limit = 0) {
  if (!grid || !block) return cudaErrorInvalidValue;
  cudaFuncAttributes attributes;
  int device, sms, warp;
  cudaError_t error = cudaFuncGetAttributes(&attributes, (const void*)kernel);
  if (!error) error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device);
  if (!error) error = cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, device);
  if (error) return error;
  if (limit <= 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
  *grid = *block = 0;
  for (int threads = limit, most = 0, blocks; threads > 0; threads = (threads - 1) / warp * warp) {
    if ((error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads,
        shared(threads)))) return error;
    if (blocks * threads > most) most = blocks * threads, *grid = blocks * sms, *block = threads;
  }
  return cudaSuccess;
}
GPUSIM_TYPED cudaOccupancyMaxPotentialBlockSize(int* grid, int* block, T kernel, size_t shared = 0, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(grid, block, kernel, [=](int) { return shared; }, limit);
}

#undef GPUSIM_TYPED

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t) {
  return cudaGraphInstantiate(made, graph, 0);
}
inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t old, cudaGraph_t graph, cudaGraphNode_t* at_fault,
                                       cudaGraphExecUpdateResult* result) {
  cudaGraphExecUpdateResultInfo outcome = {};
  cudaError_t error = cudaGraphExecUpdate(old, graph, &outcome);
  if (at_fault) *at_fault = outcome.errorNode;
  if (result) *result = outcome.result;
  return error;
}

// The type of a vector's channels, or a scalar's own.
template <class T> __host__ __device__ auto gpusim_channel(T* texel, int) -> decltype(texel->x);
template <class T> __host__ __device__ T gpusim_channel(T*, long);
template <class T> using gpusim_channel_of = decltype(gpusim_channel((T*)nullptr, 0));

template <class T> inline cudaChannelFormatDesc cudaCreateChannelDesc() {
  using Channel = gpusim_channel_of<T>;
  int bits = 8 * sizeof(Channel), count = sizeof(T) / sizeof(Channel);
  if (bits > 32 || count == 3) return {0, 0, 0, 0, cudaChannelFormatKindNone};
  cudaChannelFormatKind whole = Channel(-1) < Channel(0) ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
  cudaChannelFormatKind kind = Channel(0.5) != Channel(0) ? cudaChannelFormatKindFloat : whole;
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind};
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }

}  // extern "C++"
