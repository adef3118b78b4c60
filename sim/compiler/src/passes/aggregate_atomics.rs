//! Marks the atomics that a warp can do as one: integer ones whose address is the same in every lane, and those
//! that count in shared memory.

use crate::analysis::divergence::varies;
use crate::function::Function;
use gpusim_arch::config::Config;
use gpusim_ir::machine::{Instr, Operation};
use gpusim_ir::{Access, AtomicOp, Space, Type};

/// Whether the chip has an instruction for it that adds to each word the count of the lanes that name it.
pub fn counts_lanes(instr: &Instr, config: &Config) -> bool {
    let Operation::Atomic(Access { space: Space::Shared, ty: Type::U32 | Type::S32, .. }, op) = instr.op else {
        return false;
    };
    config.instruction_set.counts_lanes_in_shared
        && instr.results.is_empty()
        && matches!(
            (op, instr.operands[2].constant()),
            (AtomicOp::Add, Some(1)) | (AtomicOp::Increment, Some(u32::MAX))
        )
}

pub fn run(function: &mut Function, config: &Config) {
    // With one definition, a value computed from what all lanes share is shared, whichever lanes compute it.
    let definitions = function.definition_counts();
    let mut is_shared = function.per_register(false);
    for instr in function.instrs_mut() {
        if let Operation::Atomic(access, op) = instr.op {
            let combines = op == AtomicOp::Add
                || (instr.results.is_empty()
                    && matches!(op, AtomicOp::Min | AtomicOp::Max | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor));
            let has_one_address = instr.operands[..2].iter().filter_map(|word| word.reg()).all(|reg| is_shared[reg]);
            let is_combined = config.instruction_set.aggregation_instructions > 0
                && combines
                && has_one_address
                && matches!(access.space, Space::Global | Space::Shared | Space::Block)
                && !access.ty.is_float();
            instr.is_aggregated = is_combined || counts_lanes(instr, config);
        }
        let is_uniform = !varies(instr, instr.reads().any(|reg| !is_shared[reg]));
        instr.results.iter().for_each(|&reg| is_shared[reg] = is_uniform && definitions[reg] == 1);
    }
}
