//! How to run a launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::trace::Sink;

/// The instructions after which one warp is taken never to end: minutes of simulation, and seconds of a card's time.
pub const DEFAULT_WARP_LIMIT: u64 = 250_000_000;

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Compute outputs only, with no timing or traffic.
    pub functional: bool,
    /// Leave waves of blocks untimed where timed ones can stand for them.
    pub sample: bool,
    /// In a functional launch, count the lanes of each line's accesses.
    pub survey: bool,
    /// Keep stalls and traffic by instruction. Every block is then timed.
    pub profile: bool,
    /// Needs a profile.
    pub timeline: Option<TimelineRequest>,
    pub what_if: Option<WhatIf>,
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
        self.profile || matches!(self.what_if, Some(WhatIf::IdealAccesses(_)))
    }
}

#[derive(Clone, Debug)]
pub struct TimelineRequest {
    pub sms: Vec<u32>,
    /// Of all those SMs together.
    pub max_spans: usize,
}

/// A change to the timing alone, which stands for a change to the source. Instructions are places in a profile's list.
#[derive(Clone, Debug)]
pub enum WhatIf {
    /// These instructions coalesce, and have no bank conflicts.
    IdealAccesses(Vec<u32>),
    /// This share of each instruction's issues takes no slot or pipe, as if its lanes had joined other warps.
    PackedLanes(Vec<f64>),
    /// A block takes this many fewer bytes of shared memory.
    LessShared(u64),
    /// Only these blocks run, so the outputs are incomplete.
    FirstBlocks(u64),
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            functional: false,
            sample: false,
            survey: false,
            profile: false,
            timeline: None,
            what_if: None,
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

/// What another thread can see of a running launch, and how it can end one.
#[derive(Debug, Default)]
pub struct Progress {
    /// The blocks that have ended.
    pub finished_blocks: AtomicU64,
    /// The instructions that have been executed, once per warp.
    pub warp_instructions: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress {
    /// Ends the running launch within one window, and every later launch that is given this before it starts. Memory keeps
    /// what the launch has written so far, and the device stays usable.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`Progress::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
