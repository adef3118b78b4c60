//! Running the binary on a copy of the frozen files, and finding what a new document lacks of an old one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cli::{Run, source};

/// A temporary copy of `tests/formats/v1`.
pub struct Samples(TempDir);

impl Samples {
    pub fn new() -> Self {
        let (frozen, copy) = (source("tests/formats/v1"), Samples(TempDir::new().unwrap()));
        for file in files_under(&frozen) {
            let target = copy.0.path().join(file.strip_prefix(&frozen).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(file, target).unwrap();
        }
        copy
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// Changes some text that the file must hold.
    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.text(name);
        assert!(text.contains(from), "{name} lacks `{from}`");
        fs::write(self.path(name), text.replace(from, to)).unwrap();
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(Command::new(env!("CARGO_BIN_EXE_gpusim")).args(line.split_whitespace()).current_dir(&self.0))
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn run_for_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).exits(0).stdout).unwrap()
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).collect()
}

/// Each value that holds no others, with its JSON pointer. An empty array or object is such a value.
pub fn leaves(document: &Value) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match document {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    if children.is_empty() {
        return vec![(String::new(), document)];
    }
    let under = |(key, child)| leaves(child).into_iter().map(move |(rest, leaf)| (format!("/{key}{rest}"), leaf));
    children.into_iter().flat_map(under).collect()
}

/// The new document has the old one's value at each pointer that `is_compared` picks, and it picks some.
#[track_caller]
pub fn assert_keeps(new: &Value, old: &Value, is_compared: impl Fn(&str) -> bool) {
    let compared: Vec<_> = leaves(old).into_iter().filter(|(pointer, _)| is_compared(pointer)).collect();
    assert!(!compared.is_empty(), "nothing is compared");
    let lost = compared.iter().filter(|&(pointer, value)| new.pointer(pointer) != Some(value));
    let describe = |(pointer, value): &(String, _)| format!("{pointer} was {value}, and is {:?}", new.pointer(pointer));
    let lost: Vec<_> = lost.map(describe).collect();
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

/// The new document has every field of the old one, with a value of the same JSON type. Arrays may differ in length.
#[track_caller]
pub fn assert_has_the_fields(new: &Value, old: &Value) {
    let fields = |document| {
        let leaves = leaves(document).into_iter().filter(|(_, leaf)| !leaf.is_array() && !leaf.is_object());
        let any_index = |pointer: String| {
            Vec::from_iter(pointer.split('/').map(|key| if key.parse::<u32>().is_ok() { "*" } else { key })).join("/")
        };
        Vec::from_iter(leaves.map(|(pointer, leaf)| (any_index(pointer), std::mem::discriminant(leaf))))
    };
    let present = fields(new);
    let lost: Vec<_> = fields(old).into_iter().filter(|field| !present.contains(field)).map(|(path, _)| path).collect();
    assert!(lost.is_empty(), "these fields are gone, or of another type: {lost:#?}");
}
