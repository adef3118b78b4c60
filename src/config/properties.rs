//! What a program can ask about a chip.

use gpusim_arch::config::Feature;
use gpusim_arch::rules::max_cluster_blocks;

use super::Config;

/// The sizes and limits that CUDA's device queries give.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Properties {
    /// The number of SMs.
    pub sms: u32,
    /// The SMs' clock.
    pub clock_mhz: f64,
    /// The size of DRAM.
    pub dram_bytes: u64,
    /// DRAM's peak bandwidth, in 10⁹ bytes a second.
    pub dram_gb_per_s: f64,
    /// The width of DRAM's bus.
    pub dram_bus_bits: u32,
    /// 0 on a chip with no L2.
    pub l2_bytes: u64,
    /// Whether the chip has an L1.
    pub has_l1: bool,
    /// Whether that L1 holds global data.
    pub l1_caches_global_loads: bool,
    /// The most threads in a block.
    pub threads_per_block: u32,
    /// The largest block along each axis.
    pub block_size: [u32; 3],
    /// The largest grid along each axis.
    pub grid_size: [u32; 3],
    /// The most resident threads of an SM.
    pub threads_per_sm: u32,
    /// The most resident blocks of an SM.
    pub blocks_per_sm: u32,
    /// The size of the register file, in 32-bit registers.
    pub registers_per_sm: u32,
    /// The largest carve-out.
    pub shared_bytes_per_sm: u32,
    /// What a block may have without asking.
    pub default_shared_bytes_per_block: u32,
    /// What a block may have once its kernel has opted in.
    pub shared_bytes_per_block: u32,
    /// What the chip adds to each block for its own use.
    pub reserved_shared_bytes_per_block: u32,
    /// The constant memory of a module.
    pub constant_bytes: u32,
    /// The call stack that a thread has by default.
    pub stack_bytes_per_thread: u32,
    /// Single-precision lanes for each double-precision one; `None` on a chip with no doubles.
    pub floats_per_double: Option<u32>,
    /// Whether addresses have 64 bits, and so can be the host's too.
    pub has_wide_addresses: bool,
    /// The most blocks in a cluster; `None` on a chip with no clusters.
    pub cluster_blocks: Option<u32>,
    /// The same for a kernel that has not opted in to more.
    pub portable_cluster_blocks: Option<u32>,
    /// Whether it has bulk copies and tensor maps.
    pub has_copy_engine: bool,
}

impl Config {
    /// The sizes and limits that CUDA's device queries give.
    pub fn properties(&self) -> Properties {
        let machine = self.machine();
        let (limits, shared, pipes) = (&machine.limits, &machine.shared, &machine.pipes);
        let has_doubles = !machine.capabilities.lacks.contains(&Feature::DoublePrecision);
        let most_shared = shared.max_per_block_bytes;
        Properties {
            sms: machine.sms,
            clock_mhz: machine.clock_mhz,
            dram_bytes: machine.dram.capacity_bytes,
            dram_gb_per_s: machine.dram.peak_gb_per_s,
            dram_bus_bits: machine.dram.bus_bits.unwrap_or(64 * machine.dram.partitions),
            l2_bytes: machine.l2.as_ref().map_or(0, |l2| l2.bytes),
            has_l1: machine.l1.is_some(),
            l1_caches_global_loads: machine.l1.as_ref().is_some_and(|l1| l1.caches_global_loads),
            threads_per_block: limits.threads_per_block,
            block_size: limits.block_size,
            grid_size: limits.grid_size,
            threads_per_sm: 32 * limits.warps_per_sm,
            blocks_per_sm: limits.blocks_per_sm,
            registers_per_sm: machine.registers.per_sm,
            shared_bytes_per_sm: shared.carveouts_bytes.iter().copied().max().unwrap_or(0),
            default_shared_bytes_per_block: shared.max_static_bytes.map_or(most_shared, |bytes| bytes.min(most_shared)),
            shared_bytes_per_block: most_shared,
            reserved_shared_bytes_per_block: shared.reserved_per_block_bytes,
            constant_bytes: limits.constant_bytes,
            stack_bytes_per_thread: limits.stack_bytes_per_thread,
            floats_per_double: has_doubles.then(|| pipes.float_lanes / pipes.double_lanes),
            has_wide_addresses: !machine.instruction_set.narrow_addresses,
            cluster_blocks: machine.clusters.as_ref().map(|_| max_cluster_blocks(machine)),
            portable_cluster_blocks: machine
                .clusters
                .as_ref()
                .map(|own| own.portable_blocks.min(max_cluster_blocks(machine))),
            has_copy_engine: machine.copy_engine.is_some(),
        }
    }
}
