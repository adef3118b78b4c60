//! Finding a compiler, and running it.

use std::cell::OnceCell;
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fmt, io};

use super::job::Refusal;
use super::target::Architecture;

const MISSING: &str = "there is no nvcc or clang on PATH, nor nvcc under CUDA_HOME. Install clang (as with `apt install \
                       clang`), which needs no CUDA toolkit, or NVIDIA's CUDA toolkit for nvcc; or give a PTX file";
/// They hold flags that nvcc puts before and after its command line. gpusim reads them in its place.
pub const NVCC_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Nvcc,
    Clang,
}

impl Kind {
    pub fn of(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?;
        [Kind::Nvcc, Kind::Clang].into_iter().find(|kind| name.starts_with(kind.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Nvcc => "nvcc",
            Kind::Clang => "clang",
        }
    }

    fn installed(self) -> Option<PathBuf> {
        which::which(self.name()).ok().or_else(|| match self {
            Kind::Nvcc => super::named_toolkits().find_map(|toolkit| which::which(toolkit.join("bin/nvcc")).ok()),
            Kind::Clang => newest_versioned_clang(),
        })
    }
}

pub struct Compiler {
    pub kind: Kind,
    path: PathBuf,
    /// Its list of architectures, where clang also gives its version.
    listing: OnceCell<String>,
}

impl Compiler {
    /// The program, or else one of the preferred kind, or else any.
    pub fn find(preferred: Kind, program: Option<PathBuf>) -> io::Result<Self> {
        let installed =
            || [preferred, Kind::Nvcc, Kind::Clang].into_iter().find_map(|kind| Some((kind, kind.installed()?)));
        let (kind, path) =
            program.map(|path| (preferred, path)).or_else(installed).ok_or_else(|| io::Error::other(MISSING))?;
        Ok(Compiler { kind, path, listing: OnceCell::new() })
    }

    /// The newest that it supports and that is no newer than `wanted`, or else its oldest.
    pub fn nearest_architecture(&self, wanted: Architecture) -> io::Result<Architecture> {
        let (question, prefix): (&[&str], _) = match self.kind {
            Kind::Nvcc => (&["--list-gpu-arch"], "compute_"),
            Kind::Clang => (&["--target=nvptx64", "--print-supported-cpus"], "sm_"),
        };
        let answer = both_streams(&self.run(question)?);
        let answer = self.listing.get_or_init(|| answer);
        let supported = || answer.lines().filter_map(|line| leading_number(line.trim().strip_prefix(prefix)?));
        // nvcc has each `a` target, but does not list them.
        let has_wanted = self.kind == Kind::Nvcc || answer.contains(&format!("sm_{wanted}"));
        match supported().filter(|&number| number <= wanted.number).max().or_else(|| supported().min()) {
            Some(number) if number == wanted.number && has_wanted => Ok(wanted),
            Some(number) => Ok(Architecture::plain(number)),
            None => {
                let (question, answer) = (question.join(" "), answer.trim_end());
                Err(io::Error::other(format!("`{self} {question}` lists no NVIDIA GPU:\n{answer}")))
            }
        }
    }

    /// nvcc writes it at the top of its PTX, and in answer to `--version`.
    pub fn version<'a>(&'a self, ptx: &'a str) -> &'a str {
        let rest = match self.kind {
            Kind::Nvcc => {
                ptx.split_once("Cuda compilation tools, release").and_then(|(_, rest)| rest.split_once(", V"))
            }
            Kind::Clang => self.listing.get().and_then(|listing| listing.split_once("clang version ")),
        };
        rest.and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or("unknown")
    }

    /// Runs it for the files that it makes, and gives its warnings.
    pub fn attempt(&self, arguments: &[impl AsRef<OsStr>]) -> io::Result<Result<String, Refusal>> {
        let outcome = self.run(arguments)?;
        // nvcc's standard output holds only the banner of ptxas.
        let said = String::from_utf8_lossy(&outcome.stderr).into_owned();
        let errors = || if said.trim().is_empty() { both_streams(&outcome) } else { said.clone() };
        Ok(if outcome.status.success() { Ok(said) } else { Err(Refusal { errors: errors(), status: outcome.status }) })
    }

    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> io::Result<Output> {
        let output = NVCC_VARIABLES.iter().fold(Command::new(&self.path).args(arguments), Command::env_remove).output();
        output.map_err(|error| io::Error::other(format!("{} does not start: {error}", self.path.display())))
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.file_name().unwrap_or_default().display().fmt(f)
    }
}

pub fn both_streams(output: &Output) -> String {
    [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).concat()
}

/// Such as `clang-19`.
fn newest_versioned_clang() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let entries = std::env::split_paths(&path).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let versioned = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let version: u32 = name.strip_prefix("clang-")?.strip_suffix(EXE_SUFFIX)?.parse().ok()?;
        Some((version, which::which(name).ok()?))
    });
    versioned.max().map(|(_, path)| path)
}

pub fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
