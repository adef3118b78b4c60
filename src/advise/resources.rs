//! What a thread or a block takes of an SM: spills, arrays in local memory, occupancy cliffs and the carve-out.

use crate::diagnostic::Setting;
use crate::report::{CodeOrigin, Limiter, Occupancy, Registers};
use crate::workload::{Dimensions, Placement};
use crate::{Home, Space};
use gpusim_arch::rules::register_cap_for;
use gpusim_compiler::{Cause, Placeable};
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::LaunchBounds;

use super::ProblemKind;
use super::case::{Case, Constraints};
use super::finding::{Change, Finding, Remedy};
use crate::render::size;

/// Each is simulated.
const MAX_CAPS: usize = 3;
const MAX_ARRAYS: usize = 4;
/// An occupancy step is a cliff if a block could reach it by giving up this share of its shared memory.
const NEAR_CLIFF: u64 = 4;

pub fn find(case: &Case) -> Vec<Finding> {
    let arrays = case.variables.placeables.iter().filter_map(|placeable| local_array(case, placeable)).take(MAX_ARRAYS);
    spills(case).into_iter().chain(arrays).chain(cliff(case)).chain(carveout(case)).collect()
}

/// The most registers that keep each level of occupancy, fewest first.
fn register_steps<'a>(case: &'a Case) -> impl DoubleEndedIterator<Item = u32> + 'a {
    let levels = case.profile.views.occupancy_by_registers.chunk_by(|a, b| a.1 == b.1);
    let steps = levels.filter(|level| level[0].1 > 0.0).map(|level| level[level.len() - 1].0);
    steps.filter(|&cap| cap >= case.chip.registers.min_cap && !case.constraints.has_setmaxnreg)
}

/// nvcc heeds `__maxnreg__` before launch bounds, and `-maxrregcount` only where the kernel has neither.
fn capped(case: &Case, verb: &str, cap: u32) -> Remedy {
    let LaunchBounds { max_registers, max_block, required_block, .. } = case.bounds;
    let (start, change) = (format!("{verb} {cap} registers a thread"), Change::MaxRegisters(cap));
    let (attribute, directives) = match (max_registers, required_block.or(max_block)) {
        (None, None) => {
            let template = format!("{start}: `nvcc -maxrregcount={cap}`, or `{{}}` here.");
            return Remedy::naming(Setting::MaxRegisters.with(cap), template, change);
        }
        (_, bound) => match bound.filter(|_| max_registers.is_none()).and_then(|bound| launch_bounds(case, bound, cap))
        {
            Some((threads, blocks)) => {
                let size = if required_block.is_some() { String::new() } else { format!("`.maxntid {threads}` and ") };
                (format!("__launch_bounds__({threads}, {blocks})"), format!("{size}`.minnctapersm {blocks}`"))
            }
            None => (format!("__maxnreg__({cap})"), format!("`.maxnreg {cap}`")),
        },
    };
    let in_ptx = if case.ptx.compiler().is_none() { format!(" (in PTX, {directives})") } else { String::new() };
    let words = format!("{start}: replace the kernel's bounds with `{attribute}`{in_ptx}");
    if case.launch.compile.max_registers.is_some_and(|given| given < cap) {
        Remedy::naming(Setting::MaxRegisters.into(), words + ", and drop {} here.", change)
    } else {
        Remedy::new(words + ".", change)
    }
}

