//! Typing command lines in an empty folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::cli::Run;

pub struct EmptyFolder(TempDir);

impl EmptyFolder {
    pub fn new() -> Self {
        EmptyFolder(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Takes quotes, a comment and a last `> FILE` as a shell does.
    pub fn run(&self, line: &str) -> Run {
        let words = shlex::split(line).unwrap();
        let (words, output) = match &words[..] {
            [words @ .., sign, file] if sign == ">" => (words, Some(file)),
            words => (words, None),
        };
        assert_eq!(words[0], "gpusim");
        let run = Run::of(Command::new(env!("CARGO_BIN_EXE_gpusim")).args(&words[1..]).current_dir(&self.0));
        output.iter().for_each(|file| fs::write(self.path(file), &run.stdout).unwrap());
        run
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        println!("{line}");
        self.run(line).exits(0)
    }

    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_under(self.0.path())
    }
}

/// Their contents, by their paths from the folder.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(folder).unwrap().into(), fs::read(&path).unwrap());
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// The first word of each line up to an empty one.
pub fn first_column(table: &str) -> Vec<String> {
    table.lines().map_while(|line| line.split_whitespace().next()).map(String::from).collect()
}

/// The subcommands that a command's help lists.
pub fn subcommands(command: &str) -> Vec<String> {
    let help = EmptyFolder::new().ok(&format!("{command} --help")).stdout;
    let mut names = help.split_once("Commands:\n").map(|(_, table)| first_column(table)).unwrap_or_default();
    names.retain(|name| name != "help");
    names
}
