//! The `gpusim-hardware` command, which runs on a real GPU what `gpusim` simulates.
//!
//! It is built on the bindings of cust, whose build looks for a toolkit in `CUDA_LIBRARY_PATH`, `/opt/cuda` and
//! `/usr/local/cuda`. With `DOCS_RS=1`, `cargo clippy --features hardware --all-targets` and `cargo test --features
//! hardware --bin gpusim-hardware` need no CUDA.

mod calibrate;
mod clusters;
mod driver;
mod error;
mod fixed;
mod gpu;
#[path = "../cli/flags/launch.rs"]
mod launch_flags;
mod module;
mod placement;
mod profiler;
mod record;
mod search;
#[path = "../cli/spelling.rs"]
mod spelling;
mod stopwatch;
mod texture;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use gpusim::{Config, RunOptions, Workload};

const EXAMPLES: &str = "\
Examples:
  gpusim-hardware record kernel.ptx --counters && gpusim validate kernel.recording.json
  gpusim-hardware record traces/h100 --output traces/mine
  gpusim-hardware calibrate --output mine.ron
  gpusim-hardware search --config mine.ron --output found

It uses the first card that CUDA_VISIBLE_DEVICES allows, and changes none of its settings.
Exit codes: 0 success, 2 bad input or no GPU, 3 the kernel faulted.";

/// Measures kernels on a real NVIDIA GPU, to check and calibrate gpusim
#[derive(Parser)]
#[command(name = "gpusim-hardware", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a launch, or a folder of launch files, and record outputs and times for `gpusim validate`
    Record(Box<record::Flags>),
    /// Run microbenchmarks, and write a config for the card
    Calibrate(calibrate::Flags),
    /// Time generated kernels on the card and on the simulator, and shrink those on which they disagree most
    Search(search::Flags),
    /// What `record --counters` runs under the profiler
    #[command(hide = true)]
    Replay(profiler::ReplayFlags),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Record(flags) => record::record(&flags),
        Command::Calibrate(flags) => calibrate::calibrate(&flags),
        Command::Search(flags) => search::search(&flags),
        Command::Replay(flags) => profiler::replay(&flags),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("error: {error}"));
            error.exit_code()
        }
    }
}

/// Of a workload with one launch, on one thread.
fn simulated_cycles(workload: &Workload, config: &Config) -> error::Result<f64> {
    let mut options = RunOptions::default();
    options.threads = 1;
    let timing = gpusim::run(workload, config, &options)?.reports.pop().and_then(|report| report.timing);
    timing.map(|timing| timing.cycles as f64).ok_or_else(|| error::Error::Refused("the launch was not timed".into()))
}

/// Writes a line to standard error, whose own failure there is nowhere to report.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
