//! How many registers and spill slots hold a value at each place of a finished program.

use super::program::Program;
use gpusim_ir::machine::{Class, Reg};

#[derive(Clone, Copy, Debug, Default)]
pub struct Live {
    pub registers: u32,
    pub spill_words: u32,
}

impl Program {
    /// As each instruction starts, within its own function.
    pub fn live(&self) -> Vec<Live> {
        let general = self.general_registers - self.uniform_registers;
        let first_slot = general.next_multiple_of(64);
        let bit = |reg: Reg| match reg.class() {
            Class::General if reg.number() < general => Some(reg.number()),
            Class::Slot => Some(first_slot + reg.number()),
            _ => None,
        };
        let bits = self.code.iter().flat_map(|emitted| emitted.instr.registers());
        let words = bits.filter_map(bit).max().map_or(0, |last| last + 1).max(first_slot).div_ceil(64).max(1);
        // One more set, for falling off the end.
        let (mut sets, mut set) = (vec![0_u64; words * (self.code.len() + 1)], vec![0; words]);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (pc, emitted) in self.code.iter().enumerate().rev() {
                set.fill(0);
                for next in self.successors(pc as u32) {
                    set.iter_mut().zip(&sets[next as usize * words..]).for_each(|(word, more)| *word |= more);
                }
                let results = emitted.instr.results.iter().copied();
                results.filter_map(bit).for_each(|bit| set[bit / 64] &= !(1 << (bit % 64)));
                emitted.instr.uses().filter_map(bit).for_each(|bit| set[bit / 64] |= 1 << (bit % 64));
                let known = &mut sets[pc * words..][..words];
                has_grown |= *known != *set;
                known.copy_from_slice(&set);
            }
        }
        let count = |words: &[u64]| words.iter().map(|word| word.count_ones()).sum();
        let live = sets.chunks(words).take(self.code.len()).map(|set| set.split_at(first_slot / 64));
        live.map(|(registers, slots)| Live { registers: count(registers), spill_words: count(slots) }).collect()
    }
}
