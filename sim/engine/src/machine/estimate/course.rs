//! How far a run had come at each moment.

use crate::memory::Moved;

/// Marks lie at least this share of the time apart, so that a long run has few.
const SPACING: f64 = 0.002;

#[derive(Clone, Copy)]
pub struct Mark {
    pub cycle: f64,
    /// The cycles that schedulers and tensor cores have been busy for, summed.
    pub progress: f64,
    pub moved: Moved,
}

impl Mark {
    fn towards(self, later: Mark, share: f64) -> Mark {
        let between = |from: f64, to: f64| from + (to - from) * share;
        Mark {
            cycle: between(self.cycle, later.cycle),
            progress: between(self.progress, later.progress),
            moved: self.moved.combine(later.moved, between),
        }
    }
}

/// In the order of time, from the start of the run.
pub struct Course(Vec<Mark>);

impl Course {
    pub fn new(moved: Moved) -> Self {
        Course(vec![Mark { cycle: 0.0, progress: 0.0, moved }])
    }

    /// The latest mark is always kept.
    pub fn note(&mut self, mark: Mark) {
        if let [.., before, last] = self.0[..]
            && last.cycle < before.cycle * (1.0 + SPACING)
        {
            self.0.pop();
        }
        self.0.push(mark);
    }

    pub fn at_progress(&self, progress: f64) -> Mark {
        self.at(progress, |mark| mark.progress)
    }

    pub fn at_cycle(&self, cycle: f64) -> Mark {
        self.at(cycle, |mark| mark.cycle)
    }

    /// Between two marks, the run is taken to have gone evenly.
    fn at(&self, value: f64, measure: fn(&Mark) -> f64) -> Mark {
        match self.0.partition_point(|mark| measure(mark) < value) {
            0 => self.0[0],
            next if next == self.0.len() => self.0[next - 1],
            next => {
                let (from, to) = (self.0[next - 1], self.0[next]);
                from.towards(to, (value - measure(&from)) / (measure(&to) - measure(&from)))
            }
        }
    }
}
