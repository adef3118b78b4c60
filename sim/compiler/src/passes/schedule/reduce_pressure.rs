//! Reorders each block that holds too many values at once, so that its live ranges are shorter.
//!
//! It is a greedy list scheduler that works upwards from the block's end, taking next the instruction that adds the
//! fewest live values. A block keeps the order that it had unless the new one is better.

use std::collections::BinaryHeap;

use super::dependences::{self, History};
use super::permute;
use crate::analysis::graph::Graph;
use crate::analysis::lists::Lists;
use crate::analysis::liveness::Liveness;
use crate::analysis::register_set::RegisterSet;
use crate::analysis::spans::{is_in, pressure};
use crate::function::{Function, RegMap};
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Class, Instr, Reg};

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
        let successors = dependences::successors(&block.instrs, config, &mut history);
        let edges = successors.iter().enumerate().flat_map(|(from, own)| own.iter().map(move |edge| (edge.to(), from)));
        let edges: Vec<_> = edges.collect();
        let predecessors = Lists::grouped(own.len(), &edges);
        let values = Values::of(&block.instrs, liveness.live_out(id), &mut current);
        let (old, new) = (Vec::from_iter(0..own.len()), values.order(&predecessors, own.len()));
        let leaving = liveness.live_out(id).of(Class::General).len();
        if values.excess(&new, leaving, registers) < values.excess(&old, leaving, registers) {
            permute(&mut block.instrs, new);
        }
    }
}

/// The values that a block's instructions read and write. A register that is written twice holds two.
struct Values {
    read_by: Lists<usize>,
    written_by: Lists<usize>,
    readers: Lists<usize>,
    outlives_block: Vec<bool>,
    is_general: Vec<bool>,
}

impl Values {
    /// `current` is scratch, and is left empty.
    fn of(instrs: &[Instr], leaving: RegisterSet, current: &mut RegMap<Option<usize>>) -> Self {
        let (mut registers, mut reads, mut writes) = (Vec::<Reg>::new(), Vec::new(), Vec::new());
        for (place, instr) in instrs.iter().enumerate() {
            let first = reads.len();
            for reg in instr.uses() {
                let value = *current[reg].get_or_insert(registers.len());
                registers.extend((value == registers.len()).then_some(reg));
                reads.extend((!reads[first..].contains(&(place, value))).then_some((place, value)));
            }
            for &reg in &instr.results {
                current[reg] = Some(registers.len());
                writes.push((place, registers.len()));
                registers.push(reg);
            }
        }
        let mut outlives_block = vec![false; registers.len()];
        for &reg in &registers {
            current[reg].take().into_iter().for_each(|last| outlives_block[last] = leaving.contains(reg));
        }
        let readers: Vec<_> = reads.iter().map(|&(place, value)| (value, place)).collect();
        Values {
            read_by: Lists::grouped(instrs.len(), &reads),
            written_by: Lists::grouped(instrs.len(), &writes),
            readers: Lists::grouped(registers.len(), &readers),
            outlives_block,
            is_general: registers.into_iter().map(is_in(Class::General)).collect(),
        }
    }

    /// Of two instructions that add as much, the later stays later.
    fn order(&self, predecessors: &Lists<usize>, count: usize) -> Vec<usize> {
        let mut is_live = self.outlives_block.clone();
        let mut waiting_for = vec![0_u32; count];
        (0..count).flat_map(|place| &predecessors[place]).for_each(|&earlier| waiting_for[earlier] += 1);
        let entry = |place: usize, is_live: &[bool]| {
            let freed = self.written_by[place].iter().filter(|&&value| is_live[value]).count();
            let added = self.read_by[place].iter().filter(|&&value| !is_live[value]).count();
            (freed as isize - added as isize, place)
        };
        // An instruction's claim only rises, so its newest entry is the first to come out.
        let mut ready: BinaryHeap<_> =
            (0..count).filter(|&place| waiting_for[place] == 0).map(|place| entry(place, &is_live)).collect();
        let (mut order, mut is_placed) = (Vec::with_capacity(count), vec![false; count]);
        while let Some((_, place)) = ready.pop() {
            if std::mem::replace(&mut is_placed[place], true) {
                continue;
            }
            order.push(place);
            for &value in &self.read_by[place] {
                if !std::mem::replace(&mut is_live[value], true) {
                    let others = self.readers[value].iter().filter(|&&other| waiting_for[other] == 0);
                    ready.extend(others.map(|&other| entry(other, &is_live)));
                }
            }
            for &earlier in &predecessors[place] {
                waiting_for[earlier] -= 1;
                ready.extend((waiting_for[earlier] == 0).then(|| entry(earlier, &is_live)));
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
            let written = self.written_by[place].iter().filter(|&&value| self.is_general[value]);
            let excess = (live + written.clone().filter(|&&value| !is_live[value]).count()).saturating_sub(registers);
            (worst, total) = (worst.max(excess), total + excess);
            live -= written.filter(|&&value| is_live[value]).count();
            for &value in &self.read_by[place] {
                live += usize::from(!std::mem::replace(&mut is_live[value], true) && self.is_general[value]);
            }
        }
        (worst, total)
    }
}
