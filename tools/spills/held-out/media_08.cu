// Keying, Lab, deblocking, Gaussian blur, CFAR, Viterbi; quaternions, box tests; payoffs, CDS, autocallables.
#include <stdint.h>

extern "C" __global__ void k_chroma_key(const uchar2 *uv, uint8_t *matte, float2 key, float inner, float outer, int n)
{
	int i = threadIdx.x + blockIdx.x * blockDim.x;
	if (i >= n)
		return;
	float du = uv[i].x - key.x, dv = uv[i].y - key.y;
	float t = __saturatef((sqrtf(du * du + dv * dv) - inner) / (outer - inner));
	matte[i] = 255.f * t * t * (3.f - 2.f * t);
}

extern "C" __global__ void k_spin_quaternions(float4 *rot, const float3 *omega, float half_dt, int n)
{
	int i = threadIdx.x + blockIdx.x * blockDim.x;
	if (i >= n) return;
	float4 q = rot[i];
	float x = omega[i].x * half_dt, y = omega[i].y * half_dt, z = omega[i].z * half_dt;
	float4 r = {q.x + x * q.w + y * q.z - z * q.y, q.y + y * q.w + z * q.x - x * q.z,
		    q.z + z * q.w + x * q.y - y * q.x, q.w - x * q.x - y * q.y - z * q.z};
	float s = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + r.w * r.w);
	rot[i] = make_float4(r.x * s, r.y * s, r.z * s, r.w * s);
}

extern "C" __global__ void k_antithetic_call(const float *z, float *pay, float fwd, float sd, float strike, long n)
{
	long i = threadIdx.x + (long)blockIdx.x * blockDim.x;
	if (i < n) {
		float base = fwd * expf(-0.5f * sd * sd), g = expf(sd * z[i]);
		pay[i] = 0.5f * (fmaxf(base * g - strike, 0.f) + fmaxf(base / g - strike, 0.f));
	}
}

static __device__ float to_linear(uint8_t c)
{
	float v = c / 255.f;
	return v > 0.04045f ? __powf((v + 0.055f) / 1.055f, 2.4f) : v / 12.92f;
}
static __device__ float lab_f(float t) { return t > 0.008856f ? cbrtf(t) : 7.787f * t + 16.f / 116.f; }
extern "C" __global__ void k_quantize_in_lab(const uchar4 *img, const float3 *palette, int ncol, uint8_t *idx, int n)
{
	int i = threadIdx.x + blockIdx.x * blockDim.x, pick = 0;
	if (i >= n)
		return;
	float r = to_linear(img[i].x), g = to_linear(img[i].y), b = to_linear(img[i].z), best = 1e30f;
	float fx = lab_f(0.4339f * r + 0.3762f * g + 0.1899f * b);
	float fy = lab_f(0.2126f * r + 0.7152f * g + 0.0722f * b);
	float fz = lab_f(0.0178f * r + 0.1095f * g + 0.8727f * b);
	for (int c = 0; c < ncol; c++) {
		float dl = 116 * fy - 16 - palette[c].x, da = 500 * (fx - fy) - palette[c].y;
		float db = 200 * (fy - fz) - palette[c].z, e = dl * dl + da * da + db * db;
		if (e < best) {
			best = e;
			pick = c;
		}
	}
	idx[i] = pick;
}

static __device__ int clip3(int lo, int hi, int v) { return v < lo ? lo : v > hi ? hi : v; }
extern "C" __global__ void k_deblock_rows(uint8_t *pic, int stride, int w, const uint8_t *strength, int alpha,
					  int beta, int tc0)
{
	int x = threadIdx.x + blockIdx.x * blockDim.x;
	if (x >= w)
		return;
	int bs = strength[blockIdx.y * (w / 4) + x / 4];
	uint8_t *s = pic + (blockIdx.y + 1) * 8 * stride + x;
	int p2 = s[-3 * stride], p1 = s[-2 * stride], p0 = s[-stride], q0 = s[0], q1 = s[stride], q2 = s[2 * stride];
	if (!bs || abs(p0 - q0) >= alpha || abs(p1 - p0) >= beta || abs(q1 - q0) >= beta)
		return;
	int ap = abs(p2 - p0) < beta, aq = abs(q2 - q0) < beta, mid = (p0 + q0 + 1) >> 1;
	if (bs < 4) {
		int tc = tc0 + ap + aq, d = clip3(-tc, tc, (4 * (q0 - p0) + p1 - q1 + 4) >> 3);
		s[-stride] = clip3(0, 255, p0 + d);
		s[0] = clip3(0, 255, q0 - d);
		if (ap) s[-2 * stride] = p1 + clip3(-tc0, tc0, (p2 + mid - 2 * p1) >> 1);
		if (aq) s[stride] = q1 + clip3(-tc0, tc0, (q2 + mid - 2 * q1) >> 1);
	} else {
		s[-stride] = ap ? (p2 + 2 * (p1 + p0 + q0) + q1 + 4) >> 3 : (2 * p1 + p0 + q1 + 2) >> 2;
		s[0] = aq ? (q2 + 2 * (q1 + q0 + p0) + p1 + 4) >> 3 : (2 * q1 + q0 + p1 + 2) >> 2;
		if (ap) s[-2 * stride] = (p2 + p1 + p0 + q0 + 2) >> 2;
		if (aq) s[stride] = (q2 + q1 + q0 + p0 + 2) >> 2;
	}
}

