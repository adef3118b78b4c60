// Integer kernels: MD5, Hamming top-k, wide multiplication, Viterbi decoding, cuckoo hashing, k-mers and SSSP.
#include <stdint.h>

#define FULL 0xffffffffu
#define GID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void delta_zigzag_encode(const int32_t *__restrict__ in, uint32_t *__restrict__ out, unsigned n)
{
    unsigned i = GID;
    if (i >= n) return;
    int32_t d = in[i] - (i ? in[i - 1] : 0);
    out[i] = ((uint32_t)d << 1) ^ (d >> 31);
}

extern "C" __global__ void list_rank_jump(const int2 *in, int2 *out, int n)
{
    int i = GID;
    if (i >= n) return;
    int2 me = in[i];
    if (me.x >= 0) {
        int2 succ = in[me.x];
        me = make_int2(succ.x, me.y + succ.y);
    }
    out[i] = me;
}

extern "C" __global__ void bloom_add_keys(const uint64_t *keys, int n, unsigned *bits, unsigned nbits, int hashes)
{
    int i = GID;
    if (i >= n) return;
    uint64_t h = keys[i] * 0x9e3779b97f4a7c15ull;
    unsigned a = h >> 32, b = (unsigned)(h >> 11) | 1;
    for (int k = 0; k < hashes; k++, a += b) {
        unsigned bit = __umulhi(a, nbits);
        atomicOr(&bits[bit / 32], 1u << bit % 32);
    }
}

struct cuckoo_params { uint2 coef[4]; unsigned size, stash_size; int max_kicks; };

static __device__ unsigned cuckoo_slot(uint2 c, unsigned key, unsigned size)
{
    return (unsigned)(((uint64_t)c.x * key + c.y) % 4294967291u) % size;
}

extern "C" __global__ void cuckoo_build(unsigned long long *table, cuckoo_params p, const unsigned *keys,
                                        const unsigned *vals, int n, int *failures)
{
    int i = GID;
    if (i >= n) return;
    unsigned long long entry = (unsigned long long)keys[i] << 32 | vals[i];
    unsigned slot = cuckoo_slot(p.coef[0], keys[i], p.size);
    for (int kick = 0; kick < p.max_kicks; kick++) {
        entry = atomicExch(&table[slot], entry);
        if (entry == ~0ull) return;
        unsigned h[4];
        for (int k = 0; k < 4; k++) h[k] = cuckoo_slot(p.coef[k], entry >> 32, p.size);
        slot = slot == h[0] ? h[1] : slot == h[1] ? h[2] : slot == h[2] ? h[3] : h[0];
    }
    slot = p.size + (unsigned)(entry >> 32) % p.stash_size;
    if (atomicCAS(&table[slot], ~0ull, entry) != ~0ull) atomicAdd(failures, 1);
}

extern "C" __global__ void count_canonical_kmers(const char *reads, const long long *offs, int nreads, int k,
                                                 unsigned *counts, int log_buckets)
{
    uint64_t mask = (1ull << 2 * k) - 1;
    for (int r = GID; r < nreads; r += gridDim.x * blockDim.x) {
        uint64_t fwd = 0, rev = 0;
        int valid = 0;
        for (long long p = offs[r]; p < offs[r + 1]; p++) {
            uint64_t code;
            switch (reads[p] & 0xdf) {
            case 'A': code = 0; break;
            case 'C': code = 1; break;
            case 'G': code = 2; break;
            case 'T': code = 3; break;
            default: valid = 0; continue;
            }
            fwd = (fwd << 2 | code) & mask;
            rev = rev >> 2 | (3 - code) << (2 * k - 2);
            if (++valid >= k)
                atomicAdd(&counts[(fwd < rev ? fwd : rev) * 0xff51afd7ed558ccdull >> (64 - log_buckets)], 1);
        }
    }
}

