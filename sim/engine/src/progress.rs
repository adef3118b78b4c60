//! What another thread can see of a running launch, and how it can end one.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// How much of a launch is done, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Done {
    About(f64),
    /// Few blocks have ended, if any, and the length of the others is not known.
    AtMost(f64),
    /// An estimate starts another trial, and what follows is of that one.
    Anew,
}

type Watcher = dyn FnMut(Done) + Send;

#[derive(Default)]
pub struct Progress {
    /// The blocks that have ended.
    pub finished_blocks: AtomicU64,
    /// The instructions that have been executed, once per warp.
    pub warp_instructions: AtomicU64,
    is_cancelled: AtomicBool,
    watcher: Option<Mutex<Box<Watcher>>>,
}

impl Progress {
    /// The watcher is called now and then, on a thread of the launch's.
    pub fn with_watcher(watcher: impl FnMut(Done) + Send + 'static) -> Self {
        Progress { watcher: Some(Mutex::new(Box::new(watcher))), ..Progress::default() }
    }

    /// Ends the running launch within one window, and every later launch that is given this before it starts. Memory keeps
    /// what the launch has written so far, and the device stays usable.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`Progress::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    pub(crate) fn tell(&self, done: Done) {
        self.watcher.iter().flat_map(Mutex::lock).for_each(|mut watcher| watcher(done));
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").field("finished_blocks", &self.finished_blocks).finish_non_exhaustive()
    }
}
