//! Reorders each block that holds too many values at once, so that its live ranges are shorter.
//!
//! It is a greedy list scheduler that works upwards from the block's end. It tries three rules, and a block keeps the order
//! that it had unless one of theirs is better.

use std::collections::BinaryHeap;

use super::dependences::{self, Edge, History};
use super::permute;
use super::values::Values;
use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::spans::{is_in, pressure};
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::machine::Class;

pub fn run(function: &mut Function, config: &Config, registers: usize) {
    let liveness = Liveness::of(function, &Graph::of(function));
    let pressure = pressure(function, &liveness, is_in(Class::General));
    let (mut history, mut current) = (History::new(function), function.per_register(None));
    let mut points = &pressure[..];
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let own = points.split_off(..block.instrs.len()).unwrap_or_default();
        if own.len() <= 2 || own.iter().all(|&live| live <= registers) {
            continue;
        }
        let predecessors = Lists::grouped(own.len(), &dependences::edges(&block.instrs, config, &mut history));
        let values = Values::of(&block.instrs, liveness.live_out(id), &mut current);
        let leaving = liveness.live_out(id).of(Class::General).len();
        let rules = [Rule::FewestValues, Rule::DepthFirst, Rule::InOrder];
        let ordered = rules.map(|rule| values.order(&predecessors, own.len(), rule));
        let orders = [Vec::from_iter(0..own.len())].into_iter().chain(ordered);
        let best = orders.min_by_key(|order| values.excess(order, leaving, registers));
        permute(&mut block.instrs, best.unwrap_or_default());
    }
}

/// Which instruction to take next.
#[derive(Clone, Copy)]
enum Rule {
    /// The one that adds the fewest live values.
    FewestValues,
    /// One that adds none, or else the latest to have become possible. It finishes one expression before the next.
    DepthFirst,
    /// One that adds none, or else the last in the text.
    InOrder,
}

impl Values {
    /// Of two instructions that are as good, the later stays later.
    fn order(&self, predecessors: &Lists<Edge>, count: usize, rule: Rule) -> Vec<usize> {
        let mut is_live = self.outlives_block.clone();
        let mut waiting_for = vec![0_u32; count];
        (0..count).flat_map(|place| &predecessors[place]).for_each(|edge| waiting_for[edge.from()] += 1);
        let entry = |place: usize, is_live: &[bool], time: usize| {
            let freed = self.written_by[place].iter().filter(|&&value| is_live[value]).count();
            let added = self.read_by[place].iter().filter(|&&value| !is_live[value]).count();
            let gain = freed as isize - added as isize;
            match rule {
                Rule::FewestValues => (gain, 0, place),
                Rule::DepthFirst => (gain.clamp(-1, 0), time, place),
                Rule::InOrder => (gain.clamp(-1, 0), 0, place),
            }
        };
        // An instruction's claim only rises, so its newest entry is the first to come out.
        let mut ready: BinaryHeap<_> =
            (0..count).filter(|&place| waiting_for[place] == 0).map(|place| entry(place, &is_live, 0)).collect();
        let (mut order, mut is_placed) = (Vec::with_capacity(count), vec![false; count]);
        while let Some((_, _, place)) = ready.pop() {
            if std::mem::replace(&mut is_placed[place], true) {
                continue;
            }
            order.push(place);
            for &value in &self.read_by[place] {
                if !std::mem::replace(&mut is_live[value], true) {
                    let others = self.readers[value].iter().filter(|&&other| waiting_for[other] == 0);
                    ready.extend(others.map(|&other| entry(other, &is_live, order.len())));
                }
            }
            for earlier in predecessors[place].iter().map(|edge| edge.from()) {
                waiting_for[earlier] -= 1;
                ready.extend((waiting_for[earlier] == 0).then(|| entry(earlier, &is_live, order.len())));
            }
        }
        order.reverse();
        order
    }

    /// By how many general registers an order is over at its worst point, and summed over all points.
    fn excess(&self, order: &[usize], mut live: usize, registers: usize) -> (usize, usize) {
        let mut is_live = self.outlives_block.clone();
        let (mut worst, mut total) = (0, 0);
        for &place in order.iter().rev() {
            let written = self.written_by[place].iter().filter(|&&value| self.is_general(value));
            let excess = (live + written.clone().filter(|&&value| !is_live[value]).count()).saturating_sub(registers);
            (worst, total) = (worst.max(excess), total + excess);
            live -= written.filter(|&&value| is_live[value]).count();
            for &value in &self.read_by[place] {
                live += usize::from(!std::mem::replace(&mut is_live[value], true) && self.is_general(value));
            }
        }
        (worst, total)
    }
}
