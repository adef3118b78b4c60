//! Whether two runs did as much work, where their outputs cannot tell: a baseline keeps none, and zeros added to zeros
//! change none.

use crate::report::{Argument, Report, Timing};
use serde::{Deserialize, Serialize};

use crate::render::count;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    /// Of each launch, along x, y and z.
    threads: Vec<[u64; 3]>,
    /// By global stores, atomics and bulk copies; 0 for a run with no timing.
    stored_bytes: u64,
    arguments: Vec<String>,
}

impl Extent {
    /// Where `arguments` are known to be the other run's too, they may be left empty.
    pub fn of<'a>(reports: &[Report], arguments: impl IntoIterator<Item = &'a Argument>) -> Self {
        let threads = |report: &Report| {
            std::array::from_fn(|axis| u64::from(report.grid_size[axis]) * u64::from(report.block_size[axis]))
        };
        let stored = |Timing { global, bulk, .. }: &Timing| {
            let in_bulk = bulk.as_ref().map_or(0, |bulk| bulk.store.bytes_used + bulk.reduce.bytes_used);
            global.store.bytes_used + global.atomic.bytes_used + in_bulk
        };
        Extent {
            threads: reports.iter().map(threads).collect(),
            stored_bytes: reports.iter().filter_map(|report| report.timing.as_ref()).map(stored).sum(),
            arguments: arguments.into_iter().map(|argument| argument.value.clone()).collect(),
        }
    }

    /// `None` if the same threads had the same arguments, or if others stored as much, as those of a grid-stride loop
    /// do. Threads along another axis may only be repeating one another's stores.
    pub fn difference(&self, other: &Extent, label: &str) -> Option<String> {
        let axes = |extent: &Extent| [0, 1, 2].map(|axis| extent.threads.iter().any(|threads| threads[axis] > 1));
        let stored_as_much =
            self.stored_bytes == other.stored_bytes && self.stored_bytes > 0 && axes(self) == axes(other);
        let is_same = stored_as_much || (self.threads == other.threads && self.arguments == other.arguments);
        (!is_same).then(|| format!("{}, but on {label}, {}", self.describe(), other.describe()))
    }

    fn describe(&self) -> String {
        let threads = match self.threads[..] {
            [[x, 1, 1]] => count(x),
            [[x, y, 1]] => format!("{x} x {y}"),
            [[x, y, z]] => format!("{x} x {y} x {z}"),
            _ => format!("{} launches'", self.threads.len()),
        };
        match self.stored_bytes {
            0 => format!("{threads} threads ran"),
            bytes => format!("{threads} threads stored {} bytes", count(bytes)),
        }
    }
}
