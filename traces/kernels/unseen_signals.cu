// Images, graphics, audio and radio.
#include <cuda_pipeline.h>
#include <mma.h>

#include "unseen.h"
using namespace nvcuda;

// Each thread interpolates one RGGB cell of a Bayer mosaic to four RGBA pixels. Edges are mirrored.
KERNEL demosaic(const u16* __restrict__ raw, ushort4* out, int width, int height) {
  int x = 2 * GID, y = 2 * GID_Y, p[4][4];
  int columns[4] = {abs(x - 1), x, x + 1, x + 2 < width ? x + 2 : x};
  int rows[4] = {abs(y - 1), y, y + 1, y + 2 < height ? y + 2 : y};
  UNROLL for (int j = 0; j < 4; j++)
    UNROLL for (int i = 0; i < 4; i++) p[j][i] = raw[rows[j] * width + columns[i]];
  auto across = [&](int j, int i) { return (p[j][i - 1] + p[j][i + 1]) >> 1; };
  auto down = [&](int j, int i) { return (p[j - 1][i] + p[j + 1][i]) >> 1; };
  auto plus = [&](int j, int i) { return (across(j, i) + down(j, i)) >> 1; };
  auto corners = [&](int j, int i) { return (across(j - 1, i) + across(j + 1, i)) >> 1; };
  out += y * width + x;
  out[0] = make_ushort4(p[1][1], plus(1, 1), corners(1, 1), 4095);
  out[1] = make_ushort4(across(1, 2), p[1][2], down(1, 2), 4095);
  out[width] = make_ushort4(down(2, 1), p[2][1], across(2, 1), 4095);
  out[width + 1] = make_ushort4(corners(2, 2), plus(2, 2), p[2][2], 4095);
}

// Fan-beam tomography: each pixel sums the filtered projections that pass through it. A block has 256 threads.
KERNEL back_project(const float* __restrict__ sinogram, float* image, int side, int views, int bins, float source) {
  extern __shared__ float2 directions[];
  for (int v = threadIdx.y * blockDim.x + threadIdx.x; v < views; v += 256)
    sincospif(2.f * v / views, &directions[v].y, &directions[v].x);
  __syncthreads();
  float x = GID - 0.5f * side, y = GID_Y - 0.5f * side, sum = 0;
  for (int v = 0; v < views; v++) {
    float2 d = directions[v];
    float scale = __fdividef(source, source + x * d.y - y * d.x), u = (x * d.x + y * d.y) * scale + 0.5f * bins;
    int bin = clamp(int(u), 0, bins - 2);
    sum += scale * scale * blend(sinogram[v * bins + bin], sinogram[v * bins + bin + 1], u - bin);
  }
  image[GID_Y * side + GID] = sum / views;
}

// Each edge point votes for the lines through it. `normals` holds a cosine and a sine for each angle.
KERNEL hough_lines(const short2* points, const float2* __restrict__ normals, int* votes, int angles, int distances) {
  short2 p = points[GID];
  for (int a = 0; a < angles; a++) {
    int distance = __float2int_rn(fmaf(p.x, normals[a].x, p.y * normals[a].y));
    atomicAdd(&votes[a * distances + distance + distances / 2], 1);
  }
}

// An equaliser of four second-order sections, with a thread for each of the interleaved channels.
KERNEL biquad_cascade(const float* __restrict__ in, const float* __restrict__ coefficients, float* __restrict__ out,
                      int samples) {
  float c[4][5], state[4][2] = {};
  UNROLL for (int i = 0; i < 20; i++) c[i / 5][i % 5] = coefficients[i * THREADS + GID];
  for (int t = 0; t < samples; t++) {
    float x = in[t * THREADS + GID];
    UNROLL for (int s = 0; s < 4; s++) {
      float y = c[s][0] * x + state[s][0];
      state[s][0] = c[s][1] * x - c[s][3] * y + state[s][1];
      state[s][1] = c[s][2] * x - c[s][4] * y;
      x = y;
    }
    out[t * THREADS + GID] = x;
  }
}

