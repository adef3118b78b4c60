//! Products of bytes and of single bits, with 32-bit sums.

use super::tile::{Left, ROWS, Right, Sums};
use crate::{MatrixElement, vectorized};

vectorized! {
/// Adds the product of the first `words` of two factors to `sums`.
pub(super) fn accumulate(
    elements: [MatrixElement; 2],
    saturates: bool,
    words: usize,
    left: &Left,
    right: &Right,
    sums: &mut Sums,
) {
    let [left_bias, right_bias] = elements.map(|element| if element == MatrixElement::S8 { 0x80 } else { 0 });
    let byte = |word: u32, index: usize, bias: i32| ((word >> (8 * index) & 0xff) as i32 ^ bias) - bias;
    let mut products = [[0i32; ROWS]; 8];
    for (rows, columns) in left.iter().zip(right).take(words) {
        if elements[0] == MatrixElement::B1 {
            for (products, column) in products.iter_mut().zip(columns) {
                for (product, row) in products.iter_mut().zip(rows) {
                    *product += (row & column).count_ones() as i32;
                }
            }
            continue;
        }
        let mut x = [[0; ROWS]; 4];
        for (index, x) in x.iter_mut().enumerate() {
            for (x, row) in x.iter_mut().zip(rows) {
                *x = byte(*row, index, left_bias);
            }
        }
        for (products, column) in products.iter_mut().zip(columns) {
            let mut y = [0; 4];
            for (index, y) in y.iter_mut().enumerate() {
                *y = byte(*column, index, right_bias);
            }
            for (row, product) in products.iter_mut().enumerate() {
                *product += x[0][row] * y[0] + x[1][row] * y[1] + x[2][row] * y[2] + x[3][row] * y[3];
            }
        }
    }
    for (sum, product) in sums.as_flattened_mut().iter_mut().zip(products.as_flattened()) {
        let addend = *sum as i32;
        *sum = if saturates { addend.saturating_add(*product) } else { addend.wrapping_add(*product) } as u32;
    }
}
}
