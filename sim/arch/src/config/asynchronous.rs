//! The units that work beside an SM's warps, and the network between the blocks of a cluster.

use serde::{Deserialize, Serialize};

/// `mbarrier.try_wait` suspends a warp, which then looks again at intervals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuspendedWaits {
    pub interval_cycles: u32,
    /// It gives up after this long.
    pub timeout_cycles: u32,
}

/// Each SM's engine for bulk and tensor copies. It works on one copy at a time, and goes past L1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyEngine {
    /// How long a copy holds the warp that issues it.
    pub issue_cycles: u32,
    /// From a copy's issue to its first request.
    pub latency_cycles: u32,
    /// A request is for the part of one row that lies in one line.
    pub request_cycles: f64,
    pub requests_in_flight: u32,
    /// How many tensor maps it keeps.
    pub cached_maps: u32,
    /// Added to a copy whose map is not among those.
    pub map_miss_cycles: u32,
}

/// The tensor cores as `wgmma` uses them: all four of an SM on one product, with operands read from shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warpgroups {
    /// Multiply-adds of 16-bit values per clock, for the whole SM.
    pub lanes: u32,
    /// The least that a product takes.
    pub min_cycles: u32,
    /// From a product's end until a warp that waits for it goes on.
    pub latency_cycles: u32,
    /// A warp stalls while more than this many of its products have not started.
    pub queued_products: u32,
}

/// Blocks that run at once on SMs of one GPC, and reach one another's shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockClusters {
    /// The SMs in each GPC. A chip with more SMs than these has more GPCs, of the same sizes again.
    pub gpc_sms: Vec<u32>,
    pub max_blocks: u32,
    /// A program must opt in to more than these.
    pub portable_blocks: u32,
    /// The most that an SM holds in a launch with clusters.
    pub blocks_per_sm: u32,
    /// From one SM to another, one way.
    pub latency_cycles: u32,
    /// An SM sends, and receives, one flit of 32 bytes in this time.
    pub flit_cycles: f64,
    /// What a fence beyond the block takes longer in a launch with clusters.
    pub fence_cycles: u32,
}

impl BlockClusters {
    /// The GPC of each SM.
    pub fn gpcs(&self, sms: u32) -> Vec<usize> {
        let sizes = self.gpc_sms.iter().cycle().enumerate();
        sizes.flat_map(|(gpc, &size)| std::iter::repeat_n(gpc, size as usize)).take(sms as usize).collect()
    }
}
