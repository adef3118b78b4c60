//! One point of a sweep: its key, and its simulation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::launch::SweptLaunch;
use super::outcome::{PointOutcome, PointStatus};
use super::store::{Key, Store};
use super::written::Written;
use crate::diagnostic::{Code, Diagnostic};
use crate::{Config, Error, LaunchSettings, RunOptions, Simulation};

pub struct Point {
    /// Its row in the table, from 0.
    pub index: usize,
    /// Or why its config is impossible.
    pub job: Result<Job, Diagnostic>,
}

pub struct Job {
    pub key: Key,
    pub config: Arc<Config>,
    pub launch: Arc<SweptLaunch>,
    pub settings: LaunchSettings,
}

impl Point {
    pub fn job(&self) -> Option<&Job> {
        self.job.as_ref().ok()
    }
}

impl Job {
    /// Gives the store the point's outputs, but not yet its outcome. It fails for what must stop the whole sweep.
    pub fn simulate(&self, options: &RunOptions, store: &Store) -> Result<PointOutcome, Error> {
        let mut unsaved = None;
        let keep = |hash, bytes: &[u8]| unsaved = unsaved.take().or_else(|| store.save_contents(hash, bytes).err());
        let outcome = outcome_of(|| self.run(options, keep));
        options.progress.check()?;
        self.launch.check_files_are_unchanged()?;
        unsaved.map_or(Ok(outcome), Err)
    }

    fn run(&self, options: &RunOptions, keep: impl FnMut(Key, &[u8])) -> Result<PointOutcome, Error> {
        let workload = self.launch.workload_for(&self.settings);
        let simulation = Simulation::new(&workload, &self.config, options)?;
        let before = simulation.memory().hashes();
        let run = simulation.finish()?;
        let is_rankable = run.unfit.is_none() && run.differences.is_empty();
        let written = is_rankable.then(|| Written::new(&workload, &run, &before, keep));
        Ok(PointOutcome::ended(run, written))
    }
}

/// A panic is an outcome too, or else one point would stop every attempt to resume.
fn outcome_of(run: impl FnOnce() -> Result<PointOutcome, Error>) -> PointOutcome {
    // Points share nothing that they change.
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(Error::Fault(stop))) => PointOutcome::failed(PointStatus::Faulted, stop.fault.diagnostic()),
        Ok(Err(error)) => {
            let is_hosts = matches!(error.code(), Code::HostMemoryFull | Code::Unreadable | Code::Host);
            PointOutcome::failed(
                if is_hosts { PointStatus::HostError } else { PointStatus::CannotLaunch },
                error.diagnostic(),
            )
        }
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            PointOutcome::failed(
                PointStatus::Crashed,
                Code::Sweep.error(format!("a bug in gpusim: {}", text.unwrap_or("a panic"))),
            )
        }
    }
}

#[test]
fn a_panic_on_any_thread_is_an_outcome_with_its_message() {
    let worker = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let on_a_worker = outcome_of(|| worker.install(|| panic!("no SM {}", std::hint::black_box(0))));
    for outcome in [outcome_of(|| panic!("no SM 0")), on_a_worker] {
        assert_eq!(outcome.status, PointStatus::Crashed);
        assert_eq!(outcome.reason.unwrap(), "a bug in gpusim: no SM 0");
    }
}
