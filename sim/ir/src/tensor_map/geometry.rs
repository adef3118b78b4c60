//! The sizes of a box, for a map whose lists have been checked.
//!
//! Interleaving reorders the dimensions. The innermost is then the width, and counts slices. The slices of channels
//! come last but one, and a copy takes one of them, whatever the box says.

use std::ops::Range;

use super::{BoxShape, Interleave, Swizzle, TensorMap};

impl TensorMap {
    /// The size of what the innermost dimension counts.
    pub(super) fn unit_bytes(&self) -> u32 {
        self.interleave.bytes().unwrap_or(self.element.bytes())
    }

    /// The box's innermost size, as the map gives it.
    pub(super) fn row_elements(&self) -> u32 {
        match &self.shape {
            BoxShape::Tiled { sizes } => sizes[0],
            BoxShape::Im2col { channels, .. } => *channels,
        }
    }

    /// How many steps a box takes along a dimension. For im2col, this is one pixel's box.
    pub(super) fn steps(&self, dimension: usize) -> u32 {
        let is_interleaved = self.interleave != Interleave::None;
        match &self.shape {
            _ if dimension == 0 && !is_interleaved => self.row_elements(),
            BoxShape::Tiled { sizes } if !is_interleaved || dimension + 2 != sizes.len() => {
                sizes[dimension].div_ceil(self.element_strides[dimension])
            }
            _ => 1,
        }
    }

    pub(super) fn rows(&self) -> u64 {
        match &self.shape {
            BoxShape::Tiled { sizes } => (1..sizes.len()).map(|dimension| u64::from(self.steps(dimension))).product(),
            BoxShape::Im2col { pixels, .. } => (*pixels).into(),
        }
    }

    pub(super) fn row_bytes(&self) -> u32 {
        self.steps(0) * self.unit_bytes()
    }

    /// The box's size as the driver reckons it, which rounds strided sizes down and knows nothing of slices.
    pub(super) fn bytes_by_driver(&self) -> u64 {
        let elements = match &self.shape {
            BoxShape::Tiled { sizes } => {
                sizes.iter().zip(&self.element_strides).map(|(size, stride)| u64::from(size / stride)).product()
            }
            BoxShape::Im2col { channels, pixels, .. } => u64::from(channels * pixels),
        };
        elements * u64::from(self.element.bytes())
    }

    /// How far apart rows are in shared memory. One that is narrower than the swizzle leaves a gap.
    pub(super) fn row_pitch(&self) -> u32 {
        let is_padded = self.interleave == Interleave::None && self.swizzle != Swizzle::None;
        if is_padded { self.swizzle.bytes() } else { self.row_bytes() }
    }

    /// The dimensions to which im2col's corners and offsets apply.
    pub(super) fn space_dimensions(&self) -> Range<usize> {
        let first = usize::from(self.interleave == Interleave::None);
        first..first + self.dims.len() - 2
    }
}
