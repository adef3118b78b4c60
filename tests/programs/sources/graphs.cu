// Graphs that are captured, built node by node, changed and cloned, and the ways in which a capture fails.
#include "common.h"

// CUDA 13 gave these calls a parameter for the data of edges.
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }
__global__ void join(int *numbers) { numbers[2] = numbers[0] + numbers[1]; }

void report(void *numbers) { print_host("host node", (int *)numbers, 3); }

cudaStream_t stream, side;
int *numbers;

void describe(const char *label, cudaGraph_t graph) {
  cudaGraphNode_t nodes[16];
  size_t count = 16, roots = 0, edges = 0;
  int types[16] = {};
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA &edges));
  for (size_t i = 0; i < count; i++) {
    cudaGraphNodeType type = cudaGraphNodeTypeKernel;
    CHECK(cudaGraphNodeGetType(nodes[i], &type));
    types[type]++;
  }
  printf("%s: %zu nodes, %zu roots, %zu edges, ", label, count, roots, edges);
  print_host("by type", types, 6);
}

void launch(const char *label, cudaGraphExec_t exec) {
  CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_device(label, numbers, 3);
}

cudaGraph_t capture_diamond(int digit) {
  cudaEvent_t forked, joined;
  cudaGraph_t graph;
  CHECK(cudaEventCreate(&forked));
  CHECK(cudaEventCreate(&joined));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(numbers, digit);
  CHECK(cudaEventRecord(forked, stream));
  CHECK(cudaStreamWaitEvent(side, forked, 0));
  CHECK(cudaMemcpyAsync(numbers + 1, numbers, 4, cudaMemcpyDeviceToDevice, side));
  CHECK(cudaMemsetAsync(numbers + 2, 0, 4, stream));
  CHECK(cudaEventRecord(joined, side));
  CHECK(cudaStreamWaitEvent(stream, joined, 0));
  join<<<1, 1, 0, stream>>>(numbers);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void built(cudaGraph_t diamond, cudaGraphExec_t diamond_exec) {
  int *host, digit = 7;
  CHECK(cudaMallocHost(&host, 12));
  void *arguments[] = {&numbers, &digit};
  cudaKernelNodeParams kernel = {(void *)append, dim3(1), dim3(1), 0, arguments, nullptr};
  cudaMemsetParams fill = {numbers, 0, 4, 4, 3, 1};
  cudaHostNodeParams call = {report, host};
  cudaGraph_t graph, clone;
  cudaGraphNode_t filled, appended, child, empty, copied, called, twin;
  CHECK(cudaGraphCreate(&graph, 0));
  // The kernel's node is made first and runs second.
  CHECK(cudaGraphAddKernelNode(&appended, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
  CHECK(cudaGraphAddDependencies(graph, &filled, &appended, NO_EDGE_DATA 1));
  CHECK(cudaGraphAddChildGraphNode(&child, graph, &appended, 1, diamond));
  cudaGraphNode_t both[] = {filled, child};
  CHECK(cudaGraphAddEmptyNode(&empty, graph, both, 2));
  CHECK(cudaGraphAddMemcpyNode1D(&copied, graph, &empty, 1, host, numbers, 12, cudaMemcpyDeviceToHost));
  CHECK(cudaGraphAddHostNode(&called, graph, &copied, 1, &call));
  describe("built", graph);
  size_t before = 0, after = 0;
  CHECK(cudaGraphNodeGetDependencies(empty, nullptr, NO_EDGE_DATA &before));
  CHECK(cudaGraphNodeGetDependentNodes(empty, nullptr, NO_EDGE_DATA &after));
  VALUE(before), VALUE(after);

  cudaGraphExec_t exec;
  digit = 8;
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  launch("arguments were copied", exec);
  CHECK(cudaGraphExecKernelNodeSetParams(exec, appended, &kernel));
  launch("new arguments", exec);

  digit = 9;
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&twin, appended, clone));
  CHECK(cudaGraphKernelNodeSetParams(twin, &kernel));
  CHECK(cudaGraphKernelNodeGetParams(appended, &kernel));
  VALUE(*(int *)kernel.kernelParams[1]);
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphInstantiate(&exec, clone, 0));
  CHECK(cudaGraphDestroy(clone));
  launch("clone", exec);

  cudaGraphExecUpdateResultInfo update = {};
  SHOW(cudaGraphExecUpdate(diamond_exec, graph, &update));
  VALUE(update.result);
  CHECK(cudaGraphDestroyNode(empty));
  describe("without the empty node", graph);
}

template <typename Call> void during_capture(const char *label, Call call) {
  cudaGraph_t graph = nullptr;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(numbers, 1);
  show(label, call());
  CHECK(cudaStreamIsCapturing(stream, &status));
  cudaError_t end = cudaStreamEndCapture(stream, &graph);
  printf("  status %d, ends with %s, graph %d\n", status, cudaGetErrorName(end), graph != nullptr);
  cudaGetLastError();
}

#define DURING_CAPTURE(...) during_capture(#__VA_ARGS__, [&] { return __VA_ARGS__; })

int main() {
  numbers = device_zeros<int>(3);
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamCreate(&side));
  cudaGraph_t diamond = capture_diamond(1), none;
  describe("captured", diamond);
  print_device("a capture runs nothing", numbers, 3);
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, diamond, 0));
  launch("once", exec);
  launch("twice", exec);
  cudaGraphExecUpdateResultInfo update = {};
  SHOW(cudaGraphExecUpdate(exec, capture_diamond(2), &update));
  launch("updated", exec);
  built(diamond, exec);

  void *pointer;
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  DURING_CAPTURE(cudaStreamSynchronize(stream));
  DURING_CAPTURE(cudaStreamQuery(stream));
  DURING_CAPTURE(cudaDeviceSynchronize());
  DURING_CAPTURE(cudaMemsetAsync(numbers, 0, 4, cudaStreamLegacy));
  DURING_CAPTURE(cudaMalloc(&pointer, 4));
  DURING_CAPTURE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(stream, &none));
  print_device("failed captures run nothing", numbers, 3);
  during_capture("a fork with no join", [&] {
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(side, event, 0));
    return cudaMemsetAsync(numbers, 0, 4, side);
  });
}
