//! Nested scopes of everything but labels.

use gpusim_ir::{FunctionId, TextureId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::{Result, fail};
use crate::lexer::Token;
use crate::registers::RegisterDeclaration;
use crate::signature::SignatureId;

#[derive(Clone, Copy)]
pub enum Binding {
    Register(RegisterDeclaration),
    /// For a range, the first of consecutive variables.
    Variable(VariableId),
    Function(FunctionId),
    Texture(TextureId),
    /// A sampler, a surface, or a texture that sets its own state: whatever uses it is unsupported.
    Opaque,
    /// `.callprototype` and `.calltargets`
    Signature(SignatureId),
    /// `.branchtargets`: an index into the function's tables.
    BranchTable(usize),
}

#[derive(Clone, Copy)]
struct Entry {
    binding: Binding,
    depth: usize,
    /// The `N` of `name<N>`.
    range: Option<u32>,
}

#[derive(Default)]
pub struct Names<'a> {
    /// Innermost last. A range is one entry under its prefix, so its size costs nothing.
    entries: FxHashMap<&'a str, SmallVec<[Entry; 1]>>,
    /// The names that each open scope has declared. Module scope has no list, as it never closes.
    scopes: Vec<Vec<&'a str>>,
}

/// Digits in the largest index of a range.
const INDEX_DIGITS: usize = crate::limits::NAMES_IN_RANGE.ilog10() as usize + 1;

impl<'a> Names<'a> {
    /// Zero at module scope.
    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn open(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close(&mut self) {
        for name in self.scopes.pop().unwrap_or_default() {
            self.entries.get_mut(name).and_then(SmallVec::pop);
        }
    }

    pub fn declare(&mut self, name: Token<'a>, range: Option<u32>, binding: Binding) -> Result<()> {
        let depth = self.depth();
        let entries = self.entries.entry(name.text).or_default();
        if entries.iter().any(|entry| entry.depth == depth && entry.range.is_some() == range.is_some()) {
            fail!(name.at, "`{}` is already declared in this scope", name.text);
        }
        entries.push(Entry { binding, depth, range });
        if let Some(scope) = self.scopes.last_mut() {
            scope.push(name.text);
        }
        Ok(())
    }

    pub fn in_this_scope(&self, name: &str) -> Option<Binding> {
        let entry = self.innermost(name, |entry| entry.range.is_none())?;
        (entry.depth == self.depth()).then_some(entry.binding)
    }

    /// The innermost meaning of a name, with its index in a range or else 0.
    pub fn find(&self, name: &str) -> Option<(Binding, u32)> {
        let mut best = self.innermost(name, |entry| entry.range.is_none()).map(|entry| (entry, 0));
        let (mut index, mut weight) = (0, 1);
        for (split, digit) in name.bytes().enumerate().rev().take(INDEX_DIGITS) {
            if !digit.is_ascii_digit() {
                break;
            }
            index += u32::from(digit - b'0') * weight;
            weight *= 10;
            if let Some(entry) = self.innermost(&name[..split], |entry| entry.range.is_some_and(|end| index < end))
                && best.is_none_or(|(other, _)| entry.depth > other.depth)
            {
                best = Some((entry, index));
            }
        }
        best.map(|(entry, index)| match entry.binding {
            Binding::Variable(first) => (Binding::Variable(VariableId(first.0 + index)), 0),
            binding => (binding, index),
        })
    }

    fn innermost(&self, name: &str, fits: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        self.entries.get(name)?.iter().rev().find(|entry| fits(entry))
    }
}
