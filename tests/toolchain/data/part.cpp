#include <cuda_runtime.h>

#include <optional>

int from_cpp() { return *std::optional<int>(cudaCreateChannelDesc<short2>().y); }
