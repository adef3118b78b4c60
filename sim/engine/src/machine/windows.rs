//! The chip's way through time. Each SM runs alone for a window no longer than a round trip to memory, so nothing that
//! another SM does in that window could have reached it; then the memory side and the block dispatcher catch up. With
//! clusters a window is no longer than the way from one SM to another.

use super::launch_loop::{ENDLESS_WAIT, Halt, Run};
use super::spares::TimedSpares;
use crate::exec::Context;
use crate::fault::FaultKind;
use crate::memory::{Cycle, MemorySide, Port, Sharded, Ticks};
use crate::timing::{BlockStart, Exchange, MAX_WINDOW_CYCLES, Plan, Served, Shared, SmClock, Usage};
use gpusim_arch::config::Config;

/// An SM, and one of its block slots.
pub type Slot = (usize, usize);

pub struct Windows<'a> {
    plan: &'a Plan,
    config: &'a Config,
    pub clocks: &'a mut [SmClock],
    exchange: &'a mut Exchange,
    cycles: u32,
    dispatcher: Port,
    block_interval: Ticks,
    vacancies: Vec<(Cycle, Slot)>,
    /// The blocks that ended in the last window and have not been retired, latest first.
    ended: Vec<(Cycle, Slot)>,
    /// The end of the last window.
    pub reached: Cycle,
    pub last_block_end: Cycle,
}

impl<'a> Windows<'a> {
    /// For a run that has not begun. The config is that of the dispatcher and the memory side.
    pub fn new(run: &mut Run, plan: &'a Plan, config: &'a Config, spares: &'a mut TimedSpares) -> Self {
        let (TimedSpares { clocks, exchange }, kernel, sms) = (spares, run.kernel, run.cores.len());
        clocks.iter_mut().zip(0..sms as u32).for_each(|(clock, sm)| clock.restart(kernel, sm));
        clocks.extend((clocks.len()..sms).map(|sm| SmClock::new(kernel, sm as u32)));
        exchange.restart(sms);
        for tally in &mut run.workers.tallies {
            tally.traffic = vec![Default::default(); plan.memory_instructions];
        }
        let between_sms =
            config.clusters.as_ref().filter(|_| run.clusters.as_ref().is_some_and(|placer| placer.blocks() > 1));
        let cycles = between_sms.map_or(u32::MAX, |clusters| clusters.latency_cycles);
        Windows {
            plan,
            config,
            clocks: &mut clocks[..sms],
            exchange,
            cycles: cycles.min(MemorySide::round_trip(config)).clamp(1, MAX_WINDOW_CYCLES),
            dispatcher: Port::default(),
            block_interval: Ticks::of_cycles(config.launch.block_interval_cycles),
            vacancies: run.first_wave().into_iter().map(|slot| (Cycle(0), slot)).collect(),
            ended: Vec::new(),
            reached: Cycle(0),
            last_block_end: Cycle(0),
        }
    }

    /// Gives the free slots the next blocks.
    pub fn dispatch(
        &mut self,
        run: &mut Run,
        mut before_block: impl FnMut(Slot, &mut Run),
        mut on_start: impl FnMut(Slot, Cycle),
    ) {
        let may_place = self.reached == Cycle(0) || !self.vacancies.is_empty();
        let mut assign = |sm: usize, start: BlockStart| {
            let at = self.dispatcher.reserve(start.at, self.block_interval);
            on_start((sm, start.slot), at);
            self.clocks[sm].assign(BlockStart { at, ..start });
        };
        if self.reached > Cycle(0) {
            self.vacancies.sort_unstable();
        }
        for (at, (sm, slot)) in self.vacancies.drain(..) {
            before_block((sm, slot), run);
            if let Some(placer) = &mut run.clusters {
                placer.vacate(sm, slot, at);
            } else if let Some(block) = run.next_block() {
                assign(sm, BlockStart { slot, block, cluster: None, at });
            }
        }
        for (sm, start) in std::iter::from_fn(|| may_place.then(|| run.next_cluster())?).flatten() {
            assign(sm, BlockStart { at: start.at.max(self.reached), ..start });
        }
    }

    /// Runs the next window. Returns whether there was one.
    pub fn advance(&mut self, run: &mut Run, memory: &mut impl Sharded) -> Result<bool, Halt> {
        let Windows { plan, ref mut clocks, ref mut exchange, .. } = *self;
        let start = clocks.iter().map(SmClock::next_event).fold(exchange.next_arrival(), Cycle::min);
        if start >= Cycle::NEVER {
            if self.reached.0 < Cycle::NEVER.0 / 2 {
                run.stop(FaultKind::Deadlock, ENDLESS_WAIT.into())?;
            } else {
                let message = format!("the kernel is still running after {} cycles", Cycle::NEVER.0);
                run.stop(FaultKind::InstructionLimit, message)?;
            }
            return Ok(false);
        }
        let until = (start + self.cycles).min(Cycle::NEVER);
        let reached = std::mem::replace(&mut self.reached, until);

        let shared = Shared { context: Context { kernel: run.kernel, storage: run.storage }, plan };
        let Exchange { mailboxes, served } = &mut **exchange;
        let mut sms = Vec::from_iter(clocks.iter_mut().zip(&mut *mailboxes));
        let outcome = run.workers.run(&mut run.cores, &mut sms, |core, (clock, mailbox), tally| {
            mailbox.collect(&mut clock.load_store.link, core.id as u16, served, reached);
            let outcome = clock.run(start..until, core, shared, tally);
            mailbox.fill(&mut clock.load_store.link, core.id as u16, until, memory);
            outcome
        });
        if plan.is_asynchronous {
            Exchange::pass_packets(clocks);
            run.cores[0].has_progressed |=
                !run.cores.iter().any(|core| core.has_progressed) && clocks.iter().any(SmClock::has_work_in_flight);
        }
        let shards = Vec::from_iter(served.iter_mut().zip(memory.shards().iter_mut().enumerate()));
        let serve = |(served, shard): (&mut Served, _)| served.serve(shard, mailboxes, &(start..until));
        run.workers.helpers().beside(|| run.end_window(outcome), shards, serve)?;
        for (sm, clock) in clocks.iter_mut().enumerate() {
            self.ended.extend(clock.freed.drain(..).map(|(at, slot)| (at, (sm, slot))));
        }
        self.ended.sort_unstable_by(|first, second| second.cmp(first));
        Ok(true)
    }

    /// Frees the slot of the next block that ended in that window, and says when it did.
    pub fn retire(&mut self, run: &mut Run) -> Option<(Cycle, Slot)> {
        let (at, slot) = self.ended.pop()?;
        self.last_block_end = self.last_block_end.max(at);
        run.note_finished_block();
        self.vacancies.push((self.reached.max(at + self.config.launch.block_turnaround_cycles), slot));
        Some((at, slot))
    }

    /// So far, were this the end.
    pub fn usage(&self, elapsed: Cycle, memory: &MemorySide) -> Usage {
        Usage::new(elapsed, self.config, self.clocks, memory, self.dispatcher)
    }

    /// After the last window.
    pub fn final_usage(&self, memory: &MemorySide) -> Usage {
        self.usage(memory.finished().max(self.last_block_end + 1), memory)
    }
}

impl Drop for Windows<'_> {
    fn drop(&mut self) {
        self.clocks.iter_mut().for_each(SmClock::drop_warps);
    }
}
