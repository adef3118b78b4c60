//! Noticing that a process has gone while its kernel runs. Launches take turns, so an endless one that nobody waits for
//! any more would hold up every later process.

use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use gpusim::Progress;
use rustix::event::{PollFd, PollFlags};

use super::server::lock;

#[derive(Default)]
pub struct Presence(Mutex<State>);

#[derive(Default)]
struct State {
    has_gone: bool,
    is_launching: bool,
}

impl Presence {
    /// Waits until either end closes the connection, and then cancels the process's launch if one is running.
    pub fn watch(&self, connection: &UnixStream, progress: &Progress) {
        let wait = || rustix::event::poll(&mut [PollFd::new(connection, PollFlags::RDHUP)], None);
        if rustix::io::retry_on_intr(wait).is_ok() {
            let mut state = lock(&self.0);
            state.has_gone = true;
            if state.is_launching {
                progress.cancel();
            }
        }
    }

    /// Runs a launch, unless the process has gone. No other launch may be using the handle.
    pub fn launch<T>(&self, progress: &Progress, launch: impl FnOnce() -> T) -> Option<T> {
        Some(lock(&self.0)).filter(|state| !state.has_gone)?.is_launching = true;
        let outcome = launch();
        let mut state = lock(&self.0);
        state.is_launching = false;
        if state.has_gone {
            progress.resume();
        }
        Some(outcome)
    }
}
