//! Where a launch's time and traffic went, by instruction and by variable.

use std::collections::BTreeMap;

use gpusim_ir::SourcePlace;
use serde::{Deserialize, Serialize};

use super::views::{Example, Views};
use super::{Hits, Traffic};
use gpusim_ir::Space;

/// Cycles summed over warps. A reason that never held is left out.
pub type StallCycles = BTreeMap<Stall, u64>;

/// Where a launch's time and traffic went, by instruction and by variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// From each warp's start to its end, summed. Every one of these cycles has one reason.
    pub warp_cycles: u64,
    /// Those cycles by reason.
    pub stall_cycles: StallCycles,
    /// The compiled program, in order.
    pub instructions: Vec<InstructionProfile>,
    /// The traffic of each buffer and variable.
    pub variables: Vec<VariableTraffic>,
    /// What pictures and advice need besides.
    #[serde(default)]
    pub views: Views,
}

/// What a warp was doing in a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stall {
    /// It issued an instruction.
    Issuing,
    /// It was ready, and its scheduler chose another.
    NotSelected,
    /// Waiting for the result of arithmetic.
    Dependency,
    /// Waiting for data from global, local or texture memory.
    Memory,
    /// Waiting for data from shared or constant memory, or from other lanes.
    OnChipMemory,
    /// The pipe of its next instruction was busy.
    PipeBusy,
    /// The load-store unit's queue was full.
    LoadStoreQueue,
    /// The SM's link to the memory side could take no more.
    LinkQueue,
    /// Waiting at a barrier.
    Barrier,
    /// Suspended at an mbarrier, for a copy or for other warps.
    Mbarrier,
    /// Waiting for its `wgmma` products, or for room in their queue.
    TensorCores,
    /// Waiting after a branch.
    Branch,
    /// Waiting for its next instruction.
    InstructionFetch,
    /// Waiting at a fence.
    Fence,
    /// In `nanosleep`.
    Sleep,
    /// It had exited, with loads still in flight.
    Drain,
}

/// One instruction of the compiled program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InstructionProfile {
    /// As `gpusim inspect --listing` prints it.
    pub text: String,
    /// The line that it came from, counted from 1.
    pub ptx_line: u32,
    /// In a module that was linked, the part that holds that line, and its number there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ptx_place: Option<SourcePlace>,
    /// Absent where the PTX has no `.loc`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourcePlace>,
    /// Why it is there.
    pub origin: CodeOrigin,
    /// How often a warp issued it.
    pub executions: u64,
    /// The lanes that did its work, summed over those: not those on another path, nor those that predication turned off.
    pub active_lanes: u64,
    /// Its executions, times the chip's instructions that it stands for.
    pub warp_instructions: u64,
    /// General registers that hold a value when it starts.
    pub live_registers: u32,
    /// Words of spill slots that do.
    pub live_spill_words: u32,
    /// A wait for a result counts against the instruction that makes it, and one for a queue against those that fill it.
    pub stall_cycles: StallCycles,
    /// One for each space that it reached.
    pub accesses: Vec<AccessProfile>,
    /// What it had the copy engine move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bulk: Option<UnitTraffic>,
    /// Its accesses to the shared memory of other blocks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<UnitTraffic>,
    /// What it had the tensor cores compute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tensor_multiply_adds: Option<u64>,
}

/// One instruction's traffic through the copy engine, or through the network between SMs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnitTraffic {
    /// A reduction counts as an atomic.
    pub kind: AccessKind,
    /// A transaction is a sector.
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// Why an instruction is in the compiled program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CodeOrigin {
    /// The PTX asks for it.
    Source,
    /// Storing or loading a value that did not fit in registers.
    Spill,
    /// Saving and restoring the registers that a caller keeps.
    Stack,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AccessKind {
    /// A load.
    Load,
    /// A store.
    Store,
    /// An atomic or a reduction.
    Atomic,
    /// A texture fetch.
    Texture,
    /// A prefetch.
    Prefetch,
}

/// One instruction's accesses to one space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AccessProfile {
    /// The space that they reached.
    pub space: Space,
    /// What they do.
    pub kind: AccessKind,
    /// What they took.
    #[serde(flatten)]
    pub cost: AccessCost,
    /// The addresses of its lanes, in words.
    pub pattern: String,
    /// What it reached, the most requested first.
    pub variables: Vec<String>,
    /// One request, of the shape that cost the most.
    #[serde(default)]
    pub example: Example,
}

/// What some accesses took, and what they could have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AccessCost {
    /// Their counters.
    #[serde(flatten)]
    pub traffic: Traffic,
    /// What the same bytes would take in order and aligned, or with no bank conflict.
    pub ideal_transactions: u64,
    /// In the SM's own cache. Absent where nothing was looked up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<Hits>,
}

/// One kind of access to a buffer or a variable. A request counts against what its first lane reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VariableTraffic {
    /// The buffer's or the variable's name, or a description in brackets.
    pub name: String,
    /// The space that the accesses reached.
    pub space: Space,
    /// What they do.
    pub kind: AccessKind,
    /// What they took.
    #[serde(flatten)]
    pub cost: AccessCost,
}
