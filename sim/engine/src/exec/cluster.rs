//! The blocks of a cluster: where they are, how shared addresses name them, and their barrier.

use std::sync::Arc;

use super::kernel::DecodedKernel;
use super::requests::{Sender, Signal, SignalKind};
use super::state::{Block, Core, Status};
use gpusim_ir::address_map::{HOPPER_RANK_SHIFT, MAPPED_RANK_SHIFT, MAPPED_SHARED, MAX_CLUSTER_BLOCKS};
use gpusim_ir::trace::ClusterAddress;

/// Where a block runs. The slot may hold a later block by the time that something arrives there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub sm: u16,
    pub slot: u16,
    pub block: u64,
}

#[derive(Clone, Debug)]
pub struct Membership {
    pub rank: u8,
    /// By rank.
    pub seats: Arc<[Seat]>,
}

/// An address in a cluster as one word, which is how accesses and traces keep it.
pub fn packed(ClusterAddress { rank, offset }: ClusterAddress) -> u32 {
    u32::from(rank) << HOPPER_RANK_SHIFT | offset
}

pub fn unpacked(word: u32) -> ClusterAddress {
    ClusterAddress { rank: (word >> HOPPER_RANK_SHIFT) as u8, offset: word % (1 << HOPPER_RANK_SHIFT) }
}

impl Block {
    pub fn rank(&self) -> u8 {
        self.cluster.as_ref().map_or(0, |cluster| cluster.rank)
    }

    pub fn cluster_blocks(&self) -> usize {
        self.cluster.as_ref().map_or(1, |cluster| cluster.seats.len())
    }

    /// The block and the byte that an address of shared memory names. Neither need exist.
    pub(super) fn cluster_address(&self, address: u32, kernel: &DecodedKernel) -> ClusterAddress {
        let is_mapped = address / MAPPED_SHARED == 1 && u64::from(address) >= kernel.resources.shared_bytes;
        match kernel.program.assembled {
            Some(_) if self.cluster.is_some() => unpacked(address),
            None if is_mapped => ClusterAddress {
                rank: ((address >> MAPPED_RANK_SHIFT) % MAX_CLUSTER_BLOCKS) as u8,
                offset: address % (1 << MAPPED_RANK_SHIFT),
            },
            _ => ClusterAddress { rank: self.rank(), offset: address },
        }
    }
}

impl Core {
    /// For a block that has just started.
    pub fn join_cluster(&mut self, slot: usize, cluster: Membership, kernel: &DecodedKernel) {
        let block = &mut self.blocks[slot];
        if kernel.program.assembled.is_some() {
            block.rank_bits = packed(ClusterAddress { rank: cluster.rank, offset: 0 });
        } else if kernel.program.has_ranked_addresses {
            block.rank_bits |= u32::from(cluster.rank) << MAPPED_RANK_SHIFT;
        }
        (block.cluster, block.has_cluster_barrier) = (Some(cluster), true);
    }

    /// Of the block with this rank in the cluster of the block in this slot.
    pub fn seat(&self, slot: usize, rank: u8) -> Seat {
        let block = &self.blocks[slot];
        let own = Seat { sm: self.id as u16, slot: slot as u16, block: block.number };
        block.cluster.as_ref().map_or(own, |cluster| cluster.seats[usize::from(rank)])
    }

    /// The block with its shared memory, unless it has exited.
    pub(super) fn block_in(&mut self, seat: Seat, kernel: &DecodedKernel) -> Option<&mut Block> {
        let block = self.blocks.get_mut(usize::from(seat.slot));
        let block = block.filter(|block| block.number == seat.block && block.live_warps > 0)?;
        block.provide_shared(kernel);
        Some(block)
    }

    /// Tells the cluster if the last of a block's warps has arrived at its barrier, or has exited.
    pub(super) fn announce_arrivals(&mut self, slot: usize, kernel: &DecodedKernel) {
        let live = self.warps[self.warps_of(slot, kernel)].iter().filter(|warp| warp.status != Status::Finished);
        let count = live.map(|warp| warp.waits.cluster_arrivals).min().unwrap_or(u32::MAX);
        let block = &mut self.blocks[slot];
        if std::mem::replace(&mut block.announced_arrivals, count) != count {
            let kind = SignalKind::Arrivals { rank: block.rank(), count };
            for rank in 0..block.cluster_blocks() as u8 {
                self.outbox.push(Signal { to: self.seat(slot, rank), kind, sender: Sender::default() });
            }
        }
    }

    /// The blocks that a warp would wait for at the cluster's barrier.
    pub(super) fn absent_ranks(&self, warp: usize) -> impl Iterator<Item = usize> {
        let (block, arrivals) = (&self.blocks[self.warps[warp].block], self.warps[warp].waits.cluster_arrivals);
        (0..block.cluster_blocks()).filter(move |&rank| block.cluster_arrivals[rank] < arrivals)
    }
}
