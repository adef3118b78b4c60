//! The flags that say how to simulate.

use std::num::{NonZeroU64, NonZeroUsize};

use gpusim::RunOptions;
use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::workload::parse_count;

use crate::progress;

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct SimulationFlags {
    /// Run once first to fill the caches, which otherwise start cold, then restore memory
    #[arg(long)]
    warm: bool,
    /// Time a launch of any size in seconds, from a share of its blocks, with no outputs
    #[arg(long, conflicts_with_all = ["warm", "check"])]
    estimate: bool,
    #[command(flatten)]
    checks: CheckFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct CheckFlags {
    /// Also look for overruns into another variable, races, missing waits for cp.async, and reads of unwritten shared or local memory
    #[arg(long)]
    pub check: bool,
    /// Turn faulting accesses into warnings: loads read zero, and stores are dropped
    #[arg(long)]
    keep_going: bool,
    /// Stop a launch after this many warp instructions in all [default: when one warp would pass 250 million]
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    max_instructions: Option<u64>,
    #[command(flatten)]
    threads: ThreadFlags,
}

#[derive(clap::Args)]
pub struct ThreadFlags {
    /// Host threads; every count gives the same results [default: all cores]
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    threads: Option<NonZeroUsize>,
}

impl ThreadFlags {
    /// The default options, on so many threads and with the command's progress handle.
    pub fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.threads = self.threads.map_or(options.threads, usize::from);
        options.progress = progress::handle().clone();
        options
    }
}

impl SimulationFlags {
    /// For a run with timing.
    pub fn options(&self) -> RunOptions {
        let mut options = self.checks.options();
        (options.warm, options.estimate) = (self.warm, self.estimate);
        options
    }
}

impl CheckFlags {
    pub fn options(&self) -> RunOptions {
        let mut options = self.threads.options();
        (options.check, options.keep_going) = (self.check, self.keep_going);
        options.max_instructions = self.max_instructions;
        options
    }
}

fn parse_limit(text: &str) -> Result<u64, Diagnostic> {
    let limit = NonZeroU64::new(parse_count(text)?);
    limit.map(u64::from).ok_or_else(|| Code::InvalidValue.error("the limit is at least 1"))
}

fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number of at least 1")
}