/// The threads and blocks that give this cap. Other launches may need the present bound, so it stays if it can.
fn launch_bounds(case: &Case, bound: [u32; 3], cap: u32) -> Option<(u32, u32)> {
    let limits = &case.chip.limits;
    let sizes = [Dimensions(bound).count(), case.block_threads()].into_iter();
    sizes.filter(|&threads| threads <= limits.threads_per_block.into()).find_map(|threads| {
        let threads = threads as u32;
        // ptxas ignores a demand for more blocks than an SM can hold.
        let most = limits.blocks_per_sm.min(limits.warps_per_sm / threads.div_ceil(32));
        Some((threads, (1..=most).rfind(|&blocks| register_cap_for(case.chip, threads, blocks) == cap)?))
    })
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
    let untested = match case.constraints {
        Constraints { has_setmaxnreg: true, .. } => {
            "Let setmaxnreg give the warpgroups that spill more registers and the others fewer, or use smaller tiles."
        }
        Constraints { has_wgmma: true, .. } => "No higher cap fits. Use smaller tiles, or fewer warpgroups in a block.",
        _ => "No higher cap fits. Keep fewer values live at once, or use smaller blocks.",
    };
    Some(Finding {
        instructions,
        untested_remedy: Some(untested.into()),
        ..Finding::new(ProblemKind::Spills, problem, caps.map(|&cap| capped(case, "Allow", cap)).collect())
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
        let placement = Placement(name.clone(), home);
        Remedy::naming(
            Setting::Place.with(&placement),
            format!("{text} `{{}}` tries that here."),
            Change::Place(placement),
        )
    };
    let mut in_shared = "Keep it in shared memory, with element i of thread t at [i * threads + t].".to_owned();
    let needed = placeable.bytes.unwrap_or(0) * case.block_threads();
    if case.chip.shared.max_static_bytes.is_some_and(|most| case.variables.static_shared_bytes + needed > most.into()) {
        in_shared += &format!(
            " Its {} are too many for a static array: make it `extern __shared__`, and raise \
             cudaFuncAttributeMaxDynamicSharedMemorySize.",
            size(needed)
        );
    }
    let remedies = vec![
        moved(Home::Register, "Keep it in registers."),
        moved(Home::Shared, &in_shared),
        moved(Home::Block, "Keep it in block memory."),
    ];
    let problem = format!("`{name}` is in local memory: {reason}");
    Some(Finding {
        variable: Some(name.clone()),
        instructions,
        untested_remedy: Some(
            "It fits in no other space as it is. Index it only with constants, by unrolling, so that it can stay in registers.".into(),
        ),
        ..Finding::new(ProblemKind::LocalArray, problem, remedies)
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
        Limiter::Blocks if !case.constraints.has_warpgroups() => {
            // An SM that holds more of these blocks holds as many warps as one with larger blocks would.
            let warps = limits.warps_per_sm.div_ceil(blocks_per_sm);
            let blocks = limits.warps_per_sm / case.block_threads().div_ceil(32) as u32;
            let text = format!(
                "Use blocks of {} threads or more, and fewer of them.{}",
                32 * warps,
                case.to_enlarge_block((32 * warps).into())
            );
            let in_clusters = case.chip.clusters.as_ref().and(case.report.cluster_size).map(|_| "clusters");
            let changes =
                ["limits"].into_iter().chain(in_clusters).map(|part| format!("{part}.blocks_per_sm={blocks}"));
            let remedy = Remedy::new(text, Change::Config(changes.collect()));
            (format!("small blocks, of which an SM holds {blocks_per_sm}"), vec![remedy])
        }
        _ => return None,
    };
    Some(Finding::new(ProblemKind::Occupancy, format!("Occupancy is held to {percent:.0}% by {cause}"), remedies))
}

fn more_blocks_in_shared(case: &Case) -> Vec<Remedy> {
    let (views, resident) = (&case.profile.views, &case.report.occupancy);
    let fits_more = |&less: &u64| case.blocks_per_sm_with(views.shared_bytes - less) > resident.blocks_per_sm;
    let smaller = (1..=views.shared_bytes / NEAR_CLIFF).find(fits_more).map(|less| {
        let text = format!("Use {less} B less of it, {} B in all, and another block fits.", views.shared_bytes - less);
        Remedy::supposing(text, [WhatIf::LessShared(less)])
    });
    let largest = case.chip.shared.carveouts_bytes.last().filter(|&&largest| largest > resident.carveout_bytes);
    largest.map(|&bytes| with_carveout(case, bytes)).into_iter().chain(smaller).collect()
}

fn with_carveout(case: &Case, bytes: u32) -> Remedy {
    // CUDA takes a percentage of the largest size, and rounds up to one that the chip has.
    let percent =
        100 * u64::from(bytes) / case.chip.shared.carveouts_bytes.last().map_or(1, |&most| most.max(1).into());
    let text = format!(
        "Ask for {} of shared memory per SM: set cudaFuncAttributePreferredSharedMemoryCarveout to {percent}, or \
         `{{}}` here.",
        size(bytes.into())
    );
    Remedy::naming(Setting::Carveout.with(bytes), text, Change::Carveout(bytes))
}

/// L1 gets what shared memory leaves.
fn carveout(case: &Case) -> Option<Finding> {
    let Occupancy { carveout_bytes, shared_bytes_per_block, .. } = case.report.occupancy;
    case.timing.l1.as_ref().filter(|l1| l1.misses > 0)?;
    let sizes = case.chip.shared.carveouts_bytes.iter().copied();
    let mut smaller = sizes.filter(|&bytes| bytes < carveout_bytes && u64::from(bytes) >= shared_bytes_per_block);
    let remedies =
        smaller.next_back().into_iter().chain(smaller.next()).map(|bytes| with_carveout(case, bytes)).collect();
    let problem = format!("Shared memory sets aside {} that L1 could use", size(carveout_bytes.into()));
    Some(Finding::new(ProblemKind::Carveout, problem, remedies))
}
