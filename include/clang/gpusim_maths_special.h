// The part of gpusim_maths.h with the error and gamma functions, and the names of C's that it lacks.
#pragma once

namespace gpusim_series {

// The constant term comes first.
template <class T, class... Doubles> GPUSIM_DEVICE T polynomial(T x, Doubles... given) {
  const T coefficients[] = {T(given)...};
  T sum = coefficients[sizeof...(given) - 1];
#pragma unroll
  for (int i = sizeof...(given) - 2; i >= 0; i--) sum = fma(sum, x, coefficients[i]);
  return sum;
}

// (x + 1/2) e^(x^2) erfc(x) for x from 0 to 28, interpolated at Chebyshev's nodes in t = (x - 3) / (x + 3).
template <class T> GPUSIM_DEVICE T flattened_erfc(T t) {
  if constexpr (is_single<T>)
    return polynomial(t, 0.626504029, -0.0678105362, -0.0237811248, 0.0648220673, -0.0596370674, 0.0341584414,
                      -0.0118842107, 0.00124832272, 0.000941707834, -0.000360500577, -4.8772509e-5, 3.67683748e-5);
  else
    return polynomial(t, 0.6265040291348648, -0.06781055306229057, -0.023781147176725442, 0.06482257935137846,
                      -0.05963683170764706, 0.03415401367206986, -0.01188525745956165, 0.0012646959064653684,
                      0.0009443451830046976, -0.00038991611948968244, -5.257992503592804e-05, 6.254957096205349e-05,
                      2.474846436529408e-06, -1.0049859668175364e-05, -3.6599974581504543e-07, 1.735094684219305e-06,
                      1.7870344764238898e-07, -3.064329217988171e-07, -7.08075235328212e-08, 4.892222228435762e-08,
                      2.0510626171347262e-08, -5.445174753124647e-09, -3.818441281043766e-09, 1.7418760473657224e-10,
                      2.8872570297361646e-10);
}

// erfc(|x| * scale). Its square is given too, as a power of two, so that no rounding reaches the exponential.
template <class T> GPUSIM_DEVICE T tail(T x, T scale, T scale_squared) {
  T a = fabs(x) * scale, square = x * x;
  if (a > 28) return 0;
  T scaled = flattened_erfc((a - 3) / (a + 3)) / (a + T(0.5));
  return fma(scaled, -scale_squared * fma(x, x, -square), scaled) * exp(-scale_squared * square);
}

template <class T> GPUSIM_DEVICE T erfc(T x) {
  T size = tail(x, T(1), T(1));
  return x < 0 ? 2 - size : x == 0 ? 1 : size;
}

template <class T> GPUSIM_DEVICE T normcdf(T x) {
  T size = tail(x, T(0.7071067811865476), T(0.5)) / 2;
  return x > 0 ? 1 - size : x == 0 ? T(0.5) : size;
}

// Maclaurin's series, where 1 - erfc would cancel.
template <class T> GPUSIM_DEVICE T erf(T x) {
  if (!(fabs(x) < 1)) return copysign(1 - erfc(fabs(x)), x);
  T sum = 0;
#pragma unroll
  for (int n = is_single<T> ? 10 : 18; n > 0; n--) sum = (sum + T(1) / (2 * n + 1)) * (x * x * (T(-1) / n));
  return copysign(fma(x, sum, x) * T(1.1283791670955126), x);
}

// ln(gamma(2 + z)) / z for z within 1/2 of zero, interpolated at Chebyshev's nodes.
template <class T> GPUSIM_DEVICE T lgamma_slope(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0.422784335, 0.322467018, -0.0673522941, 0.0205816254, -0.00738592088, 0.00287886868,
                      -0.00118748481, 0.00057025125, -0.000250562021);
  else
    return polynomial(z, 0.42278433509846713, 0.32246703342411326, -0.0673523010531981, 0.02058080842778038,
                      -0.0073855510286719986, 0.002890510331034267, -0.0011927539118428156, 0.0005096695154115458,
                      -0.00022315475400520507, 9.945767355819498e-05, -4.49263133791557e-05, 2.0505590755833454e-05,
                      -9.438715099211532e-06, 4.38470440459836e-06, -2.0439048107029907e-06, 9.200527894968101e-07,
                      -4.3252393445604814e-07, 2.78740805211359e-07, -1.3219945666117874e-07);
}

