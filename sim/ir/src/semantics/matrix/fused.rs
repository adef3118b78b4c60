//! The floating-point dot product of Hopper's tensor cores.
//!
//! Products are exact and not normalised. They and the accumulator are aligned to the largest exponent among them,
//! cut to 25 bits after the point, and added. The sum is cut to f32, or rounded to the nearest f16. For fp8 only 13
//! bits are kept, both of the terms and of an f32 sum. See Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor
//! Cores", 2025.

use std::ops::RangeInclusive;

use super::numbers::{EXPONENT_OF_ZERO, Numbers};
use super::tile::{COLUMNS, Left, ROWS, Right, Sums, vectorize_within};
use crate::semantics::format::{Format, power_of_two};
use crate::{MatrixElement, Rounding};

const LOWEST_ALIGNMENT: i32 = -133;
/// With these alignments, every term that counts and every sum is a normal f32.
const ORDINARY_ALIGNMENTS: RangeInclusive<i32> = -100..=120;
/// Products up to this leave room in an i32 for the addend, and for the rounding of a conversion to f32.
const MOST_PRODUCTS: u32 = (1 << 31) - (1 << 27);

/// The types of one dot product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fused {
    pub left: MatrixElement,
    pub right: MatrixElement,
    pub sum: MatrixElement,
    pub negates: bool,
}

/// Makes dot products of `K` terms, each with one rounding. It unpacks the left factor once for all the columns.
pub(super) struct Multiplier<const K: usize> {
    fused: Fused,
    /// The word along K at which the terms start.
    first_word: usize,
    left: [Numbers<ROWS>; K],
    right: [Numbers<COLUMNS>; K],
}

impl<const K: usize> Multiplier<K> {
    #[inline(always)]
    pub fn new(fused: Fused) -> Multiplier<K> {
        Multiplier { fused, first_word: 0, left: [Numbers::EMPTY; K], right: [Numbers::EMPTY; K] }
    }

    #[inline(always)]
    pub fn set_left(&mut self, left: &Left, first_word: usize) {
        self.first_word = first_word;
        unpack(self.fused.left, &left[first_word..], &mut self.left);
        if self.fused.negates {
            for numbers in &mut self.left {
                vectorize_within();
                numbers.values.iter_mut().for_each(|value| *value = -*value);
            }
        }
    }

    /// Adds the product with `right` to `sums`.
    #[inline(always)]
    pub fn accumulate(&mut self, right: &Right, sums: &mut Sums) {
        unpack(self.fused.right, &right[self.first_word..], &mut self.right);
        for (column, sums) in sums.iter_mut().enumerate() {
            let mut addends = Numbers::EMPTY;
            match self.fused.sum {
                MatrixElement::F16 => addends.unpack(MatrixElement::F16, sums, 0),
                _ => addends.unpack(MatrixElement::F32, sums, 0),
            }
            if !self.add_ordinary(column, &addends, sums) {
                self.add_any(column, sums);
            }
        }
    }

    /// Only fp8 has 32 terms.
    #[inline(always)]
    fn kept_bits(&self) -> i32 {
        if K == 32 { 13 } else { 25 }
    }

    /// The bits of an f32 sum that are kept.
    #[inline(always)]
    fn sum_mask(&self) -> u32 {
        u32::MAX << (23 - self.kept_bits()).max(0)
    }

    /// The largest exponent among each row's terms.
    #[inline(always)]
    fn alignments(&self, column: usize, addends: &Numbers<ROWS>) -> [i32; ROWS] {
        let mut alignments = addends.exponents;
        for (x, y) in self.left.iter().zip(&self.right) {
            vectorize_within();
            for (alignment, exponent) in alignments.iter_mut().zip(&x.exponents) {
                *alignment = (*alignment).max(exponent + y.exponents[column]);
            }
        }
        alignments
    }

