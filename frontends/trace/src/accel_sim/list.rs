//! `kernelslist.g`: a program's launches in their order. Its copies are not timed, as in `gpusim run`.

use std::path::{Path, PathBuf};

use crate::is_named_as_one;
use crate::lines::Lines;
use gpusim_ir::diagnostic::{Code, Diagnostic};

pub fn is_kernel_list(path: &Path) -> bool {
    path.is_dir()
        || path.extension().is_some_and(|extension| extension == "g")
        || path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("kernelslist"))
}

/// The files of a list, or of the one in a folder. They all exist.
pub fn kernel_list(path: &Path, warn: impl Fn(Diagnostic)) -> Result<Vec<PathBuf>, Diagnostic> {
    let path = if path.is_dir() { path.join("kernelslist.g") } else { path.into() };
    let (mut lines, mut files) = (Lines::open(&path)?, Vec::new());
    while lines.advance()? {
        if lines.text().starts_with("kernel") {
            let file = path.with_file_name(lines.text());
            file.metadata().map_err(|error| lines.error(format!("cannot read {}: {error}", file.display())))?;
            files.push(file);
        } else if !lines.text().starts_with('#') && is_named_as_one(lines.text().as_ref()) {
            let problem = "the file is left out, as the line does not start with `kernel`";
            warn(Code::Trace.warning(problem).at(lines.place()));
        }
    }
    if files.is_empty() {
        return Err(Code::Trace.error(format!("{} lists no file whose name starts with `kernel`", path.display())));
    }
    Ok(files)
}
