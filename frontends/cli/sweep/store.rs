//! Finished points, each in a file that is named after all that determines it.
//!
//! A file appears whole or not at all, so any number of processes and hosts can share the folder with no lock.

use std::fs;
use std::path::{Path, PathBuf};

use gpusim::recording::write_whole;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use super::point::Point;
use crate::failure::Failure;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub u128);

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
        let name = format!("{:032x}.json", key.0);
        self.folder.join(&name[..2]).join(&name[2..])
    }

    /// A file that was damaged, as by a loss of power, counts as none.
    pub fn load(&self, key: Key) -> Option<Outcome> {
        let entry: Entry<Outcome> = serde_json::from_slice(&fs::read(self.path(key)).ok()?).ok()?;
        (entry.version == VERSION).then_some(entry.outcome)
    }

    pub fn save(&self, key: Key, outcome: &Outcome) -> Result<(), Failure> {
        let path = self.path(key);
        fs::create_dir_all(path.with_file_name("")).map_err(|error| Failure::cannot("write", &path, error))?;
        Ok(write_whole(&path, &format!("{}\n", serde_json::json!(Entry { version: VERSION, outcome })))?)
    }

    pub fn lacks(&self, point: &Point) -> bool {
        point.job().is_some_and(|job| self.load(job.key).is_none())
    }

    pub fn missing<'p, 'a>(&self, points: &'p [Point<'a>]) -> Vec<&'p Point<'a>> {
        points.par_iter().filter(|point| self.lacks(point)).collect()
    }
}
