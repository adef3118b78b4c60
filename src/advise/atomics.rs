//! Atomics that queue for a few addresses, and those that the chip has no instruction for.

use gpusim_arch::config::Feature;
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::AtomicOp::{self, Add, And, Max, Min, Or, Xor};
use gpusim_ir::machine::Operation;

use super::ProblemKind;
use super::case::{Case, numbers};
use super::finding::{Finding, Remedy};
use super::sample::Sample;
use crate::Space;
use crate::render::count;
use crate::report::AccessKind;

/// A block must add to each word this often for a copy of its own to pay.
const REPEATED: f64 = 4.0;
/// A loop that is no longer than this, and has a compare-and-swap, stands for one atomic.
const RETRY_LOOP: usize = 16;

pub fn find(case: &Case, sample: &Sample) -> Vec<Finding> {
    contended(case, sample).into_iter().chain(emulated(case)).collect()
}

fn contended(case: &Case, sample: &Sample) -> Option<Finding> {
    let variable = case.variables_with(Space::Global, AccessKind::Atomic).into_iter().next()?;
    let (name, places, reach) = (variable.name, variable.places.clone(), sample.reach(&variable.places));
    let span = (reach.block.last()? - reach.block.first()?) + u64::from(variable.example.example.width);
    let fits = span <= case.chip.shared.max_static_bytes.unwrap_or(case.chip.shared.max_per_block_bytes).into();
    let can_merge = |op| match op {
        Operation::Atomic(_, op @ (Add | Min | Max | And | Or | Xor)) => Some(op),
        _ => None,
    };
    let op = can_merge(case.code[places[0]].op).filter(|_| fits)?;
    let is_one = span == u64::from(variable.example.example.width);
    // A thread that reads what an atomic returns needs the chip's own order.
    let is_unlike = |&place: &usize| case.code[place].has_result || can_merge(case.code[place].op) != Some(op);
    if places.iter().any(is_unlike) || !is_one && !case.chip_has(Feature::SharedAtomics) {
        return None;
    }
    let is_repeated = reach.accessed as f64 >= REPEATED * reach.block.len() as f64;
    let combine = if is_one {
        let or_shuffles = if case.chip_has(Feature::WarpShuffle) { " or with __shfl_down_sync" } else { "" };
        format!(
            "Combine the block's values first, in shared memory{or_shuffles}, and let one thread of each block make the \
             atomic on `{name}`."
        )
    } else {
        let neutral = match op {
            Min => "the type's greatest value",
            Max => "the type's least value",
            And => "ones in every bit",
            _ => "zeros",
        };
        format!(
            "Give each block its own copy, in shared memory, of the part of `{name}` that it reaches. Fill it with \
             {neutral}, call __syncthreads(), and make the atomics there. Then call __syncthreads() again, and merge each \
             element into `{name}` with one atomic of the same kind."
        )
    };
    let staged = WhatIf::Staged(numbers(&places));
    let remedy = if is_repeated {
        Remedy::supposing(combine, [staged])
    } else {
        let blocks = count(Some(case.wave()).filter(|&wave| case.blocks() as f64 >= REPEATED * wave as f64)?);
        let text = format!(
            "If all blocks reach the same elements, launch only {blocks}, which share the work in a grid-stride loop. {combine}"
        );
        Remedy::supposing(text, [staged, WhatIf::Persistent])
    };
    let lanes: u64 = places.iter().map(|&place| case.profile.instructions[place].active_lanes).sum();
    let addresses = if is_one { "one address".into() } else { format!("{} B", count(span)) };
    let problem = format!("{} atomics queue in `{name}`, as those of a block go to {addresses}", count(lanes));
    Some(Finding::new(ProblemKind::Atomics, problem, vec![remedy]).at(&variable, places))
}

fn emulated(case: &Case) -> Option<Finding> {
    let is_retried = |&place: &usize| {
        let is_swap = matches!(case.code[place].op, Operation::Atomic(_, AtomicOp::TryStore { .. }));
        is_swap && case.code[place].in_loop.as_ref().is_some_and(|own| own.clone().count() <= RETRY_LOOP)
    };
    let mut variables = case.variables_with(Space::Shared, AccessKind::Atomic).into_iter();
    let variable = variables.find(|variable| variable.places.iter().any(is_retried))?;
    let (name, places) = (variable.name, Vec::from_iter(variable.places.iter().copied().filter(is_retried)));
    let executions = |place: usize| case.profile.instructions[place].executions as f64;
    let entries =
        |place: usize| case.code[place].in_loop.as_ref().map_or(0.0, |own| executions(own.start().saturating_sub(1)));
    let loops = case.loops_of(&places);
    // One native atomic is left for each time that a loop is entered.
    let spared = case.spared(|place, facts| match facts.in_loop.as_ref().is_some_and(|own| loops.contains(own)) {
        true if matches!(facts.op, Operation::Atomic(..)) => 1.0 - (entries(place) / executions(place)).min(1.0),
        is_inside => f64::from(u8::from(is_inside)),
    });
    let [tries, atomics] =
        [&executions as &dyn Fn(usize) -> f64, &entries].map(|of| places.iter().map(|&at| of(at)).sum::<f64>());
    let problem = format!(
        "The chip has no such atomic in shared memory, so each on `{name}` is a loop of compare-and-swap, which a warp \
         goes round {:.1} times",
        tries / atomics.max(1.0)
    );
    let text = format!(
        "Keep `{name}` as 32-bit integers, whose atomics are native. Fractions can be scaled to fixed point, if their \
         range and precision allow. Otherwise combine a warp's values before the atomic."
    );
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared)]);
    Some(Finding::new(ProblemKind::Atomics, problem, vec![remedy]).at(&variable, places))
}
