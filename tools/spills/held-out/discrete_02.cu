// Integer kernels: SHA-3, radix scatter, ChaCha20, bit-packed Life, union-find, CRC and column filters.
#include <stdint.h>

typedef unsigned int u32;
typedef unsigned long long u64;

extern "C" __global__ void dictionary_decode(const uint16_t* __restrict__ codes, const long long* __restrict__ dict,
                                             long long* __restrict__ out, size_t rows) {
  for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < rows; i += (size_t)blockDim.x * gridDim.x)
    out[i] = dict[codes[i]];
}

extern "C" __global__ void lower_bound_batch(const int* sorted, int n, const int* needles, int* pos, int m) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m) return;
  int lo = 0, hi = n, x = needles[i];
  while (lo < hi) {
    int mid = lo + (hi - lo) / 2;
    if (sorted[mid] < x) lo = mid + 1; else hi = mid;
  }
  pos[i] = lo;
}

extern "C" __global__ void elementary_automaton_step(const uint8_t* cur, uint8_t* next, int n, int rule) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    int pattern = cur[(i + n - 1) % n] << 2 | cur[i] << 1 | cur[(i + 1) % n];
    next[i] = rule >> pattern & 1;
  }
}

static __device__ int find_root(volatile int* parent, int v) {
  int p = parent[v];
  while (p != v) {
    int g = parent[p];
    if (g != p) parent[v] = g;
    v = p;
    p = g;
  }
  return v;
}

extern "C" __global__ void union_find_hook(const int* __restrict__ row, const int* __restrict__ col, int* parent,
                                           int n) {
  for (int u = blockIdx.x * blockDim.x + threadIdx.x; u < n; u += gridDim.x * blockDim.x) {
    for (int e = row[u]; e < row[u + 1]; ++e) {
      if (col[e] >= u) continue;
      int a = find_root(parent, u), b = find_root(parent, col[e]);
      while (a != b) {
        int hi = max(a, b), lo = min(a, b);
        int seen = atomicCAS(parent + hi, hi, lo);
        if (seen == hi) break;
        a = seen;
        b = lo;
      }
    }
  }
}

extern "C" __global__ void crc32_slice_by_four(const uint8_t* data, const u32* tables, size_t pitch, const int* lens,
                                               u32* crcs, int packets) {
  __shared__ u32 T[4][256];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) T[i / 256][i % 256] = tables[i];
  __syncthreads();
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= packets) return;
  const uint8_t* p = data + id * pitch;
  int left = lens[id];
  u32 crc = ~0u;
  for (; left >= 4; left -= 4, p += 4) {
    crc ^= *reinterpret_cast<const u32*>(p);
    crc = T[3][crc & 255] ^ T[2][crc >> 8 & 255] ^ T[1][crc >> 16 & 255] ^ T[0][crc >> 24];
  }
  while (left--) crc = T[0][(crc ^ *p++) & 255] ^ (crc >> 8);
  crcs[id] = ~crc;
}

extern "C" __global__ void block_argmax_int(const int* __restrict__ x, int n, int2* result) {
  __shared__ int2 partial[32];
  int best = -0x7fffffff - 1, where = n;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    if (x[i] > best || where == n) { best = x[i]; where = i; }
  for (int pass = 0; pass < 2; ++pass) {
    for (int d = 16; d; d >>= 1) {
      int v = __shfl_down_sync(~0u, best, d), w = __shfl_down_sync(~0u, where, d);
      if (v > best || (v == best && w < where)) { best = v; where = w; }
    }
    if (pass == 1) break;
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = make_int2(best, where);
    __syncthreads();
    if (threadIdx.x >= 32) return;
    if (threadIdx.x < blockDim.x / 32) { best = partial[threadIdx.x].x; where = partial[threadIdx.x].y; }
  }
  if (threadIdx.x == 0) result[blockIdx.x] = make_int2(best, where);
}

extern "C" __global__ void sql_like_match(const char* chars, const int* offsets, int rows, const char* pattern,
                                          int plen, bool* matches) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  int s = offsets[r], end = offsets[r + 1], p = 0, star = -1, resume = 0;
  while (s < end) {
    if (p < plen && pattern[p] == '%') {
      star = p++;
      resume = s;
    } else if (p < plen && (pattern[p] == '_' || pattern[p] == chars[s])) {
      ++p;
      ++s;
    } else if (star >= 0) {
      p = star + 1;
      s = ++resume;
    } else {
      break;
    }
  }
  while (p < plen && pattern[p] == '%') ++p;
  matches[r] = s == end && p == plen;
}

__constant__ u64 keccak_rc[24];

static __device__ __forceinline__ u64 rol64(u64 x, int n) { return n ? (x << n) | (x >> (64 - n)) : x; }

extern "C" __global__ void sha3_256_absorb(const u64* __restrict__ padded, int blocks, u64* __restrict__ out, int n) {
  const int rho[25] = {0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14};
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  u64 A[25] = {0};
  for (int b = 0; b < blocks; ++b) {
#pragma unroll
    for (int i = 0; i < 17; ++i) A[i] ^= padded[((size_t)b * 17 + i) * n + id];
    for (int round = 0; round < 24; ++round) {
      u64 C[5], B[25];
#pragma unroll
      for (int x = 0; x < 5; ++x) C[x] = A[x] ^ A[x + 5] ^ A[x + 10] ^ A[x + 15] ^ A[x + 20];
#pragma unroll
      for (int i = 0; i < 25; ++i) {
        int x = i % 5, y = i / 5;
        B[y + 5 * ((2 * x + 3 * y) % 5)] = rol64(A[i] ^ C[(x + 4) % 5] ^ rol64(C[(x + 1) % 5], 1), rho[i]);
      }
#pragma unroll
      for (int i = 0; i < 25; ++i) A[i] = B[i] ^ (~B[i / 5 * 5 + (i + 1) % 5] & B[i / 5 * 5 + (i + 2) % 5]);
      A[0] ^= keccak_rc[round];
    }
  }
  for (int i = 0; i < 4; ++i) out[4 * id + i] = A[i];
}

