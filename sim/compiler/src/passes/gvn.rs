//! Global value numbering: replaces a computation by a copy of an equal one that dominates it, and a load by a copy of
//! an equal one in its block.
//!
//! A value is not kept through a loop or a call to be used in a later block, since that is where registers are scarce.

use rustc_hash::FxHashMap;

use crate::analysis::definitions::rewrite;
use crate::analysis::dominators::Dominance;
use crate::analysis::graph::Graph;
use crate::function::{BlockId, Function};
use gpusim_ir::Space;
use gpusim_ir::machine::{Class, Effect, Instr, Operands, Operation, Results, may_alias};

/// For a function in SSA form.
pub fn run(function: &mut Function) {
    let graph = Graph::of(function);
    let (dominance, hurdles) = (Dominance::of(&graph), hurdles(function, &graph));
    let mut computed: FxHashMap<(Operation, Operands), (Results, BlockId, usize)> = FxHashMap::default();
    let mut last_writes: FxHashMap<Space, usize> = FxHashMap::default();
    rewrite(function, |known, instr, followers| {
        known.look_through_copies(instr);
        let space_read = match instr.op.effect() {
            Effect::None => None,
            Effect::Reads(space) => Some(space),
            effect => {
                match effect {
                    Effect::Writes(space) => last_writes.insert(space, known.now()),
                    Effect::Ordered => last_writes.insert(Space::Generic, known.now()),
                    _ => None,
                };
                return;
            }
        };
        if instr.guard.is_some() || instr.op == Operation::Copy || instr.results.is_empty() {
            return;
        }
        let key = (instr.op, instr.operands.clone());
        // Predicates are too few to hold from block to block.
        let may_cross_blocks = space_read.is_none() && instr.results.iter().all(|reg| reg.class() == Class::General);
        let still_holds = |(results, block, time): &&(Results, BlockId, usize)| {
            let is_overwritten =
                |space| last_writes.iter().any(|(&written, at)| at > time && may_alias(space, written));
            let is_available =
                || dominance.dominates(*block, known.block()) && hurdles[*block] == hurdles[known.block()];
            results.len() == instr.results.len()
                && (*block == known.block() || (may_cross_blocks && is_available()))
                && !space_read.is_some_and(is_overwritten)
        };
        match computed.get(&key).filter(still_holds) {
            Some((earlier, ..)) => {
                let copy = |(&to, &from)| Instr::copy(to, from, instr.position);
                followers.extend(instr.results.iter().zip(earlier).skip(1).map(copy));
                *instr = copy((&instr.results[0], &earlier[0]));
            }
            None => _ = computed.insert(key, (instr.results.clone(), known.block(), known.now())),
        }
    });
}

/// By block: how many back edges and calls there are in the blocks before it.
fn hurdles(function: &Function, graph: &Graph) -> Vec<usize> {
    let (mut hurdles, mut count) = (vec![0; graph.rank.len()], 0);
    for &block in &graph.order {
        hurdles[block] = count;
        count += graph.successors[block].iter().filter(|&&next| graph.is_back_edge(block, next)).count();
        count += function.blocks[block].instrs.iter().filter(|instr| instr.op.is_call()).count();
    }
    hurdles
}
