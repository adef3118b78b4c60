//! One shard's part of the L2 cache: slices of sectored, written-back lines. A store allocates without fetching.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::cache::{Cache, Evicted, Set};
use super::dram::{Dram, Transfer};
use super::mapping::{Layout, Place, scramble};
use super::request::{Request, RequestKind};
use super::shard::Help;
use super::sm_group::halves_of_sms;
use super::time::{Cycle, Port, Ticks};
use super::{ALL_SECTORS, LINE_BYTES, SECTOR_BYTES, sectors_of};
use crate::report::Bottleneck;
use gpusim_arch::config::{self, Config};

/// Their tags are fetched together.
const WARMED_AT_ONCE: usize = 16;

#[derive(Clone)]
struct Slice {
    column: usize,
    cache: Cache,
    port: Port,
    /// Where requests come in from the SMs.
    input: Port,
    /// The part of the port's time that went on atomics.
    atomic_busy: Ticks,
    /// The line and the sectors of the last atomic on floats.
    last_float_atomic: (u64, u8),
    /// The lines that have had a partly written sector, oldest first.
    partly_written: VecDeque<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct L2Counts {
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub atomic_bytes: u64,
    pub missed_bytes: u64,
}

#[derive(Clone)]
pub struct L2 {
    /// The first half's, and then the second's.
    slices: Vec<Slice>,
    /// The place in a half of each of its columns' slices.
    slice_of_column: Vec<usize>,
    /// Its part of all slices, and so of the bridges.
    share: f64,
    crossing_cycles: Option<u32>,
    /// The first slice of each SM's half.
    near_slices: Vec<usize>,
    /// The logarithm of the lines in a piece that belongs to one half.
    half_shift: u32,
    /// Out of each half.
    bridges: [Port; 2],
    partly_written_lines: Option<usize>,
    rates: Rates,
    latency: u32,
    queue_cycles: u32,
    fetch_sectors: u32,
    /// Lines remember arrivals in cycles since the first launch, of which this many came before this one.
    epoch: u64,
    pub counts: L2Counts,
}

/// In the SMs' cycles, whose length can differ from one launch to the next.
#[derive(Clone, Copy)]
struct Rates {
    bridge_byte: Ticks,
    request: Ticks,
    sector: Ticks,
    partial_write: Ticks,
    atomic: Ticks,
    float_atomic: Ticks,
    input: Ticks,
}

impl Rates {
    fn of(l2: &config::L2, share: f64) -> Self {
        Rates {
            bridge_byte: Ticks::of_cycles(
                l2.halves.as_ref().map_or(0.0, |halves| 1.0 / (share * halves.bytes_per_cycle)),
            ),
            request: Ticks::of_cycles(l2.request_cycles),
            sector: Ticks::of_cycles(l2.sector_cycles),
            partial_write: Ticks::of_cycles(l2.partial_write_cycles),
            atomic: Ticks::of_cycles(l2.atomic_cycles),
            float_atomic: Ticks::of_cycles(l2.float_atomic_cycles.unwrap_or(0.0)),
            input: Ticks::of_cycles(l2.input_cycles),
        }
    }
}

/// Where a request's line is kept.
#[derive(Clone, Copy, Default)]
pub struct Route {
    /// The slice in the SM's own half, and the one that owns the line.
    near: usize,
    home: usize,
    /// The line's set in either.
    set: Set,
    pub place: Place,
    /// For a read by an SM in a group: that group, and where it would remember the read.
    pub merges_at: Option<(u32, u32)>,
}

impl Route {
    /// On a chip with no L2.
    pub fn to_dram(place: Place) -> Self {
        Route { place, ..Route::default() }
    }
}

/// A request at one slice.
struct Visit {
    way: usize,
    start: Cycle,
}

impl L2 {
    pub fn new(config: &Config, l2: &config::L2, layout: &Layout, shard: usize) -> Self {
        let lines_per_slice = |bytes: u64| bytes / LINE_BYTES / u64::from(l2.slices);
        let slice = |&column: &usize| Slice {
            column,
            cache: Cache::new(lines_per_slice(l2.bytes), l2.ways, l2.replacement),
            port: Port::default(),
            input: Port::default(),
            atomic_busy: Ticks::default(),
            last_float_atomic: (0, 0),
            partly_written: VecDeque::new(),
        };
        let columns = Vec::from_iter((0..layout.columns()).filter(|&column| layout.shard_of(column) == shard));
        let half = if l2.halves.is_some() { columns.len() } else { 0 };
        let share = columns.len() as f64 / layout.columns() as f64;
        let half_bytes = l2.halves.as_ref().and_then(|halves| halves.interleave_bytes);
        L2 {
            near_slices: halves_of_sms(config).into_iter().map(|own| own * half).collect(),
            half_shift: (u64::from(half_bytes.unwrap_or(config.dram.interleave_bytes)) / LINE_BYTES).ilog2(),
            slices: columns.iter().chain(&columns[..half]).map(slice).collect(),
            slice_of_column: (0..layout.columns()).map(|column| columns.partition_point(|&own| own < column)).collect(),
            share,
            crossing_cycles: l2.halves.as_ref().map(|halves| halves.crossing_cycles),
            bridges: Default::default(),
            partly_written_lines: l2.partly_written_bytes.map(|bytes| lines_per_slice(bytes) as usize),
            rates: Rates::of(l2, share),
            latency: l2.latency_cycles,
            queue_cycles: (f64::from(l2.requests_in_flight) * l2.sector_cycles) as u32,
            fetch_sectors: config.dram.fetch_bytes / SECTOR_BYTES,
            epoch: 0,
            counts: L2Counts::default(),
        }
    }

