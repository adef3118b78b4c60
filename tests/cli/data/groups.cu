// Cooperative groups, against sums that arithmetic gives. It is launched as 3 blocks of 16 by 4 threads.
#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <stdio.h>

namespace cg = cooperative_groups;

__device__ int sum_through(cg::thread_group group, int* room, int value) {
  for (int rank = group.thread_rank(), half = group.size() / 2; half; half /= 2) {
    room[rank] = value;
    group.sync();
    if (rank < half) value += room[rank + half];
    group.sync();
  }
  return value;
}

__global__ void groups(int* slots) {
  __shared__ int room[64];
  cg::thread_block block = cg::this_thread_block();
  int rank = block.thread_rank(), lane = rank % 32;
  assert(rank == threadIdx.y * 16 + threadIdx.x && block.size() == 64 && block.group_index().x == blockIdx.x);
  int of_block = sum_through(block, room, rank);
  assert(rank || of_block == 63 * 64 / 2);
  int of_four = sum_through(cg::tiled_partition(block, 4), room + rank / 4 * 4, rank);
  assert(rank % 4 || of_four == 4 * rank + 6);

  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(warp);
  assert(warp.meta_group_rank() == rank / 32 && warp.meta_group_size() == 2 && eight.meta_group_rank() == lane / 8);
  assert(eight.shfl(rank, 3) == rank / 8 * 8 + 3 && eight.shfl_down(double(rank), 2) == rank + (rank % 8 < 6 ? 2 : 0));
  assert(eight.ballot(rank % 2) == 0xaa && eight.any(rank == 9) == (rank / 8 == 1) && !eight.all(rank % 8));
  assert(eight.match_any(rank / 2) == 3 << rank % 8 / 2 * 2);
  assert(cg::reduce(warp, lane, cg::plus<int>()) == 31 * 32 / 2);
  assert(cg::reduce(eight, float(rank), cg::greater<float>()) == rank / 8 * 8 + 7);
  assert(cg::exclusive_scan(warp, lane) == lane * (lane - 1) / 2);

  auto thirds = cg::labeled_partition(warp, lane % 3);
  assert(thirds.size() == (lane % 3 == 2 ? 10 : 11) && thirds.thread_rank() == lane / 3);
  assert(cg::binary_partition(warp, lane < 5).size() == (lane < 5 ? 5 : 27));
  if (lane % 3 == 0) {
    cg::coalesced_group active = cg::coalesced_threads();
    assert(active.size() == 11 && active.shfl(lane, 4) == 12 && active.ballot(lane > 24) == 0x600);
    assert(cg::reduce(active, lane, cg::plus<int>()) == 3 * 55 && cg::inclusive_scan(active, 1) == lane / 3 + 1);
  }

  cg::grid_group grid = cg::this_grid();
  int own = grid.thread_rank(), value = own;
  assert(grid.is_valid() && grid.size() == 192);
  for (int round = 0; round < 3; round++) {
    slots[own] = value;
    grid.sync();
    value = slots[(own + 65) % 192];
    cg::sync(grid);
  }
  assert(value == (own + 3) % 192);
  if (own == 0) printf("groups agree\n");
}
