//! `gpusim validate`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gpusim::RunOptions;
use gpusim::diagnostic::{Code, Setting};
use gpusim::gates::parse_bound;
use gpusim::validate::{Cases, ValidateOptions, Validation};

use crate::failure::Failure;
use crate::flags::CompilerFlag;
use crate::spelling::as_flag;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct Flags {
    /// Recordings (NAME.recording.json), published tables (NAME.table.ron), or folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the cases whose names contain this; repeatable
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Compare outputs only, with no timing
    #[arg(long, conflicts_with_all = ["plot", "Thresholds"])]
    functional: bool,
    /// Cases to simulate at once [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// The GPU [default: the newest built-in one no newer than the recorded card]
    #[arg(long, short, value_name = "NAME", help_heading = "GPU")]
    config: Option<String>,
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE", help_heading = "GPU")]
    sets: Vec<String>,
    #[command(flatten)]
    compiler: CompilerFlag,

    #[command(flatten)]
    thresholds: Thresholds,

    /// Also show the counters that are within tolerance
    #[arg(long, help_heading = "Output")]
    counters: bool,
    /// Print JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Plot simulated against measured cycles
    #[arg(long, value_name = "FILE.svg", help_heading = "Output")]
    plot: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds over all cases; one that is missed gives exit code 1, as wrong outputs do")]
struct Thresholds {
    /// The largest mean error in cycles
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_mean_error: Option<f64>,
    /// The largest median error in cycles
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_median_error: Option<f64>,
    /// The largest error of any case
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_worst_error: Option<f64>,
    /// The least correlation of simulated with measured cycles
    #[arg(long, value_name = "R", value_parser = parse_bound)]
    min_correlation: Option<f64>,
    /// The least share of counters within tolerance
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    min_counter_matches: Option<f64>,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let mut simulation = RunOptions::default();
    simulation.functional = flags.functional;
    simulation.threads = flags.threads.map_or(simulation.threads, usize::from);
    simulation.progress = progress::handle().clone();
    let cases = Cases::read(&flags.paths, &flags.options(), &simulation)?;
    if cases.are_tables() && (flags.functional || flags.counters || flags.plot.is_some()) {
        let problem = "--functional, --counters and --plot are for recordings, not tables";
        return Err(Code::ConflictingSettings.error(problem).into());
    }
    let mut outputs = progress::handle().outputs(cases.files());
    let plot = flags.plot.as_ref().map(|path| outputs.reserve(Setting::Plot, path, "svg")).transpose()?;

    let mut validation = cases.validate(&simulation)?;
    validation.spell(as_flag);
    if flags.json { output::json(&validation) } else { output::result(&validation.text(flags.counters)) }?;
    if let (Some(file), Validation::Recordings(recordings)) = (&plot, &validation) {
        outputs.write_text(file, &recordings.plot())?;
    }
    outputs.publish()?;
    match validation.problems() {
        [] => Ok(()),
        reasons => Err(Failure::Unmet { heading: "the validation failed", reasons: reasons.into() }),
    }
}

impl Flags {
    fn options(&self) -> ValidateOptions {
        let (mut options, given) = (ValidateOptions::default(), &self.thresholds);
        options.only = self.only.clone();
        options.config = self.config.clone();
        options.changes = self.sets.clone();
        options.compiler = self.compiler.compiler;
        options.thresholds.max_mean_error = given.max_mean_error;
        options.thresholds.max_median_error = given.max_median_error;
        options.thresholds.max_worst_error = given.max_worst_error;
        options.thresholds.min_correlation = given.min_correlation;
        options.thresholds.min_counter_matches = given.min_counter_matches;
        options
    }
}
