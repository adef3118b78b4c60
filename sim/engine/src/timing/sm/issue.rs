//! Issuing a scheduler's next instruction: by a short way if it concerns no other scheduler, and otherwise in full.

use std::ops::Range;

use super::effects::Issue;
use super::issuing::Issuing;
use super::warp_clock::WarpClock;
use super::{MAX_SCHEDULERS, Shared, SmClock, priority};
use crate::exec::{Core, LaneAccess};
use crate::fault::Fault;
use crate::memory::Cycle;
use crate::report::Stall;
use crate::timing::fetch::line_of;
use crate::timing::plan::{OFF_CHIP, Plan, Timed};
use crate::timing::scheduler::{BackPressure, Scheduler};
use crate::timing::tally::Tally;
use gpusim_arch::config::Pipe;
use gpusim_compiler::Pc;
use gpusim_ir::vectorized;

/// An instruction that has run, and concerns no other scheduler.
#[derive(Clone, Copy)]
struct OwnStep<'a> {
    results: [u16; 2],
    jumps: bool,
    next: Pc,
    following: &'a Timed,
}

impl<'a> OwnStep<'a> {
    /// The warp's next instruction, if it is one and leads to a place that has been fetched.
    #[inline(always)]
    fn of(clock: &WarpClock, (pc, timed): (Pc, &Timed), code: &'a [Timed], fetched: u32) -> Option<Self> {
        let (results, jumps) = (timed.only_results?, !clock.log.goes_straight_on());
        let next = if jumps { clock.log.jump_target()? } else { pc + 1 };
        let following = &code[next as usize];
        (following.place <= fetched).then_some(OwnStep { results, jumps, next, following })
    }
}

