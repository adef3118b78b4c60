//! Copies each texture coordinate or element of a vector store whose register already has its place in another tuple.

use crate::analysis::tuples::tuples;
use crate::function::Function;
use gpusim_ir::machine::{Class, Instr, Operation, Value};

pub fn run(function: &mut Function) {
    if function.instrs().all(|instr| first_gathered(instr).is_none()) {
        return;
    }
    let tuples = tuples(function);
    for block in &mut function.blocks {
        for mut instr in std::mem::take(&mut block.instrs) {
            let gathered = first_gathered(&instr).unwrap_or(instr.operands.len());
            for words in instr.operands[gathered..].chunks_mut(4) {
                let wanted: Vec<Value> = words.to_vec();
                for word in words {
                    let Some(tuple) = word.reg().and_then(|reg| tuples[reg].as_ref()) else { continue };
                    // It may be the half of a wider one.
                    let mut parts = tuple.chunks(wanted.len());
                    if !parts.any(|part| part.iter().map(|&reg| Value::Reg(reg)).eq(wanted.iter().copied())) {
                        let copy = function.registers.fresh(Class::General);
                        block.instrs.push(Instr::copy(copy, std::mem::replace(word, copy.into()), instr.position));
                    }
                }
            }
            block.instrs.push(instr);
        }
    }
}

/// The first of the operands that must lie together, if there are several.
fn first_gathered(instr: &Instr) -> Option<usize> {
    let first = match instr.op {
        Operation::Texture(_) => 1,
        Operation::Store(access) if access.elements > 1 => 2,
        _ => return None,
    };
    (instr.operands.len() > first + 1).then_some(first)
}
