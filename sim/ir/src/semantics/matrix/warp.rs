//! The products of one warp, `mma.sync` and `wmma.mma`, tile by tile.

use super::fused::{Fused, Multiplier, round_to_half};
use super::layout::FragmentLayout;
use super::tile::{self, COLUMNS, Left, ROWS, Right, Sums};
use super::{Row, dimensions, format, integer};
use crate::semantics::format::Format;
use crate::{MatrixElement, MatrixMultiply, MatrixRole, Rounding, vectorized};

vectorized! {
pub(super) fn multiply(op: &MatrixMultiply, is_wmma: bool, inputs: &[Row], outputs: &mut [Row]) {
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
    for band in 0..rows.div_ceil(ROWS) {
        let left = tile::read_left(&lefts[band * left_words..][..left_words], halves);
        for along in 0..columns / COLUMNS {
            let right = tile::read_right(&rights[along * right_words..][..right_words]);
            let index = band * (columns / COLUMNS) + along;
            let mut sums = tile::read_sums(&c[index * c_words..][..c_words], op.c);
            match op.a {
                _ if op.d == MatrixElement::S32 => {
                    integer::accumulate(elements, op.saturates, words, &left, &right, &mut sums);
                }
                MatrixElement::E4m3 | MatrixElement::E5m2 => accumulate_fp8(op, words, &left, &right, &mut sums),
                _ => accumulate_floats(op, is_wmma, words, &left, &right, &mut sums),
            }
            tile::write_sums(&sums, &mut outputs[index * d_words..][..d_words], op.d);
        }
    }
}
}

#[inline(always)]
fn accumulate_floats(op: &MatrixMultiply, is_wmma: bool, words: usize, left: &Left, right: &Right, sums: &mut Sums) {
    // With one accumulator of each type, the sums are made in f32.
    let sum = if op.c == op.d { op.d } else { MatrixElement::F32 };
    let fused = Fused { left: op.a, right: op.b, sum, negates: false };
    convert(sums, op.c, sum);
    // ptxas makes two steps of wmma's tf32 product, each with its own rounding.
    let step = if is_wmma && op.a == MatrixElement::Tf32 { 4 } else { words };
    for first in (0..words).step_by(step) {
        Multiplier::new(fused, left, first..first + step).accumulate(right, sums);
    }
    convert(sums, sum, op.d);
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
fn accumulate_fp8(op: &MatrixMultiply, words: usize, left: &Left, right: &Right, sums: &mut Sums) {
    let fused = Fused { left: MatrixElement::F16, right: MatrixElement::F16, sum: op.d, negates: false };
    let mut products = [[0; ROWS]; COLUMNS];
    for shift in [0, 16] {
        let (left, right) = (widen(left, shift, op.a), widen(right, shift, op.b));
        Multiplier::new(fused, &left, 0..words).accumulate(&right, &mut products);
    }
    convert(sums, op.c, op.d);
    let pairs = sums.as_flattened_mut().iter_mut().zip(products.as_flattened());
    if op.d == MatrixElement::F16 {
        for (sum, product) in pairs {
            let total = Format::F16.decode((*sum).into()) + Format::F16.decode((*product).into());
            *sum = if total.is_nan() { Format::F16.nan() as u32 } else { round_to_half(total) };
        }
    } else {
        for (sum, product) in pairs {
            let total = f32::from_bits(*sum) + f32::from_bits(*product);
            *sum = if total.is_nan() { Format::F32.nan() as u32 } else { total.to_bits() };
        }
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
