//! Register pressure along a block while its instructions are moved to the end one by one.

use std::ops::Range;

use super::values::Values;

/// By class of register.
pub type Counts = [i32; 4];

/// Below any real count, whatever is added to it.
const SCHEDULED: Counts = [i32::MIN / 2; 4];

pub struct Pressure<'a> {
    /// In use after each instruction, if all that are not yet scheduled keep their order.
    after: &'a mut [Counts],
    /// The most that scheduling each instruction now adds to the pressure on those that it passes.
    pub growth: Vec<Counts>,
    values: &'a Values,
    /// By value: it leaves the block, or an instruction that is scheduled reads it.
    is_live: Vec<bool>,
}

impl<'a> Pressure<'a> {
    pub fn new(values: &'a Values, after: &'a mut [Counts]) -> Self {
        let is_live = values.outlives_block.clone();
        let growth_of = |place: usize| {
            let mut growth = Counts::default();
            let read = values.read_by[place].iter().filter(|&&value| !is_live[value]);
            read.for_each(|&value| growth[values.classes[value] as usize] += 1);
            let written = values.written_by[place].iter().filter(|&&value| values.is_needed(value));
            written.for_each(|&value| growth[values.classes[value] as usize] -= 1);
            growth
        };
        Pressure { growth: (0..after.len()).map(growth_of).collect(), after, values, is_live }
    }

    pub fn general_peak(&self, points: Range<usize>) -> i32 {
        self.after[points].iter().map(|counts| counts[0]).max().unwrap_or(0)
    }

    /// The one with the lowest `key`, of `last` and of the `places` that can move behind it within the budget. They
    /// are in falling order.
    pub fn best_that_fits<K: Ord>(
        &self,
        places: &[usize],
        last: usize,
        budget: Counts,
        key: impl Fn(usize) -> K,
    ) -> usize {
        let (mut best, mut lowest, mut peak, mut passed) = (last, key(last), self.after[last], last);
        for &place in places {
            let (growth, own) = (self.growth[place], key(place));
            let fits = |peak: &Counts| {
                (0..peak.len()).all(|class| growth[class] <= 0 || peak[class] + growth[class] <= budget[class])
            };
            // The peak only rises, so there is no need to bring it up to date for what is already too dear.
            if own >= lowest || !fits(&peak) {
                continue;
            }
            for after in &self.after[place + 1..std::mem::replace(&mut passed, place + 1)] {
                peak = std::array::from_fn(|class| peak[class].max(after[class]));
            }
            if fits(&peak) {
                (best, lowest) = (place, own);
            }
        }
        best
    }

    /// Moves the instruction at `place` behind `last`, the latest that is not yet scheduled.
    pub fn sink(&mut self, place: usize, last: usize) {
        let values = self.values;
        let mut add = |value: usize, from: usize, count: i32| {
            self.after[from..=last].iter_mut().for_each(|counts| counts[values.classes[value] as usize] += count);
        };
        values.written_by[place]
            .iter()
            .filter(|&&value| values.is_needed(value))
            .for_each(|&value| add(value, place, -1));
        for &value in &values.read_by[place] {
            if !std::mem::replace(&mut self.is_live[value], true) {
                let readers = &values.readers[value];
                add(value, readers[readers.len() - 1], 1);
                readers.iter().for_each(|&reader| self.growth[reader][values.classes[value] as usize] -= 1);
            }
        }
        self.after[place] = SCHEDULED;
    }
}
