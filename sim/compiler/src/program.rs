//! A compiled kernel, with every function that it calls.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::place::summary::Placeable;
use super::{CompiledBy, Demangler, MIN_FRAME_BYTES, Request};
use gpusim_arch::Registers;
use gpusim_arch::config::Cost;
use gpusim_ir::Region;
use gpusim_ir::SourcePlace;
use gpusim_ir::diagnostic::Diagnostic;
use gpusim_ir::machine::{ConstantBank, Control, Effect, Instr, Operation, Origin, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{AsyncOp, BulkRoute, LaunchBounds, SourceLine, Space, Special};

/// An index into [`Program::code`].
pub type Pc = u32;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub registers: Registers,
    pub static_shared_bytes: u64,
    pub static_block_bytes: u64,
    pub parameter_bytes: u32,
    /// Per thread: the kernel's frame, and room for those of the functions that it calls.
    pub local_bytes: u64,
    /// With recursion or `alloca`, the local address from which the stack's limit counts.
    pub stack_start: Option<u64>,
    pub notes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub requests: Vec<Request>,
    /// Before a launch has kept any in addressable registers.
    pub placeables: Vec<Placeable>,

    pub name: String,
    /// `None` for a trace's.
    pub compiler: Option<CompiledBy>,
    /// Present if the code is NVIDIA's.
    pub assembled: Option<Assembled>,
    pub demangler: Demangler,
    pub bounds: LaunchBounds,
    pub reaches_reserved_shared: bool,
    /// The built-in compiler has put each block's rank in its own shared addresses.
    pub has_ranked_addresses: bool,
    /// Each of its instructions waits for the one before.
    pub is_debug_build: bool,
    /// The static shared memory that the assembler's limit applies to.
    pub limited_shared_bytes: u64,
    /// The kernel starts at 0.
    pub code: Vec<Emitted>,
    /// The kernel first.
    pub routines: Vec<Routine>,
    /// Physical general registers in use, and uniform ones after them.
    pub general_registers: usize,
    pub uniform_registers: usize,
    pub parameters: Vec<Region>,
    /// By parameter: the space that its `.ptr` names.
    pub pointee_spaces: Vec<Option<Space>>,
    pub shared_variables: Vec<Region>,
    pub block_variables: Vec<Region>,
    pub areas: Vec<Area>,
    /// What a flag or the kernel's bounds allow a thread, arrays in addressable registers included.
    pub register_limit: Option<u32>,
    /// The words of the kernel's frame that are spill slots, the most used first.
    pub spill_words: Vec<u32>,
    pub source_files: BTreeMap<u32, String>,
    /// The files of a linked module.
    pub parts: gpusim_ir::Parts,
    /// Why the trap on each of these lines stands there.
    pub unsupported: BTreeMap<u32, String>,
}

/// What NVIDIA's code needs beyond the built-in compiler's. Its stack grows down from the end of local memory, and it
/// keeps the stack pointer itself, so each routine may reach all of that memory.
#[derive(Clone, Debug)]
pub struct Assembled {
    /// These four are as in [`Assembly`](gpusim_ir::machine::Assembly).
    pub literals: Vec<u8>,
    pub constant_bank: Option<ConstantBank>,
    pub shared_origin: u32,
    pub array_bytes: u32,
    /// The kernel's local variables, from the lowest address of its frame.
    pub variables: Vec<Region>,
    /// The heads of the loops that yield or sleep, in order.
    pub yielding_loops: Vec<Pc>,
}

/// Memory whose size only the launch settles. It follows the variables of its space.
#[derive(Clone, Debug)]
pub struct Area {
    /// `None` if the kernel never names it.
    pub name: Option<String>,
    pub space: Space,
    pub size: AreaSize,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AreaSize {
    /// What the launch asks for in that space, wherever the area now is.
    Shared,
    Block,
    Local,
    /// Thread data that has moved to the block's memory, perhaps ending in the launch's local memory.
    Records {
        fixed_bytes: u64,
        has_scratch: bool,
    },
}

impl Program {
    pub(crate) fn mark_indirect_targets(&mut self) {
        let is_switch = |emitted: &&Emitted| {
            matches!(emitted.instr.op, Operation::Switch | Operation::Control(Control::BranchIndirect { .. }))
        };
        let mut targets = Vec::from_iter(self.code.iter().filter(is_switch).flat_map(|switch| switch.targets.clone()));
        if self.code.iter().any(|emitted| emitted.instr.op.is_call() && emitted.targets.is_empty()) {
            targets
                .extend(self.routines.iter().filter(|routine| routine.address.is_some()).map(|routine| routine.entry));
        }
        targets.into_iter().for_each(|pc| self.code[pc as usize].is_indirect_target = true);
    }

    /// Whether it has any store or atomic.
    pub fn can_store(&self) -> bool {
        use gpusim_ir::machine::Operation::{Atomic, Store};
        let stores =
            |op| matches!(op, Operation::Async(AsyncOp::Bulk(copy)) if copy.route == BulkRoute::SharedToGlobal);
        self.code.iter().any(|emitted| matches!(emitted.instr.op, Store(_) | Atomic(..)) || stores(emitted.instr.op))
    }

