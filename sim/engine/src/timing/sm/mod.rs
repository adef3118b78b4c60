//! An SM in time: it jumps from one issue or reply to the next.
//!
//! Each scheduler keeps the cycle at which its best warp can issue. The SM takes the earliest of those and of the
//! replies that are due, handles it, and has only the schedulers that it affected choose again. To issue, it reads the
//! warp's next event from its log, running the warp ahead first if the log is empty. Arithmetic only occupies a pipe
//! and sets the scoreboard. A memory instruction goes through the load-store unit, whose back-pressure may then hold
//! other warps. Asynchronous work ends through a queue of completions. The SM stops at the end of the window,
//! with its requests waiting in the link.

mod completions;
mod effects;
mod issue;
mod issuing;
mod probe;
mod products;
mod requests;
mod warp_clock;

use std::ops::Range;

use self::completions::Units;
use self::probe::Probe;
use self::warp_clock::{Hold, WarpClock};
use super::LOCAL_START;
use super::fetch::FetchStream;
use super::groups::Groups;
use super::link::{Awaited, Received};
use super::load_store::LoadStoreUnit;
use super::log::Log;
use super::plan::{BARRIER_RELEASE, Plan};
use super::scheduler::{BackPressure, HORIZON, Scheduler};
use super::scoreboard::Scoreboard;
use super::tally::{Activity, Tally};
use super::wait::Wait;
use crate::exec::{Context, Core, DecodedKernel, LaneAccess, Membership};
use crate::fault::Fault;
use crate::memory::{Cycle, LINE_BYTES, Port};
use crate::report::Stall;
use gpusim_ir::vectorized;

/// However slow memory is, other SMs see a store within this many cycles.
pub const MAX_WINDOW_CYCLES: u32 = 1024;
const _: () = assert!(MAX_WINDOW_CYCLES <= HORIZON);

/// How far ahead the host fetches the warps that say what else to fetch.
const PREFETCHED_WARPS: usize = 12;
const MAX_SCHEDULERS: usize = 16;
/// A scheduler's arbitration priority is one number, and the least issues first. From the top bit down, it holds the
/// cycle of the next issue, 16 bits that fall as the scheduler's wait grows, and its index.
const PRIORITY_CYCLE_SHIFT: u32 = u16::BITS + MAX_SCHEDULERS.ilog2();

#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub context: Context<'a>,
    pub plan: &'a Plan,
}

pub struct BlockStart {
    pub slot: usize,
    pub block: u64,
    pub cluster: Option<Membership>,
    pub at: Cycle,
}

#[repr(align(128))]
pub struct SmClock {
    schedulers: Vec<Scheduler>,
    warps: Vec<WarpClock>,
    /// For each block slot, the warps that have not left.
    resident_warps: Vec<usize>,
    /// Blocks that start in the next window.
    assigned: Vec<BlockStart>,
    back_pressure: BackPressure,
    /// The cycle that the schedulers count from.
    epoch: Cycle,
    /// Each scheduler's arbitration priority.
    priorities: [u64; MAX_SCHEDULERS],
    /// Between windows: when it next issues or starts a block.
    next_issue: Cycle,
    next_completion: Cycle,
    pub(super) units: Box<Units>,
    barrier_unit: Port,
    warp_starter: Port,
    fetch: FetchStream,
    pub load_store: LoadStoreUnit,
    /// Block slots that have become free, and when; for the dispatcher to take.
    pub freed: Vec<(Cycle, usize)>,
    pub activity: Activity,
    /// Its cycles of issue before the last window.
    issued_before: u64,
    pub probe: Option<Box<Probe>>,
}

