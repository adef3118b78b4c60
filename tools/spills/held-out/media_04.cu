// Frame difference, histogram, motion search, mixing, resampling, beams; culling, tetrahedra; drawdown, yield, PDE.
#include <stdint.h>

#define GID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void motion_mask_simd(const uint32_t *cur, const uint32_t *prev, uint32_t *mask,
                                            uint32_t threshold, int words) {
    const uint32_t t4 = threshold * 0x01010101u;
    for (int i = GID; i < words; i += gridDim.x * blockDim.x)
        mask[i] = __vcmpgtu4(__vabsdiffu4(cur[i], prev[i]), t4);
}

extern "C" __global__ void nco_downconvert(const char2 *iq, float2 *out, uint32_t phase0, uint32_t step, int n) {
    int i = GID;
    if (i >= n) return;
    float s, c;
    sincospif((int)(phase0 + step * i) * (1.f / 2147483648.f), &s, &c);
    char2 v = iq[i];
    out[i] = make_float2((v.x * c + v.y * s) / 128.f, (v.y * c - v.x * s) / 128.f);
}

extern "C" __global__ void max_drawdown(const float *equity, float *worst, int days, int funds) {
    int f = GID;
    if (f >= funds) return;
    float peak = equity[f], dd = 0.f;
    for (int d = 1; d < days; d++) {
        float e = equity[d * funds + f];
        peak = fmaxf(peak, e);
        dd = fmaxf(dd, 1.f - e / peak);
    }
    worst[f] = dd;
}

extern "C" __global__ void clahe_tile_lut(const uint8_t *img, size_t pitch, int tw, int th, int clip, uint8_t *lut) {
    __shared__ int hist[256], excess;
    int t = threadIdx.x;
    hist[t] = 0;
    if (t == 0) excess = 0;
    __syncthreads();
    const uint8_t *tile = img + blockIdx.y * th * pitch + blockIdx.x * tw;
    for (int i = t; i < tw * th; i += 256) atomicAdd(&hist[tile[(i / tw) * pitch + i % tw]], 1);
    __syncthreads();
    int v = hist[t];
    if (v > clip) { atomicAdd(&excess, v - clip); v = clip; }
    __syncthreads();
    v += excess / 256 + (t < excess % 256);
    for (int o = 1; o < 256; o *= 2) {
        hist[t] = v;
        __syncthreads();
        if (t >= o) v += hist[t - o];
        __syncthreads();
    }
    lut[(blockIdx.y * gridDim.x + blockIdx.x) * 256 + t] = v * 255 / (tw * th);
}

extern "C" __global__ void polyphase_resample_stereo(const float2 *__restrict__ in, long long nin,
                                                     const float *__restrict__ bank, int taps, int up, int down,
                                                     short2 *__restrict__ out, long long nout) {
    for (long long o = GID; o < nout; o += (long long)gridDim.x * blockDim.x) {
        long long at = o * down / up;
        const float *h = bank + (o * down - at * up) * taps;
        float l = 0, r = 0;
#pragma unroll 4
        for (int k = 0; k < taps; k++) {
            long long s = at + taps / 2 - k;
            if (s < 0 || s >= nin) continue;
            l += h[k] * in[s].x;
            r += h[k] * in[s].y;
        }
        out[o] = make_short2(rintf(fminf(fmaxf(l, -1), 1) * 32767), rintf(fminf(fmaxf(r, -1), 1) * 32767));
    }
}

struct Frustum { float4 plane[6]; };
extern "C" __global__ void frustum_cull_compact(Frustum fr, const float4 *centre, const float4 *extent, int n,
                                                int *visible, int *count) {
    int i = GID, lane = threadIdx.x & 31;
    bool keep = i < n;
    if (keep) {
        float4 c = centre[i], e = extent[i];
        for (int k = 0; k < 6; k++) {
            float4 p = fr.plane[k];
            float reach = e.x * fabsf(p.x) + e.y * fabsf(p.y) + e.z * fabsf(p.z);
            keep &= p.x * c.x + p.y * c.y + p.z * c.z + p.w > -reach;
        }
    }
    unsigned vote = __ballot_sync(~0u, keep);
    int base = 0;
    if (lane == 0 && vote) base = atomicAdd(count, __popc(vote));
    base = __shfl_sync(~0u, base, 0);
    if (keep) visible[base + __popc(vote & ((1u << lane) - 1))] = i;
}

