//! A parsed PTX file.

mod link;
mod unit;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use gpusim_ir as ir;
use gpusim_ptx::limits::FILE_BYTES;

use self::unit::Unit;
use crate::Error;
use crate::assembler::Cubin;
use crate::diagnostic::{Code, Diagnostic, Origin, Place};
use crate::kernel_name::Fit;
use crate::report::{Compiler, SourcePlace};
use crate::signature::{Signature, select};
use crate::source_code::{self, SourceFile};
use crate::text::{read_file, read_up_to};

/// A parsed PTX module, ready to be loaded on any [`Device`](crate::Device).
#[derive(Clone, Debug)]
pub struct Ptx {
    pub(crate) ir: Arc<ir::Module>,
    pub(crate) outline: Arc<Outline>,
}

/// What stays of a module's text once it is loaded.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub name: String,
    text: Vec<u8>,
    line_starts: OnceLock<Vec<usize>>,
    kernels: Vec<Signature>,
    /// Each kernel's place, by its name in the PTX.
    places: BTreeMap<String, usize>,
    files: Vec<PathBuf>,
    /// How many of `files`, from the first, the compiler read.
    compiled_files: usize,
    pub compiler: Option<Compiler>,
    /// Present if the module came as machine code, whose variables and kernels the text then only declares.
    pub cubin: Option<Arc<Cubin>>,
    /// The ptxas that its producer uses, if that is not left to the search.
    pub ptxas: Option<PathBuf>,
    /// When its PTX file was written.
    written: Option<SystemTime>,
    /// The files that it was linked from.
    parts: ir::Parts,
    /// The stretches of the text that were compiled apart. There is one unless it was linked.
    units: Vec<Unit>,
    /// For each source file of a linked module, the path of the part that names it and when that part was written.
    source_origins: BTreeMap<String, (PathBuf, Option<SystemTime>)>,
}

impl Ptx {
    /// The compute capabilities whose cubins can be read.
    pub const CUBIN_CAPABILITIES: std::ops::RangeInclusive<u32> = gpusim_sass::CAPABILITIES;

    /// Parses PTX text, or reads a cubin through nvdisasm. Errors call it `name`.
    pub fn parse(name: &str, text: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let mut text = text.into();
        if is_cubin(&text) {
            return Ptx::of_cubin(name, text);
        }
        if is_utf16(&text) {
            text = crate::text::decode_text(&text).into();
        }
        if !text.contains(&b'\n') {
            text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let ir = gpusim_ptx::parse(&text).map_err(|error| Error::in_ptx(error.line(), error.diagnostic(name)))?;
        let outline = Outline::new(name.into(), text, &ir);
        Ok(Ptx { ir: Arc::new(ir), outline: Arc::new(outline) })
    }

    fn of_cubin(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        let unreadable =
            |refusal| Code::Toolchain.error(format!("{name} is machine code, which cannot be read: {refusal}"));
        let (cubin, declarations) = Cubin::read(bytes).map_err(unreadable)?;
        let mut ptx = Ptx::parse(name, declarations)?;
        Arc::make_mut(&mut ptx.outline).cubin = Some(Arc::new(cubin));
        Ok(ptx)
    }

    /// The machine code, if the module came as that. Its [text](Ptx::text) then only declares what the cubin has, with a
    /// comment for each instruction.
    pub fn cubin(&self) -> Option<&[u8]> {
        self.outline.cubin.as_ref().map(|cubin| &cubin.bytes[..])
    }

    /// Reads and parses a file. Parameters get their names from the source files that its line info names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ptx::parse_embedded(&path.display().to_string(), read_file(path, FILE_BYTES)?, path)
    }

    /// Parses text that was found inside a file, such as a program. Errors call it `name`, and source files that are
    /// newer than that file are taken to have changed.
    pub fn parse_embedded(name: &str, text: impl Into<Vec<u8>>, file: &Path) -> Result<Self, Error> {
        let mut ptx = Ptx::parse(name, text)?;
        let outline = Arc::make_mut(&mut ptx.outline);
        outline.files.push(file.into());
        outline.written = file.metadata().and_then(|found| found.modified()).ok();
        Ok(ptx.with_parameter_names(file))
    }

    /// Gives the PTX that a cubin with line info keeps its `.loc` and `.file` directives back, if nvdisasm is at hand.
    pub fn text_with_lines_of(cubin: &[u8], text: Vec<u8>) -> Vec<u8> {
        Cubin::with_source_lines(cubin, &text).map_or(text, String::into_bytes)
    }

