//! Compute capability 1.0 and 1.1: a half-warp coalesces only when lane k addresses word k of an aligned segment.

use super::{Counting, Piece};
use crate::rules::lanes;

pub(super) fn coalesce(addresses: &[u64; 32], lanes: u32, width: u32, out: &mut Vec<Piece>) -> Counting {
    for half_warp in lanes::groups(lanes, 16) {
        match segment_start(addresses, half_warp, width) {
            Some(start) => push_segment(start, half_warp, width, out),
            None => out.extend(lanes::each(half_warp).map(|lane| Piece::covering(addresses[lane], width))),
        }
    }
    Counting::PerPiece
}

fn transaction_bytes(width: u32) -> u32 {
    (16 * width).min(128)
}

fn segment_start(addresses: &[u64; 32], half_warp: u32, width: u32) -> Option<u64> {
    let implied_by = |lane: usize| addresses[lane].wrapping_sub(lane as u64 % 16 * u64::from(width));
    let first = half_warp.trailing_zeros() as usize;
    let start = implied_by(first);
    if !matches!(width, 4 | 8 | 16) || start & u64::from(transaction_bytes(width) - 1) != 0 {
        return None;
    }
    let in_order = if half_warp >> first == 0xffff {
        (first..first + 16).fold(0, |differences, lane| differences | (implied_by(lane) ^ start)) == 0
    } else {
        lanes::each(half_warp).all(|lane| implied_by(lane) == start)
    };
    in_order.then_some(start)
}

/// The whole segment moves, whichever lanes are idle: two transactions of 16-byte words, or else one.
fn push_segment(start: u64, half_warp: u32, width: u32, out: &mut Vec<Piece>) {
    let bytes = transaction_bytes(width);
    let words = bytes >> width.trailing_zeros();
    let mut idle = !(half_warp | half_warp >> 16) & 0xffff;
    for part in 0..1 + u64::from(words < 16) {
        let address = start.wrapping_add(128 * part);
        let mut piece = Piece::covering(address, bytes);
        for word in lanes::each(idle & ((1 << words) - 1)) {
            piece.touched &= !Piece::covering(address + word as u64 * u64::from(width), width).touched;
        }
        out.push(piece);
        idle >>= words;
    }
}
