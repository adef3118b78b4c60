//! The parts of a report that follow from a config and its rules. The field names are the JSON names.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

pub use gpusim_ir::Registers;
use serde::{Deserialize, Serialize};

/// What the config's predictions have been compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckedAgainst {
    /// Recordings of the real card.
    Card,
    /// Published measurements of the card.
    PublishedFigures,
    /// No measurement.
    Nothing,
}

/// What an SM's limits allow, however small the grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// Resident blocks that the SM's limits allow; 0 where the launch does not fit.
    pub blocks_per_sm: u32,
    /// The warps of those blocks.
    pub warps_per_sm: u32,
    /// The SM's warp slots.
    pub max_warps_per_sm: u32,
    /// The share of those slots that the warps fill.
    pub percent: f64,
    /// Why no more blocks fit.
    pub limiter: Limiter,
    /// Static, dynamic and reserved, rounded up as the chip allocates it.
    pub shared_bytes_per_block: u64,
    /// The SM's shared memory for this launch.
    pub carveout_bytes: u32,
    /// The grid's blocks over those that the whole chip holds at once.
    pub waves: f64,
    /// Where the kernel spills although the chip has the registers: the blocks that would fit had it kept them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocks_per_sm_without_spills: Option<u32>,
}

/// The limit that allows the fewest resident blocks. Of equal ones, the first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limiter {
    /// The SM's warp slots.
    Warps,
    /// The SM's block slots.
    Blocks,
    /// The register file.
    Registers,
    /// The carve-out.
    SharedMemory,
    /// The SM's barriers, of which a block takes all up to the highest that it names.
    Barriers,
}
