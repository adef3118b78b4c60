//! The source files that a module's line info names: their functions, and whether the PTX was made from them.

mod cpp;
mod python;
mod tokens;

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gpusim_ir as ir;

pub use self::cpp::definitions as cpp_definitions;
use crate::kernel_name::plain_name;

const MAX_BYTES: usize = 16 << 20;
/// Files that are copied or checked out together get their times in any order.
const COPYING_TIME: Duration = Duration::from_secs(2);

/// A function with its body.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Those around it that have names, outermost first.
    pub namespaces: Vec<String>,
    pub name: String,
    pub role: Role,
    pub is_template: bool,
    pub parameters: Option<Vec<Option<String>>>,
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Kernel,
    /// Marked for the device, or with a macro that may stand for that mark.
    Device,
    Unmarked,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    pub definitions: Vec<Definition>,
    /// It was written after the PTX.
    pub is_newer: bool,
    is_python: bool,
}

impl SourceFile {
    /// A `.file` is looked for where it says, and then beside `module`, whose PTX was written at `made`.
    pub fn find(name: &str, module: &Path, made: Option<SystemTime>) -> Option<Self> {
        let places = [name.into(), module.with_file_name(name), module.with_file_name(file_name(name))];
        let path = places.into_iter().find(|path: &PathBuf| path.is_file())?;
        let text = read(&path)?;
        let is_python = path.extension().is_some_and(|extension| extension == "py");
        let definitions = if is_python { python::definitions(&text) } else { cpp::definitions(&text) };
        let is_original = path == Path::new(name) && path.is_absolute();
        let written = path.metadata().and_then(|found| found.modified()).ok();
        let later = made.zip(written).and_then(|(made, written)| written.duration_since(made).ok());
        let is_newer = later.is_some_and(|by| by > if is_original { Duration::ZERO } else { COPYING_TIME });
        Some(SourceFile { path, text, definitions, is_newer, is_python })
    }

    /// Whether the PTX's function of this name may come from the definition.
    pub fn is_definition_of(&self, definition: &Definition, function: &str) -> bool {
        if self.is_python {
            // Numba wraps a name in its module and types.
            return function.contains(&definition.name);
        }
        definition.role != Role::Unmarked
            && function.contains(&definition.name)
            && plain_name(function) == definition.name
    }

    /// The definition of a function whose code is on these lines.
    pub fn definition_of(&self, function: &str, lines: &[u32]) -> Option<&Definition> {
        let covers = |found: &&Definition| lines.iter().any(|line| found.lines.contains(line));
        self.definitions.iter().filter(covers).find(|found| self.is_definition_of(found, function))
    }
}

/// The text of a file of source code.
pub fn read(path: &Path) -> Option<String> {
    Some(crate::text::decode_text(&crate::text::read_file(path, MAX_BYTES).ok()?))
}

/// The line of each of the function's instructions that comes from this `.file`.
pub fn lines_in(function: &ir::Function, file: u32) -> Vec<u32> {
    places(function).filter(|place| place.file == file).map(|place| place.line).collect()
}

pub fn places(function: &ir::Function) -> impl Iterator<Item = ir::SourceLine> {
    function.body.iter().flat_map(|body| &body.instructions).filter_map(|instruction| instruction.position.source)
}

/// The PTX may have been made on another system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
