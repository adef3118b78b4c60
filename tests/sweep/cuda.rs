//! `.cu` files, with a script in the place of a compiler.

use std::fs;
use std::process::Command;

use crate::cli::{Folder, Run};
use crate::support::{TINY, column, folder, stored};

/// Answers with saxpy.ptx, after a comment that holds its architecture and macros.
const COMPILER: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
case "$*" in *--print-supported-cpus) printf 'sm_20\nsm_35\n'; exit;; esac
for argument; do
  case "$argument" in -D* | *arch=*) comment="$comment $argument";; esac
done
case "$*" in *-DUNSTEADY*) comment="$comment $$";; esac
{ echo "//$comment"; cat saxpy.ptx; } >"$argument"
"#;

fn with_compiler() -> Folder {
    let folder = folder();
    fs::create_dir(folder.path("bin")).unwrap();
    folder.write("compiler", COMPILER);
    // Were this process to write the script, another test's child could hold it open, and so keep it from running.
    Run::of(Command::new("install").args(["compiler", "bin/clang"]).current_dir(folder.path(""))).exits(0);
    folder.write("source.ron", TINY.replace("saxpy.ptx", "saxpy.cu"));
    folder
}

fn sweep(folder: &Folder, flags: &str) -> Run {
    Run::of(folder.command(&format!("sweep {flags}")).env("PATH", folder.path("bin")))
}

#[test]
fn a_source_is_compiled_for_each_architecture_and_its_macros_are_in_the_key() {
    let (folder, points) = (with_compiler(), "source.ron tiny.ron -c sm_20 -c sm_35 --vary clock_mhz=700,800,900");
    let run = sweep(&folder, &format!("{points} -D N=1")).exits(0).says(&["0 stored, 12 to simulate"]);
    // Twice each, however many points there are.
    assert_eq!(["for sm_20", "for sm_35"].map(|target| run.stderr.matches(target).count()), [2, 2]);
    let cycles = column(&folder, "cycles");
    assert_eq!(cycles[..6], cycles[6..]);
    sweep(&folder, &format!("{points} -D N=1")).exits(0).says(&["12 stored, 0 to simulate"]);
    sweep(&folder, &format!("{points} -D N=2")).exits(0).says(&["6 stored, 6 to simulate"]);
}

#[test]
fn a_source_that_never_compiles_to_the_same_ptx_is_refused() {
    let folder = with_compiler();
    sweep(&folder, "source.ron -D UNSTEADY").exits(2).says(&["saxpy.cu gave other PTX", "sweep the PTX file"]);
    assert!(stored(&folder.path("gpusim-store")).is_empty());
}
