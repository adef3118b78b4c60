//! `gpusim sweep`
//!
//! A `description` spans a `space` of points. Each `point` is simulated into the `store`: here, in a `shard` or on
//! `slurm`. The `table` is always read back from there, so it cannot depend on who did the work. Only points
//! in one of the `groups`, which did the same work, are ranked against one another.

mod axis;
mod description;
mod groups;
mod outcome;
mod plot;
mod point;
mod range;
mod ranking;
mod shard;
mod slurm;
mod space;
mod store;
mod supervisor;
mod table;
mod worker;
mod workload;
mod written;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::files::{Output, Outputs};
use gpusim_engine::options::RunOptions;

use crate::render::{count, counted};
use crate::shell::failure::Failure;
use crate::shell::interrupt;
use crate::shell::options::SimulationFlags;
use crate::shell::output;
use description::DescriptionFlags;
pub use description::is_sweep_file;
use point::{Job, Method, Point};
use ranking::Objective;
use shard::Shard;
use slurm::SlurmFlags;
use space::Space;
use store::Store;
pub use supervisor::supervise;
use supervisor::{History, Worker};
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
    #[arg(long, hide = true)]
    worker: Option<Worker>,
}

/// Any flags that [`Flags::needs_supervisor`] go to [`supervise`] instead.
pub fn sweep(flags: &Flags) -> Result<(), Failure> {
    let history = flags.worker.map_or_else(|| Ok(History::default()), Worker::start)?;
    flags.simulation.start_threads()?;
    let format = Format::of(&flags.output)?;
    if let Some(path) = flags.plot.as_ref().filter(|path| !has_extension(path, "html")) {
        return Err(Failure::BadInput(format!("--plot takes an .html file, not {}", path.display())));
    }
    let space = Space::new(flags.description.read()?)?;
    let options = RunOptions { sample: flags.sample, ..flags.simulation.options() };
    let method = Method::new(options, flags.simulation.warm)?;
    let is_wanted = |&index: &usize| flags.shard.is_none_or(|shard| shard.holds(index));
    let points = Point::resolve(&space, (0..space.count()).filter(is_wanted).collect(), &method)?;
    let files = flags.shard.is_none().then(|| Files::reserve(flags, &points)).transpose()?;
    let store = Store::open(&flags.store)?;

    let missing = store.missing(&points);
    if flags.worker != Some(Worker::Later) {
        let (stored, missed) = (points.iter().filter_map(Point::job).count() - missing.len(), missing.len());
        let [stored, missed] = [stored, missed].map(|points| count(points as u64));
        output::message(&format!("{}: {stored} stored, {missed} to simulate\n", counted(points.len() as u64, "point")));
    }
    let setbacks = if flags.simulates_here() {
        worker::simulate(&missing, &method, &store, history)?
    } else {
        let Some(setbacks) = slurm::complete(&flags.slurm, &points, missing, &store)? else { return Ok(()) };
        setbacks
    };
    let Some(files) = files else {
        for point in &points {
            let reason = point.job().and_then(|job| setbacks.get(&job.key)?.reason.as_ref());
            output::warnings(
                reason.map(|reason| format!("point {} is not stored: {reason}", point.index + 1)).as_slice(),
            );
        }
        return if flags.slurm.slurm { slurm::leave_setbacks(&setbacks, &store) } else { Ok(()) };
    };
    let objective = flags.objective();
    let table = Table::collect(&space, &points, &store, &setbacks, &flags.columns, objective.field)?;
    present(&table, objective, format, files)
}

impl Flags {
    pub fn needs_supervisor(&self) -> bool {
        self.simulates_here() && self.worker.is_none()
    }

    fn simulates_here(&self) -> bool {
        self.shard.is_some() || !self.slurm.slurm
    }

    fn objective(&self) -> Objective<'_> {
        match &self.maximize {
            Some(field) => Objective { field, is_highest_best: true },
            None => Objective { field: &self.minimize, is_highest_best: false },
        }
    }
}

/// The user's words after `sweep`.
fn arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().skip(1).skip_while(|word| word != "sweep").skip(1)
}

struct Files {
    outputs: Outputs,
    table: Output,
    plot: Option<Output>,
}

impl Files {
    /// A slip in a path should not show only after hours of work.
    fn reserve(flags: &Flags, points: &[Point]) -> Result<Self, Failure> {
        let read = points.iter().filter_map(Point::job).flat_map(Job::files);
        let mut outputs =
            interrupt::outputs(HashSet::<&Path>::from_iter(read.chain(flags.description.file.as_deref())));
        let table = outputs.reserve(crate::diagnostic::Setting::Output, &flags.output, "csv")?;
        let plot = flags
            .plot
            .as_ref()
            .map(|path| outputs.reserve(crate::diagnostic::Setting::Plot, path, "html"))
            .transpose()?;
        Ok(Files { outputs, table, plot })
    }
}

fn present(table: &Table, objective: Objective, format: Format, files: Files) -> Result<(), Failure> {
    let has_run =
        table.rows.iter().any(|row| matches!(row.status, outcome::Status::Finished | outcome::Status::WrongOutput));
    let mut text = ranking::text(table, objective) + "\n";
    // A table of nothing but reasons is worth writing, but not in the place of results.
    if let Some(old) = [&files.table].into_iter().chain(&files.plot).find(|file| !has_run && file.path().is_file()) {
        output::result(&text)?;
        return Err(Failure::BadInput(format!(
            "no point ran to its end and did work, so {} is left as it was",
            old.path().display()
        )));
    }
    files.outputs.write_text(&files.table, &table.text(format))?;
    text += &format!("Table: {}\n", files.table.path().display());
    if let Some(plot) = &files.plot {
        files.outputs.write_text(plot, &plot::page(table, objective))?;
        text += &format!("Plot: {}\n", plot.path().display());
    }
    files.outputs.publish()?;
    output::result(&text)?;
    if has_run { Ok(()) } else { Err(Failure::BadInput("no point ran to its end and did work".into())) }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn too_many_points() -> String {
    format!("the sweep passes the limit of {} points", count(MAX_POINTS as u64))
}
