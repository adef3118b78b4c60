//! Moves integers that are the same in every lane to the warp's uniform registers.

use crate::analysis::divergence::Divergence;
use crate::analysis::graph::Graph;
use crate::analysis::spans::peak;
use crate::analysis::sweeps::Sweeps;
use crate::function::Function;
use gpusim_ir::machine::{Class, Instr, Operation, Reg};

/// For a kernel that makes no calls. It does nothing where they would not all fit, and returns whether any moved.
pub fn run(function: &mut Function, available: u32) -> bool {
    let mut must_stay = Divergence::of(function, false).varies;
    let has_uniform_form = |instr: &Instr| {
        instr.guard.is_none()
            && (instr.as_integer().is_some() || matches!(instr.op, Operation::Copy | Operation::ReadSpecial(_)))
    };
    let mut sweeps = Sweeps::new(function, &Graph::of(function));
    while let Some((_, instr)) = sweeps.next() {
        let stays = |reg: Reg| reg.class() == Class::General && must_stay[reg];
        if !has_uniform_form(instr) || instr.registers().any(stays) {
            for &reg in &instr.results {
                if !std::mem::replace(&mut must_stay[reg], true) {
                    sweeps.revisit_register(reg);
                }
            }
        }
    }
    let moves = |reg: Reg| reg.class() == Class::General && !must_stay[reg];
    // Half, because scheduling and colouring take some more, and they cannot be spilled.
    let fits = (1..=available as usize / 2).contains(&peak(function, moves));
    for instr in function.instrs_mut().filter(|_| fits) {
        instr.rename(|reg| if moves(reg) { Reg::new(Class::Uniform, reg.number()) } else { reg });
    }
    fits
}
