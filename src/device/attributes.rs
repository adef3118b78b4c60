//! What a program can ask about a compiled kernel before it launches it.

use gpusim_arch::config::Config as Chip;
use gpusim_arch::rules::{blocks_in, max_cluster_blocks, register_cap_for, resident_clusters};
use gpusim_engine::resources::LaunchResources;
use gpusim_ir::Space;

use super::{Device, Kernel};
use crate::report::Occupancy;
use crate::{Error, LaunchShape};

/// What a kernel takes, whatever its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelAttributes {
    /// Of each thread.
    pub registers: u32,
    /// Of each block.
    pub static_shared_bytes: u64,
    /// Of each thread.
    pub local_bytes: u64,
    /// Of the kernel's module.
    pub constant_bytes: u64,
    /// The largest block that the chip, the kernel's registers and its own bounds allow.
    pub max_threads_per_block: u32,
    /// The compute capability that the PTX was written for: 75 for `sm_75`.
    pub target: u32,
    /// The block that it must be launched with.
    pub required_block: Option<[u32; 3]>,
    /// The cluster that it must be launched with, and has by default.
    pub required_cluster: Option<[u32; 3]>,
    /// Whether it must be launched in clusters.
    pub needs_clusters: bool,
    /// The largest cluster that the chip and the kernel's own bounds allow.
    pub max_cluster_blocks: u32,
    /// Whether CUDA gives its grid in clusters. A [`LaunchShape`] still counts blocks.
    pub grid_counts_clusters: bool,
}

impl Device {
    /// What the kernel takes on this device.
    pub fn attributes(&self, kernel: &Kernel) -> KernelAttributes {
        let (config, program, ptx) = (self.machine.config(), &kernel.program, kernel.module.ptx());
        let bound = program.bounds.required_block.or(program.bounds.max_block);
        let bound = bound.map_or(u32::MAX, |block| block.into_iter().fold(1, u32::saturating_mul));
        let mut sizes = (32..=config.limits.threads_per_block).rev().step_by(32);
        let fitting = sizes.find(|&threads| register_cap_for(config, threads, 1) >= program.registers.per_thread);
        let constants = ptx.ir().variables.iter().filter(|variable| variable.space == Space::Const);
        KernelAttributes {
            registers: program.registers.per_thread,
            static_shared_bytes: program.limited_shared_bytes,
            local_bytes: program.registers.stack_bytes.into(),
            constant_bytes: constants.map(|variable| variable.bytes).sum(),
            max_threads_per_block: fitting.unwrap_or(0).min(bound),
            target: ptx.target().unwrap_or(config.compute_capability),
            required_block: program.bounds.required_block,
            required_cluster: program.bounds.required_cluster,
            needs_clusters: program.bounds.needs_clusters,
            max_cluster_blocks: max_cluster_blocks(config).min(program.bounds.max_cluster_blocks.unwrap_or(u32::MAX)),
            grid_counts_clusters: program.bounds.grid_counts_clusters,
        }
    }

    /// How much of a launch of this shape an SM would hold. No blocks fit if the launch takes too much.
    pub fn occupancy(&self, kernel: &Kernel, shape: &LaunchShape) -> Occupancy {
        LaunchResources::new(self.machine.config(), &kernel.program, shape).occupancy
    }

    /// The same if clusters set no limit of their own, as CUDA's occupancy calculator assumes.
    pub fn occupancy_without_clusters(&self, kernel: &Kernel, shape: &LaunchShape) -> Occupancy {
        let chip = Chip { clusters: None, ..self.chip().clone() };
        LaunchResources::new(&chip, &kernel.program, shape).occupancy
    }

    /// How many of a launch's clusters the chip would hold at once, each within a GPC. It is `None` if the launch or the
    /// chip has no clusters, and 0 if they are too large.
    pub fn resident_clusters(&self, kernel: &Kernel, shape: &LaunchShape) -> Option<u32> {
        let chip = Some(self.chip()).filter(|chip| chip.clusters.is_some())?;
        let LaunchResources { cluster, occupancy, .. } = LaunchResources::new(chip, &kernel.program, shape);
        let blocks = u32::try_from(blocks_in(cluster?)).ok().filter(|&blocks| blocks <= max_cluster_blocks(chip));
        Some(blocks.map_or(0, |blocks| resident_clusters(chip, blocks, occupancy.blocks_per_sm)))
    }

    /// Refuses a shape as [`Device::launch`] would, and otherwise gives its occupancy.
    pub fn check_launch(&self, kernel: &Kernel, shape: &LaunchShape) -> Result<Occupancy, Error> {
        self.check_can_run(kernel)?;
        Ok(self.machine.resources(&kernel.program, shape).map_err(|limit| limit.diagnostic())?.occupancy)
    }
}
