//! Keeps a sweep going when a point kills its process, as by running the host out of memory.
//!
//! The command itself only supervises. It runs itself again as a worker, which does the whole sweep and tells of each
//! point that it begins and ends. When a worker dies, the next is given the [`History`] so far.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use gpusim::Error;
use gpusim::diagnostic::Code;
use gpusim::render::counted;
use gpusim::sweep::{Event, History};

use super::signals;
use crate::failure::Failure;
use crate::output;

/// Starts each line of a worker's standard output that is an event. The other lines are the sweep's own output.
const EVENT_MARK: char = '\0';

/// The first worker of a sweep, or one that finds the [`History`] on its standard input.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Worker {
    First,
    Later,
}

impl Worker {
    pub fn start(self) -> Result<History, Error> {
        // Elsewhere, a worker whose supervisor was killed stops when it next has something to tell.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        match self {
            Worker::First => Ok(History::default()),
            Worker::Later => serde_json::from_reader(io::stdin().lock()).map_err(lost),
        }
    }
}

/// Passes a worker's event on to its supervisor.
pub fn tell(event: &Event) -> Result<(), Error> {
    let line = format!("{EVENT_MARK}{}\n", serde_json::to_string(event).map_err(lost)?);
    io::stdout().write_all(line.as_bytes()).map_err(lost)
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Code::Host.error(format!("the sweep's two processes cannot reach each other: {cause}")).into()
}

/// Returns the exit code of the worker that got to the end.
pub fn supervise() -> Result<u8, Failure> {
    let (program, arguments) = super::flags::this_command()?;
    let (mut history, interruptions) = (History::default(), signals::Forwarder::start());
    for deaths in 0.. {
        let mut command = Command::new(&program);
        command.args(["sweep", "--worker", if deaths == 0 { "first" } else { "later" }]).args(&arguments);
        command.stdin(if deaths == 0 { Stdio::inherit() } else { Stdio::piped() }).stdout(Stdio::piped());
        let cannot_run = |error| Code::Host.error(format!("cannot run {}: {error}", program.display()));
        let mut worker = interruptions.spawn(&mut command).map_err(cannot_run)?;
        if let Some(mut input) = worker.stdin.take() {
            // If it has died already, its status says so.
            let _ = input.write_all(&serde_json::to_vec(&history).map_err(lost)?);
        }
        let followed = follow(&mut worker, &mut history);
        let status = interruptions.wait(&mut worker).map_err(lost)?;
        followed?;
        if let Some(code) = status.code().and_then(|code| u8::try_from(code).ok()) {
            return Ok(code);
        }
        signals::die_if_interrupted(status, || {
            let gain = counted(history.stored(), "point");
            output::message(&format!("The store has gained {gain}; the same command goes on from there\n"));
        });
        history.record_death(status)?;
    }
    unreachable!("each death settles a point")
}

/// Until the worker has ended.
fn follow(worker: &mut Child, history: &mut History) -> Result<(), Failure> {
    for line in BufReader::new(worker.stdout.take().expect("it is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line.map_err(lost)?).into_owned();
        match line.strip_prefix(EVENT_MARK).map(serde_json::from_str) {
            Some(Ok(event)) => history.record(event),
            // The worker died in the middle of the line.
            Some(Err(_)) => {}
            None => output::result(&(line + "\n"))?,
        }
    }
    Ok(())
}
