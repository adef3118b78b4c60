//! A GPU as data: policies and sizes, with units in the field names. Cycles are SM clock cycles.

mod asynchronous;
mod compiler;
mod hierarchy;
mod opcodes;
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
    /// The version of the file format.
    pub version: u32,
    pub name: String,
    /// The card that the figures describe.
    pub board: String,
    #[serde(default)]
    pub checked_against: Evidence,
    /// It is no field of a file: the loader gives it to the configs that have been measured.
    #[serde(skip)]
    pub measured_error: MeasuredError,
    /// What CUDA source is compiled for: 75 for 7.5. Nothing in the machine depends on it.
    pub compute_capability: u32,
    pub clock_mhz: f64,
    /// Where it differs: the share of that clock at which a GPC runs while it uses its tensor cores.
    pub tensor_clock_ratio: Option<f64>,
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
    /// For code from ptxas.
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
    /// `None` where a wait for an mbarrier only polls.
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
    /// Without it, the compiler must work out which space each pointer refers to.
    pub generic_addressing: bool,
    /// Without it, a function that can call itself is refused.
    pub recursion: bool,
    /// Without it, a warp runs in lockstep: its lanes cannot wait for one another.
    pub independent_lanes: bool,
    /// What the real chip lacked. Kernels that use these still run, with a note.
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
    pub warps_per_sm: u32,
    pub blocks_per_sm: u32,
    /// The barriers that an SM's blocks share out; `None` where they never limit occupancy.
    pub barriers_per_sm: Option<u32>,
    pub threads_per_block: u32,
    pub block_size: [u32; 3],
    pub grid_size: [u32; 3],
    pub parameter_bytes: u32,
    pub constant_bytes: u32,
    pub local_bytes_per_thread: u32,
    /// The call stack that a recursive kernel gets, beyond its own frame.
    pub stack_bytes_per_thread: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchCost {
    /// Paid once per launch, outside the time in which blocks run.
    pub fixed_cycles: u32,
    /// The chip starts one block at a time, this far apart.
    pub block_interval_cycles: f64,
    /// From the end of a block to the first instruction of the next one in its place.
    pub block_turnaround_cycles: u32,
    /// An SM starts one warp at a time, this far apart.
    #[serde(default)]
    pub warp_interval_cycles: f64,
}
