// Copies and fills of every shape, and variables that are reached by their symbols.
#include "common.h"

__device__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__constant__ int weights[8] = {10, 20, 30, 40, 50, 60, 70, 80};
__device__ int *third = &table[2];

__global__ void weigh(int *out) { out[threadIdx.x] = table[threadIdx.x] * weights[threadIdx.x] + *third; }

__global__ void add_row_number(char *rows, size_t pitch) {
  ((int *)(rows + threadIdx.y * pitch))[threadIdx.x] += 100 * threadIdx.y;
}

int numbers[60];

void linear() {
  int *a = device_zeros<int>(8), *b = device_zeros<int>(8), host[8] = {};
  CHECK(cudaMemcpy(a, numbers, 32, cudaMemcpyDefault));
  CHECK(cudaMemcpy(b + 2, a + 4, 16, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemset((char *)b + 1, 0x301, 2));
  CHECK(cudaMemcpy(host, b, 32, cudaMemcpyDefault));
  print_host("linear", host, 8);
  CHECK(cudaMemcpy(host, numbers + 20, 8, cudaMemcpyHostToHost));
  print_host("host to host", host, 8);

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMemsetAsync(a, 0xff, 32, stream));
  CHECK(cudaMemcpyAsync(a + 1, numbers + 30, 12, cudaMemcpyHostToDevice, stream));
  CHECK(cudaMemcpyAsync(b, a, 24, cudaMemcpyDefault, stream));
  CHECK(cudaMemcpyAsync(host, b, 32, cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_host("asynchronous", host, 8);
  VALUE((size_t)a % 256), VALUE((size_t)b % 256);
}

void pitched() {
  char *rows;
  size_t pitch;
  const size_t widths[] = {1, 512, 513, 5000};
  for (size_t width : widths) {
    CHECK(cudaMallocPitch(&rows, &pitch, width, 3));
    printf("width %zu has pitch %zu\n", width, pitch);
    CHECK(cudaFree(rows));
  }
  int host[24] = {};
  CHECK(cudaMallocPitch(&rows, &pitch, 20, 4));
  CHECK(cudaMemcpy2D(rows, pitch, numbers, 40, 20, 4, cudaMemcpyHostToDevice));
  add_row_number<<<1, dim3(5, 4)>>>(rows, pitch);
  CHECK(cudaMemset2D(rows + pitch + 4, pitch, 0, 8, 2));
  CHECK(cudaMemcpy2DAsync(rows + 16, pitch, rows, pitch, 4, 3, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy2D(host, 24, rows, pitch, 20, 4, cudaMemcpyDefault));
  print_host("2D", host, 24);
  SHOW(cudaMemcpy2D(rows, pitch, numbers, 16, 20, 4, cudaMemcpyHostToDevice));
}

void volume() {
  cudaExtent whole = make_cudaExtent(20, 4, 3);
  cudaPitchedPtr box;
  CHECK(cudaMalloc3D(&box, whole));
  VALUE(box.pitch), VALUE(box.xsize), VALUE(box.ysize);
  CHECK(cudaMemset3D(box, 0xff, whole));
  CHECK(cudaMemset3DAsync(box, 0, make_cudaExtent(4, 2, 2)));

  cudaMemcpy3DParms in = {};
  in.srcPtr = make_cudaPitchedPtr(numbers, 20, 20, 4);
  in.srcPos = make_cudaPos(4, 0, 0);
  in.dstPtr = box;
  in.dstPos = make_cudaPos(8, 1, 1);
  in.extent = make_cudaExtent(12, 2, 2);
  in.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&in));

  int host[60] = {};
  cudaMemcpy3DParms out = {};
  out.srcPtr = box;
  out.dstPtr = make_cudaPitchedPtr(host, 20, 20, 4);
  out.extent = whole;
  out.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3DAsync(&out));
  CHECK(cudaDeviceSynchronize());
  for (int z = 0; z < 3; z++) print_host("slice", host + 20 * z, 20);
}

void symbols() {
  int *out = device_zeros<int>(8), *address = nullptr, host[8] = {};
  weigh<<<1, 8>>>(out);
  print_device("initial values", out, 8);
  CHECK(cudaMemcpyToSymbol(table, numbers + 50, 8, 8));
  CHECK(cudaMemcpyToSymbolAsync(weights, out, 8, 24, cudaMemcpyDeviceToDevice));
  weigh<<<1, 8>>>(out);
  print_device("changed values", out, 8);
  CHECK(cudaMemcpyFromSymbol(host, weights, 16, 16));
  CHECK(cudaMemcpyFromSymbolAsync(host + 4, table, 16, 4));
  CHECK(cudaDeviceSynchronize());
  print_host("from symbols", host, 8);

  size_t size = 0;
  CHECK(cudaGetSymbolSize(&size, weights));
  VALUE(size);
  CHECK(cudaGetSymbolAddress((void **)&address, table));
  print_device("table by address", address, 8);
  CHECK(cudaGetSymbolAddress((void **)&address, weights));
  CHECK(cudaMemset(address, 0, 8));
  weigh<<<1, 8>>>(out);
  print_device("weights cleared by address", out, 8);
  SHOW(cudaMemcpyToSymbol(table, numbers, 16, 20));
  SHOW(cudaMemcpyToSymbol(table, numbers, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(host, numbers, 4));
  SHOW(cudaGetSymbolSize(&size, numbers));
}

int main() {
  for (int i = 0; i < 60; i++) numbers[i] = i + 1;
  linear();
  pitched();
  volume();
  symbols();
}
