//! Textures and surfaces. Sampling has the fixed-point coordinates and weights of an H100.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

mod filter;
mod layout;
mod sample;
mod surface;

pub use self::layout::{Geometry, Image, TextureLayout};
use super::format::Format;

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
/// `Wrap` and `Mirror` need normalised coordinates, and otherwise clamp. Integer coordinates read zero outside the
/// texture, whatever the mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture repeats.
    Wrap,
    /// The nearest edge is read.
    Clamp,
    /// The texture repeats, reflected every other time.
    Mirror,
    /// The [border](TextureLayout::border) is read, which is zero by default.
    Border,
}

/// How texels are blended. `Linear` applies only to texels read as floats at float coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest texel is read.
    Point,
    /// The two, four or eight nearest texels are blended.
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

impl Texture {
    /// The size of one texel, with all of its channels.
    #[inline]
    pub const fn texel_bytes(&self) -> u32 {
        self.channel.bytes() * self.channels as u32
    }
}
