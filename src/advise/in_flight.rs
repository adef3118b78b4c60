//! Too few bytes in flight for each thread: narrow accesses, little work, and loads that start only when they are needed.

use std::collections::HashMap;

use gpusim_arch::config::Feature;
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::CacheHint;
use gpusim_ir::machine::Operation;

use super::ProblemKind;
use super::case::{Case, Variable, listed, places_of, set_of};
use super::finding::{Finding, Remedy};
use super::sample::{Sample, VECTOR_BYTES};
use crate::Space;
use crate::report::views::Shape;
use crate::report::{AccessKind, AccessProfile, Stall};

/// The elements that a remedy gives a thread, and those for a reduction, whose end they share too.
const ELEMENTS: u32 = 4;
const REDUCED_ELEMENTS: u32 = 8;
/// A kernel is a reduction if it reads this many times what it writes.
const REDUCES: u64 = 16;
/// A warp that issues more instructions than this has work enough.
const SHORT_WARP: u64 = 400;
/// With more, several elements at once would cost a thread its occupancy.
const FEW_REGISTERS: u32 = 32;
const FEWEST_BLOCK_THREADS: u64 = 64;
/// A remedy keeps no more loads under way than this, or than one turn of the loop has.
const MOST_PENDING: u32 = 12;
/// Loads that are waited for in a smaller share of the warps' time are early enough.
const LEAST_STALL: f64 = 0.04;
/// A block reads each word of a stream no more often than this.
const STREAM_REPEATS: f64 = 1.25;

pub fn find(case: &Case, sample: &Sample) -> Vec<Finding> {
    let in_turn = [Space::Global, Space::Shared].map(|space| neighbours_in_turn(case, sample, space));
    let found = [little_work(case), narrow_stream(case, sample), aliasing(case, sample), late_loads(case)];
    in_turn.into_iter().chain(found).flatten().collect()
}

fn vector_of(width: u32) -> (u32, &'static str) {
    match width {
        1 => (ELEMENTS, "uchar4"),
        2 => (ELEMENTS, "ushort4"),
        4 => (ELEMENTS, "float4 or int4"),
        _ => (2, "double2 or ulonglong2"),
    }
}

fn is_narrow_run(access: &AccessProfile) -> bool {
    let first = access.example.addresses.iter().flatten().next();
    let is_aligned = first.is_some_and(|first| first.is_multiple_of(VECTOR_BYTES));
    access.example.shape == Shape::Consecutive && u64::from(access.example.width) < VECTOR_BYTES && is_aligned
}

fn as_vectors(names: &str, width: u32) -> String {
    let (count, vector) = vector_of(width);
    format!(
        "Let each thread move {count} neighbouring elements of {names} at once, as a {vector}, through a pointer that is \
         cast to that type. The pointer must be aligned to the vector, and elements that are left over need a tail."
    )
}

/// One thread takes neighbouring elements, each with an instruction of its own.
fn neighbours_in_turn(case: &Case, sample: &Sample, space: Space) -> Option<Finding> {
    let (mut spared, mut variables) = (vec![0.0; case.code.len()], Vec::new());
    for variable in [AccessKind::Load, AccessKind::Store].into_iter().flat_map(|kind| case.variables_with(space, kind))
    {
        let merged = sample.mergeable(&variable.places, sample.reach(&variable.places).busiest_thread());
        merged.iter().for_each(|(&place, &share)| spared[place] = share);
        variables.extend((!merged.is_empty()).then_some(variable));
    }
    let (first, names) = (variables.first()?, listed(&variables));
    let (count, vector) = vector_of(first.example.example.width);
    let declare = if space == Space::Shared { " Declare the array with __align__(16)." } else { "" };
    let text = format!(
        "Move {count} at once, as a {vector}, through a pointer that is cast to that type.{declare} They start at \
         multiples of 16 B in this launch, and must in every other."
    );
    let problem = format!("Each thread goes through neighbouring elements of {names} one at a time");
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared)]);
    Some(Finding::new(ProblemKind::Vectors, problem, vec![remedy]).at(first, places_of(&variables)))
}

