//! Compute capability 1.2 and 1.3: a transaction per segment of each half-warp, halved while only one half is used.

use super::{Counting, Piece, WHOLE_LINE, sectors};
use crate::rules::lanes;

pub(super) fn coalesce(addresses: &[u64; 32], lanes: u32, width: u32, out: &mut Vec<Piece>) -> Counting {
    for half_warp in lanes::groups(lanes, 16) {
        sectors::coalesce(addresses, half_warp, width, out);
    }
    if width < 4 {
        split_into_segments(out, width);
    }
    // Within one half of a line, the touched sectors are already the shrunken segment.
    for piece in out.iter_mut().filter(|piece| piece.sectors & 0b0011 != 0 && piece.sectors & 0b1100 != 0) {
        piece.sectors = WHOLE_LINE;
    }
    Counting::PerPiece
}

/// Segments are one sector for 1-byte words and two for 2-byte words.
fn split_into_segments(pieces: &mut Vec<Piece>, segment_sectors: u32) {
    let lines = pieces.len();
    for index in 0..lines {
        let whole = pieces[index];
        for first in (0..4).step_by(segment_sectors as usize) {
            let segment = Piece::covering(32 * first, 32 * segment_sectors);
            let sectors = whole.sectors & segment.sectors;
            if sectors != 0 {
                pieces.push(Piece { line: whole.line, sectors, touched: whole.touched & segment.touched });
            }
        }
    }
    pieces.drain(..lines);
}
