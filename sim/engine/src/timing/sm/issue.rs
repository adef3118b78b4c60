//! Issuing a scheduler's next instruction: by a short way if it concerns no other scheduler, and otherwise in full.

use super::effects::Issue;
use super::warp_clock::WarpClock;
use super::{Shared, SmClock};
use crate::exec::{Core, LaneAccess};
use crate::fault::Fault;
use crate::memory::Cycle;
use crate::report::Stall;
use crate::timing::fetch::line_of;
use crate::timing::plan::{OFF_CHIP, Plan, Timed};
use crate::timing::scheduler::Scheduler;
use crate::timing::tally::Tally;
use crate::timing::wait::Wait;
use gpusim_arch::config::Pipe;

impl SmClock {
    /// What a scheduler has chosen.
    #[inline(always)]
    pub(super) fn next_of<'a>(&self, index: usize, plan: &'a Plan) -> Issue<'a> {
        let (now, place) = self.schedulers[index].next;
        let warp = usize::from(place) * self.schedulers.len() + index;
        let pc = self.warps[warp].pc.expect("only a warp with an instruction is chosen");
        Issue { warp, pc, now, timed: &plan.code[pc as usize] }
    }

    /// Until when nothing outside a scheduler can make one of its warps ready. No other issues before `now`.
    #[inline(always)]
    pub(super) fn undisturbed_until(&self, scheduler: usize, now: Cycle, shared: Shared) -> Cycle {
        let link = &self.load_store.link;
        let reply = link.next_arrival() + if link.is_full() { 0 } else { shared.plan.reply_cycles };
        let release = now + shared.context.kernel.config.issue.barrier_cycles;
        reply.min(if self.schedulers[scheduler].at_barriers > 0 || shared.plan.is_asynchronous {
            release
        } else {
            Cycle::NEVER
        })
    }

    /// Issues one scheduler's instructions for as long as they concern no other. Returns whether there were any.
    #[inline(always)]
    pub(super) fn issue_alone(&mut self, index: usize, until: Cycle, plan: &Plan, tally: &mut Tally) -> bool {
        if self.probe.is_none() {
            return self.issue_run(index, until, plan, |_, _, _| ());
        }
        let (mut probe, stalls) = (self.probe.take(), &mut tally.details.stalls);
        let has_issued = self.issue_run(index, until, plan, |issue, clock, scheduler| {
            probe
                .iter_mut()
                .for_each(|probe| probe.note_issue(issue, (clock, scheduler, &scheduler.back_pressure), stalls))
        });
        self.probe = probe;
        has_issued
    }

    #[inline(always)]
    fn issue_run(
        &mut self,
        index: usize,
        until: Cycle,
        plan: &Plan,
        mut note_issue: impl FnMut(Issue, &WarpClock, &Scheduler),
    ) -> bool {
        let SmClock { schedulers, warps, activity, back_pressure, fetch, .. } = self;
        let (count, fetched, code) = (schedulers.len(), fetch.reached, &plan.code[..]);
        let (scheduler, warps, mut has_issued) = (&mut schedulers[index], &mut warps[index..], false);
        scheduler.back_pressure = *back_pressure;
        // A warp that keeps its scheduler says what it will issue next only once that matters.
        let mut unannounced = None;
        while let (now, place) = scheduler.next
            && now < until
        {
            let clock = &mut warps[usize::from(place) * count];
            let Some(pc) = clock.pc else { break };
            let timed = &code[pc as usize];
            let (Some(results), Some((next, jumps))) = (timed.only_results, clock.log.peek(pc)) else { break };
            let following = &code[next as usize];
            if following.place > fetched {
                break;
            }
            note_issue(Issue { warp: usize::from(place) * count + index, pc, now, timed }, clock, scheduler);
            scheduler.use_pipes(timed, now);
            clock.start_issue(scheduler, activity, timed, now, plan);
            clock.pc = Some(next);
            clock.log.advance();
            if jumps {
                clock.log.skip_jump();
                clock.keep_until(now + timed.jump_cycles, Stall::Branch);
            }
            for entry in results {
                clock.scoreboard.set(entry.into(), now + timed.latency);
            }
            let ready = Wait::end_of(clock.waits(following));
            clock.awaits_reply = ready == Cycle::NEVER;
            has_issued = true;
            if scheduler.stays_with(place, ready, following.unit) & (scheduler.free < until) {
                (scheduler.next.0, unannounced) = (scheduler.free, Some((ready, following.unit)));
                continue;
            }
            scheduler.set_next_instruction(place, ready, following.unit);
            scheduler.choose();
            unannounced = None;
        }
        if let Some((ready, unit)) = unannounced {
            scheduler.set_next_instruction(scheduler.next.1, ready, unit);
        }
        has_issued
    }

    #[inline(always)]
    pub(super) fn issue(
        &mut self,
        (index, Issue { warp, pc, now, timed }): (usize, Issue),
        core: &mut Core,
        shared: Shared,
        tally: &mut Tally,
        lane_access: &mut LaneAccess,
    ) -> Result<(), Box<Fault>> {
        let plan = shared.plan;
        let unit = usize::from(timed.unit);
        // Another scheduler may have filled the queue since this one chose.
        if unit >= Pipe::LoadStore as usize && self.back_pressure.open[unit - Pipe::LoadStore as usize] > now {
            self.choose(index);
            return Ok(());
        }
        let timed = if plan.variants.is_empty() { timed } else { plan.variant_of(pc, warp, now) };
        let issue = Issue { warp, pc, now, timed };
        if let Some(probe) = &mut self.probe {
            let stalls = &mut tally.details.stalls;
            probe.note_issue(issue, (&self.warps[warp], &self.schedulers[index], &self.back_pressure), stalls);
            if unit == Pipe::LoadStore as usize && timed.memory.is_none() {
                stalls.note_queued(pc, Stall::LoadStoreQueue, self.load_store.passing_time(timed).count());
            }
        }
        if pc == 0 && !core.warps[warp].has_started {
            self.start_together(warp, now, core, shared, tally)?;
        }
        let (scheduler, clock) = (&mut self.schedulers[index], &mut self.warps[warp]);
        if unit >= Pipe::LoadStore as usize {
            clock.awaits_reply |= unit == OFF_CHIP && self.load_store.link.opens() == now;
        } else {
            scheduler.use_pipes(timed, now);
        }
        let has_new_events = clock.log.is_spent() || timed.memory.is_some();
        if clock.log.is_spent() {
            clock.run_ahead(warp, now, core, shared, tally)?;
        }
        clock.start_issue(scheduler, &mut self.activity, timed, now, plan);
        clock.pc = Some(pc + 1);
        clock.log.advance();
        self.take_effect(issue, core, shared, tally, lane_access);
        if plan.is_asynchronous && (timed.has_after_effects || self.warps[warp].pc.is_none()) {
            self.serve_requests(issue, core, shared, tally);
        }
        let has_released = !core.released.is_empty();
        if has_new_events {
            self.prefetch_access(warp, plan);
        }
        self.fetch_next(warp, timed, now, shared);
        self.warps[warp].announce(&mut self.schedulers[index], plan);
        if has_released {
            self.release(now, core, shared)
        } else {
            self.choose(index)
        }
        Ok(())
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

    /// A block's warps start within a few cycles of one another, so their first loads must not fall on both sides of a
    /// commit. The first to issue therefore takes the first run of each.
    #[inline(never)]
    fn start_together(
        &mut self,
        first: usize,
        now: Cycle,
        core: &mut Core,
        shared: Shared,
        tally: &mut Tally,
    ) -> Result<(), Box<Fault>> {
        let kernel = shared.context.kernel;
        if kernel.replayed.is_some() || kernel.at(0).depends_on_time {
            return Ok(());
        }
        core.warps_of(core.warps[first].block, kernel)
            .try_for_each(|warp| self.warps[warp].run_ahead(warp, now, core, shared, tally))
    }
}
