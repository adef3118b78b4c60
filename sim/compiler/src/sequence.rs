//! Writes the instructions that take the place of one.

use crate::function::RegisterSupply;
use gpusim_ir::machine::{Class, Instr, Operation, Reg, Value};
use gpusim_ir::{Arithmetic, Compare, Modifiers, Opcode, Position, Rounding, Type};

pub struct Sequence<'a> {
    pub instrs: &'a mut Vec<Instr>,
    pub registers: &'a mut RegisterSupply,
    pub position: Position,
}

impl Sequence<'_> {
    pub fn write(&mut self, op: Operation, results: &[Reg], operands: &[Value]) -> &mut Instr {
        self.instrs.push(Instr::new(op, results, operands, self.position));
        self.instrs.last_mut().expect("one was just added")
    }

    pub fn word(&mut self, op: Operation, operands: &[Value]) -> Value {
        let result = self.registers.fresh(Class::General);
        self.write(op, &[result], operands);
        result.into()
    }

    pub fn predicate(&mut self, op: Operation, operands: &[Value]) -> Reg {
        let result = self.registers.fresh(Class::Predicate);
        self.write(op, &[result], operands);
        result
    }
}

pub fn comparison(compare: Compare, ty: Type) -> Operation {
    Operation::integer(Opcode::Setp { compare, combine: None, paired: false }, ty)
}

pub fn rounded(opcode: Opcode, ty: Type, rounding: Rounding) -> Arithmetic {
    Arithmetic { rounding: Some(rounding), ..Arithmetic::new(opcode, ty) }
}

/// One instruction of the special function unit. Of a double, it reads and gives only the high word.
pub fn estimate(opcode: Opcode, ty: Type) -> Operation {
    let modifiers = Modifiers { ftz: true, ..Modifiers::default() };
    Operation::Compute(Arithmetic { modifiers, ..rounded(opcode, ty, Rounding::Approximate) })
}
