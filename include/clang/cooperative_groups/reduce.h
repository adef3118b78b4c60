// Reductions over a group within a warp.
#pragma once
#pragma clang system_header

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define GPUSIM_OPERATION(name, result)                                                                                 \
  template <class T> struct name {                                                                                     \
    GPUSIM_DEVICE T operator()(T a, T b) const { return result; }                                                      \
  };
GPUSIM_OPERATION(plus, a + b)
GPUSIM_OPERATION(less, b < a ? b : a)
GPUSIM_OPERATION(greater, a < b ? b : a)
GPUSIM_OPERATION(bit_and, a & b)
GPUSIM_OPERATION(bit_or, a | b)
GPUSIM_OPERATION(bit_xor, a ^ b)
#undef GPUSIM_OPERATION

// Every thread gets the result.
template <unsigned Size, class T, class Operation>
GPUSIM_DEVICE T reduce(const thread_block_tile<Size>& tile, T value, Operation operation) {
  for (unsigned distance = Size / 2; distance; distance /= 2) value = operation(value, tile.shfl_xor(value, distance));
  return value;
}

template <class T, class Operation> GPUSIM_DEVICE T reduce(const coalesced_group& group, T value, Operation operation) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    T later = group.shfl_down(value, distance);
    if (group.thread_rank() + distance < group.size()) value = operation(value, later);
  }
  return group.shfl(value, 0);
}

}  // namespace cooperative_groups
