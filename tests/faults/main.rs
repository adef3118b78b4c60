//! Each PTX file here says in comments how to run it and what must come of that, timed and functional alike.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `// run: FLAGS` | Starts a case |
//! | `// exit: CODE` | Its exit code |
//! | `// says: TEXT`, `// never: TEXT` | What it must and must not print, however it is spaced |
//! | `// <name>` after an instruction | `<name>` in a `TEXT` stands for this line's number |

use std::fs;
use std::path::Path;
use std::process::Command;

fn with_line_numbers(text: &str, file: &str) -> String {
    let marks = (1..).zip(file.lines()).filter_map(|(number, line)| Some((number, &line[line.find("// <")? + 3..])));
    marks.fold(text.into(), |text, (number, mark): (u32, _)| text.replace(mark, &number.to_string()))
}

fn failures(path: &Path, mode: &str, compiler: &str) -> Vec<String> {
    let file = fs::read_to_string(path).unwrap();
    let cases: Vec<_> = file.split("// run: ").skip(1).collect();
    assert!(!cases.is_empty(), "{} has no case", path.display());
    let failure = |case: &&str| {
        let flags = format!("{} {mode}", case.lines().next().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
        let output = command
            .env("GPUSIM_COMPILER", compiler)
            .arg("run")
            .arg(path)
            .args(flags.split_whitespace())
            .output()
            .unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let values = |key| case.lines().filter_map(move |line| line.strip_prefix(key));
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_said = |text: &&str| words(&said).contains(&words(&with_line_numbers(text, &file)));
        let mut wrong: Vec<_> = values("// says: ").filter(|text| !is_said(text)).collect();
        wrong.extend(values("// never: ").filter(is_said));
        if output.status.code() != Some(values("// exit: ").next().unwrap().parse().unwrap()) {
            wrong.push("the exit code");
        }
        (!wrong.is_empty()).then(|| format!("{} {flags}\nis wrong in {wrong:#?}:\n{said}", path.display()))
    };
    cases.iter().filter_map(failure).collect()
}

fn run_folder(name: &str) {
    run_folder_by(name, "builtin");
}

fn run_folder_by(name: &str, compiler: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults").join(name);
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let failures: Vec<_> =
        files.flat_map(|path| ["", "--functional"].map(|mode| failures(&path, mode, compiler))).flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn accesses() {
    run_folder("accesses");
}

#[test]
fn control() {
    run_folder("control");
}

#[test]
fn progress() {
    run_folder("progress");
}

#[test]
fn results() {
    run_folder("results");
}

#[test]
fn checks() {
    run_folder("checks");
}

#[test]
fn hopper() {
    run_folder("hopper");
}

/// Some cases are for chips that ptxas does not know, so it is not asked for by name.
#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn checks_find_the_same_where_the_code_is_assembled() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
    let inspected = command.args(["inspect", "examples/saxpy.ptx"]).env("GPUSIM_COMPILER", "auto").output().unwrap();
    assert!(String::from_utf8(inspected.stdout).unwrap().contains("ptxas"));
    run_folder_by("checks", "auto");
    run_folder_by("hopper", "auto");
}
