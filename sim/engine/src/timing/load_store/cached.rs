//! Accesses to DRAM's addresses: coalescing, the SM's caches, and requests over its link.

use super::{Addresses, Completion, IssuedAccess, Issuer, LoadStoreUnit};
use crate::exec::{Lanes, WARP_SIZE};
use crate::memory::{LINE_BYTES, RequestKind, Ticks};
use crate::timing::first_level::Reader;
use crate::timing::plan::{Direction, MemoryUse};
use crate::timing::steps::{Steps, atomic_steps, banked_steps, count, count_repeats, wide_passes};
use crate::timing::tally::Counts;
use gpusim_arch::config::{Config, StorePolicy};
use gpusim_arch::rules::{Counting, Piece, coalesce, split_range};
use gpusim_ir::CacheHint;
use gpusim_ir::vectorized;

impl MemoryUse {
    #[inline(always)]
    pub fn uses_cache(&self, config: &Config, is_local: bool, is_ordered: bool) -> bool {
        match (self.direction, self.cache) {
            (Direction::Store, _) => store_policy(config, is_local) == Some(StorePolicy::WriteBack),
            (Direction::Atomic, _) | (_, CacheHint::L2Only) => false,
            _ if is_ordered && !is_local => false,
            (Direction::Texture, _) | (_, CacheHint::AllLevels | CacheHint::ReadOnly) => true,
            _ => is_local || config.l1.as_ref().is_some_and(|l1| l1.caches_global_loads),
        }
    }
}

#[inline(always)]
fn store_policy(config: &Config, is_local: bool) -> Option<StorePolicy> {
    config.l1.as_ref().map(|l1| if is_local { l1.local_stores } else { l1.global_stores })
}

impl Issuer<'_> {
    #[inline(always)]
    pub(super) fn uses_cache(&self, is_local: bool) -> bool {
        self.usage.uses_cache(self.config, is_local, self.is_ordered)
    }
}

impl LoadStoreUnit {
    /// Local memory is interleaved by words: one offset of all 32 lanes is one line, and the next warp has the next.
    pub(super) fn local(
        &mut self,
        issued: &IssuedAccess,
        lanes: Lanes,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        let lane_access = issued.lane_access;

        for word in 0..lane_access.width.div_ceil(4) {
            let mut addresses = [0; WARP_SIZE];
            for ((address, &offset), lane) in addresses.iter_mut().zip(&lane_access.offsets).zip(0..) {
                *address = issued.local_base
                    + u64::from(offset / 4 + word) * issued.local_stride
                    + 4 * lane
                    + u64::from(offset % 4);
            }
            self.cached(issued, Addresses::Each(&addresses, lanes, lane_access.width.min(4)), true, counts, completion);
        }
    }

    /// An access to DRAM's addresses, through whatever caches it may use.
    #[inline(always)]
    pub(super) fn cached(
        &mut self,
        issued: &Issuer,
        addresses: Addresses,
        is_local: bool,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        match addresses {
            Addresses::Range { start, bytes } if start % LINE_BYTES + u64::from(bytes) <= LINE_BYTES => {
                within_one_line(self, issued, (start, bytes), is_local, counts, completion)
            }
            _ => across_lines(self, issued, addresses, is_local, counts, completion),
        }
    }

