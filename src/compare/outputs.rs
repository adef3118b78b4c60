//! Holding one side's outputs to another's.

use serde::{Deserialize, Serialize};

use super::Side;
use crate::run::agreement::{Agreement, Rule};
use crate::{Error, Run, Simulation};

/// How a side's outputs agree with the baseline's, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It is the baseline.
    Baseline,
    /// It has no output in common with the baseline.
    NotCompared,
    /// They have the same values.
    Equal,
    /// They are within the tolerances.
    Close,
    /// The buffers that both have agree, but there are others.
    PartlyCompared,
    /// They differ from the baseline's, or from what the workload expects.
    Different,
}

/// A side's run.
pub struct Ran<'a> {
    side: &'a Side,
    pub run: Run,
    /// Whether the run changed each of the workload's buffers. Empty for an estimate, which is not held to its outputs.
    changed: Vec<bool>,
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

impl<'a> Ran<'a> {
    /// `simulation` is the side's, before its first launch.
    pub fn on(side: &'a Side, simulation: Simulation) -> Result<Self, Error> {
        if simulation.options().estimate {
            return Ok(Ran { side, run: simulation.finish()?, changed: Vec::new() });
        }
        let before = simulation.memory().hashes();
        let run = simulation.finish()?;
        let changed = run.memory.hashes().iter().zip(before).map(|(after, before)| *after != before).collect();
        Ok(Ran { side, run, changed })
    }

    pub fn check(&self, baseline: &Ran) -> Checked {
        let (own, theirs, label) = (&self.side.workload, &baseline.side.workload, &baseline.side.label);
        let printed = baseline.run.printed_lines();
        let mut checked = Checked::new(Verdict::NotCompared);
        let doubt = || self.run.extent().doubt(&baseline.run.extent(), label);
        if self.run.is_estimate {
            return Checked { incomparable: doubt(), ..checked };
        }
        // Inputs that agree show nothing, so an output must have been compared, or have been waived by its launch file.
        let mut has_common_output = !printed.is_empty();
        for (id, buffer) in own.buffers() {
            let name = &buffer.name;
            let Some(twin) = theirs.named(name) else {
                checked.unmatched.push(name.clone());
                continue;
            };
            let (found, wanted) = (self.run.contents(id), baseline.run.contents(twin));
            // Either side's launch file may allow a difference.
            let rules = [Rule::of(theirs, twin), Rule::of(own, id)];
            if found.len() != wanted.len() {
                checked.unmatched.push(name.clone());
                continue;
            }
            has_common_output |= self.changed[id.0] || baseline.changed[twin.0];
            let [first, second] = rules.map(|rule| rule.apply(found, wanted, label));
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
        let lacking = theirs.buffers.iter().filter(|buffer| own.named(&buffer.name).is_none());
        checked.unmatched.extend(lacking.map(|buffer| buffer.name.clone()));
        if self.run.printed_lines() != printed {
            checked.verdict = Verdict::Different;
            checked.differences.push(format!("the kernel printed other lines than on {label}"));
        } else if !printed.is_empty() {
            checked.verdict = checked.verdict.max(Verdict::Equal);
        }
        if !checked.unmatched.is_empty() && checked.verdict != Verdict::NotCompared {
            checked.verdict = checked.verdict.max(Verdict::PartlyCompared);
        }
        if !has_common_output {
            checked.incomparable = match self.changed.iter().chain(&baseline.changed).any(|&is_changed| is_changed) {
                true => Some(format!("it and {label} changed no buffer of the same name and size")),
                false => doubt(),
            };
        }
        checked
    }
}
