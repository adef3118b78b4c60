//! Running the binary in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A fresh folder that holds the test data and the examples.
pub struct Folder(TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A file of the checkout.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Folder {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for files in ["tests/cli/data", "examples"] {
            for entry in fs::read_dir(source(files)).unwrap().flatten() {
                if entry.path().is_file() {
                    fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
                }
            }
        }
        Folder(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// A `.npy` file of one axis, whose type NumPy would write as `descriptor`.
    pub fn write_npy(&self, name: &str, descriptor: &str, length: usize, data: &[u8]) {
        let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({length},)}}\n");
        self.write(
            name,
            [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat(),
        );
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The 32-bit words of a version 1 `.npy` file.
    pub fn words(&self, name: &str) -> Vec<u32> {
        let file = self.read(name);
        let data = &file[10 + usize::from(u16::from_le_bytes([file[8], file[9]]))..];
        data.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.words(name).into_iter().map(f32::from_bits).collect()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    /// With a last argument that may hold spaces.
    #[track_caller]
    pub fn json_of(&self, line: &str, file: &Path) -> Value {
        serde_json::from_str(&Run::of(self.command(line).arg("--json").arg(file)).exits(0).stdout).unwrap()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Standard output has each of these.
    #[track_caller]
    pub fn shows(self, parts: &[&str]) -> Self {
        contains_all(&self.stdout, parts);
        self
    }

    /// Standard error has each of these.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        contains_all(&self.stderr, parts);
        self
    }
}

#[track_caller]
fn contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
