// nvcc -arch=sm_90 -ptx shared_atomics.cu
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