impl SmClock {
    /// What a scheduler has chosen.
    #[inline(always)]
    pub(super) fn next_of<'a>(&self, index: usize, plan: &'a Plan) -> Issue<'a> {
        let (now, place) = self.schedulers[index].next;
        let warp = usize::from(place) * self.schedulers.len() + index;
        let pc = self.schedulers[index].pc(place);
        debug_assert_eq!(self.warps[warp].pc, Some(pc), "only a warp with an instruction is chosen");
        Issue { warp, pc, now, timed: &plan.code[pc as usize] }
    }

    /// Until when nothing outside a scheduler can make one of its warps ready. No other issues before `now`.
    #[inline(always)]
    fn undisturbed_until(&self, scheduler: usize, now: Cycle, plan: &Plan) -> Cycle {
        let link = &self.load_store.link;
        let reply = link.next_arrival() + if link.is_full() { 0 } else { plan.reply_cycles };
        let may_be_released = (self.schedulers[scheduler].at_barriers > 0) | plan.is_asynchronous;
        reply.min(if may_be_released { now + plan.barrier_cycles } else { Cycle::NEVER })
    }

    /// Issues one scheduler's instructions in the rest of the window, for as long as they concern no other. Returns
    /// whether there were any.
    #[inline(always)]
    pub(super) fn issue_alone(&mut self, index: usize, rest: Range<Cycle>, plan: &Plan, tally: &mut Tally) -> bool {
        let until = self.undisturbed_until(index, rest.start, plan).max(rest.start + 1).min(rest.end);
        match self.probe {
            None => self.issue_run(index, until, plan, |_, _, _| ()),
            Some(_) => issue_probed_run(self, index, until, plan, tally),
        }
    }

    #[inline(always)]
    fn issue_run(
        &mut self,
        index: usize,
        until: Cycle,
        plan: &Plan,
        mut note_issue: impl FnMut(Issue, Option<Cycle>, (&WarpClock, &Scheduler, &BackPressure)),
    ) -> bool {
        let SmClock { schedulers, warps, activity, back_pressure, fetch, priorities, load_store, .. } = self;
        let (count, fetched, code) = (schedulers.len(), fetch.reached, &plan.code[..]);
        let (scheduler, warps, mut has_issued) = (&mut schedulers[index], &mut warps[index..], false);
        scheduler.feel(back_pressure);
        let mut chosen = scheduler.next;
        while let (mut now, place) = chosen
            && now < until
        {
            let clock = &mut warps[usize::from(place) * count];
            let mut pc = scheduler.pc(place);
            let mut timed = &code[pc as usize];
            let Some(mut step) = OwnStep::of(clock, (pc, timed), code, fetched) else { break };
            let (mut follows_itself, mut ready) = (scheduler.start_turn(place), None);
            // A warp that keeps its scheduler says what it will issue next only once that matters.
            let ready = loop {
                let issue = Issue { warp: usize::from(place) * count + index, pc, now, timed };
                note_issue(issue, ready, (clock, scheduler, back_pressure));
                scheduler.use_pipes(timed, now);
                scheduler.issue((place, follows_itself), timed, now, plan.read_window_cycles);
                let free = scheduler.free;
                clock.start_issue(activity, timed, now, free);
                if step.jumps {
                    clock.log.skip_jump();
                    clock.keep_until(now + timed.jump_cycles, Stall::Branch);
                }
                let kept = clock.kept.until;
                clock.scoreboard.set_both(step.results, now + timed.latency);
                (pc, timed) = (step.next, step.following);
                let ready = *ready.insert(kept.max(clock.scoreboard.ready_for(timed)));
                let stays = scheduler.stays_with(place, ready, timed.unit) && free < until;
                match stays.then(|| OwnStep::of(clock, (pc, timed), code, fetched)).flatten() {
                    Some(next) => (step, now, follows_itself) = (next, free, true),
                    None => break ready,
                }
            };
            (clock.pc, clock.awaits_reply, has_issued) = (Some(pc), ready >= Cycle::NEVER, true);
            chosen = scheduler.end_turn(place, ready, (pc, timed.selector));
            if usize::from(timed.unit) == OFF_CHIP {
                clock.prefetch_access(load_store, plan);
            }
        }
        priorities[index % MAX_SCHEDULERS] = priority(scheduler, index);
        has_issued
    }

    #[inline(always)]
    pub(super) fn issue<'a>(
        &mut self,
        (index, Issue { warp, pc, now, mut timed }): (usize, Issue<'a>),
        core: &mut Core,
        shared: &Shared<'a>,
        tally: &mut Tally,
        lane_access: &mut LaneAccess,
    ) -> Result<(), Box<Fault>> {
        let (plan, unit) = (shared.plan, timed.unit);
        // Another scheduler may have filled the queue since this one chose.
        if self.back_pressure.opens_for(unit) > now {
            self.choose(index);
            return Ok(());
        }
        if !plan.variants.is_empty() {
            timed = plan.variant_of(pc, warp, now);
        }
        if self.probe.is_some() {
            self.note_issue(index, Issue { warp, pc, now, timed }, unit, tally);
        }
        if self.warps[warp].log.is_spent() {
            self.run_ahead(warp, pc, now, core, shared, tally)?;
        }
        let SmClock { schedulers, warps, activity, load_store, back_pressure, fetch, priorities, .. } = self;
        let (scheduler, clock, issue) = (&mut schedulers[index], &mut warps[warp], Issue { warp, pc, now, timed });
        if unit < Pipe::LoadStore as u8 {
            scheduler.use_pipes(timed, now);
        } else if usize::from(unit) == OFF_CHIP {
            clock.awaits_reply |= load_store.link.opens() == now;
        }
        let place = clock.warp_slot.into();
        let follows_itself = scheduler.start_turn(place);
        scheduler.issue((place, follows_itself), timed, now, plan.read_window_cycles);
        clock.start_issue(activity, timed, now, scheduler.free);
        clock.pc = Some(pc + 1);

        let is_fetched = |following: &&Timed| following.place <= fetch.reached && !plan.outgrows_cache;
        if let Some(following) = plan.code.get(pc as usize + 1).filter(is_fetched)
            && core.released.is_empty()
            && (Issuing { issue, clock, scheduler, unit: load_store, plan }).take_plain_effect(shared, tally)
        {
            if timed.unit >= Pipe::LoadStore as u8 || plan.is_asynchronous {
                *back_pressure = BackPressure::new(load_store.opens(), self.epoch);
            }
            scheduler.feel(back_pressure);
            scheduler.end_turn(place, clock.ready_for(following), (pc + 1, following.selector));
            priorities[index % MAX_SCHEDULERS] = priority(scheduler, index);
            if usize::from(following.unit) == OFF_CHIP {
                clock.prefetch_access(load_store, plan);
            }
        } else {
            finish_issue(self, index, &Issue { warp, pc, now, timed }, core, shared, tally, lane_access);
        }
        Ok(())
    }

    /// Tells the probe of an issue to this unit.
    #[inline(never)]
    fn note_issue(&mut self, index: usize, issue @ Issue { warp, pc, timed, .. }: Issue, unit: u8, tally: &mut Tally) {
        let (Some(probe), stalls) = (&mut self.probe, &mut tally.details.stalls) else { return };
        probe.note_issue(issue, None, (&self.warps[warp], &self.schedulers[index], &self.back_pressure), stalls);
        if unit == Pipe::LoadStore as u8 && timed.memory.is_none() {
            stalls.note_queued(pc, Stall::LoadStoreQueue, self.load_store.passing_time(timed).count());
        }
    }

    /// Holds a warp that has issued this until its next instruction is there.
    #[inline(always)]
    fn fetch_next(&mut self, warp: usize, timed: &Timed, now: Cycle, Shared { context, plan }: Shared) {
        let (config, clock) = (context.kernel.config, &mut self.warps[warp]);
        let Some(next) = clock.pc.map(|pc| plan.code[pc as usize].place) else { return };
        let arrival = if plan.outgrows_cache && line_of(next) != line_of(timed.place) {
            self.fetch.look_up(line_of(timed.place), line_of(next), now, config)
        } else if let Some(cold) = config.issue.cold_fetch.as_ref().filter(|_| next > self.fetch.reached) {
            self.fetch.extend(next, now, cold)
        } else {
            return;
        };
        clock.keep_until(arrival, Stall::InstructionFetch);
    }

    /// Fills the log of a warp that is about to issue.
    ///
    /// A block's warps start within a few cycles of one another, so their first loads must not fall on both sides of a
    /// commit. The first to issue therefore takes the first run of each.
    #[inline(never)]
    fn run_ahead(
        &mut self,
        warp: usize,
        pc: Pc,
        now: Cycle,
        core: &mut Core,
        shared: &Shared,
        tally: &mut Tally,
    ) -> Result<(), Box<Fault>> {
        let kernel = shared.context.kernel;
        let starts_block =
            pc == 0 && !core.warps[warp].has_started && kernel.replayed.is_none() && !kernel.at(0).depends_on_time;
        for warp in if starts_block { core.warps_of(core.warps[warp].block, kernel) } else { warp..warp + 1 } {
            self.warps[warp].run_ahead(warp, now, core, *shared, tally)?;
            self.warps[warp].prefetch_access(&self.load_store, shared.plan);
        }
        Ok(())
    }
}