    /// Keeps the lines, and restarts time, which had reached `elapsed`.
    pub fn restart(&mut self, elapsed: Cycle, config: &config::L2) {
        self.rates = Rates::of(config, self.share);
        self.slices.iter_mut().for_each(|slice| (slice.port, slice.input, slice.atomic_busy) = Default::default());
        self.slices.iter_mut().for_each(|slice| slice.last_float_atomic = (0, 0));
        (self.bridges, self.counts) = Default::default();
        self.epoch += elapsed.0;
    }

    /// Also starts fetching the sets.
    #[inline(always)]
    pub fn route(&self, request: &Request, place: Place) -> Route {
        let first = self.slice_of_column[place.column];
        let half = if self.crossing_cycles.is_some() { self.slices.len() / 2 } else { 0 };
        let near = first + self.near_slices[usize::from(request.sm)];
        let home = first + (scramble(request.line >> self.half_shift) % 2) as usize * half;
        let set = self.slices[near].cache.set_of(place.number);
        self.slices[near].cache.prefetch(set);
        self.slices[home].cache.prefetch(set);
        Route { near, home, set, place, merges_at: None }
    }

    /// Every port on the way is asked at `at`, so that each sees its requests in time order; the longest wait counts.
    #[inline(always)]
    pub fn serve(&mut self, at: Cycle, request: &Request, route: &Route, dram: &mut Dram) -> Transfer {
        let bytes = u64::from(request.sectors.count_ones() * SECTOR_BYTES);
        match request.kind {
            RequestKind::Read | RequestKind::Fence => self.counts.read_bytes += bytes,
            RequestKind::Write => self.counts.write_bytes += bytes,
            RequestKind::Atomic { .. } => self.counts.atomic_bytes += bytes,
        }

        let Route { near, home, .. } = *route;
        let (start, ready) = match (self.crossing_cycles.filter(|_| near != home), request.kind) {
            (None, _) => self.at_home(at, request, route, dram),
            (Some(crossing), RequestKind::Atomic { .. }) => {
                let (start, ready) = self.at_home(at, request, route, dram);
                let crossed = self.cross(at, near, request.bytes.into());
                (start.max(crossed), ready.max(crossed) + crossing)
            }
            (Some(crossing), _) => self.through_copy(at, request, route, crossing, dram),
        };
        let flits = u32::from(request.bytes).div_ceil(SECTOR_BYTES);
        let (entry, flits) = match request.kind {
            RequestKind::Read | RequestKind::Fence => (near, flits),
            RequestKind::Write => (near, flits.max(2)),
            RequestKind::Atomic { .. } => (home, flits),
        };
        let entered = self.slices[entry].input.reserve(at, self.rates.input * flits);
        Transfer { accepted: at.max(start.max(entered) - self.queue_cycles), done: ready.max(entered) + self.latency }
    }

    /// Returns when the request had its turn, and when its data is there.
    #[inline(always)]
    fn through_copy(
        &mut self,
        at: Cycle,
        request: &Request,
        route @ &Route { near, home, .. }: &Route,
        crossing: u32,
        dram: &mut Dram,
    ) -> (Cycle, Cycle) {
        let Visit { way, mut start } = self.visit(at, request, near, route, dram);
        let cache = &mut self.slices[near].cache;
        let (onward, crossing_from, bytes) = if request.kind == RequestKind::Write {
            cache.add_bytes(way, request.touched);
            (request.sectors, near, request.bytes.into())
        } else {
            let absent = cache.absent(way);
            let missing = request.sectors & absent;
            let fetched = if missing == 0 { 0 } else { whole_fetches(missing, self.fetch_sectors) & absent };
            cache.add_sectors(way, fetched);
            (missing, home, fetched.count_ones() * SECTOR_BYTES)
        };
        if onward != 0 {
            let (far_start, ready) = self.at_home(at, &Request { sectors: onward, ..*request }, route, dram);
            let crossed = self.cross(at, crossing_from, bytes);
            if request.kind == RequestKind::Read {
                *self.slices[near].cache.arrival(way) = self.epoch + (ready.max(crossed).max(start) + crossing).0;
            }
            start = start.max(far_start).max(crossed);
        }
        (start, start.max(Cycle(self.slices[near].cache.arrival(way).saturating_sub(self.epoch))))
    }

