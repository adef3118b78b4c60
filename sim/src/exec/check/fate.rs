//! What becomes of a loaded value. Compilers copy a struct's padding along with its fields, load vectors of which they
//! use a part, and load a bit-field's word in order to set it; none of that is the program's mistake.

use rustc_hash::FxHashSet;

use crate::compile::instr::{Operation, Reg, Value};
use crate::compile::{Pc, Program};
use crate::ir::{Opcode, Space};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Unused,
    /// Passed to a function, or stored where local memory may be.
    Copied,
    Used,
}

/// Of a register that the instruction at `pc` writes.
pub fn fate(program: &Program, pc: Pc, reg: Reg) -> Fate {
    let (mut fate, mut seen) = (Fate::Unused, FxHashSet::default());
    // With each place and register, whether bits have been cleared to make room for a field.
    let after = |pc: Pc, reg: Reg, is_masked: bool| program.successors(pc).map(move |next| (next, reg, is_masked));
    let mut pending: Vec<_> = after(pc, reg, false).collect();
    while let Some(state @ (pc, reg, is_masked)) = pending.pop() {
        if !seen.insert(state) {
            continue;
        }
        let instr = &program.code[pc as usize].instr;
        if instr.reads().any(|read| read == reg) {
            let sets_field = match instr.as_integer().filter(|(_, ty)| ty.bits() <= 32) {
                Some((Opcode::And, _)) => instr.operands[1].constant().is_some(),
                Some((Opcode::Or, _)) => is_masked,
                Some((Opcode::Bfi, _)) => instr.operands[0] != Value::Reg(reg),
                _ => false,
            };
            match instr.op {
                _ if sets_field => pending.extend(after(pc, instr.results[0], true)),
                Operation::Copy => pending.extend(after(pc, instr.results[0], is_masked)),
                Operation::SetArgument(_) => fate = Fate::Copied,
                Operation::Store(access)
                    if matches!(access.space, Space::Local | Space::Generic)
                        && !instr.operands[..2].contains(&Value::Reg(reg)) =>
                {
                    fate = Fate::Copied
                }
                _ => return Fate::Used,
            }
        }
        if !instr.results.contains(&reg) || instr.preserves_results() {
            pending.extend(after(pc, reg, is_masked));
        }
    }
    fate
}
