//! Puts faults into words.

use std::fmt::Write;
use std::ops::Range;

use super::access::locate::{Target, decode};
use super::arguments::shared_argument;
use super::flow::Path;
use super::kernel::DecodedKernel;
use super::lanes::{Lanes, WARP_SIZE};
use super::state::{Core, Status, Warp};
use super::step::Issued;
use crate::fault::{Fault, FaultKind};
use gpusim_compiler::{AreaSize, Pc};
use gpusim_ir::Space;
use gpusim_ir::address_map::{WINDOW_BYTES, space_of, split};
use gpusim_ir::diagnostic::{Hint, Setting};
use gpusim_ir::machine::Operation;
use gpusim_ir::{AsyncOp, Region};

/// Of the faults that a run goes past, an SM remembers this many.
const MAX_PASSED_FAULTS: usize = 16;

fn line_of(kernel: &DecodedKernel, pc: Pc) -> String {
    kernel.program.parts.describe(kernel.program.code[pc as usize].instr.position.line)
}

/// `thread` counts from the block's first.
pub fn describe(
    kernel: &DecodedKernel,
    pc: Pc,
    block: [u32; 3],
    thread: usize,
    kind: FaultKind,
    message: String,
) -> Box<Fault> {
    let position = kernel.program.code[pc as usize].instr.position;
    let named = |line| kernel.program.source_place(line?);
    Box::new(Fault {
        kind,
        message,
        hint: None,
        ptx_line: position.line,
        ptx_place: kernel.program.parts.locate(position.line),
        source_line: named(position.inlined_from.or(position.source)),
        inlined_at: named(position.inlined_from.and(position.source)),
        block,
        thread: kernel.thread_indices[thread / WARP_SIZE].map(|row| row.0[thread % WARP_SIZE]),
        how_far: None,
    })
}

pub fn describe_access(issued: Issued, space: Space, address: u64, bytes: u32, writes: bool) -> String {
    let verb = match issued.decoded.op {
        Operation::Atomic(..) => "atomic",
        Operation::Async(AsyncOp::Bulk(_)) => {
            return format!("bulk copy {} {space} memory at {address:#x}", if writes { "to" } else { "from" });
        }
        _ if writes => "store",
        _ => "load",
    };
    format!("{space} {verb} of {bytes} byte{} at {address:#x}", if bytes == 1 { "" } else { "s" })
}

impl Core {
    pub(super) fn fault(&self, issued: Issued, lane: usize, kind: FaultKind, message: String) -> Box<Fault> {
        let warp = &self.warps[issued.warp];
        self.fault_at(issued.context.kernel, warp, warp.flow.current.pc, lane, kind, message)
    }

    pub(super) fn fault_at(
        &self,
        kernel: &DecodedKernel,
        warp: &Warp,
        pc: Pc,
        lane: usize,
        kind: FaultKind,
        message: String,
    ) -> Box<Fault> {
        describe(kernel, pc, self.blocks[warp.block].index, warp.rank * WARP_SIZE + lane, kind, message)
    }

    /// An error, unless the run is to keep going.
    pub(super) fn raise(
        &mut self,
        pc: Pc,
        kernel: &DecodedKernel,
        fault: impl FnOnce(&Core) -> Box<Fault>,
    ) -> Result<(), Box<Fault>> {
        if !kernel.options.keep_going {
            return Err(fault(self));
        }
        if self.passed_faults.len() < MAX_PASSED_FAULTS && self.passed_faults.iter().all(|(at, _)| *at != pc) {
            self.passed_faults.push((pc, *fault(self)));
        }
        Ok(())
    }

    #[cold]
    pub(super) fn access_fault(
        &mut self,
        issued: Issued,
        target: Target,
        lane: usize,
        address: u64,
    ) -> Result<(), Box<Fault>> {
        self.raise(self.warps[issued.warp].flow.current.pc, issued.context.kernel, |core| {
            core.diagnose(issued, target, lane, address)
        })
    }

