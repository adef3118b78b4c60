//! Branches and calls.

use gpusim_ir::{LabelId, Op, Operand, Relocation, Space, Symbol, Type};

use super::operands::Width;
use super::term::{Term, Value};
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;
use crate::lexer::Kind;
use crate::names::Binding;
use crate::signature::{Formal, SignatureId};

impl Decoder<'_, '_> {
    /// `.uni` is only a promise, which the back end works out for itself.
    pub(super) fn uniform(&mut self, op: Op) -> Decoded {
        self.suffixes.flag("uni");
        Ok(op)
    }

    pub(super) fn sleep(&mut self) -> Decoded {
        self.suffixes.ty(&[Type::U32]).ok_or(UNSUPPORTED)?;
        self.source(Type::U32)?;
        Ok(Op::Sleep)
    }

    pub(super) fn branch(&mut self) -> Decoded {
        self.suffixes.flag("uni");
        self.start_operand()?;
        let label = self.parser.tokens.expect_kind(Kind::Name, "a label")?;
        // `bra register, targets` of PTX 2.1 to 3.0
        require(!self.has_operand())?;
        Ok(Op::Branch(self.parser.function.labels.refer(label.text, label.at)))
    }

    pub(super) fn indexed_branch(&mut self) -> Decoded {
        require(self.suffixes.flag("idx"))?;
        self.suffixes.flag("uni");
        self.source(Type::U32)?;
        self.start_operand()?;
        let name = self.parser.tokens.expect_kind(Kind::Name, "a list of targets")?;
        let Some((Binding::BranchTable(index), _)) = self.parser.names.find(name.text) else {
            fail!(name.at, "`{}` is not declared with .branchtargets", name.text);
        };
        let table = self.parser.function.branch_tables[index].clone();
        self.parser.expand((table.len() * size_of::<LabelId>()) as u64, name.at)?;
        Ok(Op::BranchIndexed(table))
    }

    pub(super) fn call(&mut self) -> Decoded {
        self.suffixes.flag("uni");
        self.start_operand()?;
        let mut results = Vec::new();
        if self.parser.tokens.is("(") {
            results = self.call_list()?;
            self.start_operand()?;
        }
        let callee = self.term()?;
        let mut arguments = Vec::new();
        if self.has_operand() && self.parser.tokens.second().text == "(" {
            self.start_operand()?;
            arguments = self.call_list()?;
        }
        let signature = self.callee(callee)?;
        let signature = self.parser.signatures.get(signature);
        // A last parameter of unknown size may be left out, which the IR cannot say.
        require(!matches!(signature.parameters.get(arguments.len()..), Some([Formal { bytes: 0, .. }])))?;
        for (what, given, wanted) in
            [("arguments", &arguments, &signature.parameters), ("results", &results, &signature.results)]
        {
            if given.len() != wanted.len() {
                fail!(callee.at, "wrong number of {what}: the call has {}, the callee {}", given.len(), wanted.len());
            }
        }
        if let Some(term) = results.iter().find(|term| matches!(term.value, Value::Constant(_))) {
            fail!(term.at, "the result of a call must go to a register or a .param variable");
        }
        let formals = [&signature.parameters[..], &signature.results[..]].concat();
        for (&term, formal) in arguments.iter().chain(&results).zip(formals) {
            self.push_passed(term, formal)?;
        }
        Ok(Op::Call { arguments: arguments.len() })
    }

    fn call_list(&mut self) -> Decoded<Vec<Term>> {
        self.parser.tokens.expect("(")?;
        let mut terms = Vec::new();
        while !self.parser.tokens.eat(")") {
            if !terms.is_empty() {
                self.parser.tokens.expect(",")?;
            }
            terms.extend(self.terms()?);
        }
        Ok(terms)
    }

    /// Adds the callee to the operands, and returns its signature.
    fn callee(&mut self, callee: Term) -> Decoded<SignatureId> {
        match callee.value {
            Value::Function(id) if !self.parser.module.function(id).is_kernel => {
                self.operands.push(Operand::Function(id));
                Ok(self.parser.signature(id))
            }
            Value::Register(id) => {
                let is_wide = self.parser.function.registers.get(id).ty.bits() == 64;
                self.push_sources(&[callee], if is_wide { Type::U64 } else { Type::U32 }, Width::Exact)?;
                self.indirect_signature()
            }
            _ => fail!(callee.at, "only a .func, or a register that points to one, can be called"),
        }
    }

    /// An indirect call ends with a prototype, a list of targets, or a table of functions in memory.
    fn indirect_signature(&mut self) -> Decoded<SignatureId> {
        self.start_operand()?;
        let name = self.parser.tokens.expect_kind(Kind::Name, "a prototype")?;
        let signature = match self.parser.names.find(name.text) {
            Some((Binding::Signature(id), _)) => Some(id),
            Some((Binding::Variable(id), _)) => match self.parser.module.variable(id).relocations[..] {
                [Relocation { target: Symbol::Function(first), .. }, ..] => Some(self.parser.signature(first)),
                _ => None,
            },
            _ => None,
        };
        let Some(signature) = signature else {
            fail!(name.at, "`{}` is not a .callprototype, .calltargets or table of functions", name.text);
        };
        Ok(signature)
    }

    /// Adds an argument or a result.
    fn push_passed(&mut self, term: Term, formal: Formal) -> Decoded<()> {
        let Formal { ty, bytes, .. } = formal;
        match term.value {
            Value::Variable(id, 0) if self.parser.module.variable(id).space == Space::Param => {
                let variable = self.parser.module.variable(id);
                if ty == Type::Pred {
                    fail!(term.at, "the callee needs a predicate here");
                }
                if bytes != 0 && variable.bytes != bytes {
                    fail!(term.at, "`{}` has {} bytes, but the callee needs {bytes}", variable.name, variable.bytes);
                }
                self.operands.push(Operand::Variable(id, 0));
                Ok(())
            }
            Value::Register(_) | Value::Constant(_) if bytes == u64::from(ty.bytes()) => {
                self.push_sources(&[term], ty, Width::Exact)
            }
            Value::Register(_) | Value::Constant(_) => fail!(term.at, "the callee needs a .param array here"),
            Value::Sink => Err(UNSUPPORTED),
            _ => fail!(term.at, "a call can pass only registers, constants and .param variables"),
        }
    }
}
