//! A kernel as NVIDIA's assembler left it.

use serde::{Deserialize, Serialize};

use super::{ConstantBank, Instr};
use crate::Region;
use crate::trace::CostClass;

/// An instruction's address is its place in the code times this.
pub const INSTRUCTION_BYTES: u32 = 16;
/// Those of each warp.
pub const DEPENDENCE_COUNTERS: u8 = 6;

/// A kernel, with all that it calls, in physical registers.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    /// Each with the places that it may branch to or call. The kernel starts at 0.
    pub code: Vec<(Instr, Vec<u32>)>,
    /// In the order of the code, the kernel first.
    pub routines: Vec<AssembledRoutine>,
    /// What the chip gives each thread.
    pub registers_per_thread: u32,
    /// The general registers that the code names. Uniform ones are numbered after them, convergence barriers included.
    pub general_registers: usize,
    pub uniform_registers: usize,
    pub parameters: Vec<Region>,
    pub parameter_bytes: u32,
    /// Tables that the assembler made, as for jumps. They follow the parameters, from the next multiple of 16 bytes.
    pub literals: Vec<u8>,
    /// `None` where the code has the device's addresses for its constants.
    pub constant_bank: Option<ConstantBank>,
    pub static_shared_bytes: u64,
    /// Its shared variables lie in the order in which the PTX declares them.
    pub keeps_shared_order: bool,
    /// What the code takes for the address of the block's first byte of shared memory. Its accesses allow for that.
    pub shared_origin: u32,
    /// How much of the kernel's frame, from its lowest address, lies below its spill slots.
    pub array_bytes: u32,
    /// It has recursion, a call through a pointer, or `alloca`.
    pub has_unbounded_stack: bool,
}

#[derive(Clone, Debug)]
pub struct AssembledRoutine {
    pub name: String,
    pub entry: u32,
    pub frame_bytes: u32,
    /// What a pointer to it holds, if it is one of the module's functions.
    pub address: Option<u64>,
}

/// What the assembler says of one instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Native {
    /// As the disassembler prints it.
    pub text: String,
    pub class: CostClass,
    pub schedule: Schedule,
}

impl Native {
    /// Its opcode and modifiers, such as `IMAD.WIDE.U32`.
    pub fn form(&self) -> &str {
        self.text.split([' ', ';']).find(|word| !word.is_empty() && !word.starts_with('@')).unwrap_or_default()
    }
}

/// How an instruction is kept apart from those that depend on it. A result with a fixed latency is covered by stall
/// counts. Any other raises one of the warp's six dependence counters until it is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The least cycles before the warp's next instruction.
    pub stall_cycles: u8,
    /// The counter that it raises until its results are written.
    pub write_counter: Option<u8>,
    /// The counter that it raises until its operands are read.
    pub read_counter: Option<u8>,
    /// A bit for each counter that must be 0 before it issues.
    pub awaited_counters: u8,
    /// The scheduler is to go on with another warp, if one is ready.
    #[serde(default)]
    pub yields: bool,
    /// How many of its even and of its odd registers the reuse cache holds, if the warp has kept its scheduler.
    #[serde(default)]
    pub reused: [u8; 2],
}

impl Schedule {
    pub fn awaited(self) -> impl Iterator<Item = u8> {
        (0..DEPENDENCE_COUNTERS).filter(move |counter| self.awaited_counters >> counter & 1 != 0)
    }
}
