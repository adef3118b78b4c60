//! What an instruction asks of its SM beyond an access. Replay does these again, as their outcomes depend on time.

use serde::{Deserialize, Serialize};

use super::TracedLaunch;
use super::step::ADDRESS_LIMIT;

/// More than any chip's shared memory.
const MAX_TRANSFER_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// At once in the block's own memory, and across the network in another's.
    Mbarrier(ClusterAddress, MbarrierChange),
    /// At this offset, once the warp's earlier copies have landed.
    AfterCopies(u32, MbarrierChange),
    /// The warp is suspended unless this holds.
    Await(Condition),
    ClusterArrive,
    /// The warp's part of a `wgmma`.
    Product,
    WarpgroupCommit,
    /// The warp keeps this many registers a thread, and gives the rest to its block.
    ReleaseRegisters(u16),
    Transfer(Box<Transfer>),
    FetchMap(u64),
    DropMap(u64),
}

/// A byte of shared memory in one of a cluster's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterAddress {
    pub rank: u8,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MbarrierChange {
    Init { count: u32 },
    Invalidate,
    Arrive { count: u32, expected_bytes: u32, drops: bool },
    Expect { bytes: u32 },
    Complete { bytes: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// The mbarrier at this offset has ended the phase of this parity. `try_wait` gives up after a while.
    Phase { offset: u32, is_odd: bool, gives_up: bool },
    /// Every warp of the cluster has arrived at its barrier as often as this one has, or has exited.
    ClusterBarrier,
    /// The warpgroup's other warps have committed all of this one's groups but so many.
    Warpgroup { pending: u32 },
    /// The block can give the warp this many registers a thread, which it then takes.
    Registers(u16),
}

/// A bulk copy, as the copy engine sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub kind: TransferKind,
    /// The address of its tensor map.
    pub map: Option<u64>,
    pub rows: Vec<Rows>,
    /// What it counts on an mbarrier.
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TransferKind {
    /// It signals the mbarrier at this offset in each block of a mask of ranks.
    Load {
        mbarrier: u32,
        blocks: u16,
    },
    Store,
    Reduce,
    /// From this block's shared memory to that of the mbarrier's block.
    ToCluster {
        mbarrier: ClusterAddress,
    },
    Prefetch,
}

/// Runs of bytes of one length, evenly spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    /// Of the first in global memory. `None` if they are not there, as when they are outside a tensor.
    pub address: Option<u64>,
    pub bytes: u32,
    pub count: u32,
    pub stride: u64,
}

impl Transfer {
    /// Adds a run of bytes after the others.
    pub fn push(&mut self, address: Option<u64>, bytes: u32) {
        if let Some(last) = self.rows.last_mut().filter(|last| last.bytes == bytes) {
            let stride = match (last.address, address) {
                (None, None) => Some(0),
                (Some(first), Some(next)) if last.count == 1 => next.checked_sub(first),
                (Some(first), Some(next)) => {
                    (next == first + last.stride * u64::from(last.count)).then_some(last.stride)
                }
                _ => None,
            };
            if let Some(stride) = stride {
                (last.stride, last.count) = (stride, last.count + 1);
                return;
            }
        }
        self.rows.push(Rows { address, bytes, count: 1, stride: 0 });
    }

    fn is_possible(&self) -> bool {
        let fits = |rows: &Rows| {
            let last = u128::from(rows.address.unwrap_or(0)) + u128::from(rows.stride) * u128::from(rows.count);
            rows.count > 0 && rows.bytes > 0 && last < ADDRESS_LIMIT.into()
        };
        let bytes = self.rows.iter().map(|rows| u128::from(rows.bytes) * u128::from(rows.count)).sum::<u128>();
        let limit = if self.kind == TransferKind::Prefetch { u32::MAX.into() } else { MAX_TRANSFER_BYTES };
        self.rows.iter().all(fits) && bytes <= limit.into()
    }
}

impl Request {
    /// Whether a warp of this launch could have made it.
    pub(super) fn is_possible(&self, launch: &TracedLaunch) -> bool {
        let is_mbarrier =
            |offset: u32| offset.is_multiple_of(8) && u64::from(offset) + 8 <= launch.reachable_shared_bytes();
        let is_in_cluster = |at: ClusterAddress| u64::from(at.rank) < launch.cluster_blocks() && is_mbarrier(at.offset);
        match *self {
            Request::Mbarrier(at, _) => is_in_cluster(at),
            Request::AfterCopies(offset, _) | Request::Await(Condition::Phase { offset, .. }) => is_mbarrier(offset),
            Request::Transfer(ref transfer) => {
                transfer.is_possible()
                    && match transfer.kind {
                        TransferKind::Load { mbarrier, blocks } => {
                            is_mbarrier(mbarrier)
                                && u64::from(u16::BITS - blocks.leading_zeros()) <= launch.cluster_blocks()
                        }
                        TransferKind::ToCluster { mbarrier } => is_in_cluster(mbarrier),
                        _ => true,
                    }
            }
            _ => true,
        }
    }
}

#[test]
fn evenly_spaced_rows_are_kept_as_one() {
    let mut transfer = Transfer { kind: TransferKind::Store, map: None, rows: Vec::new(), bytes: 0 };
    [Some(64), Some(320), Some(576), Some(1000), None, None].into_iter().for_each(|address| transfer.push(address, 32));
    let rows = |address, count, stride| Rows { address, bytes: 32, count, stride };
    assert_eq!(transfer.rows, [rows(Some(64), 3, 256), rows(Some(1000), 1, 0), rows(None, 2, 0)]);
}
