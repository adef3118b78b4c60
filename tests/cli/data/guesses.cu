// Kernels whose first guess is wrong. guesses.ptx is `nvcc -arch=sm_90 -ptx guesses.cu`.
#include <cuda_fp16.h>
#define KERNEL extern "C" __global__ void
#define POSITION (int)(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL meet(float* data) {
    float mine = data[threadIdx.x];
    asm volatile("bar.sync 1, 512;" ::: "memory");
    data[threadIdx.x ^ 1] = mine;
}

template <int N> __device__ void reverse(int* data) {
    __shared__ int slots[N];
    slots[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = slots[N - 1 - threadIdx.x];
}
KERNEL reverse_20(int* data) { reverse<20>(data); }
KERNEL reverse_512(int* data) { reverse<512>(data); }

KERNEL ranked(float* out) {
    out[blockIdx.x * 256 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = 1;
}

KERNEL locked(int* state) {
    while (atomicCAS(state, 0, 1)) {}
    __threadfence();
    state[1 + threadIdx.x] += 1;
    __threadfence();
    atomicExch(state, 0);
}

KERNEL scale(float* out, const float* in, int rows, int columns) {
    if (POSITION < rows * columns) out[POSITION] = 2 * in[POSITION];
}

KERNEL modes(float* out, int n, int mode, int version) {
    if (mode != 3 || version != 70) return;
    if (POSITION < n) out[POSITION] = 1;
}

KERNEL between(float* out, const float* in, int first, int last) {
    float sum = 0;
    for (int k = first; k < last; k++) sum += in[k];
    out[POSITION] = sum;
}

KERNEL look_back(float* out, const float* in) { out[POSITION] = in[POSITION] - in[POSITION - 1]; }

KERNEL sparse_rows(float* out, const int* starts, const float* values) {
    float sum = 0;
    for (int k = starts[POSITION]; k < starts[POSITION + 1]; k++) sum += values[k];
    out[POSITION] = sum;
}

KERNEL rows(float* out, float** rows) {
    float sum = 0;
    for (int j = 0; j < 32; j++) sum += rows[j][POSITION];
    out[POSITION] = sum;
}

struct Captured { const float* x; int n; double* y; };
KERNEL outlined(const Captured* record) {
    if (POSITION < record->n) record->y[POSITION] = 2 * record->x[POSITION];
}
KERNEL batched(const Captured* records) {
    Captured own = records[blockIdx.x];
    if (threadIdx.x < own.n) own.y[threadIdx.x] = 2 * own.x[threadIdx.x];
}

struct Nested { int count; float** rows; };
KERNEL nested(float* out, const Nested* outer) { out[POSITION] = 2 * outer->rows[blockIdx.x][threadIdx.x]; }

struct Link { Link* next; float value; };
KERNEL list(float* out, const Link* link) {
    float sum = 0;
    for (; link; link = link->next) sum += link->value;
    out[POSITION] = sum;
}

KERNEL add_integers(int* out, const int* in) { out[POSITION] = in[POSITION] + in[POSITION + 1]; }
KERNEL add_halves(__half* out, const __half* in) { out[POSITION] = __hadd(in[POSITION], in[POSITION + 1]); }
KERNEL move_floats(float* out, const float* in) { out[POSITION] = in[POSITION]; }
KERNEL move_vectors(float4* out, const float4* in) { out[POSITION] = in[POSITION]; }
