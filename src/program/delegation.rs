//! Launches that a process of the program simulates by itself, as Python does to work on its tensors in place.
//!
//! The program's profiler leaves its config and options in a folder. Each such process makes a profiler of those, and a
//! folder of its own there. It appends every entry of its account to a journal at once, so a crash loses nothing. When the
//! program has ended, its profiler enters them all, after its own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::account::Entry;
use super::{CaptureFolder, Profiler, ProgramOptions};
use crate::config::PackedConfig;
use crate::diagnostic::{Code, Diagnostic};
use crate::files::Outputs;
use crate::ron_file::ron_options;
use crate::{Error, Progress};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const REQUEST: &str = "request.ron";
const JOURNAL: &str = "journal.jsonl";
const CAPTURED: &str = "captured";
/// The folders of the processes are numbered in the order in which they were made.
const PROCESS: &str = "process-";

#[derive(Serialize, Deserialize)]
struct Request {
    version: String,
    config: PackedConfig,
    options: ProgramOptions,
    captures: bool,
}

pub(super) struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    pub fn write(&mut self, entry: &Entry) -> Result<(), Error> {
        let line = serde_json::to_string(entry).map(|line| line + "\n").map_err(io::Error::from);
        line.and_then(|line| self.file.write_all(line.as_bytes())).map_err(|cause| {
            // No journal is better than one with a gap, whose figures would pass for the whole program's.
            let _ = std::fs::remove_file(&self.path);
            Error::write(&self.path, cause)
        })
    }
}

impl Profiler {
    /// Leaves in a folder what [`Profiler::delegated`] needs. Only the user should be able to write there.
    pub fn delegate(&self, folder: &Path) -> Result<(), Error> {
        let options = ProgramOptions { lists_launches: false, ..self.options.clone() };
        let captures = self.capturer.is_some();
        let request = Request { version: VERSION.into(), config: (&self.config).into(), options, captures };
        let (path, text) = (folder.join(REQUEST), ron_options().to_string(&request).map_err(io::Error::other));
        text.and_then(|text| std::fs::write(&path, text)).map_err(|cause| Error::write(path, cause))
    }

    /// A profiler with the config and the options of the one that has [delegated](Profiler::delegate) to this folder, whose
    /// account that one will [take over](Profiler::take_over). It counts launches by itself, to choose among them.
    pub fn delegated(folder: &Path, progress: Progress) -> Result<Self, Error> {
        let Request { config, mut options, captures, .. } = read_request(folder)?;
        options.run.progress = progress;
        let mut profiler = Profiler::new(&config.into(), options)?;
        let own = process_folders(folder)
            .find_map(|own| match std::fs::create_dir(&own) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => None,
                made => Some(made.map(|()| own)),
            })
            .expect("the numbers do not run out")
            .map_err(|cause| Error::write(folder, cause))?;
        let path = own.join(JOURNAL);
        profiler.journal = Some(Journal { file: File::create(&path).map_err(|it| Error::write(&path, it))?, path });
        if captures {
            let mut outputs = Outputs::default();
            profiler.capture_into(CaptureFolder::reserve(&mut outputs, &own.join(CAPTURED))?, outputs);
        }
        Ok(profiler)
    }

    /// Ends the work of a [delegated](Profiler::delegated) profiler whose process has ended well. Advice needs the memory
    /// that launches found, so it is made here, if the options ask for it.
    pub fn hand_over(&mut self) -> Result<(), Error> {
        self.unplaced().into_iter().for_each(|problem| self.say(problem));
        let mut finished = self.so_far();
        finished.advise()?;
        finished.report.advice.into_iter().for_each(|advice| self.enter(Entry::Advised(advice)));
        Ok(())
    }

    /// Lets the other process see what has been captured so far, or why nothing more is.
    pub(super) fn hand_over_capture(&mut self) {
        if self.journal.is_some()
            && let Some(capturer) = self.capturer.take()
        {
            match capturer.and_then(|mut capturer| capturer.publish().map(|()| capturer)) {
                Ok(capturer) => self.capturer = Some(Ok(capturer)),
                Err(error) => self.say(error.diagnostic()),
            }
        }
    }

    /// Whether any profiler has been made of this folder.
    pub fn has_delegates(folder: &Path) -> bool {
        process_folders(folder).take(1).any(|own| own.is_dir())
    }

    /// Adds the accounts of the profilers that were made of this folder. Returns their errors, which like their warnings
    /// have been heard already.
    pub fn take_over(&mut self, folder: &Path) -> Result<Vec<Diagnostic>, Error> {
        let known = self.account.report.diagnostics.len();
        for own in process_folders(folder).take_while(|own| own.is_dir()) {
            let (first, path) = (self.account.launches, own.join(JOURNAL));
            if let Some(Ok(capturer)) = &mut self.capturer
                && let Err(error) = capturer.take_over(&own.join(CAPTURED), first)
            {
                self.capturer = Some(Err(error));
            }
            self.enter_journal(&path, first).map_err(|cause| Error::read(path, cause))?;
        }
        let said = self.account.report.diagnostics[known..].iter();
        Ok(said.filter(|found| found.severity == crate::diagnostic::Severity::Error).cloned().collect())
    }

    /// `first` is the number that its first launch gets.
    fn enter_journal(&mut self, path: &Path, first: u64) -> io::Result<()> {
        let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        // A process that is killed may leave its last line unfinished.
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let mut entry = serde_json::from_slice(&line)?;
            match &mut entry {
                Entry::Ran(record) => record.launch += first,
                Entry::Advised(advice) => advice.kernels.iter_mut().for_each(|own| own.launch += first as usize),
                _ => {}
            }
            self.enter(entry);
            line.clear();
        }
        Ok(())
    }
}

fn process_folders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    (0u64..).map(|number| folder.join(format!("{PROCESS}{number}")))
}

fn read_request(folder: &Path) -> Result<Request, Error> {
    let path = folder.join(REQUEST);
    let text = std::fs::read_to_string(&path).map_err(|cause| Error::read(path, cause))?;
    let request = ron_options().from_str::<Request>(&text).ok().filter(|request| request.version == VERSION);
    let unlike =
        format!("the gpusim that started this program is not this one, {VERSION}; use `python -m gpusim exec`");
    request.ok_or_else(|| Code::Program.error(unlike).into())
}

/// A module in a journal is its name and its text.
pub(super) mod module_text {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use crate::Ptx;

    pub fn serialize<S: Serializer>(module: &Ptx, serializer: S) -> Result<S::Ok, S::Error> {
        (module.name(), module.text()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Ptx, D::Error> {
        let (name, text) = <(String, String)>::deserialize(deserializer)?;
        Ptx::parse(&name, text).map_err(de::Error::custom)
    }
}
