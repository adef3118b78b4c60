//! Static single assignment form, in which the scalar optimisations run.
//!
//! Every value has one definition, which dominates its uses. A phi is written as copies, as in WebKit's B3: each
//! predecessor copies its value to a *phi variable*, and one copy at the join reads that variable.
//!
//! ```text
//! b0: r9 = mov 0          b1: r1 = mov r9
//!     jump b1                 r2 = add.s32 r1, 1
//!                             r9 = mov r2
//!                             @p3 jump b1, b2
//! ```
//!
//! A guarded instruction is a phi within a block: the old value is copied to the variable, the instruction may
//! overwrite it, and a copy reads it. So the form needs no instruction of its own, and every analysis works on it
//! unchanged. A pass has one rule to keep: nothing but its one copy may read a phi variable.

mod construct;
mod destruct;
mod loop_exits;

use crate::function::RegMap;
use gpusim_ir::machine::{Instr, Operation};

pub use self::construct::construct;
pub use self::destruct::destruct;

/// Whether it copies a value to a phi variable.
fn writes_phi(instr: &Instr, definitions: &RegMap<u32>) -> bool {
    let is_copy = instr.op == Operation::Copy && instr.guard.is_none();
    is_copy && definitions[instr.results[0]] > 1 && instr.reads().all(|reg| definitions[reg] == 1)
}
