// Launches through calls: cooperative grids, arrays of arguments, attributes, large shared memory and structs.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include "common.h"

namespace cg = cooperative_groups;

// In each round a block reads what its neighbour wrote in the round before.
__global__ void pass_around(int *slots, int rounds) {
  cg::grid_group grid = cg::this_grid();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
  for (int round = 0; round < rounds; round++) {
    int sum = slots[(blockIdx.x + 1) % gridDim.x] + warp.thread_rank() * blockIdx.x;
    for (int distance = 16; distance > 0; distance /= 2) sum += warp.shfl_down(sum, distance);
    grid.sync();
    if (threadIdx.x == 0) slots[blockIdx.x] = sum % 1009;
    grid.sync();
  }
  if (grid.thread_rank() == 0) slots[gridDim.x] = grid.size();
}

__global__ void is_cooperative(int *out) { *out = cg::this_grid().is_valid(); }

struct Mixed {
  char small;
  double wide;
  short list[3];
};

struct Large {
  int values[2000];
};

__global__ void unpack(char first, Mixed mixed, __half half, float4 vector, bool flag, double *out) {
  out[0] = first, out[1] = mixed.small, out[2] = mixed.wide, out[3] = mixed.list[2];
  out[4] = __half2float(half), out[5] = vector.w, out[6] = flag;
}

__global__ void pick(Large large, int *out) { out[threadIdx.x] = large.values[threadIdx.x * 666]; }

__global__ void mirror(int *out, int words) {
  extern __shared__ int tile[];
  int step = words / blockDim.x;
  tile[(threadIdx.x + 1) * step - 1] = threadIdx.x * threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[words - 1 - threadIdx.x * step];
}

void cooperative_grids() {
  int *slots = device_zeros<int>(9), rounds = 3, blocks = 0, sms = 0;
  void *arguments[] = {&slots, &rounds};
  SHOW(cudaLaunchCooperativeKernel((void *)pass_around, 8, 64, arguments, 0, 0));
  print_device("three rounds", slots, 9);

  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeCooperative;
  attributes[0].val.cooperative = 1;
  attributes[1].id = cudaLaunchAttributePriority;
  attributes[1].val.priority = -1;
  cudaLaunchConfig_t config = {dim3(8), dim3(32), 0, nullptr, attributes, 2};
  SHOW(cudaLaunchKernelEx(&config, pass_around, slots, 1));
  print_device("one more", slots, 9);

  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pass_around, 64, 0));
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  SHOW(cudaLaunchCooperativeKernel((void *)pass_around, blocks * sms + 1, 64, arguments, 0, 0));
  config.gridDim = 1 << 20;
  SHOW(cudaLaunchKernelEx(&config, pass_around, slots, 1));

  is_cooperative<<<1, 1>>>(slots + 1);
  CHECK(cudaLaunchCooperativeKernel((void *)is_cooperative, 1, 1, arguments, 0, 0));
  print_device("valid in a cooperative and a plain launch", slots, 2);
}

void parameters() {
  double *out = device_zeros<double>(7);
  char first = 3;
  Mixed mixed = {5, 2.5, {7, 8, -9}};
  __half half = __float2half(0.75f);
  float4 vector = make_float4(1, 2, 3, 4);
  bool flag = true;
  void *arguments[] = {&first, &mixed, &half, &vector, &flag, &out};
  SHOW(cudaLaunchKernel((void *)unpack, 1, 1, arguments, 0, 0));
  mixed.wide = -1;
  print_device("from an array", out, 7);
  unpack<<<1, 1>>>(4, mixed, half, vector, false, out);
  print_device("from chevrons", out, 7);

  Large large;
  for (int i = 0; i < 2000; i++) large.values[i] = 3 * i + 1;
  int *picked = device_zeros<int>(4);
  SHOW_LAUNCH(pick<<<1, 4>>>(large, picked));
  print_device("from 8000 bytes of parameters", picked, 4);
}

void large_shared_memory() {
  int *out = device_zeros<int>(8), bytes = 200 * 1024;
  SHOW(cudaFuncSetAttribute(mirror, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  cudaLaunchConfig_t config = {dim3(1), dim3(8), (size_t)bytes, nullptr, nullptr, 0};
  SHOW(cudaLaunchKernelEx(&config, mirror, out, bytes / 4));
  print_device("through 200 KB", out, 8);
}

int main() {
  cooperative_grids();
  parameters();
  large_shared_memory();
}
