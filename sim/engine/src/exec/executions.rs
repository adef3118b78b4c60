//! How often each instruction was issued, and for how many lanes.

use std::ops::Range;

use super::survey::Survey;
use gpusim_compiler::Pc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Issues {
    pub warps: u64,
    pub lanes: u64,
}

impl Issues {
    #[inline(always)]
    fn add(&mut self, warps: u64, lanes: u64) {
        (self.warps, self.lanes) = (self.warps.wrapping_add(warps), self.lanes.wrapping_add(lanes));
    }
}

/// A count for `weight` times as much work.
pub fn scaled(count: u64, weight: f64) -> u64 {
    (count as f64 * weight).round() as u64
}

pub struct Executions {
    /// Each count's difference from the one before, so that a run of instructions costs no more than one.
    steps: Box<[Issues]>,
    /// For a profile, or to count lanes: by instruction, the lanes that passed its guard, if it is predicated.
    pub guarded_lanes: Vec<u64>,
    /// Kept only for a launch that asks for one.
    pub survey: Option<Survey>,
}

impl Executions {
    pub fn new(instructions: usize) -> Self {
        Executions { steps: vec![Issues::default(); instructions + 1].into(), guarded_lanes: Vec::new(), survey: None }
    }

    /// One warp has issued these, for so many lanes.
    #[inline(always)]
    pub fn count(&mut self, instructions: Range<Pc>, lanes: u32) {
        self.steps[instructions.start as usize].add(1, lanes.into());
        self.steps[instructions.end as usize].add(u64::MAX, u64::from(lanes).wrapping_neg());
    }

    /// An instruction that is suspended counts only when it runs again.
    pub fn take_back(&mut self, pc: Pc, lanes: u32, guarded_lanes: u32) {
        self.steps[pc as usize].add(u64::MAX, u64::from(lanes).wrapping_neg());
        self.steps[pc as usize + 1].add(1, lanes.into());
        self.guarded_lanes.get_mut(pc as usize).into_iter().for_each(|passed| *passed -= u64::from(guarded_lanes));
    }

    pub fn add(&mut self, other: &Executions) {
        self.steps.iter_mut().zip(&other.steps).for_each(|(own, other)| own.add(other.warps, other.lanes));
        self.guarded_lanes.resize(self.guarded_lanes.len().max(other.guarded_lanes.len()), 0);
        self.guarded_lanes.iter_mut().zip(&other.guarded_lanes).for_each(|(own, other)| *own += other);
    }

    /// By a weight for each instruction.
    pub fn scale(&mut self, weights: &[f64]) {
        let mut before = Issues::default();
        let all = Vec::from_iter(self.iter().zip(weights.iter().copied()).chain([(before, 0.0)]));
        for (place, (issues, weight)) in all.into_iter().enumerate() {
            let (warps, lanes) = (scaled(issues.warps, weight), scaled(issues.lanes, weight));
            self.steps[place] =
                Issues { warps: warps.wrapping_sub(before.warps), lanes: lanes.wrapping_sub(before.lanes) };
            before = Issues { warps, lanes };
        }
        self.guarded_lanes.iter_mut().zip(weights).for_each(|(lanes, &weight)| *lanes = scaled(*lanes, weight));
    }

    /// In the order of the code.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Issues> {
        let mut sum = Issues::default();
        self.steps[..self.steps.len() - 1].iter().map(move |step| {
            sum.add(step.warps, step.lanes);
            sum
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_runs_add_up() {
        let (mut first, mut second) = (Executions::new(4), Executions::new(4));
        first.count(0..3, 32);
        first.count(2..2, 7);
        second.count(2..4, 5);
        first.add(&second);
        let counts: Vec<_> = first.iter().map(|issues| (issues.warps, issues.lanes)).collect();
        assert_eq!(counts, [(1, 32), (1, 32), (2, 37), (1, 5)]);
    }
}
