//! A part of a buffer to show.

use std::ops::Range;

use super::invalid;
use super::{BufferId, Element, Workload, parse_count};
use crate::diagnostic::Diagnostic;

/// Some elements of a buffer, and the type that they are shown as.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The buffer.
    pub buffer: BufferId,
    /// The type that the bytes are shown as.
    pub element: Element,
    /// The indices of the elements, where some were asked for.
    pub range: Option<Range<u64>>,
}

impl Workload {
    /// Reads `BUFFER[:TYPE][:FROM..TO]`. `BUFFER` is a name, or the index of an argument of the last launch. A module
    /// variable that it names joins the workload's buffers, so call this before the run.
    pub fn select(&mut self, text: &str) -> Result<Selection, Diagnostic> {
        let (rest, range) = split_last(text, |range| range.split_once(".."));
        let (name, element) = split_last(rest, |element| element.parse::<Element>().ok());
        let buffer = match name.parse::<usize>() {
            Ok(index) => self
                .launches
                .last()
                .and_then(|launch| *launch.argument_buffers.get(index)?)
                .ok_or_else(|| invalid(format!("argument {index} is not a buffer (arguments count from 0)")))?,
            Err(_) => self.find(name)?,
        };
        let array = &self.buffer(buffer).array;
        let element = element.unwrap_or(array.number_type());
        let Some((from, to)) = range else { return Ok(Selection { buffer, element, range: None }) };
        let length = array.bytes() / element.bytes() as u64;
        let bound = |text: &str, default| if text.is_empty() { Ok(default) } else { parse_count(text) };
        let range = bound(from, 0)?..bound(to, length)?;
        if range.start > range.end || range.end > length {
            return Err(invalid(format!("the buffer's elements are 0..{length}")));
        }
        Ok(Selection { buffer, element, range: Some(range) })
    }
}

/// Takes off what follows the last colon, if `read` accepts it. A C++ name has colons of its own.
fn split_last<'a, T>(text: &'a str, read: impl Fn(&'a str) -> Option<T>) -> (&'a str, Option<T>) {
    let split = text.rsplit_once(':').and_then(|(rest, last)| Some((rest, Some(read(last)?))));
    split.unwrap_or((text, None))
}
