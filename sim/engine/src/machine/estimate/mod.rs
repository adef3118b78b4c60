//! The time and counters of a launch of any size, from a share of its blocks on a share of the chip.
//!
//! 1. Scouts, a few blocks alone, show how much work the launch is. One that is little is timed in full.
//! 2. A pilot times the start of the launch on the whole chip.
//! 3. A few SMs, with their part of L2 and DRAM, time the same start. They lack the SMs that would have brought lines in
//!    for them or queued at the same address, so their memory side is adjusted until it is as loaded as the pilot's.
//! 4. Those SMs time blocks from all over the grid. If these differ much, that is done again with more of them.
//!
//! Each of these runs is taken back, so memory and L2 end as they began.

mod adjustment;
mod course;
mod doubt;
mod neighbours;
mod scouts;
mod share;
mod trial;

use gpusim_ir::Space;
use gpusim_ir::diagnostic::{Code, Setting};
use gpusim_ir::machine::Operation;

use self::adjustment::Adjustment;
use self::doubt::Doubt;
use self::neighbours::Neighbours;
use self::scouts::Scouted;
use self::share::{Chip, Share};
use self::trial::{Bench, Stop, Trial};
use super::launch_loop::{Halt, Run};
use super::picks::Queue;
use super::spares::TimedSpares;
use super::timed;
use crate::exec::{DecodedKernel, Journal};
use crate::memory::{Cycle, MemorySide};
use crate::report::{Sampled, Timing};
use crate::timing::{Finished, Plan};

/// The pilot's work, in budgets. The default's is enough to fill a large L2, if the launch is bound by memory. Where blocks
/// are so long that the share is far over its budget, the pilot gets a part of the share's work.
const PILOT_BUDGETS: f64 = 0.8;
const PILOT_PART: f64 = 1.0 / 12.0;
/// A launch of up to so many budgets is timed in full, as the estimate would take as long.
const BUDGETS_OF_A_FULL_RUN: f64 = 2.5;
/// The pilot is short, so only this part of its difference in pace from the share is taken to last.
const LASTING_MISMATCH: f64 = 0.6;
/// Where the choice of blocks leaves more doubt than this, the budget is raised, by these factors in turn.
const ENOUGH_PERCENT: f64 = 4.0;
const RAISES: [f64; 3] = [1.0, 4.0, 16.0];
/// An uncertainty above this gets a warning.
const DOUBTFUL_PERCENT: f64 = 15.0;

/// Whether a share of the blocks could never end, or would do the others' work.
pub fn needs_every_block(kernel: &DecodedKernel) -> bool {
    kernel.loops.may_wait_for_other_blocks(kernel.program)
}

/// `memory` is as the launch would find it. The budget is in a unit of work that costs the host about as much as one warp
/// instruction.
pub fn run(run: &mut Run, memory: &MemorySide, spares: &mut TimedSpares, budget: f64) -> Result<Timing, Halt> {
    run.journal = Some(Journal::default());
    let (chip, plan) = (Chip::new(run), Plan::new(run.kernel));
    let timing = estimate(&mut Bench { run, plan: &plan, spares }, &chip, memory, budget);
    run.take_back();
    timing
}

fn estimate(bench: &mut Bench, chip: &Chip, memory: &MemorySide, budget: f64) -> Result<Timing, Halt> {
    let config = bench.run.kernel.config;
    let in_full = |bench: &mut Bench| {
        bench.run.start_again(Queue::All, chip.units, chip.sms);
        timed::run(bench.run, &mut memory.clone(), bench.spares)
    };
    if chip.units < Share::FEWEST_UNITS {
        return in_full(bench);
    }
    let scouted = Scouted::send(bench, chip, budget)?;
    let (mut unit_work, mut pilot, mut timed_units) = (scouted.work, None, 0);
    let mut outcome = None;
    for budget in RAISES.map(|raise| raise * budget) {
        if unit_work * chip.units as f64 <= BUDGETS_OF_A_FULL_RUN * budget {
            return in_full(bench);
        }
        let share = Share::new(chip, unit_work, budget);
        if share.picks.count < 2 * timed_units {
            continue;
        }
        let pilot = match &pilot {
            Some(pilot) => pilot,
            None => {
                let mut whole = Neighbours::present(memory.clone(), bench.run.storage);
                let stop =
                    Stop::AtWork((PILOT_BUDGETS * budget).max(PILOT_PART * unit_work * share.picks.count as f64));
                pilot.insert(bench.time(Queue::All, (chip.units, chip.sms), config, &mut whole, stop)?)
            }
        };
        if pilot.has_ended {
            return in_full(bench);
        }
        let (timing, doubt, work) = extrapolate(bench, chip, &share, pilot, &scouted)?;
        (unit_work, timed_units) = (work / share.picks.count as f64, share.picks.count);
        let is_sure = doubt.of_picks <= ENOUGH_PERCENT;
        outcome = Some((timing, doubt));
        if is_sure {
            break;
        }
    }
    let (timing, doubt) = outcome.expect("the first budget is always tried");
    comment(bench.run, &doubt);
    Ok(timing)
}

