//! What keeps a warp from issuing. The model takes the latest of a warp's waits, and a profile reads their reasons.

use crate::memory::Cycle;
use crate::report::Stall;

#[derive(Clone, Copy)]
pub struct Wait {
    pub until: Cycle,
    pub reason: Stall,
}

impl Wait {
    pub const NONE: Wait = Wait::new(Cycle(0), Stall::Dependency);

    #[inline(always)]
    pub const fn new(until: Cycle, reason: Stall) -> Self {
        Wait { until, reason }
    }

    /// When all of them are over.
    #[inline(always)]
    pub fn end_of<const N: usize>(waits: [Wait; N]) -> Cycle {
        waits.iter().fold(Cycle(0), |end, wait| end.max(wait.until))
    }
}
