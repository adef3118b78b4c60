//! Finding the files of a folder of recordings.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::diagnostic::Code;

/// How a recording's file name ends.
pub const RECORDING_SUFFIX: &str = ".recording.json";

/// The wanted files at any depth under a folder, in the order of their names.
pub fn files_under(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| Code::Recording.error(error))?;
        if entry.file_type().is_file() && is_wanted(entry.path()) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
