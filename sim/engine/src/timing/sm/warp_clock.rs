//! One warp in time: what it issues next, and what that waits for.

use std::collections::VecDeque;

use super::Shared;
use crate::exec::{Capture, Core, Status};
use crate::fault::Fault;
use crate::memory::Cycle;
use crate::report::Stall;
use crate::timing::groups::{GroupId, Groups};
use crate::timing::link::Awaited;
use crate::timing::load_store::LoadStoreUnit;
use crate::timing::log::{Log, Recorder};
use crate::timing::plan::{ALL_READS, Plan, Timed};
use crate::timing::scheduler::{Scheduler, Selector};
use crate::timing::scoreboard::Scoreboard;
use crate::timing::tally::{Activity, Tally};
use crate::timing::wait::Wait;
use gpusim_compiler::Pc;
use gpusim_ir::trace::Product;

/// A warp's. No kernel that waits for its copies comes near it, and it bounds the host's memory for one that does not.
pub const MAX_BULK_COPIES: u32 = 1024;

/// What a warp's next instruction waits for, besides its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Nothing,
    AllReads,
    /// Every committed group but this many of the latest, or with `None` all copies.
    Copies(Option<u32>),
    Products(u32),
    /// No more than this many of its products that have not started.
    ProductQueue(u32),
    /// No more than [`MAX_BULK_COPIES`] under way.
    BulkQueue,
}

/// What every issue needs comes first, in two of the host's cache lines.
#[repr(C, align(64))]
pub struct WarpClock {
    pub scoreboard: Scoreboard,
    pub log: Log,
    /// What it issues next, unless it waits at a barrier or has exited.
    pub pc: Option<Pc>,
    /// Where its local memory starts in DRAM.
    pub local_base: u64,
    /// What keeps it from its next instruction, whatever that is; and what did before that wait was made longer.
    pub kept: Wait,
    pub kept_before: Wait,
    pub hold: Hold,
    pub scheduler: u8,
    /// Its warp slot in that scheduler.
    pub warp_slot: u8,
    /// It has exited, and leaves once its last read is answered.
    pub is_draining: bool,
    pub awaits_reply: bool,
    pub started: Cycle,
    /// Its copies of both kinds, which the chip counts together.
    pub copies: Groups,
    /// Those of them that the copy engine has.
    pub bulk_copies: u32,
    pub products: Groups,
    /// Those that some other warp of its warpgroup has yet to issue.
    pub unmatched_products: VecDeque<(Product, GroupId)>,
    pub unstarted_products: u32,
    pub queue_opens: Cycle,
    /// Since when it has been suspended at an mbarrier.
    pub polls_from: Option<Cycle>,
    /// Present while its steps go to a trace.
    pub capture: Option<Box<Capture>>,
}

impl WarpClock {
    /// What every instruction does to its warp, once that has held its scheduler until `free`.
    #[inline(always)]
    pub fn start_issue(&mut self, activity: &mut Activity, timed: &Timed, now: Cycle, free: Cycle) {
        let waited = now.0 - self.kept.until.0;
        activity.issue_cycles += free.0 - now.0;
        activity.unit_cycles[usize::from(timed.unit) % activity.unit_cycles.len()] += u64::from(timed.pipe_cycles);
        activity.cycles_awaiting_all += waited + u64::from(timed.next_cycles);
        activity.cycles_awaiting_replies += waited * u64::from(std::mem::take(&mut self.awaits_reply));
        self.log.advance();
        (self.kept, self.hold) = (Wait::new(now + timed.next_cycles, timed.next_reason), Hold::Nothing);
    }

    #[inline(always)]
    pub fn keep_until(&mut self, until: Cycle, reason: Stall) {
        if until > self.kept.until {
            self.kept_before = std::mem::replace(&mut self.kept, Wait::new(until, reason));
        }
    }

    #[inline(always)]
    pub fn keep_longer(&mut self, cycles: u32, reason: Stall) {
        self.keep_until(self.kept.until + cycles, reason);
    }

    /// What an instruction waits for within its warp. Its operands come last.
    #[inline(always)]
    pub fn waits(&self, timed: &Timed) -> [Wait; 3] {
        let held = if matches!(self.hold, Hold::Nothing) { Wait::NONE } else { self.held() };
        [self.kept, held, Wait::new(self.scoreboard.ready_for(timed), Stall::Dependency)]
    }