struct Bond { double coupon, dirty, stub; int periods, freq; };
extern "C" __global__ void bond_yield_duration(const Bond *bonds, double2 *out, int n) {
    int i = GID;
    if (i >= n) return;
    Bond b = bonds[i];
    double y = b.coupon / 100, dur, delta;
    int it = 0;
    do {
        double v = 1 / (1 + y / b.freq), df = pow(v, b.stub), pv = 0, tw = 0;
        for (int k = 0; k < b.periods; k++, df *= v) {
            double cf = b.coupon / b.freq + (k == b.periods - 1 ? 100 : 0);
            pv += cf * df;
            tw += cf * df * (k + b.stub) / b.freq;
        }
        dur = tw * v / pv;
        delta = (pv - b.dirty) / (tw * v);
        y += delta;
    } while (fabs(delta) > 1e-12 && ++it < 30);
    out[i] = make_double2(y, dur);
}

extern "C" __global__ void motion_search_16x16(const uint8_t *__restrict__ cur, const uint8_t *__restrict__ ref,
                                               int pitch, int range, int lambda, unsigned long long *best) {
    // The reference plane is padded by more than range on every side.
    int origin = blockIdx.y * 16 * pitch + blockIdx.x * 16, side = 2 * range + 1;
    uint4 mb[16];
#pragma unroll
    for (int y = 0; y < 16; y++) mb[y] = *(const uint4 *)(cur + origin + y * pitch);
    unsigned long long mine = ~0ull;
    for (int c = threadIdx.x; c < side * side; c += blockDim.x) {
        int dx = c % side - range, dy = c / side - range, sh = (dx & 3) * 8;
        unsigned sad = lambda * (abs(dx) + abs(dy));
#pragma unroll
        for (int y = 0; y < 16; y++) {
            const uint32_t *p = (const uint32_t *)(ref + origin + (y + dy) * pitch + (dx & ~3));
            sad += __vsadu4(mb[y].x, __funnelshift_r(p[0], p[1], sh));
            sad += __vsadu4(mb[y].y, __funnelshift_r(p[1], p[2], sh));
            sad += __vsadu4(mb[y].z, __funnelshift_r(p[2], p[3], sh));
            sad += __vsadu4(mb[y].w, __funnelshift_r(p[3], p[4], sh));
        }
        mine = min(mine, (unsigned long long)sad << 32 | c);
    }
    for (int o = 16; o > 0; o /= 2) mine = min(mine, __shfl_xor_sync(~0u, mine, o));
    if (threadIdx.x % 32 == 0) atomicMin(best + blockIdx.y * gridDim.x + blockIdx.x, mine);
}

extern "C" __global__ void beamform_power_tile(const float2 *__restrict__ x, const float2 *__restrict__ steer,
                                               float *__restrict__ power, int antennas, int samples) {
    __shared__ float2 w[256][8];
    for (int i = threadIdx.x; i < antennas * 8; i += blockDim.x)
        w[i / 8][i % 8] = steer[blockIdx.y * antennas * 8 + i];
    __syncthreads();
    int t = GID * 4;
    if (t + 3 >= samples) return;
    float re[8][4] = {}, im[8][4] = {};
    for (int a = 0; a < antennas; a++) {
        float2 s[4];
        for (int k = 0; k < 4; k++) s[k] = x[(size_t)a * samples + t + k];
#pragma unroll
        for (int b = 0; b < 8; b++)
            for (int k = 0; k < 4; k++) {
                re[b][k] += w[a][b].x * s[k].x + w[a][b].y * s[k].y;
                im[b][k] += w[a][b].x * s[k].y - w[a][b].y * s[k].x;
            }
    }
#pragma unroll
    for (int b = 0; b < 8; b++) {
        float p = 1e-20f;
        for (int k = 0; k < 4; k++) p += re[b][k] * re[b][k] + im[b][k] * im[b][k];
        power[(size_t)(blockIdx.y * 8 + b) * (samples / 4) + t / 4] = 10.f * __log10f(p);
    }
}

