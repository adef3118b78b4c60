// The sum of all elements, in blocks of 256 threads.

extern "C" __global__ void naive(const float *in, float *total) {
  atomicAdd(total, in[blockIdx.x * 256 + threadIdx.x]);
}

__device__ void add_by_tree(float own, float *total) {
  __shared__ float sums[256];
  sums[threadIdx.x] = own;
  __syncthreads();
  for (int distance = blockDim.x / 2; distance > 0; distance /= 2) {
    if (threadIdx.x < distance) sums[threadIdx.x] += sums[threadIdx.x + distance];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

extern "C" __global__ void tree(const float *in, float *total) {
  add_by_tree(in[blockIdx.x * 256 + threadIdx.x], total);
}

extern "C" __global__ void coarsened(const float *in, float *total) {
  float own = 0;
  for (int i = 0; i < 8; i++) own += in[(blockIdx.x * 8 + i) * 256 + threadIdx.x];
  add_by_tree(own, total);
}
