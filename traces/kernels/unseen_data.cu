// Graphs, databases, strings and storage.
#include "unseen.h"

// Each thread samples one walk through a graph in which every vertex has an edge.
KERNEL random_walks(const int* __restrict__ starts, const int* __restrict__ targets, const int* origins, int* walks,
                    int length) {
  int vertex = origins[GID];
  u32 state = scramble(GID + 1);
  for (int step = 0; step < length; step++) {
    state = state * 1664525 + 1013904223;
    int start = starts[vertex], degree = starts[vertex + 1] - start;
    walks[step * THREADS + GID] = vertex = targets[start + __umulhi(state, degree)];
  }
}

// One round of Jones and Plassmann's colouring. A vertex with no colour, which is any below 0, takes the first free
// one unless a neighbour with none outranks it.
KERNEL colour_vertices(const int* starts, const int* targets, const int* colours, int* next, u32* waiting) {
  int colour = colours[GID];
  if (colour < 0) {
    u32 rank = scramble(GID);
    u64 taken = 0;
    int e = starts[GID], end = starts[GID + 1];
    for (; e < end; e++) {
      int other = targets[e], theirs = colours[other];
      if (theirs >= 0) taken |= 1ull << theirs;
      else if (scramble(other) > rank) break;
    }
    if (e == end) colour = __ffsll(~taken) - 1;
    else atomicAdd(waiting, 1);
  }
  next[GID] = colour;
}

// Decodes a column of bit-packed indices into a dictionary. `packed` has a word to spare.
KERNEL unpack_dictionary(const u32* __restrict__ packed, const u64* __restrict__ dictionary, u64* out, int count,
                         int bits) {
  for (int i = GID; i < count; i += THREADS) {
    u64 at = u64(i) * bits;
    out[i] = dictionary[__funnelshift_r(packed[at / 32], packed[at / 32 + 1], at % 32) & ((1 << bits) - 1)];
  }
}

