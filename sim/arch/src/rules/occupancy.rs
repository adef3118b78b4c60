//! How many blocks an SM holds at once, by the formula of NVIDIA's occupancy calculator.

use super::clusters::resident_clusters;
use crate::config::{Config, DefaultCarveout, RegisterAllocation};
use crate::{Limiter, Occupancy};

/// What a launch asks of the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    /// Per block.
    pub threads: u32,
    /// Per thread.
    pub registers: u32,
    /// Static and dynamic, per block.
    pub shared_bytes: u64,
    pub parameter_bytes: u32,
    /// Per block: one more than the highest number that the kernel names.
    pub barriers: u32,
    /// In the grid.
    pub blocks: u64,
    pub carveout_bytes: Option<u32>,
    /// In each cluster, if the launch has clusters.
    pub cluster_blocks: Option<u32>,
}

pub fn occupancy(config: &Config, demand: &Demand) -> Occupancy {
    let (limits, shared) = (&config.limits, &config.shared);
    let warps = warps_in(demand.threads);
    let by_warps = if demand.threads > limits.threads_per_block { 0 } else { limits.warps_per_sm / warps };
    let by_registers = blocks_by_registers(config, warps, demand.registers);
    let shared_bytes_per_block = shared_bytes_per_block(config, demand);
    let tighter = |least: (u32, Limiter), next: (u32, Limiter)| if next.0 < least.0 { next } else { least };
    let sharing_barriers = limits.barriers_per_sm.and_then(|all| all.checked_div(demand.barriers));
    let by_barriers = (sharing_barriers.unwrap_or(u32::MAX), Limiter::Barriers);
    let clusters = demand.cluster_blocks.zip(config.clusters.as_ref());
    let by_blocks = clusters.map_or(u32::MAX, |(_, clusters)| clusters.blocks_per_sm).min(limits.blocks_per_sm);
    let unshared = [(by_blocks, Limiter::Blocks), (by_registers, Limiter::Registers)]
        .into_iter()
        .fold((by_warps, Limiter::Warps), tighter);
    let fit_with = |carveout: u32| {
        let too_large = demand.shared_bytes > shared.max_per_block_bytes.into();
        let fitting = u64::from(carveout).checked_div(shared_bytes_per_block).map_or(u32::MAX, |blocks| blocks as u32);
        tighter(tighter(unshared, (if too_large { 0 } else { fitting }, Limiter::SharedMemory)), by_barriers)
    };

    let largest = largest_carveout(config);
    let resident_bytes = match config.block_cache() {
        Some(_) => shared_overhead_bytes(config, demand.parameter_bytes),
        None => shared_bytes_per_block,
    };
    let mut sizes = shared.carveouts_bytes.iter().copied();
    let carveout_bytes = match (demand.carveout_bytes, shared.default_carveout) {
        // It is a hint, and a block must fit.
        (Some(asked), _) => sizes.find(|&size| size >= asked && u64::from(size) >= resident_bytes),
        (None, DefaultCarveout::Largest) => None,
        (None, DefaultCarveout::SmallestThatFits) => sizes
            .find(|&size| size >= shared.min_default_carveout_bytes && fit_with(size).0 >= fit_with(largest).0.max(1)),
    }
    .unwrap_or(largest);

    // A cache holds what it can of any number of blocks.
    let (blocks_per_sm, limiter) =
        if config.block_cache().is_some() { tighter(unshared, by_barriers) } else { fit_with(carveout_bytes) };
    let in_clusters = |(blocks, _)| f64::from(resident_clusters(config, blocks, blocks_per_sm)) * f64::from(blocks);
    let resident = clusters.map_or(f64::from(blocks_per_sm) * f64::from(config.sms), in_clusters);
    Occupancy {
        blocks_per_sm,
        warps_per_sm: blocks_per_sm * warps,
        max_warps_per_sm: limits.warps_per_sm,
        percent: 100.0 * f64::from(blocks_per_sm * warps) / f64::from(limits.warps_per_sm),
        limiter,
        shared_bytes_per_block,
        carveout_bytes,
        waves: if resident == 0.0 { 0.0 } else { demand.blocks as f64 / resident },
        blocks_per_sm_without_spills: None,
    }
}

/// The most registers per thread with which the register file holds this many blocks; 0 where no count does.
pub fn register_cap_for(config: &Config, threads: u32, blocks: u32) -> u32 {
    let fits = |&registers: &u32| blocks_by_registers(config, warps_in(threads), registers) >= blocks;
    (1..=config.registers.max_per_thread).rev().find(fits).unwrap_or(0)
}

/// The shared memory that each block could add with no loss of occupancy.
pub fn unused_shared_bytes(config: &Config, demand: &Demand) -> u64 {
    let roomiest = Demand { carveout_bytes: demand.carveout_bytes.or(Some(largest_carveout(config))), ..*demand };
    let Occupancy { carveout_bytes, blocks_per_sm, .. } = occupancy(config, &roomiest);
    let share = carveout_bytes.checked_div(blocks_per_sm).unwrap_or(0);
    let share = u64::from(share - share % config.shared.allocation_unit_bytes);
    let most = share.saturating_sub(shared_overhead_bytes(config, demand.parameter_bytes));
    most.min(config.shared.max_per_block_bytes.into()).saturating_sub(demand.shared_bytes)
}

pub(super) fn largest_carveout(config: &Config) -> u32 {
    config.shared.carveouts_bytes.last().copied().unwrap_or(0)
}

/// The shared memory that every block takes beyond what it declares.
pub(super) fn shared_overhead_bytes(config: &Config, parameter_bytes: u32) -> u64 {
    let parameters = if config.shared.holds_parameters { parameter_bytes } else { 0 };
    u64::from(config.shared.reserved_per_block_bytes) + u64::from(parameters)
}

fn shared_bytes_per_block(config: &Config, demand: &Demand) -> u64 {
    let bytes = demand.shared_bytes.saturating_add(shared_overhead_bytes(config, demand.parameter_bytes));
    bytes.checked_next_multiple_of(config.shared.allocation_unit_bytes.into()).unwrap_or(u64::MAX)
}

fn warps_in(threads: u32) -> u32 {
    threads.div_ceil(32).max(1)
}

fn blocks_by_registers(config: &Config, warps: u32, registers: u32) -> u32 {
    let file = &config.registers;
    if registers > file.max_per_thread {
        return 0;
    }
    let [per_sm, unit, granularity, warps, per_warp] =
        [file.per_sm, file.allocation_unit, file.warp_granularity, warps, 32 * registers.max(1)].map(u64::from);
    let blocks = match file.allocation {
        RegisterAllocation::PerBlock => {
            per_sm / (warps.next_multiple_of(granularity) * per_warp).next_multiple_of(unit)
        }
        RegisterAllocation::PerWarp => granularity * (per_sm / granularity / per_warp.next_multiple_of(unit)) / warps,
    };
    blocks as u32
}
