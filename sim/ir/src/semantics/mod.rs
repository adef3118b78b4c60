//! What each instruction computes, as pure functions that know nothing of warps' state, memory or cycles.
//!
//! The PTX ISA manual is the rule; where it leaves a result open, an H100's answer is.

pub mod alu;
mod approximate;
mod atomic;
mod bits;
mod compare;
mod convert;
mod float;
mod format;
mod integer;
mod matrix;
pub mod printf;
mod rounded;
pub mod texture;
mod video;
mod warp;

use crate::{Arithmetic, Opcode, Type};
pub use atomic::atomic;
pub use matrix::{
    Distance, FactorA, OutsideShared, SharedView, WmmaAddressing, matrix_multiply, transpose_8x8, warpgroup_multiply,
    warpgroup_reads, wmma_addressing, wmma_multiply,
};
pub use warp::warp_op;

/// One 32-bit word of each lane of a warp.
pub type Row = [u32; 32];

/// One lane of an arithmetic instruction.
///
/// Operands follow [`Arithmetic::operand_types`], and bits above their widths are ignored. Results follow
/// [`Arithmetic::result_types`]: signed integers are sign-extended, all else is zero-extended, and an absent one is 0.
/// A combination that PTX does not have gives an unspecified value.
pub fn evaluate(op: &Arithmetic, operands: [u64; 4]) -> [u64; 2] {
    use Opcode::*;
    let ty = op.ty;
    let [a, b, c, d] = operands;
    let word = |value: u32| [value.into(), 0];
    let result = match op.opcode {
        AddCarry(carry) => return integer::add_carry(ty, carry, a, b, c),
        SubCarry(carry) => return integer::sub_carry(ty, carry, a, b, c),
        MadCarry(part, carry) => return integer::add_carry(ty, carry, integer::multiply(ty, part, a, b), c, d),
        Setp { compare, combine, paired } => {
            let [p, q] = compare::setp(op, compare, combine, a, b, c);
            return [p.into(), (q && paired).into()];
        }
        Testp(class) => return word(compare::is_in_class(ty, class, a).into()),
        Popc => return word(truncate(a, ty.bits()).count_ones()),
        Clz => return word(truncate(a, ty.bits()).leading_zeros() - (64 - ty.bits())),
        Bfind { shift_amount } => return word(bits::find(ty, shift_amount, a)),
        CvtPack { bits, signed } => return word(convert::pack(bits.into(), signed, a, b, c)),
        Set { compare, combine, from } => compare::set(op, from, compare, combine, [a, b, c]),
        Selp => select(c & 1 != 0, a, b),
        Slct(selector) => select(compare::is_not_negative(selector, op.modifiers.ftz, c), a, b),
        Cvt { from, to_integral } => convert::convert(op, from, to_integral, a, b),
        Video(video) => video::evaluate(op, video, a as u32, b as u32, c as u32).into(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Cnot => (truncate(a, ty.bits()) == 0).into(),
        Lop3(table) => alu::lookup(table, a as u32, b as u32, c as u32).into(),
        Shl => a.unbounded_shl(b as u32),
        Shr => (integer::value(ty, a) >> (b as u32).min(64)) as u64,
        FunnelShift { left, clamps } => bits::funnel_shift(left, clamps, a as u32, b as u32, c as u32).into(),
        Brev => a.reverse_bits() >> (64 - ty.bits()),
        Fns => bits::nth_set(a as u32, b as u32, c as i32).into(),
        Bfe => bits::extract(ty, a, b as u32, c as u32),
        Bfi => bits::insert(ty, a, b, c as u32, d as u32),
        Bmsk { clamps } => bits::mask(clamps, a as u32, b as u32),
        Szext { clamps } => bits::extend_field(ty, clamps, a, b as u32),
        Prmt(mode) => bits::permute(mode, a as u32, b as u32, c as u32).into(),
        _ if ty.is_float() => float::evaluate(op, a, b, c),
        _ => return [integer::evaluate(op, a, b, c), 0],
    };
    [extend(ty, result), 0]
}

#[inline]
fn select(first: bool, a: u64, b: u64) -> u64 {
    if first { a } else { b }
}

/// The low `bits` of `value`.
#[inline]
fn truncate(value: u64, bits: u32) -> u64 {
    value & !u64::MAX.unbounded_shl(bits)
}

/// The low `bits` of `value`, as a signed or an unsigned number.
#[inline]
fn field(value: u64, bits: u32, signed: bool) -> i64 {
    let unused = 64u32.saturating_sub(bits);
    let top = value.unbounded_shl(unused);
    if signed { (top as i64).unbounded_shr(unused) } else { top.unbounded_shr(unused) as i64 }
}

/// Replaces the bits above the type's width with its sign or with zeros.
#[inline]
fn extend(ty: Type, value: u64) -> u64 {
    field(value, ty.bits(), ty.is_signed()) as u64
}

/// The nearest value that an integer of this width holds.
#[inline]
fn saturate(value: i128, bits: u32, signed: bool) -> i128 {
    let count = 1i128 << bits.clamp(1, 64);
    if signed { value.clamp(-count / 2, count / 2 - 1) } else { value.clamp(0, count - 1) }
}

/// Applies `each` to the low 16 bits of the operands and then to the next 16, and packs the two results.
#[inline]
fn by_halves<const N: usize>(operands: [u64; N], each: impl Fn([u64; N]) -> u64) -> u64 {
    let half = |shift: u32| (each(operands.map(|operand| (operand >> shift) & 0xffff)) & 0xffff) << shift;
    half(0) | half(16)
}
