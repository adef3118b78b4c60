// Half precision, for the host and the device.
#pragma once
#pragma clang system_header

#include "cuda_runtime.h"

typedef struct __align__(2) { unsigned short x; } __half_raw;
typedef struct __align__(4) { unsigned short x, y; } __half2_raw;

#ifdef __cplusplus
#include "gpusim_narrow_rounding.h"

namespace gpusim_half {

#ifdef __CUDA_ARCH__
GPUSIM_ANYWHERE float widen(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
GPUSIM_ANYWHERE unsigned short narrow(float x, gpusim_narrow::Rounding rounding) {
  unsigned short bits;
  if (rounding == gpusim_narrow::rn) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  else if (rounding == gpusim_narrow::rz) asm("cvt.rz.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  else if (rounding == gpusim_narrow::rd) asm("cvt.rm.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  else asm("cvt.rp.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
GPUSIM_ANYWHERE unsigned short narrow(double x) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}
#else
GPUSIM_ANYWHERE float widen(unsigned short bits) { return gpusim_narrow::widen_half(bits); }
GPUSIM_ANYWHERE unsigned short narrow(float x, gpusim_narrow::Rounding how) {
  return gpusim_narrow::narrow<10>(x, how);
}
GPUSIM_ANYWHERE unsigned short narrow(double x) { return gpusim_narrow::narrow<10>(x, gpusim_narrow::rn); }
#endif

}  // namespace gpusim_half

#define GPUSIM_NAME half
#define GPUSIM_ONE __half
#define GPUSIM_TWO __half2
#define GPUSIM_PTX "f16"
#define GPUSIM_FRACTION 10
#define GPUSIM_HAS_ADD (__CUDA_ARCH__ >= 530)
#define GPUSIM_HAS_FMA (__CUDA_ARCH__ >= 530)
#define GPUSIM_HAS_ATOMIC (__CUDA_ARCH__ >= 700)
#include "gpusim_narrow_float.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
#endif
