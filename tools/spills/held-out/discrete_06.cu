// Integer kernels: BLAKE3, median selection, multi-source BFS, bit unpacking, FM-index, B-tree and Adler-32.
#include <stdint.h>

typedef unsigned int uint;

extern "C" __global__ void invert_permutation(const uint *perm, uint *inverse, uint n)
{
  const uint stride = gridDim.x * blockDim.x;
  for (uint i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
    inverse[perm[i]] = i;
}

extern "C" __global__ void suffix_doubling_keys(const uint *rank, const uint *sa, uint64_t *keys, uint n, uint h)
{
  uint i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  uint s = sa[i];
  keys[i] = (uint64_t)rank[s] << 32 | (s + h < n ? rank[s + h] + 1 : 0);
}

extern "C" __global__ void hyperloglog_update(const uint64_t *ids, long n, int *registers, int p)
{
  long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (i >= n) return;
  uint64_t h = ids[i];
  h = (h ^ h >> 33) * 0xff51afd7ed558ccdULL;
  h = (h ^ h >> 33) * 0xc4ceb9fe1a85ec53ULL;
  h ^= h >> 33;
  atomicMax(registers + (h >> (64 - p)), min(__clzll(h << p), 64 - p) + 1);
}

struct OccBlock { uint count[4]; uint64_t lo, hi; };

static __device__ uint occ(const OccBlock *index, uint pos, int c)
{
  const OccBlock *b = index + pos / 64;
  uint64_t same = (c & 1 ? b->lo : ~b->lo) & (c & 2 ? b->hi : ~b->hi);
  return b->count[c] + __popcll(same & ((1ULL << pos % 64) - 1));
}

extern "C" __global__ void fm_backward_search(const OccBlock *index, const uint *first, uint text_len, uint dollar,
                                              const uint8_t *reads, int read_len, int n, uint4 *ranges)
{
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= n) return;
  uint lo = 0, hi = text_len;
  int i = read_len - 1;
  for (; i >= 0; i--) {
    int c = reads[(size_t)r * read_len + i];
    if (c > 3) break;
    uint l = first[c] + occ(index, lo, c) - (c == 0 && lo > dollar);
    uint h = first[c] + occ(index, hi, c) - (c == 0 && hi > dollar);
    if (l >= h) break;
    lo = l;
    hi = h;
  }
  ranges[r] = make_uint4(lo, hi, i + 1, read_len - 1 - i);
}

struct BNode { int keys[32]; int child[32]; };

extern "C" __global__ void btree_warp_lookup(const BNode *__restrict__ nodes, int height, const int *queries,
                                             int *answers, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31;
  int mine = i < n ? queries[i] : 0, answer = -1;
  for (uint todo = __ballot_sync(~0u, i < n); todo; todo &= todo - 1) {
    int owner = __ffs(todo) - 1, key = __shfl_sync(~0u, mine, owner), node = 0;
    for (int level = 1; level < height; level++) {
      uint below = __ballot_sync(~0u, nodes[node].keys[lane] <= key);
      node = nodes[node].child[max(__popc(below) - 1, 0)];
    }
    uint hit = __ballot_sync(~0u, nodes[node].keys[lane] == key);
    if (hit && lane == owner) answer = nodes[node].child[__ffs(hit) - 1];
  }
  if (i < n) answers[i] = answer;
}

extern "C" __global__ void adler32_per_block(const uint8_t *data, const size_t *bounds, uint *checksums)
{
  __shared__ uint sa[256], sb[256];
  size_t begin = bounds[blockIdx.x], len = bounds[blockIdx.x + 1] - begin;
  uint64_t a = 0, b = 0;
  for (size_t i = threadIdx.x; i < len; i += 256) {
    uint v = data[begin + i];
    a += v;
    b += (len - i) * v;
  }
  sa[threadIdx.x] = a % 65521;
  sb[threadIdx.x] = b % 65521;
  for (int s = 128; s > 0; s >>= 1) {
    __syncthreads();
    if (threadIdx.x < s) {
      sa[threadIdx.x] += sa[threadIdx.x + s];
      sb[threadIdx.x] += sb[threadIdx.x + s];
    }
  }
  if (threadIdx.x == 0) checksums[blockIdx.x] = (uint)((sb[0] + len) % 65521) << 16 | (sa[0] + 1) % 65521;
}

