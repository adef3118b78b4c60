// A whole program that uses the built-ins of include/clang. Each assert holds by CUDA's definition of its function.
#include <cuda_runtime.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <vector>

#include "gpusim.cuh"

constexpr unsigned everyone = 0xffffffff;
__constant__ float scale;

// For one warp, with ramp holding 0, 1, 2 and so on.
extern "C" __global__ void __launch_bounds__(32) builtins(const float4* ramp) {
  int lane = threadIdx.x;
  dim3 size = blockDim;
  assert(size.x == warpSize && size.y == 1);

  float4 four = __ldg(ramp + lane);
  assert(four.x == 4 * lane && four.w == 4 * lane + 3 && __ldg(&ramp[lane].y) == 4 * lane + 1);
  static_assert(alignof(float4) == 16 && alignof(uchar4) == 4 && sizeof(int3) == 12 && alignof(double2) == 16, "");

  assert(__shfl_sync(everyone, lane, 3, 8) == lane / 8 * 8 + 3);
  assert(__shfl_up_sync(everyone, four.x, 1) == 4 * max(lane - 1, 0));
  assert(__shfl_down_sync(everyone, lane + 0.1, 2, 16) == (lane % 16 < 14 ? lane + 2 : lane) + 0.1);
  assert(__shfl_xor_sync(everyone, (long long)lane << 33, 5) == (long long)(lane ^ 5) << 33);
  assert(__ballot_sync(everyone, lane % 2) == 0xaaaaaaaa);
  assert(__any_sync(everyone, lane == 7) && !__all_sync(everyone, lane != 7) && __all_sync(everyone, 2));
  assert(__syncthreads_count(lane < 5) == 5);

  __shared__ int sum, least, owner;
  __shared__ unsigned wrapped, bits;
  __shared__ float halves;
  if (lane == 0) sum = least = owner = wrapped = bits = halves = 0;
  __syncwarp();
  atomicAdd(&sum, lane), atomicSub(&sum, 1), atomicMin(&least, -lane), atomicOr(&bits, 1u << lane);
  atomicAdd(&halves, 0.5f), atomicInc(&wrapped, 9);
  assert(__popc(__ballot_sync(everyone, atomicCAS(&owner, 0, lane + 1) == 0)) == 1);
  __syncthreads();
  assert(sum == 31 * 32 / 2 - 32 && least == -31 && bits == everyone && halves == 16 && wrapped == 32 % 10);

  assert(__clz(1u << lane) == 31 - lane && __ffs(1u << lane) == lane + 1 && __brev(1u << lane) == 1u << (31 - lane));
  assert(__funnelshift_l(0x80000000, 0, lane) == (1u << lane) / 2 && __float2int_rd(-0.5f - lane) == -1 - lane);
  assert(std::sqrt(four.x * four.x) == four.x && powf(-2, lane) == (lane % 2 ? -1.f : 1.f) * (1u << lane));
  assert(min(lane, 3) <= 3 && !isnan(four.x) && std::isinf(std::exp(four.x + 100)));
  if (lane == 31) printf("lane %d has %.1f\n", lane, four.w);
}

template <class T> __device__ void evaluate(const T* in, T* out) {
  T x = in[threadIdx.x];
  T values[] = {exp(x),  exp2(x), log(x), log2(x),        log10(x),     tanh(x),
                sin(x),  cos(x),  tan(x), pow(x, T(1.5)), pow(x, T(-5)), sqrt(x)};
  memcpy(out + 12 * threadIdx.x, values, sizeof(values));
}
extern "C" __global__ void maths_f32(const float* in, float* out) { evaluate(in, out); }
extern "C" __global__ void maths_f64(const double* in, double* out) { evaluate(in, out); }

int main() {
  std::vector<float> ramp(128);
  float4* copy;
  cudaMalloc(&copy, 512);
  cudaMemcpy(copy, ramp.data(), 512, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(scale, &ramp[0], sizeof(float));
  builtins<<<1, dim3(32)>>>(copy);
  cudaError_t error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::cerr << cudaGetErrorString(error) << std::exp(1.f) << sqrtf(2);
}
