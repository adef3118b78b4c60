// Integer kernels: Threefry, number-theoretic transform, time warping, rANS, spanning trees, CSV parsing, sieving.
#include <stdint.h>

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;

static __device__ __forceinline__ int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void joint_histogram(const u8 *a, const u8 *b, int n, int shift, u32 *bins)
{
    int side = 256 >> shift;
    for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[(a[i] >> shift) * side + (b[i] >> shift)], 1u);
}

extern "C" __global__ void validity_mask_less(const int64_t *col, const u32 *valid, int64_t bound, u32 *mask, int n)
{
    int i = thread_id();
    u32 bits = __ballot_sync(~0u, i < n && col[i] < bound);
    if (i < n && i % 32 == 0) mask[i / 32] = valid ? bits & valid[i / 32] : bits;
}

extern "C" __global__ void batch_gcd_u64(const u64 *x, const u64 *y, u64 *g, int n)
{
    int i = thread_id();
    if (i >= n) return;
    u64 a = x[i], b = y[i];
    while (b) { u64 r = a % b; a = b; b = r; }
    g[i] = a;
}

extern "C" __global__ void boruvka_lightest_edge(const int *row, const int *col, const u32 *weight, const int *comp,
                                                 unsigned long long *lightest, int n)
{
    int v = thread_id() / 16, sub = threadIdx.x % 16, mine = -1;
    unsigned long long best = ~0ull;
    if (v < n) {
        mine = comp[v];
        for (int e = row[v] + sub; e < row[v + 1]; e += 16) {
            if (comp[col[e]] == mine) continue;
            best = min(best, (unsigned long long)weight[e] << 32 | (u32)e);
        }
    }
#pragma unroll
    for (int d = 8; d; d >>= 1) best = min(best, __shfl_xor_sync(~0u, best, d, 16));
    if (sub == 0 && best != ~0ull && best < lightest[mine]) atomicMin(&lightest[mine], best);
}

extern "C" __global__ void csv_parse_decimals(const char *text, const u32 *line_start, int lines, int columns,
                                              int scale, int64_t *cells, u8 *errors)
{
    int line = thread_id();
    if (line >= lines) return;
    const char *p = text + line_start[line], *end = text + line_start[line + 1];
    bool bad = false;
    for (int c = 0; c < columns; ++c, ++p) {
        while (p < end && *p == ' ') ++p;
        bool negative = p < end && *p == '-';
        p += negative;
        int64_t value = 0;
        int decimals = -1;
        for (; p < end && *p != ',' && *p != '\n'; ++p) {
            u32 digit = *p - '0';
            if (*p == '.' && decimals < 0) decimals = 0;
            else if (digit > 9 || value > INT64_MAX / 10 - 1) bad = true;
            else if (decimals < scale) { value = value * 10 + digit; decimals += decimals >= 0; }
        }
        for (int d = max(decimals, 0); d < scale; ++d) value *= 10;
        cells[(size_t)c * lines + line] = negative ? -value : value;
    }
    errors[line] = bad;
}

extern "C" __global__ void segmented_sieve_count(const u32 *__restrict__ primes, int nprimes, u64 start, u32 *count)
{
    constexpr u32 SPAN = 1 << 17;
    __shared__ u32 composite[SPAN / 32];
    u64 low = start + (u64)blockIdx.x * SPAN;
    for (int i = threadIdx.x; i < SPAN / 32; i += blockDim.x) composite[i] = 0;
    __syncthreads();
    for (int k = threadIdx.x; k < nprimes; k += blockDim.x) {
        u32 p = primes[k];
        u64 square = (u64)p * p;
        if (square >= low + SPAN) break;
        u32 at = square > low ? square - low : (p - low % p) % p;
        for (; at < SPAN; at += p) atomicOr(&composite[at >> 5], 1u << (at & 31));
    }
    __syncthreads();
    u32 found = 0;
    for (int i = threadIdx.x; i < SPAN / 32; i += blockDim.x) found += __popc(~composite[i]);
    found = __reduce_add_sync(~0u, found);
    if ((threadIdx.x & 31) == 0) atomicAdd(count, found);
}

extern "C" __global__ void merge_path_runs(const int *__restrict__ a, int na, const int *__restrict__ b, int nb,
                                           int *__restrict__ out, int per_thread)
{
    int diag = thread_id() * per_thread;
    if (diag >= na + nb) return;
    int lo = max(0, diag - nb), hi = min(diag, na);
    while (lo < hi) {
        int mid = (lo + hi) >> 1;
        if (a[mid] <= b[diag - mid - 1]) lo = mid + 1;
        else hi = mid;
    }
    int i = lo, j = diag - lo, stop = min(diag + per_thread, na + nb);
    for (int k = diag; k < stop; ++k) {
        if (j >= nb || (i < na && a[i] <= b[j])) out[k] = a[i++];
        else out[k] = b[j++];
    }
}

static __device__ __forceinline__ u64 rotl(u64 x, int r) { return x << r | x >> (64 - r); }

