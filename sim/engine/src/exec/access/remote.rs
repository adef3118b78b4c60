//! Accesses to the shared memory of another block of the cluster. They are performed at the commit, as ordered ones are.

use super::atomic::update;
use super::deliver;
use super::locate::{Target, decode};
use super::ordered::{Destination, OrderedAccess};
use super::payload::{MAX_WIDTH, lane_bytes, rows_for, scatter, set_lane_bytes};
use crate::exec::cluster::{Seat, packed, unpacked};
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::requests::Sender;
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::{Issued, Stepped};
use crate::fault::{Fault, FaultKind};
use gpusim_ir::machine::Operation;
use gpusim_ir::trace::{ClusterAddress, MbarrierChange, Request};
use gpusim_ir::{Access, AsyncOp, AtomicOp, Space, Type};

impl Core {
    /// The block and the byte that an address names, if it is one of shared memory. The chip's instructions for a block's
    /// own shared memory ignore the rank.
    pub(in crate::exec) fn in_cluster(&self, issued: Issued, space: Space, named: u64) -> Option<ClusterAddress> {
        let (kernel, block) = (issued.context.kernel, &self.blocks[self.warps[issued.warp].block]);
        let (Space::Shared, address) = decode(issued, space, named) else { return None };
        let at = block.cluster_address(address as u32, kernel);
        let has_rank = matches!(issued.decoded.op, Operation::Mbarrier(..) | Operation::Async(_));
        let is_own = kernel.program.assembled.is_some() && space == Space::Shared && !has_rank;
        Some(if is_own { ClusterAddress { rank: block.rank(), ..at } } else { at })
    }

    /// Where a lane reaches in another block, if this instruction can and the bytes are there.
    pub(super) fn remote_place(&self, issued: Issued, target: Target, named: u64) -> Option<u32> {
        use Operation::{Async, Atomic, Load, Mbarrier, Store};
        let at = self.in_cluster(issued, target.space, named)?;
        let is_there = usize::from(at.rank) < self.blocks[self.warps[issued.warp].block].cluster_blocks()
            && u64::from(at.offset) + u64::from(target.width) <= issued.context.kernel.resources.shared_bytes
            && at.offset.is_multiple_of(target.width);
        (is_there && matches!(issued.decoded.op, Load(_) | Store(_) | Atomic(..) | Mbarrier(..) | Async(_)))
            .then(|| packed(at))
    }

    /// Queues the remote part of `self.lane_access`.
    pub(super) fn defer_remote(&mut self, issued: Issued, values: &[Row]) {
        let (lanes, addresses) = (self.lane_access.remote, self.lane_access.offsets.map(u64::from));
        self.queue(issued, Destination::Cluster, lanes, addresses, values);
    }

    /// `st.async` and `red.async`
    pub(in crate::exec) fn remote_store(
        &mut self,
        issued: Issued,
        access: Access,
        reduction: Option<AtomicOp>,
    ) -> Stepped {
        let (kernel, slot) = (issued.context.kernel, self.warps[issued.warp].block);
        let offset = -i64::from(kernel.program.shared_origin());
        self.locate(issued, Target { space: Space::Shared, word: 1, offset, width: 8, writes: true })?;
        let (mbarriers, has_mbarrier) =
            (self.located_in_cluster(slot), self.lane_access.shared | self.lane_access.remote);
        self.locate(issued, Target { space: Space::Shared, word: 0, offset, width: access.bytes(), writes: true })?;
        let places = self.located_in_cluster(slot);
        let mut completed: Vec<(ClusterAddress, u32)> = Vec::new();
        for lane in (has_mbarrier & (self.lane_access.shared | self.lane_access.remote)).iter() {
            if mbarriers[lane].rank != places[lane].rank {
                return Err(self.mbarrier_elsewhere(issued, lane, places[lane], mbarriers[lane]));
            }
            match completed.last_mut().filter(|(at, _)| *at == mbarriers[lane]) {
                Some((_, bytes)) => *bytes += access.bytes(),
                None => completed.push((mbarriers[lane], access.bytes())),
            }
        }
        let values = Vec::from_iter((2..issued.decoded.operands.len()).map(|word| self.operand(issued, word)));
        let (own, offsets, shared) =
            (self.lane_access.shared, &self.lane_access.offsets, &mut self.blocks[slot].shared);
        match reduction {
            None => scatter(shared, offsets, own, access.bytes(), &values),
            Some(op) => own.iter().for_each(|lane| {
                let memory = &mut bytemuck::cast_slice_mut(shared)[offsets[lane] as usize..][..access.bytes() as usize];
                update(memory, op, access, Space::Shared, &values, lane);
            }),
        }
        own.iter().for_each(|lane| self.note_outside_write(slot, self.lane_access.offsets[lane], access.bytes(), None));
        if !self.lane_access.remote.is_empty() {
            self.defer_remote(issued, &values);
        }
        for (at, bytes) in completed {
            let request = Request::Mbarrier(at, MbarrierChange::Complete { bytes });
            self.request(issued.warp, issued.lanes.first(), request, kernel)?;
        }
        Ok(StepOutcome::Accessed)
    }

