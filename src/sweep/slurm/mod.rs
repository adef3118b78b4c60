//! Filling the store with Slurm job arrays, whose tasks each run `gpusim sweep` on one shard.
//!
//! Nothing is remembered between commands. The store says what is missing, and a job's name whose sweep it is.
//! A task leaves word of each setback beside its logs, so that the point is not submitted again until a table has told of it.

mod commands;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use self::commands::Commands;
use super::job::Point;
use super::launch::digest;
use super::store::{self, Key};
use super::{Points, Setbacks, Shard, Store};
use crate::diagnostic::{Code, Diagnostic};
use crate::render::{count, counted};
use crate::{Error, Progress};

/// Jobs in a row that may end without one new point. A job that only ran out of time leaves some.
const FRUITLESS_JOBS: u32 = 2;
/// The pauses between looks at the queue grow, to spare a controller that many people share.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Options that would hide a job from the sweep, or have it run something else.
const RESERVED: [&str; 10] =
    ["--array", "-a", "--job-name", "-J", "--chdir", "-D", "--clusters", "--cluster=", "-M", "--wrap"];

/// How to submit a sweep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SlurmOptions {
    /// The `gpusim` command, built from the same sources as this library, at a path that the nodes see.
    pub gpusim: PathBuf,
    /// The arguments of `gpusim sweep` that describe the same sweep and store.
    pub arguments: Vec<OsString>,
    /// The partition to submit to.
    pub partition: Option<String>,
    /// The time limit of each task, as `sbatch` takes it.
    pub time: Option<String>,
    /// Other options for `sbatch`.
    pub sbatch: Vec<SbatchOption>,
    /// The most tasks to divide the points among. The cluster's limit also holds.
    pub tasks: NonZeroUsize,
    /// Submits and returns. The same call later collects the results.
    pub detach: bool,
}

impl SlurmOptions {
    /// Up to 100 tasks, which the call waits for.
    pub fn new(gpusim: PathBuf, arguments: Vec<OsString>) -> Self {
        let tasks = NonZeroUsize::new(100).expect("it is not 0");
        SlurmOptions { gpusim, arguments, partition: None, time: None, sbatch: Vec::new(), tasks, detach: false }
    }
}

/// An option of `sbatch` and its value, parsed from one word such as `--mem=4G`.
#[derive(Clone, Debug)]
pub struct SbatchOption(String);

impl FromStr for SbatchOption {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match RESERVED.iter().find(|reserved| text.starts_with(*reserved)) {
            Some(reserved) => Err(Code::InvalidValue.error(format!("a sweep cannot pass on {reserved}"))),
            None if !text.starts_with('-') => {
                Err(Code::InvalidValue.error("give an option and its value as one word, as in --mem=4G"))
            }
            None => Ok(SbatchOption(text.into())),
        }
    }
}

fn folder(store: &Store) -> PathBuf {
    store.folder.join("slurm")
}

fn setback_path(key: Key, store: &Store) -> PathBuf {
    folder(store).join(String::from(key) + ".setback")
}

/// Leaves word of a task's setbacks in the store, for the call that waits for the task.
pub fn leave_setbacks(setbacks: &Setbacks, store: &Store) -> Result<(), Error> {
    setbacks.0.iter().try_for_each(|(&key, outcome)| {
        store::write(&setback_path(key, store), serde_json::json!(outcome).to_string().as_bytes())
    })
}

fn take_setbacks(keys: &[Key], store: &Store) -> Setbacks {
    let take = |&key: &Key| {
        let path = setback_path(key, store);
        let text = std::fs::read(&path).ok()?;
        let _ = std::fs::remove_file(path);
        Some((key, serde_json::from_slice(&text).ok()?))
    };
    Setbacks(keys.iter().filter_map(take).collect())
}

fn is_undone(point: &Point, store: &Store) -> bool {
    store.lacks(point) && point.job().is_some_and(|job| !setback_path(job.key, store).exists())
}

