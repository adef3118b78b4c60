//! Joins allocated functions into a program, and works out what a thread needs.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::CompiledBy;
use super::allocate::Allocated;
use super::analysis::graph::Graph;
use super::emit::{emit, observes_others};
use super::fit::Spill;
use super::function::Function;
use super::lower::call_graph::CallGraph;
use super::lower::layout::{Segment, VariableLayout};
use super::place::Arrangement;
use super::program::{Emitted, Pc, Program, Routine, one_frame_each};
use gpusim_arch::Registers;
use gpusim_arch::config::Config;
use gpusim_ir::LoadedModule;
use gpusim_ir::Module;
use gpusim_ir::machine::{Class, Instr, Operation, Origin};

/// Frames start at multiples of this, or of any callee's variables' alignment if that is greater.
pub const MIN_FRAME_BYTES: u32 = 16;

pub struct Compiled {
    pub allocated: Allocated,
    pub frame: Segment,
    /// The registers that it would take with no cap.
    pub demand: u32,
    /// By block: the lanes may part at its end.
    pub splits: Vec<bool>,
    pub spills: Vec<Spill>,
}

/// The kernel comes first in `functions`.
pub fn link(
    loaded: &LoadedModule,
    functions: Vec<Compiled>,
    calls: &CallGraph,
    layout: VariableLayout,
    arrangement: &Arrangement,
    config: &Config,
    cap: u32,
) -> Program {
    let module = loaded.ir();
    let callees_observe_others =
        functions[1..].iter().any(|callee| callee.allocated.function.blocks.iter().any(observes_others));
    let frame_align = functions[1..].iter().map(|callee| callee.frame.align).fold(MIN_FRAME_BYTES, u32::max);
    let (mut code, mut routines) = (Vec::new(), Vec::new());
    for (index, Compiled { allocated, frame, splits, .. }) in functions.iter().enumerate() {
        let function = &allocated.function;
        let mut frame_bytes = function.array_bytes + 4 * allocated.slots as u32;
        if function.instrs().any(|instr| matches!(instr.op, Operation::Call(_))) {
            // Every call takes some stack, so that endless recursion overflows it.
            frame_bytes = frame_bytes.max((index > 0).into()).next_multiple_of(frame_align);
        }
        routines.push(Routine {
            name: module.function(function.id).name.clone(),
            address: calls
                .indirect_targets
                .binary_search(&function.id)
                .is_ok()
                .then(|| loaded.function_address(function.id)),
            entry: code.len() as Pc,
            variables: frame.regions.clone(),
            array_bytes: function.array_bytes,
            frame_bytes,
        });
        emit(function, splits, index, callees_observe_others, config, &mut code);
    }
    let ids = functions.iter().map(|compiled| compiled.allocated.function.id);
    let entries: FxHashMap<_, Pc> = ids.zip(routines.iter().map(|routine| routine.entry)).collect();
    for emitted in &mut code {
        if let Operation::Call(Some(callee)) = emitted.instr.op {
            emitted.targets.extend(entries.get(&callee).copied());
        }
    }

    let kernel = &functions[0].allocated.function;
    let is_spill = |instr: &&Instr| instr.origin == Origin::Spill;
    let stores = kernel.instrs().filter(is_spill).filter(|copy| copy.results[0].class() == Class::Slot).count();
    let loads =
        kernel.instrs().filter(is_spill).filter(|copy| copy.reads().any(|reg| reg.class() == Class::Slot)).count();
    let general_registers = functions.iter().map(|compiled| compiled.allocated.registers).max().unwrap_or(0);
    let mut per_thread = general_registers as u32 + config.registers.reserved_per_thread;
    if stores > 0 {
        per_thread = cap;
    } else if functions.len() > 1 || kernel.instrs().any(calls_runtime) {
        // The calling convention's registers are the reason for the floor.
        per_thread = per_thread.max(config.registers.min_cap);
    }
    let mut registers = Registers::default();
    registers.per_thread = per_thread;
    registers.cap = cap;
    registers.without_spills = functions.iter().map(|compiled| compiled.demand).fold(per_thread, u32::max);
    let unused_bytes = if kernel.is_frame_for_overruns { kernel.array_bytes } else { 0 };
    registers.stack_bytes = (routines[0].frame_bytes - unused_bytes).next_multiple_of(8);
    registers.spill_store_bytes = 4 * stores as u32;
    registers.spill_load_bytes = 4 * loads as u32;

    let stack_start = if code.iter().any(|emitted| matches!(emitted.instr.op, Operation::Alloca(_))) {
        Some(one_frame_each(&routines))
    } else {
        (!calls.recursive.is_empty()).then_some(routines[0].frame_bytes.into())
    };
    let source = module.function(kernel.id);
    let mut program = Program {
        registers,
        static_shared_bytes: arrangement.shared.bytes,
        static_block_bytes: arrangement.block.bytes,
        parameter_bytes: u32::try_from(layout.parameters.bytes).unwrap_or(u32::MAX),
        local_bytes: 0,
        stack_start,
        notes: Vec::new(),
        warnings: Vec::new(),
        requests: Vec::new(),
        name: source.name.clone(),
        compiler: Some(CompiledBy::builtin()),
        assembled: None,
        bounds: source.bounds,
        reaches_reserved_shared: false,
        has_ranked_addresses: calls.maps_addresses,
        limited_shared_bytes: 0,
        is_debug_build: module.is_debug_build,
        source_files: source_files(module, &code),
        parts: module.parts.clone(),
        code,
        routines,
        general_registers: general_registers + functions[0].allocated.uniform_registers,
        uniform_registers: functions[0].allocated.uniform_registers,
        parameters: layout.parameters.regions,
        pointee_spaces: layout.pointee_spaces,
        shared_variables: arrangement.shared.regions.clone(),
        block_variables: arrangement.block.regions.clone(),
        areas: arrangement.areas.clone(),
        placeables: Vec::new(),
        register_limit: None,
        spill_words: spill_words(kernel, functions[0].allocated.slots),
        unsupported: Default::default(),
        demangler: Default::default(),
    };
    program.set_stack_bytes(config.limits.stack_bytes_per_thread);
    program.mark_indirect_targets();
    program
}

fn calls_runtime(instr: &Instr) -> bool {
    matches!(instr.op, Operation::Print | Operation::AssertFail | Operation::Malloc | Operation::Free)
}

/// Those that the code comes from.
pub fn source_files(module: &Module, code: &[Emitted]) -> BTreeMap<u32, String> {
    let positions = code.iter().map(|emitted| emitted.instr.position);
    let places = positions.flat_map(|position| position.source.into_iter().chain(position.inlined_from));
    let numbers: BTreeSet<u32> = places.map(|place| place.file).collect();
    numbers.into_iter().filter_map(|number| Some((number, module.source_files.get(&number)?.clone()))).collect()
}

fn spill_words(function: &Function, slots: usize) -> Vec<u32> {
    let mut uses = vec![0.0; slots];
    for (block, weight) in function.blocks.iter().zip(Graph::of(function).weights()) {
        let named = block.instrs.iter().flat_map(Instr::registers);
        named.filter(|reg| reg.class() == Class::Slot).for_each(|slot| uses[slot.number()] += weight);
    }
    let mut order: Vec<usize> = (0..slots).collect();
    order.sort_by(|&a, &b| uses[b].total_cmp(&uses[a]));
    order.into_iter().map(|slot| function.array_bytes / 4 + slot as u32).collect()
}
