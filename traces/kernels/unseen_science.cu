// Numerics, physics and finance.
#include "unseen.h"

// The eigenvalues of a symmetric 3 x 3 tensor by Jacobi's rotations, in falling order. off[r] is opposite d[r].
KERNEL principal_stresses(const double* tensors, double* out) {
  double d[3], off[3];
  UNROLL for (int i = 0; i < 3; i++) d[i] = tensors[6 * GID + i], off[i] = tensors[6 * GID + 3 + i];
  double small = 1e-13 * (fabs(d[0]) + fabs(d[1]) + fabs(d[2]));
  for (int sweep = 0; sweep < 12 && fabs(off[0]) + fabs(off[1]) + fabs(off[2]) > 3 * small; sweep++)
    UNROLL for (int r = 0; r < 3; r++) {
      int p = (r + 1) % 3, q = (r + 2) % 3;
      if (fabs(off[r]) <= small) continue;
      double theta = (d[q] - d[p]) / (2 * off[r]), t = copysign(1., theta) / (fabs(theta) + sqrt(theta * theta + 1));
      double c = rsqrt(t * t + 1), s = t * c, rp = off[q], rq = off[p];
      d[p] -= t * off[r], d[q] += t * off[r];
      off[r] = 0, off[q] = c * rp - s * rq, off[p] = s * rp + c * rq;
    }
  double most = fmax(d[0], fmax(d[1], d[2])), least = fmin(d[0], fmin(d[1], d[2]));
  out[3 * GID] = most, out[3 * GID + 1] = d[0] + d[1] + d[2] - most - least, out[3 * GID + 2] = least;
}

// Robertson's three reactions in each cell, by implicit Euler steps of growing length, each solved by Newton's method.
KERNEL stiff_kinetics(const double* temperatures, double* species, int steps) {
  double heat = exp(4 - 4000 / temperatures[GID]), k1 = 0.04 * heat, k2 = 3e7, k3 = 1e4 * heat;
  double a = 1, b = 0, h = 1e-5;
  for (int step = 0; step < steps; step++, h *= 1.2) {
    double old_a = a, old_b = b;
    for (int iteration = 0; iteration < 10; iteration++) {
      double c = 1 - a - b, net = k3 * b * c - k1 * a, by_a = -k1 - k3 * b, by_b = k3 * (c - b);
      double fa = a - old_a - h * net, fb = b - old_b + h * (net + k2 * b * b);
      double aa = 1 - h * by_a, ab = -h * by_b, ba = h * by_a, bb = 1 + h * (by_b + 2 * k2 * b);
      double inverse = 1 / (aa * bb - ab * ba), da = (fa * bb - fb * ab) * inverse, db = (fb * aa - fa * ba) * inverse;
      a -= da, b -= db;
      if (fabs(da) < 1e-10 && fabs(db) < 1e-14) break;
    }
  }
  species[GID] = a, species[THREADS + GID] = b, species[2 * THREADS + GID] = 1 - a - b;
}

// De Boor's algorithm for a point on one of many cubic B-splines in space, each of 32 whole knots and 28 control points.
KERNEL spline_points(const int* __restrict__ all_knots, const double* __restrict__ controls, const int* curves,
                     const double* fractions, double* out) {
  int curve = curves[GID], span = 3;
  const int* knots = all_knots + 32 * curve;
  double t = knots[3] + fractions[GID] * (knots[28] - knots[3]), p[4][3];
  while (span < 27 && knots[span + 1] <= t) span++;
  UNROLL for (int i = 0; i < 12; i++) p[i / 3][i % 3] = controls[3 * (28 * curve + span - 3) + i];
  UNROLL for (int r = 1; r <= 3; r++)
    UNROLL for (int j = 3; j >= r; j--) {
      double from = knots[span + j - 3], share = (t - from) / (knots[span + j + 1 - r] - from);
      UNROLL for (int c = 0; c < 3; c++) p[j][c] = p[j - 1][c] + share * (p[j][c] - p[j - 1][c]);
    }
  UNROLL for (int c = 0; c < 3; c++) out[3 * GID + c] = p[3][c];
}

__device__ double planck(double x) { return x * x * x / expm1(x); }

