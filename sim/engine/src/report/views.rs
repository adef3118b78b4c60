//! What a profile holds for pictures and advice: activity over time, timelines, and the addresses of single requests.

use std::ops::Range;

use gpusim_arch::config::{BankRule, Config};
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
    /// What pictures need of the config. Reports of release 0.1.0 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chip: Option<Chip>,
    /// A hash of the module's text, which tells whether a PTX file is the one that the lines are of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ptx_hash: Option<String>,
}

/// The whole chip's peak rates, and the layout of its shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chip {
    /// The SMs' clock.
    pub clock_mhz: f64,
    /// The most that the schedulers can issue.
    pub warp_instructions_per_cycle: f64,
    /// In single precision. A fused multiply-add is two.
    pub single_operations_per_cycle: f64,
    /// The same in double precision.
    pub double_operations_per_cycle: f64,
    /// Absent on a chip with no L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l2_gb_per_s: Option<f64>,
    /// DRAM's peak.
    pub dram_gb_per_s: f64,
    /// The banks of shared memory.
    pub shared_banks: SharedBanks,
}

/// How shared memory is divided into banks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SharedBanks {
    /// How many there are.
    pub banks: u32,
    /// What one bank gives in a pass.
    pub bank_bytes: u32,
    /// Consecutive words of this size are in consecutive banks.
    pub word_bytes: u32,
    /// Whether each half of a warp is served on its own.
    pub serves_half_warps: bool,
}

impl Chip {
    pub(crate) fn of(config: &Config) -> Self {
        const SECTOR_BYTES: f64 = 32.0;
        let (sms, shared) = (f64::from(config.sms), &config.shared);
        let l2_bytes_per_cycle = config.l2.as_ref().map(|l2| f64::from(l2.slices) * SECTOR_BYTES / l2.sector_cycles);
        Chip {
            clock_mhz: config.clock_mhz,
            warp_instructions_per_cycle: sms * f64::from(config.issue.schedulers)
                / f64::from(config.issue.interval_cycles),
            single_operations_per_cycle: sms * 2.0 * f64::from(config.pipes.float_lanes),
            double_operations_per_cycle: sms * 2.0 * f64::from(config.pipes.double_lanes),
            l2_gb_per_s: l2_bytes_per_cycle.map(|bytes| bytes * config.clock_mhz / 1000.0),
            dram_gb_per_s: config.dram.peak_gb_per_s,
            shared_banks: SharedBanks {
                banks: shared.banks,
                bank_bytes: shared.bank_rule.bank_bytes(),
                word_bytes: if shared.bank_rule == BankRule::WideBanksOfEightBytes { 8 } else { 4 },
                serves_half_warps: shared.bank_rule == BankRule::SingleBroadcast,
            },
        }
    }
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
