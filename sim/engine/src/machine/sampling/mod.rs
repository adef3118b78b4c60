//! Times only enough of a grid's waves of blocks to stand for the rest.
//!
//! Every wave is first rehearsed with no timing. If it asks of the chip what the timed waves before it did, and those
//! came at a steady rate, it is kept as it ran. Otherwise it is taken back and timed. The timed blocks stand still
//! meanwhile, so they form one launch of a shorter grid, which starts and ends as the full one would.

mod phase;
mod rehearsal;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use self::phase::{Phase, Record};
use self::rehearsal::{Rehearsal, Stage};
use super::launch_loop::Run;
use super::windows::Slot;
use crate::exec::DecodedKernel;
use crate::memory::{Cycle, MemorySide, Moved};
use crate::report::Sampled;
use crate::timing::{Plan, Tally, Usage};
use gpusim_ir::Special;
use gpusim_ir::diagnostic::{Code, Setting};
use gpusim_ir::machine::Operation;

/// It takes nearly this many to find a steady rate and to end the grid.
const FEWEST_WAVES: u64 = 8;
/// However alike the waves seem, their rate is checked this many times along the grid, unless that is too often.
const CHECKS: u64 = 8;
const FEWEST_WAVES_BETWEEN_CHECKS: u64 = 20;
/// The waves that are timed for a check. The first is measured while the second follows it.
const CHECK_WAVES: usize = 2;
/// An uncertainty above this gets a warning.
const DOUBTFUL_PERCENT: f64 = 10.0;

pub struct Sampler<'a> {
    stage: Stage<'a>,
    wave_blocks: u64,
    waves_between_checks: u64,
    /// Of the timed blocks.
    started: u64,
    finished: u64,
    /// The timed wave of each running block.
    running: FxHashMap<Slot, usize>,
    /// For each timed wave, how many marks there were when a block of it last ended.
    ended_at: Vec<usize>,
    record: Record,
    phases: Vec<Phase>,
    /// A timed wave whose rate is yet to be checked, and the waves that were skipped just before it.
    unchecked: Option<(usize, u64)>,
    /// The rehearsed traffic of the waves that were then timed, and of the others.
    timed: Traffic,
    skipped: Traffic,
    /// When the last wave's worth of timed blocks ended.
    last_ends: VecDeque<Cycle>,
}

struct Traffic {
    tally: Tally,
    moved: Moved,
}

impl Traffic {
    fn add(&mut self, rehearsal: &Rehearsal) {
        self.tally.add_traffic(&rehearsal.tally);
        self.moved.add(rehearsal.moved);
    }
}

/// Why every block must be timed, if so.
fn obstacle(
    DecodedKernel { program, options, loops, resources, .. }: &DecodedKernel,
    waves: u64,
) -> Option<&'static str> {
    use Special::{BlockSlot, Sm, VirtualId, WarpSlot};
    let reads_place = |op| matches!(op, Operation::ReadSpecial(Sm | WarpSlot | VirtualId | BlockSlot));
    if waves < FEWEST_WAVES {
        Some("the grid has too few waves to leave any out")
    } else if options.check {
        Some("the checks follow only timed blocks")
    } else if resources.cluster.is_some()
        || program.code.iter().any(|emitted| matches!(emitted.instr.op, Operation::Async(_)))
    {
        Some("untimed blocks have no gauge for clusters, bulk copies or `wgmma`")
    } else if program.reads_a_clock() {
        Some("the kernel reads a clock, which untimed blocks lack")
    } else if program.code.iter().any(|emitted| reads_place(emitted.instr.op)) {
        Some("the kernel asks where it runs, and untimed blocks have no place of their own")
    } else if loops.may_wait_for_other_blocks(program) {
        Some("blocks may wait for one another, so the time of each depends on the rest")
    } else {
        None
    }
}

impl<'a> Sampler<'a> {
    /// `None` if the launch cannot be sampled. Memory has moved nothing yet.
    pub fn new(run: &mut Run, memory: &MemorySide, plan: &'a Plan) -> Option<Self> {
        let wave_blocks = u64::from(run.kernel.resources.occupancy.blocks_per_sm) * run.cores.len() as u64;
        let waves = run.blocks_to_run / wave_blocks;
        if let Some(reason) = obstacle(run.kernel, waves) {
            run.diagnostics.push(Code::Sampling.note(format!("every block was timed: {reason}")));
            return None;
        }
        let kernel = run.kernel;
        let no_traffic = || Traffic { tally: Tally::with_traffic(kernel, plan), moved: memory.moved() };
        Some(Sampler {
            stage: Stage::new(run, memory, plan),
            wave_blocks,
            waves_between_checks: (waves / CHECKS).max(FEWEST_WAVES_BETWEEN_CHECKS),
            started: 0,
            finished: 0,
            running: FxHashMap::default(),
            ended_at: Vec::new(),
            record: Record::default(),
            phases: Vec::new(),
            unchecked: None,
            timed: no_traffic(),
            skipped: no_traffic(),
            last_ends: VecDeque::new(),
        })
    }

