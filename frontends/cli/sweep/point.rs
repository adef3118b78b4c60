//! One point of a sweep: its key, and its simulation.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gpusim::Config;
use gpusim::plan::{LaunchFlags, Plan};
use gpusim_sim::launch::RunOptions;
use rayon::prelude::*;

use super::outcome::{Outcome, Status};
use super::space::{Coordinates, LAUNCH, Recipe, Space};
use super::store::Key;
use super::workload::{Workload, digest, digest_file};
use crate::failure::Failure;
use crate::simulation::Simulation;
use crate::{expectations, guess};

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
}

impl<'a> Point<'a> {
    /// Loads every config now, so that editing its file later cannot come between a key and its result.
    pub fn resolve(space: &'a Space, indices: Vec<usize>, method: &Method) -> Vec<Self> {
        let recipes: HashSet<Recipe> = indices.iter().map(|&index| space.recipe(&space.coordinates(index))).collect();
        let load = |recipe: Recipe| {
            let loaded = recipe.load().map(|config| (digest(&config), Arc::new(config)));
            (recipe, loaded.map_err(|error| error.to_string()))
        };
        let configs: HashMap<_, _> = recipes.into_par_iter().map(load).collect();
        let point = |index| {
            let at = space.coordinates(index);
            let job = configs[&space.recipe(&at)].clone().map(|(config_digest, config)| {
                let workload = &space.workloads[at[LAUNCH]];
                let launches = workload.launches(&space.launch_flags(&at));
                Job { key: Key(digest(&(method.digest, config_digest, workload.digest, launches))), space, at, config }
            });
            Point { index, job }
        };
        indices.into_par_iter().map(point).collect()
    }

    pub fn job(&self) -> Option<&Job<'a>> {
        self.job.as_ref().ok()
    }
}

impl Job<'_> {
    /// It fails only for what is not the point's own doing, and so must not be stored.
    pub fn simulate(&self, method: &Method, threads: usize) -> Result<Outcome, Failure> {
        let workload = &self.space.workloads[self.at[LAUNCH]];
        let mut plan = workload.plan.clone();
        plan.launches = workload.launches(&self.space.launch_flags(&self.at));
        let options = RunOptions { threads, ..method.options.clone() };
        let outcome = self.run(workload, &plan, &options, method.warm).unwrap_or_else(|failure| match failure {
            Failure::Fault(stop) => Outcome::failed(Status::Faulted, &stop.fault.to_string()),
            other => Outcome::failed(Status::CannotLaunch, &other.to_string()),
        });
        workload.check_files_are_unchanged().map(|()| outcome)
    }

    fn run(&self, workload: &Workload, plan: &Plan, options: &RunOptions, warm: bool) -> Result<Outcome, Failure> {
        let mut simulation = Simulation::new(&self.config, workload.ptx.clone(), plan)?;
        if warm {
            simulation.warm_up(options)?;
        }
        let reports = plan.launches.iter().map(|launch| simulation.launch_unwatched(launch, options.clone()));
        let reports = reports.collect::<Result<Vec<_>, _>>()?;
        let differences = expectations::check(&simulation, plan, &LaunchFlags::default())?.differences;
        let warnings = [plan.warnings.clone(), guess::mismatches(plan, &workload.ptx)].concat();
        Ok(Outcome::finished(reports, warnings, &differences))
    }
}
