//! Hardware that no chip has. Each file in configs/proposals switches one part on.

use gpusim_ir::diagnostic::{Code, Diagnostic, Setting};
use serde::{Deserialize, Serialize};

use super::{Coalescing, Config};

/// Hardware that no chip has. Each part is off by default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Proposals {
    pub block_memory: Option<BlockMemory>,
    /// `StrictHalfWarp` becomes `ShrinkingSegments`.
    ///
    /// It does nothing on a chip with another rule.
    pub relaxed_coalescing: Option<Stage>,
    /// Indexed arrays may live in registers.
    ///
    /// Its latency is added to that of a copy between registers.
    pub addressable_registers: Option<Stage>,
    /// A launch may give each thread local scratch.
    pub dynamic_local: bool,
    /// An address's window tells its space.
    ///
    /// It does nothing on a chip that has it.
    pub generic_addressing: Option<Stage>,
    /// A pointer's tag tells its space.
    pub tagged_pointers: Option<Stage>,
    pub spill_to_shared: Option<SharedSpills>,
}

/// Memory in DRAM that lives as long as a block.
///
/// Every field has a default, so that overlays combine in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BlockMemory {
    /// The most for a block, up to 4 MB.
    pub window_bytes: u32,
    /// Without it, code adds the base to each address.
    pub base_register: bool,
    pub stack: Option<BlockStack>,
    pub cache: Option<BlockCache>,
}

impl Default for BlockMemory {
    fn default() -> Self {
        BlockMemory { window_bytes: 1 << 20, base_register: true, stack: None, cache: None }
    }
}

/// Call frames are in block memory.
///
/// A frame is a header, then a row of 32 lanes for each word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockStack {
    /// A frame's header.
    pub frame_header_bytes: u32,
    /// What that is padded to.
    ///
    /// The padded header is a multiple of this.
    pub frame_align_bytes: u32,
}

impl BlockStack {
    #[inline]
    pub fn padded_header_bytes(&self) -> u32 {
        self.frame_header_bytes.next_multiple_of(self.frame_align_bytes)
    }
}

/// The shared memory array caches block memory.
///
/// It is a write-back cache, in lines of 128 bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockCache {
    /// Lines per set.
    pub ways: u32,
    /// Added to shared memory's latency.
    pub tag_cycles: u32,
}

/// More logic on the path of an access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// Added to each access that uses it.
    pub latency_cycles: u32,
}

/// Spills go to unused shared memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedSpills {
    /// What a kernel that spills runs first.
    ///
    /// They work out each thread's address, which it keeps in a register.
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
