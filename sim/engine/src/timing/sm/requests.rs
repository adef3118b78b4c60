//! What an instruction that has just issued asks of the SM's other units, and the warps that it suspends or wakes.

use super::effects::Issue;
use super::warp_clock::Hold;
use super::{Shared, SmClock};
use crate::exec::{Core, LaneAccess, Status};
use crate::memory::{Cycle, SECTOR_BYTES};
use crate::report::Stall;
use crate::timing::copy_engine::Copy;
use crate::timing::link::Waiter;
use crate::timing::network::{Packet, Payload, exchanged};
use crate::timing::plan::MemoryUse;
use crate::timing::tally::Tally;
use gpusim_ir::trace::{Condition, Request, Transfer, TransferKind, Work};

impl SmClock {
    #[inline(never)]
    pub(super) fn serve_requests(&mut self, issue: Issue, core: &mut Core, shared: Shared, tally: &mut Tally) {
        let (Issue { warp, now, timed, .. }, config) = (issue, shared.context.kernel.config);
        let (mut requests, mut after_copies) = (std::mem::take(&mut core.requests), Vec::new());
        for request in requests.drain(..) {
            match (request, timed.work, &config.copy_engine) {
                (Request::AfterCopies(offset, change), ..) => {
                    after_copies.push(core.signal_after_copies(core.warps[warp].block, offset, change))
                }
                (Request::Product, Work::Product(product), _) => self.issue_product(warp, product, now, core, shared),
                (Request::WarpgroupCommit, ..) => self.warps[warp].products.commit(now),
                (Request::Transfer(transfer), ..) => self.start_copy(issue, *transfer, core, shared, tally),
                (Request::FetchMap(address), _, Some(engine)) => _ = self.units.engine.fetch_map(address, now, engine),
                (Request::DropMap(address), ..) => self.units.engine.drop_map(address),
                _ => {}
            }
        }
        core.requests = requests;
        if !after_copies.is_empty() {
            self.warps[warp].copies.signal_afterwards(after_copies, now);
            self.take_signals_after_copies(warp, now);
        }
        for signal in std::mem::take(&mut core.outbox) {
            self.send_signal(now, signal, core);
        }
        if self.warps[warp].pc.is_none() && matches!(core.warps[warp].status, Status::Suspended(_)) {
            self.warps[warp].kept.reason = match timed.work {
                Work::Mbarrier { .. } => Stall::Mbarrier,
                Work::ProductWait(_) => Stall::TensorCores,
                _ => Stall::Barrier,
            };
        }
        match (core.warps[warp].status, &config.suspended_waits) {
            (Status::Suspended(Condition::Phase { gives_up, .. }), Some(waits)) if self.warps[warp].pc.is_none() => {
                self.warps[warp].polls_from = Some(now);
                self.units.timeouts.extend(gives_up.then_some((now + waits.timeout_cycles, warp)));
            }
            (Status::Finished, _) => self.match_products(warp, now, core, shared),
            _ => {}
        }
        self.wake(now, core, shared);
        self.find_next_completion(now);
    }

    fn start_copy(
        &mut self,
        Issue { warp, now, timed, .. }: Issue,
        transfer: Transfer,
        core: &Core,
        shared: Shared,
        tally: &mut Tally,
    ) {
        let Some((config, usage)) = shared.context.kernel.config.copy_engine.as_ref().zip(timed.memory) else { return };
        let (clock, slot, instruction) = (&mut self.warps[warp], core.warps[warp].block, usage.index as usize);
        let signals = Vec::from_iter(core.signals_of(slot, &transfer));
        let group = matches!(transfer.kind, TransferKind::Store | TransferKind::Reduce).then(|| clock.copies.open());
        group.into_iter().for_each(|group| clock.copies.expect(group, now, 1));
        clock.bulk_copies += 1;
        clock.keep_longer(config.issue_cycles, Stall::Dependency);
        clock.hold = Hold::BulkQueue;
        tally.traffic[instruction].bulk.requests += 1;
        let destination = signals.first().map_or(core.id as u16, |signal| signal.to.sm);
        self.units.engine.start(Copy { transfer, warp, instruction, signals, group, destination }, now, config);
    }

    /// Sends the part of an access that is in other blocks. Returns how many replies the waiter gets.
    #[inline(never)]
    pub(super) fn access_remote(
        &mut self,
        Issue { warp, now, .. }: Issue,
        (usage, access): (MemoryUse, &LaneAccess),
        waiter: Option<Waiter>,
        core: &Core,
        shared: Shared,
        tally: &mut Tally,
    ) -> u32 {
        let (counts, mut replies) = (&mut tally.traffic[usage.index as usize].remote, 0);
        counts.requests += 1;
        let parts = exchanged(access, usage.direction);
        self.load_store.pass_on(now, parts.iter().map(|part| part.lines).sum());
        for part in parts {
            counts.by_size[0] += u64::from(part.sectors);
            counts.bytes_moved += u64::from(part.sectors * SECTOR_BYTES);
            counts.bytes_used += u64::from(part.bytes);
            let payload = match part.reply_flits {
                0 => Payload::Data,
                reply_flits => Payload::Request { from: core.id as u16, reply_flits, waiter },
            };
            replies += u32::from(part.reply_flits > 0);
            let to = core.seat(core.warps[warp].block, part.rank).sm;
            self.units.network.send(now, to, Packet { flits: part.request_flits, passes: part.lines, payload });
        }
        // What is awaited holds its warp back in any case.
        if waiter.is_none() {
            let queue_cycles = shared.context.kernel.config.interconnect.queue_cycles;
            self.load_store.network_opens = self.units.network.egress.free() - queue_cycles;
        }
        replies
    }

    /// Lets the warps go on that execution has woken. One that waits for an mbarrier notices only when it next looks.
    pub(super) fn wake(&mut self, now: Cycle, core: &mut Core, shared: Shared) {
        while let Some(warp) = core.woken.pop() {
            let (clock, mut woken) = (&mut self.warps[warp], now + shared.plan.wake_cycles);
            if let Some((since, waits)) =
                clock.polls_from.take().zip(shared.context.kernel.config.suspended_waits.as_ref())
            {
                woken = Cycle(since.0 + (woken.0 - since.0).next_multiple_of(waits.interval_cycles.into()));
                self.units.timeouts.retain(|&(_, own)| own != warp);
            }
            self.schedulers[usize::from(clock.scheduler)].at_barriers -= 1;
            clock.pc = Some(core.warps[warp].flow.current.pc);
            clock.keep_until(woken, clock.kept.reason);
            self.reconsider(warp, shared);
        }
    }
}
