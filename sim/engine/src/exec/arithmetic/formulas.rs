//! Arithmetic that the host has no instruction for, written with no branch so that it vectorises.

/// NaN where a loop must decline.
#[inline(always)]
pub fn or_decline(value: f32, is_right: bool) -> f32 {
    if is_right { value } else { f32::NAN }
}

/// A product of two f32 is exact in f64, and the error of adding to it can be computed exactly.
#[inline(always)]
pub fn fma_down(a: f32, b: f32, c: f32) -> f32 {
    let (product, addend) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + addend;
    let part = sum - product;
    let error = (product - (sum - part)) + (addend - part);
    let nearest = sum as f32;
    let is_above = (f64::from(nearest) > sum) | ((f64::from(nearest) == sum) & (error < 0.0));
    let step = if nearest < 0.0 { 1 } else { u32::MAX };
    let down = f32::from_bits(nearest.to_bits().wrapping_add(if is_above { step } else { 0 }));
    or_decline(down, (nearest != 0.0) & nearest.is_finite())
}

/// A quotient of 32-bit numbers is never close enough to the next integer for f64 to round up to it.
#[inline(always)]
pub fn quotient(a: u32, b: u32) -> u32 {
    const UNITS_IN_LAST_PLACE: f64 = (1_u64 << 52) as f64;
    ((f64::from(a) / f64::from(b)).floor() + UNITS_IN_LAST_PLACE).to_bits() as u32
}

#[inline(always)]
pub fn signed_quotient(a: i32, b: i32) -> i32 {
    let sign = (a ^ b) >> 31;
    (quotient(a.unsigned_abs(), b.unsigned_abs()) as i32 ^ sign).wrapping_sub(sign)
}

pub const HALF_INFINITY: u32 = 0x7c00;
const HALF_ULP_OF_ZERO: f64 = 1.0 / (1 << 24) as f64;

/// Of the finite f16 in the low 16 bits.
#[inline(always)]
pub fn from_half(bits: u32) -> f64 {
    let exponent = (bits >> 10 & 31).max(1) - 1;
    let significand = (bits & 0x7fff) - (exponent << 10);
    let scale = f32::from_bits((bits & 0x8000) << 16 | (exponent + 127) << 23);
    f64::from(significand as i32 as f32 * scale) * HALF_ULP_OF_ZERO
}

/// The nearest f16.
#[inline(always)]
pub fn to_half(value: f64) -> u32 {
    const SMALLEST_NORMAL: u64 = 1023 - 14;
    let exponent = (value.abs().to_bits() >> 52).clamp(SMALLEST_NORMAL, 1023 + 16);
    // Adding this leaves the value rounded to 11 bits, at the low end of the sum.
    let shifter = f64::from_bits((exponent + 42) << 52);
    let significand = (value.abs() + shifter).to_bits() - shifter.to_bits();
    let magnitude = (significand + ((exponent - SMALLEST_NORMAL) << 10)).min(HALF_INFINITY.into());
    (value.to_bits() >> 63 << 15 | magnitude) as u32
}

/// The least f32 that is no less than a 32-bit integer.
#[inline(always)]
pub fn rounded_up(integer: f64) -> f32 {
    let nearest = integer as f32;
    let step = if nearest < 0.0 { u32::MAX } else { 1 };
    f32::from_bits(nearest.to_bits().wrapping_add(if f64::from(nearest) < integer { step } else { 0 }))
}

/// `prmt` in its usual mode.
#[inline(always)]
pub fn permute(a: u32, b: u32, selectors: u32) -> u32 {
    let byte = |place: u32| {
        let selector = selectors >> (4 * place);
        let chosen = (if selector & 4 != 0 { b } else { a }) >> (8 * (selector & 3)) & 0xff;
        (if selector & 8 != 0 { (chosen >> 7) * 0xff } else { chosen }) << (8 * place)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

/// Two to this power, rounded to the nearest. It declines where the result is subnormal or near overflow, and where
/// its series comes too near a tie to be sure.
#[inline(always)]
pub fn exp2(power: f32) -> f32 {
    /// Adding it rounds to an integer, which is then in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    /// In the last place of an f64. The series stops within 2^-45 of its sum.
    const DOUBT: u32 = 1 << 10;
    const TERMS: [f64; 12] = {
        let (mut terms, mut order) = ([1.0; 12], 1);
        while order < terms.len() {
            terms[order] = terms[order - 1] * std::f64::consts::LN_2 / order as f64;
            order += 1;
        }
        terms
    };
    let rounded = f64::from(power) + ROUNDER;
    let fraction = f64::from(power) - (rounded - ROUNDER);
    let mut series = 0.0;
    for term in TERMS.into_iter().rev() {
        series = series * fraction + term;
    }
    let bits = series.to_bits().wrapping_add(rounded.to_bits() << (f64::MANTISSA_DIGITS - 1));
    let from_tie = (bits as u32 % (1 << DROPPED_BITS)).abs_diff(1 << (DROPPED_BITS - 1));
    let is_sure = (power.clamp(-126.0, 127.0) == power) & (from_tie > DOUBT);
    if power < -151.0 { 0.0 } else { or_decline(f64::from_bits(bits) as f32, is_sure) }
}

#[test]
fn the_series_for_a_power_of_two_rounds_as_the_library_does() {
    let powers = (0..u32::MAX).step_by(4099).map(f32::from_bits).filter(|power| !exp2(*power).is_nan());
    assert!(
        powers.inspect(|&power| assert_eq!(exp2(power), f64::from(power).exp2() as f32, "{power}")).count() > 700_000
    );
}