/// Makes the share's memory side behave as the pilot's did. Returns it as it is after the pilot's part of the launch, with
/// what is left of the difference in speed.
fn adjust(bench: &mut Bench, share: &Share, pilot: &Trial) -> Result<(Adjustment, MemorySide, Trial), Halt> {
    let mut time = |adjustment: &Adjustment| {
        let config = share.config(bench.run.kernel.config, adjustment);
        let mut memory = Neighbours::absent(MemorySide::new(&config), bench.run.storage, adjustment);
        let stop = Stop::AtProgress([&pilot.halfway, &pilot.end].map(|state| state.mark.progress * share.fraction));
        let trial =
            bench.time(Queue::Picked(share.dense), (share.dense.count, share.sms), &config, &mut memory, stop)?;
        Ok::<_, Halt>((memory.side, trial))
    };
    let mut adjustment = Adjustment::default();
    adjustment.share_lines(pilot, &time(&adjustment)?.1);
    adjustment.match_loads(pilot, &time(&adjustment)?.1, share.fraction);
    let (memory, check) = time(&adjustment)?;
    Ok((adjustment, memory, check))
}

/// Returns the share's work too.
fn extrapolate(
    bench: &mut Bench,
    chip: &Chip,
    share: &Share,
    pilot: &Trial,
    scouted: &Scouted,
) -> Result<(Timing, Doubt, f64), Halt> {
    let kernel = bench.run.kernel;
    let (adjustment, used_memory, check) = adjust(bench, share, pilot)?;
    let config = share.config(kernel.config, &adjustment);
    // Where waves are left out, those that are timed stand for the middle of the launch, when L2 is full.
    let mut side = if share.repeats() > 1.0 { used_memory } else { MemorySide::new(&config) };
    side.restart(&config);
    let mut memory = Neighbours::absent(side, bench.run.storage, &adjustment);
    let weight = chip.units as f64 / share.picks.count as f64;
    let units = (share.picks.count, share.sms);
    let trial = bench.time(Queue::Picked(share.picks), units, &config, &mut memory, Stop::AtEnd)?;

    // The pilot takes the place of the share's start.
    let start = trial.course.at_progress(pilot.end.mark.progress / weight);
    let repeated = (share.repeats() - 1.0) * trial.steady_cycles();
    let after_pilot = (trial.end.usage.elapsed.0 as f64 + repeated - share.repeats() * start.cycle).max(0.0);
    // Only the memory side differs, so the busier that is, the more a difference in pace means.
    let mismatch = Some(pilot.pace() * share.fraction / check.pace()).filter(|ratio| ratio.is_normal()).unwrap_or(1.0);
    let after_pilot = after_pilot / mismatch.powf(LASTING_MISMATCH * trial.memory_load());
    let (cycles, by_stragglers) = scouted.with_stragglers(pilot.end.mark.cycle + after_pilot, &trial.lives);
    let doubt = Doubt {
        of_picks: doubt::of_picks(share, &trial.lives, cycles),
        of_stragglers: 100.0 * by_stragglers / cycles,
        of_memory: doubt::of_memory(&trial, &adjustment, mismatch) * after_pilot / cycles,
    };
    if std::env::var_os("ESTIMATE_LOG").is_some() {
        eprintln!(
            "share sms {} n {} k {:.2} mismatch {mismatch:.3} after {:.2} work {:.1}M {adjustment:.2?} {doubt:.1?}",
            share.sms,
            share.picks.count,
            share.repeats(),
            after_pilot / cycles,
            trial.work / 1e6
        );
    }

    let (mut usage, mut tally) = (trial.end.usage, trial.tally);
    usage.moved = usage.moved.after_start(start.moved, weight, pilot.end.mark.moved);
    usage.busy_cycles.values_mut().for_each(|busy| *busy *= share.repeats());
    (usage.elapsed, usage.resident_cycles) = (Cycle(cycles as u64), usage.resident_cycles * weight);
    tally.scale(weight);
    bench.run.workers.keep_only(&tally.executions);
    let clocks = &bench.spares.clocks[..share.sms as usize];
    let finished = Finished { kernel, plan: bench.plan, clocks, tally, usage };
    let sampled = Sampled {
        timed_blocks: share.picks.count * chip.unit_blocks,
        timed_sms: Some(share.sms),
        uncertainty_percent: doubt.percent(),
    };
    let profile = kernel.options.profile.then(|| finished.profile(Vec::new()));
    Ok((Timing { sampled: Some(sampled), profile, ..finished.summarize() }, doubt, trial.work))
}

fn comment(run: &mut Run, doubt: &Doubt) {
    if doubt.percent() > DOUBTFUL_PERCENT {
        let warning = Code::Sampling.warning(format!("the estimate says little, as {}", doubt.reason()));
        run.diagnostics.push(warning.hint(Setting::Estimate, "run without {}"));
    }
    let takes_ticket = run.kernel.program.code.iter().map(|emitted| &emitted.instr).any(|instr| {
        matches!(instr.op, Operation::Atomic(access, _) if access.space == Space::Global) && !instr.results.is_empty()
    });
    if takes_ticket {
        let message =
            "only the timed blocks made their atomics, so the estimate lacks any work that waits for a full count";
        run.diagnostics.push(Code::Sampling.note(message));
    }
}
