//! Which registers hold values that will still be read, as each block starts and ends.

use std::collections::BinaryHeap;

use super::graph::Graph;
use super::lists::Lists;
use super::register_set::{Mask, Numbering, RegisterSet, Word};
use crate::function::{BlockId, Function};
use gpusim_ir::machine::Reg;

pub struct Liveness {
    /// Of the registers that cross a boundary; most never do.
    numbering: Numbering,
    live_in: Lists<Word>,
    live_out: Lists<Word>,
}

/// A block writes a register, or reads what it held on entry.
#[derive(Clone, Copy)]
struct Mention {
    block: u32,
    reg: Reg,
    is_use: bool,
}

/// One word of each of a block's sets.
#[derive(Clone, Copy, Default)]
struct Flow {
    defined: u64,
    live_in: u64,
    live_out: u64,
    is_pending: bool,
}

impl Liveness {
    /// Walks back from the uses to the definitions, a word of registers at a time, so the cost follows the size of the
    /// answer.
    pub fn of(function: &Function, graph: &Graph) -> Self {
        let count = function.blocks.len();
        let (numbering, mentions) = mentions_by_word(function);
        let (mut live_in, mut live_out) = (Vec::new(), Vec::new());
        let mut flows = vec![Flow::default(); count];
        let mut touched: Vec<BlockId> = Vec::new();
        // Later blocks go first, so that registers which are read in different places travel together.
        let mut pending = BinaryHeap::new();
        for index in 0..numbering.words() {
            for &Mention { block, reg, is_use } in &mentions[index] {
                let (block, bits) = (block as BlockId, numbering.word_of(reg).map_or(0, |word| word.bits));
                let flow = &mut flows[block];
                *(if is_use { &mut flow.live_in } else { &mut flow.defined }) |= bits;
                touched.push(block);
                if is_use && !graph.predecessors[block].is_empty() && !std::mem::replace(&mut flow.is_pending, true) {
                    pending.push(graph.rank[block]);
                }
            }
            while let Some(block) = pending.pop().map(|rank| graph.order[rank]) {
                flows[block].is_pending = false;
                let needed = flows[block].live_in;
                for &from in &graph.predecessors[block] {
                    let flow = &mut flows[from];
                    touched.extend((flow.live_out == 0).then_some(from));
                    flow.live_out |= needed;
                    let passed = needed & !flow.defined & !flow.live_in;
                    flow.live_in |= passed;
                    if passed != 0 && !std::mem::replace(&mut flow.is_pending, true) {
                        pending.push(graph.rank[from]);
                    }
                }
            }
            for block in touched.drain(..) {
                let flow = std::mem::take(&mut flows[block]);
                live_in.extend((flow.live_in != 0).then_some((block, Word { index, bits: flow.live_in })));
                live_out.extend((flow.live_out != 0).then_some((block, Word { index, bits: flow.live_out })));
            }
        }
        Liveness { numbering, live_in: Lists::grouped(count, &live_in), live_out: Lists::grouped(count, &live_out) }
    }

    /// It can hold only the registers that cross a boundary, and leaves out any others.
    pub fn mask(&self, registers: impl Iterator<Item = Reg>) -> Mask<'_> {
        let mut mask = Mask::new(&self.numbering);
        registers.for_each(|reg| mask.insert(reg));
        mask
    }

    pub fn live_in(&self, block: BlockId) -> RegisterSet<'_> {
        RegisterSet::new(&self.numbering, &self.live_in[block])
    }

    pub fn live_out(&self, block: BlockId) -> RegisterSet<'_> {
        RegisterSet::new(&self.numbering, &self.live_out[block])
    }
}

fn mentions_by_word(function: &Function) -> (Numbering, Lists<Mention>) {
    let (mut mentions, mut crossing) = (Vec::new(), Vec::new());
    let (mut defined_in, mut used_in) = (function.per_register(u32::MAX), function.per_register(u32::MAX));
    for (block, code) in (0..).zip(&function.blocks) {
        for instr in &code.instrs {
            instr.uses().for_each(|reg| {
                if defined_in[reg] != block && used_in[reg] != block {
                    crossing.extend((used_in[reg] == u32::MAX).then_some(reg));
                    used_in[reg] = block;
                    mentions.push(Mention { block, reg, is_use: true });
                }
            });
            for &reg in &instr.results {
                if std::mem::replace(&mut defined_in[reg], block) != block {
                    mentions.push(Mention { block, reg, is_use: false });
                }
            }
        }
    }
    let numbering = Numbering::new(function, crossing);
    let keyed: Vec<_> =
        mentions.into_iter().filter_map(|mention| Some((numbering.word_of(mention.reg)?.index, mention))).collect();
    let mentions = Lists::grouped(numbering.words(), &keyed);
    (numbering, mentions)
}
