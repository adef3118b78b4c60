//! Makes a program of what NVIDIA's assembler left.
//!
//! The machine code has lost what the source knew, such as its variables. The built-in compiler's program of the same
//! kernel has that, and the two are tied together by their PTX lines.

mod loops;
mod variables;

use self::loops::mark_loops;
use self::variables::Variables;
use super::cost::heap_note;
use super::link::source_files;
use super::program::{Assembled, Emitted, Program, Routine};
use super::{Backend, CompiledBy, cost_class, cost_of};
use gpusim_arch::config::{Config, Cost};
use gpusim_ir::Module;
use gpusim_ir::Special;
use gpusim_ir::machine::{Assembly, Instr, Operation, Origin};

/// What the code itself does not show.
pub struct AssemblerSays {
    pub version: String,
    /// Of the kernel's spill stores and loads.
    pub spill_bytes: Option<[u32; 2]>,
    /// What the kernel takes with no cap, if it spills and that is known.
    pub registers_without_spills: Option<u32>,
}

/// `builtin` is the same kernel from [`compile`](crate::compile). For a cubin with no PTX, that is a kernel with the same
/// parameters and no code.
pub fn adopt(assembly: Assembly, says: AssemblerSays, builtin: Program, module: &Module, config: &Config) -> Program {
    let variables = Variables::new(&assembly, &builtin);
    let entries: Vec<_> = assembly.routines.iter().map(|routine| routine.entry).collect();
    let emitted = |(pc, (instr, targets)): (u32, (Instr, Vec<u32>))| Emitted {
        class: cost_class(&instr, &config.operations),
        cost: cost(&instr, config),
        routine: entries.partition_point(|&entry| entry <= pc) - 1,
        targets: targets.into(),
        reconvergence_point: None,
        closes_loop: false,
        polls: false,
        is_indirect_target: false,
        instr,
    };
    let code: Vec<_> = (0..).zip(assembly.code).map(emitted).collect();
    let routines = assembly.routines.into_iter().map(|routine| Routine {
        name: routine.name,
        address: routine.address,
        entry: routine.entry,
        variables: Vec::new(),
        array_bytes: 0,
        frame_bytes: routine.frame_bytes,
    });
    let routines: Vec<_> = routines.collect();

    let mut registers = builtin.registers.clone();
    registers.per_thread = assembly.registers_per_thread;
    registers.cap = builtin.register_limit.unwrap_or(config.registers.max_per_thread).max(registers.per_thread);
    registers.without_spills = says.registers_without_spills.unwrap_or(0).max(registers.per_thread);
    registers.stack_bytes = routines[0].frame_bytes;
    [registers.spill_store_bytes, registers.spill_load_bytes] = says.spill_bytes.unwrap_or_else(|| spill_bytes(&code));

    let mut program = Program {
        registers,
        static_shared_bytes: assembly.static_shared_bytes,
        parameter_bytes: assembly.parameter_bytes,
        parameters: assembly.parameters,
        stack_start: assembly.has_unbounded_stack.then(|| routines[0].frame_bytes.into()),
        compiler: Some(CompiledBy { name: Backend::Ptxas, version: says.version }),
        assembled: Some(Assembled {
            literals: assembly.literals,
            constant_bank: assembly.constant_bank,
            shared_origin: assembly.shared_origin,
            array_bytes: assembly.array_bytes,
            variables: variables.in_frame(),
            yielding_loops: Vec::new(),
        }),
        general_registers: assembly.general_registers + assembly.uniform_registers,
        uniform_registers: assembly.uniform_registers,
        spill_words: Vec::new(),
        source_files: source_files(module, &code),
        code,
        routines,
        ..builtin
    };
    program.set_stack_bytes(config.limits.stack_bytes_per_thread);
    program.reaches_reserved_shared = program.reads(Special::ReservedShared);
    if program.uses_heap() && !program.notes.contains(&heap_note()) {
        program.notes.push(heap_note());
    }
    variables.give_to(&mut program);
    mark_loops(&mut program);
    program.mark_indirect_targets();
    program
}

/// Each is one of the chip's instructions, on the pipe that its opcode names. Only the driver's allocator stands for more.
fn cost(instr: &Instr, config: &Config) -> Cost {
    match instr.op {
        Operation::Malloc | Operation::Free => super::cost::cost(instr, config),
        _ => Cost { instructions: 1, ..cost_of(cost_class(instr, &config.operations), &config.operations) },
    }
}

/// The static sizes of the kernel's own spill stores and loads.
fn spill_bytes(code: &[Emitted]) -> [u32; 2] {
    let spills = code.iter().filter(|emitted| emitted.routine == 0 && emitted.instr.origin == Origin::Spill);
    spills.fold([0, 0], |[stores, loads], emitted| match emitted.instr.op {
        Operation::Store(access) => [stores + access.bytes(), loads],
        Operation::Load(access) => [stores, loads + access.bytes()],
        _ => [stores, loads],
    })
}
