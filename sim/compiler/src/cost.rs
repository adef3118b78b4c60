//! What each instruction costs on a chip.

use super::passes::aggregate_atomics::counts_lanes;
use crate::{cost_class, cost_of};
use gpusim_arch::config::{Config, Cost};
use gpusim_ir::diagnostic::{Code, Diagnostic};
use gpusim_ir::machine::{Class, Instr, Operation, Value};
use gpusim_ir::{Space, Type};

/// Estimates of what the driver's allocator executes, beside the atomic that stands for its accesses.
const MALLOC_INSTRUCTIONS: u32 = 200;
const FREE_INSTRUCTIONS: u32 = 100;

pub fn heap_note() -> Diagnostic {
    Code::Approximation.note(format!(
        "the costs of the heap are estimates: `malloc` is timed as {MALLOC_INSTRUCTIONS} instructions and `free` as \
         {FREE_INSTRUCTIONS}, each with a global atomic on one address"
    ))
}

pub fn cost(instr: &Instr, config: &Config) -> Cost {
    let mut cost = cost_of(cost_class(instr, &config.operations), &config.operations);
    let is_long_immediate = |pair: &[Value]| Value::join(pair).is_some_and(|bits| bits as u32 != 0);
    cost.instructions += match instr.op {
        _ if instr.is_folded => 0,
        Operation::Malloc => MALLOC_INSTRUCTIONS - 1,
        Operation::Free => FREE_INSTRUCTIONS - 1,
        Operation::Atomic(..) if instr.is_aggregated && !counts_lanes(instr, config) => {
            config.instruction_set.aggregation_instructions
        }
        Operation::Compute(op) | Operation::SignedFma { fma: op, .. }
            if op.operand_types()[0] == Type::F64 && instr.operands.chunks_exact(2).any(is_long_immediate) =>
        {
            config.instruction_set.long_immediate_instructions
        }
        _ => 0,
    };
    cost
}

/// The latency that the scheduler plans for: a global load is assumed to go past L1.
pub fn expected_latency(instr: &Instr, config: &Config) -> u32 {
    let beyond_l1 = 2 * config.interconnect.latency_cycles
        + config.l2.as_ref().map_or(config.dram.latency_cycles, |l2| l2.latency_cycles);
    let local = config.l1.as_ref().map_or(beyond_l1, |l1| l1.latency_cycles);
    match instr.op {
        _ if instr.results.is_empty() => 1,
        Operation::Copy if instr.reads().any(|reg| reg.class() == Class::Slot) => local,
        Operation::Load(access) | Operation::Atomic(access, _) => match access.space {
            Space::Shared => config.shared.latency_cycles,
            Space::Block if config.block_cache().is_some() => config.shared.latency_cycles,
            Space::Const | Space::Param => config.constant.latency_cycles,
            Space::Local | Space::Block => local,
            Space::Global | Space::Generic => beyond_l1,
        },
        Operation::MatrixLoad(_) => config.shared.latency_cycles,
        Operation::Texture(_) | Operation::Malloc => beyond_l1,
        _ => cost(instr, config).latency_cycles,
    }
}
