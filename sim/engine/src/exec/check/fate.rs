//! What becomes of a loaded value. Compilers copy a struct's padding along with its fields, load vectors of which they
//! use a part, and load a bit-field's word in order to set it; none of that is the program's mistake.

use rustc_hash::FxHashSet;

use gpusim_compiler::{Pc, Program};
use gpusim_ir::machine::{Control, Operation, Reg, Value};
use gpusim_ir::{Access, Opcode, Space};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Unused,
    /// Passed to a function, or stored where local memory may be.
    Copied,
    Used,
}

/// How far a value has come in having one of its bit-fields set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
    Untouched,
    Cleared,
    Set,
}

/// Of a register that the instruction at `pc` writes.
pub fn fate(program: &Program, pc: Pc, reg: Reg) -> Fate {
    let (mut fate, mut seen) = (Fate::Unused, FxHashSet::default());
    let after = |pc: Pc, reg: Reg, field: Field| program.successors(pc).map(move |next| (next, reg, field));
    let (load, mut pending) = (&program.code[pc as usize].instr, Vec::from_iter(after(pc, reg, Field::Untouched)));
    while let Some(state @ (pc, reg, field)) = pending.pop() {
        if !seen.insert(state) {
            continue;
        }
        let instr = &program.code[pc as usize].instr;
        // NVIDIA's code passes arguments and results in registers that its calls do not name.
        if matches!(instr.op, Operation::Control(Control::Call { .. } | Control::Return { .. })) {
            fate = Fate::Copied;
        }
        if instr.reads().any(|read| read == reg) {
            let next_step = match instr.as_integer().filter(|(_, ty)| ty.bits() <= 32) {
                Some((Opcode::And, _)) if instr.operands[1].constant().is_some() => Some(Field::Cleared),
                Some((Opcode::Or, _)) if field != Field::Untouched => Some(Field::Set),
                Some((Opcode::Lop3(_) | Opcode::Prmt(_), _))
                    if instr.operands.iter().any(|word| word.constant().is_some()) =>
                {
                    Some(Field::Cleared)
                }
                Some((Opcode::Bfi, _)) if instr.operands[0] != Value::Reg(reg) => Some(Field::Set),
                _ => None,
            };
            // Bits that are only masked were asked for, unless they go back where they came from.
            let goes_back = |stored: Access| {
                matches!(load.op, Operation::Load(loaded) if loaded.offset == stored.offset)
                    && instr.operands[0] == load.operands[0]
            };
            match (instr.op, next_step) {
                (_, Some(field)) => pending.extend(after(pc, instr.results[0], field)),
                (Operation::Copy, _) => {
                    let copies = instr.results.iter().zip(&instr.operands).filter(|(_, from)| from.reg() == Some(reg));
                    pending.extend(copies.flat_map(|(&to, _)| after(pc, to, field)))
                }
                (Operation::SetArgument(_), _) if field != Field::Cleared => fate = Fate::Copied,
                (Operation::Store(access), _)
                    if matches!(access.space, Space::Local | Space::Generic)
                        && !instr.operands[..2].contains(&Value::Reg(reg))
                        && (field != Field::Cleared || goes_back(access)) =>
                {
                    fate = Fate::Copied
                }
                _ => return Fate::Used,
            }
        }
        if !instr.results.contains(&reg) || instr.preserves_results() {
            pending.extend(after(pc, reg, field));
        }
    }
    fate
}
