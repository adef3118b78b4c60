//! Finds the loops of assembled code, and those that may be waiting for another thread.

use crate::analysis::graph::{Edges, Graph};
use crate::{Pc, Program, is_observing};
use gpusim_ir::AtomicOp;
use gpusim_ir::machine::{Control, Instr, Operation};

pub fn mark_loops(program: &mut Program) {
    // Each instruction is a node, and one more leads to every routine.
    let count = program.code.len();
    let within =
        |pc: usize| program.successors(pc as Pc).map(|next| next as usize).filter(|&next| next < count).collect();
    let entries: Edges = program.routines.iter().map(|routine| routine.entry as usize).collect();
    let graph = Graph::new((0..count).map(within).chain([entries]).collect(), count);

    let callees_wait = program.code.iter().any(|emitted| emitted.routine > 0 && may_wait(&emitted.instr));
    let waits = |&pc: &usize| {
        let instr = &program.code[pc].instr;
        may_wait(instr) || callees_wait && instr.op.is_call()
    };
    // A loop that is too deep to be listed may poll if anything does.
    let mut heads_polling_loop = vec![(0..count).any(|pc| waits(&pc)); count];
    for found in graph.loops() {
        let is_retry =
            |&pc: &usize| matches!(program.code[pc].instr.op, Operation::Atomic(_, AtomicOp::TryStore { .. }));
        let yields = |&pc: &usize| program.code[pc].instr.op == Operation::Control(Control::Yield);
        // An emulated atomic's own retry ends with no help from another thread.
        heads_polling_loop[found.header] = if found.blocks.iter().any(is_retry) {
            found.blocks.iter().any(yields)
        } else {
            found.blocks.iter().any(waits)
        };
    }
    for (pc, emitted) in program.code.iter_mut().enumerate().filter(|(pc, _)| graph.rank[*pc] != usize::MAX) {
        let targets = emitted.targets.iter().map(|&target| target as usize).filter(|_| !emitted.instr.op.is_call());
        let mut headers = targets.filter(|&target| graph.is_back_edge(pc, target)).peekable();
        emitted.closes_loop = headers.peek().is_some();
        emitted.polls = headers.any(|header| heads_polling_loop[header]);
    }
}

fn may_wait(instr: &Instr) -> bool {
    instr.op == Operation::Control(Control::Yield) || is_observing(instr)
}
