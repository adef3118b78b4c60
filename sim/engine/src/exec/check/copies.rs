//! Asynchronous copies, whose bytes are in flight until their thread waits for them, or an mbarrier that tracks them
//! ends a phase. They count as stored at the wait, so other threads need a barrier after it.

use super::order::{Event, Time};
use super::shared::Word;
use super::{BlockHistory, Checks};
use crate::exec::lanes::WARP_SIZE;
use crate::exec::state::Core;
use crate::exec::step::Issued;
use gpusim_ir::MbarrierOp;
use gpusim_ir::machine::Operation;

/// What one thread copies with one instruction.
#[derive(Clone, Copy)]
pub struct Transfer {
    event: Event,
    first_word: u32,
    words: u32,
    /// How many groups its thread had committed before.
    group: u64,
    /// It counts as stored when an mbarrier took it on.
    is_tracked: bool,
    /// For a bulk copy: whether the phase that it completes in is odd.
    phase: Option<bool>,
}

/// One thread's.
#[derive(Clone, Default)]
pub struct Transfers {
    committed_groups: u64,
    /// The oldest first.
    unfinished: Vec<Transfer>,
}

impl Transfer {
    pub fn bulk(event: Event, words: std::ops::Range<u32>, is_odd: bool) -> Self {
        Transfer {
            event,
            first_word: words.start,
            words: words.len() as u32,
            group: 0,
            is_tracked: true,
            phase: Some(is_odd),
        }
    }

    /// Those of its words that it has yet to reach, and that nothing has overwritten.
    fn in_flight(self, shared: &mut [Word]) -> impl Iterator<Item = &mut Word> {
        let words = &mut shared[self.first_word as usize..][..self.words as usize];
        words.iter_mut().filter(move |word| word.copy_in_flight == Some(self.event))
    }

    fn count_as_stored(self, shared: &mut [Word], now: Time) {
        if !self.is_tracked {
            self.in_flight(shared).for_each(|word| word.postpone(self.event, now));
        }
    }

    fn finish(self, shared: &mut [Word]) {
        self.in_flight(shared).for_each(|word| word.copy_in_flight = None);
    }
}

/// Forgets what is no longer in flight when a list would have to grow, so that a kernel that never waits fills none.
fn push(list: &mut Vec<Transfer>, transfer: Transfer, shared: &mut [Word]) {
    if list.len() == list.capacity() {
        list.retain(|transfer| transfer.in_flight(shared).next().is_some());
        list.reserve(list.len());
    }
    list.push(transfer);
}

impl Core {
    /// The instruction has just run, and any access of its has been recorded.
    pub(super) fn follow_copies(&self, checks: &mut Checks, issued: Issued) {
        use MbarrierOp::{AsyncArrive, Test};
        use Operation::{AsyncCommit, AsyncCopy, AsyncWait, Mbarrier};
        let (warp, op, now) = (&self.warps[issued.warp], issued.decoded.op, self.executed);
        let lanes = match (op, issued.decoded.results.first()) {
            (AsyncCommit | AsyncWait(_), _) => issued.lanes,
            (AsyncCopy(_) | Mbarrier(_, AsyncArrive { .. }), _) => self.lane_access.shared,
            (Mbarrier(_, Test { .. }), Some(&passed)) => self.lane_access.shared & warp.registers.predicate(passed),
            _ => return,
        };
        // The chip has one wait for both kinds of copy.
        if let (AsyncWait(pending), Some(_)) = (op, &issued.context.kernel.program.assembled) {
            checks.blocks[warp.block].finish_bulk_reads(warp.rank, lanes, pending);
        }
        let BlockHistory { shared, transfers, tracked, views, .. } = &mut checks.blocks[warp.block];
        transfers.resize(views.len() * WARP_SIZE, Transfers::default());
        for lane in lanes.iter() {
            let (event, offset) = (self.event(issued, lane), self.lane_access.offsets[lane]);
            let Transfers { committed_groups, unfinished } = &mut transfers[event.thread as usize];
            match op {
                AsyncCopy(_) => {
                    let (first_word, words, group) = (offset / 4, self.lane_access.width / 4, *committed_groups);
                    push(
                        unfinished,
                        Transfer { event, first_word, words, group, is_tracked: false, phase: None },
                        shared,
                    );
                }
                AsyncCommit => *committed_groups += 1,
                AsyncWait(left) => {
                    let due =
                        unfinished.partition_point(|transfer| transfer.group + u64::from(left) < *committed_groups);
                    for transfer in unfinished.drain(..due) {
                        transfer.count_as_stored(shared, now);
                        transfer.finish(shared);
                    }
                }
                Mbarrier(_, AsyncArrive { .. }) => {
                    for transfer in unfinished {
                        transfer.count_as_stored(shared, now);
                        transfer.is_tracked = true;
                        push(tracked.entry(offset).or_default(), *transfer, shared);
                    }
                }
                _ => {
                    let is_odd = crate::exec::mbarrier::Mbarrier::read(&self.blocks[warp.block].shared, offset).is_odd;
                    let has_ended = |transfer: &mut Transfer| transfer.phase != Some(is_odd);
                    let ended = tracked.get_mut(&offset).into_iter().flat_map(|list| list.extract_if(.., has_ended));
                    ended.for_each(|transfer| transfer.finish(shared));
                }
            }
        }
    }
}
