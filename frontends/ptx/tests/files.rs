//! Tests that are files: to add one, add a `.ptx` file.
//!
//! In `invalid/`, a comment `// ^ message` under the faulty line points at the column.
//! In `valid/`, each line that cannot run ends in `// unsupported: name`.

#[path = "support/invariants.rs"]
mod invariants;

use std::fs;
use std::path::{Path, PathBuf};

use gpusim_ir::Op;

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn invalid_files_give_their_message_and_place() {
    let mut failures = Vec::new();
    for (path, text) in files("invalid") {
        let lines: Vec<_> = text.lines().collect();
        let marker = lines.iter().position(|line| line.starts_with("//") && line.contains('^')).expect("a marker");
        let (indent, message) = lines[marker].split_once("^ ").unwrap();
        let expected = (marker as u32, indent.len() as u32 + 1, message, lines[marker - 1]);
        match gpusim_ptx::parse(text.as_bytes()) {
            Err(error) if (error.line(), error.column(), error.message(), error.line_text()) == expected => {}
            other => failures.push(format!("{}: wanted {expected:?}, got {:?}", path.display(), other.err())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn valid_files_refuse_just_the_marked_lines() {
    for (path, text) in files("valid") {
        let module = gpusim_ptx::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        invariants::check(&module);
        let bodies = module.functions.iter().filter_map(|function| function.body.as_ref());
        let refused = bodies.flat_map(|body| &body.instructions).filter_map(|instruction| match &instruction.op {
            Op::Unsupported(name) => Some((instruction.position.line, name.as_str())),
            _ => None,
        });
        let marked = (1..).zip(text.lines()).filter_map(|(n, line)| Some((n, line.split_once("// unsupported: ")?.1)));
        assert_eq!(refused.collect::<Vec<_>>(), marked.collect::<Vec<_>>(), "{}", path.display());
    }
}
