//! Counts an untimed SM's traffic by the chip's own rules, and collects the requests that would leave it.
//!
//! It is rougher than the load-store unit: local and block memory reach no cache, and stores pass L1 by.

mod demands;

pub use self::demands::Demands;
use super::bank_use::{BankUse, BankUses};
use super::constants::Constants;
use super::log::Shortcut;
use super::plan::{Direction, MemoryUse};
use super::sm::Shared;
use super::steps::{atomic_steps, banked_steps, count, count_repeats};
use super::tally::{Counts, InstructionTraffic, Tally};
use crate::exec::{
    AccessAddresses, DecodedKernel, Executions, LaneAccess, Lanes, Observer, Row, StepOutcome, WARP_SIZE, each_lane,
};
use crate::memory::{Cache, Cycle, LINE_BYTES, Request, RequestKind, SECTOR_BYTES};
use gpusim_arch::config::{Coalescing, Config, Replacement};
use gpusim_arch::rules::{Counting, Piece, SharedAccess, coalesce, distinct_addresses, split_range};
use gpusim_compiler::Pc;
use gpusim_ir::Space;

/// An SM's window ends once it has this many requests.
const FULL_REQUESTS: usize = 2048;
const WAYS: u32 = 8;

/// What one SM keeps from window to window.
pub struct Gauge {
    l1: Option<Cache>,
    texture_cache: Option<Cache>,
    constants: Constants,
    pieces: Vec<Piece>,
    /// For the caller to take.
    pub requests: Vec<Request>,
}

pub struct Gauging<'a> {
    gauge: &'a mut Gauge,
    sm: u16,
    shared: Shared<'a>,
    traffic: &'a mut [InstructionTraffic],
    lines: &'a mut u64,
    bank_uses: &'a mut BankUses,
    place: Pc,
}

impl Gauge {
    pub fn new(DecodedKernel { config, resources, .. }: &DecodedKernel) -> Self {
        let cache = |bytes: u32| Cache::new(u64::from(bytes) / LINE_BYTES, WAYS, Replacement::LeastRecentlyUsed);
        Gauge {
            l1: config.l1.as_ref().map(|l1| cache(l1.bytes_with_shared - resources.occupancy.carveout_bytes)),
            texture_cache: config.texture.cache_bytes.map(cache),
            constants: Constants::new(&config.constant),
            pieces: Vec::new(),
            requests: Vec::new(),
        }
    }

    /// What a window's runs are to count in, and to tell.
    pub fn observe<'a>(
        &'a mut self,
        sm: u32,
        shared: Shared<'a>,
        tally: &'a mut Tally,
    ) -> (&'a mut Executions, Gauging<'a>) {
        let Tally { executions, traffic, gauged_lines: lines, bank_uses, .. } = tally;
        (executions, Gauging { gauge: self, sm: sm as u16, shared, traffic, lines, bank_uses, place: 0 })
    }
}

impl<'a> Gauging<'a> {
    fn config(&self) -> &'a Config {
        self.shared.context.kernel.config
    }

    fn usage(&self) -> Option<MemoryUse> {
        self.shared.plan.code[self.place as usize].memory
    }

    fn coalesced(
        &mut self,
        usage: MemoryUse,
        addresses: &[u64; WARP_SIZE],
        lanes: Lanes,
        width: u32,
        is_ordered: bool,
    ) {
        let config = self.config();
        let rule = match (usage.direction, config.relaxed_coalescing()) {
            (Direction::Texture, _) => Coalescing::Sectors,
            (_, Some(_)) => Coalescing::ShrinkingSegments,
            _ => config.load_store.coalescing,
        };
        let uses_cache = usage.uses_cache(config, false, is_ordered);
        let counting =
            coalesce(rule, addresses, lanes.0, width, uses_cache && config.l1.is_some(), &mut self.gauge.pieces);
        let steps = |piece| if usage.is_aggregated { 1 } else { atomic_steps(piece, addresses, lanes, width) };
        self.global(usage, counting, uses_cache, steps);
    }

    /// Takes the gauge's pieces through the SM's cache.
    #[inline(always)]
    fn global(&mut self, usage: MemoryUse, counting: Counting, uses_cache: bool, steps: impl Fn(Piece) -> u8) {
        let tag_banks = self.config().l1.as_ref().and_then(|l1| l1.tag_banks);
        let Gauge { l1, texture_cache, pieces, requests, .. } = &mut *self.gauge;
        *self.lines += u64::from(tag_banks.map_or(pieces.len() as u32, |banks| banked_steps(pieces, banks).longest()));
        let counts = &mut self.traffic[usage.index as usize].global;
        counts.requests += 1;
        count(pieces, counting, counts);
        let cache = if usage.direction == Direction::Texture && texture_cache.is_some() { texture_cache } else { l1 };
        for &piece in pieces.iter() {
            let (kind, sectors) = match (usage.direction, cache.as_mut().filter(|_| uses_cache)) {
                (Direction::Store, _) => (RequestKind::Write, piece.sectors),
                (Direction::Atomic, _) => {
                    let steps = steps(piece);
                    count_repeats(piece, steps, counting, counts);
                    (RequestKind::Atomic { steps, is_float: usage.is_float }, piece.sectors)
                }
                (_, None) => (RequestKind::Read, piece.sectors),
                (_, Some(cache)) => {
                    let (way, _) = cache.claim(cache.set_of(piece.line), piece.line);
                    let missing = piece.sectors & cache.absent(way);
                    cache.add_sectors(way, missing);
                    counts.misses += u64::from(missing.count_ones());
                    counts.hits += u64::from((piece.sectors & !missing).count_ones());
                    (RequestKind::Read, missing)
                }
            };
            if sectors != 0 {
                let (Piece { line, touched, .. }, bytes) = (piece, (sectors.count_ones() * SECTOR_BYTES) as u16);
                requests.push(Request { touched, line, sectors, bytes, kind, sm: self.sm, ..Request::default() });
            }
        }
    }

    fn banked(&mut self, usage: MemoryUse, BankUse { passes, bytes_used }: BankUse) {
        let (banks, counts) = (&self.config().shared, &mut self.traffic[usage.index as usize].shared);
        counts.requests += 1;
        counts.passes += u64::from(passes.taken);
        counts.ideal_passes += u64::from(passes.ideal);
        counts.bytes_moved += u64::from(passes.taken * banks.banks * banks.bank_rule.bank_bytes());
        counts.bytes_used += u64::from(bytes_used);
    }

    fn block_data(&mut self, usage: MemoryUse, offsets: &Row, lanes: Lanes, width: u32) {
        let kind = match usage.direction {
            Direction::Load => SharedAccess::Load,
            Direction::Atomic if usage.is_aggregated => SharedAccess::Load,
            Direction::Atomic => SharedAccess::Atomic,
            _ => SharedAccess::Store,
        };
        let resources = self.shared.context.kernel.resources;
        if resources.slot_bytes > 0 && u64::from(offsets[lanes.first()]) >= resources.block_start {
            let sectors = distinct_addresses(&each_lane(|lane| offsets[lane] / SECTOR_BYTES), lanes.0);
            add_sectors(&mut self.traffic[usage.index as usize].block, sectors, lanes.count() * width);
        } else {
            self.banked(usage, BankUse::of(self.config(), offsets, lanes, width, kind));
        }
    }

    /// Each word of a warp's local memory is a line, with eight lanes to a sector.
    fn local(&mut self, usage: MemoryUse, offsets: &Row, lanes: Lanes, width: u32) {
        let sectors = distinct_addresses(&each_lane(|lane| offsets[lane] & !3 | (lane as u32 / 8)), lanes.0);
        add_sectors(&mut self.traffic[usage.index as usize].local, sectors * width.div_ceil(4), lanes.count() * width);
    }
}

