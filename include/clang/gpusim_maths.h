// Maths with no libdevice. What the chip has no instruction for is a short series, after the argument is reduced.
//
// Rounding, fma, sqrt, fmod, remainder, frexp, ldexp and their kin are exact. Expect a few units in the last place from
// rsqrt, exp, exp2, log, log2, log10, pow, sin, cos, tan and tanh. pow loses about one more for each doubling between 1
// and its result, and sin, cos and tan are for arguments up to 100,000. These limits, in ulps, are tested against the
// host's C library:
//
// - 1 for cbrt, and 2 for hypot;
// - 5 for asin, acos, atan, atan2, sinh, cosh, asinh, acosh, atanh, sinpi, cospi, exp10, expm1, log1p and erf;
// - 8 for erfc and normcdf;
// - 20 for tgamma and lgamma. For a negative argument, lgamma's ulp is at least that of 8.
//
// The rest, such as erfinv, nextafter, Bessel functions and long double, is missing.
#pragma once

#define GPUSIM_ORDERED(Result, A, B)                                                                                   \
  GPUSIM_ANYWHERE Result min(A x, B y) { return (Result)x < (Result)y ? x : y; }                                       \
  GPUSIM_ANYWHERE Result max(A x, B y) { return (Result)x > (Result)y ? x : y; }
#define GPUSIM_INTEGER(T)                                                                                              \
  GPUSIM_ORDERED(T, T, T)                                                                                              \
  GPUSIM_ORDERED(unsigned T, unsigned T, unsigned T)                                                                   \
  GPUSIM_ORDERED(unsigned T, T, unsigned T)                                                                            \
  GPUSIM_ORDERED(unsigned T, unsigned T, T)                                                                            \
  GPUSIM_DEVICE T abs(T x) { return x < 0 ? -x : x; }
GPUSIM_INTEGER(int)
GPUSIM_INTEGER(long)
GPUSIM_INTEGER(long long)
#undef GPUSIM_INTEGER
#undef GPUSIM_ORDERED

