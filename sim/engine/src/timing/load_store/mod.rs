//! An SM's load-store unit: from the addresses that an instruction touched to passes, transactions and requests.
//!
//! An access is split by space. Shared and constant memory are served in the SM, in as many passes as their banks or
//! distinct addresses need. Global and local memory are coalesced into pieces of lines by the chip's rule, and each
//! piece hits in L1 or becomes a request on the link. The result is ready after the last pass, or when the last reply
//! is in. The unit's ports remember when they are next free, and that is the back-pressure on later instructions.

mod cached;
mod ideal;
mod proposed;
mod staged;

use std::ops::Deref;

use rustc_hash::FxHashSet;

use super::bank_use::BankUse;
use super::constants::Constants;
use super::first_level::FirstLevel;
use super::link::{CacheKind, Link, Received, Waiter};
use super::log::LoggedAccess;
use super::plan::{Direction, MemoryUse, Timed};
use super::tally::{Counts, InstructionTraffic};
use crate::exec::{LaneAccess, Lanes, WARP_SIZE, Warp};
use crate::memory::{Cycle, LINE_BYTES, Port, RequestKind, Ticks, scramble};
use crate::resources::LaunchResources;
use gpusim_arch::config::{Coalescing, Config, Interconnect, Replacement};
use gpusim_arch::rules::{Piece, SharedAccess};

const TEXTURE_CACHE_WAYS: u32 = 8;

/// Who makes an access, when and how. That is all that a short footprint needs.
#[derive(Clone, Copy)]
pub struct Issuer<'a> {
    pub config: &'a Config,
    pub usage: &'a MemoryUse,
    pub now: Cycle,
    /// Who waits for its data, if anything does.
    pub waiter: Option<Waiter>,
    /// The warp's place among the SM's.
    pub warp_slot: usize,
    /// Where the warp's local memory starts in DRAM.
    pub local_base: u64,
    /// From one word of it to the next.
    pub local_stride: u64,
    /// As in [`LaneAccess`].
    pub is_ordered: bool,
}

/// One instruction of one warp, on its way through the unit.
#[derive(Clone, Copy)]
pub struct IssuedAccess<'a> {
    pub issuer: Issuer<'a>,
    pub lane_access: &'a LaneAccess,
    pub resources: &'a LaunchResources,
    pub warp: &'a Warp,
    pub sm: u32,
}

impl<'a> Deref for IssuedAccess<'a> {
    type Target = Issuer<'a>;

    #[inline(always)]
    fn deref(&self) -> &Issuer<'a> {
        &self.issuer
    }
}

/// When an instruction's data can be used: no sooner than `ready`, and after so many replies.
#[derive(Default)]
pub struct Completion {
    pub ready: Cycle,
    pub replies: u32,
    /// For how much longer it holds its scheduler, being issued again.
    pub replay_cycles: u32,
    pub service: Service,
}

impl Completion {
    #[inline(always)]
    pub fn new(issued: Cycle) -> Self {
        Completion { ready: issued + 1, ..Completion::default() }
    }
}

/// When an instruction had its turn at the unit, and for how long.
#[derive(Clone, Copy, Default)]
pub struct Service {
    pub start: Cycle,
    pub duration: Ticks,
}

impl Service {
    #[inline(always)]
    fn add(&mut self, start: Cycle, duration: Ticks) {
        // Its parts follow one another.
        self.start = self.start.max(start - self.duration.whole_cycles());
        self.duration = self.duration + duration;
    }
}

/// Offsets in a block's data, their lanes and their width.
type BlockAccess<'a> = (&'a [u32; WARP_SIZE], Lanes, u32);

#[derive(Clone, Copy)]
enum Addresses<'a> {
    /// Consecutive bytes, under the rule that moves the sectors that are touched.
    Range { start: u64, bytes: u32 },
    /// With their lanes and width.
    Each(&'a [u64; WARP_SIZE], Lanes, u32),
}

pub struct LoadStoreUnit {
    pub port: Port,
    /// The part of the port's time that went on shared memory.
    pub shared_busy: Ticks,
    pub constants: Constants,
    /// L1's tags, where those work beside its data.
    pub tag_port: Port,
    pub texture_port: Port,
    fence_port: Port,
    pub link: Link,
    /// It takes no more while the queue to the other SMs is full.
    pub network_opens: Cycle,
    l1: Option<FirstLevel>,
    texture_cache: Option<FirstLevel>,
    block_cache: Option<FirstLevel>,
    coalescing: Coalescing,
    coalescing_cycles: u32,
    queue_cycles: u32,
    /// Of shared memory: the bytes of a pass, its latency, and whether a conflict is issued again.
    pass_bytes: u32,
    shared_latency: u32,
    replays: bool,

