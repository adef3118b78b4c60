//! Where each space appears among generic addresses. The windows lie below 4 GB, so 32-bit modules can use them.

use crate::Space;

pub const WINDOW_BYTES: u64 = 1 << 24;
pub const SHARED_WINDOW: u64 = WINDOW_BYTES;
pub const LOCAL_WINDOW: u64 = 2 * WINDOW_BYTES;
pub const BLOCK_WINDOW: u64 = 3 * WINDOW_BYTES;
/// Constants have the same address in their own space as among generic addresses.
pub const CONST_START: u64 = 4 * WINDOW_BYTES;
pub const CODE_START: u64 = 12 * WINDOW_BYTES;
/// Code is not in memory, so a function takes only enough addresses for a pointer to name it.
pub const FUNCTION_BYTES: u64 = 16;
/// As in PTX, the kernel's parameters are a part of global memory's window.
pub const PARAM_WINDOW: u64 = 13 * WINDOW_BYTES;
const PARAM_END: u64 = PARAM_WINDOW + WINDOW_BYTES;
pub const GLOBAL_START: u64 = 16 * WINDOW_BYTES;
/// Hopper's own code takes the low word of a generic address for the shared address, so its window cannot be the one
/// above. This is the high word of its window, which is beyond all of the host's addresses.
pub const HOPPER_SHARED_HIGH_WORD: u32 = 1 << 24;
/// In that code a block's own shared memory starts here, after what the system reserves.
pub const HOPPER_SHARED_ORIGIN: u32 = 0x400;
/// There the top byte of a shared address is the rank of a block in the cluster.
pub const HOPPER_RANK_SHIFT: u32 = 24;
/// In the built-in compiler's code, shared addresses have a rank only if the kernel has a `mapa`. They then have this bit,
/// and the rank below it, so they stay in the window of shared memory.
pub const MAPPED_SHARED: u32 = 1 << 23;
pub const MAPPED_RANK_SHIFT: u32 = 19;
pub const MAX_CLUSTER_BLOCKS: u32 = MAPPED_SHARED >> MAPPED_RANK_SHIFT;
/// The scratch in which cooperative groups keep tiles of several warps. Here it follows the block's own memory.
pub const RESERVED_SHARED_BYTES: u64 = 1024;
pub const RESERVED_SHARED_ALIGN: u64 = 16;
/// Each module's [`ConstantBank`](crate::machine::ConstantBank) may have a high word of its own, from this one up.
pub const CONSTANT_BANK_HIGH_WORDS: u64 = 1 << 25;

/// What `cvta` adds to an address of this space.
#[inline]
pub const fn window_of(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED_WINDOW,
        Space::Local => LOCAL_WINDOW,
        Space::Param => PARAM_WINDOW,
        Space::Block => BLOCK_WINDOW,
        Space::Generic | Space::Global | Space::Const => 0,
    }
}

/// The part of that which a tagged pointer has from the start.
#[inline]
pub const fn tag_of(space: Space) -> u64 {
    if matches!(space, Space::Param) { 0 } else { window_of(space) }
}

/// What `cvta` really adds.
#[inline]
pub const fn conversion(space: Space, has_tagged_pointers: bool) -> u32 {
    (window_of(space) - if has_tagged_pointers { tag_of(space) } else { 0 }) as u32
}

/// The generic addresses for which `isspacep` holds. Those of global memory wrap round: they are all that lie outside
/// the windows of shared, local, block and constant memory, null too.
#[inline]
pub const fn range_of(space: Space) -> std::ops::Range<u64> {
    match space {
        Space::Const => CONST_START..CODE_START,
        Space::Generic | Space::Global => std::ops::Range { start: CODE_START, end: SHARED_WINDOW },
        _ => window_of(space)..window_of(space) + WINDOW_BYTES,
    }
}

#[inline]
pub const fn space_of(generic: u64) -> Space {
    match generic {
        SHARED_WINDOW..LOCAL_WINDOW => Space::Shared,
        LOCAL_WINDOW..BLOCK_WINDOW => Space::Local,
        BLOCK_WINDOW..CONST_START => Space::Block,
        CONST_START..CODE_START => Space::Const,
        PARAM_WINDOW..PARAM_END => Space::Param,
        _ => Space::Global,
    }
}

/// The space that a generic address is in, and the address there.
#[inline]
pub const fn split(generic: u64) -> (Space, u64) {
    if (generic >> 32) as u32 == HOPPER_SHARED_HIGH_WORD {
        return (Space::Shared, (generic as u32).wrapping_sub(HOPPER_SHARED_ORIGIN) as u64);
    }
    (space_of(generic), generic - window_of(space_of(generic)))
}

/// Whether an address of this space needs more than 32 bits.
#[inline]
pub const fn is_wide(space: Space) -> bool {
    matches!(space, Space::Generic | Space::Global)
}
