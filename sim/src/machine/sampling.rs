//! Times a grid's first waves until they come at a steady rate, and lets those stand for the rest.
//!
//! Whole waves are left out of the timing, so the timed blocks start and end as the full grid would.

use super::launch_loop::Run;
use super::likeness::{Likeness, survey};
use crate::config::Config;
use crate::exec::Survey;
use crate::report::Sampled;
use crate::timing::{Plan, Tally, Usage};

/// The rate is steady once the time of a wave is known to within this share, with 95% confidence.
const STEADY: f64 = 0.03;
/// Student's t for that confidence, from one degree of freedom up.
const STUDENT_T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];
/// Below this share of its peak rate, DRAM takes write-backs without slowing the kernel.
const BUSY_DRAM: f64 = 0.5;
/// An estimate of how far the rate drifts too slowly for a few waves to show.
const DRIFT: f64 = 0.03;
/// An uncertainty above this gets a warning.
const DOUBTFUL_PERCENT: f64 = 10.0;

pub struct Sampler {
    wave_blocks: u64,
    grid_blocks: u64,
    /// The moments at which another wave's worth of blocks had finished.
    marks: Vec<Usage>,
    /// The mark from which the rate has been steady up to the last.
    steady_from: Option<usize>,
}

impl Sampler {
    /// `None` if the launch cannot be sampled.
    pub fn new(run: &mut Run) -> Option<Self> {
        if run.kernel.program.reads_a_clock() {
            run.notes.push("every block was timed: the kernel reads a clock, which untimed blocks lack".into());
            return None;
        }
        for tally in &mut run.workers.tallies {
            tally.executions.survey = Some(Survey::new(run.kernel.code.len()));
        }
        let wave_blocks = run.first_wave().len() as u64;
        Some(Sampler { wave_blocks, grid_blocks: run.kernel.launch.blocks(), marks: Vec::new(), steady_from: None })
    }

    pub fn wants_mark(&self, finished_blocks: u64) -> bool {
        self.steady_from.is_none() && finished_blocks.is_multiple_of(self.wave_blocks)
    }

    /// Once the rate is steady, cuts the run's grid short by as many whole waves as have not started.
    pub fn note(&mut self, mark: Usage, run: &mut Run) {
        self.marks.push(mark);
        let skipped = (self.grid_blocks - run.started_blocks) / self.wave_blocks * self.wave_blocks;
        self.steady_from =
            self.first_typical_mark(run.kernel.config).filter(|&from| skipped > 0 && self.spread(from) <= STEADY);
        if self.steady_from.is_some() {
            run.blocks_to_run = self.grid_blocks - skipped;
        }
    }

    /// The earlier half of the waves warms the caches. Stores cost nothing in DRAM until L2 is full, so if it is
    /// going to fill and DRAM would then be busy, the waves before that are not typical either.
    fn first_typical_mark(&self, config: &Config) -> Option<usize> {
        let last = self.marks.len().checked_sub(1).filter(|&last| last >= 2)?;
        let half = (last / 2).min(last - 2);
        let turnover = |mark: usize| self.marks[mark].moved.l2_turnover;
        let waves_left = (self.grid_blocks / self.wave_blocks) as f64 - self.marks.len() as f64;
        let will_fill = turnover(last) + (turnover(last) - turnover(half)) / (last - half) as f64 * waves_left > 1.0;
        let (from, to) = (&self.marks[half], &self.marks[last]);
        let microseconds = (to.elapsed.0 - from.elapsed.0) as f64 / config.clock_mhz;
        let gb_per_s = (to.moved.dram_bytes_owed() - from.moved.dram_bytes_owed()) as f64 / microseconds / 1000.0;
        let will_matter = gb_per_s > BUSY_DRAM * config.dram.peak_gb_per_s;
        let full =
            if will_fill && will_matter { self.marks.partition_point(|mark| mark.moved.l2_turnover < 1.0) } else { 0 };
        Some(half.max(full)).filter(|from| from + 2 <= last)
    }

    /// Half the confidence interval of the mean time of a wave, as a share of that mean.
    fn spread(&self, from: usize) -> f64 {
        let marks = &self.marks[from..];
        let times = marks.windows(2).map(|pair| (pair[1].elapsed.0 - pair[0].elapsed.0) as f64);
        let count = times.len();
        let mean = times.clone().sum::<f64>() / count as f64;
        let variance = times.map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1) as f64;
        STUDENT_T[(count - 2).min(STUDENT_T.len() - 1)] * (variance / count as f64).sqrt() / mean
    }

    pub fn has_skipped(&self) -> bool {
        self.steady_from.is_some()
    }

    /// Extends the timed blocks' figures to the whole grid, once the rest of it has run.
    pub fn extend(
        &self,
        timed_blocks: u64,
        usage: &mut Usage,
        timed: &mut Tally,
        plan: &Plan,
        run: &mut Run,
    ) -> Sampled {
        let from = self.steady_from.expect("blocks were skipped");
        let whole = Tally::sum(&run.workers.tallies);
        let skipped_blocks = (self.grid_blocks - timed_blocks) as f64;
        let likeness = Likeness::of(&timed.executions, &whole.executions, timed_blocks as f64 / skipped_blocks, run);
        let unseen_requests = scale_traffic(timed, &whole, plan);

        let (first, last) = (&self.marks[from], &self.marks[self.marks.len() - 1]);
        let steady_waves = (self.marks.len() - 1 - from) as f64;
        let wave_cycles = (last.elapsed.0 - first.elapsed.0) as f64 / steady_waves;
        let skipped_waves = skipped_blocks / self.wave_blocks as f64;
        // A timed block that ended far later than the rate implies would have overlapped the skipped waves.
        let waves_after_marks = timed_blocks as f64 / self.wave_blocks as f64 - self.marks.len() as f64;
        let tail = (usage.elapsed.0 - last.elapsed.0) as f64 / wave_cycles - waves_after_marks - 1.0;
        usage.repeat(first, last, skipped_waves / steady_waves * likeness.work);

        // Later blocks that do more or less take that much longer or shorter, and all of that difference is in doubt.
        let unlike = (likeness.work - 1.0).abs() + likeness.change_in_accesses;
        let doubtful_waves = skipped_waves * (likeness.work * (self.spread(from) + DRIFT) + unlike)
            + (likeness.longest_warp - 1.0).max(0.0)
            + tail.clamp(0.0, skipped_waves);
        let cycles = usage.elapsed.0 + u64::from(run.kernel.config.launch.fixed_cycles);
        let uncertainty_percent = 100.0 * doubtful_waves * wave_cycles / cycles as f64;

        if uncertainty_percent > DOUBTFUL_PERCENT {
            run.warnings.push(format!("the sample says little, as {likeness}; run without --sample"));
        }
        if unseen_requests > 0 {
            run.warnings.push(format!(
                "the traffic leaves out the requests ({unseen_requests}) of instructions that no timed block reached"
            ));
        }
        Sampled { timed_blocks, uncertainty_percent }
    }
}

/// Scales each instruction's traffic by its requests. Returns those of the instructions that have none to scale.
fn scale_traffic(timed: &mut Tally, whole: &Tally, plan: &Plan) -> u64 {
    let (seen, all) = (&survey(&timed.executions).accesses, &survey(&whole.executions).accesses);
    let mut unseen = 0;
    for ((instruction, seen), all) in plan.code.iter().zip(seen).zip(all) {
        match instruction.memory {
            Some(_) if seen.requests == 0 => unseen += all.requests,
            Some(access) => timed.traffic[access.index as usize].scale(all.requests as f64 / seen.requests as f64),
            None => {}
        }
    }
    unseen
}
