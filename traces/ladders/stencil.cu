// A 5 x 5 binomial blur. Rows of the input have `width` + 32 elements, and there are 4 more of them than of the output's.

template <class Weight> __device__ float blurred(const float *in, int width, int row, int column) {
  const Weight taps[5] = {0.0625, 0.25, 0.375, 0.25, 0.0625};
  float sum = 0;
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 5; j++) sum += taps[i] * taps[j] * in[(row + i) * (width + 32) + column + j];
  return sum;
}

extern "C" __global__ void naive(const float *in, float *out, int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  out[row * width + column] = blurred<double>(in, width, row, column);
}

extern "C" __global__ void coalesced(const float *in, float *out, int width) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, column = blockIdx.y * blockDim.x + threadIdx.x;
  out[row * width + column] = blurred<double>(in, width, row, column);
}

extern "C" __global__ void in_floats(const float *in, float *out, int width) {
  int row = blockIdx.x * blockDim.y + threadIdx.y, column = blockIdx.y * blockDim.x + threadIdx.x;
  out[row * width + column] = blurred<float>(in, width, row, column);
}

extern "C" __global__ void four_rows(const float *in, float *out, int width) {
  int row = 4 * (blockIdx.x * blockDim.y + threadIdx.y), column = blockIdx.y * blockDim.x + threadIdx.x;
  float sums[4];
  for (int i = 0; i < 4; i++) sums[i] = blurred<float>(in, width, row + i, column);
  for (int i = 0; i < 4; i++) out[(row + i) * width + column] = sums[i];
}
