//! Address operands, and the instructions that convert and classify addresses.

use gpusim_ir::{Op, Operand, Space, Type};

use super::compound::Sum;
use super::operands::Width;
use super::term::{Term, Value};
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

impl Decoder<'_, '_> {
    /// `Generic` if none is named.
    pub(super) fn space(&mut self) -> Space {
        let space = self.suffixes.take(|word| match word {
            "global" => Some(Space::Global),
            // The address itself says which block's it is.
            "shared" | "shared::cta" | "shared::cluster" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "block" => Some(Space::Block),
            "const" => Some(Space::Const),
            "param" | "param::entry" | "param::func" => Some(Space::Param),
            _ => None,
        });
        space.unwrap_or(Space::Generic)
    }

    /// `Generic`, or one of `allowed`.
    pub(super) fn space_among(&mut self, allowed: &[Space]) -> Decoded<Space> {
        let space = self.space();
        require(space == Space::Generic || allowed.contains(&space)).map(|()| space)
    }

    /// Reads `[base+offset]`, adds the base to the operands, and returns the offset.
    pub(super) fn address(&mut self, space: Space) -> Decoded<i64> {
        self.start_operand()?;
        // The brackets are optional before PTX 1.2, and absent in `array[index]`.
        let has_brackets = self.parser.tokens.eat("[");
        let (base, offset) = match self.term()? {
            Term { value: Value::Variable(id, offset), at } => (Term { value: Value::Variable(id, 0), at }, offset),
            base @ Term { value: Value::Element(..), .. } => (base, 0),
            base => (base, self.parser.tokens.offset()?),
        };
        self.push_address(base, space)?;
        if has_brackets {
            self.parser.tokens.expect("]")?;
        }
        self.parser.tokens.eat(".unified");
        Ok(offset)
    }

    /// Reads `[base+offset]` as one value, for an instruction that has no offset. A variable in a generic address
    /// becomes its generic address.
    pub(super) fn whole_address(&mut self, space: Space) -> Decoded<Operand> {
        let offset = self.address(space)?;
        Ok(self.with_offset(space, offset))
    }

    /// Takes the last operand back, and adds the offset to it.
    pub(super) fn with_offset(&mut self, space: Space, offset: i64) -> Operand {
        match self.operands.pop().expect("an address has been read") {
            Operand::Variable(id, own) if space == Space::Generic => {
                let address = Operand::Variable(id, own.wrapping_add(offset));
                self.converted(Op::ToGeneric(self.parser.module.variable(id).space, Type::U64), address)
            }
            Operand::Variable(id, own) => Operand::Variable(id, own.wrapping_add(offset)),
            Operand::Immediate(address) => Operand::Immediate(address.wrapping_add_signed(offset)),
            base @ Operand::Register(id) if offset != 0 => {
                let ty = self.parser.function.registers.get(id).ty;
                Operand::Register(self.add(Sum { base, ty, addend: offset }))
            }
            base => base,
        }
    }

    pub(super) fn converted(&mut self, conversion: Op, address: Operand) -> Operand {
        Operand::Register(self.compute(conversion, Type::U64, vec![address]))
    }

    pub(super) fn push_address(&mut self, base: Term, space: Space) -> Decoded<()> {
        let operand = match base.value {
            Value::Register(id) => {
                let register = self.parser.function.registers.get(id);
                if register.ty.is_float() || register.ty.bits() < 16 {
                    fail!(base.at, "`{}` is .{}, which cannot hold an address", register.name, register.ty);
                }
                let is_global = matches!(space, Space::Global | Space::Generic);
                self.parser.has_wide_addresses |= is_global && register.ty.bits() == 64;
                Operand::Register(id)
            }
            Value::Variable(id, offset) => {
                self.check_space(base, space)?;
                Operand::Variable(id, offset)
            }
            Value::Element(array, index) => {
                self.check_space(base, space)?;
                let mut address = self.element_address(array, index, 64);
                if space == Space::Generic {
                    let op = Op::ToGeneric(self.parser.module.variable(array).space, Type::U64);
                    address = self.compute(op, Type::U64, vec![Operand::Register(address)]);
                }
                Operand::Register(address)
            }
            Value::Sum(sum) if sum.ty.bits() >= 16 => Operand::Register(self.add(sum)),
            Value::Constant(constant) => Operand::Immediate(constant.bits(Type::U64, base.at)?),
            _ => fail!(base.at, "an address must be a register, a variable or an integer"),
        };
        self.operands.push(operand);
        Ok(())
    }

    fn check_space(&self, term: Term, space: Space) -> Decoded<()> {
        if let Value::Variable(id, _) | Value::Element(id, _) = term.value
            && let variable = self.parser.module.variable(id)
            && space != Space::Generic
            && space != variable.space
        {
            fail!(term.at, "`{}` is in .{}, but `{}` needs .{space}", variable.name, variable.space, self.name());
        }
        Ok(())
    }

    pub(super) fn convert_address(&mut self) -> Decoded {
        let is_from_generic = self.suffixes.flag("to");
        let space = self.space();
        require(space != Space::Generic)?;
        let ty = self.suffixes.ty(&[Type::U32, Type::U64]).ok_or(UNSUPPORTED)?;
        self.parser.has_wide_addresses |= ty == Type::U64;
        self.result(ty)?;
        let source = self.vector(1)?;
        self.check_space(source[0], space)?;
        require(!is_from_generic || !matches!(source[0].value, Value::Variable(..)))?;
        self.push_sources(&source, ty, Width::Exact)?;
        Ok(if is_from_generic { Op::FromGeneric(space, ty) } else { Op::ToGeneric(space, ty) })
    }

    pub(super) fn is_space(&mut self) -> Decoded {
        let is_cluster = self.suffixes.all().contains(&"shared::cluster");
        let space = self.space();
        require(space != Space::Generic)?;
        self.result(Type::Pred)?;
        let address = self.vector(1)?[0];
        require(!matches!(address.value, Value::Variable(..)))?;
        self.push_address(address, Space::Generic)?;
        Ok(if is_cluster { Op::IsInCluster } else { Op::IsSpace(space) })
    }
}
