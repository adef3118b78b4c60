//! `gpusim sweep`

mod flags;
#[cfg_attr(not(unix), path = "console.rs")]
mod signals;
mod supervisor;

use std::path::Path;

use gpusim::diagnostic::{Code, Setting};
use gpusim::files::{Output, Outputs};
use gpusim::render::{count, counted};
use gpusim::sweep::{History, Points, Store, Table, slurm};

pub use self::flags::{Flags, remember_command};
use self::supervisor::Worker;
pub use self::supervisor::supervise;
use crate::failure::Failure;
use crate::spelling::as_flag;
use crate::{output, progress};

/// Any flags that [`Flags::needs_supervisor`] go to [`supervise`] instead.
pub fn run(flags: &Flags) -> Result<(), Failure> {
    let history = flags.worker.map_or_else(|| Ok(History::default()), Worker::start)?;
    check_extension("--output", &flags.output, &["csv", "jsonl"], "a .csv or .jsonl")?;
    flags.plot.iter().try_for_each(|path| check_extension("--plot", path, &["html"], "an .html"))?;
    let mut options = flags.simulation.options();
    options.sample = flags.sample;
    let points = Points::new(&flags.description.read()?, flags.shard, &options)?;
    let files = flags.shard.is_none().then(|| Files::reserve(flags, &points)).transpose()?;
    let store = Store::open(&flags.store)?;

    if flags.worker != Some(Worker::Later) {
        let (stored, missing) = points.stored_and_missing(&store);
        let [stored, missing] = [stored, missing].map(|points| count(points as u64));
        output::message(&format!(
            "{}: {stored} stored, {missing} to simulate\n",
            counted(points.count() as u64, "point")
        ));
    }
    let setbacks = match flags.simulates_here() {
        true => Some(points.simulate(&store, history, supervisor::tell)?),
        false => slurm::complete(&points, &store, &flags.slurm.options()?)?,
    };
    match (setbacks, files) {
        (None, _) => output::message("Run the same command again to collect the results\n"),
        (Some(setbacks), Some(files)) => files.present(&points.table(&store, &setbacks, &flags.table_options())?)?,
        (Some(setbacks), None) => {
            output::warnings(&points.unstored(&setbacks));
            if flags.slurm.slurm {
                slurm::leave_setbacks(&setbacks, &store)?;
            }
        }
    }
    Ok(())
}

struct Files {
    outputs: Outputs,
    table: Output,
    plot: Option<Output>,
}

impl Files {
    /// A slip in a path should not show only after hours of work.
    fn reserve(flags: &Flags, points: &Points) -> Result<Self, Failure> {
        let mut outputs = progress::handle().outputs(points.files());
        let table = outputs.reserve(Setting::Output, &flags.output, "csv")?;
        let plot = flags.plot.as_ref().map(|path| outputs.reserve(Setting::Plot, path, "html")).transpose()?;
        Ok(Files { outputs, table, plot })
    }

    fn present(self, table: &Table) -> Result<(), Failure> {
        const NO_RESULTS: &str = "no point ran to its end and did work";
        let mut text = table.text(as_flag);
        // A table of nothing but reasons is worth writing, but not in the place of results.
        let old = [&self.table].into_iter().chain(&self.plot).find(|file| file.path().is_file());
        if let Some(old) = old.filter(|_| !table.has_results()) {
            output::result(&text)?;
            return Err(Code::NoVerdict
                .error(format!("{NO_RESULTS}, so {} is left as it was", old.path().display()))
                .into());
        }
        let rows = if has_extension(self.table.path(), "csv") { table.csv() } else { table.json_lines() };
        self.outputs.write_text(&self.table, &rows)?;
        text += &format!("Table: {}\n", self.table.path().display());
        if let Some(plot) = &self.plot {
            self.outputs.write_text(plot, &table.page(as_flag))?;
            text += &format!("Plot: {}\n", plot.path().display());
        }
        self.outputs.publish()?;
        output::result(&text)?;
        if table.has_results() { Ok(()) } else { Err(Code::NoVerdict.error(NO_RESULTS).into()) }
    }
}

fn check_extension(flag: &str, path: &Path, extensions: &[&str], in_words: &str) -> Result<(), Failure> {
    if extensions.iter().any(|extension| has_extension(path, extension)) {
        return Ok(());
    }
    Err(Code::WrongKindOfFile.error(format!("{flag} takes {in_words} file, not {}", path.display())).into())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
