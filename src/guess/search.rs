//! Changing a candidate launch, one thing at a time, until it runs with no fault and does the kernel's work.
//!
//! The search is a hill climb. Trials' endings are ordered from a launch that does not fit to one that stores through
//! every pointer within the budget. The best trial's ending says which changes are likely to help: another block, a
//! smaller scale, or another value for a field. They are tried in that order, and the best becomes the new base. Effort
//! is counted and not timed, so the search stops at the same point on every host.

use std::collections::{HashMap, HashSet};

use super::choice::{Choice, Options};
use super::draft::{Draft, Scale};
use super::shape::USUAL_THREADS;
use super::trial::{Cause, Ending, Manner, Trial, Trials};
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::workload::Dimensions;
use crate::{Error, Fault, FaultKind};

/// What trials may take before the search gives up, and what they may take to better a launch that works.
const MOST_EFFORT: u64 = 50_000_000;
const EFFORT_TO_BETTER: u64 = 10_000_000;
/// Fields are changed in pairs only among this many, to their likeliest few values.
const PAIRED_FIELDS: usize = 8;
const PAIRED_CHOICES: usize = 4;
/// A grid shrinks this far to avoid a fault before other values are tried.
const FAIR_BLOCKS: u64 = 64;

const BLAME: &str = "no guessed launch ran without a fault, so the guess is the likely cause of those below, and \
                     the figures mean little; edit the guess or write a launch file";
const IDLE: &str = "under no guessed launch did the kernel touch its buffers, so the figures mean little; edit the \
                    guess or write a launch file";
const NO_STORES: &str = "under no guessed launch did the kernel store to its buffers, so it may have skipped its work; \
                         edit the guess or write a launch file";
const ENDLESS: &str = "not even the smallest guessed launch finished its trial, so the kernel may never end";

pub struct Search<'a> {
    pub trials: Trials<'a>,
    /// The likeliest first.
    pub blocks: Vec<Dimensions>,
    /// Last resorts, which might hide a kernel's own fault if its arguments were given.
    pub other_blocks: Vec<Dimensions>,
    /// The numbers of positions that the grid should cover, largest first, where the arguments are given.
    pub coverage: Option<Vec<u64>>,
    pub scales: &'a [Scale],
}

pub struct Found<'a> {
    pub draft: Draft<'a>,
    /// It ends in a faulting access.
    pub keeps_going: bool,
    pub warning: Option<Diagnostic>,
}

/// How a candidate differs from the best so far.
#[derive(Clone, Default)]
struct Change {
    block: Option<Dimensions>,
    step: Option<usize>,
    /// Fields, with their new values.
    choices: Vec<(usize, Choice)>,
}

