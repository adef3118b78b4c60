//! Block-wide barriers, and warps that stop.
//!
//! A barrier counts warps. With independent lanes a warp arrives once all its live lanes have; in lockstep, any do.

use super::flow::Path;
use super::kernel::{Decoded, DecodedKernel};
use super::lanes::{Lanes, WARP_SIZE};
use super::state::{BARRIERS, Context, Core, Status, StepOutcome, Warp};
use super::step::{Issued, Stepped};
use crate::fault::{Fault, FaultKind};
use crate::trace::Arrival;
use gpusim_ir::Barrier;
use gpusim_ir::machine::Operation;

#[derive(Clone, Copy, Default)]
pub struct BarrierState {
    pub arrived_warps: usize,
    /// `None` waits for every warp that has not exited.
    pub expected_warps: Option<usize>,
    threads: u32,
    /// Of those threads, how many brought a true predicate.
    votes: u32,
}

impl Warp {
    /// The barrier that a path is at, if it is at one.
    pub(super) fn barrier_number(&self, path: &Path, kernel: &DecodedKernel) -> Option<u32> {
        let decoded = kernel.at(path.pc);
        matches!(decoded.op, Operation::Barrier(_))
            .then(|| self.registers.row(&kernel.constants, decoded.operands[0])[path.lanes.first()])
    }

    /// How many of the lanes of a path at this barrier bring a true predicate.
    #[inline(always)]
    fn votes(&self, path: &Path, barrier: &Decoded, kernel: &DecodedKernel) -> u32 {
        let Some(&vote) = barrier.operands.get(2) else { return 0 };
        let vote = self.registers.read(&kernel.constants, vote);
        path.lanes.iter().map(|lane| vote[lane] & 1).sum()
    }

    #[inline(always)]
    fn leave_barrier(&mut self, state: BarrierState, kernel: &DecodedKernel) {
        if self.flow.parked.is_empty() && kernel.at(self.flow.current.pc).results.is_empty() {
            return self.flow.advance();
        }
        for path in self.flow.parked.iter().chain([&self.flow.current]) {
            let decoded = kernel.at(path.pc);
            let result = match decoded.op {
                Operation::Barrier(Barrier::Count) => state.votes,
                Operation::Barrier(Barrier::All) => (state.votes == state.threads).into(),
                Operation::Barrier(Barrier::Any) => (state.votes != 0).into(),
                _ => continue,
            };
            self.registers.write(decoded.results[0], path.lanes, &[result; WARP_SIZE]);
        }
        self.flow.advance_together(Lanes::ALL);
    }
}

impl Core {
    #[inline(always)]
    pub(super) fn barrier(&mut self, issued: Issued, kind: Barrier) -> Stepped {
        let kernel = issued.context.kernel;
        let registers = &self.warps[issued.warp].registers;
        let number = registers.row(&kernel.constants, issued.decoded.operands[0])[issued.lanes.first()];
        let threads = registers.row(&kernel.constants, issued.decoded.operands[1])[issued.lanes.first()];
        if number as usize >= BARRIERS || !(threads as usize).is_multiple_of(WARP_SIZE) {
            let message = format!(
                "barrier {number} for {threads} threads: the number must be below {BARRIERS}, and the count a multiple of 32"
            );
            return Err(self.fault(issued, issued.lanes.first(), FaultKind::BadOperand, message));
        }
        let warp = &mut self.warps[issued.warp];
        let partners = warp.flow.parked.iter().filter(|path| warp.barrier_number(path, kernel) == Some(number));
        let (mut present, mut votes) =
            (warp.flow.current.lanes, warp.votes(&warp.flow.current, issued.decoded, kernel));
        for path in partners {
            (present, votes) = (present | path.lanes, votes + warp.votes(path, kernel.at(path.pc), kernel));
        }
        if present != warp.flow.live && kernel.config.capabilities.independent_lanes {
            warp.flow.park();
            return Ok(StepOutcome::Done);
        }

        let slot = warp.block;
        let state = &mut self.blocks[slot].barriers[number as usize];
        state.threads += present.count();
        state.votes += votes;
        let (expected_warps, waits) = ((threads != 0).then_some(threads / WARP_SIZE as u32), kind != Barrier::Arrive);
        if !waits {
            warp.flow.advance_together(present);
        }
        self.arrive(issued.warp, Arrival { barrier: number as u8, expected_warps, waits }, kernel);
        self.refuse_deadlock(slot, kernel)?;
        Ok(StepOutcome::Arrived)
    }

