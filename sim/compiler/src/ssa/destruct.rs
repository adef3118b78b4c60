//! Takes a function out of SSA form. Its phis are copies already, so this is coalescing.

use crate::function::Function;
use crate::passes::coalesce_copies;
use gpusim_ir::Opcode;
use gpusim_ir::machine::Instr;

pub fn destruct(function: &mut Function) {
    sink_increments(function);
    function.is_ssa = false;
    coalesce_copies::run(function);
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
