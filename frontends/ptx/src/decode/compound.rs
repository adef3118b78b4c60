//! Operands that compute: `register + constant` and `array[register]`. Each becomes instructions before its user.

use gpusim_ir::{Arithmetic, Instruction, Op, Opcode, Operand, Position, Product, RegisterId, Space, Type, VariableId};

use super::term::{Terms, Value};
use super::{Decoded, Decoder, require};
use crate::error::fail;

/// What a constant is added to.
#[derive(Clone, Copy)]
pub struct Sum {
    pub base: Operand,
    pub ty: Type,
    pub addend: i64,
}

impl Decoder<'_, '_> {
    /// A whole operand. Only here may a constant follow a register: not in braces, nor among a call's arguments.
    pub(super) fn operand_terms(&mut self) -> Decoded<Terms> {
        let is_list = self.parser.tokens.is("{");
        let mut terms = self.terms()?;
        if let [term] = &mut terms[..]
            && !is_list
            && self.parser.tokens.is("+")
        {
            term.value = Value::Sum(self.sum(term.value, term.at)?);
        }
        Ok(terms)
    }

    /// Reads any offset that follows `base`.
    fn sum(&mut self, base: Value, at: usize) -> Decoded<Sum> {
        let (base, ty) = match base {
            Value::Register(id) => (Operand::Register(id), self.parser.function.registers.get(id).ty),
            Value::Special(special) => (Operand::Special(special), special.ty()),
            _ => return Err(self.parser.tokens.unexpected("`,` or `;`").into()),
        };
        if ty.is_float() || ty == Type::Pred {
            fail!(at, "an offset or an index needs an integer register, and this is .{ty}");
        }
        Ok(Sum { base, ty, addend: self.parser.tokens.offset()? })
    }

    /// What follows `array[`, where that is a register.
    pub(super) fn element(&mut self, array: VariableId) -> Decoded<Value> {
        let variable = self.parser.module.variable(array);
        // `lower` rewrites these in the text, where it knows only constant offsets.
        require(variable.space != Space::Block && !(variable.space == Space::Local && variable.is_extern))?;
        let name = self.parser.tokens.take();
        let mut parts = Vec::new();
        self.push_named(name, false, &mut |value| parts.push(value))?;
        let [index @ (Value::Register(_) | Value::Special(_))] = parts[..] else {
            fail!(name.at, "an index must be a scalar register or a constant")
        };
        let index = self.sum(index, name.at)?;
        self.parser.tokens.expect("]")?;
        Ok(Value::Element(array, index))
    }

    /// A register that holds the sum, which wraps at the width of its base.
    pub(super) fn add(&mut self, Sum { mut base, mut ty, addend }: Sum) -> RegisterId {
        if ty.bits() == 8 {
            (base, ty) = (self.convert(base, ty, Type::U16), Type::U16);
        }
        let ty = unsigned(ty.bits());
        let addend = Operand::Immediate(addend as u64 & u64::MAX >> (64 - ty.bits()));
        self.compute(Op::Arithmetic(Arithmetic::new(Opcode::Add, ty)), ty, vec![base, addend])
    }

    /// A register of this many bits that holds the element's address in its array's space.
    pub(super) fn element_address(&mut self, array: VariableId, index: Sum, bits: u32) -> RegisterId {
        let (ty, sum) = (unsigned(bits), Operand::Register(self.add(index)));
        let from = if index.ty.is_signed() { index.ty } else { unsigned(index.ty.bits()) };
        let size = Operand::Immediate(self.parser.module.variable(array).element.bytes().into());
        let operands = vec![self.convert(sum, from, ty), size, Operand::Variable(array, 0)];
        self.compute(Op::Arithmetic(Arithmetic::new(Opcode::Mad(Product::Low), ty)), ty, operands)
    }

    pub(super) fn convert(&mut self, value: Operand, from: Type, to: Type) -> Operand {
        let op = Op::Arithmetic(Arithmetic::new(Opcode::Cvt { from, to_integral: false }, to));
        Operand::Register(self.compute(op, to, vec![value]))
    }

    pub(super) fn integer(&mut self, opcode: Opcode, ty: Type, operands: Vec<Operand>) -> Operand {
        let op = Arithmetic::new(opcode, ty);
        Operand::Register(self.compute(Op::Arithmetic(op), op.result_types()[0], operands))
    }

    /// Adds an instruction with a result of its own, which needs no guard.
    pub(super) fn compute(&mut self, op: Op, ty: Type, operands: Vec<Operand>) -> RegisterId {
        let function = &mut self.parser.function;
        let result = function.registers.fresh("computed operand", ty);
        let position = Position { line: self.opcode.line, ..function.position };
        function.instructions.push(Instruction { guard: None, op, results: vec![Some(result)], operands, position });
        result
    }
}

fn unsigned(bits: u32) -> Type {
    match bits {
        8 => Type::U8,
        16 => Type::U16,
        32 => Type::U32,
        _ => Type::U64,
    }
}
