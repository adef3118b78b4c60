//! The order of the passes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fit::demand;
use super::function::{Function, RegisterOrigin};
use super::passes::run;
use super::place::summary::{Cause, Reason};
use super::place::{Names, Placement};
use super::{CompileError, budget, passes, ssa};
use gpusim_arch::config::Config;
use gpusim_ir::diagnostic::Code;
use gpusim_ir::machine::ObjectId;
use gpusim_ir::{FunctionId, Home};

pub struct Optimizer<'a> {
    pub config: &'a Config,
    pub placement: &'a Placement,
    pub names: Names<'a>,
    /// As [`variables_by_function`] gives them.
    pub variables: FxHashMap<FunctionId, Vec<ObjectId>>,
    pub moves_arrays_to_registers: bool,
    pub parameter_bytes: u64,
    pub not_unrolled: FxHashSet<u32>,
    /// The lines of accesses whose space had to be guessed.
    pub unresolved_lines: Vec<u32>,
    pub in_local: Vec<(RegisterOrigin, Reason)>,
}

/// Those in each function's frame. The kernel also has those that are in none.
pub fn variables_by_function(placement: &Placement, kernel: FunctionId) -> FxHashMap<FunctionId, Vec<ObjectId>> {
    let mut variables: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, object) in placement.objects.iter() {
        variables.entry(object.frame.map_or(kernel, |(owner, _)| owner)).or_default().push(id);
    }
    variables
}

/// What placement needs done first.
pub fn prepare(function: &mut Function) {
    run!(passes::simplify_flow::run(function));
    run!(passes::split_live_ranges::run(function));
}

impl Optimizer<'_> {
    fn clean_up(&self, function: &mut Function) {
        run!(passes::propagate::run(function, self.parameter_bytes));
        run!(passes::eliminate_dead_code::run(function));
    }

    fn share_addresses(&self, function: &mut Function) {
        run!(passes::reassociate::run(function));
        run!(passes::fold_addresses::run(function));
        run!(passes::gvn::run(function));
        self.clean_up(function);
    }

    /// Moves what it can of the frame into registers, and what is wanted there the other way.
    fn exchange_with_frame(&mut self, function: &mut Function) -> Result<(), CompileError> {
        use passes::*;
        let is_kernel = function.id == self.names.functions[0];
        let took_requested = promote_arrays::requested(function, self.placement).map_err(|(object, reason)| {
            let message = format!(
                "`{}` cannot move to registers: it has {reason}",
                self.names.of(RegisterOrigin::Variable(object))
            );
            let has_addressable = self.config.proposals.addressable_registers.is_some();
            let error = if reason.cause == Cause::DynamicIndex && is_kernel && !has_addressable {
                self.config.lacks(format!("{message}. That needs addressable registers"), "addressable_registers")
            } else {
                Code::Placement.error(message)
            };
            CompileError::new(error, reason.ptx_line)
        })?;
        let took_frame = if function.is_debug_build {
            Err(Reason { cause: Cause::DebugBuild, ptx_line: self.names.module.function(function.id).line })
        } else {
            promote_arrays::frame(function, self.placement, self.config.instruction_set.indexed_array_words)
        };
        let variables = self.variables.remove(&function.id).unwrap_or_default();
        self.in_local.extend(promote_arrays::reasons(
            function,
            self.placement,
            &variables,
            is_kernel,
            took_frame.err(),
        ));
        if took_requested || took_frame == Ok(true) {
            run!(ssa::construct(function));
            run!(spread_hints::run(function));
            self.clean_up(function);
        }
        if function.registers.has_hint(Home::Local) {
            run!(ssa::destruct(function));
            self.in_local.extend(run!(demote_registers::run(function, is_kernel)));
            run!(ssa::construct(function));
        }
        Ok(())
    }

    /// Only what a debug build needs in order to run, and to put variables where the user wants them.
    fn leave_unoptimised(&mut self, function: &mut Function) -> Result<(), CompileError> {
        use passes::*;
        let narrows = self.config.instruction_set.narrow_addresses;
        if self.moves_arrays_to_registers {
            self.clean_up(function);
            self.clean_up(function);
            run!(fold_addresses::run(function));
        }
        self.exchange_with_frame(function)?;
        if narrows {
            run!(narrow_addresses::run(function));
        }
        if self.config.emulates_block_memory() {
            run!(emulate_block_base::run(function, narrows));
        }
        if function.is_ssa {
            run!(ssa::destruct(function));
        }
        run!(emulate_atomics::run(function, self.config));
        run!(split_live_ranges::run(function));
        Ok(())
    }

    /// Everything after placement that does not depend on the register cap.
    pub fn optimize(&mut self, function: &mut Function) -> Result<(), CompileError> {
        use passes::*;
        let (config, instruction_set) = (self.config, &self.config.instruction_set);
        run!(assume_spaces::run(function, &self.names.options.assumed_spaces));
        self.unresolved_lines.extend(run!(resolve_spaces::run(function, config)));
        if function.is_debug_build {
            return self.leave_unoptimised(function);
        }
        run!(ssa::construct(function));
        self.clean_up(function);
        self.clean_up(function);
        run!(fold_addresses::run(function));
        run!(eliminate_dead_code::run(function));
        run!(fuse::run(function));
        self.exchange_with_frame(function)?;
        if instruction_set.narrow_addresses {
            run!(narrow_addresses::run(function));
        }
        run!(eliminate_dead_code::run(function));
        run!(narrow_loads::run(function));
        if instruction_set.expands_division {
            run!(expand_integer_division::run(function));
        }
        // Addresses that differ by a constant become one before any of them moves out of a loop.
        self.share_addresses(function);
        let demand = demand(function, config);
        let spare_registers = (budget::at_same_occupancy(config, demand) - demand) as usize;
        run!(licm::run(function, spare_registers));
        run!(reduce_strength::run(function, config));
        self.clean_up(function);

        // Unrolling repeats a loop's text, which is simplest where a register may be written again.
        run!(ssa::destruct(function));
        run!(simplify_flow::run(function));

        run!(unroll::run(function, config, &self.not_unrolled));
        run!(ssa::construct(function));
        self.clean_up(function);
        self.share_addresses(function);
        run!(merge_accesses::run(function));
        if config.emulates_block_memory() {
            run!(emulate_block_base::run(function, instruction_set.narrow_addresses));
            run!(gvn::run(function));
            self.clean_up(function);
        }
        if instruction_set.load_batch_words > 0 {
            run!(hoist_loads::run(function, config, 2 * instruction_set.load_batch_words as usize));
        }
        run!(select_forms::run(function, instruction_set.three_input_operations));
        self.clean_up(function);
        run!(fold_modifiers::run(function));
        run!(eliminate_dead_code::run(function));

        run!(ssa::destruct(function));
        run!(simplify_flow::run(function));
        run!(aggregate_atomics::run(function, config));
        run!(emulate_atomics::run(function, config));
        run!(predicate_branches::run(function, instruction_set.predicated_load_instructions));
        run!(simplify_flow::run(function));
        if instruction_set.expands_division {
            run!(expand_float_division::run(function));
        }
        run!(split_live_ranges::run(function));
        Ok(())
    }
}
