//! Extends a placement hint for a register to the copies of its value, any of which later passes may keep in its place.

use crate::function::Function;
use gpusim_ir::Home;
use gpusim_ir::machine::{Instr, Reg};

pub fn run(function: &mut Function) {
    if ![Home::Register, Home::Local].into_iter().any(|home| function.registers.has_hint(home)) {
        return;
    }
    let mut partners = function.per_register(Vec::new());
    let mut pending: Vec<Reg> = Vec::new();
    for (to, from) in function.instrs().filter_map(Instr::as_register_copy) {
        partners[to].push(from);
        partners[from].push(to);
        pending.extend([to, from].into_iter().filter(|&reg| function.registers[reg].hint.is_some()));
    }
    while let Some(reg) = pending.pop() {
        for partner in std::mem::take(&mut partners[reg]) {
            if function.registers[partner].hint.is_none() {
                function.registers[partner] = function.registers[reg];
                pending.push(partner);
            }
        }
    }
}
