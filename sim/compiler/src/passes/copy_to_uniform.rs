//! Copies into uniform registers some values that are the same in every lane, but that only a general register can
//! receive: loaded words, and floats. ptxas does so for a few that are read long after, when registers are short.

use crate::analysis::divergence::Divergence;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::range_maximum::RangeMaximum;
use crate::analysis::spans::{is_in, pressure, visit_spans};
use crate::function::Function;
use gpusim_ir::machine::{Class, Instr, Operation, Reg};

/// Takes up to `count` of those that are live where more than `registers` are.
pub fn run(function: &mut Function, registers: usize, count: usize) {
    if count == 0 {
        return;
    }
    let liveness = Liveness::of(function, &Graph::of(function));
    let peaks = RangeMaximum::new(&pressure(function, &liveness, is_in(Class::General)));
    let (mut is_crowded, mut lives) = (function.per_register(false), function.per_register(0));
    visit_spans(function, &liveness, |reg, span| {
        lives[reg] += span.len();
        is_crowded[reg] |= peaks.of(span) > registers;
    });
    let (divergence, definitions) = (Divergence::of(function, false), function.definition_counts());
    let mut must_stay = divergence.varies;
    let mut crosses = function.per_register(false);
    for (id, block) in function.blocks.iter().enumerate() {
        liveness.live_in(id).iter().for_each(|reg| crosses[reg] = true);
        for instr in
            block.instrs.iter().filter(|instr| !matches!(instr.op, Operation::Compute(_) | Operation::SignedFma { .. }))
        {
            instr.reads().for_each(|reg| must_stay[reg] = true);
        }
    }
    let can_move = |&reg: &Reg| {
        reg.class() == Class::General
            && definitions[reg] == 1
            && is_crowded[reg]
            && !must_stay[reg]
            && function.registers[reg].hint.is_none()
            && crosses[reg]
    };
    let defining = function
        .instrs()
        .filter(|instr| instr.guard.is_none() && instr.op != Operation::Copy && instr.results.iter().all(can_move));
    let mut candidates: Vec<&Instr> = defining.filter(|instr| !instr.results.is_empty()).collect();
    candidates.sort_by_key(|instr| std::cmp::Reverse(lives[instr.results[0]]));
    let within_count = |taken: &mut usize, instr: &Instr| {
        *taken += instr.results.len();
        (*taken <= count).then(|| instr.results.clone())
    };
    let chosen: Vec<Reg> = candidates.into_iter().scan(0, within_count).flatten().collect();
    let mut uniform = function.per_register(None);
    chosen
        .into_iter()
        .for_each(|reg| uniform[reg] = Some(function.registers.tagged(Class::Uniform, function.registers[reg])));
    for block in &mut function.blocks {
        for mut instr in std::mem::take(&mut block.instrs) {
            instr.rename_reads(|reg| uniform[reg].unwrap_or(reg));
            let (results, position) = (instr.results.clone(), instr.position);
            block.instrs.push(instr);
            block.instrs.extend(results.into_iter().filter_map(|reg| Some(Instr::copy(uniform[reg]?, reg, position))));
        }
    }
}
