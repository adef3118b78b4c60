//! Which clusters a launch may have, and how many of them a chip holds.

use crate::LaunchShape;
use crate::config::Config;
use gpusim_ir::LaunchBounds;
use gpusim_ir::diagnostic::{Code, Diagnostic, Setting};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClusterError {
    #[error("the launch has clusters, which {config} lacks; sm_90 has them")]
    Lacking { config: String },
    #[error("the kernel's .explicitcluster requires a launch with clusters")]
    Required,
    #[error("the cluster is {}, but the kernel's .reqnctapercluster requires {}", shape(.cluster), shape(.required))]
    RequiredSize { cluster: [u32; 3], required: [u32; 3] },
    #[error("the cluster's size in {axis} is {size}, which does not divide the grid's {grid}")]
    Indivisible { axis: char, size: u32, grid: u32 },
    #[error("the cluster has {blocks} blocks, but the kernel's .maxclusterrank allows at most {limit}")]
    MaxRank { blocks: u64, limit: u32 },
    #[error("the cluster has {blocks} blocks, but {config} allows at most {limit}")]
    TooLarge { config: String, blocks: u64, limit: u32 },
}

impl ClusterError {
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            ClusterError::Lacking { .. } => Code::ChipLacks.error(self).hint_with(Setting::Config, "sm_90", "use {}"),
            ClusterError::Required => Code::LaunchShape.error(self).hint(Setting::Cluster, "{} gives their size"),
            _ => Code::LaunchShape.error(self),
        }
    }
}

fn shape([x, y, z]: &[u32; 3]) -> String {
    format!("{x},{y},{z}")
}

/// The size of a launch's clusters, if it has any.
pub fn cluster_of(launch: &LaunchShape, bounds: &LaunchBounds) -> Option<[u32; 3]> {
    launch.cluster.or(bounds.required_cluster)
}

pub fn blocks_in(cluster: [u32; 3]) -> u64 {
    cluster.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// A cluster's blocks are on different SMs of one GPC.
pub fn max_cluster_blocks(config: &Config) -> u32 {
    let most = |clusters: &crate::config::BlockClusters| clusters.max_blocks.min(gpc_sizes(config).max().unwrap_or(0));
    config.clusters.as_ref().map_or(1, most)
}

/// How many clusters of so many blocks the chip holds at once.
pub fn resident_clusters(config: &Config, blocks: u32, blocks_per_sm: u32) -> u32 {
    gpc_sizes(config).filter(|&sms| sms >= blocks).map(|sms| sms * blocks_per_sm / blocks.max(1)).sum()
}

fn gpc_sizes(config: &Config) -> impl Iterator<Item = u32> {
    let gpcs = config.clusters.as_ref().map(|clusters| clusters.gpcs(config.sms)).unwrap_or_default();
    let mut sizes = vec![0; gpcs.iter().max().map_or(0, |last| last + 1)];
    gpcs.into_iter().for_each(|gpc| sizes[gpc] += 1);
    sizes.into_iter()
}

pub(super) fn check(config: &Config, launch: &LaunchShape, bounds: &LaunchBounds) -> Result<(), ClusterError> {
    let Some(cluster) = cluster_of(launch, bounds) else {
        return if bounds.needs_clusters { Err(ClusterError::Required) } else { Ok(()) };
    };
    if let Some(required) = bounds.required_cluster.filter(|&required| required != cluster) {
        return Err(ClusterError::RequiredSize { cluster, required });
    }
    let (name, blocks) = (config.name.clone(), blocks_in(cluster));
    if config.clusters.is_none() && blocks != 1 {
        return Err(ClusterError::Lacking { config: name });
    }
    for ((axis, size), grid) in ['x', 'y', 'z'].into_iter().zip(cluster).zip(launch.grid) {
        if size == 0 || !grid.is_multiple_of(size) {
            return Err(ClusterError::Indivisible { axis, size, grid });
        }
    }
    match (bounds.max_cluster_blocks, max_cluster_blocks(config)) {
        (Some(limit), _) if blocks > limit.into() => Err(ClusterError::MaxRank { blocks, limit }),
        (_, limit) if blocks > limit.into() => Err(ClusterError::TooLarge { config: name, blocks, limit }),
        _ => Ok(()),
    }
}
