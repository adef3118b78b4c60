//! Compute capability 2.x: 128 bytes of words at a time, any of which can go to several lanes.

use super::{Access, Passes, degree};
use crate::rules::lanes;

pub(super) fn passes(access: &Access) -> Passes {
    in_groups(access, lanes::per_128_bytes(access.width), u32::from(access.width >= 16))
}

/// Serves `size` lanes at a time, with `extra` passes for each such group.
pub(super) fn in_groups(access: &Access, size: u32, extra: u32) -> Passes {
    let mut passes = Passes::default();
    for group in lanes::groups(access.lanes, size) {
        // Wide words are aligned, so those that share any bank share their first.
        let taken = degree::of_words(access, group) * access.rows(access.width / 4);
        passes.taken += taken + extra;
        passes.ideal += taken.min(access.rows(32));
    }
    passes
}
