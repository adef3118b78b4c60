//! Compute capability 7.0 and later: as 2.x with no extra pass, and twice the lanes at a time where a load's lanes pair up.

use super::{Access, Passes, SharedAccess, degree, multicast};
use crate::rules::lanes;

pub(super) fn passes(access: &Access) -> Passes {
    let paired = access.width > 4
        && access.kind == SharedAccess::Load
        && (matches_partner::<1>(access, 0x5555_5555) || matches_partner::<2>(access, 0x3333_3333));
    multicast::in_groups(access, lanes::per_128_bytes(access.width) << u32::from(paired), 0)
}

/// Whether each of the `lower` lanes has the address of the lane `DISTANCE` above it, where both are active.
fn matches_partner<const DISTANCE: usize>(access: &Access, lower: u32) -> bool {
    let pairs = lower & access.lanes & access.lanes >> DISTANCE;
    degree::or_over(pairs, |lane| access.addresses[lane] ^ access.addresses[lane ^ DISTANCE]) == 0
}
