//! Finds the loops of assembled code, and those that may be waiting for another thread.

use crate::analysis::graph::{Edges, Graph};
use crate::{Emitted, Pc, Program, is_observing};
use gpusim_ir::AtomicOp;
use gpusim_ir::machine::{Control, Instr, Operation};

pub fn mark_loops(program: &mut Program) {
    // Each instruction is a node, and one more leads to every routine.
    let count = program.code.len();
    let within =
        |pc: usize| program.successors(pc as Pc).map(|next| next as usize).filter(|&next| next < count).collect();
    let entries: Edges = program.routines.iter().map(|routine| routine.entry as usize).collect();
    let graph = Graph::new((0..count).map(within).chain([entries]).collect(), count);
    let loops = graph.loops();

    // Those for which this holds of an instruction of their own or of a function that they call. A loop that is too deep to be listed
    // counts if it holds anywhere.
    let heads_loop_with = |holds: fn(&Instr) -> bool| {
        let reaches = reaching(program, holds);
        let has = |&pc: &usize| reaches[pc];
        let mut heads = vec![reaches.contains(&true); count];
        loops.iter().for_each(|found| heads[found.header] = found.blocks.iter().any(has));
        heads
    };
    let [observing, retrying, yielding] = [is_observing, is_retry, is_yield].map(heads_loop_with);
    // An emulated atomic's own retry ends with no help from another thread.
    let polls = |header: usize| yielding[header] || observing[header] && !retrying[header];
    let mut yielding_loops = Vec::new();
    for (pc, emitted) in program.code.iter_mut().enumerate().filter(|(pc, _)| graph.rank[*pc] != usize::MAX) {
        let targets = emitted.targets.iter().map(|&target| target as usize).filter(|_| !emitted.instr.op.is_call());
        let headers = Vec::from_iter(targets.filter(|&target| graph.is_back_edge(pc, target)));
        emitted.closes_loop = !headers.is_empty();
        emitted.polls = headers.iter().copied().any(polls);
        yielding_loops.extend(headers.into_iter().filter(|&header| yielding[header]).map(|header| header as Pc));
    }
    yielding_loops.sort_unstable();
    if let Some(assembled) = &mut program.assembled {
        assembled.yielding_loops = yielding_loops;
    }
}

/// For each instruction, whether this holds of it or of one that it may lead to by calls.
fn reaching(program: &Program, holds: fn(&Instr) -> bool) -> Vec<bool> {
    let mut in_routine = vec![false; program.routines.len()];
    loop {
        let in_any_function = in_routine[1..].contains(&true);
        let in_callee = |emitted: &Emitted| match emitted.targets.first() {
            Some(&entry) => in_routine[program.code[entry as usize].routine],
            None => in_any_function,
        };
        let reaches = |emitted: &Emitted| holds(&emitted.instr) || emitted.instr.op.is_call() && in_callee(emitted);
        let reaches = Vec::from_iter(program.code.iter().map(reaches));
        let before = in_routine.clone();
        program.code.iter().zip(&reaches).for_each(|(emitted, &reaches)| in_routine[emitted.routine] |= reaches);
        if in_routine == before {
            return reaches;
        }
    }
}

fn is_retry(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Atomic(_, AtomicOp::TryStore { .. }))
}

fn is_yield(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Control(Control::Yield) | Operation::Sleep)
}