struct detection { int range, doppler; float snr; };
extern "C" __global__ void k_cfar_detect(const float *map, int gates, int guard, int train, float scale,
					 struct detection *list, int *count, int cap)
{
	int g = threadIdx.x + blockIdx.x * blockDim.x;
	const float *row = map + blockIdx.y * gates;
	if (g < guard + train || g >= gates - guard - train)
		return;
	float lead = 0, lag = 0, cell = row[g];
	for (int k = guard + 1; k <= guard + train; k++) {
		lead += row[g + k];
		lag += row[g - k];
	}
	float noise = fmaxf(lead, lag) / train;
	if (cell > scale * noise && cell >= row[g - 1] && cell > row[g + 1]) {
		int slot = atomicAdd(count, 1);
		if (slot < cap)
			list[slot] = {g, (int)blockIdx.y, 10 * log10f(cell / noise)};
	}
}

extern "C" __global__ void k_cds_par_spread(const double *hazard, const double *df, const int *quarters,
					    const float *recovery, double *spread, int names)
{
	int i = threadIdx.x + blockIdx.x * blockDim.x;
	if (i >= names)
		return;
	double alive = 1, premium = 0, protection = 0;
	for (int q = 0; q < quarters[i]; q++) {
		double dead = -alive * expm1(-0.25 * hazard[(q / 4) * names + i]);
		double mid = sqrt(df[q] * df[q + 1]);
		alive -= dead;
		premium += 0.25 * df[q + 1] * alive + 0.125 * mid * dead;
		protection += mid * dead;
	}
	spread[i] = 1e4 * (1 - recovery[i]) * protection / premium;
}

__constant__ float gauss_w[9];
extern "C" __global__ void k_gauss17_rgba_columns(const float4 *__restrict__ in, float4 *__restrict__ out, int w,
						  int h, int rows)
{
	int x = threadIdx.x + blockIdx.x * blockDim.x, y0 = blockIdx.y * rows;
	float4 win[17];
	if (x >= w)
		return;
#pragma unroll
	for (int k = 1; k < 17; k++)
		win[k] = in[clip3(0, h - 1, y0 + k - 9) * w + x];
	for (int y = y0; y < min(y0 + rows, h); y++) {
#pragma unroll
		for (int k = 0; k < 16; k++)
			win[k] = win[k + 1];
		win[16] = in[min(y + 8, h - 1) * w + x];
		float4 a = {0, 0, 0, 0};
#pragma unroll
		for (int k = 0; k < 17; k++) {
			float g = gauss_w[k < 8 ? 8 - k : k - 8];
			a.x += g * win[k].x; a.y += g * win[k].y; a.z += g * win[k].z; a.w += g * win[k].w;
		}
		out[y * w + x] = a;
	}
}

static __device__ constexpr int parity(int v) { return (v ^ v >> 1 ^ v >> 2 ^ v >> 3 ^ v >> 4 ^ v >> 5) & 1; }
extern "C" __global__ void k_viterbi_32_state(const char2 *soft, uint32_t *trellis, uint8_t *bits, int len, int n)
{
	int f = threadIdx.x + blockIdx.x * blockDim.x, metric[32];
	if (f >= n)
		return;
#pragma unroll
	for (int s = 0; s < 32; s++)
		metric[s] = s ? -100000 : 0;
	for (int t = 0; t < len; t++) {
		char2 y = soft[t * n + f];
		int next[32];
		uint32_t taken = 0;
#pragma unroll
		for (int s = 0; s < 32; s++) {
			int bm = (parity(s & 053) ? -y.x : y.x) + (parity(s & 075) ? -y.y : y.y);
			int a = metric[s >> 1] + bm, b = metric[s >> 1 | 16] - bm;
			next[s] = max(a, b);
			taken |= (uint32_t)(b > a) << s;
		}
#pragma unroll
		for (int s = 0; s < 32; s++)
			metric[s] = next[s];
		trellis[t * n + f] = taken;
	}
	for (int t = len - 1, s = 0; t >= 0; t--) {
		bits[t * n + f] = s & 1;
		s = s >> 1 | (trellis[t * n + f] >> s & 1) << 4;
	}
}

