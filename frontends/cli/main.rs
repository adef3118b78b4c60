//! The `gpusim` command.

mod advise;
mod agreement;
mod compare;
mod completions;
mod configs;
mod cuda;
mod example;
mod expectations;
mod failure;
mod gates;
mod guess;
mod header;
mod help;
mod html;
mod input;
mod inspect;
mod interrupt;
mod lower;
mod options;
mod output;
mod profile;
mod progress;
mod provenance;
mod render;
mod replay;
mod run;
mod selection;
mod simulation;
mod sweep;
mod threshold;
mod trace;
mod validate;
mod verdict;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use gpusim::{Config, Ptx};

use cuda::CudaFlags;
use failure::Failure;

const EXIT_CODES: &str = "Exit codes: 0 success, 1 wrong outputs or an unmet check, 2 bad input, 3 the kernel faulted.";

/// Simulates a PTX kernel on an NVIDIA GPU and its memory hierarchy
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a kernel, and report its time and memory traffic
    Run(Box<run::Flags>),
    /// Find what slows a kernel, simulate each remedy, and rank them by the cycles that they save
    Advise(Box<advise::Flags>),
    /// Run a launch on several configs, or before and after a change, and compare times and outputs
    Compare(Box<compare::Flags>),
    /// Run launches on every combination of configs and parameters, here or on a cluster, into one table
    Sweep(Box<sweep::Flags>),
    /// Time a trace, from `gpusim run --trace` or from Accel-Sim, on any config
    Replay(replay::Flags),
    /// Compile every kernel without running it, and list its parameters and resources
    Inspect(inspect::Flags),
    /// Simulate recordings of a real GPU again, and compare outputs, cycles and counters
    Validate(validate::Flags),
    /// Rewrite a module that uses block memory into standard PTX, for a real GPU
    Lower(lower::Flags),
    /// Print gpusim.cuh, which reaches the proposed hardware from nvcc and clang
    Header,
    /// List the built-in configs, or show one
    #[command(subcommand)]
    Config(configs::Command),
    /// List the built-in examples, or write one out
    Example(example::Flags),
    /// Print a script that completes gpusim's commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

/// It asks the host for huge pages, which a simulated chip's scattered state needs, and reuses freed registers while they are cached.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let matches = help::with_examples(Cli::command()).get_matches();
    interrupt::watch();
    let outcome = match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Run(flags) => run::run(&flags),
        Command::Advise(flags) => advise::advise(&flags),
        Command::Compare(flags) => compare::compare(&flags),
        Command::Sweep(flags) => sweep::sweep(&flags),
        Command::Replay(flags) => replay::replay(&flags),
        Command::Inspect(flags) => inspect::inspect(&flags),
        Command::Validate(flags) => validate::validate(&flags),
        Command::Lower(flags) => lower::lower(&flags),
        Command::Header => header::print(),
        Command::Config(command) => configs::run(&command),
        Command::Example(flags) => example::example(&flags),
        Command::Completions { shell } => completions::print(shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::message(&format!("error: {failure}\n"));
            failure.exit_code()
        }
    }
}

/// The file that a PTX argument names; `None` for `-`, the standard input.
fn ptx_file(argument: &Path) -> Option<&Path> {
    Some(argument).filter(|path| path.as_os_str() != "-")
}

/// The module that an argument names. CUDA C++ is compiled for the config.
fn read_ptx(argument: &Path, flags: &CudaFlags, config: &Config) -> Result<Ptx, Failure> {
    if gpusim::plan::is_launch_file(argument) {
        return Err(Failure::BadInput(format!(
            "{} is a launch file; give the PTX file that it is for",
            argument.display()
        )));
    } else if trace::is_named_as_one(argument) {
        return Err(Failure::BadInput(format!("{} is a trace; give it to `gpusim replay`", argument.display())));
    } else if cuda::is_source(argument) {
        return cuda::compile(argument, flags, config);
    } else if *flags != CudaFlags::default() {
        return Err(Failure::BadInput(format!("-I and -D are for a .cu file, which {} is not", argument.display())));
    }
    Ok(ptx_file(argument).map_or_else(Ptx::read_standard_input, Ptx::read)?)
}
