//! A validation as text for a terminal.

use super::counters::KINDS;
use super::{CaseResult, OutputsMatch, RecordingsValidation, Summary};
use crate::render::{count, table};

pub fn render(validation: &RecordingsValidation, every_counter: bool) -> String {
    let mut sections = vec![format!("{}\n", validation.title()), cases(&validation.cases, every_counter)];
    if validation.cases.len() > 1 {
        sections.push(summaries(validation));
        sections.extend((!validation.all.counters.is_empty()).then(|| counters(&validation.all)));
    }
    sections.join("\n")
}

impl RecordingsValidation {
    /// Such as `sm_90 against NVIDIA H100 80GB HBM3`.
    pub(super) fn title(&self) -> String {
        let mut pairs: Vec<_> =
            self.cases.iter().map(|case| format!("{} against {}", case.config, case.card)).collect();
        pairs.sort();
        pairs.dedup();
        pairs.join("; ").replace(char::is_control, " ")
    }
}

fn heading(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|cell| cell.to_string()).collect()
}

fn cases(cases: &[CaseResult], every_counter: bool) -> String {
    let mut rows =
        vec![heading(&["Case", "Outputs", "Cycles", "Measured", "Error", "Out of tolerance (simulated/measured)"])];
    if cases.iter().all(|case| case.cycles.is_none()) {
        rows[0].truncate(2);
    } else if every_counter {
        rows[0] = heading(&["Case", "Outputs", "Simulated", "Measured", "Error"]);
    }
    for case in cases {
        let outputs = match case.outputs {
            OutputsMatch::Equal => "equal",
            OutputsMatch::Close => "close",
            OutputsMatch::Different => "DIFFERENT",
            OutputsMatch::Failed => "FAILED",
        };
        let mut row = heading(&[&case.name, outputs]);
        let cycles = case.cycles.iter().flat_map(|cycles| beside(cycles.simulated, cycles.measured));
        if every_counter && case.cycles.is_some() {
            rows.extend([row, heading(&["  cycles", ""]).into_iter().chain(cycles).collect()]);
            for counter in &case.counters {
                let verdict = if counter.within_tolerance { "" } else { "out of tolerance" };
                let figures = beside(counter.simulated, counter.measured);
                rows.push([&[format!("  {}", counter.name), String::new()][..], &figures, &[verdict.into()]].concat());
            }
        } else {
            let off = case.counters.iter().filter(|counter| !counter.within_tolerance);
            let off: Vec<_> = off.map(|c| format!("{} {}/{}", c.name, c.simulated, c.measured)).collect();
            row.extend(cycles.chain([off.join(", ")]));
            rows.push(row);
        }
    }
    table(&rows, "<<>>><")
}

fn beside(simulated: u64, measured: u64) -> [String; 3] {
    let error = (measured > 0).then(|| format!("{:+.1}%", 100.0 * (simulated as f64 / measured as f64 - 1.0)));
    [count(simulated), count(measured), error.unwrap_or_default()]
}

fn summaries(validation: &RecordingsValidation) -> String {
    let mut rows = vec![heading(&["Group", "Cases", "Right outputs", "Mean error", "Median", "Worst", "Correlation"])];
    if validation.all.cycles.is_none() {
        rows[0].truncate(3);
    }
    for summary in validation.groups.iter().chain([&validation.all]) {
        let mut row = vec![summary.name.clone(), summary.cases.to_string(), summary.right_outputs.to_string()];
        if let Some(errors) = &summary.cycles {
            let percents = [errors.mean_error_percent, errors.median_error_percent, errors.worst_error_percent];
            row.extend(percents.map(|percent| format!("{percent:.1}%")));
            row.extend(errors.correlation.map(|correlation| format!("{correlation:.3}")));
        }
        rows.push(row);
    }
    table(&rows, "<>>>>>>")
}

fn counters(all: &Summary) -> String {
    let mut rows = vec![heading(&["Counter", "Cases", "Within tolerance", "Tolerance"])];
    for kind in &KINDS {
        let Some(matches) = all.counters.iter().find(|matches| matches.name == kind.name) else { continue };
        let share = format!("{:.0}%", 100.0 * matches.within_tolerance as f64 / matches.cases as f64);
        let tolerance = match (kind.percent, kind.absolute) {
            (0, 0) => "exact".into(),
            (percent, 0) => format!("{percent}%"),
            (percent, absolute) => format!("{percent}% or {}", count(absolute)),
        };
        rows.push(vec![kind.name.into(), matches.cases.to_string(), share, tolerance]);
    }
    table(&rows, "<>><")
}
