//! Holding one side's outputs to another's.

use gpusim::plan::{BufferId, Plan};
use gpusim::report::Report;
use serde::Serialize;

use crate::agreement::{Agreement, Rule};
use crate::failure::Failure;
use crate::simulation::Simulation;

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
    plan: &'a Plan,
    /// In the plan's order.
    contents: Vec<Vec<u8>>,
    printed: Vec<String>,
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
    pub fn new(label: &'a str, plan: &'a Plan, simulation: &Simulation, reports: &[Report]) -> Result<Self, Failure> {
        let contents = (0..plan.buffers.len()).map(|index| Ok(simulation.contents(BufferId(index))?.to_vec()));
        Ok(Baseline { label, plan, contents: contents.collect::<Result<_, Failure>>()?, printed: printed(reports) })
    }

    pub fn check(&self, plan: &Plan, simulation: &Simulation, reports: &[Report]) -> Result<Checked, Failure> {
        let (mut checked, mut resized) = (Checked::new(Verdict::NotCompared), Vec::new());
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
                resized.extend((!rules.iter().any(Rule::is_ignored)).then_some(name.as_str()));
                continue;
            }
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
        let label = self.label;
        if !resized.is_empty() {
            checked.incomparable = Some(format!(
                "these have other sizes than on {label}: {}. A launch file's `compare` can mark scratch as `Ignored`",
                resized.join(", ")
            ));
        } else if !checked.unmatched.is_empty() && checked.verdict == Verdict::NotCompared {
            checked.incomparable = Some(format!("it has no buffer of the same name as one on {label}"));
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
