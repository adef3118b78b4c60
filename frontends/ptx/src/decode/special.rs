//! The names of special registers.

use gpusim_ir::{Axis, Special};

/// Those with `.x`, `.y` and `.z`.
pub fn vector(name: &str) -> Option<fn(Axis) -> Special> {
    Some(match name {
        "%tid" => Special::ThreadIndex,
        "%ntid" => Special::BlockSize,
        "%ctaid" => Special::BlockIndex,
        "%nctaid" => Special::GridSize,
        "%clusterid" => Special::ClusterIndex,
        "%nclusterid" => Special::Clusters,
        "%cluster_ctaid" => Special::BlockInCluster,
        "%cluster_nctaid" => Special::ClusterSize,
        _ => return None,
    })
}

pub fn scalar(name: &str) -> Option<Special> {
    Some(match name {
        "%laneid" => Special::Lane,
        "%warpid" => Special::WarpSlot,
        "%nwarpid" => Special::WarpSlots,
        "%smid" => Special::Sm,
        "%nsmid" => Special::Sms,
        "%cluster_ctarank" => Special::ClusterRank,
        "%cluster_nctarank" => Special::ClusterBlocks,
        "%gridid" => Special::GridId,
        "%lanemask_eq" => Special::LanemaskEq,
        "%lanemask_lt" => Special::LanemaskLt,
        "%lanemask_le" => Special::LanemaskLe,
        "%lanemask_gt" => Special::LanemaskGt,
        "%lanemask_ge" => Special::LanemaskGe,
        "%clock" => Special::Clock,
        "%clock_hi" => Special::ClockHigh,
        "%clock64" => Special::Clock64,
        "%globaltimer" => Special::GlobalTimer,
        "%globaltimer_lo" => Special::GlobalTimerLow,
        "%globaltimer_hi" => Special::GlobalTimerHigh,
        "%dynamic_smem_size" => Special::DynamicSharedBytes,
        "%reserved_smem_offset_1" => Special::ReservedShared,
        "%total_smem_size" => Special::TotalSharedBytes,
        "%blockslot" => Special::BlockSlot,
        "%nblockslots" => Special::BlockSlots,
        "%dynamic_block_size" => Special::DynamicBlockBytes,
        "%dynamic_local_size" => Special::DynamicLocalBytes,
        _ => Special::Environment(name.strip_prefix("%envreg")?.parse().ok().filter(|&index| index < 32)?),
    })
}

/// Whether the ISA has this register but gpusim does not.
pub fn is_unsupported(name: &str) -> bool {
    let counter = name.strip_prefix("%pm").map(|rest| rest.trim_end_matches("_64"));
    matches!(name, "%aggr_smem_size" | "%current_graph_exec")
        || name.starts_with("%reserved_smem_offset_")
        || counter.is_some_and(|index| index.parse::<u8>().is_ok_and(|index| index < 8))
}
