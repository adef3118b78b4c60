//! What an atomic leaves in memory.

use super::{evaluate, select, truncate};
use crate::{Arithmetic, AtomicOp, Opcode, Space, Type};

/// The new value of one element, zero-extended. `space` is where the address points, so never `Generic`; `c` is the
/// value that a compare-and-swap stores.
#[inline]
pub fn atomic(op: AtomicOp, ty: Type, space: Space, old: u64, b: u64, c: u64) -> u64 {
    let (old, b) = (truncate(old, ty.bits()), truncate(b, ty.bits()));
    let arithmetic = |opcode| {
        let mut op = Arithmetic::new(opcode, ty);
        // The L2's f32 adder flushes subnormals. Shared memory loops on the SM's own, which does not.
        op.modifiers.ftz = ty == Type::F32 && space != Space::Shared;
        evaluate(&op, [b, old, 0, 0])[0]
    };
    let new = match op {
        AtomicOp::Add if !ty.is_float() => old.wrapping_add(b),
        // The L2's f64 adder hands on a NaN without making it quiet.
        AtomicOp::Add if ty == Type::F64 && space != Space::Shared => {
            [b, old].into_iter().find(|&bits| f64::from_bits(bits).is_nan()).unwrap_or_else(|| arithmetic(Opcode::Add))
        }
        AtomicOp::Add => arithmetic(Opcode::Add),
        AtomicOp::Min => arithmetic(Opcode::Min),
        AtomicOp::Max => arithmetic(Opcode::Max),
        AtomicOp::Increment => select(old >= b, 0, old.wrapping_add(1)),
        AtomicOp::Decrement => select(old == 0 || old > b, b, old.wrapping_sub(1)),
        AtomicOp::And => old & b,
        AtomicOp::Or => old | b,
        AtomicOp::Xor => old ^ b,
        AtomicOp::Exchange => b,
        AtomicOp::CompareAndSwap | AtomicOp::TryStore { .. } => select(old == b, c, old),
    };
    truncate(new, ty.bits())
}
