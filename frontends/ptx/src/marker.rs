//! The pragmas that say where a value should live.

use gpusim_ir::{Home, Instruction, Op, Operand, Position, Type};

use crate::error::{Result, fail};
use crate::lexer::Token;
use crate::module::Parser;
use crate::names::Binding;

impl Parser<'_> {
    /// Any other pragma is left alone.
    pub fn marker(&mut self, string: Token) -> Result<()> {
        let Some(text) = string.text.trim_matches('"').strip_prefix("gpusim.") else { return Ok(()) };
        let (home, operand) = match text.split_once(' ') {
            Some(("register", operand)) => (Home::Register, operand.trim()),
            Some(("local", operand)) => (Home::Local, operand.trim()),
            _ => fail!(string.at, "a marker is `gpusim.register` or `gpusim.local`, and then `%r` or `[%r]`"),
        };
        let pointer = operand.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let name = pointer.unwrap_or(operand);
        let (declaration, index) = match self.names.find(name) {
            Some((Binding::Register(found), index)) if found.ty != Type::Pred && !found.is_at_module_scope => {
                (found, index)
            }
            _ => fail!(string.at, "a marker needs a register of its function that is no predicate, not `{name}`"),
        };
        for element in 0..declaration.elements {
            let register = self.function.registers.element(name, declaration, index, element);
            self.function.instructions.push(Instruction {
                guard: None,
                op: Op::Mark { home, is_pointer: pointer.is_some() },
                results: Vec::new(),
                operands: vec![Operand::Register(register)],
                position: Position { line: string.line, ..self.function.position },
            });
        }
        Ok(())
    }
}
