//! What a profile notes of one SM. It is told of each issue and access, and changes nothing in the timing.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Shared;
use super::effects::Issue;
use super::warp_clock::{Hold, WarpClock};
use crate::exec::DecodedKernel;
use crate::memory::{Cycle, SECTOR_BYTES, Ticks};
use crate::report::Stall;
use crate::timing::load_store::{Completion, LoadStoreUnit};
use crate::timing::plan::BARRIER_RELEASE;
use crate::timing::profile::{ServedAccess, Stalls, TimelineRecorder};
use crate::timing::scheduler::{BackPressure, Scheduler};
use crate::timing::tally::{Counts, InstructionTraffic, Tally};
use crate::trace::Work;
use gpusim_arch::config::Pipe;
use gpusim_compiler::Pc;

pub struct Probe {
    warps: Vec<ProbedWarp>,
    /// The cycles from each warp's last issue on.
    pub last_stalls: FxHashMap<(Pc, Stall), u64>,
    pub timeline: Option<TimelineRecorder>,
    /// The counts of the access that is being served, and how long the unit had been busy before it.
    access: (InstructionTraffic, Ticks),
}

#[derive(Clone, Default)]
struct ProbedWarp {
    /// Its cycles before this have their reasons.
    explained: Cycle,
    /// What it issued last, and until when that held its scheduler.
    last: Pc,
    issued_until: Cycle,
    /// For each entry of its scoreboard, what wrote it, and what a wait for that is called.
    writers: Vec<(Pc, Stall)>,
}

/// What decides when a warp issues.
type State<'a> = (&'a WarpClock, &'a Scheduler, &'a BackPressure);

impl ProbedWarp {
    /// Gives each span of cycles since its last issue an instruction and a reason. A span may be empty.
    #[inline(always)]
    fn explain(
        &self,
        Issue { pc, now, timed, .. }: Issue,
        ready: Cycle,
        (clock, scheduler, back_pressure): State,
        mut charge: impl FnMut(Pc, Stall, Range<Cycle>),
    ) {
        let ProbedWarp { explained: mut from, last, issued_until, ref writers } = *self;
        let span = |from: &mut Cycle, until: Cycle| {
            let until = until.min(now).max(*from);
            std::mem::replace(from, until)..until
        };
        let blamed = |reason| if reason == Stall::InstructionFetch { pc } else { last };
        charge(last, Stall::Issuing, span(&mut from, issued_until));
        if clock.kept_before.until > from {
            charge(
                blamed(clock.kept_before.reason),
                clock.kept_before.reason,
                span(&mut from, clock.kept_before.until),
            );
        }
        charge(blamed(clock.kept.reason), clock.kept.reason, span(&mut from, clock.kept.until));
        if from == now {
            return;
        }
        if ready > from {
            if clock.hold != Hold::Nothing {
                let held = clock.held();
                charge(blamed(held.reason), held.reason, span(&mut from, held.until));
            }
            let (entry, operands_ready) = clock.scoreboard.last_ready(timed);
            let (writer, reason) = writers[entry];
            charge(writer, reason, span(&mut from, operands_ready));
        }
        // A pipe that is free again by the next issue only loses to the scheduler's choice.
        let [unit, link] = scheduler.waits_for(timed.unit.into(), back_pressure);
        let is_held = (timed.unit >= Pipe::LoadStore as u8) | (timed.pipe_cycles > timed.issue_cycles);
        charge(pc, unit.reason, span(&mut from, if is_held { unit.until } else { Cycle(0) }));
        if link.until > from {
            charge(pc, link.reason, span(&mut from, link.until));
        }
        charge(pc, Stall::NotSelected, from..now);
    }

    #[cold]
    fn show(&self, issue: Issue, ready: Cycle, state: State, timeline: &mut TimelineRecorder) {
        self.explain(issue, ready, state, |pc, reason, cycles| {
            if !cycles.is_empty() {
                timeline.stall(issue.warp, pc, reason, cycles);
            }
        });
    }
}

impl Probe {
    pub fn new(kernel: &DecodedKernel, sm: u32) -> Option<Box<Self>> {
        let wanted = kernel.options.timeline.as_ref().filter(|wanted| wanted.sms.contains(&sm));
        kernel.options.profile.then(|| {
            Box::new(Probe {
                warps: Vec::new(),
                last_stalls: FxHashMap::default(),
                timeline: wanted.map(|wanted| TimelineRecorder::new(sm, wanted.max_spans / wanted.sms.len())),
                access: Default::default(),
            })
        })
    }

