// The driver API with no runtime. The argument is the fatbinary of driver_kernels.cu.
#include <cuda.h>
#include <stdio.h>

const char *PTX = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .global .align 4 .u32 bias = 5;
.visible .entry ramp(.param .u32 step, .param .u64 out) {
  .reg .u32 %r<4>;
  .reg .u64 %rd<2>;
  ld.param.u32 %r0, [step];
  ld.param.u64 %rd0, [out];
  ld.global.u32 %r1, [bias];
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r3, %r2, %r0, %r1;
  mad.wide.u32 %rd1, %r2, 4, %rd0;
  st.u32 [%rd1], %r3;
  ret;
})";

void show(const char *what, CUresult result, bool always) {
  const char *name = "no name";
  cuGetErrorName(result, &name);
  if (always || result != CUDA_SUCCESS) printf("%s: %s\n", what, name);
  fflush(stdout);
}

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__), true)
#define CHECK(...) show("unexpected: " #__VA_ARGS__, (__VA_ARGS__), false)
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

CUdeviceptr buffer;

void print(const char *label, const char *format = " %u") {
  unsigned host[8] = {};
  CHECK(cuMemcpyDtoH(host, buffer, sizeof host));
  printf("%s:", label);
  for (unsigned value : host) printf(format, value);
  printf("\n");
}

void contexts() {
  int count = 0, active = -1;
  unsigned flags;
  CUdevice device;
  CUcontext primary, own, current;
  SHOW(cuDeviceGetCount(&count));
  SHOW(cuMemAlloc(&buffer, 32));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 1));
  SHOW(cuDeviceGet(&device, 0));
  SHOW(cuMemAlloc(&buffer, 32));
  SHOW(cuCtxSynchronize());
  SHOW(cuCtxGetCurrent(&current));
  CHECK(cuDevicePrimaryCtxGetState(device, &flags, &active));
  VALUE(current == nullptr), VALUE(active);
  CHECK(cuDevicePrimaryCtxRetain(&primary, device));
  CHECK(cuCtxSetCurrent(primary));
#if CUDA_VERSION >= 13000
  CHECK(cuCtxCreate(&own, nullptr, 0, device));
#else
  CHECK(cuCtxCreate(&own, 0, device));
#endif
  CHECK(cuCtxPopCurrent(&current));
  VALUE(current == own);
  CHECK(cuCtxPushCurrent(own));
  CHECK(cuCtxDestroy(own));
  CHECK(cuCtxGetCurrent(&current));
  VALUE(current == primary);
}

void modules() {
  CUmodule module;
  CUfunction ramp;
  CUdeviceptr bias;
  size_t size = 0;
  SHOW(cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.address_size 64\n.entry broken() { ret }"));
  SHOW(cuModuleLoad(&module, "missing.fatbin"));
  SHOW(cuModuleLoadData(&module, PTX));
  SHOW(cuModuleGetFunction(&ramp, module, "missing"));
  CHECK(cuModuleGetFunction(&ramp, module, "ramp"));
  CHECK(cuModuleGetGlobal(&bias, &size, module, "bias"));
  VALUE(size);
  unsigned step = 3;
  void *parameters[] = {&step, &buffer};
  CHECK(cuLaunchKernel(ramp, 1, 1, 1, 8, 1, 1, 0, nullptr, parameters, nullptr));
  print("kernelParams");

  struct {
    unsigned step;
    CUdeviceptr out;
  } packed = {7, buffer};
  size = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUstream stream;
  CUevent start, stop;
  float time = 0;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(cuEventCreate(&start, CU_EVENT_DEFAULT));
  CHECK(cuEventCreate(&stop, CU_EVENT_DEFAULT));
  CHECK(cuEventRecord(start, stream));
  CHECK(cuMemsetD32Async(bias, 10, 1, stream));
  CHECK(cuLaunchKernel(ramp, 1, 1, 1, 8, 1, 1, 0, stream, nullptr, extra));
  CHECK(cuEventRecord(stop, stream));
  CHECK(cuEventSynchronize(stop));
  CHECK(cuEventElapsedTime(&time, start, stop));
  VALUE(time > 0);
  print("extra");
  SHOW(cuLaunchKernel(ramp, 1, 1, 1, 8, 1, 1, 0, nullptr, parameters, extra));
  SHOW(cuLaunchKernel(ramp, 1, 1, 1, 2048, 1, 1, 0, nullptr, parameters, nullptr));
  SHOW(cuModuleUnload(module));
}

void from_file(const char *path) {
  CUlibrary library;
  CUkernel kernel;
  CUmodule module;
  CUfunction function;
  CUdeviceptr offsets;
  size_t size = 0;
  void *parameters[] = {&buffer};
  SHOW(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, "add_offsets"));
  CHECK(cuLibraryGetGlobal(&offsets, &size, library, "offsets"));
  VALUE(size);
  CHECK(cuMemsetD32(offsets + 4, 5000, 2));
  CHECK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 8, 1, 1, 0, nullptr, parameters, nullptr));
  CHECK(cuKernelGetFunction(&function, kernel));
  CHECK(cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, nullptr, parameters, nullptr));
  print("library");
  CHECK(cuModuleLoad(&module, path));
  CHECK(cuModuleGetFunction(&function, module, "add_offsets"));
  CHECK(cuLaunchKernel(function, 1, 1, 1, 8, 1, 1, 0, nullptr, parameters, nullptr));
  print("a second load has its own variables");
  SHOW(cuLibraryUnload(library));
}

void memory() {
  decltype(&cuMemsetD8) fill = nullptr;
  void *missing = nullptr;
  CUdriverProcAddressQueryResult found;
  SHOW(cuGetProcAddress("cuMissing", &missing, 12000, 0, &found));
  VALUE(found);
  SHOW(cuGetProcAddress("cuMemsetD8", (void **)&fill, 12000, 0, &found));
  if (fill) CHECK(fill(buffer, 0x11, 32));
  CHECK(cuMemsetD16(buffer + 2, 0xabcd, 2));
  CHECK(cuMemsetD2D32(buffer + 8, 16, 0x12345678, 1, 2));
  print("fills", " %08x");
  SHOW(cuMemsetD32(buffer + 1, 0, 1));

  unsigned host[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = host, copy.srcPitch = 12, copy.srcY = 1;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = buffer, copy.dstPitch = 16, copy.dstXInBytes = 4;
  copy.WidthInBytes = 8, copy.Height = 2;
  CHECK(cuMemcpy2D(&copy));
  print("2D copy", " %08x");
  CUdeviceptr base = 0;
  size_t size = 0;
  CHECK(cuMemGetAddressRange(&base, &size, buffer + 20));
  VALUE(base == buffer), VALUE(size);
  SHOW(cuMemAlloc(&base, 0));
}

int main(int, char **argv) {
  contexts();
  CHECK(cuMemAlloc(&buffer, 32));
  modules();
  from_file(argv[1]);
  memory();
  SHOW(cuMemFree(buffer));
  SHOW(cuMemFree(buffer));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuMemAlloc(&buffer, 32));
}
