//! Marks the instructions that the chip does as part of a neighbour, such as a negation or the first of two additions.
//! They still run, but take no issue slot and no time.

use crate::function::Function;
use gpusim_ir::machine::{Instr, Operation, Value};
use gpusim_ir::{Arithmetic, Compare, Opcode, Type};

pub fn run(function: &mut Function, has_three_input_operations: bool) {
    let uses = function.use_counts();
    let mut written_at = function.per_register(None::<(usize, usize)>);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        // An instruction has room to take in only one other.
        let mut is_taken = vec![false; block.instrs.len()];
        for place in 0..block.instrs.len() {
            let (earlier, later) = block.instrs.split_at_mut(place);
            let instr = &mut later[0];
            instr.is_folded |= matches!(
                arithmetic(instr),
                Some(Arithmetic { opcode: Opcode::Neg | Opcode::Abs, ty: Type::F32 | Type::F64, .. })
            );
            let sources = [0, instr.operands.len() / 2]
                .map(|word| written_at[instr.operands.get(word)?.reg()?].filter(|&(block, _)| block == id));
            if let [Some((_, a)), Some((_, b))] = sources
                && has_three_input_operations
                && is_rotation(instr, &earlier[a], &earlier[b])
            {
                (earlier[a].is_folded, earlier[b].is_folded, is_taken[place]) = (true, true, true);
            }
            for reg in instr.operands.clone().into_iter().filter_map(Value::reg) {
                let Some((_, source)) = written_at[reg].filter(|&(block, source)| block == id && !is_taken[source])
                else {
                    continue;
                };
                if is_taken[place] || instr.is_folded || earlier[source].is_folded {
                    continue;
                } else if uses[reg] == 1 && absorbs(instr, &earlier[source], has_three_input_operations) {
                    earlier[source].is_folded = true;
                } else if finishes(instr, &earlier[source], has_three_input_operations) {
                    instr.is_folded = true;
                } else {
                    continue;
                }
                (is_taken[place], is_taken[source]) = (true, true);
            }
            instr.results.iter().for_each(|&reg| written_at[reg] = Some((id, place)));
        }
    }
}

fn arithmetic(instr: &Instr) -> Option<Arithmetic> {
    match instr.op {
        Operation::Compute(op) | Operation::SignedFma { fma: op, .. } => Some(op),
        _ => None,
    }
}

/// Two opposite shifts that together fill a word or a pair, and are joined: a funnel shift for each word.
fn is_rotation(join: &Instr, a: &Instr, b: &Instr) -> bool {
    let count = |shift: &Instr| shift.operands.last()?.constant();
    let (Some((Opcode::Or | Opcode::Xor | Opcode::Add, _)), Some((first, ty)), Some((second, _))) =
        (join.as_integer(), a.as_integer(), b.as_integer())
    else {
        return false;
    };
    matches!((first, second), (Opcode::Shl, Opcode::Shr) | (Opcode::Shr, Opcode::Shl))
        && count(a).zip(count(b)).is_some_and(|(a, b)| a.wrapping_add(b) == ty.bits())
}

/// Whether `user` can compute its operand `source` on the way.
fn absorbs(user: &Instr, source: &Instr, has_three_inputs: bool) -> bool {
    use Opcode::*;
    let (Some(user_op), Some(source_op)) = (arithmetic(user), arithmetic(source)) else { return false };
    let are_words =
        user.as_integer().zip(source.as_integer()).is_some() && user_op.ty.bits() == 32 && source_op.ty.bits() == 32;
    match (user_op.opcode, source_op.opcode) {
        (And | Or | Xor, Setp { combine: None, .. } | Not) => true,
        (Add | Sub, Neg) => are_words,
        (Add | Sub, Add | Sub) | (And | Or | Xor | Not, And | Or | Xor) => are_words && has_three_inputs,
        (Add, Shr) => are_words && has_three_inputs && source.operands[1].constant().is_some(),
        _ => false,
    }
}

/// Whether `source` can give `user`'s result as well as, or instead of, its own.
fn finishes(user: &Instr, source: &Instr, has_three_inputs: bool) -> bool {
    use Opcode::*;
    let (Some(user_op), Some(source_op)) = (arithmetic(user), arithmetic(source)) else { return false };
    match (user_op.opcode, source_op.opcode) {
        (Cvt { from: Type::F32, to_integral: false }, Add | Sub | Mul(_) | Fma) => {
            user_op.ty == Type::F32 && source_op.ty == Type::F32
        }
        (Setp { compare: Compare::Eq | Compare::Ne, combine: None, .. }, And | Or | Xor) => {
            has_three_inputs && user_op.ty.bits() == 32 && user.operands[1] == Value::ZERO
        }
        _ => false,
    }
}
