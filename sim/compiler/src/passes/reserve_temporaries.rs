//! Gives each operation that stands for a sequence, such as a division, the registers that the sequence works in.
//!
//! They are extra results that nothing reads, so scheduling and allocation count them as they count any others.

use crate::cost::cost;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Operation};

/// No instruction gets more results than there are `registers`. Where they are tight, ptxas orders a sequence to make
/// do with about half as many.
pub fn run(function: &mut Function, config: &Config, registers: usize, is_tight: bool) {
    for instr in function.blocks.iter_mut().flat_map(|block| &mut block.instrs) {
        if matches!(instr.op, Operation::Compute(_)) && !instr.preserves_results() {
            let wanted = cost(instr, config).temporaries as usize / if is_tight { 2 } else { 1 };
            let count = wanted.min(registers.saturating_sub(instr.results.len()));
            instr.results.extend((0..count).map(|_| function.registers.fresh(Class::General)));
        }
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
