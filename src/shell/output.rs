//! Writing to the standard streams, which `print!` would panic on once they are closed.

use std::io::{self, Write};

use serde::Serialize;

use crate::shell::failure::Failure;

/// Writes to standard output. A reader that has gone, such as `head`, is no failure.
pub fn result(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::BadInput(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    let text = serde_json::to_string_pretty(value).map_err(|error| Failure::BadInput(error.to_string()))?;
    result(&(text + "\n"))
}

/// Text for the reader, kept out of the way of any JSON.
pub fn for_reader(text: &str, beside_json: bool) -> Result<(), Failure> {
    if !beside_json {
        return result(text);
    }
    message(text);
    Ok(())
}

pub fn warnings(warnings: &[impl std::fmt::Display]) {
    warnings.iter().for_each(|text| message(&format!("warning: {text}\n")));
}

/// Writes to standard error, whose own failure there is nowhere to report.
pub fn message(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
