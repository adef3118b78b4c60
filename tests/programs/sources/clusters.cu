// Clusters: each way of giving their size, the sizes that are refused, graphs and occupancy.
#include <cooperative_groups.h>

#include "common.h"

namespace cg = cooperative_groups;

// Each block reports its cluster's size and the number of the block after it there, read from that one's shared memory.
__device__ void report(int *out) {
  __shared__ int number;
  cg::cluster_group cluster = cg::this_cluster();
  number = blockIdx.y * gridDim.x + blockIdx.x;
  cluster.sync();
  out[number] = 100 * cluster.num_blocks() + *cluster.map_shared_rank(&number, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

__global__ void any_size(int *out) { report(out); }
__global__ void by_attribute(int *out) { report(out); }
__global__ void __cluster_dims__(2, 1, 1) pairs(int *out) { report(out); }
__global__ void __cluster_dims__() needs_size(int *out) { report(out); }
__global__ void __launch_bounds__(32, 1, 4) at_most_four(int *out) { report(out); }

__global__ void outlive(int *out) {
  __shared__ int word;
  cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  if (cluster.block_rank() == 1) return;
  for (long long start = clock64(); clock64() - start < 100000;) {}
  *out = *(volatile int *)cluster.map_shared_rank(&word, 1);
}

int *out;
cudaLaunchAttribute attribute;
cudaLaunchConfig_t config;

// A cluster of no blocks stands for no attribute.
const cudaLaunchConfig_t *shape(dim3 grid, dim3 cluster, size_t shared = 0) {
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  config = {grid, dim3(32), shared, nullptr, &attribute, cluster.x > 0};
  return &config;
}

void results(const char *label) {
  print_device(label, out, 16);
  CHECK(cudaMemset(out, 0, 16 * sizeof(int)));
}

template <typename Kernel> void attributes(const char *label, Kernel kernel) {
  cudaFuncAttributes own;
  CHECK(cudaFuncGetAttributes(&own, kernel));
  print_host(label, &own.clusterDimMustBeSet, 6);
}

// Prints a query and its answer.
#define ASK(call, ...) (answer = -1, SHOW(call(&answer, __VA_ARGS__)), VALUE(answer))

void launches() {
  SHOW(cudaLaunchKernelEx(shape(dim3(4, 2), dim3(2, 2)), any_size, out));
  results("2 by 2");
  SHOW_LAUNCH(any_size<<<2, 32>>>(out));
  results("none");
  SHOW_LAUNCH(pairs<<<4, 32>>>(out));
  results("declared");
  SHOW(cudaLaunchKernelEx(shape(4, 2), pairs, out));
  SHOW(cudaLaunchKernelEx(shape(4, 4), pairs, out));
  SHOW(cudaLaunchKernelEx(shape(4, 1), pairs, out));
  SHOW_LAUNCH(pairs<<<3, 32>>>(out));
  SHOW(cudaLaunchKernelEx(shape(4, 3), any_size, out));
  SHOW(cudaLaunchKernelEx(shape(4, dim3(2, 0, 1)), any_size, out));
  shape(4, dim3(0, 0, 0)), config.numAttrs = 1;
  SHOW(cudaLaunchKernelEx(&config, any_size, out));
  SHOW_LAUNCH(needs_size<<<4, 32>>>(out));
  SHOW(cudaLaunchKernelEx(shape(4, 4), needs_size, out));
  SHOW(cudaLaunchKernelEx(shape(8, 8), at_most_four, out));
  results("of 4");

  SHOW(cudaLaunchKernelEx(shape(16, 16), any_size, out));
  SHOW(cudaFuncSetAttribute(any_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(cudaLaunchKernelEx(shape(16, 16), any_size, out));
  SHOW(cudaLaunchKernelEx(shape(17, 17), any_size, out));
  results("of 16");
}

void function_attributes() {
  SHOW(cudaFuncSetAttribute(by_attribute, cudaFuncAttributeRequiredClusterWidth, 3));
  SHOW_LAUNCH(by_attribute<<<6, 32>>>(out));
  results("with a width alone");
  SHOW(cudaFuncSetAttribute(by_attribute, cudaFuncAttributeRequiredClusterHeight, 1));
  SHOW(cudaFuncSetAttribute(by_attribute, cudaFuncAttributeRequiredClusterDepth, 1));
  SHOW(cudaFuncSetAttribute(by_attribute, cudaFuncAttributeClusterSchedulingPolicyPreference, 2));
  SHOW_LAUNCH(by_attribute<<<6, 32>>>(out));
  results("with all three");
  SHOW(cudaLaunchKernelEx(shape(6, 2), by_attribute, out));
  results("against the launch's");
  SHOW(cudaFuncSetAttribute(pairs, cudaFuncAttributeRequiredClusterWidth, 4));
  SHOW(cudaFuncSetAttribute(pairs, cudaFuncAttributeRequiredClusterWidth, 2));
  SHOW(cudaFuncSetAttribute(any_size, cudaFuncAttributeRequiredClusterWidth, -1));
  SHOW(cudaFuncSetAttribute(any_size, cudaFuncAttributeClusterDimMustBeSet, 1));
  SHOW(cudaFuncSetAttribute(any_size, cudaFuncAttributeClusterSchedulingPolicyPreference, 3));
  attributes("any_size", any_size), attributes("by_attribute", by_attribute);
  attributes("pairs", pairs), attributes("needs_size", needs_size);
}

// How many larger clusters fit depends on which SMs a card has lost.
void occupancy() {
  int answer;
  CHECK(cudaFuncSetAttribute(any_size, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(16, 1));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(16, 2));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(16, 2, 200000));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(16, 2, 210000));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(16, 0));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(3, 2));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(0, 2));
  ASK(cudaOccupancyMaxActiveClusters, any_size, shape(32, 32));
  ASK(cudaOccupancyMaxActiveClusters, needs_size, shape(16, 16));
  ASK(cudaOccupancyMaxActiveClusters, pairs, shape(16, 0));
  ASK(cudaOccupancyMaxActiveClusters, pairs, shape(16, 4));
  ASK(cudaOccupancyMaxPotentialClusterSize, any_size, shape(16, 0));
  ASK(cudaOccupancyMaxPotentialClusterSize, any_size, shape(3, 2, 200000));
  ASK(cudaOccupancyMaxPotentialClusterSize, any_size, shape(16, 0, 210000));
  ASK(cudaOccupancyMaxPotentialClusterSize, needs_size, shape(16, 0));
  ASK(cudaOccupancyMaxPotentialClusterSize, pairs, shape(16, 0));
  ASK(cudaOccupancyMaxPotentialClusterSize, by_attribute, shape(6, 0));
  ASK(cudaOccupancyMaxPotentialClusterSize, at_most_four, shape(16, 0));
  ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor, any_size, 32, 0);
  ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor, pairs, 32, 0);
  ASK(cudaDeviceGetAttribute, cudaDevAttrClusterLaunch, 0);
}

