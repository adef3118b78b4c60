//! Clusters: which size a launch has, by its own attribute and its kernel's, and how many fit the chip.

use gpusim::LaunchShape;
use gpusim::workload::Dimensions;

use crate::cuda::error::CudaError::{InvalidClusterSize, InvalidValue};
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

/// By the numbers of `CUfunction_attribute`. The height and the depth follow the width.
const MUST_BE_SET: u32 = 10;
const WIDTH: u32 = 11;
const UNPORTABLE_SIZE: u32 = 14;
const SCHEDULING_POLICY: u32 = 15;

/// What a program has set for a function.
#[derive(Clone, Copy, Default)]
pub struct ClusterAttributes {
    size: [u32; 3],
    allows_unportable_size: bool,
    /// A hint, which changes nothing.
    scheduling_policy: i32,
}

/// What the driver demands of a function's launches. The chip's own limits are left to the device.
pub(super) struct ClusterRules {
    required: Option<[u32; 3]>,
    is_needed: bool,
    /// Unless the function has opted in to more.
    portable_blocks: Option<u32>,
    pub most_blocks: u32,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum BadCluster {
    #[error("the kernel needs clusters, but nothing gives their size")]
    Missing,
    #[error("its cluster is {asked}, but the kernel requires {required}")]
    Mismatch { asked: Dimensions, required: Dimensions },
    #[error("its cluster of {cluster} does not divide its grid of {grid}")]
    Indivisible { cluster: Dimensions, grid: Dimensions },
    #[error("its cluster has {blocks} blocks, and over {most} need cudaFuncAttributeNonPortableClusterSizeAllowed")]
    Unportable { blocks: u64, most: u32 },
}

/// A size of all zeros is none.
pub(super) fn if_set(size: [u32; 3]) -> Option<[u32; 3]> {
    Some(size).filter(|&size| size != [0; 3])
}

impl ClusterRules {
    /// The launch's cluster, if it has any.
    pub fn cluster_of(&self, shape: &LaunchShape) -> std::result::Result<Option<[u32; 3]>, BadCluster> {
        let cluster = match (shape.cluster, self.required) {
            (None, None) => return if self.is_needed { Err(BadCluster::Missing) } else { Ok(None) },
            (Some(asked), Some(required)) if asked != required => {
                return Err(BadCluster::Mismatch { asked: Dimensions(asked), required: Dimensions(required) });
            }
            (Some(size), _) | (None, Some(size)) => Dimensions(size),
        };
        if cluster.0.iter().zip(shape.grid).any(|(&size, grid)| size == 0 || !grid.is_multiple_of(size)) {
            return Err(BadCluster::Indivisible { cluster, grid: Dimensions(shape.grid) });
        }
        match self.portable_blocks {
            Some(most) if cluster.count() > most.into() => {
                Err(BadCluster::Unportable { blocks: cluster.count(), most })
            }
            _ => Ok(Some(cluster.0)),
        }
    }
}

impl Process {
    pub(super) fn cluster_rules(&mut self, function: u64) -> Result<ClusterRules> {
        let kernel = self.kernel(function)?;
        let (own, set) = (self.card.device.attributes(&kernel), self.function(function)?.cluster);
        Ok(ClusterRules {
            required: own.required_cluster.or(if_set(set.size)),
            is_needed: own.needs_clusters,
            portable_blocks: self.chip.portable_cluster_blocks.filter(|_| !set.allows_unportable_size),
            most_blocks: own.max_cluster_blocks,
        })
    }

    /// With `.blocksareclusters` a program counts its grid in clusters, and may leave the block to the kernel.
    pub(super) fn in_blocks(&mut self, function: u64, mut shape: LaunchShape) -> Result<LaunchShape> {
        let kernel = self.kernel(function)?;
        let own = self.card.device.attributes(&kernel);
        if let Some(cluster) = own.required_cluster.filter(|_| own.grid_counts_clusters) {
            shape.grid = std::array::from_fn(|axis| shape.grid[axis].saturating_mul(cluster[axis]));
            shape.block = own.required_block.filter(|_| shape.block == [1; 3]).unwrap_or(shape.block);
        }
        Ok(shape)
    }

    pub(super) fn cluster_attribute(&mut self, function: u64, attribute: u32) -> Result<i32> {
        let (rules, set) = (self.cluster_rules(function)?, self.function(function)?.cluster);
        Ok(match attribute {
            MUST_BE_SET => rules.is_needed.into(),
            WIDTH..UNPORTABLE_SIZE => rules.required.map_or(0, |size| size[(attribute - WIDTH) as usize] as i32),
            UNPORTABLE_SIZE => set.allows_unportable_size.into(),
            SCHEDULING_POLICY => set.scheduling_policy,
            _ => return Err(InvalidValue),
        })
    }

    pub(super) fn set_cluster_attribute(&mut self, function: u64, attribute: u32, value: i32) -> Result {
        let kernel = self.kernel(function)?;
        let declared = self.card.device.attributes(&kernel).required_cluster;
        let set = &mut self.function(function)?.cluster;
        match attribute {
            WIDTH..UNPORTABLE_SIZE if value >= 0 => {
                let axis = (attribute - WIDTH) as usize;
                valid(declared.is_none_or(|size| size[axis] == value as u32))?;
                set.size[axis] = value as u32;
            }
            UNPORTABLE_SIZE => set.allows_unportable_size = value != 0,
            SCHEDULING_POLICY if (0..=2).contains(&value) => set.scheduling_policy = value,
            _ => return Err(InvalidValue),
        }
        Ok(())
    }

    pub fn give_active_clusters(&mut self, pointer: u64, function: u64, config: u64) -> Result {
        let (shape, kernel) = (self.queried_shape(function, config)?, self.kernel(function)?);
        let clusters = shape.and_then(|shape| self.card.device.resident_clusters(&kernel, &shape));
        self.give(pointer, clusters.unwrap_or(0))
    }

    /// The driver's answer heeds neither the kernel's required size nor its bound, whatever its manual says.
    pub fn give_largest_cluster(&mut self, pointer: u64, function: u64, config: u64) -> Result {
        let (shape, kernel) = (self.queried_shape(function, config)?, self.kernel(function)?);
        let fits = shape.is_some_and(|shape| self.card.device.occupancy(&kernel, &shape).blocks_per_sm > 0);
        let largest = self.cluster_rules(function)?.portable_blocks.or(self.chip.cluster_blocks);
        self.give(pointer, largest.filter(|_| fits).unwrap_or(0))
    }

    /// The shape of the launch that an occupancy query describes; `None` if it has more shared memory than it may.
    fn queried_shape(&mut self, function: u64, config: u64) -> Result<Option<LaunchShape>> {
        let request = self.read_launch_config(config, function)?.request;
        let shape = self.in_blocks(function, request.shape)?;
        valid(shape.blocks() > 0 && shape.threads_per_block() > 0)?;
        let cluster = self.cluster_rules(function)?.cluster_of(&shape).map_err(|_| InvalidClusterSize)?;
        let carveout_bytes = self.carveout_bytes(function, request.carveout_percent)?;
        let shape = self.tuned(function, LaunchShape { cluster, carveout_bytes, ..shape })?;
        Ok((shape.dynamic_shared_bytes <= self.max_dynamic_shared_bytes(function)?).then_some(shape))
    }
}
