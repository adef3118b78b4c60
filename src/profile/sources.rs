//! The text of a module's PTX, and what may be shown of the source files that it names.
//!
//! Pages and logs get shared, and a `.file` can name anything. So only device functions are shown, and only from a
//! file that the PTX agrees with.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gpusim_ir::Function;

use super::CodeLine;
use crate::diagnostic::{Code, Diagnostic};
use crate::report::{Report, SourcePlace};
use crate::source_code::{Definition, Role, SourceFile, lines_in, places};
use crate::{Ptx, Workload, demangle};

/// The text that views show beside a profile's figures: of some modules' PTX, and of their device functions' source.
///
/// A source file is looked for where the PTX says, and then beside the PTX's own file.
pub struct Sources {
    modules: Vec<ModuleText>,
    files: Vec<PathBuf>,
    warnings: Vec<Diagnostic>,
}

/// The text of one module. The default has none.
#[derive(Default)]
pub(crate) struct ModuleText {
    hash: String,
    kernels: BTreeSet<String>,
    ptx: Vec<String>,
    /// By the names that the PTX has for them. Those that could not be read are absent.
    files: HashMap<String, Excerpt>,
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

impl Sources {
    /// Reads the source files of a module.
    pub fn of_module(ptx: &Ptx) -> Self {
        Sources::of_modules(std::slice::from_ref(ptx))
    }

    /// Reads the source files of all of a workload's modules.
    pub fn of_workload(workload: &Workload) -> Self {
        Sources::of_modules(workload.modules())
    }

    /// Reads the source files of several modules, such as those of a comparison's sides.
    pub fn of_modules<'a>(modules: impl IntoIterator<Item = &'a Ptx>) -> Self {
        let mut sources = Sources { modules: Vec::new(), files: Vec::new(), warnings: Vec::new() };
        for ptx in modules {
            let hash = ptx.outline.hash();
            if sources.modules.iter().all(|module| module.hash != hash) {
                sources.add(ptx, hash);
            }
        }
        sources
    }

    /// Every source file that was read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// A warning for each source file that has changed since its PTX was made. Its text is not shown.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// A warning for each profiled kernel whose PTX is not among these modules. Views then show none of its text.
    pub fn missing_for(&self, reports: &[Report]) -> Vec<Diagnostic> {
        let lacking = reports.iter().filter(|report| super::of(report).is_some() && self.find(report).is_none());
        let warn = |kernel| {
            let kernel = printable(&demangle(kernel));
            Code::NotComparable
                .warning(format!("the report of `{kernel:.200}` was made from other PTX, so no text is shown for it"))
        };
        BTreeSet::from_iter(lacking.map(|report| report.kernel.as_str())).into_iter().map(warn).collect()
    }

    /// The text that goes with a report, which is empty if there is none.
    pub(crate) fn text_of<'a>(sources: Option<&'a Sources>, report: &Report) -> &'a ModuleText {
        static NONE: LazyLock<ModuleText> = LazyLock::new(ModuleText::default);
        sources.and_then(|sources| sources.find(report)).unwrap_or(&NONE)
    }

    /// A profile that has no hash is matched by its kernel's name alone.
    fn find(&self, report: &Report) -> Option<&ModuleText> {
        let hash = super::of(report).and_then(|profile| profile.views.ptx_hash.as_ref());
        let mut with_kernel = self.modules.iter().filter(|module| module.kernels.contains(&report.kernel));
        with_kernel.find(|module| hash.is_none_or(|hash| *hash == module.hash))
    }

    fn add(&mut self, ptx: &Ptx, hash: String) {
        let module = ptx.files().first().map_or(Path::new(""), PathBuf::as_path);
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
                let problem = format!("{path} has changed since {name} was made, so its text is not shown");
                self.warnings.push(Code::CudaSource.warning(problem));
                Excerpt { has_changed: true, ..Excerpt::default() }
            } else if is_known {
                Excerpt::new(file, &code, false)
            } else {
                Excerpt::default()
            };
            files.insert(ptx.ir().source_files[number].clone(), excerpt);
        }
        self.files.extend(found.into_iter().map(|(_, file)| file.path));
        let kernels = ptx.kernels().iter().map(|kernel| kernel.name().into()).collect();
        self.modules.push(ModuleText { hash, kernels, ptx: ptx.text().lines().map(String::from).collect(), files });
    }
}

impl std::fmt::Debug for Sources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sources").field("files", &self.files).finish_non_exhaustive()
    }
}

impl ModuleText {
    /// The line's text on one line, if it is known.
    pub fn text(&self, place: &CodeLine) -> Option<String> {
        self.as_written(place).map(printable)
    }

    pub fn as_written(&self, place: &CodeLine) -> Option<&str> {
        match place {
            CodeLine::Source(source) => Some(&self.line(source)?.text),
            CodeLine::Ptx(line) | CodeLine::Part(line, _) => Some(self.ptx.get((*line as usize).checked_sub(1)?)?),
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
type FunctionLines<'a> = [(&'a Function, Vec<u32>)];

impl Excerpt {
    /// Line info that `is_fresh` from the compiler also shows device code in a macro, or in a host function's lambda.
    fn new(file: &SourceFile, code: &FunctionLines, is_fresh: bool) -> Self {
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
fn has_moved(file: &SourceFile, code: &FunctionLines) -> bool {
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
pub(super) fn printable(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
