//! The SM's queue of completions: what happens at a later cycle with no instruction to cause it.
//!
//! Copies, products and packets end here. Each then signals an mbarrier or a group, and so wakes the warps that wait.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::products::QueuedProduct;
use super::warp_clock::{Hold, MAX_BULK_COPIES};
use super::{Shared, SmClock};
use crate::exec::{Core, DecodedKernel, Signal};
use crate::fault::Fault;
use crate::memory::Cycle;
use crate::report::Stall;
use crate::timing::copy_engine::{Copy, CopyEngine};
use crate::timing::link::Waiter;
use crate::timing::network::{Network, Packet, Payload};
use crate::timing::tally::Tally;

pub enum Completion {
    /// It is ready to go to its block, which may be on another SM.
    Signal(Signal),
    Send(u16, Packet),
    Arrival(Packet),
}

/// What works beside an SM's warps.
pub struct Units {
    /// Times, each with the order in which it was added and its place in `completions`.
    queue: BinaryHeap<Reverse<(Cycle, u64, usize)>>,
    completions: Vec<Option<Completion>>,
    unused: Vec<usize>,
    added: u64,
    /// How many of them are signals, or carry one.
    signals: usize,
    pub engine: CopyEngine,
    pub network: Network,
    /// The products that all four warps have issued, and when the tensor cores can start another.
    pub products: VecDeque<QueuedProduct>,
    pub tensor_free: Cycle,
    /// When suspended warps give up, in that order.
    pub timeouts: VecDeque<(Cycle, usize)>,
}

impl Completion {
    fn is_signal(&self) -> bool {
        matches!(self, Completion::Signal(_) | Completion::Arrival(Packet { payload: Payload::Signal(_), .. }))
    }
}

impl Units {
    pub fn new(kernel: &DecodedKernel) -> Self {
        Units {
            queue: BinaryHeap::new(),
            completions: Vec::new(),
            unused: Vec::new(),
            added: 0,
            signals: 0,
            engine: CopyEngine::new(kernel.config.copy_engine.as_ref()),
            network: Network::new(kernel.config.clusters.as_ref()),
            products: VecDeque::new(),
            tensor_free: Cycle(0),
            timeouts: VecDeque::new(),
        }
    }

    pub fn add(&mut self, at: Cycle, completion: Completion) {
        let place = self.unused.pop().unwrap_or(self.completions.len());
        self.completions.resize_with(self.completions.len().max(place + 1), || None);
        (self.added, self.signals) = (self.added + 1, self.signals + usize::from(completion.is_signal()));
        self.completions[place] = Some(completion);
        self.queue.push(Reverse((at, self.added, place)));
    }

    fn first(&self) -> Cycle {
        self.queue.peek().map_or(Cycle::NEVER, |&Reverse((at, ..))| at)
    }

    fn take_first(&mut self) -> Option<Completion> {
        let Reverse((_, _, place)) = self.queue.pop()?;
        self.unused.push(place);
        self.completions[place].take().inspect(|completion| self.signals -= usize::from(completion.is_signal()))
    }

    fn next_product(&self) -> Cycle {
        self.products.front().map_or(Cycle::NEVER, |product| product.issued.max(self.tensor_free))
    }

    fn next_timeout(&self) -> Cycle {
        self.timeouts.front().map_or(Cycle::NEVER, |&(at, _)| at)
    }
}

impl SmClock {
    /// Between windows: whether something is on its way that a warp could be waiting for.
    pub fn has_work_in_flight(&self) -> bool {
        let Units { signals, engine, products, .. } = &*self.units;
        *signals > 0
            || engine.is_busy()
            || !products.is_empty()
            || self.warps.iter().any(|warp| warp.copies.ready(None) == Cycle::NEVER)
    }

    /// Between windows: the packets that have left, with their SMs and times of arrival.
    pub fn take_packets(&mut self) -> Vec<(u16, Cycle, Packet)> {
        std::mem::take(&mut self.units.network.sent)
    }

    pub fn take_in(&mut self, arrival: Cycle, packet: Packet) {
        self.units.add(arrival, Completion::Arrival(packet));
        self.next_completion = self.next_completion.min(arrival);
    }

    /// Nothing completes before `now`.
    pub(super) fn find_next_completion(&mut self, now: Cycle) {
        let units = &self.units;
        let step = units.engine.next_step(&self.load_store, &units.network);
        self.next_completion = units.first().min(step).min(units.next_product()).min(units.next_timeout()).max(now);
    }