    /// Returns when the bytes leave the half that this slice is in.
    fn cross(&mut self, at: Cycle, slice: usize, bytes: u32) -> Cycle {
        self.bridges[usize::from(slice >= self.slices.len() / 2)].reserve(at, self.rates.bridge_byte * bytes)
    }

    #[inline(always)]
    fn at_home(
        &mut self,
        at: Cycle,
        request: &Request,
        route @ &Route { home, place, .. }: &Route,
        dram: &mut Dram,
    ) -> (Cycle, Cycle) {
        let Visit { way, start } = self.visit(at, request, home, route, dram);
        let slice = &mut self.slices[home];
        let cache = &mut slice.cache;
        if request.kind == RequestKind::Write {
            let was_partial = partial_sectors(cache, way) != 0;
            cache.add_bytes(way, request.touched);
            cache.add_dirty(way, request.sectors);
            if !was_partial && partial_sectors(cache, way) != 0 {
                self.note_partial_write(at, home, place.number, dram);
            }
            return (start, start);
        }
        let absent = cache.absent(way);
        if request.sectors & absent != 0 {
            let fetched = whole_fetches(request.sectors & absent, self.fetch_sectors) & absent;
            let transfer = dram.read(at, place, fetched);
            slice.port.stall_until(transfer.accepted);
            cache.add_sectors(way, fetched);
            *cache.arrival(way) = self.epoch + transfer.done.max(start + dram.latency).0;
        }
        match request.kind {
            RequestKind::Read => {
                self.counts.missed_bytes += u64::from((request.sectors & absent).count_ones() * SECTOR_BYTES)
            }
            _ => cache.add_dirty(way, request.sectors),
        }
        (start, start.max(Cycle(cache.arrival(way).saturating_sub(self.epoch))))
    }

    #[inline(always)]
    fn visit(&mut self, at: Cycle, request: &Request, index: usize, route: &Route, dram: &mut Dram) -> Visit {
        let sectors = request.sectors.count_ones();
        let duration = match request.kind {
            RequestKind::Read | RequestKind::Fence => self.rates.sector * sectors,
            RequestKind::Write => {
                let partial = (request.sectors & sectors_of(!request.touched)).count_ones();
                self.rates.sector * (sectors - partial) + self.rates.partial_write * partial
            }
            RequestKind::Atomic { steps, is_float: false } => self.rates.atomic * steps.into(),
            RequestKind::Atomic { steps, is_float: true } => {
                let last = &mut self.slices[index].last_float_atomic;
                let (line, earlier) = std::mem::replace(last, (request.line, request.sectors));
                let follows = line == request.line && earlier & request.sectors != 0;
                let waits = RequestKind::repeats(steps, request.sectors) - u32::from(!follows);
                (self.rates.atomic * steps.into()).max(self.rates.float_atomic * waits)
            }
        };
        let slice = &mut self.slices[index];
        if matches!(request.kind, RequestKind::Atomic { .. }) {
            slice.atomic_busy = slice.atomic_busy + duration;
        }
        let start = slice.port.reserve(at, duration.max(self.rates.request));
        let (way, evicted) = slice.cache.claim(route.set, route.place.number);
        if let Some(Evicted { line, dirty, present }) = evicted {
            let place = Place { column: slice.column, number: line };
            slice.port.stall_until(write_back(at, place, dirty, dirty & sectors_of(!present), dram));
        }
        Visit { way, start }
    }

    fn note_partial_write(&mut self, at: Cycle, index: usize, number: u64, dram: &mut Dram) {
        let Some(limit) = self.partly_written_lines else { return };
        let slice = &mut self.slices[index];
        slice.partly_written.push_back(number);
        if slice.partly_written.len() > limit
            && let Some(oldest) = slice.partly_written.pop_front()
            && let Some(way) = slice.cache.find(oldest)
            && let partial @ 1.. = partial_sectors(&slice.cache, way)
        {
            let place = Place { column: slice.column, number: oldest };
            slice.port.stall_until(write_back(at, place, slice.cache.dirty(way), partial, dram));
            slice.cache.clean(way);
        }
    }

    pub fn holds(&self, route: &Route) -> bool {
        self.slices[route.home].cache.find(route.place.number).is_some()
    }

