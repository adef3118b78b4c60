//! What instructions ask of their SM, and the signals that answer them. Execution and replay both come through here.
//!
//! A request whose effect takes time stays in [`Core::requests`], and a signal for another block in [`Core::outbox`].
//! The timing model takes both after each instruction, and delivers each signal when it is due. With no clock they are
//! delivered at once, or at the commit. A warp that cannot go on is suspended until a signal lets it, and never polls.

use super::cluster::Seat;
use super::explain::describe;
use super::kernel::DecodedKernel;
use super::lanes::WARP_SIZE;
use super::mbarrier::Mbarrier;
use super::state::{Core, Status};
use crate::fault::{Fault, FaultKind};
use gpusim_compiler::Pc;
use gpusim_ir::trace::{ClusterAddress, Condition, MbarrierChange, Request, Transfer, TransferKind};

pub const WARPGROUP_WARPS: usize = 4;

/// What a warp has done that waits depend on.
#[derive(Clone, Copy, Default)]
pub struct Waits {
    pub cluster_arrivals: u32,
    /// It has arrived at the cluster's barrier since it last waited there.
    pub has_arrived: bool,
    /// Its groups of products.
    pub commits: u32,
    /// What `setmaxnreg` has left each of its threads.
    pub registers: u32,
    /// Its instruction has been suspended once, and is to run again.
    pub was_woken: bool,
    /// The offset of the mbarrier at which its last test failed.
    pub polled: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub to: Seat,
    pub kind: SignalKind,
    pub sender: Sender,
}

#[derive(Clone, Copy)]
pub enum SignalKind {
    Mbarrier(u32, MbarrierChange),
    /// How often all of a block's warps have arrived at the cluster's barrier. Once they have exited, that is for ever.
    Arrivals {
        rank: u8,
        count: u32,
    },
}

/// The thread that is to blame if a signal is wrong.
#[derive(Clone, Copy, Default)]
pub struct Sender {
    pub pc: Pc,
    pub block: u64,
    pub thread: u32,
}

impl Sender {
    pub fn fault(self, kernel: &DecodedKernel, kind: FaultKind, message: String) -> Box<Fault> {
        describe(kernel, self.pc, kernel.block_index(self.block), self.thread as usize, kind, message)
    }
}

impl Core {
    pub(super) fn sender(&self, warp: usize, lane: usize) -> Sender {
        let warp = &self.warps[warp];
        let thread = (warp.rank * WARP_SIZE + lane) as u32;
        Sender { pc: warp.flow.current.pc, block: self.blocks[warp.block].number, thread }
    }

    /// The warp is still at the instruction that makes it.
    pub(super) fn request(
        &mut self,
        warp: usize,
        lane: usize,
        request: Request,
        kernel: &DecodedKernel,
    ) -> Result<(), Box<Fault>> {
        let (slot, sender) = (self.warps[warp].block, self.sender(warp, lane));
        self.requester = sender;
        match request {
            Request::Mbarrier(at, change) => self.send(slot, self.mbarrier_signal(slot, at, change), kernel)?,
            Request::Await(condition) if self.holds(warp, condition, kernel) => self.take_awaited(warp, condition),
            Request::Await(condition) => self.suspend(warp, condition),
            Request::ClusterArrive => {
                self.warps[warp].waits.cluster_arrivals += 1;
                self.blocks[slot].has_cluster_barrier = true;
                self.announce_arrivals(slot, kernel);
            }
            Request::WarpgroupCommit => {
                self.warps[warp].waits.commits += 1;
                self.wake_those_ready(slot, kernel);
            }
            Request::ReleaseRegisters(kept) => {
                let registers = &mut self.warps[warp].waits.registers;
                let released = registers.saturating_sub(kept.into());
                *registers -= released;
                self.blocks[slot].spare_registers += released;
                self.wake_those_ready(slot, kernel);
            }
            Request::AfterCopies(..)
            | Request::Product
            | Request::Transfer(_)
            | Request::FetchMap(_)
            | Request::DropMap(_) => {}
        }
        self.requests.push(request);
        Ok(())
    }

    fn mbarrier_signal(&self, slot: usize, at: ClusterAddress, change: MbarrierChange) -> Signal {
        Signal { to: self.seat(slot, at.rank), kind: SignalKind::Mbarrier(at.offset, change), sender: self.requester }
    }

    /// What the latest instruction's request does when the warp's copies have landed.
    pub fn signal_after_copies(&self, slot: usize, offset: u32, change: MbarrierChange) -> Signal {
        self.mbarrier_signal(slot, ClusterAddress { rank: self.blocks[slot].rank(), offset }, change)
    }

    /// What the latest instruction's transfer does when it is complete.
    pub fn signals_of(&self, slot: usize, transfer: &Transfer) -> impl Iterator<Item = Signal> {
        let (offset, blocks) = match transfer.kind {
            TransferKind::Load { mbarrier, blocks } => (mbarrier, blocks),
            TransferKind::ToCluster { mbarrier } => (mbarrier.offset, 1 << mbarrier.rank),
            TransferKind::Store | TransferKind::Reduce | TransferKind::Prefetch => (0, 0),
        };
        let change = MbarrierChange::Complete { bytes: transfer.bytes };
        let ranks = (0..u16::BITS as u8).filter(move |rank| blocks >> rank & 1 != 0);
        ranks.map(move |rank| self.mbarrier_signal(slot, ClusterAddress { rank, offset }, change))
    }

