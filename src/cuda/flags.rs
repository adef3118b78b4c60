//! What the command line says of compiling a .cu file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::workload::LaunchSettings;

use super::nvcc_options::{self, Role};

const PASS_ONE: [&str; 2] = ["--compiler-flag", "--nvcc-flag"];
const PASS_SEVERAL: [&str; 2] = ["--compiler-flags", "--nvcc-flags"];

#[derive(Clone, Default, PartialEq, Eq, Hash, clap::Args)]
#[command(next_help_heading = "Compiling a .cu file")]
pub struct CudaOptions {
    /// A folder to search for headers
    #[arg(long = "include-dir", short = 'I', value_name = "DIR")]
    pub(super) include_folders: Vec<PathBuf>,
    /// Define a macro
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_definition)]
    pub(super) definitions: Vec<String>,
    /// Pass a flag to the compiler, or several with --compiler-flags 'A B'. nvcc's own, such as --use_fast_math,
    /// -std=c++20, -maxrregcount=32 and -G, can be given as they are
    #[arg(long = "compiler-flag", value_name = "FLAG", allow_hyphen_values = true)]
    pub(super) compiler_flags: Vec<String>,
    /// The compile_commands.json to take flags from, its folder, or `none` [default: the nearest one above the
    /// source, or in a `build` folder there]
    #[arg(long, value_name = "PATH")]
    pub(super) compile_commands: Option<PathBuf>,
    /// Flags that come before the command line's, with the folder that their paths start from.
    #[arg(skip)]
    pub(super) listed: Option<(PathBuf, Vec<String>)>,
    /// The kernels that will be asked for, of which templates are to be instantiated.
    #[arg(skip)]
    pub(super) kernels: Vec<String>,
}

fn parse_definition(text: &str) -> Result<String, &'static str> {
    let is_name = text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    is_name.then(|| text.into()).ok_or("start with the macro's name, as in TILE=16")
}

impl CudaOptions {
    pub fn are_given(&self) -> bool {
        CudaOptions { kernels: Vec::new(), ..self.clone() } != CudaOptions::default()
    }

    /// With the flags and the database that a file in `folder` lists.
    pub fn after(&self, folder: &Path, flags: Vec<String>, database: Option<String>) -> Self {
        let database = database.map(|path| if path == super::database::NONE { path.into() } else { folder.join(path) });
        CudaOptions {
            listed: (!flags.is_empty()).then(|| (folder.into(), flags)),
            compile_commands: self.compile_commands.clone().or(database),
            ..self.clone()
        }
    }

    pub fn for_kernels(&self, names: impl IntoIterator<Item = String>) -> Self {
        let mut flags = self.clone();
        flags.kernels.extend(names);
        flags.kernels.sort();
        flags.kernels.dedup();
        flags
    }

    /// For the kernels that the flags name, or else the launch file that goes with `module`.
    pub fn for_launch(&self, launch: &LaunchSettings, module: &Path) -> Self {
        self.for_kernels(if super::is_source(module) { launch.kernel_names(module) } else { Vec::new() })
    }
}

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
        } else if let Some((option, value)) = nvcc_options::find(text)
            && option.role != Role::Phase
            && !(text.starts_with("-I") || text.starts_with("-D"))
        {
            let value = words.next_if(|_| option.takes_value && value.is_none());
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
