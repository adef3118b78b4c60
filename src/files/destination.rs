//! What a path leads to, and whether it can be written.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use file_id::get_file_id;

/// As Linux allows.
const MAX_LINKS: usize = 40;

#[derive(Debug)]
pub enum Destination {
    /// A plain file, which may not exist yet, by a path with no links.
    File(PathBuf),
    /// A FIFO, a device or a standard stream, which is written to and never replaced.
    Stream,
}

impl Destination {
    /// The file's folder must exist, or be one of `new_folders`.
    pub fn of(path: &Path, new_folders: &[PathBuf]) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Err(io::Error::other("give a file's name, as this is not written to standard output"));
        }
        match path.metadata() {
            Ok(found) if found.is_dir() => {}
            // A file that is open but has no name, behind /dev/fd, can only be written to.
            Ok(found) if !found.is_file() || is_standard_stream(path) || path.canonicalize().is_err() => {
                return Ok(Destination::Stream);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let resolved = resolve(path, MAX_LINKS)?;
        let parent = resolved.parent().ok_or(ErrorKind::InvalidFilename)?;
        if resolved.is_dir() || new_folders.iter().any(|folder| folder.starts_with(&resolved)) {
            return Err(io::Error::other("it is a folder"));
        } else if resolved.metadata().is_ok_and(|found| found.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        } else if !new_folders.iter().any(|folder| folder == parent) {
            check_takes_files(parent)?;
        }
        Ok(Destination::File(resolved))
    }
}

/// The resolved path of a folder that takes files, or that can be made.
pub fn folder(path: &Path) -> io::Result<PathBuf> {
    let resolved = resolve(path, MAX_LINKS)?;
    match resolved.ancestors().find(|ancestor| ancestor.exists()) {
        Some(existing) if existing.is_dir() => check_takes_files(existing)?,
        existing => return Err(io::Error::other(format!("{} is a file", existing.unwrap_or(path).display()))),
    }
    Ok(resolved)
}

/// A standard stream is written at its own position, so that the command's other text is not overwritten.
pub fn open_stream(path: &Path) -> io::Result<Box<dyn Write>> {
    Ok(match (is_same_file(path, "/dev/stdout"), is_same_file(path, "/dev/stderr")) {
        (true, _) => Box::new(io::stdout()),
        (_, true) => Box::new(io::stderr()),
        _ => Box::new(File::options().append(true).open(path)?),
    })
}

fn is_standard_stream(path: &Path) -> bool {
    is_same_file(path, "/dev/stdout") || is_same_file(path, "/dev/stderr")
}

fn is_same_file(path: &Path, other: &str) -> bool {
    get_file_id(path).is_ok_and(|id| get_file_id(other).is_ok_and(|other| id == other))
}

fn check_takes_files(folder: &Path) -> io::Result<()> {
    tempfile::tempfile_in(folder).map(drop).map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        kind => kind.into(),
    })
}

/// As `canonicalize`, for a path whose end may not exist yet, even behind a link.
fn resolve(path: &Path, links_left: usize) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    if let Ok(resolved) = path.canonicalize() {
        return Ok(resolved);
    }
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if let Ok(target) = resolved.read_link() {
            let links_left = links_left.checked_sub(1).ok_or_else(|| io::Error::other("its links form a loop"))?;
            resolved = resolve(&resolved.with_file_name("").join(target), links_left)?;
        }
    }
    Ok(resolved)
}