    #[inline(always)]
    pub(super) fn arrive(&mut self, warp: usize, arrival: Arrival, kernel: &DecodedKernel) {
        let (slot, number) = (self.warps[warp].block, usize::from(arrival.barrier));
        let block = &mut self.blocks[slot];
        block.used_barriers = block.used_barriers.max(number + 1);
        block.barriers[number].arrived_warps += 1;
        block.barriers[number].expected_warps = arrival.expected_warps.map(|warps| warps as usize);
        if arrival.waits {
            self.warps[warp].status = Status::AtBarrier(arrival.barrier);
            block.runnable_warps -= 1;
        }
        self.arrival = arrival;
        if self.checks.is_some() {
            self.note_arrival(warp, number);
        }
        self.release_if_complete(slot, number, kernel);
    }

    #[inline(always)]
    fn release_if_complete(&mut self, slot: usize, number: usize, kernel: &DecodedKernel) {
        let block = &self.blocks[slot];
        let state = &block.barriers[number];
        if state.arrived_warps > 0 && state.arrived_warps >= state.expected_warps.unwrap_or(block.live_warps) {
            self.release(slot, number, kernel);
        }
    }

    fn release(&mut self, slot: usize, number: usize, kernel: &DecodedKernel) {
        let state = std::mem::take(&mut self.blocks[slot].barriers[number]);
        self.note_release(slot, number, state.expected_warps.is_none());
        for index in self.warps_of(slot, kernel) {
            let warp = &mut self.warps[index];
            if warp.status != Status::AtBarrier(number as u8) {
                continue;
            }
            if kernel.replayed.is_none() {
                warp.leave_barrier(state, kernel);
            }
            warp.status = Status::Runnable;
            warp.watch.iter_mut().for_each(|watch| watch.has_passed_barrier = true);
            self.blocks[slot].runnable_warps += 1;
            self.released.push(index);
        }
    }

    /// The warp has no path left to run: it has finished, or its lanes wait for one another in vain.
    pub(super) fn stop(&mut self, index: usize, context: Context) -> Result<(), Box<Fault>> {
        let slot = self.warps[index].block;
        if self.warps[index].flow.live.is_empty() {
            self.finish(index, context.kernel);
            return self.refuse_deadlock(slot, context.kernel);
        }
        self.blocks[slot].runnable_warps -= 1;
        self.warps[index].status = Status::Stuck;
        Err(self.deadlock(slot, context.kernel))
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, index: usize, kernel: &DecodedKernel) {
        let warp = &mut self.warps[index];
        warp.status = Status::Finished;
        warp.drop_data();
        let (slot, block) = (warp.block, &mut self.blocks[warp.block]);
        (block.runnable_warps, block.live_warps) = (block.runnable_warps - 1, block.live_warps - 1);
        if block.live_warps == 0 {
            block.shared = Vec::new();
        }
        (0..block.used_barriers).for_each(|number| self.release_if_complete(slot, number, kernel));
        if self.blocks[slot].has_cluster_barrier {
            self.announce_arrivals(slot, kernel);
        }
    }

    #[inline(always)]
    fn refuse_deadlock(&self, slot: usize, kernel: &DecodedKernel) -> Result<(), Box<Fault>> {
        let block = &self.blocks[slot];
        if block.runnable_warps == 0 && block.live_warps > 0 { Err(self.deadlock(slot, kernel)) } else { Ok(()) }
    }
}
