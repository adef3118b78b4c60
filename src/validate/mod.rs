//! Holding the simulator to recordings of a real GPU, or to published bandwidths.
//!
//! ```no_run
//! use gpusim::RunOptions;
//! use gpusim::validate::{ValidateOptions, validate};
//!
//! let validation = validate(&["traces/h100"], &ValidateOptions::default(), &RunOptions::default())?;
//! print!("{}", validation.text(false));
//! assert!(validation.problems().is_empty());
//! # Ok::<(), gpusim::Error>(())
//! ```

mod case;
mod counters;
mod plot;
mod published;
mod recorded;
mod summary;
mod table;
mod text;
mod thresholds;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::case::Case;
pub use self::case::{CaseResult, Cycles, OutputsMatch};
pub use self::counters::MeasuredCounter;
use self::published::TableCase;
pub use self::published::{Bandwidth, TableResult, TablesValidation};
pub use self::recorded::RecordingsValidation;
pub use self::summary::{CounterMatches, CycleErrors, Summary};
use self::table::TABLE_SUFFIX;
pub use self::thresholds::Thresholds;
use crate::diagnostic::{Code, Diagnostic, Place, Setting, Spelling};
use crate::recording::{RECORDING_SUFFIX, files_under};
use crate::{Error, RunOptions, parallel};

const VERSION: u32 = 1;

/// Which cases to take, on what, and how close they must come.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// Only the cases whose names contain one of these. With none, every case is taken.
    pub only: Vec<String>,
    /// A built-in name or a RON file. The default is a table's own, or the newest built-in that is no newer than the
    /// recorded card.
    pub config: Option<String>,
    /// Changes to the config, each as `path.to.field=value`.
    pub changes: Vec<String>,
    /// The compiler of every case, as [`Config::with_compiler`](crate::Config::with_compiler) takes it.
    pub compiler: Option<crate::Backend>,
    /// Bounds over all cases.
    pub thresholds: Thresholds,
}

/// Simulated figures beside real ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Validation {
    /// Of recordings.
    Recordings(RecordingsValidation),
    /// Of published tables.
    Tables(TablesValidation),
}

/// Reads the cases and simulates them. See [`Cases`].
pub fn validate(
    paths: &[impl AsRef<Path>],
    options: &ValidateOptions,
    simulation: &RunOptions,
) -> Result<Validation, Error> {
    Cases::read(paths, options, simulation)?.validate(simulation)
}

/// Recordings or tables that have been read, and found to be up to date.
pub struct Cases {
    /// One of these two is empty.
    recordings: Vec<Case>,
    tables: Vec<TableCase>,
    paths: Vec<PathBuf>,
    thresholds: Thresholds,
}

impl Cases {
    /// Each path is a recording (`NAME.recording.json`), a published table (`NAME.table.ron`), or a folder of either.
    pub fn read(paths: &[impl AsRef<Path>], options: &ValidateOptions, simulation: &RunOptions) -> Result<Self, Error> {
        let found = find(paths, &options.only)?;
        let (tables, recordings): (Vec<_>, Vec<_>) = found.iter().partition(|(_, path)| ends_with(path, TABLE_SUFFIX));
        if !tables.is_empty() && !recordings.is_empty() {
            return Err(Code::WrongKindOfFile
                .error("there are both recordings and published tables; give one kind")
                .into());
        }
        let load =
            |(name, path): &(String, PathBuf)| simulation.progress.check().map(|()| Case::load(name, path, options));
        Ok(Cases {
            recordings: all_or_every_refusal(parallel::map(simulation.threads, recordings, load)?)?,
            tables: tables.iter().map(|(name, path)| TableCase::load(name, path, options)).collect::<Result<_, _>>()?,
            paths: found.into_iter().map(|(_, path)| path).collect(),
            thresholds: options.thresholds.clone(),
        })
    }

    /// Whether they are published tables.
    pub fn are_tables(&self) -> bool {
        !self.tables.is_empty()
    }

