//! A share's trials, and what they say of the whole launch.

use super::adjustment::Adjustment;
use super::bench::{Bench, Setup, Stop};
use super::distortion::Distortion;
use super::doubt::{self, Doubt};
use super::loops::Form;
use super::neighbours::Neighbours;
use super::scouts::Scouted;
use super::share::{Chip, Share};
use super::trial::Trial;
use crate::exec::Storage;
use crate::machine::launch_loop::Halt;
use crate::machine::picks::Queue;
use crate::memory::{Cycle, MemorySide, SECTOR_BYTES};
use crate::report::{Profile, Sampled, Timing};
use crate::timing::Finished;
use gpusim_arch::config::Config;

/// The pilot is short, so only this part of its difference in pace from the share is taken to last.
const LASTING_MISMATCH: f64 = 0.6;

pub struct Measured<'a> {
    share: &'a Share,
    pilot: &'a Trial,
    adjustment: Adjustment,
    /// The pilot's pace over the adjusted share's, for the same blocks.
    mismatch: f64,
    /// Of the picks, and of the same with shorter loops if this one's were shortened.
    trial: Trial,
    shorter: Option<Trial>,
    /// From [`Distortion::unchecked_part`].
    unchecked_part: f64,
    /// In a launch of one wave, the part by which the chip's slowest SM is slower than the share's.
    lag: f64,
}

impl<'a> Measured<'a> {
    pub fn new(bench: &mut Bench, share: &'a Share, pilot: &'a Trial) -> Result<Self, Halt> {
        let whole = bench.run.kernel.config;
        let mut time_start = |adjustment: &Adjustment| {
            let config = &share.config(whole, adjustment);
            let mut memory = share.neighbours(MemorySide::new(config), bench.run.storage, adjustment);
            let stop = Stop::Progress([&pilot.halfway, &pilot.end].map(|state| state.mark.progress * share.fraction));
            let setup =
                Setup { queue: Queue::Picked(share.dense), units: share.dense.count, sms: share.sms, config, stop };
            bench.time(setup, &mut memory).map(|trial| (trial, memory.side))
        };
        let mut adjustment = Adjustment::default();
        adjustment.share_lines(pilot, &time_start(&adjustment)?.0);
        adjustment.match_loads(pilot, &time_start(&adjustment)?.0, share.fraction);
        let (check, used_memory) = time_start(&adjustment)?;
        let mismatch = Some(pilot.pace() * share.fraction / check.pace()).filter(|ratio| ratio.is_normal());

        let config = &share.config(whole, &adjustment);
        // Where waves are left out, those that are timed stand for the middle of the launch, when L2 is full.
        let mut side = if share.repeats() > 1.0 { used_memory } else { MemorySide::new(config) };
        side.restart(config);
        let (queue, units) = (Queue::Picked(share.picks), share.picks.count);
        let setup = Setup { queue, units, sms: share.sms, config, stop: Stop::End };
        let time = |bench: &mut Bench, adjustment: &Adjustment| {
            let memory = |storage: &Storage| share.neighbours(side.clone(), storage, adjustment);
            time_picks(bench, setup, &memory, share.part_of_loops)
        };
        let (kernel, plan) = (bench.run.kernel, bench.plan);
        let (mut trial, mut shorter, unchecked_part) = loop {
            let (trial, shorter) = time(bench, &adjustment)?;
            let distortion = Distortion { short: &trial, start: &check, kernel, plan };
            let (distorted, unchecked_part) = (distortion.loops(), distortion.unchecked_part());
            if distorted.is_empty() {
                break (trial, shorter, unchecked_part);
            }
            bench.whole_loops.iter_mut().for_each(|whole| whole.extend(&distorted));
        };
        if share.fraction < 1.0 && adjustment.fetch_once(&trial, share.fraction / share.repeats(), l2_capacity(whole)) {
            (trial, shorter) = time(bench, &adjustment)?;
        }
        let lags = pilot.lag.zip(check.lag).filter(|_| share.dense.count <= share.wave);
        let lag = lags.map_or(0.0, |(chip, share)| (chip / share - 1.0).max(0.0));
        Ok(Measured {
            lag,
            share,
            pilot,
            adjustment,
            mismatch: mismatch.unwrap_or(1.0),
            trial,
            shorter,
            unchecked_part,
        })
    }

    pub fn unit_work(&self) -> f64 {
        self.trial.work * self.trial.shortness() / self.share.picks.count as f64
    }

