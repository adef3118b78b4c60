//! The addresses that each thread of a launch's first block reaches, from a trace of that block alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use gpusim_ir::trace::{Effect, Part, Sink, StepSink, TracedLaunch, Window};

/// A warp's first accesses show its pattern, and these bound the time and the memory of a sample.
const MOST_VISITS: usize = 1024;
pub const MOST_INSTRUCTIONS: u64 = 4_000_000;
const LANES: usize = 32;
const WORD_BYTES: u64 = 4;
pub const VECTOR_BYTES: u64 = 16;
/// Accesses that are further apart than this are not taken to become one.
const MERGE_DISTANCE: usize = 32;
/// Above every address in shared memory.
const PHASE_SHIFT: u32 = 32;

/// One access of a warp.
#[derive(Debug)]
struct Visit {
    place: usize,
    width: u64,
    /// For shared memory, the barriers that its warp had passed. What is there may change at each.
    phase: u64,
    part: Part,
}

/// By warp.
#[derive(Debug, Default)]
pub struct Sample(BTreeMap<usize, Vec<Visit>>);

/// Hears of the trace.
#[derive(Debug, Default)]
pub struct Sampler(Arc<Mutex<Sample>>);

impl Sampler {
    pub fn take(&self) -> Sample {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Sink for Sampler {
    fn start_launch(&self, _: TracedLaunch) {}

    fn warp(&self, number: u64) -> StepSink {
        let (sample, mut barriers) = (self.0.clone(), 0);
        Box::new(move |step| match step.effect {
            Effect::Arrived(_) => barriers += 1,
            Effect::Accessed(access) => {
                let mut sample = sample.lock().unwrap_or_else(PoisonError::into_inner);
                let visits = sample.0.entry(number as usize).or_default();
                for part in access.parts.into_iter().take(MOST_VISITS.saturating_sub(visits.len())) {
                    let phase = if part.window == Window::Shared { barriers } else { 0 };
                    visits.push(Visit { place: step.instruction as usize, width: access.width.into(), phase, part });
                }
            }
            _ => {}
        })
    }
}

/// The words, or narrower elements, that some instructions reach.
pub struct Reach {
    /// By thread, each once and in order.
    pub threads: Vec<Vec<u64>>,
    /// With every repeat.
    pub accessed: usize,
    /// In the whole block, each once and in order.
    pub block: Vec<u64>,
}

impl Reach {
    fn by_threads(&self) -> usize {
        self.threads.iter().map(Vec::len).sum()
    }

    /// How often a thread reaches each of its words.
    pub fn in_thread(&self) -> f64 {
        self.accessed as f64 / self.by_threads().max(1) as f64
    }

    /// How many threads reach each word.
    pub fn between_threads(&self) -> f64 {
        self.by_threads() as f64 / self.block.len().max(1) as f64
    }

    /// The first of the threads that reach the most, as one at the grid's edge may do less.
    pub fn busiest_thread(&self) -> usize {
        (0..self.threads.len()).rev().max_by_key(|&thread| self.threads[thread].len()).unwrap_or(0)
    }
}

impl Sample {
    /// Whether it has all of the block's accesses, and not only each warp's first.
    pub fn is_whole(&self) -> bool {
        self.0.values().all(|visits| visits.len() < MOST_VISITS)
    }

    pub fn reach(&self, places: &[usize]) -> Reach {
        let mut threads = vec![Vec::new(); LANES * self.0.last_key_value().map_or(0, |(last, _)| last + 1)];
        for (warp, visit) in self.visits(places) {
            for (lane, address) in visit.part.each_lane() {
                let words = (0..visit.width).step_by(WORD_BYTES as usize);
                threads[warp * LANES + lane]
                    .extend(words.map(|offset| (visit.phase << PHASE_SHIFT) + address + offset));
            }
        }
        let accessed = threads.iter().map(Vec::len).sum();
        threads.iter_mut().for_each(keep_distinct);
        let mut block = threads.concat();
        keep_distinct(&mut block);
        Reach { threads, accessed, block }
    }

    /// For each of these instructions, the share of one thread's accesses that went where it had been before.
    pub fn repeats(&self, places: &[usize], thread: usize) -> BTreeMap<usize, f64> {
        let mut seen = BTreeSet::new();
        shares(self.of_thread(places, thread).map(|(visit, address)| (visit.place, !seen.insert(address))))
    }

    /// Likewise, the share that could join an earlier access in an aligned vector, in every lane.
    pub fn mergeable(&self, places: &[usize], thread: usize) -> BTreeMap<usize, f64> {
        let own = Vec::from_iter(self.of_thread(places, thread));
        shares(own.iter().enumerate().map(|(turn, &(visit, address))| {
            let near = &own[turn.saturating_sub(MERGE_DISTANCE)..own.len().min(turn + MERGE_DISTANCE)];
            let has_part = |offset| {
                let wanted = address - address % VECTOR_BYTES + offset;
                near.iter().any(|&(other, at)| at == wanted && other.phase == visit.phase)
            };
            let is_whole = visit.width >= WORD_BYTES && (0..VECTOR_BYTES).step_by(visit.width as usize).all(has_part);
            let is_alike = visit.part.each_lane().all(|(_, other)| other % VECTOR_BYTES == address % VECTOR_BYTES);
            (visit.place, address % VECTOR_BYTES != 0 && is_whole && is_alike)
        }))
    }

    fn visits(&self, places: &[usize]) -> impl Iterator<Item = (usize, &Visit)> {
        let places = BTreeSet::from_iter(places.iter().copied());
        let all = self.0.iter().flat_map(|(&warp, visits)| visits.iter().map(move |visit| (warp, visit)));
        all.filter(move |(_, visit)| places.contains(&visit.place))
    }

    fn of_thread(&self, places: &[usize], thread: usize) -> impl Iterator<Item = (&Visit, u64)> {
        self.visits(places).filter(move |&(warp, _)| warp == thread / LANES).filter_map(move |(_, visit)| {
            visit.part.each_lane().find(|&(lane, _)| lane == thread % LANES).map(|(_, address)| (visit, address))
        })
    }
}

pub fn keep_distinct(words: &mut Vec<u64>) {
    words.sort_unstable();
    words.dedup();
}

/// For each place that has any, the share of its entries that are true.
fn shares(entries: impl Iterator<Item = (usize, bool)>) -> BTreeMap<usize, f64> {
    let mut counts = BTreeMap::<_, (f64, f64)>::new();
    for (place, holds) in entries {
        let (part, all) = counts.entry(place).or_default();
        (*part, *all) = (*part + f64::from(u8::from(holds)), *all + 1.0);
    }
    counts.into_iter().filter(|(_, (part, _))| *part > 0.0).map(|(place, (part, all))| (place, part / all)).collect()
}
