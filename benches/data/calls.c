// Times the calls of `gpusim exec` by the host's clock. Its CUDA calls are weak, so it needs only a C compiler.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define API __attribute__((weak)) int
typedef void *Handle;
API cuInit(int), cuCtxCreate_v2(Handle *, int, int), cuCtxSynchronize(void), cuModuleLoadData(Handle *, const void *);
API cuModuleGetFunction(Handle *, Handle, const char *), cuMemAlloc_v2(void *, size_t), cuMemcpy(void *, void *, size_t);
API cuLaunchKernel(Handle, int, int, int, int, int, int, int, Handle, void **, void **);

enum { CALLS = 100000, LAUNCHES = 10000, COPY_BYTES = 1 << 28 };

static const char ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n.entry add(.param .u64 data) { .reg .b32 t, b; .reg .b64 a;\n"
    "ld.param.u64 a, [data]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mad.lo.u32 t, b, 256, t; mad.wide.u32 a, t, 4, a;\n"
    "ld.global.u32 t, [a]; add.u32 t, t, 1; st.global.u32 [a], t; ret; }";

// The seconds since the last call.
static double lap(void) {
  static double last;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  double earlier = last;
  return (last = now.tv_sec + 1e-9 * now.tv_nsec) - earlier;
}

static void check(int error) {
  if (error) exit(fprintf(stderr, "a call failed with %d\n", error) > 0);
}

static long simulators_peak_megabytes(void) {
  char line[256];
  long kilobytes = 0;
  sprintf(line, "/proc/%d/status", (int)getppid());
  for (FILE *status = fopen(line, "r"); fgets(line, sizeof line, status);) sscanf(line, "VmHWM: %ld", &kilobytes);
  return kilobytes >> 10;
}

int main(void) {
  Handle context, module, kernel;
  void *data, *untouched, *arguments[] = {&data};
  lap();
  int *host = memset(malloc(COPY_BYTES), 1, COPY_BYTES);
  printf("the host filling new memory: %.1f GB/s\n", 1e-9 * COPY_BYTES / lap());
  check(cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuModuleLoadData(&module, ptx));
  check(cuModuleGetFunction(&kernel, module, "add") || cuMemAlloc_v2(&data, COPY_BYTES) || cuMemAlloc_v2(&untouched, 8ul << 30));

  lap();
  for (int call = 0; call < CALLS; call++) check(cuCtxSynchronize());
  printf("a call that does no work: %.1f us\n", 1e6 * lap() / CALLS);
  check(cuMemcpy(data, host, COPY_BYTES));
  printf("a copy to new device memory: %.1f GB/s\n", 1e-9 * COPY_BYTES / lap());
  check(cuMemcpy(data, host, COPY_BYTES));
  printf("the same copy again: %.1f GB/s\n", 1e-9 * COPY_BYTES / lap());
  for (int launch = 0; launch < LAUNCHES; launch++) check(cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL));
  printf("%d timed launches of 4 blocks: %.2f s\n", LAUNCHES, lap());
  check(cuMemcpy(host, data, COPY_BYTES));
  printf("a copy from the device: %.1f GB/s\n", 1e-9 * COPY_BYTES / lap());
  printf("memory beyond the 256 MB touched, of 8 GB more allocated: %ld MB\n", simulators_peak_megabytes() - 256);
  return host[1023] != 0x01010101 + LAUNCHES;
}
