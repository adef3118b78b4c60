//! Tensor maps: the 128 bytes that tell Hopper's copy engine how a tensor lies in global memory, and which box of it
//! one `cp.async.bulk.tensor` moves.
//!
//! The bytes are the chip's own, because ptxas makes plain loads and stores of `tensormap.replace`.

mod element;
mod encoding;
mod error;
mod field;
mod geometry;
mod rules;
mod spans;

pub use element::TensorElement;
pub use error::BadTensorMap;
pub use field::{Edit, Field};
pub use spans::{BoxMode, Span};

/// The chip ignores the bits of a tensor's address above these.
const ADDRESS_BITS: u32 = 57;

/// The arguments of `cuTensorMapEncodeTiled` or `cuTensorMapEncodeIm2col`. Lists go innermost dimension first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorMap {
    /// The global address of the first element: a multiple of 16.
    pub address: u64,
    /// The type of the elements.
    pub element: TensorElement,
    /// The tensor's 1 to 5 sizes, in elements.
    pub dims: Vec<u64>,
    /// In bytes, from the second dimension on, so one fewer than `dims`. Each is a multiple of 16.
    pub strides: Vec<u64>,
    /// One for each dimension, from 1 to 8: a copy takes every so many elements. The first is ignored
    /// with no interleave.
    pub element_strides: Vec<u32>,
    /// What one copy covers.
    pub shape: BoxShape,
    /// Whether channels lie in slices, as in NC/8HWC8. The dimensions are then those of space, counted in slices, the
    /// slices of channels, of which a copy takes one, and the images.
    pub interleave: Interleave,
    /// How the box is permuted in shared memory.
    pub swizzle: Swizzle,
    /// How much L2 fetches from DRAM on a miss.
    pub l2_promotion: L2Promotion,
    /// What a load gives for elements outside the tensor.
    pub fill: Fill,
}

/// The part of a tensor that one copy covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BoxShape {
    /// A box with the tensor's rank.
    Tiled {
        /// One for each dimension, in elements, from 1 to 256.
        sizes: Vec<u32>,
    },
    /// A run of pixels through a batch of images, whose dimensions are channels, 1 to 3 of space, and images.
    Im2col {
        /// For each dimension of space, the first position of the filter, from the image's first pixel.
        lower_corner: Vec<i32>,
        /// For each dimension of space, the last position of the filter, from the image's last pixel.
        upper_corner: Vec<i32>,
        /// The elements taken of each pixel, from 1 to 256.
        channels: u32,
        /// From 1 to 1024.
        pixels: u32,
    },
}

/// `CUtensorMapInterleave`, with the same numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Interleave {
    /// The innermost dimension counts plain elements.
    #[default]
    None,
    /// Slices of 16 bytes.
    Bytes16,
    /// Slices of 32 bytes.
    Bytes32,
}

/// `CUtensorMapSwizzle`, with the same numbers: the span within which pieces of 16 bytes change places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Swizzle {
    /// Pieces stay in order.
    #[default]
    None,
    /// Bit 7 of an address flips bit 4.
    Bytes32,
    /// Bits 7 and 8 of an address flip bits 4 and 5.
    Bytes64,
    /// Bits 7 to 9 of an address flip bits 4 to 6.
    Bytes128,
}

/// `CUtensorMapL2promotion`, with the same numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum L2Promotion {
    /// Only the sectors that the copy reads.
    #[default]
    None,
    /// The 64 bytes around them.
    Bytes64,
    /// The 128 bytes around them.
    Bytes128,
    /// The 256 bytes around them.
    Bytes256,
}

/// `CUtensorMapFloatOOBfill`, with the same numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Fill {
    /// Zeros.
    #[default]
    Zero,
    /// NaN, for floating-point elements only.
    Nan,
}

impl Interleave {
    /// In the order of the driver's numbers.
    pub const ALL: [Interleave; 3] = [Interleave::None, Interleave::Bytes16, Interleave::Bytes32];

    /// The size of a slice.
    pub fn bytes(self) -> Option<u32> {
        (self != Interleave::None).then_some(8 << self as u32)
    }
}

impl Swizzle {
    /// In the order of the driver's numbers.
    pub const ALL: [Swizzle; 4] = [Swizzle::None, Swizzle::Bytes32, Swizzle::Bytes64, Swizzle::Bytes128];

    /// The span, which is 16 with no swizzle.
    pub fn bytes(self) -> u32 {
        16 << self as u32
    }
}

impl L2Promotion {
    /// In the order of the driver's numbers.
    pub const ALL: [L2Promotion; 4] =
        [L2Promotion::None, L2Promotion::Bytes64, L2Promotion::Bytes128, L2Promotion::Bytes256];

    /// What L2 fetches at a time, which is one sector with no promotion.
    pub fn bytes(self) -> u32 {
        32 << self as u32
    }
}

impl Fill {
    /// In the order of the driver's numbers.
    pub const ALL: [Fill; 2] = [Fill::Zero, Fill::Nan];
}

impl TensorMap {
    /// The size of an encoded map.
    pub const BYTES: usize = 128;
    /// What the address of an encoded map must be a multiple of.
    pub const ALIGNMENT: u64 = 64;
    /// What the shared address of a copy must be a multiple of, whatever the swizzle.
    pub const SHARED_ALIGNMENT: u32 = 128;
    /// The most dimensions that a tensor may have.
    pub const MAX_RANK: usize = 5;

    /// A tiled map of a dense tensor, with every choice at its default.
    pub fn tiled(address: u64, element: TensorElement, dims: &[u64], sizes: &[u32]) -> TensorMap {
        let strides = dims[..dims.len().saturating_sub(1)].iter().scan(u64::from(element.bytes()), |stride, dim| {
            *stride = stride.saturating_mul(*dim);
            Some(*stride)
        });
        TensorMap {
            address,
            element,
            dims: dims.to_vec(),
            strides: strides.collect(),
            element_strides: vec![1; dims.len()],
            shape: BoxShape::Tiled { sizes: sizes.to_vec() },
            interleave: Interleave::None,
            swizzle: Swizzle::None,
            l2_promotion: L2Promotion::None,
            fill: Fill::Zero,
        }
    }

    /// Where the byte lies that would be at `shared_address` with no swizzle. Pieces of 16 bytes stay whole.
    #[inline]
    pub fn swizzled(&self, shared_address: u32) -> u32 {
        shared_address ^ (shared_address >> 3 & (self.swizzle.bytes() - 16))
    }
}

/// The bits of each of im2col's corners and offsets, which share 16 among the dimensions of space.
fn bits_per_offset(rank: usize) -> u32 {
    16 / (rank.clamp(3, TensorMap::MAX_RANK) as u32 - 2)
}