fn add_sectors(counts: &mut Counts, sectors: u32, bytes_used: u32) {
    counts.requests += 1;
    counts.by_size[0] += u64::from(sectors);
    counts.bytes_moved += u64::from(sectors * SECTOR_BYTES);
    counts.bytes_used += u64::from(bytes_used);
}

impl Observer for Gauging<'_> {
    #[inline(always)]
    fn is_full(&self) -> bool {
        self.gauge.requests.len() >= FULL_REQUESTS
    }

    #[inline(always)]
    fn accesses_at(&mut self, place: Pc) {
        self.place = place;
    }

    #[inline(always)]
    fn reached(&mut self, _: u32, accessed: &AccessAddresses) {
        gauge_plain(self, accessed);
    }

    fn did(&mut self, _: u32, outcome: StepOutcome, lane_access: &LaneAccess) {
        let Some(usage) = self.usage().filter(|_| outcome == StepOutcome::Accessed) else { return };
        if !lane_access.global.is_empty() {
            self.coalesced(
                usage,
                &lane_access.addresses,
                lane_access.global,
                lane_access.width,
                lane_access.is_ordered,
            );
        }
        if !lane_access.local.is_empty() {
            self.local(usage, &lane_access.offsets, lane_access.local, lane_access.width);
        }
        if !lane_access.shared.is_empty() {
            self.block_data(usage, &lane_access.offsets, lane_access.shared, lane_access.width);
        }
        if !lane_access.constant.is_empty() {
            let (cache, counts) = (&self.config().constant, &mut self.traffic[usage.index as usize].constant);
            self.gauge.constants.read(Cycle(0), lane_access, cache, counts);
        }
    }
}

gpusim_ir::vectorized! {
    fn gauge_plain(gauging: &mut Gauging, accessed: &AccessAddresses) {
        let (Some(usage), config) = (gauging.usage(), gauging.config()) else { return };
        let &AccessAddresses { base, space, lanes, width, ref offsets, .. } = accessed;
        match (gauging.shared.plan.shortcuts.for_access(accessed), space) {
            (Some(Shortcut::Banked), _) => {
                let banks = gauging.bank_uses.of(config, accessed);
                gauging.banked(usage, banks);
            }
            (Some(Shortcut::Range { stride }), _) => {
                let (start, bytes) = (base + u64::from(offsets[lanes.first()]), stride * (lanes.count() - 1) + width);
                gauging.gauge.pieces.clear();
                split_range(start, bytes, &mut gauging.gauge.pieces);
                gauging.global(usage, Counting::PerSector, usage.uses_cache(config, false, false), |_| 1);
            }
            (Some(Shortcut::LocalRows), _) => {
                add_sectors(&mut gauging.traffic[usage.index as usize].local, width, lanes.count() * width)
            }
            (None, Space::Shared) => gauging.block_data(usage, offsets, lanes, width),
            (None, Space::Local) => gauging.local(usage, offsets, lanes, width),
            (None, _) => gauging.coalesced(usage, &each_lane(|lane| base + u64::from(offsets[lane])), lanes, width, false),
        }
    }
}
