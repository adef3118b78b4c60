//! How to run a launch.

use std::sync::Arc;

use crate::progress::Progress;
use crate::report::Report;
use crate::trace::Sink;
use crate::what_if::WhatIf;

/// The instructions after which one warp is taken never to end: minutes of simulation, and seconds of a card's time.
pub const DEFAULT_WARP_LIMIT: u64 = 250_000_000;

/// The warp instructions that an estimate is planned for: a second or so of simulation.
pub const DEFAULT_ESTIMATE_BUDGET: u64 = 5_000_000;

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Compute outputs only, with no timing or traffic.
    pub functional: bool,
    /// Leave waves of blocks untimed where timed ones can stand for them.
    pub sample: bool,
    /// Time only a share of a large grid, of about so many warp instructions, and leave memory as it was.
    pub estimate: Option<u64>,
    /// Try the launch with no timing first, and leave it at that if it does as much work as this. Needs `counts_lanes`.
    pub untimed_if: Option<Likeness>,
    /// Count the lanes of all accesses.
    pub counts_lanes: bool,
    /// In a functional launch, count the lanes of each line's accesses.
    pub survey: bool,
    /// Keep stalls and traffic by instruction. Every block is then timed.
    pub profile: bool,
    /// Needs a profile.
    pub timeline: Option<TimelineRequest>,
    pub what_if: Vec<WhatIf>,
    /// Where a timed launch writes what every warp does.
    pub trace: Option<Arc<dyn Sink>>,
    /// Host threads. Every count gives the same results.
    pub threads: usize,
    /// On the warp instructions of the whole launch.
    pub instruction_limit: u64,
    /// On the instructions of any one warp.
    pub warp_limit: Option<u64>,
    /// An access that faults reads zero or is dropped, with a warning.
    pub keep_going: bool,
    /// Also look for races and reads of uninitialised memory, and fault on the first.
    pub check: bool,
    /// A CUDA program made the launch, so `%envreg` registers have CUDA's meanings and not OpenCL's.
    pub is_from_cuda: bool,
    /// Kept up to date while the kernel runs, for another thread to watch or to cancel the launch by.
    pub progress: Option<Arc<Progress>>,
}

impl RunOptions {
    /// Limits the whole launch, in place of each warp.
    pub fn with_instruction_limit(self, instruction_limit: u64) -> Self {
        RunOptions { instruction_limit, warp_limit: None, ..self }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.is_cancelled())
    }

    /// Whether each lane's address must be looked at.
    pub(crate) fn needs_lanes(&self) -> bool {
        self.profile || self.what_if.iter().any(|own| matches!(own, WhatIf::IdealAccesses(_) | WhatIf::Staged(_)))
    }

    /// The block before which a timed launch ends, if not all of the grid is wanted.
    pub(crate) fn first_blocks(&self) -> Option<u64> {
        self.what_if.iter().find_map(|own| if let &WhatIf::FirstBlocks(blocks) = own { Some(blocks) } else { None })
    }
}

/// How much work a launch did, by what a run with no timing can count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likeness {
    pub warp_instructions: u64,
    accessing_lanes: u64,
    /// Another launch is like it if they differ by no more than this share.
    margin: f64,
}

impl Likeness {
    pub fn of(report: &Report) -> Self {
        let accessing_lanes = report.accessing_lanes.unwrap_or(0);
        Likeness { warp_instructions: report.warp_instructions, accessing_lanes, margin: 0.0 }
    }

    pub fn within(self, margin: f64) -> Self {
        Likeness { margin, ..self }
    }

    pub fn admits(&self, report: &Report) -> bool {
        let other = Likeness::of(report);
        [(self.warp_instructions, other.warp_instructions), (self.accessing_lanes, other.accessing_lanes)]
            .into_iter()
            .all(|(own, other)| own.abs_diff(other) as f64 <= self.margin * own as f64)
    }
}

#[derive(Clone, Debug)]
pub struct TimelineRequest {
    pub sms: Vec<u32>,
    /// Of all those SMs together.
    pub max_spans: usize,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            functional: false,
            sample: false,
            estimate: None,
            untimed_if: None,
            counts_lanes: false,
            survey: false,
            profile: false,
            timeline: None,
            what_if: Vec::new(),
            trace: None,
            threads: 1,
            instruction_limit: u64::MAX,
            warp_limit: Some(DEFAULT_WARP_LIMIT),
            keep_going: false,
            check: false,
            is_from_cuda: false,
            progress: None,
        }
    }
}
