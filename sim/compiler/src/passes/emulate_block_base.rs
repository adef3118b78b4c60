//! On a chip with no base register, works out where the block's memory starts and adds that to each address in it.

use smallvec::smallvec;

use crate::function::Function;
use gpusim_ir::machine::{Class, Extent, Instr, Operands, Operation, Results, Value};
use gpusim_ir::{Opcode, Product, Space, Special, Type};

pub fn run(function: &mut Function, has_narrow_addresses: bool) {
    let Function { blocks, registers, .. } = function;
    let (words, product) = if has_narrow_addresses { (1, Product::Low) } else { (2, Product::Wide) };
    let position = blocks[0].instrs[0].position;
    let slot = registers.fresh(Class::General);
    let mut multiply_add = |factors: [Value; 2], addend: &[Value], position, out: &mut Vec<Instr>| {
        let results: Results = (0..words).map(|_| registers.fresh(Class::General)).collect();
        let (opcode, factors) = match factors {
            [_, Value::Constant(1)] if has_narrow_addresses => (Opcode::Add, &factors[..1]),
            _ => (Opcode::Mad(product), &factors[..]),
        };
        out.push(Instr::new(
            Operation::integer(opcode, Type::U32),
            &results,
            &[factors, &addend[..words]].concat(),
            position,
        ));
        results.into_iter().map(Value::Reg).collect::<Operands>()
    };
    let mut prologue = vec![Instr::new(Operation::ReadSpecial(Special::BlockSlot), &[slot], &[], position)];
    // The pool's own address makes no difference to the cost.
    let pool: Operands = smallvec![Value::ZERO; 2];
    let base = multiply_add([slot.into(), Value::Extent(Extent::SlotBytes)], &pool, position, &mut prologue);
    for block in blocks {
        for mut instr in std::mem::replace(&mut block.instrs, std::mem::take(&mut prologue)) {
            if let Some(access) = instr.op.access_mut().filter(|access| access.space == Space::Block) {
                let address = match instr.operands[0] {
                    Value::Constant(offset) => {
                        access.offset = access.offset.wrapping_add(offset.into());
                        base.clone()
                    }
                    offset => multiply_add([offset, Value::Constant(1)], &base, instr.position, &mut block.instrs),
                };
                instr.operands[..words].copy_from_slice(&address);
            }
            block.instrs.push(instr);
        }
    }
}
