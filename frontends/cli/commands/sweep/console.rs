//! Where there are no signals, Ctrl-C ends every process of the console at once.

use std::io;
use std::process::{Child, Command, ExitStatus};

pub struct Forwarder;

impl Forwarder {
    pub fn start() -> Self {
        Forwarder
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn wait(&self, worker: &mut Child) -> io::Result<ExitStatus> {
        worker.wait()
    }
}

pub fn die_if_interrupted(_: ExitStatus, _: impl FnOnce()) {}
