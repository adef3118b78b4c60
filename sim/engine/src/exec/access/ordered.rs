//! Global accesses that complete at the end of the window, in one order for the whole chip: atomics, volatile and
//! acquiring loads, whatever follows one of those to the same line, and calls of the heap.

use smallvec::SmallVec;

use super::atomic::update;
use super::deliver;
use super::payload::{MAX_WIDTH, lane_bytes, rows_for, set_lane_bytes};
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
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
    addresses: [u64; WARP_SIZE],
    /// What a store writes, or an atomic's operands.
    pub(super) values: SmallVec<[Row; 1]>,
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
        let pc = self.warps[issued.warp].flow.current.pc;
        self.ordered.push(OrderedAccess {
            time: issued.now,
            warp: issued.warp,
            pc,
            lanes,
            addresses,
            values: values.into(),
        });
        self.lane_access.is_ordered = true;
        self.warps[issued.warp].awaits_commit |= !issued.decoded.results.is_empty();
    }

    /// Performs `self.ordered[index]`.
    pub fn complete(
        &mut self,
        index: usize,
        kernel: &DecodedKernel,
        storage: &mut Storage,
        journal: Option<&mut Journal>,
    ) -> Result<(), Box<Fault>> {
        let OrderedAccess { warp, pc, lanes, ref addresses, ref values, .. } = self.ordered[index];
        let decoded = kernel.at(pc);
        let (Operation::Load(access) | Operation::Store(access) | Operation::Atomic(access, _)) = decoded.op else {
            return self.complete_heap_call(index, kernel, storage, journal);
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
