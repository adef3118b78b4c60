// Device code that is linked from two files, and kernels from a shared library, whose path is the argument.
#include <dlfcn.h>

#include "common.h"
#include "separate.h"

static __device__ int origin = 50;
static __device__ __noinline__ int shift(int x) { return x - origin++; }

__global__ void combine(int *out) {
  int x = threadIdx.x;
  out[x] = gcd(polynomial(x), 12) + 100 * square(x) + coefficients[0];
}

__global__ void shift_both_ways(int *out) {
  out[0] = shift(1);
  out[1] = chosen(1);
}

int use_plugin(const char *path, int *values) {
  void *plugin = dlopen(path, RTLD_NOW);
  if (!plugin) return printf("%s\n", dlerror()), 1;
  auto multiply = (int (*)(int *, int, int))dlsym(plugin, "plugin_multiply");
  VALUE(multiply(values, 6, 2));
  VALUE(multiply(values, 3, -1));
  print_device("from the plugin", values, 6);
  return dlclose(plugin);
}

int main(int, char **argv) {
  int *out = device_zeros<int>(6), count = 0;
  tabulate<<<1, 6>>>(out);
  print_device("the other file's kernel", out, 6);
  combine<<<1, 6>>>(out);
  print_device("the other file's functions", out, 6);

  int changed[2] = {4, 6};
  CHECK(cudaMemcpyToSymbol(coefficients, changed, sizeof changed));
  combine<<<1, 6>>>(out);
  print_device("new coefficients", out, 6);
  CHECK(cudaMemcpyFromSymbol(&count, calls, sizeof count));
  printf("calls: %d\n", count);

  for (int i = 0; i < 2; i++) {
    shift_both_ways<<<1, 1>>>(out);
    print_device("private names", out, 2);
  }

  int status = use_plugin(argv[1], out);
  tabulate<<<1, 6>>>(out);
  print_device("after the plugin is closed", out, 6);
  return status;
}
