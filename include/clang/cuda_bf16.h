// bfloat16, for the host and the device.
#pragma once
#pragma clang system_header

#include "cuda_fp16.h"

typedef struct __align__(2) { unsigned short x; } __nv_bfloat16_raw;
typedef struct __align__(4) { unsigned short x, y; } __nv_bfloat162_raw;

#ifdef __cplusplus
namespace gpusim_bfloat16 {

GPUSIM_ANYWHERE float widen(unsigned short bits) { return __builtin_bit_cast(float, unsigned(bits) << 16); }
GPUSIM_ANYWHERE unsigned short narrow(float x, gpusim_narrow::Rounding rounding) {
#if __CUDA_ARCH__ >= 800
  if (rounding == gpusim_narrow::rn) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
  }
#endif
  if (rounding != gpusim_narrow::rn) return gpusim_narrow::narrow<7>(x, rounding);
  unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
GPUSIM_ANYWHERE unsigned short narrow(double x) { return gpusim_narrow::narrow<7>(x, gpusim_narrow::rn); }

}  // namespace gpusim_bfloat16

#define GPUSIM_NAME bfloat16
#define GPUSIM_ONE __nv_bfloat16
#define GPUSIM_TWO __nv_bfloat162
#define GPUSIM_PTX "bf16"
#define GPUSIM_FRACTION 7
#define GPUSIM_HAS_ADD (__CUDA_ARCH__ >= 900)
#define GPUSIM_HAS_FMA (__CUDA_ARCH__ >= 800)
#define GPUSIM_HAS_ATOMIC (__CUDA_ARCH__ >= 900)
#include "gpusim_narrow_float.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#endif
