//! The flags that a side may have, kept in the order of the command line, which says whose they are.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use clap::builder::Resettable;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser};

use gpusim::diagnostic::{Code, Diagnostic};

use crate::flags::{CudaFlags, LaunchFlags};
use crate::spelling::quoted;

#[derive(Parser)]
#[command(no_binary_name = true, about = None, next_help_heading = "Sides")]
pub struct SideFlags {
    /// Start a side on this GPU: a built-in name, a RON file or BASE+OVERLAY
    #[arg(long, short, value_name = "NAME")]
    pub config: String,
    /// The side's name in the table [default: its config]
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// The side's own PTX, .cu or launch file
    #[arg(long, value_name = "FILE")]
    pub ptx: Option<PathBuf>,
    /// Change one field of the config
    #[arg(long = "set", value_name = "PATH.TO.FIELD=VALUE")]
    pub sets: Vec<String>,
    #[command(flatten)]
    pub launch: LaunchFlags,
    #[command(flatten)]
    pub cuda: CudaFlags,
}

impl SideFlags {
    pub fn of<'a>(words: impl Iterator<Item = &'a Word>) -> Result<Self, Diagnostic> {
        let spelled = |word: &Word| OsString::from_iter([format!("--{}=", word.flag).into(), word.value.clone()]);
        SideFlags::try_parse_from(words.map(spelled)).map_err(|error| {
            let message = error.to_string();
            Code::InvalidValue.error(message.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }
}

/// One flag with its value.
#[derive(Clone)]
pub struct Word {
    /// The long name, without dashes.
    pub flag: String,
    pub value: OsString,
    /// The flag may be given many times.
    pub is_list: bool,
}

/// As a shell reads it.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{} {}", self.flag, quoted(&self.value.to_string_lossy()))
    }
}

pub fn spell<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words.into_iter().map(Word::to_string).collect::<Vec<_>>().join(" ")
}

/// Every flag of [`SideFlags`], any number of times.
pub struct Words(pub Vec<Word>);

impl Args for Words {
    fn augment_args(command: Command) -> Command {
        let repeatable = |arg: &Arg| {
            arg.clone().action(ArgAction::Append).conflicts_with(Resettable::Reset).display_order(Resettable::Reset)
        };
        command.args(SideFlags::command().get_arguments().map(repeatable))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Words::augment_args(command)
    }
}

impl FromArgMatches for Words {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut placed = Vec::new();
        for arg in SideFlags::command().get_arguments() {
            let (id, is_list) = (arg.get_id().as_str(), matches!(arg.get_action(), ArgAction::Append));
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let word = |value| Word { flag: arg.get_long().unwrap_or(id).into(), value, is_list };
                let words = matches.get_raw(id).into_iter().flatten().map(OsString::from).map(word);
                placed.extend(matches.indices_of(id).into_iter().flatten().zip(words));
            }
        }
        placed.sort_by_key(|&(index, _)| index);
        Ok(Words(placed.into_iter().map(|(_, word)| word).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Words::from_arg_matches(matches).map(|words| *self = words)
    }
}

#[test]
fn every_flag_of_a_side_can_be_spelled_as_a_word() {
    for arg in SideFlags::command().get_arguments() {
        assert!(arg.get_long().is_some() && arg.get_action().takes_values(), "{}", arg.get_id());
    }
}
