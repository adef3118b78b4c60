//! Which registers of a class are in use at the same points, and which would like the same colour or bank.
//!
//! It keeps the points, 64 to a word, rather than the pairs of registers, which are far more under high pressure.

use std::ops::Range;

use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::visit_spans;
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Class, Operation, Reg};

#[derive(Clone, Copy)]
pub struct Points {
    pub word: usize,
    pub bits: u64,
}

impl Points {
    /// The later words come first.
    pub fn of(span: Range<usize>) -> impl Iterator<Item = Points> {
        (span.start / 64..span.end.div_ceil(64)).rev().map(move |word| {
            let (before, after) = (span.start.saturating_sub(64 * word), (64 * word + 64).saturating_sub(span.end));
            Points { word, bits: (u64::MAX << before) & (u64::MAX >> after) }
        })
    }
}

/// The lists are by register number.
pub struct Interference {
    /// In the order of their first definitions.
    pub nodes: Vec<Reg>,
    pub points: Lists<Points>,
    pub words: usize,
    pub crosses_call: RegMap<bool>,
    /// The other sides of its copies, whose colour would remove them.
    pub partners: Lists<Reg>,
    /// Sets of operands that should not all be in one bank.
    pub read_with: Lists<[Reg; 2]>,
    pub peak: usize,
}

impl Interference {
    /// `peak` is the most registers of the class that are in use at once.
    pub fn of(function: &Function, graph: &Graph, liveness: &Liveness, class: Class, peak: usize) -> Self {
        let (mut nodes, mut partners, mut read_with) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = function.per_register(false);
        for &block in &graph.order {
            let instrs = &function.blocks[block].instrs;
            let defined = instrs.iter().flat_map(|instr| &instr.results);
            nodes.extend(defined.filter(|&&reg| reg.class() == class && !std::mem::replace(&mut seen[reg], true)));
            for instr in instrs.iter().rev() {
                if let Some((to, from)) = instr.as_register_copy() {
                    partners.extend([(to.number(), from), (from.number(), to)]);
                }
                let mut general = instr.reads().filter(|reg| reg.class() == Class::General);
                if class == Class::General
                    && let [Some(a), Some(b), Some(c), None] = std::array::from_fn(|_| general.next())
                {
                    read_with.extend([(a.number(), [b, c]), (b.number(), [a, c]), (c.number(), [a, b])]);
                }
            }
        }

        let words = function.len().div_ceil(64);
        let mut calls = vec![0_u64; words];
        for (point, _) in function.instrs().enumerate().filter(|(_, instr)| matches!(instr.op, Operation::Call(_))) {
            calls[point / 64] |= 1 << (point % 64);
        }
        let points = points(function, liveness, class);
        let mut crosses_call = function.per_register(false);
        for &reg in &nodes {
            crosses_call[reg] = points[reg.number()].iter().any(|points| calls[points.word] & points.bits != 0);
        }
        let count = function.registers.len();
        let (partners, read_with) = (Lists::grouped(count, &partners), Lists::grouped(count, &read_with));
        Interference { nodes, points, words, crosses_call, partners, read_with, peak }
    }

    /// Maximum cardinality search: next comes the node with the most neighbours already taken.
    pub fn most_constrained_first(&self, function: &Function) -> Vec<Reg> {
        let mut untaken_in_word = vec![Vec::new(); self.words];
        let mut by_number = self.nodes.clone();
        by_number.sort_unstable();
        for reg in by_number {
            self.points[reg.number()].iter().for_each(|points| untaken_in_word[points.word].push((reg, points.bits)));
        }
        let mut taken_neighbors = function.per_register(Some(0));
        let mut counted_for = function.per_register(None);
        let mut buckets = vec![self.nodes.iter().rev().copied().collect::<Vec<_>>()];
        let (mut order, mut neighbors) = (Vec::with_capacity(self.nodes.len()), Vec::new());
        while let Some(level) = buckets.len().checked_sub(1) {
            let Some(reg) = buckets[level].pop() else {
                buckets.pop();
                continue;
            };
            if taken_neighbors[reg].take_if(|count| *count == level).is_none() {
                continue;
            }
            order.push(reg);
            for points in &self.points[reg.number()] {
                untaken_in_word[points.word].retain(|&(other, bits)| {
                    if bits & points.bits != 0 && counted_for[other].replace(reg) != Some(reg) {
                        neighbors.push(other);
                    }
                    other != reg
                });
            }
            neighbors.sort();
            for neighbor in neighbors.drain(..) {
                if let Some(count) = &mut taken_neighbors[neighbor] {
                    *count += 1;
                    buckets.resize_with(buckets.len().max(*count + 1), Vec::new);
                    buckets[*count].push(neighbor);
                }
            }
        }
        order
    }
}

pub fn points(function: &Function, liveness: &Liveness, class: Class) -> Lists<Points> {
    let mut found: Vec<(usize, Points)> = Vec::new();
    let mut latest = function.per_register(None::<usize>);
    visit_spans(function, liveness, |reg, span| {
        if reg.class() != class {
            return;
        }
        for Points { word, bits } in Points::of(span) {
            match latest[reg].map(|index| &mut found[index].1).filter(|points| points.word == word) {
                Some(points) => points.bits |= bits,
                None => {
                    latest[reg] = Some(found.len());
                    found.push((reg.number(), Points { word, bits }));
                }
            }
        }
    });
    Lists::grouped(function.registers.len(), &found)
}
