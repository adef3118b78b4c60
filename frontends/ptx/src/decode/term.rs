//! The syntax of operands, with names resolved but types not yet checked.

use gpusim_ir::{Axis, FunctionId, RegisterId, Special, VariableId};
use smallvec::SmallVec;

use super::compound::Sum;
use super::{Decoded, Decoder, Refusal, special};
use crate::constant::Constant;
use crate::error::fail;
use crate::lexer::{Kind, Token};
use crate::module::Parser;
use crate::names::Binding;
use crate::registers::RegisterDeclaration;

#[derive(Clone, Copy)]
pub enum Value {
    Register(RegisterId),
    Not(RegisterId),
    Constant(Constant),
    Special(Special),
    Variable(VariableId, i64),
    Function(FunctionId),
    Sum(Sum),
    /// The address of an array's element.
    Element(VariableId, Sum),
    Sink,
}

/// A scalar operand, or one element of a vector.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub at: usize,
}

pub type Terms = SmallVec<[Term; 4]>;

pub(super) fn shared_register(name: &str) -> Refusal {
    Refusal::Unsupported(Some(format!("{name}, a module-scope register, in a .func").into()))
}

impl Parser<'_> {
    /// A register of the IR belongs to one function, which serves for a module-scope register only in kernels.
    pub fn is_shared_between_functions(&self, declaration: RegisterDeclaration) -> bool {
        declaration.is_at_module_scope && self.function.id.is_some_and(|id| !self.module.function(id).is_kernel)
    }
}

impl Decoder<'_, '_> {
    /// A scalar, a vector register, or a list in braces.
    pub(super) fn terms(&mut self) -> Decoded<Terms> {
        let mut terms = Terms::new();
        let is_list = self.parser.tokens.eat("{");
        self.push_terms(&mut terms)?;
        if is_list {
            while self.parser.tokens.eat(",") {
                self.push_terms(&mut terms)?;
            }
            self.parser.tokens.expect("}")?;
        }
        Ok(terms)
    }

    pub(super) fn term(&mut self) -> Decoded<Term> {
        match self.terms()?[..] {
            [term] => Ok(term),
            ref terms => fail!(terms[0].at, "`{}` takes a scalar here, not a vector", self.name()),
        }
    }

    fn push_terms(&mut self, terms: &mut Terms) -> Decoded<()> {
        let tokens = &mut self.parser.tokens;
        let at = tokens.next.at;
        let is_name = |token: Token| token.kind == Kind::Name && token.text != "WARP_SZ";
        if is_name(tokens.next) {
            let name = tokens.take();
            return self.push_named(name, true, &mut |value| terms.push(Term { value, at }));
        }
        let value = if tokens.is("!") && is_name(tokens.second()) {
            tokens.take();
            match self.term()?.value {
                Value::Register(register) => Value::Not(register),
                _ => fail!(at, "`!` applies only to a predicate register"),
            }
        } else if tokens.next.kind == Kind::Number
            || matches!(tokens.next.text, "WARP_SZ" | "+" | "-" | "!" | "~" | "(")
        {
            Value::Constant(tokens.expression()?)
        } else {
            return Err(tokens.unexpected("an operand").into());
        };
        terms.push(Term { value, at });
        Ok(())
    }

    /// An index cannot itself have one.
    pub(super) fn push_named(&mut self, name: Token, may_index: bool, push: &mut impl FnMut(Value)) -> Decoded<()> {
        match self.parser.names.find(name.text) {
            Some((Binding::Register(declaration), index)) => {
                if self.parser.is_shared_between_functions(declaration) {
                    return Err(shared_register(name.text));
                }
                for element in self.selected_elements(name, declaration.elements)? {
                    push(Value::Register(self.parser.function.registers.element(
                        name.text,
                        declaration,
                        index,
                        element,
                    )));
                }
            }
            Some((Binding::Variable(id), _)) => {
                push(if may_index { self.in_variable(id)? } else { Value::Variable(id, 0) })
            }
            Some((Binding::Function(id), _)) => push(Value::Function(id)),
            Some((Binding::Texture(_) | Binding::Opaque, _)) => {
                return Err(Refusal::Unsupported(Some(format!("{} of {}", self.name(), name.text).into())));
            }
            Some(_) => fail!(name.at, "`{}` is not a value", name.text),
            None if name.text == "_" => push(Value::Sink),
            None => self.push_special(name, push)?,
        }
        Ok(())
    }

    fn push_special(&mut self, name: Token, push: &mut impl FnMut(Value)) -> Decoded<()> {
        if let Some(along) = special::vector(name.text) {
            for element in self.selected_elements(name, 4)? {
                push(match [Axis::X, Axis::Y, Axis::Z].get(usize::from(element)) {
                    Some(&axis) => Value::Special(along(axis)),
                    None => Value::Constant(Constant::Signed(0)),
                });
            }
        } else if let Some(special) = special::scalar(name.text) {
            push(Value::Special(special));
        } else if name.text == "%is_explicit_cluster" {
            push(Value::Register(self.has_clusters()));
        } else if special::is_unsupported(name.text) {
            let element = self.parser.tokens.eat_kind(Kind::Dotted).map_or("", |element| element.text);
            return Err(Refusal::Unsupported(Some([name.text, element].concat().into())));
        } else {
            fail!(name.at, "`{}` is not declared", name.text);
        }
        Ok(())
    }

    /// The element that a suffix picks, or else all of them.
    fn selected_elements(&mut self, name: Token, elements: u8) -> Decoded<std::ops::Range<u8>> {
        let element = match self.parser.tokens.next.text {
            ".x" | ".r" => 0,
            ".y" | ".g" => 1,
            ".z" | ".b" => 2,
            ".w" | ".a" => 3,
            _ => return Ok(0..elements),
        };
        let suffix = self.parser.tokens.take();
        if elements == 1 || element >= elements {
            fail!(suffix.at, "`{}` has no element `{}`", name.text, suffix.text);
        }
        Ok(element..element + 1)
    }

    /// `+bytes` or `[elements]` after a variable's name.
    fn in_variable(&mut self, id: VariableId) -> Decoded<Value> {
        let tokens = &mut self.parser.tokens;
        if !tokens.eat("[") {
            return Ok(Value::Variable(id, tokens.offset()?));
        }
        if tokens.next.kind == Kind::Name && !tokens.is("WARP_SZ") {
            return self.element(id);
        }
        let index = tokens.integer_expression()? as i64;
        tokens.expect("]")?;
        Ok(Value::Variable(id, index.wrapping_mul(self.parser.module.variable(id).element.bytes().into())))
    }
}
