// nvcc -arch=sm_90 -ptx pairs.cu
// The two blocks of a cluster each fetch a tile, add the other's to it, and store the sum.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

extern "C" __global__ void add_pairs(const __grid_constant__ CUtensorMap in, const __grid_constant__ CUtensorMap out) {
  __shared__ alignas(128) float tile[32 * 32], sum[32 * 32];
  __shared__ uint64_t full;
  auto cluster = cooperative_groups::this_cluster();
  const int corner[2] = {32 * (int)blockIdx.x, 32 * (int)blockIdx.y};
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&full, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof tile);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &in, corner, &full);
    while (!ptx::mbarrier_try_wait_parity(&full, 0)) {
    }
  }
  cluster.sync();
  const float *other = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1);
  for (int i = threadIdx.x; i < 32 * 32; i += 128) sum[i] = tile[i] + other[i];
  ptx::fence_proxy_async();
  // No block may exit while the other reads its tile.
  cluster.sync();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &out, corner, sum);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  }
}
