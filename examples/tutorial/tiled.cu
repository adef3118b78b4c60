// Each block turns its tile in shared memory.
__global__ void transpose(float *out, const float *in, int n) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  float value = tile[x][y];
  out[(left + y) * n + top + x] = value;
}
