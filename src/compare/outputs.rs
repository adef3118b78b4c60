//! Holding one side's outputs to another's.

use crate::report::Report;
use crate::workload::{BufferId, Workload};
use serde::Serialize;

use crate::run::agreement::{Agreement, Rule};
use crate::run::extent::Extent;
use crate::shell::failure::Failure;
use crate::shell::simulation::Simulation;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Baseline,
    /// It has no output in common with the baseline.
    NotCompared,
    Equal,
    /// Within the tolerances.
    Close,
    /// The buffers that both have agree, but there are others.
    PartlyCompared,
    Different,
}

/// What the baseline left behind.
pub struct Baseline<'a> {
    label: &'a str,
    plan: &'a Workload,
    /// In the plan's order.
    contents: Vec<Vec<u8>>,
    printed: Vec<String>,
    changed: Vec<bool>,
    extent: Extent,
}

/// A side's run.
pub struct Ran<'a> {
    pub plan: &'a Workload,
    pub simulation: Simulation<'a>,
    pub reports: Vec<Report>,
    /// Whether the run changed each of the plan's buffers.
    pub changed: Vec<bool>,
}

pub struct Checked {
    pub verdict: Verdict,
    pub differences: Vec<String>,
    /// Buffers that the other side lacks, or has in another size.
    pub unmatched: Vec<String>,
    /// The worst element of each buffer that is close.
    pub worst_elements: Vec<String>,
    /// Why the sides cannot be shown to have done the same work, though no output is known to be wrong.
    pub incomparable: Option<String>,
}

impl Checked {
    pub fn new(verdict: Verdict) -> Self {
        let (differences, unmatched, worst_elements, incomparable) = Default::default();
        Checked { verdict, differences, unmatched, worst_elements, incomparable }
    }
}

impl<'a> Baseline<'a> {
    pub fn new(label: &'a str, Ran { plan, simulation, reports, changed }: &Ran<'a>) -> Result<Self, Failure> {
        let contents = (0..plan.buffers.len()).map(|index| Ok(simulation.contents(BufferId(index))?.to_vec()));
        let (contents, extent) = (contents.collect::<Result<_, Failure>>()?, simulation.extent(reports));
        Ok(Baseline { label, plan, contents, printed: printed(reports), changed: changed.clone(), extent })
    }

    pub fn check(&self, Ran { plan, simulation, reports, changed }: &Ran) -> Result<Checked, Failure> {
        let mut checked = Checked::new(Verdict::NotCompared);
        // Inputs that agree show nothing, so an output must have been compared, or have been waived by its launch file.
        let mut has_common_output = !self.printed.is_empty();
        for (index, buffer) in plan.buffers.iter().enumerate() {
            let (id, name) = (BufferId(index), &buffer.name);
            let Some(twin) = self.plan.named(name) else {
                checked.unmatched.push(name.clone());
                continue;
            };
            let (found, baseline) = (simulation.contents(id)?, &self.contents[twin.0]);
            // Either side's launch file may allow a difference.
            let rules = [Rule::of(self.plan, twin), Rule::of(plan, id)];
            if found.len() != baseline.len() {
                checked.unmatched.push(name.clone());
                continue;
            }
            has_common_output |= changed[index] || self.changed[twin.0];
            let [first, second] = rules.map(|rule| rule.apply(found, baseline, self.label));
            let verdict = match first.min(second) {
                Agreement::Ignored => Verdict::NotCompared,
                Agreement::Equal => Verdict::Equal,
                Agreement::Close(worst) => {
                    checked.worst_elements.push(format!("{name}{worst}"));
                    Verdict::Close
                }
                Agreement::Different(first) => {
                    checked.differences.push(format!("{name}{first}"));
                    Verdict::Different
                }
            };
            checked.verdict = checked.verdict.max(verdict);
        }
        let lacking = self.plan.buffers.iter().filter(|buffer| plan.named(&buffer.name).is_none());
        checked.unmatched.extend(lacking.map(|buffer| buffer.name.clone()));
        if printed(reports) != self.printed {
            checked.verdict = Verdict::Different;
            checked.differences.push(format!("the kernel printed other lines than on {}", self.label));
        } else if !self.printed.is_empty() {
            checked.verdict = checked.verdict.max(Verdict::Equal);
        }
        if !checked.unmatched.is_empty() && checked.verdict != Verdict::NotCompared {
            checked.verdict = checked.verdict.max(Verdict::PartlyCompared);
        }
        if !has_common_output {
            let (label, extent) = (self.label, simulation.extent(reports));
            checked.incomparable = match changed.iter().chain(&self.changed).any(|&is_changed| is_changed) {
                true => Some(format!("it and {label} changed no buffer of the same name and size")),
                false => extent.difference(&self.extent, label).map(|how| format!("no buffer changed, and {how}")),
            };
        }
        Ok(checked)
    }
}

/// Sorted, since warps print in any order.
fn printed(reports: &[Report]) -> Vec<String> {
    let mut lines: Vec<String> = reports.iter().flat_map(|report| report.printed.lines()).map(String::from).collect();
    lines.sort();
    lines
}
