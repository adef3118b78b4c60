//! Leaves out the middle of long loops, for an estimate.
//!
//! A warp that has gone round a [counting loop](super::spin::Count) a few times, with as many instructions each time, runs
//! the count alone to find how many turns are left. It then moves the count on by most of them. Indices and pointers move
//! on with it, and its other registers stay as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::count_ahead::{Counting, Stopped};
use super::flow::Path;
use super::lanes::{Lanes, Row};
use super::spin::Count;
use super::state::{Context, Core};
use gpusim_compiler::Pc;

/// The turns that show whether a loop is steady. The first and the last few of any loop may differ.
const FIRST_TURNS: u64 = 8;
const UNSETTLED_TURNS: u64 = 2;
const LAST_TURNS: u64 = 8;
/// Turns are left out in multiples of this, so that a pipeline of up to 4 stages, or of 6, comes back to the same stage and
/// phase.
const PERIOD: u64 = 24;
/// Steady turns differ by no more than this part of their instructions, and this many, as a wait may be tried twice.
const ALIKE_PART: u64 = 20;
const ALIKE_INSTRUCTIONS: u64 = 3;
/// A warp of more instructions is taken never to end, whatever the limits.
const MOST_INSTRUCTIONS: u64 = 1 << 40;
/// A warp leaves a loop alone once it has found it short so often.
const MOST_FAILURES: u32 = 2;

/// How much of each loop to run.
#[derive(Clone)]
pub struct Brevity {
    /// Of the turns after the first few: at least this part, and at least this many.
    pub part: f64,
    pub fewest_turns: u64,
    /// The headers of the loops that are to run in full.
    pub whole: BTreeSet<Pc>,
}

/// What became of the loops, by their headers.
#[derive(Default)]
pub struct Shortened {
    pub left_out_turns: BTreeMap<Pc, u64>,
    pub unsteady: BTreeSet<Pc>,
}

/// One SM's.
pub struct Shortening {
    brevity: Brevity,
    shortened: Shortened,
    warps: Vec<Tracks>,
    /// Most warps count alike, so the last count is kept.
    last: Option<(Start, Counted)>,
}

#[derive(Default)]
struct Tracks {
    /// The number of the warp's block.
    block: Option<u64>,
    loops: Vec<(Pc, Track)>,
    left_out_instructions: u64,
}

/// One warp in one loop.
#[derive(Clone)]
struct Track {
    /// The turns until it next counts ahead.
    countdown: u64,
    /// Its instructions when it last turned, and the fewest and the most that a turn has taken.
    executed: u64,
    lengths: Option<RangeInclusive<u64>>,
    /// The turns that are still to be held to those lengths.
    checked_turns: u64,
    /// The length of the first turns that were left out.
    first_length: Option<u64>,
    failures: u32,
}

/// A loop, the lanes in it, and its carried registers.
#[derive(PartialEq)]
struct Start(Pc, Lanes, Vec<Row>);

#[derive(Clone)]
struct Counted {
    /// `None` if the warp would pass its limit, or go another way before its last turns.
    turns: Option<u64>,
    left_out: u64,
    /// The carried registers after the turns that are left out.
    rows: Vec<Row>,
}

impl Shortening {
    pub fn new(brevity: &Brevity) -> Box<Self> {
        Box::new(Shortening {
            brevity: brevity.clone(),
            shortened: Shortened::default(),
            warps: Vec::new(),
            last: None,
        })
    }
}

impl Shortened {
    /// On all of these SMs.
    pub fn of(cores: &[Core]) -> Self {
        let mut all = Shortened::default();
        for Shortened { left_out_turns, unsteady } in
            cores.iter().flat_map(|core| &core.shortening).map(|own| &own.shortened)
        {
            left_out_turns.iter().for_each(|(&header, turns)| *all.left_out_turns.entry(header).or_default() += turns);
            all.unsteady.extend(unsteady);
        }
        all
    }
}

impl Track {
    /// Returns whether the turn is like the others, as far as that matters.
    fn add_turn(&mut self, executed: u64) -> bool {
        let length = executed - std::mem::replace(&mut self.executed, executed);
        self.countdown -= 1;
        let is_checked = self.checked_turns > 0;
        self.checked_turns -= u64::from(is_checked);
        if is_checked || self.countdown < FIRST_TURNS - UNSETTLED_TURNS {
            let known = self.lengths.take().unwrap_or(length..=length);
            self.lengths = Some(length.min(*known.start())..=length.max(*known.end()));
        } else {
            self.lengths = None;
        }
        !is_checked || self.is_steady()
    }

    fn is_steady(&self) -> bool {
        self.lengths.as_ref().is_some_and(|lengths| are_alike(*lengths.start(), *lengths.end()))
    }
}

fn are_alike(length: u64, other: u64) -> bool {
    length.abs_diff(other) <= length.min(other) / ALIKE_PART + ALIKE_INSTRUCTIONS
}

impl Core {
    pub fn has_shortened(&self) -> bool {
        self.shortening.as_ref().is_some_and(|own| !own.shortened.left_out_turns.is_empty())
    }

