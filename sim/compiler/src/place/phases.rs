//! Which variables are never in use together, so that they can share an address.
//!
//! One warp may be in a later function while another is still in an earlier one. So only a barrier that the whole
//! block passes, once, parts two variables.

use std::ops::RangeInclusive;

use super::trace::Obstacle;
use crate::analysis::divergence::Divergence;
use crate::analysis::graph::Graph;
use crate::function::Function;
use gpusim_ir::Barrier;
use gpusim_ir::machine::{Instr, ObjectId, Operation, Value};

pub struct Phases {
    pub count: usize,
    /// By object: from its first access to its last.
    pub spans: Vec<RangeInclusive<usize>>,
}

/// The kernel comes first in `functions`. With nothing to overlay, there is one phase.
pub fn phases(functions: &[Function], obstacles: &[Option<Obstacle>], may_overlay: bool) -> Phases {
    if !may_overlay || may_meet_out_of_step(functions) {
        return Phases { count: 1, spans: vec![0..=0; obstacles.len()] };
    }
    let (kernel, graph) = (&functions[0], Graph::of(&functions[0]));
    // Summed up to a rank, this counts the edges that skip that block or loop over it. With none, all threads run it once.
    let mut crossings = vec![0_i32; graph.order.len() + 1];
    for (from, &id) in graph.order.iter().enumerate() {
        for to in graph.successors[id].iter().map(|&next| graph.rank[next]) {
            let passed = if to > from { from + 1..to } else { to..from + 1 };
            crossings[passed.start] += 1;
            crossings[passed.end] -= 1;
        }
    }

    let widen = |span: &mut Option<(usize, usize)>, (first, last): (usize, usize)| {
        *span = Some(span.map_or((first, last), |known| (known.0.min(first), known.1.max(last))));
    };
    let (mut spans, mut calls) = (vec![None; obstacles.len()], None);
    let (mut phase, mut crossing) = (0, 0);
    for (&id, more) in graph.order.iter().zip(crossings) {
        crossing += more;
        for instr in &kernel.blocks[id].instrs {
            match accessed(instr) {
                Some(object) => widen(&mut spans[object.0], (phase, phase)),
                None if matches!(instr.op, Operation::Call(_)) => widen(&mut calls, (phase, phase)),
                None => phase += usize::from(crossing == 0 && stops_whole_block(instr)),
            }
        }
    }
    for object in functions[1..].iter().flat_map(Function::instrs).filter_map(accessed) {
        widen(&mut spans[object.0], calls.unwrap_or((0, phase)));
    }
    let span = |(span, obstacle): (Option<_>, &Option<Obstacle>)| {
        let (first, last) = span.filter(|_| obstacle.is_none()).unwrap_or((0, phase));
        first..=last
    };
    Phases { count: phase + 1, spans: spans.into_iter().zip(obstacles).map(span).collect() }
}

fn accessed(instr: &Instr) -> Option<ObjectId> {
    instr.object.filter(|_| !matches!(instr.op, Operation::ToGeneric(_)))
}

/// Whether warps may pass different numbers of barriers before one, and so meet at different instructions.
fn may_meet_out_of_step(functions: &[Function]) -> bool {
    let is_barrier = |instr: &Instr| matches!(instr.op, Operation::Barrier(_));
    let calls_may_wait = functions[1..].iter().flat_map(Function::instrs).any(is_barrier);
    let is_partial = Divergence::of(&functions[0], false).is_partial;
    calls_may_wait
        || functions[0]
            .blocks
            .iter()
            .zip(is_partial)
            .any(|(block, is_partial)| is_partial && block.instrs.iter().any(is_barrier))
}

fn stops_whole_block(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Barrier(kind) if kind != Barrier::Arrive) && instr.operands[1] == Value::ZERO
}
