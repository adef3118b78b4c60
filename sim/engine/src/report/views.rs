//! What a profile holds for pictures and advice. None of it is in the JSON, or a promise.

use std::ops::Range;

use super::Stall;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Views {
    /// In order, with no gaps. The fixed cost of a launch is left out.
    pub activity: Vec<Interval>,
    /// Occupancy in percent, had only this been different.
    pub occupancy_by_block_size: Vec<(u32, f64)>,
    pub occupancy_by_registers: Vec<(u32, f64)>,
    /// Of the float and the double pipe. A fused multiply-add is two.
    pub single_operations: u64,
    pub double_operations: u64,
    /// What a block asks for of shared memory, before the chip adds to it.
    pub shared_bytes: u64,
    pub parameter_bytes: u32,
    pub barriers: u32,
    pub timelines: Vec<Timeline>,
}

/// The whole chip's work in some of a launch's cycles.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    pub cycles: Range<u64>,
    pub issue_percent: f64,
    /// At its end.
    pub occupancy_percent: f64,
    /// Between the SMs and L2.
    pub l2_bytes: u64,
    pub dram_bytes: u64,
}

/// One request of an instruction, of the shape that cost it the most.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub shape: Shape,
    /// `None` for an idle lane. Local memory is as DRAM holds it, with the lanes' words interleaved.
    pub addresses: [Option<u64>; 32],
    /// Bytes per lane.
    pub width: u32,
    pub transactions: u64,
    pub ideal_transactions: u64,
}

/// How addresses go from lane to lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// Perhaps of a single lane.
    OneAddress,
    Consecutive,
    /// Consecutive bytes, but not in the order of the lanes.
    Permuted,
    Strided(i64),
    /// Rows of lanes, as a block narrower than a warp makes.
    Rows {
        lanes: u32,
        stride: i64,
        row_stride: i64,
    },
    #[default]
    Scattered,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub sm: u32,
    pub spans: Vec<Span>,
    /// The cycle from which spans were left out, as there were too many.
    pub cut_at: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub cycles: Range<u64>,
    pub subject: Subject,
}

/// A `warp` is a slot of the SM, and an `instruction` a place in the profile's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Block { slot: u32, number: u64 },
    Warp { warp: u32, block: u64 },
    Stall { warp: u32, instruction: u32, reason: Stall },
    Request { warp: u32, instruction: u32, transactions: u64 },
}
