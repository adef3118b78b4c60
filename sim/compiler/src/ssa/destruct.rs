//! Takes a function out of SSA form. Its phis are copies already, so this is putting them in place, and
//! coalescing.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{loop_exits, writes_phi};
use crate::function::Function;
use crate::passes::{coalesce_copies, split_live_ranges};
use gpusim_ir::Opcode;
use gpusim_ir::machine::{Instr, Reg};

pub fn destruct(function: &mut Function) {
    sink_increments(function);
    order_phi_copies(function);
    function.is_ssa = false;
    if loop_exits::split(function) {
        split_live_ranges::run(function);
    }
    coalesce_copies::run(function);
}

/// Where a loop shifts values along, each must be handed on before the one behind it takes its place, or it needs a
/// second register and a second copy. So the copies that end a block go from the far end of each such chain.
fn order_phi_copies(function: &mut Function) {
    let definitions = function.definition_counts();
    let mut phi_of = function.per_register(None);
    for (to, from) in function.instrs().filter_map(Instr::as_register_copy) {
        phi_of[to] = (definitions[from] > 1 && definitions[to] == 1).then_some(from);
    }
    for block in &mut function.blocks {
        let end = block.instrs.len() - 1;
        let count = block.instrs[..end].iter().rev().take_while(|instr| writes_phi(instr, &definitions)).count();
        let copies = &mut block.instrs[end - count..end];
        let mut behind: FxHashMap<Reg, Reg> =
            copies.iter().filter_map(|copy| Some((copy.results[0], phi_of[copy.reads().next()?]?))).collect();
        let mut distances: FxHashMap<Reg, usize> = FxHashMap::default();
        for copy in copies.iter() {
            let mut chain = vec![copy.results[0]];
            while let Some(next) = behind.remove(&chain[chain.len() - 1]) {
                chain.push(next);
            }
            let known = distances.get(&chain[chain.len() - 1]).copied().unwrap_or(0);
            distances.extend(chain.into_iter().rev().zip(known..));
        }
        copies.sort_by_key(|copy| Reverse(distances[&copy.results[0]]));
    }
}

/// Folding addresses leaves a pointer's old value in use after its increment, so that the two could not share a
/// register. Each addition of a constant that feeds a phi therefore moves down to its first use.
fn sink_increments(function: &mut Function) {
    let definitions = function.definition_counts();
    let mut feeds_phi_in = function.per_register(usize::MAX);
    let mut waiting = function.per_register(None::<usize>);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let mut has_phis = false;
        for (_, from) in block.instrs.iter().filter_map(Instr::as_register_copy).filter(|&(to, _)| definitions[to] > 1)
        {
            (feeds_phi_in[from], has_phis) = (id, true);
        }
        if !has_phis {
            continue;
        }
        let mut held: Vec<Option<Instr>> = Vec::new();
        for instr in std::mem::take(&mut block.instrs) {
            block.instrs.extend(instr.reads().filter_map(|reg| held[waiting[reg].take()?].take()));
            let is_increment = matches!(instr.as_integer(), Some((Opcode::Add, _)))
                && instr.guard.is_none()
                && instr.operands.last().is_some_and(|step| step.constant().is_some())
                && instr.results.iter().all(|&reg| feeds_phi_in[reg] == id);
            if is_increment {
                instr.results.iter().for_each(|&reg| waiting[reg] = Some(held.len()));
                held.push(Some(instr));
            } else {
                block.instrs.push(instr);
            }
        }
    }
}
