//! How a warp's global or local access becomes transactions.

mod cache_lines;
mod sectors;
mod shrinking_segments;
mod strict_half_warp;
#[cfg(test)]
mod tests;

pub use self::sectors::split_range;
use crate::config::Coalescing;

/// A part of an access that lies within one 128-byte line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The address over 128.
    pub line: u64,
    /// A mask of the 32-byte sectors moved.
    pub sectors: u8,
    /// A mask of the bytes that lanes asked for.
    pub touched: u128,
}

/// What counts as one transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    PerPiece,
    PerSector,
}

/// Replaces `out` with the pieces of an access. The active lanes' addresses are multiples of `width`, which is a
/// power of two up to 32.
#[inline]
pub fn coalesce(
    rule: Coalescing,
    addresses: &[u64; 32],
    lanes: u32,
    width: u32,
    through_l1: bool,
    out: &mut Vec<Piece>,
) -> Counting {
    debug_assert!(lanes != 0 && width.is_power_of_two() && width <= 32);
    out.clear();
    match rule {
        Coalescing::StrictHalfWarp => strict_half_warp::coalesce(addresses, lanes, width, out),
        Coalescing::ShrinkingSegments => shrinking_segments::coalesce(addresses, lanes, width, out),
        Coalescing::CacheLines => cache_lines::coalesce(addresses, lanes, width, through_l1, out),
        Coalescing::Sectors => sectors::coalesce(addresses, lanes, width, out),
    }
}

const WHOLE_LINE: u8 = 0b1111;

impl Piece {
    /// The sectors that hold `length` bytes from `address`, all within one line.
    #[inline(always)]
    pub fn covering(address: u64, length: u32) -> Piece {
        let offset = (address % 128) as u32;
        Piece {
            line: address / 128,
            sectors: (2 << ((offset + length - 1) / 32)) - (1 << (offset / 32)),
            touched: u128::MAX >> (128 - length) << offset,
        }
    }
}