__constant__ float low_pass[48];

// Filters complex samples and keeps one in eight. A block has 256 threads, and the input 40 samples to spare.
KERNEL decimate(const float2* in, float2* out) {
  constexpr int SPAN = 256 * 8 + 40;
  __shared__ float2 window[SPAN + SPAN / 8];
  for (int i = threadIdx.x; i < SPAN; i += 256)
    __pipeline_memcpy_async(&window[i + i / 8], &in[blockIdx.x * 2048 + i], 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  float2 sum = {0, 0};
  UNROLL for (int k = 0; k < 48; k++) {
    float2 v = window[9 * threadIdx.x + k + k / 8];
    sum.x += low_pass[k] * v.x, sum.y += low_pass[k] * v.y;
  }
  out[GID] = sum;
}

// A warp decodes 1,024 bits of a convolutional code of rate 1/2 and 64 states. Lane n holds states n and n + 32.
KERNEL viterbi_decode(const char2* __restrict__ symbols, u32* decoded) {
  __shared__ uint2 all[2][1024];
  uint2* decisions = all[threadIdx.x / 32];
  int lane = LANE, low = lane ? -9999 : 0, high = -9999;
  int first = __popc(2 * lane & 0171) % 2 ? 1 : -1, second = __popc(2 * lane & 0133) % 2 ? 1 : -1;
  for (int t = 0; t < 1024; t++) {
    char2 s = symbols[WARP * 1024 + t];
    int branch = first * s.x + second * s.y;
    int even = max(low + branch, high - branch), odd = max(low - branch, high + branch);
    uint2 chosen = {__ballot_sync(ALL, even != low + branch), __ballot_sync(ALL, odd != low - branch)};
    if (lane == 0) decisions[t] = chosen;
    int low_even = __shfl_sync(ALL, even, lane / 2), high_even = __shfl_sync(ALL, even, lane / 2 + 16);
    int low_odd = __shfl_sync(ALL, odd, lane / 2), high_odd = __shfl_sync(ALL, odd, lane / 2 + 16);
    low = lane % 2 ? low_odd : low_even, high = lane % 2 ? high_odd : high_even;
  }
  if (lane) return;
  u32 state = 0, word = 0;
  for (int t = 1023; t >= 0; t--) {
    word = word << 1 | state % 2;
    if (t % 32 == 0) decoded[WARP * 32 + t / 32] = word;
    state = state / 2 | ((state % 2 ? decisions[t].y : decisions[t].x) >> state / 2 & 1) << 5;
  }
}

// One pass towards a Voronoi diagram: each pixel takes the nearest seed that nine others know. Below 0 is none.
KERNEL jump_flood(const int* __restrict__ in, const short2* __restrict__ seeds, int* out, int width, int height,
                  int jump) {
  int x = GID, y = GID_Y, best = -1, least = 1 << 30;
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++) {
      int column = x + i * jump, row = y + j * jump;
      if (column < 0 || column >= width || row < 0 || row >= height) continue;
      int seed = in[row * width + column];
      if (seed < 0) continue;
      short2 s = seeds[seed];
      int distance = (s.x - x) * (s.x - x) + (s.y - y) * (s.y - y);
      if (distance < least) least = distance, best = seed;
    }
  out[y * width + x] = best;
}

// A block applies the reversible 5/3 wavelet to a row of 4,096 samples, and writes the low band, then the high.
KERNEL lifting_wavelet(const int2* in, int* out) {
  constexpr int PAIRS = 2048;
  __shared__ int even[PAIRS], odd[PAIRS];
  for (int i = threadIdx.x; i < PAIRS; i += blockDim.x) {
    int2 pair = in[blockIdx.x * PAIRS + i];
    even[i] = pair.x, odd[i] = pair.y;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < PAIRS; i += blockDim.x) odd[i] -= (even[i] + even[min(i + 1, PAIRS - 1)]) >> 1;
  __syncthreads();
  out += blockIdx.x * 2 * PAIRS;
  for (int i = threadIdx.x; i < PAIRS; i += blockDim.x)
    out[i] = even[i] + ((odd[max(i - 1, 0)] + odd[i] + 2) >> 2), out[PAIRS + i] = odd[i];
}

