// Cooperative groups: the grid, the block, and groups within a warp.
#pragma once
#pragma clang system_header

#include "cuda_runtime.h"

namespace cooperative_groups {
namespace detail {

GPUSIM_DEVICE unsigned rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
GPUSIM_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
GPUSIM_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }
GPUSIM_DEVICE unsigned first_lanes(unsigned count) { return count < 32 ? (1u << count) - 1 : ~0u; }

// Passes each word of a value of any type through `exchange`.
template <class T, class Exchange> GPUSIM_DEVICE T by_words(T value, Exchange exchange) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (unsigned& word : words) word = exchange(word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

}  // namespace detail

// The block, or some lanes of a warp.
class thread_group {
 public:
  // No lanes at all stand for the block.
  GPUSIM_DEVICE explicit thread_group(unsigned lanes) : lanes(lanes) {}
  GPUSIM_DEVICE void sync() const { lanes ? __syncwarp(lanes) : __syncthreads(); }
  GPUSIM_DEVICE unsigned num_threads() const { return lanes ? __popc(lanes) : detail::block_size(); }
  GPUSIM_DEVICE unsigned size() const { return num_threads(); }
  GPUSIM_DEVICE unsigned thread_rank() const {
    return lanes ? __popc(lanes & detail::first_lanes(detail::lane())) : detail::rank_in_block();
  }

  unsigned lanes;
};

class thread_block : public thread_group {
 public:
  GPUSIM_DEVICE thread_block() : thread_group(0) {}
  static GPUSIM_DEVICE void sync() { __syncthreads(); }
  static GPUSIM_DEVICE unsigned num_threads() { return detail::block_size(); }
  static GPUSIM_DEVICE unsigned size() { return num_threads(); }
  static GPUSIM_DEVICE unsigned thread_rank() { return detail::rank_in_block(); }
  static GPUSIM_DEVICE dim3 group_index() { return blockIdx; }
  static GPUSIM_DEVICE dim3 thread_index() { return threadIdx; }
  static GPUSIM_DEVICE dim3 dim_threads() { return blockDim; }
  static GPUSIM_DEVICE dim3 group_dim() { return blockDim; }
};

class grid_group {
 public:
  GPUSIM_DEVICE bool is_valid() const { return workspace() != nullptr; }
  static GPUSIM_DEVICE unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static GPUSIM_DEVICE unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static GPUSIM_DEVICE unsigned long long num_threads() { return num_blocks() * detail::block_size(); }
  static GPUSIM_DEVICE unsigned long long size() { return num_threads(); }
  static GPUSIM_DEVICE unsigned long long thread_rank() {
    return block_rank() * detail::block_size() + detail::rank_in_block();
  }
  static GPUSIM_DEVICE dim3 block_index() { return blockIdx; }
  static GPUSIM_DEVICE dim3 dim_blocks() { return gridDim; }
  static GPUSIM_DEVICE dim3 group_dim() { return gridDim; }

  // One thread of each block adds its share to a counter. The shares sum to the top bit, so that the last flips it.
  GPUSIM_DEVICE void sync() const {
    __syncthreads();
    if (detail::rank_in_block() == 0) {
      if (!is_valid()) __trap();
      constexpr unsigned top = 1u << 31;
      unsigned* counter = workspace() + 1;
      __threadfence();
      unsigned before = atomicAdd(counter, block_rank() == 0 ? top - unsigned(num_blocks() - 1) : 1);
      while ((*(volatile unsigned*)counter & top) == (before & top)) {}
      __threadfence();
    }
    __syncthreads();
  }

 private:
  // The driver passes it to a cooperative launch, and null to any other.
  static GPUSIM_DEVICE unsigned* workspace() {
    unsigned high, low;
    asm("mov.u32 %0, %%envreg1;" : "=r"(high));
    asm("mov.u32 %0, %%envreg2;" : "=r"(low));
    return (unsigned*)((unsigned long long)high << 32 | low);
  }
};

// Any lanes of a warp, ranked in their order.
class coalesced_group : public thread_group {
 public:
  GPUSIM_DEVICE explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned siblings = 1)
      : thread_group(lanes), rank(rank), siblings(siblings) {}
  GPUSIM_DEVICE void sync() const { __syncwarp(lanes); }
  GPUSIM_DEVICE unsigned meta_group_rank() const { return rank; }
  GPUSIM_DEVICE unsigned meta_group_size() const { return siblings; }
  GPUSIM_DEVICE int any(int vote) const { return __any_sync(lanes, vote); }
  GPUSIM_DEVICE int all(int vote) const { return __all_sync(lanes, vote); }
  GPUSIM_DEVICE unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes, vote)); }
  template <class T> GPUSIM_DEVICE unsigned match_any(T value) const { return by_rank(__match_any_sync(lanes, value)); }

  template <class T> GPUSIM_DEVICE T shfl(T value, unsigned from) const {
    unsigned mask = lanes, source = __ffs(from_rank(from % size())) - 1;
    return detail::by_words(value, [=](unsigned word) { return __shfl_sync(mask, word, source); });
  }
  template <class T> GPUSIM_DEVICE T shfl_up(T value, unsigned by) const {
    return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0));
  }
  template <class T> GPUSIM_DEVICE T shfl_down(T value, unsigned by) const {
    return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
  }

  // The lanes of this rank and above.
  GPUSIM_DEVICE unsigned from_rank(unsigned first) const {
    unsigned rest = lanes;
    for (; first && rest; first--) rest &= rest - 1;
    return rest;
  }

 private:
  // Moves each lane's bit to the place of its rank.
  GPUSIM_DEVICE unsigned by_rank(unsigned bits) const {
    unsigned packed = 0;
    for (unsigned rest = lanes, place = 1; rest; rest &= rest - 1, place *= 2)
      if (bits & rest & -rest) packed |= place;
    return packed;
  }

  unsigned rank, siblings;
};

