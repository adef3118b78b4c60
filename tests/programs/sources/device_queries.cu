// What a program can learn of the architecture, its limits and its own kernels. Nothing here depends on the board.
#include "common.h"

__constant__ int weights[16];

__global__ void plain(int *out) { out[threadIdx.x] = weights[threadIdx.x % 16]; }

__global__ void __launch_bounds__(128) tiled(int *out) {
  __shared__ int tile[5000];
  tile[out[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];
}

#define ATTRIBUTE(name) attribute(#name, cudaDevAttr##name)

void attribute(const char *name, cudaDeviceAttr which) {
  int value = -1;
  CHECK(cudaDeviceGetAttribute(&value, which, 0));
  printf("attribute %s = %d\n", name, value);
}

void limit(const char *name, cudaLimit which, size_t wanted) {
  size_t before = 0, after = 0;
  CHECK(cudaDeviceGetLimit(&before, which));
  CHECK(cudaDeviceSetLimit(which, wanted));
  CHECK(cudaDeviceGetLimit(&after, which));
  printf("%s: %zu, and %zu after asking for %zu\n", name, before, after, wanted);
}

void describe(const char *name, void (*kernel)(int *)) {
  cudaFuncAttributes a = {};
  CHECK(cudaFuncGetAttributes(&a, kernel));
  printf("%s: shared %zu, local %zu, threads %d, dynamic shared %d, carve-out %d, PTX %d, binary %d\n", name,
         a.sharedSizeBytes, a.localSizeBytes, a.maxThreadsPerBlock, a.maxDynamicSharedSizeBytes,
         a.preferredShmemCarveout, a.ptxVersion, a.binaryVersion);
}

void occupancy(const char *name, void (*kernel)(int *), int threads, size_t shared) {
  int blocks = -1;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
  printf("%s with %d threads and %zu bytes: %d blocks\n", name, threads, shared, blocks);
}

int main() {
  int count = -1, device = -1;
  SHOW(cudaGetDeviceCount(&count));
  SHOW(cudaSetDevice(0));
  SHOW(cudaSetDevice(1));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaGetDevice(&device));
  printf("device %d of %d\n", device, count);

  cudaDeviceProp p = {};
  SHOW(cudaGetDeviceProperties(&p, 1));
  SHOW(cudaGetDeviceProperties(&p, 0));
  VALUE(p.major), VALUE(p.minor), VALUE(p.warpSize), VALUE(p.maxThreadsPerBlock);
  VALUE(p.maxThreadsPerMultiProcessor), VALUE(p.maxBlocksPerMultiProcessor);
  VALUE(p.regsPerBlock), VALUE(p.regsPerMultiprocessor), VALUE(p.totalConstMem);
  VALUE(p.sharedMemPerBlock), VALUE(p.sharedMemPerBlockOptin), VALUE(p.sharedMemPerMultiprocessor);
  VALUE(p.reservedSharedMemPerBlock), VALUE(p.memPitch);
  VALUE(p.textureAlignment), VALUE(p.texturePitchAlignment), VALUE(p.surfaceAlignment);
  VALUE(p.unifiedAddressing), VALUE(p.managedMemory), VALUE(p.canMapHostMemory), VALUE(p.concurrentKernels);
  VALUE(p.cooperativeLaunch), VALUE(p.streamPrioritiesSupported), VALUE(p.integrated);
  VALUE(p.maxTexture1D), VALUE(p.maxTextureCubemap);
  print_host("maxThreadsDim", p.maxThreadsDim, 3);
  print_host("maxGridSize", p.maxGridSize, 3);
  print_host("maxTexture2D", p.maxTexture2D, 2);
  print_host("maxTexture3D", p.maxTexture3D, 3);
  print_host("maxTexture2DLayered", p.maxTexture2DLayered, 3);
  print_host("maxSurface2D", p.maxSurface2D, 2);

  ATTRIBUTE(ComputeCapabilityMajor), ATTRIBUTE(ComputeCapabilityMinor), ATTRIBUTE(WarpSize);
  ATTRIBUTE(MaxThreadsPerBlock), ATTRIBUTE(MaxBlockDimZ), ATTRIBUTE(MaxGridDimY);
  ATTRIBUTE(MaxSharedMemoryPerBlockOptin), ATTRIBUTE(MaxRegistersPerMultiprocessor);
  ATTRIBUTE(CooperativeLaunch), ATTRIBUTE(MemoryPoolsSupported), ATTRIBUTE(ConcurrentManagedAccess);
  int value = 0;
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 1));
  SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0));
  CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
  VALUE(value > 0 && value == p.multiProcessorCount);
  size_t available = 0, total = 0;
  CHECK(cudaMemGetInfo(&available, &total));
  VALUE(available > 0 && available <= total && total == p.totalGlobalMem);

  limit("stack", cudaLimitStackSize, 2001);
  limit("heap", cudaLimitMallocHeapSize, 16 << 20);
  limit("printf buffer", cudaLimitPrintfFifoSize, 16 << 20);

  describe("plain", plain);
  describe("tiled", tiled);
  const int block_sizes[] = {1, 32, 65, 96, 256, 700, 1024, 1025};
  for (int threads : block_sizes) occupancy("plain", plain, threads, 0);
  const size_t shared_sizes[] = {6272, 6273, 16384, 49152, 49153};
  for (size_t shared : shared_sizes) occupancy("plain", plain, 32, shared);
  occupancy("tiled", tiled, 128, 0);
  occupancy("tiled", tiled, 128, 10000);
  int grid = 0, block = 0;
  CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, plain));
  printf("best: %d blocks of %d on each SM\n", grid / p.multiProcessorCount, block);

  SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  occupancy("plain", plain, 32, 100000);
  SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  describe("plain", plain);
  SHOW(cudaFuncSetCacheConfig(tiled, cudaFuncCachePreferL1));
  cudaFuncCache preference;
  CHECK(cudaDeviceGetCacheConfig(&preference));
  VALUE(preference);
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  CHECK(cudaDeviceGetCacheConfig(&preference));
  VALUE(preference);
}
