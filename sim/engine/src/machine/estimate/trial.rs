//! What was seen of one run of some blocks on some SMs.

use super::course::{Course, Mark};
use super::footprint::Footprint;
use super::neighbours::BufferLoad;
use crate::report::Bottleneck;
use crate::timing::{Tally, Usage};
use gpusim_compiler::Pc;

/// Of a unit.
#[derive(Clone, Copy, Default)]
pub struct Life {
    pub start: f64,
    pub end: f64,
    /// With its loops whole, and how many of those were left out.
    pub instructions: f64,
    pub left_out: f64,
}

impl Life {
    /// With its loops whole, about.
    pub fn cycles(&self) -> f64 {
        (self.end - self.start) * self.instructions / (self.instructions - self.left_out).max(1.0)
    }
}

/// Sums since the trial began.
#[derive(Clone)]
pub struct State {
    pub mark: Mark,
    pub usage: Usage,
    pub buffers: Vec<BufferLoad>,
}

impl State {
    /// The sectors that the SMs have asked for or sent.
    pub fn sectors(&self) -> f64 {
        self.buffers.iter().map(|buffer| buffer.requested as f64).sum()
    }
}

pub struct Trial {
    pub work: f64,
    /// It was not stopped.
    pub has_ended: bool,
    /// If it was stopped before any block ended: the mean issues of a warp, over those of one on the slowest SM.
    pub lag: Option<f64>,
    pub course: Course,
    pub start: State,
    /// The start, for a trial that was to run to its end.
    pub halfway: State,
    pub end: State,
    /// In the order in which the units started, which is the grid's.
    pub lives: Vec<Life>,
    pub tally: Tally,
    /// By buffer.
    pub footprints: Vec<Footprint>,
    /// Their headers.
    pub shortened_loops: Vec<Pc>,
    /// From [`weights`](super::loops::weights) and [`misjudged`](super::loops::misjudged).
    pub loop_weights: Vec<f64>,
    pub misjudged: Vec<Pc>,
}

impl Trial {
    /// The progress of a cycle, in its second half.
    pub fn pace(&self) -> f64 {
        let (from, to) = (self.halfway.mark, self.end.mark);
        (to.progress - from.progress) / (to.cycle - from.cycle)
    }

    /// The part of the time in which the busiest unit of the memory side worked.
    pub fn memory_load(&self) -> f64 {
        let units = [Bottleneck::L2, Bottleneck::Atomics, Bottleneck::L2Bridge, Bottleneck::Dram];
        let busy = units.iter().filter_map(|unit| self.end.usage.busy_cycles.get(unit)).copied();
        (busy.fold(0.0, f64::max) / self.end.mark.cycle).min(1.0)
    }

    /// How long its blocks would have taken had others followed them, so that the SMs never emptied.
    pub fn steady_cycles(&self) -> f64 {
        let last_start = self.lives.last().map_or(0.0, |life| life.start);
        let before = self.lives.iter().filter(|life| life.end <= last_start).max_by(|a, b| a.end.total_cmp(&b.end));
        // A block's phases go at different paces, so the pace is taken over at least one life.
        let span = before.map_or(0.0, |life| life.end - life.start).max(last_start / 16.0);
        let (from, to) = (self.course.at_cycle(last_start - span), self.course.at_cycle(last_start));
        let rest = (self.end.mark.progress - to.progress) * (to.cycle - from.cycle) / (to.progress - from.progress);
        last_start + rest.min(self.end.mark.cycle - last_start)
    }
}
