//! Stops a kernel that computes for ever, however many of its warps do, and lets a long one finish.
//!
//! The limit is on one warp's instructions. Thousands of warps that take turns would need days to reach it, so when no
//! block has ended for a while, a copy of the oldest runs on alone with no timing, and what it did is then taken back.

use crate::exec::{Context, Core, DecodedKernel, Executions, Journal, Status, Storage, Warp, commit, endless};
use crate::fault::{Fault, FaultKind};
use gpusim_ir::diagnostic::{Hint, Setting};

/// The launch is looked at each time that this share of the limit passes with no block ending.
const LOOKS_PER_LIMIT: u64 = 16;
/// Blocks that cannot be run alone are stopped once the launch has gone this many limits with none ending. So is a block
/// whose warps go on together for as long, with none of them ending.
const LIMITS_OF_DOUBT: u64 = 4;
/// What a warp of the copy executes between commits.
const QUANTUM: u32 = 1 << 14;

#[derive(Default)]
pub struct Runaway {
    finished_blocks: u64,
    /// The launch's instructions when a block last ended, and when it was last looked at.
    progressed_at: u64,
    looked_at: u64,
    /// The instructions that may pass with no block ending, before one is copied again.
    stall_threshold: u64,
    /// The launch's instructions by which the running blocks should end, if one has been run alone since a block last did.
    expected_end: Option<u64>,
}

impl Runaway {
    /// How far the running blocks have come, if that is known.
    pub fn share_of_running_blocks(&self, executed: u64) -> Option<f64> {
        let end = self.expected_end.filter(|&end| end > executed)?;
        Some((executed - self.progressed_at) as f64 / (end - self.progressed_at) as f64)
    }

    /// To be called after each window's commit, with what the launch has done so far.
    pub fn check(
        &mut self,
        (cores, kernel, storage): (&[Core], &DecodedKernel, &mut Storage),
        finished_blocks: u64,
        executed: u64,
    ) -> Result<(), Box<Fault>> {
        let Some(limit) = kernel.options.warp_limit else { return Ok(()) };
        if std::mem::replace(&mut self.finished_blocks, finished_blocks) != finished_blocks {
            (self.progressed_at, self.looked_at, self.expected_end) = (executed, executed, None);
        }
        if executed - self.looked_at < limit / LOOKS_PER_LIMIT {
            return Ok(());
        }
        self.looked_at = executed;
        cores.iter().try_for_each(|core| check_warps(core, kernel, limit))?;

        let stalled = executed - self.progressed_at;
        // Alone, such a block might wait for ever, or for a clock that it would lack.
        if kernel.program.reads_a_clock()
            || kernel.is_asynchronous()
            || kernel.loops.may_wait_for_other_blocks(kernel.program)
        {
            let most = limit.saturating_mul(LIMITS_OF_DOUBT);
            let message = format!(
                "no block has ended in {most} warp instructions, the default limit where blocks may wait for one another or a clock"
            );
            return if stalled > most { stop(cores, kernel, message) } else { Ok(()) };
        }
        let slots = cores.iter().flat_map(|core| (0..core.blocks.len()).map(move |slot| (core, slot)));
        let running: Vec<_> = slots.filter(|&(core, slot)| core.blocks[slot].live_warps > 0).collect();
        let oldest = running.iter().min_by_key(|&&(core, slot)| core.blocks[slot].number);
        if let Some(&(core, slot)) = oldest.filter(|_| stalled >= self.stall_threshold) {
            let mut journal = Journal::default();
            let left = run_alone(core.fork(slot), slot, (kernel, storage), &mut journal, limit);
            journal.undo(storage);
            // It should end while the others do about as much.
            let left = left?.saturating_mul(running.len() as u64);
            self.stall_threshold = stalled.saturating_add(left).saturating_mul(2);
            self.expected_end = Some(executed.saturating_add(left));
        }
        Ok(())
    }
}

/// A fault at a warp that is still running, if one is.
fn stop(cores: &[Core], kernel: &DecodedKernel, message: String) -> Result<(), Box<Fault>> {
    let hint = Hint::new(Setting::MaxInstructions.with("N"), "`{}` allows the whole launch N in its place");
    endless(cores, kernel, FaultKind::InstructionLimit, message).map_or(Ok(()), |fault| Err(fault.with_hint(hint)))
}

fn check_warps(core: &Core, kernel: &DecodedKernel, limit: u64) -> Result<(), Box<Fault>> {
    let is_over = |warp: &&Warp| warp.has_started && warp.status == Status::Runnable && warp.executed > limit;
    let Some(warp) = core.warps.iter().find(is_over) else { return Ok(()) };
    let message = format!("a warp does not end within {limit} instructions of its own, the default limit");
    stop(&[core.fork(warp.block)], kernel, message)
}

/// Returns the instructions that the block has left, up to its end or to a fault that the launch itself will meet.
fn run_alone(
    core: Core,
    slot: usize,
    (kernel, storage): (&DecodedKernel, &mut Storage),
    journal: &mut Journal,
    limit: u64,
) -> Result<u64, Box<Fault>> {
    // Where no warp can be waiting for another's store, one is followed as far as it goes.
    let turns = if kernel.loops.any_ends_on_memory(kernel.program) { kernel.warps_per_block } else { 1 };
    let (warps, mut executions) = (core.warps_of(slot, kernel), Executions::new(kernel.code.len()));
    let (mut cores, mut runnable) = ([core], Vec::new());
    let (mut live_warps, mut warp_ended_at) = (0, 0);
    loop {
        let [core] = &mut cores;
        if std::mem::replace(&mut live_warps, core.blocks[slot].live_warps) != live_warps {
            warp_ended_at = core.executed;
        }
        let most = limit.saturating_mul(LIMITS_OF_DOUBT);
        if core.executed - warp_ended_at > most {
            let message = format!("no warp of a block ends within {most} of its instructions, the default limit");
            stop(std::slice::from_ref(core), kernel, message)?;
        }
        runnable.extend(warps.clone().filter(|&warp| core.warps[warp].status == Status::Runnable).take(turns));
        if runnable.is_empty() || kernel.options.is_cancelled() {
            return Ok(core.executed);
        }
        for warp in runnable.drain(..) {
            if core.run(warp, QUANTUM, Context { kernel, storage }, &mut executions, &mut ()).is_err() {
                return Ok(core.executed);
            }
            if core.warps[warp].executed > limit {
                check_warps(core, kernel, limit)?;
            }
        }
        core.released.clear();
        core.printed.clear();
        if commit(&mut cores, kernel, storage, 0, Some(journal)).is_err() {
            return Ok(cores[0].executed);
        }
    }
}