    /// The sectors that a request would fetch or make dirty, and those that it would read from the other half.
    pub fn lacking(&self, request: &Request, &Route { near, home, place, .. }: &Route) -> (u32, u32) {
        let state = |slice: usize| {
            let cache = &self.slices[slice].cache;
            cache.find(place.number).map_or((ALL_SECTORS, 0), |way| (cache.absent(way), cache.dirty(way)))
        };
        let fetched = |(absent, _): (u8, u8)| match request.sectors & absent {
            0 => 0,
            missing => (whole_fetches(missing, self.fetch_sectors) & absent).count_ones(),
        };
        match request.kind {
            RequestKind::Write => ((request.sectors & !state(home).1).count_ones(), 0),
            RequestKind::Read if near != home => match fetched(state(near)) {
                0 => (0, 0),
                crossing => (fetched(state(home)), crossing),
            },
            _ => (fetched(state(home)), 0),
        }
    }

    /// A read of a line that is taken to be there, with no look at the tags.
    pub fn read_held(&mut self, at: Cycle, request: &Request, &Route { near, .. }: &Route, help: Help) -> Transfer {
        if help == Help::Merged {
            return Transfer { accepted: at, done: at.max(self.slices[near].port.free()) + self.latency };
        }
        let sectors = request.sectors.count_ones();
        let duration = (self.rates.sector * sectors).max(self.rates.request);
        self.counts.read_bytes += u64::from(sectors * SECTOR_BYTES);
        let Slice { port, input, .. } = &mut self.slices[near];
        let flits = u32::from(request.bytes).div_ceil(SECTOR_BYTES);
        let (mut start, mut delay) = (port.reserve(at, duration).max(input.reserve(at, self.rates.input * flits)), 0);
        if let Some(crossing) = self.crossing_cycles.filter(|_| help == Help::Far) {
            let far = (near + self.slices.len() / 2) % self.slices.len();
            let far_start = self.slices[far].port.reserve(at, duration);
            (start, delay) = (start.max(far_start).max(self.cross(at, far, sectors * SECTOR_BYTES)), crossing);
        }
        Transfer { accepted: at.max(start - self.queue_cycles), done: start + delay + self.latency }
    }

    /// Takes in these requests' lines in no time, and counts nothing. What is on its way arrives at once.
    pub fn warm(&mut self, requests: &[Request], layout: &Layout, dram: &mut Dram) {
        let ports: Vec<_> = self.slices.iter().map(|slice| (slice.port, slice.input, slice.atomic_busy)).collect();
        let (bridges, counts) = (self.bridges, self.counts);
        let mut latest = Cycle(0);
        for batch in requests.chunks(WARMED_AT_ONCE) {
            let routes: SmallVec<[Route; WARMED_AT_ONCE]> =
                batch.iter().map(|request| self.route(request, layout.place(request.line))).collect();
            for (request, route) in batch.iter().zip(&routes) {
                latest = latest.max(self.serve(Cycle(0), request, route, dram).done);
            }
        }
        self.slices.iter_mut().zip(ports).for_each(|(slice, old)| (slice.port, slice.input, slice.atomic_busy) = old);
        (self.bridges, self.counts) = (bridges, counts);
        self.epoch += latest.0;
    }

    /// Of the busiest instance of each part.
    pub fn busy_cycles(&self) -> Vec<(Bottleneck, f64)> {
        let most = |busy: fn(&Slice) -> f64| self.slices.iter().map(busy).fold(0.0, f64::max);
        let bridge = self.bridges.iter().map(Port::busy).max().filter(|_| self.crossing_cycles.is_some());
        let slices = [
            (Bottleneck::L2, most(|slice| (slice.port.busy().max(slice.input.busy()) - slice.atomic_busy).cycles())),
            (Bottleneck::Atomics, most(|slice| slice.atomic_busy.cycles())),
        ];
        slices.into_iter().chain(bridge.map(|busy| (Bottleneck::L2Bridge, busy.cycles()))).collect()
    }
}

#[inline(always)]
fn partial_sectors(cache: &Cache, way: usize) -> u8 {
    cache.dirty(way) & cache.absent(way)
}

/// DRAM is written in whole sectors, so the rest of a partly written one is read first.
fn write_back(at: Cycle, place: Place, dirty: u8, partial: u8, dram: &mut Dram) -> Cycle {
    if partial != 0 {
        dram.read(at, place, partial);
    }
    dram.write(at, place, dirty).accepted
}

/// Widens a mask of sectors to aligned groups of 1, 2 or 4.
pub fn whole_fetches(sectors: u8, group: u32) -> u8 {
    match group {
        1 => sectors,
        2 => sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1,
        _ => 0b1111,
    }
}
