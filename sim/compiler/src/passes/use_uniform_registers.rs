//! Moves integers and constants that are the same in every lane to the warp's uniform registers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::rematerialize::is_constant_load;
use crate::analysis::divergence::Divergence;
use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::visit_spans;
use crate::analysis::sweeps::Sweeps;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Alu, Class, Instr, Operation, Reg};
use gpusim_ir::{Access, Space};

/// For a kernel that makes no calls. What is loaded from a known place in constant memory always moves.
pub fn run(function: &mut Function, available: u32, moves_integers: bool) {
    // Half, because scheduling and colouring take some more, and they cannot be spilled.
    let room = available as usize / 2;
    if room == 0 {
        return;
    }
    let graph = Graph::of(function);
    let mut must_stay =
        if moves_integers { Divergence::of(function, false).varies } else { function.per_register(true) };
    let definitions = function.definition_counts();
    for instr in function.instrs().filter(|instr| is_constant_load(instr)) {
        instr.results.iter().filter(|&&reg| definitions[reg] == 1).for_each(|&reg| must_stay[reg] = false);
    }
    if function.instrs().flat_map(|instr| &instr.results).all(|&reg| must_stay[reg]) {
        return;
    }
    keep_dependants(function, &graph, &mut must_stay);
    if keep_overflow(function, &graph, room, &mut must_stay) {
        keep_dependants(function, &graph, &mut must_stay);
    }
    let moves = |reg: Reg| reg.class() == Class::General && !must_stay[reg];
    for instr in function.instrs_mut() {
        instr.rename(|reg| if moves(reg) { Reg::new(Class::Uniform, reg.number()) } else { reg });
    }
}

fn has_uniform_form(instr: &Instr) -> bool {
    instr.guard.is_none()
        && match instr.op {
            Operation::Copy | Operation::ReadSpecial(_) => true,
            Operation::Alu(op) => op != Alu::CheckDivision,
            Operation::Load(Access { space: Space::Const | Space::Param, .. }) => true,
            _ => instr.as_integer().is_some(),
        }
}

/// An instruction that writes a uniform register can name no general one.
fn keep_dependants(function: &Function, graph: &Graph, must_stay: &mut RegMap<bool>) {
    let mut sweeps = Sweeps::new(function, graph);
    while let Some((_, instr)) = sweeps.next() {
        let stays = |reg: Reg| reg.class() == Class::General && must_stay[reg];
        if !has_uniform_form(instr) || instr.registers().any(stays) {
            for &reg in &instr.results {
                if !std::mem::replace(&mut must_stay[reg], true) {
                    sweeps.revisit_register(reg);
                }
            }
        }
    }
}

/// Keeps each value that finds all the room taken, and returns whether any did.
fn keep_overflow(function: &Function, graph: &Graph, room: usize, must_stay: &mut RegMap<bool>) -> bool {
    let mut spans = Vec::new();
    visit_spans(function, &Liveness::of(function, graph), |reg, span| {
        spans.extend((reg.class() == Class::General && !must_stay[reg]).then_some((reg, span)));
    });
    let (mut ends, mut overflows) = (BinaryHeap::new(), false);
    for (reg, span) in spans.into_iter().rev() {
        while ends.peek().is_some_and(|&Reverse(end)| end <= span.start) {
            ends.pop();
        }
        if ends.len() < room {
            ends.extend((!must_stay[reg]).then_some(Reverse(span.end)));
        } else {
            (must_stay[reg], overflows) = (true, true);
        }
    }
    overflows
}
