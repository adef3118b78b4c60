//! The products of one warp, `mma.sync` and `wmma.mma`, tile by tile.

use super::fused::{Fused, Multiplier, round_to_half};
use super::layout::FragmentLayout;
use super::numbers::Numbers;
use super::tile::{self, COLUMNS, Left, ROWS, Right, Sums};
use super::{Row, dimensions, format, integer};
use crate::semantics::format::Format;
use crate::{MatrixElement, MatrixMultiply, MatrixRole, Rounding, vectorized};

pub(super) fn multiply(op: &MatrixMultiply, is_wmma: bool, inputs: &[Row], outputs: &mut [Row]) {
    let terms = match op.a {
        _ if op.d == MatrixElement::S32 => 0,
        // ptxas makes two steps of each of these, each with its own rounding.
        MatrixElement::Tf32 if is_wmma => op.shape.k / 2,
        MatrixElement::E4m3 | MatrixElement::E5m2 => op.shape.k / 2,
        _ => op.shape.k,
    };
    match terms {
        0 => multiply_tiles::<0>(op, is_wmma, inputs, outputs),
        4 => multiply_tiles::<4>(op, is_wmma, inputs, outputs),
        8 => multiply_tiles::<8>(op, is_wmma, inputs, outputs),
        _ => multiply_tiles::<16>(op, is_wmma, inputs, outputs),
    }
}

vectorized! {
/// `K` is the number of floating-point products that are added before each rounding, or 0 for integers.
fn multiply_tiles<const K: usize>(op: &MatrixMultiply, is_wmma: bool, inputs: &[Row], outputs: &mut [Row]) {
    let layout = if is_wmma { FragmentLayout::wmma } else { FragmentLayout::mma };
    let (a, rest) = inputs.split_at(layout(MatrixRole::A, op.shape, op.a).words());
    let (b, c) = rest.split_at(layout(MatrixRole::B, op.shape, op.b).words());
    let [m, n, k] = dimensions(op.shape);
    // m8n32 is computed as its transpose.
    let (rows, columns, lefts, rights, elements) =
        if n > m { (n, m, b, a, [op.b, op.a]) } else { (m, n, a, b, [op.a, op.b]) };
    let (words, halves) = (k * op.a.bits() as usize / 32, rows.min(ROWS) / 8);
    let [left_words, right_words] = [words / 4 * halves, words / 4];
    let [c_words, d_words] = [op.c, op.d].map(|element| halves * element.bits() as usize / 16);
    let is_fp8 = matches!(op.a, MatrixElement::E4m3 | MatrixElement::E5m2);
    let factor = if is_fp8 { MatrixElement::F16 } else { op.a };
    // With one accumulator of each type, the sums are made in f32.
    let sum = if op.c == op.d { op.d } else { MatrixElement::F32 };
    let mut multiplier = Multiplier::<K>::new(Fused { left: factor, right: factor, sum, negates: false });
    for band in 0..rows.div_ceil(ROWS) {
        let left = tile::read_left(&lefts[band * left_words..][..left_words], halves);
        for along in 0..columns / COLUMNS {
            let right = tile::read_right(&rights[along * right_words..][..right_words]);
            let index = band * (columns / COLUMNS) + along;
            let mut sums = tile::read_sums(&c[index * c_words..][..c_words], op.c);
            convert(&mut sums, op.c, sum);
            if K == 0 {
                integer::accumulate(elements, op.saturates, words, &left, &right, &mut sums);
            } else if is_fp8 {
                add(sum, &multiply_fp8(&mut multiplier, elements, &left, &right), &mut sums);
            } else {
                for step in 0..k / K {
                    if along == 0 || k != K {
                        multiplier.set_left(&left, step * words / 2);
                    }
                    multiplier.accumulate(&right, &mut sums);
                }
            }
            convert(&mut sums, sum, op.d);
            tile::write_sums(&sums, &mut outputs[index * d_words..][..d_words], op.d);
        }
    }
}
}

#[inline(always)]
fn convert(sums: &mut Sums, from: MatrixElement, to: MatrixElement) {
    if from != to {
        for bits in sums.as_flattened_mut() {
            *bits = format(to).encode(format(from).decode((*bits).into()), Rounding::Nearest) as u32;
        }
    }
}

/// An H100 has no such instruction. ptxas widens the factors to f16, multiplies the low halves of their registers and
/// then the high halves, starting from zero, and adds C last.
#[inline(always)]
fn multiply_fp8<const K: usize>(
    multiplier: &mut Multiplier<K>,
    [a, b]: [MatrixElement; 2],
    left: &Left,
    right: &Right,
) -> Sums {
    let mut products = [[0; ROWS]; COLUMNS];
    for shift in [0, 16] {
        multiplier.set_left(&widen(left, shift, a), 0);
        multiplier.accumulate(&widen(right, shift, b), &mut products);
    }
    products
}

/// An ordinary addition. f32 has enough bits that a sum of two f16 can be rounded to it first.
#[inline(always)]
fn add(element: MatrixElement, products: &Sums, sums: &mut Sums) {
    let (mut x, mut y) = (Numbers::EMPTY, Numbers::EMPTY);
    x.unpack_sums(element, sums);
    y.unpack_sums(element, products);
    let totals = x.values.as_flattened().iter().zip(y.values.as_flattened()).map(|(x, y)| x + y);
    for (sum, total) in sums.as_flattened_mut().iter_mut().zip(totals) {
        let (nan, bits) = match element {
            MatrixElement::F16 => (Format::F16.nan(), round_to_half(total)),
            _ => (Format::F32.nan(), total.to_bits()),
        };
        *sum = if total.is_nan() { nan as u32 } else { bits };
    }
}

/// Makes two f16 of the two bytes at bit `shift` of each word.
#[inline(always)]
fn widen<const N: usize>(factor: &[[u32; N]; 8], shift: u32, element: MatrixElement) -> [[u32; N]; 8] {
    let half = |byte: u32| {
        let (sign, magnitude) = ((byte & 0x80) << 8, byte & 0x7f);
        sign | match magnitude {
            _ if element == MatrixElement::E5m2 => magnitude << 8,
            0 => 0,
            // A subnormal e4m3 is a normal f16, whose unit is 2^-9.
            1..8 => ((magnitude as i32 as f32).to_bits() >> 13) - ((127 - 15 + 9) << 10),
            0x7f => Format::F16.nan() as u32,
            _ => (magnitude << 7) + ((15 - 7) << 10),
        }
    };
    let mut widened = *factor;
    for word in widened.as_flattened_mut() {
        *word = half(*word >> shift) | half(*word >> shift >> 8) << 16;
    }
    widened
}
