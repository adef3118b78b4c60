//! One point of a sweep: its key, and its simulation.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use crate::Config;
use crate::workload::{LaunchSettings, Workload as Plan};
use gpusim_engine::options::RunOptions;
use rayon::prelude::*;

use super::outcome::{Outcome, Status};
use super::space::{Coordinates, LAUNCH, Recipe, Space};
use super::store::{Key, Store};
use super::workload::{Workload, digest, digest_file};
use super::written::Written;
use crate::Unfit;
use crate::guess;
use crate::shell::expectations;
use crate::shell::failure::Failure;
use crate::shell::simulation::Simulation;

/// How every point is simulated.
pub struct Method {
    pub options: RunOptions,
    warm: bool,
    /// Of those and of this program, since its version number stays the same while its model is being worked on.
    digest: u128,
}

impl Method {
    pub fn new(options: RunOptions, warm: bool) -> Result<Self, Failure> {
        let program = std::env::current_exe().and_then(|path| digest_file(&path));
        let program = program.map_err(|error| Failure::BadInput(format!("cannot read gpusim itself: {error}")))?;
        let digest = digest(&(program, RunOptions { threads: 1, ..options.clone() }, warm));
        Ok(Method { options, warm, digest })
    }
}

pub struct Point<'a> {
    /// Its row in the table, from 0.
    pub index: usize,
    /// Or why its config is impossible.
    pub job: Result<Job<'a>, String>,
}

pub struct Job<'a> {
    pub key: Key,
    space: &'a Space,
    at: Coordinates,
    config: Arc<Config>,
    workload: Arc<Workload>,
}

impl<'a> Point<'a> {
    /// Loads every config and module now, so that editing a file later cannot come between a key and its result.
    pub fn resolve(space: &'a Space, indices: Vec<usize>, method: &Method) -> Result<Vec<Self>, Failure> {
        let recipes: HashSet<Recipe> = indices.iter().map(|&index| space.recipe(&space.coordinates(index))).collect();
        let load = |recipe: Recipe| {
            let loaded = recipe.load().map(|config| (digest(config.machine()), Arc::new(config)));
            (recipe, loaded.map_err(|error| error.to_string()))
        };
        let configs: HashMap<_, _> = recipes.into_par_iter().map(load).collect();
        let variant = |at: &[usize], config: &Config| (at[LAUNCH], space.sources[at[LAUNCH]].architecture(config));
        let mut workloads = HashMap::new();
        for at in indices.iter().map(|&index| space.coordinates(index)) {
            if let Ok((_, config)) = &configs[&space.recipe(&at)]
                && let Entry::Vacant(entry) = workloads.entry(variant(&at, config))
            {
                entry.insert(Arc::new(Workload::load(&space.sources[at[LAUNCH]], config)?));
            }
        }
        let point = |index| {
            let at = space.coordinates(index);
            let job = configs[&space.recipe(&at)].clone().map(|(config_digest, config)| {
                let workload = workloads[&variant(&at, &config)].clone();
                let launches = workload.launches(&space.launch_flags(&at));
                let key = Key(digest(&(method.digest, config_digest, workload.digest, launches)));
                Job { key, space, at, config, workload }
            });
            Point { index, job }
        };
        Ok(indices.into_par_iter().map(point).collect())
    }

    pub fn job(&self) -> Option<&Job<'a>> {
        self.job.as_ref().ok()
    }
}

impl Job<'_> {
    /// But for its launches, which the point may change.
    pub fn plan(&self) -> &Plan {
        &self.workload.plan
    }

    /// All that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        crate::shell::input::files(&self.config, &self.workload.ptx, &self.workload.module).chain(self.plan().files())
    }

    /// Gives the store the point's outputs, but not yet its outcome. It fails for what must stop the whole sweep.
    pub fn simulate(&self, method: &Method, threads: usize, store: &Store) -> Result<Outcome, Failure> {
        let mut plan = self.workload.plan.clone();
        plan.launches = self.workload.launches(&self.space.launch_flags(&self.at));
        let (options, mut unsaved) = (RunOptions { threads, ..method.options.clone() }, None);
        let keep = |hash, bytes: &[u8]| unsaved = unsaved.take().or_else(|| store.save_contents(hash, bytes).err());
        let outcome = outcome_of(|| self.run(&plan, &options, method.warm, keep));
        self.workload.check_files_are_unchanged()?;
        unsaved.map_or(Ok(outcome), Err)
    }

    fn run(
        &self,
        plan: &Plan,
        options: &RunOptions,
        warm: bool,
        keep: impl FnMut(Key, &[u8]),
    ) -> Result<Outcome, Failure> {
        let mut simulation = Simulation::new(&self.config, self.workload.ptx.clone(), plan)?;
        let before = simulation.hashes()?;
        if warm {
            simulation.warm_up(options)?;
        }
        let reports = plan.launches.iter().map(|launch| simulation.launch_unwatched(launch, options.clone()));
        let reports = reports.collect::<Result<Vec<_>, _>>()?;
        let differences = expectations::check(&simulation, plan, &reports, &LaunchSettings::default())?.differences;
        let unfit = Unfit::of(plan, &reports);
        let is_rankable = unfit.is_none() && differences.is_empty();
        let written = is_rankable.then(|| Written::new(plan, &simulation, &reports, &before, keep)).transpose()?;
        let warnings = [plan.warnings.clone(), guess::mismatches(plan)]
            .concat()
            .iter()
            .map(crate::shell::spelling::spelled)
            .collect();
        let mut outcome = Outcome::ended(reports, warnings, unfit, &differences);
        outcome.written = written;
        Ok(outcome)
    }
}

/// A panic is an outcome too, or else one point would stop every attempt to resume.
fn outcome_of(run: impl FnOnce() -> Result<Outcome, Failure>) -> Outcome {
    // Points share nothing that they change.
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(Failure::Fault(stop))) => Outcome::failed(Status::Faulted, &stop.fault.to_string()),
        Ok(Err(Failure::Host(message))) => Outcome::failed(Status::HostError, &message),
        Ok(Err(other)) => Outcome::failed(Status::CannotLaunch, &other.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Outcome::failed(Status::Crashed, &format!("a bug in gpusim: {}", text.unwrap_or("a panic")))
        }
    }
}

#[test]
fn a_panic_on_any_thread_is_an_outcome_with_its_message() {
    let worker = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let on_a_worker = outcome_of(|| worker.install(|| panic!("no SM {}", std::hint::black_box(0))));
    for outcome in [outcome_of(|| panic!("no SM 0")), on_a_worker] {
        assert!(outcome.status == Status::Crashed);
        assert_eq!(outcome.reason.unwrap(), "a bug in gpusim: no SM 0");
    }
}