    fn located_in_cluster(&self, slot: usize) -> [ClusterAddress; WARP_SIZE] {
        std::array::from_fn(|lane| match (self.lane_access.remote.has(lane), self.lane_access.offsets[lane]) {
            (true, word) => unpacked(word),
            (false, offset) => ClusterAddress { rank: self.blocks[slot].rank(), offset },
        })
    }

    pub(in crate::exec) fn mbarrier_elsewhere(
        &self,
        issued: Issued,
        lane: usize,
        data: ClusterAddress,
        mbarrier: ClusterAddress,
    ) -> Box<Fault> {
        let message = format!(
            "the data goes to the cluster's block of rank {}, but the mbarrier is in that of rank {}; both must be in one block",
            data.rank, mbarrier.rank
        );
        self.fault(issued, lane, FaultKind::BadOperand, message)
    }
}

/// The access and the atomic operation of an instruction that may reach another block, and whether it stores.
fn form_of(op: Operation) -> (Access, Option<AtomicOp>, bool) {
    match op {
        Operation::Load(access) => (access, None, false),
        Operation::Store(access) => (access, None, true),
        Operation::Atomic(access, op) => (access, Some(op), true),
        Operation::Async(AsyncOp::RemoteStore { ty, elements, reduction }) => {
            (remote_access(ty, elements), reduction, true)
        }
        _ => unreachable!("no other instruction queues a remote access"),
    }
}

pub fn remote_access(ty: Type, elements: u8) -> Access {
    Access { elements, ..Access::plain(Space::Shared, ty) }
}

pub fn exited_block(sender: Sender, seat: Seat, rank: u8, kernel: &DecodedKernel) -> Box<Fault> {
    let [x, y, z] = kernel.block_index(seat.block);
    let message = format!(
        "access to the shared memory of block ({x},{y},{z}), of rank {rank} in the cluster, which has exited\n  \
         a block must not exit while others may use its shared memory: end the kernel with a barrier of the whole cluster"
    );
    sender.fault(kernel, FaultKind::ExitedBlock, message)
}

/// Performs an access of this SM's.
pub fn complete_remote(
    cores: &mut [Core],
    sm: usize,
    access: &OrderedAccess,
    kernel: &DecodedKernel,
) -> Result<(), Box<Fault>> {
    let &OrderedAccess { warp, pc, lanes, ref addresses, ref values, .. } = access;
    let (decoded, slot) = (kernel.at(pc), cores[sm].warps[warp].block);
    let (form, op, writes) = form_of(decoded.op);
    let (width, mut rows) = (form.bytes() as usize, [[0; WARP_SIZE]; rows_for(MAX_WIDTH as u32)]);
    for lane in lanes.iter() {
        let at = unpacked(addresses[lane] as u32);
        let seat = cores[sm].seat(slot, at.rank);
        let target = &mut cores[usize::from(seat.sm)];
        let Some(block) = target.block_in(seat, kernel) else {
            let sender = Sender { pc, ..cores[sm].sender(warp, lane) };
            cores[sm].raise(pc, kernel, |_| exited_block(sender, seat, at.rank, kernel))?;
            continue;
        };
        let memory: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut block.shared)[at.offset as usize..][..width];
        let mut old = [0; MAX_WIDTH];
        old[..width].copy_from_slice(memory);
        match op {
            Some(op) => target.has_progressed |= update(memory, op, form, Space::Shared, values, lane),
            None if writes => {
                memory.copy_from_slice(&lane_bytes(values, lane)[..width]);
                target.has_progressed = true;
            }
            None => {}
        }
        if let Some(AtomicOp::TryStore { .. }) = op {
            let has_stored = old[..width] == lane_bytes(values, lane)[..width];
            old = std::array::from_fn(|byte| (byte == 0 && has_stored).into());
        }
        set_lane_bytes(&mut rows, lane, &old);
        if writes {
            target.note_outside_write(seat.slot.into(), at.offset, form.bytes(), None);
        }
    }
    let source = &mut cores[sm].warps[warp];
    if !decoded.results.is_empty() && source.flow.live != Lanes::NONE {
        deliver(&mut source.registers, &decoded.results, lanes, form, &rows);
    }
    source.awaits_commit = false;
    Ok(())
}
