//! Gives each operation that stands for a sequence, such as the slow path of a division, the registers that it works in.
//!
//! They are extra results that nothing reads, so scheduling and allocation count them as they count any others.

use rustc_hash::FxHashMap;

use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::{is_in, pressure};
use crate::cost::cost;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Operation};

// These shares, in eighths, are fitted to the registers and spills that ptxas 13.0 reports.
/// A reciprocal or a root, against a division.
const OF_ONE_OPERAND: usize = 5;
/// Where registers are tight, ptxas orders a sequence to make do with fewer.
const WHEN_TIGHT: usize = 6;
/// A slow path is one routine, which has its spill code once however many call it. The call with the most values live
/// across it stands for that, and the others get this.
const AT_OTHER_CALLS: usize = 3;

/// No instruction gets more results than there are `registers`.
pub fn run(function: &mut Function, config: &Config, registers: usize, is_tight: bool) {
    let busiest = if is_tight { busiest_calls(function, config) } else { FxHashMap::default() };
    for (point, instr) in function.blocks.iter_mut().flat_map(|block| &mut block.instrs).enumerate() {
        let (Operation::Compute(op), false) = (instr.op, instr.preserves_results()) else { continue };
        let of_kind = if instr.operands.len() == op.ty.words() { OF_ONE_OPERAND } else { 8 };
        let at_call = match busiest.get(&instr.op) {
            Some(&(_, busiest)) if busiest != point => AT_OTHER_CALLS,
            _ if is_tight => WHEN_TIGHT,
            _ => 8,
        };
        let wanted = cost(instr, config).temporaries as usize * of_kind * at_call / 64;
        let count = wanted.min(registers.saturating_sub(instr.results.len()));
        instr.results.extend((0..count).map(|_| function.registers.fresh(Class::General)));
    }
}

/// For each operation that has a slow path: the most values that are live after it, and the point where.
fn busiest_calls(function: &Function, config: &Config) -> FxHashMap<Operation, (usize, usize)> {
    let pressure = pressure(function, &Liveness::of(function, &Graph::of(function)), is_in(Class::General));
    let mut busiest = FxHashMap::default();
    for (point, instr) in function.instrs().enumerate().filter(|(_, instr)| cost(instr, config).branches) {
        let known = busiest.entry(instr.op).or_default();
        *known = (pressure[point], point).max(*known);
    }
    busiest
}

/// Takes them off again, once registers are allocated.
pub fn release(function: &mut Function) {
    for instr in function.instrs_mut() {
        if let Operation::Compute(op) = instr.op {
            instr.results.truncate(op.result_types().iter().map(|ty| ty.words()).sum());
        }
    }
}