struct obb { double c[3], axis[3][3], half[3]; };
static __device__ double dot3(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
extern "C" __global__ void k_obb_separating_axis(const obb *boxes, const int2 *pairs, float4 *contact, int n)
{
	int p = threadIdx.x + blockIdx.x * blockDim.x;
	if (p >= n)
		return;
	obb a = boxes[pairs[p].x], b = boxes[pairs[p].y];
	double d[3] = {b.c[0] - a.c[0], b.c[1] - a.c[1], b.c[2] - a.c[2]}, least = 1e300;
	float3 normal = {0, 0, 0};
#pragma unroll
	for (int t = 0; t < 15; t++) {
		double l[3];
		const double *u = a.axis[t % 3], *v = b.axis[t < 6 ? t % 3 : t / 3 - 2];
#pragma unroll
		for (int k = 0; k < 3; k++)
			l[k] = t < 3 ? u[k] : t < 6 ? v[k] :
			       u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3];
		double len2 = t < 6 ? 1.0 : dot3(l, l), gap = dot3(d, l), depth = -fabs(gap);
		if (len2 < 1e-12)
			continue;
		for (int k = 0; k < 3; k++)
			depth += a.half[k] * fabs(dot3(a.axis[k], l)) + b.half[k] * fabs(dot3(b.axis[k], l));
		if (depth < 0) {
			contact[p] = make_float4(0, 0, 0, -1);
			return;
		}
		double s = rsqrt(len2);
		if (depth * s < least) {
			least = depth * s;
			s = copysign(s, gap);
			normal = make_float3(l[0] * s, l[1] * s, l[2] * s);
		}
	}
	contact[p] = make_float4(normal.x, normal.y, normal.z, least);
}

struct note { float call_level, knock_in, coupon, rate, dt, beta[5]; int dates, substeps; };
extern "C" __global__ void k_autocall_bumped(note nt, const float *__restrict__ z, const float *__restrict__ lvol,
					     float *pv, int paths)
{
	// Scenario 0 is the base; scenario k bumps asset k - 1 by one per cent.
	int p = threadIdx.x + blockIdx.x * blockDim.x;
	if (p >= paths)
		return;
	float x[6][5], value[6] = {0}, worst[6];
	unsigned live = 63, knocked = 0;
#pragma unroll
	for (int k = 0; k < 30; k++)
		x[k / 5][k % 5] = k / 5 == k % 5 + 1 ? 0.00995f : 0.f;
	z += p;
	for (int d = 1; d <= nt.dates && live; d++) {
		for (int s = 0; s < nt.substeps; s++, z += 6 * (size_t)paths) {
#pragma unroll
			for (int a = 0; a < 5; a++) {
				float b = nt.beta[a];
				float dw = sqrtf(nt.dt) * (b * z[0] + sqrtf(1 - b * b) * z[(a + 1) * paths]);
#pragma unroll
				for (int k = 0; k < 6; k++) {
					float v = lvol[((d - 1) * 5 + a) * 64 + clip3(0, 63, x[k][a] * 20 + 32)];
					x[k][a] += (nt.rate - 0.5f * v * v) * nt.dt + v * dw;
					if (x[k][a] < nt.knock_in)
						knocked |= 1 << k;
				}
			}
		}
		float df = expf(-nt.rate * nt.dt * nt.substeps * d);
#pragma unroll
		for (int k = 0; k < 6; k++) {
			worst[k] = fminf(fminf(fminf(x[k][0], x[k][1]), fminf(x[k][2], x[k][3])), x[k][4]);
			if (!(live >> k & 1))
				continue;
			if (worst[k] >= nt.call_level) {
				value[k] = df * (1 + nt.coupon * d);
				live &= ~(1 << k);
			} else if (d == nt.dates)
				value[k] = df * (knocked >> k & 1 ? fminf(expf(worst[k]), 1.f) : 1.f);
		}
	}
	for (int k = 0; k < 6; k++)
		pv[k * paths + p] = value[k];
}
