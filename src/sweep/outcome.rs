//! What came of a point.

use std::collections::HashSet;

use crate::report::Report;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::written::Written;
use crate::Unfit;

/// Parts of the report whose whole numbers do not add up over launches.
const STATIC: [&str; 4] = ["version", "registers", "occupancy", "block_memory"];

pub const UNCERTAINTY: &str = "sampled.uncertainty_percent";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Finished,
    /// It ran to its end, but not to what its launch file expects.
    WrongOutput,
    /// It ran to its end, but touched none of its buffers.
    NoWork,
    /// It stopped at a fault, or went past some.
    Faulted,
    CannotLaunch,
    InvalidConfig,
    /// The host lacked the memory, or could not read an input.
    HostError,
    /// The simulator panicked, or its process died.
    Crashed,
}

impl Status {
    /// Whether another try, or another host, might do better.
    pub fn is_setback(self) -> bool {
        matches!(self, Status::HostError | Status::Crashed)
    }

    pub fn cell(self) -> Value {
        serde_json::json!(self)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub reason: Option<String>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// Only of a point that finished.
    pub written: Option<Written>,
    /// Whole, so that other columns need no new simulation. The longest launch's is first.
    reports: Vec<Value>,
}

impl Outcome {
    /// Of a run that got to its end. `differences` are from what its launch file expects.
    pub fn ended(
        mut reports: Vec<Report>,
        mut warnings: Vec<String>,
        unfit: Option<Unfit>,
        differences: &[String],
    ) -> Self {
        let mut notes = Vec::new();
        for report in &mut reports {
            warnings.append(&mut report.warnings);
            notes.append(&mut report.notes);
            report.printed.clear();
        }
        for remarks in [&mut warnings, &mut notes] {
            let mut seen = HashSet::new();
            remarks.retain(|remark| seen.insert(remark.clone()));
        }
        reports.sort_by_key(|report| std::cmp::Reverse(report.timing.as_ref().map(|timing| timing.cycles)));
        let (status, reason) = match unfit {
            Some(unfit @ Unfit::Faulted) => (Status::Faulted, Some(unfit.to_string())),
            _ if !differences.is_empty() => (Status::WrongOutput, Some(differences.join("; "))),
            Some(unfit) => (Status::NoWork, Some(unfit.to_string())),
            None => (Status::Finished, None),
        };
        let reports = reports.iter().map(|report| serde_json::json!(report)).collect();
        Outcome { status, reason, warnings, notes, written: None, reports }
    }

    pub fn has_figures(&self) -> bool {
        !self.reports.is_empty()
    }

    /// The reason is the message on one line, without any excerpt of a file.
    pub fn failed(status: Status, message: &str) -> Self {
        let is_excerpt =
            |line: &&str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
        let lines: Vec<&str> = message.lines().filter(|line| !is_excerpt(line)).map(str::trim).collect();
        let (warnings, notes, written, reports) = Default::default();
        Outcome { status, reason: Some(lines.join("; ")), warnings, notes, written, reports }
    }

    /// A field of the report by its path, or null. Times and counts are sums; the rest is the longest launch's.
    pub fn figure(&self, path: &str) -> Value {
        let pointer = format!("/{}", path.replace('.', "/"));
        let values = self.reports.iter().map(|report| report.pointer(&pointer).unwrap_or(&Value::Null));
        let is_static = path.split('.').next().is_some_and(|part| STATIC.contains(&part))
            || ["grid_size.", "block_size."].iter().any(|sizes| path.starts_with(sizes));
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
