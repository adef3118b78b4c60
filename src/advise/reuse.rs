//! Data that is loaded again and again: by one thread, or by several threads of a block.

use gpusim_engine::what_if::WhatIf;
use gpusim_ir::machine::Operation;

use super::ProblemKind;
use super::case::{Case, Variable, listed, numbers, places_of, set_of};
use super::finding::{Finding, Remedy};
use super::sample::{Reach, Sample, keep_distinct};
use crate::Space;
use crate::report::AccessKind;

/// The threads that must load a word, and the times that one thread must, for a copy to pay.
const SHARED_BY: f64 = 4.0;
const REPEATED: f64 = 1.8;
/// Loads that are a smaller share of the instructions are not worth a rewrite.
const LEAST_WEIGHT: f64 = 0.04;
/// The words that a thread is taken to have spare registers for.
const SPARE_REGISTERS: usize = 64;
/// With no more registers than these, a thread has room for 16 times its results, and for 4 times.
const ROOM_FOR_16: u32 = 40;
const ROOM_FOR_4: u32 = 80;
/// A larger tile must leave each SM so many threads.
const FEWEST_THREADS_PER_SM: u64 = 256;
/// A larger tile that leaves more of the loads is no tile.
const MOST_KEPT: f64 = 0.8;
/// Unrolling is taken to spare this share of a loop's overhead.
const UNROLLED: f64 = 0.75;

pub fn find(case: &Case, sample: &Sample) -> Vec<Finding> {
    let between_threads = [Space::Global, Space::Shared].map(|space| between_threads(case, sample, space));
    between_threads.into_iter().flatten().chain(in_thread(case, sample)).collect()
}

/// The variables of a space whose loads a copy could serve.
fn loaded<'a>(case: &Case<'a>, space: Space) -> impl Iterator<Item = Variable<'a>> {
    let mut variables = case.variables_with(space, AccessKind::Load);
    variables.retain(|variable| space == Space::Shared || !case.writes(variable.name));
    variables.into_iter()
}

fn between_threads(case: &Case, sample: &Sample, space: Space) -> Option<Finding> {
    let is_shared = |variable: &Variable| sample.reach(&variable.places).between_threads() >= SHARED_BY;
    let variables = Vec::from_iter(loaded(case, space).filter(is_shared));
    let places = Some(places_of(&variables)).filter(|places| case.weight(places) >= LEAST_WEIGHT)?;
    let (reach, names) = (sample.reach(&places), listed(&variables));
    let staged = (space == Space::Global).then(|| staged(case, sample, &variables, &reach));
    let remedies = staged.into_iter().chain(register_tile(case, space, &variables, &reach));
    let problem = format!(
        "Each element of {names} that a block uses is loaded from {} memory by {:.0} of its threads, on average",
        if space == Space::Global { "global" } else { "shared" },
        reach.between_threads()
    );
    Some(Finding::new(ProblemKind::Reuse, problem, remedies.collect()).at(&variables[0], places))
}

fn staged(case: &Case, sample: &Sample, variables: &[Variable], reach: &Reach) -> Remedy {
    let (places, names) = (places_of(variables), listed(variables));
    // The compiler merges neighbouring loads of an array that it knows to be aligned.
    let mut spared = vec![0.0; case.code.len()];
    for variable in variables {
        sample
            .mergeable(&variable.places, reach.busiest_thread())
            .into_iter()
            .for_each(|(at, share)| spared[at] = share);
    }
    let words = if places.iter().any(|&place| case.code[place].in_loop.is_some()) {
        format!(
            "Stage {names} in shared memory, a tile at a time. For each 32 or so turns of the loop, let the block copy the \
             part that it needs to a __shared__ array, with neighbouring threads on neighbouring elements. Then call \
             __syncthreads(), run those turns on the copy in a loop of a fixed length, and call __syncthreads() again."
        )
    } else {
        format!(
            "Stage {names} in shared memory. Let the block copy all that it needs to a __shared__ array, its border \
             included, with neighbouring threads on neighbouring elements. Then call __syncthreads(), and read the copy."
        )
    };
    let words = words
        + " Every thread must copy and reach the barriers, so turn an early return into a test around the work, and keep \
           the copy within the buffer.";
    Remedy::supposing(words, [WhatIf::Staged(numbers(&places)), WhatIf::Spared(spared)])
}

/// Some threads whose work one would take over.
struct Tile {
    threads: Vec<usize>,
    /// The words that they load, each once, over the sum of each thread's.
    kept: f64,
    along_x: usize,
}

/// Doubles a tile as often as that spares loads, each time in the direction that spares the most.
fn best_tile(reach: &Reach, distances: &[usize], width: usize, doublings: u32) -> Tile {
    let mut tile = Tile { threads: vec![reach.busiest_thread()], kept: 1.0, along_x: 1 };
    for _ in 0..doublings {
        let doubled = |&distance: &usize| {
            let threads = Vec::from_iter(tile.threads.iter().flat_map(|&thread| [thread, thread + distance]));
            let each = threads.iter().map(|&thread| reach.threads.get(thread).cloned()).collect::<Option<Vec<_>>>()?;
            let mut words = each.concat();
            let loaded = words.len();
            keep_distinct(&mut words);
            let along_x = tile.along_x * if distance < width { 2 } else { 1 };
            let is_new = !tile.threads.iter().any(|thread| tile.threads.contains(&(thread + distance)));
            is_new.then(|| Tile { threads, kept: words.len() as f64 / loaded.max(1) as f64, along_x })
        };
        match distances.iter().filter_map(doubled).min_by(|a, b| a.kept.total_cmp(&b.kept)) {
            Some(larger) if larger.kept < tile.kept => tile = larger,
            _ => break,
        }
    }
    tile
}

