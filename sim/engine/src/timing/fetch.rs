//! Instruction fetch. What an SM lacks comes as a stream, which runs ahead of the warp that first goes there.
//!
//! Code that fits the nearest cache is fetched once, so it is enough to know how far the stream has got. Each line of
//! larger code is looked up in the caches.

use crate::memory::{Cache, Cycle, LINE_BYTES};
use gpusim_arch::config::{ColdFetch, Config, Preload, Replacement};
use gpusim_ir::machine::INSTRUCTION_BYTES;

const LINE_INSTRUCTIONS: u32 = LINE_BYTES as u32 / INSTRUCTION_BYTES;
const WAYS: u32 = 8;

pub fn line_of(place: u32) -> u32 {
    place / LINE_INSTRUCTIONS
}

pub fn outgrows_cache(instructions: u32, config: &Config) -> bool {
    config.issue.instruction_caches.first().is_some_and(|cache| instructions > cache.bytes / INSTRUCTION_BYTES)
}

#[derive(Default)]
pub struct FetchStream {
    /// The furthest place in the code that a warp has reached, in instructions.
    pub reached: u32,
    /// When the last instruction that it fetched arrived.
    arrival: f64,
    /// Made by the first look-up. The nearest holds when each line arrives.
    caches: Vec<Cache>,
    /// Which lines have been fetched before.
    fetched: Vec<bool>,
}

impl FetchStream {
    /// Where lines are looked up, no place is out of reach.
    pub fn restart(&mut self, at: Cycle, looks_up_lines: bool) {
        (self.arrival, self.reached) = (at.0 as f64, if looks_up_lines { u32::MAX } else { 0 });
    }

    /// A warp wants an instruction beyond those reached so far. Returns when it is there.
    #[cold]
    pub fn extend(&mut self, place: u32, wanted: Cycle, config: &ColdFetch) -> Cycle {
        let ahead = place - std::mem::replace(&mut self.reached, place);
        self.arrival = self.streamed(ahead, wanted, (config.instruction_cycles, config.miss_cycles));
        Cycle(self.arrival as u64)
    }

    /// A warp goes from one line to another. Returns when that is there.
    #[inline(never)]
    pub fn look_up(&mut self, from: u32, line: u32, wanted: Cycle, config: &Config) -> Cycle {
        let levels = &config.issue.instruction_caches;
        for level in &levels[self.caches.len()..] {
            self.caches.push(Cache::new(u64::from(level.bytes) / LINE_BYTES, WAYS, Replacement::LeastRecentlyUsed));
        }
        let (mut nearest_way, mut last_missed) = (None, None);
        for (cache, level) in self.caches.iter_mut().zip(levels) {
            let (way, _) = cache.claim(cache.set_of(line.into()), line.into());
            nearest_way.get_or_insert(way);
            if cache.absent(way) == 0 {
                break;
            }
            cache.add_bytes(way, u128::MAX);
            last_missed = Some((level.instruction_cycles, level.miss_cycles));
        }
        let way = nearest_way.expect("lines are looked up only where there is a cache");
        if let Some(refill) = last_missed {
            let costs @ (instruction_cycles, _) = self.first_fetch(line, config).unwrap_or(refill);
            let streamed = self.streamed(line.wrapping_sub(from).saturating_mul(LINE_INSTRUCTIONS), wanted, costs);
            // Warps in different places share the one stream.
            self.arrival = streamed.max(self.arrival + f64::from(LINE_INSTRUCTIONS) * instruction_cycles);
            *self.caches[0].arrival(way) = self.arrival as u64;
        }
        Cycle(*self.caches[0].arrival(way))
    }

    /// The cycles of an instruction and of a miss, if the line has not been fetched before.
    fn first_fetch(&mut self, line: u32, config: &Config) -> Option<(f64, u32)> {
        self.fetched.resize(self.fetched.len().max(line as usize + 1), false);
        let is_first = !std::mem::replace(&mut self.fetched[line as usize], true);
        let Some(cold) = &config.issue.cold_fetch else { return is_first.then_some((0.0, 0)) };
        let is_left_out = |preload: &&Preload| u64::from(line) * LINE_BYTES >= preload.bytes.into();
        is_first.then(|| match cold.preload.as_ref().filter(is_left_out) {
            Some(preload) => (preload.later_instruction_cycles, cold.miss_cycles + config.dram.latency_cycles),
            None => (cold.instruction_cycles, cold.miss_cycles),
        })
    }

    /// When the stream gets so many instructions further, or a miss would if that is sooner.
    fn streamed(&self, instructions: u32, wanted: Cycle, (instruction_cycles, miss_cycles): (f64, u32)) -> f64 {
        let (wanted, miss) = (wanted.0 as f64, f64::from(miss_cycles));
        (self.arrival.max(wanted - miss) + f64::from(instructions) * instruction_cycles).min(wanted + miss)
    }
}
