//! Whose numbering a module's pointers to functions are in.
//!
//! Where the code takes a function's address, ptxas gives it an offset in the kernel or in a table of its own. A pointer
//! in a variable's initial value, or one from a kernel that the built-in compiler made, is the device's address. The two
//! kinds must never meet.

use rustc_hash::FxHashSet;

use gpusim_ir::{Arithmetic, Body, Instruction, Module, Op, Opcode, Operand, Symbol};

/// Whether every pointer to a function is made by the code that calls through it.
pub fn are_private(module: &Module) -> bool {
    let mut relocations = module.variables.iter().flat_map(|variable| &variable.relocations);
    !relocations.any(|relocation| matches!(relocation.target, Symbol::Function(_)))
        && module.functions.iter().flat_map(|function| &function.body).all(keeps_its_pointers)
}

/// The operands of a call but its callee, or all those of another instruction.
pub fn data_operands(instruction: &Instruction) -> &[Operand] {
    instruction.operands.get(matches!(instruction.op, Op::Call { .. }).into()..).unwrap_or_default()
}

/// It does no more than copy them, choose among them, compare them and call them.
fn keeps_its_pointers(body: &Body) -> bool {
    let mut pointers = FxHashSet::default();
    loop {
        let known = pointers.len();
        for instruction in &body.instructions {
            let is_pointer = |operand: &Operand| match operand {
                Operand::Register(register) => pointers.contains(register),
                _ => matches!(operand, Operand::Function(_)),
            };
            match instruction.op {
                _ if !data_operands(instruction).iter().any(is_pointer) => {}
                Op::Move(_) | Op::Arithmetic(Arithmetic { opcode: Opcode::Selp, .. }) => {
                    pointers.extend(instruction.results.iter().flatten().copied());
                }
                Op::Arithmetic(Arithmetic { opcode: Opcode::Setp { .. }, .. }) => {}
                _ => return false,
            }
        }
        if pointers.len() == known {
            return true;
        }
    }
}
