//! Arithmetic, moves and address conversions.

use super::Lowering;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::address_map::{conversion, is_wide, range_of};
use gpusim_ir::machine::{Class, Operands, Operation, Value};
use gpusim_ir::{Arithmetic, Compare, Instruction, Modifiers, Opcode, PermuteMode, Rounding, Space, Type};

type Lowered = Result<(), CompileError>;

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, scope: &mut Scope, instruction: &Instruction, op: Arithmetic) -> Lowered {
        let operands = self.operands(scope, &instruction.operands, &op.operand_types())?;
        let results = self.results(scope, instruction, &op.result_types());
        let is_plain = op == Arithmetic::new(op.opcode, op.ty);
        let has_double = op.operand_types().contains(&Type::F64) || op.ty == Type::F64;
        match op.opcode {
            // Between whole words, conversion only picks or adds words.
            Opcode::Cvt { from, .. }
                if is_plain && [from, op.ty].iter().all(|ty| !ty.is_float() && ty.bits() >= 32) =>
            {
                self.copy_words(&results, &operands);
                if results.len() > operands.len() {
                    self.extend(operands[0], results[1], from.is_signed());
                }
            }
            Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Not | Opcode::Selp if op.ty.words() == 2 => {
                for (half, &result) in results.iter().enumerate() {
                    let mut words: Operands = operands.chunks_exact(2).map(|pair| pair[half]).collect();
                    words.extend_from_slice(operands.chunks_exact(2).remainder());
                    self.emit(Operation::integer(op.opcode, Type::B32), &[result], &words);
                }
            }
            _ if has_double && self.module.maps_f64_to_f32 => self.demoted(op, &results, &operands),
            _ => self.emit(Operation::Compute(op), &results, &operands),
        }
        if let Some(has_base_address) = self.base_address_in_depot(scope, instruction, results[0].into(), true) {
            self.copy_words(&results, &[has_base_address]);
        }
        Ok(())
    }

    /// `map_f64_to_f32`: doubles keep their 64 bits of storage, and are computed as floats.
    fn demoted(&mut self, op: Arithmetic, results: &[gpusim_ir::machine::Reg], mut words: &[Value]) {
        let convert = |from, ty, rounding| {
            Operation::Compute(Arithmetic { rounding, ..Arithmetic::new(Opcode::Cvt { from, to_integral: false }, ty) })
        };
        let mut operands = Operands::new();
        for ty in op.operand_types() {
            let operand = words.split_off(..ty.words()).unwrap_or_default();
            if ty == Type::F64 {
                let single = self.fresh(Class::General);
                self.emit_unguarded(convert(Type::F64, Type::F32, Some(Rounding::Nearest)), &[single], operand);
                operands.push(single.into());
            } else {
                operands.extend_from_slice(operand);
            }
        }
        let demote = |ty| if ty == Type::F64 { Type::F32 } else { ty };
        let opcode = match op.opcode {
            Opcode::Cvt { from, to_integral } => Opcode::Cvt { from: demote(from), to_integral },
            Opcode::Set { compare, combine, from } => Opcode::Set { compare, combine, from: demote(from) },
            other => other,
        };
        let modifiers = Modifiers { ftz: true, ..op.modifiers };
        let single = Operation::Compute(Arithmetic { opcode, ty: demote(op.ty), modifiers, ..op });
        if op.result_types()[0] == Type::F64 {
            let result = self.fresh(Class::General);
            self.emit_unguarded(single, &[result], &operands);
            self.emit(convert(Type::F32, Type::F64, None), results, &[result.into()]);
        } else {
            self.emit(single, results, &operands);
        }
    }

    pub(super) fn mov(&mut self, scope: &mut Scope, instruction: &Instruction, ty: Type) -> Lowered {
        let words = self.operand(scope, instruction.operands[0], ty)?;
        let results = self.results(scope, instruction, &[ty]);
        self.copy_words(&results, &words);
        Ok(())
    }

    pub(super) fn pack(&mut self, scope: &mut Scope, instruction: &Instruction, ty: Type) -> Lowered {
        let mut part = part_type(ty, instruction.operands.len());
        let mut words = self.operands(scope, &instruction.operands, &[part; 4])?;
        while words.len() > ty.words() {
            let selector = Value::Constant(if part == Type::B8 { 0x40 } else { 0x5410 });
            let join = |pair: &[Value]| {
                self.compute(Opcode::Prmt(PermuteMode::Index), Type::B32, &[pair[0], pair[1], selector])
            };
            words = words.chunks_exact(2).map(join).collect();
            part = Type::B16;
        }
        let results = self.results(scope, instruction, &[ty]);
        self.copy_words(&results, &words);
        Ok(())
    }

    pub(super) fn unpack(&mut self, scope: &mut Scope, instruction: &Instruction, ty: Type) -> Lowered {
        let part = part_type(ty, instruction.results.len());
        let words = self.operand(scope, instruction.operands[0], ty)?;
        let shifted =
            |bit: u32| self.compute(Opcode::Shr, Type::U32, &[words[bit as usize / 32], Value::Constant(bit % 32)]);
        let parts: Operands = (0..ty.bits()).step_by(part.bits() as usize).map(shifted).collect();
        let results = self.results(scope, instruction, &[part; 4][..parts.len()]);
        self.copy_words(&results, &parts);
        Ok(())
    }

    pub(super) fn generic_address(&mut self, address: &[Value], space: Space) -> [Value; 2] {
        let low = self.fresh(Class::General);
        self.emit_unguarded(Operation::ToGeneric(space), &[low], &address[..1]);
        [low.into(), if is_wide(space) { address[1] } else { Value::ZERO }]
    }

    pub(super) fn convert_to_generic(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        space: Space,
        ty: Type,
    ) -> Lowered {
        let address = self.operand(scope, instruction.operands[0], Type::U64)?;
        let space = self.space_behind(scope, instruction.operands[0], space);
        let generic = self.generic_address(&address, space);
        let results = self.results(scope, instruction, &[ty]);
        self.copy_words(&results, &generic);
        Ok(())
    }

    pub(super) fn convert_from_generic(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        space: Space,
        ty: Type,
    ) -> Lowered {
        let mut address = self.operand(scope, instruction.operands[0], Type::U64)?;
        if !is_wide(space) {
            let window = Value::Constant(conversion(space, self.has_tagged_pointers).wrapping_neg());
            address[0] = self.compute(Opcode::Add, Type::U32, &[address[0], window]);
            address[1] = Value::ZERO;
        }
        let results = self.results(scope, instruction, &[ty]);
        self.copy_words(&results, &address);
        Ok(())
    }

    pub(super) fn is_space(&mut self, scope: &mut Scope, instruction: &Instruction, space: Space) -> Lowered {
        let address = self.operand(scope, instruction.operands[0], Type::U64)?;
        let range = range_of(space);
        let offset = [self.fresh(Class::General), self.fresh(Class::General)];
        let operands = [&address[..], &Value::pair(range.start)].concat();
        self.emit_unguarded(Operation::integer(Opcode::Sub, Type::U64), &offset, &operands);
        let below = Opcode::Setp { compare: Compare::Lt, combine: None, paired: false };
        let results = self.results(scope, instruction, &[Type::Pred]);
        let operands = [offset.map(Value::Reg), Value::pair(range.end.wrapping_sub(range.start))].concat();
        self.emit(Operation::integer(below, Type::U64), &results, &operands);
        Ok(())
    }
}

fn part_type(whole: Type, parts: usize) -> Type {
    match whole.bits() as usize / parts {
        32 => Type::B32,
        16 => Type::B16,
        _ => Type::B8,
    }
}
