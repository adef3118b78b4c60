//! Compute capability 3.x: the whole warp at once, and each bank gives 8 bytes of one row in a pass.

use super::{Access, Passes, SharedAccess};
use crate::rules::lanes::{self, Distinct};

/// Consecutive pieces of `interleave_bytes` lie in consecutive banks.
pub(super) fn passes(access: &Access, interleave_bytes: u32) -> Passes {
    let row_bytes = 8 * access.banks;
    let (mut rows_by_bank, mut seen) = ([0u32; 64], Distinct::new());
    // Wide words are aligned, so those that share any bank share their first.
    for address in lanes::each(access.lanes).map(|lane| access.addresses[lane]) {
        let bank = address / interleave_bytes % access.banks;
        let is_new = seen.insert(u64::from(address / row_bytes) << 6 | u64::from(bank)).is_none();
        rows_by_bank[bank as usize] += u32::from(is_new || access.kind == SharedAccess::Atomic);
    }
    let taken = rows_by_bank.into_iter().fold(0, u32::max) * access.width.div_ceil(row_bytes);
    Passes { taken, ideal: taken.min((32 * access.width.max(4)).div_ceil(row_bytes)) }
}
