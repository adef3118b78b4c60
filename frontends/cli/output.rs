//! Writing to the standard streams, which `print!` would panic on once they are closed.

use std::io::{self, Write};

use gpusim::diagnostic::{Code, Diagnostic, Severity};
use serde::Serialize;

use crate::failure::Failure;
use crate::progress;
use crate::spelling::spelled;

/// Writes to standard output. A reader that has gone, such as `head`, is no failure.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match progress::without_bar(|| stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(error)),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    result(&(serde_json::to_string_pretty(value).map_err(cannot_write)? + "\n"))
}

fn cannot_write(cause: impl std::fmt::Display) -> Failure {
    Code::Unwritable.error(format!("cannot write the output: {cause}")).into()
}

/// Text for the reader, kept out of the way of any JSON.
pub fn for_reader(text: &str, beside_json: bool) -> Result<(), Failure> {
    if !beside_json {
        return result(text);
    }
    message(text);
    Ok(())
}

/// Writes each to standard error: a warning or an error after that word, and a note as it is.
pub fn diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        let word = match diagnostic.severity {
            Severity::Error => "error: ",
            Severity::Warning => "warning: ",
            Severity::Note => "",
        };
        message(&format!("{word}{}\n", spelled(diagnostic)));
    }
}

/// The same for the warnings alone, as of a report whose text has its notes.
pub fn warnings<'a>(all: impl IntoIterator<Item = &'a Diagnostic>) {
    diagnostics(all.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Warning));
}

/// Writes to standard error, whose own failure there is nowhere to report.
pub fn message(text: &str) {
    let _ = progress::without_bar(|| io::stderr().write_all(text.as_bytes()));
}
