//! The text of a module's PTX, and of the source files that it names.

use std::collections::HashMap;
use std::path::Path;

use gpusim::Ptx;
use gpusim::report::{InstructionProfile, SourcePlace};

const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub struct Sources {
    ptx: Vec<String>,
    /// By the names that the PTX has for them. Those that could not be read are absent.
    files: HashMap<String, Vec<String>>,
}

/// A line of the source where the PTX says which, and otherwise of the PTX.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Source(SourcePlace),
    Ptx(u32),
}

impl Place {
    pub fn of(instruction: &InstructionProfile) -> Self {
        instruction.source.clone().map_or(Place::Ptx(instruction.ptx_line), Place::Source)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Place::Source(source) => write!(f, "{}:{}", printable(file_name(&source.file)), source.line),
            Place::Ptx(line) => write!(f, "PTX {line}"),
        }
    }
}

impl Sources {
    /// A source file is looked for where the PTX says, and then beside `module`.
    pub fn new(ptx: &Ptx, module: &Path) -> Self {
        let read = |name: &String| {
            let places = [name.into(), module.with_file_name(name), module.with_file_name(file_name(name))];
            let is_text = |path: &&std::path::PathBuf| {
                path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES)
            };
            let bytes = std::fs::read(places.iter().find(is_text)?).ok()?;
            Some((name.clone(), split(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))))
        };
        Sources { ptx: split(&ptx.text()), files: ptx.ir().source_files.values().filter_map(read).collect() }
    }

    /// The line's text on one line, if it is known.
    pub fn text(&self, place: &Place) -> Option<String> {
        self.as_written(place).map(printable)
    }

    pub fn as_written(&self, place: &Place) -> Option<&str> {
        let (lines, number) = match place {
            Place::Source(source) => (self.files.get(&source.file)?, source.line),
            Place::Ptx(line) => (&self.ptx, *line),
        };
        Some(lines.get((number as usize).checked_sub(1)?)?)
    }
}

fn split(text: &str) -> Vec<String> {
    text.lines().map(String::from).collect()
}

/// The PTX may have been made on another system.
fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// With single spaces, and nothing that a terminal would act on.
fn printable(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
