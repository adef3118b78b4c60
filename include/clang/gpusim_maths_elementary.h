// The part of gpusim_maths.h with inverse and hyperbolic functions, and other kin of exp, log and sin.
#pragma once

namespace gpusim_series {

constexpr Constant log10_of_2{0.3010299956639812, -2.8037281277851704e-18};
constexpr double pi = 2 * half_pi.high, ln10 = 2.302585092994046;

template <class T> GPUSIM_DEVICE T ln(T x) { return log(x, T(ln2.high), T(1)); }

// The second term makes up for the rounding of 1 + x.
template <class T> GPUSIM_DEVICE T log1p(T x) {
  T sum = 1 + x;
  return sum == 1 ? x : ln(sum) + (is_finite_nonzero(sum) ? (x - (sum - 1)) / sum : 0);
}

template <class T> GPUSIM_DEVICE T expm1(T x) {
  if (!(fabs(x) < 40)) return exp(x) - 1;
  T count = rint(x * T(1 / ln2.high)), power = power_of_two(x, count);
  return copysign(fma(power, small_expm1(reduce(x, count, ln2)), power - 1), x);
}

template <class T> GPUSIM_DEVICE T exp10(T x) {
  T count = rint(x * T(1 / log10_of_2.high));
  return scaled_exp(reduce(x, count, log10_of_2) * T(ln10), count);
}

// e^x / 2, which is finite a little further than e^x.
template <class T> GPUSIM_DEVICE T half_exp(T x) {
  T count = rint(x * T(1 / ln2.high));
  return scaled_exp(reduce(x, count, ln2), count - 1);
}

template <class T> GPUSIM_DEVICE T sinh(T x) {
  if (fabs(x) > 20) return copysign(half_exp(fabs(x)), x);
  T grown = expm1(fabs(x));
  return copysign((grown + grown / (grown + 1)) / 2, x);
}

template <class T> GPUSIM_DEVICE T cosh(T x) {
  T half = half_exp(fabs(x));
  return half + T(0.25) / half;
}

template <class T> GPUSIM_DEVICE T asinh(T x) {
  T a = fabs(x);
  return copysign(a > T(1e9) ? ln(a) + T(ln2.high) : log1p(a + a * a / (1 + sqrt(fma(a, a, T(1))))), x);
}

template <class T> GPUSIM_DEVICE T acosh(T x) {
  if (x < 1) return not_a_number<T>;
  return x > T(1e9) ? ln(x) + T(ln2.high) : log1p(x - 1 + sqrt((x - 1) * (x + 1)));
}

template <class T> GPUSIM_DEVICE T atanh(T x) { return copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x); }

// Gregory's series, for the angle that is left after the nearest multiple of 45 degrees.
template <class T> GPUSIM_DEVICE T atan(T x) {
  T a = fabs(x), right_angles = a > T(2.4142) ? T(1) : a > T(0.4142) ? T(0.5) : T(0);
  T rest = right_angles == 1 ? -1 / a : right_angles == 0 ? a : (a - 1) / (a + 1), square = -rest * rest, sum = 0;
#pragma unroll
  for (int odd = is_single<T> ? 19 : 41; odd > 1; odd -= 2) sum = fma(sum, square, T(1) / odd);
  return copysign(reduce(fma(rest * square, sum, rest), -right_angles, half_pi), x);
}

template <class T> GPUSIM_DEVICE T atan2(T rise, T run) {
  T slope = fabs(rise) != fabs(run) ? fabs(rise / run) : rise == 0 ? 0 : 1, angle = atan(slope);
  return copysign(copysign(T(1), run) < 0 ? reduce(-angle, T(-2), half_pi) : angle, rise);
}

// The sine of x half turns and so many right angles.
template <class T> GPUSIM_DEVICE T sine_of_half_turns(T x, int right_angles) {
  T within_turn = fma(T(-2), trunc(x / 2), x), count = rint(2 * within_turn);
  T value = small_sine((within_turn - count / 2) * T(pi), int(fmax(count, T(-4))) + right_angles);
  return value != 0 ? value : right_angles ? 0 : copysign(T(0), x);
}

// One of Newton's steps sharpens the estimate, so that the roots of cubes are exact.
template <class T> GPUSIM_DEVICE T cbrt(T x) {
  if (!is_finite_nonzero(x)) return x;
  int n;
  T cube = frexp(fabs(x), &n);
  cube *= power_of_two(x, n % 3);
  T root = exp(ln(cube) / 3), square = root * root;
  root -= fma(fma(root, root, -square), root, fma(square, root, -cube)) / (3 * square);
  return copysign(root * power_of_two(x, n / 3), x);
}

// Scaling keeps the squares in range.
template <class T> GPUSIM_DEVICE T hypot(T x, T y) {
  T larger = fmax(fabs(x), fabs(y));
  if (larger == infinity<T>) return larger;
  constexpr T large = is_single<T> ? 0x1p40 : 0x1p400;
  constexpr int far = is_single<T> ? 90 : 700;
  int shift = larger > large ? -far : larger < 1 / large ? far : 0;
  x *= power_of_two(x, shift), y *= power_of_two(x, shift);
  return sqrt(fma(x, x, y * y)) * power_of_two(x, -shift);
}

}  // namespace gpusim_series

GPUSIM_DERIVED(log1p, gpusim_series::log1p(x))
GPUSIM_DERIVED(expm1, gpusim_series::expm1(x))
GPUSIM_DERIVED(exp10, gpusim_series::exp10(x))
GPUSIM_DERIVED(sinh, gpusim_series::sinh(x))
GPUSIM_DERIVED(cosh, gpusim_series::cosh(x))
GPUSIM_DERIVED(asinh, gpusim_series::asinh(x))
GPUSIM_DERIVED(acosh, gpusim_series::acosh(x))
GPUSIM_DERIVED(atanh, gpusim_series::atanh(x))
GPUSIM_DERIVED(atan, gpusim_series::atan(x))
GPUSIM_DERIVED(cbrt, gpusim_series::cbrt(x))
GPUSIM_DERIVED(asin, atan(x / sqrt((1 - x) * (1 + x))))
GPUSIM_DERIVED(acos, 2 * atan(sqrt((1 - x) / (1 + x))))
GPUSIM_DERIVED(sinpi, gpusim_series::sine_of_half_turns(x, 0))
GPUSIM_DERIVED(cospi, gpusim_series::sine_of_half_turns(x, 1))
GPUSIM_BINARY(atan2, gpusim_series::atan2(x, y), gpusim_series::atan2(x, y))
GPUSIM_BINARY(hypot, gpusim_series::hypot(x, y), gpusim_series::hypot(x, y))
