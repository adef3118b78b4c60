//! What a profile holds for pictures and advice: activity over time, timelines, and the addresses of single requests.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Stall;

/// What pictures and advice need of a launch, beyond its instructions' counters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Views {
    /// The chip's work over time, in order and with no gaps. The fixed cost of a launch is left out.
    pub activity: Vec<Interval>,
    /// For each number of threads in a block, the occupancy in percent had only that been different.
    pub occupancy_by_block_size: Vec<(u32, f64)>,
    /// The same for each number of registers in a thread.
    pub occupancy_by_registers: Vec<(u32, f64)>,
    /// Single-precision additions and multiplications, summed over lanes. A fused multiply-add is two.
    pub single_operations: u64,
    /// The same in double precision.
    pub double_operations: u64,
    /// The shared memory that a block asks for, before the chip adds its own.
    pub shared_bytes: u64,
    /// The size of the kernel's parameters.
    pub parameter_bytes: u32,
    /// The barriers that a block takes.
    pub barriers: u32,
    /// One for each SM whose timeline was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timelines: Vec<Timeline>,
}

/// The whole chip's work in some of a launch's cycles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    /// Those cycles.
    pub cycles: Range<u64>,
    /// The share of the schedulers' cycles in which they issued.
    pub issue_percent: f64,
    /// The share of the warp slots that were filled at the end of the interval.
    pub occupancy_percent: f64,
    /// Moved between the SMs and L2.
    pub l2_bytes: u64,
    /// Read from DRAM and written to it.
    pub dram_bytes: u64,
}

/// One request of an instruction, of the shape that cost the instruction the most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    /// How its addresses go from lane to lane.
    pub shape: Shape,
    /// `None` for an idle lane. Local memory is as DRAM holds it, with the lanes' words interleaved.
    pub addresses: [Option<u64>; 32],
    /// Bytes per lane.
    pub width: u32,
    /// The transactions that it took.
    pub transactions: u64,
    /// What the same bytes would take in order and aligned, or with no bank conflict.
    pub ideal_transactions: u64,
}

/// How addresses go from lane to lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// All active lanes have one address, or only one lane is active.
    OneAddress,
    /// Each lane's bytes follow those of the lane before.
    Consecutive,
    /// Consecutive bytes, but not in the order of the lanes.
    Permuted,
    /// Each lane is this many bytes from the lane before.
    Strided(i64),
    /// Rows of lanes, as a block narrower than a warp makes.
    Rows {
        /// The lanes in a row.
        lanes: u32,
        /// The bytes from one lane to the next.
        stride: i64,
        /// The bytes from one row to the next.
        row_stride: i64,
    },
    /// None of the others.
    #[default]
    Scattered,
}

/// What one SM's blocks and warps did, and when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The SM's number.
    pub sm: u32,
    /// What it did.
    pub spans: Vec<Span>,
    /// The cycle from which spans were left out, as there were too many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_at: Option<u64>,
}

/// Something that lasted for some cycles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// Those cycles.
    pub cycles: Range<u64>,
    /// What lasted.
    pub subject: Subject,
}

/// What a span of a timeline shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A block was resident.
    Block {
        /// The SM's block slot.
        slot: u32,
        /// The block's number in the grid, x first.
        number: u64,
    },
    /// A warp was resident.
    Warp {
        /// The SM's warp slot.
        warp: u32,
        /// The number of the warp's block.
        block: u64,
    },
    /// A warp issued, or waited.
    Stall {
        /// The SM's warp slot.
        warp: u32,
        /// The instruction that the cycles are charged to, as a place in the profile's list.
        instruction: u32,
        /// What the warp was doing.
        reason: Stall,
    },
    /// A warp's access was under way.
    Request {
        /// The SM's warp slot.
        warp: u32,
        /// The instruction, as a place in the profile's list.
        instruction: u32,
        /// The transactions that the access took.
        transactions: u64,
    },
}
