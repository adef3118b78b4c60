//! What a thread or a block takes of an SM: spills, arrays in local memory, occupancy cliffs and the carve-out.

use gpusim::plan::Dimensions;
use gpusim::report::{CodeOrigin, Limiter, Occupancy, Registers};
use gpusim::{Home, Space};
use gpusim_sim::compile::{Cause, Placeable};
use gpusim_sim::ir::LaunchBounds;
use gpusim_sim::launch::WhatIf;
use gpusim_sim::rules::{Demand, occupancy, register_cap_for};

use super::finding::{Case, Change, Finding, Kind, Remedy};
use crate::render::size;

/// Each is simulated.
const MAX_CAPS: usize = 3;
const MAX_ARRAYS: usize = 4;
/// An occupancy step is a cliff if a block could reach it by giving up this share of its shared memory.
const NEAR_CLIFF: u64 = 4;

pub fn find(case: &Case) -> Vec<Finding> {
    let arrays = case.placeables.iter().filter_map(|placeable| local_array(case, placeable)).take(MAX_ARRAYS);
    spills(case).into_iter().chain(arrays).chain(cliff(case)).chain(carveout(case)).collect()
}

/// The most registers that keep each level of occupancy, fewest first.
fn register_steps<'a>(case: &'a Case) -> impl DoubleEndedIterator<Item = u32> + 'a {
    let levels = case.profile.views.occupancy_by_registers.chunk_by(|a, b| a.1 == b.1);
    let steps = levels.filter(|level| level[0].1 > 0.0).map(|level| level[level.len() - 1].0);
    steps.filter(|&cap| cap >= case.chip.registers.min_cap)
}

fn capped(case: &Case, verb: &str, cap: u32) -> Remedy {
    let LaunchBounds { max_registers, min_blocks_per_sm, max_block, .. } = case.bounds;
    let promised_threads =
        max_block.map_or(0, |block| Dimensions(block).count().min(case.chip.limits.threads_per_block.into()));
    let how = if max_registers.is_some() || min_blocks_per_sm.is_some() {
        "change the kernel's __launch_bounds__ or __maxnreg__".into()
    } else if promised_threads > 0 && register_cap_for(case.chip, promised_threads as u32, 1) < cap {
        format!("lower the kernel's __launch_bounds__ to the {} threads that it is launched with", case.block_threads())
    } else {
        format!("`nvcc -maxrregcount={cap}`, or `--max-registers {cap}` here")
    };
    Remedy { text: format!("{verb} {cap} registers a thread: {how}."), change: Change::MaxRegisters(cap) }
}

fn spills(case: &Case) -> Option<Finding> {
    let Registers { cap, without_spills, .. } = case.report.registers;
    let instructions = case.heaviest(|instruction| {
        let accesses = instruction.accesses.iter().filter(|_| instruction.origin == CodeOrigin::Spill);
        accesses.map(|access| access.cost.traffic.bytes_moved).sum()
    });
    let spilled = instructions.iter().flat_map(|&place| &case.profile.instructions[place].accesses);
    let bytes = spilled.map(|access| access.cost.traffic.bytes_moved).reduce(|sum, more| sum + more)?;
    // From the first cap that avoids them, down towards the present one.
    let mut caps: Vec<_> = register_steps(case).filter(|&step| step > cap).collect();
    caps.truncate(caps.partition_point(|&step| step < without_spills) + 1);
    let caps = caps.iter().rev().step_by(caps.len().div_ceil(MAX_CAPS).max(1));
    let problem =
        format!("Spills move {}: the cap is {cap} registers, and {without_spills} would avoid them", size(bytes));
    Some(Finding {
        instructions,
        untested_remedy: Some("No higher cap fits. Keep fewer values live at once, or use smaller blocks.".into()),
        ..Finding::new(Kind::Spills, problem, caps.map(|&cap| capped(case, "Allow", cap)).collect())
    })
}

