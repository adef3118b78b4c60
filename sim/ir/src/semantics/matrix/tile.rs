//! The unit in which products are computed: 16 rows by 8 columns, over at most 32 bytes of K.
//!
//! A vector runs down the 16 rows. The factors stay packed in words, since the elements of a word of the left one
//! always meet those of the same word of the right one.

use super::Row;
use crate::MatrixElement;

pub(super) const ROWS: usize = 16;
pub(super) const COLUMNS: usize = 8;
/// The most words along K.
pub(super) const WORDS: usize = 8;

/// By word along K, and then by row.
pub(super) type Left = [[u32; ROWS]; WORDS];
/// By word along K, and then by column.
pub(super) type Right = [[u32; COLUMNS]; WORDS];
/// One element a word, by column and then by row.
pub(super) type Sums = [[u32; ROWS]; COLUMNS];

/// Each register holds four words of eight rows. `halves` is 2 if registers alternate between the upper and the lower
/// eight, and 1 if there are only eight.
#[inline(always)]
pub(super) fn read_left(registers: &[Row], halves: usize) -> Left {
    let mut left = [[0; ROWS]; WORDS];
    for (words, registers) in left.as_chunks_mut::<4>().0.iter_mut().zip(registers.chunks(halves)) {
        for (half, register) in registers.iter().take(2).enumerate() {
            for (word, rows) in words.iter_mut().enumerate() {
                rows.as_chunks_mut().0[half] = one_of_each_quad(register, word);
            }
        }
    }
    left
}

/// Each register holds four words of the eight columns.
#[inline(always)]
pub(super) fn read_right(registers: &[Row]) -> Right {
    let mut right = [[0; COLUMNS]; WORDS];
    for (words, register) in right.as_chunks_mut::<4>().0.iter_mut().zip(registers) {
        for (word, columns) in words.iter_mut().enumerate() {
            *columns = one_of_each_quad(register, word);
        }
    }
    right
}

/// A lane holds two adjacent columns of a row: in one register if they are f16, and in two otherwise. The lower eight
/// rows, if any, follow the upper.
#[inline(always)]
pub(super) fn read_sums(registers: &[Row], element: MatrixElement) -> Sums {
    let mut sums = [[0; ROWS]; COLUMNS];
    let mut put = |half: usize, parity: usize, register: &Row| {
        for pair in 0..4 {
            sums[2 * pair + parity].as_chunks_mut().0[half] = one_of_each_quad(register, pair);
        }
    };
    if element == MatrixElement::F16 {
        for (half, register) in registers.iter().take(2).enumerate() {
            put(half, 0, &build(|lane| register[lane] & 0xffff));
            put(half, 1, &build(|lane| register[lane] >> 16));
        }
    } else {
        for (index, register) in registers.iter().take(4).enumerate() {
            put(index / 2, index % 2, register);
        }
    }
    sums
}

/// The reverse of [`read_sums`].
#[inline(always)]
pub(super) fn write_sums(sums: &Sums, registers: &mut [Row], element: MatrixElement) {
    let get = |half: usize, parity: usize, lane: usize| sums[lane % 4 * 2 + parity][8 * half + lane / 4];
    if element == MatrixElement::F16 {
        for (half, register) in registers.iter_mut().take(2).enumerate() {
            *register = build(|lane| get(half, 0, lane) | get(half, 1, lane) << 16);
        }
    } else {
        for (index, register) in registers.iter_mut().take(4).enumerate() {
            *register = build(|lane| get(index / 2, index % 2, lane));
        }
    }
}

#[inline(always)]
fn one_of_each_quad(register: &Row, within: usize) -> [u32; 8] {
    build(|quad| register[4 * quad + within])
}

/// Like `array::from_fn`, but always inlined, and so compiled for its caller's vectors.
#[inline(always)]
pub(super) fn build<const N: usize>(each: impl Fn(usize) -> u32) -> [u32; N] {
    let mut words = [0; N];
    for (index, word) in words.iter_mut().enumerate() {
        *word = each(index);
    }
    words
}
