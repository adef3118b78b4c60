//! The parts of an SM that hold registers and issue instructions.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegisterFile {
    /// 32-bit registers.
    pub per_sm: u32,
    pub max_per_thread: u32,
    /// A lower cap is raised to this. At least `reserved_per_thread` + 6.
    pub min_cap: u32,
    /// Counted against every thread but holding no value of the program, such as the stack pointer.
    pub reserved_per_thread: u32,
    /// At least 4.
    pub predicates: u32,
    pub allocation: RegisterAllocation,
    /// Allocations round up to this many registers.
    pub allocation_unit: u32,
    /// Warp counts round to a multiple of this when registers are shared out.
    pub warp_granularity: u32,
    pub goal: RegisterGoal,
    /// Register n is in bank n mod `banks`.
    pub banks: u32,
    /// Operands that one bank supplies per cycle.
    pub ports_per_bank: u32,
    /// An instruction holds up those behind it only if its banks cannot give its operands within this many cycles. It
    /// counts only with two banks.
    #[serde(default = "one")]
    pub read_window_cycles: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegisterAllocation {
    PerBlock,
    PerWarp,
}

/// How many registers the compiler aims for when neither a flag nor the kernel sets a cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegisterGoal {
    /// As many as avoid spills.
    NoSpills,
    /// Spill to stay within this many.
    AtMost(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issue {
    pub schedulers: u32,
    pub policy: WarpScheduling,
    /// Between two instructions of one scheduler.
    pub interval_cycles: u32,
    /// From a taken branch, call or return to the warp's next instruction.
    pub taken_branch_cycles: u32,
    /// Where it differs: the same for one that closes no loop, whose target the warp has not just fetched.
    pub forward_branch_cycles: Option<u32>,
    /// Added for each path that a branch or a call through a register leads to.
    #[serde(default)]
    pub indirect_branch_cycles: u32,
    /// From a branch that is not taken to the warp's next instruction.
    pub untaken_branch_cycles: u32,
    /// Added when a warp splits, rejoins or switches between its paths.
    pub path_switch_cycles: u32,
    /// Added to a predicate's latency where it guards an instruction or decides a branch.
    #[serde(default)]
    pub guard_cycles: u32,
    /// Added to a call or a return.
    #[serde(default)]
    pub call_cycles: u32,
    /// How long a fence within the block holds its warp.
    #[serde(default)]
    pub block_fence_cycles: u32,
    /// From the last arrival at a barrier to the release.
    pub barrier_cycles: u32,
    /// The SM's barrier unit takes one arriving warp at a time, this far apart.
    pub barrier_interval_cycles: f64,
    /// Once all have arrived, a warp goes on with arithmetic, and waits for the barrier unit only at anything else.
    #[serde(default)]
    pub defers_barriers: bool,
    /// `None` where the first fetch of an instruction takes no time.
    pub cold_fetch: Option<ColdFetch>,
    /// An SM's, nearest first. With none, what has been fetched once stays at hand.
    #[serde(default)]
    pub instruction_caches: Vec<InstructionCache>,
}

/// What it lacks comes from the next level, as a stream that runs ahead of the warp.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstructionCache {
    /// An instruction takes 16.
    pub bytes: u32,
    /// The time that the stream takes over one instruction.
    pub instruction_cycles: f64,
    /// The wait after a jump to what it lacks, and also how far ahead the stream runs.
    pub miss_cycles: u32,
}

/// The first time that an SM runs through the code, it is fetched as a stream that runs ahead of the warps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColdFetch {
    pub instruction_cycles: f64,
    /// The wait after a jump beyond the stream, and also how far ahead the stream runs.
    pub miss_cycles: u32,
    /// `None` where all of the code comes equally fast.
    pub preload: Option<Preload>,
}

