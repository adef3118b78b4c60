// Built-ins of one thread that are an instruction or two each.
#pragma once

// A float instruction, as nvcc's --ftz would have it.
#ifdef GPUSIM_FLUSH_SUBNORMALS
#define GPUSIM_F32(instruction) __nvvm_##instruction##_ftz_f
#else
#define GPUSIM_F32(instruction) __nvvm_##instruction##_f
#endif

GPUSIM_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
GPUSIM_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
GPUSIM_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
GPUSIM_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
GPUSIM_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
GPUSIM_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
GPUSIM_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
GPUSIM_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
GPUSIM_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned picks) { return __nvvm_prmt(x, y, picks & 0x7777); }
GPUSIM_DEVICE int __mul24(int x, int y) { return __nvvm_mul24_i(x, y); }
GPUSIM_DEVICE unsigned __umul24(unsigned x, unsigned y) { return __nvvm_mul24_ui(x, y); }
GPUSIM_DEVICE int __mulhi(int x, int y) { return __nvvm_mulhi_i(x, y); }
GPUSIM_DEVICE unsigned __umulhi(unsigned x, unsigned y) { return __nvvm_mulhi_ui(x, y); }
GPUSIM_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __nvvm_mulhi_ull(x, y); }
GPUSIM_DEVICE unsigned __sad(int x, int y, unsigned sum) { return __nvvm_sad_i(x, y, sum); }
GPUSIM_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned sum) { return __nvvm_sad_ui(x, y, sum); }
GPUSIM_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return shift % 32 ? high << shift % 32 | low >> (32 - shift % 32) : high;
}
GPUSIM_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return shift % 32 ? low >> shift % 32 | high << (32 - shift % 32) : low;
}

GPUSIM_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
GPUSIM_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
GPUSIM_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
GPUSIM_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
GPUSIM_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
GPUSIM_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

#define GPUSIM_ROUNDED(mode, ptx)                                                                                      \
  GPUSIM_DEVICE int __float2int_##mode(float x) { return __nvvm_f2i_##ptx(x); }                                        \
  GPUSIM_DEVICE unsigned __float2uint_##mode(float x) { return __nvvm_f2ui_##ptx(x); }                                 \
  GPUSIM_DEVICE float __int2float_##mode(int x) { return __nvvm_i2f_##ptx(x); }                                        \
  GPUSIM_DEVICE float __uint2float_##mode(unsigned x) { return __nvvm_ui2f_##ptx(x); }                                 \
  GPUSIM_DEVICE float __fadd_##mode(float x, float y) { return GPUSIM_F32(add_##ptx)(x, y); }                          \
  GPUSIM_DEVICE float __fmul_##mode(float x, float y) { return GPUSIM_F32(mul_##ptx)(x, y); }                          \
  GPUSIM_DEVICE float __fdiv_##mode(float x, float y) { return GPUSIM_F32(div_##ptx)(x, y); }                          \
  GPUSIM_DEVICE float __fmaf_##mode(float x, float y, float z) { return GPUSIM_F32(fma_##ptx)(x, y, z); }              \
  GPUSIM_DEVICE float __frcp_##mode(float x) { return GPUSIM_F32(rcp_##ptx)(x); }                                      \
  GPUSIM_DEVICE float __fsqrt_##mode(float x) { return __nvvm_sqrt_##ptx##_f(x); }
GPUSIM_ROUNDED(rn, rn)
GPUSIM_ROUNDED(rz, rz)
GPUSIM_ROUNDED(rd, rm)
GPUSIM_ROUNDED(ru, rp)
#undef GPUSIM_ROUNDED

GPUSIM_DEVICE float __saturatef(float x) { return GPUSIM_F32(saturate)(x); }
GPUSIM_DEVICE float __fdividef(float x, float y) { return GPUSIM_F32(div_approx)(x, y); }
GPUSIM_DEVICE float __log2f(float x) { return GPUSIM_F32(lg2_approx)(x); }
GPUSIM_DEVICE float __logf(float x) { return __log2f(x) * 0.6931471805599453f; }
GPUSIM_DEVICE float __log10f(float x) { return __log2f(x) * 0.3010299956639812f; }
GPUSIM_DEVICE float __expf(float x) { return GPUSIM_F32(ex2_approx)(x * 1.4426950408889634f); }
GPUSIM_DEVICE float __powf(float x, float y) { return GPUSIM_F32(ex2_approx)(y * __log2f(x)); }
GPUSIM_DEVICE float __sinf(float x) { return GPUSIM_F32(sin_approx)(x); }
GPUSIM_DEVICE float __cosf(float x) { return GPUSIM_F32(cos_approx)(x); }
GPUSIM_DEVICE void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750
GPUSIM_DEVICE float __tanhf(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

GPUSIM_DEVICE long clock() { return __nvvm_read_ptx_sreg_clock(); }
GPUSIM_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
GPUSIM_DEVICE void __trap() { asm volatile("trap;"); }

// Chips before sm_35 have no read-only path, and get a plain load.
template <class T> GPUSIM_DEVICE T __ldg(const T* address) {
#if __CUDA_ARCH__ >= 350
  typedef unsigned Two __attribute__((ext_vector_type(2)));
  typedef unsigned Four __attribute__((ext_vector_type(4)));
#define GPUSIM_LOAD_AS(Word, suffix)                                                                                   \
  if constexpr (sizeof(T) == sizeof(Word) && alignof(T) == sizeof(Word))                                               \
    return __builtin_bit_cast(T, __nvvm_ldg_##suffix(reinterpret_cast<const Word*>(address)));
  GPUSIM_LOAD_AS(unsigned char, uc)
  GPUSIM_LOAD_AS(unsigned short, us)
  GPUSIM_LOAD_AS(unsigned, ui)
  GPUSIM_LOAD_AS(Two, ui2)
  GPUSIM_LOAD_AS(Four, ui4)
#undef GPUSIM_LOAD_AS
#endif
  return *address;
}
