//! The floating-point dot product of Hopper's tensor cores.
//!
//! Products are exact and not normalised. They and the accumulator are aligned to the largest exponent among them,
//! cut to 25 bits after the point, and added. The sum is cut to f32, or rounded to the nearest f16. For fp8 only 13
//! bits are kept, both of the terms and of an f32 sum. See Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor
//! Cores", 2025.

use std::hint::black_box;
use std::ops::RangeInclusive;

use super::numbers::{EXPONENT_OF_ZERO, Numbers};
use super::tile::{COLUMNS, Left, ROWS, Right, Sums};
use crate::semantics::format::{Format, power_of_two};
use crate::{MatrixElement, Rounding};

const LOWEST_ALIGNMENT: i32 = -133;
/// With these alignments, every term that counts and every sum is a normal f32.
const ORDINARY_ALIGNMENTS: RangeInclusive<i32> = -100..=120;
/// Products up to this leave room in an i32 for the addend, and for the rounding of a conversion to f32.
const MOST_PRODUCTS: u32 = (1 << 31) - (1 << 27);

/// Something of each sum of a tile, by column and then by row.
type Each<T> = [[T; ROWS]; COLUMNS];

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
    left: Numbers<ROWS, K>,
    right: Numbers<COLUMNS, K>,
}

impl<const K: usize> Multiplier<K> {
    #[inline(always)]
    pub fn new(fused: Fused) -> Multiplier<K> {
        Multiplier { fused, first_word: 0, left: Numbers::EMPTY, right: Numbers::EMPTY }
    }

    #[inline(always)]
    pub fn set_left(&mut self, left: &Left, first_word: usize) {
        self.first_word = first_word;
        self.left.unpack_factor(self.fused.left, &left[first_word..]);
        if self.fused.negates {
            self.left.values.as_flattened_mut().iter_mut().for_each(|value| *value = -*value);
        }
    }

