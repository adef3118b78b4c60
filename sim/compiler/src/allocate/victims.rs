//! Chooses the values that give up their registers, as ptxas does: those with the fewest accesses for the crowded code
//! that they live through. A tuple goes as a whole.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::interference::{Points, points};
use crate::analysis::liveness::Liveness;
use crate::analysis::tuples::{Tuple, led_by, tuples};
use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Class, Reg};

/// Of a store to a value's home, against a load. It is fitted to ptxas 13.0.
const STORE_COST: f64 = 2.0;
/// Choosing takes time for each register too many at each point. Past this, nearly every value goes anyway.
const MAX_EXCESS: usize = 512;

/// The points at which too many registers are still in use.
struct Crowding {
    /// By point.
    excess: Vec<usize>,
    /// A bit for each point that has any.
    words: Vec<u64>,
}

impl Crowding {
    fn new(excess: Vec<usize>) -> Self {
        let word = |points: &[usize]| points.iter().rev().fold(0, |bits, &excess| bits << 1 | u64::from(excess > 0));
        Crowding { words: excess.chunks(64).map(word).collect(), excess }
    }

    fn count(&self, points: impl Iterator<Item = Points>) -> u32 {
        points.map(|points| (points.bits & self.words[points.word]).count_ones()).sum()
    }

    fn relieve(&mut self, Points { word, bits }: Points) {
        let mut left = bits & self.words[word];
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            left &= left - 1;
            self.excess[64 * word + bit] -= 1;
            self.words[word] &= !(u64::from(self.excess[64 * word + bit] == 0) << bit);
        }
    }
}

/// `weights` is by block, and `excess` by point.
pub fn choose(
    function: &Function,
    liveness: &Liveness,
    weights: &[f64],
    class: Class,
    excess: Vec<usize>,
) -> RegMap<bool> {
    if excess.iter().any(|&excess| excess > MAX_EXCESS) {
        return function.per_register(false);
    }
    let lives = points(function, liveness, class);
    let (mut costs, mut defined) = (function.per_register(0.0), Vec::new());
    // A result takes a register as it is written, wherever it is kept afterwards.
    let mut written = vec![Vec::new(); function.registers.len()];
    let weighted = function
        .blocks
        .iter()
        .zip(weights)
        .flat_map(|(block, &weight)| block.instrs.iter().map(move |instr| (instr, weight)));
    for (point, (instr, weight)) in weighted.enumerate() {
        instr.uses().for_each(|reg| costs[reg] += weight);
        for &reg in instr.results.iter().filter(|reg| reg.class() == class) {
            costs[reg] += STORE_COST * weight;
            defined.extend(written[reg.number()].is_empty().then_some(reg));
            written[reg.number()].push(point);
        }
    }
    let freed_by = |reg: &Reg| {
        let written = &written[reg.number()];
        lives[reg.number()].iter().map(|&Points { word, bits }| {
            let in_word = written[written.partition_point(|&point| point < 64 * word)..].iter();
            let in_word = in_word.take_while(|&&point| point / 64 == word);
            Points { word, bits: in_word.fold(bits, |bits, point| bits & !(1 << (point % 64))) }
        })
    };
    // As the bits of a positive float, which are in its order.
    let merit = |members: &[Reg], crowding: &Crowding| {
        let cost: f64 = members.iter().map(|&reg| costs[reg]).sum();
        (f64::from(crowding.count(members.iter().flat_map(freed_by))) / cost).to_bits()
    };

    let (mut crowding, tuples) = (Crowding::new(excess), tuples(function));
    let unpinned = |mut members: Tuple| {
        members.retain(|reg| !function.registers[*reg].is_pinned());
        (!members.is_empty()).then_some(members)
    };
    let entry = |members: Tuple, crowding: &Crowding| {
        Some(merit(&members, crowding)).filter(|&merit| merit > 0).map(|merit| (merit, Reverse(members)))
    };
    let mut candidates: BinaryHeap<_> = defined
        .into_iter()
        .filter_map(|reg| unpinned(led_by(&tuples, reg)?))
        .filter_map(|members| entry(members, &crowding))
        .collect();
    let mut is_victim = function.per_register(false);
    // A merit only falls, so one that still holds is the highest.
    while let Some((earlier, Reverse(members))) = candidates.pop() {
        match entry(members, &crowding) {
            Some((merit, Reverse(members))) if merit == earlier => {
                members.iter().flat_map(freed_by).for_each(|points| crowding.relieve(points));
                members.into_iter().for_each(|reg| is_victim[reg] = true);
            }
            lowered => candidates.extend(lowered),
        }
    }
    is_victim
}
