//! An SM's constant cache, which serves one distinct address at a time.

use rustc_hash::FxHashMap;

use super::tally::Counts;
use crate::exec::{LaneAccess, Lanes};
use crate::memory::{Cache, Cycle, Port, Ticks};
use gpusim_arch::config::{ConstantCache, Replacement};

const PORT_BYTES: u32 = 8;

pub struct Constants {
    pub port: Port,
    tags: Cache,
    /// When each piece that the SM has ever read first arrived.
    fetched: FxHashMap<u64, Cycle>,
}

impl Constants {
    pub fn new(config: &ConstantCache) -> Self {
        let tags = Cache::new((config.bytes / config.line_bytes).into(), config.ways, Replacement::LeastRecentlyUsed);
        Constants { port: Port::default(), tags, fetched: FxHashMap::default() }
    }

    /// Makes it as new.
    pub fn restart(&mut self) {
        let Constants { port, tags, fetched } = self;
        *port = Port::default();
        tags.empty();
        fetched.clear();
    }

    /// Returns when the last lane's value can be used.
    pub fn read(&mut self, now: Cycle, lane_access: &LaneAccess, config: &ConstantCache, counts: &mut Counts) -> Cycle {
        let (mut pending, mut ready) = (lane_access.constant, now);
        counts.requests += 1;
        while !pending.is_empty() {
            let address = lane_access.addresses[pending.first()];
            pending -= Lanes::matching(|lane| lane_access.addresses[lane] == address);
            let start = self
                .port
                .reserve(now, Ticks::of_cycles(config.address_cycles) * lane_access.width.div_ceil(PORT_BYTES));
            let line = address / u64::from(config.line_bytes);
            let (way, _) = self.tags.claim(self.tags.set_of(line), line);
            if self.tags.absent(way) != 0 {
                self.tags.add_bytes(way, u128::MAX);
                let first_fetch = config.cold_miss.as_ref().map_or(start, |cold| {
                    *self.fetched.entry(address / u64::from(cold.piece_bytes)).or_insert(start + cold.latency_cycles)
                });
                *self.tags.arrival(way) = first_fetch.max(start + config.miss_latency_cycles).0;
                counts.misses += 1;
            } else {
                counts.hits += 1;
            }
            ready = ready.max(start + config.latency_cycles).max(Cycle(*self.tags.arrival(way)));
            counts.passes += 1;
            counts.bytes_moved += u64::from(lane_access.width);
            counts.bytes_used += u64::from(lane_access.width);
        }
        ready
    }
}
