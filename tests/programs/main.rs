//! `gpusim exec`. Most tests need only a C compiler; those that need nvcc or clang are ignored unless asked for.
#![cfg(target_os = "linux")]

mod builds;
mod process;
mod recorded;
mod reports;
#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../cli/support.rs"]
mod support;

use std::process::Command;

use self::support::{Folder, Run, source};

/// A folder that holds `./plain`, from `sources/plain.c`.
fn with_plain() -> Folder {
    let folder = Folder::new();
    let mut compiler = Command::new("cc");
    Run::of(
        compiler.args(["-fPIE", "-pie", "-o"]).arg(folder.path("plain")).arg(source("tests/programs/sources/plain.c")),
    )
    .exits(0);
    folder
}