template <class Fragment>
__device__ void load_tf32(Fragment& f, const float* from, int stride) {
  wmma::load_matrix_sync(f, from, stride);
  UNROLL for (int i = 0; i < f.num_elements; i++) f.x[i] = wmma::__float_to_tf32(f.x[i]);
}

// The power in 16 beams of an array of 64 antennas. Four warps share the samples of one frequency channel.
// A channel's real parts precede its imaginary parts, in both inputs.
KERNEL form_beams(const float* weights, const float* voltages, float* power, int samples) {
  __shared__ alignas(32) float partial[16][68];
  int warp = threadIdx.x / 32;
  weights += blockIdx.x * 2 * 16 * 64, voltages += size_t(blockIdx.x) * 2 * samples * 64;
  wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> w[2][8];
  wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::col_major> v[2];
  wmma::fragment<wmma::accumulator, 16, 16, 8, float> total, real, imaginary;
  UNROLL for (int i = 0; i < 16; i++) load_tf32(w[i / 8][i % 8], weights + i / 8 * 16 * 64 + i % 8 * 8, 64);
  wmma::fill_fragment(total, 0);
  for (int t = 16 * warp; t < samples; t += 64) {
    wmma::fill_fragment(real, 0), wmma::fill_fragment(imaginary, 0);
    UNROLL for (int k = 0; k < 8; k++) {
      UNROLL for (int part = 0; part < 2; part++) load_tf32(v[part], voltages + (part * samples + t) * 64 + 8 * k, 64);
      wmma::mma_sync(imaginary, w[0][k], v[1], imaginary), wmma::mma_sync(imaginary, w[1][k], v[0], imaginary);
      UNROLL for (int i = 0; i < v[1].num_elements; i++) v[1].x[i] = -v[1].x[i];
      wmma::mma_sync(real, w[0][k], v[0], real), wmma::mma_sync(real, w[1][k], v[1], real);
    }
    UNROLL for (int i = 0; i < total.num_elements; i++)
      total.x[i] += real.x[i] * real.x[i] + imaginary.x[i] * imaginary.x[i];
  }
  wmma::store_matrix_sync(&partial[0][16 * warp], total, 68, wmma::mem_row_major);
  __syncthreads();
  if (threadIdx.x >= 16) return;
  float sum = 0;
  for (int i = 0; i < 64; i++) sum += partial[threadIdx.x][i];
  power[blockIdx.x * 16 + threadIdx.x] = sum / samples;
}

// A thread draws one small triangle into a visibility buffer, whose pixels keep the greatest nearness and its owner.
KERNEL rasterise(const short2* centres, const char2* corners, const u16* nearness, u64* pixels, int side) {
  int x[3], y[3], z[3];
  UNROLL for (int i = 0; i < 3; i++) {
    x[i] = centres[GID].x + corners[3 * GID + i].x, y[i] = centres[GID].y + corners[3 * GID + i].y;
    z[i] = nearness[3 * GID + i];
  }
  auto edge = [&](int a, int b, int px, int py) { return (x[b] - x[a]) * (py - y[a]) - (y[b] - y[a]) * (px - x[a]); };
  int area = edge(0, 1, x[2], y[2]);
  if (area <= 0) return;
  int left = max(min(x[0], min(x[1], x[2])), 0), right = min(max(x[0], max(x[1], x[2])), side - 1);
  int top = max(min(y[0], min(y[1], y[2])), 0), bottom = min(max(y[0], max(y[1], y[2])), side - 1);
  for (int py = top; py <= bottom; py++)
    for (int px = left; px <= right; px++) {
      int a = edge(1, 2, px, py), b = edge(2, 0, px, py), c = edge(0, 1, px, py);
      if ((a | b | c) >= 0) atomicMax(&pixels[py * side + px], u64((a * z[0] + b * z[1] + c * z[2]) / area) << 32 | GID);
    }
}
