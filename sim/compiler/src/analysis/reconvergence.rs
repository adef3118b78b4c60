//! Where the lanes that part at each branch meet again.

use super::graph::{Edges, Graph};
use crate::function::{BlockId, Function};
use gpusim_ir::machine::{Effect, Operation};

/// In instructions: more than any code has.
const WHOLE_WARP_IMPORTANCE: u64 = 1 << 24;

/// Each block's immediate post-dominator, disregarding lanes that leave for good.
///
/// With those counted, one early `return` or failed `assert` would put off every reconvergence around it to the kernel's end.
pub fn reconvergence_points(function: &Function, graph: &Graph) -> Vec<Option<BlockId>> {
    let count = function.blocks.len();
    let dead_ends = dead_ends(function, graph);
    let mut is_cut = vec![false; count];
    dead_ends.iter().for_each(|&block| is_cut[block] = true);

    let mut reaches_end = vec![false; count];
    let mut ends: Edges = graph.order.iter().copied().filter(|&block| graph.successors[block].is_empty()).collect();
    for &end in &ends {
        mark_backwards(graph, end, &is_cut, &mut reaches_end);
    }
    // A branch whose every way out is a dead end, such as that of the last loop, keeps the most important one.
    for &block in &dead_ends {
        let branches = &graph.predecessors[block];
        if branches.iter().any(|&branch| !reaches_end[branch]) {
            is_cut[block] = false;
            branches.iter().for_each(|&branch| mark_backwards(graph, branch, &is_cut, &mut reaches_end));
        }
    }

    // A loop that lanes leave only by exiting has no end, so its last block stands in for one.
    for &block in graph.order.iter().rev() {
        if !reaches_end[block] {
            ends.push(block);
            mark_backwards(graph, block, &is_cut, &mut reaches_end);
        }
    }

    let kept = |block: BlockId| if is_cut[block] { Edges::new() } else { graph.predecessors[block].clone() };
    let reversed = Graph::new((0..count).map(kept).chain([ends]).collect(), count);
    reversed.dominators()[..count]
        .iter()
        .map(|reconvergence_point| reconvergence_point.filter(|&block| block != count))
        .collect()
}

fn mark_backwards(graph: &Graph, from: BlockId, is_cut: &[bool], marked: &mut [bool]) {
    let mut pending = vec![from];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut marked[block], true) && !is_cut[block] {
            pending.extend(&graph.predecessors[block]);
        }
    }
}

/// The blocks that lead only to code that they dominate, most important first. Each is entered from one branch, or else
/// stops the kernel, as where several tests lead to one failed `assert`.
fn dead_ends(function: &Function, graph: &Graph) -> Vec<BlockId> {
    let dominators = graph.dominators();
    // The earliest block that strictly dominates the target of an edge out of each block's dominated region.
    let mut escapes_to = vec![usize::MAX; function.blocks.len()];
    let mut importance = vec![0_u64; function.blocks.len()];
    for &block in graph.order.iter().rev() {
        for &target in &graph.successors[block] {
            escapes_to[block] = escapes_to[block].min(dominators[target].map_or(0, |above| graph.rank[above]));
        }
        let needs_whole_warp = |op: Operation| {
            op.effect() == Effect::Collective
                || matches!(op, Operation::Barrier(_) | Operation::Warp(_) | Operation::Call(_) | Operation::Return)
        };
        let weights = function.blocks[block]
            .instrs
            .iter()
            .map(|instr| if needs_whole_warp(instr.op) { WHOLE_WARP_IMPORTANCE } else { 1 });
        importance[block] += weights.sum::<u64>();
        if let Some(above) = dominators[block] {
            escapes_to[above] = escapes_to[above].min(escapes_to[block]);
            importance[above] += importance[block];
        }
    }
    let is_dead_end = |&block: &BlockId| {
        let (branches, instrs) = (&graph.predecessors[block], &function.blocks[block].instrs);
        let stops =
            || instrs.iter().any(|it| it.guard.is_none() && matches!(it.op, Operation::Trap | Operation::AssertFail));
        (branches.len() == 1 || (branches.len() > 1 && stops()))
            && branches.iter().all(|&branch| graph.successors[branch].len() > 1)
            && escapes_to[block] >= graph.rank[block]
    };
    let mut found: Vec<_> = graph.order.iter().copied().filter(is_dead_end).collect();
    // The way out at a loop's end is the usual one, however long an error path in its middle is.
    let follows_loop = |block: BlockId| {
        let branch = graph.predecessors[block][0];
        graph.successors[branch].iter().any(|&next| graph.is_back_edge(branch, next))
    };
    found.sort_by_key(|&block| {
        std::cmp::Reverse((importance[block] >= WHOLE_WARP_IMPORTANCE, follows_loop(block), importance[block]))
    });
    found
}
