//! Texture sampling, with the fixed-point coordinates and weights of an H100.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

mod layout;

pub use self::layout::{Geometry, Image, TextureLayout};
use super::field;
use super::format::{Exact, Format, power_of_two};
use crate::{Rounding, Type};

/// Filter weights are multiples of one part in this many.
const WEIGHT_UNIT: i64 = 256;
/// The bits below the largest texel's last place that the float filter keeps.
const GUARD_BITS: i32 = 4;

/// The shape of a texture and how it is read. Texels are stored row after row, with their channels adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// Texels in a row.
    pub width: u32,
    /// `None` for a 1D texture.
    pub height: Option<u32>,
    /// 1, 2 or 4.
    pub channels: u8,
    /// The type of each channel.
    pub channel: Channel,
    /// 8- and 16-bit integers are read as floats in [0, 1] or [−1, 1].
    pub normalized_read: bool,
    /// Float coordinates run from 0 to 1.
    pub normalized_coordinates: bool,
    /// For x and for y.
    pub address: [AddressMode; 2],
    /// How texels are blended.
    pub filter: Filter,
}

/// The type of a texel's channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Unsigned, of 8 bits.
    U8,
    /// Signed, of 8 bits.
    S8,
    /// Unsigned, of 16 bits.
    U16,
    /// Signed, of 16 bits.
    S16,
    /// Unsigned, of 32 bits.
    U32,
    /// Signed, of 32 bits.
    S32,
    /// Half precision.
    F16,
    /// Single precision.
    F32,
}

/// What a coordinate outside the texture reads.
///
/// `Wrap` and `Mirror` need normalised coordinates, and otherwise clamp. The border is zero, and integer coordinates
/// always have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture repeats.
    Wrap,
    /// The nearest edge is read.
    Clamp,
    /// The texture repeats, reflected every other time.
    Mirror,
    /// Zero is read.
    Border,
}

/// How texels are blended. `Linear` applies only to texels read as floats at float coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest texel is read.
    Point,
    /// The two or four nearest texels are blended.
    Linear,
}

impl Channel {
    /// The size of one channel.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Channel::U8 | Channel::S8 => 1,
            Channel::U16 | Channel::S16 | Channel::F16 => 2,
            Channel::U32 | Channel::S32 | Channel::F32 => 4,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Channel::S8 | Channel::S16 | Channel::S32)
    }

    fn float_format(self) -> Option<Format> {
        match self {
            Channel::F16 => Some(Format::F16),
            Channel::F32 => Some(Format::F32),
            _ => None,
        }
    }
}

/// A texel's bits and its weight if it takes part.
type Tap = (u128, Option<i64>);

impl Texture {
    /// The size of one texel, with all of its channels.
    #[inline]
    pub const fn texel_bytes(&self) -> u32 {
        self.channel.bytes() * self.channels as u32
    }

    /// The four result words of `tex`, for coordinates of type `S32` or `F32`. A 1D texture ignores the second.
    ///
    /// `read(x, y)` gives a texel's bytes as a little-endian number. It is called at most four times, and only for
    /// texels inside the texture.
    pub fn sample(&self, ty: Type, coordinates: [u32; 2], mut read: impl FnMut(u32, u32) -> u128) -> [u32; 4] {
        let reads_floats = self.channel.float_format().is_some() || self.normalizes();
        let filters = self.filter == Filter::Linear && ty == Type::F32 && reads_floats;
        let ([left, right], x_weight) = self.locate(ty, coordinates[0], self.width, self.address[0], filters);
        let ([top, bottom], y_weight) = match self.height {
            Some(height) => self.locate(ty, coordinates[1], height, self.address[1], filters),
            None => ([Some(0); 2], 0),
        };
        let both = (x_weight * y_weight + WEIGHT_UNIT / 2) / WEIGHT_UNIT;
        // A texel takes part if it has weight on both axes, even where their product rounds to nothing.
        let taps = [
            (left, top, Some(WEIGHT_UNIT - x_weight - y_weight + both)),
            (right, top, (x_weight != 0).then_some(x_weight - both)),
            (left, bottom, (y_weight != 0).then_some(y_weight - both)),
            (right, bottom, (x_weight != 0 && y_weight != 0).then_some(both)),
        ]
        .map(|(x, y, weight)| (weight.and(x.zip(y)).map_or(0, |(x, y)| read(x, y)), weight));
        std::array::from_fn(|channel| {
            if channel >= self.channels.into() {
                return 0;
            }
            let taps = taps.map(|(texel, weight)| (texel >> (channel as u32 * 8 * self.channel.bytes()), weight));
            match self.channel.float_format() {
                Some(format) if filters => to_single(format, blend_floats(format, taps)),
                Some(format) => to_single(format, taps[0].0 as u64),
                None if self.normalizes() => self.blend_normalized(taps, filters).to_bits(),
                None => self.integer(taps[0].0) as u32,
            }
        })
    }

