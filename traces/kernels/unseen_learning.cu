// Machine learning: training, inference and detection.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include "unseen.h"
using namespace nvcuda;
typedef __nv_bfloat16 bf16;

// Updates the master weights and both moments, and refreshes the 16-bit copy of the weights.
KERNEL adamw_step(float* weights, float* mean, float* variance, const bf16* gradients, bf16* copy, int count,
                  float rate, float decay, float mean_bias, float variance_bias) {
  for (int i = GID; i < count; i += THREADS) {
    float g = __bfloat162float(gradients[i]), w = weights[i];
    float m = 0.9f * mean[i] + 0.1f * g, v = 0.999f * variance[i] + 0.001f * g * g;
    w -= rate * (m * mean_bias / (sqrtf(v * variance_bias) + 1e-8f) + decay * w);
    weights[i] = w, mean[i] = m, variance[i] = v, copy[i] = __float2bfloat16(w);
  }
}

// A block adds one token's gradient to its row of the table. Token 0 is padding.
KERNEL embedding_gradient(const int* __restrict__ tokens, const float* __restrict__ gradients, float* table,
                          int features) {
  int token = tokens[blockIdx.x];
  if (token == 0) return;
  for (int f = threadIdx.x; f < features; f += blockDim.x)
    atomicAdd(&table[token * features + f], gradients[blockIdx.x * features + f]);
}

// A block turns each pair of features of one token, in every head, by an angle that follows from its position.
KERNEL rotary_embedding(__nv_bfloat162* queries, const int* positions, const float* frequencies, int heads) {
  float sine, cosine;
  sincosf(positions[blockIdx.x] * frequencies[threadIdx.x], &sine, &cosine);
  for (int h = 0; h < heads; h++) {
    int at = (blockIdx.x * heads + h) * blockDim.x + threadIdx.x;
    float2 q = __bfloat1622float2(queries[at]);
    queries[at] = __floats2bfloat162_rn(q.x * cosine - q.y * sine, q.x * sine + q.y * cosine);
  }
}

struct alignas(16) Half8 {
  half2 pair[4];
};

// Windows of 3 x 3 at a stride of 2. Channels are innermost, and a thread takes a group of eight.
KERNEL max_pool(const Half8* __restrict__ in, Half8* out, int side, int groups) {
  int group = GID % groups, pixel = GID / groups, x = pixel % (side / 2), y = pixel / (side / 2), image = blockIdx.y;
  Half8 best;
  UNROLL for (int c = 0; c < 4; c++) best.pair[c] = __float2half2_rn(-65504);
  UNROLL for (int j = -1; j <= 1; j++)
    UNROLL for (int i = -1; i <= 1; i++) {
      int row = 2 * y + j, column = 2 * x + i;
      if (row < 0 || column < 0) continue;
      Half8 v = in[((image * side + row) * side + column) * groups + group];
      UNROLL for (int c = 0; c < 4; c++) best.pair[c] = __hmax2(best.pair[c], v.pair[c]);
    }
  out[image * THREADS + GID] = best;
}

// Pools each region of each channel to 7 x 7 bins, from 2 x 2 bilinear samples a bin.
KERNEL roi_align(const float* __restrict__ features, const float2* corners, const float2* sizes, float* out,
                 int channels, int side) {
  int column = GID % 7, row = GID / 7 % 7, channel = GID / 49 % channels, region = GID / 49 / channels;
  float2 corner = corners[region], size = sizes[region];
  const float* plane = features + channel * side * side;
  float sum = 0;
  for (int j = 0; j < 2; j++)
    for (int i = 0; i < 2; i++) {
      float x = fminf(corner.x + (column + 0.25f + 0.5f * i) * size.x * (1.f / 7), side - 1);
      float y = fminf(corner.y + (row + 0.25f + 0.5f * j) * size.y * (1.f / 7), side - 1);
      int left = min(int(x), side - 2), top = min(int(y), side - 2);
      const float* p = plane + top * side + left;
      sum += blend(blend(p[0], p[1], x - left), blend(p[side], p[side + 1], x - left), y - top);
    }
  out[GID] = sum / 4;
}

// Non-maximum suppression's mask: a bit for each later box that a box overlaps too much. A block has 64 threads.
KERNEL suppress_boxes(const float2* corners, const float2* sizes, u64* mask, float threshold) {
  if (blockIdx.x < blockIdx.y) return;
  __shared__ float4 others[64];
  __shared__ float areas[64];
  float2 c = corners[GID], s = sizes[GID];
  others[threadIdx.x] = {c.x, c.y, c.x + s.x, c.y + s.y}, areas[threadIdx.x] = __fmul_rn(s.x, s.y);
  __syncthreads();
  int box = blockIdx.y * 64 + threadIdx.x;
  c = corners[box], s = sizes[box];
  float area = __fmul_rn(s.x, s.y);
  u64 bits = 0;
  for (int i = blockIdx.x == blockIdx.y ? threadIdx.x + 1 : 0; i < 64; i++) {
    float4 o = others[i];
    float width = fmaxf(fminf(c.x + s.x, o.z) - fmaxf(c.x, o.x), 0);
    float height = fmaxf(fminf(c.y + s.y, o.w) - fmaxf(c.y, o.y), 0);
    float both = __fmul_rn(width, height);
    if (both / (area + areas[i] - both) > threshold) bits |= 1ull << i;
  }
  mask[box * gridDim.x + blockIdx.x] = bits;
}

