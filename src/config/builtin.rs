//! The configs that are compiled into the program.

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name, ".ron")))),*]
    };
}

/// Each name with its file's text.
type Files = &'static [(&'static str, &'static str)];

pub(super) const GPUS: Files = embed!("configs": "sm_10", "sm_13", "sm_20", "sm_35", "sm_52", "sm_61", "sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120");

/// Overlays for other cards with the same chips.
const BOARDS: Files =
    embed!("configs/boards": "8800_gtx", "gtx_280", "m2090", "k20x", "v100", "t4", "a100_80gb", "l4", "h200");

/// Overlays for any GPU. The first comment of each says what it is.
pub(super) const PROPOSALS: Files = embed!("configs/proposals": "block_memory", "block_memory_emulated", "block_stack", "relaxed_coalescing", "shared_as_cache", "addressable_registers", "dynamic_local", "generic_addressing", "tagged_pointers", "spill_to_shared");

/// The GPU that each of [`BOARDS`] is a card of.
const BASES: [&str; BOARDS.len()] = ["sm_10", "sm_13", "sm_20", "sm_35", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90"];

/// Each board overlay's base and name.
pub(super) fn boards() -> impl Iterator<Item = (&'static str, &'static str)> {
    BASES.into_iter().zip(BOARDS.iter().map(|&(name, _)| name))
}

pub(super) fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    GPUS.iter().chain(BOARDS).chain(PROPOSALS).copied()
}