extern "C" __global__ void threefry4x64_fill(const u64 *__restrict__ keys, u64 *out, int batches, int streams)
{
    constexpr int ROT[8][2] = {{14, 16}, {52, 57}, {23, 40}, {5, 37}, {25, 33}, {46, 12}, {58, 22}, {32, 32}};
    int s = thread_id();
    if (s >= streams) return;
    u64 k[5] = {0, 0, 0, 0, 0x1bd11bdaa9fc1a22ull};
    for (int i = 0; i < 4; ++i) { k[i] = keys[4 * s + i]; k[4] ^= k[i]; }
    for (int batch = 0; batch < batches; ++batch) {
        u64 x[4][4];
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            x[c][0] = k[0] + 4ull * batch + c;
            x[c][1] = k[1]; x[c][2] = k[2]; x[c][3] = k[3];
        }
#pragma unroll
        for (int r = 0; r < 20; ++r) {
#pragma unroll
            for (int c = 0; c < 4; ++c) {
                int p = r & 1 ? 3 : 1, q = 4 - p;
                x[c][0] += x[c][p]; x[c][p] = rotl(x[c][p], ROT[r % 8][0]) ^ x[c][0];
                x[c][2] += x[c][q]; x[c][q] = rotl(x[c][q], ROT[r % 8][1]) ^ x[c][2];
                if (r % 4 == 3) {
                    for (int i = 0; i < 4; ++i) x[c][i] += k[(r / 4 + 1 + i) % 5];
                    x[c][3] += r / 4 + 1;
                }
            }
        }
#pragma unroll
        for (int i = 0; i < 16; ++i) out[((size_t)batch * 16 + i) * streams + s] = x[i / 4][i % 4];
    }
}

struct Goldilocks {
    static constexpr u64 P = 0xffffffff00000001ull;
    u64 v;
    __device__ Goldilocks operator-(Goldilocks o) const { return {v >= o.v ? v - o.v : v - o.v + P}; }
    __device__ Goldilocks operator+(Goldilocks o) const { return *this - Goldilocks{P - o.v}; }
    __device__ Goldilocks operator*(Goldilocks o) const
    {
        u64 lo = v * o.v, hi = __umul64hi(v, o.v), t = lo - (hi >> 32);
        if (lo < hi >> 32) t -= 0xffffffffu;
        u64 m = (hi & 0xffffffffu) * 0xffffffffu, r = t + m;
        if (r < m) r += 0xffffffffu;
        return {r >= P ? r - P : r};
    }
};

extern "C" __global__ void ntt_radix16_pass(Goldilocks *data, const Goldilocks *__restrict__ roots, int log_n,
                                            int done)
{
    u32 t = thread_id();
    if (t >= 1u << (log_n - 4)) return;
    int log_gap = log_n - done - 4;
    u32 group = t >> log_gap;
    Goldilocks *p = data + ((size_t)blockIdx.y << log_n) + (group << (log_gap + 4)) + (t & ((1u << log_gap) - 1));
    Goldilocks x[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) x[i] = p[(size_t)i << log_gap];
#pragma unroll
    for (int s = 0; s < 4; ++s) {
#pragma unroll
        for (int b = 0; b < 8; ++b) {
            int half = 8 >> s, i = b / half * 2 * half + b % half;
            Goldilocks w = roots[(((1u << done) + group) << s) + b / half] * x[i + half];
            x[i + half] = x[i] - w;
            x[i] = x[i] + w;
        }
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) p[(size_t)i << log_gap] = x[i];
}

extern "C" __global__ void subsequence_dtw_warp(const short *__restrict__ queries, const short *__restrict__ signal,
                                                int length, int2 *matches)
{
    constexpr int ROWS = 24, INF = 1 << 29;
    int lane = threadIdx.x & 31, id = thread_id() >> 5;
    int q[ROWS], cost[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
        q[r] = queries[((size_t)id * 32 + lane) * ROWS + r];
        cost[r] = INF;
    }
    int corner = lane ? INF : 0, sample = 0, best = INF, best_end = -1;
    for (int step = 0; step < length + 31; ++step) {
        int above = __shfl_up_sync(~0u, cost[ROWS - 1], 1), j = step - lane;
        sample = __shfl_up_sync(~0u, sample, 1);
        if (lane == 0) {
            above = 0;
            sample = step < length ? signal[step] : 0;
        }
        if (j < 0 || j >= length) continue;
        int diag = corner;
        corner = above;
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            above = __sad(q[r], sample, min(min(diag, above), cost[r]));
            diag = cost[r];
            cost[r] = above;
        }
        if (above < best) { best = above; best_end = j; }
    }
    if (lane == 31) matches[id] = make_int2(best, best_end);
}

extern "C" __global__ void rans_decode_interleaved(const uint16_t *__restrict__ stream, const u32 *__restrict__ starts,
                                                   const u32 *__restrict__ slots, uint4 *out, int rounds, int n)
{
    __shared__ u32 table[4096];
    for (int i = threadIdx.x; i < 4096; i += blockDim.x) table[i] = slots[i];
    __syncthreads();
    int id = thread_id();
    if (id >= n) return;
    u32 state[16], pos[16];
#pragma unroll
    for (int l = 0; l < 16; ++l) {
        pos[l] = starts[id * 16 + l] + 2;
        state[l] = stream[pos[l] - 2] | (u32)stream[pos[l] - 1] << 16;
    }
    for (int r = 0; r < rounds; ++r) {
        u32 entry[16], word[4] = {};
#pragma unroll
        for (int l = 0; l < 16; ++l) entry[l] = table[state[l] & 4095];
#pragma unroll
        for (int l = 0; l < 16; ++l) {
            state[l] = ((entry[l] >> 20) + 1) * (state[l] >> 12) + (entry[l] >> 8 & 4095);
            if (state[l] < 1u << 16) state[l] = state[l] << 16 | stream[pos[l]++];
            word[l / 4] |= (entry[l] & 255) << (l % 4 * 8);
        }
        out[(size_t)id * rounds + r] = make_uint4(word[0], word[1], word[2], word[3]);
    }
}
