//! What came of a point.

use std::collections::HashSet;

use gpusim::report::Report;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Parts of the report whose whole numbers do not add up over launches.
const STATIC: [&str; 4] = ["version", "registers", "occupancy", "block_memory"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Finished,
    /// It ran to its end, but not to what its launch file expects.
    WrongOutput,
    Faulted,
    CannotLaunch,
    InvalidConfig,
    /// The simulator itself panicked.
    Crashed,
}

impl Status {
    pub fn has_figures(self) -> bool {
        matches!(self, Status::Finished | Status::WrongOutput)
    }

    pub fn cell(self) -> Value {
        serde_json::json!(self)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub reason: Option<String>,
    pub warnings: Vec<String>,
    /// Whole, so that other columns need no new simulation. The longest launch's is first.
    reports: Vec<Value>,
}

impl Outcome {
    pub fn finished(mut reports: Vec<Report>, mut warnings: Vec<String>, differences: &[String]) -> Self {
        for report in &mut reports {
            warnings.append(&mut report.warnings);
            report.printed.clear();
        }
        let mut seen = HashSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        reports.sort_by_key(|report| std::cmp::Reverse(report.timing.as_ref().map(|timing| timing.cycles)));
        let reason = (!differences.is_empty()).then(|| differences.join("; "));
        let status = if reason.is_some() { Status::WrongOutput } else { Status::Finished };
        Outcome { status, reason, warnings, reports: reports.iter().map(|report| serde_json::json!(report)).collect() }
    }

    /// The reason is the message on one line, without any excerpt of a file.
    pub fn failed(status: Status, message: &str) -> Self {
        let is_excerpt =
            |line: &&str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
        let lines: Vec<&str> = message.lines().filter(|line| !is_excerpt(line)).map(str::trim).collect();
        Outcome { status, reason: Some(lines.join("; ")), warnings: Vec::new(), reports: Vec::new() }
    }

    /// A field of the report by its path, or null. Times and counts are sums; the rest is the longest launch's.
    pub fn figure(&self, path: &str) -> Value {
        let pointer = format!("/{}", path.replace('.', "/"));
        let values = self.reports.iter().map(|report| report.pointer(&pointer).unwrap_or(&Value::Null));
        let is_static = path.split('.').next().is_some_and(|part| STATIC.contains(&part))
            || ["grid_size.", "block_size."].iter().any(|sizes| path.starts_with(sizes));
        if path == "microseconds" && self.status.has_figures() {
            values.filter_map(Value::as_f64).sum::<f64>().into()
        } else if !is_static && values.clone().any(Value::is_u64) {
            values.filter_map(Value::as_u64).fold(0, u64::saturating_add).into()
        } else {
            values.take(1).find(|value| !value.is_object()).cloned().unwrap_or_default()
        }
    }
}
