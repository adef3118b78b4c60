#include <cuda_runtime.h>

int from_c(void) {
  int class = make_int2(FACTOR, 0).x;
  return class + cudaMemcpyDeviceToHost;
}
