//! Finding the point that kills its process, as by running the host out of memory.
//!
//! A supervising process starts a worker, and records the worker's events in a history. When the worker dies, the next
//! one is given that history, and tries the points that were running one at a time. A point is blamed only if it kills a
//! worker that has run nothing else.

use serde::{Deserialize, Serialize};

use super::Setbacks;
use super::outcome::{PointOutcome, PointStatus};
use super::store::Key;
use crate::Error;
use crate::diagnostic::Code;

/// A point's start or end. It is serialised only to reach another process of the same build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub(super) key: Key,
    pub(super) happening: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Happening {
    Began,
    Stored,
    /// It will be tried again alone.
    Deferred,
    /// It came to something that the store does not keep.
    Setback(Box<PointOutcome>),
}

/// What the processes that have worked on a sweep found out. It is serialised only to reach the next of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The points that were running when a worker died.
    pub(super) suspects: Vec<Key>,
    pub(super) setbacks: Setbacks,
    stored: u64,
    /// These two are of the worker that is running.
    begun: u64,
    running: Vec<Key>,
}

impl History {
    /// Takes note of what the running worker has told.
    pub fn record(&mut self, Event { key, happening }: Event) {
        match happening {
            Happening::Began => {
                self.begun += 1;
                return self.running.push(key);
            }
            Happening::Stored => self.stored += 1,
            Happening::Deferred => {}
            Happening::Setback(outcome) => _ = self.setbacks.0.insert(key, *outcome),
        }
        [&mut self.running, &mut self.suspects].into_iter().for_each(|keys| keys.retain(|other| *other != key));
    }

    /// Takes note that the worker was killed, `how` being its status in words. It fails if no point can be the cause,
    /// since another worker would do no better.
    pub fn record_death(&mut self, how: impl std::fmt::Display) -> Result<(), Error> {
        let death = format!("with {how}, as when the host runs out of memory");
        let (begun, running) = (std::mem::take(&mut self.begun), std::mem::take(&mut self.running));
        self.suspects.retain(|key| !running.contains(key));
        match running[..] {
            [] => return Err(Code::Host.error(format!("the sweep was killed {death}")).into()),
            [key] if begun == 1 => {
                let cause = Code::Host.error(format!("it killed its process {death}"));
                self.setbacks.0.insert(key, PointOutcome::failed(PointStatus::Crashed, cause));
            }
            _ => _ = self.suspects.splice(..0, running),
        }
        Ok(())
    }

    /// How many points all the workers have added to the store.
    pub fn stored(&self) -> u64 {
        self.stored
    }
}
