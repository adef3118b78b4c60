//! Atomics that queue for a few addresses, and those that the chip has no instruction for.

use gpusim_engine::what_if::WhatIf;
use gpusim_ir::AtomicOp;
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
    // A thread that reads what an atomic returns needs the chip's own order.
    let span = (reach.block.last()? - reach.block.first()?) + u64::from(variable.example.example.width);
    let fits = span <= case.chip.shared.max_static_bytes.unwrap_or(case.chip.shared.max_per_block_bytes).into();
    if !fits || places.iter().any(|&place| case.code[place].has_result) {
        return None;
    }
    let is_one = span == u64::from(variable.example.example.width);
    let is_repeated = reach.accessed as f64 >= REPEATED * reach.block.len() as f64;
    let combine = if is_one {
        format!(
            "Combine the block's values first, in shared memory or with __shfl_down_sync, and let one thread of each \
             block make the atomic on `{name}`."
        )
    } else {
        format!(
            "Give each block its own copy of `{name}` in shared memory. Clear it, call __syncthreads(), make the atomics \
             there, call __syncthreads() again, and add each element to `{name}` once."
        )
    };
    let staged = WhatIf::Staged(numbers(&places));
    let remedy = if is_repeated {
        Remedy::supposing(combine, [staged])
    } else {
        let blocks = count(Some(case.wave()).filter(|&wave| case.blocks() as f64 >= REPEATED * wave as f64)?);
        let text = format!("Launch {blocks} blocks, which share the work in a grid-stride loop. {combine}");
        Remedy::supposing(text, [staged, WhatIf::Persistent])
    };
    let lanes: u64 = places.iter().map(|&place| case.profile.instructions[place].active_lanes).sum();
    let addresses = if is_one { "one address".into() } else { format!("{} B", count(span)) };
    let problem = format!("{} atomics queue for {addresses} of `{name}`", count(lanes));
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
    let spared = case.spared(|place, facts| match facts.in_loop.as_ref().is_some_and(|own| loops.contains(&own)) {
        true if places.contains(&place) => 1.0 - (entries(place) / executions(place)).min(1.0),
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