    fn diagnose(&self, issued: Issued, target: Target, lane: usize, named: u64) -> Box<Fault> {
        let fault = |kind, message| self.fault(issued, lane, kind, message);
        let block = &self.blocks[self.warps[issued.warp].block];
        let (space, address) = match self.in_cluster(issued, target.space, named) {
            Some(at) if usize::from(at.rank) >= block.cluster_blocks() => {
                return self.no_such_rank(issued, lane, at.rank);
            }
            Some(at)
                if self
                    .resolve(
                        issued,
                        Target { space: Space::Shared, ..target },
                        block.rank_bits.wrapping_add(at.offset).into(),
                    )
                    .is_some()
                    && at.rank != block.rank() =>
            {
                return fault(
                    FaultKind::WrongSpace,
                    "this instruction cannot reach another block's shared memory".into(),
                );
            }
            Some(at) => (Space::Shared, at.offset.into()),
            None => decode(issued, target.space, named),
        };
        let (bytes, access) = (target.width, describe_access(issued, space, address, target.width, target.writes));
        if target.writes && matches!(space, Space::Const | Space::Param) {
            return fault(FaultKind::WrongSpace, format!("{access}: {space} memory is read-only"));
        }
        if let Some((message, hint)) = self.wrong_space(issued, space, named, &access, bytes) {
            return fault(FaultKind::WrongSpace, message).with_hint(hint);
        }

        if let Some(overflow) = self.overflow_below_stack(issued, lane, (space, address)) {
            return overflow;
        }

        let nearest = self.nearest(issued, space, address);
        // The checks may know better than the distance what was meant. An area has its fuller name from `nearest`.
        let is_other = |meant: &Region| nearest.as_ref().is_none_or(|nearest| nearest.address != meant.address);
        let nearest = self.meant(issued, target.word, lane, space).filter(is_other).or(nearest);
        let place = match &nearest {
            _ if space == Space::Global && address < WINDOW_BYTES => "a null pointer, or an offset from one".to_owned(),
            Some(region) => relative_to(issued.context.kernel, region, address, bytes),
            None if space == Space::Local && issued.context.kernel.program.assembled.is_some() => {
                "outside the thread's arrays and frames".to_owned()
            }
            None => format!("the kernel has no {space} memory"),
        };
        if address % u64::from(bytes) != 0 && nearest.as_ref().is_some_and(|region| distance(region, address) == 0) {
            return fault(
                FaultKind::Misaligned,
                format!("misaligned {access}, which is not a multiple of {bytes}: {place}"),
            );
        }
        let nearest = nearest.filter(|_| space != Space::Global || address >= WINDOW_BYTES);
        fault(FaultKind::OutOfBounds { space, address, bytes, nearest }, format!("out-of-bounds {access}: {place}"))
    }

    pub(super) fn no_such_rank(&self, issued: Issued, lane: usize, rank: u8) -> Box<Fault> {
        let message = match self.blocks[self.warps[issued.warp].block].cluster_blocks() {
            1 => format!("access to the block of rank {rank}, but the launch has no clusters of more than one block"),
            blocks => format!("access to the block of rank {rank}, but the cluster has only {blocks} blocks"),
        };
        self.fault(issued, lane, FaultKind::BadOperand, message)
    }

    /// An error unless these bytes are in the block's shared memory.
    pub(super) fn require_shared(
        &self,
        issued: Issued,
        lane: usize,
        what: &str,
        range: Range<u64>,
    ) -> Result<(), Box<Fault>> {
        if range.end <= issued.context.kernel.resources.shared_bytes {
            return Ok(());
        }
        let (space, address, bytes) = (Space::Shared, range.start, (range.end - range.start) as u32);
        let nearest = self.nearest(issued, space, address);
        let place = nearest.as_ref().map(|region| relative_to(issued.context.kernel, region, address, bytes));
        let place = place.unwrap_or_else(|| "the kernel has no shared memory".into());
        let message = format!("out-of-bounds {what} of {bytes} bytes at {address:#x} in shared memory: {place}");
        Err(self.fault(issued, lane, FaultKind::OutOfBounds { space, address, bytes, nearest }, message))
    }

    /// Where an address is, from the variable or buffer that is nearest.
    pub(super) fn describe_place(&self, issued: Issued, space: Space, named: u64) -> String {
        let (space, address) = decode(issued, space, named);
        let nearest = self.nearest(issued, space, address);
        nearest.map_or_else(
            || format!("at {address:#x}"),
            |region| relative_to(issued.context.kernel, &region, address, 1),
        )
    }

