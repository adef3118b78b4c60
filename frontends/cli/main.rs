//! The `gpusim` command. The Python package has it as a module, so it must not take its words from the process.

pub(crate) mod commands;
#[cfg(target_os = "linux")]
#[path = "../cuda/mod.rs"]
pub(crate) mod cuda;
pub(crate) mod failure;
pub(crate) mod flags;
pub(crate) mod help;
pub(crate) mod interrupt;
pub(crate) mod output;
pub(crate) mod progress;
#[cfg(test)]
mod reference;
pub(crate) mod spelling;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{
    advise, compare, completions, config, example, exec, header, inspect, lower, replay, run, show, sweep, validate,
};

const EXIT_CODES: &str = "Exit codes: 0 success, 1 wrong outputs or an unmet check, 2 bad input, 3 the kernel faulted.";

/// Simulates a PTX kernel on an NVIDIA GPU and its memory hierarchy
#[derive(Parser)]
#[command(name = "gpusim", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a kernel, and report its time and memory traffic
    Run(Box<run::Flags>),
    /// Run a whole CUDA program, with its kernels on the simulator
    Exec(Box<exec::Flags>),
    /// Print a saved report as text, or write its page
    Show(show::Flags),
    /// Find what slows a kernel, and simulate and rank the remedies
    Advise(Box<advise::Flags>),
    /// Compare a launch's times and outputs on several configs, or across a change
    Compare(Box<compare::Flags>),
    /// Run every combination of launches, configs and parameters into one table
    Sweep(Box<sweep::Flags>),
    /// Time a trace of gpusim's or Accel-Sim's on any config
    Replay(replay::Flags),
    /// Compile every kernel without running it, and list its parameters and resources
    Inspect(inspect::Flags),
    /// Compare outputs, cycles and counters with recordings of a real GPU
    Validate(validate::Flags),
    /// Rewrite block memory into standard PTX, for a real GPU
    Lower(lower::Flags),
    /// Print gpusim.cuh, which reaches the proposed hardware from nvcc and clang
    Header,
    /// List the built-in configs, or show one
    #[command(subcommand)]
    Config(config::Command),
    /// List the built-in examples, or write one out
    Example(example::Flags),
    /// Print a script that completes gpusim's commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// It asks the host for huge pages, which a simulated chip's scattered state needs, and reuses freed registers while they are cached.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run_command(std::env::args_os().collect(), std::env::current_exe().ok()).into()
}

/// Returns the exit code. `itself` is a program that takes the same words, which a sweep starts.
pub(crate) fn run_command(words: Vec<OsString>, itself: Option<PathBuf>) -> u8 {
    sweep::remember_command(itself, &words);
    let command = help::with_examples(Cli::command());
    let (own_words, program) = exec::split_off_program(&command, words);
    let words = flags::mark_compiler_flags(&command, own_words.into_iter());
    let matches = command.get_matches_from([words, program].concat());
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    if matches!(&command, Command::Sweep(flags) if flags.needs_supervisor()) {
        return sweep::supervise().unwrap_or_else(fail);
    }
    interrupt::watch();
    progress::show_on_terminal();
    let outcome = match command {
        Command::Run(flags) => run::run(&flags),
        Command::Exec(flags) => return exec::run(&flags).unwrap_or_else(fail),
        Command::Show(flags) => show::run(&flags),
        Command::Advise(flags) => advise::run(&flags),
        Command::Compare(flags) => compare::run(&flags),
        Command::Sweep(flags) => sweep::run(&flags),
        Command::Replay(flags) => replay::run(&flags),
        Command::Inspect(flags) => inspect::run(&flags),
        Command::Validate(flags) => validate::run(&flags),
        Command::Lower(flags) => lower::run(&flags),
        Command::Example(flags) => example::run(&flags),
        Command::Header => header::print(),
        Command::Config(command) => config::run(&command),
        Command::Completions { shell } => completions::print(shell),
    };
    progress::without_bar(|| ());
    outcome.map_or_else(fail, |()| 0)
}

fn fail(failure: failure::Failure) -> u8 {
    output::message(&format!("error: {failure}\n"));
    failure.exit_code()
}

#[test]
fn every_setting_is_spelled_as_a_flag_that_exists() {
    use gpusim::diagnostic::Setting;
    let cli = Cli::command();
    let flags = cli.get_subcommands().flat_map(clap::Command::get_arguments).filter_map(clap::Arg::get_long);
    let flags = Vec::from_iter(flags.map(|name| format!("--{name}")));
    // The first is gpusim-hardware's, and the second is a command.
    let others = [Setting::SaveMeasurements, Setting::Program];
    for &setting in Setting::EVERY.iter().filter(|setting| !others.contains(setting)) {
        assert!(flags.contains(&spelling::as_flag(setting, None)), "{setting:?}");
    }
}
