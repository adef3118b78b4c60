//! `gpusim compare`
//!
//! `words` and `side` divide the command line into sides, `launches` or `suite` give each side a plan, and `outcome`
//! runs them, with `outputs` to check the results and `counters` to explain them.

mod counters;
mod html;
mod launches;
mod outcome;
mod outputs;
mod side;
mod suite;
mod text;
mod words;

use std::path::{Path, PathBuf};

use crate::files::{Output, Outputs};
use gpusim_arch::config::AddedStorage;
use serde::Serialize;

use crate::shell::failure::Failure;
use crate::shell::input;
use crate::shell::interrupt;
use crate::shell::options::SimulationFlags;
use crate::shell::output;
use outcome::{Code, Outcome, Workload};
use side::{Layout, Side};
use words::Words;

const JSON_VERSION: u32 = 1;

const SIDES: &str = "\
Each --config starts a side, and the first is the baseline. Flags before the first --config are for every side; flags
after one are that side's own. Where the GPUs differ, a launch that is given only at the end is for every side.

`gpusim run --help` lists the forms of --arg.";

const ATOMICS: &str = "results that depend on the order of atomics may differ between correct runs; a launch file's \
                       `compare` can allow for that";

#[derive(clap::Args)]
#[command(after_help = SIDES)]
pub struct Flags {
    /// The PTX or .cu file, - for standard input, or a launch file (.ron) that names its module
    file: Option<PathBuf>,
    /// Run the built-in workloads instead, and give the geometric mean of the speed-ups
    #[arg(long, conflicts_with = "file")]
    suite: bool,
    #[command(flatten)]
    words: Words,
    #[command(flatten)]
    simulation: SimulationFlags,
    /// Print the comparison as JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write the comparison as one page, with each side's charts and annotated source
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
}

pub fn compare(flags: &Flags) -> Result<(), Failure> {
    flags.simulation.start_threads()?;
    let layout = Layout::of(&flags.words.0)?;
    if flags.suite { compare_suite(flags, &layout) } else { compare_launch(flags, layout) }
}

fn compare_launch(flags: &Flags, mut layout: Layout) -> Result<(), Failure> {
    let shared_launch = layout.share_trailing_launch(flags.file.as_deref())?;
    let sides = layout.sides()?;
    let jobs = launches::jobs(&sides, flags.file.as_deref(), &flags.simulation.options())?;
    let code: Vec<_> = jobs.iter().filter(|_| flags.html.is_some()).map(Code::of).collect();
    let read = sides.iter().zip(&jobs).flat_map(|(side, job)| {
        input::files(&side.config, &job.ptx, &job.module).chain(job.plan.files()).chain(side.input.as_deref())
    });
    let sources = code.iter().flat_map(|code| code.sources.files()).map(PathBuf::as_path);
    let page = Page::reserve(flags, read.chain(sources).chain(flags.file.as_deref()))?;
    let mut workload = Workload::run(&sides, &jobs, &flags.simulation, code)?;
    workload.notes.splice(..0, shared_launch);
    if flags.json { json(&sides, &workload) } else { output::result(&text::single(&sides, &workload)) }?;
    page.map_or(Ok(()), |page| page.publish(&html::single(&sides, &workload)))?;
    conclude(&sides, &[(String::new(), &workload)])
}

fn compare_suite(flags: &Flags, layout: &Layout) -> Result<(), Failure> {
    if let Some(word) = layout.first_of_work() {
        return Err(Failure::BadInput(format!("--suite has its own kernels and launches, so {word} cannot apply")));
    }
    let sides = layout.sides()?;
    let page = Page::reserve(flags, sides.iter().flat_map(|side| side.config.files()).map(PathBuf::as_path))?;
    let suite = suite::run(&sides, &flags.simulation, flags.html.is_some())?;
    if flags.json { json(&sides, &suite) } else { output::result(&text::suite(&sides, &suite)) }?;
    page.map_or(Ok(()), |page| page.publish(&html::suite(&sides, &suite)))?;
    let workloads = suite.workloads.iter().map(|named| (format!("{}: ", named.name), &named.workload));
    conclude(&sides, &workloads.collect::<Vec<_>>())
}

/// The file of `--html`.
struct Page(Outputs, Output);

