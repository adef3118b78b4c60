//! A buffer's elements.

use std::ops::Range;

use super::{count, table};
use crate::workload::Selection;

const PER_LINE: usize = 8;
/// A longer buffer shows its two ends, unless a range is asked for.
const MOST_SHOWN: u64 = 64;

/// The selected elements of a buffer whose bytes are `memory`, eight to a line. With no range, a long buffer shows its
/// two ends.
pub fn buffer(name: &str, memory: &[u8], Selection { element, range, .. }: Selection) -> String {
    let length = (memory.len() / element.bytes()) as u64;
    let lines = |range: Range<u64>| {
        range.clone().step_by(PER_LINE).map(move |first| {
            let values =
                (first..range.end).take(PER_LINE).map(|i| element.show(&memory[i as usize * element.bytes()..]));
            std::iter::once(format!("  [{first}]")).chain(values).collect::<Vec<_>>()
        })
    };
    let rows: Vec<_> = match range {
        None if length > MOST_SHOWN => {
            let tail = (length - MOST_SHOWN / 4).next_multiple_of(PER_LINE as u64)..length;
            lines(0..MOST_SHOWN / 2).chain([vec!["...".into()]]).chain(lines(tail)).collect()
        }
        None => lines(0..length).collect(),
        Some(range) => lines(range.start..range.end.min(length)).collect(),
    };
    format!("{name}: {} x {element}\n{}", count(length), table(&rows, &">".repeat(PER_LINE + 1)))
}
