//! The values that a block's instructions read and write. A register that is written twice holds two.

use crate::analysis::lists::Lists;
use crate::analysis::register_set::RegisterSet;
use crate::function::RegMap;
use gpusim_ir::machine::{Class, Instr, Reg};

pub struct Values {
    pub read_by: Lists<usize>,
    pub written_by: Lists<usize>,
    /// By value, in order.
    pub readers: Lists<usize>,
    pub outlives_block: Vec<bool>,
    pub classes: Vec<Class>,
}

impl Values {
    /// `current` is scratch, and is left empty.
    pub fn of(instrs: &[Instr], leaving: RegisterSet, current: &mut RegMap<Option<usize>>) -> Self {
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
            classes: registers.into_iter().map(Reg::class).collect(),
        }
    }

    pub fn is_general(&self, value: usize) -> bool {
        self.classes[value] == Class::General
    }

    pub fn is_needed(&self, value: usize) -> bool {
        self.outlives_block[value] || !self.readers[value].is_empty()
    }
}
