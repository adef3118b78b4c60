//! The conflict degree of a group of lanes that are served together.

use super::{Access, SharedAccess};
use crate::rules::lanes::{self, Distinct};

/// The most distinct words that start in one bank or, for an atomic, the most lanes.
pub(super) fn of_words(access: &Access, group: u32) -> u32 {
    if access.kind == SharedAccess::Atomic {
        busiest_bank(access, lanes::each(group))
    } else if within_one_row(access, group) || one_word_per_bank(access, group) {
        1
    } else {
        of_distinct(access, group, |address| address / 4)
    }
}

/// The most distinct keys in one bank.
pub(super) fn of_distinct(access: &Access, group: u32, key: impl Fn(u32) -> u32) -> u32 {
    let mut seen = Distinct::new();
    busiest_bank(access, lanes::each(group).filter(|&lane| seen.insert(key(access.addresses[lane]).into()).is_none()))
}

pub(super) fn busiest_bank(access: &Access, lanes: impl Iterator<Item = usize>) -> u32 {
    let mut counts = [0u8; 64];
    for lane in lanes {
        counts[access.bank(lane)] += 1;
    }
    counts.into_iter().fold(0, u8::max).into()
}

/// Covers consecutive words and broadcasts.
fn within_one_row(access: &Access, group: u32) -> bool {
    let start = access.addresses[group.trailing_zeros() as usize] & !3;
    or_over(group, |lane| access.addresses[lane].wrapping_sub(start)) < 4 * access.banks
}

fn one_word_per_bank(access: &Access, group: u32) -> bool {
    let mut words = [0; 64];
    for lane in lanes::each(group) {
        words[access.bank(lane)] = access.addresses[lane] / 4;
    }
    lanes::each(group).all(|lane| words[access.bank(lane)] == access.addresses[lane] / 4)
}

/// The bitwise or of the active lanes' values. It has no branch and no variable shift, so it vectorises.
#[inline]
pub(super) fn or_over(lanes: u32, value: impl Fn(usize) -> u32) -> u32 {
    let bits: [u32; 32] = std::array::from_fn(|lane| 1 << lane);
    (0..32).fold(0, |all, lane| all | (value(lane) & u32::from(lanes & bits[lane] != 0).wrapping_neg()))
}
