//! The flags that say how to simulate.

use std::num::{NonZeroU64, NonZeroUsize};

use crate::workload::parse_count;
use gpusim_engine::options::RunOptions;

use crate::shell::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Simulation")]
pub struct SimulationFlags {
    /// Run once first to fill the caches, then restore memory
    #[arg(long)]
    pub warm: bool,
    /// Also look for overruns into another variable, races, missing waits for cp.async, and uninitialised reads
    #[arg(long)]
    check: bool,
    /// Turn faulting accesses into warnings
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
    pub fn count(&self) -> usize {
        self.threads.map_or_else(cores, usize::from)
    }
}

impl SimulationFlags {
    /// Those that read and write buffers. A launch has its own.
    pub fn start_threads(&self) -> Result<(), Failure> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.options().threads.min(cores()));
        pool.use_current_thread()
            .build_global()
            .map_err(|error| Failure::BadInput(format!("cannot start threads: {error}; try --threads 1")))
    }

    /// For a run with timing.
    pub fn options(&self) -> RunOptions {
        let (threads, keep_going, check) = (self.threads.count(), self.keep_going, self.check);
        let options = RunOptions { threads, keep_going, check, ..RunOptions::default() };
        self.max_instructions.into_iter().fold(options, RunOptions::with_instruction_limit)
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn parse_limit(text: &str) -> Result<u64, String> {
    NonZeroU64::new(parse_count(text).map_err(|error| error.to_string())?)
        .map(u64::from)
        .ok_or_else(|| "the limit is at least 1".into())
}

fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number of at least 1")
}
