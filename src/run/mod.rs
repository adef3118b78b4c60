//! Running a workload on the simulator.

pub(crate) mod agreement;
pub(crate) mod checkpoint;
mod dump;
pub(crate) mod extent;
mod memory;
mod options;
pub(crate) mod provenance;
mod simulation;
mod verdict;

use serde::Serialize;

pub use self::dump::Dump;
pub(crate) use self::memory::Memory;
pub use self::options::RunOptions;
pub use self::simulation::Simulation;
pub use self::verdict::Unfit;
use crate::diagnostic::Diagnostic;
use crate::workload::BufferId;
use crate::{Config, Error, Report, Workload};

/// Runs every launch of a workload on a new device, and holds the outputs to what the workload expects.
///
/// A fault is an error. Outputs that are not as expected are not: they are in [`Run::differences`]. [`Simulation`] does
/// the same one launch at a time.
pub fn run(workload: &Workload, config: &Config, options: &RunOptions) -> Result<Run, Error> {
    Simulation::new(workload, config, options)?.finish()
}

/// What a workload's launches did, and what they left in memory. The memory is not serialised.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Run {
    /// One for each launch.
    pub reports: Vec<Report>,
    /// The buffers that the workload expects something of.
    pub checked_buffers: Vec<String>,
    /// How the buffers differ from what is expected.
    pub differences: Vec<Diagnostic>,
    /// Why the run can bear no verdict, if it cannot.
    pub unfit: Option<Unfit>,
    /// The last launch computed no outputs.
    #[serde(skip)]
    pub(crate) is_estimate: bool,
    #[serde(skip)]
    pub(crate) memory: Memory,
}

impl Run {
    /// One of the workload's buffers, as the last launch left it. An estimated launch leaves it as it was.
    pub fn contents(&self, id: BufferId) -> &[u8] {
        self.memory.contents(id)
    }

    /// How much work it did.
    pub(crate) fn extent(&self) -> extent::Extent {
        let made_from = self.reports.iter().flat_map(|report| &report.made_from);
        let extent = extent::Extent::of(&self.reports, made_from.flat_map(|made_from| &made_from.arguments));
        if self.is_estimate { extent.estimated(&self.reports) } else { extent }
    }

    /// The lines that the kernels printed, sorted, since warps print in any order.
    pub(crate) fn printed_lines(&self) -> Vec<&str> {
        let mut lines = Vec::from_iter(self.reports.iter().flat_map(|report| report.printed.lines()));
        lines.sort_unstable();
        lines
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run")
            .field("reports", &self.reports)
            .field("differences", &self.differences)
            .finish_non_exhaustive()
    }
}
