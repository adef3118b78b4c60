//! The floating-point dot product of Hopper's tensor cores.
//!
//! Products are exact and not normalised. They and the accumulator are aligned to the largest exponent among them,
//! cut to 25 bits after the point, and added. The sum is cut to f32, or rounded to the nearest f16. For fp8 only 13
//! bits are kept, both of the terms and of an f32 sum. See Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor
//! Cores", 2025.

use std::ops::Range;

use super::format;
use super::tile::{COLUMNS, Left, ROWS, Right, Sums, WORDS};
use crate::semantics::format::{Format, power_of_two};
use crate::{MatrixElement, Rounding, vectorized};

/// Low enough that a product with zero never sets the alignment.
const EXPONENT_OF_ZERO: i32 = -1000;
const LOWEST_ALIGNMENT: i32 = -133;

/// The types of one dot product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fused {
    pub left: MatrixElement,
    pub right: MatrixElement,
    pub sum: MatrixElement,
    pub negates: bool,
}

/// Numbers `significands` × 2^`exponents`, with a fixed number of bits after the point.
#[derive(Clone, Copy)]
struct Numbers<const N: usize> {
    significands: [i32; N],
    exponents: [i32; N],
}

/// How to take numbers out of words.
#[derive(Clone, Copy)]
struct Unpacker {
    format: Format,
    /// Where in a word the first element starts, and how far apart the elements are.
    padding: u32,
    bits: u32,
    /// The bits after the point that a significand is given.
    point: u32,
    negates: bool,
}

impl Unpacker {
    #[inline(always)]
    fn new(element: MatrixElement, point: u32, negates: bool) -> Unpacker {
        let padding = if element == MatrixElement::Tf32 { 13 } else { 0 };
        Unpacker { format: format(element), padding, bits: element.bits(), point, negates }
    }

    /// Unpacks element `part` of each word, and raises `highest` to the largest magnitude's code.
    #[inline(always)]
    fn unpack<const N: usize>(self, words: &[u32; N], part: usize, highest: &mut [u32; N]) -> Numbers<N> {
        let (sign, fraction_bits) = (self.format.sign() as u32, self.format.fraction_bits);
        let (shift, flip) = (self.padding + self.bits * part as u32, if self.negates { sign } else { 0 });
        let (raise, lower) = (self.point.saturating_sub(fraction_bits), fraction_bits.saturating_sub(self.point));
        let mut numbers = Numbers { significands: [0; N], exponents: [0; N] };
        for i in 0..N {
            let bits = words[i] >> shift ^ flip;
            let magnitude = bits & (sign - 1);
            let biased = (magnitude >> fraction_bits).max(1);
            let significand = ((magnitude - ((biased - 1) << fraction_bits)) << raise >> lower) as i32;
            numbers.significands[i] = if bits & sign == 0 { significand } else { -significand };
            numbers.exponents[i] = if magnitude == 0 { EXPONENT_OF_ZERO } else { biased as i32 - self.format.bias() };
            highest[i] = highest[i].max(magnitude);
        }
        numbers
    }

    #[inline(always)]
    fn are_finite(self, highest: &[u32]) -> bool {
        highest.iter().fold(0, |highest, magnitude| highest.max(*magnitude)) < self.format.infinity() as u32
    }

    fn value(self, word: u32, part: usize) -> f64 {
        let value = self.format.decode((word >> (self.padding + self.bits * part as u32)).into());
        if self.negates { -value } else { value }
    }
}

/// The left factor, unpacked once for all the columns that it meets.
pub(super) struct Multiplier<'a> {
    fused: Fused,
    left: &'a Left,
    words: Range<usize>,
    terms: [Numbers<ROWS>; 4 * WORDS],
    is_finite: bool,
}

impl Fused {
    #[inline(always)]
    fn kept_bits(self) -> u32 {
        if self.left.bits() == 8 { 13 } else { 25 }
    }

    /// The elements in a word of a factor.
    #[inline(always)]
    fn parts(self) -> usize {
        (32 >> self.left.bits().trailing_zeros()).min(4)
    }

    /// Those of the left factor, the right one and the sums.
    #[inline(always)]
    fn unpackers(self) -> [Unpacker; 3] {
        let kept = self.kept_bits();
        [
            Unpacker::new(self.left, kept / 2, self.negates),
            Unpacker::new(self.right, kept - kept / 2, false),
            Unpacker::new(self.sum, kept, false),
        ]
    }
}