// The energy that a black body radiates in a band, by Simpson's rule on intervals that are halved until they agree.
KERNEL adaptive_simpson(const double* lows, const double* widths, double* out, double tolerance) {
  struct Interval {
    double from, width, first, middle, last;
  } stack[16];
  double from = lows[GID], width = widths[GID], allowed = 15 * tolerance / width, sum = 0;
  Interval v = {from, width, planck(from), planck(from + width / 2), planck(from + width)};
  for (int depth = 0;;) {
    double left = planck(v.from + v.width / 4), right = planck(v.from + v.width * 0.75);
    double coarse = (v.first + 4 * v.middle + v.last) * v.width * (1. / 6);
    double fine = (v.first + 4 * left + 2 * v.middle + 4 * right + v.last) * v.width * (1. / 12);
    if (fabs(fine - coarse) > allowed * v.width && depth < 16) {
      stack[depth++] = {v.from + v.width / 2, v.width / 2, v.middle, right, v.last};
      v = {v.from, v.width / 2, v.first, left, v.middle};
    } else {
      sum += fine + (fine - coarse) * (1. / 15);
      if (depth == 0) break;
      v = stack[--depth];
    }
  }
  out[GID] = sum;
}

// Boris's relativistic step for charged particles in a periodic cube, under the six field components of their cell.
KERNEL boris_push(double* positions, double* momenta, const float* __restrict__ fields, int side, double kick,
                  double dt) {
  double x[3], u[3], e[3], t[3] = {}, w[3];
  UNROLL for (int c = 0; c < 3; c++) x[c] = positions[c * THREADS + GID], u[c] = momenta[c * THREADS + GID];
  const float* cell = fields + 6 * ((int(x[2]) % side * side + int(x[1]) % side) * side + int(x[0]) % side);
  auto slowing = [&] { return rsqrt(1 + u[0] * u[0] + u[1] * u[1] + u[2] * u[2]); };
  auto cross = [&](double* v, int c) { return v[(c + 1) % 3] * t[(c + 2) % 3] - v[(c + 2) % 3] * t[(c + 1) % 3]; };
  UNROLL for (int c = 0; c < 3; c++) e[c] = kick * cell[c], u[c] += e[c];
  double turn = kick * slowing();
  UNROLL for (int c = 0; c < 3; c++) t[c] = turn * cell[3 + c];
  double s = 2 / (1 + t[0] * t[0] + t[1] * t[1] + t[2] * t[2]);
  UNROLL for (int c = 0; c < 3; c++) w[c] = u[c] + cross(u, c);
  UNROLL for (int c = 0; c < 3; c++) u[c] += s * cross(w, c) + e[c];
  double stride = dt * slowing();
  UNROLL for (int c = 0; c < 3; c++) {
    double moved = x[c] + stride * u[c];
    positions[c * THREADS + GID] = moved < 0 ? moved + side : moved >= side ? moved - side : moved;
    momenta[c * THREADS + GID] = u[c];
  }
}

template <class Complex>
__device__ void add_product(Complex& sum, Complex a, Complex b) {
  sum.x += a.x * b.x - a.y * b.y, sum.y += a.x * b.y + a.y * b.x;
}

// Applies a gate on qubits `low` and `high` to a quantum state vector, in place.
KERNEL qubit_gate(double2* state, const double2* __restrict__ gate, int low, int high) {
  auto open_bit = [](u32 i, int bit) { return i >> bit << (bit + 1) | (i & ((1 << bit) - 1)); };
  u32 base = open_bit(open_bit(GID, low), high);
  double2 old[4];
  UNROLL for (int i = 0; i < 4; i++) old[i] = state[base | i % 2 << low | i / 2 << high];
  UNROLL for (int i = 0; i < 4; i++) {
    double2 sum = {0, 0};
    UNROLL for (int j = 0; j < 4; j++) add_product(sum, gate[4 * i + j], old[j]);
    state[base | i % 2 << low | i / 2 << high] = sum;
  }
}

__device__ float4 blend(float4 a, float4 b, float t) {
  return {blend(a.x, b.x, t), blend(a.y, b.y, t), blend(a.z, b.z, t), blend(a.w, b.w, t)};
}

