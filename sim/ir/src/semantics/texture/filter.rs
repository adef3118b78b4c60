//! From the bits of a texel's channel to a result word, alone or blended with its neighbours.

use super::{Channel, Texture};
use crate::Rounding;
use crate::semantics::field;
use crate::semantics::format::{Exact, Format, power_of_two};

/// The weights along an axis, and those within a slice, are multiples of one part in this many.
pub const WEIGHT_UNIT: i64 = 256;
/// What the weights of all taps add up to: each is that within its slice, times that of the slice.
const FULL_WEIGHT: i64 = WEIGHT_UNIT * WEIGHT_UNIT;
/// The bits below the largest texel's last place that the float filter keeps.
const GUARD_BITS: i32 = 4;

/// One channel of a texel, and its weight.
type Tap = (u64, i64);

/// In parts of [`WEIGHT_UNIT`], to the nearest.
pub fn rounded(sum: i64) -> i64 {
    (sum + WEIGHT_UNIT / 2).div_euclid(WEIGHT_UNIT)
}

impl Texture {
    pub(super) fn reads_floats(&self) -> bool {
        self.channel.float_format().is_some() || self.normalizes()
    }

    fn normalizes(&self) -> bool {
        self.normalized_read && self.channel.bytes() < 4
    }

    /// The bits above the channel are junk.
    pub(super) fn channel_of(&self, texel: u128, channel: usize) -> u64 {
        (texel >> (channel as u32 * 8 * self.channel.bytes())) as u64
    }

    fn integer(&self, bits: u64) -> i64 {
        field(bits, 8 * self.channel.bytes(), self.channel.is_signed())
    }

    /// The integer that reads as 1 when it is normalised.
    fn largest_integer(&self) -> f32 {
        (u32::MAX >> (32 - 8 * self.channel.bytes() + u32::from(self.channel.is_signed()))) as f32
    }

    pub(super) fn unfiltered(&self, bits: u64) -> u32 {
        match self.channel.float_format() {
            Some(format) => to_single(format, bits),
            None if self.normalizes() => (self.integer(bits) as f32 / self.largest_integer()).max(-1.0).to_bits(),
            None => self.integer(bits) as u32,
        }
    }

    /// The channel that comes nearest to reading as this float.
    pub(super) fn nearest_channel(&self, word: u32) -> u64 {
        let least = if self.channel.is_signed() { -1.0 } else { 0.0 };
        match self.channel {
            Channel::F32 => word.into(),
            Channel::F16 => Format::F16.encode(f32::from_bits(word).into(), Rounding::Nearest),
            _ => (f32::from_bits(word).clamp(least, 1.0) * self.largest_integer()).round() as i64 as u64,
        }
    }

    /// For a texture that is read as floats.
    pub(super) fn filtered(&self, taps: impl Iterator<Item = Tap> + Clone) -> u32 {
        match self.channel.float_format() {
            Some(format) => to_single(format, blend_floats(format, taps)),
            None => self.blend_normalized(taps).to_bits(),
        }
    }

    /// The filter works on integers and gives 16 bits.
    fn blend_normalized(&self, taps: impl Iterator<Item = Tap>) -> f32 {
        let sum = rounded(taps.map(|(bits, weight)| self.integer(bits) * weight).sum());
        let scaled = match self.channel {
            Channel::U8 => rounded(sum * 257) as f32 / 65535.0,
            Channel::U16 => rounded(sum) as f32 / 65535.0,
            Channel::S8 => (sum + ((257 * (sum >> 4) + 1024) >> 11)) as f32 / 32767.0,
            _ => rounded(sum) as f32 / 32767.0,
        };
        scaled.max(-1.0)
    }
}

/// Texels are aligned to the largest and cut, and the sum is rounded to their own format, with ties away from zero.
fn blend_floats(format: Format, taps: impl Iterator<Item = Tap> + Clone) -> u64 {
    let flushes = format == Format::F32;
    let values = taps.map(|(bits, weight)| (format.decode(format.read(bits, flushes)), weight as f64));
    let plain: f64 = values.clone().map(|(value, _)| value).sum();
    if !plain.is_finite() {
        return format.encode(plain, Rounding::Nearest);
    }
    let sizes = values.clone().filter(|&(_, weight)| weight != 0.0).map(|(value, _)| value.abs());
    let largest = sizes.fold(power_of_two(1 - format.bias()), f64::max);
    let unit = power_of_two(Exact::of(largest).exponent + 52 - format.fraction_bits as i32 - GUARD_BITS);
    let sum: f64 = values.map(|(value, weight)| (value / unit).trunc() * weight).sum();
    // A zero is negative only if every texel is −0, those with no weight included.
    let sum = if sum == 0.0 && plain != 0.0 { 0.0 } else { sum };
    format.read(format.encode(sum * unit / FULL_WEIGHT as f64, Rounding::NearestAway), flushes)
}

/// Widens an f16, payload and all.
fn to_single(format: Format, bits: u64) -> u32 {
    let single = Format::F32;
    let wide = if format == single {
        bits
    } else if format.is_nan(bits) {
        single.signed(bits & format.sign() != 0, single.infinity() | format.magnitude(bits) << 13)
    } else {
        single.encode(format.decode(bits), Rounding::Nearest)
    };
    wide as u32
}