// The first phase of a join. A block of 256 threads deals 2,048 rows into 256 partitions by their upper halves.
KERNEL partition_rows(const u64* rows, u64* partitions, u32* sizes, u32 capacity) {
  __shared__ u32 counts[256], bases[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  u64 row[8];
  u32 partition[8], place[8];
  UNROLL for (int i = 0; i < 8; i++) {
    row[i] = rows[blockIdx.x * 2048 + i * 256 + threadIdx.x];
    partition[i] = scramble(row[i] >> 32) % 256;
    place[i] = atomicAdd(&counts[partition[i]], 1);
  }
  __syncthreads();
  bases[threadIdx.x] = atomicAdd(&sizes[threadIdx.x], counts[threadIdx.x]);
  __syncthreads();
  UNROLL for (int i = 0; i < 8; i++) {
    u32 at = bases[partition[i]] + place[i];
    if (at < capacity) partitions[partition[i] * capacity + at] = row[i];
  }
}

// A HyperLogLog sketch of 4,096 registers, built in each block and then merged.
KERNEL count_distinct(const u64* __restrict__ keys, int* sketch, int count) {
  __shared__ int local[4096];
  for (int i = threadIdx.x; i < 4096; i += blockDim.x) local[i] = 0;
  __syncthreads();
  for (int i = GID; i < count; i += THREADS) {
    u64 h = keys[i] * 0x9e3779b97f4a7c15;
    h = (h ^ h >> 32) * 0xd1342543de82ef95;
    atomicMax(&local[h >> 52], __clzll(h << 12 | 1 << 11) + 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 4096; i += blockDim.x)
    if (local[i]) atomicMax(&sketch[i], local[i]);
}

// Refines a spatial join: each thread counts the edges of its candidate polygon that a ray from its point crosses.
KERNEL point_in_polygon(const int2* points, const int* candidates, const int* starts, const int2* __restrict__ vertices,
                        u8* inside) {
  int2 p = points[GID];
  int start = starts[candidates[GID]], end = starts[candidates[GID] + 1];
  int2 a = vertices[end - 1];
  bool odd = false;
  for (int i = start; i < end; i++) {
    int2 b = vertices[i];
    if ((a.y > p.y) != (b.y > p.y)) {
      long long side = (long long)(b.x - a.x) * (p.y - a.y) - (long long)(p.x - a.x) * (b.y - a.y);
      odd ^= (side > 0) == (b.y > a.y);
    }
    a = b;
  }
  inside[GID] = odd;
}

// Each thread escapes one string for JSON, into a slot of six times its length.
KERNEL escape_json(const int* starts, const u8* __restrict__ text, u8* __restrict__ out, int* lengths) {
  int start = starts[GID], end = starts[GID + 1], at = 6 * start;
  for (int i = start; i < end; i++) {
    u8 c = text[i];
    if (c == '"' || c == '\\' || c == '\n') {
      out[at++] = '\\', out[at++] = c == '\n' ? 'n' : c;
    } else if (c < ' ') {
      out[at++] = '\\', out[at++] = 'u', out[at++] = '0', out[at++] = '0';
      out[at++] = '0' + c / 16, out[at++] = c % 16 + (c % 16 < 10 ? '0' : 'a' - 10);
    } else {
      out[at++] = c;
    }
  }
  lengths[GID] = at - 6 * start;
}

// A warp decompresses one chunk. Each sequence is 1 to 32 literals, then a copy of up to 32 bytes of earlier output.
KERNEL lz_expand(const uchar2* __restrict__ runs, const u16* __restrict__ distances, const u8* __restrict__ literals,
                 u8* out, int* lengths, int sequences) {
  int first = WARP * sequences, lane = LANE, at = 0;
  literals += first * 32, out += first * 64;
  for (int s = first; s < first + sequences; s++) {
    uchar2 run = runs[s];
    if (lane < run.x) out[at + lane] = literals[lane];
    at += run.x, literals += run.x;
    __syncwarp();
    int distance = min(int(distances[s]), at);
    if (lane < run.y) out[at + lane] = out[at - distance + (distance < run.y ? lane % distance : lane)];
    at += run.y;
  }
  if (lane == 0) lengths[WARP] = at;
}

// A block signs one document for near-duplicate search: a thread keeps the least of its hash over all token triples.
KERNEL min_hash(const int* starts, const u16* __restrict__ tokens, const uint2* hashes, u32* signatures) {
  constexpr u32 PRIME = 4294967291;
  uint2 h = hashes[threadIdx.x];
  int start = starts[blockIdx.x], end = starts[blockIdx.x + 1];
  u32 least = ALL;
  for (int i = start; i + 2 < end; i++) {
    u32 shingle = (tokens[i] * 40503u + tokens[i + 1]) * 40503u + tokens[i + 2];
    least = min(least, u32((u64(h.x) * shingle + h.y) % PRIME));
  }
  signatures[GID] = least;
}

// Vector search by product quantisation: a vector's distance from the query is a sum of 32 entries of a table.
KERNEL code_distances(const uint4* __restrict__ codes, const float* table, float* distances, int count) {
  __shared__ float near[32 * 256];
  for (int i = threadIdx.x; i < 32 * 256; i += blockDim.x) near[i] = table[i];
  __syncthreads();
  for (int v = GID; v < count; v += THREADS) {
    uint4 a = codes[2 * v], b = codes[2 * v + 1];
    u32 words[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
    float sum = 0;
    UNROLL for (int i = 0; i < 32; i++) sum += near[i * 256 + (words[i / 4] >> i % 4 * 8 & 255)];
    distances[v] = sum;
  }
}

// Doubles four elements of GF(256).
__device__ u32 twice(u32 x) { return (x & 0x7f7f7f7f) << 1 ^ (x >> 7 & 0x01010101) * 0x1d; }

// The two parity stripes of RAID 6.
KERNEL erasure_code(const uint4* __restrict__ data, uint4* p_stripe, uint4* q_stripe, int disks) {
  uint4 p = {}, q = {};
  for (int disk = disks - 1; disk >= 0; disk--) {
    uint4 d = data[disk * THREADS + GID];
    p = {p.x ^ d.x, p.y ^ d.y, p.z ^ d.z, p.w ^ d.w};
    q = {twice(q.x) ^ d.x, twice(q.y) ^ d.y, twice(q.z) ^ d.z, twice(q.w) ^ d.w};
  }
  p_stripe[GID] = p, q_stripe[GID] = q;
}
