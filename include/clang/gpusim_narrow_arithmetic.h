// Arithmetic on a 16-bit float and on a pair. gpusim_narrow_float.h includes it, and says what its macros mean.

#define GPUSIM_WORD(pair) __builtin_bit_cast(unsigned, pair)

#if GPUSIM_HAS_FMA
GPUSIM_ANYWHERE GPUSIM_ONE __hfma(GPUSIM_ONE a, GPUSIM_ONE b, GPUSIM_ONE c) {
  asm("fma.rn." GPUSIM_PTX " %0, %1, %2, %3;" : "=h"(a.__x) : "h"(a.__x), "h"(b.__x), "h"(c.__x));
  return a;
}
GPUSIM_ANYWHERE GPUSIM_TWO __hfma2(GPUSIM_TWO a, GPUSIM_TWO b, GPUSIM_TWO c) {
  unsigned word;
  asm("fma.rn." GPUSIM_PTX "x2 %0, %1, %2, %3;"
      : "=r"(word)
      : "r"(GPUSIM_WORD(a)), "r"(GPUSIM_WORD(b)), "r"(GPUSIM_WORD(c)));
  return __builtin_bit_cast(GPUSIM_TWO, word);
}
#else
GPUSIM_ANYWHERE GPUSIM_ONE __hfma(GPUSIM_ONE a, GPUSIM_ONE b, GPUSIM_ONE c) {
  return double(a) * double(b) + double(c);
}
GPUSIM_ANYWHERE GPUSIM_TWO __hfma2(GPUSIM_TWO a, GPUSIM_TWO b, GPUSIM_TWO c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
#endif

// A float has over twice the bits, so rounding to it first changes no result.
#define GPUSIM_THROUGH_FLOAT(name, sign)                                                                               \
  GPUSIM_ANYWHERE GPUSIM_ONE __h##name(GPUSIM_ONE a, GPUSIM_ONE b) { return float(a) sign float(b); }
#if GPUSIM_HAS_ADD
#define GPUSIM_BASIC(name, sign)                                                                                       \
  GPUSIM_ANYWHERE GPUSIM_ONE __h##name(GPUSIM_ONE a, GPUSIM_ONE b) {                                                   \
    asm(#name "." GPUSIM_PTX " %0, %1, %2;" : "=h"(a.__x) : "h"(a.__x), "h"(b.__x));                                   \
    return a;                                                                                                          \
  }                                                                                                                    \
  GPUSIM_ANYWHERE GPUSIM_TWO __h##name##2(GPUSIM_TWO a, GPUSIM_TWO b) {                                                \
    unsigned word;                                                                                                     \
    asm(#name "." GPUSIM_PTX "x2 %0, %1, %2;" : "=r"(word) : "r"(GPUSIM_WORD(a)), "r"(GPUSIM_WORD(b)));                \
    return __builtin_bit_cast(GPUSIM_TWO, word);                                                                       \
  }
#else
#define GPUSIM_BASIC(name, sign)                                                                                       \
  GPUSIM_THROUGH_FLOAT(name, sign)                                                                                     \
  GPUSIM_ANYWHERE GPUSIM_TWO __h##name##2(GPUSIM_TWO a, GPUSIM_TWO b) {                                                \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                                                 \
  }
#endif
GPUSIM_BASIC(add, +)
GPUSIM_BASIC(sub, -)
GPUSIM_BASIC(mul, *)
GPUSIM_THROUGH_FLOAT(div, /)
GPUSIM_ANYWHERE GPUSIM_TWO __h2div(GPUSIM_TWO a, GPUSIM_TWO b) { return {__hdiv(a.x, b.x), __hdiv(a.y, b.y)}; }
#undef GPUSIM_BASIC
#undef GPUSIM_THROUGH_FLOAT

