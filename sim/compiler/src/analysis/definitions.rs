//! A forward walk that knows which instruction computed each register's current value.
//!
//! Every register is written before it is read, so one with a single definition holds the same value wherever it is
//! seen. In SSA form the only others are phi variables, and what is known of those lasts to the end of the block.

use super::graph::Graph;
use crate::function::{Block, BlockId, Function, RegMap};
use gpusim_ir::machine::{Instr, Operation, Reg, Value};

/// Where a rewritten instruction is kept until the walk ends.
#[derive(Clone, Copy)]
enum Site {
    Block { id: u32, place: u32 },
    Added(u32),
}

struct Timeline {
    /// The rewritten instructions so far. A place in it is a point in time.
    history: Vec<Site>,
    added: Vec<Instr>,
    written_at: RegMap<Option<u32>>,
    counts: RegMap<u32>,
    is_phi: RegMap<bool>,
    block: BlockId,
    block_start: usize,
}

pub struct Definitions<'a> {
    timeline: &'a Timeline,
    other_blocks: &'a [Block],
    this_block: &'a [Instr],
}

/// Lets `rewrite` change each instruction and push others to follow it. They must define the same registers or fewer.
pub fn rewrite(function: &mut Function, mut rewrite: impl FnMut(&Definitions, &mut Instr, &mut Vec<Instr>)) {
    let mut timeline = Timeline {
        history: Vec::with_capacity(function.len()),
        added: Vec::new(),
        written_at: function.per_register(None),
        counts: function.definition_counts(),
        is_phi: function.per_register(false),
        block: 0,
        block_start: 0,
    };
    let mut grown = Vec::new();
    let mut followers = Vec::new();
    for id in Graph::of(function).order {
        (timeline.block, timeline.block_start) = (id, timeline.history.len());
        let mut instrs = std::mem::take(&mut function.blocks[id].instrs);
        for place in 0..instrs.len() {
            let (this_block, rest) = instrs.split_at_mut(place);
            let known = Definitions { timeline: &timeline, other_blocks: &function.blocks, this_block };
            rewrite(&known, &mut rest[0], &mut followers);
            timeline.record(&rest[0], Site::Block { id: id as u32, place: place as u32 });
            for instr in followers.drain(..) {
                timeline.record(&instr, Site::Added(timeline.added.len() as u32));
                timeline.added.push(instr);
            }
        }
        let times = timeline.block_start..timeline.history.len();
        grown.extend((times.len() > instrs.len()).then_some((id, times)));
        function.blocks[id].instrs = instrs;
    }
    let mut added = timeline.added.into_iter();
    for (id, times) in grown {
        let instrs = &mut function.blocks[id].instrs;
        let mut own = std::mem::replace(instrs, Vec::with_capacity(times.len())).into_iter();
        instrs.extend(timeline.history[times].iter().filter_map(|site| match site {
            Site::Block { .. } => own.next(),
            Site::Added(_) => added.next(),
        }));
    }
}

impl Timeline {
    fn record(&mut self, instr: &Instr, site: Site) {
        instr.results.iter().for_each(|&reg| self.written_at[reg] = Some(self.history.len() as u32));
        if let Some((to, from)) = instr.as_register_copy() {
            self.is_phi[to] = self.counts[from] > 1;
        }
        self.history.push(site);
    }
}

impl Definitions<'_> {
    pub fn now(&self) -> usize {
        self.timeline.history.len()
    }

    pub fn block(&self) -> BlockId {
        self.timeline.block
    }

    pub fn is_in_this_block(&self, time: usize) -> bool {
        time >= self.timeline.block_start
    }

    pub fn has_one_definition(&self, reg: Reg) -> bool {
        self.timeline.counts[reg] == 1
    }

    /// Whether nothing has written `reg` from `time` on.
    pub fn is_unchanged_since(&self, reg: Reg, time: usize) -> bool {
        (self.has_one_definition(reg) || self.is_in_this_block(time)) && self.written_at(reg).is_none_or(|at| at < time)
    }

    /// The unguarded instruction whose results are `words`, if its operands may be read here in their place.
    ///
    /// A phi variable never may. Nor may a phi that another block computed with: its old value would then outlive its
    /// new one, at the price of a copy in each turn of the loop.
    pub fn of(&self, words: &[Value]) -> Option<&Instr> {
        self.of_kind(words, |_| true)
    }

    /// The same, where only some instructions are of interest, which is the quicker test.
    pub fn of_kind(&self, words: &[Value], is_wanted: impl Fn(&Instr) -> bool) -> Option<&Instr> {
        let time = self.written_at(words.first()?.reg()?)?;
        let instr = self.instr_at(time);
        let is_current = is_wanted(instr)
            && instr.guard.is_none()
            && instr.results.iter().map(|&reg| Value::Reg(reg)).eq(words.iter().copied())
            && instr.results.iter().all(|&reg| self.is_unchanged_since(reg, time + 1))
            && instr.reads().all(|reg| self.has_one_definition(reg) && self.is_unchanged_since(reg, time))
            && (instr.op == Operation::Copy
                || self.is_in_this_block(time)
                || instr.reads().all(|reg| !self.timeline.is_phi[reg]));
        is_current.then_some(instr)
    }

    /// Replaces each operand that is a copy by what it copies.
    pub fn look_through_copies(&self, instr: &mut Instr) {
        for operand in &mut instr.operands {
            if let Some(copy) = self.of_kind(&[*operand], |definition| definition.op == Operation::Copy) {
                *operand = copy.operands[0];
                // A constant that goes into a phi must still say which variable it is the address of.
                if instr.op == Operation::Copy && instr.provenance.is_none() {
                    instr.provenance.clone_from(&copy.provenance);
                }
            }
        }
    }

    pub fn is_from_this_block(&self, word: Value) -> bool {
        word.reg().and_then(|reg| self.written_at(reg)).is_some_and(|time| self.is_in_this_block(time))
    }

    fn written_at(&self, reg: Reg) -> Option<usize> {
        self.timeline.written_at[reg].map(|time| time as usize)
    }

    fn instr_at(&self, time: usize) -> &Instr {
        match self.timeline.history[time] {
            Site::Block { place, .. } if self.is_in_this_block(time) => &self.this_block[place as usize],
            Site::Block { id, place } => &self.other_blocks[id as usize].instrs[place as usize],
            Site::Added(index) => &self.timeline.added[index as usize],
        }
    }
}
