//! What a launch settles: where each launch-sized area lies, what a block takes of each resource, and how many fit.
//!
//! In block memory, a block's variables come first, at their declared alignments, and then the extern area, aligned to
//! 256. With no size given for that area, a stack in it gets room for `limits.stack_bytes_per_thread`, as far as the
//! window allows. The kernel's own frame stays in local memory, and so do those of inlined functions.

mod stack;
mod thread_data;

use std::ops::Range;

pub(crate) use self::stack::Stack;
use crate::report::{BlockMemory, Occupancy, Registers};
use crate::trace::{Work, work_of};
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_arch::rules::{
    Demand, LimitError, Size, blocks_in, check_launch, check_static_shared, cluster_of, occupancy,
};
use gpusim_compiler::{Area, AreaSize, Placeable, Program};
use gpusim_ir::Space;
use gpusim_ir::address_map::{RESERVED_SHARED_ALIGN, RESERVED_SHARED_BYTES};

/// Beyond every limit, and small enough that sums and products of sizes cannot overflow.
const MAX_ASKED_BYTES: u64 = 1 << 44;
const SLOT_ALIGN: u64 = 256;
/// A word of each lane of a warp.
pub(crate) const ROW_BYTES: u64 = 128;

#[derive(Clone, Debug)]
pub struct LaunchResources {
    pub occupancy: Occupancy,
    pub registers: Registers,
    pub block_memory: Option<BlockMemory>,
    /// What DRAM holds for each thread.
    pub local_bytes: u64,
    pub placeables: Vec<Placeable>,
    /// The blocks of a cluster, from the launch or the kernel.
    pub cluster: Option<[u32; 3]>,
    /// As in `Program::areas`, in their spaces.
    pub(crate) areas: Vec<Range<u64>>,
    /// What the source declares and asks for.
    pub(crate) source_shared_bytes: u64,
    /// What it may reach. A block's data is its shared memory and then, from `block_start`, its block memory.
    pub(crate) shared_bytes: u64,
    pub(crate) block_bytes: u64,
    pub(crate) block_start: u64,
    /// A slot in DRAM holds a block's data from this offset on.
    pub(crate) backed_from: u64,
    pub(crate) slot_bytes: u64,
    /// The launch's local memory, which follows the frames.
    pub(crate) scratch: Range<u64>,
    pub(crate) stack: Option<Stack>,
    /// Local addresses that are in the register file.
    pub(crate) in_registers: Vec<Range<u64>>,
    /// By word of the kernel's frame: where its rows start in the block's data, if it is spilled to shared memory.
    pub(crate) shared_spills: Vec<Option<u32>>,
    pub(crate) demand: Demand,
}

