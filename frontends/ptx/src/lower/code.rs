//! Pairs each instruction's text with its IR, in which names and labels are resolved.

use gpusim_ir::{Function, FunctionId, Instruction, Module, Op, Operand, Space, Variable, VariableId};
use rustc_hash::FxHashMap;

use super::outline::{Body, Outline, Statement};
use crate::error::{Error, Result};

pub struct Code<'o> {
    pub module: Module,
    pub functions: Vec<Definition<'o>>,
}

/// A function that has a body.
pub struct Definition<'o> {
    pub id: FunctionId,
    pub text: &'o Body<'o>,
    /// The line of each of `text.instructions` in the IR.
    lines: Vec<u32>,
}

impl<'o> Code<'o> {
    /// The IR knows only lines, so it is made from a text in which every opcode starts one.
    pub fn new(text: &str, outline: &'o Outline<'o>) -> Result<Self> {
        let (mut spread, mut copied, mut added) = (String::new(), 0, 0);
        let mut place = |statement: &Statement| {
            let opcode = statement.opcode();
            spread.extend([&text[copied..opcode.at], "\n"]);
            (copied, added) = (opcode.at, added + 1);
            opcode.line + added
        };
        let lines: Vec<Vec<u32>> =
            outline.bodies.iter().map(|body| body.instructions.iter().map(&mut place).collect()).collect();
        spread.push_str(&text[copied..]);
        let module = crate::parse(spread.as_bytes()).map_err(|error| Error::new(0, error.message()))?;

        let ids: FxHashMap<&str, FunctionId> =
            module.functions.iter().map(|function| &*function.name).zip((0..).map(FunctionId)).collect();
        let define = |(text, lines): (&'o Body<'o>, _)| Some(Definition { id: *ids.get(text.name)?, text, lines });
        let functions = outline.bodies.iter().zip(lines).filter_map(define).collect();
        Ok(Code { module, functions })
    }

    pub fn function(&self, definition: &Definition) -> &Function {
        self.module.function(definition.id)
    }

    /// Each statement with the instructions that it stands for, which is nearly always one.
    pub fn statements<'s>(
        &'s self,
        definition: &'s Definition<'o>,
    ) -> impl Iterator<Item = (&'o Statement<'o>, &'s [Instruction])> {
        let all = instructions(self.function(definition));
        let before = move |line: u32| all.partition_point(|instruction| instruction.position.line < line);
        let on_line = move |&line: &u32| &all[before(line)..before(line + 1)];
        definition.text.instructions.iter().zip(definition.lines.iter().map(on_line))
    }

    /// The variable that an operand names, if it is in block memory.
    pub fn block_variable(&self, operand: Operand) -> Option<(VariableId, i64)> {
        match operand {
            Operand::Variable(id, offset) if self.module.variable(id).space == Space::Block => Some((id, offset)),
            _ => None,
        }
    }

    /// The variable that an operand names, if it is the thread's scratch.
    pub fn scratch(&self, operand: Operand) -> Option<&Variable> {
        let Operand::Variable(id, _) = operand else { return None };
        Some(self.module.variable(id)).filter(|variable| variable.space == Space::Local && variable.is_extern)
    }
}

pub fn instructions(function: &Function) -> &[Instruction] {
    function.body.as_ref().map_or(&[], |body| &body.instructions)
}

/// Whether a thread that executes this has nothing left to do but end.
pub fn ends_thread<'f>(function: &'f Function, mut op: &'f Op) -> bool {
    let Some(body) = &function.body else { return false };
    // A longer chain of jumps is an endless loop.
    for _ in 0..=body.labels.len() {
        match op {
            Op::Exit => return true,
            Op::Return => return function.is_kernel,
            Op::Branch(label) => match body.instructions.get(body.labels[label.index()].instruction) {
                None => return function.is_kernel,
                Some(next) if next.guard.is_none() => op = &next.op,
                Some(_) => return false,
            },
            _ => return false,
        }
    }
    false
}