    instruction: Ticks,
    cached_instruction: Ticks,
    line: Ticks,
    pass: Ticks,
    atomic_pass: Ticks,
    shuffle: Ticks,
    fill: Ticks,
    constant_address: Ticks,
    pieces: Vec<Piece>,
    /// By block slot, the lines that are taken to have been copied to shared memory.
    staged_lines: Vec<FxHashSet<u64>>,
}

impl LoadStoreUnit {
    pub fn new(config: &Config, carveout_bytes: u32) -> Self {
        let texture_cache =
            |bytes| FirstLevel::new(bytes, TEXTURE_CACHE_WAYS, Replacement::LeastRecentlyUsed, CacheKind::Texture);
        LoadStoreUnit {
            port: Port::default(),
            shared_busy: Ticks::default(),
            constants: Constants::new(&config.constant),
            tag_port: Port::default(),
            texture_port: Port::default(),
            fence_port: Port::default(),
            link: Link::new(config),
            network_opens: Cycle(0),
            l1: config.l1.as_ref().map(|l1| {
                FirstLevel::new(l1.bytes_with_shared - carveout_bytes, l1.ways, l1.replacement, CacheKind::L1)
            }),
            texture_cache: config.texture.cache_bytes.map(texture_cache),
            block_cache: config.block_cache().map(|cache| {
                FirstLevel::new(carveout_bytes, cache.ways, Replacement::LeastRecentlyUsed, CacheKind::Block)
            }),
            coalescing: config
                .relaxed_coalescing()
                .map_or(config.load_store.coalescing, |_| Coalescing::ShrinkingSegments),
            coalescing_cycles: config.relaxed_coalescing().map_or(0, |stage| stage.latency_cycles),
            queue_cycles: config.load_store.queue_cycles,
            pass_bytes: config.shared.banks * config.shared.bank_rule.bank_bytes(),
            shared_latency: config.shared.latency_cycles,
            replays: config.shared.replays,

            instruction: Ticks::of_cycles(config.load_store.instruction_cycles),
            cached_instruction: Ticks::of_cycles(
                config.load_store.cached_instruction_cycles.unwrap_or(config.load_store.instruction_cycles),
            ),
            line: Ticks::of_cycles(config.load_store.line_cycles),
            pass: Ticks::of_cycles(config.shared.pass_cycles),
            shuffle: Ticks::of_cycles(config.load_store.shuffle_cycles.unwrap_or(config.load_store.instruction_cycles)),
            atomic_pass: Ticks::of_cycles(config.shared.atomic_pass_cycles),
            fill: Ticks::of_cycles(config.l1.as_ref().map_or(0.0, |l1| l1.fill_cycles)),
            constant_address: Ticks::of_cycles(config.constant.address_cycles),
            pieces: Vec::new(),
            staged_lines: Vec::new(),
        }
    }

    /// Makes it as new for another launch, under the config that it was made with.
    pub fn restart(&mut self, config: &Config, carveout_bytes: u32) {
        (self.port, self.tag_port, self.shared_busy, self.texture_port, self.fence_port, self.network_opens) =
            Default::default();
        self.constants.restart();
        self.link.restart();
        self.staged_lines.clear();
        let caches = [
            (&mut self.l1, config.l1.as_ref().map(|l1| l1.bytes_with_shared - carveout_bytes)),
            (&mut self.texture_cache, config.texture.cache_bytes),
            (&mut self.block_cache, Some(carveout_bytes)),
        ];
        for (cache, bytes) in caches {
            cache.iter_mut().zip(bytes).for_each(|(cache, bytes)| cache.restart(bytes));
        }
    }

    /// When it can take an instruction that stays in the SM, and one that may leave it.
    #[inline(always)]
    pub fn opens(&self) -> [Cycle; 2] {
        let free = Port::all_free([&self.port, &self.tag_port, &self.constants.port, &self.texture_port]);
        let on_chip = (free - self.queue_cycles).max(self.network_opens);
        [on_chip, on_chip.max(self.link.opens())]
    }

