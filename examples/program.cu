// A whole program, which `gpusim exec program.cu` compiles and runs.
#include <cstdio>
#include <cuda_runtime.h>

__global__ void sum_squares(const int *x, int n, int *sum) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum, x[i] * x[i]);
}

int main() {
  const int n = 1000;
  int x[n], sum = 0, *device_x, *device_sum;
  for (int i = 0; i < n; i++) x[i] = i + 1;

  cudaMalloc(&device_x, sizeof x);
  cudaMalloc(&device_sum, sizeof sum);
  cudaMemcpy(device_x, x, sizeof x, cudaMemcpyHostToDevice);
  cudaMemset(device_sum, 0, sizeof sum);
  sum_squares<<<(n + 255) / 256, 256>>>(device_x, n, device_sum);
  cudaMemcpy(&sum, device_sum, sizeof sum, cudaMemcpyDeviceToHost);
  cudaFree(device_x);
  cudaFree(device_sum);

  if (cudaError_t error = cudaGetLastError()) {
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  printf("The squares of 1 to %d sum to %d\n", n, sum);
  return sum != n * (n + 1) * (2 * n + 1) / 6;
}