impl LaunchResources {
    /// For any launch, whether or not it fits.
    pub fn new(config: &Config, program: &Program, launch: &LaunchShape) -> Self {
        let threads = launch.threads_per_block().clamp(1, 1 << 16);
        let warps = threads.div_ceil(32);
        let (mut shared_bytes, mut block_bytes) = (program.static_shared_bytes, program.static_block_bytes);
        let place = |area: &Area| {
            let bytes = match area.size {
                AreaSize::Shared => launch.dynamic_shared_bytes.min(MAX_ASKED_BYTES),
                AreaSize::Block => launch.dynamic_block_bytes.min(MAX_ASKED_BYTES),
                AreaSize::Local => 0,
                size => 32 * warps * record_bytes(size, launch),
            };
            let end = match area.space {
                Space::Shared => &mut shared_bytes,
                Space::Block if bytes > 0 => &mut block_bytes,
                _ => &mut { block_bytes },
            };
            let start = end.next_multiple_of(area.align.into());
            *end = start + bytes;
            start..*end
        };
        let mut areas: Vec<_> = program.areas.iter().map(place).collect();
        let stack = Stack::new(config, program, &areas, warps, [shared_bytes, block_bytes]);
        let block_bytes = block_bytes.max(stack.as_ref().map_or(0, |stack| stack.range.end));

        let scratch_area = program.areas.iter().position(|area| area.size == AreaSize::Local);
        let scratch_bytes = scratch_area.map_or(0, |_| launch.dynamic_local_bytes.min(MAX_ASKED_BYTES));
        let frames = stack.as_ref().map_or(program.local_bytes, Stack::local_end);
        let align = scratch_area.filter(|_| scratch_bytes > 0).map_or(1, |area| program.areas[area].align.into());
        let scratch = frames.next_multiple_of(align)..frames.next_multiple_of(align) + scratch_bytes;
        scratch_area.into_iter().for_each(|area| areas[area] = scratch.clone());

        let reserved_start = shared_bytes.next_multiple_of(RESERVED_SHARED_ALIGN);
        let reachable =
            if program.reaches_reserved_shared { reserved_start + RESERVED_SHARED_BYTES } else { shared_bytes };
        let (block_start, is_cached) = (reachable.next_multiple_of(SLOT_ALIGN), config.block_cache().is_some());
        let cluster = cluster_of(launch, &program.bounds);
        let demand = Demand {
            threads: threads as u32,
            registers: program.registers.per_thread,
            shared_bytes: shared_bytes + if is_cached { block_bytes } else { 0 },
            parameter_bytes: program.parameter_bytes,
            barriers: barriers(program),
            blocks: launch.blocks(),
            carveout_bytes: launch.carveout_bytes,
            cluster_blocks: cluster.map(|size| blocks_in(size).try_into().unwrap_or(u32::MAX)),
        };
        let mut resources = LaunchResources {
            occupancy: occupancy(config, &demand),
            registers: program.registers.clone(),
            block_memory: None,
            local_bytes: stack.as_ref().map_or(scratch.end, |stack| u64::from(stack.local_start) + scratch_bytes),
            placeables: program.placeables.clone(),
            cluster,
            areas,
            source_shared_bytes: shared_bytes,
            shared_bytes: reachable,
            block_bytes,
            block_start,
            backed_from: if is_cached { 0 } else { block_start },
            slot_bytes: 0,
            scratch,
            stack,
            in_registers: Vec::new(),
            shared_spills: Vec::new(),
            demand,
        };
        resources.keep_arrays_in_registers(config, program);
        let spill_bytes = resources.spill_to_shared(config, program, warps);
        resources.count_blocks(config);
        resources.make_slots(config, if is_cached { spill_bytes } else { 0 });
        resources
    }

    /// Counts resident blocks as if each took less shared memory.
    pub(crate) fn discount_shared(&mut self, config: &Config, bytes: u64) {
        self.demand.shared_bytes = self.demand.shared_bytes.saturating_sub(bytes).max(self.spilled_bytes());
        self.count_blocks(config);
    }

    /// Gives an SM room for so many times the blocks, and has it start them as much faster.
    pub(crate) fn interleave(&mut self, config: &mut Config, factor: u32) {
        self.occupancy.blocks_per_sm *= factor;
        config.limits.warps_per_sm *= factor;
        config.launch.block_interval_cycles /= f64::from(factor);
        config.launch.warp_interval_cycles /= f64::from(factor);
    }

    fn count_blocks(&mut self, config: &Config) {
        self.occupancy = occupancy(config, &self.demand);
        let Registers { spill_store_bytes, without_spills, .. } = self.registers;
        if spill_store_bytes > 0 && without_spills <= config.registers.max_per_thread {
            let spilled = self.spilled_bytes();
            let unspilled =
                Demand { registers: without_spills, shared_bytes: self.demand.shared_bytes - spilled, ..self.demand };
            self.occupancy.blocks_per_sm_without_spills = Some(occupancy(config, &unspilled).blocks_per_sm);
        }
    }

    fn make_slots(&mut self, config: &Config, spill_bytes: u64) {
        let cached = if self.backed_from == 0 { self.source_shared_bytes } else { 0 };
        let end = if self.block_bytes + spill_bytes > 0 {
            self.data_bytes().next_multiple_of(ROW_BYTES) + spill_bytes
        } else {
            self.shared_bytes
        };
        // Blocks work at the same offsets at about the same time, so their slots must not all start in one partition.
        let (piece, partitions) =
            (u64::from(config.dram.interleave_bytes).max(SLOT_ALIGN), u64::from(config.dram.partitions));
        let pieces = end.saturating_sub(self.backed_from).div_ceil(piece);
        let spreads = |&pieces: &u64| {
            pieces == 0 || (2..=partitions).all(|factor| partitions % factor != 0 || pieces % factor != 0)
        };
        self.slot_bytes = piece * (pieces..).find(spreads).unwrap_or(pieces);
        let slots = self.occupancy.blocks_per_sm * config.sms;
        self.block_memory = config.proposals.block_memory.as_ref().map(|_| BlockMemory {
            bytes_per_block: cached + self.block_bytes,
            slots,
            total_bytes: self.slot_bytes.saturating_mul(slots.into()),
        });
    }