/// Many short threads, each of which pays for its start and then waits for a load or two.
fn little_work(case: &Case) -> Option<Finding> {
    let (global, threads, shared_bytes) = (&case.timing.global, case.block_threads(), case.profile.views.shared_bytes);
    let loads = case.variables_with(Space::Global, AccessKind::Load);
    let is_reduction = global.load.bytes_used >= REDUCES * (global.store.bytes_used + global.atomic.bytes_used)
        && case.has(|op| matches!(op, Operation::Barrier(_) | Operation::Warp(_)));
    let variables = [&loads[..], &case.variables_with(Space::Global, AccessKind::Store)].concat();
    let first = variables
        .first()
        .filter(|_| case.instructions_per_warp() <= SHORT_WARP && case.report.registers.per_thread <= FEW_REGISTERS)?;
    let is_stream = shared_bytes == 0 && !is_reduction && variables.iter().all(|own| is_narrow_run(own.example));
    let shrinks_block = shared_bytes > 0 && !is_reduction;

    // The grid must still fill half of the chip, and an SM must have room for the tiles of more blocks.
    let most_shared = case.chip.shared.carveouts_bytes.last().copied().unwrap_or(0);
    let resident = case.report.occupancy.shared_bytes_per_block * u64::from(case.report.occupancy.blocks_per_sm);
    let of_tiles = (threads / FEWEST_BLOCK_THREADS).min(u64::from(most_shared) / resident.max(1));
    let room = (2 * case.blocks() / case.wave().max(1)).min(if shrinks_block { of_tiles } else { u64::MAX });
    let wanted = if is_reduction { REDUCED_ELEMENTS } else { vector_of(first.example.example.width).0 };
    let count = Some(1 << room.min(wanted.into()).checked_ilog2()?).filter(|&count: &u32| count > 1)?;

    // A reduction adds up a thread's elements first, so all that comes after its loads is shared.
    let (loaded, saved) = (set_of(&places_of(&loads)), 1.0 - 1.0 / f64::from(count));
    let spared = case.spared(|place, facts| {
        if facts.is_overhead() && facts.in_loop.is_none() || is_reduction && !loaded.contains(&place) {
            saved
        } else {
            0.0
        }
    });
    let names = listed(&variables);
    let text = if is_reduction {
        format!(
            "If the blocks' results are parts of one total, let each thread first combine {count} elements of {} in a \
             register, a block's width apart. If each is a result of its own, let a block work out {count} of them side \
             by side. Launch 1/{count} of the blocks.",
            listed(&loads)
        )
    } else if shrinks_block {
        format!(
            "Keep each block's tile, but give it {} threads, each of which takes {count} elements in a loop of a fixed \
             length. Keep neighbouring threads on neighbouring elements.",
            threads / u64::from(count)
        )
    } else if is_stream && count == wanted {
        format!("{} Launch 1/{count} of the blocks.", as_vectors(&names, first.example.example.width))
    } else {
        format!(
            "Let each thread take {count} elements, a block's width apart, and load them all before it stores any. \
             Launch 1/{count} of the blocks."
        )
    };
    let kind = if is_stream && count == wanted { ProblemKind::Vectors } else { ProblemKind::WorkPerThread };
    let bytes = global.load.bytes_used.max(global.store.bytes_used) / case.threads();
    let problem = format!(
        "Each thread has little to do: about {} B of {names}, in {} instructions",
        bytes.max(1),
        case.instructions_per_warp()
    );
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared), case.interleaved(count)?]);
    Some(Finding::new(kind, problem, vec![remedy]).at(first, places_of(&variables)))
}

/// The loads of global memory that a thread waits for, and whose addresses it could know earlier.
fn awaited_loads<'a>(case: &Case<'a>, is_wanted: impl Fn(&Variable, usize) -> bool) -> Option<Vec<Variable<'a>>> {
    let mut variables = case.variables_with(Space::Global, AccessKind::Load);
    for variable in &mut variables {
        let is_free = |&place: &usize| !case.code[place].chases_pointer && is_wanted(variable, place);
        variable.places = variable.places.iter().copied().filter(is_free).collect();
    }
    variables.retain(|variable| !variable.places.is_empty());
    let has_copies = case.has(|op| matches!(op, Operation::AsyncCopy(_)));
    (!has_copies && case.stall_share(&places_of(&variables), Stall::Memory) >= LEAST_STALL).then_some(variables)
}

fn is_barrier(op: Operation) -> bool {
    matches!(op, Operation::Barrier(_))
}

/// Each load is taken to be issued so many turns of its loop earlier.
fn turns_ahead(case: &Case, places: &[usize], turns: u32) -> WhatIf {
    let mut by_loop = HashMap::<_, u32>::new();
    places.iter().for_each(|&place| *by_loop.entry(&case.code[place].in_loop).or_default() += 1);
    let pending = |place: usize| {
        let in_turn = by_loop[&case.code[place].in_loop];
        (turns * in_turn).min(MOST_PENDING.max(in_turn))
    };
    WhatIf::Prefetched(places.iter().map(|&place| (place as u32, pending(place))).collect())
}

