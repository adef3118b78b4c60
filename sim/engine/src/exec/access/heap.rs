//! `malloc` and `free`. They are ordered accesses to the heap's first word, so they take effect in one order for the whole
//! chip, and are timed as atomics on that word.

use super::ordered::OrderedAccess;
use crate::exec::explain::relative_to;
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::Issued;
use crate::exec::storage::{BadFree, Journal, Storage};
use crate::fault::{Fault, FaultKind};
use gpusim_ir::machine::Operation;

const WORD_BYTES: u32 = 4;

impl Core {
    pub(in crate::exec) fn call_heap(&mut self, issued: Issued) -> StepOutcome {
        let heap = issued.context.storage.heap.expect("a launch that uses the heap makes it first");
        let operands: Vec<Row> = (0..issued.decoded.operands.len()).map(|word| self.operand(issued, word)).collect();
        self.lane_access.clear(WORD_BYTES);
        (self.lane_access.global, self.lane_access.addresses) = (issued.lanes, [heap.address; WARP_SIZE]);
        self.defer(issued, &operands);
        StepOutcome::Accessed
    }

    /// Performs `self.ordered[index]`, a lane at a time.
    pub(super) fn complete_heap_call(
        &mut self,
        ordered: &OrderedAccess,
        kernel: &DecodedKernel,
        storage: &mut Storage,
        mut journal: Option<&mut Journal>,
    ) -> Result<(), Box<Fault>> {
        let &OrderedAccess { warp, pc, lanes, ref values, .. } = ordered;
        let (decoded, heap) = (kernel.at(pc), storage.heap.expect("a launch that uses the heap makes it first"));
        let wide = |lane: usize| u64::from(values[1][lane]) << 32 | u64::from(values[0][lane]);
        if decoded.op == Operation::Malloc {
            let mut pointers = [[0; WARP_SIZE]; 2];
            for lane in lanes.iter() {
                if let Some(pointer) =
                    heap.allocate(wide(lane), values[2][lane].into(), storage, journal.as_deref_mut())
                {
                    (pointers[0][lane], pointers[1][lane]) = (pointer as u32, (pointer >> 32) as u32);
                    self.has_progressed = true;
                }
            }
            let own = &mut self.warps[warp];
            decoded.results.iter().zip(&pointers).for_each(|(&place, row)| own.registers.set_row(place, lanes, row));
            own.awaits_commit = false;
            self.note_completion(warp, decoded);
            return Ok(());
        }
        let mut first_bad = None;
        for lane in (lanes & Lanes::matching(|lane| wide(lane) != 0)).iter() {
            match heap.free(wide(lane), storage, journal.as_deref_mut()) {
                Ok(()) => self.has_progressed = true,
                Err(bad) => _ = first_bad.get_or_insert((lane, wide(lane), bad)),
            }
        }
        let Some((lane, pointer, bad)) = first_bad else { return Ok(()) };
        self.raise(pc, kernel, |core| {
            let message = format!("invalid `free` of {pointer:#x}: {}", explain(bad, pointer, kernel, storage));
            core.fault_at(kernel, &core.warps[warp], pc, lane, FaultKind::InvalidFree, message)
        })
    }
}

fn explain(bad: BadFree, pointer: u64, kernel: &DecodedKernel, storage: &Storage) -> String {
    match (bad, storage.find(pointer, 0)) {
        (BadFree::NotInUse, _) => "it has been freed already, or `malloc` never gave it".into(),
        (BadFree::InsideBlock, _) => "it is inside a block of the heap, and not at its start".into(),
        (BadFree::OutsideHeap, None) => "`malloc` never gave it".into(),
        (BadFree::OutsideHeap, Some((_, found))) => {
            format!("`malloc` never gave it, and it points {}", relative_to(kernel, &found.region, pointer, 0))
        }
    }
}