    /// Does one of the things that are due.
    #[inline(never)]
    pub(super) fn complete(&mut self, core: &mut Core, shared: Shared, tally: &mut Tally) -> Result<(), Box<Fault>> {
        let (now, units) = (self.next_completion, &mut *self.units);
        if units.first() <= now {
            match units.take_first().expect("it is due") {
                Completion::Signal(signal) if u32::from(signal.to.sm) == core.id => {
                    core.deliver(signal, shared.context.kernel)?
                }
                Completion::Signal(signal) => self.send_signal(now, signal, core),
                Completion::Send(to, packet) => units.network.send(now, to, packet),
                Completion::Arrival(packet) => self.take_packet(now, packet, core, shared),
            }
        } else if units.next_product() <= now {
            self.start_product(now, core, shared);
        } else if units.next_timeout() <= now {
            units.timeouts.pop_front().into_iter().for_each(|(_, warp)| core.time_out(warp));
        } else if units.engine.next_step(&self.load_store, &units.network) <= now
            && let Some((copy, at)) = units.engine.step(now, &mut self.load_store, &mut units.network, tally)
        {
            self.finish_copy(copy, at.max(now), core, shared);
        }
        self.update_back_pressure();
        self.wake(now, core, shared);
        self.find_next_completion(now);
        Ok(())
    }

    /// A block's word to itself, at the cluster's barrier, takes as long as any other's.
    pub(super) fn send_signal(&mut self, now: Cycle, signal: Signal, core: &Core) {
        let units = &mut *self.units;
        if u32::from(signal.to.sm) == core.id {
            units.add(now + units.network.latency, Completion::Signal(signal));
        } else {
            units.network.send(now, signal.to.sm, Packet { flits: 1, passes: 0, payload: Payload::Signal(signal) });
        }
    }

    fn take_packet(&mut self, now: Cycle, packet: Packet, core: &Core, shared: Shared) {
        let received = self.units.network.receive(now, &packet);
        let served = if packet.passes > 0 { self.load_store.use_shared_memory(now, packet.passes) } else { now };
        let done = received.max(served) + shared.context.kernel.config.shared.latency_cycles;
        match packet.payload {
            Payload::Data | Payload::Reply(None) => {}
            Payload::Signal(signal) => self.units.add(received, Completion::Signal(signal)),
            Payload::Request { from, reply_flits, waiter } => {
                let reply = Packet { flits: reply_flits, passes: 0, payload: Payload::Reply(waiter) };
                self.units.add(done, Completion::Send(from, reply));
            }
            Payload::Reply(Some(waiter)) => _ = self.satisfy(waiter, received, shared.plan.wake_cycles, core, shared),
        }
    }

    /// A line of a bulk load has crossed the link.
    #[inline(never)]
    pub(super) fn receive_line(&mut self, copy: u32, (arrival, received): (Cycle, Cycle), core: &Core, shared: Shared) {
        let written = self.load_store.use_shared_memory(arrival, 1).max(received);
        if let Some((copy, at)) = self.units.engine.receive(copy, written) {
            self.finish_copy(copy, at, core, shared);
        }
        self.find_next_completion(arrival);
    }

    fn finish_copy(&mut self, Copy { warp, signals, group, .. }: Copy, at: Cycle, core: &Core, shared: Shared) {
        signals.into_iter().for_each(|signal| self.units.add(at, Completion::Signal(signal)));
        let clock = &mut self.warps[warp];
        clock.bulk_copies -= 1;
        if clock.bulk_copies == MAX_BULK_COPIES && clock.hold == Hold::BulkQueue {
            clock.keep_until(at + shared.plan.wake_cycles, Stall::Memory);
            self.reconsider(warp, shared);
        }
        let clock = &mut self.warps[warp];
        if group.is_some_and(|group| clock.copies.receive(group, at + shared.plan.wake_cycles)) {
            self.take_signals_after_copies(warp, at);
            self.reconsider(warp, shared);
        }
        self.leave_if_drained(warp, at, core);
    }

    /// Queues the arrivals of a warp whose copies have landed.
    #[inline(never)]
    pub(super) fn take_signals_after_copies(&mut self, warp: usize, now: Cycle) {
        let SmClock { warps, units, next_completion, .. } = self;
        warps[warp].copies.take_signals(|at, signal| {
            units.add(at.max(now), Completion::Signal(signal));
            *next_completion = at.max(now).min(*next_completion);
        });
    }

    /// One of the replies that a warp waits for has been received. Returns whether its scheduler has chosen again.
    #[inline(always)]
    pub(super) fn satisfy(
        &mut self,
        Waiter { warp, awaited }: Waiter,
        received: Cycle,
        latency: u32,
        core: &Core,
        shared: Shared,
    ) -> bool {
        let (warp, ready) = (usize::from(warp), received + latency);
        if let Some(timeline) = self.probe.as_mut().and_then(|probe| probe.timeline.as_mut()) {
            timeline.reply(warp, awaited, ready);
        }
        let is_last = self.warps[warp].receive(awaited, ready, shared.plan);
        if is_last {
            if shared.plan.is_asynchronous {
                self.take_signals_after_copies(warp, received);
            }
            self.reconsider(warp, shared);
            self.leave_if_drained(warp, received, core);
            self.warps[warp].prefetch_access(&self.load_store, shared.plan);
        }
        is_last
    }

    /// Has a warp's scheduler choose again, as what the warp waits for has changed.
    #[inline(always)]
    pub(super) fn reconsider(&mut self, warp: usize, shared: Shared) {
        let clock = &mut self.warps[warp];
        let index = usize::from(clock.scheduler);
        clock.announce(&mut self.schedulers[index], shared.plan);
        self.choose(index);
    }
}
