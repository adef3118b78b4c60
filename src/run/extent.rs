//! Whether two runs did as much work, where their outputs cannot tell: a baseline keeps none, an estimate computes
//! none, and zeros added to zeros change none.

use crate::report::{Argument, Report, Timing};
use serde::{Deserialize, Serialize};

use crate::render::count;

/// Estimates of the same count may differ by this share.
const ESTIMATES_ALIKE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    /// Of each launch, along x, y and z.
    threads: Vec<[u64; 3]>,
    /// By global stores, atomics and bulk copies; 0 for a run with no timing.
    stored_bytes: u64,
    arguments: Vec<String>,
    /// By global loads and bulk copies, for an estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    loaded_bytes: Option<u64>,
}

impl Extent {
    /// Where `arguments` are known to be the other run's too, they may be left empty.
    pub fn of<'a>(reports: &[Report], arguments: impl IntoIterator<Item = &'a Argument>) -> Self {
        let threads = |report: &Report| {
            std::array::from_fn(|axis| u64::from(report.grid_size[axis]) * u64::from(report.block_size[axis]))
        };
        Extent {
            threads: reports.iter().map(threads).collect(),
            stored_bytes: reports.iter().filter_map(|report| report.timing.as_ref()).map(Timing::stored_bytes).sum(),
            arguments: arguments.into_iter().map(|argument| argument.value.clone()).collect(),
            loaded_bytes: None,
        }
    }

    /// For the same reports, which are estimates. Those have no outputs to go by, so loading as much counts too, as the
    /// grids of a reduction do.
    pub fn estimated(self, reports: &[Report]) -> Self {
        let loaded = |Timing { global, bulk, .. }: &Timing| {
            global.load.bytes_used + bulk.as_ref().map_or(0, |bulk| bulk.load.bytes_used)
        };
        Extent { loaded_bytes: Some(reports.iter().flat_map(|report| &report.timing).map(loaded).sum()), ..self }
    }

    /// [`Extent::difference`], with why the outputs cannot tell.
    pub fn doubt(&self, other: &Extent, label: &str) -> Option<String> {
        let why = if self.loaded_bytes.is_some() { "an estimate has no outputs" } else { "no buffer changed" };
        self.difference(other, label).map(|how| format!("{why}, and {how}"))
    }

    /// `None` if the same threads had the same arguments, or if others stored as much, as those of a grid-stride loop
    /// do. Threads along another axis may only be repeating one another's stores.
    pub fn difference(&self, other: &Extent, label: &str) -> Option<String> {
        let axes = |extent: &Extent| [0, 1, 2].map(|axis| extent.threads.iter().any(|threads| threads[axis] > 1));
        let loaded = self.loaded_bytes.zip(other.loaded_bytes);
        let margin = if loaded.is_some() { ESTIMATES_ALIKE } else { 0.0 };
        let are_alike = |(own, other): (u64, u64)| own > 0 && own.abs_diff(other) as f64 <= margin * own as f64;
        let moved_as_much = are_alike((self.stored_bytes, other.stored_bytes)) || loaded.is_some_and(are_alike);
        let is_same = (moved_as_much && axes(self) == axes(other))
            || (self.threads == other.threads && self.arguments == other.arguments);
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
