// What CUDA 13 removed.
#include <stdio.h>

int main() {
  cudaDeviceProp all;
  cudaGetDeviceProperties(&all, 0);
  printf("%d %d %d %d %d\n", all.clockRate, all.deviceOverlap, all.kernelExecTimeoutEnabled, all.computeMode,
         all.memoryClockRate);
  cudaMemPrefetchAsync(&all, 1, 3, 0);
  cudaMemPrefetchAsync(&all, 1, cudaCpuDeviceId);
  return cudaThreadSynchronize();
}