// 256 threads a block; digit_base holds the scanned histogram, digit-major.
extern "C" __global__ void radix_scatter_pairs(const u32* __restrict__ keys, const u32* __restrict__ vals,
                                               u32* __restrict__ keys_out, u32* __restrict__ vals_out,
                                               const u32* __restrict__ digit_base, u32 n, int shift) {
  constexpr int kItems = 18;
  __shared__ u32 counts[8][256];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  const u32 first = (blockIdx.x * 8 + warp) * 32 * kItems + lane;
  u32 k[kItems], v[kItems], rank[kItems];
  for (int w = 0; w < 8; ++w) counts[w][threadIdx.x] = 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    bool ok = first + 32 * i < n;
    k[i] = ok ? keys[first + 32 * i] : ~0u;
    v[i] = ok ? vals[first + 32 * i] : 0;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    u32 digit = k[i] >> shift & 255, peers = __match_any_sync(~0u, digit);
    u32 before = __popc(peers & ((1u << lane) - 1));
    rank[i] = counts[warp][digit] + before;
    __syncwarp();
    if (before == 0) counts[warp][digit] += __popc(peers);
    __syncwarp();
  }
  __syncthreads();
  u32 run = digit_base[threadIdx.x * gridDim.x + blockIdx.x];
  for (int w = 0; w < 8; ++w) {
    u32 c = counts[w][threadIdx.x];
    counts[w][threadIdx.x] = run;
    run += c;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (first + 32 * i < n) {
      u32 dst = counts[warp][k[i] >> shift & 255] + rank[i];
      keys_out[dst] = k[i];
      vals_out[dst] = v[i];
    }
  }
}

#define QUARTER(a, b, c, d)                                  \
  a += b; d = __funnelshift_l(d ^ a, d ^ a, 16);             \
  c += d; b = __funnelshift_l(b ^ c, b ^ c, 12);             \
  a += b; d = __funnelshift_l(d ^ a, d ^ a, 8);              \
  c += d; b = __funnelshift_l(b ^ c, b ^ c, 7);

extern "C" __global__ void chacha20_random_streams(const u32* __restrict__ seeds, uint4* out, int pairs, int n) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  u32 s[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  for (int i = 4; i < 16; ++i) s[i] = seeds[id * 12 + i - 4];
  for (int p = 0; p < pairs; ++p, s[12] += 2) {
    u32 x[2][16];
#pragma unroll
    for (int i = 0; i < 16; ++i) { x[0][i] = s[i]; x[1][i] = s[i] + (i == 12); }
    for (int r = 0; r < 10; ++r) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        u32* y = x[h];
        QUARTER(y[0], y[4], y[8], y[12]) QUARTER(y[1], y[5], y[9], y[13])
        QUARTER(y[2], y[6], y[10], y[14]) QUARTER(y[3], y[7], y[11], y[15])
        QUARTER(y[0], y[5], y[10], y[15]) QUARTER(y[1], y[6], y[11], y[12])
        QUARTER(y[2], y[7], y[8], y[13]) QUARTER(y[3], y[4], y[9], y[14])
      }
    }
    x[1][12]++;
#pragma unroll
    for (int q = 0; q < 8; ++q) {
      const u32 *y = x[q / 4] + q % 4 * 4, *z = s + q % 4 * 4;
      out[((size_t)p * 8 + q) * n + id] = make_uint4(y[0] + z[0], y[1] + z[1], y[2] + z[2], y[3] + z[3]);
    }
  }
}

static __device__ __forceinline__ u64 life_row(u64 up, u64 mid, u64 down) {
  u64 s0 = up ^ mid ^ down, s1 = (up & mid) | (down & (up ^ mid));
  u64 l0 = rol64(s0, 1), l1 = rol64(s1, 1), r0 = rol64(s0, 63), r1 = rol64(s1, 63);
  u64 c0 = up ^ down, c1 = up & down;
  u64 ones = l0 ^ r0 ^ c0, carry = (l0 & r0) | (c0 & (l0 ^ r0));
  u64 one_pair = (l1 ^ r1 ^ c1 ^ carry) & ~((l1 & r1) | (c1 & carry));
  return one_pair & (ones | mid);
}

extern "C" __global__ void life_torus_soups(u64* boards, int n, int generations, int* population, int* settled) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  u64 rows[32];
#pragma unroll
  for (int y = 0; y < 32; ++y) rows[y] = boards[(size_t)y * n + id];
  int g = 0;
  for (; g < generations; ++g) {
    u64 top = rows[0], prev = rows[31], changed = 0;
#pragma unroll
    for (int y = 0; y < 32; ++y) {
      u64 cur = rows[y];
      rows[y] = life_row(prev, cur, y == 31 ? top : rows[(y + 1) & 31]);
      changed |= cur ^ rows[y];
      prev = cur;
    }
    if (!changed) break;
  }
  int alive = 0;
#pragma unroll
  for (int y = 0; y < 32; ++y) {
    boards[(size_t)y * n + id] = rows[y];
    alive += __popcll(rows[y]);
  }
  population[id] = alive;
  settled[id] = g;
}