fn narrow_stream(case: &Case, sample: &Sample) -> Option<Finding> {
    let of_tiles = case.loops_with(is_barrier);
    let variables = awaited_loads(case, |variable, place| {
        is_narrow_run(variable.example) && case.code[place].in_loop.as_ref().is_some_and(|own| !of_tiles.contains(own))
    })?;
    let (places, names, width) = (places_of(&variables), listed(&variables), variables[0].example.example.width);
    // Only in a stream are the turns of the loop sure to be alike, so that a thread can take its neighbours' elements.
    let reach = sample.reach(&places);
    let results = sample.reach(&places_of(&case.variables_with(Space::Global, AccessKind::Store))).block.len();
    let has_own_sums = 2 * results as u64 >= case.block_threads() && results * ELEMENTS as usize <= reach.block.len();
    let is_stream = reach.accessed as f64 <= STREAM_REPEATS * reach.block.len() as f64 && !has_own_sums;
    let (count, loops) = (Some(vector_of(width).0).filter(|_| is_stream)?, case.loops_of(&places));
    let spared = case.spared(|_, facts| {
        let is_inside = facts.in_loop.as_ref().is_some_and(|own| loops.contains(own));
        if is_inside && facts.is_overhead() { 1.0 - 1.0 / f64::from(count) } else { 0.0 }
    });
    let text = format!(
        "{} The loop then has 1/{count} of its turns. This needs turns that could go to any thread.",
        as_vectors(&names, width)
    );
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared), turns_ahead(case, &places, count - 1)]);
    let problem = format!("A loop loads only {width} B of {names} for each thread at a time");
    Some(Finding::new(ProblemKind::Vectors, problem, vec![remedy]).at(&variables[0], places))
}

fn late_loads(case: &Case) -> Option<Finding> {
    let variables =
        awaited_loads(case, |variable, place| case.code[place].in_loop.is_some() && !case.writes(variable.name))?;
    let (places, names) = (places_of(&variables), listed(&variables));
    let fills_tiles = !case.loops_of(&places).is_disjoint(&case.loops_with(is_barrier));
    let text = if fills_tiles && case.chip_has(Feature::AsyncCopy) {
        format!(
            "Keep two copies of each shared tile. In each turn call __pipeline_wait_prior(0) and __syncthreads(), start \
             the next tile of {names} with __pipeline_memcpy_async and __pipeline_commit, and then work on the present \
             one. Start the first before the loop, and none past the end. The calls are in <cuda_pipeline.h>."
        )
    } else if fills_tiles {
        format!(
            "Load the next tile of {names} into registers before working on the present one, unless that is the last, \
             and store it to shared memory at the start of the next turn."
        )
    } else {
        format!("Unroll the loop {ELEMENTS} times more, and load all of a turn's elements of {names} before using any.")
    };
    let remedy = Remedy::supposing(text, [turns_ahead(case, &places, if fills_tiles { 1 } else { ELEMENTS - 1 })]);
    let share = 100.0 * case.stall_share(&places, Stall::Memory);
    let problem =
        format!("A loop loads {names} only when it needs the data, and waits for {share:.0}% of its warps' time");
    Some(Finding::new(ProblemKind::Prefetch, problem, vec![remedy]).at(&variables[0], places))
}

/// The compiler must take a store to change what is loaded after it, and a load to read what was stored before.
fn aliasing(case: &Case, sample: &Sample) -> Option<Finding> {
    let stored = case.variables_with(Space::Global, AccessKind::Store);
    let (mut stores, of_tiles) = (places_of(&stored), case.loops_with(is_barrier));
    stores.sort_unstable();
    let variables = awaited_loads(case, |variable, place| {
        let own_loop = case.code[place].in_loop.as_ref();
        let stores_before = |end: usize| stores.partition_point(|&store| store < end);
        let follows_store =
            own_loop.map_or(stores_before(place) > 0, |own| stores_before(*own.end()) > stores_before(*own.start()));
        let may_alias = matches!(case.code[place].op, Operation::Load(access) if access.cache != CacheHint::ReadOnly);
        follows_store && may_alias && !case.writes(variable.name) && !own_loop.is_some_and(|own| of_tiles.contains(own))
    })?;
    let (places, names, written) = (places_of(&variables), listed(&variables), listed(&stored));
    // A sum that was stored at each turn stays in a register.
    let repeats = sample.repeats(&stores, sample.reach(&stores).busiest_thread());
    let spared = case.spared(|place, _| repeats.get(&place).copied().unwrap_or(0.0));
    let keep_sum =
        if repeats.is_empty() { "" } else { " Keep a sum in a local variable, and store it once after the loop." };
    let text = format!(
        "These buffers are apart in this launch. If they always are, declare {names} as `const T *__restrict__` and \
         {written} as `T *__restrict__`.{keep_sum}"
    );
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared), turns_ahead(case, &places, 1)]);
    let problem =
        format!("The compiler cannot move loads of {names} above stores to {written}, which might change them");
    Some(Finding::new(ProblemKind::Restrict, problem, vec![remedy]).at(&variables[0], places))
}
