//! Holding a run's reports to `--require` and `--baseline`.
//!
//! Both work on the reports' JSON, so a new field needs no change here.

mod baseline;
mod condition;
mod fields;

use std::path::PathBuf;

use gpusim::Config;
use gpusim::plan::Plan;
use gpusim::report::Report;

use crate::failure::Failure;
use crate::threshold::parse_bound;
use baseline::Baseline;
use condition::Condition;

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
    pub remarks: Vec<String>,
    pub unmet: Vec<String>,
    /// Conditions that can be neither met nor unmet, such as one on a field that the report lacks.
    pub invalid: Vec<String>,
}

impl<'a> Gates<'a> {
    /// Reads the baseline, and refuses one that is of another run than this will be.
    pub fn new(flags: &'a GateFlags, config: &Config, plan: &Plan, is_timed: bool) -> Result<Self, Failure> {
        let read = |path: &PathBuf| {
            Baseline::read(path)
                .and_then(|baseline| baseline.check_is_of(config, plan, is_timed).map(|()| baseline))
                .map_err(|problem| Failure::BadInput(format!("--baseline {}: {problem}", path.display())))
        };
        Ok(Gates { flags, baseline: flags.baseline.as_ref().map(read).transpose()? })
    }

    pub fn check(&self, plan: &Plan, reports: &[Report]) -> Findings {
        let mut findings = Findings::default();
        for (index, (launch, report)) in plan.launches.iter().zip(reports).enumerate() {
            let place = match reports.len() {
                1 => String::new(),
                count => format!("launch {} of {count}, {}: ", index + 1, launch.kernel.demangled_name()),
            };
            let report = serde_json::to_value(report).expect("a report holds only what JSON can write");
            for condition in &self.flags.require {
                match condition.unmet_by(&report) {
                    Ok(None) => {}
                    Ok(Some(found)) => findings.unmet.push(format!("{place}{condition} is unmet: it is {found}")),
                    Err(problem) => findings.invalid.push(format!("{place}{condition}: {problem}")),
                }
            }
            if let Some(baseline) = &self.baseline {
                let changes = baseline.changes(index, &report, self.flags.tolerance);
                findings.unmet.extend(changes.regressions.iter().map(|text| format!("{place}{text}")));
                findings.remarks.extend(changes.others.iter().map(|text| format!("{place}{text}")));
            }
        }
        if !findings.remarks.is_empty() {
            findings.remarks = vec![format!("Against the baseline:\n  {}", findings.remarks.join("\n  "))];
        }
        if findings.unmet.is_empty() && findings.invalid.is_empty() {
            findings.remarks.extend(self.flags.require.iter().map(|condition| format!("Met: {condition}")));
            let within = format!("Met: no cost is more than {}% above the baseline's", self.flags.tolerance);
            findings.remarks.extend(self.baseline.is_some().then_some(within));
        }
        findings
    }
}