// Neighbouring lanes. Every tile converts to the one whose parent is void.
template <unsigned Size, class Parent = void> class thread_block_tile;

template <unsigned Size> class thread_block_tile<Size, void> : public coalesced_group {
  static_assert(Size && Size <= 32 && (Size & (Size - 1)) == 0, "with clang, a tile has 1, 2, 4, 8, 16 or 32 threads");
  static GPUSIM_DEVICE unsigned first() { return detail::lane() / Size * Size; }

 public:
  GPUSIM_DEVICE thread_block_tile(unsigned rank, unsigned siblings)
      : coalesced_group(Size == 32 ? ~0u : detail::first_lanes(Size) << first(), rank, siblings) {}
  static GPUSIM_DEVICE constexpr unsigned num_threads() { return Size; }
  static GPUSIM_DEVICE constexpr unsigned size() { return Size; }
  static GPUSIM_DEVICE unsigned thread_rank() { return detail::lane() % Size; }
  GPUSIM_DEVICE unsigned ballot(int vote) const { return (__ballot_sync(lanes, vote) & lanes) >> first(); }
  template <class T> GPUSIM_DEVICE unsigned match_any(T value) const { return __match_any_sync(lanes,
                                                      value) >> first(); }

#define GPUSIM_SHUFFLE(name)                                                                                           \
  template <class T> GPUSIM_DEVICE T name(T value, unsigned operand) const {                                           \
    unsigned mask = lanes;                                                                                             \
    return detail::by_words(value, [=](unsigned word) { return __##name##_sync(mask, word, operand, Size); });         \
  }
  GPUSIM_SHUFFLE(shfl)
  GPUSIM_SHUFFLE(shfl_up)
  GPUSIM_SHUFFLE(shfl_down)
  GPUSIM_SHUFFLE(shfl_xor)
#undef GPUSIM_SHUFFLE
};

template <unsigned Size, class Parent> class thread_block_tile : public thread_block_tile<Size, void> {
 public:
  GPUSIM_DEVICE thread_block_tile(unsigned rank, unsigned siblings) : thread_block_tile<Size, void>(rank, siblings) {}
};

GPUSIM_DEVICE thread_block this_thread_block() { return {}; }
GPUSIM_DEVICE grid_group this_grid() { return {}; }
GPUSIM_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
GPUSIM_DEVICE thread_block_tile<1> this_thread() { return {detail::rank_in_block(), detail::block_size()}; }

template <unsigned Size, class Parent>
GPUSIM_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {parent.thread_rank() / Size, (parent.size() + Size - 1) / Size};
}

GPUSIM_DEVICE coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size == 0 || size > 32 || size & (size - 1)) __trap();
  // A block's last warp may not be full.
  unsigned in_block = detail::first_lanes(detail::block_size() - detail::rank_in_block() / 32 * 32);
  coalesced_group warp(parent.lanes ? parent.lanes : in_block);
  unsigned first = warp.thread_rank() / size * size, lanes = warp.from_rank(first) & ~warp.from_rank(first + size);
  return coalesced_group(lanes, parent.thread_rank() / size, (parent.size() + size - 1) / size);
}

GPUSIM_DEVICE coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  unsigned ayes = __ballot_sync(parent.lanes, side);
  return coalesced_group(parent.lanes & (side ? ayes : ~ayes), side, 2);
}

// The groups are ranked by their first lanes.
template <class Label> GPUSIM_DEVICE coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  unsigned lanes = __match_any_sync(parent.lanes, label), first = __ffs(lanes) - 1;
  unsigned leaders = __ballot_sync(parent.lanes, detail::lane() == first);
  return coalesced_group(lanes, __popc(leaders & detail::first_lanes(first)), __popc(leaders));
}

template <class Group> GPUSIM_DEVICE void sync(const Group& group) { group.sync(); }
template <class Group> GPUSIM_DEVICE auto thread_rank(const Group& group) -> decltype(group.size()) {
  return group.thread_rank();
}
template <class Group> GPUSIM_DEVICE auto group_size(const Group& group) -> decltype(group.size()) {
  return group.size();
}

}  // namespace cooperative_groups
