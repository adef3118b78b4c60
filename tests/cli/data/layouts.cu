// Shared arrays with bank conflicts, and the same with their remedies.
// layouts.ptx is `nvcc -arch=sm_90 -lineinfo -ptx layouts.cu`, with this file's folder taken out of its `.file`.
#define KERNEL extern "C" __global__ void
#define COLUMNS 128

// Four neighbouring lanes store to rows 0, 4, 8 and 12 of one column, and rows are read as float4.
template <bool SWIZZLES> __device__ void spaced_rows(float4* out) {
    __shared__ __align__(16) float t[16][COLUMNS];
    auto at = [&](int row, int column) { return &t[row][SWIZZLES ? column ^ (row / 4 % 4 * 8) : column]; };
    for (int k = 0; k < 4; k++) *at(threadIdx.x % 4 * 4 + k, threadIdx.x / 4) = k;
    __syncthreads();
    out[threadIdx.x] = *(const float4*)at(threadIdx.x / 32, threadIdx.x % 32 * 4);
}
KERNEL spaced(float4* out) { spaced_rows<false>(out); }
KERNEL spaced_swizzled(float4* out) { spaced_rows<true>(out); }

// Each lane stores to its own row, in the left half of the columns and then the right.
template <int PAD> __device__ void two_halves(double* out) {
    __shared__ double halves[32][2 * 16 + PAD];
    for (int k = 0; k < 2; k++) halves[threadIdx.x % 32][threadIdx.x / 32 + 16 * k] = k;
    __syncthreads();
    out[threadIdx.x] = halves[threadIdx.x / 32][threadIdx.x % 32];
}
KERNEL doubles(double* out) { two_halves<0>(out); }
KERNEL doubles_padded(double* out) { two_halves<1>(out); }

// Lanes go along the first of three axes.
KERNEL planes(float* out) {
    __shared__ float cube[32][2][8];
    cube[threadIdx.x % 32][threadIdx.x / 256][threadIdx.x / 32 % 8] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = cube[threadIdx.x / 16][threadIdx.x / 8 % 2][threadIdx.x % 8];
}

// It takes all 48 KB that a static array can have.
KERNEL full(float* out) {
    __shared__ float all[96][COLUMNS];
    all[threadIdx.x % 32][threadIdx.x / 32] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = all[threadIdx.x / 16][threadIdx.x % 16 + 32];
}