    /// An access to global memory shows its pointer's window. One to another space shows only a tag.
    fn wrong_space(
        &self,
        issued: Issued,
        space: Space,
        named: u64,
        access: &str,
        bytes: u32,
    ) -> Option<(String, Option<Hint>)> {
        let config = issued.context.kernel.config;
        let (real, within) = split(named);
        if real == space || (space != Space::Global && config.proposals.tagged_pointers.is_none()) {
            return None;
        }
        let region = self.nearest(issued, real, within).filter(|region| distance(region, within) == 0)?;
        let is_assumed =
            space == Space::Global && !config.capabilities.generic_addressing && config.space_decoder().is_none();
        let hint = is_assumed.then(|| {
            Hint::new(
                Setting::AssumeSpace.with(format!("{}={real}", self.emitted(issued).instr.position.line)),
                "this chip has no generic addressing, so a pointer whose space the compiler cannot tell is taken for global. \
                 `{}` tells it; with the overlay generic_addressing or tagged_pointers, the chip can tell",
            )
        });
        let place = relative_to(issued.context.kernel, &region, within, bytes);
        Some((format!("a {real} address reached a {access}: it points {place}"), hint))
    }

    pub(super) fn nearest(&self, issued: Issued, space: Space, address: u64) -> Option<Region> {
        let DecodedKernel { program, resources, .. } = issued.context.kernel;
        let areas = program.areas.iter().zip(&resources.areas).filter(|(area, _)| area.space == space).filter_map(
            |(area, range)| {
                let kind = match area.size {
                    AreaSize::Shared => "dynamic shared memory",
                    AreaSize::Block => "dynamic block memory",
                    AreaSize::Local => "dynamic local memory",
                    AreaSize::Records { .. } => "of all threads",
                };
                Some(Region::new(format!("{} ({kind})", area.name.as_ref()?), range.start, range.end - range.start))
            },
        );
        let arguments = program.parameters.iter().enumerate().filter_map(|(index, parameter)| {
            let Range { start, end } = shared_argument(issued.context.kernel, index)?;
            Some(Region::new(&parameter.name, start, end - start))
        });
        let regions: Vec<Region> = match space {
            Space::Shared => program.shared_variables.iter().cloned().chain(arguments).collect(),
            Space::Block => program.block_variables.clone(),
            Space::Local => {
                let (routine, frame) = (self.emitted(issued).routine, self.warps[issued.warp].flow.current.frame);
                let in_frame =
                    |region: &Region| Region::new(&region.name, region.address + u64::from(frame), region.bytes);
                let allocated = Some(self.allocated_range(issued)).filter(|range| !range.is_empty());
                program.routines[0]
                    .variables
                    .iter()
                    .cloned()
                    .chain(program.routines[routine].variables.iter().map(in_frame))
                    .chain(allocated.map(|range| Region::new("alloca", range.start, range.end - range.start)))
                    .collect()
            }
            Space::Param => program.parameters.clone(),
            _ => issued.context.storage.regions().filter(|region| space_of(region.address) == space).cloned().collect(),
        };
        // Of neighbours at one distance, the later is the one that the address has just left or not yet reached.
        regions.into_iter().chain(areas).rev().min_by_key(|region| distance(region, address))
    }

    pub(super) fn deadlock(&self, slot: usize, kernel: &DecodedKernel) -> Box<Fault> {
        let warps = &self.warps[self.warps_of(slot, kernel)];
        let stuck = warps.iter().find(|warp| warp.status == Status::Stuck);
        let mut message = match stuck {
            Some(_) => "the lanes of a warp wait for one another at different places, so none can go on".to_owned(),
            None => "a barrier can never complete: every warp of the block that has not exited is waiting".to_owned(),
        };
        self.list_warps(slot, kernel, &mut message);
        let warp = stuck.or(warps.iter().find(|warp| warp.status != Status::Finished)).unwrap_or(&warps[0]);
        let path = warp.flow.parked.first().unwrap_or(&warp.flow.current);
        self.fault_at(kernel, warp, path.pc, path.lanes.first(), FaultKind::Deadlock, message)
    }

    /// Adds a line for each run of a block's warps that are in one place.
    fn list_warps(&self, slot: usize, kernel: &DecodedKernel, message: &mut String) {
        let places: Vec<_> = self.warps_of(slot, kernel).map(|warp| self.whereabouts(warp, kernel)).collect();
        let mut first = 0;
        for run in places.chunk_by(|a, b| a == b) {
            let last = first + run.len() - 1;
            let who = if last == first { format!("warp {first}") } else { format!("warps {first} to {last}") };
            let _ = write!(message, "\n  {who}: {}", run[0]);
            first = last + 1;
        }
    }

