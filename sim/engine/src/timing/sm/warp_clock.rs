//! One warp in time: what it issues next, and what that waits for.

use super::Shared;
use crate::exec::{Capture, Core, Status};
use crate::fault::Fault;
use crate::memory::Cycle;
use crate::timing::link::Awaited;
use crate::timing::log::{Log, Recorder};
use crate::timing::plan::{ALL_READS, COPY_GROUPS, Plan, Timed};
use crate::timing::scheduler::Scheduler;
use crate::timing::scoreboard::Scoreboard;
use crate::timing::tally::{Activity, Tally};
use gpusim_compiler::Pc;

/// What a warp's next instruction waits for, besides its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Nothing,
    AllReads,
    /// Every group of copies but this many of the latest; the one still open counts.
    Copies {
        spared: u8,
    },
}

#[repr(align(64))]
pub struct WarpClock {
    pub scoreboard: Scoreboard,
    pub log: Log,
    /// What it issues next, unless it waits at a barrier or has exited.
    pub pc: Option<Pc>,
    pub scheduler: u8,
    /// Its warp slot in that scheduler.
    pub warp_slot: u8,
    /// Where its local memory starts in DRAM.
    pub local_base: u64,
    pub started: Cycle,
    pub not_before: Cycle,
    pub hold: Hold,
    pub open_copy_group: u8,
    /// It has exited, and leaves once its last read is answered.
    pub is_draining: bool,
    pub awaits_reply: bool,
    /// Present while its steps go to a trace.
    pub capture: Option<Box<Capture>>,
}

impl WarpClock {
    /// What every instruction does to its scheduler and its warp.
    #[inline(always)]
    pub fn start_issue(&mut self, scheduler: &mut Scheduler, activity: &mut Activity, timed: &Timed, now: Cycle) {
        scheduler.note_issue(self.warp_slot.into());
        scheduler.free = now + timed.issue_cycles;
        let waited = now.0 - self.not_before.0;
        activity.issue_cycles += u64::from(timed.issue_cycles);
        activity.unit_cycles[usize::from(timed.unit)] += u64::from(timed.pipe_cycles);
        activity.cycles_awaiting_all += waited + u64::from(timed.next_cycles);
        activity.cycles_awaiting_replies += waited * u64::from(std::mem::take(&mut self.awaits_reply));
        (self.not_before, self.hold) = (now + timed.next_cycles, Hold::Nothing);
    }

    /// Executes the instruction that issues now, and as many after it as do not depend on when they issue.
    #[inline(never)]
    pub fn run_ahead(
        &mut self,
        warp: usize,
        now: Cycle,
        core: &mut Core,
        Shared { context, plan }: Shared,
        tally: &mut Tally,
    ) -> Result<(), Box<Fault>> {
        let (Tally { executions, bank_uses, .. }, kernel) = (tally, context.kernel);
        if let Some(sink) = kernel.options.trace.as_ref().filter(|_| self.capture.is_none()) {
            self.capture = Some(Box::new(Capture::new(sink.warp(core.warp_number(warp, kernel)))));
        }
        let (log, capture) = (&mut self.log, self.capture.as_deref_mut());
        let mut recorder =
            Recorder { log, now: now.0, kernel, shortcuts: plan.shortcuts, bank_uses, capture, watched_words: 0 };
        recorder.start();
        let instructions = match kernel.replayed {
            None => core.run(warp, plan.run_ahead, context, executions, &mut recorder)?.instructions,
            Some(replayed) => core.play(warp, plan.run_ahead, (kernel, replayed), executions, &mut recorder),
        };
        recorder.finish(instructions);
        if let Some(capture) = &mut self.capture {
            capture.end_run(core.arrival);
            self.capture.take_if(|_| core.warps[warp].status == Status::Finished);
        }
        Ok(())
    }

    /// Tells its scheduler when its next instruction could issue.
    #[inline(always)]
    pub fn announce(&mut self, scheduler: &mut Scheduler, plan: &Plan) {
        let (mut ready, mut unit) = (Cycle::NEVER, 0);
        if let Some(pc) = self.pc {
            let timed = &plan.code[pc as usize];
            (ready, unit) = (self.scoreboard.ready_for(timed).max(self.not_before), timed.unit);
            if self.hold != Hold::Nothing {
                ready = ready.max(self.held_until(plan));
            }
            self.awaits_reply |= ready == Cycle::NEVER;
        }
        scheduler.set_next_instruction(self.warp_slot.into(), ready, unit);
    }

    #[cold]
    pub fn held_until(&self, plan: &Plan) -> Cycle {
        let group =
            |age: usize| plan.copy_groups + (usize::from(self.open_copy_group) + COPY_GROUPS - age) % COPY_GROUPS;
        match self.hold {
            Hold::Nothing => Cycle(0),
            Hold::AllReads => self.scoreboard.ready([ALL_READS].into_iter()),
            Hold::Copies { spared } => self.scoreboard.ready((spared.into()..COPY_GROUPS).map(group)),
        }
    }
}

/// Visits the scoreboard entries that a reply counts towards.
#[inline(always)]
pub fn for_entries(awaited: Awaited, plan: &Plan, mut visit: impl FnMut(usize)) {
    match awaited {
        Awaited::Results(pc) => plan.code[pc as usize].results.iter().for_each(|&entry| visit(entry.into())),
        Awaited::CopyGroup(group) => visit(plan.copy_groups + usize::from(group)),
    }
    visit(ALL_READS);
}
