//! From a launch to what a trace says of it, and back.

use gpusim_arch::LaunchShape;
use gpusim_arch::config::Config;
use gpusim_arch::rules::{LimitError, register_cap_for};
use gpusim_compiler::{Program, debug_build_note, note_of_lacks};
use gpusim_ir::diagnostic::{Code, Setting};
use gpusim_ir::machine::Class;

use super::code::{emitted, needs, traced_instruction};
use super::{TracedLaunch, Work};
use crate::exec::DecodedKernel;
use crate::resources::LaunchResources;

pub(crate) fn shape(traced: &TracedLaunch) -> LaunchShape {
    LaunchShape {
        carveout_bytes: traced.carveout_bytes,
        cluster: traced.cluster,
        ..LaunchShape::new(traced.grid, traced.block)
    }
}

pub(crate) fn traced_launch(&DecodedKernel { program, launch, resources, config, .. }: &DecodedKernel) -> TracedLaunch {
    let mut registers = resources.registers.clone();
    registers.shared_spill_bytes = None;
    TracedLaunch {
        kernel: program.name.clone(),
        grid: launch.grid,
        block: launch.block,
        carveout_bytes: launch.carveout_bytes,
        parameter_bytes: program.parameter_bytes,
        registers,
        shared_bytes: resources.source_shared_bytes as u32,
        reaches_reserved_shared: program.reaches_reserved_shared,
        block_bytes: resources.block_bytes as u32,
        local: 0..resources.scratch.end as u32,
        in_registers: resources.in_registers.clone(),
        spill_words: program.spill_words.clone(),
        is_debug_build: program.is_debug_build,
        cluster: resources.cluster,
        code: program.code.iter().map(|emitted| traced_instruction(emitted, config)).collect(),
    }
}

/// A program that is timed as the traced one was.
pub(crate) fn program(traced: &TracedLaunch, config: &Config) -> Program {
    let code: Vec<_> = traced.code.iter().map(|instruction| emitted(instruction, config)).collect();
    let named = code.iter().flat_map(|emitted| emitted.instr.registers());
    let numbers = named.filter(|reg| reg.class() != Class::Predicate).map(|reg| reg.number() + 1);

    let (threads, recorded) = (shape(traced).threads_per_block().clamp(1, 1 << 16) as u32, traced.registers.per_thread);
    let per_thread = recorded.min(register_cap_for(config, threads, 1));
    let warning = format!(
        "a block of {threads} threads with {recorded} registers each does not fit {}; it is replayed with {per_thread}, \
         but with none of the spills that this would take",
        config.name
    );
    let lacks = note_of_lacks(traced.code.iter().filter_map(needs), config);
    let mut registers = traced.registers.clone();
    (registers.per_thread, registers.array_registers) = (per_thread, None);
    Program {
        name: traced.kernel.clone(),
        registers,
        static_shared_bytes: traced.shared_bytes.into(),
        reaches_reserved_shared: traced.reaches_reserved_shared,
        static_block_bytes: traced.block_bytes.into(),
        parameter_bytes: traced.parameter_bytes,
        local_bytes: traced.local.len() as u64,
        spill_words: traced.spill_words.clone(),
        is_debug_build: traced.is_debug_build,
        general_registers: numbers.max().unwrap_or(0),
        warnings: Vec::from_iter((per_thread < recorded).then(|| Code::Registers.warning(warning))),
        notes: lacks.into_iter().chain(traced.is_debug_build.then(debug_build_note)).collect(),
        code,
        ..Program::default()
    }
}

/// Gives a launch the arrays in registers that it was traced with, and refuses a chip that lacks what it used.
pub(crate) fn settle(
    traced: &TracedLaunch,
    resources: &mut LaunchResources,
    config: &Config,
) -> Result<(), LimitError> {
    if traced.block_bytes > 0 && config.proposals.block_memory.is_none() {
        return Err(LimitError::lacks(config, "block memory", "block_memory"));
    }
    let lacking = traced.code.iter().find_map(|instruction| match instruction.work {
        Work::Bulk(_) if config.copy_engine.is_none() => Some("bulk copies"),
        Work::Product(_) if config.warpgroups.is_none() => Some("`wgmma`"),
        _ => None,
    });
    if let Some(what) = lacking {
        let error = Code::ChipLacks.error(format!("the trace has {what}, which {} lacks; sm_90 has", config.name));
        return Err(LimitError::Lacks(error.hint_with(Setting::Config, "sm_90", "use {}")));
    }
    if !traced.in_registers.is_empty() {
        if config.proposals.addressable_registers.is_none() {
            return Err(LimitError::lacks(config, "arrays in registers", "addressable_registers"));
        }
        resources.in_registers.clone_from(&traced.in_registers);
        resources.registers.array_registers = traced.registers.array_registers;
    }
    Ok(())
}
