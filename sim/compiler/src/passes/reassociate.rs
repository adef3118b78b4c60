//! Adds a constant to an address last, where it was added to the base before the index. It can then become the
//! access's offset, and the copies of an unrolled loop share one address.

use crate::function::Function;
use gpusim_ir::machine::{Operation, Results, Value};
use gpusim_ir::{Opcode, Product, Type};

/// For a function in SSA form.
pub fn run(function: &mut Function) {
    let definitions = function.definition_counts();
    // By low word: the block of the addition, its high word, its base and its constant.
    let mut sums = function.per_register(None::<(usize, Value, [Value; 4])>);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        for mut instr in std::mem::take(&mut block.instrs) {
            let is_plain = instr.guard.is_none() && instr.registers().all(|reg| definitions[reg] == 1);
            match (instr.as_integer().filter(|_| is_plain), &instr.operands[..]) {
                (Some((Opcode::Add, _)), &[low, high, a @ Value::Constant(_), b @ Value::Constant(_)]) => {
                    sums[instr.results[0]] = Some((id, instr.results[1].into(), [low, high, a, b]));
                }
                (Some((Opcode::Mad(Product::Wide), _)), &[index, scale, Value::Reg(low), high]) => {
                    if let Some((.., [low, high, a, b])) = sums[low].filter(|sum| (sum.0, sum.1) == (id, high)) {
                        let own: Results = instr.results.iter().map(|&reg| function.registers.like(reg)).collect();
                        block.instrs.push(instr.replaced(instr.op, &own, &[index, scale, low, high]));
                        let add = Operation::integer(Opcode::Add, Type::U64);
                        instr = instr.replaced(add, &instr.results, &[own[0].into(), own[1].into(), a, b]);
                    }
                }
                _ => {}
            }
            block.instrs.push(instr);
        }
    }
}
