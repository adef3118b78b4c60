//! An SM's load-store unit: from the addresses that an instruction touched to passes, transactions and requests.

mod ideal;
mod proposed;

use super::bank_use::BankUse;
use super::constants::Constants;
use super::first_level::{FirstLevel, Reader};
use super::link::{CacheKind, Fill, Link, Waiter};
use super::log::Footprint;
use super::plan::{Direction, MemoryUse};
use super::steps::{atomic_steps, banked_steps, count};
use super::tally::{Counts, InstructionTraffic};
use crate::config::{Coalescing, Config, Replacement, StorePolicy};
use crate::exec::{Lanes, Touch, WARP_SIZE, Warp};
use crate::ir::CacheHint;
use crate::memory::{Cycle, LINE_BYTES, Port, RequestKind, Ticks};
use crate::residence::Residence;
use crate::rules::{Counting, Piece, SharedAccess, coalesce, split_range};
use crate::vectorized;

const TEXTURE_CACHE_WAYS: u32 = 8;

/// One instruction of one warp, on its way through the unit.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    pub config: &'a Config,
    pub usage: MemoryUse,
    pub touch: &'a Touch,
    pub now: Cycle,
    /// Who waits for its data, if anything does.
    pub waiter: Option<Waiter>,
    /// Where the warp's local memory starts in DRAM.
    pub local_base: u64,
    /// From one word of it to the next.
    pub local_stride: u64,
    pub residence: &'a Residence,
    pub warp: &'a Warp,
    pub sm: u32,
}

impl Passage<'_> {
    #[inline(always)]
    fn store_policy(&self, is_local: bool) -> Option<StorePolicy> {
        self.config.l1.as_ref().map(|l1| if is_local { l1.local_stores } else { l1.global_stores })
    }

    #[inline(always)]
    fn uses_cache(&self, is_local: bool) -> bool {
        match (self.usage.direction, self.usage.cache) {
            (Direction::Store, _) => self.store_policy(is_local) == Some(StorePolicy::WriteBack),
            (Direction::Atomic, _) | (_, CacheHint::L2Only) => false,
            _ if self.touch.is_ordered && !is_local => false,
            (Direction::Texture, _) | (_, CacheHint::AllLevels | CacheHint::ReadOnly) => true,
            _ => is_local || self.config.l1.as_ref().is_some_and(|l1| l1.caches_global_loads),
        }
    }
}

/// When an instruction's data can be used: no sooner than `ready`, and after so many replies.
#[derive(Default)]
pub struct Completion {
    pub ready: Cycle,
    pub replies: u32,
    /// For how much longer it holds its scheduler, being issued again.
    pub replay_cycles: u32,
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
    pub texture_port: Port,
    pub link: Link,
    l1: Option<FirstLevel>,
    texture_cache: Option<FirstLevel>,
    block_cache: Option<FirstLevel>,
    coalescing: Coalescing,
    coalescing_cycles: u32,

    instruction: Ticks,
    cached_instruction: Ticks,
    line: Ticks,
    pass: Ticks,
    atomic_pass: Ticks,
    fill: Ticks,
    pieces: Vec<Piece>,
}

impl LoadStoreUnit {
    pub fn new(config: &Config, carveout_bytes: u32) -> Self {
        let texture_cache =
            |bytes| FirstLevel::new(bytes, TEXTURE_CACHE_WAYS, Replacement::LeastRecentlyUsed, CacheKind::Texture);
        LoadStoreUnit {
            port: Port::default(),
            shared_busy: Ticks::default(),
            constants: Constants::new(&config.constant),
            texture_port: Port::default(),
            link: Link::new(config),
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

            instruction: Ticks::of_cycles(config.load_store.instruction_cycles),
            cached_instruction: Ticks::of_cycles(
                config.load_store.cached_instruction_cycles.unwrap_or(config.load_store.instruction_cycles),
            ),
            line: Ticks::of_cycles(config.load_store.line_cycles),
            pass: Ticks::of_cycles(config.shared.pass_cycles),
            atomic_pass: Ticks::of_cycles(config.shared.atomic_pass_cycles),
            fill: Ticks::of_cycles(config.l1.as_ref().map_or(0.0, |l1| l1.fill_cycles)),
            pieces: Vec::new(),
        }
    }

