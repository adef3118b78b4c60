// A program whose kernel reads variables that the host sets, and pointers in their initial values.
#include <cstdio>

__constant__ int scale;
__device__ int table[4] = {1, 2, 3, 4};
__device__ int* third = table + 2;

__global__ void lookup(int* out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = scale * *third;
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
    int seven = 7, *out;
    cudaMallocManaged(&out, 64 * sizeof(int));
    cudaMemcpyToSymbol(scale, &seven, sizeof seven);
    lookup<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, lookup);
    printf("%d %zu\n", out[0], attributes.sharedSizeBytes);
}
