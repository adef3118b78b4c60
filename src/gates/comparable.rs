//! Whether a baseline is of the same work, on the same machine, as a run will be.
//!
//! The kernel's code and its launch's tuning may differ, since those are what a baseline is there to judge.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::fields;
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::guess::Guess;
use crate::program::LaunchRecord;
use crate::report::{CheckedAgainst, CompiledBy, Compiler, Provenance, Report};
use crate::run::extent::Extent;
use crate::signature::demangle;
use crate::{Backend, Simulation, Unfit};

/// Demangled, as nvcc mangles an anonymous namespace differently each time.
pub(super) fn kernel(report: &Value) -> String {
    demangle(report["kernel"].as_str().unwrap_or_default())
}

fn refusal(problem: impl std::fmt::Display) -> Diagnostic {
    Code::NotComparable.error(problem)
}

/// What is known of one of this run's launches, before or after it has run.
struct Ours<'a> {
    /// What messages call it.
    number: u64,
    kernel: &'a str,
    config: &'a str,
    is_timed: bool,
    may_be_sampled: bool,
    compiler: Option<CompiledBy>,
    made_from: Provenance,
}

pub(super) fn check(theirs: &[Value], simulation: &Simulation) -> Result<(), Diagnostic> {
    let (launches, options) = (simulation.workload().launches(), simulation.options());
    let ours = (1..).zip(launches).zip(simulation.compilers()).map(|((number, launch), compiler)| Ours {
        number,
        kernel: launch.kernel.name(),
        config: simulation.config().name(),
        is_timed: !options.functional,
        may_be_sampled: options.sample || options.estimate,
        compiler: Some(compiler),
        made_from: simulation.provenance(launch),
    });
    let has_buffers = launches.iter().any(|launch| launch.argument_buffers.iter().any(Option::is_some));
    check_all(theirs, ours.collect(), has_buffers, |theirs| differences_without_provenance(theirs, simulation))
}

/// The same for the launches of a program, which are known only once they have run.
pub(super) fn check_program(theirs: &[Value], launches: &[&LaunchRecord]) -> Result<(), Diagnostic> {
    let is_sampled =
        launches.iter().any(|launch| launch.report.timing.as_ref().is_some_and(|timing| timing.sampled.is_some()));
    let ours = launches.iter().map(|LaunchRecord { launch, report, .. }| Ours {
        number: *launch,
        kernel: &report.kernel,
        config: &report.config,
        is_timed: report.timing.is_some(),
        may_be_sampled: is_sampled,
        compiler: report.compiler.clone(),
        made_from: report.made_from.clone().unwrap_or_default(),
    });
    check_all(theirs, ours.collect(), false, |_| vec!["it is not the report of a program".into()])
}

fn check_all(
    theirs: &[Value],
    ours: Vec<Ours>,
    has_buffers: bool,
    without_provenance: impl Fn(&mut Report) -> Vec<String>,
) -> Result<(), Diagnostic> {
    if theirs.len() != ours.len() {
        let ours: Vec<_> = ours.iter().map(|launch| demangle(launch.kernel)).collect();
        let theirs: Vec<_> = theirs.iter().map(kernel).collect();
        return Err(refusal(format!("it has {}, but this run has {}", launches(&theirs), launches(&ours))));
    }
    let mut reports = Vec::new();
    for (report, launch @ Ours { number, .. }) in theirs.iter().zip(&ours) {
        let (their_kernel, our_kernel) = (kernel(report), demangle(launch.kernel));
        if their_kernel != our_kernel {
            return Err(refusal(format!(
                "its launch {number} is of the kernel `{their_kernel}`, but this run's is of `{our_kernel}`"
            )));
        }
        let in_launch =
            |problem: Diagnostic| if ours.len() > 1 { problem.within(format!("in launch {number}")) } else { problem };
        reports.push(check_launch(report, launch, &without_provenance).map_err(in_launch)?);
    }
    let is_guessed = reports.iter().filter_map(|report| report.made_from.as_ref()).any(|made_from| made_from.guessed);
    let unfit = Unfit::of_reports(&reports, has_buffers, is_guessed);
    unfit.map_or(Ok(()), |unfit| Err(refusal(format!("in it, {unfit}"))))
}

fn check_launch(
    json: &Value,
    launch: &Ours,
    without_provenance: impl Fn(&mut Report) -> Vec<String>,
) -> Result<Report, Diagnostic> {
    if json["config"] != launch.config {
        return Err(refusal(format!("it is of the config {}, but this run is on {:?}", json["config"], launch.config)));
    } else if fields::is_timed(json) != launch.is_timed {
        let [theirs, ours] = if launch.is_timed { ["functional", "timed"] } else { ["timed", "functional"] };
        let problem = refusal(format!("it is of a {theirs} run, but this run is {ours}"));
        return Err(problem.hint(Setting::Functional, "give {} to both or to neither"));
    } else if fields::get(json, "sampled").is_some() && !launch.may_be_sampled {
        let problem = refusal("its figures are estimates, but this run times every block");
        return Err(problem.hint(fields::shortcut_of(json), "save it without {}"));
    }
    let mut theirs = Report::deserialize(json)
        .map_err(|error| Code::Baseline.error(format!("it is not a whole report: {error}")))?;
    let ours = &launch.made_from;
    let differences = match &theirs.made_from {
        Some(made_from) => differences(made_from, ours),
        None => without_provenance(&mut theirs),
    };
    if differences.is_empty() {
        return check_compiler(&theirs.compiler, &launch.compiler).map(|()| theirs);
    }
    let problem = refusal(format!(
        "it cannot be compared with this run; save a new one if these changes are meant:\n  {}",
        differences.join("\n  ")
    ));
    let is_warmed_otherwise = theirs.made_from.is_some_and(|theirs| theirs.warm != ours.warm);
    Err(if is_warmed_otherwise { problem.hint(Setting::Warm, "give {} to both or to neither") } else { problem })
}

