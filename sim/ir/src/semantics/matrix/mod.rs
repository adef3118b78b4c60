//! Tensor-core instructions. Fragments come as one [`Row`] per 32-bit word, the low word of an f64 first.

mod descriptor;
mod double;
mod fused;
mod integer;
mod layout;
mod numbers;
mod quad_pair;
mod tile;
mod warp;
mod warpgroup;

use super::Row;
use super::format::Format;
use crate::{MatrixElement, MatrixMultiply, MatrixShape};
pub use layout::{Distance, WmmaAddressing, wmma_addressing};
pub use warpgroup::{FactorA, OutsideShared, SharedView, warpgroup_multiply, warpgroup_reads};

/// `mma.sync`: `inputs` are the fragments of A, B and C, and `outputs` that of D.
///
/// # Panics
/// If PTX has no such shape, or there are fewer rows than the fragments have words.
pub fn matrix_multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    if op.a == MatrixElement::F16 && op.shape.k == 4 {
        quad_pair::multiply(op, inputs, outputs);
    } else if op.a == MatrixElement::F64 {
        double::multiply(op, inputs, outputs);
    } else {
        warp::multiply(op, false, inputs, outputs);
    }
}

/// `wmma.mma`, like [`matrix_multiply`], on fragments laid out as [`wmma_addressing`] says.
///
/// # Panics
/// As [`matrix_multiply`].
pub fn wmma_multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    if op.a == MatrixElement::F64 {
        double::multiply(op, inputs, outputs);
    } else {
        warp::multiply(op, true, inputs, outputs);
    }
}

/// `movmatrix` and `.trans`: transposes 8×8 elements of 16 bits, of which four neighbouring lanes hold a row.
pub fn transpose_8x8(row: &Row) -> Row {
    let element = |r: usize, c: usize| row[4 * r + c / 2] >> (c % 2 * 16) & 0xffff;
    std::array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}

#[inline(always)]
fn format(element: MatrixElement) -> Format {
    match element {
        MatrixElement::E4m3 => Format::E4M3,
        MatrixElement::E5m2 => Format::E5M2,
        MatrixElement::F16 => Format::F16,
        MatrixElement::Bf16 => Format::BF16,
        MatrixElement::Tf32 => Format::TF32,
        _ => Format::F32,
    }
}

fn dimensions(shape: MatrixShape) -> [usize; 3] {
    [shape.m, shape.n, shape.k].map(usize::from)
}
