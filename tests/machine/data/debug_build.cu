// nvcc -arch=sm_90 -G -ptx debug_build.cu, without the debug sections.
extern "C" __global__ void chain(float* x, float* y, int n) {
    float v = x[threadIdx.x];
    for (int j = 0; j < n; j++) v = v * 0.5f + 1.0f;
    y[blockIdx.x * blockDim.x + threadIdx.x] = v;
}

extern "C" __global__ void gather(float* x, float* y, int n) {
    float v = 0;
    for (int j = 0; j < n; j++) v += x[j * 256 + threadIdx.x];
    y[blockIdx.x * blockDim.x + threadIdx.x] = v;
}

__device__ float sq(float v) { return v * v; }

extern "C" __global__ void calls(float* x, float* y, int n) {
    float v = x[threadIdx.x];
    for (int j = 0; j < n; j++) v = sq(v) + 0.1f;
    y[blockIdx.x * blockDim.x + threadIdx.x] = v;
}

extern "C" __global__ void array(float* x, float* y, int n) {
    float a[8];
    for (int j = 0; j < 8; j++) a[j] = x[j * 256 + threadIdx.x];
    for (int j = 0; j < n; j++) a[j % 8] += a[(j + 3) % 8];
    y[blockIdx.x * blockDim.x + threadIdx.x] = a[0] + a[5];
}
