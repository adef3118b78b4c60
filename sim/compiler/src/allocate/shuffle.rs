//! Assigns general registers block by block, with moves at each block's end to put values where its successors
//! expect them. It fits loops that shift values along, which one colour per value cannot, at the price of those moves.

use smallvec::SmallVec;

use crate::analysis::graph::Graph;
use crate::analysis::liveness::Liveness;
use crate::function::{BlockId, Function, RegMap};
use gpusim_ir::machine::{Class, Instr, Operation, Origin, Reg};

fn is_general(reg: &Reg) -> bool {
    reg.class() == Class::General
}

/// Rewrites the function so that it has only the general registers returned. `None` where that cannot be done.
pub fn assign(source: &Function, graph: &Graph, liveness: &Liveness, count: usize) -> Option<(Function, Vec<Reg>)> {
    if source.instrs().any(|instr| matches!(instr.op, Operation::Call(_) | Operation::Switch | Operation::AssertFail)) {
        return None;
    }
    let mut function = source.clone();
    let registers: Vec<Reg> = (0..count).map(|_| function.registers.fresh(Class::General)).collect();
    let mut leaves: RegMap<Vec<usize>> = source.per_register(Vec::new());
    for block in 0..source.blocks.len() {
        liveness.live_out(block).of(Class::General).iter().for_each(|reg| leaves[reg].push(block));
    }
    // By block and place: it is the home of a value that leaves the block.
    let mut is_awaited = vec![false; source.blocks.len() * count];
    // Where each value is between blocks, and where it is now.
    let mut homes: RegMap<Option<usize>> = source.per_register(None);
    let mut places = source.per_register(0);
    let mut is_live = source.per_register(false);

    for &id in &graph.order {
        let mut holders: Vec<Option<Reg>> = vec![None; count];
        for reg in liveness.live_in(id).of(Class::General).iter() {
            places[reg] = homes[reg]?;
            holders[places[reg]] = Some(reg);
        }
        let leaving: Vec<Reg> = liveness.live_out(id).of(Class::General).iter().collect();
        let endings = endings(source, liveness, id, &mut is_live);

        let mut instrs = std::mem::take(&mut function.blocks[id].instrs);
        for (instr, Endings { dying, unread }) in instrs.iter_mut().zip(endings) {
            instr.rename_reads(|reg| if is_general(&reg) { registers[places[reg]] } else { reg });
            dying.into_iter().for_each(|reg| holders[places[reg]] = None);
            for reg in instr.results.iter_mut().filter(|reg| is_general(reg)) {
                if holders[places[*reg]] != Some(*reg) {
                    let free = || (0..count).filter(|&place| holders[place].is_none());
                    let home = homes[*reg].filter(|&home| holders[home].is_none());
                    places[*reg] = home
                        .or_else(|| free().find(|&place| !is_awaited[id * count + place]))
                        .or_else(|| free().next())?;
                    holders[places[*reg]] = Some(*reg);
                }
                *reg = registers[places[*reg]];
            }
            unread.into_iter().for_each(|reg| holders[places[reg]] = None);
        }

        for &reg in &leaving {
            if homes[reg].is_none() {
                let is_free = |&place: &usize| leaves[reg].iter().all(|&block| !is_awaited[block * count + place]);
                let home = [places[reg]].into_iter().chain(0..count).find(is_free)?;
                leaves[reg].iter().for_each(|&block| is_awaited[block * count + home] = true);
                homes[reg] = Some(home);
            }
        }
        let wanted = leaving.iter().filter_map(|&reg| Some((homes[reg]?, places[reg])));
        let last = instrs.len() - 1;
        let copy = |(to, from): (usize, usize)| Instr {
            origin: Origin::Spill,
            ..Instr::copy(registers[to], registers[from], instrs[last].position)
        };
        let moves: Vec<_> = in_sequence(wanted.collect(), count)?.into_iter().map(copy).collect();
        instrs.splice(last..last, moves);
        function.blocks[id].instrs = instrs;
    }
    Some((function, registers))
}

/// The general registers that an instruction frees.
struct Endings {
    dying: SmallVec<[Reg; 4]>,
    unread: SmallVec<[Reg; 4]>,
}

/// For each instruction of the block. `is_live` is scratch, and is left all false.
fn endings(function: &Function, liveness: &Liveness, id: BlockId, is_live: &mut RegMap<bool>) -> Vec<Endings> {
    liveness.live_out(id).of(Class::General).iter().for_each(|reg| is_live[reg] = true);
    let of_instr = |instr: &Instr| {
        let dying =
            instr.reads().filter(|reg| is_general(reg) && !is_live[*reg] && !instr.results.contains(reg)).collect();
        let unread = instr
            .results
            .iter()
            .copied()
            .filter(|reg| is_general(reg) && !std::mem::take(&mut is_live[*reg]))
            .collect();
        instr.uses().filter(is_general).for_each(|reg| is_live[reg] = true);
        Endings { dying, unread }
    };
    let mut endings: Vec<_> = function.blocks[id].instrs.iter().rev().map(of_instr).collect();
    liveness.live_in(id).of(Class::General).iter().for_each(|reg| is_live[reg] = false);
    endings.reverse();
    endings
}

/// Orders simultaneous (to, from) moves so that none overwrites what another has yet to read. A cycle needs a
/// register that none of them ends in.
fn in_sequence(mut moves: Vec<(usize, usize)>, count: usize) -> Option<Vec<(usize, usize)>> {
    let mut is_target = vec![false; count];
    moves.iter().for_each(|&(to, _)| is_target[to] = true);
    let spare = is_target.iter().position(|&is_target| !is_target);
    moves.retain(|(to, from)| to != from);
    let mut sequence = Vec::new();
    while !moves.is_empty() {
        match moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
            Some(safe) => sequence.push(moves.swap_remove(safe)),
            None => sequence.push((spare?, std::mem::replace(&mut moves[0].1, spare?))),
        }
    }
    Some(sequence)
}
