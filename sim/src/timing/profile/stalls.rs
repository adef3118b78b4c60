//! Warps' cycles, by the instruction that they are charged to and their reason.

use rustc_hash::FxHashMap;

use crate::compile::Pc;
use crate::report::{Stall, StallCycles};

#[derive(Default)]
pub struct Stalls(FxHashMap<(Pc, Stall), u64>);

impl Stalls {
    pub fn charge(&mut self, pc: Pc, reason: Stall, cycles: u64) {
        *self.0.entry((pc, reason)).or_default() += cycles;
    }

    pub fn add(&mut self, other: &Stalls) {
        other.0.iter().for_each(|(&(pc, reason), &cycles)| self.charge(pc, reason, cycles));
    }

    /// For each instruction, and for all.
    pub fn sums(&self, instructions: usize) -> (Vec<StallCycles>, StallCycles) {
        let (mut each, mut all) = (vec![StallCycles::new(); instructions], StallCycles::new());
        for (&(pc, reason), &cycles) in &self.0 {
            each[pc as usize].insert(reason, cycles);
            *all.entry(reason).or_default() += cycles;
        }
        (each, all)
    }
}
