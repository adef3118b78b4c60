//! How the work is spread over lanes and SMs: divergence, and a grid that does not fill the chip or its last wave.

use crate::Space;
use crate::report::{AccessKind, Bottleneck, InstructionProfile};
use gpusim_arch::config::Feature;
use gpusim_engine::what_if::WhatIf;

use super::accesses::own_row;
use super::case::{Case, listed, numbers, places_of};
use super::finding::{Change, Finding, Remedy};
use super::{Problem, ProblemKind};
use crate::render::{count, counted};

const LANES: f64 = 32.0;
const DIVERGENT_IDLE_SHARE: f64 = 0.15;
/// A fuller last wave, or one of more, wastes little.
const SHORT_WAVE: f64 = 0.7;
const FEW_WAVES: u64 = 8;
/// Each part of a split loop keeps at least so many instructions.
const SHORTEST_PART: u64 = 64;
/// The chip must hold so many times the grid for a warp to take the place of each thread.
const ROOM_FOR_WARPS: u64 = 8;

pub fn find(case: &Case) -> Vec<Finding> {
    // A warp that feeds the copy engine is meant to have one lane at work.
    let divergence = divergence(case).filter(|_| !case.constraints.has_bulk_copies);
    divergence.into_iter().chain(last_wave(case)).chain(small_grid(case)).collect()
}

/// A few threads go through long loops, and most of the chip has nothing to do.
fn small_grid(case: &Case) -> Option<Finding> {
    let (sms, room) = (u64::from(case.chip.sms), case.wave() / case.blocks());
    let in_loops = case.executed(|facts| facts.in_loop.is_some());
    let mut rows = Vec::from_iter(
        [AccessKind::Load, AccessKind::Store].into_iter().flat_map(|kind| case.variables_with(Space::Global, kind)),
    );
    rows.retain(|variable| own_row(case, variable.example) >= Some(2 * LANES as u64));
    let turns = in_loops.iter().map(|&place| case.profile.instructions[place].executions).max()? / case.warps();
    let most_parts = sms.min(turns).min(case.instructions_per_warp() / SHORTEST_PART);
    // A loop that has been unrolled has few turns, and yet a whole row to share.
    let by_warps = !rows.is_empty() && sms >= LANES as u64 && room >= ROOM_FOR_WARPS;
    let parts = if by_warps { LANES as u64 } else { 1 << room.min(most_parts).checked_ilog2()? };
    if room < 2 || parts < 2 || case.weight(&in_loops) < 0.5 || !case.is_plain() {
        return None;
    }
    let combining = if case.chip_has(Feature::WarpShuffle) { "with __shfl_xor_sync" } else { "in shared memory" };
    let text = if by_warps {
        format!(
            "If a row's elements are independent, but for a sum or a maximum, give each row of {} to a warp and not to a \
             thread. Lane k takes elements k, k + 32 and so on, and the lanes combine their parts {combining}. Launch 32 \
             times the blocks.",
            listed(&rows)
        )
    } else {
        format!(
            "Launch {parts} times the blocks, and give each 1/{parts} of the turns of the loop. The turns must be \
             independent, or only add to a result. Combine the parts of such a result in a second kernel, or with atomics \
             into a buffer that is zeroed before each launch; the order of those sums then varies."
        )
    };
    let supposed = Vec::from_iter(by_warps.then(|| WhatIf::IdealAccesses(numbers(&places_of(&rows)))));
    let change = Change::Split { sms: ((sms + parts / 2) / parts) as u32, supposed };
    let problem = format!(
        "The grid has {} where the chip holds {}, and each warp issues {} instructions",
        counted(case.blocks(), "block"),
        count(case.wave()),
        count(case.instructions_per_warp())
    );
    Some(Finding {
        variable: rows.first().filter(|_| by_warps).map(|variable| variable.name.into()),
        instructions: case
            .heaviest(|instruction| instruction.accesses.iter().map(|own| own.cost.traffic.transactions).sum()),
        ..Finding::new(ProblemKind::SmallGrid, problem, vec![Remedy::new(text, change)])
    })
}

fn idle_share(instruction: &InstructionProfile) -> f64 {
    1.0 - instruction.active_lanes as f64 / (LANES * instruction.executions.max(1) as f64)
}

fn divergence(case: &Case) -> Option<Finding> {
    let idle_issues = |instruction: &InstructionProfile| idle_share(instruction) * instruction.warp_instructions as f64;
    let idle = case.profile.instructions.iter().map(idle_issues).sum::<f64>() / case.report.warp_instructions as f64;
    let idle = Some(idle).filter(|&idle| idle >= DIVERGENT_IDLE_SHARE)?;
    let threads = case.block_threads();
    let unfilled = 1.0 - threads as f64 / threads.next_multiple_of(32) as f64;
    let (cause, text) = if unfilled > idle / 2.0 {
        let text = format!(
            "Make the block's size a multiple of 32, and keep any threads beyond the data idle.{}",
            case.to_enlarge_block(threads.next_multiple_of(32))
        );
        (format!("blocks of {threads} threads do not fill their warps"), text)
    } else {
        (
            "the threads of a warp take different paths".into(),
            "Give neighbouring threads the same path: let the first threads do the work rather than every nth, or sort \
             the items by the path or the trip count that they take.".into(),
        )
    };
    let remedy =
        Remedy::supposing(text, [WhatIf::PackedLanes(case.profile.instructions.iter().map(idle_share).collect())]);
    let problem = format!("{:.0}% of lanes are idle, as {cause}", 100.0 * idle);
    Some(Finding {
        instructions: case.heaviest(|instruction| idle_issues(instruction) as u64),
        ..Finding::new(ProblemKind::Divergence, problem, vec![remedy])
    })
}

fn last_wave(case: &Case) -> Option<Finding> {
    let wave = case.wave().max(1);
    let (whole, rest) = (case.blocks() / wave, case.blocks() % wave);
    if !(1..=FEW_WAVES).contains(&whole) || rest == 0 || rest as f64 > SHORT_WAVE * wave as f64 {
        return None;
    }
    let text = format!("Share the work evenly among {} blocks, as with a grid-stride loop.", count(whole * wave));
    let uneven =
        "Its blocks do more or less work than the others. Even the work out, or start the longest blocks first.";
    Some(Finding {
        untested_remedy: Some(uneven.into()),
        ..Finding::new(
            ProblemKind::LastWave,
            format!("The last wave has {} blocks, where the chip holds {}", count(rest), count(wave)),
            vec![Remedy::new(text, Change::FewerBlocks(whole * wave))],
        )
    })
}

/// What no change to the kernel can mend.
pub fn notes(case: &Case, advice: &[Problem]) -> Vec<String> {
    let (blocks, sms, mut notes) = (case.blocks(), case.chip.sms, Vec::new());
    if blocks < sms.into() && advice.iter().all(|problem| problem.kind != ProblemKind::SmallGrid) {
        notes.push(format!("the grid reaches {blocks} of the chip's {sms} SMs; split the work into more blocks"));
    }
    if case.timing.bottleneck == Bottleneck::LaunchCost {
        notes
            .push("most of the time is the fixed cost of a launch; give it more work, or merge it with another".into());
    }
    notes
}
