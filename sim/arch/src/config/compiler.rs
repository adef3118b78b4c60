//! What the chip's instruction set and its assembler do to a program.

use serde::{Deserialize, Serialize};

/// What the chip's instructions and assembler do to a program. Each field is off by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct InstructionSet {
    /// Instructions that start every kernel.
    ///
    /// One of them sets the stack pointer.
    pub prologue_instructions: u32,
    /// Instructions that rejoin lanes.
    ///
    /// They set up and complete each meeting of lanes that may have parted.
    pub reconvergence_instructions: u32,
    /// What a calling function saves for its return.
    pub link_words: u32,
    /// Instructions that build an `f64` constant.
    ///
    /// That is needed where its low word is not zero.
    pub long_immediate_instructions: u32,
    /// Wide values take aligned registers.
    ///
    /// Those are values of 2 or 4 words, and they leave holes. Spare registers are then spent as ptxas spends them.
    pub aligns_registers: bool,
    /// Addresses are 32 bits.
    ///
    /// So the compiler drops the high word of each.
    pub narrow_addresses: bool,
    /// Instructions that combine a warp's integer atomics on one address.
    ///
    /// It is 0 where that is not done.
    pub aggregation_instructions: u32,
    /// The most registers lost to staging spill code.
    pub spill_temporaries: u32,
    /// Parameters take an instruction to load.
    ///
    /// Without it they are operands, at no cost.
    pub loads_parameters: bool,
    /// Additions and bitwise functions take three integers.
    pub three_input_operations: bool,
    /// Divisions and square roots become the chip's sequences.
    ///
    /// Their `operations` are then the costs of the slow paths.
    pub expands_division: bool,
    /// The longest predicated arm that loads.
    ///
    /// That is an arm of a branch which loads from global memory or a texture. Any arm of up to 7 gets guards in its
    /// place.
    pub predicated_load_instructions: u32,
    /// Words loaded together, even if that spills.
    pub load_batch_words: u32,
    /// Registers with one value for the whole warp.
    pub uniform_registers: u32,
    /// How often short counted loops are unrolled.
    ///
    /// With 0 they are left alone.
    pub unroll_factor: u32,
    /// The longest inner loop that is unrolled whole.
    ///
    /// That is done to one that reads shared memory for a known number of turns, and this bounds the result.
    pub nested_unroll_instructions: u32,
    /// The largest indexed local array that stays in registers.
    ///
    /// Its run-time index becomes compares and selects.
    pub indexed_array_words: u32,
    /// Atomics that become a loop.
    ///
    /// The loop is of a load, the arithmetic and a conditional store.
    pub emulated_shared_atomics: Vec<AtomicValues>,
    /// A warp's shared increments of one word merge.
    ///
    /// A shared atomic that adds 1, with an unused result, adds the count of the lanes on each word at once.
    pub counts_lanes_in_shared: bool,
    /// The least between a warp's instructions in a debug build.
    pub debug_stall_cycles: u32,
}

/// What an atomic computes with. Wide integers have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AtomicValues {
    Floats,
    WideIntegers,
}