    /// An instruction that goes through the unit without touching memory, such as a shuffle. Returns its start.
    pub fn pass_through(&mut self, now: Cycle, passes: u32) -> Cycle {
        self.port.reserve(now, self.instruction * passes)
    }

    pub fn fence(&mut self, now: Cycle, waiter: Waiter) {
        let ticket = self.link.ask(
            now.max(self.port.free()),
            Piece { line: 0, sectors: 0, touched: 0 },
            RequestKind::Fence,
            None,
            0,
        );
        self.link.wait_for(ticket, waiter);
    }

    #[inline(always)]
    pub fn prefetch(&self, address: u64) {
        self.l1.iter().for_each(|l1| l1.prefetch(address / LINE_BYTES));
    }

    pub fn acquire(&mut self, config: &Config) {
        if let Some(l1) = self.l1.as_mut().filter(|_| config.l1.as_ref().is_some_and(|l1| l1.flushed_by_acquire)) {
            l1.drop_global_lines();
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, at: Cycle, fill: Fill) {
        match fill.cache {
            CacheKind::L1 => _ = self.port.reserve(at, self.fill),
            CacheKind::Block => _ = self.port.reserve(at, self.pass),
            CacheKind::Texture => {}
        }
    }

    #[inline(always)]
    pub fn access(&mut self, passage: &Passage, footprint: Footprint, traffic: &mut InstructionTraffic) -> Completion {
        let mut completion = Completion { ready: passage.now + 1, ..Completion::default() };
        match footprint {
            Footprint::Shared(usage) => {
                _ = self.use_banks(passage, usage, Ticks::default(), &mut traffic.shared, &mut completion)
            }
            Footprint::Range { start, bytes } => {
                traffic.global.requests += 1;
                self.cached(passage, Addresses::Range { start, bytes }, false, &mut traffic.global, &mut completion);
            }
            Footprint::LocalRows { first, count } => {
                traffic.local.requests += 1;
                for word in first..first + count {
                    let (start, bytes) =
                        (passage.local_base + u64::from(word) * passage.local_stride, LINE_BYTES as u32);
                    self.cached(passage, Addresses::Range { start, bytes }, true, &mut traffic.local, &mut completion);
                }
            }
            Footprint::EachLane => return self.access_each_lane(passage, traffic, completion),
        }
        completion
    }

    #[inline(never)]
    fn access_each_lane(
        &mut self,
        passage: &Passage,
        traffic: &mut InstructionTraffic,
        mut completion: Completion,
    ) -> Completion {
        let touch = passage.touch;
        if !touch.global.is_empty() {
            traffic.global.requests += 1;
            self.cached(
                passage,
                Addresses::Each(&touch.addresses, touch.global, touch.width),
                false,
                &mut traffic.global,
                &mut completion,
            );
        }
        let mut local = touch.local;
        if !local.is_empty() && passage.residence.moves_local() {
            local = self.moved_from_local(passage, traffic, &mut completion);
        }
        if !local.is_empty() {
            traffic.local.requests += 1;
            self.local(passage, local, &mut traffic.local, &mut completion);
        }
        if !touch.shared.is_empty() {
            let access = (&touch.offsets, touch.shared, touch.width);
            if passage.residence.slot_bytes == 0 {
                self.banked(passage, access, Ticks::default(), &mut traffic.shared, &mut completion);
            } else {
                self.block_data(passage, access, traffic, &mut completion);
            }
        }
        if !touch.constant.is_empty() {
            let ready = self.constants.read(passage.now, touch, &passage.config.constant, &mut traffic.constant);
            completion.ready = completion.ready.max(ready + passage.usage.decode_cycles);
        }
        completion
    }

    /// An access to the shared memory array, which takes at least `least`. Returns its last pass.
    fn banked(
        &mut self,
        passage: &Passage,
        (offsets, lanes, width): BlockAccess,
        least: Ticks,
        counts: &mut Counts,
        completion: &mut Completion,
    ) -> Cycle {
        let kind = match passage.usage.direction {
            Direction::Load => SharedAccess::Load,
            Direction::Atomic => SharedAccess::Atomic,
            _ => SharedAccess::Store,
        };
        let lanes = if passage.usage.is_aggregated { Lanes::only(lanes.first()) } else { lanes };
        let mut usage = BankUse::of(passage.config, offsets, lanes, width, kind);
        if passage.usage.is_ideal {
            usage.passes.taken = usage.passes.ideal;
        }
        self.use_banks(passage, usage, least, counts, completion)
    }

    #[inline(always)]
    fn use_banks(
        &mut self,
        Passage { config, usage, now, .. }: &Passage,
        BankUse { passes, bytes_used }: BankUse,
        least: Ticks,
        counts: &mut Counts,
        completion: &mut Completion,
    ) -> Cycle {
        let shared = &config.shared;
        let pass = if usage.direction == Direction::Atomic { self.atomic_pass } else { self.pass };
        counts.requests += 1;
        counts.passes += u64::from(passes.taken);
        counts.ideal_passes += u64::from(passes.ideal);
        counts.bytes_moved += u64::from(passes.taken * shared.banks * shared.bank_rule.bank_bytes());
        counts.bytes_used += u64::from(bytes_used);
        let duration = (pass * passes.taken).max(self.instruction).max(least);
        self.shared_busy = self.shared_busy + duration;
        let last_pass = self.port.reserve(*now, duration) + (pass * (passes.taken - 1)).whole_cycles();
        completion.ready = completion.ready.max(last_pass + shared.latency_cycles + usage.decode_cycles);
        if shared.replays {
            completion.replay_cycles += (pass * passes.taken.saturating_sub(passes.ideal)).whole_cycles();
        }
        last_pass
    }

    /// Local memory is interleaved by words: one offset of all 32 lanes is one line, and the next warp has the next.
    fn local(&mut self, passage: &Passage, lanes: Lanes, counts: &mut Counts, completion: &mut Completion) {
        let touch = passage.touch;

        for word in 0..touch.width.div_ceil(4) {
            let mut addresses = [0; WARP_SIZE];
            for ((address, &offset), lane) in addresses.iter_mut().zip(&touch.offsets).zip(0..) {
                *address = passage.local_base
                    + u64::from(offset / 4 + word) * passage.local_stride
                    + 4 * lane
                    + u64::from(offset % 4);
            }
            self.cached(passage, Addresses::Each(&addresses, lanes, touch.width.min(4)), true, counts, completion);
        }
    }

    /// An access to DRAM's addresses, through whatever caches it may use.
    #[inline(always)]
    fn cached(
        &mut self,
        passage: &Passage,
        addresses: Addresses,
        is_local: bool,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        match addresses {
            Addresses::Range { start, bytes } if start % LINE_BYTES + u64::from(bytes) <= LINE_BYTES => {
                within_one_line(self, passage, (start, bytes), is_local, counts, completion)
            }
            _ => across_lines(self, passage, addresses, is_local, counts, completion),
        }
    }

    #[inline(always)]
    fn through_caches(
        &mut self,
        passage: &Passage,
        (pieces, counting): (&[Piece], Counting),
        addresses: Addresses,
        is_local: bool,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        let Passage { config, usage, now, waiter, .. } = *passage;
        let is_texture = usage.direction == Direction::Texture;
        let (policy, uses_cache) = (passage.store_policy(is_local), passage.uses_cache(is_local));
        if let (Some(l1), [_, _, ..]) = (&self.l1, pieces) {
            pieces.iter().for_each(|piece| l1.prefetch(piece.line));
        }
        count(pieces, counting, counts);

        let lines = match config.l1.as_ref().and_then(|l1| l1.tag_banks) {
            Some(tag_banks) => banked_steps(pieces, tag_banks),
            None => pieces.len() as u32,
        };
        let (start, latency) = if is_texture {
            (
                self.texture_port.reserve(now, Ticks::of_cycles(config.texture.fetch_cycles).max(self.line * lines)),
                config.texture.latency_cycles,
            )
        } else {
            (
                self.port.reserve(now, self.cached_instruction.max(self.line * lines)),
                config.l1.as_ref().map_or(0, |l1| l1.latency_cycles) + self.coalescing_cycles + usage.decode_cycles,
            )
        };
        completion.ready = completion.ready.max(start + (self.line * (lines - 1)).whole_cycles() + latency);

        let mut cache =
            if is_texture && self.texture_cache.is_some() { &mut self.texture_cache } else { &mut self.l1 }.as_mut();
        let reader = Reader { waiter, latency, is_streaming: usage.cache == CacheHint::Streaming };
        for (&piece, place) in pieces.iter().zip(0..) {
            let at = start + (self.line * place.min(lines - 1)).whole_cycles();
            let kind = match (usage.direction, &mut cache, policy) {
                (Direction::Store, Some(l1), Some(policy)) => {
                    l1.write(
                        at,
                        piece,
                        if usage.cache == CacheHint::L2Only && !is_local { StorePolicy::Invalidate } else { policy },
                        is_local,
                        &mut self.link,
                    );
                    continue;
                }
                (Direction::Store, ..) => {
                    self.link.store(at, piece, is_local);
                    continue;
                }
                (Direction::Atomic, ..) => {
                    cache.iter_mut().for_each(|l1| l1.drop_line(piece.line));
                    RequestKind::Atomic {
                        steps: match addresses {
                            Addresses::Each(addresses, lanes, width) if !usage.is_aggregated => {
                                atomic_steps(piece, addresses, lanes, width)
                            }
                            _ => 1,
                        },
                    }
                }
                (_, Some(cache), _) if uses_cache => {
                    completion.replies += cache.read(at, piece, reader, &mut self.link, counts);
                    continue;
                }
                _ => RequestKind::Read,
            };
            match waiter {
                Some(waiter) => {
                    let ticket = self.link.ask(at, piece, kind, None, latency);
                    self.link.wait_for(ticket, waiter);
                    completion.replies += 1;
                }
                None => self.link.post(at, piece, kind),
            }
        }
    }
}

vectorized! {
    /// By far the commonest, and compiled with no loops.
    fn within_one_line(unit: &mut LoadStoreUnit, passage: &Passage, range: (u64, u32), is_local: bool, counts: &mut Counts, completion: &mut Completion) {
        let (start, bytes) = range;
        let pieces = (&[Piece::covering(start, bytes)][..], Counting::PerSector);
        unit.through_caches(passage, pieces, Addresses::Range { start, bytes }, is_local, counts, completion);
    }
}

vectorized! {
    fn across_lines(unit: &mut LoadStoreUnit, passage: &Passage, addresses: Addresses, is_local: bool, counts: &mut Counts, completion: &mut Completion) {
        let mut pieces = std::mem::take(&mut unit.pieces);
        let counting = match addresses {
            Addresses::Range { start, bytes } => {
                pieces.clear();
                split_range(start, bytes, &mut pieces);
                Counting::PerSector
            }
            Addresses::Each(addresses, lanes, width) => {
                let (rule, through_l1) = unit.rule_for(passage, is_local);
                coalesce(rule, addresses, lanes.0, width, through_l1, &mut pieces)
            }
        };
        unit.through_caches(passage, (&pieces, counting), addresses, is_local, counts, completion);
        unit.pieces = pieces;
    }
}
