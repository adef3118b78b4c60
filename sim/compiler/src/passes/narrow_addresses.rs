//! On a chip with 32-bit addresses, drops the high word of each; dead-code elimination then narrows its arithmetic.

use crate::function::Function;
use gpusim_ir::machine::Value;

pub fn run(function: &mut Function) {
    for instr in function.instrs_mut() {
        if instr.op.access_mut().is_some() {
            instr.operands[1] = Value::ZERO;
        }
    }
}
