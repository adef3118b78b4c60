//! `gpusim sweep`
//!
//! A `description` spans a `space` of points. Each `point` is simulated into the `store`: here, in a `shard` or on
//! `slurm`. The `table` is always read back from there, so it cannot depend on who did the work.

mod axis;
mod description;
mod outcome;
mod plot;
mod point;
mod range;
mod ranking;
mod shard;
mod slurm;
mod space;
mod store;
mod table;
mod workload;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpusim_sim::launch::RunOptions;
use rayon::prelude::*;

use crate::failure::Failure;
use crate::options::SimulationFlags;
use crate::render::{count, counted};
use crate::{output, progress};
use description::DescriptionFlags;
use point::{Job, Method, Point};
use ranking::Objective;
use shard::Shard;
use slurm::SlurmFlags;
use space::Space;
use store::Store;
use table::{Format, Table};

const MAX_POINTS: usize = 100_000;

const VALUES: &str = "\
--vary takes a field of the config, or grid, block, shared, max_registers, carveout, block_memory or local:
  sms=8,16,32  l2.bytes=512K,1M  block=16x16,32x8    lists
  sms=1..16  sms=4..16:4  l2.bytes=256K..4M:x2       ranges with both ends: by 1, by a step, by a factor
  grid=512..64:x2+block=64..512:x2                   fields that vary together

Finished points are stored, so the same command resumes a sweep that was stopped.";

#[derive(clap::Args)]
// A Slurm task puts its own --threads before the user's flags.
#[command(after_help = VALUES, args_override_self = true)]
pub struct Flags {
    #[command(flatten)]
    description: DescriptionFlags,
    /// Time waves of blocks until their rate is steady, run the rest with no timing, and extrapolate
    #[arg(long, conflicts_with = "warm", help_heading = "Simulation")]
    sample: bool,
    #[command(flatten)]
    simulation: SimulationFlags,

    /// The table: a .csv or .jsonl file
    #[arg(long, short, value_name = "FILE", default_value = "sweep.csv", help_heading = "Output")]
    output: PathBuf,
    /// Add a field of the report's JSON to the table, such as global.load.transactions
    #[arg(long = "column", value_name = "FIELD", help_heading = "Output")]
    columns: Vec<String>,
    /// The field of the report that is lowest at the best points
    #[arg(long, value_name = "FIELD", default_value = "microseconds", help_heading = "Output")]
    minimize: String,
    /// The field of the report that is highest at the best points
    #[arg(long, value_name = "FIELD", conflicts_with = "minimize", help_heading = "Output")]
    maximize: Option<String>,
    /// Plot that field to an .html file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    plot: Option<PathBuf>,
    /// The folder that keeps finished points; sweeps may share one
    #[arg(long, value_name = "DIR", default_value = "gpusim-store", help_heading = "Output")]
    store: PathBuf,

    /// Only simulate the Ith of N shares into the store, here, and write no table
    #[arg(long, value_name = "I/N", help_heading = "Cluster")]
    shard: Option<Shard>,
    #[command(flatten)]
    slurm: SlurmFlags,
}

pub fn sweep(flags: &Flags) -> Result<(), Failure> {
    flags.simulation.start_threads()?;
    let format = Format::of(&flags.output)?;
    if flags.shard.is_none() {
        flags.check_destinations()?;
    }
    let space = Space::new(flags.description.read()?)?;
    let options = RunOptions { sample: flags.sample, ..flags.simulation.options() };
    let method = Method::new(options, flags.simulation.warm)?;
    let is_wanted = |&index: &usize| flags.shard.is_none_or(|shard| shard.holds(index));
    let points = Point::resolve(&space, (0..space.count()).filter(is_wanted).collect(), &method)?;
    let store = Store::open(&flags.store)?;

    let missing = store.missing(&points);
    let (stored, missed) = (points.iter().filter_map(Point::job).count() - missing.len(), missing.len());
    let [stored, missed] = [stored, missed].map(|points| count(points as u64));
    output::message(&format!("{}: {stored} stored, {missed} to simulate\n", counted(points.len() as u64, "point")));
    if flags.shard.is_some() || !flags.slurm.slurm {
        simulate(&missing, &method, &store)?;
    } else if slurm::complete(&flags.slurm, &points, missing, &store)? == slurm::Left::Running {
        return Ok(());
    }
    if flags.shard.is_some() { Ok(()) } else { present(flags, format, &space, &points, &store) }
}

impl Flags {
    /// A slip in a path should not show only after hours of work.
    fn check_destinations(&self) -> Result<(), Failure> {
        if let Some(path) = self.plot.as_ref().filter(|path| !has_extension(path, "html")) {
            return Err(Failure::BadInput(format!("--plot takes an .html file, not {}", path.display())));
        }
        let mut outputs = gpusim::files::Outputs::default();
        outputs.reserve("--output", &self.output, "csv")?;
        Ok(self.plot.iter().try_for_each(|path| outputs.reserve("--plot", path, "html").map(drop))?)
    }
}

/// Points share the threads out among themselves. Those that are the same work are done once.
fn simulate(points: &[&Point], method: &Method, store: &Store) -> Result<(), Failure> {
    let mut keys = HashSet::new();
    let jobs: Vec<&Job> = points.iter().filter_map(|point| point.job()).filter(|job| keys.insert(job.key)).collect();
    let (threads, finished) = ((method.options.threads / jobs.len().max(1)).max(1), AtomicU64::new(0));
    progress::watch_points(&finished, jobs.len() as u64, || {
        jobs.par_iter().with_max_len(1).try_for_each(|job| {
            store.save(job.key, &job.simulate(method, threads)?)?;
            finished.fetch_add(1, Relaxed);
            Ok(())
        })
    })
}

fn present(flags: &Flags, format: Format, space: &Space, points: &[Point], store: &Store) -> Result<(), Failure> {
    let objective = match &flags.maximize {
        Some(field) => Objective { field, is_highest_best: true },
        None => Objective { field: &flags.minimize, is_highest_best: false },
    };
    let table = Table::collect(space, points, store, &flags.columns, objective.field)?;
    gpusim::files::write_whole(&flags.output, &table.text(format))?;
    let mut text = format!("{}\nTable: {}\n", ranking::text(&table, objective), flags.output.display());
    if let Some(path) = &flags.plot {
        gpusim::files::write_whole(path, &plot::page(&table, objective))?;
        text += &format!("Plot: {}\n", path.display());
    }
    output::result(&text)?;
    match table.rows.iter().any(|row| row.status.has_figures()) {
        true => Ok(()),
        false => Err(Failure::BadInput("no point ran to its end".into())),
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn too_many_points() -> String {
    format!("the sweep passes the limit of {} points", count(MAX_POINTS as u64))
}
