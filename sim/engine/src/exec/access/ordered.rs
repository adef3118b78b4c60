//! Global accesses that complete at the end of the window, in one order for the whole chip: atomics, volatile and
//! acquiring loads, whatever follows one of those to the same line, calls of the heap, and all that reaches another block.

use smallvec::SmallVec;

use super::atomic::update;
use super::bulk::BulkWrite;
use super::deliver;
use super::payload::{MAX_WIDTH, lane_bytes, rows_for, set_lane_bytes};
use super::remote::complete_remote;
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::requests::Sender;
use crate::exec::state::Core;
use crate::exec::step::Issued;
use crate::exec::storage::{Journal, Storage};
use crate::fault::Fault;
use gpusim_compiler::Pc;
use gpusim_ir::Space;
use gpusim_ir::machine::Operation;

pub struct OrderedAccess {
    /// When it was issued.
    pub time: u64,
    pub(super) warp: usize,
    pub(super) pc: Pc,
    pub(super) lanes: Lanes,
    destination: Destination,
    pub(super) addresses: [u64; WARP_SIZE],
    /// What a store writes, or an atomic's operands.
    pub(super) values: SmallVec<[Row; 1]>,
}

pub enum Destination {
    Global,
    /// The shared memory of other blocks.
    Cluster,
    Bulk(Box<BulkWrite>),
}

/// Performs an access of this SM's.
pub fn complete(
    cores: &mut [Core],
    sm: usize,
    access: &OrderedAccess,
    kernel: &DecodedKernel,
    storage: &mut Storage,
    journal: Option<&mut Journal>,
) -> Result<(), Box<Fault>> {
    match &access.destination {
        Destination::Global => cores[sm].complete_global(access, kernel, storage, journal),
        Destination::Cluster => complete_remote(cores, sm, access, kernel),
        Destination::Bulk(write) => {
            let sender = Sender { pc: access.pc, ..cores[sm].sender(access.warp, access.lanes.first()) };
            write.complete(cores, (sm, access.warp), sender, kernel, storage)
        }
    }
}

impl Core {
    /// Queues the global part of `self.lane_access`.
    pub(super) fn defer(&mut self, issued: Issued, values: &[Row]) {
        let (lanes, addresses) = (self.lane_access.global, self.lane_access.addresses);
        let mut marked = u64::MAX;
        for address in lanes
            .iter()
            .map(|lane| addresses[lane])
            .filter(|address| std::mem::replace(&mut marked, address / 128) != address / 128)
        {
            let allocation = issued.context.storage.find(address, 0).map_or(0, |(allocation, _)| allocation);
            self.pending.mark_ordered(address, allocation);
        }
        self.queue(issued, Destination::Global, lanes, addresses, values);
        self.lane_access.is_ordered = true;
    }

    pub(super) fn queue(
        &mut self,
        issued: Issued,
        destination: Destination,
        lanes: Lanes,
        addresses: [u64; WARP_SIZE],
        values: &[Row],
    ) {
        let (time, warp, pc) = (issued.now, issued.warp, self.warps[issued.warp].flow.current.pc);
        self.ordered.push(OrderedAccess { time, warp, pc, lanes, destination, addresses, values: values.into() });
        self.warps[warp].awaits_commit |= !issued.decoded.results.is_empty();
    }

    fn complete_global(
        &mut self,
        ordered: &OrderedAccess,
        kernel: &DecodedKernel,
        storage: &mut Storage,
        journal: Option<&mut Journal>,
    ) -> Result<(), Box<Fault>> {
        let &OrderedAccess { warp, pc, lanes, ref addresses, ref values, .. } = ordered;
        let decoded = kernel.at(pc);
        let (Operation::Load(access) | Operation::Store(access) | Operation::Atomic(access, _)) = decoded.op else {
            return self.complete_heap_call(ordered, kernel, storage, journal);
        };
        let width = access.bytes() as usize;
        self.rows.resize(self.rows.len().max(rows_for(access.bytes())), [0; WARP_SIZE]);
        let rows = &mut self.rows[..rows_for(access.bytes())];
        for lane in lanes.iter() {
            let Ok(memory) = storage.bytes_mut(addresses[lane], width as u64) else { continue };
            if !decoded.results.is_empty() {
                let mut old = [0; MAX_WIDTH];
                old[..width].copy_from_slice(memory);
                set_lane_bytes(rows, lane, &old);
            }
            match decoded.op {
                Operation::Store(_) => memory.copy_from_slice(&lane_bytes(values, lane)[..width]),
                Operation::Atomic(_, op) => {
                    self.has_progressed |= update(memory, op, access, Space::Global, values, lane)
                }
                _ => {}
            }
        }
        deliver(&mut self.warps[warp].registers, &decoded.results, lanes, access, rows);
        self.warps[warp].awaits_commit = false;
        self.note_completion(warp, decoded);
        Ok(())
    }
}
