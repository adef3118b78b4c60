//! What the driver and the chip demand of a map.

use std::ops::RangeInclusive;

use super::{ADDRESS_BITS, BadTensorMap, BoxShape, Fill, Interleave, Swizzle, TensorMap, bits_per_offset};

type Checked = Result<(), BadTensorMap>;

/// The shared memory of an SM.
const MOST_BOX_BYTES: u64 = 228 << 10;

impl TensorMap {
    pub(super) fn check_for_driver(&self) -> Checked {
        self.check_ranges()?;
        self.check_layout()?;
        check_row(self.row_elements() * self.element.bytes())?;
        check_box(self.bytes_by_driver())
    }

    pub(super) fn check_for_chip(&self) -> Checked {
        self.check_ranges()?;
        // The driver takes sizes up to twice this.
        self.check_list("dims", &self.dims, self.dims.len(), 1..=1 << 31)?;
        self.check_layout()?;
        check_row(self.row_bytes())?;
        check_box(self.rows() * u64::from(self.row_bytes()))
    }

    fn check_layout(&self) -> Checked {
        let multiple = self.interleave.bytes().unwrap_or(16);
        if !self.address.is_multiple_of(multiple.into()) || self.address >> ADDRESS_BITS != 0 {
            return Err(BadTensorMap::Address { address: self.address, multiple });
        }
        if let Some(index) = self.strides.iter().position(|stride| !stride.is_multiple_of(multiple.into())) {
            return Err(BadTensorMap::Stride { index, stride: self.strides[index], multiple });
        }
        let (bytes, swizzle) = (self.row_bytes(), self.swizzle.bytes());
        if self.interleave == Interleave::None && self.swizzle != Swizzle::None && bytes > swizzle {
            return Err(BadTensorMap::RowBeyondSwizzle { bytes, swizzle });
        }
        if self.fill == Fill::Nan && !self.element.ty().is_float() {
            return Err(BadTensorMap::NanFill { element: self.element });
        }
        if let BoxShape::Im2col { lower_corner, upper_corner, .. } = &self.shape {
            for ((dimension, &lower), &upper) in self.space_dimensions().zip(lower_corner).zip(upper_corner) {
                let size = self.dims[dimension];
                // The driver, too, lets this sum wrap around.
                if (size as i32).wrapping_add(upper) <= lower {
                    return Err(BadTensorMap::NoPixels { dimension, size, lower, upper });
                }
            }
        }
        Ok(())
    }

    /// Checks that every list has its length, and that every number fits in its bits.
    fn check_ranges(&self) -> Checked {
        let rank = self.dims.len();
        let (least, kind) = match (&self.shape, self.interleave) {
            (BoxShape::Im2col { .. }, _) => (3, "an im2col"),
            (_, Interleave::None) => (1, "a tiled"),
            _ => (3, "an interleaved"),
        };
        if !(least..=TensorMap::MAX_RANK).contains(&rank) {
            return Err(BadTensorMap::Rank { rank, least, kind });
        }
        self.check_list("dims", &self.dims, rank, 1..=1 << 32)?;
        self.check_list("strides", &self.strides, rank - 1, 0..=(1 << 40) - 1)?;
        self.check_list("element_strides", &self.element_strides, rank, 1..=8)?;
        match &self.shape {
            BoxShape::Tiled { sizes } => self.check_list("box", sizes, rank, 1..=256),
            BoxShape::Im2col { lower_corner, upper_corner, channels, pixels } => {
                let limit = 1 << (bits_per_offset(rank) - 1);
                self.check_list("lower_corner", lower_corner, rank - 2, -limit..=limit - 1)?;
                self.check_list("upper_corner", upper_corner, rank - 2, -limit..=limit - 1)?;
                check_range("channels", None, (*channels).into(), &(1..=256))?;
                check_range("pixels", None, (*pixels).into(), &(1..=1024))
            }
        }
    }

    fn check_list<T>(&self, field: &'static str, values: &[T], needed: usize, range: RangeInclusive<i64>) -> Checked
    where
        T: Copy + Into<i128>,
    {
        if values.len() != needed {
            return Err(BadTensorMap::Length { field, length: values.len(), rank: self.dims.len(), needed });
        }
        values.iter().enumerate().try_for_each(|(i, value)| check_range(field, Some(i), (*value).into(), &range))
    }
}

fn check_box(bytes: u64) -> Checked {
    if bytes <= MOST_BOX_BYTES { Ok(()) } else { Err(BadTensorMap::BoxBytes { bytes, most: MOST_BOX_BYTES }) }
}

fn check_row(bytes: u32) -> Checked {
    if bytes.is_multiple_of(16) { Ok(()) } else { Err(BadTensorMap::RowBytes { bytes }) }
}

fn check_range(field: &'static str, index: Option<usize>, value: i128, range: &RangeInclusive<i64>) -> Checked {
    let (least, most) = (*range.start(), *range.end());
    let fits = (least.into()..=most.into()).contains(&value);
    if fits { Ok(()) } else { Err(BadTensorMap::Range { field, index, value, least, most }) }
}