// Semi-Lagrangian transport: each cell takes the velocity and density of the point from which its fluid came.
KERNEL advect_smoke(const float4* __restrict__ in, float4* out, int side, float dt) {
  int at = (blockIdx.z * side + GID_Y) * side + GID;
  float4 v = in[at];
  auto back = [&](int from, float speed) { return fminf(fmaxf(from - dt * speed, 0), side - 1.001f); };
  float x = back(GID, v.x), y = back(GID_Y, v.y), z = back(blockIdx.z, v.z);
  int i = x, j = y, k = z;
  auto plane = [&](const float4* p) { return blend(blend(p[0], p[1], x - i), blend(p[side], p[side + 1], x - i), y - j); };
  const float4* corner = in + (k * side + j) * side + i;
  out[at] = blend(plane(corner), plane(corner + side * side), z - k);
}

// Lattice QCD's staggered hopping term. Three axes have 32 sites, and the fourth has `times`, a power of two.
KERNEL gauge_hopping(const float2* __restrict__ links, const float2* __restrict__ in, float2* out, int times) {
  int site = GID, sites = THREADS;
  float2 sum[3] = {};
  float phase = 0.5f;
  UNROLL for (int axis = 0; axis < 4; axis++) {
    int step = 1 << 5 * axis, mask = (axis < 3 ? 31 : times - 1) * step;
    int ahead = (site & ~mask) | ((site + step) & mask), behind = (site & ~mask) | ((site - step) & mask);
    UNROLL for (int j = 0; j < 3; j++) {
      float2 a = in[j * sites + ahead], b = in[j * sites + behind];
      UNROLL for (int i = 0; i < 3; i++) {
        float2 forward = links[(9 * axis + 3 * i + j) * sites + site], back = links[(9 * axis + 3 * j + i) * sites + behind];
        add_product(sum[i], forward, float2{phase * a.x, phase * a.y});
        add_product(sum[i], float2{back.x, -back.y}, float2{-phase * b.x, -phase * b.y});
      }
    }
    if (site & step) phase = -phase;
  }
  UNROLL for (int i = 0; i < 3; i++) out[i * sites + site] = sum[i];
}

// A block scores candidate GARCH(1, 1) models of one asset's volatility, with a thread for each.
KERNEL garch_likelihood(const double* __restrict__ returns, const double* alphas, const double* betas, double* scores,
                        int days, double long_run) {
  double alpha = alphas[threadIdx.x], beta = betas[threadIdx.x], omega = long_run * (1 - alpha - beta);
  double variance = long_run, sum = 0;
  for (int day = 0; day < days; day++) {
    double r = returns[blockIdx.x * days + day];
    sum += log(variance) + r * r / variance;
    variance = omega + alpha * r * r + beta * variance;
  }
  scores[GID] = -0.5 * sum;
}

// A block trades one instrument whenever two moving averages cross, with a thread for each pair of window lengths.
// It reports the profit, the worst drawdown and the number of trades. Prices are in ticks.
KERNEL backtest(const int* all_prices, int* results, int bars, int fee) {
  extern __shared__ int prices[];
  for (int i = threadIdx.x; i < bars; i += blockDim.x) prices[i] = all_prices[blockIdx.x * bars + i];
  __syncthreads();
  int fast = 2 + threadIdx.x % 16, slow = 20 + threadIdx.x / 16 * 10, fast_sum = 0, slow_sum = 0;
  int position = 0, last = 0, profit = 0, peak = 0, drawdown = 0, trades = 0;
  for (int t = 0; t < bars; t++) {
    int price = prices[t];
    profit += position * (price - last), last = price;
    fast_sum += price - (t >= fast ? prices[t - fast] : 0), slow_sum += price - (t >= slow ? prices[t - slow] : 0);
    int wanted = t < slow ? 0 : fast_sum * slow > slow_sum * fast ? 1 : -1;
    if (wanted != position) position = wanted, profit -= fee, trades++;
    peak = max(peak, profit), drawdown = max(drawdown, peak - profit);
  }
  results[3 * GID] = profit, results[3 * GID + 1] = drawdown, results[3 * GID + 2] = trades;
}
