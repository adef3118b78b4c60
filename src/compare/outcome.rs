//! Running one workload on every side.

use crate::report::Report;
use gpusim_engine::options::RunOptions;
use serde::Serialize;

use super::counters::{self, Counter};
use super::launches::{self, Job};
use super::outputs::{Baseline, Checked, Ran, Verdict};
use super::side::Side;
use crate::Unfit;
use crate::profile::Sources;
use crate::shell::expectations;
use crate::shell::failure::Failure;
use crate::shell::options::SimulationFlags;
use crate::shell::simulation::Simulation;

#[derive(Serialize)]
pub struct Workload {
    /// One for each side.
    pub results: Vec<Outcome>,
    pub counters: Vec<Counter>,
    pub notes: Vec<String>,
    /// One for each side, if the launches were profiled.
    #[serde(skip)]
    pub code: Vec<Code>,
}

/// The text of what a side ran.
pub struct Code {
    pub sources: Sources,
}

impl Code {
    pub fn of(job: &Job) -> Self {
        Code { sources: Sources::of_module(&job.ptx) }
    }
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Finished(Finished),
    CannotLaunch { error: String },
    Faulted { error: String },
    Idle { error: String },
}

#[derive(Serialize)]
pub struct Finished {
    pub cycles: u64,
    pub microseconds: f64,
    /// Absent unless both this side and the baseline are right, and did the same work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup: Option<Speedup>,
    pub outputs: Verdict,
    /// From the baseline, and from the launch file's `expect`.
    pub differences: Vec<String>,
    /// Of each buffer that is close.
    pub worst_elements: Vec<String>,
    #[serde(skip)]
    pub incomparable: Option<String>,
    #[serde(skip)]
    pub differs_from_baseline: bool,
    pub reports: Vec<Report>,
}

/// The baseline's figure over the side's.
#[derive(Clone, Copy, Serialize)]
pub struct Speedup {
    pub cycles: f64,
    pub time: f64,
}

impl Outcome {
    fn unfit(unfit: Unfit, reports: &[Report]) -> Self {
        let warnings = reports.iter().flat_map(|report| &report.warnings);
        let error = warnings.fold(unfit.to_string(), |text, warning| format!("{text}\n{warning}"));
        match unfit {
            Unfit::Faulted => Outcome::Faulted { error },
            Unfit::Idle => Outcome::Idle { error },
        }
    }

    pub fn finished(&self) -> Option<&Finished> {
        if let Outcome::Finished(finished) = self { Some(finished) } else { None }
    }
}

impl Workload {
    /// The baseline is the first side that finishes its work with no fault. `code` is empty, or asks for profiles.
    pub fn run(sides: &[Side], jobs: &[Job], flags: &SimulationFlags, code: Vec<Code>) -> Result<Self, Failure> {
        let profile = !code.is_empty();
        let mut workload = Workload { results: Vec::new(), counters: Vec::new(), notes: origins(sides, jobs), code };
        let mut baseline = None;
        for (side, job) in sides.iter().zip(jobs) {
            let outcome = match simulate(side, job, flags, profile) {
                Ok(ran) => {
                    if let Some(unfit) = Unfit::of(&job.plan, &ran.reports) {
                        workload.results.push(Outcome::unfit(unfit, &ran.reports));
                        continue;
                    }
                    let checked = match &baseline {
                        Some(baseline) => Baseline::check(baseline, &ran)?,
                        None => {
                            baseline = Some(Baseline::new(&side.label, &ran)?);
                            Checked::new(Verdict::Baseline)
                        }
                    };
                    let Ran { simulation, reports, .. } = ran;
                    let unexpected = expectations::check(&simulation, &job.plan, &reports, &side.launch)?.differences;
                    Outcome::Finished(workload.finish(side, checked, unexpected, reports))
                }
                Err(Failure::Fault(fault)) => Outcome::Faulted { error: fault.to_string() },
                Err(failure) => Outcome::CannotLaunch { error: failure.to_string() },
            };
            workload.results.push(outcome);
        }
        let reports = workload.results.iter().map(|outcome| outcome.finished().map(|finished| &finished.reports[..]));
        workload.counters = counters::explaining(&reports.collect::<Vec<_>>());
        Ok(workload)
    }

    /// Empty for a side that did not finish.
    pub fn reports(&self, side: usize) -> &[Report] {
        self.results[side].finished().map_or(&[], |finished| &finished.reports)
    }

    fn finish(&mut self, side: &Side, checked: Checked, unexpected: Vec<String>, reports: Vec<Report>) -> Finished {
        let Checked { verdict, mut differences, unmatched, worst_elements, incomparable } = checked;
        self.notes.extend(worst_elements.iter().map(|worst| format!("{}: close; at worst, {worst}", side.label)));
        if !unmatched.is_empty() {
            let (label, names) = (&side.label, unmatched.join(", "));
            self.notes.push(format!("{label}: not compared, as one side has no buffer of that name and size: {names}"));
        }
        differences.extend(unexpected);
        let outputs = if differences.is_empty() { verdict } else { Verdict::Different };

        let timings = || reports.iter().filter_map(|report| report.timing.as_ref());
        let (cycles, microseconds) = (timings().map(|t| t.cycles).sum(), timings().map(|t| t.microseconds).sum());
        let speedup = match self.results.iter().find_map(Outcome::finished) {
            _ if outputs == Verdict::Different || incomparable.is_some() => None,
            Some(first) => first.speedup.map(|_| Speedup {
                cycles: first.cycles as f64 / cycles as f64,
                time: first.microseconds / microseconds,
            }),
            None => Some(Speedup { cycles: 1.0, time: 1.0 }),
        };
        Finished {
            cycles,
            microseconds,
            speedup,
            outputs,
            differences,
            worst_elements,
            incomparable,
            differs_from_baseline: verdict == Verdict::Different,
            reports,
        }
    }
}

fn simulate<'a>(side: &Side, job: &'a Job, flags: &SimulationFlags, profile: bool) -> Result<Ran<'a>, Failure> {
    let options = flags.options();
    let options = RunOptions { keep_going: options.keep_going || job.keeps_going, profile, ..options };
    let mut simulation = Simulation::new(&side.config, job.ptx.clone(), &job.plan)?;
    let before = simulation.hashes()?;
    if flags.warm {
        simulation.warm_up(&options)?;
    }
    let mut reports = Vec::new();
    for launch in &job.plan.launches {
        let mut report = simulation.launch(launch, &options)?;
        report.warnings.splice(..0, job.plan.warnings.iter().map(crate::shell::spelling::spelled));
        reports.push(report);
    }
    let changed = simulation.hashes()?.iter().zip(before).map(|(after, before)| *after != before).collect();
    Ok(Ran { plan: &job.plan, simulation, reports, changed })
}

/// Where the launches come from, and what they differ in.
fn origins(sides: &[Side], jobs: &[Job]) -> Vec<String> {
    let mut notes = super::by_side(sides, jobs.iter().map(|job| job.origin.iter().cloned().collect()));
    let parts = launches::differences(jobs);
    if !parts.is_empty() {
        notes.push(format!("the sides run different launches, which differ in: {}", parts.join(", ")));
    }
    if jobs.iter().any(|job| job.plan.launches.len() > 1) {
        notes.push("times and counts are summed over a side's launches; the other rows are of its longest".into());
    }
    notes
}
