//! What an instruction does in time once it has issued, from the events that its warp recorded.

use super::issuing::Issuing;
use super::warp_clock::Hold;
use super::{Shared, SmClock};
use crate::exec::{Core, LaneAccess, Status, StepOutcome};
use crate::memory::Cycle;
use crate::report::Stall;
use crate::timing::link::{Awaited, Waiter};
use crate::timing::load_store::{IssuedAccess, Issuer};
use crate::timing::log::{Event, LoggedAccess};
use crate::timing::plan::{Direction, MemoryUse, Plan, Timed};
use crate::timing::profile::ServedAccess;
use crate::timing::tally::Tally;
use gpusim_arch::config::Pipe;
use gpusim_ir::trace::{Acquires, Work};

/// `nanosleep` sleeps no longer.
const MAX_SLEEP_NANOSECONDS: u32 = 1_000_000;

#[derive(Clone, Copy)]
pub struct Issue<'a> {
    pub warp: usize,
    pub pc: u32,
    pub now: Cycle,
    pub timed: &'a Timed,
}

impl SmClock {
    /// Goes through the events of an instruction that has just issued.
    #[inline(always)]
    pub(super) fn take_effect(
        &mut self,
        issue: Issue,
        core: &Core,
        shared: Shared,
        tally: &mut Tally,
        lane_access: &mut LaneAccess,
    ) {
        let Issue { warp, now, timed, .. } = issue;
        let clock = &mut self.warps[warp];
        let (mut outcome, mut logged_access, mut has_switched) = (StepOutcome::Done, LoggedAccess::EachLane, false);
        while let Some(event) = clock.log.next_event(lane_access) {
            match event {
                Event::Jumped(target) => (outcome, clock.pc) = (StepOutcome::Jumped, Some(target)),
                // A short footprint may be followed by its lanes.
                Event::Accessed(LoggedAccess::EachLane) => outcome = StepOutcome::Accessed,
                Event::Accessed(reached) => (outcome, logged_access) = (StepOutcome::Accessed, reached),
                Event::Did(done) => outcome = done,
                Event::Went { next, has_switched: is_other_path } => (clock.pc, has_switched) = (next, is_other_path),
            }
        }
        match (outcome, &timed.memory) {
            (StepOutcome::Accessed, Some(usage)) => {
                self.access(issue, usage, (logged_access, lane_access), core, shared, tally)
            }
            _ => self.follow_up(issue, outcome, shared),
        }
        if timed.has_after_effects && (outcome != StepOutcome::Done || timed.latency != 0) {
            self.after_effects(issue, shared);
        }
        if timed.unit >= Pipe::LoadStore as u8 || outcome == StepOutcome::Fenced || shared.plan.is_asynchronous {
            self.update_back_pressure();
        }
        let clock = &mut self.warps[warp];
        if has_switched {
            clock.keep_longer(timed.path_switch_cycles, Stall::Branch);
        }
        if clock.pc.is_none() {
            if core.warps[warp].status == Status::Finished {
                clock.is_draining = true;
                self.leave_if_drained(warp, now, core);
            } else {
                self.schedulers[usize::from(clock.scheduler)].at_barriers += 1;
            }
        }
    }

    /// What an instruction that reaches no memory does in time.
    #[inline(always)]
    fn follow_up(&mut self, issue @ Issue { warp, pc, now, timed }: Issue, outcome: StepOutcome, shared: Shared) {
        let (config, clock) = (shared.context.kernel.config, &mut self.warps[warp]);
        match outcome {
            StepOutcome::Jumped => clock.keep_until(now + timed.jump_cycles, Stall::Branch),
            StepOutcome::Arrived => _ = self.barrier_unit.reserve(now, shared.plan.barrier_interval),
            StepOutcome::Slept { nanoseconds } => {
                let cycles = f64::from(nanoseconds.min(MAX_SLEEP_NANOSECONDS)) * config.clock_mhz / 1000.0;
                clock.keep_longer(cycles as u32, Stall::Sleep);
            }
            StepOutcome::Suspended => {}
            StepOutcome::Fenced => {
                let awaited = Awaited::Results(pc);
                let clusters = config.clusters.as_ref().filter(|_| shared.context.kernel.resources.cluster.is_some());
                let in_cluster = clusters.map_or(0, |clusters| clusters.fence_cycles);
                let as_fence = matches!(timed.work, Work::Fence { .. }).then_some((&config.interconnect, in_cluster));
                self.load_store.fence(now, Waiter { warp: warp as u16, awaited }, as_fence);
                clock.expect(awaited, now, 1, shared.plan);
                clock.hold = Hold::AllReads;
            }
            _ => self.issuing(issue, shared.plan).give_results(outcome),
        }
    }

