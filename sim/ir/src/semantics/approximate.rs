//! The `.approx` and `.full` forms.
//!
//! They follow the hardware's steps and special cases, but where it interpolates in a table they compute the true
//! value. Results may therefore differ from a GPU's in the last bits, within the error that the ISA states.

use std::f64::consts::TAU;

use super::format::{Format, power_of_two};
use crate::{Opcode, Rounding};

/// A function of one operand in a format up to f32, before rounding.
pub(super) fn function(opcode: Opcode, x: f64) -> f64 {
    match opcode {
        Opcode::Rsqrt => 1.0 / x.sqrt(),
        Opcode::Sin => (turns(x) * TAU).sin(),
        Opcode::Cos => (turns(x) * TAU).cos(),
        Opcode::Lg2 => x.log2(),
        Opcode::Ex2 => x.exp2(),
        Opcode::Tanh => x.tanh(),
        _ => f64::NAN,
    }
}

/// The angle as a fraction of a turn. The hardware scales in f32, which is why large angles lose accuracy.
fn turns(radians: f64) -> f64 {
    let scaled = Format::F32.encode(radians * f64::from((1.0 / TAU) as f32), Rounding::Zero);
    Format::F32.decode(Format::F32.read(scaled, true)) % 1.0
}

/// `div.approx.f32` and `div.full.f32` multiply by a rounded reciprocal. This is the product, before rounding.
pub(super) fn divide(x: f64, y: f64, full_range: bool) -> f64 {
    let scale = match y.abs() {
        size if size < power_of_two(-126) => power_of_two(24),
        size if size > power_of_two(126) && full_range => 0.25,
        _ => 1.0,
    };
    let single = |value: f64| Format::F32.encode(value, Rounding::Nearest);
    let reciprocal = Format::F32.read(single(1.0 / (y * scale)), true);
    Format::F32.decode(single(x * scale)) * Format::F32.decode(reciprocal)
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64` read and write only the upper word.
pub(super) fn upper_word(a: u64, function: impl Fn(f64) -> f64) -> u64 {
    const UPPER: u64 = 0xffff_ffff << 32;
    let result = function(f64::from_bits(Format::F64.read(a & UPPER, true)));
    UPPER & if result.is_nan() { Format::F64.nan() } else { Format::F64.read(result.to_bits(), true) }
}