impl SmClock {
    pub fn new(kernel: &DecodedKernel, sm: u32) -> Self {
        let config = kernel.config;
        SmClock {
            schedulers: (0..config.issue.schedulers).map(|_| Scheduler::new(config.issue.policy)).collect(),
            warps: Vec::new(),
            resident_warps: Vec::new(),
            assigned: Vec::new(),
            back_pressure: BackPressure::default(),
            epoch: Cycle(0),
            priorities: [u64::MAX; MAX_SCHEDULERS],
            next_issue: Cycle::NEVER,
            next_completion: Cycle::NEVER,
            units: Units::new(kernel).into(),
            barrier_unit: Port::default(),
            warp_starter: Port::default(),
            fetch: FetchStream::default(),
            load_store: LoadStoreUnit::new(config, kernel.resources.occupancy.carveout_bytes),
            freed: Vec::new(),
            activity: Activity::default(),
            issued_before: 0,
            probe: Probe::new(kernel, sm),
        }
    }

    /// Makes it as new for another launch on the same machine, but for the host memory that it has taken.
    pub fn restart(&mut self, kernel: &DecodedKernel, sm: u32) {
        let SmClock {
            schedulers,
            warps,
            resident_warps,
            assigned,
            back_pressure,
            epoch,
            priorities,
            next_issue,
            next_completion,
            units,
            barrier_unit,
            warp_starter,
            fetch,
            load_store,
            freed,
            activity,
            issued_before,
            probe,
        } = self;
        schedulers.iter_mut().for_each(Scheduler::restart);
        warps.clear();
        resident_warps.clear();
        assigned.clear();
        freed.clear();
        (*back_pressure, *epoch, *barrier_unit, *warp_starter, *fetch, *activity, *issued_before) = Default::default();
        (*priorities, *next_issue, *probe) = ([u64::MAX; MAX_SCHEDULERS], Cycle::NEVER, Probe::new(kernel, sm));
        (*next_completion, **units) = (Cycle::NEVER, Units::new(kernel));
        load_store.restart(kernel.config, kernel.resources.occupancy.carveout_bytes);
    }

    /// Lets go of what belongs to the launch that has ended, such as the ends of a trace that its warps were writing to.
    pub fn drop_warps(&mut self) {
        self.warps.clear();
        self.probe = None;
    }

    pub fn resident_warps(&self) -> usize {
        self.resident_warps.iter().sum()
    }

    /// Between windows.
    pub fn assign(&mut self, start: BlockStart) {
        self.next_issue = self.next_issue.min(start.at);
        self.assigned.push(start);
    }

    /// Between windows.
    pub fn next_event(&self) -> Cycle {
        self.next_issue.min(self.load_store.link.next_event()).min(self.next_completion)
    }

    /// No SM has an event before the window, which is no longer than [`MAX_WINDOW_CYCLES`].
    pub fn run(
        &mut self,
        Range { start, end: until }: Range<Cycle>,
        core: &mut Core,
        shared: Shared,
        tally: &mut Tally,
    ) -> Result<(), Box<Fault>> {
        if self.assigned.is_empty() && self.next_event() >= until {
            return Ok(());
        }
        run_window(self, start..until, core, shared, tally)
    }

