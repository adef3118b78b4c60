//! The sizes that a launch asks for.

// The gpusim crate exports this type, and its lint does not reach here.
#![warn(missing_docs)]

use serde::{Deserialize, Serialize};

/// Everything about a launch but its kernel and arguments: the grid, the block and the memory that is sized at launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaunchShape {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads along x, y and z.
    pub block: [u32; 3],
    /// The dynamic shared memory of each block.
    #[serde(default)]
    pub dynamic_shared_bytes: u64,
    /// The extern area of each block's block memory, a proposed feature.
    #[serde(default)]
    pub dynamic_block_bytes: u64,
    /// Each thread's scratch in local memory, a proposed feature.
    #[serde(default)]
    pub dynamic_local_bytes: u64,
    /// The shared memory to ask for per SM, which is rounded up to a size that the chip has and a block fits.
    #[serde(default)]
    pub carveout_bytes: Option<u32>,
    /// The blocks of a cluster along x, y and z. With `None` a kernel has the size that it declares, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
}

impl LaunchShape {
    /// A launch with no dynamic memory, and the chip's default carve-out.
    pub const fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        LaunchShape {
            grid,
            block,
            dynamic_shared_bytes: 0,
            dynamic_block_bytes: 0,
            dynamic_local_bytes: 0,
            carveout_bytes: None,
            cluster: None,
        }
    }

    /// The number of blocks in the grid, or `u64::MAX` if there are more.
    #[inline]
    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    /// The number of threads in a block, or `u64::MAX` if there are more.
    #[inline]
    pub fn threads_per_block(&self) -> u64 {
        volume(self.block)
    }
}

#[inline]
fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size.into()))
}