impl<'a> Multiplier<'a> {
    /// All the products of `words` are added before one rounding.
    #[inline(always)]
    pub fn new(fused: Fused, left: &'a Left, words: Range<usize>) -> Multiplier<'a> {
        let terms = [Numbers { significands: [0; ROWS], exponents: [0; ROWS] }; 4 * WORDS];
        let mut multiplier = Multiplier { fused, left, words, terms, is_finite: true };
        unpack_left(&mut multiplier);
        multiplier
    }

    /// Adds the product with `right` to `sums`.
    #[inline(always)]
    pub fn accumulate(&self, right: &Right, sums: &mut Sums) {
        accumulate(self, right, sums);
    }

    /// Replaces those of a column's results that an infinity or a NaN decides.
    #[cold]
    fn correct(&self, right: &Right, column: usize, addends: &[u32; ROWS], results: &mut [u32; ROWS]) {
        let [x, y, z] = self.fused.unpackers();
        for (row, (result, addend)) in results.iter_mut().zip(addends).enumerate() {
            let mut plain = z.value(*addend, 0);
            for word in self.words.clone() {
                for part in 0..self.fused.parts() {
                    plain += x.value(self.left[word][row], part) * y.value(right[word][column], part);
                }
            }
            if !plain.is_finite() {
                *result = z.format.encode(plain, Rounding::Nearest) as u32;
            }
        }
    }
}

vectorized! {
fn unpack_left(multiplier: &mut Multiplier) {
    let ([x, ..], parts) = (multiplier.fused.unpackers(), multiplier.fused.parts());
    let mut highest = [0; ROWS];
    for (word, rows) in multiplier.left[multiplier.words.clone()].iter().enumerate() {
        for part in 0..parts {
            multiplier.terms[word * parts + part] = x.unpack(rows, part, &mut highest);
        }
    }
    multiplier.is_finite = x.are_finite(&highest);
}
}

vectorized! {
fn accumulate(multiplier: &Multiplier, right: &Right, sums: &mut Sums) {
    let fused = multiplier.fused;
    let ([_, y, z], parts, kept_bits) = (fused.unpackers(), fused.parts(), fused.kept_bits());
    let mut terms = [Numbers { significands: [0; COLUMNS], exponents: [0; COLUMNS] }; 4 * WORDS];
    let mut highest = [0; COLUMNS];
    for (word, columns) in right[multiplier.words.clone()].iter().enumerate() {
        for part in 0..parts {
            terms[word * parts + part] = y.unpack(columns, part, &mut highest);
        }
    }
    let (terms, factors_are_finite) = (&terms[..multiplier.words.len() * parts], multiplier.is_finite && y.are_finite(&highest));
    for (column, sums) in sums.iter_mut().enumerate() {
        let (addends, mut highest) = (*sums, [0; ROWS]);
        let totals = dot_products(&multiplier.terms, terms, column, &z.unpack(&addends, 0, &mut highest), kept_bits);
        if fused.sum == MatrixElement::F16 {
            for (sum, total) in sums.iter_mut().zip(totals) {
                *sum = round_to_half(total);
            }
        } else {
            for (sum, total) in sums.iter_mut().zip(totals) {
                *sum = cut_to_single(total, kept_bits);
            }
        }
        if !(factors_are_finite && z.are_finite(&highest)) {
            multiplier.correct(right, column, &addends, sums);
        }
    }
}
}

/// The sums of one column, before rounding.
#[inline(always)]
fn dot_products(
    left: &[Numbers<ROWS>],
    right: &[Numbers<COLUMNS>],
    column: usize,
    addends: &Numbers<ROWS>,
    kept_bits: u32,
) -> [f64; ROWS] {
    let aligned = |significand: i32, distance: i32| {
        let (magnitude, sign) = (significand.unsigned_abs().unbounded_shr(distance as u32) as i32, significand >> 31);
        (magnitude ^ sign) - sign
    };
    let mut largest = addends.exponents;
    for largest in &mut largest {
        *largest = (*largest).max(LOWEST_ALIGNMENT);
    }
    for (x, y) in left.iter().zip(right) {
        for (largest, exponent) in largest.iter_mut().zip(&x.exponents) {
            *largest = (*largest).max(exponent + y.exponents[column]);
        }
    }
    // Sixteen products, each below 4, just fit.
    let mut products = [0i32; ROWS];
    for (x, y) in left.iter().zip(right) {
        let (significand, exponent) = (y.significands[column], y.exponents[column]);
        for row in 0..ROWS {
            products[row] += aligned(x.significands[row] * significand, largest[row] - x.exponents[row] - exponent);
        }
    }
    let mut totals = [0.0; ROWS];
    for row in 0..ROWS {
        let addend = aligned(addends.significands[row], largest[row] - addends.exponents[row]);
        totals[row] = (f64::from(products[row]) + f64::from(addend)) * power_of_two(largest[row] - kept_bits as i32);
    }
    totals
}

/// Overflow gives infinity even when cutting, and a zero is always positive.
#[inline(always)]
fn cut_to_single(total: f64, kept_bits: u32) -> u32 {
    let nearest = total as f32;
    let went_up = (f64::from(nearest).abs() > total.abs()) & (total.abs() < power_of_two(128));
    let bits = (nearest.to_bits() - u32::from(went_up)) & u32::MAX << 23u32.saturating_sub(kept_bits);
    if bits << 1 == 0 { 0 } else { bits }
}

/// Rounds any number but NaN to the nearest f16. A zero is always positive.
#[inline(always)]
pub(super) fn round_to_half(total: f64) -> u32 {
    let exponent = ((total.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    // The last bit of this number is worth as much as the result's, so adding it rounds.
    let rounder = power_of_two(exponent + 52 - 10);
    let significand = (total.abs().min(65536.0) + rounder).to_bits() as u32;
    let magnitude = (((exponent + 14) as u32) << 10) + significand;
    if magnitude != 0 && total < 0.0 { magnitude | 0x8000 } else { magnitude }
}
