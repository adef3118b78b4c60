//! Sweeps over a function until an analysis settles. After the first, they skip whatever has nothing new to see, so a
//! fact that travels against the order of the code does not cost a whole sweep for each step.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::graph::Graph;
use crate::function::{BlockId, Function, RegMap};
use gpusim_ir::machine::{Instr, Reg};

/// An instruction that names a register, and the one before it that does.
#[derive(Clone, Copy)]
struct Mention {
    place: u32,
    previous: Option<u32>,
}

pub struct Sweeps<'a> {
    instrs: Vec<(BlockId, &'a Instr)>,
    /// By block: its places in `instrs`.
    blocks: Vec<Range<usize>>,
    /// Those that the first sweep has passed.
    mentions: Vec<Mention>,
    last_mention: RegMap<Option<u32>>,
    /// The sweep, and the place in it after that of the latest instruction.
    now: (usize, usize),
    pending: BinaryHeap<Reverse<(usize, usize)>>,
    is_pending: Vec<bool>,
}

impl<'a> Sweeps<'a> {
    pub fn new(function: &'a Function, graph: &Graph) -> Self {
        let (mut instrs, mut blocks) = (Vec::with_capacity(function.len()), vec![0..0; function.blocks.len()]);
        for &id in &graph.order {
            let start = instrs.len();
            instrs.extend(function.blocks[id].instrs.iter().map(|instr| (id, instr)));
            blocks[id] = start..instrs.len();
        }
        Sweeps {
            is_pending: vec![true; instrs.len()],
            instrs,
            blocks,
            mentions: Vec::new(),
            last_mention: function.per_register(None),
            now: (0, 0),
            pending: BinaryHeap::new(),
        }
    }

    /// What is known of the register has changed, so the instructions that name it come again.
    pub fn revisit_register(&mut self, reg: Reg) {
        let mut next = self.last_mention[reg];
        while let Some(Mention { place, previous }) = next.map(|index| self.mentions[index as usize]) {
            self.revisit(place as usize);
            next = previous;
        }
    }

    pub fn revisit_block(&mut self, block: BlockId) {
        self.blocks[block].clone().for_each(|place| self.revisit(place));
    }

    fn revisit(&mut self, place: usize) {
        if !std::mem::replace(&mut self.is_pending[place], true) {
            self.pending.push(Reverse((self.now.0 + usize::from(place < self.now.1), place)));
        }
    }

    fn note_mention(&mut self, reg: Reg, place: usize) {
        let previous = self.last_mention[reg].replace(self.mentions.len() as u32);
        self.mentions.push(Mention { place: place as u32, previous });
    }
}

impl<'a> Iterator for Sweeps<'a> {
    type Item = (BlockId, &'a Instr);

    fn next(&mut self) -> Option<Self::Item> {
        // Its results are noted late, so that an instruction does not come again for what it has itself just found.
        if let (0, next @ 1..) = self.now {
            self.instrs[next - 1].1.results.iter().for_each(|&reg| self.note_mention(reg, next - 1));
        }
        let (sweep, place) = if self.now < (0, self.instrs.len()) { self.now } else { self.pending.pop()?.0 };
        if sweep == 0 {
            self.instrs[place].1.reads().for_each(|reg| self.note_mention(reg, place));
        }
        self.is_pending[place] = false;
        self.now = (sweep, place + 1);
        Some(self.instrs[place])
    }
}
