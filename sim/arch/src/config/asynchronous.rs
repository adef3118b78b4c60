//! The units that work beside an SM's warps, and the network between the blocks of a cluster.

use serde::{Deserialize, Serialize};

/// `mbarrier.try_wait` suspends a warp.
///
/// Without this, a wait for an mbarrier only polls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuspendedWaits {
    /// How often it looks again.
    pub interval_cycles: u32,
    /// When it gives up.
    pub timeout_cycles: u32,
}

/// Each SM's engine for bulk and tensor copies, which need it.
///
/// It works on one copy at a time, and goes past L1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyEngine {
    /// How long a copy holds its warp.
    pub issue_cycles: u32,
    /// Until its first request.
    pub latency_cycles: u32,
    /// The time per line of each row.
    ///
    /// A request is for the part of one row that lies in one line.
    pub request_cycles: f64,
    /// The most lines awaited.
    pub requests_in_flight: u32,
    /// The tensor maps that it keeps.
    pub cached_maps: u32,
    /// Added for any other map.
    pub map_miss_cycles: u32,
}

/// The tensor cores as `wgmma` needs them.
///
/// All four of an SM work on one product, with operands read from shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warpgroups {
    /// The SM's 16-bit multiply-adds per clock.
    pub lanes: u32,
    /// The least that a product takes.
    pub min_cycles: u32,
    /// From its end until a waiting warp goes on.
    pub latency_cycles: u32,
    /// The most unstarted products before a warp stalls.
    pub queued_products: u32,
}

/// Clusters of blocks, which a launch with `--cluster` needs.
///
/// A cluster's blocks run at once on SMs of one GPC, and reach one another's shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockClusters {
    /// The SMs of each GPC, repeated as needed.
    pub gpc_sms: Vec<u32>,
    /// The largest cluster.
    pub max_blocks: u32,
    /// The largest without opting in.
    pub portable_blocks: u32,
    /// The most resident in a launch with clusters.
    pub blocks_per_sm: u32,
    /// From one SM to another.
    ///
    /// That is one way.
    pub latency_cycles: u32,
    /// The time to send or receive 32 bytes.
    pub flit_cycles: f64,
    /// Added to such a launch's fences beyond the block.
    pub fence_cycles: u32,
}

impl BlockClusters {
    /// The GPC of each SM.
    pub fn gpcs(&self, sms: u32) -> Vec<usize> {
        let sizes = self.gpc_sms.iter().cycle().enumerate();
        sizes.flat_map(|(gpc, &size)| std::iter::repeat_n(gpc, size as usize)).take(sms as usize).collect()
    }
}