/// Submits the points that the store lacks, again and again until it lacks none. It returns `None` if a job has been
/// left running. What is submitted goes to the progress handle's listener, and cancelling only stops the waiting.
pub fn complete(points: &Points, store: &Store, options: &SlurmOptions) -> Result<Option<Setbacks>, Error> {
    let (keys, progress) = (Vec::from_iter(points.jobs().map(|job| job.key)), &points.options.progress);
    let name = format!("gpusim-{:012x}", digest(&(&store.folder, &keys)) >> 80);
    let array = JobArray {
        options,
        progress,
        folder: folder(store),
        name,
        points: points.count(),
        compiler: points.compiler(),
    };
    let mut missing = points.missing(store);
    let mut fruitless = 0;
    while !missing.is_empty() {
        let before = missing.len();
        if let Some(job) = Commands(progress).queued(&array.name)? {
            progress.say(&Code::Cluster.note(format!("Job {job} is already at work on this sweep")));
        } else {
            // A job may have ended since the last look at the store.
            missing.retain(|point| is_undone(point, store));
            if missing.is_empty() {
                break;
            }
            array.submit(&missing)?;
        }
        if options.detach {
            return Ok(None);
        }
        array.wait(&mut missing, store)?;
        fruitless = if missing.len() < before { 0 } else { fruitless + 1 };
        if fruitless == FRUITLESS_JOBS {
            return Err(Code::Cluster.error(format!(
                "{FRUITLESS_JOBS} jobs in a row finished no point, and the store still lacks {}, from point {} on. A \
                 task may need more time or memory, or may not see the same gpusim, compiler, inputs and store. \
                 The logs are in {}",
                count(missing.len() as u64),
                count(missing[0].index as u64 + 1),
                array.folder.display()
            )).into());
        }
    }
    Ok(Some(take_setbacks(&keys, store)))
}

struct JobArray<'a> {
    options: &'a SlurmOptions,
    progress: &'a Progress,
    /// Holds the script and the logs.
    folder: PathBuf,
    name: String,
    points: usize,
    compiler: crate::Backend,
}

impl JobArray<'_> {
    /// Submits the tasks whose shards lack points.
    fn submit(&self, missing: &[&Point]) -> Result<(), Error> {
        let shards = self.options.tasks.get().min(self.points).min(Commands(self.progress).array_limit()?);
        let tasks = BTreeSet::from_iter(missing.iter().map(|point| Shard::of(point.index, shards)));
        let script = self.folder.join("task.sh");
        store::write(&script, include_bytes!("task.sh"))?;

        let mut options = vec![commands::log_option(&self.folder)];
        options.extend(self.options.partition.iter().map(|name| format!("--partition={name}")));
        options.extend(self.options.time.iter().map(|time| format!("--time={time}")));
        options.extend(self.options.sbatch.iter().map(|option| option.0.clone()));
        options.extend([commands::array_option(&tasks), format!("--job-name={}", self.name)]);
        // The user's words travel as the script's arguments, so no shell ever reads them.
        let mut words: Vec<OsString> =
            vec![script.into(), self.options.gpusim.clone().into(), shards.to_string().into()];
        // A node must not choose for itself.
        words.extend(["--compiler".into(), self.compiler.to_string().into()]);
        words.extend(self.options.arguments.iter().cloned());
        let job = Commands(self.progress).submit(&self.name, tasks.len(), &options, &words)?;
        let (tasks, points) = (counted(tasks.len() as u64, "task"), counted(missing.len() as u64, "point"));
        let logs = self.folder.display();
        self.progress
            .say(&Code::Cluster.note(format!("Submitted job {job}: {tasks} for {points}, with logs in {logs}")));
        Ok(())
    }

    /// Until the sweep has no job in the queue, or lacks no point.
    fn wait(&self, missing: &mut Vec<&Point>, store: &Store) -> Result<(), Error> {
        self.progress.watch_steps("points", (missing.len() as u64, Default::default()), || {
            let (mut pause, mut is_queued) = (FIRST_PAUSE, true);
            while is_queued && !missing.is_empty() {
                self.progress.sleep(pause)?;
                pause = pause.mul_f64(1.1).min(LONGEST_PAUSE);
                is_queued = Commands(self.progress).queued(&self.name)?.is_some();
                self.progress.finish_steps(missing.extract_if(.., |point| !is_undone(point, store)).count() as u64);
            }
            Ok(())
        })
    }
}