GPUSIM_ANYWHERE GPUSIM_ONE __hneg(GPUSIM_ONE a) { return a.__x ^= 0x8000, a; }
GPUSIM_ANYWHERE GPUSIM_ONE __habs(GPUSIM_ONE a) { return a.__x &= 0x7fff, a; }
GPUSIM_ANYWHERE GPUSIM_ONE __hmin(GPUSIM_ONE a, GPUSIM_ONE b) { return __builtin_fminf(a, b); }
GPUSIM_ANYWHERE GPUSIM_ONE __hmax(GPUSIM_ONE a, GPUSIM_ONE b) { return __builtin_fmaxf(a, b); }
GPUSIM_ANYWHERE GPUSIM_TWO __hneg2(GPUSIM_TWO a) { return {__hneg(a.x), __hneg(a.y)}; }
GPUSIM_ANYWHERE GPUSIM_TWO __habs2(GPUSIM_TWO a) { return {__habs(a.x), __habs(a.y)}; }
GPUSIM_ANYWHERE GPUSIM_TWO __hmin2(GPUSIM_TWO a, GPUSIM_TWO b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
GPUSIM_ANYWHERE GPUSIM_TWO __hmax2(GPUSIM_TWO a, GPUSIM_TWO b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
GPUSIM_ANYWHERE bool __hisnan(GPUSIM_ONE a) { return __builtin_isnan(float(a)); }
GPUSIM_ANYWHERE int __hisinf(GPUSIM_ONE a) { return __builtin_isinf(float(a)) ? (a.__x >> 15 ? -1 : 1) : 0; }

// The forms that end in u are also true if either is NaN. Those with a b ask it of both halves.
#define GPUSIM_TEST(name, test)                                                                                        \
  GPUSIM_ANYWHERE bool __h##name(GPUSIM_ONE a, GPUSIM_ONE b) {                                                         \
    float x = a, y = b;                                                                                                \
    return test;                                                                                                       \
  }                                                                                                                    \
  GPUSIM_ANYWHERE GPUSIM_TWO __h##name##2(GPUSIM_TWO a, GPUSIM_TWO b) {                                                \
    return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};                                                   \
  }                                                                                                                    \
  GPUSIM_ANYWHERE bool __hb##name##2(GPUSIM_TWO a, GPUSIM_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define GPUSIM_COMPARISON(name, test, sign, of_operator)                                                               \
  GPUSIM_TEST(name, test)                                                                                              \
  GPUSIM_TEST(name##u, test || __builtin_isunordered(x, y))                                                            \
  GPUSIM_ANYWHERE bool operator sign(GPUSIM_ONE a, GPUSIM_ONE b) { return __h##of_operator(a, b); }                    \
  GPUSIM_ANYWHERE bool operator sign(GPUSIM_TWO a, GPUSIM_TWO b) { return __hb##of_operator##2(a, b); }
GPUSIM_COMPARISON(eq, x == y, ==, eq)
GPUSIM_COMPARISON(ne, x < y || x > y, !=, neu)
GPUSIM_COMPARISON(lt, x < y, <, lt)
GPUSIM_COMPARISON(le, x <= y, <=, le)
GPUSIM_COMPARISON(gt, x > y, >, gt)
GPUSIM_COMPARISON(ge, x >= y, >=, ge)
#undef GPUSIM_COMPARISON
#undef GPUSIM_TEST

#define GPUSIM_OPERATOR(T, sign, function)                                                                             \
  GPUSIM_ANYWHERE T operator sign(T a, T b) { return function(a, b); }                                                 \
  GPUSIM_ANYWHERE T& operator sign##=(T& a, T b) { return a = function(a, b); }
#define GPUSIM_OPERATORS(T, add, subtract, multiply, divide, negate)                                                   \
  GPUSIM_OPERATOR(T, +, add)                                                                                           \
  GPUSIM_OPERATOR(T, -, subtract)                                                                                      \
  GPUSIM_OPERATOR(T, *, multiply)                                                                                      \
  GPUSIM_OPERATOR(T, /, divide)                                                                                        \
  GPUSIM_ANYWHERE T operator+(T a) { return a; }                                                                       \
  GPUSIM_ANYWHERE T operator-(T a) { return negate(a); }
GPUSIM_OPERATORS(GPUSIM_ONE, __hadd, __hsub, __hmul, __hdiv, __hneg)
GPUSIM_OPERATORS(GPUSIM_TWO, __hadd2, __hsub2, __hmul2, __h2div, __hneg2)
#undef GPUSIM_OPERATORS
#undef GPUSIM_OPERATOR

#ifdef __CUDA__
#define GPUSIM_MATHS(name, value)                                                                                      \
  GPUSIM_DEVICE GPUSIM_ONE h##name(GPUSIM_ONE a) {                                                                     \
    float x = a;                                                                                                       \
    return value;                                                                                                      \
  }                                                                                                                    \
  GPUSIM_DEVICE GPUSIM_TWO h2##name(GPUSIM_TWO a) { return {h##name(a.x), h##name(a.y)}; }
GPUSIM_MATHS(ceil, ceilf(x))
GPUSIM_MATHS(floor, floorf(x))
GPUSIM_MATHS(trunc, truncf(x))
GPUSIM_MATHS(rint, rintf(x))
GPUSIM_MATHS(rcp, 1 / x)
GPUSIM_MATHS(sqrt, sqrtf(x))
GPUSIM_MATHS(rsqrt, rsqrtf(x))
GPUSIM_MATHS(exp, __expf(x))
GPUSIM_MATHS(exp2, exp2f(x))
GPUSIM_MATHS(exp10, exp2f(x * 3.321928095f))
GPUSIM_MATHS(log, __logf(x))
GPUSIM_MATHS(log2, __log2f(x))
GPUSIM_MATHS(log10, __log10f(x))
GPUSIM_MATHS(sin, sinf(x))
GPUSIM_MATHS(cos, cosf(x))
GPUSIM_MATHS(tanh, tanhf(x))
#undef GPUSIM_MATHS

// A pair is a word, which the shuffles of other types take as it is.
#define GPUSIM_SHUFFLE(name)                                                                                           \
  GPUSIM_DEVICE GPUSIM_ONE name(unsigned mask, GPUSIM_ONE a, int lane, int width = 32) {                               \
    return a.__x = name(mask, a.__x, lane, width), a;                                                                  \
  }
GPUSIM_SHUFFLE(__shfl_sync)
GPUSIM_SHUFFLE(__shfl_up_sync)
GPUSIM_SHUFFLE(__shfl_down_sync)
GPUSIM_SHUFFLE(__shfl_xor_sync)
#undef GPUSIM_SHUFFLE

#if GPUSIM_HAS_ATOMIC
GPUSIM_DEVICE GPUSIM_ONE atomicAdd(GPUSIM_ONE* address, GPUSIM_ONE a) {
  asm volatile("atom.add.noftz." GPUSIM_PTX " %0, [%1], %2;" : "=h"(a.__x) : "l"(address), "h"(a.__x) : "memory");
  return a;
}
GPUSIM_DEVICE GPUSIM_TWO atomicAdd(GPUSIM_TWO* address, GPUSIM_TWO a) {
  unsigned old;
  asm volatile("atom.add.noftz." GPUSIM_PTX "x2 %0, [%1], %2;" : "=r"(old) : "l"(address),
               "r"(GPUSIM_WORD(a)) : "memory");
  return __builtin_bit_cast(GPUSIM_TWO, old);
}
#else
// The swap is as wide as the value, as the bytes beside it may be outside the allocation.
template <class Bits, class T> GPUSIM_DEVICE T GPUSIM_F(gpusim_swap_in_, _sum)(T* address, T a) {
  for (Bits old = *(Bits*)address;;) {
    Bits seen = atomicCAS((Bits*)address, old, __builtin_bit_cast(Bits, __builtin_bit_cast(T, old) + a));
    if (seen == old) return __builtin_bit_cast(T, old);
    old = seen;
  }
}
GPUSIM_DEVICE GPUSIM_ONE atomicAdd(GPUSIM_ONE* address, GPUSIM_ONE a) {
  return GPUSIM_F(gpusim_swap_in_, _sum)<unsigned short>(address, a);
}
GPUSIM_DEVICE GPUSIM_TWO atomicAdd(GPUSIM_TWO* address, GPUSIM_TWO a) {
  return GPUSIM_F(gpusim_swap_in_, _sum)<unsigned>(address, a);
}
#endif
#endif

#undef GPUSIM_WORD
