//! What came of a point.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::written::Written;
use crate::diagnostic::{Diagnostic, Setting, Severity, Spelling};
use crate::{Run, Unfit};

/// Parts of the report whose whole numbers do not add up over launches.
const STATIC: [&str; 4] = ["version", "registers", "occupancy", "block_memory"];

pub const UNCERTAINTY: &str = "sampled.uncertainty_percent";

/// What came of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PointStatus {
    /// It ran to its end, and met any expectations.
    Finished,
    /// It ran to its end, but not to what its launch file expects.
    WrongOutput,
    /// It ran to its end, but touched none of its buffers.
    NoWork,
    /// It stopped at a fault, or went past some.
    Faulted,
    /// It does not compile or does not fit its chip.
    CannotLaunch,
    /// Its config is impossible.
    InvalidConfig,
    /// The host lacked the memory, or could not read an input.
    HostError,
    /// The simulator panicked, or its process died.
    Crashed,
}

impl PointStatus {
    /// Whether another try, or another host, might do better.
    pub fn is_setback(self) -> bool {
        matches!(self, PointStatus::HostError | PointStatus::Crashed)
    }

    pub(super) fn cell(self) -> Value {
        serde_json::json!(self)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PointOutcome {
    pub status: PointStatus,
    pub reason: Option<String>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// The reason of a point that failed, the warnings and the notes, as data.
    #[serde(default)]
    diagnostics: Vec<Diagnostic>,
    /// Only of a point that finished.
    pub written: Option<Written>,
    /// Whole, so that other columns need no new simulation. The longest launch's is first.
    reports: Vec<Value>,
}

impl PointOutcome {
    /// Of a run that got to its end.
    pub fn ended(Run { mut reports, unfit, differences, .. }: Run, written: Option<Written>) -> Self {
        let (mut diagnostics, mut seen) = (Vec::new(), HashSet::new());
        for report in &mut reports {
            diagnostics.extend(report.diagnostics.drain(..).filter(|remark| seen.insert(remark.clone())));
            (report.warnings, report.notes, report.printed) = Default::default();
        }
        reports.sort_by_key(|report| std::cmp::Reverse(report.timing.as_ref().map(|timing| timing.cycles)));
        let (status, reason) = match unfit {
            Some(unfit @ Unfit::Faulted) => (PointStatus::Faulted, Some(unfit.to_string())),
            _ if !differences.is_empty() => {
                (PointStatus::WrongOutput, Some(Vec::from_iter(differences.iter().map(ToString::to_string)).join("; ")))
            }
            Some(unfit) => (PointStatus::NoWork, Some(unfit.to_string())),
            None => (PointStatus::Finished, None),
        };
        let reports = reports.iter().map(|report| serde_json::json!(report)).collect();
        let (warnings, notes) = Default::default();
        PointOutcome { status, reason, warnings, notes, diagnostics, written, reports }.spelled(Setting::spell)
    }

    pub fn failed(status: PointStatus, cause: Diagnostic) -> Self {
        let (reason, warnings, notes, written, reports) = Default::default();
        PointOutcome { status, reason, warnings, notes, diagnostics: vec![cause], written, reports }
            .spelled(Setting::spell)
    }

    /// With the words of its diagnostics as a front end writes them. Words that have no diagnostic stay as they are.
    pub fn spelled(mut self, spelling: Spelling) -> Self {
        let words = |severity| {
            let chosen = self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity);
            Some(Vec::from_iter(chosen.map(|diagnostic| diagnostic.spelled(spelling))))
                .filter(|words| !words.is_empty())
        };
        self.reason = words(Severity::Error).map(|errors| one_line(&errors.join("\n"))).or(self.reason);
        self.warnings = words(Severity::Warning).unwrap_or(self.warnings);
        self.notes = words(Severity::Note).unwrap_or(self.notes);
        self
    }

    pub fn has_figures(&self) -> bool {
        !self.reports.is_empty()
    }

    /// A field of the report by its path, or null. Times and counts are sums; the rest is the longest launch's.
    pub fn figure(&self, path: &str) -> Value {
        let pointer = format!("/{}", path.replace('.', "/"));
        let values = self.reports.iter().map(|report| report.pointer(&pointer).unwrap_or(&Value::Null));
        let is_static = path.split('.').next().is_some_and(|part| STATIC.contains(&part))
            || ["grid_size.", "block_size.", "cluster_size."].iter().any(|sizes| path.starts_with(sizes));
        if path == UNCERTAINTY && values.clone().any(Value::is_number) {
            // Each launch's counts by its share of the cycles.
            let cycles = || self.reports.iter().map(|report| report["cycles"].as_f64().unwrap_or(0.0));
            let all = cycles().sum::<f64>().max(1.0);
            values
                .zip(cycles())
                .map(|(percent, cycles)| percent.as_f64().unwrap_or(0.0) * (cycles / all))
                .sum::<f64>()
                .into()
        } else if path == "microseconds" && self.has_figures() {
            values.filter_map(Value::as_f64).sum::<f64>().into()
        } else if !is_static && values.clone().any(Value::is_u64) {
            values.filter_map(Value::as_u64).fold(0, u64::saturating_add).into()
        } else {
            values.take(1).find(|value| !value.is_object()).cloned().unwrap_or_default()
        }
    }
}

/// A message on one line, without any excerpt of a file.
fn one_line(message: &str) -> String {
    let is_excerpt = |line: &&str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
    Vec::from_iter(message.lines().filter(|line| !is_excerpt(line)).map(str::trim)).join("; ")
}
