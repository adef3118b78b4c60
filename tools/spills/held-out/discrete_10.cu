// Integer kernels: SM3, long division, warp sorting, profile HMM, Murmur3, LZ77 matching, intervals and Wireworld.
#include <stdint.h>

extern "C" __global__ void column_min_max(const int* __restrict__ x, size_t n, int* bounds)
{
    int lo = INT32_MAX, hi = INT32_MIN;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        lo = min(lo, x[i]);
        hi = max(hi, x[i]);
    }
    atomicMin(bounds, lo);
    atomicMax(bounds + 1, hi);
}

extern "C" __global__ void reverse_complement_packed(const uint32_t* in, uint32_t* out, int words)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= words) return;
    uint32_t r = __brev(~in[i]);
    out[words - 1 - i] = (r & 0x55555555) << 1 | (r >> 1 & 0x55555555);
}

extern "C" __global__ void fenwick_prefix_queries(const long long* tree, const int* ends, long long* sums, int m)
{
    int q = blockIdx.x * blockDim.x + threadIdx.x;
    if (q >= m) return;
    long long s = 0;
    for (int i = ends[q]; i > 0; i &= i - 1) s += tree[i];
    sums[q] = s;
}

static __device__ __forceinline__ uint32_t rotl32(uint32_t x, int r) { return __funnelshift_l(x, x, r); }

extern "C" __global__ void murmur3_partition_rows(const uint8_t* bytes, const int* offsets, int rows, uint32_t seed,
                                                  int partitions, int* target, int* sizes)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows) return;
    const uint8_t* p = bytes + offsets[r];
    int len = offsets[r + 1] - offsets[r];
    uint32_t h = seed, k;
    for (int i = 0; i < len / 4; ++i, p += 4) {
        k = p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24;
        h ^= rotl32(k * 0xcc9e2d51, 15) * 0x1b873593;
        h = rotl32(h, 13) * 5 + 0xe6546b64;
    }
    k = 0;
    switch (len & 3) {
    case 3: k |= p[2] << 16;
    case 2: k |= p[1] << 8;
    case 1: h ^= rotl32((k | p[0]) * 0xcc9e2d51, 15) * 0x1b873593;
    }
    h ^= len;
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    target[r] = (h ^ h >> 16) % partitions;
    atomicAdd(&sizes[target[r]], 1);
}

extern "C" __global__ void lz77_longest_match(const uint8_t* __restrict__ text, const int* __restrict__ chain, int n,
                                              int maxProbes, int niceLength, ushort2* match)
{
    int pos = blockIdx.x * blockDim.x + threadIdx.x;
    if (pos >= n) return;
    int limit = min(258, n - pos), bestLen = 2, bestDist = 0;
    for (int cand = chain[pos]; cand >= 0 && pos - cand <= 32768 && maxProbes-- > 0; cand = chain[cand]) {
        if (bestLen >= limit) break;
        if (text[cand + bestLen] != text[pos + bestLen]) continue;
        int len = 0;
        while (len < limit && text[cand + len] == text[pos + len]) ++len;
        if (len > bestLen) {
            bestLen = len;
            bestDist = pos - cand;
            if (len >= niceLength) break;
        }
    }
    match[pos] = bestDist ? make_ushort2(bestLen, bestDist) : make_ushort2(1, 0);
}

enum Wire : uint8_t { Empty, Head, Tail, Copper };

extern "C" __global__ void wireworld_generation(const Wire* cur, Wire* next, int width, int height, size_t pitch)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    Wire cell = cur[y * pitch + x];
    if (cell == Head) {
        cell = Tail;
    } else if (cell == Tail) {
        cell = Copper;
    } else if (cell == Copper) {
        int heads = 0;
        for (int v = y - 1; v <= y + 1; ++v)
            for (int u = x - 1; u <= x + 1; ++u)
                if (u >= 0 && v >= 0 && u < width && v < height) heads += cur[v * pitch + u] == Head;
        if (heads == 1 || heads == 2) cell = Head;
    }
    next[y * pitch + x] = cell;
}

struct IntervalNode { int begin, end, maxEnd, left, right, weight; };