impl Page {
    fn reserve<'a>(flags: &Flags, read: impl Iterator<Item = &'a Path>) -> Result<Option<Self>, Failure> {
        let Some(path) = &flags.html else { return Ok(None) };
        let mut outputs = interrupt::outputs(read);
        let file = outputs.reserve(crate::diagnostic::Setting::Html, path, "html")?;
        Ok(Some(Page(outputs, file)))
    }

    fn publish(self, text: &str) -> Result<(), Failure> {
        self.0.write_text(&self.1, text)?;
        Ok(self.0.publish()?)
    }
}

fn json(sides: &[Side], results: &impl Serialize) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Document<'a, T> {
        version: u32,
        sides: Vec<Description<'a>>,
        #[serde(flatten)]
        results: T,
    }
    #[derive(Serialize)]
    struct Description<'a> {
        label: &'a str,
        config: &'a str,
        flags: &'a str,
        added_storage: Vec<AddedStorage>,
    }
    let sides = sides.iter().map(|Side { label, config, own_flags, .. }| Description {
        label,
        config: config.name(),
        flags: own_flags,
        added_storage: config.added_storage(),
    });
    output::json(&Document { version: JSON_VERSION, sides: sides.collect(), results })
}

/// Prints the warnings, and fails with all that went wrong. Each workload comes with the prefix of its messages.
fn conclude(sides: &[Side], workloads: &[(String, &Workload)]) -> Result<(), Failure> {
    by_side(sides, (0..sides.len()).map(|side| idle_block_memory(side, workloads)))
        .iter()
        .for_each(|text| output::message(&format!("note: {text}\n")));
    let (mut problems, mut failure, mut do_sides_differ) = (Vec::new(), None, false);
    for (prefix, workload) in workloads {
        let warnings = workload.results.iter().map(|outcome| {
            let reports = outcome.finished().into_iter().flat_map(|finished| &finished.reports);
            reports.flat_map(|report| report.warnings.clone()).collect()
        });
        by_side(sides, warnings).iter().for_each(|text| output::message(&format!("warning: {prefix}{text}\n")));
        for (Side { label, .. }, outcome) in sides.iter().zip(&workload.results) {
            match outcome {
                Outcome::Finished(finished) => {
                    do_sides_differ |= finished.differs_from_baseline;
                    problems.extend(finished.differences.iter().map(|text| format!("{prefix}{label}: {text}")));
                    problems.extend(
                        finished.incomparable.iter().map(|why| format!("{prefix}{label} has no speed-up, as {why}")),
                    );
                }
                Outcome::CannotLaunch { error } => {
                    failure.get_or_insert(Failure::BadInput as fn(String) -> Failure);
                    problems.push(format!("{prefix}{label} cannot launch: {error}"));
                }
                Outcome::Idle { error } => {
                    failure.get_or_insert(Failure::BadInput);
                    problems.push(format!("{prefix}{label}: {error}"));
                }
                Outcome::Faulted { error } => {
                    failure.get_or_insert(Failure::Faulted);
                    problems.push(format!("{prefix}{label} faulted: {error}"));
                }
            }
        }
    }
    problems.extend(do_sides_differ.then(|| ATOMICS.into()));
    match failure {
        Some(failure) => Err(failure(problems.join("\n"))),
        None if problems.is_empty() => Ok(()),
        None => Err(Failure::Differences(problems)),
    }
}

/// Block memory changes nothing until something is put there.
fn idle_block_memory(side: usize, workloads: &[(String, &Workload)]) -> Vec<String> {
    let finished = workloads.iter().filter_map(|(_, workload)| workload.results[side].finished());
    let memories = finished.flat_map(|finished| &finished.reports).filter_map(|report| report.block_memory.as_ref());
    let is_idle = memories.map(|memory| memory.bytes_per_block).max() == Some(0);
    Vec::from_iter(is_idle.then(|| "nothing is in block memory; `--place NAME=block` moves a variable there, and `gpusim inspect` lists the names".into()))
}

/// Each side's remarks as one list, in which a remark stands once, after its sides' labels unless all sides make it.
fn by_side(sides: &[Side], remarks: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let remarks: Vec<Vec<String>> = remarks.collect();
    let mut seen = std::collections::HashSet::new();
    let labelled = |remark: &String| {
        let makers = sides.iter().zip(&remarks).filter(|(_, own)| own.contains(remark));
        let labels: Vec<&str> = makers.map(|(side, _)| side.label.as_str()).collect();
        if labels.len() == sides.len() { remark.clone() } else { format!("{}: {remark}", labels.join(", ")) }
    };
    remarks.iter().flatten().filter(|remark| seen.insert(*remark)).map(labelled).collect()
}
