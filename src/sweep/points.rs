//! A sweep whose configs and modules have been loaded, and whose points have their keys.
//!
//! A key hashes the PTX, the launch, the contents of its input files, the resolved config, the simulation options and
//! gpusim's own source. So a `.cu` file is compiled twice, and refused if the PTX differs, since such a sweep could not
//! resume.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::job::{Job, Point};
use super::launch::{SweptLaunch, digest};
use super::space::{LAUNCH, Recipe, Space, without_change};
use super::store::Key;
use super::{Shard, Store, Sweep};
use crate::assembler::{Tools, common_backend, suits_ptxas, wanted_backend};
use crate::diagnostic::{Code, Setting};
use crate::{Backend, Config, Error, Progress, RunOptions, parallel};

/// The points of a sweep, or of one shard of it.
pub struct Points {
    pub(super) space: Space,
    pub(super) points: Vec<Point>,
    compiler: Backend,
    pub(super) options: RunOptions,
    /// Every parallel step runs on it, and none on the process's global pool.
    pub(super) pool: rayon::ThreadPool,
}

impl Points {
    /// Loads every config and module now, so that editing a file later cannot come between a key and its result.
    ///
    /// A key hashes the module, the launch, its input files, the config, the options, the version of any ptxas, and gpusim's own sources.
    pub fn new(sweep: &Sweep, shard: Option<Shard>, options: &RunOptions) -> Result<Self, Error> {
        if options.functional {
            let problem = Code::ConflictingSettings.error("a sweep needs timing");
            return Err(problem.hint(Setting::Functional, "run without {}").into());
        }
        let pool = parallel::pool(options.threads.clamp(1, parallel::cores()))?;
        let space = pool.install(|| Space::new(sweep))?;
        let indices = (0..space.count()).filter(|&index| shard.is_none_or(|shard| shard.holds(index)));
        let (points, compiler) = pool.install(|| resolve(&space, indices.collect(), options))?;
        Ok(Points { space, points, compiler, options: options.clone(), pool })
    }

    /// The compiler of every point.
    pub fn compiler(&self) -> Backend {
        self.compiler
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.points.len()
    }

    /// How many of them the store holds, and how many it lacks. A point whose config is impossible is neither.
    pub fn stored_and_missing(&self, store: &Store) -> (usize, usize) {
        let missing = self.missing(store).len();
        (self.jobs().count() - missing, missing)
    }

    /// Every file that they were read from, or will read.
    pub fn files(&self) -> HashSet<&Path> {
        let configs = self.jobs().flat_map(|job| job.config.files()).map(PathBuf::as_path);
        configs.chain(self.jobs().flat_map(|job| job.launch.workload.files())).chain(self.space.sweep.file()).collect()
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.points.iter().filter_map(Point::job)
    }

    pub(super) fn missing(&self, store: &Store) -> Vec<&Point> {
        self.pool.install(|| self.points.par_iter().filter(|point| store.lacks(point)).collect())
    }
}

/// The workloads that have been read, by their launch and by what they were compiled for.
struct Launches<'a> {
    space: &'a Space,
    progress: &'a Progress,
    loaded: HashMap<(usize, Option<u32>), Arc<SweptLaunch>>,
}

impl Launches<'_> {
    fn key(&self, at: &[usize], config: &Config) -> (usize, Option<u32>) {
        (at[LAUNCH], self.space.sources[at[LAUNCH]].architecture(config))
    }

    fn load(&mut self, at: &[usize], config: &Config) -> Result<Arc<SweptLaunch>, Error> {
        Ok(match self.loaded.entry(self.key(at, config)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                self.progress.check()?;
                entry
                    .insert(Arc::new(SweptLaunch::load(&self.space.sources[at[LAUNCH]], config, self.progress)?))
                    .clone()
            }
        })
    }

    /// Every shard must come to the same, so it goes by the whole sweep. One run stands for each launch on each generation.
    fn compiler(&mut self) -> Result<Backend, Error> {
        let (space, mut runs) = (self.space, HashMap::new());
        if let Some(backend) =
            wanted_backend(space.sweep.compiler)?.or(Tools::find().is_err().then_some(Backend::Builtin))
        {
            return Ok(backend);
        }
        for at in space.representatives() {
            let Ok(config) = space.recipe(&at).load() else { continue };
            if !suits_ptxas(&config) {
                return Ok(Backend::Builtin);
            } else if let Entry::Vacant(entry) = runs.entry((at[LAUNCH], config.compute_capability())) {
                entry.insert((self.load(&at, &config)?.workload_for(&space.launch_settings(&at)), config));
            }
        }
        common_backend(runs.values().map(|(workload, config)| (workload, config)))
    }
}

fn resolve(space: &Space, indices: Vec<usize>, options: &RunOptions) -> Result<(Vec<Point>, Backend), Error> {
    let mut launches = Launches { space, progress: &options.progress, loaded: HashMap::new() };
    let compiler = launches.compiler()?;
    let version = (compiler == Backend::Ptxas).then(|| Tools::find().and_then(|tools| tools.version()).ok());
    let method = RunOptions { threads: 1, progress: Progress::default(), ..options.clone() };
    let method = digest(&(env!("GPUSIM_SOURCE_HASH"), method, version));
    let recipes: HashSet<Recipe> = indices.iter().map(|&index| space.recipe(&space.coordinates(index))).collect();
    let load = |recipe: Recipe| {
        let loaded = recipe.load().map(|config| (digest(config.machine()), Arc::new(config.with_compiler(compiler))));
        (recipe, loaded.map_err(|error| without_change(&error)))
    };
    let configs: HashMap<_, _> = recipes.into_par_iter().map(load).collect();
    for at in indices.iter().map(|&index| space.coordinates(index)) {
        if let Ok((_, config)) = &configs[&space.recipe(&at)] {
            launches.load(&at, config)?;
        }
    }
    let point = |index| {
        let at = space.coordinates(index);
        let job = configs[&space.recipe(&at)].clone().map(|(config_digest, config)| {
            let (launch, settings) = (launches.loaded[&launches.key(&at, &config)].clone(), space.launch_settings(&at));
            let key = Key(digest(&(method, config_digest, launch.digest, launch.launches(&settings))));
            Job { key, config, launch, settings }
        });
        Point { index, job }
    };
    Ok((indices.into_par_iter().map(point).collect(), compiler))
}
