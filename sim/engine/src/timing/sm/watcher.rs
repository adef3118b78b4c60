//! The slow path of an SM that is profiled, or that answers a "what if".

use super::warp_clock::{Hold, WarpClock};
use super::{Shared, SmClock};
use crate::exec::{DecodedKernel, LaneAccess};
use crate::memory::{Cycle, SECTOR_BYTES};
use crate::report::Stall;
use crate::timing::load_store::{Completion, IssuedAccess, LoadStoreUnit};
use crate::timing::log::LoggedAccess;
use crate::timing::plan::{BARRIER_RELEASE, OFF_CHIP, Timed};
use crate::timing::profile::{Stalls, TimelineRecorder, Watched, start_of_buffer};
use crate::timing::tally::{Counts, InstructionTraffic, Tally};
use crate::trace::Work;
use gpusim_arch::config::Pipe;
use gpusim_compiler::Pc;
use gpusim_ir::machine::Operation;

pub struct Watcher {
    warps: Vec<WatchedWarp>,
    /// The cycles from each warp's last issue on.
    pub last_stalls: Stalls,
    pub timeline: Option<TimelineRecorder>,
}

#[derive(Clone, Default)]
struct WatchedWarp {
    /// Its cycles before this have their reasons.
    explained: Cycle,
    /// What it issued last, and until when that held its scheduler.
    last: Pc,
    issued_until: Cycle,
    /// From when it has waited only for its next instruction to be fetched.
    fetching_from: Option<Cycle>,
    /// For each entry of its scoreboard, what wrote it, and what a wait for that is called.
    writers: Vec<(Pc, Stall)>,
    /// Its last instruction was suspended.
    was_suspended: bool,
    /// Idle lanes' share of its issues that has not been left out yet.
    idle_issues: f64,
}

impl Watcher {
    pub fn new(kernel: &DecodedKernel, sm: u32) -> Option<Box<Self>> {
        let timeline = kernel.options.timeline.as_ref().filter(|wanted| wanted.sms.contains(&sm));
        let timeline = timeline.map(|wanted| TimelineRecorder::new(sm, wanted.max_spans / wanted.sms.len()));
        kernel
            .options
            .is_watched()
            .then(|| Box::new(Watcher { warps: Vec::new(), last_stalls: Stalls::default(), timeline }))
    }

    #[cold]
    pub(super) fn start_warp(&mut self, warp: usize, block: u64, at: Cycle, shared: Shared) {
        self.warps.resize(self.warps.len().max(warp + 1), WatchedWarp::default());
        let watched = &mut self.warps[warp];
        (watched.explained, watched.issued_until, watched.last, watched.fetching_from) = (at, at, 0, None);
        watched.writers.resize(shared.plan.scoreboard_size, (0, Stall::Dependency));
        self.timeline.iter_mut().for_each(|timeline| timeline.warp_starts(warp, block, at));
    }

    pub(super) fn await_fetch(&mut self, warp: usize, from: Cycle) {
        self.warps[warp].fetching_from = Some(from);
    }

    pub(super) fn note_suspension(&mut self, warp: usize) {
        self.warps[warp].was_suspended = true;
    }

    #[cold]
    pub(super) fn end_warp(&mut self, warp: usize, slot: usize, at: Cycle) {
        let WatchedWarp { last, issued_until, .. } = self.warps[warp];
        let mut stalls = std::mem::take(&mut self.last_stalls);
        self.explain(warp, at, [(issued_until, last, Stall::Issuing), (at, last, Stall::Drain)], &mut stalls);
        self.last_stalls = stalls;
        self.timeline.iter_mut().for_each(|timeline| timeline.warp_ends(warp, slot, at));
    }

    /// Gives each cycle before `end` to the first of the waits that was not over yet.
    fn explain<const N: usize>(
        &mut self,
        warp: usize,
        end: Cycle,
        waits: [(Cycle, Pc, Stall); N],
        stalls: &mut Stalls,
    ) {
        let explained = &mut self.warps[warp].explained;
        for (until, pc, reason) in waits {
            let cycles = *explained..until.min(end);
            if cycles.start < cycles.end {
                *explained = cycles.end;
                stalls.charge(pc, reason, cycles.end.0 - cycles.start.0);
                self.timeline.iter_mut().for_each(|timeline| timeline.stall(warp, pc, reason, cycles.clone()));
            }
        }
    }

    /// Takes an access through the unit.
    #[inline(never)]
    pub(super) fn access(
        &mut self,
        watched: Watched,
        unit: &mut LoadStoreUnit,
        shared: Shared,
        tally: &mut Tally,
    ) -> Completion {
        let Watched { pc, warp, issued, context } = watched;
        let (lane_access, mut traffic) = (issued.lane_access, InstructionTraffic::default());
        let busy_before = unit.busy();
        let completion = if issued.usage.is_ideal && !lane_access.global.is_empty() {
            let origin = start_of_buffer(context.storage, lane_access.addresses[lane_access.global.first()]);
            let (addresses, _) = unit.best_layout(
                issued,
                (&lane_access.addresses, lane_access.global, lane_access.width),
                origin,
                false,
            );
            unit.access(
                &IssuedAccess { lane_access: &LaneAccess { addresses, ..*lane_access }, ..*issued },
                LoggedAccess::EachLane,
                &mut traffic,
            )
        } else {
            unit.access(issued, LoggedAccess::EachLane, &mut traffic)
        };
        tally.traffic[issued.usage.index as usize].add(traffic);
        let Some(details) = &mut tally.details else { return completion };
        details.accesses.note(&watched, &traffic, unit);
        details.stalls.note_queued(pc, Stall::LoadStoreQueue, unit.busy().count() - busy_before.count());
        let beyond_cache = |counts: Counts| counts.bytes_moved.saturating_sub(counts.hits * u64::from(SECTOR_BYTES));
        let sent = [traffic.global, traffic.local, traffic.block].map(beyond_cache).iter().sum();
        details.stalls.note_queued(pc, Stall::LinkQueue, sent);
        if traffic.global.requests + traffic.local.requests + traffic.block.requests > 0 || completion.replies > 0 {
            for &entry in &shared.plan.code[pc as usize].results {
                self.warps[warp].writers[usize::from(entry)].1 = Stall::Memory;
            }
            if let Some(timeline) = &mut self.timeline {
                let (cycles, awaited) = (issued.now..completion.ready, issued.waiter.map(|waiter| waiter.awaited));
                timeline.request(warp, pc, traffic.transactions(), cycles, awaited);
            }
        }
        completion
    }
}

