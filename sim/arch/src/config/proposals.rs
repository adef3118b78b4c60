//! Hardware that no chip has. Each file in configs/proposals switches one part on.

use gpusim_ir::diagnostic::{Code, Diagnostic, Setting};
use serde::{Deserialize, Serialize};

use super::{Coalescing, Config};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Proposals {
    pub block_memory: Option<BlockMemory>,
    /// Does nothing on a chip whose rule is not the strict one.
    pub relaxed_coalescing: Option<Stage>,
    /// Its latency is added to that of a copy between registers.
    pub addressable_registers: Option<Stage>,
    /// A launch may give each thread scratch in local memory.
    pub dynamic_local: bool,
    /// Does nothing on a chip that has it.
    pub generic_addressing: Option<Stage>,
    pub tagged_pointers: Option<Stage>,
    pub spill_to_shared: Option<SharedSpills>,
}

/// Memory that lives as long as a block, in DRAM. Every field has a default, so that overlays combine in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BlockMemory {
    /// The most that a block may have.
    pub window_bytes: u32,
    /// Without it, the compiler works out the block's base and adds it to each address.
    pub base_register: bool,
    pub stack: Option<BlockStack>,
    pub cache: Option<BlockCache>,
}

impl Default for BlockMemory {
    fn default() -> Self {
        BlockMemory { window_bytes: 1 << 20, base_register: true, stack: None, cache: None }
    }
}

/// The frames of called functions are in block memory. A frame is a header, then a row of 32 lanes for each word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockStack {
    pub frame_header_bytes: u32,
    /// The header is padded to a multiple of this.
    pub frame_align_bytes: u32,
}

impl BlockStack {
    #[inline]
    pub fn padded_header_bytes(&self) -> u32 {
        self.frame_header_bytes.next_multiple_of(self.frame_align_bytes)
    }
}

/// The shared memory array as a write-back cache of block memory, in lines of 128 bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockCache {
    pub ways: u32,
    /// Added to the latency of shared memory.
    pub tag_cycles: u32,
}

/// More logic on the path of the accesses that use it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub latency_cycles: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedSpills {
    /// What a kernel that spills runs first, to work out each thread's address. It keeps that in a register.
    pub setup_instructions: u32,
}

/// Storage that a proposal adds to every SM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddedStorage {
    /// What it holds.
    pub what: String,
    /// Its size in each SM.
    pub bytes_per_sm: u64,
}

/// A cache line's tag, state and age, and a valid bit for each of its bytes.
const LINE_TAG_BYTES: u64 = 4 + 128 / 8;

impl Config {
    #[inline]
    pub fn block_stack(&self) -> Option<&BlockStack> {
        self.proposals.block_memory.as_ref()?.stack.as_ref()
    }

    #[inline]
    pub fn block_cache(&self) -> Option<&BlockCache> {
        self.proposals.block_memory.as_ref()?.cache.as_ref()
    }

    #[inline]
    pub fn emulates_block_memory(&self) -> bool {
        self.proposals.block_memory.as_ref().is_some_and(|memory| !memory.base_register)
    }

    /// The proposal, where it changes the chip's rule.
    #[inline]
    pub fn relaxed_coalescing(&self) -> Option<&Stage> {
        self.proposals.relaxed_coalescing.as_ref().filter(|_| self.load_store.coalescing == Coalescing::StrictHalfWarp)
    }

    /// The proposal that lets a chip with no generic addressing tell a pointer's space as it runs.
    #[inline]
    pub fn space_decoder(&self) -> Option<&Stage> {
        let Proposals { generic_addressing, tagged_pointers, .. } = &self.proposals;
        tagged_pointers.as_ref().or(generic_addressing.as_ref()).filter(|_| !self.capabilities.generic_addressing)
    }

    pub fn added_storage(&self) -> Vec<AddedStorage> {
        let Proposals { block_memory, addressable_registers, generic_addressing, .. } = &self.proposals;
        let address_bytes = if self.instruction_set.narrow_addresses { 4 } else { 8 };
        let lines = u64::from(self.shared.carveouts_bytes.last().copied().unwrap_or(0)) / 128;
        let has_base_registers = block_memory.as_ref().is_some_and(|memory| memory.base_register);
        let has_windows = generic_addressing.is_some() && !self.capabilities.generic_addressing;
        let all = [
            (has_base_registers, "block base registers", u64::from(self.limits.blocks_per_sm) * address_bytes),
            (self.block_cache().is_some(), "block cache tags", lines * LINE_TAG_BYTES),
            (self.relaxed_coalescing().is_some(), "a half-warp's pending addresses", 16 * address_bytes),
            (
                addressable_registers.is_some(),
                "array base and limit of each warp",
                4 * u64::from(self.limits.warps_per_sm),
            ),
            (has_windows, "shared, local and constant windows", 3 * address_bytes),
        ];
        all.into_iter()
            .filter(|added| added.0)
            .map(|(_, what, bytes_per_sm)| AddedStorage { what: what.into(), bytes_per_sm })
            .collect()
    }

    /// The error for a `need` that only this overlay meets, such as "this needs block memory".
    pub fn lacks(&self, need: impl std::fmt::Display, overlay: &str) -> Diagnostic {
        let (name, template) = (&self.name, format!("the overlay `{overlay}` provides it ({{}})"));
        let error = Code::ChipLacks.error(format!("{need}, which {name} lacks"));
        error.hint_with(Setting::Config, format!("{name}+{overlay}"), template)
    }
}
