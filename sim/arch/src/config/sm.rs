//! The parts of an SM that hold registers and issue instructions.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegisterFile {
    /// The file's 32-bit registers.
    pub per_sm: u32,
    /// The most that a thread can name.
    pub max_per_thread: u32,
    /// A lower cap is raised to this.
    ///
    /// It is at least `reserved_per_thread` + 6.
    pub min_cap: u32,
    /// Those that hold no value of the program.
    ///
    /// They count against every thread. The stack pointer is one.
    pub reserved_per_thread: u32,
    /// Predicate registers per thread.
    ///
    /// There are from 4 to 32.
    pub predicates: u32,
    /// How registers are shared out.
    pub allocation: RegisterAllocation,
    /// Allocations round up to this.
    pub allocation_unit: u32,
    /// Warp counts round to a multiple of this.
    pub warp_granularity: u32,
    pub goal: RegisterGoal,
    /// Register n is in bank n mod `banks`.
    pub banks: u32,
    /// Operands that a bank supplies per cycle.
    pub ports_per_bank: u32,
    /// How long operands may take before issue stalls.
    ///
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

/// What the compiler aims for where nothing sets a cap.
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
    /// Warp schedulers per SM.
    pub schedulers: u32,
    /// Which warp issues next.
    pub policy: WarpScheduling,
    /// Between two instructions of one scheduler.
    pub interval_cycles: u32,
    /// From a taken branch, call or return to the next instruction.
    pub taken_branch_cycles: u32,
    /// The same where it closes no loop.
    ///
    /// The warp has not just fetched the target of such a branch.
    pub forward_branch_cycles: Option<u32>,
    /// Added for each target of a branch through a register.
    ///
    /// The same goes for a call through one.
    #[serde(default)]
    pub indirect_branch_cycles: u32,
    /// For how long a warp is held when it restores a convergence barrier, as a function that calls another does.
    #[serde(default)]
    pub barrier_restore_cycles: u32,
    /// From an untaken branch to the next instruction.
    pub untaken_branch_cycles: u32,
    /// Added when a warp splits, rejoins or switches paths.
    pub path_switch_cycles: u32,
    /// Added to a predicate's latency for guards and branches.
    #[serde(default)]
    pub guard_cycles: u32,
    /// Added to a call or a return.
    #[serde(default)]
    pub call_cycles: u32,
    /// The time of a fence within the block.
    #[serde(default)]
    pub block_fence_cycles: u32,
    /// From a barrier's last arrival to its release.
    pub barrier_cycles: u32,
    /// Between two arrivals at a barrier.
    ///
    /// The SM's barrier unit takes one arriving warp at a time.
    pub barrier_interval_cycles: f64,
    /// Arithmetic may go on before the release.
    ///
    /// Once all have arrived, a warp waits for the barrier unit only at anything else.
    #[serde(default)]
    pub defers_barriers: bool,
    pub cold_fetch: Option<ColdFetch>,
    /// Up to four, nearest first.
    ///
    /// They are each SM's own. With none, what has been fetched once stays at hand.
    #[serde(default)]
    pub instruction_caches: Vec<InstructionCache>,
}

/// What it lacks comes from the next level, as a stream that runs ahead of the warp.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstructionCache {
    /// The size, at 16 an instruction.
    pub bytes: u32,
    /// The time to refill one instruction.
    pub instruction_cycles: f64,
    /// The wait after a jump to what it lacks.
    ///
    /// It is also how far ahead the stream runs.
    pub miss_cycles: u32,
}

/// An SM's first pass fetches code as a stream.
///
/// The stream runs ahead of the warps. Without this, the first fetch of an instruction takes no time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColdFetch {
    /// The time per instruction.
    pub instruction_cycles: f64,
    /// The wait after a jump beyond the stream.
    ///
    /// It is also how far ahead the stream runs.
    pub miss_cycles: u32,
    pub preload: Option<Preload>,
}

/// A launch brings its code's start into L2.
///
/// The rest comes from DRAM. It counts only for code that outgrows the nearest instruction cache. Without it, all of
/// the code comes equally fast.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preload {
    /// How much it brings.
    pub bytes: u32,
    /// The time per instruction of the rest.
    pub later_instruction_cycles: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WarpScheduling {
    /// One warp until it stalls, then the oldest that is ready.
    GreedyThenOldest,
    /// One warp until it stalls or yields, then the oldest ready block.
    ///
    /// A block's warps take turns.
    GreedyThenOldestBlock,
    /// The ready warp that has waited longest.
    RoundRobin,
}

/// Pipes work in parallel.
///
/// So on a chip whose cores do both integer and float work, the integer operations name `Float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pipe {
    Float,
    /// The part of `Float` that multiplies integers. Using it occupies both.
    Multiply,
    Integer,
    Double,
    Special,
    Tensor,
    /// Takes only an issue slot.
    Control,
    /// Queues for the load-store unit.
    LoadStore,
}