    #[inline(always)]
    fn start_block(&mut self, BlockStart { slot, block, cluster, at }: BlockStart, core: &mut Core, shared: Shared) {
        let kernel = shared.context.kernel;
        core.start_block(slot, block, kernel);
        if !shared.plan.keeps_staged_lines {
            self.load_store.forget_staged(slot);
        }
        cluster.into_iter().for_each(|cluster| core.join_cluster(slot, cluster, kernel));
        let (warps, interval) = (core.warps_of(slot, kernel), shared.plan.warp_interval);
        if self.warps.is_empty() {
            self.fetch.restart(at, shared.plan.outgrows_cache);
        }
        self.resident_warps.resize(core.blocks.len(), 0);
        self.resident_warps[slot] = warps.len();
        let schedulers = self.schedulers.len();
        let local_base =
            LOCAL_START + u64::from(core.id) * kernel.resources.scratch.end.div_ceil(4) * shared.plan.local_stride;
        self.warps.extend((self.warps.len()..core.warps.len()).map(|warp| WarpClock {
            scoreboard: Scoreboard::new(shared.plan.scoreboard_size),
            log: Log::default(),
            pc: None,
            local_base: local_base + warp as u64 * LINE_BYTES,
            scheduler: (warp % schedulers) as u8,
            warp_slot: (warp / schedulers) as u8,
            started: at,
            kept: Wait::NONE,
            kept_before: Wait::NONE,
            hold: Hold::Nothing,
            copies: Groups::default(),
            bulk_copies: 0,
            products: Groups::default(),
            unmatched_products: Default::default(),
            unstarted_products: 0,
            queue_opens: at,
            polls_from: None,
            is_draining: false,
            awaits_reply: false,
            capture: None,
        }));
        if let Some(timeline) = self.probe.as_mut().and_then(|probe| probe.timeline.as_mut()) {
            timeline.block_starts(slot, block, at);
        }
        for warp in warps {
            let (clock, started) = (&mut self.warps[warp], self.warp_starter.reserve(at, interval));
            (clock.pc, clock.started) = (Some(0), started);
            (clock.kept, clock.kept_before) = (Wait { until: started, ..Wait::NONE }, Wait::NONE);
            let scheduler = &mut self.schedulers[usize::from(clock.scheduler)];
            scheduler.admit(clock.warp_slot.into(), slot);
            if let Some(probe) = &mut self.probe {
                probe.start_warp(warp, block, started, shared);
            }
            clock.announce(scheduler, shared.plan);
        }
    }

    #[inline(always)]
    fn update_back_pressure(&mut self) {
        self.back_pressure = BackPressure::new(self.load_store.opens(), self.epoch);
    }

    #[inline(always)]
    fn choose(&mut self, index: usize) {
        self.priorities[index % MAX_SCHEDULERS] = choose(&mut self.schedulers[index], index, &self.back_pressure);
    }

    #[inline(always)]
    fn choose_all(&mut self) {
        for index in 0..self.schedulers.len() {
            self.choose(index);
        }
    }

    /// The scheduler that issues first, and when.
    #[inline(always)]
    fn first_scheduler(&self) -> (usize, Cycle) {
        let [a, b, c, d, ..] = self.priorities;
        let mut best = a.min(b).min(c.min(d));
        if self.schedulers.len() > 4 {
            best = self.least_priority();
        }
        (best as usize % MAX_SCHEDULERS, Cycle(best >> PRIORITY_CYCLE_SHIFT))
    }

    #[cold]
    fn least_priority(&self) -> u64 {
        self.priorities.into_iter().fold(u64::MAX, u64::min)
    }

    #[inline(always)]
    fn release(&mut self, now: Cycle, core: &mut Core, shared: Shared) {
        let issue = &shared.context.kernel.config.issue;
        let released = now.max(self.barrier_unit.free()) + issue.barrier_cycles;
        let woken = if issue.defers_barriers { now + issue.barrier_cycles } else { released };
        while let Some(warp) = core.released.pop() {
            let clock = &mut self.warps[warp];
            self.schedulers[usize::from(clock.scheduler)].at_barriers -= u32::from(clock.pc.is_none());
            clock.pc = Some(core.warps[warp].flow.current.pc);
            clock.keep_until(woken, Stall::Barrier);
            clock.scoreboard.set(BARRIER_RELEASE.into(), released);
            clock.announce(&mut self.schedulers[usize::from(clock.scheduler)], shared.plan);
        }
        self.choose_all();
    }

    /// Returns whether any scheduler has chosen again.
    #[inline(always)]
    fn receive(&mut self, core: &Core, shared: Shared) -> bool {
        let was_full = self.load_store.link.is_full();
        let Some(reply @ Received { arrival, received, latency, waiters, .. }) = self.load_store.receive() else {
            return false;
        };
        self.update_back_pressure();
        let has_opened = was_full && !self.load_store.link.is_full();
        let mut has_chosen = has_opened;
        for place in 0..waiters {
            let waiter = self.load_store.link.waiter(&reply, place);
            match waiter.awaited {
                Awaited::Copy(copy) => self.receive_line(copy, (arrival, received), core, shared),
                _ => has_chosen |= self.satisfy(waiter, received, latency, core, shared),
            }
        }
        if has_opened {
            self.choose_all();
        }
        has_chosen
    }

