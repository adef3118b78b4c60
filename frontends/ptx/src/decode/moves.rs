//! `mov`, which also packs, unpacks and copies vectors.

use gpusim_ir::{Op, Type};

use super::operands::Width::Exact;
use super::term::{Term, Value};
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

impl Decoder<'_, '_> {
    pub(super) fn mov(&mut self) -> Decoded {
        use Type::*;
        if self.suffixes.flag("b128") {
            return self.move_128_bits();
        }
        let elements = self.suffixes.choice(&[("v2", 2), ("v4", 4)]);
        let ty = self.suffixes.ty(&[Pred, B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64]).ok_or(UNSUPPORTED)?;
        if let Some(count) = elements {
            require(ty != Pred)?;
            let (to, from) = (self.vector(count)?, self.vector(count)?);
            return self.move_elements(&to, &from, ty);
        }
        self.start_operand()?;
        let to = self.terms()?;
        self.start_operand()?;
        let from = self.operand_terms()?;
        self.move_whole(&to, &from, ty)
    }

    /// Moves one value, of which either side may be in parts.
    fn move_whole(&mut self, to: &[Term], from: &[Term], ty: Type) -> Decoded {
        let (op, to_type, from_type) = match (to.len(), from.len()) {
            (1, 1) => (Op::Move(ty), ty, ty),
            (1, _) => (Op::Pack(ty), ty, self.part_type(ty, from)?),
            (_, 1) => (Op::Unpack(ty), self.part_type(ty, to)?, ty),
            _ => fail!(from[0].at, "`{}` cannot have vectors on both sides", self.name()),
        };
        self.push_results(to, to_type, Exact)?;
        self.push_sources(from, from_type, Exact)?;
        Ok(op)
    }

    fn part_type(&self, whole: Type, parts: &[Term]) -> Decoded<Type> {
        Ok(match (whole, parts.len()) {
            (Type::B16, 2) | (Type::B32, 4) => Type::B8,
            (Type::B32, 2) | (Type::B64, 4) => Type::B16,
            (Type::B64, 2) => Type::B32,
            (_, count) => fail!(parts[0].at, "`{}` cannot move a value in {count} parts", self.name()),
        })
    }

    fn move_128_bits(&mut self) -> Decoded {
        self.start_operand()?;
        let to = self.terms()?;
        self.start_operand()?;
        let from = self.terms()?;
        match (to.len(), from.len()) {
            (2, 2) => self.move_elements(&to, &from, Type::B64),
            (2, 4) | (4, 2) => {
                let (to, from) = (to.split_at(to.len() / 2), from.split_at(from.len() / 2));
                let low = self.move_whole(to.0, from.0, Type::B64)?;
                self.emit(low);
                self.move_whole(to.1, from.1, Type::B64)
            }
            _ => fail!(to[0].at, "`{}` needs a .b128 register, and another or 2 or 4 parts", self.name()),
        }
    }

    fn move_elements(&mut self, to: &[Term], from: &[Term], ty: Type) -> Decoded {
        let mut from = from.to_vec();
        // All elements move at once, so one that an earlier move would overwrite is saved first.
        for (index, source) in from.iter_mut().enumerate() {
            if let Value::Register(register) = source.value
                && to[..index].iter().any(|term| matches!(term.value, Value::Register(other) if other == register))
            {
                let saved = self.parser.function.registers.fresh("saved element", ty);
                self.push_sources(&[*source], ty, Exact)?;
                self.results.push(Some(saved));
                self.emit(Op::Move(ty));
                source.value = Value::Register(saved);
            }
        }
        for (index, (&to, &from)) in to.iter().zip(&from).enumerate() {
            if index > 0 {
                self.emit(Op::Move(ty));
            }
            self.move_whole(&[to], &[from], ty)?;
        }
        Ok(Op::Move(ty))
    }
}
