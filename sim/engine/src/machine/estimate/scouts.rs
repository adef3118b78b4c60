//! A few blocks, each alone on an SM, that show how much work a launch is and whether its ends are unlike the rest.

use super::bench::{Bench, Setup, Stop};
use super::loops::Form;
use super::neighbours::Neighbours;
use super::share::Chip;
use super::trial::{Life, Trial};
use crate::exec::Storage;
use crate::machine::launch_loop::Halt;
use crate::machine::picks::{Picks, Queue};
use crate::memory::MemorySide;

/// Scouts are sent in ever larger groups, until they have done this part of the budget or are this many.
const BUDGET_PART: f64 = 1.0 / 16.0;
const MOST_SCOUTS: u64 = 64;
/// A unit with so many times the instructions of any other is a straggler.
const STRAGGLING: f64 = 1.5;

pub struct Scouted {
    /// Of a unit, on average, and of one whose loops are as short as they can be made.
    pub work: f64,
    pub least_work: f64,
    /// The grid's first unit and its last.
    ends: [Life; 2],
}

impl Scouted {
    pub fn send(bench: &mut Bench, chip: &Chip, budget: f64) -> Result<Self, Halt> {
        let config = bench.run.kernel.config;
        let mut send = |queue, units: u64, part_of_loops: f64| {
            let setup = Setup { queue, units, sms: chip.sms_for(units), config, stop: Stop::End };
            let memory = |storage: &Storage| Neighbours::present(MemorySide::new(config), storage);
            bench.time_briefly(setup, memory, part_of_loops, Form::Shorter)
        };
        let ends_of = |trial: &Trial| [trial.lives[0], trial.lives[trial.lives.len() - 1]];
        let mut trials = vec![send(Queue::Ends(chip.units - 1), chip.units.min(2), 0.0)?];
        let mut ends = ends_of(&trials[0]);
        // The ends stand for the rest only where they agree and more scouts would be dear, or in a tiny grid.
        let [fewer, more] = [f64::min, f64::max].map(|of| of(ends[0].instructions, ends[1].instructions));
        trials.retain(|ends| chip.units < 4 || ends.work > budget && more < STRAGGLING * fewer);
        let sum = |trials: &[Trial], of: fn(&Trial) -> f64| trials.iter().map(of).sum::<f64>();
        let units = |trials: &[Trial]| sum(trials, |trial| trial.lives.len() as f64);
        while sum(&trials, |trial| trial.work) < BUDGET_PART * budget
            && (units(&trials) as u64) < MOST_SCOUTS.min(chip.units / 4)
        {
            let more = (3 * units(&trials) as u64).clamp(2, chip.units / 2);
            trials.push(send(Queue::Picked(Picks::spread(chip.units, more)), more, 0.0)?);
        }
        // The time of a straggler matters, so it runs more of its loops.
        let usual = trials.iter().flat_map(|trial| &trial.lives).map(|life| life.instructions).fold(0.0, f64::max);
        if more > STRAGGLING * usual && ends.iter().any(|end| end.left_out > 0.0) {
            ends = ends_of(&send(Queue::Ends(chip.units - 1), 2, budget / more)?);
        }
        let mean = |of| sum(&trials, of) / units(&trials);
        Ok(Scouted { work: mean(|trial| trial.work * trial.shortness()), least_work: mean(|trial| trial.work), ends })
    }

    /// The launch's cycles, given those that the share's units foretell, and by how many that may be wrong. A straggler at
    /// the start runs beside the others, more slowly than alone, and one at the end runs on after them.
    pub fn with_stragglers(&self, cycles: f64, others: &[Life]) -> (f64, f64) {
        let usual = others.iter().map(|life| life.instructions).fold(0.0, f64::max);
        let [first, last] = self.ends.map(|end| {
            if end.instructions > STRAGGLING * usual { end.cycles() * (1.0 - usual / end.instructions) } else { 0.0 }
        });
        let mean_life = others.iter().map(Life::cycles).sum::<f64>() / others.len() as f64;
        ((cycles + last).max(first), first.min(cycles) + last.min(mean_life) + last / 4.0)
    }
}
