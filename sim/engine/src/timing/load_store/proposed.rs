//! The paths that proposed features add to the unit: block memory, its cache, and what leaves local memory.

use super::{Addresses, BlockAccess, Completion, IssuedAccess, Issuer, LoadStoreUnit};
use crate::exec::{Lanes, WARP_SIZE};
use crate::memory::Ticks;
use crate::resources::ROW_BYTES;
use crate::timing::POOL_START;
use crate::timing::first_level::Reader;
use crate::timing::plan::Direction;
use crate::timing::tally::{Counts, InstructionTraffic};
use gpusim_arch::config::{Coalescing, StorePolicy};
use gpusim_arch::rules::{coalesce, distinct_addresses};

impl IssuedAccess<'_> {
    /// Of offsets in the block's data. Those of idle lanes may be anything.
    fn dram_addresses(&self, offsets: &[u32; WARP_SIZE]) -> [u64; WARP_SIZE] {
        let slot = self.warp.block as u32 * self.config.sms + self.sm;
        let start = POOL_START + u64::from(slot) * self.resources.slot_bytes - self.resources.backed_from;
        offsets.map(|offset| start + u64::from(offset))
    }
}

impl LoadStoreUnit {
    /// An access to a block's shared memory, its block memory, or both.
    pub(super) fn block_data(
        &mut self,
        issued: &IssuedAccess,
        (offsets, lanes, width): BlockAccess,
        traffic: &mut InstructionTraffic,
        completion: &mut Completion,
    ) {
        let in_block = lanes & Lanes::matching(|lane| u64::from(offsets[lane]) >= issued.resources.block_start);
        if in_block != lanes {
            self.shared(issued, (offsets, lanes - in_block, width), &mut traffic.shared, completion);
        }
        if !in_block.is_empty() {
            self.block(issued, (offsets, in_block, width), &mut traffic.block, completion);
        }
    }

    fn shared(&mut self, issued: &IssuedAccess, access: BlockAccess, counts: &mut Counts, completion: &mut Completion) {
        match issued.config.block_cache() {
            Some(cache) => self.through_block_cache(issued, access, cache.tag_cycles, counts, completion),
            None => _ = self.banked(issued, access, Ticks::default(), counts, completion),
        }
    }

    fn block(
        &mut self,
        issued: &IssuedAccess,
        access @ (offsets, lanes, width): BlockAccess,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        if self.block_cache.is_some() {
            return self.shared(issued, access, counts, completion);
        }
        counts.requests += 1;
        // Hardware that knows that only this SM reaches it can cache it as it does local memory.
        let is_private = !issued.config.emulates_block_memory();
        self.cached(
            issued,
            Addresses::Each(&issued.dram_addresses(offsets), lanes, width),
            is_private,
            counts,
            completion,
        );
    }

    /// The banks work as ever, but each line's tag is looked up, one after another.
    fn through_block_cache(
        &mut self,
        issued: &IssuedAccess,
        access @ (offsets, lanes, width): BlockAccess,
        tag_cycles: u32,
        counts: &mut Counts,
        completion: &mut Completion,
    ) {
        let Issuer { config, usage, waiter, .. } = issued.issuer;
        coalesce(Coalescing::Sectors, &issued.dram_addresses(offsets), lanes.0, width, true, &mut self.pieces);
        let lines = self.pieces.len() as u32;
        let at = self.banked(issued, access, self.line * lines, counts, completion);
        let latency = config.shared.latency_cycles + tag_cycles + usage.decode_cycles;
        completion.ready = completion.ready.max(at + latency).max(self.port.free());
        let Some(cache) = &mut self.block_cache else { return };
        for &piece in &self.pieces {
            if matches!(usage.direction, Direction::Load | Direction::Atomic) {
                let reader = Reader { waiter, latency, own_pass: Ticks::default(), is_streaming: false };
                completion.replies += cache.read(at, piece, reader, &mut self.link, counts);
            }
            if usage.direction != Direction::Load {
                cache.write(at, piece, StorePolicy::WriteBack, &mut self.link);
            }
        }
    }

    /// Serves the lanes whose local addresses are elsewhere, and returns the others.
    pub(super) fn moved_from_local(
        &mut self,
        issued: &IssuedAccess,
        traffic: &mut InstructionTraffic,
        completion: &mut Completion,
    ) -> Lanes {
        let IssuedAccess { lane_access, resources, warp, .. } = *issued;
        // Only spill code reaches a slot, and all its lanes reach the same one.
        if let Some(&Some(start)) =
            resources.shared_spills.get(lane_access.offsets[lane_access.local.first()] as usize / 4)
        {
            let row = start + warp.rank as u32 * ROW_BYTES as u32;
            let offsets = std::array::from_fn(|lane| row + 4 * lane as u32);
            self.shared(issued, (&offsets, lane_access.local, 4), &mut traffic.shared, completion);
            return Lanes::NONE;
        }
        let within = |range: &std::ops::Range<u64>| {
            lane_access.local & Lanes::matching(|lane| range.contains(&lane_access.offsets[lane].into()))
        };
        let in_registers = resources.in_registers.iter().fold(Lanes::NONE, |lanes, range| lanes | within(range));
        if !in_registers.is_empty() {
            register_file(issued, in_registers, &mut traffic.register_file, completion);
        }
        let Some(stack) = &resources.stack else { return lane_access.local - in_registers };
        let in_stack = within(&(stack.local_start.into()..stack.local_end()));
        if !in_stack.is_empty() {
            let requests = traffic.block.requests;
            let frames = lane_access
                .offsets
                .map(|offset| warp.flow.frames().filter(|&frame| frame <= offset).count() as u64 - 1);
            for word in 0..lane_access.width.div_ceil(4) {
                let offset = |lane: usize| {
                    resources.block_start
                        + stack.address(warp.rank, frames[lane], lane_access.offsets[lane] + 4 * word, lane)
                };
                let offsets = std::array::from_fn(|lane| if in_stack.has(lane) { offset(lane) as u32 } else { 0 });
                self.block(issued, (&offsets, in_stack, lane_access.width.min(4)), &mut traffic.block, completion);
            }
            traffic.block.requests = requests + 1;
        }
        lane_access.local - in_registers - in_stack
    }
}

/// A register is read or written for the whole warp at once, so the instruction is issued for each one that it names.
fn register_file(
    IssuedAccess { issuer: Issuer { config, now, .. }, lane_access, .. }: &IssuedAccess,
    lanes: Lanes,
    counts: &mut Counts,
    completion: &mut Completion,
) {
    let passes =
        distinct_addresses(&lane_access.offsets.map(|offset| offset / 4), lanes.0) * lane_access.width.div_ceil(4);
    counts.requests += 1;
    counts.passes += u64::from(passes);
    counts.bytes_moved += u64::from(passes) * ROW_BYTES;
    counts.bytes_used += u64::from(lanes.count() * lane_access.width);
    let replays = (passes - 1) * config.issue.interval_cycles;
    let indexing = config.proposals.addressable_registers.as_ref().map_or(0, |stage| stage.latency_cycles);
    completion.replay_cycles += replays;
    completion.ready = completion.ready.max(*now + replays + indexing + config.operations.copy.latency_cycles);
}