    /// Computes a column in f32 and i32, or returns false and leaves it if they would not be exact.
    #[inline(always)]
    fn add_ordinary(&self, column: usize, addends: &Numbers<ROWS>, sums: &mut [u32; ROWS]) -> bool {
        let (mut scales, mut misfits) = ([0.0; ROWS], 0);
        for (scale, alignment) in scales.iter_mut().zip(self.alignments(column, addends)) {
            let clamped = alignment.clamp(*ORDINARY_ALIGNMENTS.start(), *ORDINARY_ALIGNMENTS.end());
            misfits |= if alignment < EXPONENT_OF_ZERO / 2 { 0 } else { alignment ^ clamped };
            *scale = f32::from_bits(((127 + self.kept_bits() - clamped) as u32) << 23);
        }
        if misfits != 0 {
            return false;
        }
        // SAFETY: only this column's terms are cut, each by its row's scale. A row's alignment is ordinary, or all its
        // terms are zero. So no term is infinite or NaN, each is below 4 × 2^alignment, and scaled it is below 2^27.
        #[allow(unsafe_code, reason = "a saturating cast does not vectorise, and makes products several times slower")]
        let cut = |term: f32, scale: f32| unsafe { (term * scale).to_int_unchecked::<i32>() };
        // Sixteen products, each below 4, just fit.
        let mut totals = [0i32; ROWS];
        for (x, y) in self.left.iter().zip(&self.right) {
            vectorize_within();
            for row in 0..ROWS {
                totals[row] += cut(x.values[row] * y.values[column], scales[row]);
            }
        }
        if K == 16 && totals.iter().fold(0, |most, total| most.max(total.unsigned_abs())) > MOST_PRODUCTS {
            return false;
        }
        for row in 0..ROWS {
            let (total, unit) = (totals[row] + cut(addends.values[row], scales[row]), reciprocal(scales[row]));
            // Of two neighbours in f32, the magnitude of the one nearer zero has the lower code.
            let nearest = total as f32;
            // SAFETY: `MOST_PRODUCTS` keeps the total, and the f32 nearest to it, within an i32.
            #[allow(unsafe_code, reason = "as above")]
            let rounded: i32 = unsafe { nearest.to_int_unchecked() };
            let toward_zero = f32::from_bits(nearest.to_bits() - u32::from(rounded.abs() > total.abs()));
            sums[row] = (toward_zero * unit).to_bits();
            totals[row] = i32::from(rounded != total);
        }
        if self.fused.sum == MatrixElement::F16 {
            // With its last bit set where it was cut, the sum rounds as the exact one would.
            for (sum, is_inexact) in sums.iter_mut().zip(totals) {
                *sum = round_to_half(f32::from_bits(*sum | is_inexact as u32));
            }
        } else {
            sums.iter_mut().for_each(|sum| *sum &= self.sum_mask());
        }
        true
    }

    /// Computes a column of any values, one by one. Overflow gives infinity even when cutting, and a zero is always
    /// positive.
    #[cold]
    fn add_any(&self, column: usize, sums: &mut [u32; ROWS]) {
        let mut addends = Numbers::EMPTY;
        addends.unpack(self.fused.sum, sums, 0);
        for (row, alignment) in self.alignments(column, &addends).into_iter().enumerate() {
            let factors = self.left.iter().zip(&self.right);
            let products = factors.map(|(x, y)| f64::from(x.values[row]) * f64::from(y.values[column]));
            let terms = products.chain([addends.values[row].into()]);
            let mut total: f64 = terms.clone().sum();
            if total.is_finite() {
                let scale = power_of_two(self.kept_bits() - alignment.max(LOWEST_ALIGNMENT));
                total = terms.map(|term| (term * scale) as i64).sum::<i64>() as f64 / scale;
            }
            let (format, bits) = match self.fused.sum {
                MatrixElement::F16 => (Format::F16, Format::F16.encode(total, Rounding::Nearest)),
                _ if total.abs() < power_of_two(128) => {
                    (Format::F32, Format::F32.encode(total, Rounding::Zero) & u64::from(self.sum_mask()))
                }
                _ => (Format::F32, Format::F32.encode(total, Rounding::Nearest)),
            };
            sums[row] = if format.magnitude(bits) == 0 { 0 } else { bits as u32 };
        }
    }
}

/// Fills `terms` from the first of `words`.
#[inline(always)]
fn unpack<const N: usize>(element: MatrixElement, words: &[[u32; N]], terms: &mut [Numbers<N>]) {
    let parts_log2 = 5 - element.bits().trailing_zeros();
    for (index, numbers) in terms.iter_mut().enumerate() {
        vectorize_within();
        numbers.unpack(element, &words[index >> parts_log2], index & ((1 << parts_log2) - 1));
    }
}

/// Of a power of two.
#[inline(always)]
fn reciprocal(power: f32) -> f32 {
    f32::from_bits(2 * 1f32.to_bits() - power.to_bits())
}

/// Rounds any number but NaN to the nearest f16. A zero is always positive.
#[inline(always)]
pub(super) fn round_to_half(value: f32) -> u32 {
    let limited = value.abs().to_bits().min(65536f32.to_bits());
    let exponent = (limited >> 23).max(127 - 14);
    // The last bit of this number is worth as much as the result's, so adding it rounds.
    let rounder = f32::from_bits((exponent + 23 - 10) << 23);
    let significand = (f32::from_bits(limited) + rounder).to_bits() - rounder.to_bits();
    let magnitude = ((exponent - (127 - 14)) << 10) + significand;
    if magnitude == 0 { 0 } else { magnitude | value.to_bits() >> 16 & 0x8000 }
}