impl Search<'_> {
    /// The first candidate that does all the work within the budget, or else the most promising one.
    pub fn run<'d>(&mut self, start: &Draft<'d>) -> Result<Found<'d>, Error> {
        let (best, hidden_fault) = match start.fields {
            [] => self.fit_to_arguments(start)?,
            _ => (self.climb(start)?, None),
        };
        let best = self.fill_shared_arrays(best)?;
        let skips_its_stores = best.skips_its_stores();
        let Trial { draft, ending, refusal, .. } = best;
        let (keeps_going, warning) = match ending {
            Ending::DoesNotFit => return Err(refusal.expect("a trial that does not fit says why")),
            Ending::Faulted { cause: Cause::Access | Cause::SharedOverrun, .. } => {
                (true, Some(Code::Guess.warning(BLAME)))
            }
            Ending::Faulted { .. } => (false, None),
            Ending::Idle => (false, Some(Code::Guess.warning(IDLE))),
            Ending::TooLong => {
                (false, Some(Code::Guess.warning(ENDLESS).hint(Setting::MaxInstructions, "{} stops it sooner")))
            }
            Ending::Worked(_) if skips_its_stores => (false, Some(Code::Guess.warning(NO_STORES))),
            Ending::Worked(_) => (false, hidden_fault),
        };
        Ok(Found { draft, keeps_going, warning })
    }

    /// The largest grid that runs, where no argument is guessed, with a warning if a larger one faulted.
    fn fit_to_arguments<'d>(&mut self, start: &Draft<'d>) -> Result<(Trial<'d>, Option<Diagnostic>), Error> {
        let (mut best, mut hidden_fault, mut tried) = (None::<Trial>, None, HashMap::new());
        for step in 0..self.steps() {
            for block in self.blocks.clone() {
                let draft = self.reshaped(start, block, step);
                let shape = (draft.grid.0, block.0);
                match tried.get(&shape) {
                    Some(true) => break,
                    Some(false) => continue,
                    None => {}
                }
                let trial = self.trials.run(draft, Manner::Plain)?;
                let blames_grid = match (&trial.ending, &trial.fault) {
                    (Ending::Worked(_), _) => return Ok((trial, hidden_fault)),
                    (Ending::Faulted { cause: Cause::SharedOverrun | Cause::Deadlock, .. }, _) | (_, None) => false,
                    // With the user's own arguments the fault may be real, and a smaller grid only avoids it.
                    (_, Some(fault)) => {
                        hidden_fault = Some(shrunk(&trial.draft, fault));
                        true
                    }
                };
                let cause =
                    |trial: &Trial| if let Ending::Faulted { cause, .. } = trial.ending { Some(cause) } else { None };
                if best.as_ref().is_none_or(|best| cause(&trial) > cause(best)) {
                    best = Some(trial);
                }
                tried.insert(shape, blames_grid);
                if blames_grid {
                    break;
                }
            }
        }
        Ok((best.expect("there is at least one scale and one block shape"), None))
    }

    /// Takes the change that helps most, again and again.
    fn climb<'d>(&mut self, start: &Draft<'d>) -> Result<Trial<'d>, Error> {
        let first = self.reshaped(start, self.blocks[0], 0);
        let mut tried = HashSet::from([identity(&first)]);
        let mut best = self.trials.run(first, Manner::Plain)?;
        if best.is_whole() {
            return Ok(best);
        }
        let options: Vec<Options> = start.fields.iter().map(|field| Options::of(field, self.trials.flow)).collect();
        let mut limit = MOST_EFFORT;
        loop {
            let base = best.draft.clone();
            let (before, mut has_changed) = (best.ending.clone(), false);
            for change in self.changes(&best, &options) {
                if matches!(best.ending, Ending::Worked(work) if work.is_within_budget) {
                    limit = limit.min(self.trials.effort + EFFORT_TO_BETTER);
                }
                // Changes of several things wait until no change of one helps.
                if best.is_whole() || self.trials.effort > limit || has_changed && change.is_compound() {
                    break;
                }
                let draft = self.changed(&base, &change, matches!(before, Ending::Worked(_)));
                if !tried.insert(identity(&draft)) {
                    continue;
                }
                let is_endless = before == Ending::TooLong && base.step + 1 == self.steps();
                let mut trial = self.trials.run(draft, if is_endless { Manner::Brief } else { Manner::Plain })?;
                // It got past a fault, and may finish at a smaller size.
                let was_fault = matches!(before, Ending::Faulted { .. }) && change.step.is_none();
                for step in [self.steps() - 3, self.steps() - 1] {
                    if was_fault && trial.ending == Ending::TooLong && step > trial.draft.step {
                        trial = self.trials.run(self.reshaped(&trial.draft, trial.draft.block, step), Manner::Plain)?;
                    }
                }
                // Of candidates that run too long, the smallest is the best.
                let is_long = matches!(trial.ending, Ending::TooLong)
                    || matches!(trial.ending, Ending::Worked(work) if !work.is_within_budget);
                let is_shorter = is_long && trial.ending == best.ending && trial.draft.step > best.draft.step;
                // To skip the work is no way to finish it.
                let is_no_gain = matches!(trial.ending, Ending::DoesNotFit)
                    || before == Ending::TooLong && change.step.is_none() && trial.skips_its_stores();
                if is_shorter || !is_no_gain && trial.ending > best.ending {
                    (best, has_changed) = (trial, true);
                    // What a smaller launch leaves undone is mended at its own size.
                    if is_short_at_last(&before, &best.ending) {
                        break;
                    }
                }
            }
            if !has_changed || best.is_whole() {
                return self.enlarged(best);
            }
        }
    }

    /// What may help a trial that ended so, the likeliest first.
    fn changes(&self, trial: &Trial, options: &[Options]) -> Vec<Change> {
        let blocks = |blocks: &[Dimensions]| -> Vec<Change> {
            blocks.iter().map(|&block| Change { block: Some(block), ..Change::default() }).collect()
        };
        let (likely_blocks, other_blocks) = (blocks(&self.blocks), blocks(&self.other_blocks));
        let smaller = (trial.draft.step + 1..self.steps()).map(|step| Change { step: Some(step), ..Change::default() });
        let smaller: Vec<Change> = smaller.collect();
        let is_fair = |change: &&Change| change.step.is_some_and(|step| self.scales[step].blocks >= FAIR_BLOCKS);
        let a_little_smaller = smaller.iter().filter(is_fair).cloned().collect();
        let line = trial.fault.as_ref().map(|fault| fault.ptx_line);
        let (suspects, others): (Vec<usize>, Vec<usize>) = (0..options.len())
            .filter(|&field| !options[field].choices.is_empty())
            .partition(|&field| line.is_some_and(|line| options[field].steers.contains(&line)));
        let (of_suspects, of_others) = (singly(&suspects, options), singly(&others, options));
        let all = [&suspects[..], &others].concat();
        let together = [together(&suspects, options), together(&all, options), in_pairs(&all, options)].concat();
        match trial.ending {
            Ending::Faulted { cause: Cause::Unavoidable, .. } => Vec::new(),
            Ending::DoesNotFit => [likely_blocks, smaller, other_blocks, of_others].concat(),
            Ending::Idle => [of_others, likely_blocks, together].concat(),
            Ending::TooLong => [smaller, of_others, likely_blocks, together].concat(),
            Ending::Worked(work) if !work.is_within_budget => smaller,
            Ending::Worked(_) => [of_others, together].concat(),
            Ending::Faulted { cause, .. } => {
                let both = likely_blocks
                    .iter()
                    .chain(&other_blocks)
                    .flat_map(|block| smaller.iter().map(|smaller| Change { block: block.block, ..smaller.clone() }));
                let both = both.collect();
                match cause {
                    Cause::SharedOverrun | Cause::Deadlock => {
                        [likely_blocks, of_suspects, smaller, other_blocks, of_others, together, both].concat()
                    }
                    _ => [a_little_smaller, of_suspects, smaller, of_others, likely_blocks, other_blocks, together]
                        .concat(),
                }
            }
        }
    }

    /// A launch that was made smaller before its values were found may now run at a larger size.
    fn enlarged<'d>(&mut self, mut best: Trial<'d>) -> Result<Trial<'d>, Error> {
        let has_new_values = best.draft.choices.iter().any(|&choice| choice != Choice::Usual);
        while has_new_values && best.draft.step > 0 && matches!(best.ending, Ending::Worked(_)) {
            let draft = self.reshaped(&best.draft, best.draft.block, best.draft.step - 1);
            match self.trials.run(draft, Manner::Plain)? {
                larger if larger.ending >= best.ending => best = larger,
                _ => break,
            }
        }
        Ok(best)
    }

    /// A block that is too small for a shared array does not fault, but reads what no thread wrote.
    fn fill_shared_arrays<'d>(&mut self, best: Trial<'d>) -> Result<Trial<'d>, Error> {
        let is_open = best.draft.geometry.has_shared_arrays() && self.blocks.len() > 1;
        if !is_open || !matches!(best.ending, Ending::Worked(_)) || !self.reads_unwritten(&best.draft)? {
            return Ok(best);
        }
        let limit = self.trials.effort + EFFORT_TO_BETTER;
        for block in self.blocks.clone() {
            let draft = self.reshaped(&best.draft, block, best.draft.step);
            if block.count() > best.draft.block.count()
                && self.trials.effort < limit
                && !self.reads_unwritten(&draft)?
            {
                let trial = self.trials.run(draft, Manner::Plain)?;
                if trial.ending >= best.ending {
                    return Ok(trial);
                }
            }
        }
        Ok(best)
    }

    /// As one block or cluster shows, which is quick to check.
    fn reads_unwritten(&mut self, draft: &Draft) -> Result<bool, Error> {
        let trial = self.trials.run(Draft { grid: draft.geometry.cluster, ..draft.clone() }, Manner::Checked)?;
        Ok(trial.fault.is_some_and(|fault| fault.kind == FaultKind::UninitializedRead))
    }

    fn steps(&self) -> usize {
        self.coverage.as_ref().map_or(self.scales.len(), Vec::len)
    }

    /// Memory that grew under values that failed starts again from its first size.
    fn changed<'d>(&self, base: &Draft<'d>, change: &Change, keeps_memory: bool) -> Draft<'d> {
        let mut draft = match change {
            Change { block: None, step: None, .. } if keeps_memory => base.clone(),
            _ => self.reshaped(base, change.block.unwrap_or(base.block), change.step.unwrap_or(base.step)),
        };
        change.choices.iter().for_each(|&(field, choice)| draft.choices[field] = choice);
        draft
    }

    fn reshaped<'d>(&self, base: &Draft<'d>, block: Dimensions, step: usize) -> Draft<'d> {
        let Scale { blocks, small } = self.scales[step.min(self.scales.len() - 1)];
        let geometry = base.geometry;
        let positions = match &self.coverage {
            Some(coverage) => coverage[step],
            None if geometry.rank() > 1 => blocks * u64::from(USUAL_THREADS),
            None => blocks * geometry.span(block, 0),
        };
        let grid = base.given.grid.unwrap_or_else(|| geometry.grid(block, positions));
        let shared = base.shared.map(|_| block.count().saturating_mul(4));
        let mut draft = Draft { step, grid, block, small, shared, ..base.clone() };
        draft.size_buffers();
        draft
    }
}

