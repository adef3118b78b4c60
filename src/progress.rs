//! Watching and cancelling a call from another thread.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::{fmt, io};

use gpusim_engine::progress::{Done, Progress as Counters};
use tempfile::TempDir;

use crate::Error;
use crate::diagnostic::Diagnostic;
use crate::files::{Outputs, Staging};
use crate::forecast::{Forecaster, Shortcut};

/// A handle on work in progress. Clones share one state, so a call takes one clone and another thread keeps another.
///
/// The work only counts; it draws nothing. The watcher reads [`Progress::status`] as often as it likes.
#[derive(Clone, Default)]
pub struct Progress {
    state: Arc<Mutex<State>>,
    listener: Option<Arc<Listener>>,
}

/// A folder from [`Progress::temporary_folder`].
#[derive(Clone, Debug)]
pub struct TemporaryFolder(Arc<TempDir>);

impl TemporaryFolder {
    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

type Listener = dyn Fn(&Diagnostic) + Send + Sync;

#[derive(Default)]
struct State {
    is_cancelled: bool,
    /// The running launches, oldest first, each with the number of its blocks.
    launches: Vec<(Arc<Counters>, u64)>,
    steps: Option<Steps>,
    /// Of the steps, and whether a launch in them has said that it will take long.
    forecaster: Option<Forecaster>,
    has_long_step: bool,
    stagings: Vec<Weak<Staging>>,
    folders: Vec<Weak<TempDir>>,
}

/// How far the work has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The running launch, or the oldest of several.
    pub launch: Option<LaunchStatus>,
    /// The parts of a call that has many, such as the points of a sweep.
    pub steps: Option<Steps>,
}

/// How far one launch has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchStatus {
    /// The blocks that have ended.
    pub finished_blocks: u64,
    /// The blocks of the grid.
    pub blocks: u64,
    /// The warp instructions so far.
    pub warp_instructions: u64,
}

/// How many of a call's parts are done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Steps {
    /// What the parts are, in the plural: `points`, say.
    pub noun: &'static str,
    /// The parts that are done.
    pub finished: u64,
    /// All the parts.
    pub total: u64,
}

impl Progress {
    /// A handle whose listener hears notes and warnings that cannot wait for the result, such as a compiler's, or
    /// that the work will take over a minute. The listener is called on a thread that does the work.
    pub fn with_listener(listener: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        Progress { state: Arc::default(), listener: Some(Arc::new(listener)) }
    }

    /// Lets later calls run again after [`Progress::cancel`].
    pub fn resume(&self) {
        self.state().is_cancelled = false;
    }

    /// How far the work has got.
    pub fn status(&self) -> Status {
        let state = self.state();
        let launch = state.launches.first().map(|(counters, blocks)| LaunchStatus {
            finished_blocks: counters.finished_blocks.load(Relaxed),
            blocks: *blocks,
            warp_instructions: counters.warp_instructions.load(Relaxed),
        });
        Status { launch, steps: state.steps }
    }

    /// Makes every call that has this handle return [`Error::Cancelled`], now and later. A launch stops within one
    /// window of simulated time.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.is_cancelled = true;
        state.launches.iter().for_each(|(counters, _)| counters.cancel());
    }

    /// Whether [`Progress::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.state().is_cancelled
    }

    /// The outputs of a call that reads these files, made so that [`Progress::remove_temporary_files`] reaches them.
    pub fn outputs(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Outputs {
        let outputs = Outputs::new(inputs);
        keep_weakly(&mut self.state().stagings, outputs.staging());
        outputs
    }

    /// Removes the work's temporary files and unpublished outputs at once. It is for a signal handler that is about
    /// to end the process, and so cannot wait for a cancelled call to return and drop them.
    pub fn remove_temporary_files(&self) {
        let state = self.state();
        state.stagings.iter().filter_map(Weak::upgrade).for_each(|staging| staging.abandon());
        state.folders.iter().filter_map(Weak::upgrade).for_each(|folder| drop(std::fs::remove_dir_all(folder.path())));
    }

    /// A new folder with an absolute path, which only the user can read. It is removed when the last clone is dropped.
    pub fn temporary_folder(&self) -> io::Result<TemporaryFolder> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = Arc::new(builder.tempdir_in(std::path::absolute(std::env::temp_dir())?)?);
        keep_weakly(&mut self.state().folders, &folder);
        Ok(TemporaryFolder(folder))
    }

    /// The same handle, for work whose warnings have been heard already.
    pub(crate) fn without_listener(&self) -> Self {
        Progress { state: self.state.clone(), listener: None }
    }

    /// Fails if the work has been cancelled.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Waits, unless the work is cancelled first.
    pub(crate) fn sleep(&self, time: std::time::Duration) -> Result<(), Error> {
        let naps = time.as_millis().div_ceil(100).max(1) as u32;
        (0..naps).try_for_each(|_| {
            std::thread::sleep(time / naps);
            self.check()
        })
    }

    /// Passes a note or a warning to the listener, if there is one.
    pub(crate) fn say(&self, diagnostic: &Diagnostic) {
        self.listener.iter().for_each(|listener| listener(diagnostic));
    }

    /// Runs a launch of so many blocks, which keeps the counters that it is given up to date.
    pub(crate) fn watch_launch<T>(
        &self,
        (blocks, shortcut): (u64, Shortcut),
        launch: impl FnOnce(Arc<Counters>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut forecaster, handle) = (Forecaster::start(shortcut), self.clone());
        let counters = Arc::new(Counters::with_watcher(move |done| {
            // Of the many parts of a call, only one says that it is long.
            let is_first = || {
                let mut state = handle.state();
                state.steps.is_none() || !std::mem::replace(&mut state.has_long_step, true)
            };
            forecaster.note("the launch", done).filter(|_| is_first()).iter().for_each(|note| handle.say(note));
        }));
        // A call of `cancel` either comes before the check or finds the counters.
        self.state().launches.push((counters.clone(), blocks));
        let outcome = self.check().and_then(|()| launch(counters.clone()));
        self.state().launches.retain(|(other, _)| !Arc::ptr_eq(other, &counters));
        outcome
    }

    /// Runs work of so many parts, which calls [`Progress::finish_steps`] as they are done.
    pub(crate) fn watch_steps<T>(
        &self,
        noun: &'static str,
        (total, shortcut): (u64, Shortcut),
        work: impl FnOnce() -> T,
    ) -> T {
        self.state().forecaster = Some(Forecaster::start(shortcut));
        self.state().has_long_step = false;
        self.state().steps = Some(Steps { noun, finished: 0, total });
        let outcome = work();
        self.state().steps = None;
        outcome
    }

    pub(crate) fn finish_steps(&self, count: u64) {
        let mut state = self.state();
        state.steps.iter_mut().for_each(|steps| steps.finished += count);
        let steps = state.steps.filter(|steps| steps.finished < steps.total);
        let note = steps.zip(state.forecaster.as_mut()).and_then(|(steps, forecaster)| {
            forecaster.note(&format!("the {}", steps.noun), Done::About(steps.finished as f64 / steps.total as f64))
        });
        drop(state);
        note.iter().for_each(|note| self.say(note));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

fn keep_weakly<T>(list: &mut Vec<Weak<T>>, item: &Arc<T>) {
    list.retain(|kept| kept.strong_count() > 0);
    list.push(Arc::downgrade(item));
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Progress").field(&self.status()).finish()
    }
}
