//! A stretch of the grid whose waves are alike, and how long one of them takes.

use crate::timing::{Demands, Usage};

/// Skipped waves may differ from those that stand for them by this share on average, in any one demand.
const ALIKE: f64 = 0.05;
/// And by this share of one wave besides, as chance moves the demands of single waves.
const CHANCE: f64 = 0.25;
/// The rate is steady once the time of a wave is known to within this share, with 95% confidence.
const STEADY: f64 = 0.03;
/// Student's t for that confidence, from one degree of freedom up.
const STUDENT_T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];
/// Fewer waves say nothing of how their times are correlated, and more are trusted only so far.
const FEWEST_FOR_CORRELATION: usize = 6;
const LEAST_VARIANCE_SHARE: f64 = 0.3;
/// An estimate of how far the rate drifts too slowly for a few waves to show.
const DRIFT: f64 = 0.04;

/// What is known of the timed waves so far.
#[derive(Default)]
pub struct Record {
    pub demands: Vec<Demands>,
    /// The moments at which another wave's worth of blocks had finished. Wave n is taken to last from mark n - 1 to mark n.
    pub marks: Vec<Usage>,
}

#[derive(Default)]
pub struct Phase {
    /// Its first wave's place among those that are timed.
    pub first: usize,
    timed: Group,
    /// The timed waves that stand for the skipped ones. Empty until their rate is steady.
    basis: Vec<usize>,
    skipped: Group,
    /// Those since the last timed wave.
    latest_skipped: Group,
    /// Its waves have drifted away from the basis, so it takes no more.
    is_closed: bool,
    /// What its skipped waves would have added or saved, at the rate of a check that failed.
    doubtful_cycles: f64,
}

/// Some waves, and their mean demands.
#[derive(Clone, Default)]
struct Group {
    waves: u64,
    mean: Option<Demands>,
}

impl Group {
    fn of<'a>(waves: impl IntoIterator<Item = &'a Demands>) -> Self {
        let mut group = Group::default();
        waves.into_iter().for_each(|demands| group.add(demands));
        group
    }

    fn add(&mut self, demands: &Demands) {
        self.waves += 1;
        self.mean.get_or_insert_with(|| demands.clone()).move_towards(demands, 1.0 / self.waves as f64);
    }

    fn distance(&self, other: &Group) -> f64 {
        self.mean.iter().zip(&other.mean).map(|(own, other)| own.distance(other)).sum()
    }
}

/// The times of some waves.
struct Times {
    mean: f64,
    deviation: f64,
    /// Of each time with the next.
    correlation: f64,
    count: usize,
}

impl Times {
    /// Of at least two.
    fn of(waves: &[usize], marks: &[Usage]) -> Self {
        let (times, count) = (waves.iter().map(|&wave| cycles(wave, marks)), waves.len());
        let mean = times.clone().sum::<f64>() / count as f64;
        let errors: Vec<_> = times.map(|time| time - mean).collect();
        let squares = errors.iter().map(|error| error * error).sum::<f64>();
        let products = errors.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>();
        let correlation = if count >= FEWEST_FOR_CORRELATION && squares > 0.0 { products / squares } else { 0.0 };
        Times { mean, deviation: (squares / (count - 1) as f64).sqrt(), correlation, count }
    }

    /// Half the confidence interval of the mean, as a share of it.
    fn spread(&self) -> f64 {
        STUDENT_T[(self.count - 2).min(STUDENT_T.len() - 1)] * self.deviation / (self.count as f64).sqrt() / self.mean
    }

    /// A late mark lengthens one wave and shortens the next, which leaves the mean surer than its spread says. A trend
    /// leaves it less sure.
    fn is_steady(&self) -> bool {
        self.spread() * (1.0 + 2.0 * self.correlation).max(LEAST_VARIANCE_SHARE).sqrt() <= STEADY
    }
}

fn cycles(wave: usize, marks: &[Usage]) -> f64 {
    (marks[wave].elapsed.0 - marks[wave - 1].elapsed.0) as f64
}

impl Phase {
    /// It holds the timed waves from `first` on.
    pub fn new(first: usize, record: &Record) -> Self {
        Phase { first, timed: Group::of(&record.demands[first..]), ..Phase::default() }
    }

    pub fn admits(&self, demands: &Demands) -> bool {
        let is_like = |mean: &Demands| mean.distance(demands) <= ALIKE + CHANCE && mean.has_like_longest_warp(demands);
        !self.is_closed && self.timed.mean.as_ref().is_some_and(is_like)
    }

    /// Returns the waves that were skipped just before it.
    pub fn add_timed(&mut self, demands: &Demands) -> u64 {
        self.timed.add(demands);
        std::mem::take(&mut self.latest_skipped).waves
    }

    pub fn skipped_in_a_row(&self) -> u64 {
        self.latest_skipped.waves
    }

    /// Whether the basis can stand for this wave too. If it cannot, the phase is over.
    pub fn try_skip(&mut self, demands: &Demands, record: &Record) -> bool {
        let mut latest = self.latest_skipped.clone();
        latest.add(demands);
        self.is_closed = self.basis_demands(record).distance(&latest) > ALIKE + CHANCE / latest.waves as f64;
        if !self.is_closed {
            self.latest_skipped = latest;
            self.skipped.add(demands);
        }
        !self.is_closed
    }

    fn basis_demands(&self, record: &Record) -> Group {
        Group::of(self.basis.iter().map(|&wave| &record.demands[wave]))
    }

    /// Whether the rate is known. The earlier half of the waves warms the caches and fills the queues, and those before
    /// `undisturbed` ran beside blocks of an earlier phase.
    pub fn settle(&mut self, marks: &[Usage], undisturbed: usize) -> bool {
        if self.basis.is_empty() {
            let half = self.first + marks.len().saturating_sub(self.first) / 2;
            let from = half.min(marks.len().saturating_sub(2)).max(self.first + 1).max(undisturbed);
            let waves: Vec<_> = (from..marks.len()).collect();
            if waves.len() >= 2 && Times::of(&waves, marks).is_steady() {
                self.basis = waves;
            }
        }
        !self.basis.is_empty()
    }

    /// Whether a wave that was timed after some skipped ones went at the known rate.
    pub fn check(&mut self, wave: usize, skipped_before: u64, marks: &[Usage]) -> bool {
        let known = Times::of(&self.basis, marks);
        let difference = (cycles(wave, marks) - known.mean).abs();
        let agrees = difference <= 2.0 * known.deviation + (STEADY + DRIFT) * known.mean;
        if agrees {
            self.basis.push(wave);
        } else {
            self.doubtful_cycles += difference * skipped_before as f64;
        }
        agrees
    }

    /// If it is known.
    pub fn wave_cycles(&self, marks: &[Usage]) -> Option<f64> {
        (!self.basis.is_empty()).then(|| Times::of(&self.basis, marks).mean)
    }

    /// Adds what the skipped waves would have used. Returns the cycles by which that may be wrong.
    pub fn extend(&self, usage: &mut Usage, record @ Record { marks, .. }: &Record) -> f64 {
        if self.skipped.waves == 0 {
            return 0.0;
        }
        let (known, skipped) = (Times::of(&self.basis, marks), self.skipped.waves as f64);
        for &wave in &self.basis {
            usage.repeat(&marks[wave - 1], &marks[wave], skipped / known.count as f64);
        }
        let share = known.spread() + DRIFT + self.basis_demands(record).distance(&self.skipped);
        skipped * known.mean * share + self.doubtful_cycles
    }
}
