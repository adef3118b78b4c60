// The device's heap and stack: blocks that outlive a launch, exhaustion, indirect calls, recursion and alloca.
#include <alloca.h>

#include "common.h"

__device__ int *rows[8];

__global__ void allocate_rows() {
  int count = threadIdx.x + 1, *row = (int *)malloc(count * sizeof(int));
  for (int i = 0; i < count; i++) row[i] = count * 10 + i;
  rows[threadIdx.x] = row;
}

__global__ void sum_and_free_rows(int *out) {
  int other = 7 - threadIdx.x, sum = 0;
  for (int i = 0; i <= other; i++) sum += rows[other][i];
  out[threadIdx.x] = (size_t)rows[other] % 16 ? -1 : sum;
  free(rows[other]);
}

// How many blocks fit is the allocator's own affair, so only bounds are shown.
__global__ void exhaust(int *out, size_t heap) {
  void *blocks[32];
  int count = 0;
  out[0] = malloc(2 * heap) == nullptr;
  while (count < 32 && (blocks[count] = malloc(heap / 16))) count++;
  out[1] = count >= 8 && count <= 16;
  while (count) free(blocks[--count]);
  void *again = malloc(heap / 16);
  out[2] = again != nullptr;
  free(again);
}

__device__ int destroyed;

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() { atomicAdd(&destroyed, 1); }
};

struct Square : Shape {
  int side;
  __device__ Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};

struct Strip : Shape {
  int *widths;
  __device__ Strip(int width) : widths(new int[2]{width, 100}) {}
  __device__ int area() const override { return widths[0] + widths[1]; }
  __device__ ~Strip() { delete[] widths; }
};

__global__ void make_shapes(Shape **shapes) {
  int i = threadIdx.x;
  shapes[i] = i % 2 ? (Shape *)new Square(i) : new Strip(i);
}

__global__ void measure_and_delete(Shape **shapes, int *out) {
  out[threadIdx.x] = shapes[threadIdx.x]->area();
  delete shapes[threadIdx.x];
}

typedef int (*Operation)(int);
__device__ int twice(int x) { return 2 * x; }
__device__ int cube(int x) { return x * x * x; }
__device__ Operation operations[2] = {twice, cube};

__global__ void apply(Operation given, int *out) { out[threadIdx.x] = given(operations[threadIdx.x % 2](threadIdx.x)); }

// Each frame holds an array that is read after the call returns.
__device__ __noinline__ unsigned descend(unsigned depth) {
  volatile unsigned frame[8];
  for (int i = 0; i < 8; i++) frame[i] = depth + i;
  unsigned below = depth ? descend(depth - 1) : 1;
  return (below * 3 + frame[below % 8]) % 10007;
}

__global__ void recurse(int *out) { out[threadIdx.x] = descend(threadIdx.x * 30); }

__global__ void scratch(int *out, int count) {
  count += threadIdx.x;
  int *squares = (int *)alloca(count * sizeof(int));
  for (int i = 0; i < count; i++) squares[i] = i * i;
  out[threadIdx.x] = squares[count - 1] + squares[count / 2];
}

int main() {
  const size_t heap = 16 << 20;
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, heap));
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
  int *out = device_zeros<int>(8), count = 0;
  allocate_rows<<<1, 8>>>();
  sum_and_free_rows<<<1, 8>>>(out);
  print_device("rows", out, 8);
  exhaust<<<1, 1>>>(out, heap);
  print_device("too large, fills up, usable again", out, 3);
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 2 * heap));

  Shape **shapes = device_zeros<Shape *>(8);
  make_shapes<<<1, 8>>>(shapes);
  measure_and_delete<<<1, 8>>>(shapes, out);
  print_device("areas", out, 8);
  CHECK(cudaMemcpyFromSymbol(&count, destroyed, sizeof count));
  printf("destroyed: %d\n", count);

  Operation on_host[2];
  CHECK(cudaMemcpyFromSymbol(on_host, operations, sizeof on_host));
  for (Operation operation : on_host) {
    apply<<<1, 6>>>(operation, out);
    print_device("through pointers", out, 6);
  }
  recurse<<<1, 4>>>(out);
  print_device("recursion", out, 4);
  scratch<<<1, 4>>>(out, 20);
  print_device("alloca", out, 4);
}
