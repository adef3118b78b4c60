//! Filling the store with Slurm job arrays, whose tasks run the same command with `--shard`.
//!
//! Nothing is remembered between commands. The store says what is missing, and a job's name whose sweep it is.
//! A task leaves word of each setback beside its logs, so that the point is not submitted again until a table has told of it.

mod commands;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::point::Point;
use super::shard::Shard;
use super::store::{self, Key, Store};
use super::worker::Setbacks;
use super::workload::digest;
use crate::render::{count, counted};
use crate::shell::failure::Failure;
use crate::shell::output;
use crate::shell::progress;

/// Jobs in a row that may end without one new point. A job that only ran out of time leaves some.
const FRUITLESS_JOBS: u32 = 2;
/// The pauses between looks at the queue grow, to spare a controller that many people share.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Options that would hide a job from the sweep, or have it run something else.
const RESERVED: [&str; 10] =
    ["--array", "-a", "--job-name", "-J", "--chdir", "-D", "--clusters", "--cluster=", "-M", "--wrap"];

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct SlurmFlags {
    /// Simulate in a Slurm job array, and submit again whatever it leaves undone
    #[arg(long)]
    pub slurm: bool,
    /// The partition to submit to
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// The time limit of each task, as sbatch takes it
    #[arg(long, value_name = "TIME", requires = "slurm")]
    time: Option<String>,
    /// Any other option for sbatch, as in --sbatch=--mem=4G
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true, value_parser = parse_option)]
    sbatch: Vec<String>,
    /// The most tasks to divide the points among; the cluster's limit also holds
    #[arg(long, value_name = "N", default_value = "100", requires = "slurm")]
    tasks: NonZeroUsize,
    /// Submit and return; the same command later collects the results
    #[arg(long, requires = "slurm")]
    detach: bool,
}

fn parse_option(text: &str) -> Result<String, String> {
    match RESERVED.iter().find(|reserved| text.starts_with(*reserved)) {
        Some(reserved) => Err(format!("a sweep cannot pass on {reserved}")),
        None if !text.starts_with('-') => Err("give an option and its value as one word, as in --mem=4G".into()),
        None => Ok(text.into()),
    }
}

fn folder(store: &Store) -> PathBuf {
    store.folder.join("slurm")
}

fn setback_path(key: Key, store: &Store) -> PathBuf {
    folder(store).join(String::from(key) + ".setback")
}

pub fn leave_setbacks(setbacks: &Setbacks, store: &Store) -> Result<(), Failure> {
    setbacks.iter().try_for_each(|(&key, outcome)| {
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
    keys.iter().filter_map(take).collect()
}

fn is_undone(point: &Point, store: &Store) -> bool {
    store.lacks(point) && point.job().is_some_and(|job| !setback_path(job.key, store).exists())
}

/// `None` if a job has been left running.
pub fn complete(
    flags: &SlurmFlags,
    points: &[Point],
    mut missing: Vec<&Point>,
    store: &Store,
) -> Result<Option<Setbacks>, Failure> {
    let keys: Vec<_> = points.iter().filter_map(Point::job).map(|job| job.key).collect();
    let name = format!("gpusim-{:012x}", digest(&(&store.folder, &keys)) >> 80);
    let array = Array { flags, folder: folder(store), name, points: points.len() };
    let mut fruitless = 0;
    while !missing.is_empty() {
        let before = missing.len();
        if let Some(job) = commands::queued(&array.name)? {
            output::message(&format!("Job {job} is already at work on this sweep\n"));
        } else {
            // A job may have ended since the last look at the store.
            missing.retain(|point| is_undone(point, store));
            if missing.is_empty() {
                break;
            }
            array.submit(&missing)?;
        }
        if flags.detach {
            output::message("Run the same command again to collect the results\n");
            return Ok(None);
        }
        array.wait(&mut missing, store)?;
        fruitless = if missing.len() < before { 0 } else { fruitless + 1 };
        if fruitless == FRUITLESS_JOBS {
            return Err(Failure::BadInput(format!(
                "{FRUITLESS_JOBS} jobs in a row finished no point, and the store still lacks {}, from point {} on. A \
                 task may need more time or memory, or may not see the same gpusim, compiler, inputs and store. \
                 The logs are in {}",
                count(missing.len() as u64),
                count(missing[0].index as u64 + 1),
                array.folder.display()
            )));
        }
    }
    Ok(Some(take_setbacks(&keys, store)))
}

struct Array<'a> {
    flags: &'a SlurmFlags,
    /// Holds the script and the logs.
    folder: PathBuf,
    name: String,
    points: usize,
}

impl Array<'_> {
    /// Submits the tasks whose shards lack points.
    fn submit(&self, missing: &[&Point]) -> Result<(), Failure> {
        let shards = self.flags.tasks.get().min(self.points).min(commands::array_limit()?);
        let tasks = BTreeSet::from_iter(missing.iter().map(|point| Shard::of(point.index, shards)));
        let script = self.folder.join("task.sh");
        store::write(&script, include_bytes!("task.sh"))?;
        let gpusim = std::env::current_exe().map_err(|error| Failure::cannot("find", "gpusim".as_ref(), error))?;

        let mut options = vec![commands::log_option(&self.folder)];
        options.extend(self.flags.partition.iter().map(|name| format!("--partition={name}")));
        options.extend(self.flags.time.iter().map(|time| format!("--time={time}")));
        options.extend(self.flags.sbatch.iter().cloned());
        options.extend([commands::array_option(&tasks), format!("--job-name={}", self.name)]);
        // The user's words travel as the script's arguments, so no shell ever reads them.
        let mut words: Vec<OsString> = vec![script.into(), gpusim.into(), shards.to_string().into()];
        words.extend(super::arguments());
        let job = commands::submit(&self.name, tasks.len(), &options, &words)?;
        let (tasks, points) = (counted(tasks.len() as u64, "task"), counted(missing.len() as u64, "point"));
        output::message(&format!(
            "Submitted job {job}: {tasks} for {points}, with logs in {}\n",
            self.folder.display()
        ));
        Ok(())
    }

    /// Until the sweep has no job in the queue, or lacks no point.
    fn wait(&self, missing: &mut Vec<&Point>, store: &Store) -> Result<(), Failure> {
        let (finished, wanted) = (AtomicU64::new(0), missing.len() as u64);
        progress::watch_points(&finished, wanted, || {
            let (mut pause, mut is_queued) = (FIRST_PAUSE, true);
            while is_queued && !missing.is_empty() {
                std::thread::sleep(pause);
                pause = pause.mul_f64(1.1).min(LONGEST_PAUSE);
                is_queued = commands::queued(&self.name)?.is_some();
                missing.retain(|point| is_undone(point, store));
                finished.store(wanted - missing.len() as u64, Relaxed);
            }
            Ok(())
        })
    }
}
