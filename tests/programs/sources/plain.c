// A program that needs only a C compiler: its CUDA calls are weak, and found when it starts. Each argument is one step.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define API __attribute__((weak)) int
typedef void *Handle;
API cuInit(int), cuCtxCreate_v2(Handle *, int, int), cuCtxSynchronize(void);
API cuModuleLoadData(Handle *, const void *), cuModuleGetFunction(Handle *, Handle, const char *);
API cuMemAlloc_v2(void *, size_t), cuMemcpyHtoD_v2(void *, const void *, size_t), cuMemcpyDtoH_v2(void *, void *, size_t);
API cuLaunchKernel(Handle, int, int, int, int, int, int, int, Handle, void **, void **), cuIpcGetMemHandle(void *, void *);
API cuEventCreate(Handle *, int), cuEventRecord(Handle, Handle), cuEventElapsedTime(float *, Handle, Handle);
API cuStreamBeginCapture_v2(Handle, int), cuStreamEndCapture(Handle, Handle *), cuGraphDestroy(Handle);
API cuGraphInstantiateWithFlags(Handle *, Handle, long), cuGraphLaunch(Handle, Handle), cuGraphExecDestroy(Handle);
API cuMemAllocAsync(void *, size_t, Handle), cuMemFreeAsync(void *, Handle), cuMemHostRegister_v2(void *, size_t, int);
API cuMemFree_v2(void *), cuStreamCreate(Handle *, int), cuDeviceGetAttribute(int *, int, int);

#define KERNEL(name, body)                                                                                        \
  ".entry " name "(.param .u64 data, .param .u32 stride) { .reg .b32 t, s, v; .reg .b64 a; .reg .pred p;\n"      \
  "ld.param.u64 a, [data]; ld.param.u32 s, [stride]; mov.u32 t, %tid.x; mul.lo.u32 t, t, s;\n"                    \
  "mad.wide.u32 a, t, 4, a;\n" body "\nret; }\n"

static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
  KERNEL("add1", "ld.global.u32 v, [a]; add.u32 v, v, 1; st.global.u32 [a], v;")
  KERNEL("add10", "ld.global.u32 v, [a]; add.u32 v, v, 10; st.global.u32 [a], v;")
  KERNEL("race", ".shared .u32 x; st.shared.u32 [x], t; ld.shared.u32 v, [x]; st.global.u32 [a], v;")
  KERNEL("endless", "again: atom.global.add.u32 v, [a], 2; setp.ne.u32 p, v, 1; @p bra again;")
  KERNEL("future", "no_such_instruction.b32 v, t;");

static Handle module, stream;
static void *data;
static int stride = 1, threads = 64;

static int launch(const char *name) {
  Handle kernel;
  void *arguments[] = {&data, &stride};
  int error = cuModuleGetFunction(&kernel, module, name);
  return error ? error : cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

// The time between two events round a copy of so many bytes, or round a launch.
static void print_time(size_t bytes) {
  Handle start, end;
  void *target;
  float milliseconds = -1;
  cuEventCreate(&start, 0), cuEventCreate(&end, 0), cuMemAlloc_v2(&target, bytes + 1);
  cuEventRecord(start, NULL);
  bytes ? cuMemcpyHtoD_v2(target, calloc(bytes, 1), bytes) : launch("add1");
  cuEventRecord(end, NULL), cuEventElapsedTime(&milliseconds, start, end);
  printf("%.2f us\n", 1e3 * milliseconds);
}

// Launches a graph that makes `data` a new gigabyte and perhaps frees it, and destroys the graph.
static void allocate_in_graph(int frees) {
  Handle graph, executable;
  cuStreamBeginCapture_v2(stream, 0);
  if (cuMemAllocAsync(&data, 1 << 30, stream)) exit(98);
  if (frees) cuMemFreeAsync(data, stream);
  cuStreamEndCapture(stream, &graph), cuGraphInstantiateWithFlags(&executable, graph, 0), cuGraphDestroy(graph);
  cuGraphLaunch(executable, stream), cuGraphExecDestroy(executable);
}

static void unmap_while_registered(void) {
  void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (cuMemHostRegister_v2(page, 4096, 0) || munmap(page, 4096)) exit(98);
}

static void step(const char *word, int number) {
  int value = -1;
  if (!strcmp(word, "stride")) stride = number;
  else if (!strcmp(word, "threads")) threads = number;
  else if (!strcmp(word, "stream")) cuStreamCreate(&stream, 0);
  else if (!strcmp(word, "free")) cuMemFree_v2(data);
  else if (!strcmp(word, "host")) data = malloc(4096);
  else if (!strcmp(word, "sync")) printf("sync %d\n", cuCtxSynchronize());
  else if (!strcmp(word, "read")) cuMemcpyDtoH_v2(&value, data, 4), printf("read %d\n", value);
  else if (!strcmp(word, "attribute")) cuDeviceGetAttribute(&value, number, 0), printf("attribute %d\n", value);
  else if (!strcmp(word, "ipc")) printf("ipc %d\n", cuIpcGetMemHandle(&value, data));
  else if (!strcmp(word, "overread")) cuMemcpyDtoH_v2(&value, data, 4096 + number);
  else if (!strcmp(word, "time")) print_time(number);
  else if (!strcmp(word, "graph")) allocate_in_graph(number);
  else if (!strcmp(word, "unmap")) unmap_while_registered();
  else if (!strcmp(word, "say")) printf("%d\n", (int)getpid());
  else if (!strcmp(word, "sleep")) sleep(number);
  else if (!strcmp(word, "alarm")) alarm(number);
  else if (!strcmp(word, "raise")) raise(number);
  else if (!strcmp(word, "exit")) exit(number);
  else if ((value = launch(word))) printf("launch %d\n", value);
}

int main(int argc, char **argv) {
  Handle context;
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuModuleLoadData(&module, ptx) || cuMemAlloc_v2(&data, 4096)) return 99;
  for (int index = 1; index < argc; index++) {
    char *word = strtok(argv[index], "="), *number = strtok(NULL, "=");
    step(word, number ? atoi(number) : 0);
  }
}