    fn normalizes(&self) -> bool {
        self.normalized_read && self.channel.bytes() < 4
    }

    /// The bits after the point that a normalised coordinate keeps.
    fn normalized_bits(&self) -> i32 {
        match self.width.max(self.height.unwrap_or(1)) {
            0..=8192 => 21,
            8193..=65536 => 22,
            _ => 23,
        }
    }

    fn integer(&self, bits: u128) -> i64 {
        field(bits as u64, 8 * self.channel.bytes(), self.channel.is_signed())
    }

    /// Along one axis: two neighbouring texels, each `None` in the border, and the weight of the second.
    fn locate(&self, ty: Type, bits: u32, size: u32, mode: AddressMode, filters: bool) -> ([Option<u32>; 2], i64) {
        let normalized = self.normalized_coordinates && ty == Type::F32;
        let repeats = normalized && matches!(mode, AddressMode::Wrap | AddressMode::Mirror);
        let mode = if ty == Type::F32 { mode } else { AddressMode::Border };
        let size = i64::from(size);
        let mut position = match ty {
            Type::F32 => Format::F32.decode(Format::F32.read(bits.into(), true)),
            _ => f64::from(bits as i32),
        };
        if repeats {
            position %= 2.0;
        }
        if position.is_nan() {
            position = 0.0;
        }
        if normalized {
            let kept = self.normalized_bits();
            position = (position * power_of_two(kept)).floor() * power_of_two(-kept) * size as f64;
        }
        let fixed = if filters {
            ((position - 0.5) * WEIGHT_UNIT as f64 + 0.5).floor() as i64
        } else {
            (position.floor() * WEIGHT_UNIT as f64) as i64 & -WEIGHT_UNIT
        };
        let resolve = |index: i64| match mode {
            _ if size == 0 => None,
            AddressMode::Border => (0..size).contains(&index).then_some(index as u32),
            AddressMode::Wrap if repeats => Some(index.rem_euclid(size) as u32),
            AddressMode::Mirror if repeats => {
                Some(index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)) as u32)
            }
            _ => Some(index.clamp(0, size - 1) as u32),
        };
        let first = fixed.div_euclid(WEIGHT_UNIT);
        ([resolve(first), resolve(first + 1)], fixed.rem_euclid(WEIGHT_UNIT))
    }

    /// The filter works on integers and gives 16 bits.
    fn blend_normalized(&self, taps: [Tap; 4], filters: bool) -> f32 {
        let sum: i64 = taps.iter().map(|&(bits, weight)| self.integer(bits) * weight.unwrap_or(0)).sum();
        let rounded = |sum: i64| (sum + WEIGHT_UNIT / 2).div_euclid(WEIGHT_UNIT);
        let scaled = match self.channel {
            Channel::U8 => rounded(sum * 257) as f32 / 65535.0,
            Channel::U16 => rounded(sum) as f32 / 65535.0,
            Channel::S8 if !filters => rounded(sum) as f32 / 127.0,
            Channel::S8 => (sum + ((257 * (sum >> 4) + 1024) >> 11)) as f32 / 32767.0,
            _ => rounded(sum) as f32 / 32767.0,
        };
        scaled.max(-1.0)
    }
}

/// Texels are aligned to the largest and cut, and the sum is rounded to their own format, with ties away from zero.
fn blend_floats(format: Format, taps: [Tap; 4]) -> u64 {
    let flushes = format == Format::F32;
    let used = taps.iter().filter_map(|&(bits, weight)| Some((bits as u64, weight? as f64)));
    let values = used.map(|(bits, weight)| (format.decode(format.read(bits, flushes)), weight));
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
    format.read(format.encode(sum * unit / WEIGHT_UNIT as f64, Rounding::NearestAway), flushes)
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
