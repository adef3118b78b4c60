//! Finished points, each in a file that is named after all that determines it.
//!
//! Their outputs are kept apart, in files that are named after their contents, so equal ones are kept once.
//! A file appears whole or not at all, so any number of processes and hosts can share the folder with no lock.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::job::Point;
use super::outcome::PointOutcome;
use super::written::Written;
use crate::Error;
use crate::diagnostic::{Code, Setting};
use crate::files::Outputs;

const VERSION: u32 = 1;

/// A hash, whose text is 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Key(pub u128);

impl From<Key> for String {
    fn from(key: Key) -> Self {
        format!("{:032x}", key.0)
    }
}

impl TryFrom<String> for Key {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Key)
    }
}

/// A folder of finished points. Any number of sweeps, processes and hosts can share one.
#[derive(Debug)]
pub struct Store {
    /// Absolute.
    pub(super) folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    version: u32,
    outcome: T,
}

impl Store {
    /// Makes the folder if it is missing.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let made = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        Ok(Store {
            folder: made.map_err(|error| {
                Code::Unwritable.error(format!("cannot make the store {}: {error}", folder.display()))
            })?,
        })
    }

    /// Subfolders keep each folder short, which shared file systems need.
    pub(super) fn path(&self, key: Key) -> PathBuf {
        let name = String::from(key) + ".json";
        self.folder.join(&name[..2]).join(&name[2..])
    }

    fn contents_path(&self, hash: Key) -> PathBuf {
        self.path(hash).with_extension("bin")
    }

    /// A file that was damaged, as by a loss of power, counts as none, and so does one whose outputs have gone.
    pub(super) fn load(&self, key: Key) -> Option<PointOutcome> {
        let Entry::<PointOutcome> { version, outcome } =
            serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()?;
        let is_whole = outcome.written.iter().flat_map(Written::kept).all(|hash| self.contents_path(hash).exists());
        (version == VERSION && is_whole).then_some(outcome)
    }

    pub(super) fn save(&self, key: Key, outcome: &PointOutcome) -> Result<(), Error> {
        write(&self.path(key), format!("{}\n", serde_json::json!(Entry { version: VERSION, outcome })).as_bytes())
    }

    pub(super) fn save_contents(&self, hash: Key, bytes: &[u8]) -> Result<(), Error> {
        let path = self.contents_path(hash);
        if path.exists() { Ok(()) } else { write(&path, bytes) }
    }

    /// A damaged file is removed, so that the next run makes it again.
    pub(super) fn load_contents(&self, hash: Key) -> Result<Vec<u8>, Error> {
        let path = self.contents_path(hash);
        let bytes = fs::read(&path).map_err(|error| Error::read(&path, error))?;
        if xxh3_128(&bytes) != hash.0 {
            let _ = fs::remove_file(&path);
            return Err(Code::Sweep.error(format!("{} was damaged; run the sweep again", path.display())).into());
        }
        Ok(bytes)
    }

    pub(super) fn lacks(&self, point: &Point) -> bool {
        point.job().is_some_and(|job| self.load(job.key).is_none())
    }
}

/// A file within the store, and its folder if that is new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::create_dir_all(path.with_file_name("")).map_err(|error| Error::write(path, error))?;
    let mut outputs = Outputs::default();
    let file = outputs.reserve(Setting::Store, path, "")?;
    outputs.write(&file, |writer| writer.write_all(bytes))?;
    outputs.publish()
}
