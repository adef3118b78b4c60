//! `gpusim compare`

mod sides;
mod words;

use std::path::{Path, PathBuf};

use gpusim::RunOptions;
use gpusim::compare::{self, Side};
use gpusim::diagnostic::{Code, Diagnostic, Setting};
use gpusim::files::{Output, Outputs};
use gpusim::profile::Sources;

use self::sides::Division;
use self::words::Words;
use crate::failure::Failure;
use crate::flags::{CompilerFlag, SimulationFlags};
use crate::spelling::{as_flag, spelled};
use crate::{output, progress};

const SIDES: &str = "\
Each --config starts a side, and the first is the baseline. Flags before the first --config are for every side; flags
after one are that side's own. If the sides are nothing but different GPUs, the launch may come last instead of first.

`gpusim run --help` lists the forms of --arg.";

#[derive(clap::Args)]
#[command(after_help = SIDES)]
pub struct Flags {
    /// The PTX, .cu, .cuh or .cubin file, - for standard input, or a launch file (.ron) that names its module
    file: Option<PathBuf>,
    /// Run the built-in workloads, and give the speed-ups' geometric mean
    #[arg(long, conflicts_with_all = ["file", "estimate"])]
    suite: bool,
    #[command(flatten)]
    words: Words,
    #[command(flatten)]
    compiler: CompilerFlag,
    #[command(flatten)]
    simulation: SimulationFlags,
    /// Print JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write the report as one page, with charts and annotated source
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let (division, mut options) = (Division::of(&flags.words.0)?, flags.simulation.options());
    options.profile = flags.html.is_some();
    if flags.suite { compare_suite(flags, &division, &options) } else { compare_launch(flags, division, &options) }
}

fn compare_launch(flags: &Flags, mut division: Division, options: &RunOptions) -> Result<(), Failure> {
    let shared_launch = division.share_trailing_launch();
    let inputs = division.sides(flags.compiler.compiler)?;
    let sides = compare::read_sides(flags.file.as_deref(), &inputs, options).map_err(|error| {
        Failure::BadInput([error.diagnostic()].into_iter().chain(division.launch_left_to_the_last_side()).collect())
    })?;
    let sources = options.profile.then(|| Sources::of_modules(sides.iter().flat_map(|side| side.workload.modules())));
    output::warnings(sources.iter().flat_map(Sources::warnings));
    let named = inputs.iter().flat_map(|input| &input.file).chain(&flags.file);
    let named = named.map(|file| if file.as_os_str() == "-" { Path::new("/dev/stdin") } else { file });
    let source_files = sources.iter().flat_map(Sources::files).map(PathBuf::as_path);
    let page = Page::reserve(flags, sides.iter().flat_map(Side::files).chain(named).chain(source_files))?;

    let mut comparison = compare::compare(&sides, options)?;
    comparison.workload.diagnostics.splice(..0, shared_launch);
    comparison.spell(as_flag);
    if flags.json { output::json(&comparison) } else { output::result(&comparison.text()) }?;
    page.map_or(Ok(()), |page| page.publish(&comparison.page(sources.as_ref())))?;
    conclude(&comparison.remarks(), comparison.problems())
}

fn compare_suite(flags: &Flags, division: &Division, options: &RunOptions) -> Result<(), Failure> {
    if let Some(word) = division.first_of_work() {
        let problem = format!("--suite has its own kernels and launches, so {word} cannot apply");
        return Err(Code::ConflictingSettings.error(problem).into());
    }
    let sides = division.sides(flags.compiler.compiler)?;
    let page = Page::reserve(flags, sides.iter().flat_map(|side| side.config.files()).map(PathBuf::as_path))?;
    let mut suite = compare::compare_suite(&sides, options)?;
    suite.spell(as_flag);
    if flags.json { output::json(&suite) } else { output::result(&suite.text()) }?;
    page.map_or(Ok(()), |page| page.publish(&suite.page()))?;
    conclude(&suite.remarks(), suite.problems())
}

/// The file of `--html`.
struct Page(Outputs, Output);

impl Page {
    fn reserve<'a>(flags: &Flags, read: impl Iterator<Item = &'a Path>) -> Result<Option<Self>, Failure> {
        let Some(path) = &flags.html else { return Ok(None) };
        let mut outputs = progress::handle().outputs(read);
        let file = outputs.reserve(Setting::Html, path, "html")?;
        Ok(Some(Page(outputs, file)))
    }

    fn publish(self, text: &str) -> Result<(), Failure> {
        self.0.write_text(&self.1, text)?;
        Ok(self.0.publish()?)
    }
}

/// Prints the remarks, and fails with all that went wrong. The first side that did not finish gives the exit code.
fn conclude(remarks: &[Diagnostic], problems: Vec<Diagnostic>) -> Result<(), Failure> {
    for remark in remarks {
        let word = if remark.severity == gpusim::diagnostic::Severity::Note { "note" } else { "warning" };
        output::message(&format!("{word}: {}\n", spelled(remark)));
    }
    let stop = problems.iter().find(|problem| !matches!(problem.code, Code::OutputsDiffer | Code::NotComparable));
    match stop.map(|problem| problem.code) {
        Some(Code::Fault | Code::InstructionLimit) => Err(Failure::Faulted(problems)),
        Some(_) => Err(Failure::BadInput(problems)),
        None => Failure::unless_met(Default::default(), problems),
    }
}
