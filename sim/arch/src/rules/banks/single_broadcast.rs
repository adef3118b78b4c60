//! Compute capability 1.x: a half-warp at a time; each pass broadcasts one word and serves one lane of every other bank.

use super::{Access, Passes, SharedAccess, degree};
use crate::rules::lanes;

pub(super) fn passes(access: &Access) -> Passes {
    // Each word of a wide access meets the same conflicts, one bank further on.
    let words = access.width.div_ceil(4);
    let mut passes = Passes::default();
    for half_warp in lanes::groups(access.lanes, 16) {
        let taken = match access.kind {
            _ if consecutive_words(access, half_warp) => 1,
            SharedAccess::Load => load_passes(access, half_warp),
            // Of the lanes that store to one address, only one does.
            SharedAccess::Store => degree::of_distinct(access, half_warp, |address| address),
            SharedAccess::Atomic => degree::busiest_bank(access, lanes::each(half_warp)),
        };
        passes.taken += words * taken;
        passes.ideal += words * taken.min(access.rows(16));
    }
    passes
}

fn consecutive_words(access: &Access, half_warp: u32) -> bool {
    let start = |lane: usize| access.addresses[lane].wrapping_sub(4 * lane as u32);
    let first = start(half_warp.trailing_zeros() as usize);
    access.banks >= 16 && degree::or_over(half_warp, |lane| start(lane) ^ first) == 0
}

/// NVIDIA leaves the choices open. Here the lowest waiting lane picks the broadcast word, and wins each other bank.
fn load_passes(access: &Access, half_warp: u32) -> u32 {
    let word = |lane: usize| access.addresses[lane] / 4;
    let first = word(half_warp.trailing_zeros() as usize);
    if degree::or_over(half_warp, |lane| word(lane) ^ first) == 0 {
        return 1;
    }
    let (mut lanes_by_bank, mut busy_banks) = ([0u32; 64], 0u64);
    for lane in lanes::each(half_warp) {
        lanes_by_bank[access.bank(lane)] |= 1 << lane;
        busy_banks |= 1 << access.bank(lane);
    }
    if busy_banks.count_ones() == half_warp.count_ones() {
        return 1;
    }
    let (mut waiting, mut passes) = (half_warp, 0);
    while waiting != 0 {
        let leader = waiting.trailing_zeros() as usize;
        let rivals = lanes::each(lanes_by_bank[access.bank(leader)] & waiting);
        let mut served = rivals.fold(0, |all, lane| all | u32::from(word(lane) == word(leader)) << lane);
        let mut banks = busy_banks;
        while banks != 0 {
            let bank = banks.trailing_zeros();
            banks &= banks - 1;
            let queue = lanes_by_bank[bank as usize] & waiting;
            served |= queue & queue.wrapping_neg();
            busy_banks &= !(u64::from(queue == 0) << bank);
        }
        waiting &= !served;
        passes += 1;
    }
    passes
}
