// The part of gpusim_maths.h that takes numbers apart: exponents, whole parts and remainders.
#pragma once

namespace gpusim_series {

template <class T> GPUSIM_DEVICE bool is_finite_nonzero(T x) { return x != 0 && fabs(x) < infinity<T>; }

template <class T> GPUSIM_DEVICE T frexp(T x, int* exponent) {
  *exponent = 0;
  if (!is_finite_nonzero(x)) return x;
  // Scaling brings a subnormal, or the largest number, to where a power of two can undo its exponent.
  int shift = fabs(x) < 1 ? 60 : -60, n;
  x *= power_of_two(x, shift);
  if constexpr (is_single<T>) n = (__float_as_int(fabs(x)) >> 23) - 126;
  else n = (__double_as_longlong(fabs(x)) >> 52) - 1022;
  *exponent = n - shift;
  return x * power_of_two(x, -n);
}

// Only the last product rounds.
template <class T> GPUSIM_DEVICE T ldexp(T x, long doublings) {
  constexpr long most = is_single<T> ? 200 : 1200;
  int n;
  x = frexp(x, &n);
  n = max(-most, min(most, n + max(-4 * most, min(4 * most, doublings))));
  return x * power_of_two(x, n / 2) * power_of_two(x, n - n / 2);
}

template <class T> GPUSIM_DEVICE T modf(T x, T* whole) {
  *whole = trunc(x);
  return copysign(x == *whole ? T(0) : x - *whole, x);
}

// Long division, with digits so short that each step is exact.
template <class T> GPUSIM_DEVICE T fmod(T x, T y) {
  T rest = fabs(x), size = fabs(y);
  if (!(rest < infinity<T> && size > 0)) return not_a_number<T>;
  while (rest >= size) {
    int high, low;
    frexp(rest, &high), frexp(size, &low);
    T step = ldexp(size, max(high - low - (is_single<T> ? 16 : 45), 0));
    rest = fma(-fmax(trunc(rest / step), T(1)), step, rest);
    if (rest < 0) rest += step;
  }
  return copysign(rest, x);
}

// An even number of divisors goes first, so that a tie can go to the even quotient.
template <class T> GPUSIM_DEVICE T remainder(T x, T y) {
  T size = fabs(y), rest = fmod(fabs(x), 2 * size);
  if (2 * rest > size) {
    rest -= size;
    if (2 * rest >= size) rest -= size;
  }
  return copysign(T(1), x) * rest;
}

}  // namespace gpusim_series

#define GPUSIM_LONG(T) long
#define GPUSIM_LONG_LONG(T) long long
GPUSIM_FUNCTION(GPUSIM_LONG, lround, round(x), round(x))
GPUSIM_FUNCTION(GPUSIM_LONG, lrint, rint(x), rint(x))
GPUSIM_FUNCTION(GPUSIM_LONG_LONG, llround, round(x), round(x))
GPUSIM_FUNCTION(GPUSIM_LONG_LONG, llrint, rint(x), rint(x))
#undef GPUSIM_LONG
#undef GPUSIM_LONG_LONG
GPUSIM_DERIVED(nearbyint, rint(x))
GPUSIM_FUNCTION(GPUSIM_SAME, frexp, gpusim_series::frexp(x, n), gpusim_series::frexp(x, n), int* n)
GPUSIM_FUNCTION(GPUSIM_SAME, ldexp, gpusim_series::ldexp(x, n), gpusim_series::ldexp(x, n), int n)
GPUSIM_FUNCTION(GPUSIM_SAME, scalbn, ldexp(x, n), ldexp(x, n), int n)
GPUSIM_FUNCTION(GPUSIM_SAME, scalbln, gpusim_series::ldexp(x, n), gpusim_series::ldexp(x, n), long n)
GPUSIM_BINARY(fmod, gpusim_series::fmod(x, y), gpusim_series::fmod(x, y))
GPUSIM_BINARY(remainder, gpusim_series::remainder(x, y), gpusim_series::remainder(x, y))
GPUSIM_BINARY(fdim, x <= y ? 0 : x - y, x <= y ? 0 : x - y)
GPUSIM_DEVICE float modff(float x, float* whole) { return gpusim_series::modf(x, whole); }
GPUSIM_DEVICE float modf(float x, float* whole) { return gpusim_series::modf(x, whole); }
GPUSIM_DEVICE double modf(double x, double* whole) { return gpusim_series::modf(x, whole); }
GPUSIM_LONG_DOUBLE(long double, modf, long double, long double*)
