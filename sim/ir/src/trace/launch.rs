//! All that a trace says of a launch before its warps' steps.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CostClass, Instruction, Register, Work};
use crate::Registers;
use crate::address_map::{RESERVED_SHARED_ALIGN, RESERVED_SHARED_BYTES, WINDOW_BYTES};
use crate::diagnostic::{Code, Diagnostic};
use crate::machine::DEPENDENCE_COUNTERS;

/// Distinct instructions in one launch.
pub const MAX_INSTRUCTIONS: usize = 250_000;
/// Far beyond any chip, and within what a scoreboard can number.
const MAX_REGISTERS: u16 = 8192;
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
    pub code: Vec<Instruction>,
}

impl TracedLaunch {
    pub fn blocks(&self) -> u64 {
        product(self.grid)
    }

    pub fn cluster_blocks(&self) -> u64 {
        self.cluster.map_or(1, product)
    }

    pub fn reachable_shared_bytes(&self) -> u64 {
        let own = u64::from(self.shared_bytes);
        if self.reaches_reserved_shared {
            own.next_multiple_of(RESERVED_SHARED_ALIGN) + RESERVED_SHARED_BYTES
        } else {
            own
        }
    }

    pub fn warps_per_block(&self) -> u64 {
        product(self.block).div_ceil(32)
    }

    pub fn warps(&self) -> u64 {
        self.blocks().saturating_mul(self.warps_per_block())
    }

    /// Whether it is safe to replay, wherever it came from.
    pub fn check(&self) -> Result<(), Diagnostic> {
        let is_odd = |instruction: &Instruction| {
            let mut registers = instruction.results.iter().chain(&instruction.operands);
            instruction.results.len().max(instruction.operands.len()) > MAX_OPERANDS
                || registers.any(|register| {
                    matches!(register, Register::General(MAX_REGISTERS..) | Register::Uniform(MAX_REGISTERS..))
                })
                || instruction.schedule.is_some_and(|schedule| schedule.write_counter >= Some(DEPENDENCE_COUNTERS))
                || matches!(instruction.cost, CostClass::MatrixMultiply { passes: MAX_PASSES.. })
                || matches!(instruction.work, Work::Product(product) if product.passes >= MAX_PASSES)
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
}

fn product(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}
