// 16-bit floats, against values that are exact. It is launched as one warp.
#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdio.h>

// The step is that from 1 to the next number.
template <class One, class Two> __device__ void check(One* sums, float step) {
  int lane = threadIdx.x;
  One n = lane, two = 2.0f, half = 0.5;
  assert(float(n + two) == lane + 2 && float(n - two) == lane - 2 && float(n * half) == lane * 0.5f);
  assert(float(n / two) == lane * 0.5f && float(__hfma(n, two, half)) == 2 * lane + 0.5f && float(-n) == -lane);
  assert(float(One(1) + One(step / 2)) == 1 && float(One(1 + step) + One(step / 2)) == 1 + 2 * step);
  assert((n < two) == (lane < 2) && __hge(n, two) == (lane >= 2) && float(__hmax(n, two)) == max(lane, 2));
  One undefined = (n - n) / (n - n);
  assert(__hisnan(undefined) && undefined != undefined && !__hne(undefined, n) && __hltu(undefined, n));
  assert(float(hsqrt(One(lane % 8 * (lane % 8)))) == lane % 8 && float(hfloor(n + half)) == lane);

  int small = lane % 8;
  Two pair{One(small), two};
  Two result = __hfma2(pair, Two(two, half), pair * pair) - __lowhigh2highlow(pair);
  assert(__low2float(result) == small * (small + 2) - 2 && __high2float(result) == 5 - small);
  assert(float(__shfl_xor_sync(~0u, n, 1)) == (lane ^ 1) && __low2float(__shfl_sync(~0u, pair, 7)) == 7);

  atomicAdd(sums + 1, half);
  atomicAdd((Two*)sums + 1, Two(two, -half));
  __syncthreads();
  assert(float(sums[0]) == 0 && float(sums[1]) == 16 && float(sums[2]) == 64 && float(sums[3]) == -16);
}

__global__ void narrow(half* halves, nv_bfloat16* brains) {
  check<half, half2>(halves, 0x1p-10f);
  check<nv_bfloat16, nv_bfloat162>(brains, 0x1p-7f);
  float x = 1 + (threadIdx.x + 1) * 0x1p-16f;
  assert(__half_as_ushort(__float2half_ru(x)) == 0x3c01 && __half_as_ushort(__float2half_rz(x)) == 0x3c00);
  assert(__bfloat16_as_ushort(__float2bfloat16_rd(-x)) == 0xbf81 && __bfloat162float(__float2bfloat16_ru(-x)) == -1);
  assert(__half2float(__int2half_rz(70000)) == 65504 && __hisinf(__int2half_rd(-70000)) == -1);
  assert(__half2int_rn(__float2half(2.5f)) == 2 && __half2short_rz(__float2half(40000)) == 32767);
  assert(__half22float2(__floats2half2_rn(3, 0x1p-24f)).y == 0x1p-24f);
  if (threadIdx.x == 0) printf("formats agree\n");
}