// From near 2, by gamma(x + 1) = x gamma(x).
template <class T> GPUSIM_DEVICE T tgamma(T x) {
  T whole = rint(x), z = x - whole;
  if (x == 0) return 1 / x;
  if (x < 0 && x == whole) return not_a_number<T>;
  if (!(fabs(x) < 200)) return x < 0 ? 0 * sinpi(x) : x * infinity<T>;
  T value = exp(z * lgamma_slope(z));
  for (T k = 2; k < whole; k++) value *= z + k;
  for (T k = 1; k >= whole; k--) value /= z + k;
  return value;
}

template <class T> GPUSIM_DEVICE T positive_lgamma(T x) {
  if (!(x < 12)) {
    T stirling = polynomial(1 / (x * x), 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360) / x;
    return fma(x - T(0.5), ln(x) - 1, stirling + T(0.4189385332046727));
  }
  T whole = rint(x), z = x - whole, near_two = z * lgamma_slope(z), product = 1;
  if (whole < 2) return near_two - log1p(z) - (whole == 0 ? ln(x) : 0);
  for (T k = 2; k < whole; k++) product *= z + k;
  return near_two + ln(product);
}

// Euler's reflection gives the negative half.
template <class T> GPUSIM_DEVICE T lgamma(T x) {
  if (fabs(x) == infinity<T> || (x <= 0 && x == rint(x))) return infinity<T>;
  T mirrored = positive_lgamma(fabs(x));
  return x > T(-1e-20) ? mirrored : -ln(fabs(x * sinpi(x)) * T(1 / pi)) - mirrored;
}

}  // namespace gpusim_series

GPUSIM_DERIVED(erf, gpusim_series::erf(x))
GPUSIM_DERIVED(erfc, gpusim_series::erfc(x))
GPUSIM_DERIVED(normcdf, gpusim_series::normcdf(x))
GPUSIM_DERIVED(tgamma, gpusim_series::tgamma(x))
GPUSIM_DERIVED(lgamma, gpusim_series::lgamma(x))

#define GPUSIM_LACKING(Result, name, parameters)                                                                       \
  GPUSIM_ABSENT Result(float) name##f(parameters(float));                                                              \
  GPUSIM_ABSENT Result(float) name(parameters(float));                                                                 \
  GPUSIM_ABSENT Result(double) name(parameters(double));                                                               \
  GPUSIM_LONG_DOUBLE(Result(long double), name, parameters(long double))
#define GPUSIM_INT(T) int
#define GPUSIM_PAIR(T) T, T
#define GPUSIM_TOWARD(T) T, long double
#define GPUSIM_QUOTIENT(T) T, T, int*
#define GPUSIM_ORDER(T) int, T
template <class T, class = gpusim_if_integer<T>> GPUSIM_ABSENT int ilogb(T);
template <class T, class = gpusim_if_integer<T>> GPUSIM_ABSENT double logb(T);
GPUSIM_LACKING(GPUSIM_INT, ilogb, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, logb, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, nextafter, GPUSIM_PAIR)
GPUSIM_LACKING(GPUSIM_SAME, nexttoward, GPUSIM_TOWARD)
GPUSIM_LACKING(GPUSIM_SAME, remquo, GPUSIM_QUOTIENT)
GPUSIM_LACKING(GPUSIM_SAME, j0, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, j1, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, jn, GPUSIM_ORDER)
GPUSIM_LACKING(GPUSIM_SAME, y0, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, y1, GPUSIM_SAME)
GPUSIM_LACKING(GPUSIM_SAME, yn, GPUSIM_ORDER)
#undef GPUSIM_LACKING
#undef GPUSIM_INT
#undef GPUSIM_PAIR
#undef GPUSIM_TOWARD
#undef GPUSIM_QUOTIENT
#undef GPUSIM_ORDER
