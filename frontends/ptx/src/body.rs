//! The statements of a function.

use std::collections::HashMap;

use gpusim_ir::{Body, FunctionId, Instruction, LabelId, Parameter, Position, SourceLine, VariableId};

use crate::declaration::Visibility;
use crate::decode;
use crate::error::{Result, fail};
use crate::labels::Labels;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::module::Parser;
use crate::names::Binding;
use crate::registers::Registers;

/// The function being read.
#[derive(Default)]
pub struct OpenFunction<'a> {
    pub id: Option<FunctionId>,
    pub registers: Registers,
    pub labels: Labels<'a>,
    pub instructions: Vec<Instruction>,
    pub branch_tables: Vec<Vec<LabelId>>,
    /// As the `.loc` in force gives it, with no line of the PTX.
    pub position: Position,
    /// The line that each `.loc` last stood for.
    inlined: HashMap<SourceLine, SourceLine>,
}

impl OpenFunction<'_> {
    pub fn new(id: FunctionId) -> Self {
        OpenFunction { id: Some(id), ..Self::default() }
    }
}

/// What one name from a range in `.branchtargets` costs, besides its text.
const LABEL_REFERENCE_BYTES: usize = 64;

impl<'a> Parser<'a> {
    /// With `parameters`, the outermost `.param` lines declare the kernel's parameters, as they did before PTX 1.4.
    pub fn body(&mut self, mut parameters: Option<&mut Vec<Parameter>>) -> Result<Body> {
        let mut depth = 0;
        loop {
            match self.tokens.next.text {
                "{" => {
                    if depth == limits::NESTING {
                        fail!(self.tokens.next.at, "blocks are nested deeper than the limit of {}", limits::NESTING);
                    }
                    self.tokens.take();
                    self.names.open();
                    self.function.labels.open_block();
                    depth += 1;
                }
                "}" => {
                    self.tokens.take();
                    self.names.close();
                    self.function.labels.close_block();
                    depth -= 1;
                    if depth == 0 {
                        break;
                    }
                }
                ".param" if depth == 1 => {
                    let first = self.module.variables.len() as u32;
                    self.declaration(Visibility::Local)?;
                    if let Some(parameters) = &mut parameters {
                        let declared = first..self.module.variables.len() as u32;
                        parameters.extend(declared.map(VariableId).map(Parameter::Variable));
                    }
                }
                _ => self.statement()?,
            }
        }
        std::mem::take(&mut self.function.labels).resolve(std::mem::take(&mut self.function.instructions))
    }

    fn statement(&mut self) -> Result<()> {
        if let Some(name) = self.tokens.eat_kind(Kind::Name) {
            return if self.tokens.eat(":") { self.labelled(name) } else { decode::instruction(self, None, name) };
        }
        if self.tokens.eat("@") {
            return decode::guarded_instruction(self);
        }
        if self.tokens.is(".pragma") {
            if self.pragma()? {
                self.function.labels.forbid_unrolling();
            }
        } else if self.tokens.is(".target") {
            self.tokens.skip_line();
        } else if !self.tokens.eat(";") && !self.debug_directive()? {
            let visibility = self.visibility();
            if !self.is_at_declaration() {
                return Err(self.tokens.unexpected("an instruction, a declaration or `}`"));
            }
            self.declaration(visibility)?;
        }
        Ok(())
    }

    fn labelled(&mut self, name: Token<'a>) -> Result<()> {
        let binding = if self.tokens.eat(".callprototype") {
            Binding::Signature(self.call_prototype()?)
        } else if self.tokens.eat(".calltargets") {
            Binding::Signature(self.call_targets()?)
        } else if self.tokens.eat(".branchtargets") {
            let table = self.branch_targets()?;
            self.function.branch_tables.push(table);
            Binding::BranchTable(self.function.branch_tables.len() - 1)
        } else {
            return self.function.labels.define(name, self.function.instructions.len());
        };
        self.names.declare(name, None, binding)?;
        self.tokens.expect(";")
    }

    fn branch_targets(&mut self) -> Result<Vec<LabelId>> {
        let mut table = Vec::new();
        loop {
            let Token { text, at, .. } = self.tokens.expect_kind(Kind::Name, "a label")?;
            match self.tokens.name_range()? {
                None => table.push(self.function.labels.refer(text, at)),
                Some(0) => fail!(at, "a range of labels cannot be empty"),
                Some(count) => {
                    self.expand(u64::from(count) * (LABEL_REFERENCE_BYTES + text.len()) as u64, at)?;
                    table.extend((0..count).map(|index| self.function.labels.refer(format!("{text}{index}"), at)));
                }
            }
            if !self.tokens.eat(",") {
                return Ok(table);
            }
        }
    }

    /// `.loc file line column`, perhaps with `function_name` and `inlined_at`.
    pub fn source_line(&mut self) -> Result<()> {
        self.tokens.take();
        let own = self.source_place()?;
        let mut source = own;
        while self.tokens.eat(",") {
            if self.tokens.eat("inlined_at") {
                // Code from another file, such as a toolkit's header, belongs to the line that calls it.
                let call = self.source_place()?;
                let call = self.function.inlined.get(&call).copied().unwrap_or(call);
                source = if call.file == own.file && own.line != 0 { own } else { call };
            } else {
                self.tokens.expect("function_name")?;
                if self.tokens.eat_kind(Kind::Dotted).is_none() {
                    self.tokens.expect_kind(Kind::Name, "a label")?;
                }
                self.tokens.offset()?;
            }
        }
        self.function.inlined.insert(own, source);
        // Line 0 marks code that belongs to no line.
        let [source, own] = [source, own].map(|place| (place.line != 0).then_some(place));
        self.function.position = Position { line: 0, source, inlined_from: own.filter(|_| own != source) };
        Ok(())
    }

    fn source_place(&mut self) -> Result<SourceLine> {
        let file = self.tokens.integer_u32("a file number")?;
        let line = self.tokens.integer_u32("a line number")?;
        let _column = self.tokens.eat_kind(Kind::Number);
        Ok(SourceLine { file, line })
    }
}
