//! The chip's work as time passes, in a bounded number of intervals.

use crate::memory::{Cycle, MemorySide};
use crate::report::views::Interval;
use crate::timing::SmClock;
use gpusim_arch::config::Config;

const MAX_INTERVALS: usize = 256;

/// Sums since the launch began.
#[derive(Clone, Copy, Default)]
struct Moment {
    at: Cycle,
    issue_cycles: u64,
    l2_bytes: u64,
    dram_bytes: u64,
    resident_warps: usize,
}

#[derive(Default)]
pub struct History {
    moments: Vec<Moment>,
    /// The least cycles between them, which grows with the launch.
    spacing: u64,
}

impl History {
    /// At the end of a window.
    pub fn note(&mut self, at: Cycle, clocks: &[SmClock], memory: &MemorySide) {
        if self.moments.last().is_some_and(|last| at.0 < last.at.0 + self.spacing) {
            return;
        }
        self.push(at, clocks, memory);
        if self.moments.len() == MAX_INTERVALS {
            self.moments = self.moments.iter().copied().skip(1).step_by(2).collect();
            self.spacing = at.0 / self.moments.len() as u64;
        }
    }

    fn push(&mut self, at: Cycle, clocks: &[SmClock], memory: &MemorySide) {
        let (l2_bytes, dram_bytes) = memory.moved().l2_and_dram_bytes();
        self.moments.push(Moment {
            at,
            issue_cycles: clocks.iter().map(|sm| sm.activity.issue_cycles).sum(),
            l2_bytes,
            dram_bytes,
            resident_warps: clocks.iter().map(SmClock::resident_warps).sum(),
        });
    }

    pub fn finish(mut self, end: Cycle, clocks: &[SmClock], memory: &MemorySide, config: &Config) -> Vec<Interval> {
        self.moments.retain(|moment| moment.at < end);
        self.moments.insert(0, Moment::default());
        self.push(end, clocks, memory);
        let interval = |pair: &[Moment]| {
            let (from, to) = (pair[0], pair[1]);
            let slots = (to.at.0 - from.at.0) as f64 * f64::from(config.sms * config.issue.schedulers);
            Interval {
                cycles: from.at.0..to.at.0,
                issue_percent: f64::min(100.0 * (to.issue_cycles - from.issue_cycles) as f64 / slots, 100.0),
                occupancy_percent: 100.0 * to.resident_warps as f64
                    / f64::from(config.sms * config.limits.warps_per_sm),
                l2_bytes: to.l2_bytes - from.l2_bytes,
                dram_bytes: to.dram_bytes - from.dram_bytes,
            }
        };
        self.moments.windows(2).map(interval).collect()
    }
}
