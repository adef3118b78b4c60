//! The flags of `gpusim exec`.

use std::ffi::OsString;
use std::path::PathBuf;

use gpusim::CompileOptions;
use gpusim::program::ProgramOptions;
use gpusim::workload::{Placement, parse_bytes, parse_carveout, parse_count};

use crate::flags::{CheckFlags, ConfigFlags, CudaFlags, GateFlags};

const EXIT_CODE: &str = "\
The exit code is the program's. If that is 0, it becomes 1 for an unmet check, 2 if some of the program's code could not
be simulated, and 3 if a kernel faulted or a launch or a copy was refused under --check.";

#[derive(clap::Args)]
#[command(
    after_help = EXIT_CODE,
    override_usage = "gpusim exec [OPTIONS] [--] <COMMAND> [ARGS]...\n       gpusim exec [OPTIONS] <SOURCE>... [-- <ARGS>...]"
)]
pub struct Flags {
    /// The .cu files to compile, with any .c, .cpp, .o and .a
    #[arg(value_name = "SOURCE", required_unless_present = "command")]
    pub sources: Vec<OsString>,
    /// Any command with its arguments, or only the arguments after sources
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub config: ConfigFlags,
    #[command(flatten)]
    launches: LaunchChoice,

    /// Compute outputs only, with no timing
    #[arg(long, conflicts_with = "lines", help_heading = "Simulation")]
    functional: bool,
    /// Time only some repeated launches, and only some waves of each
    #[arg(long, conflicts_with_all = ["functional", "lines", "html"], help_heading = "Simulation")]
    sample: bool,
    /// Time an autotuner's candidates, and the remedies of --advise, from a share of their blocks
    #[arg(long, conflicts_with_all = ["functional", "sample", "check"], help_heading = "Simulation")]
    estimate: bool,
    #[command(flatten)]
    pub checks: CheckFlags,

    /// Write every launch and copy, and the summary, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Write the report as one page, with charts and annotated source
    #[arg(long, value_name = "FILE", conflicts_with = "functional", help_heading = "Output")]
    pub html: Option<PathBuf>,
    /// Report each kernel's longest launch, with its N costliest lines
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "10", help_heading = "Output")]
    pub lines: Option<usize>,
    /// Find what slows the costliest kernels, and simulate each remedy
    #[arg(long, conflicts_with = "functional", help_heading = "Output")]
    pub advise: bool,
    /// Save the chosen launches as launch files, with their memory
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub capture: Option<PathBuf>,

    #[command(flatten)]
    pub gates: GateFlags,
    #[command(flatten)]
    pub cuda: CudaFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing launches; the others run with no timing")]
struct LaunchChoice {
    /// Choose the kernels with this name or part of one; repeatable
    #[arg(long, short, value_name = "NAME")]
    kernel: Vec<String>,
    /// Pass over the first N launches of those kernels
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = parse_count)]
    launch_skip: u64,
    /// Choose at most N launches
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    launch_count: Option<u64>,
    /// The most registers that a thread may use; the rest spills
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_registers: Option<u32>,
    /// Their shared memory per SM, in place of what the program asks for
    #[arg(long, value_name = "BYTES", value_parser = parse_carveout)]
    carveout: Option<u32>,
    /// The extern area of block memory, per block; needs +block_memory
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    block_memory: Option<u64>,
    /// Scratch in local memory, per thread; needs +dynamic_local
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    local: Option<u64>,
    /// Move a variable that `gpusim inspect` lists: to register, local, shared or block
    #[arg(long, value_name = "NAME=HOME")]
    place: Vec<Placement>,
}

impl Flags {
    pub fn options(&self) -> ProgramOptions {
        let (choice, mut options) = (&self.launches, ProgramOptions::default());
        options.run = self.checks.options();
        (options.run.functional, options.run.sample) = (self.functional, self.sample);
        options.run.estimate = self.estimate;
        options.run.profile = self.lines.is_some() || self.html.is_some();
        options.kernels = choice.kernel.clone();
        (options.launch_skip, options.launch_count) = (choice.launch_skip, choice.launch_count);
        let capped = CompileOptions::default().max_registers(choice.max_registers);
        options.compile = choice.place.iter().cloned().fold(capped, CompileOptions::with_placement);
        options.carveout_bytes = choice.carveout;
        (options.block_memory_bytes, options.local_bytes) =
            (choice.block_memory.unwrap_or(0), choice.local.unwrap_or(0));
        options.lists_launches = self.report.is_some() || self.html.is_some() || self.gates.are_given();
        options.advises = self.advise;
        options
    }
}