    pub fn check(
        &self,
        config: &Config,
        program: &Program,
        launch: &LaunchShape,
        free_dram_bytes: u64,
    ) -> Result<(), LimitError> {
        let is_in = |size, space| program.areas.iter().any(|area| area.size == size && area.space == space);
        if launch.dynamic_block_bytes > 0 && is_in(AreaSize::Block, Space::Block) && self.block_memory.is_none() {
            return Err(LimitError::lacks(config, "block memory", "block_memory"));
        } else if !self.scratch.is_empty() && !config.proposals.dynamic_local {
            return Err(LimitError::lacks(config, "local memory", "dynamic_local"));
        }
        check_static_shared(config, program.limited_shared_bytes)?;
        let without_arrays = Demand { registers: program.registers.per_thread, ..self.demand };
        check_launch(config, launch, &program.bounds, &without_arrays, self.local_bytes, free_dram_bytes)?;
        self.check_array_registers(config, program)?;
        let Some((memory, window)) = self.block_memory.as_ref().zip(config.proposals.block_memory.as_ref()) else {
            return Ok(());
        };
        let (per_block, limit) = (Size(memory.bytes_per_block), Size(window.window_bytes.into()));
        let free = free_dram_bytes - self.local_bytes * u64::from(32 * config.limits.warps_per_sm * config.sms);
        if per_block.0 > limit.0 {
            Err(LimitError::BlockWindow { config: config.name.clone(), needed: per_block, limit })
        } else if memory.total_bytes > free {
            Err(LimitError::BlockBeyondDram {
                per_block,
                slots: memory.slots,
                total: Size(memory.total_bytes),
                free: Size(free),
            })
        } else {
            Ok(())
        }
    }

    /// All that a block keeps in shared memory, but for what the launch asks for.
    pub fn own_shared_bytes(&self, program: &Program) -> u64 {
        let is_asked = |(area, _): &(&Area, _)| {
            area.space == Space::Shared && matches!(area.size, AreaSize::Shared | AreaSize::Block)
        };
        let asked: u64 =
            program.areas.iter().zip(&self.areas).filter(is_asked).map(|(_, range)| range.end - range.start).sum();
        self.source_shared_bytes - asked + self.spilled_bytes()
    }

    /// With no clusters, a block is its own.
    pub fn cluster_size(&self) -> [u32; 3] {
        self.cluster.unwrap_or([1; 3])
    }

    fn spilled_bytes(&self) -> u64 {
        u64::from(self.registers.shared_spill_bytes.unwrap_or(0) * self.demand.threads.next_multiple_of(32))
    }

    pub(crate) fn data_bytes(&self) -> u64 {
        if self.block_bytes > 0 { self.block_start + self.block_bytes } else { self.shared_bytes }
    }

    pub(crate) fn reserved_shared_start(&self) -> u64 {
        self.source_shared_bytes.next_multiple_of(RESERVED_SHARED_ALIGN)
    }

    /// Whether any local address is served by something else.
    pub(crate) fn moves_local(&self) -> bool {
        self.stack.is_some() || !self.in_registers.is_empty() || !self.shared_spills.is_empty()
    }
}

/// A block takes every barrier up to the highest that its code names.
fn barriers(program: &Program) -> u32 {
    let taken = program.code.iter().map(|emitted| match work_of(&emitted.instr) {
        Work::Barrier { highest } => u32::from(highest) + 1,
        _ => 0,
    });
    taken.max().unwrap_or(0)
}

/// What each thread has of an area.
pub(crate) fn record_bytes(size: AreaSize, launch: &LaunchShape) -> u64 {
    match size {
        AreaSize::Records { fixed_bytes, has_scratch: true } => {
            fixed_bytes + launch.dynamic_local_bytes.min(MAX_ASKED_BYTES).next_multiple_of(4)
        }
        AreaSize::Records { fixed_bytes, .. } => fixed_bytes,
        _ => 0,
    }
}
