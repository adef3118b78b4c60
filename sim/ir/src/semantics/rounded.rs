//! The IEEE 754 operations, in every rounding direction.
//!
//! Formats up to f32 compute in f64 and round to odd, which a second rounding cannot tell from the exact result
//! (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008). Directed f64 uses integers.

use super::format::{Exact, Format};
use crate::Rounding;

/// `x + y` rounded to odd. `rounding` decides only the sign of a zero.
#[inline]
pub(super) fn sum_to_odd(x: f64, y: f64, rounding: Rounding) -> f64 {
    let sum = x + y;
    if sum == 0.0 && rounding == Rounding::Down {
        return -(-x - y);
    }
    let y_part = sum - x;
    let error = (x - (sum - y_part)) + (y - y_part);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    let overshot = error.is_sign_negative() != sum.is_sign_negative();
    f64::from_bits((sum.to_bits() - u64::from(overshot)) | 1)
}

fn is_directed(rounding: Rounding) -> bool {
    matches!(rounding, Rounding::Zero | Rounding::Down | Rounding::Up)
}

fn is_ordinary(value: f64) -> bool {
    value.is_finite() && value != 0.0
}

fn round(exact: Exact, rounding: Rounding) -> f64 {
    f64::from_bits(Format::F64.round(exact, rounding))
}

fn product(x: f64, y: f64) -> Exact {
    let (x, y) = (Exact::of(x), Exact::of(y));
    Exact {
        negative: x.negative != y.negative,
        significand: x.significand * y.significand,
        exponent: x.exponent + y.exponent,
    }
}

pub(super) fn add(x: f64, y: f64, rounding: Rounding) -> f64 {
    if is_directed(rounding) { fma(x, 1.0, y, rounding) } else { x + y }
}

pub(super) fn multiply(x: f64, y: f64, rounding: Rounding) -> f64 {
    if is_directed(rounding) && is_ordinary(x) && is_ordinary(y) { round(product(x, y), rounding) } else { x * y }
}

pub(super) fn fma(x: f64, y: f64, z: f64, rounding: Rounding) -> f64 {
    if !is_directed(rounding) || !z.is_finite() {
        return x.mul_add(y, z);
    }
    if !is_ordinary(x) || !is_ordinary(y) {
        return sum_to_odd(x * y, z, rounding);
    }
    if z == 0.0 {
        return multiply(x, y, rounding);
    }
    let (p, q) = (product(x, y).widened(126), Exact::of(z).widened(126));
    let (large, small) = if (p.exponent, p.significand) >= (q.exponent, q.significand) { (p, q) } else { (q, p) };
    let distance = large.exponent.abs_diff(small.exponent);
    let aligned = small.significand.unbounded_shr(distance) | u128::from(small.significand.trailing_zeros() < distance);
    let significand = if p.negative == q.negative { large.significand + aligned } else { large.significand - aligned };
    let negative = if significand == 0 { rounding == Rounding::Down } else { large.negative };
    round(Exact { negative, significand, exponent: large.exponent }, rounding)
}

pub(super) fn divide(x: f64, y: f64, rounding: Rounding) -> f64 {
    if !(is_directed(rounding) && is_ordinary(x) && is_ordinary(y)) {
        return x / y;
    }
    let (x, y) = (Exact::of(x).widened(126), Exact::of(y).widened(53));
    let significand = (x.significand / y.significand) | u128::from(x.significand % y.significand != 0);
    round(Exact { negative: x.negative != y.negative, significand, exponent: x.exponent - y.exponent }, rounding)
}

pub(super) fn square_root(x: f64, rounding: Rounding) -> f64 {
    if !(is_directed(rounding) && is_ordinary(x) && x > 0.0) {
        return x.sqrt();
    }
    let x = Exact::of(x).widened(126);
    let square = x.significand << (x.exponent & 1);
    let root = square.isqrt();
    let significand = root | u128::from(root * root != square);
    round(Exact { negative: false, significand, exponent: x.exponent >> 1 }, rounding)
}
