//! Each folder holds one program as compilers wrote it, its launch file, and what an H100 gave for every PTX file there.
//!
//! `tools/producers` makes the PTX and records the outputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The launch file compares the buffers; this compares what was printed.
fn all_match_the_h100(flags: &str) {
    all_but("", flags);
}

fn all_but(spared_folder: &str, flags: &str) {
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/producers"))
        .filter(|path| path.is_dir() && path.file_name() != Some(spared_folder.as_ref()));
    let files: Vec<_> =
        folders.flat_map(|folder| entries(&folder)).filter(|path| path.extension() == Some("ptx".as_ref())).collect();
    assert!(!files.is_empty());
    let failure = |ptx: &PathBuf| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
        command.arg("run").arg(ptx).arg("--launch").arg(ptx.with_file_name("launch.ron"));
        let output = command.args(flags.split_whitespace()).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let printed = fs::read_to_string(ptx.with_file_name("printed.txt")).unwrap_or_default();
        (!output.status.success() || !said.contains(&printed)).then(|| format!("{}:\n{said}", ptx.display()))
    };
    let failures: Vec<_> = files.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn timed() {
    all_match_the_h100("");
}

#[test]
fn functional() {
    all_match_the_h100("--functional");
}

#[test]
fn with_the_fewest_registers() {
    all_match_the_h100("--max-registers 1 --set registers.min_cap=9");
}

#[test]
fn checked() {
    all_match_the_h100("--check");
    all_match_the_h100("--check --functional --max-registers 1");
}

/// The PTX of nvopencc has texture references, for which the built-in compiler stands in.
#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn assembled() {
    all_but("nvopencc", "--compiler ptxas");
    all_but("nvopencc", "--compiler ptxas --check --functional --max-registers 32");
}
