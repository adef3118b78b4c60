//! Which file each line of a linked module came from.

use crate::{Module, SourcePlace};

/// The files that a module was linked from. It is empty for a module that was not linked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    /// Each file's name, after the number of lines that come before the file.
    starts: Vec<(u32, String)>,
    line_count: u32,
}

impl Parts {
    /// Adds the next of the modules that were given to [`link`](super::link), which may itself have been linked.
    pub fn append(&mut self, name: &str, module: &Module) {
        let whole = [(0, name.to_owned())];
        let files = if module.parts.starts.is_empty() { &whole[..] } else { &module.parts.starts };
        self.starts.extend(files.iter().map(|(start, name)| (start.saturating_add(self.line_count), name.clone())));
        self.line_count = self.line_count.saturating_add(module.line_count);
    }

    /// The file that holds a line, and the line's number there.
    pub fn locate(&self, line: u32) -> Option<SourcePlace> {
        let (start, name) = self.starts.iter().rfind(|&&(start, _)| start < line)?;
        Some(SourcePlace::new(name, line - start))
    }

    /// What follows the word "line" in a message: `7`, or `7 of b.ptx` in a linked module.
    pub fn describe(&self, line: u32) -> String {
        self.locate(line).map_or(line.to_string(), |place| format!("{} of {}", place.line, place.file))
    }
}
