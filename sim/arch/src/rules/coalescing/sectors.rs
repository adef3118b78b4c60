//! Compute capability 7.0 and later: the distinct sectors of the whole warp. The other rules build on this count.

use super::{Counting, Piece};
use crate::rules::lanes::{self, Distinct};

/// Appends a piece for each line that these lanes touch, holding just the touched sectors.
pub(super) fn coalesce(addresses: &[u64; 32], lanes: u32, width: u32, out: &mut Vec<Piece>) -> Counting {
    match one_range(addresses, lanes, width) {
        Some((start, length)) => split_range(start, length, out),
        None => merge_lanes(addresses, lanes, width, out),
    }
    Counting::PerSector
}

/// The start and length of the bytes, where adjacent lanes address one word or consecutive words.
fn one_range(addresses: &[u64; 32], lanes: u32, width: u32) -> Option<(u64, u32)> {
    let first = lanes.trailing_zeros();
    let count = (lanes >> first).trailing_ones();
    if first + count + lanes.leading_zeros() != 32 {
        return None;
    }
    let active = &addresses[first as usize..][..count as usize];
    let (start, last) = (active[0], active[active.len() - 1]);
    let step = if last == start { 0 } else { width };
    let span = step * (count - 1);
    if last.checked_sub(start) != Some(span.into()) {
        return None;
    }
    // No early exit, so that the loop vectorises.
    let (mut expected, mut differences) = (start, 0);
    for &address in active {
        differences |= address ^ expected;
        expected = expected.wrapping_add(step.into());
    }
    (differences == 0).then_some((start, span + width))
}

/// Appends the pieces of consecutive bytes.
#[inline(always)]
pub fn split_range(mut start: u64, mut length: u32, out: &mut Vec<Piece>) {
    while length > 0 {
        let part = length.min(128 - (start % 128) as u32);
        out.push(Piece::covering(start, part));
        start = start.wrapping_add(part.into());
        length -= part;
    }
}

fn merge_lanes(addresses: &[u64; 32], lanes: u32, width: u32, out: &mut Vec<Piece>) {
    let first = out.len();
    let mut lines = Distinct::new();
    let word = u64::MAX >> (64 - width);
    let mut pending = lanes;
    while pending != 0 {
        // Neighbours mostly share a line, so each run of them takes one look-up.
        let line = addresses[pending.trailing_zeros() as usize] / 128;
        let (mut sectors, mut low, mut high) = (0, 0, 0);
        for lane in lanes::each(pending).take_while(|&lane| addresses[lane] / 128 == line) {
            let offset = addresses[lane] % 128;
            let (bytes, in_high) = (word << (offset % 64), (offset / 64).wrapping_neg());
            sectors |= 1 << (offset / 32);
            low |= bytes & !in_high;
            high |= bytes & in_high;
            pending &= pending - 1;
        }
        let touched = u128::from(high) << 64 | u128::from(low);
        match lines.insert(line) {
            Some(number) => {
                out[first + number].sectors |= sectors;
                out[first + number].touched |= touched;
            }
            None => out.push(Piece { line, sectors, touched }),
        }
    }
}
