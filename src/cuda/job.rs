//! One run of a compiler, in a temporary folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gpusim_ptx::limits::FILE_BYTES;

use super::compiler::{Compiler, Kind};
use super::settings::Settings;
use super::target::Architecture;
use super::{advice, clang, headers, nvcc};
use crate::Error;
use crate::diagnostic::Code;

/// Its paths are absolute, so that none reads as a flag, and `.file` holds from any folder.
pub struct Job<'a> {
    pub compiler: &'a Compiler,
    pub source: &'a Path,
    pub settings: &'a Settings,
    pub architecture: Architecture,
    /// It is searched for headers after the user's folders.
    pub folder: &'a Path,
}

pub struct Product {
    pub ptx: String,
    /// The source and all that it included.
    pub files: Vec<PathBuf>,
    pub warnings: String,
}

/// What the compiler said of a source that it would not compile.
pub struct Refusal {
    pub errors: String,
    pub status: std::process::ExitStatus,
}

impl Refusal {
    /// `what` is what the compiler could not do, such as `compile a.cu`.
    pub fn error(&self, compiler: &Compiler, what: &str) -> Error {
        let (Refusal { status, errors }, advice) = (self, advice::on_refusal(compiler.kind, &self.errors));
        Code::CudaSource.error(format!("{compiler} could not {what} ({status}):\n{}{advice}", errors.trim_end())).into()
    }
}

impl Job<'_> {
    /// Compiles the source to PTX, with `epilogue` after it.
    pub fn run(&self, epilogue: &str) -> io::Result<Result<Product, Refusal>> {
        headers::write(self.folder, self.compiler.kind)?;
        let arguments = match self.compiler.kind {
            Kind::Nvcc => nvcc::arguments(self, epilogue)?,
            Kind::Clang => clang::arguments(self, epilogue)?,
        };
        let warnings = match self.compiler.attempt(&arguments)? {
            Ok(warnings) => warnings,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let ptx = read_ptx(&self.output())?;
        let ptx = if self.compiler.kind == Kind::Nvcc { nvcc::without_temporary_names(&ptx) } else { ptx };
        Ok(Ok(Product { ptx, files: self.files_read(), warnings }))
    }

    /// The source and all that the last run included.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let listed = prerequisites(&String::from_utf8_lossy(&fs::read(self.dependency_list()).unwrap_or_default()));
        let headers = listed.into_iter().filter(|path| !path.starts_with(self.folder) && path != self.source);
        [self.source.into()].into_iter().chain(headers).collect()
    }

    pub fn output(&self) -> PathBuf {
        self.folder.join("module.ptx")
    }

    fn dependency_list(&self) -> PathBuf {
        self.folder.join("module.d")
    }

    /// As gcc and clang both take them.
    pub fn preprocessor_flags(&self) -> Vec<OsString> {
        let searched = self.settings.searched.iter().map(|(flag, path)| (*flag, path.as_path()));
        // A copy of the source is not beside the headers that it includes.
        let beside = self.source.parent().filter(|_| self.decoded_source().is_some()).map(|path| ("-iquote", path));
        // nvcc's toolkit may have its own, and clang uses none.
        let rank = if self.compiler.kind == Kind::Nvcc { "-idirafter" } else { "-I" };
        let libraries = self.folder.join(headers::LIBRARY_FOLDER);
        let searched = beside.into_iter().chain(searched).chain([("-I", self.folder), (rank, &libraries)]);
        let searched = searched.map(|(flag, path)| OsString::from_iter([flag.as_ref(), path.as_os_str()]));
        searched.chain(self.settings.macros.iter().map(OsString::from)).collect()
    }

    /// They have gcc, clang or nvcc list the files that it reads.
    pub fn listing_flags(&self) -> [OsString; 5] {
        ["-MD".into(), "-MT".into(), "module".into(), "-MF".into(), self.dependency_list().into()]
    }

    /// Compilers read only UTF-8.
    fn decoded_source(&self) -> Option<String> {
        fs::read(self.source)
            .ok()
            .filter(|bytes| crate::ptx::is_utf16(bytes))
            .map(|bytes| crate::text::decode_text(&bytes))
    }

    /// Whether a compiler can take the source as its main file.
    pub fn stands_alone(&self) -> bool {
        self.settings.included.is_empty() && !super::is_header(self.source) && self.decoded_source().is_none()
    }

    /// Writes a file of this name that includes the source, with `epilogue` after it.
    pub fn wrapper(&self, name: &str, epilogue: &str) -> io::Result<PathBuf> {
        let renamed = |name: &str| format!("\n#line 1 \"{}\"\n", name.replace('\\', "\\\\").replace('"', "\\\""));
        let mut text = renamed(name).into_bytes();
        for header in &self.settings.included {
            text.extend(include_directive(header)?);
        }
        // The directive refuses a line break, which `#line` could not take either.
        let directive = include_directive(self.source)?;
        let copy = self.decoded_source().map(|copy| renamed(&self.source.to_string_lossy()) + &copy + "\n");
        text.extend(copy.map_or(directive, String::into_bytes));
        let path = self.folder.join(name);
        fs::write(&path, [text, renamed(name).into(), epilogue.into()].concat())?;
        Ok(path)
    }
}

pub fn read_ptx(path: &Path) -> io::Result<String> {
    let text = crate::text::read_file(path, FILE_BYTES).map_err(io::Error::other)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// A header's name has no escapes, but there are two pairs of delimiters.
fn include_directive(path: &Path) -> io::Result<Vec<u8>> {
    let path = path.as_os_str().as_encoded_bytes();
    let is_usable = |(_, close): &(u8, u8)| !path.iter().any(|byte| [*close, b'\n', b'\r'].contains(byte));
    let (open, close) = [(b'"', b'"'), (b'<', b'>')]
        .into_iter()
        .find(is_usable)
        .ok_or_else(|| io::Error::other("a path cannot have a line break, or both `\"` and `>`"))?;
    Ok([b"#include ", &[open][..], path, &[close, b'\n']].concat())
}

/// Those of a rule for make, as `-MD` writes it.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(':').map_or("", |(_, list)| list).replace("\\\n", " ").replace("\\ ", "\0");
    let path = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$").into();
    list.split_ascii_whitespace().map(path).collect()
}

#[test]
fn a_rules_escapes_are_undone() {
    let expected = ["/a b/k.cu", "/c#$.h", "d:e.h"].map(PathBuf::from);
    assert_eq!(prerequisites("module: /a\\ b/k.cu \\\n /c\\#$$.h d:e.h\n"), expected);
}
