//! Whole programs and gpusim's headers, with real compilers. The tests are ignored unless asked for.
#![cfg(target_os = "linux")]

mod abi;
mod programs;
mod ptxas;

use std::path::{Path, PathBuf};
use std::process::Command;

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The standard output of a command that must succeed.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
