// A product of ones, 16 deep, which compiles only for sm_90a.
#include "common.h"

__global__ void product(unsigned *out) {
  __shared__ __align__(1024) unsigned short ones[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) ones[i] = 0x3c00;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned long long descriptor = __cvta_generic_to_shared(ones) >> 4 | 8 << 16 | 16ull << 32;
  unsigned low = 0, high = 0;
  asm volatile("wgmma.fence.sync.aligned;\n"
               "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0, %1}, %2, %2, 1, 1, 1, 0, 0;\n"
               "wgmma.commit_group.sync.aligned;\n"
               "wgmma.wait_group.sync.aligned 0;"
               : "+r"(low), "+r"(high) : "l"(descriptor) : "memory");
  out[threadIdx.x] = low & high & 0xffff;
}

int main() {
  unsigned *out = device_zeros<unsigned>(128);
  product<<<1, 128>>>(out);
  print_device("the bits of two sums", out + 126, 2);
}