    /// About how many instructions a warp has left out.
    pub fn left_out_instructions(&self, warp: usize) -> u64 {
        let block = Some(self.blocks[self.warps[warp].block].number);
        let tracks =
            self.shortening.as_ref().and_then(|own| own.warps.get(warp)).filter(|tracks| tracks.block == block);
        tracks.map_or(0, |tracks| tracks.left_out_instructions)
    }

    /// To be called after a path has run a jump, with the warp's instructions so far.
    #[cold]
    pub(super) fn shorten(&mut self, warp: usize, jumped: Path, executed: u64, context: Context) {
        let (kernel, Path { pc: header, lanes, .. }) = (context.kernel, self.warps[warp].flow.current);
        let jump = &kernel.program.code[jumped.pc as usize];
        let has_turned = jump.closes_loop && (header, lanes) == (jump.targets[0], jumped.lanes);
        let Some(mut shortening) = self.shortening.take_if(|_| has_turned) else { return };
        let count = kernel.loops.count(header, kernel.program).filter(|_| !shortening.brevity.whole.contains(&header));
        if let Some(count) = count {
            self.follow_turn(&mut shortening, (warp, executed), count, context);
        }
        self.shortening = Some(shortening);
    }

    fn follow_turn(
        &mut self,
        shortening: &mut Shortening,
        (warp, executed): (usize, u64),
        count: &Count,
        context: Context,
    ) {
        let (Shortening { brevity, shortened, warps, last }, kernel) = (shortening, context.kernel);
        let (path, block) = (self.warps[warp].flow.current, Some(self.blocks[self.warps[warp].block].number));
        warps.resize_with(self.warps.len(), Tracks::default);
        if warps[warp].block != block {
            warps[warp] = Tracks { block, ..Tracks::default() };
        }
        let Tracks { loops, left_out_instructions, .. } = &mut warps[warp];
        let place = loops.iter().position(|(header, _)| *header == path.pc).unwrap_or_else(|| {
            loops.push((
                path.pc,
                Track {
                    countdown: FIRST_TURNS,
                    executed,
                    lengths: None,
                    checked_turns: 0,
                    first_length: None,
                    failures: 0,
                },
            ));
            loops.len() - 1
        });
        let track = &mut loops[place].1;
        if !track.add_turn(executed) {
            shortened.unsteady.insert(path.pc);
        }
        if track.countdown > 0 {
            return;
        }

        let length = track.lengths.as_ref().map_or(1, |lengths| *lengths.start().max(&1));
        let mut counting = Counting { core: self, warp, count, context };
        let start = Start(path.pc, path.lanes, counting.carried());
        let counted = match last {
            Some((known, counted)) if *known == start && !count.reads_place => counted.clone(),
            _ => {
                let limit =
                    kernel.options.warp_limit.unwrap_or(kernel.options.instruction_limit).min(MOST_INSTRUCTIONS);
                last.insert((start, count_ahead(&mut counting, brevity, limit / length))).1.clone()
            }
        };
        if counted.turns.is_none() {
            brevity.whole.insert(path.pc);
            shortened.unsteady.insert(path.pc);
        }
        let is_steady = track.is_steady() && are_alike(length, track.first_length.unwrap_or(length));
        let left_out = if is_steady { counted.left_out } else { 0 };
        shortened.unsteady.extend((counted.left_out > 0 && !is_steady).then_some(path.pc));
        track.failures += u32::from(left_out == 0);
        let kept = counted.turns.filter(|_| track.failures < MOST_FAILURES).map(|turns| turns - left_out);
        track.countdown = kept.map_or(u64::MAX, |kept| kept + FIRST_TURNS);
        if left_out > 0 {
            track.first_length.get_or_insert(length);
            track.checked_turns = kept.unwrap_or(0).saturating_sub(LAST_TURNS);
            counting.set_carried(&counted.rows);
            *shortened.left_out_turns.entry(path.pc).or_default() += left_out;
            *left_out_instructions += left_out * length;
        }
    }
}

/// It leaves the warp as it was.
fn count_ahead(counting: &mut Counting, brevity: &Brevity, most: u64) -> Counted {
    let saved = counting.core.warps[counting.warp].registers.clone();
    let restore = |counting: &mut Counting| counting.core.warps[counting.warp].registers.clone_from(&saved);
    let (alike, stopped) = counting.run(most, &mut vec![None; counting.count.steps.len()]);
    restore(counting);
    // A pipeline stops loading a few turns before the end.
    let (turns, stopped) =
        if stopped == Stopped::Choosing { counting.run(alike + LAST_TURNS, &mut []) } else { (alike, stopped) };
    let turns = (stopped == Stopped::Leaving).then_some(turns);
    let kept = |turns: u64| brevity.fewest_turns.max((brevity.part * turns as f64) as u64);
    let left_out = turns.map_or(0, |turns| turns.saturating_sub(kept(turns)) / PERIOD * PERIOD);
    restore(counting);
    counting.run(left_out, &mut []);
    let rows = counting.carried();
    restore(counting);
    Counted { turns, left_out, rows }
}