    pub fn uses_heap(&self) -> bool {
        use gpusim_ir::machine::Operation::{Free, Malloc};
        self.code.iter().any(|emitted| matches!(emitted.instr.op, Malloc | Free))
    }

    /// Gives a thread this much for recursion and `alloca`, if it has either.
    pub fn set_stack_bytes(&mut self, bytes: u32) {
        let stack_end = self.stack_start.map_or(0, |start| start + u64::from(bytes));
        self.local_bytes = one_frame_each(&self.routines).max(stack_end);
        if let Some(assembled) = &self.assembled {
            self.local_bytes = self.local_bytes.next_multiple_of(MIN_FRAME_BYTES.into());
            let frame = self.local_bytes - u64::from(self.routines[0].frame_bytes);
            let in_frame = |region: &Region| Region::new(&region.name, frame + region.address, region.bytes);
            self.routines[0].variables = assembled.variables.iter().map(in_frame).collect();
            self.routines.iter_mut().for_each(|routine| routine.array_bytes = self.local_bytes as u32);
        }
    }

    /// How far into its frame an instruction may reach. Spill slots lie beyond that for all but spill code.
    pub fn reachable_frame_bytes(&self, emitted: &Emitted) -> u32 {
        let routine = &self.routines[emitted.routine];
        match &self.assembled {
            Some(assembled) if emitted.routine == 0 && emitted.instr.origin == Origin::Source => {
                routine.array_bytes - routine.frame_bytes + assembled.array_bytes
            }
            _ => routine.array_bytes,
        }
    }

    /// Whether lanes that wait for those at this loop's end may go on without them. Anywhere but in a loop that yields,
    /// the assembler counts on their meeting.
    pub fn lets_lanes_go(&self, latch: &Emitted) -> bool {
        let yields = |assembled: &Assembled| {
            latch.targets.iter().any(|header| assembled.yielding_loops.binary_search(header).is_ok())
        };
        self.assembled.as_ref().is_none_or(yields)
    }

    /// What the code takes for the address of the first byte of shared memory.
    pub fn shared_origin(&self) -> u32 {
        self.assembled.as_ref().map_or(0, |assembled| assembled.shared_origin)
    }

    /// The device's address for one that the code has in constant memory, or among generic addresses.
    pub fn constant_on_device(&self, space: Space, address: u64) -> Option<u64> {
        let bank = self.assembled.as_ref()?.constant_bank.as_ref()?;
        bank.on_device(if space == Space::Const { address } else { address.checked_sub(bank.origin)? })
    }

    pub fn uses_dynamic_shared(&self) -> bool {
        self.areas.iter().any(|area| area.size == AreaSize::Shared && area.name.is_some())
    }

    pub fn source_place(&self, SourceLine { file, line }: SourceLine) -> Option<SourcePlace> {
        Some(SourcePlace::new(self.source_files.get(&file)?, line))
    }

    pub fn reads(&self, special: Special) -> bool {
        self.code.iter().any(|emitted| emitted.instr.operands.contains(&Value::LaunchConstant(special)))
    }

    pub fn reads_a_clock(&self) -> bool {
        let is_clock = |op: Operation| matches!(op, Operation::ReadSpecial(_)) && op.effect() == Effect::Ordered;
        self.code.iter().any(|emitted| is_clock(emitted.instr.op))
    }

    /// Where control can go next, within a function: a call leads to the instruction after it.
    pub fn successors(&self, pc: Pc) -> impl Iterator<Item = Pc> {
        let Emitted { instr, targets, .. } = &self.code[pc as usize];
        let targets = if instr.op.is_call() { &[] } else { &targets[..] };
        targets.iter().copied().chain(instr.may_fall_through().then_some(pc + 1))
    }
}

#[derive(Clone, Debug)]
pub struct Routine {
    pub name: String,
    /// What a pointer to it holds; `None` unless a call through a pointer may reach it.
    pub address: Option<u64>,
    pub entry: Pc,
    pub variables: Vec<Region>,
    /// The frame holds the variables in this many bytes, then the slots.
    pub array_bytes: u32,
    pub frame_bytes: u32,
}

/// An instruction in physical registers, in its final place.
#[derive(Clone, Debug)]
pub struct Emitted {
    pub instr: Instr,
    pub class: CostClass,
    pub cost: Cost,
    /// An index into [`Program::routines`].
    pub routine: usize,
    /// Where a jump, a switch or a direct call goes.
    pub targets: SmallVec<[Pc; 1]>,
    /// Where lanes that part here meet again.
    pub reconvergence_point: Option<Pc>,
    /// One of its targets is the header of a loop that it is in.
    pub closes_loop: bool,
    /// It closes a loop that may be waiting for another thread.
    pub polls: bool,
    /// A branch or a call through a register may lead here.
    pub is_indirect_target: bool,
}

/// All that the frames take with no recursion, as no function then has two at once.
pub(crate) fn one_frame_each(routines: &[Routine]) -> u64 {
    routines.iter().map(|routine| u64::from(routine.frame_bytes)).sum()
}
