//! A few blocks, each alone on an SM, that show how much work a launch is and whether its ends are unlike the rest.

use super::neighbours::Neighbours;
use super::share::Chip;
use super::trial::{Bench, Life, Stop};
use crate::machine::launch_loop::Halt;
use crate::machine::picks::{Picks, Queue};
use crate::memory::MemorySide;

/// Scouts are sent in ever larger groups, until they have done this part of the budget or are this many.
const BUDGET_PART: f64 = 1.0 / 16.0;
const MOST_SCOUTS: u64 = 64;
/// A unit with so many times the instructions of any other is a straggler.
const STRAGGLING: f64 = 1.5;

pub struct Scouted {
    /// Of a unit, on average.
    pub work: f64,
    /// The grid's first unit and its last.
    ends: [Life; 2],
}

impl Scouted {
    pub fn send(bench: &mut Bench, chip: &Chip, budget: f64) -> Result<Self, Halt> {
        let config = bench.run.kernel.config;
        let mut send = |queue, units: u64| {
            let mut memory = Neighbours::present(MemorySide::new(config), bench.run.storage);
            bench.time(queue, (units, chip.sms_for(units)), config, &mut memory, Stop::AtEnd)
        };
        let first = send(Queue::Ends(chip.units - 1), 2)?;
        let ends = [first.lives[0], first.lives[1]];
        // The ends stand for the rest only where they agree, and more scouts would be dear.
        let [fewer, more] = [f64::min, f64::max].map(|of| of(ends[0].instructions, ends[1].instructions));
        let (mut work, mut units) =
            if first.work > budget && more < STRAGGLING * fewer { (first.work, 2) } else { (0.0, 0) };
        while work < BUDGET_PART * budget && units < MOST_SCOUTS.min(chip.units / 4) {
            let more = (3 * units).clamp(2, chip.units / 2);
            (work, units) = (work + send(Queue::Picked(Picks::spread(chip.units, more)), more)?.work, units + more);
        }
        Ok(Scouted { work: work / units as f64, ends })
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
