//! Labels. A branch may come before its label, in any enclosing block, so branches are resolved when the body ends.

use std::borrow::Cow;

use gpusim_ir::{Body, Instruction, Label, LabelId, Op};
use rustc_hash::FxHashMap;

use crate::error::{Result, fail};
use crate::lexer::Token;

struct Reference<'a> {
    name: Cow<'a, str>,
    block: usize,
    at: usize,
}

#[derive(Default)]
pub struct Labels<'a> {
    labels: Vec<Label>,
    defined: FxHashMap<(usize, &'a str), LabelId>,
    references: Vec<Reference<'a>>,
    /// Blocks are numbered as they open, from 0 for the body itself. Entry `n` is the parent of block `n + 1`.
    parents: Vec<usize>,
    block: usize,
}

impl<'a> Labels<'a> {
    pub fn open_block(&mut self) {
        self.parents.push(self.block);
        self.block = self.parents.len();
    }

    pub fn close_block(&mut self) {
        self.block = self.parent(self.block).unwrap_or(0);
    }

    fn parent(&self, block: usize) -> Option<usize> {
        Some(self.parents[block.checked_sub(1)?])
    }

    pub fn define(&mut self, name: Token<'a>, instruction: usize) -> Result<()> {
        if self.defined.insert((self.block, name.text), LabelId(self.labels.len() as u32)).is_some() {
            fail!(name.at, "label `{}` is already defined in this scope", name.text);
        }
        self.labels.push(Label { instruction, forbids_unrolling: false });
        Ok(())
    }

    /// A stand-in, which `resolve` replaces.
    pub fn refer(&mut self, name: impl Into<Cow<'a, str>>, at: usize) -> LabelId {
        self.references.push(Reference { name: name.into(), block: self.block, at });
        LabelId(self.references.len() as u32 - 1)
    }

    /// Marks every label of the latest labelled instruction.
    pub fn forbid_unrolling(&mut self) {
        let start = self.labels.last().map(|label| label.instruction);
        let unmarked = |label: &&mut Label| Some(label.instruction) == start && !label.forbids_unrolling;
        self.labels.iter_mut().rev().take_while(unmarked).for_each(|label| label.forbids_unrolling = true);
    }

    pub fn resolve(self, mut instructions: Vec<Instruction>) -> Result<Body> {
        let targets = self.references.iter().map(|reference| self.target(reference)).collect::<Result<Vec<_>>>()?;
        for instruction in &mut instructions {
            let labels = match &mut instruction.op {
                Op::Branch(label) => std::slice::from_mut(label),
                Op::BranchIndexed(labels) => labels,
                _ => continue,
            };
            labels.iter_mut().for_each(|label| *label = targets[label.index()]);
        }
        Ok(Body { instructions, labels: self.labels })
    }

    fn target(&self, reference: &Reference) -> Result<LabelId> {
        let mut blocks = std::iter::successors(Some(reference.block), |&block| self.parent(block));
        match blocks.find_map(|block| self.defined.get(&(block, &*reference.name))) {
            Some(&label) => Ok(label),
            None => fail!(reference.at, "label `{}` is not defined", reference.name),
        }
    }
}