    fn whereabouts(&self, index: usize, kernel: &DecodedKernel) -> String {
        let warp = &self.warps[index];
        let line = line_of(kernel, warp.flow.current.pc);
        match warp.status {
            Status::Finished => "exited".to_owned(),
            Status::Runnable | Status::Suspended(_) => match self.describe_wait(index, kernel) {
                Some(awaited) => format!("waiting at line {line} for {awaited}"),
                None => format!("running at line {line}"),
            },
            Status::AtBarrier(number) => {
                let block = &self.blocks[warp.block];
                let state = block.barriers[usize::from(number)];
                let expected = state.expected_warps.unwrap_or(block.live_warps);
                format!(
                    "at barrier {number} on line {line}, where {} of {expected} warps have arrived",
                    state.arrived_warps
                )
            }
            Status::Stuck => {
                let describe = |path: &Path| match warp.barrier_number(path, kernel) {
                    Some(number) => {
                        format!("lanes {:#010x} at barrier {number} on line {}", path.lanes.0, line_of(kernel, path.pc))
                    }
                    None => format!(
                        "lanes {:#010x} at the warp-wide instruction on line {}",
                        path.lanes.0,
                        line_of(kernel, path.pc)
                    ),
                };
                warp.flow.parked.iter().map(describe).collect::<Vec<_>>().join("; ")
            }
        }
    }
}

/// A fault at the warp that best shows why a kernel does not end: one that waits in vain, one with lanes held up, or else
/// any that runs.
pub fn endless(cores: &[Core], kernel: &DecodedKernel, kind: FaultKind, mut message: String) -> Option<Box<Fault>> {
    let blames = cores
        .iter()
        .flat_map(|core| (0..core.warps.len()).filter_map(move |warp| Some((core, warp, core.blame(warp)?))));
    let waiting = blames.min_by_key(|&(_, _, blame)| blame).map(|(core, warp, _)| (core, &core.warps[warp]));
    let warps = cores.iter().flat_map(|core| core.warps.iter().map(move |warp| (core, warp)));
    let is_busy = kind == FaultKind::InstructionLimit && warps.clone().any(|(_, warp)| warp.status == Status::Runnable);
    if let Some((core, warp)) = waiting.filter(|_| !is_busy) {
        core.list_warps(warp.block, kernel, &mut message);
        return Some(core.fault_at(kernel, warp, warp.flow.current.pc, warp.flow.current.lanes.first(), kind, message));
    }
    let running = warps.filter(|(_, warp)| warp.status == Status::Runnable);
    let (core, warp) = running.min_by_key(|(_, warp)| warp.flow.current.lanes == warp.flow.live)?;
    let path = warp.flow.current;
    if let Some(idle) = warp.flow.idle_paths().next().filter(|_| !kernel.config.capabilities.independent_lanes) {
        let held = warp.flow.idle_paths().fold(Lanes::NONE, |lanes, path| lanes | path.lanes);
        let _ = write!(
            message,
            "\n  {} runs a warp in lockstep: lanes {:#010x} wait, the first at line {}, until lanes {:#010x} leave their loop. \
                 A lock or flag that lanes of one warp contend for needs independent thread scheduling (sm_70 and later)",
            kernel.config.name,
            held.0,
            line_of(kernel, idle.pc),
            path.lanes.0,
        );
    }
    Some(core.fault_at(kernel, warp, path.pc, path.lanes.first(), kind, message))
}

/// A negative offset in a 32-bit space has wrapped round.
fn offset_in(region: &Region, address: u64) -> i128 {
    let has_wrapped = region.address < WINDOW_BYTES && (1 << 31..1 << 32).contains(&address);
    i128::from(address) - i128::from(region.address) - if has_wrapped { 1 << 32 } else { 0 }
}

fn distance(region: &Region, address: u64) -> i128 {
    match offset_in(region, address) {
        before @ ..0 => -before,
        offset => (offset + 1 - i128::from(region.bytes)).max(0),
    }
}

pub fn relative_to(kernel: &DecodedKernel, region: &Region, address: u64, width: u32) -> String {
    let (name, bytes) = ((kernel.program.demangler.full)(&region.name), region.bytes);
    let (offset, size) = (offset_in(region, address), i128::from(bytes));
    let place = match offset {
        ..0 => format!("{} bytes before the start of", -offset),
        _ if offset >= size => format!("{} bytes past the end of", offset - size),
        _ if offset + i128::from(width) > size => format!("{offset} bytes into, and running over the end of,"),
        _ => format!("{offset} bytes into"),
    };
    format!("{place} `{name}` ({bytes} bytes at {:#x})", region.address)
}
