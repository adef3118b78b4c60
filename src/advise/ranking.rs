//! Choosing each problem's remedy from their simulated times, and putting the problems in order.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::advice::LEAST_GAIN;
use super::case::Case;
use super::finding::Finding;
use super::{CitedLine, KernelAdvice, Problem, ProblemKind, Saving, grid, text, triton};
use crate::Workload;
use crate::profile::{CodeLine, ModuleText};
use crate::report::InstructionProfile;

/// Staging in shared memory comes before a register tile, which builds on it, if it alone gives this speed-up.
const WORTHY_STEP: f64 = 1.25;
/// The share of another remedy's gain that a wider one must reach to stand for it.
const ABOUT_AS_MUCH: f64 = 0.6;

/// `times` has the cycles with each of the finding's remedies. A later remedy must clearly beat an earlier one.
pub fn with_best_remedy(finding: Finding, times: &[Option<u64>], case: &Case, sources: &ModuleText) -> Option<Problem> {
    let simulated = finding.remedies.iter().zip(times).filter_map(|(remedy, &cycles)| Some((remedy, cycles?)));
    let is_first_step =
        |cycles: u64| finding.kind == ProblemKind::Reuse && case.timing.cycles as f64 >= WORTHY_STEP * cycles as f64;
    let best = simulated.reduce(|best, next| {
        if (next.1 as f64) < (1.0 - LEAST_GAIN) * best.1 as f64 && !is_first_step(best.1) { next } else { best }
    });
    let saving = best.map(|(_, cycles)| Saving::of(case.timing.cycles, cycles));
    let gains = |percent| saving.is_some_and(|saving| saving.is_gain(case.timing.cycles, Some(percent)));
    if !finding.kind.least_gain_percent().is_none_or(gains) {
        return None;
    }
    let instructions = || finding.instructions.iter().map(|&place| &case.profile.instructions[place]);
    let line = |instruction: &InstructionProfile| CitedLine {
        ptx_line: instruction.ptx_line,
        source: instruction.source.clone().or_else(|| instruction.ptx_place.clone()),
        text: sources.text(&CodeLine::of(instruction)).map(|line| line.chars().take(text::WIDTH).collect()),
    };
    Some(Problem {
        kind: finding.kind,
        problem: finding.problem,
        variable: finding.variable,
        ptx_lines: first_of_each(instructions(), |first| first.ptx_line).map(|first| first.ptx_line).collect(),
        lines: first_of_each(instructions(), CodeLine::of).map(line).collect(),
        remedy: best.map(|(remedy, _)| remedy.words()).or(finding.untested_remedy)?,
        hint: best.and_then(|(remedy, _)| remedy.hint()),
        saving,
    })
}

fn uncertainty(case: &Case) -> Option<f64> {
    case.timing.sampled.as_ref().map(|sampled| sampled.uncertainty_percent)
}

pub fn ranked(mut problems: Vec<Problem>, case: &Case, workload: &Workload) -> KernelAdvice {
    let cycles = case.timing.cycles;
    if triton::made(case) {
        problems = problems.into_iter().filter_map(triton::reworded).collect();
    }
    let all = problems.clone();
    problems.retain(|problem| !all.iter().any(|other| supersedes(other, problem)));
    problems.sort_by_key(|problem| Reverse(problem.saving.map(|saving| saving.cycles_saved)));
    let (advice, others): (Vec<_>, _) = problems
        .into_iter()
        .partition(|problem| problem.saving.is_some_and(|saving| saving.is_gain(cycles, uncertainty(case))));
    let guess = workload.guess().map(|guess| {
        guess.note().hint_all(guess.given(), "{}\nGive your real sizes, as what matters changes with them.")
    });
    KernelAdvice {
        kernel: case.report.kernel.clone(),
        launch: case.checkpoint.index(),
        grid_size: Some(case.report.grid_size),
        block_size: Some(case.report.block_size),
        cycles,
        uncertainty_percent: uncertainty(case),
        notes: guess.as_ref().map_or_else(|| grid::notes(case, &advice), |guess| vec![guess.to_string()]),
        advice,
        others,
        guess,
    }
}

/// Whether one remedy mends what the other does, in a way that is simpler or leads further, and gains about as much.
fn supersedes(better: &Problem, other: &Problem) -> bool {
    use ProblemKind::*;
    let is_wider = matches!(
        (better.kind, other.kind),
        (ThreadAxis | Vectors, Uncoalesced)
            | (ThreadAxis, Reuse)
            | (Reuse, Vectors | Misaligned)
            | (Vectors | Restrict, Prefetch)
    );
    // Only rows that go to warps are about a variable.
    let is_wider = is_wider || (better.kind, other.kind) == (SmallGrid, Uncoalesced) && better.variable.is_some();
    let speedup = |problem: &Problem| problem.saving.map_or(1.0, |saving| saving.speedup);
    let lines = |problem: &Problem| BTreeSet::from_iter(problem.ptx_lines.iter().copied());
    is_wider
        && !lines(better).is_disjoint(&lines(other))
        && speedup(better) - 1.0 >= ABOUT_AS_MUCH * (speedup(other) - 1.0)
}

/// The first instruction that has each key.
fn first_of_each<'a, K: Ord>(
    instructions: impl Iterator<Item = &'a InstructionProfile>,
    key: fn(&InstructionProfile) -> K,
) -> impl Iterator<Item = &'a InstructionProfile> {
    let mut seen = BTreeSet::new();
    instructions.filter(move |instruction| seen.insert(key(instruction)))
}
