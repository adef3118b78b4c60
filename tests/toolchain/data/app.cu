// Ordinary C++ around two launches, with parts in C and C++, and calls of every library.
#include <algorithm>
#include <cassert>
#include <chrono>
#include <cmath>
#include <complex>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <gpusim.cuh>

extern "C" int from_c(void);
int from_cpp();

__constant__ int scale;

struct Shape {
  __device__ virtual int sides() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};

extern "C" __global__ void fill(int n, int* out, Shape** shape) {
  GPUSIM_BLOCK(table, 128, int[100]);
  table[n] = scale;
  if (n) *shape = new Square;
  out[0] = table[out[1]] + (*shape)->sides();
  delete *shape;
}

int main() {
  std::vector<int> sizes{3, FACTOR, 1};
  auto start = std::chrono::steady_clock::now();
  std::thread([&] { std::sort(sizes.begin(), sizes.end()); }).join();
  assert(std::chrono::steady_clock::now() >= start);
  std::cout << "host " << sizes[2] << ' ' << std::sqrt(6.25f) << ' ' << pow(2, 3) << ' ' << max(from_c(), 1) << ' '
            << std::min(from_cpp(), 99) << ' ' << std::abs(std::complex<float>(3, 4)) << ' ' << rsqrtf(4) << std::endl;

  int* out;
  cudaMalloc(&out, 8);
  cudaMemcpyToSymbol(scale, &sizes[1], 4);
  fill<<<2, 64>>>(5, out, nullptr);
  cudaLaunchConfig_t config = {};
  cudaOccupancyMaxPotentialBlockSize((int*)&config.gridDim.x, (int*)&config.blockDim.x, fill);
  cudaLaunchKernelEx(&config, fill, 6.5, out, nullptr);

  cublasHandle_t handle;
  cublasLtHandle_t light;
  cudaProfilerStart();
  cuInit(0);
  cublasCreate(&handle);
  cublasLtCreate(&light);
}
