// Measures the device's maths against the host's in long double, and fails beyond the limits in gpusim_maths.h.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

using Wide = long double;
const Wide pi = acosl(-1);

Wide wide_sinpi(Wide x) {
  Wide rest = remainderl(x, 2);
  return rest == rintl(rest) ? copysignl(0, x) : sinl(pi * (fabsl(rest) > 0.5 ? copysignl(1, rest) - rest : rest));
}
Wide wide_cospi(Wide x) { return sinl(pi * (0.5 - fabsl(remainderl(x, 2)))); }

// Arguments whose conversion to an integer is defined.
#define TAME(x) (std::fabs(x) < 1e9 ? x : 0)
#define STANDARD(name, ulps, ...) ROW(name, ulps, std::name(__VA_ARGS__), std::name(__VA_ARGS__))
#define ROWS                                                                                                           \
  STANDARD(atan, 5, x) STANDARD(atan2, 5, x, y) STANDARD(asin, 5, x) STANDARD(acos, 5, x) STANDARD(sinh, 5, x)         \
  STANDARD(cosh, 5, x) STANDARD(asinh, 5, x) STANDARD(acosh, 5, x) STANDARD(atanh, 5, x) STANDARD(log1p, 5, x)         \
  STANDARD(expm1, 5, x) STANDARD(cbrt, 1, x) STANDARD(hypot, 2, x, y) STANDARD(erf, 5, x) STANDARD(erfc, 8, x)         \
  STANDARD(tgamma, 20, x) STANDARD(lgamma, 20, x) STANDARD(fmod, 0, x, y) STANDARD(remainder, 0, x, y)                 \
  STANDARD(fdim, 0.501, x, y) STANDARD(copysign, 0, x, y) STANDARD(nearbyint, 0, x) STANDARD(lround, 0, TAME(x))       \
  STANDARD(llround, 0, TAME(x)) STANDARD(lrint, 0, TAME(x)) STANDARD(llrint, 0, TAME(x)) STANDARD(round, 0, x)         \
  STANDARD(ldexp, 0, x, int(TAME(y))) STANDARD(scalbn, 0, x, int(TAME(y))) STANDARD(frexp, 0, x, &n)                   \
  STANDARD(modf, 0, x, &whole)                                                                                         \
  ROW(exponent, 0, (std::frexp(x, &n), n), (std::frexp(x, &n), n))                                                     \
  ROW(whole, 0, (std::modf(x, &whole), whole), truncl(x))                                                              \
  ROW(integer, 5, std::atan(int(TAME(x))), atanl(int(TAME(x))))                                                        \
  ROW(exp10, 5, exp10(x), powl(10, x)) ROW(normcdf, 8, normcdf(x), erfcl(-x / sqrtl(2)) / 2)                           \
  ROW(sinpi, 5, sinpi(x), wide_sinpi(x)) ROW(cospi, 5, cospi(x), wide_cospi(x))

// Each function has a row of `count` results.
template <class T> __global__ void evaluate(const T* xs, const T* ys, T* out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, n;
  if (i >= count) return;
  T x = xs[i], y = ys[i], whole;
#define ROW(name, ulps, device, host) out[i] = device, out += count;
  ROWS
#undef ROW
}

// In units of the last place of the expected value, or of `least` if that is larger.
template <class T> double error(T found, Wide expected, Wide least) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(expected) || std::isnan(found)) return std::isnan(expected) && std::isnan(found) ? 0 : INFINITY;
  if (expected == 0 && least == 0) return found == 0 && std::signbit(found) == std::signbit(expected) ? 0 : INFINITY;
  if (found == T(expected)) return 0;
  Wide size = fmaxl(fmaxl(fabsl(expected), least), Limits::min());
  return std::isinf(size) ? INFINITY : fabsl(found - expected) / ldexpl(Limits::epsilon(), ilogbl(size));
}

template <class T> int failures(int samples) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special{NAN}, xs, ys;
  for (T x : {T(0), Limits::denorm_min(), Limits::min(), T(0.5) - Limits::epsilon() / 4, T(0.5), T(1), T(1.5), T(2),
              1 - Limits::epsilon(), 1 + Limits::epsilon(), T(2.5), T(3), T(27), T(89), T(710), Limits::max(),
              1 / Limits::epsilon() + 1, Limits::infinity()})
    special.insert(special.end(), {x, -x});
  for (T x : special)
    for (T y : special) xs.push_back(x), ys.push_back(y);
  std::mt19937_64 random;
  auto between = [&](Wide low, Wide high) { return low + (high - low) * ldexpl(random(), -64); };
  auto draw = [&]() -> T {
    const Wide any = exp2l(between(Limits::min_exponent - Limits::digits, Limits::max_exponent));
    const Wide ranges[] = {1, 1, 3, 12, 40, 200, 800, any};
    return between(-1, 1) * ranges[random() % 8];
  };
  for (int i = 0; i < samples; i++) xs.push_back(draw()), ys.push_back(draw());

#define ROW(...) +1
  int count = xs.size(), rows = ROWS, failed = 0, n;
#undef ROW
  T* memory;
  cudaMallocManaged(&memory, (2 + rows) * count * sizeof(T));
  std::copy(ys.begin(), ys.end(), std::copy(xs.begin(), xs.end(), memory));
  T* found = memory + 2 * count;
  evaluate<<<count / 128 + 1, 128>>>(memory, memory + count, found, count);
  if (cudaDeviceSynchronize()) return 1;
  auto check = [&](const char* name, double limit, auto host) {
    double worst = 0;
    int at = 0;
    for (int i = 0; i < count; i++) {
      double ulps = error(*found++, host(xs[i], ys[i]), !strcmp(name, "lgamma") && xs[i] < 0 ? 8 : 0);
      if (ulps > worst) worst = ulps, at = i;
    }
    printf("%s f%zu: %.2f ulps of %g, at %g, %g\n", name, 8 * sizeof(T), worst, limit, xs[at], ys[at]);
    failed += worst > limit;
  };
  Wide whole;
#define ROW(name, ulps, device, host) check(#name, ulps, [&](Wide x, Wide y) -> Wide { return host; });
  ROWS
  return failed;
}

int main(int, char** words) {
  int samples = atoi(words[1]), failed = failures<float>(samples) + failures<double>(samples);
  printf("%d functions fail\n", failed);
  return failed != 0;
}
