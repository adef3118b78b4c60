//! A GPU as data: policies and sizes, with units in the field names. Cycles are SM clock cycles.

mod asynchronous;
mod compiler;
mod hierarchy;
mod opcodes;
mod part;
mod proposals;
#[cfg(test)]
pub(crate) mod samples;
mod sm;
mod validate;

use serde::{Deserialize, Serialize};

use crate::CheckedAgainst;
pub use asynchronous::*;
pub use compiler::*;
pub use hierarchy::*;
pub use opcodes::OpcodeCost;
pub use proposals::*;
pub use sm::*;
pub use validate::{CONFIG_VERSION, InvalidConfig, MAX_QUEUED_INSTRUCTIONS};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The file format, now 1.
    ///
    /// A newer one is refused.
    pub version: u32,
    /// What reports call the config.
    pub name: String,
    /// The card that it describes.
    pub board: String,
    /// What its predictions were compared with.
    ///
    /// Reports repeat it. It is `Nothing` unless every other field but `name` is that of a built-in GPU or board.
    #[serde(default)]
    pub checked_against: Evidence,
    /// It is no field of a file: the loader gives it to the configs that have been measured.
    #[serde(skip)]
    pub measured_error: MeasuredError,
    /// What a `.cu` file is compiled for: 75 for 7.5.
    ///
    /// Nothing in the machine depends on it. A whole config without it takes this field, `limits.barriers_per_sm` and
    /// `shared.max_static_bytes` from a built-in GPU: the one that its `name` begins with, or else the one most like
    /// it.
    pub compute_capability: u32,
    /// The SM clock.
    ///
    /// Up to Fermi, that is the shader clock.
    pub clock_mhz: f64,
    /// The share of that clock left while tensor cores are in use.
    pub tensor_clock_ratio: Option<f64>,
    /// The number of multiprocessors.
    pub sms: u32,
    pub capabilities: Capabilities,
    pub limits: Limits,
    pub launch: LaunchCost,
    pub registers: RegisterFile,
    #[serde(default)]
    pub instruction_set: InstructionSet,
    pub issue: Issue,
    pub pipes: Pipes,
    pub operations: Operations,
    #[serde(default)]
    pub opcodes: Vec<OpcodeCost>,
    pub load_store: LoadStore,
    pub shared: SharedMemory,
    pub constant: ConstantCache,
    pub texture: TextureUnit,
    pub l1: Option<L1>,
    pub interconnect: Interconnect,
    pub l2: Option<L2>,
    pub dram: Dram,
    pub suspended_waits: Option<SuspendedWaits>,
    pub copy_engine: Option<CopyEngine>,
    pub warpgroups: Option<Warpgroups>,
    pub clusters: Option<BlockClusters>,
    #[serde(default)]
    pub host_link: HostLink,
    #[serde(default)]
    pub proposals: Proposals,
}

/// What a config's predictions have been compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Evidence {
    Card,
    PublishedFigures,
    #[default]
    Nothing,
}

/// The mean error in cycles that was found with each compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MeasuredError {
    pub ptxas_percent: Option<f64>,
    pub builtin_percent: Option<f64>,
}

impl Evidence {
    /// The same in a report, whose JSON spells it in another way than a config file does.
    pub fn reported(self) -> CheckedAgainst {
        match self {
            Evidence::Card => CheckedAgainst::Card,
            Evidence::PublishedFigures => CheckedAgainst::PublishedFigures,
            Evidence::Nothing => CheckedAgainst::Nothing,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capabilities {
    /// Without it, the compiler must work out each pointer's space.
    pub generic_addressing: bool,
    /// Without it, recursive functions are refused.
    pub recursion: bool,
    /// Without it, a warp runs in lockstep.
    ///
    /// Its lanes then cannot wait for one another.
    pub independent_lanes: bool,
    /// What the real chip lacked. Kernels that use it run with a note.
    pub lacks: Vec<Feature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Feature {
    GlobalAtomics,
    SharedAtomics,
    FloatAtomics,
    DoublePrecision,
    FusedMultiplyAdd,
    HalfArithmetic,
    FunctionPointers,
    WarpVote,
    WarpShuffle,
    WarpMatch,
    WarpReduce,
    ReadOnlyLoads,
    AsyncCopy,
    TensorCores,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The most that are resident.
    pub warps_per_sm: u32,
    /// The most that are resident.
    pub blocks_per_sm: u32,
    /// The barriers that blocks share out.
    ///
    /// `None` where they never limit occupancy.
    pub barriers_per_sm: Option<u32>,
    /// The most in one block.
    pub threads_per_block: u32,
    /// The largest size in each dimension.
    pub block_size: [u32; 3],
    /// The largest size in each dimension.
    pub grid_size: [u32; 3],
    /// The most that a kernel may use.
    pub parameter_bytes: u32,
    /// The most that a kernel may use.
    pub constant_bytes: u32,
    /// The most local memory.
    ///
    /// A launch also needs its share in DRAM for every thread that the chip can hold.
    pub local_bytes_per_thread: u32,
    /// The stack for recursion or `alloca`.
    ///
    /// It comes on top of the kernel's own frame.
    pub stack_bytes_per_thread: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchCost {
    /// Paid once per launch.
    ///
    /// It lies outside the time in which blocks run.
    pub fixed_cycles: u32,
    /// Between the chip's starts of two blocks.
    pub block_interval_cycles: f64,
    /// From a block's end to its successor's first instruction.
    pub block_turnaround_cycles: u32,
    /// Between an SM's starts of two warps.
    #[serde(default)]
    pub warp_interval_cycles: f64,
}
