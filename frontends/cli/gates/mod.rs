//! Holding a run's reports to `--require` and `--baseline`.
//!
//! Both work on the reports' JSON, so a new field needs no change here.

mod baseline;
mod comparable;
mod condition;
mod fields;

use std::ops::Range;
use std::path::PathBuf;

use gpusim::Signature;
use gpusim::plan::Plan;
use gpusim::report::Report;
use serde_json::Value;

use self::baseline::Baseline;
pub use self::comparable::Identity;
pub use self::condition::Condition;
use crate::failure::Failure;
use crate::threshold::parse_bound;
use crate::verdict::Unfit;

#[derive(clap::Args)]
#[command(next_help_heading = "Checks of every launch; one that is unmet gives exit code 1")]
pub struct GateFlags {
    /// A condition on a field of the JSON report, such as 'cycles<=20000' or 'bottleneck!=dram'; may be repeated
    #[arg(long, value_name = "CONDITION")]
    require: Vec<Condition>,
    /// The output of an earlier --json, whose cycles and other costs must not grow
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// How far each cost may grow beyond the baseline's
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, requires = "baseline", value_parser = parse_bound)]
    tolerance: f64,
}

pub struct Gates<'a> {
    flags: &'a GateFlags,
    baseline: Option<Baseline>,
}

#[derive(Default)]
pub struct Findings {
    /// What is worth knowing, and fails nothing.
    remarks: Vec<String>,
    pub unmet: Vec<String>,
    /// Conditions that can be neither met nor unmet, such as one on a field that the report lacks.
    invalid: Vec<String>,
}

impl Findings {
    /// Holds one object of the JSON to the conditions. `place` starts each message.
    pub fn require(&mut self, conditions: &[Condition], subject: &Value, place: &str) {
        for condition in conditions {
            match condition.unmet_by(subject) {
                Ok(None) => {}
                Ok(Some(found)) => self.unmet.push(format!("{place}{condition} is unmet: it is {found}")),
                Err(problem) => self.invalid.push(format!("{place}{condition}: {problem}")),
            }
        }
    }

    /// Says that each of these checks is met, if all are.
    pub fn confirm(&mut self, checks: impl IntoIterator<Item = impl std::fmt::Display>) {
        if self.unmet.is_empty() && self.invalid.is_empty() {
            self.remarks.extend(checks.into_iter().map(|check| format!("Met: {check}")));
        }
    }

    /// A paragraph, or nothing.
    pub fn remarks(&self) -> String {
        if self.remarks.is_empty() { String::new() } else { format!("\n{}\n", self.remarks.join("\n")) }
    }

    /// Fails with all that was not met, and with the `differences` of outputs from what was expected.
    pub fn into_result(self, differences: Vec<String>) -> Result<(), Failure> {
        let Findings { unmet, invalid, .. } = self;
        if !invalid.is_empty() {
            Err(Failure::BadInput([invalid, unmet, differences].concat().join("\n  ")))
        } else if !unmet.is_empty() {
            Err(Failure::Unmet([unmet, differences].concat()))
        } else if !differences.is_empty() {
            Err(Failure::Differences(differences))
        } else {
            Ok(())
        }
    }
}

impl<'a> Gates<'a> {
    pub fn new(flags: &'a GateFlags) -> Result<Self, Failure> {
        let read = |path: &PathBuf| Baseline::read(path).map_err(|problem| flags.refuse_baseline(&problem));
        Ok(Gates { flags, baseline: flags.baseline.as_ref().map(read).transpose()? })
    }

    pub fn baseline_launches(&self) -> usize {
        self.baseline.as_ref().map_or(0, |baseline| baseline.reports().len())
    }

    /// The place of the baseline's launch of this kernel, or 0 if there is no baseline.
    pub fn baseline_launch_of(&self, kernel: &Signature) -> Result<usize, Failure> {
        let Some(baseline) = &self.baseline else { return Ok(0) };
        let name = kernel.demangled_name();
        let place = baseline.reports().iter().position(|report| comparable::kernel(report) == name);
        place.ok_or_else(|| self.flags.refuse_baseline(&format!("it has no launch of `{name}`")))
    }

    /// Refuses, before the run, a baseline whose `launches` are of other work than these will be.
    pub fn admit(&self, launches: Range<usize>, ours: &[Identity]) -> Result<(), Failure> {
        let Some(baseline) = &self.baseline else { return Ok(()) };
        let theirs = &baseline.reports()[launches.start..launches.end.min(baseline.reports().len())];
        comparable::check(theirs, ours).map_err(|problem| self.flags.refuse_baseline(&problem))
    }

    /// `earlier` is the place of the baseline's launch that matches the plan's first.
    pub fn check(&self, earlier: usize, plan: &Plan, reports: &[Report]) -> Findings {
        let mut findings = Findings::default();
        let within = format!("no cost is more than {}% above the baseline's", self.flags.tolerance);
        let conditions = self.flags.require.iter().map(Condition::to_string);
        if let Some(unfit) = Unfit::of(plan, reports) {
            let checks = conditions.chain(self.baseline.is_some().then(|| "--baseline".into()));
            findings.unmet.extend(checks.map(|check| format!("{check} is not met, as {unfit}")));
            return findings;
        }
        for (index, (launch, report)) in plan.launches.iter().zip(reports).enumerate() {
            let place = match reports.len() {
                1 => String::new(),
                count => format!("launch {} of {count}, {}: ", index + 1, launch.kernel.demangled_name()),
            };
            let fields = serde_json::to_value(report).expect("a report holds only what JSON can write");
            findings.require(&self.flags.require, &fields, &place);
            if let Some(baseline) = &self.baseline {
                if let Err(problem) = comparable::check_extent(&baseline.reports()[earlier + index], report) {
                    findings.invalid.push(format!("{place}{}", self.flags.refuse_baseline(&problem)));
                    continue;
                }
                let changes = baseline.changes(earlier + index, &fields, self.flags.tolerance);
                findings.unmet.extend(changes.regressions.iter().map(|text| format!("{place}{text}")));
                findings.remarks.extend(changes.others.iter().map(|text| format!("{place}{text}")));
            }
        }
        if !findings.remarks.is_empty() {
            findings.remarks = vec![format!("Against the baseline:\n  {}", findings.remarks.join("\n  "))];
        }
        findings.confirm(conditions.chain(self.baseline.is_some().then_some(within)));
        findings
    }
}

impl GateFlags {
    fn refuse_baseline(&self, problem: &str) -> Failure {
        let path = self.baseline.as_deref().unwrap_or("".as_ref());
        Failure::BadInput(format!("--baseline {}: {problem}", path.display()))
    }
}
