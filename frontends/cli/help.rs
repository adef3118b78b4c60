//! The examples that end each `--help`.

use clap::Command;

/// By command. Each list works from top to bottom in an empty folder, but for the lines that say what else they need.
const EXAMPLES: &[(&str, &[&str])] = &[
    (
        "gpusim",
        &[
            "gpusim example transpose",
            "gpusim run transpose.ptx --config sm_20",
            "gpusim advise transpose.ptx",
            "gpusim compare transpose.ptx --config sm_10 --config sm_10+relaxed_coalescing",
            "gpusim run --help",
        ],
    ),
    (
        "gpusim run",
        &[
            "gpusim example saxpy",
            "gpusim run saxpy.ptx --config sm_20",
            "gpusim run saxpy.ptx --grid 4 --block 256 -a i32:1024 -a f32:2 -a ramp:f32:1K -a zeros:f32:1K --print 3",
            "gpusim run saxpy.ptx --require 'registers.spill_store_bytes==0' --json",
            "gpusim run saxpy.ptx --lines --html report.html",
            "gpusim run saxpy.cu  # needs nvcc or clang",
            "gpusim run k.cuh -k 'scale<32>' --compiler-flag --use_fast_math  # needs your own files",
        ],
    ),
    (
        "gpusim exec",
        &[
            "gpusim example program",
            "gpusim exec program.cu  # needs nvcc or clang",
            "gpusim exec -- ./app 1024  # needs your own files",
            "gpusim exec app.cu --lines -- 1024  # needs your own files",
            "gpusim exec --kernel stencil --launch-skip 10 --launch-count 1 --html app.html ./app  # needs your own files",
            "gpusim exec --advise --capture launches ./app  # needs your own files",
            "gpusim exec --functional --check -- make test  # needs your own files",
        ],
    ),
    (
        "gpusim show",
        &[
            "gpusim example saxpy",
            "gpusim run saxpy.ptx --lines --json > report.json",
            "gpusim show report.json",
            "gpusim show report.json --ptx saxpy.ptx --lines=3 --html report.html",
        ],
    ),
    (
        "gpusim advise",
        &[
            "gpusim example transpose",
            "gpusim advise transpose.ptx",
            "gpusim advise transpose.ptx --kernel naive --config sm_20 --json",
        ],
    ),
    (
        "gpusim compare",
        &[
            "gpusim example suite",
            "gpusim compare suite/misaligned.ron --config sm_10 --config sm_13",
            "gpusim compare suite/spills.ron --config sm_20 --config sm_20 --label roomy --max-registers 63",
            "gpusim compare --suite --config sm_10 --config sm_10+relaxed_coalescing",
            "gpusim compare k.cu --config sm_90 -D TILE=16 --config sm_90 -D TILE=32  # needs your own files",
            "gpusim compare old.ron --config sm_90 --config sm_90 --ptx new.ptx  # needs your own files",
        ],
    ),
    (
        "gpusim sweep",
        &[
            "gpusim example sweeps",
            "gpusim sweep sweeps/saxpy_64k.ron --config sm_20 --vary sms=4..16:4 --vary l2.bytes=384K,768K",
            "gpusim sweep --file sweeps/block_sizes.ron --plot sweep.html",
            "gpusim sweep --file sweeps/block_sizes.ron --slurm --time 2:00:00  # needs Slurm",
        ],
    ),
    (
        "gpusim replay",
        &[
            "gpusim example transpose",
            "gpusim run transpose.ptx --trace transpose.trace",
            "gpusim replay transpose.trace --config sm_70",
            "gpusim replay traces/kernelslist.g --json  # needs traces from Accel-Sim",
        ],
    ),
    (
        "gpusim inspect",
        &[
            "gpusim example suite",
            "gpusim inspect suite/suite.ptx --config sm_13",
            "gpusim inspect suite/suite.ptx --kernel spills --max-registers 32",
            "gpusim inspect suite/suite.ptx --kernel stream --listing",
        ],
    ),
    (
        "gpusim validate",
        &[
            "gpusim validate traces/h100 --plot accuracy.svg  # needs gpusim's checkout",
            "gpusim validate traces/h100 --only banks --counters  # needs gpusim's checkout",
            "gpusim validate saxpy.recording.json --config sm_90  # needs a recording from gpusim-hardware",
        ],
    ),
    (
        "gpusim lower",
        &[
            "gpusim example scratch",
            "gpusim lower scratch/scratch.ptx --block 256 --block-memory 96K --local 384 -o lowered.ptx",
            "gpusim run lowered.ptx --launch scratch/uniform.ron --kernel in_block",
        ],
    ),
    ("gpusim header", &["gpusim header > gpusim.cuh"]),
    ("gpusim config", &["gpusim config list", "gpusim config show sm_20"]),
    ("gpusim config list", &["gpusim config list"]),
    (
        "gpusim config show",
        &[
            "gpusim config show sm_10+block_memory",
            "gpusim config show sm_20 --set sms=14 > mine.ron",
            "gpusim example saxpy",
            "gpusim run saxpy.ptx --config mine.ron",
        ],
    ),
    ("gpusim example", &["gpusim example", "gpusim example transpose", "gpusim example scratch studies --force"]),
    (
        "gpusim completions",
        &[
            "gpusim completions bash > gpusim.bash  # source it from ~/.bashrc",
            "gpusim completions zsh > _gpusim       # move it to a folder of $fpath",
            "gpusim completions fish > gpusim.fish  # move it to ~/.config/fish/completions",
        ],
    ),
];

/// Ends the help of the command, and of every command under it, with its examples.
pub fn with_examples(command: Command) -> Command {
    let name = command.get_name().to_owned();
    attach(command, &name)
}

fn attach(command: Command, name: &str) -> Command {
    let command = command.mut_subcommands(|inner| {
        let name = format!("{name} {}", inner.get_name());
        attach(inner, &name)
    });
    let Some((_, lines)) = EXAMPLES.iter().find(|(owner, _)| *owner == name) else { return command };
    let notes = command.get_after_help().map(|notes| format!("{notes}\n\n")).unwrap_or_default();
    command.after_help(format!("{notes}Examples:\n  {}", lines.join("\n  ")))
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::Cli;

    fn names_under(command: &Command, name: &str) -> Vec<String> {
        let inner = |inner: &Command| names_under(inner, &format!("{name} {}", inner.get_name()));
        command.get_subcommands().flat_map(inner).chain([name.into()]).collect()
    }

    #[test]
    fn every_command_has_examples_that_use_it() {
        let mut commands = names_under(&Cli::command(), "gpusim");
        let mut owners: Vec<_> = EXAMPLES.iter().map(|(owner, _)| *owner).collect();
        commands.sort();
        owners.sort();
        assert_eq!(owners, commands);
        for (owner, lines) in EXAMPLES {
            assert!(lines.iter().any(|line| line.starts_with(owner)), "{owner}");
        }
    }

    #[test]
    fn every_example_parses() {
        for line in EXAMPLES.iter().flat_map(|(_, lines)| *lines) {
            let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">");
            if let Err(error) = Cli::try_parse_from(words) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}\n{error}");
            }
        }
    }
}
