//! How far an estimate may be from the time of a full run.

use super::adjustment::Adjustment;
use super::share::Share;
use super::trial::{Life, Trial};
use crate::report::Bottleneck;

/// An estimate of what differs between any share and the chip, such as the order in which requests meet.
const LEAST_PERCENT: f64 = 2.0;
/// An estimate of how much more may differ where the memory side is always busy.
const MEMORY_PERCENT: f64 = 6.0;
/// An estimate of what stand-ins miss of the waits for lines that other SMs bring in, if more than a few are.
const HELP_PERCENT: f64 = 2.5;
const MOSTLY_OWN: f64 = 0.9;
/// SMs start in step, and drift apart. This is an estimate of the part of their merged reads that is lost so, which
/// matters where L2 is busy.
const FRAIL_MERGES: f64 = 0.3;
/// Estimates of how far the pace of a loop wanders, and of how far chance moves the time of a trial.
const LOOPS_PERCENT: f64 = 2.0;
const CHANCE_PERCENT: f64 = 2.0;
/// An estimate of what a shortened loop may gain by finding an earlier one's lines still in a cache.
const UNCHECKED_PERCENT: f64 = 30.0;
/// The slowest SM's lag shows only in part while the caches are cold. This is an estimate of how much more it may be.
pub const LAG_FACTOR: f64 = 1.5;
/// The standard deviations that are allowed for.
const DEVIATIONS: f64 = 2.5;
/// Like blocks take unlike times as they compete for an SM. That hides their own differences, unless they are this many.
const FEWEST_FOR_TIMES: usize = 256;

/// In percent of the time.
#[derive(Debug)]
pub struct Doubt {
    /// Other blocks might have been picked.
    pub of_picks: f64,
    /// The grid's first or last block is far longer than the rest, and was timed only alone, or an SM that the share
    /// lacks is the slowest.
    pub of_stragglers: f64,
    /// The turns that loops left out may be unlike the others.
    pub of_loops: f64,
    /// The share's memory side is not the chip's.
    pub of_memory: f64,
}

/// The deviation of a unit from its neighbours in the grid, as a part of the mean. A trend along the grid adds little.
fn variation(lives: &[Life], measure: fn(&Life) -> f64) -> f64 {
    let squares: f64 = lives.windows(2).map(|pair| (measure(&pair[1]) - measure(&pair[0])).powi(2)).sum();
    let mean = lives.iter().map(measure).sum::<f64>() / lives.len() as f64;
    (squares / (2 * (lives.len() - 1).max(1)) as f64).sqrt() / mean.max(1.0)
}

/// For a launch of so many cycles.
pub fn of_picks(share: &Share, lives: &[Life], cycles: f64) -> f64 {
    if share.picks.count == share.picks.units {
        return 0.0;
    }
    let of_times = if lives.len() >= FEWEST_FOR_TIMES { variation(lives, Life::cycles) } else { 0.0 };
    let of_mean = variation(lives, |life| life.instructions).max(of_times) / (lives.len() as f64).sqrt();
    // The launch ends with its slowest SM, and the chip has more SMs to be slowest than the share.
    let last = &lives[lives.len().saturating_sub(share.wave.max(2) as usize)..];
    let mean_life = last.iter().map(Life::cycles).sum::<f64>() / last.len() as f64;
    let deviations = (-2.0 * share.fraction.ln()).max(0.0).sqrt();
    100.0 * (DEVIATIONS * of_mean + deviations * variation(last, |life| life.instructions) * mean_life / cycles)
}

/// In percent of the time after the pilot. `mismatch` is the pilot's pace over the share's, for the same blocks. Buffers
/// that the pilot did not reach count twice, as nothing is known of how SMs share them.
pub fn of_memory(trial: &Trial, adjustment: &Adjustment, mismatch: f64) -> f64 {
    let new_sectors = |is_counted: &dyn Fn(usize) -> bool| {
        let buffers = trial.end.buffers.iter().enumerate().filter(|&(buffer, _)| is_counted(buffer));
        buffers.map(|(_, load)| load.effort.new_sectors() as f64).sum::<f64>()
    };
    let unseen = new_sectors(&|buffer| adjustment.sharing(buffer).is_none()) / new_sectors(&|_| true).max(1.0);
    let merged = trial.end.buffers.iter().map(|load| load.effort.merged as f64).sum::<f64>();
    let l2_load = trial.end.usage.busy_cycles.get(&Bottleneck::L2).map_or(0.0, |busy| busy / trial.end.mark.cycle);
    let of_merging = FRAIL_MERGES * l2_load.min(1.0).powi(2) * merged / (trial.end.sectors() - merged).max(1.0);
    let is_helped = |buffer| adjustment.sharing(buffer).is_some_and(|sharing| sharing.own_lines < MOSTLY_OWN);
    let of_help = if (0..trial.end.buffers.len()).any(is_helped) { HELP_PERCENT } else { 0.0 };
    of_help + 100.0 * (mismatch.ln().abs() + of_merging) + MEMORY_PERCENT * trial.memory_load() * (1.0 + unseen)
}

/// For a trial of so many cycles, to which whole loops add `reach` times its lead over a shorter one.
pub fn of_loops(cycles: f64, added: f64, reach: f64, unchecked_part: f64) -> f64 {
    (LOOPS_PERCENT * added + CHANCE_PERCENT * cycles * reach) / (cycles + added) + UNCHECKED_PERCENT * unchecked_part
}

impl Doubt {
    pub fn percent(&self) -> f64 {
        // The causes have nothing to do with one another, so their squares add.
        LEAST_PERCENT
            + [self.of_picks, self.of_stragglers, self.of_loops, self.of_memory].into_iter().fold(0.0, f64::hypot)
    }

    pub fn reason(&self) -> &'static str {
        let reasons = [
            (self.of_picks, "the blocks differ much, and few of them were timed"),
            (self.of_stragglers, "a few blocks take far longer than the rest"),
            (self.of_loops, "long loops were extrapolated from few of their turns"),
            (self.of_memory, "the SMs affect one another through memory in a way that a few of them do not show"),
        ];
        reasons.into_iter().max_by(|first, second| first.0.total_cmp(&second.0)).map_or("", |(_, reason)| reason)
    }
}
