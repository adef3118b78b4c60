//! Everything beyond the SMs' links: the interconnect's latency, L2 if there is one, and DRAM.
//!
//! Requests are served one at a time, in the order in which they left the SMs. Each port on a request's way is asked at
//! the request's time of arrival, and the request takes the longest of their waits. Asking a later port at the later
//! time would be wrong: a port keeps only the time at which it is next free, so one delayed request would seem to block
//! it for all the requests that really got there first.

use super::SECTOR_BYTES;
use super::dram::{Dram, Transfer};
use super::l2::{L2, Route, whole_fetches};
use super::moved::Moved;
use super::sm_group::{SmGroup, groups_of_sms};
use super::time::Cycle;
use crate::report::Bottleneck;
use gpusim_arch::config::Config;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestKind {
    #[default]
    Read,
    Write,
    /// Lanes with one address take a step each; the others share steps, a sector at a time.
    Atomic {
        steps: u8,
        is_float: bool,
    },
    /// A round trip that moves nothing, and comes back behind the SM's stores.
    Fence,
}

impl RequestKind {
    /// How many of an atomic's steps fall on one sector, if they are spread evenly over so many.
    #[inline(always)]
    pub fn repeats(steps: u8, sectors: u8) -> u32 {
        u32::from(steps).div_ceil(sectors.count_ones().max(1))
    }
}

/// An SM's request for part of one line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub touched: u128,
    pub line: u64,
    /// When it leaves the SM.
    pub departure: Cycle,
    pub sectors: u8,
    /// Its size on a link: a header, and any data.
    pub bytes: u16,
    pub kind: RequestKind,
    /// What the SM will know the reply by, if it waits for one.
    pub mshr_id: Option<u32>,
    /// Filled in as it leaves.
    pub sm: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Reply {
    /// When it is back at the SM.
    pub arrival: Cycle,
    /// The SM's link may send nothing more until then, because the queue that the request joined is full.
    pub held_until: Cycle,
}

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

/// What answers the SMs' requests.
pub trait Serve: Send {
    /// Requests must come in the order of their departures.
    fn serve_all(&mut self, requests: &[Request], answer: impl FnMut(&Request, Reply));
}

impl Serve for MemorySide {
    #[inline(always)]
    fn serve_all(&mut self, requests: &[Request], answer: impl FnMut(&Request, Reply)) {
        serve_all(self, requests, answer);
    }
}

#[derive(Clone)]
pub struct MemorySide {
    sm_groups: Vec<SmGroup>,
    /// Empty if there are none.
    group_of_sm: Vec<usize>,
    l2: Option<L2>,
    dram: Dram,
    link_latency: u32,
    /// When each SM's stores and reductions so far are done with.
    written: Vec<Cycle>,
    /// The SM adds this to a fence's round trip, and stores can finish meanwhile.
    fence_cycles: u32,
    fetch_sectors: u32,
    /// When the last request was done with.
    pub finished: Cycle,
}

impl MemorySide {
    pub fn new(config: &Config) -> Self {
        let sm_groups = sm_groups(config);
        MemorySide {
            group_of_sm: groups_of_sms(config),
            sm_groups,
            l2: config.l2.as_ref().map(|l2| L2::new(config, l2)),
            dram: Dram::new(config),
            link_latency: config.interconnect.latency_cycles,
            fence_cycles: config.interconnect.fence_cycles,
            written: vec![Cycle(0); config.sms as usize],
            fetch_sectors: config.dram.fetch_bytes / SECTOR_BYTES,
            finished: Cycle(0),
        }
    }

    /// Another, whose L2 starts with what this one's holds.
    pub fn with_same_lines(&self, config: &Config) -> Self {
        MemorySide { l2: self.l2.clone(), ..MemorySide::new(config) }
    }

    /// Whether L2 has the request's line.
    pub fn holds(&self, request: &Request) -> bool {
        self.l2.as_ref().is_some_and(|l2| l2.holds(request))
    }

    /// Leaves L2 as these requests would, which take no time and are not counted.
    pub fn warm(&mut self, requests: &[Request], config: &Config) {
        self.l2.iter_mut().for_each(|l2| l2.warm(requests, &mut Dram::new(config)));
    }

    /// The least time from a request's departure to its reply's arrival.
    pub fn round_trip(config: &Config) -> u32 {
        2 * config.interconnect.latency_cycles
            + config.l2.as_ref().map_or(config.dram.latency_cycles, |l2| l2.latency_cycles)
    }

