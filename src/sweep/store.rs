//! Finished points, each in a file that is named after all that determines it.
//!
//! Their outputs are kept apart, in files that are named after their contents, so equal ones are kept once.
//! A file appears whole or not at all, so any number of processes and hosts can share the folder with no lock.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files::Outputs;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::outcome::Outcome;
use super::point::Point;
use super::written::Written;
use crate::shell::failure::Failure;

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

pub struct Store {
    /// Absolute.
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    version: u32,
    outcome: T,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, Failure> {
        let made = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        Ok(Store { folder: made.map_err(|error| Failure::cannot("make the store", folder, error))? })
    }

    /// Subfolders keep each folder short, which shared file systems need.
    pub fn path(&self, key: Key) -> PathBuf {
        let name = String::from(key) + ".json";
        self.folder.join(&name[..2]).join(&name[2..])
    }

    fn contents_path(&self, hash: Key) -> PathBuf {
        self.path(hash).with_extension("bin")
    }

    /// A file that was damaged, as by a loss of power, counts as none, and so does one whose outputs have gone.
    pub fn load(&self, key: Key) -> Option<Outcome> {
        let Entry::<Outcome> { version, outcome } = serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()?;
        let is_whole = outcome.written.iter().flat_map(Written::kept).all(|hash| self.contents_path(hash).exists());
        (version == VERSION && is_whole).then_some(outcome)
    }

    pub fn save(&self, key: Key, outcome: &Outcome) -> Result<(), Failure> {
        write(&self.path(key), format!("{}\n", serde_json::json!(Entry { version: VERSION, outcome })).as_bytes())
    }

    pub fn save_contents(&self, hash: Key, bytes: &[u8]) -> Result<(), Failure> {
        let path = self.contents_path(hash);
        if path.exists() { Ok(()) } else { write(&path, bytes) }
    }

    /// A damaged file is removed, so that the next run makes it again.
    pub fn load_contents(&self, hash: Key) -> Result<Vec<u8>, Failure> {
        let path = self.contents_path(hash);
        let bytes = fs::read(&path).map_err(|error| Failure::cannot("read", &path, error))?;
        if xxh3_128(&bytes) != hash.0 {
            let _ = fs::remove_file(&path);
            return Err(Failure::BadInput(format!("{} was damaged; run the sweep again", path.display())));
        }
        Ok(bytes)
    }

    pub fn lacks(&self, point: &Point) -> bool {
        point.job().is_some_and(|job| self.load(job.key).is_none())
    }

    pub fn missing<'p, 'a>(&self, points: &'p [Point<'a>]) -> Vec<&'p Point<'a>> {
        points.par_iter().filter(|point| self.lacks(point)).collect()
    }
}

/// A file within the store, and its folder if that is new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    fs::create_dir_all(path.with_file_name("")).map_err(|error| Failure::cannot("write", path, error))?;
    let mut outputs = Outputs::default();
    let file = outputs.reserve(crate::diagnostic::Setting::Store, path, "")?;
    outputs.write(&file, |writer| writer.write_all(bytes))?;
    Ok(outputs.publish()?)
}
