//! What an access to DRAM's addresses would take in the best layout.

use super::{IssuedAccess, LoadStoreUnit};
use crate::exec::{Lanes, WARP_SIZE};
use crate::timing::access_layout::packed;
use crate::timing::plan::Direction;
use gpusim_arch::config::Coalescing;
use gpusim_arch::rules::{Counting, coalesce};

impl LoadStoreUnit {
    /// The addresses themselves, unless a packed layout takes fewer transactions; and those transactions.
    pub fn best_layout(
        &mut self,
        issued: &IssuedAccess,
        (addresses, lanes, width): (&[u64; WARP_SIZE], Lanes, u32),
        origin: u64,
        is_local: bool,
    ) -> ([u64; WARP_SIZE], u64) {
        let (rule, through_l1) = self.rule_for(issued, is_local);
        let mut weigh = |layout: [u64; WARP_SIZE]| {
            let transactions = match coalesce(rule, &layout, lanes.0, width, through_l1, &mut self.pieces) {
                Counting::PerPiece => self.pieces.len() as u64,
                Counting::PerSector => self.pieces.iter().map(|piece| u64::from(piece.sectors.count_ones())).sum(),
            };
            (layout, transactions)
        };
        let given = weigh(*addresses);
        let layouts = packed(addresses, lanes.0, width, origin).map(weigh);
        layouts.into_iter().fold(given, |best, other| if other.1 < best.1 { other } else { best })
    }

    /// The coalescing rule, and whether the access goes through L1.
    #[inline(always)]
    pub(super) fn rule_for(&self, issued: &IssuedAccess, is_local: bool) -> (Coalescing, bool) {
        let rule = if issued.usage.direction == Direction::Texture { Coalescing::Sectors } else { self.coalescing };
        (rule, issued.uses_cache(is_local) && self.l1.is_some())
    }
}