    /// Prepares for another launch. L2 keeps its lines.
    pub fn restart(&mut self, config: &Config) {
        self.l2.iter_mut().zip(&config.l2).for_each(|(l2, config)| l2.restart(self.finished, config));
        self.written.fill(Cycle(0));
        self.sm_groups.iter_mut().for_each(|sm_group| sm_group.restart(self.finished));
        self.dram = Dram::new(config);
        self.finished = Cycle(0);
    }

    /// Serves one request as if SMs that are not simulated had helped it, and adds what it took to `effort`.
    pub fn serve_helped(&mut self, request: &Request, help: Help, effort: &mut Effort) -> Reply {
        let Some(l2) = &mut self.l2 else { return self.serve(request, &Route::default()) };
        let (route, at, read_before) = (l2.route(request), request.departure + self.link_latency, l2.counts.read_bytes);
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
        let sm_group =
            self.group_of_sm.get(usize::from(request.sm)).copied().filter(|_| request.kind == RequestKind::Read);
        let Transfer { accepted, done } = match sm_group.and_then(|index| self.sm_groups[index].join_read(request, at))
        {
            Some(done) => Transfer { accepted: at, done },
            None => {
                let transfer = self.beyond_interconnect(at, request, route);
                sm_group.into_iter().for_each(|index| self.sm_groups[index].note_read(request, transfer.done));
                transfer
            }
        };
        if request.kind != RequestKind::Read && request.mshr_id.is_none() {
            let written = &mut self.written[usize::from(request.sm)];
            *written = done.max(*written);
        }
        self.finished = self.finished.max(done);
        Reply { arrival: done + self.link_latency, held_until: accepted - self.link_latency }
    }

    #[inline(always)]
    fn beyond_interconnect(&mut self, at: Cycle, request: &Request, route: &Route) -> Transfer {
        let (line, sectors) = (request.line, request.sectors);
        match (&mut self.l2, request.kind) {
            (_, RequestKind::Fence) => {
                Transfer { accepted: at, done: at.max(self.written[usize::from(request.sm)] - self.fence_cycles) }
            }
            (Some(l2), _) => l2.serve(at, request, route, &mut self.dram),
            (None, RequestKind::Read) => self.dram.read(at, line, whole_fetches(sectors, self.fetch_sectors)),
            (None, RequestKind::Write) => self.dram.write(at, line, sectors),
            // With no cache, every step reads and writes DRAM.
            (None, RequestKind::Atomic { steps, .. }) => {
                (0..steps).fold(Transfer { accepted: at, done: at }, |_, _| {
                    self.dram.read(at, line, 1);
                    self.dram.write(at, line, 1)
                })
            }
        }
    }

    pub fn moved(&self) -> Moved {
        Moved {
            l2: self.l2.as_ref().map(|l2| l2.counts),
            dram_read_bytes: self.dram.read_bytes,
            dram_write_bytes: self.dram.write_bytes,
        }
    }

    /// Of the busiest instance of each kind of unit.
    pub fn busy_cycles(&self) -> impl Iterator<Item = (Bottleneck, f64)> {
        self.l2.iter().flat_map(L2::busy_cycles).chain([(Bottleneck::Dram, self.dram.busiest_cycles())])
    }
}

gpusim_ir::vectorized! {
    /// L2's tags are too many for the host's caches, so a request's are fetched while earlier ones are served.
    fn serve_all<F: FnMut(&Request, Reply)>(memory: &mut MemorySide, requests: &[Request], mut answer: F) {
        const LOOKAHEAD: usize = 8;
        let mut routes = [Route::default(); LOOKAHEAD];
        for step in 0..requests.len() + LOOKAHEAD {
            if let Some(request) = requests.get(step.wrapping_sub(LOOKAHEAD)) {
                answer(request, memory.serve(request, &routes[step % LOOKAHEAD]));
            }
            if let (Some(request), Some(l2)) = (requests.get(step), &memory.l2) {
                routes[step % LOOKAHEAD] = l2.route(request);
            }
        }
    }
}

fn sm_groups(config: &Config) -> Vec<SmGroup> {
    config
        .interconnect
        .clusters
        .iter()
        .flat_map(|sm_groups| (0..sm_groups.count).map(|_| SmGroup::new(sm_groups)))
        .collect()
}
