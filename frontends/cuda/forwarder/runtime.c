// The runtime's calls that need nothing of the simulator.
#include "forwarder.h"

// The arguments of a launch may launch kernels too, so the configurations of <<<...>>> form a stack.
enum { MOST_NESTED_LAUNCHES = 32, INVALID_CONFIGURATION = 9 };

typedef struct { Dim3 grid, block; size_t shared_bytes; void *stream; } Configuration;
typedef struct { int x, y, z, w, kind; } ChannelFormat;

static __thread Configuration configurations[MOST_NESTED_LAUNCHES];
static __thread int depth;

EXPORT unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes, void *stream) {
  if (depth == MOST_NESTED_LAUNCHES) return INVALID_CONFIGURATION;
  configurations[depth++] = (Configuration){grid, block, shared_bytes, stream};
  return 0;
}

EXPORT int __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared_bytes, void **stream) {
  if (depth == 0) return INVALID_CONFIGURATION;
  Configuration top = configurations[--depth];
  *grid = top.grid, *block = top.block, *shared_bytes = top.shared_bytes, *stream = top.stream;
  return 0;
}

EXPORT ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return (ChannelFormat){x, y, z, w, kind};
}
