//! nvcc's own flags, which may stand among gpusim's as they are.

use std::ffi::OsString;
use std::path::Path;

use gpusim::cuda::nvcc_option_length;

const PASS_ONE: [&str; 2] = ["--compiler-flag", "--nvcc-flag"];
const PASS_SEVERAL: [&str; 2] = ["--compiler-flags", "--nvcc-flags"];

/// The command line with each flag that is meant for the compiler behind `--compiler-flag`. nvcc has long names with
/// one dash, which clap would read as a short flag and its value.
pub fn mark_compiler_flags(cli: &clap::Command, words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.peekable();
    let mut marked: Vec<OsString> = words.by_ref().take(2).collect();
    let command = marked.get(1).and_then(|name| cli.find_subcommand(name));
    let compiles = command.is_some_and(|found| found.get_arguments().any(|arg| arg.get_id() == "compiler_flags"));
    let mark = |flag: OsString| OsString::from_iter([PASS_ONE[0].into(), "=".into(), flag]);
    while let Some(word) = words.next_if(|_| compiles) {
        let text = word.to_str().unwrap_or_default();
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value.into())));
        if text == "--" {
            // Otherwise it comes before a file whose name starts with a dash.
            let is_flag = |next: &OsString| next.as_encoded_bytes().starts_with(b"-") && !Path::new(next).exists();
            if words.peek().is_some_and(|next| next != "-" && is_flag(next)) {
                marked.extend(words.by_ref().map(mark));
            } else {
                marked.push(word);
            }
            break;
        } else if PASS_ONE.contains(&name) {
            marked.push(value.or_else(|| words.next()).map_or(PASS_ONE[0].into(), mark));
        } else if PASS_SEVERAL.contains(&name) {
            let Some(flags) = value.or_else(|| words.next()) else {
                marked.push(PASS_ONE[0].into());
                break;
            };
            match flags.to_str().and_then(shlex::split) {
                Some(flags) => marked.extend(flags.into_iter().map(|flag| mark(flag.into()))),
                None => marked.push(mark(flags)),
            }
        } else if let Some(length) = nvcc_option_length(text)
            && !(text.starts_with("-I") || text.starts_with("-D"))
        {
            let value = words.next_if(|_| length == 2);
            marked.push(mark(OsString::from_iter(
                [word].into_iter().chain(value.into_iter().flat_map(|v| ["=".into(), v])),
            )));
        } else {
            marked.push(word);
        }
    }
    marked.extend(words);
    marked
}

#[test]
fn no_flag_of_gpusims_is_taken_for_one_of_nvccs() {
    let cli = <crate::Cli as clap::CommandFactory>::command();
    for command in cli.get_subcommands() {
        for arg in command.get_arguments().filter(|arg| arg.get_id() != "compiler_flags") {
            let short = arg.get_short().map(|letter| format!("-{letter}"));
            for flag in short.into_iter().chain(arg.get_long().map(|name| format!("--{name}"))) {
                let words = ["gpusim", command.get_name(), &flag].map(OsString::from);
                assert_eq!(mark_compiler_flags(&cli, words.clone().into_iter()), words);
            }
        }
    }
}
