//! What the chip's instruction set and its assembler do to a program.

use serde::{Deserialize, Serialize};

/// The default is an instruction set with none of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct InstructionSet {
    /// Instructions that every kernel starts with, such as setting the stack pointer.
    pub prologue_instructions: u32,
    /// Instructions that set up and complete each reconvergence of lanes that may have parted.
    pub reconvergence_instructions: u32,
    /// Words that a function which makes calls saves for its return.
    pub link_words: u32,
    /// Instructions that build an f64 constant whose low word is not zero.
    pub long_immediate_instructions: u32,
    /// Values of 2 or 4 words take aligned registers, which leaves holes.
    pub aligns_registers: bool,
    /// Addresses are 32 bits, so the compiler drops the high word of each.
    pub narrow_addresses: bool,
    /// Instructions that combine the lanes of an integer atomic on one address into one; 0 where that is not done.
    pub aggregation_instructions: u32,
    /// The most registers that a kernel which spills loses to staging its spill code.
    pub spill_temporaries: u32,
    /// Parameters take an instruction to load; without it they are operands, at no cost.
    pub loads_parameters: bool,
    /// One instruction adds three integers, or computes any bitwise function of three.
    pub three_input_operations: bool,
    /// Divisions and square roots become the chip's sequences of instructions, and their costs are those of slow paths.
    pub expands_division: bool,
    /// The longest arm of a branch that gets guards in its place if it loads from global memory or a texture.
    pub predicated_load_instructions: u32,
    /// Loads of this many words are under way together, even where that means spills.
    pub load_batch_words: u32,
    /// Registers that hold one value for the whole warp.
    pub uniform_registers: u32,
    /// Short counted loops are unrolled this many times; 0 leaves them.
    pub unroll_factor: u32,
    /// An inner loop that reads shared memory for a known number of turns is unrolled whole, up to this many instructions.
    pub nested_unroll_instructions: u32,
    /// The most words of a local array that stays in registers, by compares and selects, although it has a run-time index.
    pub indexed_array_words: u32,
    /// Those that are a loop of a load, the arithmetic and a conditional store.
    pub emulated_shared_atomics: Vec<AtomicValues>,
    /// A shared atomic that adds 1, with an unused result, adds the count of the lanes on each word at once.
    pub counts_lanes_in_shared: bool,
    /// In a debug build, the least cycles from one of a warp's instructions to its next.
    pub debug_stall_cycles: u32,
}

/// What an atomic computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AtomicValues {
    Floats,
    /// Of 64 bits.
    WideIntegers,
}
