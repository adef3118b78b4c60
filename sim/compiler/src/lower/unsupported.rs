//! What gpusim cannot run. It becomes a trap that names it, since kernels carry fallbacks and library code that they
//! never reach. Only what every thread would run into stops the compile.

use std::collections::{BTreeMap, BTreeSet};

use super::call_graph::{CallGraph, instructions, variables};
use crate::features::missing_unit;
use crate::{CompileError, Demangler};
use gpusim_arch::config::Config;
use gpusim_ir::diagnostic::{Code, Diagnostic, Place, Setting};
use gpusim_ir::{Function, FunctionId, Instruction, Module, Op, Operand, Parameter, Parts, Space, SystemCall};

pub fn can_run(module: &Module, instruction: &Instruction, config: &Config) -> bool {
    reason(module, instruction, config, Demangler::default()).is_none()
}

/// Why the instruction cannot run.
fn reason(module: &Module, instruction: &Instruction, config: &Config, demangler: Demangler) -> Option<String> {
    if let Some(missing) = missing_unit(&instruction.op, config) {
        return Some(missing);
    }
    match (&instruction.op, instruction.operands.first()) {
        (Op::Unsupported(name), _) => Some(format!("`{name}` is not supported")),
        (Op::Call { .. }, Some(&Operand::Function(id))) => missing_body(module, module.function(id), demangler),
        _ => instruction.operands.iter().find_map(|&operand| missing_storage(module, operand, demangler)),
    }
}

/// Why the function cannot be called.
pub fn missing_body(module: &Module, callee: &Function, demangler: Demangler) -> Option<String> {
    let (name, None) = (&callee.name, &callee.body) else { return None };
    match SystemCall::named(name) {
        Some((_, words)) if words.contains(&parameter_sizes(module, callee).iter().sum()) => None,
        Some(_) => Some(format!("`{name}` is not declared with the parameters that the driver gives it")),
        None => Some(format!(
            "`{}` is called but has no body in this module; of the driver's functions, \
             only `vprintf`, `__assertfail`, `malloc` and `free` are provided",
            (demangler.full)(name)
        )),
    }
}

/// In words.
pub fn parameter_sizes(module: &Module, function: &Function) -> Vec<usize> {
    let words = |parameter: &Parameter| match *parameter {
        Parameter::Variable(variable) => module.variable(variable).bytes.div_ceil(4) as usize,
        Parameter::Register(register) => function.registers[register.index()].ty.words(),
    };
    function.parameters.iter().map(words).collect()
}

fn missing_storage(module: &Module, operand: Operand, demangler: Demangler) -> Option<String> {
    let Operand::Variable(id, _) = operand else { return None };
    let variable = module.variable(id);
    (variable.is_extern && matches!(variable.space, Space::Global | Space::Const)).then(|| {
        format!("`{}` is declared .extern, and this module does not define it", (demangler.full)(&variable.name))
    })
}

/// Refuses a kernel that comes to such an instruction before any choice of path.
pub fn refuse_unavoidable(module: &Module, kernel: FunctionId, config: &Config) -> Result<(), CompileError> {
    use Op::*;
    for instruction in instructions(module, kernel) {
        match (reason(module, instruction, config, Demangler::default()), &instruction.op) {
            (Some(message), op) if instruction.guard.is_none() => {
                let error = match missing_unit(op, config) {
                    Some(_) => Code::ChipLacks.error(message).hint_with(Setting::Config, "sm_90", "use {}"),
                    None => Code::Unsupported.error(message),
                };
                return Err(CompileError::new(error, instruction.position.line));
            }
            (_, Branch(_) | BranchIndexed(_) | Call { .. } | Return | Exit | Trap) => break,
            _ => {}
        }
    }
    Ok(())
}

/// The reasons in a kernel and all that it may call, by PTX line.
pub fn reasons(module: &Module, calls: &CallGraph, config: &Config, demangler: Demangler) -> BTreeMap<u32, String> {
    let code = calls.reachable.iter().flat_map(|&id| instructions(module, id));
    code.filter_map(|instruction| Some((instruction.position.line, reason(module, instruction, config, demangler)?)))
        .collect()
}

pub fn warning(reasons: &BTreeMap<u32, String>, parts: &Parts) -> Option<Diagnostic> {
    let (line, reason) = reasons.first_key_value()?;
    let others = match reasons.len() - 1 {
        0 => String::new(),
        count => format!(" or another such line, of {} in all", count + 1),
    };
    let message = format!("line {}: {reason}; the kernel faults if it reaches this{others}", parts.describe(*line));
    Some(Code::Unsupported.warning(message).at(Place::PtxLine(*line)))
}

/// Names the data that the kernel expects from another module. Shared memory starts with no values anyway.
pub fn warning_of_externs(module: &Module, calls: &CallGraph, demangler: Demangler) -> Option<Diagnostic> {
    let used = calls.reachable.iter().flat_map(|&id| variables(module, id));
    let unresolved = used.filter(|id| module.unresolved_externs.contains(id)).map(|id| module.variable(id));
    let names = unresolved.filter(|variable| variable.space != Space::Shared);
    let names: BTreeSet<_> = names.map(|variable| format!("`{}`", (demangler.full)(&variable.name))).collect();
    (!names.is_empty()).then(|| {
        let names = Vec::from_iter(names).join(", ");
        Code::Link.warning(format!(
            "this module does not define the .extern {names}; as in ptxas, each has storage here, which starts as zeros"
        ))
    })
}