    #[inline(always)]
    fn leave_if_drained(&mut self, warp: usize, now: Cycle, core: &Core) {
        let clock = &mut self.warps[warp];
        if clock.is_draining && !clock.has_work_in_flight() {
            clock.is_draining = false;
            self.activity.resident_cycles += now.0 + 1 - clock.started.0;
            let slot = core.warps[warp].block;
            self.probe.iter_mut().for_each(|probe| probe.end_warp(warp, slot, now + 1));
            self.resident_warps[slot] -= 1;
            self.freed.extend((self.resident_warps[slot] == 0).then_some((now, slot)));
        }
    }
}

/// Of the schedulers that are ready at once, the one that has waited longest gets the shared units.
#[inline(always)]
fn priority(&Scheduler { next: (at, _), free, .. }: &Scheduler, index: usize) -> u64 {
    let recency = u64::from(u16::MAX).saturating_sub(at.0.wrapping_sub(free.0));
    at.0 << PRIORITY_CYCLE_SHIFT | (recency * MAX_SCHEDULERS as u64) | index as u64
}

/// Returns the scheduler's new priority.
#[inline(always)]
fn choose(scheduler: &mut Scheduler, index: usize, back_pressure: &BackPressure) -> u64 {
    scheduler.feel(back_pressure);
    scheduler.choose();
    priority(scheduler, index)
}

vectorized! {
    fn run_window(sm: &mut SmClock, window: Range<Cycle>, core: &mut Core, shared: Shared, tally: &mut Tally) -> Result<(), Box<Fault>> {
        let until = window.end;
        let issued = sm.activity.issue_cycles - std::mem::replace(&mut sm.issued_before, sm.activity.issue_cycles);
        // Other SMs have had the host's caches since the last window. One that was busy will need most of its warps.
        if issued >= sm.warps.len() as u64 {
            for (place, clock) in sm.warps.iter().enumerate() {
                sm.warps.get(place + PREFETCHED_WARPS).into_iter().for_each(|later| crate::prefetch(&later.pc));
                clock.prefetch();
            }
        }
        if until > sm.epoch + HORIZON {
            sm.epoch = window.start;
            for index in 0..sm.schedulers.len() {
                sm.schedulers[index].count_from(sm.epoch);
                sm.schedulers[index].choose();
                sm.priorities[index] = priority(&sm.schedulers[index], index);
            }
        }
        sm.load_store.link.open_window(until);
        // The memory side may have held the link.
        sm.update_back_pressure();
        if !sm.assigned.is_empty() {
            let mut assigned = std::mem::take(&mut sm.assigned);
            assigned.drain(..).for_each(|start| sm.start_block(start, core, shared));
            sm.assigned = assigned;
            sm.choose_all();
        }
        let mut lane_access = LaneAccess::default();
        'events: loop {
            let (scheduler, issue) = sm.first_scheduler();
            let horizon = issue.min(until - 1);
            while sm.load_store.link.next_arrival() <= horizon.min(sm.next_completion) {
                if sm.receive(core, shared) {
                    continue 'events;
                }
            }
            if sm.next_completion <= horizon {
                sm.complete(core, shared, tally)?;
                continue;
            }
            if issue >= until {
                let busy = sm.schedulers.iter().filter(|_| sm.resident_warps.iter().any(|&warps| warps > 0));
                let exact = || busy.map(Scheduler::next_issue).fold(Cycle::NEVER, Cycle::min);
                sm.next_issue = if issue < sm.epoch + HORIZON { issue } else { exact() };
                return Ok(());
            }
            let next = sm.next_of(scheduler, shared.plan);
            if next.timed.only_results.is_none() || !sm.issue_alone(scheduler, issue..until, shared.plan, tally) {
                sm.issue((scheduler, next), core, &shared, tally, &mut lane_access)?;
            }
        }
    }
}
