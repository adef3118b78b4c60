//! Everything beyond the SMs' links: the interconnect's latency, L2 if there is one, and DRAM.
//!
//! It is cut into shards, which host threads serve side by side. A line's slices in both halves of L2 and its partition
//! of DRAM are in one shard. What all slices share on a chip, such as the bridge between the halves, is divided among the
//! shards. Their number follows from the config alone, so that every count of threads gives the same bits.

use std::collections::BTreeMap;

use super::dram::Dram;
use super::l2::L2;
use super::mapping::Layout;
use super::moved::Moved;
use super::request::{Reply, Request, Serve, Sharded};
use super::shard::{Effort, Help, Shard};
use super::time::Cycle;
use crate::report::Bottleneck;
use gpusim_arch::config::Config;

#[derive(Clone)]
pub struct MemorySide {
    layout: Layout,
    shards: Vec<Shard>,
}

impl Sharded for MemorySide {
    type Shard = Shard;

    #[inline(always)]
    fn shard_of(&self, line: u64) -> usize {
        self.layout.shard_of(self.layout.place(line).column)
    }

    fn shards(&mut self) -> &mut [Shard] {
        &mut self.shards
    }
}

impl MemorySide {
    pub fn new(config: &Config) -> Self {
        let layout = Layout::new(config);
        MemorySide { shards: (0..layout.shards()).map(|number| Shard::new(config, &layout, number)).collect(), layout }
    }

    /// Another, whose L2 starts with what this one's holds.
    pub fn with_same_lines(&self, config: &Config) -> Self {
        let mut other = MemorySide::new(config);
        other.shards.iter_mut().zip(&self.shards).for_each(|(new, old)| new.l2.clone_from(&old.l2));
        other
    }

    /// Whether L2 has the request's line.
    pub fn holds(&self, request: &Request) -> bool {
        let shard = &self.shards[self.shard_of(request.line)];
        shard.l2.as_ref().is_some_and(|l2| l2.holds(&shard.route(request)))
    }

    /// Serves requests whose replies nothing waits for.
    pub fn absorb(&mut self, requests: &[Request]) {
        for (own, shard) in self.by_shard(requests).iter().zip(&mut self.shards) {
            shard.serve_all(own, |_, _| {});
        }
    }

    /// Leaves L2 as these requests would, which take no time and are not counted.
    pub fn warm(&mut self, requests: &[Request], config: &Config) {
        let mut dram = Dram::new(config, &self.layout);
        for (own, shard) in self.by_shard(requests).iter().zip(&mut self.shards) {
            shard.l2.iter_mut().for_each(|l2| l2.warm(own, &self.layout, &mut dram));
        }
    }

    fn by_shard(&self, requests: &[Request]) -> Vec<Vec<Request>> {
        let mut lists = vec![Vec::new(); self.shards.len()];
        requests.iter().for_each(|request| lists[self.shard_of(request.line)].push(*request));
        lists
    }

    /// The least time from a request's departure to its reply's arrival.
    pub fn round_trip(config: &Config) -> u32 {
        2 * config.interconnect.latency_cycles
            + config.l2.as_ref().map_or(config.dram.latency_cycles, |l2| l2.latency_cycles)
    }

    /// Prepares for another launch. L2 keeps its lines.
    pub fn restart(&mut self, config: &Config) {
        self.shards.iter_mut().for_each(|shard| shard.restart(config));
    }

    /// Serves one request as if SMs that are not simulated had helped it, and adds what it took to `effort`.
    pub fn serve_helped(&mut self, request: &Request, help: Help, effort: &mut Effort) -> Reply {
        let shard = self.shard_of(request.line);
        self.shards[shard].serve_helped(request, help, effort)
    }

    /// When the last request was done with.
    pub fn finished(&self) -> Cycle {
        self.shards.iter().map(|shard| shard.finished).max().unwrap_or_default()
    }

    pub fn moved(&self) -> Moved {
        let of = |Shard { l2, dram, .. }: &Shard| Moved {
            l2: l2.as_ref().map(|l2| l2.counts),
            dram_read_bytes: dram.read_bytes,
            dram_write_bytes: dram.write_bytes,
        };
        let mut total = of(&self.shards[0]);
        self.shards[1..].iter().for_each(|shard| total.add(of(shard)));
        total
    }

    /// Of the busiest instance of each kind of unit.
    pub fn busy_cycles(&self) -> impl Iterator<Item = (Bottleneck, f64)> + use<> {
        let mut most = BTreeMap::new();
        for Shard { l2, dram, .. } in &self.shards {
            for (unit, busy) in l2.iter().flat_map(L2::busy_cycles).chain([(Bottleneck::Dram, dram.busiest_cycles())]) {
                most.entry(unit).and_modify(|most: &mut f64| *most = most.max(busy)).or_insert(busy);
            }
        }
        most.into_iter()
    }
}
