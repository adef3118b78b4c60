//! Tensor-core instructions. Fragments come as one [`Row`] per 32-bit word, the low word of an f64 first.

mod fused;
mod layout;
mod quad_pair;

use self::layout::FragmentLayout;
use super::format::Format;
use super::{Row, evaluate, field, saturate};
use crate::{Arithmetic, MatrixElement, MatrixMultiply, MatrixRole, MatrixShape, Opcode, Rounding, Type};
pub use layout::{Distance, WmmaAddressing, wmma_addressing};

/// The bits of a matrix's elements, row after row.
type Elements<T> = [T; 512];

/// `mma.sync`: `inputs` are the fragments of A, B and C, and `outputs` that of D.
///
/// # Panics
/// If PTX has no such shape, or there are fewer rows than the fragments have words.
pub fn matrix_multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    if op.a == MatrixElement::F16 && op.shape.k == 4 {
        quad_pair::multiply(op, inputs, outputs);
    } else {
        multiply(op, FragmentLayout::mma, op.shape.k.into(), inputs, outputs);
    }
}

/// `wmma.mma`, like [`matrix_multiply`], on fragments laid out as [`wmma_addressing`] says.
///
/// # Panics
/// As [`matrix_multiply`].
pub fn wmma_multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    // ptxas makes two steps of a tf32 product, each with its own rounding.
    let step = if op.a == MatrixElement::Tf32 { 4 } else { op.shape.k.into() };
    multiply(op, FragmentLayout::wmma, step, inputs, outputs);
}

/// `movmatrix` and `.trans`: transposes 8×8 elements of 16 bits, of which four neighbouring lanes hold a row.
pub fn transpose_8x8(row: &Row) -> Row {
    let element = |r: usize, c: usize| row[4 * r + c / 2] >> (c % 2 * 16) & 0xffff;
    std::array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

/// `step` is the number of products that are added up before each rounding.
fn multiply(
    op: &MatrixMultiply,
    layout: fn(MatrixRole, MatrixShape, MatrixElement) -> FragmentLayout,
    step: usize,
    inputs: &[Row],
    outputs: &mut [Row],
) {
    let (a, b) = (layout(MatrixRole::A, op.shape, op.a), layout(MatrixRole::B, op.shape, op.b));
    let [c, d] = [op.c, op.d].map(|element| layout(MatrixRole::Accumulator, op.shape, element));
    let fragments = [(a, inputs), (b, &inputs[a.words()..]), (c, &inputs[a.words() + b.words()..])];
    let gather = |word| fragments.map(|(layout, rows)| layout.gather(rows, word));
    let [a, b, mut sums] = gather(0);
    match op.d {
        MatrixElement::F64 => {
            let high = gather(1);
            let [a, b, mut sums]: [Elements<u64>; 3] = std::array::from_fn(|matrix| {
                std::array::from_fn(|i| u64::from(high[matrix][i]) << 32 | u64::from([&a, &b, &sums][matrix][i]))
            });
            accumulate_doubles(op.shape, &a, &b, &mut sums);
            d.scatter(&sums.map(|bits| (bits >> 32) as u32), outputs, 1);
            return d.scatter(&sums.map(|bits| bits as u32), outputs, 0);
        }
        MatrixElement::S32 => accumulate_integers(op, &a, &b, &mut sums),
        // With one accumulator of each type, the sums are made in f32.
        _ if op.c != op.d => {
            convert(&mut sums, op.c, MatrixElement::F32);
            fused::accumulate(op.shape, op.a, Format::F32, step, &a, &b, &mut sums);
            convert(&mut sums, MatrixElement::F32, op.d);
        }
        _ => fused::accumulate(op.shape, op.a, format(op.d), step, &a, &b, &mut sums),
    }
    d.scatter(&sums, outputs, 0);
}

fn format(element: MatrixElement) -> Format {
    match element {
        MatrixElement::F16 => Format::F16,
        MatrixElement::Bf16 => Format::BF16,
        MatrixElement::Tf32 => Format::TF32,
        _ => Format::F32,
    }
}

fn convert(elements: &mut [u32], from: MatrixElement, to: MatrixElement) {
    for bits in elements {
        *bits = format(to).encode(format(from).decode((*bits).into()), Rounding::Nearest) as u32;
    }
}

fn dimensions(shape: MatrixShape) -> [usize; 3] {
    [shape.m, shape.n, shape.k].map(usize::from)
}

fn accumulate_doubles(shape: MatrixShape, a: &Elements<u64>, b: &Elements<u64>, sums: &mut Elements<u64>) {
    let [m, n, k] = dimensions(shape);
    let fma = Arithmetic::new(Opcode::Fma, Type::F64);
    for (at, sum) in sums[..m * n].iter_mut().enumerate() {
        *sum = (0..k).fold(*sum, |sum, i| evaluate(&fma, [a[at / n * k + i], b[i * n + at % n], sum, 0])[0]);
    }
}

fn accumulate_integers(op: &MatrixMultiply, a: &Elements<u32>, b: &Elements<u32>, sums: &mut Elements<u32>) {
    let [m, n, k] = dimensions(op.shape);
    let value = |bits: u32, element| field(bits.into(), 8, element == MatrixElement::S8) as i32;
    let (a, b) = (a.map(|bits| value(bits, op.a)), b.map(|bits| value(bits, op.b)));
    for (at, sum) in sums[..m * n].iter_mut().enumerate() {
        let products: i32 = a[at / n * k..][..k].iter().zip(b[at % n..].iter().step_by(n)).map(|(x, y)| x * y).sum();
        let exact = i128::from(*sum as i32) + i128::from(products);
        *sum = if op.saturates { saturate(exact, 32, true) } else { exact } as u32;
    }
}
