//! The `gpusim` command.

mod advise;
mod agreement;
mod compare;
mod completions;
mod configs;
mod cuda;
mod example;
mod expectations;
mod extent;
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
mod module;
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

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use module::{ptx_file, read_ptx};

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
    let command = help::with_examples(Cli::command());
    let words = cuda::mark_compiler_flags(&command, std::env::args_os());
    let matches = command.get_matches_from(words);
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    if matches!(&command, Command::Sweep(flags) if flags.needs_supervisor()) {
        return sweep::supervise().unwrap_or_else(fail);
    }
    interrupt::watch();
    let outcome = match command {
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
    outcome.map_or_else(fail, |()| ExitCode::SUCCESS)
}

fn fail(failure: failure::Failure) -> ExitCode {
    output::message(&format!("error: {failure}\n"));
    failure.exit_code()
}
