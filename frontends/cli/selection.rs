//! What a `--print` asks for: `BUFFER[:TYPE][:FROM..TO]`.

use std::ops::Range;

use gpusim::Ptx;
use gpusim::plan::{BufferId, Element, Plan, parse_count};

pub struct Selection {
    pub buffer: BufferId,
    /// The type that the bytes are shown as.
    pub element: Element,
    pub range: Option<Range<u64>>,
}

impl Selection {
    pub fn parse(text: &str, plan: &mut Plan, ptx: &Ptx) -> Result<Self, String> {
        let (rest, range) = split_last(text, |range| range.split_once(".."));
        let (name, element) = split_last(rest, |element| element.parse::<Element>().ok());
        let buffer = match name.parse::<usize>() {
            Ok(index) => plan
                .launches
                .last()
                .and_then(|launch| *launch.argument_buffers.get(index)?)
                .ok_or_else(|| format!("argument {index} is not a buffer (arguments count from 0)"))?,
            Err(_) => plan.find(name, ptx)?,
        };
        let array = &plan.buffer(buffer).array;
        let element = element.unwrap_or(array.number_type());
        let Some((from, to)) = range else { return Ok(Selection { buffer, element, range: None }) };
        let length = array.bytes() / element.bytes() as u64;
        let bound = |text: &str, default| if text.is_empty() { Ok(default) } else { parse_count(text) };
        let range = bound(from, 0)?..bound(to, length)?;
        if range.start > range.end || range.end > length {
            return Err(format!("the buffer's elements are 0..{length}"));
        }
        Ok(Selection { buffer, element, range: Some(range) })
    }
}

/// Takes off what follows the last colon, if `read` accepts it. A C++ name has colons of its own.
fn split_last<'a, T>(text: &'a str, read: impl Fn(&'a str) -> Option<T>) -> (&'a str, Option<T>) {
    let split = text.rsplit_once(':').and_then(|(rest, last)| Some((rest, Some(read(last)?))));
    split.unwrap_or((text, None))
}
