//! The time and counters of a launch of any size, from a share of its blocks on a share of the chip.
//!
//! 1. Scouts, a few blocks alone, show how much work the launch is. One that is little is timed in full.
//! 2. A pilot times the start of the launch on the whole chip.
//! 3. A few SMs, with their part of L2 and DRAM, time the same start. They lack the SMs that would have brought lines in
//!    for them or queued at the same address, so their memory side is adjusted until it is as loaded as the pilot's.
//! 4. Those SMs time blocks from all over the grid. If these differ much, that is done again with more of them. If they
//!    are long, they run twice with their steady loops shortened by different amounts, which shows what a turn takes.
//!
//! Each of these runs is taken back, so memory and L2 end as they began.

mod adjustment;
mod bench;
mod course;
mod distortion;
mod doubt;
mod footprint;
mod loops;
mod measured;
mod neighbours;
mod scouts;
mod share;
mod trial;

use gpusim_ir::Space;
use gpusim_ir::diagnostic::Code;
use gpusim_ir::machine::Operation;

use self::bench::{Bench, Setup, Stop};
use self::doubt::Doubt;
use self::measured::Measured;
use self::neighbours::Neighbours;
use self::scouts::Scouted;
use self::share::{Chip, Share};
use super::launch_loop::{Halt, Run};
use super::picks::Queue;
use super::spares::TimedSpares;
use super::timed;
use crate::exec::{DecodedKernel, Journal};
use crate::memory::MemorySide;
use crate::report::Timing;
use crate::timing::Plan;

/// The pilot's least and most work, in budgets. The default's least fills a large L2, if the launch is bound by memory. It
/// goes on for so many round trips to L2, to get past the start of the blocks, unless that is over this part of the launch.
const PILOT_BUDGETS: [f64; 2] = [0.8, 3.0];
const PILOT_ROUND_TRIPS: f64 = 96.0;
const PILOT_PART: f64 = 1.0 / 16.0;
/// A launch of up to so many budgets is timed in full, as the estimate would take as long.
const BUDGETS_OF_A_FULL_RUN: f64 = 2.5;
/// Where the choice of blocks leaves more doubt than this, the budget is raised, by these factors in turn.
const ENOUGH_PERCENT: f64 = 4.0;
const RAISES: [f64; 3] = [1.0, 4.0, 16.0];
/// Beyond this, the cycles of all warps together might not fit in 64 bits.
const MOST_WORK: f64 = 4e15;
/// An uncertainty above this gets a warning.
const DOUBTFUL_PERCENT: f64 = 25.0;

/// Whether a share of the blocks could never end, or would do the others' work.
pub fn needs_every_block(kernel: &DecodedKernel) -> bool {
    kernel.loops.may_wait_for_other_blocks(kernel.program)
}

/// `memory` is as the launch would find it. The budget is in a unit of work that costs the host about as much as one warp
/// instruction.
pub fn run(run: &mut Run, memory: &MemorySide, spares: &mut TimedSpares, budget: f64) -> Result<Timing, Halt> {
    run.journal = Some(Journal::default());
    let (chip, plan) = (Chip::new(run), Plan::new(run.kernel));
    let timing =
        estimate(&mut Bench { run, plan: &plan, spares, whole_loops: Some(Default::default()) }, &chip, memory, budget);
    run.take_back();
    timing
}

fn estimate(bench: &mut Bench, chip: &Chip, memory: &MemorySide, first_budget: f64) -> Result<Timing, Halt> {
    let config = bench.run.kernel.config;
    let in_full = |bench: &mut Bench| {
        let note = "every block was timed, as a good estimate would have taken as long; there are no outputs";
        bench.run.diagnostics.push(Code::Sampling.note(note));
        bench.run.start_again(Queue::All, chip.units, chip.sms);
        timed::run(bench.run, &mut memory.clone(), bench.spares)
    };
    let mut scouted = Scouted::send(bench, chip, first_budget)?;
    let (mut pilot, mut timed_units, mut outcome) = (None, 0, None);
    for budget in RAISES.map(|raise| raise * first_budget) {
        if scouted.work * chip.units as f64 > MOST_WORK {
            return Err(Halt::Uncountable);
        }
        let share = Share::new(chip, &scouted, budget, first_budget);
        let is_whole = share.picks.count == chip.units && share.part_of_loops.is_none();
        if is_whole || scouted.work * chip.units as f64 <= BUDGETS_OF_A_FULL_RUN * budget {
            return in_full(bench);
        } else if share.picks.count < 2 * timed_units {
            continue;
        }
        let pilot = match &pilot {
            Some(pilot) => pilot,
            None => {
                let [least, most] = PILOT_BUDGETS.map(|budgets| budgets * budget);
                let most = (PILOT_PART * scouted.work * chip.units as f64).clamp(least, most);
                let stop =
                    Stop::Work { least, cycles: PILOT_ROUND_TRIPS * f64::from(MemorySide::round_trip(config)), most };
                let setup = Setup { queue: Queue::All, units: chip.units, sms: chip.sms, config, stop };
                let mut whole = Neighbours::present(memory.clone(), bench.run.storage);
                pilot.insert(bench.time(setup, &mut whole)?)
            }
        };
        if pilot.has_ended {
            return in_full(bench);
        }
        let measured = Measured::new(bench, &share, pilot)?;
        (scouted.work, timed_units) = (measured.unit_work(), share.picks.count);
        let (timing, doubt) = measured.extrapolate(bench, chip, &scouted);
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

fn comment(run: &mut Run, doubt: &Doubt) {
    if doubt.percent() > DOUBTFUL_PERCENT {
        let warning = Code::Sampling.warning(format!("the estimate is rough, as {}", doubt.reason()));
        run.diagnostics.push(warning);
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
