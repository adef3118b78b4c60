//! One recording, simulated again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{MeasuredCounter, ValidateOptions, counters};
use crate::diagnostic::Code;
use crate::recording::{DigestMatch, Fingerprint, Recording};
use crate::{Config, Error, Ptx, Run, RunOptions, Workload};

pub struct Case {
    name: String,
    recording: Recording,
    config: Config,
    workload: Workload,
}

/// One recording beside its simulation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// Its path, without the ending.
    pub name: String,
    /// The card that it was recorded on.
    pub card: String,
    /// The config that it was simulated on.
    pub config: String,
    /// How the outputs agree.
    pub outputs: OutputsMatch,
    /// How the outputs differ, or why the simulation failed.
    pub problems: Vec<String>,
    /// Absent if it was not timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cycles: Option<Cycles>,
    /// The counters that both have.
    pub counters: Vec<MeasuredCounter>,
}

/// How simulated outputs agree with a card's, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputsMatch {
    /// They have the same values.
    Equal,
    /// They are within the tolerance of their floats.
    Close,
    /// They are not.
    Different,
    /// The simulation did not finish.
    Failed,
}

/// The cycles of all of a case's launches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cycles {
    /// In the simulator.
    pub simulated: u64,
    /// On the card.
    pub measured: u64,
    /// It is positive where the simulation is the slower.
    pub error_percent: f64,
}

impl Cycles {
    pub(super) fn new(simulated: u64, measured: u64) -> Self {
        // A kernel may be quicker than events can tell.
        let measured = measured.max(1);
        Cycles { simulated, measured, error_percent: 100.0 * (simulated as f64 / measured as f64 - 1.0) }
    }
}

impl Case {
    /// Those that it reads besides its recording.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.config.files().iter().map(PathBuf::as_path).chain(self.workload.files())
    }

    /// Refuses a recording whose PTX, inputs or launches have changed.
    pub fn load(name: &str, path: &Path, options: &ValidateOptions) -> Result<Self, Error> {
        let recording = Recording::read(path)?;
        let config = options.config.clone().unwrap_or_else(|| recording.card.nearest_builtin());
        let config = Config::load_with(&config, &options.changes)?.with_compiler(options.compiler);
        let source = recording.source.clone().seen_from(path.parent().unwrap_or(Path::new("")));
        let refuse =
            |problem: &dyn std::fmt::Display| Error::from(Code::Recording.error(problem).within(path.display()));
        let stale = |what: &str| refuse(&format!("it is stale, because {what} changed; record it again"));

        let ptx = Ptx::read(&source.ptx).map_err(|error| refuse(&error))?;
        if Fingerprint::of_ptx(&ptx) != recording.fingerprint.ptx {
            return Err(stale(&format!("{} has", recording.source.ptx.display())));
        }
        let workload = source.workload(&ptx).map_err(|error| refuse(&error))?;
        if Fingerprint::of_launch(&workload).map_err(|error| refuse(&error))? != recording.fingerprint.launch {
            return Err(stale("its launches or their inputs have"));
        }
        if recording.launches.len() != workload.launches.len() {
            return Err(refuse(&format!(
                "it has {} of {} launches",
                recording.launches.len(),
                workload.launches.len()
            )));
        }
        if let Some(buffer) = workload.buffers.iter().find(|buffer| !recording.outputs.contains_key(&buffer.name)) {
            return Err(refuse(&format!("it has no output called `{}`", buffer.name)));
        }
        Ok(Case { name: name.into(), recording, config, workload })
    }

    pub fn simulate(&self, options: &RunOptions) -> Result<CaseResult, Error> {
        let mut result = CaseResult {
            name: self.name.clone(),
            card: self.recording.card.name.clone(),
            config: self.config.name().into(),
            outputs: OutputsMatch::Equal,
            problems: Vec::new(),
            cycles: None,
            counters: Vec::new(),
        };
        match crate::run(&self.workload, &self.config, options) {
            Ok(run) => self.compare(&run, &mut result),
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => (result.outputs, result.problems) = (OutputsMatch::Failed, vec![error.to_string()]),
        }
        Ok(result)
    }

    fn compare(&self, run: &Run, result: &mut CaseResult) {
        for (id, buffer) in self.workload.buffers() {
            let (name, memory, comparison) = (&buffer.name, run.contents(id), self.workload.match_rule(id));
            let outputs = match self.recording.outputs[name].compare(name, buffer.array.element, memory, comparison) {
                DigestMatch::Equal => OutputsMatch::Equal,
                DigestMatch::Close => OutputsMatch::Close,
                DigestMatch::Different(how) => {
                    result.problems.push(how);
                    OutputsMatch::Different
                }
            };
            result.outputs = result.outputs.max(outputs);
        }
        if let Some(cycles) = run.reports.iter().map(|report| Some(report.timing.as_ref()?.cycles)).sum() {
            result.cycles = Some(Cycles::new(cycles, self.recording.cycles()));
            result.counters = counters::compare(&run.reports, &self.recording.launches);
        }
    }
}
