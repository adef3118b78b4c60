//! The back end, in the place of ptxas: from the IR to a program in physical registers.
//!
//! This crate is internal to gpusim and makes no promise of stability.
//!
//! A kernel is lowered to basic blocks of 32-bit operations, its variables are placed in their spaces, and the passes
//! of `optimize` run, most of them in SSA form. `fit` then schedules each function and allocates its registers under the cap, `emit` lays out the
//! code, and `link` joins the functions into one program. The simulator executes that program, so a spill is a real
//! store and load, and a wrong allocation gives a wrong result.

mod adopt;
mod allocate;
mod analysis;
mod backend;
mod budget;
mod cost;
mod cost_class;
mod emit;
mod features;
mod fit;
mod function;
mod link;
mod listing;
mod live;
mod lower;
mod optimize;
mod passes;
mod place;
mod program;
mod proposals;
mod sequence;
mod ssa;
mod static_shared;
#[cfg(any(test, debug_assertions))]
mod text;
#[cfg(any(test, debug_assertions))]
mod verify;

use rustc_hash::FxHashSet;

pub use self::adopt::{AssemblerSays, adopt};
use self::allocate::fewest_registers;
pub use self::backend::{Backend, CompiledBy};
use self::budget::Budget;
pub use self::cost_class::{cost_class, cost_of};
pub use self::emit::is_observing;
pub use self::features::note_of_lacks;
use self::fit::{Role, fit, pinned_demand};
use self::function::Function;
pub use self::link::MIN_FRAME_BYTES;
use self::link::{Compiled, link};
pub use self::listing::ListedInstruction;
use self::lower::call_graph::{CallGraph, instructions};
use self::lower::layout::{Segment, VariableLayout};
use self::lower::objects::Objects;
use self::optimize::{Optimizer, prepare, variables_by_function};
use self::passes::unroll::branches_not_to_unroll;
use self::place::summary::placeables;
pub use self::place::summary::{Cause, Owner, Placeable, Reason};
use self::place::{Names, place};
pub use self::program::Program;
pub use self::program::{Area, AreaSize, Emitted, Pc, Routine};
use gpusim_arch::config::Config;
use gpusim_ir::LoadedModule;
use gpusim_ir::diagnostic::{Code, Diagnostic, Place};
use gpusim_ir::machine::Operation;
use gpusim_ir::{FunctionId, Home, Space, Special};