/// A launch brings the start of its code into L2, and the rest comes from DRAM. It counts only with instruction caches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preload {
    pub bytes: u32,
    /// The time that the stream takes over one instruction of the rest.
    pub later_instruction_cycles: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WarpScheduling {
    /// Keep issuing from one warp until it stalls, then take the oldest that is ready.
    GreedyThenOldest,
    /// Keep issuing from one warp until it stalls or yields, then take the oldest block that has a warp ready. A block's
    /// warps take turns.
    GreedyThenOldestBlock,
    /// Take the ready warp that has waited longest.
    RoundRobin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pipe {
    Float,
    /// The part of the float pipe that also multiplies integers: using it occupies both.
    Multiply,
    Integer,
    Double,
    Special,
    Tensor,
    /// Takes an issue slot and nothing else.
    Control,
    /// Queues for the SM's one load-store unit.
    LoadStore,
}

impl Pipe {
    pub const COUNT: usize = Pipe::LoadStore as usize + 1;
}

/// Results per clock, for the whole SM. Each scheduler has an equal share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipes {
    pub float_lanes: u32,
    pub multiply_lanes: u32,
    pub integer_lanes: u32,
    pub double_lanes: u32,
    pub special_lanes: u32,
    /// Multiply-adds of 16-bit values.
    pub tensor_lanes: u32,
}

/// What an operation costs. One that the chip does as a sequence counts as that many instructions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cost {
    pub pipe: Pipe,
    /// From issue until a dependent instruction can issue.
    pub latency_cycles: u32,
    #[serde(default = "one")]
    pub instructions: u32,
    /// How many times it goes through the pipe.
    #[serde(default = "one")]
    pub passes: u32,
    /// Its sequence has a branch to a slow path, so nothing is scheduled across it or issues during it.
    #[serde(default)]
    pub branches: bool,
    /// Registers that its sequence needs besides its operands.
    #[serde(default)]
    pub temporaries: u32,
    /// Another pipe that can do it. The compiler shares such instructions out between the two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alternative_pipe: Option<Pipe>,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operations {
    pub copy: Cost,
    pub int_add: Cost,
    /// Bitwise operations, shifts, selects, minimum and maximum.
    pub logic: Cost,
    /// Where it differs: shifts.
    pub shift: Option<Cost>,
    /// Where it differs: minimum and maximum.
    pub min_max: Option<Cost>,
    /// Where it differs: extracting and inserting bit fields, and sums of absolute differences.
    pub bit_field: Option<Cost>,
    /// Where it differs: widening an integer of 8 or 16 bits.
    pub widen: Option<Cost>,
    pub compare: Cost,
    /// Additions, shifts and comparisons of 64-bit integers.
    pub int64: Cost,
    pub int_multiply_24: Cost,
    pub int_multiply: Cost,
    /// The whole or the high half of a 32 × 32-bit product.
    pub int_multiply_wide: Cost,
    pub int64_multiply: Cost,
    pub int_divide: Cost,
    pub int64_divide: Cost,
    /// Population count, leading zeros and bit reversal.
    pub bit_count: Cost,
    /// Where it differs: bit reversal.
    pub bit_reverse: Option<Cost>,
    pub half: Cost,
    /// Where it differs: from a 16-bit float to f32.
    pub half_to_float: Option<Cost>,
    pub float: Cost,
    /// Correctly rounded division, reciprocal and square root.
    pub float_divide: Cost,
    /// Approximate reciprocal, roots, logarithm, exponential and trigonometry.
    pub special: Cost,
    /// Where it differs: the same without `.ftz`, which takes scaling before and after.
    pub special_subnormal: Option<Cost>,
    pub double: Cost,
    pub double_divide: Cost,
    pub convert: Cost,
    /// Where it differs: from a 32-bit integer to f32.
    pub int_to_float: Option<Cost>,
    /// Where it differs: from f32 to 16-bit floats.
    pub float_to_half: Option<Cost>,
    /// Where it differs: from or to a 64-bit type.
    pub double_convert: Option<Cost>,
    pub special_register: Cost,
    pub shuffle: Cost,
    /// Where it differs: reductions across a warp.
    pub warp_reduce: Option<Cost>,
    pub vote: Cost,
    /// Its passes come from the shape, so `passes` is not used.
    pub matrix_multiply: Cost,
}