__device__ void load_matrices(u32 (&r)[4], const bf16* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(u32(__cvta_generic_to_shared(row)))
               : "memory");
}
__device__ void multiply_add(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// A mixture of experts. Four warps gather the 32 tokens routed to one expert, and compute 128 of its units.
KERNEL expert_layer(const bf16* tokens, const int* routes, const bf16* weights, float2* out, int units, int depth) {
  __shared__ alignas(16) bf16 a[2][32][72], b[2][128][72];
  int expert = blockIdx.y, warp = threadIdx.x / 32, lane = LANE, row = threadIdx.x / 8, column = threadIdx.x % 8 * 8;
  int routed[2] = {routes[expert * 32 + row], routes[expert * 32 + row + 16]};
  weights += size_t(expert * units + blockIdx.x * 128) * depth;
  auto fetch = [&](int stage, int k) {
    UNROLL for (int i = 0; i < 2; i++)
      __pipeline_memcpy_async(&a[stage][row + 16 * i][column], tokens + routed[i] * depth + k + column, 16);
    UNROLL for (int i = 0; i < 8; i++)
      __pipeline_memcpy_async(&b[stage][row + 16 * i][column], weights + (row + 16 * i) * depth + k + column, 16);
  };
  float sums[2][4][4] = {};
  fetch(0, 0);
  __pipeline_commit();
  for (int k = 0, stage = 0; k < depth; k += 64, stage ^= 1) {
    if (k + 64 < depth) fetch(stage ^ 1, k + 64);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    UNROLL for (int step = 0; step < 64; step += 16) {
      u32 x[2][4], w[2][4];
      UNROLL for (int i = 0; i < 2; i++) {
        load_matrices(x[i], &a[stage][16 * i + lane % 16][step + lane / 16 * 8]);
        load_matrices(w[i], &b[stage][32 * warp + 16 * i + lane % 16][step + lane / 16 * 8]);
      }
      UNROLL for (int i = 0; i < 2; i++)
        UNROLL for (int j = 0; j < 4; j++) multiply_add(sums[i][j], x[i], w[j / 2][j % 2], w[j / 2][j % 2 + 2]);
    }
    __syncthreads();
  }
  UNROLL for (int i = 0; i < 2; i++)
    UNROLL for (int j = 0; j < 4; j++) {
      int at = ((expert * 32 + 16 * i + lane / 4) * units + blockIdx.x * 128 + 32 * warp + 8 * j) / 2 + lane % 4;
      out[at] = {sums[i][j][0], sums[i][j][1]}, out[at + 4 * units] = {sums[i][j][2], sums[i][j][3]};
    }
}

// A recommender's interaction layer: a warp takes the dot product of each pair of a sample's 32 embeddings.
KERNEL feature_interaction(const half* embeddings, half* out) {
  __shared__ alignas(32) float all[4][32][36];
  auto products = all[threadIdx.x / 32];
  const half* sample = embeddings + size_t(WARP) * 32 * 128;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[3];
  UNROLL for (int i = 0; i < 3; i++) wmma::fill_fragment(sums[i], 0);
  for (int k = 0; k < 128; k += 16) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b[2];
    UNROLL for (int i = 0; i < 2; i++) {
      wmma::load_matrix_sync(a[i], sample + i * 16 * 128 + k, 128);
      wmma::load_matrix_sync(b[i], sample + i * 16 * 128 + k, 128);
    }
    UNROLL for (int i = 0; i < 3; i++) wmma::mma_sync(sums[i], a[i > 0], b[i > 1], sums[i]);
  }
  UNROLL for (int i = 0; i < 3; i++)
    wmma::store_matrix_sync(&products[16 * (i > 0)][16 * (i > 1)], sums[i], 36, wmma::mem_row_major);
  __syncwarp();
  for (int row = 1; row < 32; row++)
    if (LANE < row) out[WARP * 496 + row * (row - 1) / 2 + LANE] = __float2half(products[row][LANE]);
}

// Each thread takes one row down every tree of a boosted forest. Trees are complete, and stored as heaps from 1.
KERNEL forest_predict(const float* __restrict__ rows, const u8* __restrict__ splits, const float* __restrict__ values,
                      float* probabilities, int features, int trees, int depth) {
  const float* row = rows + GID * features;
  float margin = 0;
  for (int t = 0; t < trees; t++) {
    int node = 1, tree = t << (depth + 1);
    for (int level = 0; level < depth; level++) node = 2 * node + (row[splits[tree + node]] > values[tree + node]);
    margin += values[tree + node];
  }
  probabilities[GID] = 1 / (1 + expf(-margin));
}