pub fn debug_build_note() -> Diagnostic {
    Code::Approximation.note(
        "this is a debug build, as from nvcc -G, and is timed as one runs: unoptimised, with each instruction waiting \
         for the one before; build without -G to time the optimised kernel",
    )
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{diagnostic}")]
pub struct CompileError {
    pub diagnostic: Box<Diagnostic>,
    /// In the PTX text.
    pub line: u32,
}

impl CompileError {
    fn new(diagnostic: Diagnostic, line: u32) -> Self {
        CompileError { diagnostic: Box::new(diagnostic.at(Place::PtxLine(line))), line }
    }
}

/// What the source calls a variable or a function of the PTX. By default it is what the PTX does.
#[derive(Clone, Copy, Debug)]
pub struct Demangler {
    /// With its scopes and parameters, as messages give it.
    pub full: fn(&str) -> String,
    /// The name alone, as tables give it and users type it.
    pub short: fn(&str) -> String,
}

impl Default for Demangler {
    fn default() -> Self {
        Demangler { full: str::to_owned, short: str::to_owned }
    }
}

#[derive(Default)]
pub struct CompileOptions {
    pub max_registers: Option<u32>,
    /// Of two for one thing, the later holds.
    pub placements: Vec<(String, Home)>,
    /// By PTX line.
    pub assumed_spaces: Vec<(u32, Space)>,
    pub demangler: Demangler,
}

/// A placement or an assumed space. One that a kernel has nothing for may be meant for another.
#[derive(Clone, Debug)]
pub struct Request {
    pub subject: String,
    pub unmet: Option<CompileError>,
}

pub fn compile(
    loaded: &LoadedModule,
    kernel: FunctionId,
    config: &Config,
    options: &CompileOptions,
) -> Result<Program, CompileError> {
    let module = loaded.ir();
    let calls = CallGraph::new(module, kernel, config);
    proposals::check_recursion(module, &calls, config)?;

    let layout = VariableLayout::new(module, kernel, &calls);
    let mut objects = Objects::default();
    let (mut functions, mut frames) = lower_all(loaded, &calls, &layout, &mut objects, config)?;

    let placement = place(&mut functions, objects, module, &calls, config, options)?;
    let names = Names { module, functions: &calls.reachable, objects: &placement.objects, options };
    let requests = requests(names, config)?;
    let mut optimizer = Optimizer {
        config,
        placement: &placement,
        names,
        variables: variables_by_function(&placement, kernel),
        moves_arrays_to_registers: placement.hints.contains(&Some(Home::Register)),
        parameter_bytes: layout.parameters.bytes,
        not_unrolled: branches_not_to_unroll(module, &calls.reachable),
        unresolved_lines: Vec::new(),
        in_local: Vec::new(),
    };
    for (function, frame) in functions.iter_mut().zip(&mut frames) {
        proposals::check_block_memory(function, config)?;
        proposals::check_alloca(function, config)?;
        optimizer.optimize(function)?;
        if let Some(rearranged) = placement.arrangement.frames.get(&function.id) {
            frame.clone_from(rearranged);
        }
    }
    let Optimizer { unresolved_lines, mut in_local, .. } = optimizer;

    let bounds = &module.function(kernel).bounds;
    let limit = budget::limit(config, bounds, options.max_registers);
    let code = || calls.reachable.iter().flat_map(|&id| instructions(module, id));
    let (entry_limit, limit) = (limit, limit.map(|limit| features::most_registers(code()).max(limit)));
    let is_granted = budget::is_granted(bounds, options.max_registers);
    let mut config = proposals::with_stack_pointer(config, functions.len() > 1);
    let (mut compiled, mut cap) = fit_all(&functions, &frames, limit, is_granted, &config);
    if let Some(spills) = config.proposals.spill_to_shared.as_ref().filter(|_| compiled[0].allocated.slots > 0) {
        *config.to_mut() = proposals::with_base_register(&config, spills.setup_instructions);
        (compiled, cap) = fit_all(&functions, &frames, limit, is_granted, &config);
    }
    for spill in compiled.iter().flat_map(|function| &function.spills) {
        if spill.is_pinned {
            let (name, pressure) = (names.of(spill.source), spill.pressure);
            let message = format!(
                "`{name}` cannot stay in registers: {pressure} values are live here, and a thread may have {cap} registers"
            );
            return Err(CompileError::new(Code::Placement.error(message), spill.line));
        }
        in_local.push((spill.source, Reason { cause: Cause::Pressure, ptx_line: spill.line }));
    }

    let mut program = link(loaded, compiled, &calls, layout, &placement.arrangement, &config, cap);
    program.placeables = placeables(&placement, &in_local, names);
    program.limited_shared_bytes = static_shared::limited_bytes(module, &placement);
    program.requests = requests;
    program.reaches_reserved_shared = program.reads(Special::ReservedShared);
    program.notes.extend(proposals::emulation_note(&placement, &config, &module.parts));
    program.notes.extend(module.is_debug_build.then(debug_build_note));
    program.notes.extend(program.uses_heap().then(cost::heap_note));
    // The block starts with what its bounds allow, and `setmaxnreg` shares that out.
    if let Some(at_entry) = entry_limit.filter(|_| features::most_registers(code()) > 0) {
        cap = budget::cap(&config, Some(at_entry), 0);
        let registers = &mut program.registers;
        (registers.per_thread, registers.cap, registers.without_spills) = (cap, cap, registers.without_spills.max(cap));
    }
    program.register_limit = limit.map(|_| cap);
    program.notes.extend(features::note(code(), &config));
    if let Some(requested) = options.max_registers.filter(|&requested| requested < cap) {
        program.notes.push(Code::Registers.note(format!(
            "the cap of {requested} registers was raised to {cap}, the lowest cap that this kernel can have on {}",
            config.name
        )));
    }
    let flagged = options.max_registers.map(|_| cap).or(module.register_flag.map(|n| budget::cap(&config, Some(n), 0)));
    program.notes.extend(flagged.and_then(|cap| budget::note_of_ignored_flag(&config, bounds, cap)));
    for (name, _) in options.placements.iter().filter(|(_, home)| *home == Home::Local) {
        let registers = names.registers_called(name);
        if !registers.is_empty() && !in_local.iter().any(|(source, _)| registers.contains(source)) {
            let message = format!("`{name}` is not in local memory, as optimisation left it no value of its own");
            program.notes.push(Code::Placement.note(message));
        }
    }
    program.demangler = options.demangler;
    program.unsupported = lower::unsupported::reasons(module, &calls, &config, options.demangler);
    program.warnings.extend(lower::unsupported::warning(&program.unsupported, &module.parts));
    program.warnings.extend(lower::unsupported::warning_of_externs(module, &calls, options.demangler));
    program.warnings.extend(passes::resolve_spaces::warning(unresolved_lines, &config, &module.parts));
    Ok(program)
}

fn requests(names: Names, config: &Config) -> Result<Vec<Request>, CompileError> {
    let line = names.module.function(names.functions[0]).line;
    let mut requests = Vec::new();
    for (name, _) in &names.options.placements {
        let is_unknown = names.variables_called(name).is_empty() && names.registers_called(name).is_empty();
        requests.push(Request {
            subject: name.clone(),
            unmet: is_unknown.then(|| CompileError::new(Code::Placement.error(names.nothing_called(name)), line)),
        });
    }
    for &assumed @ (at, _) in &names.options.assumed_spaces {
        let message = format!("a space is assumed for line {at}, but the kernel has no generic or global access there");
        let is_there = proposals::can_assume(names, assumed, config)?;
        requests.push(Request {
            subject: at.to_string(),
            unmet: (!is_there).then(|| CompileError::new(Code::Placement.error(message), line)),
        });
    }
    Ok(requests)
}

/// The kernel and all that it may really call, with their frames.
fn lower_all(
    loaded: &LoadedModule,
    calls: &CallGraph,
    layout: &VariableLayout,
    objects: &mut Objects,
    config: &Config,
) -> Result<(Vec<Function>, Vec<Segment>), CompileError> {
    let (mut functions, mut frames) = (Vec::new(), Vec::new());
    let mut wanted: Vec<FunctionId> = calls.reachable[..1].iter().chain(&calls.indirect_targets).copied().collect();
    let mut seen: FxHashSet<FunctionId> = wanted.iter().copied().collect();
    while let Some(&id) = wanted.get(functions.len()) {
        let (mut function, frame) = lower::lower(loaded, id, calls, layout, objects, config)?;
        prepare(&mut function);
        for instr in function.instrs() {
            if let Operation::Call(Some(callee)) = instr.op
                && seen.insert(callee)
            {
                wanted.push(callee);
            }
        }
        functions.push(function);
        frames.push(frame);
    }
    Ok((functions, frames))
}

/// Also returns the cap.
fn fit_all(
    functions: &[Function],
    frames: &[Segment],
    limit: Option<u32>,
    is_granted: bool,
    config: &Config,
) -> (Vec<Compiled>, u32) {
    let fewest =
        functions.iter().map(fewest_registers).max().unwrap_or(0) as u32 + config.registers.reserved_per_thread;
    let cap = budget::cap(config, limit, functions.iter().map(pinned_demand).max().unwrap_or(0)).max(fewest);
    let roles = [if functions.len() > 1 { Role::Caller } else { Role::Alone }]
        .into_iter()
        .chain(std::iter::repeat(Role::Callee));
    let fitted = functions.iter().zip(frames).zip(roles).map(|((function, frame), role)| {
        fit(function.clone(), frame.clone(), role, Budget { cap, is_granted }, config)
    });
    (fitted.collect(), cap)
}
