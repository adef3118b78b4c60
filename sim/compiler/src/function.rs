//! A function as the passes see it: a graph of basic blocks.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use gpusim_ir::machine::{Class, Instr, ObjectId, Reg};
use gpusim_ir::{FunctionId, Home, RegisterId};

/// An index into [`Function::blocks`]. The entry is block 0, and nothing jumps to it.
pub type BlockId = usize;

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The last one ends the block.
    pub instrs: Vec<Instr>,
    pub successors: SmallVec<[BlockId; 2]>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub id: FunctionId,
    /// In the order of the text, which is also the order in which they are emitted.
    pub blocks: Vec<Block>,
    pub registers: RegisterSupply,
    /// The start of the frame, which holds the source's local variables; spill slots follow.
    pub array_bytes: u32,
    /// Those variables are in registers, and only an index outside one of them reaches their place.
    pub is_frame_for_overruns: bool,
    /// See [`crate::ssa`].
    pub is_ssa: bool,
    /// Nothing is to be made faster.
    pub is_debug_build: bool,
}

impl Function {
    /// With no frame.
    pub fn new(id: FunctionId, blocks: Vec<Block>, registers: RegisterSupply) -> Self {
        Function {
            id,
            blocks,
            registers,
            array_bytes: 0,
            is_frame_for_overruns: false,
            is_ssa: false,
            is_debug_build: false,
        }
    }

    pub fn instrs(&self) -> impl Iterator<Item = &Instr> {
        self.blocks.iter().flat_map(|block| &block.instrs)
    }

    pub fn instrs_mut(&mut self) -> impl Iterator<Item = &mut Instr> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instrs)
    }

    /// In instructions.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(|block| block.instrs.len()).sum()
    }

    /// A value for every virtual register.
    pub fn per_register<T: Clone>(&self, initial: T) -> RegMap<T> {
        RegMap(vec![initial; self.registers.0.len()])
    }

    pub fn use_counts(&self) -> RegMap<u32> {
        let mut counts = self.per_register(0);
        self.instrs().flat_map(Instr::uses).for_each(|reg| counts[reg] += 1);
        counts
    }

    pub fn definition_counts(&self) -> RegMap<u32> {
        let mut counts = self.per_register(0);
        self.instrs().flat_map(|instr| &instr.results).for_each(|&reg| counts[reg] += 1);
        counts
    }
}

/// What a virtual register stands for in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterOrigin {
    Register(FunctionId, RegisterId),
    Variable(ObjectId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag {
    pub source: Option<RegisterOrigin>,
    /// Where the user wants it.
    pub hint: Option<Home>,
}

impl Tag {
    pub fn is_pinned(self) -> bool {
        self.hint == Some(Home::Register)
    }

    /// For two registers that become one.
    pub fn merged(self, other: Tag) -> Tag {
        std::cmp::max_by_key(other, self, |tag| (tag.hint.is_some(), tag.source.is_some()))
    }
}

#[derive(Clone, Debug, Default)]
pub struct RegisterSupply(Vec<Tag>);

impl RegisterSupply {
    pub fn fresh(&mut self, class: Class) -> Reg {
        self.tagged(class, Tag::default())
    }

    pub fn tagged(&mut self, class: Class, tag: Tag) -> Reg {
        self.0.push(tag);
        Reg::new(class, self.0.len() - 1)
    }

    /// Another register for the same value of the source.
    pub fn like(&mut self, reg: Reg) -> Reg {
        self.tagged(reg.class(), self[reg])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn tags_mut(&mut self) -> &mut [Tag] {
        &mut self.0
    }

    pub fn has_hint(&self, home: Home) -> bool {
        self.0.iter().any(|tag| tag.hint == Some(home))
    }
}

impl Index<Reg> for RegisterSupply {
    type Output = Tag;

    fn index(&self, reg: Reg) -> &Tag {
        &self.0[reg.number()]
    }
}

impl IndexMut<Reg> for RegisterSupply {
    fn index_mut(&mut self, reg: Reg) -> &mut Tag {
        &mut self.0[reg.number()]
    }
}

#[derive(Clone, Debug)]
pub struct RegMap<T>(Vec<T>);

impl<T> Index<Reg> for RegMap<T> {
    type Output = T;

    fn index(&self, reg: Reg) -> &T {
        &self.0[reg.number()]
    }
}

impl<T> IndexMut<Reg> for RegMap<T> {
    fn index_mut(&mut self, reg: Reg) -> &mut T {
        &mut self.0[reg.number()]
    }
}
