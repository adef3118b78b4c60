// Kernels whose figures depend on what ptxas makes of them.

// In the PTX's order it holds over 200 values.
extern "C" __global__ void tile(const float* a, const float* b, float* c, int steps) {
    __shared__ float left[64][32], right[32][64];
    float sum[4][4] = {};
    int t = threadIdx.x, row = t / 16 * 4, column = t % 16 * 4;
    for (int s = 0; s < steps; s++) {
        for (int i = 0; i < 8; i++) {
            (&left[0][0])[i * 256 + t] = a[s * 2048 + i * 256 + t];
            (&right[0][0])[i * 256 + t] = b[s * 2048 + i * 256 + t];
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int j = 0; j < 4; j++)
#pragma unroll
                for (int k = 0; k < 32; k++) sum[i][j] += left[row + i][k] * right[k][column + j];
        __syncthreads();
    }
    for (int i = 0; i < 16; i++) c[i * 256 + t] = sum[i / 4][i % 4];
}

// 128 accumulators a thread under bounds that allow 128 registers.
__global__ void __launch_bounds__(128, 4) wide(float* out, const float* in, int n) {
    __shared__ float a[16][128], b[16][128];
    float s[8][16] = {};
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < 16; k++) a[k][threadIdx.x] = b[k][127 - threadIdx.x] = in[(i * 16 + k) * 128 + threadIdx.x];
        __syncthreads();
        for (unsigned k = 0; k < 16; k++)
            for (int r = 0; r < 8; r++)
                for (int c = 0; c < 16; c++) s[r][c] += a[k][threadIdx.x / 8 * 8 + r] * b[k][threadIdx.x % 8 * 16 + c];
        __syncthreads();
    }
    for (int r = 0; r < 8; r++)
        for (int c = 0; c < 16; c++) out[(r * 16 + c) * 128 + threadIdx.x] = s[r][c];
}

// An addition of 1 whose result is not used.
extern "C" __global__ void histogram(int* out, const int* bin) {
    __shared__ int counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&counts[bin[threadIdx.x]], 1);
    __syncthreads();
    out[threadIdx.x] = counts[threadIdx.x];
}

// A small array with an index that only the run knows.
extern "C" __global__ void choose(float* data, const int* which) {
    float options[8];
    for (int i = 0; i < 8; i++) options[i] = data[i * 32 + threadIdx.x];
    data[threadIdx.x] = options[which[threadIdx.x]];
}

// Half of each vector is never used.
extern "C" __global__ void planar_sum(const float4* points, float* out) {
    float4 p = points[threadIdx.x];
    out[threadIdx.x] = p.x + p.y;
}

// 48 live accumulators, under launch bounds that allow 255 registers.
__global__ void __launch_bounds__(128) acc(float* out, const float* in, int n) {
    float a[48];
#pragma unroll
    for (int j = 0; j < 48; j++) a[j] = j;
    for (int i = 0; i < n; i++) {
        float x = in[i * 128 + threadIdx.x];
#pragma unroll
        for (int j = 0; j < 48; j++) a[j] = a[j] * x + a[(j + 1) % 48];
    }
#pragma unroll
    for (int j = 0; j < 48; j++) out[(blockIdx.x * 48 + j) * 128 + threadIdx.x] = a[j];
}

// The chip has no shared atomic for floats.
template <class T> __device__ void accumulate(T* out, const int* bin, T weight, int rounds) {
    __shared__ T bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    int mine = bin[threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < rounds; i++) atomicAdd(&bins[(mine + i) & 255], weight);
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x];
}
extern "C" __global__ void with_int(int* out, const int* bin, int weight, int rounds) { accumulate(out, bin, weight, rounds); }
extern "C" __global__ void with_float(float* out, const int* bin, float weight, int rounds) { accumulate(out, bin, weight, rounds); }

// An array, spills under a cap, and a function that saves registers.
__device__ __noinline__ int nested(int n) { return n < 2 ? n : nested(n - 1) * 3 + nested(n - 2); }
extern "C" __global__ void frames(int* data, int n) {
    int table[128], live[40];
    for (int i = 0; i < n; i++) table[data[i] % 128] = i;
#pragma unroll
    for (int i = 0; i < 40; i++) live[i] = data[i * 32 + threadIdx.x];
    int sum = nested(n) + table[data[threadIdx.x] % 128];
#pragma unroll
    for (int i = 0; i < 80; i++) sum = sum * live[i % 40] + i;
    data[threadIdx.x] = sum;
}

// ptxas folds the changes of sign into the products' operands.
extern "C" __global__ void signed_products(const float *in, float *out) {
  float a = -in[0], b = fabsf(in[1]), c[4] = {};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%8}, {%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(__float_as_uint(a)), "r"(__float_as_uint(-in[2])), "r"(__float_as_uint(-in[3])),
        "r"(__float_as_uint(-in[4])), "r"(__float_as_uint(b)));
  const double *wide = reinterpret_cast<const double *>(out + 2);
  double d[2] = {-wide[0], -wide[1]};
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(d[0]), "+d"(d[1])
      : "d"(-double(in[0])), "d"(fabs(double(in[1]))));
  if (threadIdx.x == 0) printf("%g %g\n", c[0], d[0] + d[1]);
}
