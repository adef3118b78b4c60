//! Gives each operation that stands for a sequence, such as the slow path of a division, the registers that it works in.
//!
//! They are extra results that nothing reads, so scheduling and allocation count them as they count any others.

use crate::cost::cost;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Operation};

// These shares, in eighths, are fitted to the registers and spills that ptxas 13.0 reports.
/// A reciprocal or a root, against a division.
const OF_ONE_OPERAND: usize = 5;
/// Where registers are tight, ptxas orders a sequence to make do with fewer.
const WHEN_TIGHT: usize = 6;

/// No instruction gets more results than there are `registers`.
pub fn run(function: &mut Function, config: &Config, registers: usize, is_tight: bool) {
    let of_room = if is_tight { WHEN_TIGHT } else { 8 };
    for instr in function.blocks.iter_mut().flat_map(|block| &mut block.instrs) {
        let (Operation::Compute(op), false) = (instr.op, instr.preserves_results()) else { continue };
        let of_kind = if instr.operands.len() == op.ty.words() { OF_ONE_OPERAND } else { 8 };
        let wanted = cost(instr, config).temporaries as usize * of_kind * of_room / 64;
        let count = wanted.min(registers.saturating_sub(instr.results.len()));
        instr.results.extend((0..count).map(|_| function.registers.fresh(Class::General)));
    }
}

/// Takes them off again, once registers are allocated.
pub fn release(function: &mut Function) {
    for instr in function.instrs_mut() {
        if let Operation::Compute(op) = instr.op {
            instr.results.truncate(op.result_types().iter().map(|ty| ty.words()).sum());
        }
    }
}
