//! Writing files whole, and to the standard streams, which `print!` would panic on once they are closed.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use crate::failure::Failure;

/// Of what users write themselves, and a slip in a flag must not destroy.
const INPUT_EXTENSIONS: [&str; 9] = ["cu", "cuh", "h", "cpp", "py", "ptx", "ron", "npy", "traceg"];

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

pub fn warnings(warnings: &[String]) {
    warnings.iter().for_each(|text| message(&format!("warning: {text}\n")));
}

/// Writes to standard error, whose own failure there is nowhere to report.
pub fn message(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Replaces the file with the whole text, or leaves it as it was.
pub fn file(path: &Path, text: &str) -> Result<(), Failure> {
    Ok(gpusim::recording::write_whole(path, text)?)
}

/// So that a long simulation does not end in a file that cannot be written.
pub fn check_writable(path: &Path) -> Result<(), Failure> {
    let cannot = |cause: String| Failure::cannot("write", path, cause);
    if path.is_dir() {
        return Err(cannot("it is a folder".into()));
    }
    if path.as_os_str() == "-" {
        return Err(cannot("give a file's name, as this is not written to standard output".into()));
    }
    let kind = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    if let Some(kind) = kind.filter(|kind| path.exists() && INPUT_EXTENSIONS.contains(&kind.as_str())) {
        return Err(cannot(format!("it would replace a .{kind} file with one of another kind")));
    }
    tempfile::tempfile_in(path.with_file_name(".")).map(drop).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => cannot("its folder does not exist".into()),
        kind => cannot(kind.to_string()),
    })
}

/// Refuses two flags that name one file, which may not exist yet.
pub fn check_distinct<'a>(files: impl IntoIterator<Item = (&'a str, &'a Path)>) -> Result<(), Failure> {
    let mut flags = HashMap::new();
    for (flag, path) in files {
        let in_folder = || Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?));
        if let Some(other) = path.canonicalize().ok().or_else(in_folder).and_then(|whole| flags.insert(whole, flag)) {
            return Err(Failure::BadInput(format!("{flag} would overwrite {other}, {}", path.display())));
        }
    }
    Ok(())
}
