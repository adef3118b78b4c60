//! Keeps a sweep going when a point kills its process, as by running the host out of memory.
//!
//! The command itself only supervises. It runs itself again as a worker, which does the whole sweep and tells of each
//! point that it begins and ends. When a worker dies, the next is told which points were running, and tries those one at a
//! time. A point is blamed only if it kills a worker that has run nothing else.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};

use super::outcome::{Outcome, Status};
use super::store::Key;
use crate::render::counted;
use crate::shell::failure::Failure;
use crate::shell::output;

/// Starts each line of a worker's standard output that is an event. The other lines are the sweep's own output.
const EVENT_MARK: char = '\0';

/// The first worker of a sweep, or one that finds the [`History`] on its standard input.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Worker {
    First,
    Later,
}

#[derive(Serialize, Deserialize)]
pub enum Event<T> {
    Began(Key),
    Stored(Key),
    /// It will be tried again alone.
    Deferred(Key),
    /// It came to something that the store does not keep.
    Setback(Key, T),
}

/// What earlier workers found out.
#[derive(Default, Serialize, Deserialize)]
pub struct History {
    /// The points that were running when a worker died.
    pub suspects: Vec<Key>,
    pub setbacks: HashMap<Key, Outcome>,
}

impl Worker {
    pub fn start(self) -> Result<History, Failure> {
        // Elsewhere, a worker whose supervisor was killed stops when it next has something to tell.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        match self {
            Worker::First => Ok(History::default()),
            Worker::Later => serde_json::from_reader(io::stdin().lock()).map_err(lost),
        }
    }
}

impl Event<&Outcome> {
    pub fn tell(self) -> Result<(), Failure> {
        let line = format!("{EVENT_MARK}{}\n", serde_json::to_string(&self).map_err(lost)?);
        io::stdout().write_all(line.as_bytes()).map_err(lost)
    }
}

fn lost(cause: impl std::fmt::Display) -> Failure {
    Failure::BadInput(format!("the sweep's two processes cannot reach each other: {cause}"))
}

/// Returns the exit code of the worker that got to the end.
pub fn supervise() -> Result<ExitCode, Failure> {
    let program = std::env::current_exe().map_err(|error| Failure::cannot("find", "gpusim".as_ref(), error))?;
    let (mut history, mut stored, interruptions) = (History::default(), 0, signals::Forwarder::start());
    for deaths in 0.. {
        let mut command = Command::new(&program);
        command.args(["sweep", "--worker", if deaths == 0 { "first" } else { "later" }]).args(super::arguments());
        command.stdin(if deaths == 0 { Stdio::inherit() } else { Stdio::piped() }).stdout(Stdio::piped());
        let mut worker = interruptions.spawn(&mut command).map_err(|error| Failure::cannot("run", &program, error))?;
        if let Some(mut input) = worker.stdin.take() {
            // If it has died already, its status says so.
            let _ = input.write_all(&serde_json::to_vec(&history).map_err(lost)?);
        }
        let shift = follow(&mut worker, &mut history);
        let (status, shift) = (interruptions.wait(&mut worker).map_err(lost)?, shift?);
        stored += shift.stored;
        if let Some(code) = status.code().and_then(|code| u8::try_from(code).ok()) {
            return Ok(code.into());
        }
        signals::die_if_interrupted(status, || {
            output::message(&format!(
                "The store has gained {}; the same command goes on from there\n",
                counted(stored, "point")
            ));
        });
        history.note_death(shift, status)?;
    }
    unreachable!("each death settles a point")
}

/// What one worker did.
#[derive(Default)]
struct Shift {
    begun: u64,
    stored: u64,
    running: Vec<Key>,
}

/// Until the worker has ended.
fn follow(worker: &mut Child, history: &mut History) -> Result<Shift, Failure> {
    let mut shift = Shift::default();
    for line in BufReader::new(worker.stdout.take().expect("it is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line.map_err(lost)?).into_owned();
        let Some(event) = line.strip_prefix(EVENT_MARK) else {
            output::result(&(line + "\n"))?;
            continue;
        };
        let ended = match serde_json::from_str(event) {
            Ok(Event::Began(key)) => {
                shift.begun += 1;
                shift.running.push(key);
                continue;
            }
            Ok(Event::Stored(key)) => {
                shift.stored += 1;
                key
            }
            Ok(Event::Deferred(key)) => key,
            Ok(Event::Setback(key, outcome)) => {
                history.setbacks.insert(key, outcome);
                key
            }
            // The worker died in the middle of the line.
            Err(_) => continue,
        };
        [&mut shift.running, &mut history.suspects].into_iter().for_each(|keys| keys.retain(|key| *key != ended));
    }
    Ok(shift)
}

impl History {
    fn note_death(&mut self, shift: Shift, status: ExitStatus) -> Result<(), Failure> {
        let death = format!("with {status}, as when the host runs out of memory");
        self.suspects.retain(|key| !shift.running.contains(key));
        match shift.running[..] {
            [] => return Err(Failure::BadInput(format!("the sweep was killed {death}"))),
            [key] if shift.begun == 1 => {
                self.setbacks.insert(key, Outcome::failed(Status::Crashed, &format!("it killed its process {death}")));
            }
            _ => _ = self.suspects.splice(..0, shift.running),
        }
        Ok(())
    }
}

/// Ctrl-C and `kill` are for the worker to handle, and the supervisor then ends as it did.
#[cfg(unix)]
mod signals {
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
            let Ok(mut signals) = Signals::new(crate::shell::interrupt::stopping_signals()) else { return forwarder };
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
}

/// Ctrl-C ends every process of the console at once.
#[cfg(not(unix))]
mod signals {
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
}
