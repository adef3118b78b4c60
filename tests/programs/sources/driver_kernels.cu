// The fatbinary that driver.cpp loads from a file.
__device__ int offsets[4] = {100, 200, 300, 400};

extern "C" __global__ void add_offsets(int *values) { values[threadIdx.x] += offsets[threadIdx.x % 4]; }
