//! The hardware's counting rules, as pure functions: coalescing, bank conflicts, occupancy and launch limits.

mod banks;
mod clusters;
mod coalescing;
mod lanes;
mod limits;
mod occupancy;
#[cfg(test)]
mod tests;

pub use banks::{Passes, SharedAccess, bank_passes, bank_period};
pub use clusters::{ClusterError, blocks_in, cluster_of, max_cluster_blocks, resident_clusters};
pub use coalescing::{Counting, Piece, coalesce, split_range};
pub use lanes::distinct_addresses;
pub use limits::{LimitError, Size, check_launch, check_static_shared};
pub use occupancy::{Demand, occupancy, register_cap_for, unused_shared_bytes};