    /// A block's signal to itself takes no time.
    pub fn send(&mut self, slot: usize, signal: Signal, kernel: &DecodedKernel) -> Result<(), Box<Fault>> {
        if (signal.to.sm, usize::from(signal.to.slot)) == (self.id as u16, slot) {
            return self.deliver(signal, kernel);
        }
        self.outbox.push(signal);
        Ok(())
    }

    /// For a run with no clock: the copies of the warp's last instruction are complete.
    pub fn complete_requests(&mut self, warp: usize, kernel: &DecodedKernel) -> Result<(), Box<Fault>> {
        let (slot, mut signals) = (self.warps[warp].block, Vec::new());
        for request in &self.requests {
            match *request {
                Request::AfterCopies(offset, change) => signals.push(self.signal_after_copies(slot, offset, change)),
                Request::Transfer(ref transfer) => signals.extend(self.signals_of(slot, transfer)),
                _ => {}
            }
        }
        self.requests.clear();
        signals.into_iter().try_for_each(|signal| self.send(slot, signal, kernel))
    }

    /// As on a card, one for a block that has exited is lost.
    pub fn deliver(&mut self, Signal { to, kind, sender }: Signal, kernel: &DecodedKernel) -> Result<(), Box<Fault>> {
        let Some(block) = self.block_in(to, kernel) else { return Ok(()) };
        let has_ended_phase = match kind {
            SignalKind::Mbarrier(offset, change) => {
                let old = Mbarrier::read(&block.shared, offset);
                let new = old
                    .changed(change)
                    .map_err(|misuse| sender.fault(kernel, FaultKind::BadOperand, misuse.to_string()))?;
                block.shared[offset as usize / 4..][..2].copy_from_slice(&new.words());
                new.is_odd != old.is_odd
            }
            SignalKind::Arrivals { rank, count } => {
                block.cluster_arrivals[usize::from(rank)] = count;
                true
            }
        };
        self.has_progressed = true;
        if has_ended_phase {
            self.wake_those_ready(to.slot.into(), kernel);
        }
        Ok(())
    }

    pub(super) fn holds(&self, warp: usize, condition: Condition, kernel: &DecodedKernel) -> bool {
        let (waits, block) = (self.warps[warp].waits, &self.blocks[self.warps[warp].block]);
        match condition {
            Condition::Phase { offset, is_odd, .. } => Mbarrier::read(&block.shared, offset).is_odd != is_odd,
            Condition::ClusterBarrier => self.absent_ranks(warp).next().is_none(),
            Condition::Warpgroup { pending } => {
                let others = &self.warps[self.warpgroup_of(warp, kernel)];
                others.iter().all(|other| other.waits.commits >= waits.commits.saturating_sub(pending))
            }
            Condition::Registers(count) => waits.registers + block.spare_registers >= count.into(),
        }
    }

    /// It has fewer than four warps only at the end of a block whose size is wrong for it.
    pub fn warpgroup_of(&self, warp: usize, kernel: &DecodedKernel) -> std::ops::Range<usize> {
        let first = warp - self.warps[warp].rank % WARPGROUP_WARPS;
        first..self.warps_of(self.warps[warp].block, kernel).end.min(first + WARPGROUP_WARPS)
    }

    fn take_awaited(&mut self, warp: usize, condition: Condition) {
        if let Condition::Registers(count) = condition {
            let warp = &mut self.warps[warp];
            let taken = u32::from(count).saturating_sub(warp.waits.registers);
            warp.waits.registers += taken;
            self.blocks[warp.block].spare_registers -= taken;
        }
    }

    pub(super) fn suspend(&mut self, warp: usize, condition: Condition) {
        self.warps[warp].status = Status::Suspended(condition);
        self.blocks[self.warps[warp].block].suspended_warps += 1;
    }

    fn wake_those_ready(&mut self, slot: usize, kernel: &DecodedKernel) {
        if self.blocks[slot].suspended_warps == 0 {
            return;
        }
        for warp in self.warps_of(slot, kernel) {
            if let Status::Suspended(condition) = self.warps[warp].status
                && self.holds(warp, condition, kernel)
            {
                self.take_awaited(warp, condition);
                self.wake(warp);
                self.has_progressed = true;
            }
        }
    }

    /// Ends a warp's wait, if that is one that gives up.
    pub fn time_out(&mut self, warp: usize) {
        if self.warps[warp].status.gives_up() {
            self.wake(warp);
        }
    }

    fn wake(&mut self, index: usize) {
        let warp = &mut self.warps[index];
        (warp.status, warp.waits.was_woken) = (Status::Runnable, true);
        self.blocks[warp.block].suspended_warps -= 1;
        self.woken.push(index);
    }
}
