//! Where gpusim's own words end and the program's begin.

use std::ffi::OsString;
use std::path::Path;

use gpusim::cuda::nvcc_option_length;

const SOURCE_EXTENSIONS: [&str; 7] = ["cu", "c", "cc", "cpp", "cxx", "o", "a"];

pub fn is_source(word: &OsString) -> bool {
    Path::new(word).extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// The words up to the program's, and the rest after a `--`. The program's start at `--`, or at the first word that is
/// no flag, value or source file, so that `gpusim exec ./app --check` leaves that flag to the program.
pub fn split_off_program(cli: &clap::Command, mut words: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let Some(exec) = cli.find_subcommand("exec").filter(|_| words.get(1).is_some_and(|name| name == "exec")) else {
        return (words, Vec::new());
    };
    let takes_next = |word: &str| {
        let is_named = |arg: &&clap::Arg| {
            arg.get_long().is_some_and(|name| word.strip_prefix("--") == Some(name))
                || arg.get_short().is_some_and(|letter| word == format!("-{letter}"))
        };
        match exec.get_arguments().find(is_named) {
            Some(arg) => arg.get_action().takes_values() && !arg.is_require_equals_set(),
            None => {
                nvcc_option_length(word) == Some(2)
                    || ["--compiler-flags", "--nvcc-flag", "--nvcc-flags"].contains(&word)
            }
        }
    };
    let (mut at, mut has_source) = (2, false);
    while let Some(word) = words.get(at).filter(|&word| word != "--") {
        if word.as_encoded_bytes().starts_with(b"-") {
            at += usize::from(word.to_str().is_some_and(takes_next));
        } else if is_source(word) {
            has_source = true;
        } else if !has_source {
            words.insert(at, "--".into());
            break;
        }
        at += 1;
    }
    let program = words.split_off(at.min(words.len()));
    (words, program)
}

#[test]
fn the_programs_words_are_its_own() {
    let cli = <crate::Cli as clap::CommandFactory>::command();
    for (line, program) in [
        ("--config sm_80 ./app --check -- x", "-- ./app --check -- x"),
        ("--check --lines make -k test", "-- make -k test"),
        ("a.cu -D N=3 -arch sm_80 b.cpp --check -- -O3 c.cu", "-- -O3 c.cu"),
        ("--kernel k", ""),
    ] {
        let words = ["gpusim", "exec"].into_iter().chain(line.split(' ')).map(OsString::from).collect();
        assert_eq!(split_off_program(&cli, words).1.join(" ".as_ref()), program);
    }
}