/// The built-in compiler's changes from one release to the next are the model's.
fn check_compiler(theirs: &Option<CompiledBy>, ours: &Option<CompiledBy>) -> Result<(), Diagnostic> {
    let codes = [theirs, ours].map(|code| code.as_ref().filter(|code| code.name == Backend::Ptxas));
    if codes[0] == codes[1] {
        return Ok(());
    }
    let [theirs, ours] = codes.map(|code| code.map_or("the built-in compiler".into(), ToString::to_string));
    let problem = refusal(format!("its machine code is from {theirs}, but this run's is from {ours}"));
    Err(problem.hint(Setting::Compiler, "give both the same {}, or save a new one"))
}

/// For a report that does not say what it was made from, as those of version 0.1.0 do not. Such a report keeps its
/// faults among its warnings, and a guess among its notes. A changed config has lost its claim to have been checked.
fn differences_without_provenance(theirs: &mut Report, simulation: &Simulation) -> Vec<String> {
    theirs.faults = theirs.warnings.iter().filter(|warning| warning.contains(", thread (")).count() as u32;
    let guess = theirs.notes.iter().find_map(|note| note.strip_prefix(Guess::NOTE));
    let is_ours = |stored: &str| simulation.workload().guess().is_some_and(|ours| is_stored_as(ours, stored));
    let other_guess = guess.filter(|stored| !is_ours(stored));
    let other_guess = other_guess.map(|guess| format!("it rests on a guess that this run does not:{guess}"));

    let config = simulation.config();
    let is_unchecked = [theirs.checked_against, config.checked_against()].map(|it| it == CheckedAgainst::Nothing);
    let is_set = config.files().is_empty() && is_unchecked[0] != is_unchecked[1];
    other_guess.into_iter().chain(is_set.then(|| "only one of the two has a changed config".into())).collect()
}

/// A stored note has the guess as the words of a command line: each setting's name with dashes, and then its value.
fn is_stored_as(guess: &Guess, stored: &str) -> bool {
    let words = guess.given().into_iter().flat_map(|given| {
        let name = format!("--{}", given.setting.name().replace('_', "-"));
        [name].into_iter().chain(given.value)
    });
    shlex::split(stored).is_some_and(|stored| stored.into_iter().eq(words))
}

/// Whether the baseline's launch did as much work, which only the finished run can tell.
pub(super) fn check_extent(theirs: Option<&Value>, ours: &Report) -> Result<(), Diagnostic> {
    let theirs = theirs.ok_or_else(|| refusal("it has fewer launches than this run"))?;
    let theirs = Report::deserialize(theirs).map_err(|error| Code::Baseline.error(error))?;
    let [theirs, ours] = [&theirs, ours].map(|report| Extent::of(std::slice::from_ref(report), None));
    let difference = ours.difference(&theirs, "the baseline");
    difference.map_or(Ok(()), |how| Err(refusal(format!("it may be of other work: {how}"))))
}

fn differences(theirs: &Provenance, ours: &Provenance) -> Vec<String> {
    let [theirs, ours] = [theirs, ours].map(facts);
    let names: BTreeSet<_> = theirs.keys().chain(ours.keys()).collect();
    let differing = names.into_iter().filter(|&name| theirs.get(name) != ours.get(name));
    let describe = |name: &String| {
        let [theirs, ours] = [&theirs, &ours].map(|facts| facts.get(name).map_or("not given", String::as_str));
        format!("{name} was {theirs}, and is now {ours}")
    };
    differing.map(describe).collect()
}

/// Those that must be the same, by what a message calls them.
fn facts(made_from: &Provenance) -> BTreeMap<String, String> {
    let settings = made_from.settings.iter().map(|(path, value)| (format!("the setting {path}"), value.clone()));
    let variables = made_from.variables.iter().map(|(name, value)| (format!("`{name}`"), value.clone()));
    let arguments = made_from.arguments.iter().enumerate();
    let arguments = arguments.map(|(index, argument)| (format!("argument {index}"), argument.value.clone()));
    let compiler = made_from.compiler.iter().map(|Compiler { name, version, flags, .. }| {
        ("the compiler".into(), format!("{name} {version} with {}", flags.join(" ")))
    });
    let warm = made_from.warm.then(|| ("a warm-up".into(), "given".into()));
    settings.chain(variables).chain(arguments).chain(compiler).chain(warm).collect()
}

fn launches(kernels: &[String]) -> String {
    const SHOWN: usize = 8;
    let (plural, more) = (if kernels.len() == 1 { "" } else { "es" }, if kernels.len() > SHOWN { ", ..." } else { "" });
    format!("{} launch{plural} ({}{more})", kernels.len(), kernels[..kernels.len().min(SHOWN)].join(", "))
}
