//! What a global access would take if its block kept a copy of the data in shared memory.

use super::{Addresses, Completion, IssuedAccess, Issuer, LoadStoreUnit};
use crate::exec::{Lanes, each_lane};
use crate::memory::{LINE_BYTES, Ticks};
use crate::timing::plan::{Direction, MemoryUse};
use crate::timing::tally::InstructionTraffic;

/// Shuffles that combine a warp's values, and a store of the sum.
const COMBINING_PASSES: u32 = 6;

impl LoadStoreUnit {
    /// A block that starts in this slot has no copy of any line.
    pub fn forget_staged(&mut self, slot: usize) {
        self.staged_lines.get_mut(slot).into_iter().for_each(|lines| lines.clear());
    }

    /// The first access of a block to each line stands for its copy to or from shared memory.
    #[cold]
    pub fn access_staged(&mut self, issued: &IssuedAccess, traffic: &mut InstructionTraffic) -> Completion {
        let (access, slot) = (issued.lane_access, issued.warp.block);
        let mut completion = Completion::new(issued.now);
        if access.global.is_empty() {
            self.access_each_lane(issued, traffic, &mut completion);
            return completion;
        }
        let (first, is_atomic) = (access.addresses[access.global.first()], issued.usage.direction == Direction::Atomic);
        let is_sum = is_atomic && (access.global - Lanes::matching(|lane| access.addresses[lane] == first)).is_empty();
        // Nothing waits for what a block adds to global memory at its end.
        let copy = Issuer { waiter: issued.waiter.filter(|_| !is_atomic), ..issued.issuer };
        self.staged_lines.resize_with(self.staged_lines.len().max(slot + 1), Default::default);
        for line in access.global.iter().map(|lane| access.addresses[lane] / LINE_BYTES) {
            if self.staged_lines[slot].insert(line) {
                let (start, bytes) =
                    if is_sum { (first, access.width) } else { (line * LINE_BYTES, LINE_BYTES as u32) };
                self.cached(&copy, Addresses::Range { start, bytes }, false, &mut traffic.global, &mut completion);
                self.use_shared_memory(issued.now, 1);
            }
        }
        // A tile can be laid out so that its loads have no conflicts, but the addresses of atomics come from the data.
        let usage = MemoryUse { is_ideal: !is_atomic, is_aggregated: is_sum, ..*issued.usage };
        let least = if is_sum { self.pass * COMBINING_PASSES } else { Ticks::default() };
        let in_copy = (&each_lane(|lane| access.addresses[lane] as u32), access.global, access.width);
        self.banked(
            &IssuedAccess { issuer: Issuer { usage: &usage, ..issued.issuer }, ..*issued },
            in_copy,
            least,
            &mut traffic.shared,
            &mut completion,
        );
        completion
    }
}