static __device__ __forceinline__ double cofactors(const double (&m)[3][3], double (&c)[3][3]) {
#pragma unroll
    for (int k = 0; k < 9; k++) {
        int a = (k / 3 + 1) % 3, b = (k / 3 + 2) % 3, p = (k + 1) % 3, q = (k + 2) % 3;
        c[k / 3][k % 3] = m[a][p] * m[b][q] - m[a][q] * m[b][p];
    }
    return m[0][0] * c[0][0] + m[0][1] * c[0][1] + m[0][2] * c[0][2];
}
extern "C" __global__ void corotated_tet_forces(const double *x, const int4 *tets, const double *restInv,
                                                const double *volume, double mu, double lambda, double *f, int n) {
    int e = GID;
    if (e >= n) return;
    int4 t = tets[e];
    int id[3] = {t.x, t.y, t.z};
    double B[3][3], F[3][3] = {}, R[3][3], C[3][3];
    for (int k = 0; k < 9; k++) B[k / 3][k % 3] = restInv[k * n + e];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            for (int k = 0; k < 3; k++) F[i][j] += (x[3 * id[k] + i] - x[3 * t.w + i]) * B[k][j];
            R[i][j] = F[i][j];
        }
    for (int it = 0; it < 20; it++) {
        double inv = 1 / cofactors(R, C), change = 0;
#pragma unroll
        for (int k = 0; k < 9; k++) {
            double d = 0.5 * (C[k / 3][k % 3] * inv - R[k / 3][k % 3]);
            R[k / 3][k % 3] += d;
            change += d * d;
        }
        if (change < 1e-18) break;
    }
    double pressure = lambda * (cofactors(F, C) - 1), vol = volume[e];
#pragma unroll
    for (int i = 0; i < 3; i++) {
        double sum = 0;
#pragma unroll
        for (int k = 0; k < 3; k++) {
            double h = 0;
            for (int j = 0; j < 3; j++) h += (2 * mu * (F[i][j] - R[i][j]) + pressure * C[i][j]) * B[k][j];
            atomicAdd(&f[3 * id[k] + i], -vol * h);
            sum += vol * h;
        }
        atomicAdd(&f[3 * t.w + i], sum);
    }
}

extern "C" __global__ void implicit_fd_american(const float *strike, const float *sigma, const float *expiry,
                                                float r, int steps, float *grid, int n) {
    const int N = 48;
    int o = GID;
    if (o >= n) return;
    float K = strike[o], ds = 3.f * K / N, dt = expiry[o] / steps;
    float a = 0.5f * sigma[o] * sigma[o] * dt, b = 0.5f * r * dt, v[N], pivot[N];
    pivot[N - 1] = 0.f;
#pragma unroll
    for (int i = N - 2; i > 0; i--) {
        float fill = (a * i + b) * i * (a * (i + 1) - b) * (i + 1) * pivot[i + 1];
        pivot[i] = __frcp_rn(1 + 2 * a * i * i + 2 * b - fill);
    }
#pragma unroll
    for (int i = 0; i < N; i++) v[i] = fmaxf(K - i * ds, 0.f);
    for (int t = 0; t < steps; t++) {
#pragma unroll
        for (int i = N - 2; i > 0; i--) v[i] = (v[i] + (a * i + b) * i * v[i + 1]) * pivot[i];
#pragma unroll
        for (int i = 1; i < N - 1; i++) v[i] = fmaxf(v[i] + (a * i - b) * i * pivot[i] * v[i - 1], K - i * ds);
    }
#pragma unroll
    for (int i = 0; i < N; i++) grid[(size_t)i * n + o] = v[i];
}
