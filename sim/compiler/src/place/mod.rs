//! Placement: which storage backs each variable. A variable keeps its scope, so a move changes costs and not results.
//!
//! Lowering takes each variable's address through a base address instruction. `trace` follows that address to the
//! accesses that it reaches, and notes anything that would stop a move, such as an address that escapes. `arrange` lays
//! the variables out in their spaces, and `bind` rewrites the addresses, and the accesses of the variables that moved.

mod arrange;
mod bind;
mod names;
mod phases;
mod provenance;
pub mod summary;
mod trace;

use rustc_hash::FxHashMap;

pub use self::arrange::{Arrangement, Binding};
pub use self::names::Names;
pub use self::trace::Hindrance;
use self::trace::{Findings, Obstacle};
use super::CompileError;
use super::CompileOptions;
use super::function::{Function, RegisterOrigin};
use super::lower::call_graph::CallGraph;
use super::lower::objects::Objects;
use super::passes::spread_hints;
use gpusim_arch::config::Config;
use gpusim_ir::diagnostic::Code;
use gpusim_ir::machine::ObjectId;
use gpusim_ir::{Home, Module, Space};

/// Each list is by object.
#[derive(Default)]
pub struct Placement {
    pub objects: Objects,
    pub hints: Vec<Option<Home>>,
    /// What lives in addressable registers has its address in local memory, so that is its home here.
    pub homes: Vec<Home>,
    pub obstacles: Vec<Option<Obstacle>>,
    pub arrangement: Arrangement,
}

/// The kernel comes first in `functions`.
pub fn place(
    functions: &mut [Function],
    objects: Objects,
    module: &Module,
    calls: &CallGraph,
    config: &Config,
    options: &CompileOptions,
) -> Result<Placement, CompileError> {
    let names = Names { module, functions: &calls.reachable, objects: &objects, options };
    let mut findings = Findings { obstacles: objects.iter().map(|_| None).collect(), marks: Vec::new() };
    functions.iter_mut().for_each(|function| trace::trace(function, &objects, &mut findings));
    let hints = hints(functions, &findings, names)?;
    let mut obstacles = findings.obstacles;
    // Each function has registers of its own.
    for instr in functions[1..].iter().flat_map(Function::instrs) {
        let is_kernels = |id: &ObjectId| objects[*id].frame.is_some_and(|(owner, _)| owner == calls.reachable[0]);
        if let Some(id) = instr.object.filter(is_kernels).filter(|id| hints[id.0] == Some(Home::Register)) {
            obstacles[id.0].get_or_insert(Obstacle { hindrance: Hindrance::OtherFunction, line: instr.position.line });
        }
    }
    let home = |(id, _): (ObjectId, _)| home(id, hints[id.0], obstacles[id.0], names, calls, config);
    let homes = objects.iter().map(home).collect::<Result<Vec<_>, _>>()?;

    let arrangement = arrange::arrange(
        &objects,
        &homes,
        &phases::phases(functions, &obstacles, homes.iter().filter(|&&home| home == Home::Block).count() > 1),
    );
    let placement = Placement { objects, hints, homes, obstacles, arrangement };
    let referents = provenance::referents(&placement, calls.reachable[0]);
    for function in functions {
        provenance::note(function, &referents);
        bind::bind(function, &placement, config.proposals.tagged_pointers.is_some());
        if let Some(frame) = placement.arrangement.frames.get(&function.id) {
            function.array_bytes = frame.bytes.next_multiple_of(4) as u32;
        }
    }
    Ok(placement)
}

/// Notes the placement hints for registers in their tags, and returns those for variables. The options override markers.
fn hints(functions: &mut [Function], findings: &Findings, names: Names) -> Result<Vec<Option<Home>>, CompileError> {
    let mut hints = vec![None; findings.obstacles.len()];
    for &(object, home, line) in &findings.marks {
        let unknown = || {
            let message = "cannot tell which variable this marker is about; unoptimised code, as from -G, hides that";
            CompileError::new(Code::Placement.error(message), line)
        };
        hints[object.ok_or_else(unknown)?.0] = Some(home);
    }
    let mut for_registers = FxHashMap::default();
    for &(ref name, home) in &names.options.placements {
        let error = |message| {
            Err(CompileError::new(Code::Placement.error(message), names.module.function(names.functions[0]).line))
        };
        let (variables, registers) = (names.variables_called(name), names.registers_called(name));
        if !registers.is_empty() && !matches!(home, Home::Register | Home::Local) {
            return error(format!("`{name}` is a register, which can be placed only in `register` or `local`"));
        }
        variables.into_iter().for_each(|id| hints[id.0] = Some(home));
        for_registers.extend(registers.into_iter().map(|source| (source, home)));
    }
    for function in functions {
        for tag in function.registers.tags_mut() {
            tag.hint = tag.source.and_then(|source| for_registers.get(&source)).copied().or(tag.hint);
        }
        spread_hints::run(function);
    }
    Ok(hints)
}

fn home(
    id: ObjectId,
    hint: Option<Home>,
    obstacle: Option<Obstacle>,
    names: Names,
    calls: &CallGraph,
    config: &Config,
) -> Result<Home, CompileError> {
    let object = &names.objects[id];
    let (declared, function) = (object.declared_home(), object.frame.map(|(function, _)| function));
    let is_addressable =
        config.proposals.addressable_registers.is_some() && function.is_none_or(|id| id == calls.reachable[0]);
    let home = match hint {
        Some(Home::Register) if is_addressable && declared == Home::Local => Home::Local,
        _ => hint.unwrap_or(declared),
    };
    let name = || names.of(RegisterOrigin::Variable(id));
    let cannot_move = |why: &str| format!("`{}` cannot move to {}: {why}", name(), home.describe());
    let refuse = |why: &str, line| Err(CompileError::new(Code::Placement.error(cannot_move(why)), line));
    let lacks = |need: String, overlay| Err(CompileError::new(config.lacks(need, overlay), object.line));
    if home == Home::Block && config.proposals.block_memory.is_none() {
        return lacks(format!("`{}` is in block memory", name()), "block_memory");
    } else if home == Home::Local && object.bytes.is_none() && !config.proposals.dynamic_local {
        return lacks(format!("`{}` is local memory that is sized at launch", name()), "dynamic_local");
    } else if home == declared {
        return Ok(home);
    }
    if object.space != Space::Local && matches!(home, Home::Register | Home::Local) {
        refuse("it belongs to the whole block, and each thread would have its own", object.line)
    } else if home == Home::Register && object.bytes.is_none() {
        lacks(cannot_move("it is sized at launch, so it needs addressable registers"), "addressable_registers")
    } else if let Some(Obstacle { hindrance, line }) = obstacle {
        refuse(hindrance.describe(), line)
    } else if let Some(function) = function.filter(|id| home != Home::Register && calls.recursive.contains(id)) {
        refuse("its function is recursive, and each call needs its own", names.module.function(function).line)
    } else {
        Ok(home)
    }
}
