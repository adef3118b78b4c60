//! Gives each virtual register of a class a physical one that no value live at the same time has.

use super::interference::{Interference, Points};
use crate::function::{Function, RegMap};
use gpusim_arch::config::RegisterFile;
use gpusim_ir::machine::{Class, Reg};

pub struct Coloring {
    pub colors: RegMap<usize>,
    pub count: usize,
}

pub const NONE: usize = usize::MAX;
/// The second order visits every pair of neighbours, so it is not tried where there may be more than this.
const MAX_SEARCHED_PAIRS: usize = 1 << 22;

/// For each word of points, those at which each colour is taken.
pub struct Occupied(Vec<Vec<u64>>);

impl Occupied {
    pub fn new(words: usize) -> Self {
        Occupied(vec![Vec::new(); words])
    }

    /// Leaves a colour's entry in `taken` non-zero if it is taken at any of the points.
    pub fn look_up(&self, points: impl Iterator<Item = Points>, taken: &mut [u64]) {
        taken.fill(0);
        for points in points {
            taken.iter_mut().zip(&self.0[points.word]).for_each(|(taken, occupied)| *taken |= occupied & points.bits);
        }
    }

    pub fn take(&mut self, points: impl Iterator<Item = Points>, color: usize) {
        for points in points {
            let colors = &mut self.0[points.word];
            colors.resize(colors.len().max(color + 1), 0);
            colors[color] |= points.bits;
        }
    }
}

impl Interference {
    /// Values that cross a call get colours from `scratch` on.
    pub fn color(&self, function: &Function, scratch: usize, file: &RegisterFile) -> Coloring {
        let mut in_text_order = self.nodes.clone();
        in_text_order.sort_by_key(|&reg| !self.crosses_call[reg]);
        // Text order needs the fewest colours for straight-line code; around loops it may not.
        let first = self.color_in_order(function, &in_text_order, scratch, file);
        if first.count <= self.peak || self.nodes.len() * self.peak > MAX_SEARCHED_PAIRS {
            return first;
        }
        let mut constrained_first = self.most_constrained_first(function);
        constrained_first.sort_by_key(|&reg| !self.crosses_call[reg]);
        let second = self.color_in_order(function, &constrained_first, scratch, file);
        if second.count < first.count { second } else { first }
    }

    fn color_in_order(&self, function: &Function, order: &[Reg], scratch: usize, file: &RegisterFile) -> Coloring {
        let mut coloring = Coloring { colors: function.per_register(NONE), count: 0 };
        let (mut occupied, mut taken) = (Occupied::new(self.words), Vec::new());
        for &reg in order {
            let colors = &coloring.colors;
            taken.resize(coloring.count.max(scratch).max(self.peak) + 1, 0);
            occupied.look_up(self.points[reg.number()].iter().copied(), &mut taken);
            let lowest = if self.crosses_call[reg] { scratch } else { 0 };
            let is_free = |&color: &usize| (lowest..taken.len()).contains(&color) && taken[color] == 0;
            let mut free = (lowest..).filter(is_free);
            let first_free = free.next().unwrap_or(lowest);
            // A preference must not cost a register, nor one that a callee has to save.
            let affordable = if first_free < scratch { scratch.min(self.peak) } else { self.peak.max(coloring.count) };
            let of_partner = self.partners[reg.number()]
                .iter()
                .map(|&partner| colors[partner])
                .find(|color| *color < affordable && is_free(color));
            let read_with = &self.read_with[reg.number()];
            let in_best_bank = || {
                (first_free..affordable)
                    .filter(is_free)
                    .take(if read_with.is_empty() { 1 } else { 2 * file.banks as usize })
                    .min_by_key(|&color| bank_conflicts(read_with, color, &coloring, file))
            };
            let color = of_partner.or_else(in_best_bank).unwrap_or(first_free);
            occupied.take(self.points[reg.number()].iter().copied(), color);
            coloring.colors[reg] = color;
            coloring.count = coloring.count.max(color + 1);
        }
        coloring
    }
}

/// How many of the instructions that read a register would find too many of their operands in the bank of `color`.
fn bank_conflicts(read_with: &[[Reg; 2]], color: usize, coloring: &Coloring, file: &RegisterFile) -> usize {
    let bank = |color: usize| (color != NONE).then(|| color % file.banks as usize);
    let in_bank = |others: &[Reg; 2]| others.iter().filter(|&&reg| bank(coloring.colors[reg]) == bank(color)).count();
    read_with.iter().filter(|others| in_bank(others) >= file.ports_per_bank as usize).count()
}

/// One colour each, for when so many are live at once that sharing would take too long.
pub fn color_apart(function: &Function, class: Class) -> Coloring {
    let mut coloring = Coloring { colors: function.per_register(NONE), count: 0 };
    for &reg in function.instrs().flat_map(|instr| &instr.results).filter(|reg| reg.class() == class) {
        if coloring.colors[reg] == NONE {
            coloring.colors[reg] = coloring.count;
            coloring.count += 1;
        }
    }
    coloring
}
