//! Register pressure along a block while its instructions are moved to the front one by one.

use std::ops::Range;

use crate::analysis::lists::Lists;
use crate::analysis::register_set::RegisterSet;
use crate::function::RegMap;
use gpusim_ir::machine::{Instr, Reg};

/// By class of register.
pub type Counts = [i32; 4];

/// Below any real count, whatever is added to it.
const SCHEDULED: Counts = [i32::MIN / 2; 4];

pub fn class_index(reg: Reg) -> usize {
    reg.class() as usize
}

/// One value of a register, from its definition on.
struct Lifetime {
    class: usize,
    /// From the first to the last of its uses that are not yet scheduled.
    pending: Range<usize>,
    outlives_block: bool,
}

pub struct Pressure<'a> {
    /// In use after each instruction, if all that are not yet scheduled keep their order.
    pub after: &'a mut [Counts],
    /// How much scheduling each instruction now adds to the pressure on those that it overtakes.
    pub growth: Vec<Counts>,
    pub is_scheduled: Vec<bool>,
    lifetimes: Vec<Lifetime>,
    /// By lifetime: the instructions that read it, in order.
    uses: Lists<usize>,
    read_by: Lists<usize>,
    defined_by: Vec<Counts>,
}

impl<'a> Pressure<'a> {
    /// `current` is scratch, and is left empty.
    pub fn new(
        instrs: &[Instr],
        after: &'a mut [Counts],
        leaving: RegisterSet,
        current: &mut RegMap<Option<u32>>,
    ) -> Self {
        let (mut lifetimes, mut reads) = (Vec::new(), Vec::new());
        let mut defined_by = vec![Counts::default(); instrs.len()];
        for (place, instr) in instrs.iter().enumerate() {
            let first_read = reads.len();
            instr.uses().for_each(|reg| {
                let lifetime = *current[reg].get_or_insert_with(|| {
                    lifetimes.push(Lifetime { class: class_index(reg), pending: 0..0, outlives_block: false });
                    lifetimes.len() as u32 - 1
                }) as usize;
                if !reads[first_read..].contains(&(place, lifetime)) {
                    reads.push((place, lifetime));
                    lifetimes[lifetime].pending.end += 1;
                }
            });
            for &reg in &instr.results {
                current[reg] = None;
                defined_by[place][class_index(reg)] += 1;
            }
        }
        instrs.iter().flat_map(Instr::uses).for_each(|reg| {
            if let Some(lifetime) = current[reg].take() {
                lifetimes[lifetime as usize].outlives_block = leaving.contains(reg);
            }
        });
        let read_by = Lists::grouped(instrs.len(), &reads);
        reads.iter_mut().for_each(|read| *read = (read.1, read.0));
        let uses = Lists::grouped(lifetimes.len(), &reads);
        let mut growth = defined_by.clone();
        for (index, lifetime) in lifetimes.iter().enumerate().filter(|(_, lifetime)| !lifetime.outlives_block) {
            if let [only] = uses[index] {
                growth[only][lifetime.class] -= 1;
            }
        }
        Pressure { after, growth, is_scheduled: vec![false; instrs.len()], lifetimes, uses, read_by, defined_by }
    }

    /// Moves the instruction at `place` ahead of `first`, the earliest that is not yet scheduled.
    pub fn hoist(&mut self, place: usize, first: usize) {
        let defined = self.defined_by[place];
        self.after[first..place]
            .iter_mut()
            .for_each(|counts| *counts = std::array::from_fn(|class| counts[class] + defined[class]));
        self.after[place] = SCHEDULED;
        self.is_scheduled[place] = true;
        for &index in &self.read_by[place] {
            let Lifetime { class, ref mut pending, outlives_block: false } = self.lifetimes[index] else { continue };
            let uses = &self.uses[index];
            let was_last = uses[pending.end - 1] == place;
            let is_scheduled = |place: &&usize| self.is_scheduled[**place];
            pending.start += uses[pending.clone()].iter().take_while(is_scheduled).count();
            pending.end -= uses[pending.clone()].iter().rev().take_while(is_scheduled).count();
            let remaining = &uses[pending.clone()];
            if let &[only] = remaining {
                self.growth[only][class] -= 1;
            }
            if was_last {
                let last_use = remaining.last().map_or(first, |&last| last);
                self.after[last_use..place].iter_mut().for_each(|counts| counts[class] -= 1);
            }
        }
    }
}
