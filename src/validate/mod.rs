//! `gpusim validate`

mod case;
mod counters;
mod plot;
mod published;
mod summary;
mod text;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::published::TABLE_SUFFIX;
use crate::recording::{RECORDING_SUFFIX, files_under};
use serde::Serialize;

use crate::shell::failure::Failure;
use crate::shell::interrupt;
use crate::shell::output;
use case::{Case, Outcome};
use summary::{Summary, Thresholds};

const VALIDATION_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Flags {
    /// Recordings from gpusim-hardware (NAME.recording.json), published tables (NAME.table.ron), or folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the cases whose names contain this; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Compare outputs only, with no timing
    #[arg(long, conflicts_with_all = ["plot", "Thresholds"])]
    functional: bool,
    /// Cases to simulate at once [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// A built-in name or a RON file [default: the newest built-in that is no newer than the recorded card]
    #[arg(long, short, value_name = "NAME", help_heading = "GPU")]
    config: Option<String>,
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE", help_heading = "GPU")]
    sets: Vec<String>,

    #[command(flatten)]
    thresholds: Thresholds,

    /// Show every counter of every case, and not only those out of tolerance
    #[arg(long, help_heading = "Output")]
    counters: bool,
    /// Print the results as JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Plot simulated against measured cycles
    #[arg(long, value_name = "FILE.svg", help_heading = "Output")]
    plot: Option<PathBuf>,
}

#[derive(Serialize)]
struct Validation {
    version: u32,
    cases: Vec<Outcome>,
    /// One for each folder that holds only some of the cases.
    groups: Vec<Summary>,
    all: Summary,
    /// Why the exit status is 1.
    failures: Vec<String>,
}

pub fn validate(flags: &Flags) -> Result<(), Failure> {
    let threads = flags.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let files = find(flags)?;
    match files.iter().filter(|(_, path)| ends_with(path, TABLE_SUFFIX)).count() {
        0 => {}
        tables if tables == files.len() => return published::validate(&files, flags, threads),
        _ => return Err(Failure::BadInput("there are both recordings and published tables; give one kind".into())),
    }
    let loaded = in_parallel(&files, threads, |(name, path)| Case::load(name, path, flags));
    let mut refusals: Vec<String> = loaded.iter().filter_map(|case| Some(case.as_ref().err()?.to_string())).collect();
    refusals.dedup();
    if !refusals.is_empty() {
        return Err(Failure::BadInput(refusals.join("\n")));
    }
    let cases: Vec<Case> = loaded.into_iter().flatten().collect();
    let read = files.iter().map(|(_, path)| path.as_path()).chain(cases.iter().flat_map(Case::files));
    let mut outputs = interrupt::outputs(read);
    let plot =
        flags.plot.as_ref().map(|path| outputs.reserve(crate::diagnostic::Setting::Plot, path, "svg")).transpose()?;
    let cases = in_parallel(&cases, threads, |case| case.simulate(flags.functional));

    let all = Summary::of("all", &cases.iter().collect::<Vec<_>>());
    let wrong = cases.iter().flat_map(|case| case.problems.iter().map(|problem| format!("{}: {problem}", case.name)));
    let failures = wrong.chain(flags.thresholds.missed_by(&all)).collect();
    let validation = Validation { version: VALIDATION_VERSION, groups: summary::groups(&cases), cases, all, failures };
    if flags.json {
        output::json(&validation)?;
    } else {
        output::result(&text::render(&validation, flags.counters || validation.cases.len() == 1))?;
    }
    plot.iter().try_for_each(|file| outputs.write_text(file, &plot::svg(&validation)))?;
    outputs.publish()?;
    if validation.failures.is_empty() { Ok(()) } else { Err(Failure::Inaccurate(validation.failures)) }
}

fn ends_with(path: &Path, suffix: &str) -> bool {
    path.to_string_lossy().ends_with(suffix)
}

/// Each file's name and path. The name is its path from the folder that was given, where that is the only one.
fn find(flags: &Flags) -> Result<Vec<(String, PathBuf)>, Failure> {
    let mut found = Vec::new();
    for given in &flags.paths {
        let is_wanted = |path: &Path| ends_with(path, RECORDING_SUFFIX) || ends_with(path, TABLE_SUFFIX);
        let files = if given.is_dir() { files_under(given, is_wanted)? } else { vec![given.clone()] };
        if files.is_empty() {
            return Err(Failure::BadInput(format!(
                "{} holds no NAME{RECORDING_SUFFIX} or NAME{TABLE_SUFFIX}",
                given.display()
            )));
        }
        for path in files {
            let within = path.strip_prefix(given).ok().filter(|_| given.is_dir() && flags.paths.len() == 1);
            let name = within.unwrap_or(&path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            found.push((name.trim_end_matches(RECORDING_SUFFIX).trim_end_matches(TABLE_SUFFIX).to_string(), path));
        }
    }
    if let Some(text) = flags.only.iter().find(|text| !found.iter().any(|(name, _)| name.contains(*text))) {
        return Err(Failure::BadInput(format!("--only {text}: no case has that in its name")));
    }
    found.retain(|(name, _)| flags.only.is_empty() || flags.only.iter().any(|text| name.contains(text)));
    Ok(found)
}

/// The results in the items' order.
fn in_parallel<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| std::iter::from_fn(&take).collect::<Vec<_>>());
        let workers: Vec<_> = (0..threads.min(items.len())).map(spawn).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
