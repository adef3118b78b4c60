//! Finding what slows a workload's kernels, and simulating each remedy.
//!
//! The workload runs once with a profile, and each kernel's longest launch is kept with a checkpoint of the device from
//! just before it. That launch's profile is searched for problems, each of which has a few candidate remedies. Every
//! candidate is then tried alone, by running the launch again from its checkpoint. A problem keeps its best remedy, and
//! the problems are ranked by the cycles that their remedies saved.
//!
//! ```
//! use gpusim::advise::{ProblemKind, advise};
//! use gpusim::diagnostic::Setting;
//! use gpusim::{Config, RunOptions, Workload};
//!
//! let config = Config::load("sm_20")?;
//! let workload = Workload::read("examples/suite/spills.ron", &config)?;
//! let advice = advise(&workload, &config, &RunOptions::default())?;
//! assert_eq!(advice.kernels[0].advice[0].kind, ProblemKind::Spills);
//! println!("{}", advice.text(Setting::spell));
//! # Ok::<(), gpusim::Error>(())
//! ```

mod accesses;
mod advice;
mod banks;
mod declaration;
mod finding;
mod grid;
mod longest;
mod resources;
mod shared_array;
mod text;
mod trial;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use self::advice::LEAST_GAIN;
pub use self::advice::{Advice, CitedLine, KernelAdvice, Problem, ProblemKind, Saving};
use self::finding::{Case, Finding};
use self::longest::ProfiledRun;
use crate::profile::{CodeLine, ModuleText, Sources};
use crate::report::InstructionProfile;
use crate::{Config, Error, RunOptions, Workload, parallel};

const VERSION: u32 = 1;

/// Profiles each kernel's longest launch, finds its problems, and simulates each remedy alone.
///
/// Every block is timed unless the options ask for an estimate, and a run with no timing is refused. A run that went past
/// faults, did no work or left wrong outputs gets no advice: see [`Advice::unfit`] and [`Advice::differences`]. Warnings
/// go to the progress handle's listener as they arise, and the remedies are the steps of its status.
pub fn advise(workload: &Workload, config: &Config, options: &RunOptions) -> Result<Advice, Error> {
    let ProfiledRun { longest, unfit, differences, warnings } = ProfiledRun::of(workload, config, options)?;
    let is_sound = unfit.is_none() && differences.is_empty();
    let cases: Vec<_> = longest.iter().filter(|_| is_sound).map(|launch| Case::new(workload, config, launch)).collect();
    let findings: Vec<_> = cases.iter().map(find).collect();
    let mut times = try_remedies(&cases, &findings, options)?.into_iter();

    let sources = Sources::of_workload(workload);
    sources.warnings().iter().for_each(|warning| options.progress.say(warning));
    let kernels = cases.iter().zip(findings).map(|(case, findings)| {
        let sources = Sources::text_of(Some(&sources), case.report);
        let problems = findings.into_iter().filter_map(|finding| {
            let times: Vec<_> = times.by_ref().take(finding.remedies.len()).collect();
            with_best_remedy(finding, &times, case, sources)
        });
        ranked(problems.collect(), case, workload)
    });
    Ok(Advice {
        version: VERSION,
        config: Some(config.name().into()),
        launches: Some(workload.launches.len()),
        kernels: kernels.collect(),
        unfit,
        differences,
        diagnostics: [&warnings, sources.warnings()].concat(),
    })
}

fn find(case: &Case) -> Vec<Finding> {
    accesses::find(case).into_iter().chain(resources::find(case)).chain(grid::find(case)).collect()
}

/// The cycles with each remedy of each case's findings, in their order. The trials share the threads.
fn try_remedies(cases: &[Case], findings: &[Vec<Finding>], options: &RunOptions) -> Result<Vec<Option<u64>>, Error> {
    let mut trials = Vec::new();
    for (case, findings) in cases.iter().zip(findings) {
        let changes = || findings.iter().flat_map(|finding| &finding.remedies).map(|remedy| &remedy.change);
        let needs_builtin = changes().any(|change| trial::changes_compiler(case, change));
        let by_builtin = if needs_builtin { trial::cycles_by_builtin(case, options.threads)? } else { None };
        trials.extend(changes().map(|change| (case, change, by_builtin)));
    }
    let threads_each = (options.threads / trials.len().max(1)).max(1);
    options.progress.watch_steps("remedies", (trials.len() as u64, options.shortcut()), || {
        parallel::map(options.threads, trials, |(case, change, by_builtin)| {
            trial::cycles(case, change, by_builtin, threads_each).inspect(|_| options.progress.finish_steps(1))
        })
    })
}

/// `times` has the cycles with each of the finding's remedies. A later remedy must clearly beat an earlier one.
fn with_best_remedy(finding: Finding, times: &[Option<u64>], case: &Case, sources: &ModuleText) -> Option<Problem> {
    let simulated = finding.remedies.iter().zip(times).filter_map(|(remedy, &cycles)| Some((remedy, cycles?)));
    let best =
        simulated.reduce(|best, next| if (next.1 as f64) < (1.0 - LEAST_GAIN) * best.1 as f64 { next } else { best });
    let saving = best.map(|(_, cycles)| Saving::of(case.timing.cycles, cycles));
    if finding.kind.is_only_a_suspicion()
        && !saving.is_some_and(|saving| saving.is_gain(case.timing.cycles, uncertainty(case)))
    {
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

fn ranked(mut problems: Vec<Problem>, case: &Case, workload: &Workload) -> KernelAdvice {
    let cycles = case.timing.cycles;
    problems.sort_by_key(|problem| Reverse(problem.saving.map(|saving| saving.cycles_saved)));
    let (advice, others) = problems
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
        advice,
        others,
        notes: guess.as_ref().map_or_else(|| grid::notes(case), |guess| vec![guess.to_string()]),
        guess,
    }
}

/// The first instruction that has each key.
fn first_of_each<'a, K: Ord>(
    instructions: impl Iterator<Item = &'a InstructionProfile>,
    key: fn(&InstructionProfile) -> K,
) -> impl Iterator<Item = &'a InstructionProfile> {
    let mut seen = BTreeSet::new();
    instructions.filter(move |instruction| seen.insert(key(instruction)))
}
