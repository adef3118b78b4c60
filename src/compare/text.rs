//! A comparison as text for a terminal.

use serde_json::Value;

use super::remarks::by_side;
use super::{
    Comparison, Counter, Finished, SideBySide, SideDescription, SideResult, Speedup, SuiteComparison, SuiteWorkload,
    Verdict,
};
use crate::render::{checked_against, count, duration, size, sum, table};

impl Comparison {
    /// The sides, a table of their times and counters, and the notes.
    pub fn text(&self) -> String {
        single(&self.sides, &self.workload)
    }
}

impl SuiteComparison {
    /// The sides, and a table of each workload's cycles and speed-ups.
    pub fn text(&self) -> String {
        paragraphs([legend(&self.sides), figures(&suite_rows(&self.sides, self)), noted(suite_note(self))])
    }
}

fn single(sides: &[SideDescription], workload: &SideBySide) -> String {
    let each = |name: &str, cell: fn(&Finished) -> String| {
        row(name, workload.results.iter().map(|result| result.finished().map_or(ABSENT.into(), cell)))
    };
    let mut rows = vec![
        row("", sides.iter().map(|side| side.label.clone())),
        each("Cycles", |finished| count(finished.cycles)),
        each("Time", |finished| duration(finished.microseconds)),
        each("Speed-up in cycles", |finished| finished.speedup.map_or(ABSENT.into(), |speedup| ratio(speedup.cycles))),
        each("Speed-up in time", |finished| finished.speedup.map_or(ABSENT.into(), |speedup| ratio(speedup.time))),
        row("Outputs", workload.results.iter().map(|result| status(result).into())),
    ];
    if !workload.counters.is_empty() {
        rows.push(Vec::new());
        rows.extend(workload.counters.iter().map(counter_row));
    }
    paragraphs([legend(sides), figures(&rows), noted(notes(sides, workload))])
}

/// The workload's own notes, and then those of its reports that these do not repeat.
pub fn notes(sides: &[SideDescription], workload: &SideBySide) -> Vec<String> {
    let is_new = |note: &&String| !workload.notes.iter().any(|own| own.ends_with(*note));
    let of_reports = workload
        .results
        .iter()
        .map(|result| result.reports().iter().flat_map(|report| &report.notes).filter(is_new).cloned().collect());
    let labels = Vec::from_iter(sides.iter().map(|side| &side.label[..]));
    let of_reports = by_side(&labels, of_reports, |note, labels| format!("{labels}: {note}"));
    workload.notes.iter().cloned().chain(within_error(&labels, workload)).chain(of_reports).collect()
}

/// A difference is judged by the larger of the errors that were measured for the side and for the baseline.
fn within_error(labels: &[&str], workload: &SideBySide) -> Vec<String> {
    let remark = |(label, result): (&&str, &SideResult)| {
        let percent = 100.0 * (result.speedup()?.time.recip() - 1.0).abs();
        let reports = [result, workload.results.first()?].into_iter().filter_map(|side| side.reports().first());
        let difference = format!("{label} differs from {} by {percent:.1}% in time", labels[0]);
        let doubt = |side: &SideResult| {
            let sampled = side.reports().iter().flat_map(|report| &report.timing).flat_map(|timing| &timing.sampled);
            sampled.map(|sampled| sampled.uncertainty_percent).fold(0.0, f64::max)
        };
        let doubt = doubt(result).max(doubt(workload.results.first()?));
        if 0.0 < percent && percent <= doubt {
            return Some(format!("{difference}, which is within the uncertainty of the estimates, {doubt:.0}%"));
        }
        let errors = reports.filter_map(|report| Some((report.measured_error_percent?, &report.config)));
        let (error, config) = errors.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (0.0 < percent && percent <= error)
            .then(|| format!("{difference}, which is within the mean error of {config}, {error:.0}%"))
    };
    labels.iter().zip(&workload.results).filter_map(remark).collect()
}

fn noted(notes: impl IntoIterator<Item = String>) -> String {
    notes.into_iter().map(|note| format!("Note: {note}\n")).collect()
}

/// The first two are headings.
pub fn suite_rows(sides: &[SideDescription], suite: &SuiteComparison) -> Vec<Vec<String>> {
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
        let cells = mean.speedups.iter().skip(1).flat_map(|speedup| beside(String::new(), Some(*speedup)));
        rows.extend([Vec::new(), row("Geometric mean", std::iter::once(String::new()).chain(cells))]);
    }
    rows
}

pub fn suite_note(suite: &SuiteComparison) -> Option<String> {
    let mean = suite.geometric_mean.as_ref().filter(|mean| mean.workloads < suite.workloads.len())?;
    Some(format!("the mean is over the {} workloads that every side got right", mean.workloads))
}

fn suite_row(SuiteWorkload { name, workload }: &SuiteWorkload) -> Vec<String> {
    let cycles = |result: &SideResult| right(result).map_or(status(result).into(), |finished| count(finished.cycles));
    let Some((first, others)) = workload.results.split_first() else { return vec![name.clone()] };
    let others = others.iter().flat_map(|result| {
        beside(cycles(result), right(first).and(right(result)).and_then(|finished| finished.speedup))
    });
    row(name, std::iter::once(cycles(first)).chain(others))
}

fn right(result: &SideResult) -> Option<&Finished> {
    result.finished().filter(|finished| finished.outputs != Verdict::Different)
}

fn beside(cycles: String, speedup: Option<Speedup>) -> [String; 3] {
    let shown = |pick: fn(Speedup) -> f64| speedup.map(pick).map_or(ABSENT.into(), ratio);
    [cycles, shown(|speedup| speedup.cycles), shown(|speedup| speedup.time)]
}

/// What each side is.
fn legend(sides: &[SideDescription]) -> String {
    let describe = |side: &SideDescription| {
        let labels = std::iter::once(side.label.clone()).chain(std::iter::repeat(String::new()));
        labels.zip(description(side)).map(|(label, line)| vec![label, line]).collect::<Vec<_>>()
    };
    table(&sides.iter().flat_map(describe).collect::<Vec<_>>(), "<<")
}

pub fn description(side: &SideDescription) -> Vec<String> {
    let name = if side.label == side.config { String::new() } else { format!("{}: ", side.config) };
    let mut lines = vec![format!("{name}{}, {}", side.board, checked_against(side.checked_against))];
    lines.extend((!side.variation.is_empty()).then(|| format!("with {}", side.variation)));
    lines.extend(storage(side));
    lines
}

fn storage(side: &SideDescription) -> Option<String> {
    let added = &side.added_storage;
    let parts = match &added[..] {
        [] => return None,
        [only] => only.what.clone(),
        _ => added
            .iter()
            .map(|part| format!("{} ({})", part.what, size(part.bytes_per_sm)))
            .collect::<Vec<_>>()
            .join(", "),
    };
    Some(format!("adds {} per SM: {parts}", size(sum(added.iter().map(|part| part.bytes_per_sm)))))
}

const ABSENT: &str = "-";

pub fn status(result: &SideResult) -> &'static str {
    match result {
        SideResult::CannotLaunch { .. } => "CANNOT LAUNCH",
        SideResult::Faulted { .. } => "FAULTED",
        SideResult::Idle { .. } => "DID NO WORK",
        SideResult::Finished(finished) => match finished.outputs {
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
