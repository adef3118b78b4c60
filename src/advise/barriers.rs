//! Time that warps lose at barriers.

use gpusim_arch::config::Feature;
use gpusim_ir::Barrier;
use gpusim_ir::machine::Operation;

use super::ProblemKind;
use super::case::{Case, numbers, places_of};
use super::finding::{Change, Finding, Remedy};
use crate::Space;
use crate::report::{AccessKind, Stall};

const LEAST_STALL: f64 = 0.1;
/// In a tree, fewer than this share of the threads store anything between one barrier and the next.
const TREE_STORES: f64 = 0.4;
/// A tree has at least so many levels.
const TREE_BARRIERS: u64 = 4;

pub fn find(case: &Case) -> Option<Finding> {
    let barriers = case.executed(|facts| facts.op == Operation::Barrier(Barrier::Sync));
    let lost = Some(case.stall_share(&barriers, Stall::Barrier)).filter(|&share| share >= LEAST_STALL)?;
    let lanes =
        |places: &[usize]| places.iter().map(|&place| case.profile.instructions[place].active_lanes).sum::<u64>();
    let stores = places_of(&case.variables_with(Space::Shared, AccessKind::Store));
    let per_thread = lanes(&barriers) / case.threads();

    let (text, passed) = if per_thread >= TREE_BARRIERS
        && (lanes(&stores) as f64) < TREE_STORES * lanes(&barriers) as f64
    {
        let text = "Few threads work between one barrier and the next, as in a tree. If it is one, combine each warp's values \
                    with __shfl_down_sync, store one value for each warp, call __syncthreads() once, and let the first \
                    warp combine those in the same way.";
        case.chip_has(Feature::WarpShuffle).then_some(())?;
        (text, barriers[1..].to_vec())
    } else {
        let in_pairs = barriers.chunk_by(|&a, &b| case.code[a].in_loop == case.code[b].in_loop);
        let in_pairs = in_pairs.filter(|own| case.code[own[0]].in_loop.is_some() && own.len().is_multiple_of(2));
        let text = "If every other barrier only keeps the next turn from overwriting shared memory, keep two copies of \
                    that data and use them in turn. That barrier can then go.";
        (text, in_pairs.flat_map(|own| own.iter().copied().skip(1).step_by(2)).collect())
    };
    passed.first()?;
    let problem =
        format!("Warps wait at barriers for {:.0}% of their time, and each passes {per_thread}", 100.0 * lost);
    let remedy = Remedy::new(text.into(), Change::NoBarriers(numbers(&passed)));
    Some(Finding { instructions: barriers, ..Finding::new(ProblemKind::Barriers, problem, vec![remedy]) })
}
