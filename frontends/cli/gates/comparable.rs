//! Whether a baseline is of the same work, on the same machine, as a run will be.
//!
//! The kernel's code and its launch's tuning may differ, since those are what a baseline is there to judge.

use std::collections::{BTreeMap, BTreeSet};

use gpusim::plan::PlannedLaunch;
use gpusim::report::{CheckedAgainst, Compiler, Provenance, Report};
use gpusim::{Config, demangle};
use serde::Deserialize;
use serde_json::Value;

use super::fields;
use crate::extent::Extent;
use crate::guess;
use crate::verdict::Unfit;

/// What a launch's report will be of.
pub struct Identity<'a> {
    pub config: &'a Config,
    pub launch: &'a PlannedLaunch,
    pub is_timed: bool,
    pub may_be_sampled: bool,
    pub made_from: Provenance,
    /// The flags that were guessed, if any.
    pub guess: Option<&'a str>,
}

/// Demangled, as nvcc mangles an anonymous namespace differently each time.
pub fn kernel(report: &Value) -> String {
    demangle(report["kernel"].as_str().unwrap_or_default())
}

pub fn check(theirs: &[Value], ours: &[Identity]) -> Result<(), String> {
    if theirs.len() != ours.len() {
        let ours: Vec<_> = ours.iter().map(|identity| identity.launch.kernel.demangled_name()).collect();
        let theirs: Vec<_> = theirs.iter().map(kernel).collect();
        return Err(format!("it has {}, but this run has {}", launches(&theirs), launches(&ours)));
    }
    let mut reports = Vec::new();
    for (number, (report, identity)) in (1..).zip(theirs.iter().zip(ours)) {
        let (their_kernel, our_kernel) = (kernel(report), identity.launch.kernel.demangled_name());
        if their_kernel != our_kernel {
            return Err(format!(
                "its launch {number} is of the kernel `{their_kernel}`, but this run's is of `{our_kernel}`"
            ));
        }
        let place = if ours.len() > 1 { format!("in launch {number}, ") } else { String::new() };
        reports.push(check_launch(report, identity).map_err(|problem| format!("{place}{problem}"))?);
    }
    let has_buffers = ours.iter().any(|identity| identity.launch.argument_buffers.iter().any(Option::is_some));
    let is_guessed = reports.iter().filter_map(|report| report.made_from.as_ref()).any(|made_from| made_from.guessed);
    Unfit::of_reports(&reports, has_buffers, is_guessed).map_or(Ok(()), |unfit| Err(format!("in it, {unfit}")))
}

fn check_launch(json: &Value, ours: &Identity) -> Result<Report, String> {
    if json["config"] != ours.config.name() {
        return Err(format!("it is of the config {}, but this run is on {:?}", json["config"], ours.config.name()));
    } else if fields::is_timed(json) != ours.is_timed {
        let [theirs, ours] = if ours.is_timed { ["--functional", "timed"] } else { ["timed", "--functional"] };
        return Err(format!("it is of a {theirs} run, but this run is {ours}"));
    }
    if fields::get(json, "sampled").is_some() && !ours.may_be_sampled {
        return Err("its figures are estimates from --sample, but this run times every block".into());
    }
    let mut theirs = Report::deserialize(json).map_err(|error| format!("it is not a whole report: {error}"))?;
    let differences = match &theirs.made_from {
        Some(made_from) => differences(made_from, &ours.made_from),
        None => {
            // The first release kept faults among its warnings, and a guess among its notes.
            theirs.faults = theirs.warnings.iter().filter(|warning| warning.contains(", thread (")).count() as u32;
            let guess = theirs.notes.iter().find_map(|note| note.strip_prefix(&guess::note("")));
            let other = guess.filter(|&guess| Some(guess) != ours.guess);
            let other = other.map(|guess| format!("it rests on a guess that this run does not: {guess}"));
            // It also withdrew a built-in config's claim to have been checked, at any `--set`.
            let is_unchecked =
                [theirs.checked_against, ours.config.checked_against()].map(|it| it == CheckedAgainst::Nothing);
            let is_set = ours.config.files().is_empty() && is_unchecked[0] != is_unchecked[1];
            other
                .into_iter()
                .chain(is_set.then(|| "only one of the two has a changed config".into()))
                .collect::<Vec<_>>()
        }
    };
    if differences.is_empty() {
        return Ok(theirs);
    }
    Err(format!(
        "it cannot be compared with this run; save a new one if these changes are meant:\n  {}",
        differences.join("\n  ")
    ))
}

/// Whether the baseline's launch did as much work, which only the finished run can tell.
pub fn check_extent(theirs: &Value, ours: &Report) -> Result<(), String> {
    let theirs = Report::deserialize(theirs).map_err(|error| error.to_string())?;
    let [theirs, ours] = [&theirs, ours].map(|report| Extent::of(std::slice::from_ref(report), None));
    ours.difference(&theirs, "the baseline").map_or(Ok(()), |how| Err(format!("it may be of other work: {how}")))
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
    let warm = made_from.warm.then(|| ("--warm".into(), "given".into()));
    settings.chain(variables).chain(arguments).chain(compiler).chain(warm).collect()
}

fn launches(kernels: &[String]) -> String {
    const SHOWN: usize = 8;
    let (plural, more) = (if kernels.len() == 1 { "" } else { "es" }, if kernels.len() > SHOWN { ", ..." } else { "" });
    format!("{} launch{plural} ({}{more})", kernels.len(), kernels[..kernels.len().min(SHOWN)].join(", "))
}
