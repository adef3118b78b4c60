//! Temporary files beside their destinations, and putting them all in place or none.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use tempfile::{NamedTempFile, TempPath};

/// Its lock makes each step whole, so that a thread that handles Ctrl-C sees all files published or none.
#[derive(Default)]
pub(crate) struct Staging(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each with its destination.
    files: Vec<(TempPath, PathBuf)>,
    /// Outermost first.
    new_folders: Vec<PathBuf>,
    is_abandoned: bool,
}

impl Staging {
    /// A new file that will take the place of `path`, with the mode and owner of what is there.
    pub(super) fn add(&self, path: &Path) -> io::Result<File> {
        let mut state = self.open_state()?;
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            state.new_folders.push(folder.into());
        }
        let (file, temporary) = beside(path)?.into_parts();
        if let Ok(old) = path.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and anyone else's copy is as good without.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        state.files.push((temporary, path.into()));
        Ok(file)
    }

    /// Fails with the path that could not be written.
    pub(super) fn commit(&self) -> Result<(), (PathBuf, io::Error)> {
        let mut state = self.open_state().map_err(|cause| ("the outputs".into(), cause))?;
        let (files, mut placed) = (std::mem::take(&mut state.files), Vec::new());
        // A single rename needs no way back, and then its file is never absent.
        let needs_way_back = files.len() > 1;
        for (temporary, path) in files {
            let mut place = || {
                let original = (needs_way_back && path.is_file()).then(|| set_aside(&path)).transpose()?;
                let outcome = fs::rename(&temporary, &path);
                placed.extend((outcome.is_ok() || original.is_some()).then(|| (path.clone(), original)));
                outcome
            };
            if let Err(cause) = place() {
                placed.into_iter().rev().for_each(|(path, original)| put_back(&path, original));
                return Err((path, cause));
            }
        }
        state.new_folders.clear();
        Ok(())
    }

    /// Removes all that has not been published, and refuses more.
    pub fn abandon(&self) {
        let mut state = self.0.lock().expect("no holder panics");
        state.is_abandoned = true;
        state.files.clear();
        state.new_folders.drain(..).rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }

    fn open_state(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.0.lock().expect("no holder panics");
        if state.is_abandoned { Err(io::Error::other("the command was interrupted")) } else { Ok(state) }
    }
}

/// With the mode that any new file gets.
fn beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(path.with_file_name("."), |partial| File::create_new(partial))
}

/// Dropping the result deletes the file.
fn set_aside(path: &Path) -> io::Result<TempPath> {
    let aside = beside(path)?.into_temp_path();
    fs::rename(path, &aside).map(|()| aside)
}

/// As far as it can: the error to report is the one that led here.
fn put_back(path: &Path, original: Option<TempPath>) {
    match original {
        // One that cannot go back is kept under its temporary name.
        Some(original) => drop(original.persist(path).map_err(|refused| refused.path.keep())),
        None => drop(fs::remove_file(path)),
    }
}