    #[inline(always)]
    fn issuing<'a>(&'a mut self, issue: Issue<'a>, plan: &'a Plan) -> Issuing<'a> {
        let clock = &mut self.warps[issue.warp];
        let scheduler = &mut self.schedulers[usize::from(clock.scheduler)];
        Issuing { issue, clock, scheduler, unit: &mut self.load_store, plan }
    }

    #[inline(never)]
    fn after_effects(&mut self, Issue { warp, now, timed, .. }: Issue, shared: Shared) {
        let (config, clock) = (shared.context.kernel.config, &mut self.warps[warp]);
        match timed.work {
            Work::Call => clock.keep_longer(config.issue.call_cycles, Stall::Branch),
            Work::Fence { is_beyond_block: false } => clock.keep_longer(config.issue.block_fence_cycles, Stall::Fence),
            Work::Fence { is_beyond_block: true }
            | Work::Load { acquires: Acquires::BeyondBlock, .. }
            | Work::Atomic { acquires: Acquires::BeyondBlock, .. } => self.load_store.acquire(config),
            Work::AsyncCommit => clock.copies.commit(now),
            Work::AsyncWait(groups) => clock.hold = Hold::Copies(Some(groups)),
            Work::ProductWait(groups) => clock.hold = Hold::Products(groups),
            Work::Mbarrier { is_test: true } => clock.hold = Hold::Copies(None),
            _ => {}
        }
    }

    #[inline(always)]
    fn access(
        &mut self,
        issue @ Issue { warp, pc, now, timed }: Issue,
        usage: &MemoryUse,
        (logged_access, lane_access): (LoggedAccess, &LaneAccess),
        core: &Core,
        shared: Shared,
        tally: &mut Tally,
    ) {
        let kernel = shared.context.kernel;
        let clock = &mut self.warps[warp];
        let awaited = match usage.direction {
            Direction::Copy => Some(Awaited::CopyGroup(clock.copies.open())),
            _ if usage.pending_loads.is_some() => Some(Awaited::CopyGroup(clock.copies.open())),
            _ => (!timed.results.is_empty()).then_some(Awaited::Results(pc)),
        };
        let issued = IssuedAccess {
            issuer: Issuer {
                config: kernel.config,
                usage,
                now,
                waiter: awaited.map(|awaited| Waiter { warp: warp as u16, awaited }),
                warp_slot: warp,
                local_base: clock.local_base,
                local_stride: shared.plan.local_stride,
                is_ordered: lane_access.is_ordered,
            },
            lane_access,
            resources: kernel.resources,
            warp: &core.warps[warp],
            sm: core.id,
        };
        let traffic = match &mut self.probe {
            Some(probe) => probe.start_access(&self.load_store),
            None => &mut tally.traffic[usage.index as usize],
        };
        let mut completion = if usage.is_staged {
            self.load_store.access_staged(&issued, traffic)
        } else if usage.is_ideal {
            self.load_store.access_ideally(&issued, shared.context.storage, traffic)
        } else {
            self.load_store.access(&issued, logged_access, traffic)
        };
        if let Some(probe) = &mut self.probe {
            let served = ServedAccess { pc, warp, issued: &issued, context: shared.context };
            probe.end_access(&served, &completion, (&mut self.load_store, shared), tally);
        }
        if !lane_access.remote.is_empty() {
            completion.replies += self.access_remote(issue, (*usage, lane_access), issued.waiter, core, shared, tally);
        }
        self.issuing(issue, shared.plan).end_access(awaited, &completion);
        let clock = &mut self.warps[warp];
        if let Some(pending) = usage.pending_loads {
            clock.copies.commit(now);
            clock.hold = Hold::Copies(Some(pending));
        }
        if usage.acquires {
            clock.hold = Hold::AllReads;
        }
    }
}
