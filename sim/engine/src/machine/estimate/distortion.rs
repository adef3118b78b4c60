//! Finds the loops whose accesses cost something else once they are shortened. A loop that goes through an array again and
//! again may then fit a cache, and one whose strides grow has other strides.

use super::trial::{State, Trial};
use crate::exec::DecodedKernel;
use crate::timing::{Counts, Plan};
use gpusim_compiler::Pc;

/// Costs are alike if they differ by no more than this part of the greater, or of the least that a request can cost.
const ALIKE: f64 = 0.2;
/// Fewer requests or sectors say too little.
const FEWEST: f64 = 64.0;

/// A trial with shortened loops, beside the start of one without.
pub struct Distortion<'a> {
    pub short: &'a Trial,
    pub start: &'a Trial,
    pub kernel: &'a DecodedKernel<'a>,
    pub plan: &'a Plan,
}

impl Distortion<'_> {
    /// The headers of the innermost shortened loops that have such accesses.
    pub fn loops(&self) -> Vec<Pc> {
        let l2_differs = self.l2_differs();
        let is_distorted = |&pc: &Pc| match [self.short, self.start].map(|trial| self.costs(trial, pc)) {
            [Some(short), Some(start)] => {
                let differs =
                    |cost: usize| (short[cost] - start[cost]).abs() > ALIKE * short[cost].max(start[cost]).max(1.0);
                differs(0) || differs(1) || l2_differs && start[1] > 0.0
            }
            _ => false,
        };
        (0..self.plan.code.len() as Pc).filter(is_distorted).filter_map(|pc| self.innermost_loop(pc)).collect()
    }

    /// The part of the instructions that are in shortened loops with loads which the start did not reach.
    pub fn unchecked_part(&self) -> f64 {
        let is_unchecked = |&pc: &Pc| {
            let is_cached = self.counts(self.short, pc).is_some_and(|counts| counts.hits + counts.misses > 0);
            is_cached && self.costs(self.short, pc).is_some() && self.costs(self.start, pc).is_none()
        };
        let loops = Vec::from_iter(
            (0..self.plan.code.len() as Pc).filter(is_unchecked).filter_map(|pc| self.innermost_loop(pc)),
        );
        let (mut unchecked, mut all) = (0.0, 0.0);
        for ((issues, weight), pc) in self.short.tally.executions.iter().zip(&self.short.loop_weights).zip(0..) {
            let is_in = loops.iter().any(|&header| self.kernel.loops.at(header, self.kernel.program).contains(pc));
            all += issues.warps as f64 * weight;
            unchecked += if is_in { issues.warps as f64 * weight } else { 0.0 };
        }
        unchecked / all.max(1.0)
    }

    fn counts(&self, trial: &Trial, pc: Pc) -> Option<Counts> {
        Some(trial.tally.traffic[self.plan.code[pc as usize].memory?.index as usize].total())
    }

    /// The transactions of a request, and its misses in the SM's own cache.
    fn costs(&self, trial: &Trial, pc: Pc) -> Option<[f64; 2]> {
        let counts = self.counts(trial, pc).filter(|counts| counts.requests as f64 >= FEWEST)?;
        Some([counts.transactions(), counts.misses].map(|cost| cost as f64 / counts.requests as f64))
    }

    /// Whether L2 lacks another part of what is asked of some buffer.
    fn l2_differs(&self) -> bool {
        (0..self.short.end.buffers.len()).any(|buffer| {
            let lacking = |from: &State, to: &State| {
                let (from, to) = (from.buffers[buffer], to.buffers[buffer]);
                let read = Some((to.read - from.read) as f64).filter(|&read| read >= FEWEST)?;
                Some((to.effort.fetched - from.effort.fetched) as f64 / read)
            };
            let parts = lacking(&self.short.start, &self.short.end).zip(lacking(&self.start.halfway, &self.start.end));
            parts.is_some_and(|(short, start)| (short - start).abs() > 2.0 * ALIKE * short.max(start).max(1.0))
        })
    }

    fn innermost_loop(&self, pc: Pc) -> Option<Pc> {
        let body = |header: Pc| self.kernel.loops.at(header, self.kernel.program);
        let around = self.short.shortened_loops.iter().copied().filter(|&header| body(header).contains(pc));
        around.min_by_key(|&header| body(header).body().count())
    }
}
