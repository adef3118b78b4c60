//! Finding what slows a workload's kernels, and simulating each remedy.
//!
//! The workload runs once with a profile, and each kernel's longest launch is kept with a checkpoint of the device from
//! just before it. That launch's profile, its code and a trace of its first block are searched for problems, each of which has a few candidate remedies. Every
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
mod atomics;
mod banks;
mod barriers;
mod case;
mod code;
mod declaration;
mod finding;
mod grid;
mod in_flight;
mod longest;
mod maths;
mod ranking;
mod resources;
mod reuse;
mod sample;
mod shared_array;
mod text;
mod trial;
mod triton;

pub use self::advice::{Advice, CitedLine, KernelAdvice, Problem, ProblemKind, Saving};
use self::case::Case;
use self::finding::Finding;
use self::longest::ProfiledRun;
use self::ranking::{ranked, with_best_remedy};
pub(crate) use self::text::wrapped;
use crate::profile::{ModuleText, Sources};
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
    let sources = Sources::of_workload(workload);
    let findings = cases.iter().map(|case| find(case, Sources::text_of(Some(&sources), case.report)));
    let findings = findings.collect::<Result<Vec<_>, _>>()?;
    let mut times = try_remedies(&cases, &findings, options)?.into_iter();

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

fn find(case: &Case, text: &ModuleText) -> Result<Vec<Finding>, Error> {
    let mut found =
        Vec::from_iter([accesses::find(case), resources::find(case), grid::find(case)].into_iter().flatten());
    found.extend(maths::find(case, text));
    if case.is_plain() {
        let sample = trial::sample(case)?;
        found.extend([reuse::find, in_flight::find, atomics::find].into_iter().flat_map(|find| find(case, &sample)));
        found.extend(barriers::find(case));
    }
    Ok(found)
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
