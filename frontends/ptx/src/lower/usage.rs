//! Which functions need their block's slot.

use gpusim_ir::{FunctionId, Instruction, Op, Operand, Space, Special, Symbol, Variable};
use rustc_hash::FxHashSet;

use super::code::{Code, instructions};
use super::outline::Statement;
use crate::error::{Result, fail};

#[derive(Default)]
pub struct Usage {
    /// Where the text first needs the pool.
    pub first_use: Option<usize>,
    /// The functions that touch the slot themselves.
    pub readers: FxHashSet<FunctionId>,
    /// Those, the ones that end a thread with `exit`, and all that may call either. A kernel among them takes a slot.
    pub holders: FxHashSet<FunctionId>,
    pub has_scratch: bool,
}

impl Usage {
    pub fn new(code: &Code) -> Result<Self> {
        refuse_initialisers(code)?;
        let extensions = code.module.variables.iter().filter(|variable| is_extension(variable));
        let names = extensions.map(|variable| &*variable.name);
        let words = [".block", "%blockslot", "%nblockslots", "%dynamic_block_size", "%dynamic_local_size"];
        let words: FxHashSet<&str> = names.chain(words).collect();

        let mut usage = Usage::default();
        for definition in &code.functions {
            for (statement, instructions) in code.statements(definition) {
                for instruction in instructions {
                    refuse_unknown(statement, instruction, &words)?;
                    usage.has_scratch |= instruction.operands.iter().any(|&operand| code.scratch(operand).is_some());
                    if reads_slot(code, statement, instruction) {
                        usage.first_use.get_or_insert(statement.opcode().at);
                        usage.readers.insert(definition.id);
                    }
                }
            }
        }
        if usage.first_use.is_some() {
            usage.find_holders(code);
        }
        Ok(usage)
    }

    fn find_holders(&mut self, code: &Code) {
        // One more node stands for "any function that is called through a pointer".
        let any = code.module.functions.len();
        let mut callers = vec![Vec::new(); any + 1];
        let mut pending: Vec<usize> = self.readers.iter().map(|id| id.index()).collect();
        for (index, function) in code.module.functions.iter().enumerate() {
            if !function.is_kernel {
                callers[index].push(any);
            }
            for instruction in instructions(function) {
                match (&instruction.op, instruction.operands.first()) {
                    (Op::Call { .. }, Some(Operand::Function(callee))) => callers[callee.index()].push(index),
                    (Op::Call { .. }, _) => callers[any].push(index),
                    (Op::Unsupported(name), _) if name.starts_with("call") => callers[any].push(index),
                    (Op::Exit, _) if !function.is_kernel => pending.push(index),
                    _ => {}
                }
            }
        }
        while let Some(index) = pending.pop() {
            self.holders.insert(FunctionId(index as u32));
            pending.append(&mut callers[index]);
        }
    }
}

fn is_extension(variable: &Variable) -> bool {
    variable.space == Space::Block || (variable.space == Space::Local && variable.is_extern)
}

fn reads_slot(code: &Code, statement: &Statement, instruction: &Instruction) -> bool {
    let names_slot =
        |&operand| operand == Operand::Special(Special::BlockSlot) || code.block_variable(operand).is_some();
    statement.has(".block") || instruction.operands.iter().any(names_slot)
}

/// The IR holds no operands of an instruction that gpusim does not know.
fn refuse_unknown(statement: &Statement, instruction: &Instruction, words: &FxHashSet<&str>) -> Result<()> {
    if let Op::Unsupported(name) = &instruction.op
        && let Some(word) = statement.0.iter().find(|token| words.contains(token.text))
    {
        fail!(word.at, "cannot lower `{}` here, as gpusim does not know `{name}`", word.text);
    }
    Ok(())
}

fn refuse_initialisers(code: &Code) -> Result<()> {
    for variable in &code.module.variables {
        for relocation in &variable.relocations {
            if let Symbol::Variable(id) = relocation.target
                && let target = code.module.variable(id)
                && is_extension(target)
            {
                fail!(0, "cannot lower the address of `{}` in the initialiser of `{}`", target.name, variable.name);
            }
        }
    }
    Ok(())
}
