//! The one rule for outputs: a command writes over nothing that it reads, and publishes its files together or not at all.
//!
//! A command tells [`Outputs`] what it reads, and reserves each output before the long work, so that a refusal comes
//! early. It then writes each to a temporary file, and [`Outputs::publish`] puts them all in place. An output that is a
//! symbolic link is written through, and a replaced file's mode is kept. A FIFO, a device or a standard stream cannot be
//! replaced or taken back, so it gets its bytes only once every file is whole, and just before the files appear.

mod destination;
mod staging;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use file_id::{FileId, get_file_id};

use self::destination::Destination;
pub(crate) use self::staging::Staging;
use crate::Error;
use crate::diagnostic::{Code, Setting};

/// Of what users write themselves, and a slip in a setting must not destroy even where the command does not read it.
const SOURCE_EXTENSIONS: [&str; 15] =
    ["cu", "cuh", "h", "hpp", "hxx", "inl", "c", "cc", "cpp", "cxx", "py", "ptx", "ron", "npy", "traceg"];

/// A command's files, from their reservation until they are published. Dropping it leaves everything as it was.
#[derive(Default)]
pub struct Outputs {
    inputs: HashMap<FileId, PathBuf>,
    /// The setting that reserved each resolved path.
    settings: HashMap<PathBuf, Setting>,
    /// Resolved. They are made when a file is first written into them.
    folders: Vec<PathBuf>,
    staging: Arc<Staging>,
    streams: Mutex<Vec<(PathBuf, File)>>,
}

/// A place that [`Outputs::reserve`] has found safe to write.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    destination: Destination,
}

impl Output {
    /// As it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Outputs {
    /// `inputs` is every file that the command reads. They are known by identity, under whatever name or link.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let identify = |path: &Path| Some((get_file_id(path).ok()?, path.into()));
        let mut outputs = Outputs::default();
        outputs.inputs.extend(inputs.into_iter().filter_map(|path| identify(path.as_ref())));
        outputs
    }

    /// Lets later reservations lie in a folder that may not exist yet.
    pub fn allow_folder(&mut self, path: &Path) -> Result<(), Error> {
        self.folders.push(destination::folder(path).map_err(cannot_write(path))?);
        Ok(())
    }

    /// Refuses a path that cannot or must not be written. `setting` is what gave the path, and `kind` is the usual extension of
    /// what will be written.
    pub fn reserve(&mut self, setting: Setting, path: &Path, kind: &str) -> Result<Output, Error> {
        let destination = Destination::of(path, &self.folders).map_err(cannot_write(path))?;
        let target = if let Destination::File(resolved) = &destination { resolved } else { path };
        if let Some(input) = get_file_id(target).ok().and_then(|id| self.inputs.get(&id)).filter(|_| target.is_file()) {
            let problem =
                format!("it would overwrite {}, which this command reads; nothing was written", input.display());
            return Err(Code::WouldOverwrite.error(problem).at(setting.into()).into());
        }
        if let Destination::File(resolved) = &destination {
            if let Some(other) = self.settings.insert(resolved.clone(), setting) {
                let problem =
                    Code::WouldOverwrite.error(format!("it would overwrite another output, {}", path.display()));
                return Err(problem.at(setting.into()).hint(other, "{} writes there too").into());
            }
            let extension = resolved.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            if resolved.exists() && extension != kind && SOURCE_EXTENSIONS.contains(&&*extension) {
                let problem = format!("it would replace a .{extension} file with one of another kind");
                return Err(Code::WouldOverwrite.error(format!("cannot write {}: {problem}", path.display())).into());
            }
        }
        Ok(Output { path: path.into(), destination })
    }

    /// Writes an output's contents, where no one sees them yet.
    pub fn write(&self, output: &Output, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        let write = || {
            let file = match &output.destination {
                Destination::File(resolved) => self.staging.add(resolved)?,
                Destination::Stream => tempfile::tempfile()?,
            };
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            let file = writer.into_inner()?;
            if let Destination::Stream = output.destination {
                self.streams.lock().expect("no holder panics").push((output.path.clone(), file));
            }
            Ok(())
        };
        write().map_err(cannot_write(&output.path))
    }

    /// The same for a text.
    pub fn write_text(&self, output: &Output, text: &str) -> Result<(), Error> {
        self.write(output, |file| file.write_all(text.as_bytes()))
    }

    /// With which another thread can remove the temporary files, before it ends the process.
    pub(crate) fn staging(&self) -> &Arc<Staging> {
        &self.staging
    }

    /// Puts all that was written in its place, or else none of it.
    pub fn publish(mut self) -> Result<(), Error> {
        for (path, mut contents) in std::mem::take(self.streams.get_mut().expect("no holder panics")) {
            let mut copy = || {
                contents.rewind()?;
                io::copy(&mut contents, &mut destination::open_stream(&path)?)
            };
            copy().map_err(cannot_write(&path))?;
        }
        self.staging.commit().map_err(|(path, cause)| Error::Write { path, cause })
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        self.staging.abandon();
    }
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Write { path: path.into(), cause }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect()
    }

    /// `old` exists, and it, `new/a` and `last` have been written and not published.
    fn staged() -> (tempfile::TempDir, Outputs) {
        let (folder, mut outputs) = (tempfile::tempdir().unwrap(), Outputs::default());
        fs::write(folder.path().join("old"), "mine").unwrap();
        outputs.allow_folder(&folder.path().join("new")).unwrap();
        for name in ["old", "new/a", "last"] {
            let output = outputs.reserve(Setting::Output, &folder.path().join(name), "").unwrap();
            outputs.write_text(&output, "theirs").unwrap();
        }
        (folder, outputs)
    }

    #[test]
    fn files_appear_together() {
        let (folder, outputs) = staged();
        assert_eq!(fs::read_to_string(folder.path().join("old")).unwrap(), "mine");
        outputs.publish().unwrap();
        assert_eq!(names(folder.path()), ["last", "new", "a", "old"]);
        assert_eq!(fs::read_to_string(folder.path().join("old")).unwrap(), "theirs");
    }

    #[test]
    fn files_that_are_not_published_leave_no_trace() {
        let (folder, outputs) = staged();
        drop(outputs);
        assert_eq!(names(folder.path()), ["old"]);
    }

    #[test]
    fn a_failure_at_the_last_file_puts_the_others_back() {
        let (folder, outputs) = staged();
        fs::create_dir_all(folder.path().join("last/in_the_way")).unwrap();
        assert!(outputs.publish().unwrap_err().to_string().contains("last"));
        assert_eq!(names(folder.path()), ["last", "in_the_way", "old"]);
        assert_eq!(fs::read_to_string(folder.path().join("old")).unwrap(), "mine");
    }

    #[test]
    fn nothing_is_staged_or_published_once_abandoned() {
        let (folder, mut outputs) = staged();
        let late = outputs.reserve(Setting::Output, &folder.path().join("late"), "").unwrap();
        outputs.staging().abandon();
        assert!(outputs.write_text(&late, "theirs").is_err());
        assert!(outputs.publish().is_err());
        assert_eq!(names(folder.path()), ["old"]);
    }
}