extern "C" __global__ void interval_overlap_join(const IntervalNode* __restrict__ tree, const int2* queries, int n,
                                                 int* counts, long long* coverage)
{
    int q = blockIdx.x * blockDim.x + threadIdx.x;
    if (q >= n) return;
    int2 range = queries[q];
    int stack[40], top = 0, count = 0;
    long long covered = 0;
    stack[top++] = 0;
    while (top) {
        IntervalNode node = tree[stack[--top]];
        if (node.maxEnd <= range.x) continue;
        if (node.left >= 0) stack[top++] = node.left;
        if (node.begin >= range.y) continue;
        if (node.right >= 0) stack[top++] = node.right;
        if (node.end > range.x) {
            ++count;
            covered += (long long)node.weight * (min(node.end, range.y) - max(node.begin, range.x));
        }
    }
    counts[q] = count;
    coverage[q] = covered;
}

static __device__ __forceinline__ void sm3_compress(uint32_t (&v)[8], uint32_t (&w)[68])
{
#pragma unroll
    for (int j = 16; j < 68; ++j) {
        uint32_t x = w[j - 16] ^ w[j - 9] ^ rotl32(w[j - 3], 15);
        w[j] = x ^ rotl32(x, 15) ^ rotl32(x, 23) ^ rotl32(w[j - 13], 7) ^ w[j - 6];
    }
    uint32_t a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
#pragma unroll
    for (int j = 0; j < 64; ++j) {
        uint32_t s1 = rotl32(rotl32(a, 12) + e + rotl32(j < 16 ? 0x79cc4519 : 0x7a879d8a, j % 32), 7);
        uint32_t t1 = (j < 16 ? a ^ b ^ c : (a & b) | (c & (a | b))) + d + (s1 ^ rotl32(a, 12)) + (w[j] ^ w[j + 4]);
        uint32_t t2 = (j < 16 ? e ^ f ^ g : (e & f) | (~e & g)) + h + s1 + w[j];
        d = c; c = rotl32(b, 9); b = a; a = t1;
        h = g; g = rotl32(f, 19); f = e; e = t2 ^ rotl32(t2, 9) ^ rotl32(t2, 17);
    }
    v[0] ^= a; v[1] ^= b; v[2] ^= c; v[3] ^= d; v[4] ^= e; v[5] ^= f; v[6] ^= g; v[7] ^= h;
}

extern "C" __global__ void sm3_merkle_proofs(const uint32_t* __restrict__ leaves, const uint32_t* __restrict__ paths,
                                             const uint32_t* __restrict__ index, int depth, uint32_t* roots, int n)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n) return;
    uint32_t node[8], where = index[id];
    for (int i = 0; i < 8; ++i) node[i] = leaves[id * 8 + i];
    for (int level = 0; level < depth; ++level, where >>= 1) {
        uint32_t v[8] = {0x7380166f, 0x4914b2b9, 0x172442d7, 0xda8a0600,
                         0xa96f30bc, 0x163138aa, 0xe38dee4d, 0xb0fb0e4e};
        uint32_t w[68], pad[68] = {0x80000000};
        for (int i = 0; i < 8; ++i) {
            uint32_t sibling = paths[((size_t)id * depth + level) * 8 + i];
            w[i] = where & 1 ? sibling : node[i];
            w[i + 8] = where & 1 ? node[i] : sibling;
        }
        sm3_compress(v, w);
        pad[15] = 512;
        sm3_compress(v, pad);
        for (int i = 0; i < 8; ++i) node[i] = v[i];
    }
    for (int i = 0; i < 8; ++i) roots[id * 8 + i] = node[i];
}

// Divisors have their top bit set.
extern "C" __global__ void long_divide_by_640(const uint32_t* numerators, int limbs, const uint32_t* divisors,
                                              uint32_t* quotients, uint32_t* remainders, int n)
{
    constexpr int N = 20;
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n) return;
    uint32_t d[N], r[N + 1] = {};
