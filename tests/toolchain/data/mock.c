// Takes the place of each of CUDA's libraries. It prints what it is given, and runs nothing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { unsigned x, y, z; } dim3;
struct wrapper { int magic, version; const char* image; const char** parts; };

static const void* kernels[64];
static const char* names[64];
static int count;
static dim3 pushed[2];

// Where the images are text, each symbol that is registered must be in them.
static char texts[1 << 20];
static void look_for(const char* name) {
  if (*texts && !strstr(texts, name)) printf("%s is missing\n", name);
}

static void describe(const char* image) {
  if (strstr(image, ".target")) strcat(texts, image);
  printf("image: %s\n", memcmp(image, "\x50\xed\x55\xba", 4) == 0 ? "fatbinary" : strstr(image, ".target") ? "PTX" : "?");
}
void** __cudaRegisterFatBinary(struct wrapper* wrapper) {
  printf("register version %d\n", wrapper->version);
  if (wrapper->version == 1) describe(wrapper->image);
  else for (const char** part = wrapper->parts; *part; part++) describe(*part);
  return malloc(8);
}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaInitModule(void) {}
void __cudaRegisterVar(void* module, void* twin, char* name) { look_for(name), printf("variable %s\n", name); }
void __cudaRegisterFunction(void* module, void* kernel, char* name) {
  look_for(name);
  kernels[count] = kernel, names[count++] = name;
}
int __cudaPushCallConfiguration(dim3 grid, dim3 block) { return pushed[0] = grid, pushed[1] = block, 0; }
int __cudaPopCallConfiguration(dim3* grid, dim3* block) { return *grid = pushed[0], *block = pushed[1], 0; }
int __cudaGetKernel(void** handle, void* kernel) { return *handle = kernel, 0; }

// Each kernel's first parameter is an int.
int cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, int** arguments) {
  for (int i = 0; i < count; i++)
    if (kernels[i] == kernel) printf("launch %s<<<%u, %u>>>(%d)\n", names[i], grid.x, block.x, *arguments[0]);
  return 0;
}
int __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, int** arguments) {
  return cudaLaunchKernel(kernel, grid, block, arguments);
}
int cudaLaunchKernelExC(dim3* config, const void* kernel, int** arguments) {
  return cudaLaunchKernel(kernel, config[0], config[1], arguments);
}

int cudaMalloc(void** start, size_t bytes) { return *start = malloc(bytes), 0; }
int cudaMemcpyToSymbol(void* symbol, int* from) { return printf("symbol gets %d\n", *from), 0; }
int cudaDeviceSynchronize(void) { return puts("synchronize"), 0; }
int cudaGetDevice(int* device) { return *device = 0; }
int cudaGetDeviceProperties(char* all) { return memset(all, 0, 1008), 0; }
// There are 10 SMs, and 32 threads in a warp. Any other attribute is 1000 more than its number.
int cudaDeviceGetAttribute(int* value, int attribute) {
  return *value = attribute == 16 ? 10 : attribute == 10 ? 32 : 1000 + attribute, 0;
}
int cudaFuncGetAttributes(int* words) { return words[6] = 1024, 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, void* kernel, int threads) {
  return *blocks = 1536 / threads, 0;
}
int cudaMemPrefetchAsync(void* start, size_t bytes, long location) {
  return printf("prefetch to type %d, id %d\n", (int)location, (int)(location >> 32)), 0;
}
int cudaProfilerStart(void) { return 0; }
int cuInit(void) { return puts("cuInit"), 0; }
int cublasCreate_v2(void) { return puts("cublasCreate"), 0; }
int cublasLtCreate(void) { return puts("cublasLtCreate"), 0; }
typedef struct { int x, y, z, w, kind; } channels;
channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return (channels){x, y, z, w, kind}; }