    /// An instruction that goes through the unit without touching memory, such as a shuffle.
    #[inline(always)]
    pub fn pass_through(&mut self, now: Cycle, timed: &Timed) -> Service {
        let duration = self.passing_time(timed);
        let port = if timed.uses_constant_port { &mut self.constants.port } else { &mut self.port };
        Service { start: port.reserve(now, duration), duration }
    }

    #[inline(always)]
    pub fn passing_time(&self, timed: &Timed) -> Ticks {
        (if timed.uses_constant_port { self.constant_address } else { self.shuffle }) * timed.pipe_cycles
    }

    /// So many lines go through on their way to other SMs.
    pub fn pass_on(&mut self, now: Cycle, lines: u32) {
        self.port.reserve(now, self.shuffle * lines);
    }

    /// Of all its ports.
    pub fn busy(&self) -> Ticks {
        self.port.busy() + self.constants.port.busy() + self.texture_port.busy()
    }

    /// Another unit reads or writes shared memory. Returns its start.
    pub fn use_shared_memory(&mut self, now: Cycle, passes: u32) -> Cycle {
        self.shared_busy = self.shared_busy + self.pass * passes;
        self.port.reserve(now, self.pass * passes)
    }

    /// A round trip to memory, behind all that the unit has sent. A real fence takes longer, by its config and so many cycles more.
    pub fn fence(&mut self, now: Cycle, waiter: Waiter, config: Option<(&Interconnect, u32)>) {
        let added = config.map_or(0, |(config, more)| {
            let turn = self.fence_port.reserve(now, Ticks::of_cycles(config.fence_interval_cycles));
            (turn.0 - now.0) as u32 + config.fence_cycles + more
        });
        let nothing = Piece { line: 0, sectors: 0, touched: 0 };
        let mshr_id = self.link.ask(now.max(self.port.free()), nothing, RequestKind::Fence, None, added);
        self.link.wait_for(mshr_id, waiter);
    }

    #[inline(always)]
    pub fn prefetch(&self, address: u64) {
        self.l1.iter().for_each(|l1| l1.prefetch(address / LINE_BYTES));
    }

    pub fn acquire(&mut self, config: &Config) {
        if let Some(l1) = self.l1.as_mut().filter(|_| config.l1.as_ref().is_some_and(|l1| l1.flushed_by_acquire)) {
            l1.drop_clean_lines();
        }
    }

    /// Takes the link's first reply into the cache that it fills.
    #[inline(always)]
    pub fn receive(&mut self) -> Option<Received> {
        let reply = self.link.receive()?;
        match reply.fills {
            Some(CacheKind::L1) => _ = self.port.reserve(reply.arrival, self.fill + reply.own_pass),
            Some(CacheKind::Block) => _ = self.port.reserve(reply.arrival, self.pass),
            Some(CacheKind::Texture) | None => {}
        }
        Some(reply)
    }

    #[inline(always)]
    pub fn access(
        &mut self,
        issued: &IssuedAccess,
        logged_access: LoggedAccess,
        traffic: &mut InstructionTraffic,
    ) -> Completion {
        let mut completion = Completion::new(issued.now);
        match logged_access {
            LoggedAccess::EachLane => self.access_each_lane(issued, traffic, &mut completion),
            LoggedAccess::Shared(banks) => {
                self.access_shared((issued.usage, issued.now), banks, traffic, &mut completion)
            }
            _ => self.access_briefly(issued, logged_access, traffic, &mut completion),
        }
        completion
    }

    #[inline(always)]
    pub fn access_shared(
        &mut self,
        issued: (&MemoryUse, Cycle),
        banks: BankUse,
        traffic: &mut InstructionTraffic,
        completion: &mut Completion,
    ) {
        self.use_banks(issued, banks, Ticks::default(), &mut traffic.shared, completion);
    }

    /// For a short footprint in global or local memory.
    #[inline(always)]
    pub fn access_briefly(
        &mut self,
        issuer: &Issuer,
        logged_access: LoggedAccess,
        traffic: &mut InstructionTraffic,
        completion: &mut Completion,
    ) {
        match logged_access {
            LoggedAccess::Range { start, bytes } => {
                traffic.global.requests += 1;
                self.cached(issuer, Addresses::Range { start, bytes }, false, &mut traffic.global, completion);
            }
            LoggedAccess::LocalRows { first, count } => {
                traffic.local.requests += 1;
                for word in first..first + count {
                    let (start, bytes) = (issuer.local_base + u64::from(word) * issuer.local_stride, LINE_BYTES as u32);
                    self.cached(issuer, Addresses::Range { start, bytes }, true, &mut traffic.local, completion);
                }
            }
            LoggedAccess::Shared(_) | LoggedAccess::EachLane => unreachable!("it has a way of its own"),
        }
    }