#define GPUSIM_FLOAT(A, B, suffix)                                                                                     \
  GPUSIM_ANYWHERE decltype(A() + B()) min(A x, B y) { return __builtin_fmin##suffix(x, y); }                           \
  GPUSIM_ANYWHERE decltype(A() + B()) max(A x, B y) { return __builtin_fmax##suffix(x, y); }
GPUSIM_FLOAT(float, float, f)
GPUSIM_FLOAT(double, double, )
GPUSIM_FLOAT(float, double, )
GPUSIM_FLOAT(double, float, )
#undef GPUSIM_FLOAT

// A call is an error only if it reaches the device's code. With no declaration, clang would take it for a built-in
// that it cannot compile.
#define GPUSIM_ABSENT __device__ __attribute__((error("this maths needs nvcc")))

template <class T> using gpusim_if_integer = char[__is_integral(T) ? 1 : -1];

// Each function is NAMEf for float, and NAME and std::NAME for both types. Integers count as doubles.
#define GPUSIM_SAME(T) T
#define GPUSIM_LONG_DOUBLE(Result, name, ...)                                                                          \
  GPUSIM_ABSENT Result name##l(__VA_ARGS__);                                                                           \
  GPUSIM_ABSENT Result name(__VA_ARGS__);                                                                              \
  namespace std { using ::name; }
#define GPUSIM_FUNCTION(Result, name, single, twice, ...)                                                              \
  GPUSIM_DEVICE Result(float) name##f(float x, ##__VA_ARGS__) { return single; }                                       \
  GPUSIM_DEVICE Result(float) name(float x, ##__VA_ARGS__) { return single; }                                          \
  GPUSIM_DEVICE Result(double) name(double x, ##__VA_ARGS__) { return twice; }                                         \
  template <class T, class = gpusim_if_integer<T>> GPUSIM_DEVICE Result(double) name(T whole, ##__VA_ARGS__) {         \
    double x = whole;                                                                                                  \
    return twice;                                                                                                      \
  }                                                                                                                    \
  GPUSIM_LONG_DOUBLE(Result(long double), name, long double, ##__VA_ARGS__)
#define GPUSIM_UNARY(name, single, twice) GPUSIM_FUNCTION(GPUSIM_SAME, name, single, twice)
#define GPUSIM_BINARY(name, single, twice)                                                                             \
  GPUSIM_DEVICE float name##f(float x, float y) { return single; }                                                     \
  GPUSIM_DEVICE float name(float x, float y) { return single; }                                                        \
  GPUSIM_DEVICE double name(double x, double y) { return twice; }                                                      \
  GPUSIM_LONG_DOUBLE(long double, name, long double, long double)
#define GPUSIM_NATIVE(name) GPUSIM_UNARY(name, __builtin_##name##f(x), __builtin_##name(x))
#define GPUSIM_DERIVED(name, value) GPUSIM_UNARY(name, value, value)

// nvcc's --use_fast_math turns these functions of floats into the chip's approximations.
#ifdef GPUSIM_FAST_MATH
#define GPUSIM_FAST(approximate, precise) approximate
#else
#define GPUSIM_FAST(approximate, precise) precise
#endif
#define GPUSIM_HASTENED(name, approximate, precise) GPUSIM_UNARY(name, GPUSIM_FAST(approximate, precise), precise)

GPUSIM_NATIVE(fabs)
GPUSIM_NATIVE(floor)
GPUSIM_NATIVE(ceil)
GPUSIM_NATIVE(trunc)
GPUSIM_NATIVE(rint)
GPUSIM_NATIVE(round)
#ifdef GPUSIM_APPROXIMATE_SQRT
GPUSIM_UNARY(sqrt, GPUSIM_F32(sqrt_approx)(x), __nvvm_sqrt_rn_d(x))
#else
GPUSIM_UNARY(sqrt, GPUSIM_F32(sqrt_rn)(x), __nvvm_sqrt_rn_d(x))
#endif
GPUSIM_UNARY(rsqrt, GPUSIM_F32(rsqrt_approx)(x), 1 / sqrt(x))
// CUDA gives the host these too. As templates, they yield to a C library that has them.
template <class = void> inline float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
template <class = void> inline double rsqrt(double x) { return 1 / __builtin_sqrt(x); }
GPUSIM_BINARY(fmin, min(x, y), min(x, y))
GPUSIM_BINARY(fmax, max(x, y), max(x, y))
GPUSIM_BINARY(copysign, __builtin_copysignf(x, y), __builtin_copysign(x, y))
GPUSIM_DEVICE float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
GPUSIM_DEVICE float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
GPUSIM_DEVICE double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
GPUSIM_DEVICE float abs(float x) { return fabs(x); }
GPUSIM_DEVICE double abs(double x) { return fabs(x); }

namespace gpusim_series {

template <class T> constexpr bool is_single = sizeof(T) == 4;
template <class T> constexpr T infinity = __builtin_inf();
template <class T> constexpr T not_a_number = __builtin_nan("");

// A constant as a double, and what that leaves out.
struct Constant { double high, low; };
constexpr Constant ln2{0.6931471805599453, 2.3190468138462996e-17}, half_pi{1.5707963267948966, 6.123233995736766e-17};

// x - count * step, with the step at twice the type's precision.
template <class T> GPUSIM_DEVICE T reduce(T x, T count, Constant step) {
  return fma(-count, T(step.high - T(step.high) + step.low), fma(-count, T(step.high), x));
}

constexpr double factorial(int n) { return n < 2 ? 1 : factorial(n - 1) * n; }

// The sum of x^i / (First + Step * i)! for i below Terms.
template <int First, int Step, int Terms, class T> GPUSIM_DEVICE T factorial_series(T x) {
  constexpr T coefficient = 1 / factorial(First);
  if constexpr (Terms == 1) return coefficient;
  else return fma(factorial_series<First + Step, Step, Terms - 1>(x), x, coefficient);
}

GPUSIM_DEVICE float power_of_two(float, int n) { return __int_as_float((n + 127) << 23); }
GPUSIM_DEVICE double power_of_two(double, int n) { return __longlong_as_double((n + 1023ll) << 52); }

// e^x - 1, for x within ln(2) / 2 of zero.
template <class T> GPUSIM_DEVICE T small_expm1(T x) { return x * factorial_series<1, 1, is_single<T> ? 7 : 13>(x); }

// e^rest * 2^count. The power is in two halves, so that each is a normal number.
template <class T> GPUSIM_DEVICE T scaled_exp(T rest, T count) {
  constexpr T most = is_single<T> ? 200 : 1200;
  if (fabs(count) > most) return count > 0 ? infinity<T> : 0;
  int n = fmax(count, -most);
  return (1 + small_expm1(rest)) * power_of_two(rest, n / 2) * power_of_two(rest, n - n / 2);
}

template <class T> GPUSIM_DEVICE T exp(T x) {
  T count = rint(x * T(1 / ln2.high));
  return scaled_exp(reduce(x, count, ln2), count);
}

template <class T> GPUSIM_DEVICE T tanh(T x) {
  T twice = 2 * fabs(x), grown = twice < T(ln2.high / 2) ? small_expm1(twice) : exp(twice) - 1;
  return copysign(twice > 40 ? T(1) : grown / (grown + 2), x);
}

// With x = m * 2^n and m near 1, this is n * per_doubling + ln(m) * per_nat.
template <class T> GPUSIM_DEVICE T log(T x, T per_doubling, T per_nat) {
  if (!(x > 0 && x < infinity<T>)) return x == 0 ? -infinity<T> : x > 0 ? x : not_a_number<T>;
  // Scaling brings a subnormal, or the largest number, to where a power of two can undo its exponent.
  int shift = x < 1 ? 60 : -60, n;
  x *= power_of_two(x, shift);
  if constexpr (is_single<T>) n = (__float_as_int(x * 1.4142135f) >> 23) - 127;
  else n = (__double_as_longlong(x * 1.4142135) >> 52) - 1023;
  // ln(m) is twice the inverse hyperbolic tangent of (m - 1) / (m + 1).
  T m = x * power_of_two(x, -n), ratio = (m - 1) / (m + 1), sum = 0;
#pragma unroll
  for (int odd = is_single<T> ? 9 : 21; odd > 0; odd -= 2) sum = fma(sum, ratio * ratio, T(2) / odd);
  return fma(T(n - shift), per_doubling, ratio * sum * per_nat);
}

// Small whole powers multiply, so that those which can be exact are.
template <class T> GPUSIM_DEVICE T pow(T x, T y) {
  bool is_whole = y == trunc(y);
  if (is_whole && y >= -2 && y <= 64) {
    T product = 1;
    for (int bits = fabs(y); bits; bits /= 2, x *= x)
      if (bits % 2) product *= x;
    return y < 0 ? 1 / product : product;
  }
  if (x < 0 && x > -infinity<T> && !is_whole) return not_a_number<T>;
  T doublings = fabs(x) == 1 ? 0 : y * log(fabs(x), T(1), T(1 / ln2.high));
  T size = scaled_exp((doublings - rint(doublings)) * T(ln2.high), rint(doublings));
  return is_whole && y / 2 != trunc(y / 2) ? copysign(size, x) : size;
}

// The sine of so many right angles and a rest of at most half of one.
template <class T> GPUSIM_DEVICE T small_sine(T rest, int quadrant) {
  constexpr int terms = is_single<T> ? 6 : 10;
  T square = -rest * rest;
  T size = quadrant & 1 ? factorial_series<0, 2, terms>(square) : rest * factorial_series<1, 2, terms>(square);
  return quadrant & 2 ? -size : size;
}

// The sine of x and so many right angles.
template <class T> GPUSIM_DEVICE T sine(T x, int right_angles) {
  T count = rint(x * T(1 / half_pi.high));
  return small_sine(reduce(x, count, half_pi), int(fma(T(-4), floor(count / 4), count)) + right_angles);
}

}  // namespace gpusim_series

GPUSIM_HASTENED(exp, __expf(x), gpusim_series::exp(x))
GPUSIM_UNARY(exp2, GPUSIM_F32(ex2_approx)(x),
             gpusim_series::scaled_exp((x - rint(x)) * gpusim_series::ln2.high, rint(x)))
GPUSIM_HASTENED(log, __logf(x), gpusim_series::log<decltype(x)>(x, gpusim_series::ln2.high, 1))
GPUSIM_HASTENED(log2, __log2f(x), gpusim_series::log<decltype(x)>(x, 1, 1 / gpusim_series::ln2.high))
GPUSIM_HASTENED(log10, __log10f(x), gpusim_series::log<decltype(x)>(x, 0.3010299956639812, 0.4342944819032518))
#if __CUDA_ARCH__ >= 750
GPUSIM_HASTENED(tanh, __tanhf(x), gpusim_series::tanh(x))
#else
GPUSIM_DERIVED(tanh, gpusim_series::tanh(x))
#endif
GPUSIM_HASTENED(sin, __sinf(x), gpusim_series::sine(x, 0))
GPUSIM_HASTENED(cos, __cosf(x), gpusim_series::sine(x, 1))
GPUSIM_DERIVED(tan, sin(x) / cos(x))
GPUSIM_BINARY(pow, GPUSIM_FAST(__powf(x, y), gpusim_series::pow(x, y)), gpusim_series::pow(x, y))
GPUSIM_DEVICE float pow(float x, int y) { return pow(x, float(y)); }
GPUSIM_DEVICE double pow(double x, int y) { return pow(x, double(y)); }
GPUSIM_DEVICE void sincosf(float x, float* sine, float* cosine) { *sine = sin(x), *cosine = cos(x); }
GPUSIM_DEVICE void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
GPUSIM_DEVICE void sincos(double x, double* sine, double* cosine) { *sine = sin(x), *cosine = cos(x); }

namespace std {
using ::abs;
using ::fma;
using ::pow;
}  // namespace std

// These use the macros above.
#include "gpusim_maths_exact.h"
#include "gpusim_maths_elementary.h"
#include "gpusim_maths_special.h"

#undef GPUSIM_ABSENT
#undef GPUSIM_SAME
#undef GPUSIM_LONG_DOUBLE
#undef GPUSIM_FUNCTION
#undef GPUSIM_UNARY
#undef GPUSIM_BINARY
#undef GPUSIM_NATIVE
#undef GPUSIM_DERIVED
#undef GPUSIM_FAST
#undef GPUSIM_HASTENED
