//! `gpusim advise`: finds what slows a kernel in its profile, and simulates each remedy.

mod accesses;
mod banks;
mod declaration;
mod finding;
mod grid;
mod resources;
mod shared_array;
mod text;
mod trial;

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::report::Report;
use gpusim_engine::options::RunOptions;
use serde::Serialize;

use self::finding::{Case, Finding, Kind, Variables};
use self::trial::Trials;
use crate::Unfit;
use crate::guess;
use crate::profile::{CodeLine, Sources};
use crate::shell::expectations;
use crate::shell::failure::Failure;
use crate::shell::input::{ARGUMENTS, Input, InputFlags};
use crate::shell::options::SimulationFlags;
use crate::shell::output;
use crate::shell::simulation::Simulation;

const ADVICE_VERSION: u32 = 1;
/// A smaller share of the cycles is within the noise of scheduling.
const LEAST_GAIN: f64 = 0.02;

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    simulation: SimulationFlags,
    /// Print the advice as JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
}

#[derive(Serialize)]
struct Output<'a> {
    version: u32,
    kernels: &'a [Advised],
}

#[derive(Serialize)]
struct Advised {
    kernel: String,
    /// Counted from 0.
    launch: usize,
    cycles: u64,
    /// The greatest saving first.
    advice: Vec<Advice>,
    /// Problems whose remedies saved too little, or could not be simulated.
    others: Vec<Advice>,
    notes: Vec<String>,
    #[serde(skip)]
    report: Report,
}

#[derive(Serialize)]
struct Advice {
    kind: Kind,
    problem: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<String>,
    ptx_lines: Vec<u32>,
    remedy: String,
    #[serde(flatten)]
    outcome: Option<Outcome>,
    #[serde(skip)]
    places: Vec<CodeLine>,
}

#[derive(Clone, Copy, Serialize)]
struct Outcome {
    cycles: u64,
    cycles_saved: i64,
    speedup: f64,
}

pub fn advise(flags: &Flags) -> Result<(), Failure> {
    flags.simulation.start_threads()?;
    let mut options = flags.simulation.options();
    let input = flags.input.read(&mut options, guess::GuessSize::Large)?;
    output::for_reader(&input.preface, flags.json)?;
    output::warnings(&input.plan.warnings);

    let sources = Sources::of_module(&input.ptx);
    let trials = Trials { flags, input: &input, options: RunOptions { check: false, ..options.clone() } };
    let mut kernels = Vec::new();
    for (launch, report, variables) in costliest_launches(flags, &input, options)? {
        let advised = advise_on(&trials, launch, report, &variables);
        if !flags.json {
            let gap = if kernels.is_empty() { "" } else { "\n" };
            output::result(&format!("{gap}{}", text::advised(&advised, &input.plan, &sources)))?;
        }
        kernels.push(advised);
    }
    if flags.json { output::json(&Output { version: ADVICE_VERSION, kernels: &kernels }) } else { Ok(()) }
}

/// The number, profiled report and variables of each kernel's longest launch, in their order.
fn costliest_launches(
    flags: &Flags,
    input: &Input,
    options: RunOptions,
) -> Result<Vec<(usize, Report, Variables)>, Failure> {
    let mut simulation = Simulation::new(&input.config, input.ptx.clone(), &input.plan)?;
    if flags.simulation.warm {
        simulation.warm_up(&options)?;
    }
    let options = RunOptions { profile: true, ..options };
    let cycles = |report: &Report| report.timing.as_ref().map(|timing| timing.cycles);
    let (mut longest, mut reports) = (HashMap::<_, (usize, Report, _)>::new(), Vec::new());
    for (number, launch) in input.plan.launches.iter().enumerate() {
        let (report, key) = (simulation.launch(launch, &options)?, (launch.kernel.name(), launch.compile.clone()));
        output::warnings(&report.warnings);
        reports.push(report.clone());
        // Only the longest launches' profiles are kept.
        reports[number].timing = None;
        if longest.get(&key).is_none_or(|(_, known, _)| cycles(known) < cycles(&report)) {
            longest.insert(key, (number, report, Variables::of(simulation.program(launch))));
        }
    }
    match Unfit::of(&input.plan, &reports) {
        Some(unfit @ Unfit::Faulted) => return Err(Failure::Faulted(format!("there is no advice, as {unfit}"))),
        Some(unfit @ Unfit::Idle) => return Err(Failure::BadInput(format!("there is no advice, as {unfit}"))),
        None => {}
    }
    let differences = expectations::check(&simulation, &input.plan, &reports, &flags.input.launch)?.differences;
    if !differences.is_empty() {
        return Err(Failure::Differences([differences, vec!["there is no advice for a wrong result".into()]].concat()));
    }
    let mut launches: Vec<_> = longest.into_values().collect();
    launches.sort_by_key(|(number, ..)| *number);
    Ok(launches)
}

fn advise_on(trials: &Trials, launch: usize, report: Report, variables: &Variables) -> Advised {
    let case = Case::new(trials.input, launch, &report, variables);
    let cycles = case.timing.cycles;
    let findings = accesses::find(&case).into_iter().chain(resources::find(&case)).chain(grid::find(&case));
    let mut tested: Vec<_> = findings.filter_map(|finding| test(finding, &case, trials)).collect();
    tested.sort_by_key(|advice| Reverse(advice.outcome.map(|outcome| outcome.cycles_saved)));
    let (advice, others) = tested.into_iter().partition(|advice| is_gain(advice.outcome, cycles));
    let guessed =
        |flags| vec![format!("{}\nGive your real sizes, as what matters changes with them.", guess::note(flags))];
    let notes = trials.input.guessed.as_deref().map_or_else(|| grid::notes(&case), guessed);
    Advised { kernel: report.kernel.clone(), launch, cycles, advice, others, notes, report }
}

fn is_gain(outcome: Option<Outcome>, cycles: u64) -> bool {
    outcome.is_some_and(|outcome| outcome.cycles_saved as f64 >= LEAST_GAIN * cycles as f64)
}

/// Picks the finding's best remedy. A later one must clearly beat an earlier one.
fn test(finding: Finding, case: &Case, trials: &Trials) -> Option<Advice> {
    let before = case.timing.cycles;
    let mut best: Option<(&str, u64)> = None;
    for remedy in &finding.remedies {
        let Some(cycles) = trials.cycles(case, &remedy.change) else { continue };
        if best.is_none_or(|(_, least)| (cycles as f64) < (1.0 - LEAST_GAIN) * least as f64) {
            best = Some((&remedy.text, cycles));
        }
    }
    let outcome = best.map(|(_, cycles)| Outcome {
        cycles,
        cycles_saved: before as i64 - cycles as i64,
        speedup: before as f64 / cycles as f64,
    });
    if finding.kind.is_only_a_suspicion() && !is_gain(outcome, before) {
        return None;
    }
    let remedy = best.map(|(text, _)| text.to_owned()).or(finding.untested_remedy)?;
    let instructions = || finding.instructions.iter().map(|&place| &case.profile.instructions[place]);
    Some(Advice {
        kind: finding.kind,
        problem: finding.problem,
        variable: finding.variable,
        ptx_lines: distinct(instructions().map(|instruction| instruction.ptx_line)),
        remedy,
        outcome,
        places: distinct(instructions().map(CodeLine::of)),
    })
}

/// In the order of their first appearance.
fn distinct<T: Ord + Clone>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
