//! Moves global loads up across a short branch that all lanes come back from, as ptxas does. The scheduler can then start
//! them together with the loads before the branch.

use crate::analysis::graph::Graph;
use crate::analysis::reconvergence::reconvergence_points;
use crate::cost::cost;
use crate::function::{BlockId, Function, RegMap};
use gpusim_arch::config::Config;
use gpusim_ir::Space;
use gpusim_ir::machine::{Class, Effect, Instr, Operation, may_alias};

/// Between the branch and the block where its paths meet.
const MAX_BLOCKS: usize = 4;

/// For a function in SSA form. Loads of up to `words` words cross each branch.
pub fn run(function: &mut Function, config: &Config, words: usize) {
    let graph = Graph::of(function);
    let (joins, definitions) = (reconvergence_points(function, &graph), function.definition_counts());
    let (mut stays_below, mut moves_to) = (function.per_register(usize::MAX), function.per_register(usize::MAX));
    // Later branches go first, so that a load may cross several.
    for &head in graph.order.iter().rev().filter(|&&head| graph.successors[head].len() == 2) {
        let Some((join, between)) = joins[head].and_then(|join| Some((join, blocks_between(&graph, head, join)?)))
        else {
            continue;
        };
        let crossed = || between.iter().flat_map(|&block| &function.blocks[block].instrs);
        if !crossed().all(|instr| instr.op == Operation::Jump || lets_loads_pass(instr, config)) {
            continue;
        }
        crossed().flat_map(|instr| &instr.results).for_each(|&reg| stays_below[reg] = head);

        let instrs = &mut function.blocks[join].instrs;
        let end = instrs.iter().take_while(|instr| lets_loads_pass(instr, config)).count();
        let mut left = words;
        for instr in &instrs[..end] {
            let is_load = is_global_load(instr) && instr.results.len() <= left;
            let can_move = (is_load || instr.op.effect() == Effect::None)
                && instr.guard.is_none()
                && instr.registers().all(|reg| definitions[reg] == 1 && reg.class() == Class::General)
                && instr.reads().all(|reg| stays_below[reg] != head);
            if !can_move {
                instr.results.iter().for_each(|&reg| stays_below[reg] = head);
            } else if is_load {
                left -= instr.results.len();
                instr.results.iter().for_each(|&reg| moves_to[reg] = head);
            }
        }
        let moved = take_with_operands(instrs, end, head, &mut moves_to);
        let instrs = &mut function.blocks[head].instrs;
        instrs.splice(instrs.len() - 1..instrs.len() - 1, moved);
    }
}

fn is_global_load(instr: &Instr) -> bool {
    instr.op.effect() == Effect::Reads(Space::Global)
}

fn lets_loads_pass(instr: &Instr, config: &Config) -> bool {
    match instr.op.effect() {
        Effect::None => !cost(instr, config).branches,
        Effect::Reads(_) => true,
        Effect::Writes(space) => !may_alias(space, Space::Global),
        Effect::Collective | Effect::Ordered => false,
    }
}

/// `None` unless they are few, hold no loop, and are entered only from `head`, as `join` is only from those.
fn blocks_between(graph: &Graph, head: BlockId, join: BlockId) -> Option<Vec<BlockId>> {
    let (mut blocks, mut visited) = (vec![head], 0);
    while let Some(&block) = blocks.get(visited) {
        for &next in &graph.successors[block] {
            if graph.is_back_edge(block, next) || blocks.len() > 1 + MAX_BLOCKS {
                return None;
            }
            blocks.extend((next != join && !blocks.contains(&next)).then_some(next));
        }
        visited += 1;
    }
    let mut entries = blocks[1..].iter().chain([&join]).flat_map(|&block| &graph.predecessors[block]);
    entries.all(|from| blocks.contains(from)).then(|| blocks[1..].to_vec())
}

/// Takes out those before `end` whose results move to `head`, and all that they are computed from.
fn take_with_operands(
    instrs: &mut Vec<Instr>,
    end: usize,
    head: BlockId,
    moves_to: &mut RegMap<BlockId>,
) -> Vec<Instr> {
    for instr in instrs[..end].iter().rev() {
        if instr.results.iter().any(|&reg| moves_to[reg] == head) {
            instr.reads().for_each(|reg| moves_to[reg] = head);
        }
    }
    instrs.extract_if(..end, |instr| instr.results.iter().any(|&reg| moves_to[reg] == head)).collect()
}
