//! Reads operands, and checks them against the types that the instruction gives and takes.

use gpusim_ir::{Operand, RegisterId, Type};

use super::term::{Term, Terms, Value};
use super::{Decoded, Decoder, require};
use crate::error::fail;
use crate::lexer::Kind;

/// How a register's width must relate to the type's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Exact,
    /// `ld`, `st` and `cvt` keep narrow values in wider registers.
    AtLeast,
}

pub fn is_integer(ty: Type) -> bool {
    ty.is_signed() || matches!(ty, Type::U8 | Type::U16 | Type::U32 | Type::U64)
}

/// The elements of a vector need only have the right width.
fn fits(register: Type, ty: Type, width: Width, is_element: bool) -> bool {
    let is_wider = register.bits() > ty.bits() && ty != Type::Pred && !(register.is_float() && ty.is_float());
    let mixes_classes =
        (is_integer(ty) && register.is_float()) || (matches!(ty, Type::F32 | Type::F64) && is_integer(register));
    (register.bits() == ty.bits() || (is_wider && width == Width::AtLeast)) && (is_element || !mixes_classes)
}

impl Decoder<'_, '_> {
    /// Whether the text has another operand.
    pub(super) fn has_operand(&self) -> bool {
        let tokens = &self.parser.tokens;
        if self.started == 0 { tokens.next.kind == Kind::Number || tokens.is("[") } else { tokens.is(",") }
    }

    /// How many scalar operands follow the one just read.
    pub(super) fn operands_left(&self) -> usize {
        let mut tokens = self.parser.tokens.clone();
        let rest =
            std::iter::repeat_with(|| tokens.take()).take_while(|token| token.text != ";" && token.kind != Kind::End);
        rest.filter(|token| token.text == ",").count()
    }

    /// Moves to the next operand. All suffixes must have been taken, since one that is unknown may change the operands.
    pub(super) fn start_operand(&mut self) -> Decoded<()> {
        require(self.suffixes.is_empty())?;
        if self.parser.tokens.is(";") {
            fail!(self.parser.tokens.next.at, "too few operands for `{}`", self.name());
        }
        if self.started > 0 {
            self.parser.tokens.expect(",")?;
        }
        self.started += 1;
        Ok(())
    }

    /// The next operand, as a vector of `count` elements.
    pub(super) fn vector(&mut self, count: usize) -> Decoded<Terms> {
        self.start_operand()?;
        let at = self.parser.tokens.next.at;
        let terms = self.operand_terms()?;
        if terms.len() != count {
            let wanted = if count == 1 { "a scalar".to_owned() } else { format!("{count} elements") };
            fail!(at, "`{}` takes {wanted} here, but this has {}", self.name(), terms.len());
        }
        Ok(terms)
    }

    pub(super) fn result(&mut self, ty: Type) -> Decoded<()> {
        self.results(1, ty, Width::Exact)
    }

    pub(super) fn results(&mut self, count: usize, ty: Type, width: Width) -> Decoded<()> {
        let terms = self.vector(count)?;
        self.push_results(&terms, ty, width)
    }

    /// The `|p` that may follow a result, or else a sink.
    pub(super) fn paired_predicate(&mut self) -> Decoded<()> {
        if !self.parser.tokens.eat("|") {
            self.results.push(None);
            return Ok(());
        }
        let term = self.term()?;
        self.push_results(&[term], Type::Pred, Width::Exact)
    }

    pub(super) fn source(&mut self, ty: Type) -> Decoded<()> {
        self.sources(1, ty, Width::Exact)
    }

    pub(super) fn sources(&mut self, count: usize, ty: Type, width: Width) -> Decoded<()> {
        let terms = self.vector(count)?;
        self.push_sources(&terms, ty, width)
    }

    pub(super) fn source_or(&mut self, ty: Type, default: u64) -> Decoded<()> {
        if self.has_operand() {
            return self.source(ty);
        }
        self.operands.push(Operand::Immediate(default));
        Ok(())
    }

    /// Checks the next operand, and gives it back in place of adding it.
    pub(super) fn taken_source(&mut self, ty: Type) -> Decoded<Operand> {
        self.source(ty)?;
        Ok(self.operands.pop().expect("one has just been added"))
    }

    /// Checks an operand that has no effect here, such as a cache policy, and drops it.
    pub(super) fn unused_source(&mut self, ty: Type) -> Decoded<()> {
        self.taken_source(ty).map(drop)
    }

    /// An operand that must be an integer constant.
    pub(super) fn literal(&mut self) -> Decoded<u64> {
        self.start_operand()?;
        Ok(self.parser.tokens.integer_expression()?)
    }

    pub(super) fn push_results(&mut self, terms: &[Term], ty: Type, width: Width) -> Decoded<()> {
        for term in terms {
            let result = match term.value {
                Value::Register(register) => Some(self.checked(register, ty, width, terms.len() > 1, term.at)?),
                Value::Sink => None,
                _ => fail!(term.at, "the result of `{}` must go to a register", self.name()),
            };
            self.results.push(result);
        }
        Ok(())
    }

    pub(super) fn push_sources(&mut self, terms: &[Term], ty: Type, width: Width) -> Decoded<()> {
        for &Term { value, at } in terms {
            let checked = |register| self.checked(register, ty, width, terms.len() > 1, at);
            let holds_integer = !ty.is_float() && ty != Type::Pred;
            let operand = match value {
                Value::Register(register) => Operand::Register(checked(register)?),
                Value::Not(register) if ty == Type::Pred => Operand::Not(checked(register)?),
                Value::Constant(constant) => Operand::Immediate(constant.bits(ty, at)?),
                Value::Special(special) if holds_integer && ty.bits() <= special.ty().bits() => {
                    Operand::Special(special)
                }
                Value::Variable(id, offset) if holds_integer && ty.bits() >= 16 => Operand::Variable(id, offset),
                Value::Function(id) if holds_integer && ty.bits() >= 32 => Operand::Function(id),
                Value::Sum(sum) => {
                    match sum.base {
                        Operand::Register(register) => _ = checked(register)?,
                        _ if holds_integer && ty.bits() <= sum.ty.bits() => {}
                        _ => fail!(at, "this special register is .{}, not .{ty}", sum.ty),
                    }
                    Operand::Register(self.add(sum))
                }
                Value::Element(array, index) if holds_integer && ty.bits() >= 16 => {
                    Operand::Register(self.element_address(array, index, ty.bits()))
                }
                Value::Not(_) => fail!(at, "a negated predicate cannot be used as .{ty}"),
                Value::Special(special) => fail!(at, "this special register is .{}, not .{ty}", special.ty()),
                Value::Variable(..) | Value::Element(..) | Value::Function(_) => {
                    fail!(at, "an address cannot be used as .{ty}")
                }
                Value::Sink => fail!(at, "`_` has no value to read"),
            };
            self.operands.push(operand);
        }
        Ok(())
    }

    fn checked(&self, id: RegisterId, ty: Type, width: Width, is_element: bool, at: usize) -> Decoded<RegisterId> {
        let register = self.parser.function.registers.get(id);
        if !fits(register.ty, ty, width, is_element) {
            fail!(at, "`{}` is .{}, but `{}` needs .{ty} here", register.name, register.ty, self.name());
        }
        Ok(id)
    }

    pub(super) fn is_predicate(&self, term: Term) -> bool {
        match term.value {
            Value::Register(id) | Value::Not(id) => self.parser.function.registers.get(id).ty == Type::Pred,
            _ => false,
        }
    }
}
