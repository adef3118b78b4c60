// Tensor maps: the driver's bytes and refusals, and copies by a map in a parameter, in a buffer and in a constant.
#include <cuda.h>

#include "common.h"

__constant__ CUtensorMap constant_map;

// Copies a box of 2 rows of 4 words.
__device__ void fetch(const CUtensorMap *map, int x, int y, int *out) {
  __shared__ __align__(128) int box[8];
  __shared__ unsigned long long full;
  unsigned to = __cvta_generic_to_shared(box), barrier = __cvta_generic_to_shared(&full);
  asm volatile("{ .reg .pred done;\n"
               "mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;\n"
               "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 32;\n"
               "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3, %4}], [%1];\n"
               "wait: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra wait; }"
               ::"r"(to), "r"(barrier), "l"(map), "r"(x), "r"(y) : "memory");
  for (int i = 0; i < 8; i++) out[i] = box[i];
}

__global__ void by_value(const __grid_constant__ CUtensorMap map, int x, int y, int *out) { fetch(&map, x, y, out); }
__global__ void by_pointer(const CUtensorMap *map, int x, int y, int *out) { fetch(map, x, y, out); }
__global__ void by_constant(int x, int y, int *out) { fetch(&constant_map, x, y, out); }

// All but the address.
void print_map(const char *label, const CUtensorMap &map) { print_host(label, (const unsigned *)&map + 2, 30); }

int main(int count, char **) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  int values[64], supported = 0, *out = device_zeros<int>(8);
  for (int i = 0; i < 64; i++) values[i] = i;
  int *tensor = device_copy(values, 64);
  cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 0);
  VALUE(supported);

  decltype(&cuTensorMapEncodeTiled) encode = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
  CUtensorMap map, other = {};
  cuuint64_t dims[6] = {8, 3, 2}, strides[5] = {32, 96};
  cuuint32_t box[6] = {4, 2, 1}, steps[6] = {1, 1, 1}, narrow[] = {3, 2};
  auto tiled = [&](CUtensorMap *to, int type, int rank, void *address, cuuint32_t *sizes, int swizzle) {
    return encode(to, (CUtensorMapDataType)type, rank, address, dims, strides, sizes, steps,
                  CU_TENSOR_MAP_INTERLEAVE_NONE, (CUtensorMapSwizzle)swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  VALUE(tiled(&map, 3, 2, tensor, box, 0));
  print_map("tiled", map);
  if (count > 1) {
    by_value<<<1, 1>>>(map, 1, 0, out);
    SHOW(cudaDeviceSynchronize());
    return 0;
  }
  by_value<<<1, 1>>>(map, 4, 2, out);
  print_device("over the last row", out, 8);
  VALUE(cuTensorMapReplaceAddress(&map, tensor + 32));
  by_pointer<<<1, 1>>>(device_copy(&map, 1), 0, 1, out);
  print_device("at another address", out, 8);
  CHECK(cudaMemcpyToSymbol(constant_map, &map, sizeof map));
  by_constant<<<1, 1>>>(-4, 0, out);
  print_device("before the first column", out, 8);

  VALUE(cuTensorMapReplaceAddress(&map, tensor + 1));
  VALUE(cuTensorMapReplaceAddress(&map, nullptr));
  VALUE(cuTensorMapReplaceAddress(&other, tensor));
  VALUE(tiled(&other, 3, 2, tensor + 1, box, 0));
  VALUE(tiled(&other, 3, 2, nullptr, box, 0));
  VALUE(tiled(&other, 3, 2, tensor, narrow, 0));
  VALUE(tiled(&other, 3, 0, tensor, box, 0));
  VALUE(tiled(&other, 3, 1, tensor, box, 0));
  VALUE(tiled(&other, 3, 6, tensor, box, 0));
  VALUE(tiled(&other, 99, 2, tensor, box, 0));
  VALUE(tiled(&other, 3, 2, tensor, box, 4));
  CUtensorMap room[2];
  VALUE(tiled((CUtensorMap *)((char *)room + 16), 3, 2, tensor, box, 0));

  int lower[] = {-1}, upper[] = {-1};
  VALUE(cuTensorMapEncodeIm2col(&other, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, tensor, dims, strides, lower, upper, 8, 4, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA));
  print_map("im2col", other);
  SHOW(cudaDeviceSynchronize());
}
