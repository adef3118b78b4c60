//! Writing several files into a folder: all of them, or none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::catalog::File;
use crate::shell::failure::Failure;
use crate::shell::interrupt;

/// Returns the paths that it wrote; the rest held the same text already.
pub fn unpack(files: &[File], folder: &Path, may_replace: bool) -> Result<Vec<PathBuf>, Failure> {
    let cannot = |path: &Path, cause: io::Error| Failure::cannot("write", path, cause);
    let mut wanted = Vec::new();
    for file in files {
        let path = folder.join(file.path);
        match look_at(&path, file.text).map_err(|cause| cannot(&path, cause))? {
            Found::Same => {}
            found => wanted.push((path, file.text, found)),
        }
    }
    let different = wanted.iter().filter(|(.., found)| *found == Found::Different);
    let in_the_way: String = different.map(|(path, ..)| format!("\n  {}", path.display())).collect();
    if !may_replace && !in_the_way.is_empty() {
        return Err(Failure::BadInput(format!(
            "nothing was written, as these exist with other contents; give another folder, or --force to replace \
             them:{in_the_way}"
        )));
    }

    let mut outputs = interrupt::outputs(None::<&Path>);
    for (path, text, _) in &wanted {
        outputs.allow_folder(&path.with_file_name("."))?;
        let output = outputs.reserve(
            crate::diagnostic::Setting::Output,
            path,
            &path.extension().unwrap_or_default().to_string_lossy(),
        )?;
        outputs.write_text(&output, text)?;
    }
    outputs.publish()?;
    Ok(wanted.into_iter().map(|(path, ..)| path).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    Same,
    Different,
}

fn look_at(path: &Path, text: &str) -> io::Result<Found> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(Found::Nothing),
        Err(error) => Err(error),
        Ok(entry) if !entry.is_file() => Err(io::Error::other("it exists, and is not a file")),
        Ok(entry) if entry.len() == text.len() as u64 && fs::read(path)? == text.as_bytes() => Ok(Found::Same),
        Ok(_) => Ok(Found::Different),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_partway_leaves_the_folder_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("edited"), "mine").unwrap();
        // The last needs a folder where the one before it has put a file.
        let files = ["edited", "a/b/new", "a/b/new/last"].map(|path| File { path, text: "theirs" });

        let message = unpack(&files, folder.path(), true).unwrap_err().to_string();

        assert!(message.starts_with("cannot write") && message.contains("new"), "{message}");
        let left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(left, ["edited"]);
        assert_eq!(fs::read_to_string(folder.path().join("edited")).unwrap(), "mine");
    }
}
