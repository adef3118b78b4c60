//! Gives the copies for the phis behind a loop a block of their own. In the loop's last block they would run in every
//! turn, and hold a second register for each value that the loop carries.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::function::{Block, BlockId, Function};
use gpusim_ir::machine::{Instr, Operation, Reg, Value};

/// Returns whether there were any. The function is then no longer in SSA form.
pub fn split(function: &mut Function) -> bool {
    let graph = Graph::of(function);
    let way_out = |id: BlockId| match function.blocks[id].successors[..] {
        [a, b] if graph.is_back_edge(id, a) != graph.is_back_edge(id, b) => {
            Some(usize::from(graph.is_back_edge(id, a)))
        }
        _ => None,
    };
    let ends_in_jump = |id: &BlockId| function.blocks[*id].instrs.last().is_some_and(|last| last.op == Operation::Jump);
    let latches: Vec<(BlockId, usize)> =
        graph.order.iter().copied().filter(ends_in_jump).filter_map(|id| Some((id, way_out(id)?))).collect();
    if latches.is_empty() {
        return false;
    }
    let (liveness, definitions) = (Liveness::of(function, &graph), function.definition_counts());
    let mut exits: FxHashMap<BlockId, (usize, Block)> = FxHashMap::default();
    for (id, side) in latches {
        let block = &mut function.blocks[id];
        let (header, exit, end) = (block.successors[1 - side], block.successors[side], block.instrs.len() - 1);
        let start =
            end - block.instrs[..end].iter().rev().take_while(|instr| super::writes_phi(instr, &definitions)).count();
        let is_carried = |copy: &Instr| liveness.live_in(header).contains(copy.results[0]);
        // What the loop has just handed on is read from there, so that its old register is free.
        let carried = block.instrs[start..end].iter().filter(|copy| is_carried(copy));
        let mut handed_on: Vec<(Reg, Reg)> = carried.filter_map(Instr::as_register_copy).collect();
        let holders: FxHashMap<Reg, Reg> = handed_on.iter().map(|&(to, from)| (from, to)).collect();
        let mut instrs: Vec<Instr> = block.instrs.extract_if(start..end, |copy| !is_carried(copy)).collect();
        instrs.iter_mut().for_each(|copy| copy.rename_reads(|reg| *holders.get(&reg).unwrap_or(&reg)));
        let jump = Instr { guard: None, ..block.instrs[block.instrs.len() - 1].clone() };
        handed_on
            .retain(|&(_, from)| liveness.live_in(exit).contains(from) && !liveness.live_in(header).contains(from));
        instrs.extend(handed_on.into_iter().map(|(to, from)| Instr::copy(from, Value::Reg(to), jump.position)));
        if !instrs.is_empty() {
            instrs.push(jump);
            exits.insert(id, (side, Block { instrs, successors: smallvec![exit] }));
        }
    }
    let are_any = !exits.is_empty();
    let lengths = (0..function.blocks.len()).map(|id| 1 + usize::from(exits.contains_key(&id)));
    let places: Vec<BlockId> = lengths.scan(0, |next, length| Some(std::mem::replace(next, *next + length))).collect();
    for (id, mut block) in std::mem::take(&mut function.blocks).into_iter().enumerate() {
        let mut exit = exits.remove(&id);
        let successors = block.successors.iter_mut().chain(exit.iter_mut().flat_map(|(_, exit)| &mut exit.successors));
        successors.for_each(|next| *next = places[*next]);
        exit.iter().for_each(|&(side, _)| block.successors[side] = places[id] + 1);
        function.blocks.extend([block].into_iter().chain(exit.map(|(_, exit)| exit)));
    }
    are_any
}