fn register_tile(case: &Case, space: Space, variables: &[Variable], reach: &Reach) -> Option<Remedy> {
    let (places, [width, height, _]) = (places_of(variables), case.launch.shape.block.map(|size| size as usize));
    let is_in_loop = places.iter().any(|&place| case.code[place].in_loop.is_some());
    let room = match case.report.registers.per_thread {
        ..=ROOM_FOR_16 if is_in_loop => 16,
        ..=ROOM_FOR_4 => 4,
        _ => return None,
    };
    let threads = case.threads();
    let doublings = room.min(threads / (u64::from(case.chip.sms) * FEWEST_THREADS_PER_SM)).checked_ilog2()?;
    let powers = |first: usize, end: usize| (0..).map(move |power| first << power).take_while(move |&own| own < end);
    // A thread that took its neighbour's place along x would leave its global loads a stride apart.
    let along_x = powers(1, if space == Space::Shared || height == 1 { width } else { 0 });
    let tile = best_tile(reach, &Vec::from_iter(powers(width, reach.threads.len()).chain(along_x)), width, doublings);
    let (factor, kept) = (tile.threads.len(), Some(tile.kept).filter(|&kept| kept <= MOST_KEPT)?);

    // A larger tile in shared memory is also filled less often for each result.
    let fills =
        |op| matches!(op, Operation::Load(_)) || matches!(op, Operation::Store(to) if to.space == Space::Shared);
    let shared = set_of(&places);
    let spared = case.spared(|place, facts| match () {
        () if shared.contains(&place) || space == Space::Shared && facts.reaches_memory() && fills(facts.op) => {
            1.0 - kept
        }
        () if facts.is_overhead() => 1.0 - if is_in_loop { kept } else { 1.0 / factor as f64 },
        () => 0.0,
    });
    let span = tile.threads.iter().max()? - tile.threads[0] + 1;
    let results = match (height, tile.along_x) {
        (1, _) if span == factor => format!("{factor} neighbouring threads compute now"),
        (1, _) => format!("{factor} threads compute now, as a rectangle of the results that shares rows and columns"),
        (_, 1) => format!("{factor} neighbouring threads along y compute now"),
        (_, along_x) => format!("{along_x} x {} threads compute now", factor / along_x),
    };
    let launch = match space {
        Space::Shared => "Give each block a larger tile of the results, so that it keeps 128 to 256 threads, and let \
                          each thread copy several elements to shared memory. If a thread's columns need not be \
                          neighbours, put them a block's width apart, so that its stores coalesce."
            .into(),
        _ => format!("Launch 1/{factor} of the threads."),
    };
    let words = format!(
        "Use a register tile: let each thread compute the results that {results}. Keep them in a local array, with \
         loops of a fixed length, so that each value of {} is loaded once for all of them. That leaves {:.0}% of these \
         loads. {launch}",
        listed(variables),
        100.0 * kept
    );
    let interleaved = case.interleaved(factor as u32).filter(|_| !is_in_loop);
    Some(Remedy::supposing(words, [WhatIf::Spared(spared)].into_iter().chain(interleaved)))
}

fn in_thread(case: &Case, sample: &Sample) -> Option<Finding> {
    let reaches = loaded(case, Space::Global).map(|variable| (sample.reach(&variable.places), variable));
    let words_of = |reach: &Reach| reach.threads.iter().map(Vec::len).max().unwrap_or(0);
    let repeated = reaches.filter(|(reach, _)| reach.in_thread() >= REPEATED && words_of(reach) <= SPARE_REGISTERS);
    let (reach, variable) = repeated.max_by_key(|(reach, _)| reach.accessed)?;
    let (places, name, words) = (&variable.places, variable.name, words_of(&reach));
    if !sample.is_whole() || places.iter().any(|&place| case.code[place].chases_pointer) {
        return None;
    }
    let repeats = sample.repeats(places, reach.busiest_thread());
    let loops = case.loops_of(places);
    let spared = case.spared(|place, facts| match repeats.get(&place) {
        Some(&share) => share,
        None if facts.is_overhead() && facts.in_loop.as_ref().is_some_and(|own| loops.contains(own)) => UNROLLED,
        None => 0.0,
    });
    let early = WhatIf::Prefetched(places.iter().map(|&place| (place as u32, words as u32 / 2)).collect());
    let text = format!(
        "Load the thread's {words} words of `{name}` once, into a local array. Give its loops a length that is known when \
         it is compiled, so that they are unrolled and the array stays in registers."
    );
    let problem = format!("Each thread loads the same elements of `{name}` {:.0} times", reach.in_thread());
    let remedy = Remedy::supposing(text, [WhatIf::Spared(spared), early]);
    Some(Finding::new(ProblemKind::Reuse, problem, vec![remedy]).at(&variable, places.clone()))
}
