//! A comparison as text for a terminal.

use crate::Config;
use serde_json::Value;

use super::counters::Counter;
use super::outcome::{Finished, Outcome, Speedup, Workload};
use super::outputs::Verdict;
use super::side::Side;
use super::suite::{Named, Suite};
use crate::render::{checked_against, count, duration, size, table};

pub fn single(sides: &[Side], workload: &Workload) -> String {
    let each = |name: &str, cell: fn(&Finished) -> String| {
        row(name, workload.results.iter().map(|outcome| outcome.finished().map_or(ABSENT.into(), cell)))
    };
    let mut rows = vec![
        row("", sides.iter().map(|side| side.label.clone())),
        each("Cycles", |finished| count(finished.cycles)),
        each("Time", |finished| duration(finished.microseconds)),
        each("Speed-up in cycles", |finished| finished.speedup.map_or(ABSENT.into(), |speedup| ratio(speedup.cycles))),
        each("Speed-up in time", |finished| finished.speedup.map_or(ABSENT.into(), |speedup| ratio(speedup.time))),
        row("Outputs", workload.results.iter().map(|outcome| status(outcome).into())),
    ];
    if !workload.counters.is_empty() {
        rows.push(Vec::new());
        rows.extend(workload.counters.iter().map(counter_row));
    }
    paragraphs([legend(sides), figures(&rows), noted(notes(sides, workload))])
}

pub fn notes(sides: &[Side], workload: &Workload) -> Vec<String> {
    let reports_notes = workload.results.iter().map(|outcome| {
        outcome
            .finished()
            .iter()
            .flat_map(|finished| &finished.reports)
            .flat_map(|report| report.notes.clone())
            .collect()
    });
    workload.notes.iter().cloned().chain(super::by_side(sides, reports_notes)).collect()
}

fn noted(notes: impl IntoIterator<Item = String>) -> String {
    notes.into_iter().map(|note| format!("Note: {note}\n")).collect()
}

pub fn suite(sides: &[Side], suite: &Suite) -> String {
    paragraphs([legend(sides), figures(&suite_rows(sides, suite)), noted(suite_note(suite))])
}

/// The first two are headings.
pub fn suite_rows(sides: &[Side], suite: &Suite) -> Vec<Vec<String>> {
    let mut heading = vec![String::new()];
    let mut columns = vec![String::new()];
    for (index, side) in sides.iter().enumerate() {
        let names = &["Cycles", "Speed-up", "In time"][..if index == 0 { 1 } else { 3 }];
        heading.extend([side.label.clone(), String::new(), String::new()].into_iter().take(names.len()));
        columns.extend(names.iter().map(|name| name.to_string()));
    }
    let mut rows = vec![heading, columns];
    rows.extend(suite.workloads.iter().map(suite_row));
    if let Some(mean) = &suite.geometric_mean {
        let cells = mean.speedups[1..].iter().flat_map(|speedup| beside(String::new(), Some(*speedup)));
        rows.extend([Vec::new(), row("Geometric mean", std::iter::once(String::new()).chain(cells))]);
    }
    rows
}

pub fn suite_note(suite: &Suite) -> Option<String> {
    let mean = suite.geometric_mean.as_ref().filter(|mean| mean.workloads < suite.workloads.len())?;
    Some(format!("the mean is over the {} workloads that every side got right", mean.workloads))
}

fn suite_row(Named { name, workload }: &Named) -> Vec<String> {
    let cycles = |outcome: &Outcome| right(outcome).map_or(status(outcome).into(), |finished| count(finished.cycles));
    let first = &workload.results[0];
    let others = workload.results[1..].iter().flat_map(|outcome| {
        beside(cycles(outcome), right(first).and(right(outcome)).and_then(|finished| finished.speedup))
    });
    row(name, std::iter::once(cycles(first)).chain(others))
}

fn right(outcome: &Outcome) -> Option<&Finished> {
    outcome.finished().filter(|finished| finished.outputs != Verdict::Different)
}

fn beside(cycles: String, speedup: Option<Speedup>) -> [String; 3] {
    let shown = |pick: fn(Speedup) -> f64| speedup.map(pick).map_or(ABSENT.into(), ratio);
    [cycles, shown(|speedup| speedup.cycles), shown(|speedup| speedup.time)]
}

/// What each side is.
fn legend(sides: &[Side]) -> String {
    let describe = |side: &Side| {
        let labels = std::iter::once(side.label.clone()).chain(std::iter::repeat(String::new()));
        labels.zip(description(side)).map(|(label, line)| vec![label, line]).collect::<Vec<_>>()
    };
    table(&sides.iter().flat_map(describe).collect::<Vec<_>>(), "<<")
}

pub fn description(side: &Side) -> Vec<String> {
    let config = &side.config;
    let name = if side.label == config.name() { String::new() } else { format!("{}: ", config.name()) };
    let mut lines = vec![format!("{name}{}, {}", config.board(), checked_against(config.checked_against()))];
    lines.extend((!side.own_flags.is_empty()).then(|| format!("with {}", side.own_flags)));
    lines.extend(storage(config));
    lines
}

fn storage(config: &Config) -> Option<String> {
    let added = config.added_storage();
    let parts = match &added[..] {
        [] => return None,
        [only] => only.what.into(),
        _ => added
            .iter()
            .map(|part| format!("{} ({})", part.what, size(part.bytes_per_sm)))
            .collect::<Vec<_>>()
            .join(", "),
    };
    Some(format!("adds {} per SM: {parts}", size(added.iter().map(|part| part.bytes_per_sm).sum())))
}

const ABSENT: &str = "-";

pub fn status(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::CannotLaunch { .. } => "CANNOT LAUNCH",
        Outcome::Faulted { .. } => "FAULTED",
        Outcome::Idle { .. } => "DID NO WORK",
        Outcome::Finished(finished) => match finished.outputs {
            Verdict::Baseline => "baseline",
            Verdict::NotCompared => "not compared",
            Verdict::Equal => "equal",
            Verdict::Close => "close",
            Verdict::PartlyCompared => "partly compared",
            Verdict::Different => "DIFFERENT",
        },
    }
}

pub fn counter_row(Counter { name, values }: &Counter) -> Vec<String> {
    let cell = |value: &Value| match (value, value.as_u64(), value.as_f64()) {
        (_, Some(bytes), _) if name.contains("bytes") => size(bytes),
        (_, Some(number), _) => count(number),
        (_, _, Some(percent)) if name.contains("percent") => format!("{percent:.1}%"),
        (_, _, Some(number)) => format!("{number:.2}"),
        (Value::String(text), ..) => text.clone(),
        (Value::Array(sizes), ..) => sizes.iter().map(Value::to_string).collect::<Vec<_>>().join(","),
        (Value::Null, ..) => ABSENT.into(),
        (other, ..) => other.to_string(),
    };
    row(name, values.iter().map(cell))
}

/// With two significant digits at least.
pub fn ratio(ratio: f64) -> String {
    let decimals = (1.0 - ratio.log10().floor()).clamp(2.0, 9.0) as usize;
    format!("{ratio:.decimals$}x")
}

fn row(name: &str, cells: impl Iterator<Item = String>) -> Vec<String> {
    std::iter::once(name.into()).chain(cells).collect()
}

fn figures(rows: &[Vec<String>]) -> String {
    table(rows, &format!("<{}", ">".repeat(rows[0].len() - 1)))
}

fn paragraphs(texts: [String; 3]) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