extern "C" __global__ void sssp_near_far(const int *row, const int2 *adj, const int *queue, int len, unsigned *dist,
                                         unsigned threshold, int *near_q, int *far_q, int *sizes, int *stamp, int iter)
{
    int q = GID / 8, sub = threadIdx.x % 8;
    if (q >= len) return;
    int u = queue[q];
    unsigned du = dist[u];
    for (int e = row[u] + sub; e < row[u + 1]; e += 8) {
        int2 arc = adj[e];
        unsigned cand = du + arc.y;
        if (cand >= dist[arc.x] || cand >= atomicMin(&dist[arc.x], cand))
            continue;
        if (cand >= threshold)
            far_q[atomicAdd(&sizes[1], 1)] = arc.x;
        else if (atomicExch(&stamp[arc.x], iter) != iter)
            near_q[atomicAdd(&sizes[0], 1)] = arc.x;
    }
}

extern "C" __global__ void compact_in_range(const int *__restrict__ column, int n, int lo, int hi, int *row_ids,
                                            int *count)
{
    __shared__ int warp_base[32];
    int i = GID, lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    bool keep = i < n && column[i] >= lo && column[i] < hi;
    unsigned votes = __ballot_sync(FULL, keep);
    if (lane == 0) warp_base[warp] = __popc(votes);
    __syncthreads();
    if (warp == 0) {
        int own = lane < blockDim.x / 32 ? warp_base[lane] : 0, sum = own, start = 0;
        for (int d = 1; d < 32; d <<= 1) {
            int t = __shfl_up_sync(FULL, sum, d);
            if (lane >= d) sum += t;
        }
        if (lane == 31) start = atomicAdd(count, sum);
        warp_base[lane] = __shfl_sync(FULL, start, 31) + sum - own;
    }
    __syncthreads();
    if (keep) row_ids[warp_base[warp] + __popc(votes & ((1u << lane) - 1))] = i;
}

__constant__ uint32_t md5_sines[64];

extern "C" __global__ void md5_two_chunks(const uint32_t *__restrict__ padded, int nblocks, uint4 *etags, int npairs)
{
    const int shifts[16] = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
    int id = GID;
    if (id >= npairs) return;
    uint4 h[2];
    h[0] = h[1] = make_uint4(0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476);
    for (int blk = 0; blk < nblocks; blk++) {
        uint32_t m[2][16];
        uint4 s[2] = {h[0], h[1]};
#pragma unroll
        for (int i = 0; i < 32; i++) m[i / 16][i % 16] = padded[((size_t)blk * 32 + i) * npairs + id];
#pragma unroll
        for (int i = 0; i < 64; i++) {
#pragma unroll
            for (int l = 0; l < 2; l++) {
                uint32_t b = s[l].y, c = s[l].z, d = s[l].w, f;
                if (i < 16) f = (d ^ (b & (c ^ d))) + m[l][i & 15];
                else if (i < 32) f = (c ^ (d & (b ^ c))) + m[l][(5 * i + 1) & 15];
                else if (i < 48) f = (b ^ c ^ d) + m[l][(3 * i + 5) & 15];
                else f = (c ^ (b | ~d)) + m[l][(7 * i) & 15];
                f += s[l].x + md5_sines[i];
                s[l] = make_uint4(d, b + __funnelshift_l(f, f, shifts[i / 16 * 4 + i % 4]), b, c);
            }
        }
        for (int l = 0; l < 2; l++) {
            h[l].x += s[l].x; h[l].y += s[l].y; h[l].z += s[l].z; h[l].w += s[l].w;
        }
    }
    etags[2 * id] = h[0];
    etags[2 * id + 1] = h[1];
}