    #[inline(never)]
    fn access_each_lane(
        &mut self,
        issued: &IssuedAccess,
        traffic: &mut InstructionTraffic,
        completion: &mut Completion,
    ) {
        let lane_access = issued.lane_access;
        if !lane_access.global.is_empty() {
            traffic.global.requests += 1;
            self.cached(
                issued,
                Addresses::Each(&lane_access.addresses, lane_access.global, lane_access.width),
                false,
                &mut traffic.global,
                completion,
            );
        }
        let mut local = lane_access.local;
        if !local.is_empty() && issued.resources.moves_local() {
            local = self.moved_from_local(issued, traffic, completion);
        }
        if !local.is_empty() {
            traffic.local.requests += 1;
            self.local(issued, local, &mut traffic.local, completion);
        }
        if !lane_access.shared.is_empty() {
            let access = (&lane_access.offsets, lane_access.shared, lane_access.width);
            if issued.resources.slot_bytes == 0 {
                self.banked(issued, access, Ticks::default(), &mut traffic.shared, completion);
            } else {
                self.block_data(issued, access, traffic, completion);
            }
        }
        if !lane_access.constant.is_empty() {
            let before = self.constants.port;
            let ready = self.constants.read(issued.now, lane_access, &issued.config.constant, &mut traffic.constant);
            completion.service.add(before.free().max(issued.now), self.constants.port.busy() - before.busy());
            completion.ready = completion.ready.max(ready + issued.usage.decode_cycles);
        }
    }

    /// An access to the shared memory array, which takes at least `least`. Returns its last pass.
    fn banked(
        &mut self,
        issued: &IssuedAccess,
        (offsets, lanes, width): BlockAccess,
        least: Ticks,
        counts: &mut Counts,
        completion: &mut Completion,
    ) -> Cycle {
        let kind = match issued.usage.direction {
            Direction::Load => SharedAccess::Load,
            // The lanes on one word go together.
            Direction::Atomic if issued.usage.is_aggregated => SharedAccess::Load,
            Direction::Atomic => SharedAccess::Atomic,
            _ => SharedAccess::Store,
        };
        let mut usage = BankUse::of(issued.config, offsets, lanes, width, kind);
        if issued.usage.is_ideal {
            usage.passes.taken = usage.passes.ideal;
        }
        self.use_banks((issued.usage, issued.now), usage, least, counts, completion)
    }

    #[inline(always)]
    fn use_banks(
        &mut self,
        (usage, now): (&MemoryUse, Cycle),
        BankUse { passes, bytes_used }: BankUse,
        least: Ticks,
        counts: &mut Counts,
        completion: &mut Completion,
    ) -> Cycle {
        let pass = if usage.direction == Direction::Atomic { self.atomic_pass } else { self.pass };
        counts.requests += 1;
        counts.passes += u64::from(passes.taken);
        counts.ideal_passes += u64::from(passes.ideal);
        counts.bytes_moved += u64::from(passes.taken * self.pass_bytes);
        counts.bytes_used += u64::from(bytes_used);
        counts.bytes_needed += u64::from(passes.ideal * self.pass_bytes);
        let duration = (pass * passes.taken).max(self.instruction).max(least);
        self.shared_busy = self.shared_busy + duration;
        let start = self.port.reserve(now, duration);
        completion.service.add(start, duration);
        let last_pass = start + (pass * (passes.taken - 1)).whole_cycles();
        let mut ready = last_pass + self.shared_latency + usage.decode_cycles;
        if usage.jitter_cycles > 0 {
            ready = ready + scramble(start.0) as u32 % (2 * usage.jitter_cycles + 1) - usage.jitter_cycles;
        }
        completion.ready = completion.ready.max(ready);
        if self.replays {
            completion.replay_cycles += (pass * passes.taken.saturating_sub(passes.ideal)).whole_cycles();
        }
        last_pass
    }
}
