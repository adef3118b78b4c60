//! The volatile accesses that the compiler may treat as it treats a plain store.

use gpusim_ir::machine::{Instr, Operation};
use gpusim_ir::{Order, Space};

/// Code that relies on a warp's lanes running together is full of these, and ptxas guards them and moves loads of other
/// spaces across them.
pub fn is_volatile_shared(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Load(access) | Operation::Store(access)
        if (access.space, access.order) == (Space::Shared, Order::Relaxed))
}