extern "C" __global__ void hamming_top16(const uint32_t *__restrict__ queries, const uint32_t *__restrict__ base,
                                         int nq, int nbase, int2 *neighbours)
{
    __shared__ uint32_t tile[64][16];
    int q = min((int)GID, nq - 1);
    uint32_t code[16];
    int dist[16], idx[16];
#pragma unroll
    for (int i = 0; i < 16; i++) { code[i] = queries[q * 16 + i]; dist[i] = 513; idx[i] = -1; }
    for (int start = 0; start < nbase; start += 64) {
        int len = min(64, nbase - start);
        for (int i = threadIdx.x; i < len * 16; i += blockDim.x) tile[i / 16][i % 16] = base[(size_t)start * 16 + i];
        __syncthreads();
        for (int j = 0; j < len; j++) {
            int d = 0, who = start + j;
#pragma unroll
            for (int i = 0; i < 16; i++) d += __popc(code[i] ^ tile[j][i]);
            if (d >= dist[15]) continue;
#pragma unroll
            for (int i = 0; i < 16; i++) {
                if (d < dist[i]) {
                    int t = dist[i]; dist[i] = d; d = t;
                    t = idx[i]; idx[i] = who; who = t;
                }
            }
        }
        __syncthreads();
    }
    if (GID < nq)
        for (int i = 0; i < 16; i++) neighbours[q * 16 + i] = make_int2(idx[i], dist[i]);
}

extern "C" __global__ void comba_multiply_768(const uint32_t *a, const uint32_t *b, uint32_t *product, size_t n)
{
    enum { LIMBS = 24 };
    size_t id = GID;
    if (id >= n) return;
    uint32_t x[LIMBS], y[LIMBS];
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
        x[i] = a[i * n + id];
        y[i] = b[i * n + id];
    }
    uint64_t acc = 0;
#pragma unroll
    for (int col = 0; col < 2 * LIMBS - 1; col++) {
        uint32_t over = 0;
#pragma unroll
        for (int i = 0; i < LIMBS; i++) {
            int j = col - i;
            if (j < 0 || j >= LIMBS) continue;
            uint64_t p = (uint64_t)x[i] * y[j];
            acc += p;
            over += acc < p;
        }
        product[col * n + id] = (uint32_t)acc;
        acc = acc >> 32 | (uint64_t)over << 32;
    }
    product[(2 * LIMBS - 1) * n + id] = (uint32_t)acc;
}

static __device__ constexpr int parity6(int x) { return (x ^ x >> 1 ^ x >> 2 ^ x >> 3 ^ x >> 4 ^ x >> 5) & 1; }

extern "C" __global__ void viterbi_k6_frames(const char2 *__restrict__ soft, int steps, int frames,
                                             uint32_t *decisions, uint8_t *bits)
{
    int f = GID;
    if (f >= frames) return;
    int metric[32];
#pragma unroll
    for (int s = 0; s < 32; s++) metric[s] = s ? -100000 : 0;
    for (int t = 0; t < steps; t++) {
        char2 y = soft[(size_t)t * frames + f];
        int branch[4] = {y.x + y.y, y.x - y.y, y.y - y.x, -y.x - y.y}, next[32];
        uint32_t chosen = 0;
#pragma unroll
        for (int s = 0; s < 32; s++) {
            int m0 = metric[s >> 1] + branch[parity6(s & 053) * 2 + parity6(s & 075)];
            int m1 = metric[s >> 1 | 16] + branch[parity6((s | 32) & 053) * 2 + parity6((s | 32) & 075)];
            next[s] = max(m0, m1);
            chosen |= (uint32_t)(m1 > m0) << s;
        }
#pragma unroll
        for (int s = 0; s < 32; s++) metric[s] = next[s];
        decisions[(size_t)t * frames + f] = chosen;
    }
    int state = 0, best = metric[0];
#pragma unroll
    for (int s = 1; s < 32; s++)
        if (metric[s] > best) { best = metric[s]; state = s; }
    for (int t = steps - 1; t >= 0; t--) {
        bits[(size_t)t * frames + f] = state & 1;
        state = state >> 1 | (decisions[(size_t)t * frames + f] >> state & 1) << 4;
    }
}
