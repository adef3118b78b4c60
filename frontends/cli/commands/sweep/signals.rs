//! Ctrl-C and `kill` are for the worker to handle, and the supervisor then ends as it did.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Holds the worker that is running.
pub struct Forwarder(Arc<Mutex<Option<Pid>>>);

impl Forwarder {
    pub fn start() -> Self {
        let worker = Arc::new(Mutex::new(None));
        let forwarder = Forwarder(worker.clone());
        let Ok(mut signals) = Signals::new(crate::interrupt::stopping_signals()) else { return forwarder };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                match worker.lock().expect("no holder panics").zip(Signal::from_named_raw(signal)) {
                    Some((worker, signal)) => _ = kill_process(worker, signal),
                    None => _ = emulate_default_handler(signal),
                }
            }
        });
        forwarder
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut running = self.0.lock().expect("no holder panics");
        command.spawn().inspect(|worker| *running = Some(Pid::from_child(worker)))
    }

    /// For a worker that has closed its output. Its number may be another process's afterwards.
    pub fn wait(&self, worker: &mut Child) -> io::Result<ExitStatus> {
        let mut running = self.0.lock().expect("no holder panics");
        *running = None;
        worker.wait()
    }
}

pub fn die_if_interrupted(status: ExitStatus, last_words: impl FnOnce()) {
    if let Some(signal @ (SIGINT | SIGTERM | SIGHUP | SIGQUIT)) = status.signal() {
        last_words();
        let _ = emulate_default_handler(signal);
    }
}
