//! Binary floating-point formats, and rounding into them.

use crate::{Rounding, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
}

/// The number ±`significand` × 2^`exponent`. Where it stands for a longer one, its lowest bit is set, and lies at
/// least two places below the last that rounding keeps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exact {
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Exact {
    /// `value` must be finite.
    #[inline]
    pub fn of(value: f64) -> Exact {
        let bits = value.to_bits();
        let biased = (bits >> 52 & 0x7ff) as i32;
        let significand = bits & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        Exact { negative: value.is_sign_negative(), significand: significand.into(), exponent: biased.max(1) - 1075 }
    }

    pub fn integer(value: i128) -> Exact {
        Exact { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }
    }

    /// The same number with a significand of `bits` bits, which must be no fewer than it has.
    pub fn widened(self, bits: u32) -> Exact {
        let shift = self.significand.leading_zeros() - (128 - bits);
        Exact { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }
}

impl Format {
    /// Has no infinity: only the last code is NaN.
    pub const E4M3: Format = Format { exponent_bits: 4, fraction_bits: 3 };
    pub const E5M2: Format = Format { exponent_bits: 5, fraction_bits: 2 };
    pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Format = Format { exponent_bits: 8, fraction_bits: 7 };
    /// The top 19 bits of its register.
    pub const TF32: Format = Format { exponent_bits: 8, fraction_bits: 10 };
    pub const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    pub const F64: Format = Format { exponent_bits: 11, fraction_bits: 52 };

    /// The format of a float type's elements.
    #[inline]
    pub fn of(ty: Type) -> Format {
        match ty {
            Type::E4m3x2 => Format::E4M3,
            Type::E5m2x2 => Format::E5M2,
            Type::F16 | Type::F16x2 => Format::F16,
            Type::Bf16 | Type::Bf16x2 => Format::BF16,
            Type::F64 => Format::F64,
            _ => Format::F32,
        }
    }

    #[inline]
    pub const fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The NaN that operations narrower than f64 give.
    #[inline]
    pub const fn nan(self) -> u64 {
        self.sign() - 1
    }

    /// The code after the largest finite number.
    #[inline]
    pub fn infinity(self) -> u64 {
        if self == Format::E4M3 { self.nan() } else { self.sign() - self.smallest_normal() }
    }

    #[inline]
    pub const fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    #[inline]
    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    #[inline]
    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    #[inline]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity() || self.magnitude(bits) == self.nan()
    }

    /// Drops the bits above the format's width, and with `ftz` turns a subnormal into a zero of its sign.
    #[inline]
    pub fn read(self, bits: u64, ftz: bool) -> u64 {
        let magnitude = self.magnitude(bits);
        bits & self.sign() | if ftz && magnitude < self.smallest_normal() { 0 } else { magnitude }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Format::F64 => f64::from_bits(bits),
            Format::F32 => f32::from_bits(bits as u32).into(),
            _ if self.is_nan(bits) => f64::NAN,
            _ => {
                let magnitude = self.magnitude(bits);
                let biased = (magnitude >> self.fraction_bits).max(1);
                let significand = magnitude - ((biased - 1) << self.fraction_bits);
                let scale = power_of_two(biased as i32 - self.bias() - self.fraction_bits as i32);
                let value = if magnitude == self.infinity() { f64::INFINITY } else { significand as f64 * scale };
                if bits & self.sign() != 0 { -value } else { value }
            }
        }
    }

    /// Rounds a value into this format. Every NaN becomes [`Format::nan`].
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            self.nan()
        } else if self == Format::F32 && rounding != Rounding::NearestAway {
            narrow(value, rounding).to_bits().into()
        } else if value.is_infinite() {
            self.signed(value < 0.0, self.infinity())
        } else {
            self.round(Exact::of(value), rounding)
        }
    }

    #[inline]
    pub fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign() } else { magnitude }
    }

    pub fn round(self, Exact { negative, significand, exponent }: Exact, rounding: Rounding) -> u64 {
        let Some(top) = significand.checked_ilog2() else { return self.signed(negative, 0) };
        let biased = (exponent + top as i32 + self.bias()).max(1);
        let dropped = biased - self.bias() - self.fraction_bits as i32 - exponent;
        let (kept, half, rest) = match u32::try_from(dropped - 1) {
            Ok(below_half) => {
                let with_half = significand.unbounded_shr(below_half);
                (with_half >> 1, with_half & 1 != 0, significand.trailing_zeros() < below_half)
            }
            Err(_) => (significand << -dropped, false, false),
        };
        let (increments, may_overflow) = match rounding {
            Rounding::Zero => (false, false),
            Rounding::Down => (negative && (half || rest), negative),
            Rounding::Up => (!negative && (half || rest), !negative),
            Rounding::NearestAway => (half, true),
            _ => (half && (rest || kept & 1 != 0), true),
        };
        // The leading bit of `kept`, and any carry out of it, add to the exponent field.
        let magnitude = ((biased as u128 - 1) << self.fraction_bits) + kept + u128::from(increments);
        let largest = self.infinity() - u64::from(!may_overflow);
        self.signed(negative, magnitude.min(largest.into()) as u64)
    }

    /// `.sat`: clamps to [+0, 1], with NaN going to +0.
    #[inline]
    pub fn clamp_to_unit(self, bits: u64) -> u64 {
        if self.is_nan(bits) || bits & self.sign() != 0 { 0 } else { bits.min(self.one()) }
    }

    /// `.relu`
    #[inline]
    pub fn rectify(self, bits: u64) -> u64 {
        if bits & self.sign() != 0 && !self.is_nan(bits) { 0 } else { bits }
    }
}

/// For exponents in the normal range of f64.
#[inline]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Corrects the host's rounding to nearest by one step where it went the wrong way.
#[inline]
fn narrow(value: f64, rounding: Rounding) -> f32 {
    let nearest = value as f32;
    let (above, below) = (f64::from(nearest) > value, f64::from(nearest) < value);
    match rounding {
        Rounding::Down if above => nearest.next_down(),
        Rounding::Up if below => nearest.next_up(),
        Rounding::Zero if f64::from(nearest).abs() > value.abs() => f32::from_bits(nearest.to_bits() - 1),
        _ => nearest,
    }
}
