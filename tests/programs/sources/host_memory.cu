// Memory that both sides reach (managed, pinned, mapped and registered), and allocation in a stream's order.
#include "common.h"

struct Node {
  int value;
  Node *next;
};

__managed__ int counter = 5;
__managed__ Node *head;

__global__ void scale(int *values, int factor) { values[threadIdx.x] = values[threadIdx.x] * factor + threadIdx.x; }

__global__ void reverse_list() {
  Node *reversed = nullptr;
  while (Node *node = head) {
    head = node->next;
    node->next = reversed;
    reversed = node;
    counter += node->value;
  }
  head = reversed;
}

void describe(const char *label, const void *pointer) {
  cudaPointerAttributes a = {};
  CHECK(cudaPointerGetAttributes(&a, pointer));
  printf("%s: type %d, device %d, on the device %d, on the host %d\n", label, a.type, a.device,
         a.devicePointer != nullptr, a.hostPointer == pointer);
}

void scale_and_print(const char *label, int *host, int *device) {
  for (int i = 0; i < 6; i++) host[i] = i + 1;
  scale<<<1, 6>>>(device, 10);
  CHECK(cudaDeviceSynchronize());
  print_host(label, host, 6);
  describe(label, host + 1);
}

void managed() {
  VALUE(counter);
  for (int i = 1; i <= 4; i++) {
    Node *node;
    CHECK(cudaMallocManaged(&node, sizeof(Node)));
    *node = {i * i, head};
    head = node;
  }
  reverse_list<<<1, 1>>>();
  CHECK(cudaDeviceSynchronize());
  for (Node *node = head; node; node = node->next) VALUE(node->value);
  VALUE(counter);
  describe("managed variable", &counter);

  const size_t bytes = 1 << 16;
  int *values, read_mostly = -1;
  CHECK(cudaMallocManaged(&values, bytes));
#if CUDART_VERSION >= 13000
  cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
  auto prefetch = [&](cudaMemLocation to) { return cudaMemPrefetchAsync(values, bytes, to, 0); };
#else
  int device = 0, host = cudaCpuDeviceId;
  auto prefetch = [&](int to) { return cudaMemPrefetchAsync(values, bytes, to); };
#endif
  SHOW(prefetch(device));
  SHOW(prefetch(host));
  SHOW(cudaMemAdvise(values, bytes, cudaMemAdviseSetReadMostly, device));
  SHOW(cudaMemRangeGetAttribute(&read_mostly, 4, cudaMemRangeAttributeReadMostly, values, bytes));
  VALUE(read_mostly);
  scale_and_print("managed", values, values);
  CHECK(cudaMemset(values, 0, 8));
  print_device("managed, filled and copied", values, 6);
  SHOW(cudaFree(values));
  SHOW(cudaMallocManaged(&values, 64, 0));
}

void pinned() {
  int *host, *device = nullptr;
  CHECK(cudaMallocHost(&host, 4096));
  scale_and_print("pinned", host, host);
  SHOW(cudaFree(host));
  SHOW(cudaFreeHost(host));

  unsigned flags = 0;
  CHECK(cudaHostAlloc(&host, 4096, cudaHostAllocMapped | cudaHostAllocPortable));
  CHECK(cudaHostGetDevicePointer(&device, host, 0));
  CHECK(cudaHostGetFlags(&flags, host));
  VALUE(device == host), VALUE(flags);
  scale_and_print("mapped", host, device);
  CHECK(cudaFreeHost(host));

  host = (int *)aligned_alloc(4096, 8192);
  describe("pageable", host);
  SHOW(cudaHostRegister(host, 8192, cudaHostRegisterMapped));
  SHOW(cudaHostRegister(host, 8192, cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&device, host + 100, 0));
  scale_and_print("registered", host + 100, device);
  SHOW(cudaHostUnregister(host));
  SHOW(cudaHostUnregister(host));
  print_host("unregistered", host + 100, 6);
}

void pools() {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  int *values, host[4] = {1, 2, 3, 4};
  CHECK(cudaMallocAsync(&values, 1024, stream));
  CHECK(cudaMemcpyAsync(values, host, 16, cudaMemcpyHostToDevice, stream));
  scale<<<1, 4, 0, stream>>>(values, 7);
  CHECK(cudaStreamSynchronize(stream));
  print_device("from the default pool", values, 4);
  describe("from the default pool", values);

  cudaMemPool_t pool;
  unsigned long long threshold = 1 << 20, used = 0;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  threshold = 0;
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  VALUE(threshold), VALUE(used);
  SHOW(cudaFreeAsync(values, stream));

  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  SHOW(cudaMemPoolCreate(&pool, &properties));
  CHECK(cudaMallocFromPoolAsync(&values, 1024, pool, stream));
  CHECK(cudaMemsetAsync(values, 1, 16, stream));
  print_device("from a new pool", values, 4);
  SHOW(cudaFree(values));
  SHOW(cudaMemPoolTrimTo(pool, 0));
  SHOW(cudaMemPoolDestroy(pool));
}

int main() {
  managed();
  pinned();
  pools();
  describe("device", device_zeros<int>(4) + 1);
}
