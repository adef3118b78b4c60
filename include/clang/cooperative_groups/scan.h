// Prefix sums over a group within a warp.
#pragma once
#pragma clang system_header

#include "reduce.h"

namespace cooperative_groups {

template <class Group, class T, class Operation = plus<T>>
GPUSIM_DEVICE T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    T earlier = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = operation(earlier, value);
  }
  return value;
}

template <class Group, class T, class Operation = plus<T>>
GPUSIM_DEVICE T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  T earlier = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() == 0 ? T() : earlier;
}

}  // namespace cooperative_groups
