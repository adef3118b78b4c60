//! Our own programs print and exit as they did on an H100, where `record.py` ran them with CUDA 13.0.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde::Deserialize;

use crate::support::{Folder, Run, source};

#[derive(Deserialize)]
struct Case {
    name: String,
    sources: Vec<String>,
    flags: Vec<String>,
    args: Vec<String>,
    /// Whether clang 14 can compile it, and its output does not depend on the target that it is compiled for.
    clang: bool,
    #[serde(default)]
    artefacts: Vec<Artefact>,
}

#[derive(Deserialize)]
struct Artefact {
    output: String,
    sources: Vec<String>,
    flags: Vec<String>,
}

fn cases() -> Vec<Case> {
    serde_json::from_slice(&fs::read(source("tests/programs/programs.json")).unwrap()).unwrap()
}

pub fn nvcc(folder: &Folder, sources: &[impl AsRef<str>], flags: &[impl AsRef<str>], output: &str) {
    let sources = sources.iter().map(|name| source("tests/programs/sources").join(name.as_ref()));
    let mut command = Command::new("nvcc");
    Run::of(
        command.args(sources).args(flags.iter().map(AsRef::as_ref)).args(["-o", output]).current_dir(folder.path("")),
    )
    .exits(0);
}

/// How the command's output differs from the recording, if it does.
pub fn difference(name: &str, command: &mut Command) -> Option<String> {
    let output = command.output().unwrap();
    let ending = output
        .status
        .code()
        .map_or_else(|| format!("signal {}", output.status.signal().unwrap()), |code| format!("exit {code}"));
    let printed = format!("{}{ending}\n", String::from_utf8_lossy(&output.stdout));
    let expected = fs::read_to_string(source(&format!("tests/programs/expected/{name}.txt"))).unwrap();
    (printed != expected).then(|| format!("{name} printed:\n{printed}\n{}", String::from_utf8_lossy(&output.stderr)))
}

fn check_prebuilt(cases: impl Iterator<Item = Case>) {
    let (folder, mut built, mut differences) = (Folder::new(), None, Vec::new());
    for Case { name, sources, flags, args, artefacts, .. } in cases {
        let with_target = |flags: &[String]| [&["-arch=sm_90".into()], flags].concat();
        for artefact in artefacts {
            nvcc(&folder, &artefact.sources, &with_target(&artefact.flags), &artefact.output);
        }
        if built.replace((sources.clone(), flags.clone())) != built {
            nvcc(&folder, &sources, &with_target(&flags), "app");
        }
        for compiler in ["builtin", "auto"] {
            differences.extend(difference(
                &name,
                folder.command("exec -- ./app").args(&args).env("GPUSIM_COMPILER", compiler),
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs nvcc 13.0 and cuBLAS"]
fn programs_from_cuda_13_do_as_on_the_card() {
    check_prebuilt(cases().into_iter());
}

#[test]
#[ignore = "needs nvcc 12"]
fn programs_from_cuda_12_do_as_on_the_card() {
    // CUDA 12 gives other errors for some wrong launches and lacks `__block_size__`, and CI has cuBLAS 13 alone.
    check_prebuilt(
        cases().into_iter().filter(|case| !["errors", "blas", "clusters_counted"].contains(&&case.name[..])),
    );
}

#[test]
#[ignore = "needs clang, and no nvcc"]
fn programs_from_clang_do_as_on_the_card() {
    let folder = Folder::new();
    let differences = cases().into_iter().filter(|case| case.clang).filter_map(|case| {
        let sources = case.sources.iter().map(|name| source("tests/programs/sources").join(name));
        difference(&case.name, folder.command("exec").args(sources).arg("--").args(case.args))
    });
    let differences = Vec::from_iter(differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