extern "C" __global__ void mersenne_twister_blocks(uint *states, uint *out, int batches)
{
  __shared__ uint mt[624];
  int t = threadIdx.x;
  for (int i = t; i < 624; i += blockDim.x) mt[i] = states[blockIdx.x * 624 + i];
  __syncthreads();
  for (int b = 0; b < batches; b++) {
    for (int base = 0; base < 624; base += 208) {
      int i = base + t;
      uint y = (mt[i] & 0x80000000u) | (mt[(i + 1) % 624] & 0x7fffffffu);
      y = mt[(i + 397) % 624] ^ (y >> 1) ^ (y & 1 ? 0x9908b0dfu : 0);
      __syncthreads();
      mt[i] = y;
      __syncthreads();
      y ^= y >> 11;
      y ^= y << 7 & 0x9d2c5680u;
      y ^= y << 15 & 0xefc60000u;
      out[((size_t)blockIdx.x * batches + b) * 624 + i] = y ^ y >> 18;
    }
  }
  for (int i = t; i < 624; i += blockDim.x) states[blockIdx.x * 624 + i] = mt[i];
}

static __device__ __forceinline__ void mix(uint &a, uint &b, uint &c, uint &d, uint x, uint y)
{
  a += b + x; d ^= a; d = d >> 16 | d << 16; c += d; b ^= c; b = b >> 12 | b << 20;
  a += b + y; d ^= a; d = d >> 8 | d << 24;  c += d; b ^= c; b = b >> 7 | b << 25;
}

