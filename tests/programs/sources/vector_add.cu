// A first program: its arguments, a sum of vectors, when device printf appears, and an exit code.
#include "common.h"

__global__ void add(const float *a, const float *b, float *sum, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = a[i] + b[i];
}

__global__ void say(int number) { printf("device: message %d\n", number); }

__global__ void take_turns(const float *sum) {
  for (int turn = 0; turn < blockDim.x; turn += 24) {
    if (threadIdx.x == turn) printf("device: thread %d reads %.2f\n", turn, sum[turn]);
    __syncthreads();
  }
}

__global__ void formats() {
  int arguments = printf("device: [%5d] [%-5u] [%#x] [%lld] [%c] [%s]\n", -42, 7u, 255, -(1ll << 40), 'g', "text");
  printf("device: [%8.3f] [%e] [%g] [%+d] [100%%] after %d arguments\n", 3.14159f, 12345.678, 0.5, 3, arguments);
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) printf("argument %d: [%s]\n", i, argv[i]);
  int count = argc > 1 ? atoi(argv[1]) : 1000;
  size_t bytes = count * sizeof(float);

  float *a = (float *)malloc(bytes), *b = (float *)malloc(bytes), *sum = (float *)malloc(bytes);
  for (int i = 0; i < count; i++) a[i] = 0.25f * i, b[i] = i % 7;
  float *device_a, *device_b, *device_sum;
  CHECK(cudaMalloc(&device_a, bytes));
  CHECK(cudaMalloc(&device_b, bytes));
  CHECK(cudaMalloc(&device_sum, bytes));
  CHECK(cudaMemcpy(device_a, a, bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(device_b, b, bytes, cudaMemcpyHostToDevice));
  add<<<(count + 127) / 128, 128>>>(device_a, device_b, device_sum, count);
  SHOW(cudaGetLastError());
  CHECK(cudaMemcpy(sum, device_sum, bytes, cudaMemcpyDeviceToHost));

  int wrong = 0;
  for (int i = 0; i < count; i++) wrong += sum[i] != a[i] + b[i];
  VALUE(wrong);
  print_host("first", sum, 4);
  print_host("last", sum + count - 4, 4);

  // Nothing here flushes standard output, so the device's text must take its place in the host's buffer.
  say<<<1, 1>>>(1);
  printf("host: after the launch\n");
  CHECK(cudaDeviceSynchronize());
  printf("host: after the synchronisation\n");
  say<<<1, 1>>>(2);
  printf("host: before the copy\n");
  CHECK(cudaMemcpy(sum, device_sum, bytes, cudaMemcpyDeviceToHost));
  printf("host: after the copy\n");
  take_turns<<<1, 96>>>(device_sum);
  CHECK(cudaDeviceSynchronize());
  formats<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaFree(device_a));
  CHECK(cudaFree(device_b));
  CHECK(cudaFree(device_sum));
  printf("host: leaving with a launch that nothing waits for\n");
  say<<<1, 1>>>(3);
  return 3;
}
