//! A launch with no clock. The same blocks are resident as in a timed one, and windows are counted in instructions.

use super::launch_loop::{Halt, Run};
use crate::exec::{Context, Core, Executions, MAX_UNCOMMITTED, Membership, Observer, Status, Survey};
use crate::fault::Fault;
use crate::memory::Cycle;

/// What one warp may execute in a window.
const WARP_QUANTUM: u32 = 2048;

/// Whose turn it is on one SM.
#[derive(Clone, Default)]
pub struct Turns {
    /// The block slot that goes first: the one after the last that had a turn.
    next_slot: usize,
    /// Instructions left to each warp of the block whose turn it is.
    quanta: Vec<u32>,
    freed: Vec<usize>,
    /// Slots, and the blocks that start in them.
    starting: Vec<(usize, u64, Option<Membership>)>,
}

pub fn run(run: &mut Run) -> Result<(), Halt> {
    for tally in run.workers.tallies.iter_mut().filter(|_| run.kernel.options.survey) {
        tally.executions.survey = Some(Survey::new(run.kernel.code.len()));
    }
    let mut turns = Turns::of_first_wave(run);
    run.repeat(|run| {
        for (sm, start) in std::iter::from_fn(|| run.next_cluster()).flatten() {
            turns[sm].starting.push((start.slot, start.block, start.cluster));
        }
        let context = Context { kernel: run.kernel, storage: run.storage };
        let outcome = run.workers.run(&mut run.cores, &mut turns, |core, turns, tally| {
            turns.window(core, context, &mut tally.executions, &mut ())
        });
        run.end_window(outcome)?;
        for (sm, turns) in turns.iter_mut().enumerate() {
            for slot in turns.freed.drain(..) {
                run.note_finished_block();
                match &mut run.clusters {
                    Some(placer) => placer.vacate(sm, slot, Cycle(0)),
                    None => turns.starting.extend(run.next_block().map(|block| (slot, block, None))),
                }
            }
        }
        Ok(!run.is_finished())
    })
}

impl Turns {
    pub fn of_first_wave(run: &mut Run) -> Vec<Turns> {
        let mut turns = vec![Turns::default(); run.cores.len()];
        for (sm, slot) in run.first_wave() {
            turns[sm].starting.extend(run.next_block().map(|block| (slot, block, None)));
        }
        turns
    }

    /// The block slots that have become free since the last call.
    pub fn take_freed(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.freed)
    }

    pub fn window(
        &mut self,
        core: &mut Core,
        context: Context,
        executions: &mut Executions,
        observer: &mut impl Observer,
    ) -> Result<(), Box<Fault>> {
        for (slot, block, cluster) in self.starting.drain(..) {
            core.start_block(slot, block, context.kernel);
            cluster.into_iter().for_each(|cluster| core.join_cluster(slot, cluster, context.kernel));
        }
        for _ in 0..core.blocks.len() {
            let slot = self.next_slot;
            self.next_slot = (slot + 1) % core.blocks.len();
            if core.blocks[slot].live_warps > 0 {
                self.block(slot, core, context, executions, observer)?;
                self.freed.extend((core.blocks[slot].live_warps == 0).then_some(slot));
            }
            // Few enough to stay in the host's cache until the commit.
            if core.uncommitted() >= MAX_UNCOMMITTED / 2 || observer.is_full() {
                break;
            }
        }
        Ok(())
    }

    /// Runs a block's warps, from barrier to barrier, until none can go on in this window.
    fn block(
        &mut self,
        slot: usize,
        core: &mut Core,
        context: Context,
        executions: &mut Executions,
        observer: &mut impl Observer,
    ) -> Result<(), Box<Fault>> {
        let warps = core.warps_of(slot, context.kernel);
        self.quanta.clear();
        // A low instruction limit must not be far overshot within one window.
        let share_of_limit =
            context.kernel.options.instruction_limit / (u64::from(context.kernel.config.sms) * core.warps.len() as u64);
        self.quanta.resize(warps.len(), share_of_limit.clamp(1, WARP_QUANTUM.into()) as u32);
        // A window stands for a wait's time limit.
        if core.blocks[slot].suspended_warps > 0 {
            warps.clone().for_each(|warp| core.time_out(warp));
        }
        loop {
            core.woken.clear();
            for (warp, quantum) in warps.clone().zip(&mut self.quanta) {
                while *quantum > 0 && core.warps[warp].status == Status::Runnable {
                    let ran = core.run(warp, *quantum, context, executions, observer)?;
                    if !core.requests.is_empty() {
                        core.complete_requests(warp, context.kernel)?;
                    }
                    *quantum = if ran.must_wait || observer.is_full() { 0 } else { *quantum - ran.instructions };
                }
            }
            if core.released.is_empty() && core.woken.is_empty() {
                return Ok(());
            }
            core.released.clear();
        }
    }
}
