// What the unseen_*.cu files share. Their launches are in ../h100/unseen.
#pragma once
#include "common.h"
#define LANE (threadIdx.x % 32)
#define WARP (GID / 32)
#define GID_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define UNROLL _Pragma("unroll")
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
constexpr u32 ALL = ~0u;

__device__ inline int clamp(int x, int low, int high) { return min(max(x, low), high); }
__device__ inline float blend(float a, float b, float t) { return a + t * (b - a); }
__device__ inline u32 scramble(u32 h) {
  h = (h ^ h >> 15) * 0x9e3779b1;
  h = (h ^ h >> 13) * 0x7f4a7c15;
  return h ^ h >> 16;
}
