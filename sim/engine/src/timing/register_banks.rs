//! What reading its operands asks of the register file's banks.

use smallvec::SmallVec;

use crate::trace::{Work, work_of};
use gpusim_arch::config::{Config, Pipe};
use gpusim_compiler::Emitted;
use gpusim_ir::machine::{Class, Instr, Reg};

#[derive(Default)]
pub struct BankReads {
    /// For how much longer the instruction holds its scheduler, whatever came before it.
    pub conflict_cycles: u32,
    /// Where instructions share a window in which to read: the cycles for which it reads each of the two banks. First
    /// after another warp's instruction, and then after its own warp's, which may have left operands at hand.
    pub cycles: [[u8; 2]; 2],
}

impl BankReads {
    pub fn of(Emitted { instr, cost, .. }: &Emitted, pc: usize, previous: Option<&Instr>, config: &Config) -> Self {
        let (file, work) = (&config.registers, work_of(instr));
        let mut read: SmallVec<[Reg; 4]> = instr.sources().filter(|reg| reg.class() == Class::General).collect();
        read.sort_unstable();
        read.dedup();
        let is_at_hand = |reg: Reg| previous.is_some_and(|previous| previous.reads().any(|read| read == reg));
        let in_bank = |bank| read.iter().copied().filter(move |reg| reg.number() % file.banks as usize == bank);
        let cycles = |reads: usize| (reads as u32).div_ceil(file.ports_per_bank);

        if file.read_window_cycles == 1 || file.banks != 2 {
            // An operation on 64-bit values has more cycles in which to read.
            let banks = (0..file.banks as usize).filter(|_| work == Work::Arithmetic);
            let most = banks.map(|bank| in_bank(bank).filter(|&reg| !is_at_hand(reg)).count()).max().unwrap_or(0);
            return BankReads { conflict_cycles: cycles(most).saturating_sub(1), ..BankReads::default() };
        }
        // Other units read their operands later, in cycles that arithmetic leaves free.
        if cost.pipe == Pipe::LoadStore || cost.instructions == 0 || !matches!(work, Work::Arithmetic | Work::Other) {
            return BankReads::default();
        }
        let reads = match &instr.native {
            Some(native) => [[0; 2], native.schedule.reused]
                .map(|reused| [0, 1].map(|bank| in_bank(bank).count().saturating_sub(reused[bank].into()))),
            // The built-in allocator ignores banks, so operands are taken to be spread as evenly as ptxas spreads them.
            None => [read.len(), read.iter().filter(|&&reg| !is_at_hand(reg)).count()]
                .map(|count| [0, 1].map(|bank| (count + (bank + pc) % 2) / 2)),
        };
        BankReads { conflict_cycles: 0, cycles: reads.map(|of_banks| of_banks.map(|reads| cycles(reads) as u8)) }
    }
}