    /// The module as a compiler's output, made from these files.
    pub(crate) fn compiled_by(mut self, compiler: Compiler, files: Vec<PathBuf>) -> Self {
        let outline = Arc::make_mut(&mut self.outline);
        (outline.compiler, outline.compiled_files, outline.files) = (Some(compiler), files.len(), files);
        self.with_parameter_names(Path::new(""))
    }

    fn with_parameter_names(mut self, module: &Path) -> Self {
        let mut sources = BTreeMap::new();
        for index in 0..self.kernels().len() {
            let function = self.ir.function(self.kernels()[index].id);
            let Some(first) = source_code::places(function).next() else { continue };
            let source = sources.entry(first.file).or_insert_with(|| self.source_file(first.file, module));
            let source = source.as_ref().filter(|source| !source.is_newer);
            let definition = source.and_then(|source| source.definition_of(&function.name, &[first.line]));
            let names = definition.and_then(|definition| definition.parameters.clone());
            if let Some(names) = names.filter(|names| names.len() == function.parameters.len()) {
                Arc::make_mut(&mut self.outline).kernels[index].parameter_names = names;
            }
        }
        let files = &mut Arc::make_mut(&mut self.outline).files;
        for source in sources.into_values().flatten() {
            if !files.contains(&source.path) {
                files.push(source.path);
            }
        }
        self
    }

    /// Has this ptxas assemble it, and not the first that is found, as where its producer brings one of its own.
    pub fn use_ptxas(&mut self, path: impl Into<PathBuf>) {
        Arc::make_mut(&mut self.outline).ptxas = Some(path.into());
    }

    /// Gives a kernel's first parameters the names that reports and faults are to call them by.
    pub fn name_parameters(&mut self, kernel: &str, names: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let place = self.outline.places[self.kernel(Some(kernel))?.name()];
        let known = &mut Arc::make_mut(&mut self.outline).kernels[place].parameter_names;
        known.iter_mut().zip(names).for_each(|(known, name)| *known = Some(name));
        Ok(())
    }

    /// Every file that was read to make the module.
    pub fn files(&self) -> &[PathBuf] {
        &self.outline.files
    }

    pub(crate) fn was_compiled_from(&self, path: &Path) -> bool {
        let id = |path: &Path| file_id::get_file_id(path).ok();
        let wanted = id(path);
        wanted.is_some() && self.files()[..self.outline.compiled_files].iter().any(|file| id(file) == wanted)
    }

    /// What made the PTX, if gpusim compiled it from CUDA C++.
    pub fn compiler(&self) -> Option<&Compiler> {
        self.outline.compiler.as_ref()
    }

    /// The `.file` of this number, which may lie beside `module`.
    pub(crate) fn source_file(&self, number: u32, module: &Path) -> Option<SourceFile> {
        let name = self.ir.source_files.get(&number)?;
        match self.outline.source_origins.get(name) {
            Some((part, written)) => SourceFile::find(name, part, *written),
            None => SourceFile::find(name, module, self.outline.written),
        }
    }

    /// Whether this is a kernel's whole name, rather than a part of one.
    pub(crate) fn has_kernel_called(&self, name: &str) -> bool {
        self.kernels().iter().any(|kernel| kernel.fit(name).is_some_and(|fit| fit <= Fit::Unqualified))
    }

    /// Lets `alias` choose the kernel whose mangled name is `name`.
    pub(crate) fn add_alias(&mut self, name: &str, alias: &str) {
        let kernels = Arc::make_mut(&mut self.outline).kernels.iter_mut();
        kernels.filter(|kernel| kernel.name == name).for_each(|kernel| kernel.aliases.push(alias.into()));
    }

