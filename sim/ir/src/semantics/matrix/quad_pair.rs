//! Volta's `mma.m8n8k4` on f16: four separate products, each on a quad of lanes and the quad 16 lanes up.
//!
//! An H100 has no such instruction, so ptxas computes it in plain f32. The order of the sums is that code's.

use super::{Row, format};
use crate::semantics::format::Format;
use crate::{MatrixElement, MatrixLayout, MatrixMultiply, Rounding};

pub(super) fn multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    let (a, b, c) = (&inputs[..2], &inputs[2..4], &inputs[4..]);
    for pair in 0..4 {
        let lane = |index: usize| 4 * pair + index % 4 + index / 4 * 16;
        // `line` is a row of A or a column of B.
        let factor = |rows, lane_holds_line: bool, line: usize, k: usize| {
            let (holder, index) = if lane_holds_line { (line, k) } else { (line & 4 | k, line % 4) };
            read(rows, MatrixElement::F16, lane(holder), index)
        };
        for (row, column) in (0..64).map(|at| (at / 8, at % 8)) {
            let [p, q, r, s] = [0, 1, 2, 3].map(|k| {
                factor(a, op.a_layout == MatrixLayout::Row, row, k)
                    * factor(b, op.b_layout == MatrixLayout::Column, column, k)
            });
            let (holder, index) = accumulator_place(op.c, row, column);
            let addend = read(c, op.c, lane(holder), index);
            let (holder, index) = accumulator_place(op.d, row, column);
            if op.d == MatrixElement::F16 {
                let bits = Format::F16.encode((addend + (p + q) + (r + s)).into(), Rounding::Nearest) as u32;
                let word = &mut outputs[index / 2][lane(holder)];
                *word = if index % 2 == 0 { bits } else { *word | bits << 16 };
            } else {
                let sum = addend + (0.0 + p + q + r + s);
                outputs[index][lane(holder)] = Format::F32.encode(sum.into(), Rounding::Nearest) as u32;
            }
        }
    }
}

/// Which of the eight lanes holds an element, and as which of its own.
fn accumulator_place(element: MatrixElement, row: usize, column: usize) -> (usize, usize) {
    if element == MatrixElement::F16 { (row, column) } else { (row & 5 | column & 2, column & 5 | row & 2) }
}

fn read(rows: &[Row], element: MatrixElement, lane: usize, index: usize) -> f32 {
    let bits =
        if element == MatrixElement::F16 { rows[index / 2][lane] >> (index % 2 * 16) } else { rows[index][lane] };
    format(element).decode(bits.into()) as f32
}