    /// The bench's last trial must be one of these.
    pub fn extrapolate(self, bench: &mut Bench, chip: &Chip, scouted: &Scouted) -> (Timing, Doubt) {
        let Measured { share, pilot, adjustment, mismatch, trial, shorter, unchecked_part, lag } = self;
        let (kernel, weight) = (bench.run.kernel, chip.units as f64 / share.picks.count as f64);
        let with_every_wave =
            |trial: &Trial| trial.end.usage.elapsed.0 as f64 + (share.repeats() - 1.0) * trial.steady_cycles();
        let (mut usage, mut cycles, mut of_loops) = (trial.end.usage.clone(), with_every_wave(&trial), 0.0);
        if let Some((shorter, reach)) =
            shorter.as_ref().and_then(|shorter| Some((shorter, trial.reach_beyond(shorter)?)))
        {
            usage.extend_beyond(&shorter.end.usage, reach);
            // A turn cannot take less than its issues and pipes allow, however the two trials' times were disturbed.
            let busiest = usage.busy_cycles.values().fold(0.0, |most, &busy| busy.max(most)) * share.repeats();
            let more = ((cycles - with_every_wave(shorter)) * reach).max(busiest - cycles).max(1.0);
            of_loops = doubt::of_loops(cycles, more, reach, unchecked_part);
            cycles += more;
        }

        // The pilot takes the place of the share's start.
        let start = trial.course.at_progress(pilot.end.mark.progress / weight);
        let after_pilot = (cycles - share.repeats() * start.cycle).max(0.0);
        // Only the memory side differs, so the busier that is, the more a difference in pace means.
        let after_pilot = after_pilot / mismatch.powf(LASTING_MISMATCH * trial.memory_load());
        let (cycles, by_stragglers) = scouted.with_stragglers(pilot.end.mark.cycle + after_pilot, &trial.lives);
        let doubt = Doubt {
            of_picks: doubt::of_picks(share, &trial.lives, cycles),
            of_stragglers: 100.0 * (by_stragglers / cycles + doubt::LAG_FACTOR * lag),
            of_loops,
            of_memory: doubt::of_memory(&trial, &adjustment, mismatch) * after_pilot / cycles,
        };

        usage.moved = usage.moved.after_start(start.moved, weight, pilot.end.mark.moved);
        // Loops write new lines in proportion to their lead over the shorter trial's.
        let dirtied = |trial: &Trial| trial.end.buffers.iter().map(|load| load.effort.dirtied as f64).sum::<f64>();
        let in_loops = shorter
            .iter()
            .filter_map(|shorter| Some((dirtied(&trial) - dirtied(shorter)) * trial.reach_beyond(shorter)?));
        let dirtied_bytes = (dirtied(&trial) + in_loops.sum::<f64>()) * weight * f64::from(SECTOR_BYTES);
        usage.moved.write_at_least(dirtied_bytes - kernel.config.l2.as_ref().map_or(0, |l2| l2.bytes) as f64);
        usage.busy_cycles.values_mut().for_each(|busy| *busy *= share.repeats());
        (usage.elapsed, usage.resident_cycles) = (Cycle(cycles as u64), usage.resident_cycles * weight);
        let Trial { mut tally, loop_weights, .. } = trial;
        tally.scale(&Vec::from_iter(loop_weights.iter().map(|of_loops| of_loops * weight)), bench.plan);
        bench.run.workers.keep_only(&tally.executions);
        let clocks = &bench.spares.clocks[..share.sms as usize];
        let finished = Finished { kernel, plan: bench.plan, clocks, tally, usage };
        let sampled = Sampled {
            timed_blocks: share.picks.count * chip.unit_blocks,
            timed_sms: Some(share.sms),
            uncertainty_percent: doubt.percent(),
        };
        let profile = kernel.options.profile.then(|| finished.profile(Vec::new()));
        // Stalls were extrapolated by instruction, and their shares must add up.
        let profile = profile.map(|profile| Profile { warp_cycles: profile.stall_cycles.values().sum(), ..profile });
        (Timing { sampled: Some(sampled), profile, ..finished.summarize() }, doubt)
    }
}

/// The bytes that L2 is sure to hold. Each half keeps its own copy of a line that both use.
fn l2_capacity(config: &Config) -> u64 {
    config.l2.as_ref().map_or(0, |l2| if l2.halves.is_some() { l2.bytes / 2 } else { l2.bytes })
}

/// Returns a trial, and a shorter one if its loops were shortened. They are not, unless the two can be told apart.
fn time_picks(
    bench: &mut Bench,
    setup: Setup,
    memory: &impl Fn(&Storage) -> Neighbours,
    part_of_loops: Option<f64>,
) -> Result<(Trial, Option<Trial>), Halt> {
    if let Some(part) = part_of_loops {
        let mut longer = bench.time_briefly(setup, memory, part, Form::Longer)?;
        if longer.shortness() == 1.0 {
            return Ok((longer, None));
        }
        let shorter = bench.time_briefly(setup, memory, part, Form::Shorter)?;
        if longer.reach_beyond(&shorter).is_some() {
            longer.refine_weights(&shorter);
            return Ok((longer, Some(shorter)));
        }
    }
    Ok((bench.time(setup, &mut memory(bench.run.storage))?, None))
}