    /// Reads and parses a stream, such as the standard input. Errors call it `name`.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self, Error> {
        let text = read_up_to(reader, FILE_BYTES).map_err(|cause| Error::read(name, cause))?;
        Ok(Ptx::parse(name, text)?.with_parameter_names(Path::new("")))
    }

    /// The kernels, in the order of the text.
    pub fn kernels(&self) -> &[Signature] {
        &self.outline.kernels
    }

    /// The kernel with this name, mangled or not, or with this as a unique part of its name; or the only one.
    pub fn kernel(&self, name: Option<&str>) -> Result<&Signature, Error> {
        self.outline.kernel(name)
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.outline.name
    }

    /// The text, with plain line ends and no byte-order mark.
    pub fn text(&self) -> String {
        crate::text::decode_text(&self.outline.text)
    }

    /// The width of the module's addresses: 32 or 64.
    pub fn address_bits(&self) -> u32 {
        self.ir.address_bits
    }

    /// The compute capability of its `.target`: 90 for `sm_90a`.
    pub fn target(&self) -> Option<u32> {
        self.ir.target.as_ref()?.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
    }

    /// The PTX name and the bytes of each `.global` and `.const` variable.
    pub fn variables(&self) -> impl Iterator<Item = (&str, u64)> {
        let variables =
            self.ir.variables.iter().filter(|found| matches!(found.space, ir::Space::Global | ir::Space::Const));
        variables.map(|variable| (variable.name.as_str(), variable.bytes))
    }

    /// The names of the module's texture references.
    pub fn texture_references(&self) -> &[String] {
        &self.ir.textures
    }

    /// The text with a `.maxnreg` directive on each of these kernels, in place of its own bounds on registers.
    pub fn text_with_register_cap(&self, kernels: &[&str], cap: u32) -> String {
        gpusim_ptx::with_register_cap(&self.text(), kernels, cap)
    }

    /// Drops what the kernel's own bounds say of its registers, beyond the need to fit a block of this size.
    pub(crate) fn lift_register_bounds(&mut self, kernel: &Signature, block: [u32; 3]) {
        let bounds = &mut self.ir_mut().functions[kernel.id.index()].bounds;
        (bounds.max_registers, bounds.min_blocks_per_sm, bounds.max_block) = (None, None, Some(block));
    }

    pub(crate) fn ir(&self) -> &ir::Module {
        &self.ir
    }

    /// For changes to how kernels are compiled. Their names and parameters must stay.
    pub(crate) fn ir_mut(&mut self) -> &mut ir::Module {
        Arc::make_mut(&mut self.ir)
    }
}

impl Outline {
    fn new(name: String, text: Vec<u8>, ir: &ir::Module) -> Self {
        Outline {
            name,
            units: vec![Unit { bytes: 0..text.len(), ptxas_flags: Vec::new() }],
            text,
            line_starts: OnceLock::new(),
            kernels: ir.kernels().map(|(id, _)| Signature::new(ir, id)).collect(),
            places: ir.kernels().map(|(_, kernel)| kernel.name.clone()).zip(0..).collect(),
            files: Vec::new(),
            compiled_files: 0,
            compiler: None,
            cubin: None,
            ptxas: None,
            written: None,
            parts: ir.parts.clone(),
            source_origins: BTreeMap::new(),
        }
    }

    fn locate(&self, number: u32) -> SourcePlace {
        self.parts.locate(number).unwrap_or_else(|| SourcePlace::new(&self.name, number))
    }

    pub fn kernel(&self, name: Option<&str>) -> Result<&Signature, Error> {
        match name.and_then(|name| self.places.get(name)) {
            Some(&place) => Ok(&self.kernels[place]),
            None => Ok(select(&self.kernels, name, &self.name)?),
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }

    /// The hash of the text that profiles record.
    pub fn hash(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&self.text))
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, number: u32) -> String {
        let starts = self.line_starts.get_or_init(|| {
            let after_newlines = (1..).zip(&self.text).filter(|&(_, &byte)| byte == b'\n').map(|(start, _)| start);
            std::iter::once(0).chain(after_newlines).collect()
        });
        let start = number.checked_sub(1).and_then(|index| starts.get(index as usize));
        let line = start.and_then(|&start| self.text[start..].split(|&byte| byte == b'\n').next());
        String::from_utf8_lossy(line.unwrap_or_default()).trim_end().into()
    }

    /// An error that points at the start of a line's text.
    pub fn error_at(&self, number: u32, problem: Diagnostic) -> Error {
        let line = self.line(number);
        let column = line.chars().take_while(|c| c.is_whitespace()).count() + 1;
        let SourcePlace { file, line: number, .. } = self.locate(number);
        Error::in_ptx(number, problem.at(Place::in_line(Origin::file(file), number as usize, column, &line)))
    }
}

/// An ELF file whose machine is NVIDIA's.
pub(crate) fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&[190, 0])
}

/// By its byte-order mark.
pub(crate) fn is_utf16(text: &[u8]) -> bool {
    matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carriage_returns_alone_end_lines() {
        let text = "// A comment\n.version 8.0\n.target sm_90\n.entry k() { ret; }\n";
        let [clean, saved] = [text.to_owned(), text.replace('\n', "\r")].map(|text| Ptx::parse("k.ptx", text).unwrap());
        assert_eq!(saved.ir, clean.ir);
    }

    #[test]
    fn utf_16_is_read_as_the_same_text() {
        let text = "// é\r\n.version 8.0\r\n.entry k() { ret; }\r\n";
        for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let saved: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
            assert_eq!(Ptx::parse("k.ptx", saved).unwrap().ir, Ptx::parse("k.ptx", text).unwrap().ir);
        }
    }
}
