//! The text of a module's PTX, and what may be shown of the source files that it names.
//!
//! Pages and logs get shared, and a `.file` can name anything. So only device functions are shown, and only from a
//! file that the PTX agrees with.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::Ptx;
use crate::report::{InstructionProfile, SourcePlace};
use crate::source_code::{Definition, Role, SourceFile, file_name, lines_in, places};
use gpusim_ir::Function;

use crate::shell::output;

pub struct Sources {
    ptx: Vec<String>,
    /// By the names that the PTX has for them. Those that could not be read are absent.
    files: HashMap<String, Excerpt>,
    paths: Vec<PathBuf>,
}

#[derive(Default)]
struct Excerpt {
    lines: BTreeMap<u32, SourceLine>,
    has_changed: bool,
}

struct SourceLine {
    text: String,
    /// The first line of its function.
    function: u32,
}

/// A line of the source where the PTX says which, and otherwise of the PTX.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Source(SourcePlace),
    Ptx(u32),
    /// A line of a linked module, and where it is in its part.
    Part(u32, SourcePlace),
}

impl Place {
    pub fn of(instruction: &InstructionProfile) -> Self {
        match (&instruction.source, &instruction.ptx_place) {
            (Some(source), _) => Place::Source(source.clone()),
            (None, Some(in_part)) => Place::Part(instruction.ptx_line, in_part.clone()),
            (None, None) => Place::Ptx(instruction.ptx_line),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Place::Source(source) | Place::Part(_, source) => {
                write!(f, "{}:{}", printable(file_name(&source.file)), source.line)
            }
            Place::Ptx(line) => write!(f, "PTX {line}"),
        }
    }
}

impl Sources {
    /// A source file is looked for where the PTX says, and then beside `module`.
    pub fn new(ptx: &Ptx, module: &Path) -> Self {
        let (functions, is_fresh) = (&ptx.ir().functions, ptx.compiler().is_some());
        let numbers: BTreeSet<u32> = functions.iter().flat_map(places).map(|place| place.file).collect();
        let found: Vec<_> =
            numbers.into_iter().filter_map(|number| Some((number, ptx.source_file(number, module)?))).collect();
        // A header has no kernel by which to know it, so a kernel in another file vouches for it.
        let is_known = found.iter().any(|(number, file)| {
            ptx.ir().kernels().any(|(_, kernel)| file.definition_of(&kernel.name, &lines_in(kernel, *number)).is_some())
        });
        let mut files = HashMap::new();
        for (number, file) in &found {
            let code: Vec<_> = functions.iter().map(|function| (function, lines_in(function, *number))).collect();
            let excerpt = if is_fresh {
                // `#line` can name any file.
                if ptx.was_compiled_from(&file.path) { Excerpt::new(file, &code, true) } else { Excerpt::default() }
            } else if (is_known && file.is_newer) || has_moved(file, &code) {
                let (path, name) = (file.path.display(), ptx.name());
                output::warnings(&[format!("{path} has changed since {name} was made, so its text is not shown")]);
                Excerpt { has_changed: true, ..Excerpt::default() }
            } else if is_known {
                Excerpt::new(file, &code, false)
            } else {
                Excerpt::default()
            };
            files.insert(ptx.ir().source_files[number].clone(), excerpt);
        }
        let paths = found.into_iter().map(|(_, file)| file.path).collect();
        Sources { ptx: ptx.text().lines().map(String::from).collect(), files, paths }
    }

    /// Every source file that was read.
    pub fn files(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The line's text on one line, if it is known.
    pub fn text(&self, place: &Place) -> Option<String> {
        self.as_written(place).map(printable)
    }

    pub fn as_written(&self, place: &Place) -> Option<&str> {
        match place {
            Place::Source(source) => Some(&self.line(source)?.text),
            Place::Ptx(line) | Place::Part(line, _) => Some(self.ptx.get((*line as usize).checked_sub(1)?)?),
        }
    }

    pub fn are_in_one_function(&self, a: &SourcePlace, b: &SourcePlace) -> bool {
        a.file == b.file && self.line(a).zip(self.line(b)).is_some_and(|(a, b)| a.function == b.function)
    }

    /// The file is no longer the one that the PTX was made from.
    pub fn has_changed(&self, place: &SourcePlace) -> bool {
        self.files.get(&place.file).is_some_and(|file| file.has_changed)
    }

    fn line(&self, place: &SourcePlace) -> Option<&SourceLine> {
        self.files.get(&place.file)?.lines.get(&place.line)
    }
}

/// Each function of the PTX, with the lines that its instructions have in one file.
type Code<'a> = [(&'a Function, Vec<u32>)];

impl Excerpt {
    /// Line info that `is_fresh` from the compiler also shows device code in a macro, or in a host function's lambda.
    fn new(file: &SourceFile, code: &Code, is_fresh: bool) -> Self {
        let used: BTreeSet<u32> = code.iter().flat_map(|(_, lines)| lines).copied().collect();
        let defined: BTreeSet<_> = code
            .iter()
            .filter_map(|(function, lines)| Some(file.definition_of(&function.name, lines)?.bytes.start))
            .collect();
        let is_shown = |found: &&Definition| {
            let is_used = || used.range(found.lines.clone()).next().is_some();
            defined.contains(&found.bytes.start) || (found.role == Role::Device && is_used())
        };
        let mut lines = BTreeMap::<u32, SourceLine>::new();
        for found in file.definitions.iter().filter(is_shown) {
            let before = &file.text[..found.bytes.start];
            let indented = &file.text[before.trim_end_matches([' ', '\t']).len()..found.bytes.end];
            for (number, text) in found.lines.clone().zip(indented.lines()) {
                let line = lines.entry(number).or_insert(SourceLine { text: String::new(), function: 0 });
                line.function = *found.lines.start();
                // Functions may share a line, or lie one within another.
                if !line.text.contains(text) {
                    line.text += text;
                }
            }
        }
        for (number, text) in (1..).zip(file.text.lines()).filter(|(number, _)| is_fresh && used.contains(number)) {
            lines.entry(number).or_insert_with(|| SourceLine { text: text.into(), function: number });
        }
        Excerpt { lines, has_changed: false }
    }
}

/// Whether the file defines one of the kernels, but not where the PTX says that its code is.
fn has_moved(file: &SourceFile, code: &Code) -> bool {
    let text: Vec<&str> = file.text.lines().map(str::trim).collect();
    let has_code = |line: &u32| text.get(*line as usize - 1).is_some_and(|t| !t.is_empty() && !t.starts_with("//"));
    let mut kernels = code.iter().filter(|(function, lines)| function.is_kernel && !lines.is_empty());
    kernels.any(|(kernel, lines)| {
        let is_own = |found: &Definition| file.is_definition_of(found, &kernel.name);
        let may_hold = |line: u32| {
            let mut around = file.definitions.iter().filter(|found| found.lines.contains(&line));
            around.any(|found| found.role == Role::Device || is_own(found))
        };
        let is_in_place = file.definition_of(&kernel.name, lines).is_some()
            && may_hold(lines[0])
            && may_hold(lines[lines.len() - 1])
            && lines.iter().all(has_code);
        !is_in_place && file.definitions.iter().any(is_own)
    })
}

/// With single spaces, and nothing that a terminal would act on.
fn printable(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
