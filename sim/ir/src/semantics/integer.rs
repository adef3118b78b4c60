//! Integer arithmetic.

use super::{by_halves, extend, field, saturate, truncate};
use crate::{Arithmetic, Carry, Opcode, Product, Type};

/// The number that `bits` stand for in an integer type.
#[inline]
pub(super) fn value(ty: Type, bits: u64) -> i128 {
    if ty.is_signed() { field(bits, ty.bits(), true).into() } else { truncate(bits, ty.bits()).into() }
}

/// The result, already extended to 64 bits.
pub(super) fn evaluate(op: &Arithmetic, a: u64, b: u64, c: u64) -> u64 {
    use Opcode::*;
    let ty = op.ty;
    if matches!(ty, Type::U16x2 | Type::S16x2) {
        let half = Arithmetic { ty: if ty == Type::S16x2 { Type::S16 } else { Type::U16 }, ..*op };
        return by_halves([a, b, c], |[a, b, c]| evaluate(&half, a, b, c));
    }
    let (x, y, z) = (value(ty, a), value(ty, b), value(ty, c));
    let exact = match op.opcode {
        Add => x + y,
        Sub => x - y,
        Mul(Product::Wide) => return extend(ty.widened(), x.wrapping_mul(y) as u64),
        Mad(Product::Wide) => return extend(ty.widened(), (x.wrapping_mul(y) as u64).wrapping_add(c)),
        Mul(part) => value(ty, multiply(ty, part, a, b)),
        Mad(part) => value(ty, multiply(ty, part, a, b)) + z,
        Mul24(part) => multiply_24(ty, part, a, b),
        Mad24(part) => multiply_24(ty, part, a, b) + z,
        // Division by zero sets every bit of the quotient and of the remainder.
        Div => x.checked_div(y).unwrap_or(-1),
        Rem => x.checked_rem(y).unwrap_or(-1),
        Abs => x.abs(),
        Neg => -x,
        Min => x.min(y),
        Max => x.max(y),
        Sad => (x - y).abs() + z,
        Dp4a(b_type) => dot(4, a, ty, b, b_type) + z,
        Dp2a(Product::High, b_type) => dot(2, a, ty, b >> 16, b_type) + z,
        Dp2a(_, b_type) => dot(2, a, ty, b, b_type) + z,
        _ => 0,
    };
    let exact = if op.modifiers.relu { exact.max(0) } else { exact };
    extend(ty, if op.modifiers.saturate { saturate(exact, ty.bits(), ty.is_signed()) } else { exact } as u64)
}

/// The low or the high half of a product, with junk above the type's width.
#[inline]
pub(super) fn multiply(ty: Type, part: Product, a: u64, b: u64) -> u64 {
    match part {
        Product::High => (value(ty, a).wrapping_mul(value(ty, b)) >> ty.bits()) as u64,
        Product::Low | Product::Wide => a.wrapping_mul(b),
    }
}

fn multiply_24(ty: Type, part: Product, a: u64, b: u64) -> i128 {
    let product = field(a, 24, ty.is_signed()) * field(b, 24, ty.is_signed());
    value(ty, if part == Product::High { product >> 16 } else { product } as u64)
}

/// The `count` fields of the word `a` times the low bytes of `b`.
fn dot(count: u32, a: u64, a_type: Type, b: u64, b_type: Type) -> i128 {
    let width = 32 / count;
    let term = |i| field(a >> (i * width), width, a_type.is_signed()) * field(b >> (i * 8), 8, b_type.is_signed());
    (0..count).map(term).sum::<i64>().into()
}

pub(super) fn add_carry(ty: Type, carry: Carry, a: u64, b: u64, flag: u64) -> [u64; 2] {
    let unsigned = |bits| i128::from(truncate(bits, ty.bits()));
    let exact = unsigned(a) + unsigned(b) + i128::from(carry.reads && flag & 1 != 0);
    [extend(ty, exact as u64), (carry.writes && exact >> ty.bits() != 0).into()]
}

/// Adds the complement of `b`, so the flag is set where there is no borrow, as a chain that mixes in `addc` sees.
pub(super) fn sub_carry(ty: Type, carry: Carry, a: u64, b: u64, flag: u64) -> [u64; 2] {
    add_carry(ty, Carry { reads: true, ..carry }, a, !b, if carry.reads { flag } else { 1 })
}
