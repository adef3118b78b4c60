//! Places clusters whole: each block on an SM of its own, and all in one GPC.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::exec::{DecodedKernel, Membership, Seat};
use crate::memory::Cycle;
use crate::timing::BlockStart;

pub struct ClusterPlacer {
    /// The SMs of each GPC.
    gpcs: Vec<Range<usize>>,
    /// Among GPCs with equal room, the first from this one gets the next cluster.
    next_gpc: usize,
    /// For each SM, its free slots and since when each has been.
    free: Vec<BTreeMap<usize, Cycle>>,
    size: [u32; 3],
    grid: [u32; 3],
}

impl ClusterPlacer {
    /// `None` for a launch with no clusters. All slots are free.
    pub fn new(kernel: &DecodedKernel) -> Option<Self> {
        let (size, config) = (kernel.resources.cluster?, kernel.config);
        let of_sms = config.clusters.as_ref()?.gpcs(config.sms);
        let ends =
            of_sms.chunk_by(usize::eq).scan(0, |start, sms| Some(std::mem::replace(start, *start + sms.len())..*start));
        let slots = (0..kernel.resources.occupancy.blocks_per_sm as usize).map(|slot| (slot, Cycle(0)));
        Some(ClusterPlacer {
            gpcs: ends.collect(),
            next_gpc: 0,
            free: vec![slots.collect(); of_sms.len()],
            size,
            grid: kernel.launch.grid,
        })
    }

    /// With only the first SMs, which then count as one GPC.
    pub fn within(mut self, sms: usize) -> Self {
        if sms < self.free.len() {
            self.gpcs = Vec::from_iter(Some(0..sms));
        }
        self
    }

    pub fn blocks(&self) -> u64 {
        self.size.into_iter().map(u64::from).product()
    }

    pub fn vacate(&mut self, sm: usize, slot: usize, at: Cycle) {
        self.free[sm].insert(slot, at);
    }

    /// Takes the emptiest SMs for a cluster, if a GPC has room. Returns each of its blocks with its SM.
    pub fn place(&mut self, cluster: u64) -> Option<Vec<(usize, BlockStart)>> {
        let blocks = self.blocks() as usize;
        let emptiest = |gpc: usize| {
            let mut sms = Vec::from_iter(self.gpcs[gpc].clone().filter(|&sm| !self.free[sm].is_empty()));
            sms.sort_by_key(|&sm| std::cmp::Reverse(self.free[sm].len()));
            Some((gpc, sms.get(..blocks)?.to_vec()))
        };
        let in_turn = (0..self.gpcs.len()).map(|turn| (self.next_gpc + turn) % self.gpcs.len());
        let (gpc, sms) =
            in_turn.filter_map(emptiest).min_by_key(|(_, sms)| std::cmp::Reverse(self.free[sms[blocks - 1]].len()))?;
        self.next_gpc = gpc + 1;
        let slots = Vec::from_iter(sms.iter().filter_map(|&sm| self.free[sm].pop_first()));
        let at = slots.iter().map(|&(_, since)| since).max()?;
        let seat = |rank: usize| Seat {
            sm: sms[rank] as u16,
            slot: slots[rank].0 as u16,
            block: self.block_number(cluster, rank as u64),
        };
        let seats: Arc<[Seat]> = (0..blocks).map(seat).collect();
        let start = |(seat, rank): (&Seat, u8)| {
            let cluster = Some(Membership { rank, seats: seats.clone() });
            (seat.sm.into(), BlockStart { slot: seat.slot.into(), block: seat.block, cluster, at })
        };
        Some(seats.iter().zip(0..).map(start).collect())
    }

    /// Clusters, ranks and blocks are all numbered x first.
    fn block_number(&self, mut cluster: u64, mut rank: u64) -> u64 {
        let (mut number, mut scale) = (0, 1);
        for (size, grid) in self.size.map(u64::from).into_iter().zip(self.grid.map(u64::from)) {
            number += scale * (cluster % (grid / size) * size + rank % size);
            (cluster, rank, scale) = (cluster / (grid / size), rank / size, scale * grid);
        }
        number
    }
}
