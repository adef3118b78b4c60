//! Arithmetic on whole warps: vector loops for the common forms, and lane by lane for the rest.

mod alu;
mod formulas;
mod op;
mod row_file;
mod select;
#[cfg(test)]
mod tests;
mod vector;

pub use self::alu::{AluLoop, alu_loop, run_alu};
pub use self::op::{Stretches, VectorOp};
pub use self::select::{VectorLoop, alu_kernel_for, kernel_for};
use super::lanes::{Lanes, Row, WARP_SIZE};
use super::registers::{AlignedRow, DecodedOperand, Registers};
use gpusim_ir::semantics::evaluate;
use gpusim_ir::{Arithmetic, Type};

/// A 64-bit sum and its carry.
const MAX_RESULT_WORDS: usize = 3;

/// Any arithmetic instruction, through the reference semantics.
pub fn run_by_lane(
    op: &Arithmetic,
    negated: [bool; 4],
    (results, operands): (&[DecodedOperand], &[DecodedOperand]),
    registers: &mut Registers,
    constants: &[AlignedRow],
    lanes: Lanes,
) {
    let mut inputs = [[0_u64; 4]; WARP_SIZE];
    let mut places = operands.iter();
    for (index, ty) in op.operand_types().into_iter().enumerate() {
        for (shift, &place) in [0, 32].into_iter().take(ty.words()).zip(&mut places) {
            let row = registers.read(constants, place);
            inputs.iter_mut().zip(row).for_each(|(input, word)| input[index] |= u64::from(word) << shift);
        }
        if negated[index] {
            let is_kept = |bits: u64| ty == Type::F64 && f64::from_bits(bits).is_nan();
            let signs = inputs.iter_mut().map(|input| &mut input[index]).filter(|bits| !is_kept(**bits));
            signs.for_each(|bits| *bits ^= 1 << (ty.bits() - 1));
        }
    }
    let first_words = op.result_types()[0].words();
    let mut outputs: [Row; MAX_RESULT_WORDS] = [[0; WARP_SIZE]; MAX_RESULT_WORDS];
    for lane in lanes.iter() {
        let [first, second] = evaluate(op, inputs[lane]);
        (outputs[0][lane], outputs[1][lane]) = (first as u32, (first >> 32) as u32);
        outputs[first_words][lane] = second as u32;
    }
    results.iter().zip(&outputs).for_each(|(&place, row)| registers.write(place, lanes, row));
}
