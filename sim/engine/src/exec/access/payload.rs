//! The bytes that each lane moves, held as rows of words, and their way to and from flat memory.

use crate::exec::lanes::{Lanes, Row, WARP_SIZE, each_lane};
use gpusim_ir::Access;

pub const MAX_WIDTH: usize = 32;

/// An access narrower than a word has one row, and uses its low bytes.
pub const fn rows_for(width: u32) -> usize {
    width.div_ceil(4) as usize
}

#[inline]
pub fn lane_bytes(rows: &[Row], lane: usize) -> [u8; MAX_WIDTH] {
    let mut bytes = [0; MAX_WIDTH];
    bytes.chunks_exact_mut(4).zip(rows).for_each(|(word, row)| word.copy_from_slice(&row[lane].to_le_bytes()));
    bytes
}

#[inline]
pub fn set_lane_bytes(rows: &mut [Row], lane: usize, bytes: &[u8; MAX_WIDTH]) {
    rows.iter_mut().zip(bytes.as_chunks().0).for_each(|(row, &word)| row[lane] = u32::from_le_bytes(word));
}

/// The first offset, if lane n's is n widths past it.
#[inline(always)]
pub fn consecutive(offsets: &Row, width: u32) -> Option<usize> {
    let strays =
        (0..WARP_SIZE).fold(0, |strays, lane| strays | offsets[lane] ^ offsets[0].wrapping_add(lane as u32 * width));
    (strays == 0).then_some(offsets[0] as usize)
}

#[inline(always)]
pub fn is_uniform(offsets: &Row) -> bool {
    consecutive(offsets, 0).is_some()
}

/// Every lane's offset is aligned and inside `memory`, idle lanes' too.
#[inline(always)]
pub fn gather(memory: &[u32], offsets: &Row, width: u32, rows: &mut [Row]) {
    if let (4, Some(start)) = (width, consecutive(offsets, 4)) {
        rows[0].copy_from_slice(&memory[start / 4..][..WARP_SIZE]);
    } else if width < 4 {
        rows[0] = each_lane(|lane| memory[offsets[lane] as usize / 4] >> (offsets[lane] % 4 * 8));
    } else if is_uniform(offsets) {
        rows.iter_mut().zip(&memory[offsets[0] as usize / 4..]).for_each(|(row, &word)| *row = [word; WARP_SIZE]);
    } else {
        for (word, row) in rows.iter_mut().enumerate() {
            *row = each_lane(|lane| memory[offsets[lane] as usize / 4 + word]);
        }
    }
}

/// Of lanes with one address, the highest wins.
#[inline(always)]
pub fn scatter(memory: &mut [u32], offsets: &Row, lanes: Lanes, width: u32, rows: &[Row]) {
    if let (4, Lanes::ALL, Some(start)) = (width, lanes, consecutive(offsets, 4)) {
        return memory[start / 4..][..WARP_SIZE].copy_from_slice(&rows[0]);
    }
    for (word, row) in rows.iter().enumerate() {
        lanes
            .iter()
            .for_each(|lane| insert(&mut memory[offsets[lane] as usize / 4 + word], offsets[lane], width, row[lane]));
    }
}

/// Writes a whole word, or the part of it that a narrower access covers.
#[inline(always)]
pub fn insert(word: &mut u32, offset: u32, width: u32, value: u32) {
    let shift = offset % 4 * 8;
    let mask = u32::MAX >> (32 - 8 * width.min(4)) << shift;
    *word = *word & !mask | value << shift & mask;
}

/// A narrow element of a loaded vector, extended to a word.
#[inline(always)]
pub fn extract_element(rows: &[Row], access: Access, element: usize) -> Row {
    let bits = access.ty.bits();
    let (row, left) = (&rows[element * bits as usize / 32], 32 - bits - element as u32 * bits % 32);
    if access.ty.is_signed() {
        each_lane(|lane| ((row[lane] << left) as i32 >> (32 - bits)) as u32)
    } else {
        each_lane(|lane| row[lane] << left >> (32 - bits))
    }
}

#[inline(always)]
pub fn insert_element(rows: &mut [Row], access: Access, element: usize, values: &Row) {
    let offset = element as u32 * access.ty.bytes();
    rows[offset as usize / 4]
        .iter_mut()
        .zip(values)
        .for_each(|(word, &value)| insert(word, offset, access.ty.bytes(), value));
}
