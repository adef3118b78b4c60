//! Profiling a workload, and keeping each kernel's longest launch.

use std::collections::HashMap;

use super::case::{Constraints, Variables};
use super::code::Facts;
use crate::diagnostic::{Diagnostic, Severity};
use crate::run::checkpoint::Checkpoint;
use crate::{Config, Error, Report, RunOptions, Simulation, Unfit, Workload};

/// What advice needs of a workload's run. Its memory grows with the number of kernels, and not of launches.
pub struct ProfiledRun<'a> {
    /// In the order in which they ran.
    pub longest: Vec<ProfiledLaunch<'a>>,
    pub unfit: Option<Unfit>,
    pub differences: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

pub struct ProfiledLaunch<'a> {
    pub checkpoint: Checkpoint<'a>,
    pub report: Report,
    pub variables: Variables,
    pub constraints: Constraints,
    pub code: Vec<Facts>,
}

impl<'a> ProfiledRun<'a> {
    pub fn of(workload: &'a Workload, config: &'a Config, options: &RunOptions) -> Result<Self, Error> {
        let options = RunOptions { profile: true, sample: false, timeline_sms: Vec::new(), ..options.clone() };
        let mut warnings = Vec::new();
        let mut warn = |diagnostic: &Diagnostic| {
            if diagnostic.severity == Severity::Warning && !warnings.contains(diagnostic) {
                options.progress.say(diagnostic);
                warnings.push(diagnostic.clone());
            }
        };
        workload.warnings.iter().for_each(&mut warn);

        let cycles = |report: &Report| report.timing.as_ref().map(|timing| timing.cycles);
        let mut simulation = Simulation::new(workload, config, &options)?;
        let mut longest = HashMap::<_, ProfiledLaunch>::new();
        while let Some(checkpoint) = simulation.checkpoint()? {
            let kept = simulation.step()?.expect("a checkpoint comes before a launch");
            let report = kept.clone();
            // The simulation keeps every report, and its verdict needs no profile.
            kept.timing.iter_mut().for_each(|timing| timing.profile = None);
            report.diagnostics.iter().for_each(&mut warn);

            let launch = checkpoint.launch();
            let kernel = (launch.module, launch.kernel.name(), &launch.compile);
            if longest.get(&kernel).is_none_or(|known| cycles(&known.report) < cycles(&report)) {
                let program = simulation.program(launch);
                let (variables, constraints) = (Variables::of(program), Constraints::of(program));
                longest.insert(
                    kernel,
                    ProfiledLaunch { checkpoint, report, variables, constraints, code: Facts::of(program) },
                );
            }
        }
        let run = simulation.finish()?;
        let mut longest: Vec<_> = longest.into_values().collect();
        longest.sort_by_key(|launch| launch.checkpoint.index());
        Ok(ProfiledRun { longest, unfit: run.unfit, differences: run.differences, warnings })
    }
}