vectorized! {
    #[inline(never)]
    fn issue_probed_run(sm: &mut SmClock, index: usize, until: Cycle, plan: &Plan, tally: &mut Tally) -> bool {
        let (Some(mut probe), stalls) = (sm.probe.take(), &mut tally.details.stalls) else { return false };
        let has_issued = sm.issue_run(index, until, plan, #[inline(always)] |issue, ready, state| probe.note_issue(issue, ready, state, stalls));
        sm.probe = Some(probe);
        has_issued
    }
}

vectorized! {
    /// The rest of an issue, whatever the instruction did.
    #[inline(never)]
    fn finish_issue(sm: &mut SmClock, index: usize, issue: &Issue, core: &mut Core, shared: &Shared, tally: &mut Tally, lane_access: &mut LaneAccess) {
        let (issue @ Issue { warp, now, timed, .. }, shared) = (*issue, *shared);
        sm.take_effect(issue, core, shared, tally, lane_access);
        if shared.plan.is_asynchronous && (timed.has_after_effects || sm.warps[warp].pc.is_none()) {
            sm.serve_requests(issue, core, shared, tally);
        }
        if timed.memory.is_some() {
            sm.warps[warp].prefetch_access(&sm.load_store, shared.plan);
        }
        sm.fetch_next(warp, timed, now, shared);
        sm.warps[warp].announce(&mut sm.schedulers[index], shared.plan);
        if core.released.is_empty() { sm.choose(index) } else { sm.release(now, core, shared) }
    }
}