impl SmClock {
    /// Says why a warp has waited, as it is about to issue. Returns what its instruction is to cost.
    #[inline(never)]
    pub(super) fn watch_issue<'a>(
        &mut self,
        warp: usize,
        pc: Pc,
        now: Cycle,
        shared: Shared<'a>,
        tally: &mut Tally,
    ) -> &'a Timed {
        let (plan, clock) = (shared.plan, &self.warps[warp]);
        let (watcher, timed) = (self.watcher.as_mut().expect("the caller has one"), &plan.code[pc as usize]);
        let watched = &mut watcher.warps[warp];
        if let Some(Some((share, weightless))) = plan.with_packed_lanes.get(pc as usize) {
            watched.idle_issues += share;
            if watched.idle_issues >= 1.0 {
                watched.idle_issues -= 1.0;
                return weightless;
            }
        }
        let Some(details) = &mut tally.details else { return timed };

        let (last, unit) = (watched.last, usize::from(timed.unit));
        if unit == Pipe::LoadStore as usize && timed.memory.is_none() {
            details.stalls.note_queued(pc, Stall::LoadStoreQueue, self.load_store.passing_time(timed).count());
        }
        let (ready, entry) = latest_operand(clock, timed);
        let (writer, result) = watched.writers[entry];
        let held = match clock.hold {
            Hold::AllReads => Stall::Fence,
            Hold::Products(_) | Hold::ProductQueue(_) => Stall::TensorCores,
            _ => Stall::Memory,
        };
        let kept = match (std::mem::take(&mut watched.was_suspended), plan.code[last as usize].work) {
            (true, Work::Mbarrier { .. }) => Stall::Mbarrier,
            (true, Work::ProductWait(_)) => Stall::TensorCores,
            (true, _) => Stall::Barrier,
            (false, _) => wait_after(shared, last),
        };
        // A pipe that is free again by the next issue only loses to the scheduler's choice.
        let is_narrow = unit < Pipe::LoadStore as usize && timed.pipe_cycles > timed.issue_cycles;
        let pipe_free = self.schedulers[usize::from(clock.scheduler)].unit_free(unit);
        let only_if = |holds: bool, until: Cycle| if holds { until } else { Cycle(0) };
        let waits = [
            (watched.issued_until, last, Stall::Issuing),
            (watched.fetching_from.take().unwrap_or(clock.not_before), last, kept),
            (clock.not_before, pc, Stall::InstructionFetch),
            (clock.held_until(), last, held),
            (ready, writer, result),
            (only_if(is_narrow, pipe_free), pc, Stall::PipeBusy),
            (
                only_if(unit >= Pipe::LoadStore as usize, self.back_pressure.open[0].max(pipe_free)),
                pc,
                Stall::LoadStoreQueue,
            ),
            (only_if(unit == OFF_CHIP, self.back_pressure.open[1]), pc, Stall::LinkQueue),
            (now, pc, Stall::NotSelected),
        ];
        (watched.last, watched.issued_until) = (pc, now + timed.issue_cycles);
        let result = if unit >= Pipe::LoadStore as usize { Stall::OnChipMemory } else { Stall::Dependency };
        timed.results.iter().for_each(|&entry| watched.writers[usize::from(entry)] = (pc, result));
        watched.writers[usize::from(timed.read_entry)] = (pc, Stall::OnChipMemory);
        if matches!(timed.work, Work::Barrier { .. }) {
            watched.writers[usize::from(BARRIER_RELEASE)] = (pc, Stall::Barrier);
        }
        watcher.explain(warp, now, waits, &mut details.stalls);
        timed
    }
}

/// When an instruction's last operand was ready, and its entry in the scoreboard.
fn latest_operand(clock: &WarpClock, timed: &Timed) -> (Cycle, usize) {
    let entries = timed.entries.iter().chain(&timed.more_entries).map(|&entry| (entry, 0)).chain([timed.guard]);
    let ready = |(entry, delay): (u16, u32)| (clock.scoreboard.ready([entry.into()].into_iter()) + delay, entry.into());
    entries.map(ready).fold((Cycle(0), 0), Ord::max)
}

/// What it is called when an instruction keeps its warp from issuing the next.
fn wait_after(shared: Shared, pc: Pc) -> Stall {
    let instr = &shared.context.kernel.program.code[pc as usize].instr;
    match (shared.plan.code[pc as usize].work, instr.op) {
        (Work::Barrier { .. }, _) => Stall::Barrier,
        (Work::Sleep, _) => Stall::Sleep,
        (Work::Fence { .. }, _) => Stall::Fence,
        (Work::Branch | Work::Call, _) => Stall::Branch,
        (
            _,
            Operation::Compute(_)
            | Operation::SignedFma { .. }
            | Operation::Alu(_)
            | Operation::Copy
            | Operation::Async(_),
        ) => Stall::Dependency,
        _ if instr.native.is_some() => Stall::Dependency,
        _ => Stall::Branch,
    }
}
