//! All that a trace says of a launch before its warps' steps.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CostClass, Instruction};
use crate::exec::Kernel;
use crate::report::Registers;
use crate::residence::Residence;
use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_arch::rules::{LimitError, register_cap_for};
use gpusim_compiler::instr::Class;
use gpusim_compiler::{Program, debug_build_note, note_of_lacks};
use gpusim_ir::address_map::WINDOW_BYTES;
use gpusim_ir::diagnostic::{Code, Diagnostic};

/// Distinct instructions in one launch.
pub const MAX_INSTRUCTIONS: usize = 250_000;
/// Far beyond any chip, and within what a scoreboard can number.
const MAX_REGISTERS: usize = 8192;
const MAX_OPERANDS: usize = 256;
const MAX_PASSES: u32 = 1 << 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TracedLaunch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub carveout_bytes: Option<u32>,
    pub parameter_bytes: u32,
    pub registers: Registers,
    /// Static and dynamic.
    pub shared_bytes: u32,
    /// It also reaches the shared memory that the chip reserves.
    pub reaches_reserved_shared: bool,
    pub block_bytes: u32,
    /// The local addresses of a thread.
    pub local: Range<u32>,
    /// Those that are in addressable registers.
    pub in_registers: Vec<Range<u64>>,
    /// The words of local memory that are spill slots, the most used first.
    pub spill_words: Vec<u32>,
    /// Each instruction waits for the one before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_debug_build: bool,
    pub code: Vec<Instruction>,
}

impl TracedLaunch {
    pub(crate) fn of(&Kernel { program, launch, residence, config, .. }: &Kernel) -> Self {
        let mut registers = residence.registers.clone();
        registers.shared_spill_bytes = None;
        TracedLaunch {
            kernel: program.name.clone(),
            grid: launch.grid,
            block: launch.block,
            carveout_bytes: launch.carveout_bytes,
            parameter_bytes: program.parameter_bytes,
            registers,
            shared_bytes: residence.source_shared_bytes as u32,
            reaches_reserved_shared: program.reaches_reserved_shared,
            block_bytes: residence.block_bytes as u32,
            local: 0..residence.scratch.end as u32,
            in_registers: residence.in_registers.clone(),
            spill_words: program.spill_words.clone(),
            is_debug_build: program.is_debug_build,
            code: program.code.iter().map(|emitted| Instruction::of(emitted, config)).collect(),
        }
    }

    pub fn shape(&self) -> LaunchShape {
        LaunchShape { carveout_bytes: self.carveout_bytes, ..LaunchShape::new(self.grid, self.block) }
    }

    pub fn warps_per_block(&self) -> u64 {
        self.shape().threads_per_block().div_ceil(32)
    }

    pub fn warps(&self) -> u64 {
        self.shape().blocks().saturating_mul(self.warps_per_block())
    }

    /// Whether it is safe to replay, wherever it came from.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let is_odd = |instruction: &Instruction| {
            let mut registers = instruction.results.iter().chain(&instruction.operands);
            instruction.results.len().max(instruction.operands.len()) > MAX_OPERANDS
                || registers.any(|register| register.reg().number() >= MAX_REGISTERS)
                || matches!(instruction.cost, CostClass::MatrixMultiply { passes: MAX_PASSES.. })
                || instruction.work.reaches_memory() && instruction.cost != CostClass::Memory
        };
        if let Some(place) = self.code.iter().position(is_odd) {
            Err(Code::Trace.error(format!("instruction {place} is none that a chip could have")))
        } else if !(1..=MAX_INSTRUCTIONS).contains(&self.code.len()) {
            Err(Code::Trace.error(format!(
                "the kernel has {} instructions, and a trace holds 1 to {MAX_INSTRUCTIONS}",
                self.code.len()
            )))
        } else if self.code.iter().map(|instruction| u64::from(instruction.instructions)).sum::<u64>() > i32::MAX as u64
            || u64::from(self.local.end) > 2 * WINDOW_BYTES
            || self.spill_words.len() > self.local.len() / 4
            || self.spill_words.iter().any(|&word| word >= self.local.end / 4)
        {
            Err(Code::Trace.error("its code or its local memory is larger than a chip could have"))
        } else {
            Ok(())
        }
    }

    /// A program that is timed as the traced one was.
    pub(crate) fn program(&self, config: &Config) -> Program {
        let code: Vec<_> = self.code.iter().map(|instruction| instruction.emitted(config)).collect();
        let named = code.iter().flat_map(|emitted| emitted.instr.registers());
        let numbers = named.filter(|reg| reg.class() != Class::Predicate).map(|reg| reg.number() + 1);

        let (threads, recorded) =
            (self.shape().threads_per_block().clamp(1, 1 << 16) as u32, self.registers.per_thread);
        let per_thread = recorded.min(register_cap_for(config, threads, 1));
        let warning = format!(
            "a block of {threads} threads with {recorded} registers each does not fit {}; it is replayed with {per_thread}, \
             but with none of the spills that this would take",
            config.name
        );
        let lacks = note_of_lacks(self.code.iter().filter_map(Instruction::needs), config);
        let mut registers = self.registers.clone();
        (registers.per_thread, registers.array_registers) = (per_thread, None);
        Program {
            name: self.kernel.clone(),
            registers,
            static_shared_bytes: self.shared_bytes.into(),
            reaches_reserved_shared: self.reaches_reserved_shared,
            static_block_bytes: self.block_bytes.into(),
            parameter_bytes: self.parameter_bytes,
            local_bytes: self.local.len() as u64,
            spill_words: self.spill_words.clone(),
            is_debug_build: self.is_debug_build,
            general_registers: numbers.max().unwrap_or(0),
            warnings: Vec::from_iter((per_thread < recorded).then(|| Code::Registers.warning(warning))),
            notes: lacks.into_iter().chain(self.is_debug_build.then(debug_build_note)).collect(),
            code,
            ..Program::default()
        }
    }

    /// Gives a launch the arrays in registers that it was traced with, and refuses a chip that lacks what it used.
    pub(crate) fn settle(&self, residence: &mut Residence, config: &Config) -> Result<(), LimitError> {
        if self.block_bytes > 0 && config.proposals.block_memory.is_none() {
            return Err(LimitError::lacks(config, "block memory", "block_memory"));
        }
        if !self.in_registers.is_empty() {
            if config.proposals.addressable_registers.is_none() {
                return Err(LimitError::lacks(config, "arrays in registers", "addressable_registers"));
            }
            residence.in_registers.clone_from(&self.in_registers);
            residence.registers.array_registers = self.registers.array_registers;
        }
        Ok(())
    }
}
