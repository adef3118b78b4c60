//! Times only some of a program's launches, where it makes the same ones again and again.
//!
//! Launches are timed in bursts, so that each finds L2 as those before it left it. Between bursts, a launch whose like
//! has taken a steady time runs with no timing and is given that time, unless it turns out to do other work.

use std::collections::{HashMap, VecDeque};

use gpusim_engine::options::Likeness;

use crate::report::{Report, Sampled, Timing};
use crate::{Kernel, LaunchShape};

/// Like launches differ by no more than this share in time and in work.
const ALIKE: f64 = 0.02;
/// So many times are kept. It takes them all to trust launches whose arguments differ, or times that are only this alike.
const KEPT_TIMES: usize = 6;
const ROUGHLY_ALIKE: f64 = 0.1;
/// A burst lasts until some launch has come this often. The first of each only warms L2.
const TURNS_OF_A_BURST: u32 = 3;
/// A gap is at most so many times as long as the burst before it.
const LONGEST_GAP: u64 = 48;
/// An untimed launch keeps what it overwrites, in case it has to be timed after all.
const MOST_STORED_BYTES: u64 = 128 << 20;
/// Beyond so many kinds of launch, all are forgotten.
const MOST_KINDS: usize = 8192;

/// A kernel and a shape, with the arguments or with any.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    module: String,
    kernel: String,
    shape: LaunchShape,
    arguments: Option<Vec<Vec<u8>>>,
}

/// A launch's kind with its arguments, and its kind with any.
pub(super) struct Kinds([Kind; 2]);

/// The latest timed launches of a kind, which all did as much work.
struct Timed {
    work: Likeness,
    cycles: VecDeque<u64>,
    /// How many of the latest did exactly as much work.
    equals: usize,
    /// Its work depends on timing, as where threads retry.
    differs_untimed: bool,
    latest: Timing,
}

/// What an untimed launch is given, if it does as much work.
pub(super) struct Precedent {
    pub work: Likeness,
    pub timing: Timing,
}

#[derive(Default)]
pub(super) struct Repeats {
    timed: HashMap<Kind, Timed>,
    /// How often each kind has come in this burst, and the burst's launches.
    turns: HashMap<Kind, u32>,
    burst: u64,
    /// The launches left before the next burst.
    gap: u64,
    launches: u64,
    has_skipped: bool,
}

impl Kinds {
    pub fn of(kernel: &Kernel, shape: LaunchShape, arguments: &[Vec<u8>]) -> Self {
        let (module, kernel) = (kernel.module().outline().hash(), kernel.signature().name().into());
        let any = Kind { module, kernel, shape, arguments: None };
        Kinds([Kind { arguments: Some(arguments.into()), ..any.clone() }, any])
    }
}

impl Timed {
    fn precedent(&self, has_same_arguments: bool) -> Option<Precedent> {
        let mean = self.cycles.iter().sum::<u64>() as f64 / self.cycles.len() as f64;
        let spread = (self.cycles.iter().max()? - self.cycles.iter().min()?) as f64 / mean;
        let is_steady = match (self.cycles.len(), has_same_arguments) {
            (KEPT_TIMES, true) => spread <= ROUGHLY_ALIKE,
            (KEPT_TIMES, false) | (2.., true) => spread <= ALIKE,
            _ => false,
        };
        (is_steady && self.latest.stored_bytes() <= MOST_STORED_BYTES).then(|| {
            let mut timing = self.latest.clone();
            timing.microseconds *= mean / timing.cycles as f64;
            timing.cycles = mean.round() as u64;
            let own_doubt = timing.sampled.as_ref().map_or(0.0, |sampled| sampled.uncertainty_percent);
            timing.sampled = Some(Sampled::of_untimed_launch(own_doubt + 100.0 * (ALIKE + spread)));
            // One slow thread adds few instructions, so where launches have never differed, none may.
            let is_exact = self.equals >= self.cycles.len() && !self.differs_untimed;
            Precedent { work: self.work.within(if is_exact { 0.0 } else { ALIKE }), timing }
        })
    }
}

impl Repeats {
    /// To be called once for each launch, before it runs. `None` if it is to be timed.
    pub fn precedent(&mut self, Kinds([same, any]): &Kinds) -> Option<Precedent> {
        self.launches += 1;
        if self.gap == 0 {
            self.burst += 1;
            *self.turns.entry(any.clone()).or_default() += 1;
            return None;
        }
        self.gap -= 1;
        let precedent = |kind: &Kind| self.timed.get(kind)?.precedent(kind.arguments.is_some());
        let found = precedent(same).or_else(|| precedent(any));
        self.has_skipped |= found.is_some();
        found
    }

    /// To be called after each launch, with any precedent that it had.
    pub fn learn(&mut self, Kinds(kinds): Kinds, precedent: Option<&Precedent>, report: &Report) {
        let Some(timing) = &report.timing else { return };
        let turn = self.turns.get(&kinds[1]).copied();
        if turn == Some(TURNS_OF_A_BURST) {
            // The longer the program has gone on, the less is lost by a change that is noticed late. An odd length keeps
            // the bursts from falling into step with the program's loops.
            self.gap = self.launches.min(LONGEST_GAP * std::mem::take(&mut self.burst)) | 1;
            (self.turns, self.has_skipped) = Default::default();
        } else if self.has_skipped && turn == Some(1) && self.timed.contains_key(&kinds[1]) {
            return;
        }
        if self.timed.len() > MOST_KINDS {
            (self.timed, self.turns) = Default::default();
        }
        for kind in kinds {
            let like = self.timed.remove(&kind).filter(|known| known.work.within(ALIKE).admits(report));
            let equals =
                1 + like.iter().filter(|known| known.work.admits(report)).map(|known| known.equals).sum::<usize>();
            let differs_untimed = precedent.is_some_and(|tried| tried.work.admits(report))
                || like.as_ref().is_some_and(|known| known.differs_untimed);
            let mut cycles = like.map(|known| known.cycles).unwrap_or_default();
            cycles.truncate(KEPT_TIMES - 1);
            cycles.push_front(timing.cycles);
            self.timed.insert(
                kind,
                Timed { work: Likeness::of(report), cycles, equals, differs_untimed, latest: timing.clone() },
            );
        }
    }
}
