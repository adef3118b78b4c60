//! `cvt`. Results may hold junk above the type's width.

use super::format::{Exact, Format};
use super::{float, integer, saturate, truncate};
use crate::{Arithmetic, Modifiers, Rounding, Type};

pub(super) fn convert(op: &Arithmetic, from: Type, to_integral: bool, a: u64, b: u64) -> u64 {
    let to = op.ty;
    let rounding = op.rounding.unwrap_or(Rounding::Nearest);
    match (from.is_float(), to.is_float()) {
        (false, false) if op.modifiers.saturate => saturate(integer::value(from, a), to.bits(), to.is_signed()) as u64,
        (false, false) => integer::value(from, a) as u64,
        (false, true) => {
            let format = Format::of(to);
            float::finish(format, format.round(Exact::integer(integer::value(from, a)), rounding), op.modifiers)
        }
        (true, false) => match integral(source(op, from, a), rounding) {
            value if !value.is_nan() => saturate(value as i128, to.bits(), to.is_signed()) as u64,
            _ if from == Type::F64 || to.bits() == 64 => 1 << (to.bits() - 1),
            _ => 0,
        },
        (true, true) if matches!(to, Type::F16x2 | Type::Bf16x2 | Type::E4m3x2 | Type::E5m2x2) => {
            let (high, low) = if from == Type::F32 { (a, b) } else { (a >> (from.bits() / 2), a) };
            between_floats(op, from, false, high) << (to.bits() / 2) | between_floats(op, from, false, low)
        }
        (true, true) if rounding == Rounding::NearestAway => to_tf32_away(op.modifiers.saturate_finite, a),
        // These are mere moves, which leave a NaN as it is.
        (true, true) if !to_integral && op.modifiers == Modifiers::default() && is_move(from, to) => {
            a << (to.bits() - from.bits())
        }
        (true, true) => between_floats(op, from, to_integral, a),
    }
}

fn is_move(from: Type, to: Type) -> bool {
    matches!((from, to), (Type::F32 | Type::Bf16, Type::F32) | (Type::F64, Type::F64))
}

/// `cvt.rna.tf32.f32` is integer arithmetic on the bits, which cuts a NaN's payload like any other fraction.
fn to_tf32_away(saturate_finite: bool, bits: u64) -> u64 {
    const LAST_PLACE: u64 = 1 << 13;
    let is_finite = |bits| Format::F32.magnitude(bits) < Format::F32.infinity();
    let rounded = (truncate(bits, 32) + if is_finite(bits) { LAST_PLACE / 2 } else { 0 }) & !(LAST_PLACE - 1);
    if saturate_finite && !is_finite(rounded) { rounded - LAST_PLACE } else { rounded }
}

/// `.ftz` applies to f32 alone, and a conversion to f16 ignores it.
fn source(op: &Arithmetic, from: Type, bits: u64) -> f64 {
    let format = Format::of(from);
    format.decode(format.read(bits, op.modifiers.ftz && from == Type::F32 && op.ty != Type::F16))
}

fn integral(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
        _ => value.round_ties_even(),
    }
}

/// Converts one element.
fn between_floats(op: &Arithmetic, from: Type, to_integral: bool, bits: u64) -> u64 {
    let (format, padding) = if op.ty == Type::Tf32 { (Format::TF32, 13) } else { (Format::of(op.ty), 0) };
    let rounding = op.rounding.unwrap_or(Rounding::Nearest);
    let value = source(op, from, bits);
    let mut result = if value.is_nan() && (from == Type::F64 || op.ty == Type::F64) {
        let flushed_first = op.modifiers.ftz && from == Type::F32;
        carry_payload(Format::of(from), format, if flushed_first { Format::F32.nan() } else { bits })
    } else {
        let value = if to_integral { integral(value, rounding) } else { value };
        float::encode(format, value, rounding, op.modifiers.ftz && op.ty == Type::F32)
    };
    if op.modifiers.saturate_finite && !value.is_nan() && format.magnitude(result) == format.infinity() {
        result -= 1;
    }
    float::finish(format, result, op.modifiers) << padding
}

/// A quiet NaN with the sign and the leading payload bits of another.
fn carry_payload(from: Format, to: Format, bits: u64) -> u64 {
    let payload = bits << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
    to.signed(bits & from.sign() != 0, to.infinity() | to.smallest_normal() >> 1 | payload)
}

/// `cvt.pack.sat`
pub(super) fn pack(bits: u32, signed: bool, a: u64, b: u64, c: u64) -> u32 {
    let narrowed = |value: u64| truncate(saturate((value as i32).into(), bits, signed) as u64, bits);
    ((c.unbounded_shl(bits) | narrowed(a)).unbounded_shl(bits) | narrowed(b)) as u32
}
