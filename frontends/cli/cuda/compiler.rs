//! Finding a compiler on `PATH`, and running it.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{fmt, io};

const MISSING: &str = "there is no nvcc or clang on PATH. Install clang (as with `apt install clang`), which needs no \
                       CUDA toolkit, or NVIDIA's CUDA toolkit for nvcc; or give a PTX file";

#[derive(Clone, Copy)]
pub enum Kind {
    Nvcc,
    Clang,
}

pub struct Compiler {
    pub kind: Kind,
    path: PathBuf,
}

impl Compiler {
    pub fn find() -> io::Result<Self> {
        let named = |kind, name| Some(Compiler { kind, path: which::which(name).ok()? });
        named(Kind::Nvcc, "nvcc")
            .or_else(|| named(Kind::Clang, "clang"))
            .or_else(|| Some(Compiler { kind: Kind::Clang, path: newest_versioned_clang()? }))
            .ok_or_else(|| io::Error::other(MISSING))
    }

    /// The newest that it supports and that is no newer than `wanted`, or else its oldest.
    pub fn nearest_architecture(&self, wanted: u32) -> io::Result<u32> {
        let (question, prefix): (&[&str], _) = match self.kind {
            Kind::Nvcc => (&["--list-gpu-arch"], "compute_"),
            Kind::Clang => (&["--target=nvptx64", "--print-supported-cpus"], "sm_"),
        };
        let answer = both_streams(&self.run(question)?);
        let supported = || answer.lines().filter_map(|line| leading_number(line.trim().strip_prefix(prefix)?));
        let nearest = supported().filter(|&number| number <= wanted).max().or_else(|| supported().min());
        nearest.ok_or_else(|| {
            io::Error::other(format!("`{self} {}` lists no NVIDIA GPU:\n{}", question.join(" "), answer.trim_end()))
        })
    }

    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> io::Result<Output> {
        let output = Command::new(&self.path).args(arguments).output();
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
