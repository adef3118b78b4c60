//! Runs a loop's [count](Count) without the rest of the loop. A count that only adds and compares leaps to just before the
//! next turn in which a comparison could change.

use super::decoder::place_of;
use super::lanes::{Lanes, Row, each_lane};
use super::modifiers::modify;
use super::spin::{Count, Step, is_linear};
use super::state::{Context, Core};
use super::step::Issued;
use gpusim_ir::Opcode;
use gpusim_ir::machine::{Alu, Modifier, Operation};

/// The turns that are run one by one between leaps, and then those that show how each word moves.
const TURNS_BETWEEN_LEAPS: u64 = 16;
const WATCHED_TURNS: usize = 3;
/// A word's order among others changes at each multiple of this, as it is taken to be signed or not.
const HALF_RANGE: i64 = 1 << 31;

/// Why counting stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stopped {
    AsAsked,
    /// A lane would leave the loop, or go another way in it.
    Leaving,
    Choosing,
}

/// For each step of a turn, its operands and then its results.
type Words = Vec<Vec<Row>>;

/// One warp's counting.
pub struct Counting<'a> {
    pub core: &'a mut Core,
    pub warp: usize,
    pub count: &'a Count,
    pub context: Context<'a>,
}

impl Counting<'_> {
    pub fn carried(&self) -> Vec<Row> {
        let (registers, constants) = (&self.core.warps[self.warp].registers, &self.context.kernel.constants);
        self.count.carried.iter().map(|&reg| registers.read(constants, place_of(reg))).collect()
    }

    pub fn set_carried(&mut self, rows: &[Row]) {
        let warp = &mut self.core.warps[self.warp];
        for (&reg, row) in self.count.carried.iter().zip(rows) {
            warp.registers.write(place_of(reg), warp.flow.current.lanes, row);
        }
    }

    /// Counts up to so many turns, and returns those that were whole. `choices` has the lanes that took each choice, once
    /// that is known, or is empty if they may change.
    pub fn run(&mut self, most: u64, choices: &mut [Option<Lanes>]) -> (u64, Stopped) {
        let (mut turns, mut next_leap, mut watched) = (0, TURNS_BETWEEN_LEAPS, Vec::new());
        while turns < most && !self.context.kernel.options.is_cancelled() {
            let mut words = (turns >= next_leap).then(Words::new);
            let before = words.is_some().then(|| self.carried());
            if let Err(stopped) = self.turn(choices, words.as_mut()) {
                return (turns, stopped);
            }
            turns += 1;
            watched.extend(words);
            if let (Ok(watched), Some(before)) = (<&[Words; WATCHED_TURNS]>::try_from(&watched[..]), before) {
                let leap = self.horizon(watched).map(|horizon| horizon.min(most - turns));
                let moved = |(before, now): (&Row, Row)| {
                    let times = leap.unwrap_or(0) as u32;
                    each_lane(|lane| now[lane].wrapping_add(now[lane].wrapping_sub(before[lane]).wrapping_mul(times)))
                };
                let rows = Vec::from_iter(before.iter().zip(self.carried()).map(moved));
                self.set_carried(&rows);
                turns += leap.unwrap_or(0);
                next_leap = if leap.is_some() { turns + TURNS_BETWEEN_LEAPS } else { turns.saturating_mul(2) };
            }
            watched.truncate(watched.len() % WATCHED_TURNS);
        }
        (turns, Stopped::AsAsked)
    }

    fn turn(&mut self, choices: &mut [Option<Lanes>], mut words: Option<&mut Words>) -> Result<(), Stopped> {
        let (Counting { warp, context, count, .. }, kernel) = (&*self, self.context.kernel);
        let (warp, context, count) = (*warp, *context, *count);
        let all = self.core.warps[warp].flow.current.lanes;
        for (place, &step) in count.steps.iter().enumerate() {
            let (decoded, registers) = (kernel.at(step.pc()), &mut self.core.warps[warp].registers);
            let lanes = all & Lanes(registers.predicate(decoded.guard).0 ^ decoded.guard_flip.0);
            let mut rows = Vec::new();
            match step {
                Step::Stay { if_all_pass, .. } if lanes != if if_all_pass { all } else { Lanes::NONE } => {
                    return Err(Stopped::Leaving);
                }
                Step::Choose(_)
                    if choices.get_mut(place).is_some_and(|choice| *choice.get_or_insert(lanes) != lanes) =>
                {
                    return Err(Stopped::Choosing);
                }
                Step::Compute(_) if !lanes.is_empty() => {
                    modify(&decoded.modified, registers, &kernel.constants, lanes);
                    let operands = decoded.operands.iter().filter(|_| words.is_some());
                    rows.extend(operands.map(|&operand| registers.read(&kernel.constants, operand)));
                    self.core.compute_alone(Issued { context, decoded, warp, lanes, now: 0 });
                    let (results, registers) = (decoded.results.iter(), &self.core.warps[warp].registers);
                    rows.extend(
                        results.filter(|_| words.is_some()).map(|&result| registers.read(&kernel.constants, result)),
                    );
                }
                _ => {}
            }
            words.iter_mut().for_each(|words| words.push(std::mem::take(&mut rows)));
        }
        Ok(())
    }

    /// For how many turns after these every word moves as it did in them, if they all move evenly.
    fn horizon(&self, [first, second, third]: &[Words; WATCHED_TURNS]) -> Option<u64> {
        let (kernel, mut horizon) = (self.context.kernel, i64::MAX);
        for (place, step) in self.count.steps.iter().enumerate() {
            let (first, second, third, decoded) = (&first[place], &second[place], &third[place], kernel.at(step.pc()));
            let is_kept = decoded.modified.iter().all(|operand| {
                use Modifier::*;
                matches!(operand.modifier, Not | Negate | ShiftedLeft(_) | Plus(_) | PlusPair(_))
            });
            if !is_kept || first.len() != third.len() || second.len() != third.len() {
                return None;
            }
            for lane in self.core.warps[self.warp].flow.current.lanes.iter() {
                let pace = |from: &Row, to: &Row| i64::from(to[lane].wrapping_sub(from[lane]) as i32);
                let word = |word: usize| {
                    let own = pace(&second[word], &third[word]);
                    (own == pace(&first[word], &second[word])).then_some((i64::from(third[word][lane]), own))
                };
                let words = (0..third.len()).map(word).collect::<Option<Vec<_>>>()?;
                let operands = &words[..words.len().min(decoded.operands.len())];
                if operands.iter().all(|&(_, pace)| pace == 0) {
                    continue;
                }
                for &(value, pace) in &words {
                    let within = value % HALF_RANGE;
                    horizon = horizon.min(until_zero(within + 1, pace)).min(until_zero(within - HALF_RANGE, pace));
                }
                if is_comparison(decoded.op) {
                    for (&(value, pace), &(other, others)) in
                        operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b)))
                    {
                        horizon = horizon.min(until_zero(value - other, pace - others));
                    }
                } else if !is_linear(decoded.op) {
                    return None;
                }
            }
        }
        Some(horizon as u64)
    }
}

/// The turns for which a number that moves so keeps its sign, and is not 0.
fn until_zero(value: i64, pace: i64) -> i64 {
    match (value.signum() * pace.signum(), pace) {
        (1, _) | (_, 0) => i64::MAX,
        _ => (value.abs() - 1).max(0) / pace.abs(),
    }
}

fn is_comparison(op: Operation) -> bool {
    match op {
        Operation::Compute(op) => matches!(op.opcode, Opcode::Setp { .. }) && !op.ty.is_float(),
        op => matches!(op, Operation::Alu(Alu::CompareExtended { .. })),
    }
}
