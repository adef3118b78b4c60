// What wrong calls return. With an argument (address, misaligned, trap or assert), a kernel faults in that way, and
// the program shows what each kind of call returns afterwards.
#include <assert.h>

#include "common.h"

__device__ int variable;

__global__ void store(int *to) { *to = 1; }
__global__ void __launch_bounds__(64) bounded(int *to) { *to = 2; }
__global__ void trap() { __trap(); }
__global__ void require_zero(int value) { assert(value == 0); }

int *device, host[64];
void *pointer;
cudaStream_t stream;
cudaEvent_t event;

void launches() {
  SHOW_LAUNCH(store<<<0, 1>>>(device));
  SHOW_LAUNCH(store<<<1, 0>>>(device));
  SHOW_LAUNCH(store<<<1, 1025>>>(device));
  SHOW_LAUNCH(store<<<1, dim3(32, 32, 2)>>>(device));
  SHOW_LAUNCH(store<<<1, dim3(1, 1, 65)>>>(device));
  SHOW_LAUNCH(store<<<dim3(1, 65536), 1>>>(device));
  SHOW_LAUNCH(bounded<<<1, 65>>>(device));
  SHOW_LAUNCH(store<<<1, 1, 49153>>>(device));
  print_device("no launch ran", device, 1);
  SHOW(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 232449));
  SHOW(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
  SHOW_LAUNCH(store<<<1, 1, 65537>>>(device));
  SHOW_LAUNCH(store<<<1, 1, 65536>>>(device));
  print_device("one launch ran", device, 1);
  void *arguments[] = {&device};
  SHOW(cudaLaunchKernel((const void *)launches, 1, 1, arguments, 0, 0));
}

void memory() {
  SHOW(cudaMalloc(&pointer, 1ull << 50));
  SHOW(cudaMalloc((void **)nullptr, 4));
  pointer = host;
  SHOW(cudaMalloc(&pointer, 0));
  VALUE(pointer == nullptr);
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(host));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(nullptr));
  CHECK(cudaMalloc(&pointer, 256));
  SHOW(cudaFree(pointer));
  SHOW(cudaFree(pointer));
  SHOW(cudaMemcpy(device, host, 4, (cudaMemcpyKind)7));
  SHOW(cudaMemcpy(host, host + 1, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device + 1000, 256, cudaMemcpyDeviceToHost));
  SHOW(cudaMemset(device, 0, 4097));
  SHOW(cudaMemset(nullptr, 0, 4));
}

void handles() {
  cudaEvent_t unrecorded, untimed;
  cudaStream_t other;
  float time;
  CHECK(cudaEventCreate(&unrecorded));
  CHECK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  CHECK(cudaEventRecord(event));
  CHECK(cudaEventRecord(untimed));
  CHECK(cudaDeviceSynchronize());
  SHOW(cudaEventElapsedTime(&time, event, unrecorded));
  SHOW(cudaEventElapsedTime(&time, event, untimed));
  SHOW(cudaEventElapsedTime(nullptr, event, event));
  SHOW(cudaEventQuery(unrecorded));
  SHOW(cudaEventSynchronize(unrecorded));
  SHOW(cudaStreamWaitEvent(stream, unrecorded, 0));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  SHOW(cudaEventCreateWithFlags(&untimed, 0x100));
  SHOW(cudaStreamCreateWithFlags(&other, 0x100));
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaGetDeviceCount(nullptr));
}

void last_error() {
  cudaSetDevice(99);
  cudaMalloc(&pointer, 1ull << 50);
  show("a good call after two bad ones", cudaDeviceSynchronize());
  show("peek", cudaPeekAtLastError());
  show("get", cudaGetLastError());
  show("get again", cudaGetLastError());
  const int codes[] = {0, 1, 2, 9, 13, 21, 98, 100, 101, 400, 600, 700, 701, 710, 716, 719, 720, 801, 900, 999, 1023};
  for (int code : codes) {
    printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
  }
}

void fault(const char *kind) {
  if (!strcmp(kind, "address")) store<<<1, 1>>>((int *)0x123400000000);
  if (!strcmp(kind, "misaligned")) store<<<1, 1>>>((int *)((char *)device + 1));
  if (!strcmp(kind, "trap")) trap<<<1, 1>>>();
  if (!strcmp(kind, "assert")) require_zero<<<1, 1>>>(1);
  show("the fault", cudaDeviceSynchronize());
  show("get", cudaGetLastError());
  show("get again", cudaGetLastError());
  show("peek", cudaPeekAtLastError());
  int value;
  size_t available, total;
  cudaDeviceProp properties;
  SHOW(cudaDeviceSynchronize());
  SHOW_LAUNCH(store<<<1, 1>>>(device));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyToSymbol(variable, host, 4));
  SHOW(cudaMemset(device, 0, 4));
  SHOW(cudaMalloc(&pointer, 4));
  SHOW(cudaMallocHost(&pointer, 4));
  SHOW(cudaFree(device));
  SHOW(cudaMemGetInfo(&available, &total));
  SHOW(cudaEventRecord(event, stream));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaStreamCreate(&stream));
  SHOW(cudaGetDeviceCount(&value));
  SHOW(cudaGetDevice(&value));
  SHOW(cudaSetDevice(0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
  SHOW(cudaGetDeviceProperties(&properties, 0));
  SHOW(cudaDeviceReset());
}

int main(int argc, char **argv) {
  device = device_zeros<int>(1024);
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&event));
  if (argc > 1) {
    fault(argv[1]);
    return 1;
  }
  launches();
  memory();
  handles();
  last_error();
}
