//! Floating-point arithmetic: operands, modifiers and NaNs around the operations themselves.

use super::format::{Format, power_of_two};
use super::rounded::{self, sum_to_odd};
use super::{approximate, by_halves};
use crate::{Arithmetic, Modifiers, Opcode, Rounding, Type};

const QUIET: u64 = 1 << 51;
/// What an invalid f64 operation gives.
const INVALID: u64 = 0xfff8 << 48;

pub(super) fn evaluate(op: &Arithmetic, a: u64, b: u64, c: u64) -> u64 {
    match op.ty {
        Type::F64 => double(op, a, b, c),
        Type::F32 => narrow(op, Format::F32, [a, b, c]),
        Type::F16x2 | Type::Bf16x2 => by_halves([a, b, c], |halves| narrow(op, Format::of(op.ty), halves)),
        _ => narrow(op, Format::of(op.ty), [a, b, c]),
    }
}

/// Products of these formats are exact in f64, and their quotients and roots are never so close to a rounding
/// boundary that f64 lands on it.
#[inline(always)]
fn narrow(op: &Arithmetic, format: Format, operands: [u64; 3]) -> u64 {
    use Opcode::*;
    let modifiers = op.modifiers;
    let rounding = op.rounding.unwrap_or(Rounding::Nearest);
    let [a, b, c] = operands.map(|bits| format.read(bits, modifiers.ftz));
    let (x, y, z) = (format.decode(a), format.decode(b), format.decode(c));
    let value = match op.opcode {
        Min | Max => return extreme(format, op.opcode == Max, modifiers, a, b),
        Copysign => return a & format.sign() | format.magnitude(b),
        Abs => x.abs(),
        Neg => -x,
        Add => sum_to_odd(x, y, rounding),
        Sub => sum_to_odd(x, -y, rounding),
        Mul(_) => x * y,
        Fma | Mad(_) => sum_to_odd(x * y, z, rounding),
        TruncatedMad => sum_to_odd(cut_to_24_bits(x * y), z, rounding),
        Div if rounding == Rounding::Approximate => approximate::divide(x, y, false),
        Div if rounding == Rounding::FullRange => approximate::divide(x, y, true),
        Div => x / y,
        Rcp => 1.0 / x,
        Sqrt => x.sqrt(),
        opcode => approximate::function(opcode, x),
    };
    finish(format, encode(format, value, rounding, modifiers.ftz), modifiers)
}

fn cut_to_24_bits(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & u64::MAX << (53 - 24))
}

/// With `ftz`, flushes what would be subnormal after rounding with an unbounded exponent.
#[inline]
pub(super) fn encode(format: Format, value: f64, rounding: Rounding, ftz: bool) -> u64 {
    let tiny = ftz
        && value.abs() < power_of_two(1 - format.bias())
        && format.magnitude(format.encode(value * 2.0, rounding)) < 2 * format.smallest_normal();
    if tiny { format.signed(value.is_sign_negative(), 0) } else { format.encode(value, rounding) }
}

/// Applies `.sat` or `.relu`.
#[inline]
pub(super) fn finish(format: Format, bits: u64, modifiers: Modifiers) -> u64 {
    if modifiers.saturate {
        format.clamp_to_unit(bits)
    } else if modifiers.relu {
        format.rectify(bits)
    } else {
        bits
    }
}

/// `min` or `max`, for which −0 is below +0.
fn extreme(format: Format, maximum: bool, modifiers: Modifiers, a: u64, b: u64) -> u64 {
    let sign = if modifiers.xorsign_abs { (a ^ b) & format.sign() } else { 0 };
    let (a, b) = if modifiers.xorsign_abs { (format.magnitude(a), format.magnitude(b)) } else { (a, b) };
    sign | match (format.is_nan(a), format.is_nan(b)) {
        (false, false) => select_ordered(format, maximum, a, b),
        (true, false) if !modifiers.keeps_nan => b,
        (false, true) if !modifiers.keeps_nan => a,
        _ if format == Format::F64 => b | QUIET,
        _ => return format.nan(),
    }
}

fn select_ordered(format: Format, maximum: bool, a: u64, b: u64) -> u64 {
    super::select(format.decode(a).total_cmp(&format.decode(b)).is_gt() == maximum, a, b)
}

fn double(op: &Arithmetic, a: u64, b: u64, c: u64) -> u64 {
    use Opcode::*;
    let format = Format::F64;
    let rounding = op.rounding.unwrap_or(Rounding::Nearest);
    let [x, y, z] = [a, b, c].map(f64::from_bits);
    let upper_word_only = rounding == Rounding::Approximate && op.modifiers.ftz;
    match op.opcode {
        Min | Max => extreme(format, op.opcode == Max, op.modifiers, a, b),
        Copysign => a & format.sign() | format.magnitude(b),
        Abs => propagate(x.abs(), &[a]),
        Neg => propagate(-x, &[a]),
        Add => propagate(rounded::add(x, y, rounding), &[b, a]),
        Sub => propagate(rounded::add(x, -y, rounding), &[b, a]),
        Mul(_) => propagate(rounded::multiply(x, y, rounding), &[b, a]),
        Fma | Mad(_) | TruncatedMad => propagate(rounded::fma(x, y, z, rounding), &[b, c, a]),
        Div => propagate(rounded::divide(x, y, rounding), &[a, b]),
        Rcp if upper_word_only => approximate::upper_word(a, f64::recip),
        Rcp => propagate(rounded::divide(1.0, x, rounding), &[a]),
        Sqrt => propagate(rounded::square_root(x, rounding), &[a]),
        Rsqrt if upper_word_only => approximate::upper_word(a, |x| 1.0 / x.sqrt()),
        opcode => propagate(approximate::function(opcode, x), &[a]),
    }
}

/// Unlike the narrower formats, f64 keeps the payload of a NaN operand: the first one in `operands`.
#[inline]
pub(super) fn propagate(result: f64, operands: &[u64]) -> u64 {
    if !result.is_nan() {
        return result.to_bits();
    }
    operands.iter().find(|&&bits| Format::F64.is_nan(bits)).map_or(INVALID, |bits| bits | QUIET)
}