impl Change {
    fn of(choices: Vec<(usize, Choice)>) -> Self {
        Change { choices, ..Change::default() }
    }

    fn is_compound(&self) -> bool {
        self.choices.len() + usize::from(self.block.is_some()) + usize::from(self.step.is_some()) > 1
    }
}

/// Each field's first choice, then each one's second, and so on.
fn singly(fields: &[usize], options: &[Options]) -> Vec<Change> {
    let ranks = 0..options.iter().map(|options| options.choices.len()).max().unwrap_or(0);
    let of_rank = |rank| fields.iter().filter_map(move |&field| Some((field, *options[field].choices.get(rank)?)));
    ranks.flat_map(of_rank).map(|choice| Change::of(vec![choice])).collect()
}

/// All fields at once: with their first choices, or with one value.
fn together(fields: &[usize], options: &[Options]) -> Vec<Change> {
    let first = fields.iter().map(|&field| (field, options[field].choices[0])).collect();
    let alike = [Choice::Exactly(1), Choice::Exactly(0), Choice::Exactly(2)].map(|choice| {
        fields.iter().filter(|&&field| options[field].choices.contains(&choice)).map(|&field| (field, choice)).collect()
    });
    [first].into_iter().chain(alike).map(Change::of).collect()
}

fn in_pairs(fields: &[usize], options: &[Options]) -> Vec<Change> {
    let fields = &fields[..fields.len().min(PAIRED_FIELDS)];
    let singles: Vec<_> = singly(fields, options).into_iter().take(fields.len() * PAIRED_CHOICES).collect();
    let pairs = singles.iter().enumerate().flat_map(|(later, b)| singles[..later].iter().map(move |a| (a, b)));
    let pairs = pairs.map(|(a, b)| (a.choices[0], b.choices[0])).filter(|(a, b)| a.0 != b.0);
    pairs.map(|(a, b)| Change::of(vec![a, b])).collect()
}

fn is_short_at_last(before: &Ending, now: &Ending) -> bool {
    let was_long =
        matches!(before, Ending::TooLong) || matches!(before, Ending::Worked(work) if !work.is_within_budget);
    was_long && matches!(now, Ending::Worked(work) if work.is_within_budget)
}

/// What tells one candidate from another.
fn identity(draft: &Draft) -> ([u32; 3], [u32; 3], Vec<String>) {
    let mut fresh = draft.clone();
    fresh.size_buffers();
    (draft.grid.0, draft.block.0, fresh.settings().args)
}

fn shrunk(faulting: &Draft, fault: &Fault) -> Diagnostic {
    let problem = format!("the guessed grid was made smaller to avoid a fault, and may leave elements out:\n  {fault}");
    let shape = [Setting::Grid.with(faulting.grid), Setting::Block.with(faulting.block)];
    Code::Guess.warning(problem).hint_all(shape, "with {}")
}
