//! Compute capability 2.x: a request per 128 bytes of words, moving whole lines through L1 and sectors past it.

use super::{Counting, Piece, WHOLE_LINE, sectors};
use crate::rules::lanes;

pub(super) fn coalesce(
    addresses: &[u64; 32],
    lanes: u32,
    width: u32,
    through_l1: bool,
    out: &mut Vec<Piece>,
) -> Counting {
    for request in lanes::groups(lanes, lanes::per_128_bytes(width)) {
        sectors::coalesce(addresses, request, width, out);
    }
    if !through_l1 {
        return Counting::PerSector;
    }
    for piece in out {
        piece.sectors = WHOLE_LINE;
    }
    Counting::PerPiece
}
