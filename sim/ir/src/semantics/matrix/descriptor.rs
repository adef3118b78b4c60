//! wgmma's matrix descriptors, which say where a factor lies in shared memory.
//!
//! A factor is read eight lines at a time, a line being a row of A or a column of B. They take 16 pieces of 16 bytes.

/// The pieces of eight lines.
pub(super) const PIECES: u32 = 16;
/// Addresses wrap around at the width of a descriptor's fields.
const ADDRESS_MASK: u32 = (1 << 18) - 1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Descriptor {
    start: u32,
    leading_offset: u32,
    stride_offset: u32,
    /// The row of 128 bytes at which the swizzle's pattern starts.
    base_offset: u32,
    /// The swizzle's span in bytes, or 16 with none.
    width: u32,
    pub is_transposed: bool,
}

impl Descriptor {
    #[inline(always)]
    pub fn new(bits: u64, is_transposed: bool) -> Descriptor {
        let bytes = |shift: u32| ((bits >> shift) as u32) << 4 & ADDRESS_MASK;
        Descriptor {
            start: bytes(0),
            leading_offset: bytes(16),
            stride_offset: bytes(32),
            base_offset: (bits >> 49) as u32 & 7,
            width: [16, 128, 64, 32][(bits >> 62) as usize],
            is_transposed,
        }
    }

    /// The address of a piece of the eight lines from `8 * group`. Piece `i` is half `i / 8` of line `i % 8`, or,
    /// transposed, element `i` of all eight.
    #[inline(always)]
    pub fn address(self, group: u32, piece: u32) -> u32 {
        let (to_group, to_half) = match (self.width, self.is_transposed) {
            (16, _) => (group * self.stride_offset, self.leading_offset),
            (_, false) => (group * self.stride_offset, 16),
            (width, true) => {
                let (panel, within) = ((16 * group) >> width.trailing_zeros(), (16 * group) & (width - 1));
                (panel * self.leading_offset + within, self.stride_offset)
            }
        };
        let plain = (self.start + to_group + piece / 8 * to_half + piece % 8 * self.width) & ADDRESS_MASK;
        plain ^ ((plain >> 7).wrapping_sub(self.base_offset) << 4 & (self.width - 16))
    }
}
