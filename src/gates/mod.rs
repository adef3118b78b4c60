//! Holding a run's reports to conditions and to a baseline, as a test in CI does.
//!
//! Both work on the reports' JSON, so a new field needs no change here.
//!
//! ```
//! use gpusim::gates::Gates;
//! use gpusim::{Config, RunOptions, Simulation, Workload};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let config = Config::load("sm_90")?;
//! let workload = Workload::read("examples/saxpy.ptx", &config)?;
//! let mut gates = Gates::default();
//! gates.require.push("registers.spill_store_bytes==0".parse()?);
//!
//! let simulation = Simulation::new(&workload, &config, &RunOptions::default())?;
//! let findings = gates.admit(&simulation)?.check(&simulation.finish()?);
//! assert!(findings.are_met());
//! # Ok(())
//! # }
//! ```

mod baseline;
mod comparable;
mod condition;
mod fields;
mod findings;
mod threshold;

pub use self::baseline::Baseline;
pub use self::condition::Condition;
pub use self::findings::{Check, Findings};
pub(crate) use self::threshold::Relation;
pub use self::threshold::parse_bound;
use crate::diagnostic::{Code, Diagnostic};
use crate::program::ProgramReport;
use crate::signature::demangle;
use crate::{Backend, Config, Error, Report, Run, Simulation, Unfit, Workload};

/// What every launch of a run is held to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gates {
    /// Conditions on the fields of each report.
    pub require: Vec<Condition>,
    /// The reports of an earlier run, whose cycles and other costs must not grow.
    pub baseline: Option<Baseline>,
    /// How far each cost may grow beyond the baseline's.
    pub tolerance_percent: f64,
}

/// Gates whose baseline is known to be of the same work as a simulation, and on the same machine.
pub struct Admitted<'a>(&'a Gates);

impl Gates {
    /// The gates for one of the workloads that together made the baseline, which it finds by its first kernel.
    pub fn for_part(&self, workload: &Workload) -> Result<Gates, Error> {
        let baseline = self.baseline.as_ref().map(|whole| whole.part(workload)).transpose()?;
        Ok(Gates { require: self.require.clone(), baseline, tolerance_percent: self.tolerance_percent })
    }

    /// The config with which to run, so that the baseline can be compared. If all of that was compiled by the built-in
    /// compiler, so is the run, unless the config names a compiler.
    pub fn suit(&self, config: Config) -> Config {
        let is_builtin = |report: &serde_json::Value| report["compiler"]["name"] != Backend::Ptxas.to_string();
        let needs_builtin = self.baseline.as_ref().is_some_and(|baseline| baseline.reports().iter().all(is_builtin));
        let compiler = config.compiler().or(needs_builtin.then_some(Backend::Builtin));
        config.with_compiler(compiler)
    }

    /// Refuses, before the long work, a baseline that cannot be compared with what the simulation will report.
    pub fn admit(&self, simulation: &Simulation) -> Result<Admitted<'_>, Error> {
        if let Some(baseline) = &self.baseline {
            comparable::check(baseline.reports(), simulation).map_err(|problem| problem.at(baseline.place()))?;
        }
        Ok(Admitted(self))
    }

    /// Holds a program's chosen launches to the gates. Its report must list them, and a baseline must be the report of
    /// the same launches. A program that failed or did no work meets none.
    pub fn check_program(&self, program: &ProgramReport) -> Findings {
        let chosen = Vec::from_iter(program.launches.iter().filter(|launch| launch.chosen));
        let reports = Vec::from_iter(chosen.iter().map(|launch| &launch.report));
        let unfit = program.unfit().or(reports.is_empty().then_some(Unfit::NoLaunch));
        if let Some(baseline) = self.baseline.as_ref().filter(|_| unfit.is_none())
            && let Err(problem) =
                baseline.check_source().and_then(|()| comparable::check_program(baseline.reports(), &chosen))
        {
            return Findings { invalid: vec![problem.at(baseline.place())], ..Findings::default() };
        }
        Admitted(self).check_reports(&reports, unfit, |index| Some(format!("launch {}", chosen[index].launch)))
    }
}

impl Admitted<'_> {
    /// Holds the simulation's finished run to the gates. A run that faulted or did no work meets none of them.
    pub fn check(&self, run: &Run) -> Findings {
        let count = run.reports.len();
        let label = |index| (count > 1).then(|| format!("launch {} of {count}", index + 1));
        self.check_reports(&Vec::from_iter(&run.reports), run.unfit, label)
    }

    fn check_reports(
        &self,
        reports: &[&Report],
        unfit: Option<Unfit>,
        label: impl Fn(usize) -> Option<String>,
    ) -> Findings {
        let Gates { require, baseline, tolerance_percent } = self.0;
        let mut findings = Findings::default();
        if let Some(unfit) = unfit {
            let places = require.iter().map(Condition::place).chain(baseline.iter().map(Baseline::place));
            let unmet = |place| Code::NoVerdict.error(format!("it is not met, as {unfit}")).at(place);
            findings.unmet.extend(places.map(unmet));
            return findings;
        }
        for (index, report) in reports.iter().enumerate() {
            let launch = label(index).map(|label| format!("{label}, {}", demangle(&report.kernel)));
            let in_launch = |found: Diagnostic| launch.iter().fold(found, Diagnostic::within);
            let fields = serde_json::to_value(report).expect("a report holds only what JSON can write");
            findings.require(require, &fields, launch.as_deref());
            let Some(baseline) = baseline else { continue };
            match comparable::check_extent(baseline.reports().get(index), report) {
                Err(problem) => findings.invalid.push(in_launch(problem.at(baseline.place()))),
                Ok(()) => {
                    let changes = baseline.changes(index, &fields, *tolerance_percent);
                    findings.unmet.extend(changes.regressions.into_iter().map(in_launch));
                    findings.changes.extend(changes.others.into_iter().map(in_launch));
                }
            }
        }
        let within = baseline.as_ref().map(|_| Check::Baseline { tolerance_percent: *tolerance_percent });
        findings.confirm(require.iter().map(Check::from).chain(within));
        findings
    }
}