fn local_array(case: &Case, placeable: &Placeable) -> Option<Finding> {
    let (name, reason) = (&placeable.name, placeable.why_local.filter(|reason| reason.cause != Cause::Pressure)?);
    let instructions = case.heaviest(|instruction| {
        let accesses = instruction
            .accesses
            .iter()
            .filter(|access| access.space == Space::Local && access.variables.contains(name));
        // Those that addressable registers serve have no sizes.
        accesses.flat_map(|access| access.cost.traffic.transactions_by_size.values()).sum()
    });
    instructions.first()?;
    let moved = |home: Home, text: &str| {
        let place = format!("{name}={home}");
        let change = Change::Place(place.parse().ok()?);
        Some(Remedy { text: format!("{text} `--place {place}` tries that here."), change })
    };
    let remedies = [
        moved(Home::Register, "Keep it in registers."),
        moved(Home::Shared, "Keep it in shared memory, with element i of thread t at [i * threads + t]."),
        moved(Home::Block, "Keep it in block memory."),
    ];
    let problem = format!("`{name}` is in local memory: {reason}");
    Some(Finding {
        variable: Some(name.clone()),
        instructions,
        untested_remedy: Some(
            "It fits in no other space as it is. Index it only with constants, by unrolling, so that it can stay in registers.".into(),
        ),
        ..Finding::new(Kind::LocalArray, problem, remedies.into_iter().flatten().collect())
    })
}

fn cliff(case: &Case) -> Option<Finding> {
    let Occupancy { percent, limiter, waves, blocks_per_sm, shared_bytes_per_block, .. } = case.report.occupancy;
    let (limits, registers) = (&case.chip.limits, case.report.registers.per_thread);
    let (cause, remedies) = match limiter {
        _ if waves <= 1.0 || percent >= 100.0 => return None,
        Limiter::Registers => {
            let caps = register_steps(case).rev().filter(|&cap| cap < registers).take(MAX_CAPS - 1);
            (format!("{registers} registers a thread"), caps.map(|cap| capped(case, "Take at most", cap)).collect())
        }
        Limiter::SharedMemory => {
            (format!("{} of shared memory a block", size(shared_bytes_per_block)), more_blocks_in_shared(case))
        }
        Limiter::Blocks => {
            // An SM that holds more of these blocks holds as many warps as one with larger blocks would.
            let warps = limits.warps_per_sm.div_ceil(limits.blocks_per_sm);
            let blocks = limits.warps_per_sm / case.block_threads().div_ceil(32) as u32;
            let text = format!("Use blocks of {} threads or more.", 32 * warps);
            let remedy = Remedy { text, change: Change::Set(format!("limits.blocks_per_sm={blocks}")) };
            (format!("small blocks, of which an SM holds {blocks_per_sm}"), vec![remedy])
        }
        _ => return None,
    };
    Some(Finding::new(Kind::Occupancy, format!("Occupancy is held to {percent:.0}% by {cause}"), remedies))
}

fn more_blocks_in_shared(case: &Case) -> Vec<Remedy> {
    let (views, resident) = (&case.profile.views, &case.report.occupancy);
    let demand = Demand {
        threads: case.block_threads() as u32,
        registers: case.report.registers.per_thread,
        shared_bytes: views.shared_bytes,
        parameter_bytes: views.parameter_bytes,
        blocks: case.blocks(),
        carveout_bytes: case.launch.carveout_bytes,
    };
    let fits_more = |&less: &u64| {
        occupancy(case.chip, &Demand { shared_bytes: views.shared_bytes - less, ..demand }).blocks_per_sm
            > resident.blocks_per_sm
    };
    let smaller = (1..=views.shared_bytes / NEAR_CLIFF).find(fits_more).map(|less| Remedy {
        text: format!("Use {less} B less of it, {} B in all, and another block fits.", views.shared_bytes - less),
        change: Change::Suppose(WhatIf::LessShared(less)),
    });
    let largest = case.chip.shared.carveouts_bytes.last().filter(|&&largest| largest > resident.carveout_bytes);
    largest.map(|&bytes| with_carveout(bytes)).into_iter().chain(smaller).collect()
}

fn with_carveout(bytes: u32) -> Remedy {
    let text = format!(
        "Ask for {} of shared memory per SM: cudaFuncAttributePreferredSharedMemoryCarveout, or `--carveout {bytes}` here.",
        size(bytes.into())
    );
    Remedy { text, change: Change::Carveout(bytes) }
}

/// L1 gets what shared memory leaves.
fn carveout(case: &Case) -> Option<Finding> {
    let Occupancy { carveout_bytes, shared_bytes_per_block, .. } = case.report.occupancy;
    case.timing.l1.as_ref().filter(|l1| l1.misses > 0)?;
    let sizes = case.chip.shared.carveouts_bytes.iter().copied();
    let mut smaller = sizes.filter(|&bytes| bytes < carveout_bytes && u64::from(bytes) >= shared_bytes_per_block);
    let remedies = smaller.next_back().into_iter().chain(smaller.next()).map(with_carveout).collect();
    let problem = format!("Shared memory sets aside {} that L1 could use", size(carveout_bytes.into()));
    Some(Finding::new(Kind::Carveout, problem, remedies))
}
