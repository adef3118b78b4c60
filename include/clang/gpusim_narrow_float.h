// A 16-bit float, a pair of them, and their conversions. It is included once for each format, which these describe:
//
//     GPUSIM_NAME               the format as function names have it; namespace gpusim_NAME has narrow and widen
//     GPUSIM_ONE, GPUSIM_TWO    the types
//     GPUSIM_PTX                the format as instructions have it
//     GPUSIM_FRACTION           the bits of its fraction
//     GPUSIM_HAS_...            whether the chip has an instruction for ADD, FMA or an ATOMIC addition

#define GPUSIM_PASTE(a, b, c) a##b##c
#define GPUSIM_JOIN(a, b, c) GPUSIM_PASTE(a, b, c)
// GPUSIM_F(__float2, _rn) is __float2half_rn, say.
#define GPUSIM_F(before, after) GPUSIM_JOIN(before, GPUSIM_NAME, after)
#define GPUSIM_FORMAT GPUSIM_F(gpusim_, )

struct __align__(2) GPUSIM_ONE {
  typedef GPUSIM_JOIN(GPUSIM_ONE, _raw, ) Raw;
  unsigned short __x;

  GPUSIM_ONE() = default;
  GPUSIM_ANYWHERE constexpr GPUSIM_ONE(Raw raw) : __x(raw.x) {}
  GPUSIM_ANYWHERE GPUSIM_ONE(float x) : __x(GPUSIM_FORMAT::narrow(x, gpusim_narrow::rn)) {}
  GPUSIM_ANYWHERE GPUSIM_ONE(double x) : __x(GPUSIM_FORMAT::narrow(x)) {}
  // From integers.
  template <class T, class = decltype(T() % 1)> GPUSIM_ANYWHERE GPUSIM_ONE(T x) : GPUSIM_ONE(double(x)) {}
  GPUSIM_ANYWHERE operator float() const { return GPUSIM_FORMAT::widen(__x); }
  GPUSIM_ANYWHERE operator float() const volatile { return GPUSIM_FORMAT::widen(__x); }
  GPUSIM_ANYWHERE operator Raw() const { return {__x}; }
};

struct __align__(4) GPUSIM_TWO {
  typedef GPUSIM_JOIN(GPUSIM_TWO, _raw, ) Raw;
  GPUSIM_ONE x, y;

  GPUSIM_TWO() = default;
  GPUSIM_ANYWHERE constexpr GPUSIM_TWO(GPUSIM_ONE x, GPUSIM_ONE y) : x(x), y(y) {}
  GPUSIM_ANYWHERE constexpr GPUSIM_TWO(Raw raw) : x(GPUSIM_ONE::Raw{raw.x}), y(GPUSIM_ONE::Raw{raw.y}) {}
  GPUSIM_ANYWHERE operator Raw() const { return {x.__x, y.__x}; }
};

GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__ushort_as_, )(unsigned short bits) { return GPUSIM_ONE::Raw{bits}; }
GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__short_as_, )(short bits) { return GPUSIM_ONE::Raw{(unsigned short)bits}; }
GPUSIM_ANYWHERE unsigned short GPUSIM_F(__, _as_ushort)(GPUSIM_ONE a) { return a.__x; }
GPUSIM_ANYWHERE short GPUSIM_F(__, _as_short)(GPUSIM_ONE a) { return a.__x; }
GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__float2, )(float x) { return x; }
GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__double2, )(double x) { return x; }
GPUSIM_ANYWHERE float GPUSIM_F(__, 2float)(GPUSIM_ONE a) { return a; }

// To an integer, NaN gives 0 and what is out of range gives the nearest end.
#define GPUSIM_INTEGER(name, T, least, most, mode, whole)                                                              \
  GPUSIM_ANYWHERE T GPUSIM_F(__, 2##name##_##mode)(GPUSIM_ONE a) {                                                     \
    float x = __builtin_##whole##f(a);                                                                                 \
    return x != x ? 0 : x <= float(least) ? least : x >= float(most) ? most : (T)x;                                    \
  }                                                                                                                    \
  GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__##name##2, _##mode)(T x) {                                                     \
    return GPUSIM_ONE::Raw{gpusim_narrow::narrow<GPUSIM_FRACTION>(x, gpusim_narrow::mode)};                            \
  }
#define GPUSIM_ROUNDED(mode, whole)                                                                                    \
  GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__float2, _##mode)(float x) {                                                    \
    return GPUSIM_ONE::Raw{GPUSIM_FORMAT::narrow(x, gpusim_narrow::mode)};                                             \
  }                                                                                                                    \
  GPUSIM_INTEGER(short, short, -32768, 32767, mode, whole)                                                             \
  GPUSIM_INTEGER(ushort, unsigned short, 0, 65535, mode, whole)                                                        \
  GPUSIM_INTEGER(int, int, -2147483647 - 1, 2147483647, mode, whole)                                                   \
  GPUSIM_INTEGER(uint, unsigned, 0u, 4294967295u, mode, whole)
GPUSIM_ROUNDED(rn, rint)
GPUSIM_ROUNDED(rz, trunc)
GPUSIM_ROUNDED(rd, floor)
GPUSIM_ROUNDED(ru, ceil)
#undef GPUSIM_ROUNDED
#undef GPUSIM_INTEGER

GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(make_, 2)(GPUSIM_ONE low, GPUSIM_ONE high) { return {low, high}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__halves2, 2)(GPUSIM_ONE low, GPUSIM_ONE high) { return {low, high}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_JOIN(GPUSIM_F(__, 2), GPUSIM_NAME, 2)(GPUSIM_ONE both) { return {both, both}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__float2, 2_rn)(float both) { return {both, both}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__floats2, 2_rn)(float low, float high) { return {low, high}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
GPUSIM_ANYWHERE float2 GPUSIM_F(__, 22float2)(GPUSIM_TWO a) { return {a.x, a.y}; }
GPUSIM_ANYWHERE float __low2float(GPUSIM_TWO a) { return a.x; }
GPUSIM_ANYWHERE float __high2float(GPUSIM_TWO a) { return a.y; }
GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__low2, )(GPUSIM_TWO a) { return a.x; }
GPUSIM_ANYWHERE GPUSIM_ONE GPUSIM_F(__high2, )(GPUSIM_TWO a) { return a.y; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__low2, 2)(GPUSIM_TWO a) { return {a.x, a.x}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__high2, 2)(GPUSIM_TWO a) { return {a.y, a.y}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__lows2, 2)(GPUSIM_TWO a, GPUSIM_TWO b) { return {a.x, b.x}; }
GPUSIM_ANYWHERE GPUSIM_TWO GPUSIM_F(__highs2, 2)(GPUSIM_TWO a, GPUSIM_TWO b) { return {a.y, b.y}; }
GPUSIM_ANYWHERE GPUSIM_TWO __lowhigh2highlow(GPUSIM_TWO a) { return {a.y, a.x}; }

#include "gpusim_narrow_arithmetic.h"

#undef GPUSIM_FORMAT
#undef GPUSIM_F
#undef GPUSIM_JOIN
#undef GPUSIM_PASTE
#undef GPUSIM_NAME
#undef GPUSIM_ONE
#undef GPUSIM_TWO
#undef GPUSIM_PTX
#undef GPUSIM_FRACTION
#undef GPUSIM_HAS_ADD
#undef GPUSIM_HAS_FMA
#undef GPUSIM_HAS_ATOMIC