    #[inline(always)]
    fn through_caches(
        &mut self,
        issued: &Issuer,
        (pieces, counting): (&[Piece], Counting),
        addresses: Addresses,
        is_local: bool,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        let Issuer { config, usage, now, waiter, .. } = *issued;
        let is_texture = usage.direction == Direction::Texture;
        let (policy, uses_cache) = (store_policy(config, is_local), issued.uses_cache(is_local));
        if let (Some(l1), [_, _, ..]) = (&self.l1, pieces) {
            pieces.iter().for_each(|piece| l1.prefetch(piece.line));
        }
        count(pieces, counting, counts);

        let steps @ Steps { lookups, passes } = match (config.l1.as_ref().and_then(|l1| l1.tag_banks), addresses) {
            // The data of such a copy passes only through shared memory's banks, which are asked apart.
            (Some(_), _) if usage.direction == Direction::Copy && !uses_cache => Steps { lookups: 0, passes: 0 },
            (Some(tag_banks), Addresses::Each(addresses, lanes, width @ 5..)) if usage.direction == Direction::Load => {
                let steps = banked_steps(pieces, tag_banks);
                Steps { passes: steps.passes.max(wide_passes(config, addresses, lanes, width)), ..steps }
            }
            (Some(tag_banks), _) => banked_steps(pieces, tag_banks),
            (None, _) => Steps { lookups: 0, passes: pieces.len() as u32 },
        };
        let last_line = steps.longest().saturating_sub(1);
        let (start, latency) = if is_texture {
            let duration = Ticks::of_cycles(config.texture.fetch_cycles).max(self.line * steps.longest());
            let start = self.texture_port.reserve(now, duration);
            completion.service.add(start, Ticks::default());
            (start, config.texture.latency_cycles)
        } else {
            let duration = (self.cached_instruction * passes.min(1)).max(self.line * passes);
            let start = self.port.reserve(now, duration).max(self.tag_port.reserve(now, self.line * lookups));
            completion.service.add(start, duration);
            (start, config.l1.as_ref().map_or(0, |l1| l1.latency_cycles) + self.coalescing_cycles + usage.decode_cycles)
        };
        completion.ready = completion.ready.max(start + (self.line * last_line).whole_cycles() + latency);

        let mut cache =
            if is_texture && self.texture_cache.is_some() { &mut self.texture_cache } else { &mut self.l1 }.as_mut();
        let lines = pieces.len() as u32;
        let own_pass = if lines > passes.max(1) { self.line * (lines - passes) / lines } else { Ticks::default() };
        let reader = Reader { waiter, latency, own_pass, is_streaming: usage.cache == CacheHint::Streaming };
        let first_store = (usage.direction == Direction::Store).then(|| self.link.begin_stores(issued.warp_slot));
        for (&piece, place) in pieces.iter().zip(0..) {
            let at = start + (self.line * place.min(last_line)).whole_cycles();
            let kind = match (usage.direction, &mut cache, policy) {
                (Direction::Store, Some(l1), Some(policy)) => {
                    l1.write(
                        at,
                        piece,
                        if usage.cache == CacheHint::L2Only && !is_local { StorePolicy::Invalidate } else { policy },
                        &mut self.link,
                    );
                    continue;
                }
                (Direction::Store, ..) => {
                    self.link.store(at, piece);
                    continue;
                }
                (Direction::Atomic, ..) => {
                    cache.iter_mut().for_each(|l1| l1.drop_line(piece.line));
                    let steps = match addresses {
                        Addresses::Each(addresses, lanes, width) if !usage.is_aggregated => {
                            atomic_steps(piece, addresses, lanes, width)
                        }
                        _ => 1,
                    };
                    count_repeats(piece, steps, counting, counts);
                    RequestKind::Atomic { steps, is_float: usage.is_float }
                }
                (_, Some(cache), _) if uses_cache => {
                    completion.replies += cache.read(at, piece, reader, &mut self.link, counts);
                    continue;
                }
                _ => RequestKind::Read,
            };
            match waiter {
                Some(waiter) => {
                    let mshr_id = self.link.ask(at, piece, kind, None, latency);
                    self.link.wait_for(mshr_id, waiter);
                    completion.replies += 1;
                }
                None => self.link.post(at, piece, kind),
            }
        }
        if let Some(first) = first_store {
            self.link.end_stores(issued.warp_slot, first);
        }
    }
}

vectorized! {
    /// By far the commonest, and compiled with no loops.
    fn within_one_line(unit: &mut LoadStoreUnit, issued: &Issuer, range: (u64, u32), is_local: bool, counts: &mut Counts, completion: &mut Completion) {
        let (start, bytes) = range;
        let pieces = (&[Piece::covering(start, bytes)][..], Counting::PerSector);
        unit.through_caches(issued, pieces, Addresses::Range { start, bytes }, is_local, counts, completion);
    }
}

vectorized! {
    fn across_lines(unit: &mut LoadStoreUnit, issued: &Issuer, addresses: Addresses, is_local: bool, counts: &mut Counts, completion: &mut Completion) {
        let mut pieces = std::mem::take(&mut unit.pieces);
        let counting = match addresses {
            Addresses::Range { start, bytes } => {
                pieces.clear();
                split_range(start, bytes, &mut pieces);
                Counting::PerSector
            }
            Addresses::Each(addresses, lanes, width) => {
                let (rule, through_l1) = unit.rule_for(issued, is_local);
                coalesce(rule, addresses, lanes.0, width, through_l1, &mut pieces)
            }
        };
        unit.through_caches(issued, (&pieces, counting), addresses, is_local, counts, completion);
        unit.pieces = pieces;
    }
}
