// Transposes an n by n matrix, one thread to an element.
__global__ void transpose(float *out, const float *in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  float value = in[y * n + x];
  out[x * n + y] = value;
}
