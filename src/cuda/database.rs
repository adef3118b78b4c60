//! `compile_commands.json`: how a project's build compiles each of its files.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compiler::Kind;
use super::settings::split;
use crate::Progress;
use crate::diagnostic::{Code, Place, Setting};

/// In the place of a database's path, it asks for none.
pub const NONE: &str = "none";
const NAME: &str = "compile_commands.json";
const MAX_BYTES: usize = 1 << 30;

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub struct Database {
    pub path: PathBuf,
    /// For one that the user did not name, the project's folder.
    found_in: Option<PathBuf>,
}

pub struct Command {
    pub folder: PathBuf,
    pub words: Vec<String>,
    /// Flags for any other compiler are read as nvcc's.
    pub kind: Kind,
    pub program: Option<PathBuf>,
}

impl Database {
    /// The source's path is canonical.
    pub fn find(source: &Path, named: Option<&Path>) -> Option<Self> {
        match named {
            Some(path) if path.as_os_str() == NONE => None,
            Some(path) => {
                Some(Database { path: if path.is_dir() { path.join(NAME) } else { path.into() }, found_in: None })
            }
            None => source.ancestors().skip(1).find_map(|folder| {
                let path =
                    [folder.join(NAME), folder.join("build").join(NAME)].into_iter().find(|path| path.is_file())?;
                Some(Database { path, found_in: Some(folder.into()) })
            }),
        }
    }

    /// A header has no command, and takes that of the CUDA source with its name, or else of the nearest.
    pub fn command(&self, source: &Path, progress: &Progress) -> io::Result<Option<Command>> {
        let name = self.path.display();
        let text = crate::text::decode_text(&crate::text::read_file(&self.path, MAX_BYTES).map_err(io::Error::other)?);
        let entries: Vec<Entry> = serde_json::from_str(&text).map_err(|error| {
            let problem = Code::Toolchain.error(error).at(Place::file(&self.path));
            io::Error::other(problem.hint_with(Setting::CompileCommands, NONE, "to do without it, give {}"))
        })?;
        let beside = std::path::absolute(&self.path)?.with_file_name("");
        let file = |entry: &Entry| beside.join(&entry.directory).join(&entry.file).canonicalize().ok();
        let is_own =
            |entry: &&Entry| entry.file.file_name() == source.file_name() && file(entry).as_deref() == Some(source);
        let nearest = || {
            let likeness = |entry: &&Entry| {
                let shared = file(entry).map(|path| path.iter().zip(source).take_while(|(a, b)| a == b).count());
                (entry.file.file_stem() == source.file_stem(), shared)
            };
            let sources = entries.iter().rev().filter(|entry| super::is_source(&entry.file));
            sources.max_by_key(likeness).filter(|_| super::is_header(source))
        };
        let Some(entry) = entries.iter().find(is_own).or_else(nearest) else {
            let problem = format!("{name} has no command for {}", source.display());
            if self.found_in.is_none() {
                return Err(io::Error::other(problem));
            }
            progress.say(&Code::Toolchain.warning(format!("{problem}, which is compiled without the project's flags")));
            return Ok(None);
        };
        let words = match (&entry.arguments, &entry.command) {
            (Some(words), _) => words.clone(),
            (None, Some(line)) => split(line).map_err(|error| io::Error::other(format!("{name}: {error}")))?,
            (None, None) => {
                let file = entry.file.display();
                return Err(io::Error::other(format!("{name} has neither `command` nor `arguments` for {file}")));
            }
        };
        let mut programs = words.iter().take_while(|word| !word.starts_with('-')).map(PathBuf::from);
        let compiler = programs.find_map(|path| Some((Kind::of(&path)?, path)));
        let (kind, program) = compiler.map_or((Kind::Nvcc, None), |(kind, path)| (kind, Some(path)));
        let folder = beside.join(&entry.directory);
        Ok(Some(Command {
            folder,
            words,
            kind,
            program: program.filter(|path| path.is_absolute() && self.may_run(path)),
        }))
    }

    /// A database that was merely found comes with the code, and so can only choose among installed programs.
    pub fn may_run(&self, program: &Path) -> bool {
        let path = if program.is_dir() { Ok(program.into()) } else { which::which(program) };
        let Some(path) = path.ok().and_then(|path| path.canonicalize().ok()) else { return false };
        let Some(project) = &self.found_in else { return true };
        let searched: Vec<_> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
        let folders = searched.into_iter().filter(|folder| folder.is_absolute()).chain(super::named_toolkits());
        let mut folders =
            folders.chain(["/usr", "/opt"].map(PathBuf::from)).filter_map(|folder| folder.canonicalize().ok());
        // The code may itself be installed there, with its own programs beside it.
        let checkout = project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project);
        !path.starts_with(checkout) && folders.any(|folder| path.starts_with(folder))
    }
}
