//! Products of f64 matrices, which are chains of fused multiply-adds.

use super::{Row, dimensions};
use crate::semantics::evaluate;
use crate::{Arithmetic, MatrixMultiply, Opcode, Type};

pub(super) fn multiply(op: &MatrixMultiply, inputs: &[Row], outputs: &mut [Row]) {
    let [m, _, k] = dimensions(op.shape);
    let (a, rest) = inputs.split_at(m * k / 16);
    let (b, c) = rest.split_at(k / 2);
    let read = |rows: &[Row], index: usize, lane: usize| {
        u64::from(rows[2 * index + 1][lane]) << 32 | u64::from(rows[2 * index][lane])
    };
    let fma = Arithmetic::new(Opcode::Fma, Type::F64);
    for index in 0..m / 4 {
        let [low, high] = &mut outputs[2 * index..][..2] else { unreachable!("a slice of two") };
        for lane in 0..32 {
            let column = lane % 4 * 2 + index % 2;
            let sum = (0..k).fold(read(c, index, lane), |sum, i| {
                let x = read(a, i / 4 * (m / 8) + index / 2, lane / 4 * 4 + i % 4);
                evaluate(&fma, [x, read(b, i / 4, column * 4 + i % 4), sum, 0])[0]
            });
            (low[lane], high[lane]) = (sum as u32, (sum >> 32) as u32);
        }
    }
}
