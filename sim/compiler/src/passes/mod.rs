//! Transformations of a function. `optimize` lists their order, and `fit` runs those that depend on the cap.
//!
//! To add a pass, add a file here, a line to `optimize.rs` or `fit.rs`, an arm to `fixtures.rs`, and
//! `sim/compiler/fixtures/NAME.ir`. A test fails for a pass with no fixture. A pass that makes a new access must copy
//! the `provenance` of the one that it replaces, which `--check` reads.
//!
//! The aim is to decide as ptxas 13.0 does, and not to make the best code. A config's `instruction_set` says which
//! passes its chip and its assembler have. Outputs must depend on neither the chip nor the register cap.
//!
//! Left out of the model are ptxas's reordering across blocks, the code of the slow paths of division and square root,
//! the loop of an emulated atomic whose address is generic, and the registers that a debug build keeps for a debugger.

pub mod aggregate_atomics;
pub mod assume_spaces;
pub mod coalesce_copies;
pub mod copy_into_tuples;
pub mod copy_to_uniform;
pub mod demote_registers;
pub mod eliminate_dead_code;
pub mod emulate_atomics;
pub mod emulate_block_base;
pub mod expand_float_division;
pub mod expand_integer_division;
#[cfg(test)]
mod fixtures;
pub mod fold_addresses;
pub mod fold_modifiers;
pub mod fuse;
pub mod gvn;
pub mod hoist_loads;
pub mod licm;
pub mod load_operands;
pub mod merge_accesses;
pub mod narrow_addresses;
pub mod narrow_loads;
pub mod predicate_branches;
pub mod promote_arrays;
pub mod propagate;
pub mod reassociate;
pub mod reduce_strength;
pub mod rematerialize;
pub mod reserve_temporaries;
pub mod resolve_spaces;
pub mod schedule;
pub mod select_forms;
pub mod select_words;
pub mod simplify_flow;
pub mod split_live_ranges;
pub mod spread_hints;
pub mod unroll;
pub mod use_uniform_registers;

/// Calls a pass, whose first argument is the function. Debug builds then verify what it has left.
macro_rules! run {
    ($($pass:ident)::+ ($function:ident $(, $argument:expr)*)) => {{
        let outcome = $($pass)::+($function $(, $argument)*);
        #[cfg(debug_assertions)]
        $crate::verify::after(stringify!($($pass)::+), $function);
        outcome
    }};
}
pub(crate) use run;
