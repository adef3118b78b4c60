//! The edits. An address in `.block` becomes an offset in the slot, to which each access adds the slot's base.

use gpusim_ir::diagnostic::{Code as Problem, Setting};
use gpusim_ir::{Access, Instruction, Op, Operand, Space, Special, Type};

use super::Sizes;
use super::code::{Code, Definition, ends_thread, instructions};
use super::edits::Edits;
use super::layout::SlotLayout;
use super::outline::{Outline, Statement, span};
use super::pool::Pool;
use super::usage::Usage;
use crate::error::{Error, Result, fail};
use crate::lexer::{Kind, Token};

/// What the scratch promises.
const SCRATCH_ALIGN: u32 = 16;

pub struct Rewriter<'r> {
    pub text: &'r str,
    pub code: &'r Code<'r>,
    pub usage: &'r Usage,
    pub layout: &'r SlotLayout,
    pub pool: Option<&'r Pool>,
    pub sizes: Sizes,
    pub edits: Edits,
}

impl Rewriter<'_> {
    pub fn module(mut self, outline: &Outline) -> Result<String> {
        if let Some((pool, first_use)) = self.pool.zip(self.usage.first_use) {
            let Some(at) = outline.preamble_end else { fail!(first_use, "the slot pool needs `.address_size 64`") };
            self.edits.insert(at, pool.declarations());
        }
        for directive in &outline.directives {
            self.directive(directive);
        }
        for definition in &self.code.functions {
            self.function(definition)?;
        }
        Ok(self.edits.apply(self.text))
    }

    fn directive(&mut self, statement: &Statement) {
        let is_marker = |token: &Token| token.text.starts_with("\"gpusim.");
        if statement.has(".block") || (statement.has(".extern") && statement.has(".local")) {
            self.edits.replace(statement.span(), "");
        } else if statement.0.iter().any(is_marker) {
            let others = statement.0.iter().filter(|token| token.kind == Kind::String && !is_marker(token));
            let others = others.map(|token| token.text).collect::<Vec<_>>().join(", ");
            self.edits.replace(statement.span(), if others.is_empty() { others } else { format!(".pragma {others};") });
        }
    }

    fn function(&mut self, definition: &Definition) -> Result<()> {
        let (code, function) = (self.code, self.code.function(definition));
        let held = self.pool.filter(|_| self.usage.holders.contains(&definition.id));
        self.declare_scratch(definition);
        if let Some(pool) = held {
            if function.is_kernel {
                self.edits.insert(definition.text.start, pool.take());
            }
            if self.usage.readers.contains(&definition.id) {
                self.edits.insert(definition.text.start, pool.locate());
            }
        }
        let mut may_run_off = true;
        for (statement, instructions) in code.statements(definition) {
            let Some(first) = instructions.first() else { continue };
            may_run_off = first.guard.is_some() || !matches!(first.op, Op::Return | Op::Exit | Op::Branch(_));
            match held {
                // A jump to a `ret` gets its own copy. At a common one, lanes that leave early could wait to reconverge
                // with those that wait for them at a barrier.
                Some(pool) if ends_thread(function, &first.op) => {
                    self.edits.replace(statement.span(), pool.leave(opposite_guard(statement).as_deref()));
                }
                _ => {
                    self.operands(definition, statement, instructions)?;
                    self.instruction(definition, statement, first)?;
                }
            }
        }
        let labels = function.body.iter().flat_map(|body| &body.labels);
        may_run_off |= labels.into_iter().any(|label| label.instruction == instructions(function).len());
        if let Some(pool) = held.filter(|_| function.is_kernel && may_run_off) {
            self.edits.insert(definition.text.end, format!("\t{}\n", pool.leave(None)));
        }
        Ok(())
    }

    fn declare_scratch(&mut self, definition: &Definition) {
        let operands = instructions(self.code.function(definition)).iter().flat_map(|used| &used.operands);
        if let Some(align) = operands.filter_map(|&operand| Some(self.code.scratch(operand)?.align)).max() {
            let (align, bytes) = (align.max(SCRATCH_ALIGN), self.sizes.dynamic_local_bytes.unwrap_or(0).max(1));
            self.edits.insert(definition.text.start, format!("\n\t.local .align {align} .b8 _gpusim_local[{bytes}];"));
        }
    }

    /// Replaces the names of variables and special registers.
    fn operands(&mut self, definition: &Definition, statement: &Statement, all: &[Instruction]) -> Result<()> {
        let mut rest = &statement.0[statement.guard().len() + 1..];
        for &operand in all.iter().flat_map(|instruction| &instruction.operands) {
            let name = match operand {
                Operand::Variable(id, _) => &self.code.module.variable(id).name,
                Operand::Special(Special::BlockSlot) => "%blockslot",
                Operand::Special(Special::BlockSlots) => "%nblockslots",
                Operand::Special(Special::DynamicBlockBytes) => "%dynamic_block_size",
                Operand::Special(Special::DynamicLocalBytes) => "%dynamic_local_size",
                _ => continue,
            };
            let Some(index) = rest.iter().position(|token| token.text == name) else { continue };
            let (token, mut length) = (rest[index], 1);
            let given = |bytes: Option<u32>, setting| {
                let missing = || Problem::MissingSetting.error(format!("`{name}` is sized at launch"));
                bytes.ok_or_else(|| Error::of(token.at, missing().hint_with(setting, "BYTES", "give {}")))
            };
            let block_bytes = || given(self.sizes.dynamic_block_bytes, Setting::BlockMemory);
            let local_bytes = || given(self.sizes.dynamic_local_bytes, Setting::Local);
            let replacement = match operand {
                Operand::Special(Special::BlockSlot) => "%gpusim_slot".to_owned(),
                Operand::Special(Special::BlockSlots) => self.sizes.slots().to_string(),
                Operand::Special(Special::DynamicBlockBytes) => block_bytes()?.to_string(),
                Operand::Special(_) => local_bytes()?.to_string(),
                _ if self.code.scratch(operand).is_some() => {
                    if !self.code.function(definition).is_kernel {
                        fail!(token.at, "only a kernel's own code can name `{name}` once lowered; pass its address in");
                    }
                    local_bytes().map(|_| "_gpusim_local".to_owned())?
                }
                _ => {
                    let Some((id, offset)) = self.code.block_variable(operand) else { continue };
                    if self.code.module.variable(id).is_extern {
                        block_bytes()?;
                    }
                    // With any `+ offset` or `[index]`.
                    length = rest[index..].iter().take_while(|token| !matches!(token.text, "," | "}" | ";")).count();
                    self.layout.offset(definition.id, id).cast_signed().wrapping_add(offset).to_string()
                }
            };
            self.edits.replace(span(&rest[index..index + length]), replacement);
            rest = &rest[index + length..];
        }
        Ok(())
    }

    /// Rewrites what takes an address in block memory.
    fn instruction(&mut self, definition: &Definition, statement: &Statement, instruction: &Instruction) -> Result<()> {
        let (Some(pool), Some(&source)) = (self.pool, instruction.operands.first()) else { return Ok(()) };
        let guard: String = statement.guard().iter().map(|token| token.text).collect();
        let guard = if guard.is_empty() { guard } else { guard + " " };
        let result = || &self.text[span(statement.operands()[0])];
        let registers = &self.code.function(definition).registers;
        let is_narrow = matches!(source, Operand::Register(id) if registers[id.index()].ty.bits() < 64);
        let too_narrow = || fail!(statement.opcode().at, "a generic address that may be of block memory needs .u64");
        let lines = match instruction.op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, _) | Op::Prefetch(access) => {
                self.access(definition, statement, access, source);
                return Ok(());
            }
            Op::ToGeneric(Space::Block, Type::U32) | Op::FromGeneric(Space::Block, Type::U32) => return too_narrow(),
            Op::IsSpace(Space::Block | Space::Global) if is_narrow => return too_narrow(),
            Op::ToGeneric(Space::Block, _) => {
                format!("{} {guard}cvta.global.u64 {}, %gpusim_at;", self.add_base(definition, source), result())
            }
            Op::FromGeneric(Space::Block, _) => {
                let (result, address) = (result(), &self.text[span(statement.operands()[1])]);
                format!("cvta.global.u64 %gpusim_at, %gpusim_base; {guard}sub.u64 {result}, {address}, %gpusim_at;")
            }
            Op::IsSpace(space @ (Space::Block | Space::Global)) => {
                let (result, address) = (result(), &self.text[span(statement.operands()[1])]);
                let answer = if space == Space::Block {
                    format!("{guard}mov.pred {result}, %gpusim_p;")
                } else {
                    format!(
                        ".reg .pred %gpusim_q; isspacep.global %gpusim_q, {address}; not.pred %gpusim_p, %gpusim_p; \
                         {guard}and.pred {result}, %gpusim_p, %gpusim_q;"
                    )
                };
                format!("{} {answer}", pool.contains(address))
            }
            _ => return Ok(()),
        };
        self.edits.replace(statement.span(), format!("{{ .reg .b64 %gpusim_at; {lines} }}"));
        Ok(())
    }

    fn access(&mut self, definition: &Definition, statement: &Statement, access: Access, base: Operand) {
        if access.space != Space::Block && self.code.block_variable(base).is_none() {
            return;
        }
        let mut before = format!("{{ .reg .b64 %gpusim_at; {} ", self.add_base(definition, base));
        match statement.0.iter().find(|token| token.text == ".block") {
            Some(&suffix) => self.edits.replace(span(&[suffix]), ".global"),
            None => before += "cvta.global.u64 %gpusim_at, %gpusim_at; ",
        }
        let has_result = matches!(statement.opcode().text, "ld" | "ldu" | "atom");
        let address = span(statement.operands()[usize::from(has_result)]);
        self.edits.insert(statement.span().start, before);
        self.edits.replace(address, format!("[%gpusim_at+{}]", access.offset));
        self.edits.insert(statement.span().end, " }");
    }

    /// Sets `%gpusim_at` to the global address for one in `.block`.
    fn add_base(&self, definition: &Definition, address: Operand) -> String {
        let offset = match address {
            Operand::Register(id) => {
                let register = &self.code.function(definition).registers[id.index()];
                // A base may be below zero where the access adds a constant.
                let widen = match register.ty.bits() {
                    64 => "mov.b64",
                    32 => "cvt.s64.s32",
                    _ => "cvt.u64.u16",
                };
                return format!("{widen} %gpusim_at, {}; add.u64 %gpusim_at, %gpusim_base, %gpusim_at;", register.name);
            }
            Operand::Variable(id, offset) => self.layout.offset(definition.id, id).wrapping_add_signed(offset),
            Operand::Immediate(offset) => offset,
            _ => 0,
        };
        format!("add.u64 %gpusim_at, %gpusim_base, {};", offset.cast_signed())
    }
}

fn opposite_guard(statement: &Statement) -> Option<String> {
    match statement.guard() {
        [_, predicate] => Some(format!("@!{}", predicate.text)),
        [_, _, predicate] => Some(format!("@{}", predicate.text)),
        _ => None,
    }
}