extern "C" __global__ void blake3_chunk_values(const uint4 *__restrict__ input, uint *__restrict__ cvs, size_t chunks)
{
  const uint iv[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  const int order[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  size_t chunk = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (chunk >= chunks) return;
  uint h[8];
  uint4 ahead[4];
  for (int i = 0; i < 8; i++) h[i] = iv[i];
  for (int q = 0; q < 4; q++) ahead[q] = input[chunk * 64 + q];
  for (int b = 0; b < 16; b++) {
    uint m[16];
#pragma unroll
    for (int q = 0; q < 4; q++) {
      m[4 * q] = ahead[q].x; m[4 * q + 1] = ahead[q].y; m[4 * q + 2] = ahead[q].z; m[4 * q + 3] = ahead[q].w;
      if (b < 15) ahead[q] = input[chunk * 64 + 4 * b + 4 + q];
    }
    uint v[16] = {h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], iv[0], iv[1], iv[2], iv[3],
                  (uint)chunk, (uint)(chunk >> 32), 64, b == 0 ? 1u : b == 15 ? 2u : 0u};
#pragma unroll
    for (int r = 0; r < 7; r++) {
      mix(v[0], v[4], v[8], v[12], m[0], m[1]);    mix(v[1], v[5], v[9], v[13], m[2], m[3]);
      mix(v[2], v[6], v[10], v[14], m[4], m[5]);   mix(v[3], v[7], v[11], v[15], m[6], m[7]);
      mix(v[0], v[5], v[10], v[15], m[8], m[9]);   mix(v[1], v[6], v[11], v[12], m[10], m[11]);
      mix(v[2], v[7], v[8], v[13], m[12], m[13]);  mix(v[3], v[4], v[9], v[14], m[14], m[15]);
      uint t[16];
#pragma unroll
      for (int i = 0; i < 16; i++) t[i] = m[order[i]];
#pragma unroll
      for (int i = 0; i < 16; i++) m[i] = t[i];
    }
    for (int i = 0; i < 8; i++) h[i] = v[i] ^ v[i + 8];
  }
  for (int i = 0; i < 8; i++) cvs[chunk * 8 + i] = h[i];
}

extern "C" __global__ void median_7x7_bisect(const uint16_t *__restrict__ src, uint16_t *dst, int w, int h, int depth)
{
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  uint window[49];
#pragma unroll
  for (int dy = 0; dy < 7; dy++) {
    const uint16_t *line = src + min(max(y + dy - 3, 0), h - 1) * w;
#pragma unroll
    for (int dx = 0; dx < 7; dx++) window[dy * 7 + dx] = line[min(max(x + dx - 3, 0), w - 1)];
  }
  uint median = 0;
  for (uint bit = 1u << (depth - 1); bit; bit >>= 1) {
    int below = 0;
#pragma unroll
    for (int i = 0; i < 49; i++) below += window[i] < (median | bit);
    if (below <= 24) median |= bit;
  }
  dst[y * w + x] = median;
}

extern "C" __global__ void multi_source_bfs_1024(const int *__restrict__ row, const int *__restrict__ col,
                                                 const ulonglong2 *__restrict__ frontier, ulonglong2 *next,
                                                 ulonglong2 *seen, int n, int depth, uint *farness, int *active)
{
  for (int v = blockIdx.x * blockDim.x + threadIdx.x; v < n; v += gridDim.x * blockDim.x) {
    ulonglong2 old[8], reach[8];
    unsigned long long all = ~0ULL;
#pragma unroll
    for (int i = 0; i < 8; i++) {
      reach[i] = old[i] = seen[(size_t)v * 8 + i];
      all &= old[i].x & old[i].y;
    }
    for (int e = row[v]; e < row[v + 1] && ~all; e++) {
      const ulonglong2 *f = frontier + (size_t)col[e] * 8;
      all = ~0ULL;
#pragma unroll
      for (int i = 0; i < 8; i++) {
        ulonglong2 t = f[i];
        reach[i].x |= t.x;
        reach[i].y |= t.y;
        all &= reach[i].x & reach[i].y;
      }
    }
    int fresh = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) {
      ulonglong2 d = make_ulonglong2(reach[i].x ^ old[i].x, reach[i].y ^ old[i].y);
      next[(size_t)v * 8 + i] = d;
      if (d.x | d.y) seen[(size_t)v * 8 + i] = reach[i];
      fresh += __popcll(d.x) + __popcll(d.y);
    }
    if (fresh) {
      farness[v] += fresh * depth;
      *active = 1;
    }
  }
}

template <int B> static __device__ __forceinline__ void unpack32(const uint *in, uint (&out)[32])
{
  uint w[B + 1];
#pragma unroll
  for (int i = 0; i < B; i++) w[i] = in[i * 32];
  w[B] = 0;
#pragma unroll
  for (int i = 0; i < 32; i++)
    out[i] = __funnelshift_r(w[i * B / 32], w[i * B / 32 + 1], i * B % 32) & ((1u << B) - 1);
}

struct PackedPage { long long base; uint offset; int width; };

extern "C" __global__ void unpack_delta_pages(const PackedPage *pages, const uint *packed, long long *out, int npages)
{
  int page = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (page >= npages) return;
  PackedPage p = pages[page];
  const uint *in = packed + p.offset + lane;
  uint d[32];
  switch (p.width) {
    case 3: unpack32<3>(in, d); break;
    case 7: unpack32<7>(in, d); break;
    case 12: unpack32<12>(in, d); break;
    case 17: unpack32<17>(in, d); break;
    default: unpack32<26>(in, d); break;
  }
#pragma unroll
  for (int i = 1; i < 32; i++) d[i] += d[i - 1];
  long long sum = d[31];
  for (int s = 1; s < 32; s *= 2) {
    long long t = __shfl_up_sync(~0u, sum, s);
    if (lane >= s) sum += t;
  }
  sum += p.base - d[31];
#pragma unroll
  for (int i = 0; i < 32; i++) out[(size_t)page * 1024 + lane * 32 + i] = sum + d[i];
}
