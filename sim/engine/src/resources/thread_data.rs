//! Thread data that leaves local memory for room that only the launch shows: in the register file, or in shared memory.

use std::ops::Range;

use super::{LaunchResources, ROW_BYTES};
use gpusim_arch::config::Config;
use gpusim_arch::rules::{LimitError, register_cap_for, unused_shared_bytes};
use gpusim_compiler::Program;
use gpusim_ir::Home;

fn words(range: &Range<u64>) -> u64 {
    range.end.div_ceil(4) - range.start / 4
}

impl LaunchResources {
    /// With which one block still fits.
    fn register_limit(&self, config: &Config, program: &Program) -> u32 {
        register_cap_for(config, self.demand.threads, 1).min(program.register_limit.unwrap_or(u32::MAX))
    }

    /// Takes those that were placed there, and then the others that fit, smallest first.
    pub(super) fn keep_arrays_in_registers(&mut self, config: &Config, program: &Program) {
        if config.proposals.addressable_registers.is_none() {
            return;
        }
        let room = u64::from(self.register_limit(config, program).saturating_sub(self.registers.per_thread));
        let mut arrays = Vec::new();
        for placeable in &mut self.placeables {
            let Some(addressable) = placeable.addressable else { continue };
            let in_frame = addressable.offset.map(u64::from).zip(placeable.bytes);
            let range = in_frame.map_or(self.scratch.clone(), |(start, bytes)| start..start + bytes);
            arrays.push((addressable.is_required, range, placeable));
        }
        arrays.sort_by_key(|(is_required, range, _)| (!is_required, words(range)));
        let mut taken = 0;
        for (is_required, range, placeable) in arrays {
            if is_required || taken + words(&range) <= room {
                taken += words(&range);
                (placeable.home, placeable.why_local) = (Home::Register, None);
                self.registers.stack_bytes =
                    self.registers.stack_bytes.saturating_sub(placeable.bytes.unwrap_or(0) as u32);
                self.local_bytes = self.local_bytes.saturating_sub(range.end - range.start);
                self.in_registers.push(range);
            }
        }
        let taken = u32::try_from(taken).unwrap_or(u32::MAX);
        self.registers.array_registers = Some(taken);
        for registers in
            [&mut self.registers.per_thread, &mut self.registers.without_spills, &mut self.demand.registers]
        {
            *registers = registers.saturating_add(taken);
        }
    }

    pub(super) fn check_array_registers(&self, config: &Config, program: &Program) -> Result<(), LimitError> {
        let (arrays, others) = (self.in_registers.iter().map(words).sum(), program.registers.per_thread);
        let (threads, limit) = (self.demand.threads, self.register_limit(config, program));
        if arrays == 0 || arrays + u64::from(others) <= limit.into() {
            return Ok(());
        }
        Err(LimitError::ArrayRegisters { config: config.name.clone(), arrays, others, threads, limit })
    }

    /// Takes the most used of the kernel's slots that fit, and returns the bytes that they add to a block.
    pub(super) fn spill_to_shared(&mut self, config: &Config, program: &Program, warps: u64) -> u64 {
        if config.proposals.spill_to_shared.is_none() {
            return 0;
        }
        let word_bytes = ROW_BYTES * warps;
        let count = program.spill_words.len().min((unused_shared_bytes(config, &self.demand) / word_bytes) as usize);
        let starts = (self.data_bytes().next_multiple_of(ROW_BYTES)..).step_by(word_bytes as usize);
        for (&word, start) in program.spill_words[..count].iter().zip(starts) {
            self.shared_spills.resize(self.shared_spills.len().max(word as usize + 1), None);
            self.shared_spills[word as usize] = Some(start as u32);
        }
        self.registers.shared_spill_bytes = Some(4 * count as u32);
        self.local_bytes -= 4 * count as u64;
        self.demand.shared_bytes += count as u64 * word_bytes;
        count as u64 * word_bytes
    }
}