    /// The cases' own files, and all that the recordings read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path).chain(self.recordings.iter().flat_map(Case::files))
    }

    /// Simulates as many cases at once as the options have threads. Of the other options, only `functional` and the
    /// progress handle count, and tables are always timed.
    pub fn validate(&self, simulation: &RunOptions) -> Result<Validation, Error> {
        let mut validation = match self.are_tables() {
            true => Validation::Tables(published::validate(&self.tables, &self.thresholds, simulation)?),
            false => Validation::Recordings(recorded::validate(&self.recordings, &self.thresholds, simulation)?),
        };
        validation.spell(Setting::spell);
        Ok(validation)
    }
}

impl Validation {
    /// The wrong outputs, the figures in the wrong order, and the thresholds that are missed.
    pub fn problems(&self) -> &[Diagnostic] {
        match self {
            Validation::Recordings(RecordingsValidation { diagnostics, .. })
            | Validation::Tables(TablesValidation { diagnostics, .. }) => diagnostics,
        }
    }

    /// Rewrites the failures with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        let (Validation::Recordings(RecordingsValidation { failures, diagnostics, .. })
        | Validation::Tables(TablesValidation { failures, diagnostics, .. })) = self;
        *failures = diagnostics.iter().map(|problem| problem.spelled(spelling)).collect();
    }

    /// Tables for a terminal. Of several recordings, they show only the counters that are out of tolerance, unless
    /// `every_counter` is set.
    pub fn text(&self, every_counter: bool) -> String {
        match self {
            Validation::Recordings(recordings) => {
                text::render(recordings, every_counter || recordings.cases.len() == 1)
            }
            Validation::Tables(tables) => tables.text(),
        }
    }
}

/// Simulates each item on a thread of its own, as one step of the progress.
fn simulate_each<I: Send, T: Send>(
    items: Vec<I>,
    noun: &'static str,
    simulation: &RunOptions,
    simulate: impl Fn(I, RunOptions) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let RunOptions { functional, threads, progress, .. } = simulation;
    let options =
        RunOptions { functional: *functional, threads: 1, progress: progress.clone(), ..RunOptions::default() };
    let step = |item| simulate(item, options.clone()).inspect(|_| progress.finish_steps(1));
    progress.watch_steps(noun, (items.len() as u64, Default::default()), || parallel::map(*threads, items, step))
}

/// A user who must record several cases again wants to hear of them all.
fn all_or_every_refusal(loaded: Vec<Result<Case, Error>>) -> Result<Vec<Case>, Error> {
    let mut refusals = Vec::from_iter(loaded.iter().filter_map(|case| Some(case.as_ref().err()?.to_string())));
    refusals.dedup();
    if refusals.len() > 1 {
        Err(Code::Recording.error(refusals.join("\n")).into())
    } else {
        loaded.into_iter().collect()
    }
}

fn ends_with(path: &Path, suffix: &str) -> bool {
    path.to_string_lossy().ends_with(suffix)
}

/// Each file's name and path. The name is its path from the folder that was given, where that is the only one.
fn find(paths: &[impl AsRef<Path>], only: &[String]) -> Result<Vec<(String, PathBuf)>, Error> {
    let mut found = Vec::new();
    for given in paths.iter().map(AsRef::as_ref) {
        let is_wanted = |path: &Path| ends_with(path, RECORDING_SUFFIX) || ends_with(path, TABLE_SUFFIX);
        let files = if given.is_dir() { files_under(given, is_wanted)? } else { vec![given.into()] };
        if files.is_empty() {
            return Err(Code::Recording
                .error(format!("{} holds no NAME{RECORDING_SUFFIX} or NAME{TABLE_SUFFIX}", given.display()))
                .into());
        }
        for path in files {
            let within = path.strip_prefix(given).ok().filter(|_| given.is_dir() && paths.len() == 1);
            let name = within.unwrap_or(&path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            found.push((name.trim_end_matches(RECORDING_SUFFIX).trim_end_matches(TABLE_SUFFIX).to_string(), path));
        }
    }
    if found.is_empty() {
        return Err(Code::MissingSetting.error("no recording or table was given").into());
    } else if let Some(text) = only.iter().find(|text| !found.iter().any(|(name, _)| name.contains(*text))) {
        return Err(Code::NoSuchName
            .error("no case has that in its name")
            .at(Place::setting(Setting::Only, text))
            .into());
    }
    found.retain(|(name, _)| only.is_empty() || only.iter().any(|text| name.contains(text)));
    Ok(found)
}
