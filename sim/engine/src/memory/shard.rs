//! Some slices of L2 with their partitions of DRAM, and their share of what lies between them and the SMs.
//!
//! Requests are served one at a time, in the order in which they left the SMs. Each port on a request's way is asked at
//! the request's time of arrival, and the request takes the longest of their waits. Asking a later port at the later
//! time would be wrong: a port keeps only the time at which it is next free, so one delayed request would seem to block
//! it for all the requests that really got there first.

use super::SECTOR_BYTES;
use super::dram::{Dram, Transfer};
use super::l2::{L2, Route, whole_fetches};
use super::mapping::Layout;
use super::request::{Reply, Request, RequestKind, Serve};
use super::sm_group::{SmGroup, groups_of_sms};
use super::time::Cycle;
use gpusim_arch::config::Config;

/// What other SMs have done for a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Help {
    None,
    /// They have brought its line into the SM's half of L2, or only into the other.
    Near,
    Far,
    /// One is making the same read.
    Merged,
}

/// What some requests took, in sectors.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// Those that L2 had to fetch, and those that were clean until they were written to.
    pub fetched: u64,
    pub dirtied: u64,
    /// Those that were read from the other half, and those that joined another read.
    pub crossed: u64,
    pub merged: u64,
}

impl Effort {
    /// Those that pass through DRAM, sooner or later.
    pub fn new_sectors(&self) -> u64 {
        self.fetched + self.dirtied
    }
}

/// Aligned, so that host threads that run neighbours share no cache line.
#[derive(Clone)]
#[repr(align(128))]
pub struct Shard {
    layout: Layout,
    sm_groups: Vec<SmGroup>,
    /// Empty if there are none.
    group_of_sm: Vec<usize>,
    pub(super) l2: Option<L2>,
    pub(super) dram: Dram,
    link_latency: u32,
    fetch_sectors: u32,
    /// When its last request was done with.
    pub(super) finished: Cycle,
}

impl Shard {
    pub(super) fn new(config: &Config, layout: &Layout, number: usize) -> Self {
        let groups = config.interconnect.clusters.iter();
        Shard {
            layout: layout.clone(),
            group_of_sm: groups_of_sms(config),
            sm_groups: groups.flat_map(|own| (0..own.count).map(|_| SmGroup::new(own, layout.shards()))).collect(),
            l2: config.l2.as_ref().map(|l2| L2::new(config, l2, layout, number)),
            dram: Dram::new(config, layout),
            link_latency: config.interconnect.latency_cycles,
            fetch_sectors: config.dram.fetch_bytes / SECTOR_BYTES,
            finished: Cycle(0),
        }
    }

    /// Prepares for another launch. L2 keeps its lines.
    pub(super) fn restart(&mut self, config: &Config) {
        self.l2.iter_mut().zip(&config.l2).for_each(|(l2, config)| l2.restart(self.finished, config));
        self.sm_groups.iter_mut().for_each(|sm_group| sm_group.restart(self.finished));
        self.dram.restart(config);
        self.finished = Cycle(0);
    }

    #[inline(always)]
    pub(super) fn route(&self, request: &Request) -> Route {
        let place = self.layout.place(request.line);
        // A closure here would not be inlined, and would lose the host's wider instructions.
        let mut route = match &self.l2 {
            Some(l2) => l2.route(request, place),
            None => Route::to_dram(place),
        };
        if let (RequestKind::Read, Some(&group)) = (request.kind, self.group_of_sm.get(usize::from(request.sm))) {
            route.merges_at = Some((group as u32, self.sm_groups[group].place_of(request) as u32));
        }
        route
    }

    pub(super) fn serve_helped(&mut self, request: &Request, help: Help, effort: &mut Effort) -> Reply {
        let route = self.route(request);
        let Some(l2) = &mut self.l2 else { return self.serve(request, &route) };
        let (at, read_before) = (request.departure + self.link_latency, l2.counts.read_bytes);
        let (new, crossing) = l2.lacking(request, &route);
        let reply = match (help, request.kind) {
            (Help::Merged | Help::Near | Help::Far, RequestKind::Read) => {
                let Transfer { accepted, done } = l2.read_held(at, request, &route, help);
                Reply { arrival: done + self.link_latency, held_until: accepted - self.link_latency }
            }
            _ => self.serve(request, &route),
        };
        if request.kind == RequestKind::Read && self.l2.iter().all(|l2| l2.counts.read_bytes == read_before) {
            effort.merged += u64::from(request.sectors.count_ones());
        } else if help == Help::None {
            *if request.kind == RequestKind::Write { &mut effort.dirtied } else { &mut effort.fetched } +=
                u64::from(new);
            effort.crossed += u64::from(crossing);
        }
        reply
    }

    #[inline(always)]
    fn serve(&mut self, request: &Request, route: &Route) -> Reply {
        let at = request.departure + self.link_latency;
        let merges_at = route.merges_at.map(|(group, place)| (group as usize, place as usize));
        let joined = match merges_at {
            Some((group, place)) => self.sm_groups[group].join_read(place, request, at),
            None => None,
        };
        let Transfer { accepted, done } = match joined {
            Some(done) => Transfer { accepted: at, done },
            None => {
                let transfer = self.beyond_interconnect(at, request, route);
                if let Some((group, place)) = merges_at {
                    self.sm_groups[group].note_read(place, request, transfer.done);
                }
                transfer
            }
        };
        self.finished = self.finished.max(done);
        Reply { arrival: done + self.link_latency, held_until: accepted - self.link_latency }
    }

    #[inline(always)]
    fn beyond_interconnect(&mut self, at: Cycle, request: &Request, route: &Route) -> Transfer {
        let (place, sectors) = (route.place, request.sectors);
        match (&mut self.l2, request.kind) {
            (_, RequestKind::Fence) => Transfer { accepted: at, done: at },
            (Some(l2), _) => l2.serve(at, request, route, &mut self.dram),
            (None, RequestKind::Read) => self.dram.read(at, place, whole_fetches(sectors, self.fetch_sectors)),
            (None, RequestKind::Write) => self.dram.write(at, place, sectors),
            // With no cache, every step reads and writes DRAM.
            (None, RequestKind::Atomic { steps, .. }) => {
                (0..steps).fold(Transfer { accepted: at, done: at }, |_, _| {
                    self.dram.read(at, place, 1);
                    self.dram.write(at, place, 1)
                })
            }
        }
    }
}

impl Serve for Shard {
    #[inline(always)]
    fn serve_all(&mut self, requests: &[Request], answer: impl FnMut(usize, Reply)) {
        serve_all(self, requests, answer);
    }
}

gpusim_ir::vectorized! {
    /// L2's tags are too many for the host's caches, so a request's are fetched while earlier ones are served.
    fn serve_all<F: FnMut(usize, Reply)>(shard: &mut Shard, requests: &[Request], mut answer: F) {
        const LOOKAHEAD: usize = 8;
        let mut routes = [Route::default(); LOOKAHEAD];
        for step in 0..requests.len() + LOOKAHEAD {
            if let Some(request) = requests.get(step.wrapping_sub(LOOKAHEAD)) {
                answer(step - LOOKAHEAD, shard.serve(request, &routes[step % LOOKAHEAD]));
            }
            if let Some(request) = requests.get(step) {
                routes[step % LOOKAHEAD] = shard.route(request);
            }
        }
    }
}
