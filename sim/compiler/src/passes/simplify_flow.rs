//! Shortens jumps, joins straight-line blocks and drops unreachable ones.

use smallvec::smallvec;

use crate::analysis::graph::Graph;
use crate::function::{BlockId, Function};
use gpusim_ir::machine::Operation;

pub fn run(function: &mut Function) {
    skip_empty_blocks(function);
    exit_in_place(function);
    join_straight_lines(function);
    drop_unreachable(function);
}

fn is_only(function: &Function, block: BlockId, op: Operation) -> bool {
    matches!(&function.blocks[block].instrs[..], [only] if only.op == op && only.guard.is_none())
}

fn skip_empty_blocks(function: &mut Function) {
    // Later blocks first, since jumps mostly go forward.
    let mut destinations: Vec<BlockId> = (0..function.blocks.len()).collect();
    for block in (0..function.blocks.len()).rev() {
        if is_only(function, block, Operation::Jump) {
            destinations[block] = destinations[function.blocks[block].successors[0]];
        }
    }
    for block in &mut function.blocks {
        block.successors.iter_mut().for_each(|successor| *successor = destinations[*successor]);
        if let (&[taken, untaken], Some(last)) = (&block.successors[..], block.instrs.last_mut())
            && taken == untaken
            && last.op == Operation::Jump
        {
            last.guard = None;
            block.successors.pop();
        }
    }
}

/// A jump to an exit becomes the exit, so that lanes which leave early do not split the warp.
fn exit_in_place(function: &mut Function) {
    for id in 0..function.blocks.len() {
        let exits = |&successor: &BlockId| is_only(function, successor, Operation::Exit);
        let Some(side) = function.blocks[id].successors.iter().position(exits) else { continue };
        let block = &mut function.blocks[id];
        // The jump that closes a loop stays, or each turn would take two instructions.
        if block.successors.len() == 2 && block.successors[1 - side] <= id {
            continue;
        }
        let Some(jump) = block.instrs.last_mut().filter(|last| last.op == Operation::Jump) else { continue };
        let mut onward = jump.clone();
        jump.op = Operation::Exit;
        if let Some(guard) = &mut jump.guard {
            guard.negated ^= side == 1;
            onward.guard = None;
            block.instrs.push(onward);
            block.successors = smallvec![block.successors[1 - side]];
        } else {
            block.successors.clear();
        }
    }
}

fn join_straight_lines(function: &mut Function) {
    let graph = Graph::of(function);
    for &id in &graph.order {
        while let [next] = function.blocks[id].successors[..]
            && next != id
            && graph.predecessors[next].len() == 1
            && function.blocks[id].instrs.last().is_some_and(|last| last.op == Operation::Jump)
        {
            let next = std::mem::take(&mut function.blocks[next]);
            let block = &mut function.blocks[id];
            block.instrs.pop();
            block.instrs.extend(next.instrs);
            block.successors = next.successors;
        }
    }
}

fn drop_unreachable(function: &mut Function) {
    let graph = Graph::of(function);
    let mut places = vec![0; function.blocks.len()];
    for (id, block) in std::mem::take(&mut function.blocks).into_iter().enumerate() {
        if graph.rank[id] != usize::MAX {
            places[id] = function.blocks.len();
            function.blocks.push(block);
        }
    }
    function.blocks.iter_mut().flat_map(|block| &mut block.successors).for_each(|block| *block = places[*block]);
}
