//! From trials whose long loops were shortened to the same blocks with their loops whole.

use std::collections::BTreeSet;

use super::trial::Trial;
use crate::exec::{Brevity, DecodedKernel, Shortened};
use crate::timing::Tally;
use gpusim_compiler::Pc;

/// The longer trial must have run this many times the instructions of the shorter, for their difference to mean anything.
const LEAST_GROWTH: f64 = 1.2;

/// Of a trial with shortened loops.
#[derive(Clone, Copy)]
pub enum Form {
    Shorter,
    Longer,
}

impl Form {
    /// The longer form runs about this part of each loop. The fewest turns differ by more than what a loop is rounded to.
    pub fn brevity(self, part: f64, whole: &BTreeSet<Pc>) -> Brevity {
        match self {
            Form::Shorter => Brevity { part: part / 2.0, fewest_turns: 12, whole: whole.clone() },
            Form::Longer => Brevity { part, fewest_turns: 40, whole: whole.clone() },
        }
    }
}

/// For each instruction, its issues with whole loops over those that it had.
pub fn weights(shortened: &Shortened, tally: &Tally, kernel: &DecodedKernel) -> Vec<f64> {
    let issues = Vec::from_iter(tally.executions.iter().map(|issues| issues.warps as f64));
    let mut weights = vec![1.0; issues.len()];
    for (&header, &turns) in &shortened.left_out_turns {
        let weight = 1.0 + turns as f64 / issues[header as usize].max(1.0);
        kernel.loops.at(header, kernel.program).body().for_each(|pc| weights[pc as usize] *= weight);
    }
    weights
}

/// The loops that were shortened and should not have been: their turns differ, or they run code outside their bodies.
pub fn misjudged(shortened: &Shortened, tally: &Tally, kernel: &DecodedKernel) -> Vec<Pc> {
    let issues = Vec::from_iter(tally.executions.iter());
    let has_called = |pc: Pc| {
        let emitted = &kernel.program.code[pc as usize];
        let is_entered = |&target: &Pc| issues[target as usize].warps > 0;
        emitted.instr.op.is_call() && issues[pc as usize].warps > 0 && emitted.targets.iter().all(is_entered)
    };
    let is_misjudged = |header: &Pc| {
        shortened.unsteady.contains(header) || kernel.loops.at(*header, kernel.program).body().any(has_called)
    };
    shortened.left_out_turns.keys().copied().filter(is_misjudged).collect()
}

impl Trial {
    /// The instructions that it ran, and those that it would have with whole loops.
    fn instructions(&self) -> (f64, f64) {
        let issues = self.tally.executions.iter().map(|issues| issues.warps as f64).zip(&self.loop_weights);
        issues.fold((0.0, 0.0), |(ran, whole), (issues, weight)| (ran + issues, whole + issues * weight))
    }

    /// How many times as much it would have done with whole loops.
    pub fn shortness(&self) -> f64 {
        let (ran, whole) = self.instructions();
        whole / ran.max(1.0)
    }

    /// Code in a loop that only its first or last turns run is no more frequent in this trial than in a shorter one, and
    /// would not be in whole loops.
    pub fn refine_weights(&mut self, shorter: &Trial) {
        let issues = self.tally.executions.iter().zip(shorter.tally.executions.iter());
        let weights = self.loop_weights.iter_mut().zip(&shorter.loop_weights);
        for ((weight, &shorter_weight), (own, fewer)) in weights.zip(issues) {
            if shorter_weight > *weight && own.warps > 0 {
                let growth = 1.0 - fewer.warps as f64 / own.warps as f64;
                *weight = 1.0 + (*weight - 1.0) * growth.max(0.0) / (1.0 - *weight / shorter_weight);
            }
        }
    }

    /// Whole loops lie so many times further beyond this trial than it lies beyond a shorter one.
    pub fn reach_beyond(&self, shorter: &Trial) -> Option<f64> {
        let ((ran, whole), (fewer, _)) = (self.instructions(), shorter.instructions());
        (ran >= LEAST_GROWTH * fewer).then(|| (whole - ran) / (ran - fewer))
    }
}