    /// Executes the instruction that issues now, and as many after it as do not depend on when they issue.
    #[inline(always)]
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
        // Its capture is in a cache line of the host's that nothing else needs.
        let is_traced = kernel.options.trace.is_some();
        let (log, capture) = (&mut self.log, if is_traced { self.capture.as_deref_mut() } else { None });
        let mut recorder =
            Recorder { log, now: now.0, kernel, shortcuts: plan.shortcuts, bank_uses, capture, lane_words: 0, last: 0 };
        recorder.start();
        let instructions = match kernel.replayed {
            None => core.run(warp, plan.run_ahead, context, executions, &mut recorder)?.instructions,
            Some(replayed) => core.play(warp, plan.run_ahead, (kernel, replayed), executions, &mut recorder)?,
        };
        recorder.finish(instructions);
        if is_traced && let Some(capture) = &mut self.capture {
            capture.end_run(core, warp);
            self.capture.take_if(|_| core.warps[warp].status == Status::Finished);
        }
        Ok(())
    }

    /// Tells its scheduler when its next instruction could issue.
    #[inline(always)]
    pub fn announce(&mut self, scheduler: &mut Scheduler, plan: &Plan) {
        match self.pc {
            Some(pc) => {
                let timed = &plan.code[pc as usize];
                scheduler.set_next_instruction(self.warp_slot.into(), self.ready_for(timed), (pc, timed.selector));
            }
            None => scheduler.set_next_instruction(self.warp_slot.into(), Cycle::NEVER, (0, Selector::NO_UNIT)),
        }
    }

    /// When this could issue next. It notes whether that awaits a reply.
    #[inline(always)]
    pub fn ready_for(&mut self, timed: &Timed) -> Cycle {
        let ready = Wait::end_of(self.waits(timed));
        self.awaits_reply |= ready >= Cycle::NEVER;
        ready
    }

    /// Has the host fetch what its next issues will need.
    #[inline(always)]
    pub fn prefetch(&self) {
        crate::prefetch(&self.kept);
        self.log.prefetch();
        self.scoreboard.prefetch();
    }

    /// Has the host fetch the tags that its next access will need.
    #[inline(always)]
    pub fn prefetch_access(&self, unit: &LoadStoreUnit, plan: &Plan) {
        if let Some(address) = self.log.next_address(|word| self.local_base + u64::from(word) * plan.local_stride) {
            unit.prefetch(address);
        }
    }

    #[cold]
    pub fn held(&self) -> Wait {
        match self.hold {
            Hold::BulkQueue if self.bulk_copies > MAX_BULK_COPIES => Wait::new(Cycle::NEVER, Stall::Memory),
            Hold::Nothing | Hold::BulkQueue => Wait::NONE,
            Hold::AllReads => Wait::new(self.scoreboard.ready([ALL_READS].into_iter()), Stall::Fence),
            Hold::Copies(pending) => Wait::new(self.copies.ready(pending), Stall::Memory),
            Hold::Products(pending) => Wait::new(self.products.ready(Some(pending)), Stall::TensorCores),
            Hold::ProductQueue(room) if self.unstarted_products > room => Wait::new(Cycle::NEVER, Stall::TensorCores),
            Hold::ProductQueue(_) => Wait::new(self.queue_opens, Stall::TensorCores),
        }
    }

    /// What it awaits is ready no sooner than this, and after so many replies.
    #[inline(always)]
    pub fn expect(&mut self, awaited: Awaited, not_before: Cycle, replies: u32, plan: &Plan) {
        match awaited {
            Awaited::Results(pc) => self.scoreboard.expect_all(&plan.code[pc as usize].results, not_before, replies),
            Awaited::CopyGroup(group) => self.copies.expect(group, not_before, replies),
            Awaited::Copy(_) => {}
        }
        self.scoreboard.expect(ALL_READS, not_before, replies);
    }

    /// Returns whether that reply was the last for anything.
    #[inline(always)]
    pub fn receive(&mut self, awaited: Awaited, at: Cycle, plan: &Plan) -> bool {
        let is_last = match awaited {
            Awaited::Results(pc) => plan.code[pc as usize]
                .results
                .iter()
                .fold(false, |any, &entry| any | self.scoreboard.receive(entry.into(), at)),
            Awaited::CopyGroup(group) => self.copies.receive(group, at),
            Awaited::Copy(_) => false,
        };
        is_last | self.scoreboard.receive(ALL_READS, at)
    }

    /// Whether anything that it has started is still under way.
    #[inline(always)]
    pub fn has_work_in_flight(&self) -> bool {
        self.scoreboard.ready([ALL_READS].into_iter()) == Cycle::NEVER || self.bulk_copies + self.unstarted_products > 0
    }
}
