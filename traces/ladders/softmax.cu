// The softmax of each row of `width` elements.

extern "C" __global__ void naive(const float *in, float *out, int width) {
  int start = (blockIdx.x * blockDim.x + threadIdx.x) * width;
  float most = -INFINITY, sum = 0;
  for (int i = 0; i < width; i++) most = fmaxf(most, in[start + i]);
  for (int i = 0; i < width; i++) sum += expf(in[start + i] - most);
  for (int i = 0; i < width; i++) out[start + i] = expf(in[start + i] - most) / sum;
}

__device__ float most_in_warp(float own) {
  for (int distance = 16; distance > 0; distance /= 2) own = fmaxf(own, __shfl_xor_sync(~0u, own, distance));
  return own;
}

__device__ float sum_in_warp(float own) {
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0u, own, distance);
  return own;
}

extern "C" __global__ void by_warps(const float *in, float *out, int width) {
  int start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * width, lane = threadIdx.x % 32;
  float most = -INFINITY, sum = 0;
  for (int i = lane; i < width; i += 32) most = fmaxf(most, in[start + i]);
  most = most_in_warp(most);
  for (int i = lane; i < width; i += 32) sum += expf(in[start + i] - most);
  sum = sum_in_warp(sum);
  for (int i = lane; i < width; i += 32) out[start + i] = expf(in[start + i] - most) / sum;
}

// For rows of 1,024 elements.
extern "C" __global__ void in_registers(const float *in, float *out, int width) {
  int start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * width + threadIdx.x % 32;
  float own[32], most = -INFINITY, sum = 0;
  for (int i = 0; i < 32; i++) own[i] = in[start + 32 * i];
  for (int i = 0; i < 32; i++) most = fmaxf(most, own[i]);
  most = most_in_warp(most);
  for (int i = 0; i < 32; i++) sum += own[i] = expf(own[i] - most);
  sum = sum_in_warp(sum);
#pragma unroll
  for (int i = 0; i < 32; i++) out[start + 32 * i] = own[i] / sum;
}
