//! Finding and writing the files of a folder of recordings.

use std::path::{Path, PathBuf};

use crate::plan::PlanError;

pub const RECORDING_SUFFIX: &str = ".recording.json";

/// The wanted files at any depth under a folder, in the order of their names.
pub fn files_under(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, PlanError> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| PlanError::Invalid(error.to_string()))?;
        if entry.file_type().is_file() && is_wanted(entry.path()) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// Replaces the file with the whole text, or leaves it as it was.
pub fn write_whole(path: &Path, text: &str) -> Result<(), PlanError> {
    crate::files::write_whole(path, text).map_err(|error| PlanError::Invalid(error.to_string()))
}