void replay(cudaGraph_t graph, const char *label) {
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphLaunch(executable, 0));
  results(label);
}

void graphs() {
  cudaStream_t stream;
  cudaGraph_t graph;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  shape(8, 4), config.stream = stream;
  CHECK(cudaLaunchKernelEx(&config, any_size, out));
  CHECK(cudaStreamEndCapture(stream, &graph));
  replay(graph, "captured");

  cudaGraphNode_t node, plain;
  size_t count = 1;
  cudaKernelNodeParams parameters;
  cudaLaunchAttributeValue value = {};
  CHECK(cudaGraphGetNodes(graph, &node, &count));
  CHECK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  print_host("the node's", &value.clusterDim.x, 3);
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters));
  parameters.gridDim = 12;
  SHOW(cudaGraphKernelNodeSetParams(node, &parameters));
  replay(graph, "with a larger grid");
  value.clusterDim.x = 5;
  SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  value.clusterDim.x = 3;
  SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  replay(graph, "of 3");

  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters));
  parameters.gridDim = 6;
  SHOW(cudaGraphExecKernelNodeSetParams(executable, node, &parameters));
  CHECK(cudaGraphLaunch(executable, 0));
  results("changed once instantiated");

  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&plain, graph, nullptr, 0, &parameters));
  CHECK(cudaGraphKernelNodeGetAttribute(plain, cudaLaunchAttributeClusterDimension, &value));
  print_host("a new node's", &value.clusterDim.x, 3);
  SHOW(cudaGraphKernelNodeCopyAttributes(plain, node));
  replay(graph, "with the other's attributes");

  CHECK(cudaGraphCreate(&graph, 0));
  parameters.func = (void *)needs_size;
  SHOW(cudaGraphAddKernelNode(&plain, graph, nullptr, 0, &parameters));
  parameters.func = (void *)pairs;
  SHOW(cudaGraphAddKernelNode(&plain, graph, nullptr, 0, &parameters));
  CHECK(cudaGraphKernelNodeGetAttribute(plain, cudaLaunchAttributeClusterDimension, &value));
  print_host("of a kernel that declares it", &value.clusterDim.x, 3);
}

#if __CUDACC_VER_MAJOR__ >= 13
__global__ void __block_size__((32, 1, 1), (2, 1, 1)) counted(int *out) { report(out); }

void grid_of_clusters() {
  SHOW_LAUNCH(counted<<<3>>>(out));
  results("3 clusters");
  SHOW_LAUNCH(counted<<<2, 32>>>(out));
  results("with a block");
  SHOW_LAUNCH(counted<<<2, 64>>>(out));
  results("with another block");
  SHOW(cudaLaunchKernelEx(shape(2, 2), counted, out));
  results("with the attribute");
}
#else
void grid_of_clusters() {}
#endif

int main(int count, char **words) {
  out = device_zeros<int>(32);
  if (count == 1) {
    launches(), function_attributes(), occupancy(), graphs();
  } else if (!strcmp(words[1], "counted")) {
    grid_of_clusters();
  } else {
    CHECK(cudaLaunchKernelEx(shape(2, 2), outlive, out));
  }
  SHOW(cudaDeviceSynchronize());
}
