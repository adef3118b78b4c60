//! Linking modules that were compiled apart.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use gpusim_ir::{LinkError, LinkPlace};

use super::{Outline, Ptx};
use crate::Error;
use crate::diagnostic::{Code, Place};
use crate::report::SourcePlace;
use crate::signature::{Signature, demangle};

impl Ptx {
    /// Joins modules that were compiled apart, as by `nvcc -rdc=true -ptx`, into one.
    ///
    /// Each `.extern` function and variable becomes the `.visible`, `.weak` or `.common` one of that name. A name that is
    /// local to a part gets a suffix such as `$1`, the part's index, if another part has that name too. A symbol that is
    /// used and not defined, defined twice, or declared in two ways gives an error with [`Code::Link`].
    ///
    /// The result's [text](Ptx::text) is that of its parts, one after another, and a `ptx_line` counts through all of
    /// it. Messages name a part and its own line, which [`Ptx::locate`] gives for any `ptx_line`.
    pub fn link(parts: &[Ptx]) -> Result<Ptx, Error> {
        if let Some(part) = parts.iter().find(|part| part.cubin().is_some()) {
            return Err(Code::Link
                .error(format!("{} is machine code, and only PTX can be linked", part.name()))
                .into());
        }
        let modules: Vec<_> = parts.iter().map(Ptx::ir).collect();
        let mut ir = gpusim_ir::link(&modules).map_err(|error| explain(parts, error))?;
        let (mut text, mut units) = (Vec::new(), Vec::new());
        for part in parts {
            ir.parts.append(part.name(), part.ir());
            let lines = part.outline.text.split(|&byte| byte == b'\n').take(part.ir.line_count as usize);
            let start = text.len();
            text.extend(lines.flat_map(|line| line.iter().chain(b"\n")));
            units.extend(part.outline.units_within(start..text.len()));
        }
        let name = Vec::from_iter(parts.iter().map(Ptx::name)).join(" + ");
        let mut outline = Outline { units, ..Outline::new(name, text, &ir) };
        outline.keep_names_from(parts, &ir);
        outline.keep_files_from(parts);
        Ok(Ptx { ir: Arc::new(ir), outline: Arc::new(outline) })
    }

    /// The file that a `ptx_line` lies in, and its number there. They differ from this module's only if it was linked.
    pub fn locate(&self, ptx_line: u32) -> SourcePlace {
        self.outline.locate(ptx_line)
    }
}

impl Outline {
    /// The parts know their kernels' parameters by the names in the source, and their templates by other spellings.
    fn keep_names_from(&mut self, parts: &[Ptx], linked: &gpusim_ir::Module) {
        let (mut by_line, mut lines_before) = (BTreeMap::<u32, Vec<&Signature>>::new(), 0u32);
        for part in parts {
            for kernel in part.kernels() {
                by_line.entry(lines_before.saturating_add(part.ir.function(kernel.id).line)).or_default().push(kernel);
            }
            lines_before = lines_before.saturating_add(part.ir.line_count);
        }
        for kernel in &mut self.kernels {
            let on_its_line = by_line.get(&linked.function(kernel.id).line).into_iter().flatten();
            let is_same = |original: &&&Signature| {
                kernel.name.strip_prefix(&original.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('$'))
            };
            if let Some(original) = on_its_line.rev().find(is_same) {
                kernel.parameter_names.clone_from(&original.parameter_names);
                kernel.aliases.clone_from(&original.aliases);
            }
        }
    }

    /// A source file is still looked for beside the part that names it.
    fn keep_files_from(&mut self, parts: &[Ptx]) {
        let compiled = parts.iter().flat_map(|part| &part.files()[..part.outline.compiled_files]);
        self.add_files(compiled);
        self.compiled_files = self.files.len();
        self.add_files(parts.iter().flat_map(Ptx::files));
        let compiler = parts[0].compiler().filter(|&first| parts.iter().all(|part| part.compiler() == Some(first)));
        self.compiler = compiler.cloned();
        for part in parts {
            for name in part.ir.source_files.values() {
                let own = || (PathBuf::from(part.name()), part.outline.written);
                let origin = part.outline.source_origins.get(name).cloned().unwrap_or_else(own);
                self.source_origins.entry(name.clone()).or_insert(origin);
            }
        }
    }

    fn add_files<'a>(&mut self, files: impl Iterator<Item = &'a PathBuf>) {
        for file in files {
            if !self.files.contains(file) {
                self.files.push(file.clone());
            }
        }
    }
}

fn explain(parts: &[Ptx], mut error: LinkError) -> Error {
    if let LinkError::Undefined { name, .. }
    | LinkError::DefinedTwice { name, .. }
    | LinkError::Mismatched { name, .. } = &mut error
    {
        *name = demangle(name);
    }
    let at =
        |place: LinkPlace, message: String| parts[place.module].outline.error_at(place.line, Code::Link.error(message));
    let other = |place: LinkPlace| {
        let SourcePlace { file, line, .. } = parts[place.module].locate(place.line);
        format!("{file}:{line}")
    };
    match error {
        LinkError::NoModules => Code::Link.error(error).into(),
        LinkError::AddressSize { module } | LinkError::DoublePrecision { module } => {
            Code::Link.error(format!("{error}, {}", parts[0].name())).at(Place::file(parts[module].name())).into()
        }
        LinkError::Undefined { used, .. } => at(used, error.to_string()),
        LinkError::DefinedTwice { first, second, .. } => at(second, format!("{error}, first at {}", other(first))),
        LinkError::Mismatched { declared, defined, .. } => {
            at(declared, format!("{error}; the definition is at {}", other(defined)))
        }
    }
}