impl Pipe {
    pub const COUNT: usize = Pipe::LoadStore as usize + 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipes {
    /// The pipe's results per clock, which an SM's schedulers share equally.
    pub float_lanes: u32,
    /// The pipe's results per clock, which an SM's schedulers share equally.
    pub multiply_lanes: u32,
    /// The pipe's results per clock, which an SM's schedulers share equally.
    pub integer_lanes: u32,
    /// The pipe's results per clock, which an SM's schedulers share equally.
    pub double_lanes: u32,
    /// The pipe's results per clock, which an SM's schedulers share equally.
    pub special_lanes: u32,
    /// The same in multiply-adds of 16-bit values.
    pub tensor_lanes: u32,
}

/// An operation's cost, such as `(pipe: Multiply, latency_cycles: 80, passes: 4)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cost {
    /// Where it runs.
    pub pipe: Pipe,
    /// Its latency.
    ///
    /// That is from issue until a dependent instruction can issue.
    pub latency_cycles: u32,
    /// The length of the chip's sequence for it.
    #[serde(default = "one")]
    pub instructions: u32,
    /// How often it goes through the pipe.
    #[serde(default = "one")]
    pub passes: u32,
    /// The sequence branches to a slow path.
    ///
    /// So nothing is scheduled across it or issues during it.
    #[serde(default)]
    pub branches: bool,
    /// Registers that the sequence needs for itself.
    #[serde(default)]
    pub temporaries: u32,
    /// Another pipe that shares the work.
    ///
    /// The compiler shares such instructions out between the two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alternative_pipe: Option<Pipe>,
}

fn one() -> u32 {
    1
}

/// An optional cost takes the place of a more general one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operations {
    /// Moves.
    pub copy: Cost,
    /// Integer addition and subtraction.
    pub int_add: Cost,
    /// Bitwise operations, shifts, selects, minimum and maximum.
    pub logic: Cost,
    /// Those parts of `logic`.
    pub shift: Option<Cost>,
    /// Those parts of `logic`.
    pub min_max: Option<Cost>,
    /// `bfe`, `bfi` and `sad`.
    ///
    /// These extract and insert bit fields, and sum absolute differences. Without it they cost as `logic`.
    pub bit_field: Option<Cost>,
    /// Widening an integer of 8 or 16 bits.
    ///
    /// Without it, that costs as `logic`.
    pub widen: Option<Cost>,
    /// Comparisons.
    pub compare: Cost,
    /// 64-bit additions, shifts and comparisons.
    pub int64: Cost,
    /// Products of 24 and 32 bits.
    pub int_multiply_24: Cost,
    /// Products of 24 and 32 bits.
    pub int_multiply: Cost,
    /// A 32-bit product's whole or high half.
    pub int_multiply_wide: Cost,
    /// Products of 64 bits.
    pub int64_multiply: Cost,
    /// Division and remainder.
    pub int_divide: Cost,
    /// Division and remainder.
    pub int64_divide: Cost,
    /// Population count, leading zeros and bit reversal.
    pub bit_count: Cost,
    /// That part of `bit_count`.
    pub bit_reverse: Option<Cost>,
    /// Arithmetic on 16-bit floats.
    pub half: Cost,
    /// Converting them to `f32`.
    ///
    /// Without it, that costs as `half`.
    pub half_to_float: Option<Cost>,
    /// Arithmetic on `f32`.
    pub float: Cost,
    /// Correctly rounded division, reciprocal and square root.
    pub float_divide: Cost,
    /// Approximate reciprocal, roots, logarithm, exponential and trigonometry.
    pub special: Cost,
    /// The same without `.ftz`.
    ///
    /// That takes scaling before and after.
    pub special_subnormal: Option<Cost>,
    /// Arithmetic on `f64`.
    pub double: Cost,
    /// Its division, reciprocal and square root.
    pub double_divide: Cost,
    /// Conversions.
    pub convert: Cost,
    /// From a 32-bit integer to `f32`.
    ///
    /// Without it, that costs as `convert`.
    pub int_to_float: Option<Cost>,
    /// From `f32` to 16-bit floats.
    ///
    /// Without it, that costs as `convert`.
    pub float_to_half: Option<Cost>,
    /// From or to a 64-bit type.
    ///
    /// Without it, that costs as `convert`.
    pub double_convert: Option<Cost>,
    /// Reading `%tid` and its like.
    pub special_register: Cost,
    /// Exchanges within a warp.
    pub shuffle: Cost,
    /// Reductions across a warp.
    ///
    /// Without it, `redux` costs as `shuffle`.
    pub warp_reduce: Option<Cost>,
    /// Votes within a warp.
    pub vote: Cost,
    /// Tensor operations, whose shape replaces `passes`.
    pub matrix_multiply: Cost,
}