    /// To be called before the next block is taken for a slot. Runs the waves ahead that need no timing.
    pub fn before_block(&mut self, slot: Slot, run: &mut Run, memory: &mut MemorySide) {
        if run.started_blocks == run.blocks_to_run {
            return;
        }
        while self.started == self.ended_at.len() as u64 * self.wave_blocks {
            let left = run.blocks_to_run - run.started_blocks;
            let rehearsal = self.stage.rehearse(left.min(self.wave_blocks), run);
            // The last whole wave is always timed.
            if left >= 2 * self.wave_blocks && self.try_skip(&rehearsal) {
                self.stage.keep(&rehearsal, run);
            } else {
                self.stage.undo(run, memory);
                self.add_timed(rehearsal);
            }
        }
        self.started += 1;
        self.running.insert(slot, self.ended_at.len() - 1);
    }

    /// To be called as each timed block ends.
    pub fn after_block(&mut self, slot: Slot, at: Cycle, usage: impl FnOnce() -> Usage) {
        self.last_ends.push_back(at);
        if self.last_ends.len() as u64 > self.wave_blocks {
            self.last_ends.pop_front();
        }
        self.ended_at[self.running.remove(&slot).expect("the block started there")] = self.record.marks.len();
        self.finished += 1;
        if self.finished.is_multiple_of(self.wave_blocks) {
            self.record.marks.push(usage());
        }
    }

    fn try_skip(&mut self, rehearsal @ Rehearsal { has_ended, demands, .. }: &Rehearsal) -> bool {
        let Some(phase) = self.phases.last_mut().filter(|phase| *has_ended && phase.admits(demands)) else {
            return false;
        };
        if let Some((wave, skipped_before)) = self.unchecked {
            if self.ended_at.len() < wave + CHECK_WAVES {
                return false;
            }
            self.unchecked = None;
            if !phase.check(wave, skipped_before, &self.record.marks) {
                self.phases.push(Phase::new(wave, &self.record));
                return false;
            }
        }
        // A long block from before would run beside the skipped waves, and not ahead of them.
        let has_straggler = self.running.values().any(|&wave| wave <= phase.first);
        let undisturbed = self.ended_at[..=phase.first].iter().copied().fold(0, usize::max);
        let is_skipped = phase.skipped_in_a_row() < self.waves_between_checks
            && !has_straggler
            && phase.settle(&self.record.marks, undisturbed)
            && phase.try_skip(demands, &self.record);
        if is_skipped {
            self.skipped.add(rehearsal);
        }
        is_skipped
    }

    fn add_timed(&mut self, rehearsal: Rehearsal) {
        self.timed.add(&rehearsal);
        let wave = self.ended_at.len();
        self.ended_at.push(0);
        self.record.demands.push(rehearsal.demands);
        let demands = &self.record.demands[wave];
        match self.phases.last_mut().filter(|phase| rehearsal.has_ended && phase.admits(demands)) {
            Some(phase) => {
                let skipped_before = phase.add_timed(demands);
                self.unchecked = self.unchecked.or((skipped_before > 0).then_some((wave, skipped_before)));
            }
            None => {
                self.phases.push(Phase::new(wave, &self.record));
                self.unchecked = None;
            }
        }
    }

    /// How long slots stood empty while the last blocks but one ended, beyond the time of a wave. In a full run those
    /// might have shared their SMs otherwise, and so been faster or slower.
    fn tail_cycles(&self) -> f64 {
        let end = self.last_ends.iter().nth_back(1).copied().unwrap_or_default();
        let idle =
            self.last_ends.iter().map(|at| end.0.saturating_sub(at.0) as f64).sum::<f64>() / self.wave_blocks as f64;
        let wave = self.phases.iter().rev().find_map(|phase| phase.wave_cycles(&self.record.marks));
        (idle - wave.unwrap_or(0.0)).max(0.0)
    }

    /// Extends the timed blocks' figures to the whole grid. `None` if those were all of it.
    pub fn extend(self, usage: &mut Usage, tally: &mut Tally, run: &mut Run) -> Option<Sampled> {
        if self.started == run.blocks_to_run {
            let message = "every block was timed: no stretch of the grid had like waves at a steady rate";
            run.diagnostics.push(Code::Sampling.note(message));
            return None;
        }
        let (timed, skipped) = (&self.timed, &self.skipped);
        for ((real, &timed), &skipped) in tally.traffic.iter_mut().zip(&timed.tally.traffic).zip(&skipped.tally.traffic)
        {
            real.extend(timed, skipped);
        }
        usage.moved.extend(timed.moved, skipped.moved, (run.blocks_to_run - self.started) as f64 / self.started as f64);
        let by_rate: f64 = self.phases.iter().map(|phase| phase.extend(usage, &self.record)).sum();
        let by_tail = self.tail_cycles();
        let cycles = usage.elapsed.0 + u64::from(run.kernel.config.launch.fixed_cycles);
        let uncertainty_percent = 100.0 * (by_rate + by_tail) / cycles as f64;
        if uncertainty_percent > DOUBTFUL_PERCENT {
            let reason = if by_tail > by_rate {
                "a few long blocks end the launch, and their time depends on which SMs they share"
            } else {
                "waves that look alike took unlike times"
            };
            let warning = Code::Sampling.warning(format!("the sample says little, as {reason}"));
            run.diagnostics.push(warning.hint(Setting::Sample, "run without {}"));
        }
        Some(Sampled { timed_blocks: self.started, timed_sms: None, uncertainty_percent })
    }
}
