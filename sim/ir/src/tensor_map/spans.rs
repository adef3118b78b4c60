//! Which bytes of a tensor one copy moves.

use super::{BadTensorMap, BoxShape, Interleave, TensorMap, bits_per_offset};

/// A run of bytes that are adjacent in both memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// From the copy's shared address, before swizzling.
    pub offset: u32,
    /// In global memory, or `None` outside the tensor, where a load fills and a store does nothing.
    pub address: Option<u64>,
    pub bytes: u32,
}

/// The load mode of a copy's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoxMode {
    Tiled,
    /// The offsets have 16 bits for rank 3, 8 each for rank 4 and 5 each for rank 5, with the innermost lowest.
    Im2col {
        offsets: u16,
    },
}

type Position = [i64; TensorMap::MAX_RANK];

impl TensorMap {
    /// Appends the spans of the box at `corner`, row after row, and returns the bytes that it counts on an mbarrier.
    /// Rows that are narrower than the swizzle lie a whole swizzle apart, so offsets can exceed that count.
    ///
    /// # Errors
    /// If the chip faults on this copy.
    pub fn spans(
        &self,
        corner: &[i32],
        mode: BoxMode,
        is_store: bool,
        spans: &mut Vec<Span>,
    ) -> Result<u32, BadTensorMap> {
        self.check_for_chip()?;
        self.check_copy(corner, mode, is_store)?;
        let start = std::array::from_fn(|i| corner.get(i).map_or(0, |coordinate| (*coordinate).into()));
        // A store writes whole pieces of 16 bytes, even past the end of a row.
        let units_at_once = if is_store { 16u32.div_ceil(self.unit_bytes()) } else { 1 };
        let mut walk = Walk { map: self, width: self.dims[0].next_multiple_of(units_at_once.into()) as i64, spans };
        match (&self.shape, mode) {
            (BoxShape::Im2col { lower_corner, upper_corner, .. }, BoxMode::Im2col { offsets }) => {
                walk.push_pixels(start, [lower_corner, upper_corner], offsets);
            }
            _ => walk.push_box(start),
        }
        Ok(self.rows() as u32 * self.row_bytes())
    }

    fn check_copy(&self, corner: &[i32], mode: BoxMode, is_store: bool) -> Result<(), BadTensorMap> {
        if corner.len() != self.dims.len() {
            return Err(BadTensorMap::Coordinates { coordinates: corner.len(), rank: self.dims.len() });
        }
        let bytes = i64::from(corner[0]) * i64::from(self.unit_bytes());
        if bytes % 16 != 0 {
            return Err(BadTensorMap::MisalignedCorner { coordinate: corner[0], bytes });
        }
        if let Some(dimension) = corner.iter().position(|coordinate| is_store && *coordinate < 0) {
            return Err(BadTensorMap::NegativeCorner { dimension, coordinate: corner[dimension] });
        }
        let (lower_corner, upper_corner) = match (&self.shape, mode) {
            (BoxShape::Tiled { .. }, BoxMode::Tiled) => return Ok(()),
            (BoxShape::Tiled { .. }, _) => return Err(BadTensorMap::Mode { copy: "im2col", map: "tiled" }),
            (_, BoxMode::Tiled) => return Err(BadTensorMap::Mode { copy: "tiled", map: "im2col" }),
            (BoxShape::Im2col { lower_corner, upper_corner, .. }, _) => (lower_corner, upper_corner),
        };
        for ((dimension, &lower), &upper) in self.space_dimensions().zip(lower_corner).zip(upper_corner) {
            if is_store && (lower < 0 || upper > 0) {
                return Err(BadTensorMap::PaddedStore { dimension, lower, upper });
            }
            let (coordinate, first, last) = (corner[dimension], lower.into(), self.last_position(dimension, upper));
            if !(first..=last).contains(&coordinate.into()) {
                return Err(BadTensorMap::OutsideCorners { dimension, coordinate, first, last });
            }
        }
        Ok(())
    }

    fn last_position(&self, dimension: usize, upper_corner: i32) -> i64 {
        self.dims[dimension] as i64 - 1 + i64::from(upper_corner)
    }
}

/// Goes through the rows of one copy.
struct Walk<'a> {
    map: &'a TensorMap,
    /// How far into a row of the tensor the copy may go.
    width: i64,
    spans: &'a mut Vec<Span>,
}

impl Walk<'_> {
    fn push_box(&mut self, start: Position) {
        let (mut at, mut end, pitch) = (start, start, self.map.row_pitch());
        for (i, stride) in self.map.element_strides.iter().enumerate() {
            end[i] += i64::from(self.map.steps(i) * stride);
        }
        for row in 0..self.map.rows() as u32 {
            self.push_row(row * pitch, at);
            for i in 1..self.map.dims.len() {
                at[i] += i64::from(self.map.element_strides[i]);
                if at[i] < end[i] {
                    break;
                }
                at[i] = start[i];
            }
        }
    }

    /// The filter's position sweeps the space between the corners, and then that of the next image.
    fn push_pixels(&mut self, mut at: Position, [lower, upper]: [&[i32]; 2], offsets: u16) {
        let (images, bits, pitch) =
            (self.map.dims.len() - 1, bits_per_offset(self.map.dims.len()), self.map.row_pitch());
        'pixels: for pixel in 0..self.map.rows() as u32 {
            let mut shifted = at;
            for (index, i) in (0..).zip(self.map.space_dimensions()) {
                shifted[i] += i64::from(offsets) >> (bits * index) & ((1 << bits) - 1);
            }
            self.push_row(pixel * pitch, shifted);
            for (index, i) in self.map.space_dimensions().enumerate() {
                at[i] += i64::from(self.map.element_strides[i]);
                if at[i] <= self.map.last_position(i, upper[index]) {
                    continue 'pixels;
                }
                at[i] = lower[index].into();
            }
            at[images] += i64::from(self.map.element_strides[images]);
        }
    }

    fn push_row(&mut self, offset: u32, at: Position) {
        let row = (1..self.map.dims.len()).try_fold(self.map.address, |address, i| {
            let index = u64::try_from(at[i]).ok().filter(|index| *index < self.map.dims[i])?;
            Some(address.wrapping_add(index.wrapping_mul(self.map.strides[i - 1])))
        });
        let Some(row) = row else {
            return self.spans.push(Span { offset, address: None, bytes: self.map.row_bytes() });
        };
        // The chip ignores the innermost element stride unless it counts slices.
        let (stride, unit) = (self.map.element_strides[0], self.map.unit_bytes());
        if self.map.interleave == Interleave::None || stride == 1 {
            return self.push_run(offset, row, at[0], self.map.steps(0).into());
        }
        for step in 0..self.map.steps(0) {
            self.push_run(offset + step * unit, row, at[0] + i64::from(step * stride), 1);
        }
    }

    /// Splits `length` units from coordinate `start` of the row at the address `row` where they leave the tensor.
    fn push_run(&mut self, offset: u32, row: u64, start: i64, length: i64) {
        let unit = i64::from(self.map.unit_bytes());
        let first = (-start).clamp(0, length);
        let end = (self.width - start).clamp(first, length);
        let inside = Some(row.wrapping_add_signed((start + first) * unit));
        for (from, to, address) in [(0, first, None), (first, end, inside), (end, length, None)] {
            if from < to {
                self.spans.push(Span {
                    offset: offset + (from * unit) as u32,
                    address,
                    bytes: ((to - from) * unit) as u32,
                });
            }
        }
    }
}