    /// Adds the product with `right` to `sums`.
    #[inline(always)]
    pub fn accumulate(&mut self, right: &Right, sums: &mut Sums) {
        self.right.unpack_factor(self.fused.right, &right[self.first_word..]);
        let mut addends = Numbers::EMPTY;
        addends.unpack_sums(self.fused.sum, sums);
        self.align(&mut addends.exponents);
        if !self.add_ordinary(&addends.values, &addends.exponents, sums) {
            self.add_any(&addends.values, &addends.exponents, sums);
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

    /// Raises each addend's exponent to the largest among its sum's terms.
    #[inline(always)]
    fn align(&self, exponents: &mut Each<i32>) {
        for (pair, exponents) in exponents.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let mut largest = *exponents;
            for (x, y) in self.left.exponents.iter().zip(&self.right.exponents) {
                vectorize_within();
                for (largest, y) in largest.iter_mut().zip(&y[2 * pair..][..2]) {
                    for (largest, x) in largest.iter_mut().zip(x) {
                        *largest = (*largest).max(x + y);
                    }
                }
            }
            *exponents = largest;
        }
    }

    /// Computes in f32 and i32, or returns false and leaves `sums` if they would not be exact.
    #[inline(always)]
    fn add_ordinary(&self, addends: &Each<f32>, alignments: &Each<i32>, sums: &mut Sums) -> bool {
        let (mut scales, mut misfits) = ([[0.0; ROWS]; COLUMNS], 0);
        for (scale, &alignment) in scales.as_flattened_mut().iter_mut().zip(alignments.as_flattened()) {
            let clamped = alignment.clamp(*ORDINARY_ALIGNMENTS.start(), *ORDINARY_ALIGNMENTS.end());
            misfits |= if alignment < EXPONENT_OF_ZERO / 2 { 0 } else { alignment ^ clamped };
            *scale = f32::from_bits(((127 + self.kept_bits() - clamped) as u32) << 23);
        }
        if misfits != 0 {
            return false;
        }
        // SAFETY: each term is cut by its own sum's scale. That sum's alignment is ordinary, or all its terms are zero.
        // So no term is infinite or NaN, each is below 4 × 2^alignment, and scaled it is below 2^27.
        #[allow(
            unsafe_code,
            reason = "a saturating cast does not vectorise, and shifting integers takes twice as long"
        )]
        let cut = |term: f32, scale: f32| unsafe { (term * scale).to_int_unchecked::<i32>() };
        // Sixteen products, each below 4, just fit.
        let mut products = [[0; ROWS]; COLUMNS];
        for (column, (products, scales)) in products.iter_mut().zip(&scales).enumerate() {
            let mut totals = [0i32; ROWS];
            for (x, y) in self.left.values.iter().zip(&self.right.values) {
                vectorize_within();
                for row in 0..ROWS {
                    totals[row] += cut(x[row] * y[column], scales[row]);
                }
            }
            *products = totals;
        }
        let (products, addends, scales) = (products.as_flattened(), addends.as_flattened(), scales.as_flattened());
        if K == 16 && products.iter().fold(0, |most, total| most.max(total.unsigned_abs())) > MOST_PRODUCTS {
            return false;
        }
        // The bits of a sum cut to f32, and whether that changed it.
        let cut_sum = |at: usize| {
            let total = products[at] + cut(addends[at], scales[at]);
            let nearest = total as f32;
            // SAFETY: `MOST_PRODUCTS` keeps the total, and the f32 nearest to it, within an i32.
            #[allow(unsafe_code, reason = "a saturating cast does not vectorise")]
            let rounded: i32 = unsafe { nearest.to_int_unchecked() };
            // Of two neighbours in f32, the one nearer zero has the lower code.
            let toward_zero = f32::from_bits(nearest.to_bits() - u32::from(rounded.abs() > total.abs()));
            ((toward_zero * reciprocal(scales[at])).to_bits(), rounded != total)
        };
        if self.fused.sum == MatrixElement::F16 {
            for (at, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
                // With its last bit set where it was cut, the sum rounds as the exact one would.
                let (bits, is_inexact) = cut_sum(at);
                *sum = round_to_half(f32::from_bits(bits | u32::from(is_inexact)));
            }
        } else {
            for (at, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
                *sum = cut_sum(at).0 & self.sum_mask();
            }
        }
        true
    }

    /// Computes with any values, one by one in f64.
    #[cold]
    fn add_any(&self, addends: &Each<f32>, alignments: &Each<i32>, sums: &mut Sums) {
        for (at, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
            let (column, row) = (at / ROWS, at % ROWS);
            let factors = self.left.values.iter().zip(&self.right.values);
            let products = factors.map(|(x, y)| f64::from(x[row]) * f64::from(y[column]));
            let terms = products.chain([addends[column][row].into()]);
            let mut total: f64 = terms.clone().sum();
            if total.is_finite() {
                let scale = power_of_two(self.kept_bits() - alignments[column][row].max(LOWEST_ALIGNMENT));
                total = terms.map(|term| (term * scale) as i64).sum::<i64>() as f64 / scale;
            }
            *sum = self.round(total);
        }
    }

    /// Overflow gives infinity even when cutting, and a zero is always positive.
    fn round(&self, total: f64) -> u32 {
        let format = super::format(self.fused.sum);
        let bits = if format == Format::F32 && total.abs() < power_of_two(128) {
            format.encode(total, Rounding::Zero) & u64::from(self.sum_mask())
        } else {
            format.encode(total, Rounding::Nearest)
        };
        if format.magnitude(bits) == 0 { 0 } else { bits as u32 }
    }
}

/// Keeps the compiler from vectorising across the iterations of the loop that calls it, which would gather each lane
/// from another vector. The short loops within it are the ones to vectorise.
#[inline(always)]
fn vectorize_within() {
    black_box(());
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
