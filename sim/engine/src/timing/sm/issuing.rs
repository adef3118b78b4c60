//! An instruction as it issues, with the parts of its SM that most instructions touch and no others.

use super::Shared;
use super::effects::Issue;
use super::warp_clock::WarpClock;
use crate::exec::StepOutcome;
use crate::timing::link::{Awaited, Waiter};
use crate::timing::load_store::{Completion, Issuer, LoadStoreUnit, Service};
use crate::timing::log::LoggedAccess;
use crate::timing::plan::Plan;
use crate::timing::scheduler::Scheduler;
use crate::timing::tally::Tally;
use gpusim_arch::config::Pipe;

pub struct Issuing<'a> {
    pub issue: Issue<'a>,
    pub clock: &'a mut WarpClock,
    pub scheduler: &'a mut Scheduler,
    pub unit: &'a mut LoadStoreUnit,
    pub plan: &'a Plan,
}

impl Issuing<'_> {
    /// Does all that the instruction does in time, if it left no event or only a plain access's short footprint.
    /// Otherwise it returns false, having changed nothing.
    #[inline(always)]
    pub fn take_plain_effect(mut self, shared: &Shared, tally: &mut Tally) -> bool {
        let Issue { warp, pc, now, timed } = self.issue;
        if !self.clock.log.has_events() && !timed.has_after_effects {
            self.give_results(StepOutcome::Done);
            return true;
        }
        let Some(usage) = timed.memory.as_ref().filter(|_| timed.is_plain_access) else { return false };
        let Some(access) = self.clock.log.take_short_access() else { return false };
        let awaited = (!timed.results.is_empty()).then_some(Awaited::Results(pc));
        let (traffic, mut completion) = (&mut tally.traffic[usage.index as usize], Completion::new(now));
        if let LoggedAccess::Shared(banks) = access {
            self.unit.access_shared((usage, now), banks, traffic, &mut completion);
            self.end_access(awaited, &completion);
            return true;
        }
        let issuer = Issuer {
            config: shared.context.kernel.config,
            usage,
            now,
            waiter: awaited.map(|awaited| Waiter { warp: warp as u16, awaited }),
            warp_slot: warp,
            local_base: self.clock.local_base,
            local_stride: self.plan.local_stride,
            is_ordered: false,
        };
        let mut completion = Completion::new(now);
        self.unit.access_briefly(&issuer, access, traffic, &mut completion);
        self.end_access(awaited, &completion);
        true
    }

    /// For an instruction that has reached no memory.
    #[inline(always)]
    pub fn give_results(&mut self, outcome: StepOutcome) {
        let Issue { now, timed, .. } = self.issue;
        let mut ready = now + timed.latency;
        if timed.unit >= Pipe::LoadStore as u8 && (outcome != StepOutcome::Done || timed.latency != 0) {
            let service = self.unit.pass_through(now, timed);
            ready = service.start + timed.latency + self.enqueue(service);
        }
        self.clock.scoreboard.expect_all(&timed.results, ready, 0);
    }

    /// The load-store unit has served its access.
    #[inline(always)]
    pub fn end_access(&mut self, awaited: Option<Awaited>, completion: &Completion) {
        let ready = completion.ready + self.enqueue(completion.service);
        if let Some(awaited) = awaited {
            self.clock.expect(awaited, ready, completion.replies, self.plan);
        }
        self.scheduler.free = self.scheduler.free + completion.replay_cycles;
    }

    /// Takes it through its scheduler's queue, and returns what that adds to its latency.
    #[inline(always)]
    fn enqueue(&mut self, service: Service) -> u32 {
        let (Some(config), Issue { now, timed, .. }) = (&self.plan.scheduler_queue, self.issue) else { return 0 };
        let queued = self.scheduler.enqueue(timed, now, service, config);
        self.clock.scoreboard.expect(timed.read_entry.into(), queued.read, 0);
        queued.delay_cycles
    }
}
