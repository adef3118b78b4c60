// Transposes a matrix of n x n elements, where n is a multiple of 32.

extern "C" __global__ void naive(const float *in, float *out, int n) {
  int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
  out[column * n + row] = in[row * n + column];
}

// A block of 32 x ROWS threads turns a tile of 32 x 32.
template <int ROWS, int PADDING> __device__ void through_tile(const float *in, float *out, int n) {
  __shared__ float tile[32][32 + PADDING];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 32, row = blockIdx.y * 32;
  for (int i = 0; i < 32; i += ROWS) tile[y + i][x] = in[(row + y + i) * n + column + x];
  __syncthreads();
  for (int i = 0; i < 32; i += ROWS) out[(column + y + i) * n + row + x] = tile[x][y + i];
}

extern "C" __global__ void tiled(const float *in, float *out, int n) { through_tile<32, 0>(in, out, n); }
extern "C" __global__ void padded(const float *in, float *out, int n) { through_tile<32, 1>(in, out, n); }
extern "C" __global__ void coarsened(const float *in, float *out, int n) { through_tile<8, 1>(in, out, n); }