#pragma unroll
    for (int i = 0; i < N; ++i) d[i] = divisors[i * n + id];
    for (int pos = limbs - 1; pos >= 0; --pos) {
#pragma unroll
        for (int i = N; i > 0; --i) r[i] = r[i - 1];
        r[0] = numerators[(size_t)pos * n + id];
        uint32_t q = r[N] >= d[N - 1] ? ~0u : (uint32_t)(((uint64_t)r[N] << 32 | r[N - 1]) / d[N - 1]);
        uint64_t owed = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            owed += (uint64_t)q * d[i];
            uint32_t low = (uint32_t)owed;
            owed = (owed >> 32) + (r[i] < low);
            r[i] -= low;
        }
        for (int64_t top = (int64_t)r[N] - (int64_t)owed; top < 0; --q) {
            uint64_t carry = 0;
#pragma unroll
            for (int i = 0; i < N; ++i) {
                carry += (uint64_t)r[i] + d[i];
                r[i] = (uint32_t)carry;
                carry >>= 32;
            }
            top += carry;
        }
        quotients[(size_t)pos * n + id] = q;
    }
#pragma unroll
    for (int i = 0; i < N; ++i) remainders[i * n + id] = r[i];
}

extern "C" __global__ void warp_sort_512_u64(unsigned long long* keys, const int* offsets, int segments)
{
    int seg = (blockIdx.x * blockDim.x + threadIdx.x) >> 5, lane = threadIdx.x & 31;
    if (seg >= segments) return;
    unsigned long long* base = keys + offsets[seg];
    int len = offsets[seg + 1] - offsets[seg];
    unsigned long long k[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) k[i] = i * 32 + lane < len ? base[i * 32 + lane] : ~0ull;
    for (int size = 2; size <= 512; size <<= 1) {
        for (int gap = size >> 5; gap > 0; gap >>= 1) {
            bool keepLow = !(lane & gap) == !(lane * 16 & size);
#pragma unroll
            for (int i = 0; i < 16; ++i) {
                unsigned long long other = __shfl_xor_sync(~0u, k[i], gap);
                if ((other < k[i]) == keepLow) k[i] = other;
            }
        }
#pragma unroll
        for (int step = 3; step >= 0; --step) {
            int gap = 1 << step;
            if (gap >= size) continue;
#pragma unroll
            for (int i = 0; i < 16; ++i) {
                if (i & gap) continue;
                unsigned long long a = k[i], b = k[i | gap];
                bool flip = (a > b) == !((lane * 16 + i) & size);
                k[i] = flip ? b : a;
                k[i | gap] = flip ? a : b;
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 16; ++i)
        if (lane * 16 + i < len) base[lane * 16 + i] = k[i];
}

struct Transitions { int mm, im, dm, mi, ii, md, dd, entry; };
__constant__ Transitions motif[24];

extern "C" __global__ void profile_hmm_viterbi(const uint8_t* __restrict__ residues, const size_t* __restrict__ starts,
                                               const short* __restrict__ emissions, int2* hits, int sequences)
{
    constexpr int L = 24, NEG = -100000000;
    __shared__ short emit[L][32];
    for (int i = threadIdx.x; i < L * 32; i += blockDim.x) emit[i / 32][i % 32] = emissions[i];
    __syncthreads();
    for (int s = blockIdx.x * blockDim.x + threadIdx.x; s < sequences; s += gridDim.x * blockDim.x) {
        int M[L], I[L], D[L];
#pragma unroll
        for (int k = 0; k < L; ++k) M[k] = I[k] = D[k] = NEG;
        int2 best = make_int2(NEG, -1);
        int len = (int)(starts[s + 1] - starts[s]);
        for (int p = 0; p < len; ++p) {
            int aa = residues[starts[s] + p], into = NEG, del = NEG, rowBest = NEG;
#pragma unroll
            for (int k = 0; k < L; ++k) {
                const Transitions& t = motif[k];
                int m = max(into, t.entry) + emit[k][aa];
                into = max(max(M[k] + t.mm, I[k] + t.im), D[k] + t.dm);
                I[k] = max(M[k] + t.mi, I[k] + t.ii);
                M[k] = m;
                D[k] = del;
                del = max(m + t.md, del + t.dd);
                rowBest = max(rowBest, m);
            }
            if (rowBest > best.x) best = make_int2(rowBest, p);
        }
        hits[s] = best;
    }
}
