//! Which bytes of a tensor one copy moves.

use super::{BadTensorMap, BoxShape, TensorMap, bits_per_offset};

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
        let rank = self.dims.len();
        if corner.len() != rank {
            return Err(BadTensorMap::Coordinates { coordinates: corner.len(), rank });
        }
        let bytes = i64::from(corner[0]) * i64::from(self.element.bytes());
        if bytes % 16 != 0 {
            return Err(BadTensorMap::MisalignedCorner { coordinate: corner[0], bytes });
        }
        if let Some(dimension) = corner.iter().position(|coordinate| is_store && *coordinate < 0) {
            return Err(BadTensorMap::NegativeCorner { dimension, coordinate: corner[dimension] });
        }
        let start: Position = std::array::from_fn(|i| corner.get(i).map_or(0, |coordinate| (*coordinate).into()));
        let row_bytes = self.row_elements() * self.element.bytes();
        let (mut at, step) = (start, |i: usize| i64::from(self.element_strides[i]));
        match (&self.shape, mode) {
            (BoxShape::Tiled { sizes }, BoxMode::Tiled) => {
                let rows: u64 = (1..rank).map(|i| u64::from(sizes[i].div_ceil(self.element_strides[i]))).product();
                let (bytes, most) = (rows * u64::from(row_bytes), 228 << 10);
                if bytes > most {
                    return Err(BadTensorMap::BoxBytes { bytes, most });
                }
                for row in 0..rows as u32 {
                    self.push_row(row * row_bytes, at, spans);
                    for i in 1..rank {
                        at[i] += step(i);
                        if at[i] < start[i] + i64::from(sizes[i]) {
                            break;
                        }
                        at[i] = start[i];
                    }
                }
                Ok(bytes as u32)
            }
            (BoxShape::Im2col { lower_corner, upper_corner, pixels, .. }, BoxMode::Im2col { offsets }) => {
                let bits = bits_per_offset(rank);
                for pixel in 0..*pixels {
                    let mut shifted = at;
                    for i in 1..rank - 1 {
                        shifted[i] += i64::from(offsets) >> (bits * (i as u32 - 1)) & ((1 << bits) - 1);
                    }
                    self.push_row(pixel * row_bytes, shifted, spans);
                    for i in 1..rank {
                        at[i] += step(i);
                        if i == rank - 1 || at[i] < self.dims[i] as i64 + i64::from(upper_corner[i - 1]) {
                            break;
                        }
                        at[i] = lower_corner[i - 1].into();
                    }
                }
                Ok(pixels * row_bytes)
            }
            (BoxShape::Tiled { .. }, _) => Err(BadTensorMap::Mode { copy: "im2col", map: "tiled" }),
            _ => Err(BadTensorMap::Mode { copy: "tiled", map: "im2col" }),
        }
    }

    fn push_row(&self, offset: u32, at: Position, spans: &mut Vec<Span>) {
        let (unit, length) = (i64::from(self.element.bytes()), i64::from(self.row_elements()));
        let row = (1..self.dims.len()).try_fold(self.address, |address, i| {
            let index = u64::try_from(at[i]).ok().filter(|index| *index < self.dims[i])?;
            Some(address.wrapping_add(index.wrapping_mul(self.strides[i - 1])))
        });
        let first = (-at[0]).clamp(0, length);
        let end = (self.dims[0] as i64 - at[0]).clamp(first, length);
        let mut push = |from: i64, to: i64, address| {
            if from < to {
                spans.push(Span { offset: offset + (from * unit) as u32, address, bytes: ((to - from) * unit) as u32 });
            }
        };
        let Some(row) = row else { return push(0, length, None) };
        push(0, first, None);
        push(first, end, Some(row.wrapping_add_signed((at[0] + first) * unit)));
        push(end, length, None);
    }
}
