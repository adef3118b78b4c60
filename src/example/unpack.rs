//! Writing several files into a folder: all of them, or none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Example, ExampleFile};
use crate::diagnostic::{Code, Setting};
use crate::{Error, Progress};

impl Example {
    /// Writes all of its files into a folder, or none. It returns the paths that it wrote; the rest held the same text
    /// already. A file with other contents is replaced only if `force` is set.
    pub fn write(&self, folder: &Path, force: bool, progress: &Progress) -> Result<Vec<PathBuf>, Error> {
        unpack(self.files, folder, force, progress)
    }
}

fn unpack(files: &[ExampleFile], folder: &Path, may_replace: bool, progress: &Progress) -> Result<Vec<PathBuf>, Error> {
    let mut wanted = Vec::new();
    for file in files {
        let path = folder.join(file.path);
        match look_at(&path, file.text).map_err(|cause| Error::write(&path, cause))? {
            Found::Same => {}
            found => wanted.push((path, file.text, found)),
        }
    }
    let different = wanted.iter().filter(|(.., found)| *found == Found::Different);
    let in_the_way: String = different.map(|(path, ..)| format!("\n  {}", path.display())).collect();
    if !may_replace && !in_the_way.is_empty() {
        let problem = format!("nothing was written, as these exist with other contents:{in_the_way}");
        return Err(Code::WouldOverwrite
            .error(problem)
            .hint(Setting::Force, "give another folder, or {} to replace them")
            .into());
    }

    let mut outputs = progress.outputs(None::<&Path>);
    for (path, text, _) in &wanted {
        outputs.allow_folder(&path.with_file_name("."))?;
        let output = outputs.reserve(Setting::Output, path, &path.extension().unwrap_or_default().to_string_lossy())?;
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
        let files = ["edited", "a/b/new", "a/b/new/last"].map(|path| ExampleFile { path, text: "theirs" });

        let message = unpack(&files, folder.path(), true, &Progress::default()).unwrap_err().to_string();

        assert!(message.starts_with("cannot write") && message.contains("new"), "{message}");
        let left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(left, ["edited"]);
        assert_eq!(fs::read_to_string(folder.path().join("edited")).unwrap(), "mine");
    }
}
