//! What a kernel needs of the proposed features, and what they cost every thread.

use std::borrow::Cow;

use super::CompileError;
use super::function::Function;
use super::lower::call_graph::{CallGraph, instructions};
use super::place::{Names, Placement};
use gpusim_arch::config::Config;
use gpusim_ir::address_map::is_wide;
use gpusim_ir::diagnostic::{Code, Diagnostic, Place};
use gpusim_ir::machine::{Operation, Value};
use gpusim_ir::{Home, Module, Op, Space, Special};

pub fn check_recursion(module: &Module, calls: &CallGraph, config: &Config) -> Result<(), CompileError> {
    let has_stack = config.capabilities.recursion || config.block_stack().is_some();
    calls.surely_recursive.filter(|_| !has_stack).map(|id| module.function(id)).map_or(Ok(()), |function| {
        let need = format!("`{}` is recursive, so it needs a call stack", function.name);
        Err(CompileError::new(config.lacks(need, "block_stack"), function.line))
    })
}

/// A stack in block memory has frames of one size for all lanes of a warp.
pub fn check_alloca(function: &Function, config: &Config) -> Result<(), CompileError> {
    let alloca = function.instrs().find(|instr| matches!(instr.op, Operation::Alloca(_)));
    alloca.filter(|_| config.block_stack().is_some()).map_or(Ok(()), |instr| {
        let message = "`alloca` is not supported where the stack is in block memory";
        Err(CompileError::new(Code::Unsupported.error(message), instr.position.line))
    })
}

/// For a function whose variables have been placed, perhaps out of block memory.
pub fn check_block_memory(function: &Function, config: &Config) -> Result<(), CompileError> {
    let user = function.instrs().filter(|_| config.proposals.block_memory.is_none()).find(|instr| {
        instr.op == Operation::ReadSpecial(Special::BlockSlot)
            || instr.operands.contains(&Value::LaunchConstant(Special::BlockSlots))
            || { instr.op }.access_mut().is_some_and(|access| access.space == Space::Block)
    });
    user.map_or(Ok(()), |instr| {
        Err(CompileError::new(config.lacks("this needs block memory", "block_memory"), instr.position.line))
    })
}

/// Whether the line has an access whose space can be assumed.
pub fn can_assume(names: Names, (line, space): (u32, Space), config: &Config) -> Result<bool, CompileError> {
    let mut code = names.functions.iter().flat_map(|&id| instructions(names.module, id));
    let is_there = code.any(|instruction| {
        instruction.position.line == line
            && matches!(instruction.op, Op::Load(access) | Op::Store(access) | Op::Atomic(access, _) if is_wide(access.space))
    });
    if is_there && space == Space::Block && config.proposals.block_memory.is_none() {
        return Err(CompileError::new(config.lacks("this is assumed to be in block memory", "block_memory"), line));
    }
    Ok(is_there)
}

/// Where the compiler cannot tell that an access is to block memory, it has no access to add the base to.
pub fn emulation_note(placement: &Placement, config: &Config, parts: &gpusim_ir::Parts) -> Option<Diagnostic> {
    let mut obstacles = placement.homes.iter().zip(&placement.obstacles).filter(|(home, _)| **home == Home::Block);
    let line = obstacles.find_map(|(_, obstacle)| *obstacle).filter(|_| config.emulates_block_memory())?.line;
    let message = format!(
        "emulation is not charged for the generic accesses through the pointer of PTX line {}",
        parts.describe(line)
    );
    Some(Code::Approximation.note(message).at(Place::PtxLine(line)))
}

/// A chip that had no stack gives up a register to point into one, and keeps return addresses there.
pub fn with_stack_pointer(config: &Config, has_calls: bool) -> Cow<'_, Config> {
    if !has_calls || config.capabilities.recursion || config.block_stack().is_none() {
        return Cow::Borrowed(config);
    }
    let mut config = with_base_register(config, 1);
    config.instruction_set.link_words = config.instruction_set.link_words.max(1);
    Cow::Owned(config)
}

/// For a kernel that keeps one more address at hand, which these instructions work out.
pub fn with_base_register(config: &Config, instructions: u32) -> Config {
    let mut config = config.clone();
    config.registers.reserved_per_thread += 1;
    config.instruction_set.prologue_instructions += instructions;
    config
}
