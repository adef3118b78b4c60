//! `gpusim example`

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use gpusim::example::{self, EXAMPLES, Example, ExampleFile};
use gpusim::render;

use crate::failure::Failure;
use crate::spelling::quoted;
use crate::{output, progress};

#[derive(clap::Args)]
pub struct Flags {
    /// The example to write out; without one, they are listed
    #[arg(value_parser = PossibleValuesParser::new(EXAMPLES.iter().map(|example| example.name)))]
    name: Option<String>,
    /// The folder to write into, made if missing [default: the current one]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// Replace files whose contents differ
    #[arg(long, requires = "name")]
    force: bool,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let Some(example) = flags.name.as_deref().and_then(example::named) else { return output::result(&listing()) };
    let folder = flags.folder.clone().unwrap_or_default();
    let written = example.write(&folder, flags.force, progress::handle())?;
    let row = |file: &ExampleFile| {
        let path = folder.join(file.path);
        vec![if written.contains(&path) { "Wrote" } else { "Already there" }.into(), path.display().to_string()]
    };
    let files = render::table(&example.files.iter().map(row).collect::<Vec<_>>(), "<<");
    output::result(&format!("{files}\nNext:\n  {}\n", first_command(example, &folder)))
}

fn listing() -> String {
    let rows: Vec<_> = EXAMPLES.iter().map(|example| vec![example.name.into(), example.summary.into()]).collect();
    format!("{}\nTo write one out: gpusim example NAME [DIR]\n", render::table(&rows, "<<"))
}

/// As a shell in the current folder reads it.
fn first_command(example: &Example, folder: &Path) -> String {
    let locate = |word: &str| {
        if !example.files.iter().any(|file| file.path == word) {
            return word.into();
        }
        let path = folder.join(word).display().to_string();
        quoted(&if path.starts_with('-') { format!("./{path}") } else { path })
    };
    format!("gpusim {}", example.first_command.split(' ').map(locate).collect::<Vec<_>>().join(" "))
}
