//! One recording, simulated again.

use std::path::Path;

use crate::recording::{Agreement, Fingerprint, Recording};
use crate::workload::{BufferId, Workload};
use crate::{Config, Ptx, Report};
use gpusim_engine::options::RunOptions;
use serde::Serialize;

use super::Flags;
use super::counters::{self, Counter};
use crate::shell::failure::Failure;
use crate::shell::simulation::Simulation;

pub struct Case {
    name: String,
    recording: Recording,
    config: Config,
    ptx: Ptx,
    plan: Workload,
}

#[derive(Serialize)]
pub struct Outcome {
    pub name: String,
    pub card: String,
    pub config: String,
    pub outputs: Outputs,
    /// How the outputs differ, or why the simulation failed.
    pub problems: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<Cycles>,
    pub counters: Vec<Counter>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outputs {
    Equal,
    /// Within the tolerance of their floats.
    Close,
    Different,
    /// The simulation did not finish.
    Failed,
}

#[derive(Clone, Copy, Serialize)]
pub struct Cycles {
    pub simulated: u64,
    pub measured: u64,
    pub error_percent: f64,
}

impl Cycles {
    pub fn new(simulated: u64, measured: u64) -> Self {
        // A kernel may be quicker than events can tell.
        let measured = measured.max(1);
        Cycles { simulated, measured, error_percent: 100.0 * (simulated as f64 / measured as f64 - 1.0) }
    }
}

impl Case {
    /// Those that it reads besides its recording.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        crate::shell::input::files(&self.config, &self.ptx, self.ptx.name().as_ref()).chain(self.plan.files())
    }

    /// Refuses a recording whose PTX, inputs or launches have changed.
    pub fn load(name: &str, path: &Path, flags: &Flags) -> Result<Self, Failure> {
        let recording = Recording::read(path)?;
        let config = flags.config.as_deref().unwrap_or(recording.card.nearest_builtin());
        let config = Config::load_with(config, &flags.sets)?;
        let source = recording.source.clone().seen_from(path.parent().unwrap_or(Path::new("")));
        let refuse = |problem: &dyn std::fmt::Display| Failure::BadInput(format!("{}: {problem}", path.display()));
        let stale = |what: &str| refuse(&format!("it is stale, because {what} changed; record it again"));

        let ptx = Ptx::read(&source.ptx).map_err(|error| refuse(&error))?;
        if Fingerprint::of_ptx(&ptx) != recording.fingerprint.ptx {
            return Err(stale(&format!("{} has", recording.source.ptx.display())));
        }
        let plan = source.workload(&ptx).map_err(|error| refuse(&error))?;
        if Fingerprint::of_launch(&plan).map_err(|error| refuse(&error))? != recording.fingerprint.launch {
            return Err(stale("its launches or their inputs have"));
        }
        if recording.launches.len() != plan.launches.len() {
            return Err(refuse(&format!("it has {} of {} launches", recording.launches.len(), plan.launches.len())));
        }
        if let Some(buffer) = plan.buffers.iter().find(|buffer| !recording.outputs.contains_key(&buffer.name)) {
            return Err(refuse(&format!("it has no output called `{}`", buffer.name)));
        }
        Ok(Case { name: name.into(), recording, config, ptx, plan })
    }

    pub fn simulate(&self, functional: bool) -> Outcome {
        let mut outcome = Outcome {
            name: self.name.clone(),
            card: self.recording.card.name.clone(),
            config: self.config.name().into(),
            outputs: Outputs::Equal,
            problems: Vec::new(),
            cycles: None,
            counters: Vec::new(),
        };
        if let Err(failure) = self.compare(functional, &mut outcome) {
            outcome.outputs = Outputs::Failed;
            outcome.problems.push(failure.to_string());
        }
        outcome
    }

    fn compare(&self, functional: bool, outcome: &mut Outcome) -> Result<(), Failure> {
        let mut simulation = Simulation::new(&self.config, self.ptx.clone(), &self.plan)?;
        let options = RunOptions { functional, ..RunOptions::default() };
        let reports = self.plan.launches.iter().map(|launch| simulation.launch_unwatched(launch, options.clone()));
        let reports = reports.collect::<Result<Vec<Report>, _>>()?;
        for (index, buffer) in self.plan.buffers.iter().enumerate() {
            let (id, name) = (BufferId(index), &buffer.name);
            let (memory, comparison) = (simulation.contents(id)?, self.plan.match_rule(id));
            let outputs = match self.recording.outputs[name].compare(name, buffer.array.element, memory, comparison) {
                Agreement::Equal => Outputs::Equal,
                Agreement::Close => Outputs::Close,
                Agreement::Different(how) => {
                    outcome.problems.push(how);
                    Outputs::Different
                }
            };
            outcome.outputs = outcome.outputs.max(outputs);
        }
        if let Some(cycles) = reports.iter().map(|report| Some(report.timing.as_ref()?.cycles)).sum() {
            outcome.cycles = Some(Cycles::new(cycles, self.recording.cycles()));
            outcome.counters = counters::compare(&reports, &self.recording.launches);
        }
        Ok(())
    }
}
