//! What the driver and the chip demand of a map.

use std::ops::RangeInclusive;

use super::{BadTensorMap, BoxShape, Fill, Interleave, Swizzle, TensorMap, bits_per_offset};

type Checked = Result<(), BadTensorMap>;

impl TensorMap {
    pub(super) fn check_for_driver(&self) -> Checked {
        self.check_for_chip()
    }

    pub(super) fn check_for_chip(&self) -> Checked {
        self.check_ranges()?;
        let multiple = self.interleave.bytes().unwrap_or(16);
        if self.address % u64::from(multiple) != 0 || self.address >> 57 != 0 {
            return Err(BadTensorMap::Address { address: self.address, multiple });
        }
        if let Some(index) = self.strides.iter().position(|stride| stride % u64::from(multiple) != 0) {
            return Err(BadTensorMap::Stride { index, stride: self.strides[index], multiple });
        }
        let (bytes, swizzle) = (self.row_elements() * self.element.bytes(), self.swizzle.bytes());
        if self.interleave == Interleave::None && bytes % 16 != 0 {
            return Err(BadTensorMap::RowBytes { bytes });
        }
        if self.interleave == Interleave::None && self.swizzle != Swizzle::None && bytes > swizzle {
            return Err(BadTensorMap::RowBeyondSwizzle { bytes, swizzle });
        }
        if self.fill == Fill::Nan && !self.element.ty().is_float() {
            return Err(BadTensorMap::NanFill { element: self.element });
        }
        Ok(())
    }

    pub(super) fn row_elements(&self) -> u32 {
        match &self.shape {
            BoxShape::Tiled { sizes } => sizes[0],
            BoxShape::Im2col { channels, .. } => *channels,
        }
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

fn check_range(field: &'static str, index: Option<usize>, value: i128, range: &RangeInclusive<i64>) -> Checked {
    let (least, most) = (*range.start(), *range.end());
    let fits = (least.into()..=most.into()).contains(&value);
    if fits { Ok(()) } else { Err(BadTensorMap::Range { field, index, value, least, most }) }
}
