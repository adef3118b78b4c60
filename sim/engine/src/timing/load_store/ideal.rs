//! What an access to DRAM's addresses would take in the best layout.

use super::{Completion, IssuedAccess, Issuer, LoadStoreUnit};
use crate::exec::{LaneAccess, Lanes, Storage, WARP_SIZE};
use crate::timing::access_layout::packed;
use crate::timing::log::LoggedAccess;
use crate::timing::plan::Direction;
use crate::timing::tally::InstructionTraffic;
use gpusim_arch::config::Coalescing;
use gpusim_arch::rules::{Counting, coalesce};

/// Addresses, with their lanes and width.
type Reach<'a> = (&'a [u64; WARP_SIZE], Lanes, u32);

impl LoadStoreUnit {
    /// Serves an access as if it coalesced and had no bank conflicts.
    #[cold]
    pub fn access_ideally(
        &mut self,
        issued: &IssuedAccess,
        storage: &Storage,
        traffic: &mut InstructionTraffic,
    ) -> Completion {
        let &LaneAccess { mut addresses, global, width, .. } = issued.lane_access;
        if !global.is_empty() {
            let origin = storage.find(addresses[global.first()], 1).map_or(0, |(_, buffer)| buffer.region.address);
            let layouts = [addresses].into_iter().chain(packed(&addresses, global.0, width, origin));
            let best = layouts.min_by_key(|layout| self.transactions(issued, (layout, global, width), false));
            addresses = best.unwrap_or(addresses);
        }
        let lane_access = &LaneAccess { addresses, ..*issued.lane_access };
        self.access(&IssuedAccess { lane_access, ..*issued }, LoggedAccess::EachLane, traffic)
    }

    /// The fewest that an access takes once its bytes are side by side. They are put at 0, so that it is the same wherever they lay.
    pub fn packed_transactions(
        &mut self,
        issued: &IssuedAccess,
        (addresses, lanes, width): Reach,
        is_local: bool,
    ) -> u64 {
        let lowest = lanes.iter().map(|lane| addresses[lane]).min().unwrap_or(0);
        let layouts = packed(&addresses.map(|address| address.wrapping_sub(lowest)), lanes.0, width, 0);
        let [distinct, by_lane] = layouts.map(|layout| self.transactions(issued, (&layout, lanes, width), is_local));
        distinct.min(by_lane)
    }

    fn transactions(&mut self, issued: &IssuedAccess, (addresses, lanes, width): Reach, is_local: bool) -> u64 {
        let (rule, through_l1) = self.rule_for(issued, is_local);
        match coalesce(rule, addresses, lanes.0, width, through_l1, &mut self.pieces) {
            Counting::PerPiece => self.pieces.len() as u64,
            Counting::PerSector => self.pieces.iter().map(|piece| u64::from(piece.sectors.count_ones())).sum(),
        }
    }

    /// The coalescing rule, and whether the access goes through L1.
    #[inline(always)]
    pub(super) fn rule_for(&self, issued: &Issuer, is_local: bool) -> (Coalescing, bool) {
        let rule = if issued.usage.direction == Direction::Texture { Coalescing::Sectors } else { self.coalescing };
        (rule, issued.uses_cache(is_local) && self.l1.is_some())
    }
}