    #[cold]
    pub(super) fn start_warp(&mut self, warp: usize, block: u64, at: Cycle, shared: Shared) {
        self.warps.resize(self.warps.len().max(warp + 1), ProbedWarp::default());
        let probed = &mut self.warps[warp];
        (probed.explained, probed.issued_until, probed.last) = (at, at, 0);
        probed.writers.resize(shared.plan.scoreboard_size, (0, Stall::Dependency));
        self.timeline.iter_mut().for_each(|timeline| timeline.warp_starts(warp, block, at));
    }

    #[cold]
    pub(super) fn end_warp(&mut self, warp: usize, slot: usize, at: Cycle) {
        let ProbedWarp { explained, last, issued_until, .. } = self.warps[warp];
        let issued_until = issued_until.min(at);
        for (cycles, reason) in [(explained..issued_until, Stall::Issuing), (issued_until..at, Stall::Drain)] {
            *self.last_stalls.entry((last, reason)).or_default() += cycles.end.0 - cycles.start.0;
            self.timeline.iter_mut().for_each(|timeline| timeline.stall(warp, last, reason, cycles.clone()));
        }
        self.timeline.iter_mut().for_each(|timeline| timeline.warp_ends(warp, slot, at));
    }

    /// A warp is about to issue. Each cycle since its last issue goes to the first of its waits that was not over yet.
    ///
    /// `ready` is when those within the warp were all over, if its scheduler has not been told.
    #[inline(always)]
    pub(super) fn note_issue(
        &mut self,
        issue @ Issue { warp, pc, now, timed }: Issue,
        ready: Option<Cycle>,
        state @ (clock, scheduler, _): State,
        stalls: &mut Stalls,
    ) {
        let (probed, is_arithmetic) = (&mut self.warps[warp], timed.unit < Pipe::LoadStore as u8);
        let ready = ready.unwrap_or_else(|| scheduler.operands_ready(clock.warp_slot.into()));
        probed.explain(
            issue,
            ready,
            state,
            #[inline(always)]
            |pc, reason, cycles| stalls.charge(pc, reason, cycles.end.0 - cycles.start.0),
        );
        if let Some(timeline) = &mut self.timeline {
            probed.show(issue, ready, state, timeline);
        }
        let ProbedWarp { explained, last, issued_until, writers } = probed;
        (*explained, *last, *issued_until) = (now, pc, now + timed.issue_cycles);
        let result = if is_arithmetic { Stall::Dependency } else { Stall::OnChipMemory };
        match timed.only_results {
            Some(results) => results.into_iter().for_each(|entry| writers[usize::from(entry)] = (pc, result)),
            None => timed.results.iter().for_each(|&entry| writers[usize::from(entry)] = (pc, result)),
        }
        writers[usize::from(timed.read_entry)] = (pc, Stall::OnChipMemory);
        if matches!(timed.work, Work::Barrier { .. }) {
            writers[usize::from(BARRIER_RELEASE)] = (pc, Stall::Barrier);
        }
    }

    /// Where the unit is to count its next access.
    #[inline(always)]
    pub(super) fn start_access(&mut self, unit: &LoadStoreUnit) -> &mut InstructionTraffic {
        self.access.1 = unit.busy();
        &mut self.access.0
    }

    /// That access has gone through the unit. Its counts move on to the tally.
    #[inline(never)]
    pub(super) fn end_access(
        &mut self,
        served @ &ServedAccess { pc, warp, issued, .. }: &ServedAccess,
        completion: &Completion,
        (unit, shared): (&mut LoadStoreUnit, Shared),
        Tally { traffic: sums, details, .. }: &mut Tally,
    ) {
        let (traffic, busy_before) = &mut self.access;
        details.accesses.note(served, traffic, unit);
        details.stalls.note_queued(pc, Stall::LoadStoreQueue, unit.busy().count() - busy_before.count());
        let cached = [&traffic.global, &traffic.local, &traffic.block];
        if cached.iter().any(|counts| counts.requests > 0) || completion.replies > 0 {
            let sent = |counts: &Counts| counts.bytes_moved.saturating_sub(counts.hits * u64::from(SECTOR_BYTES));
            details.stalls.note_queued(pc, Stall::LinkQueue, cached.map(sent).iter().sum());
            for &entry in &shared.plan.code[pc as usize].results {
                self.warps[warp].writers[usize::from(entry)].1 = Stall::Memory;
            }
            if let Some(timeline) = &mut self.timeline {
                let (cycles, awaited) = (issued.now..completion.ready, issued.waiter.map(|waiter| waiter.awaited));
                timeline.request(warp, pc, traffic.transactions(), cycles, awaited);
            }
        }
        sums[issued.usage.index as usize].take_from(traffic);
    }
}
