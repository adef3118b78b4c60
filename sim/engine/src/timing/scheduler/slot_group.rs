//! Sixteen of a scheduler's warps, as 16-bit keys that one of the host's vectors holds.
//!
//! Every loop goes over all warp slots and writes all, so that it vectorises.

use crate::memory::Cycle;
use crate::timing::plan::OFF_CHIP;
use gpusim_arch::config::Pipe;

pub const SLOTS: usize = 16;
const RANK_BITS: u32 = SLOTS.ilog2();
const YIELDS: u16 = 1 << RANK_BITS;
const TIME_SHIFT: u32 = RANK_BITS + 1;
/// Keys tell this many cycles apart, from their epoch on.
pub const HORIZON: u32 = (u16::MAX >> TIME_SHIFT) as u32;

/// A cycle, above a bit that is clear for the greedy warp, above a place in the group's queue. The least issues first.
#[derive(Clone, Copy, Default)]
pub struct Key(u16);

impl Key {
    #[inline(always)]
    pub fn of(at: Cycle, epoch: Cycle) -> Self {
        Key((at.0.saturating_sub(epoch.0).min(HORIZON.into()) as u16) << TIME_SHIFT)
    }

    /// For a cycle that is not before the epoch.
    #[inline(always)]
    pub fn of_later(at: Cycle, epoch: Cycle) -> Self {
        Key(((at.0 - epoch.0).min(HORIZON.into()) as u16) << TIME_SHIFT)
    }

    #[inline(always)]
    pub fn cycle(self, epoch: Cycle) -> Cycle {
        epoch + u32::from(self.0 >> TIME_SHIFT)
    }

    /// What can be compared between groups.
    pub fn urgency(self) -> u16 {
        self.0 >> RANK_BITS
    }
}

#[repr(C, align(64))]
pub struct SlotGroup {
    /// When the operands and the pipe of each one's next instruction are ready.
    keys: [u16; SLOTS],
    units: [u16; SLOTS],
    /// Each one's place in the queue.
    ranks: [u16; SLOTS],
    /// Each one's block slot.
    blocks: [u16; SLOTS],
    /// The last place of each one's block, whose warps stand together.
    block_ends: [u16; SLOTS],
    /// The warp slot in each place, in [`RANK_BITS`] each.
    queue: u64,
    /// When the operands alone are ready, however far off that is.
    operands_ready: [Cycle; SLOTS],
    /// When each went to the back of the queue, in its scheduler's count.
    pub queued_at: [u64; SLOTS],
}

#[inline(always)]
fn each_slot(value: impl Fn(usize) -> u16) -> [u16; SLOTS] {
    let mut values = [0; SLOTS];
    for (slot, each) in values.iter_mut().enumerate() {
        *each = value(slot);
    }
    values
}

#[inline(always)]
fn all_if(holds: bool) -> u16 {
    u16::from(holds).wrapping_neg()
}

impl SlotGroup {
    pub fn new() -> Self {
        SlotGroup {
            keys: [Key::of(Cycle::NEVER, Cycle(0)).0; SLOTS],
            units: [0; SLOTS],
            ranks: each_slot(|slot| slot as u16),
            blocks: [u16::MAX; SLOTS],
            block_ends: [0; SLOTS],
            queue: 0xfedc_ba98_7654_3210,
            operands_ready: [Cycle::NEVER; SLOTS],
            queued_at: [0; SLOTS],
        }
    }

    #[inline(always)]
    pub fn send_to_back(&mut self, own: usize, queued_at: u64) {
        let (ranks, old, last) = (self.ranks, self.ranks[own], SLOTS as u16 - 1);
        self.ranks = each_slot(|slot| (ranks[slot] - u16::from(ranks[slot] > old)) | last & all_if(ranks[slot] == old));
        let ahead = (1 << (RANK_BITS * u32::from(old))) - 1;
        self.queue = self.queue & ahead | self.queue >> RANK_BITS & !ahead | (own as u64) << (u64::BITS - RANK_BITS);
        self.queued_at[own] = queued_at;
    }

    /// Before a warp that starts goes to the back. Returns whether it has another warp of that block.
    #[inline(always)]
    pub fn set_block(&mut self, own: usize, block: u16) -> bool {
        let (old, ends, last) = (self.ranks[own], self.block_ends, SLOTS as u16 - 1);
        let blocks = each_slot(|slot| if slot == own { block } else { self.blocks[slot] });
        let is_same = each_slot(|slot| all_if(blocks[slot] == block));
        self.block_ends = each_slot(|slot| (ends[slot] - u16::from(ends[slot] > old)) | last & is_same[slot]);
        self.blocks = blocks;
        is_same.into_iter().fold(0, u16::wrapping_sub) > 1
    }

    /// Behind the other warps of its block.
    #[inline(always)]
    pub fn send_to_back_of_block(&mut self, own: usize) {
        let (ranks, old, end) = (self.ranks, self.ranks[own], self.block_ends[own]);
        let moved_up = |rank: u16| rank - u16::from((rank > old) & (rank <= end));
        self.ranks = each_slot(|slot| moved_up(ranks[slot]) + ((end - old) & all_if(ranks[slot] == old)));
        let (from, to) = (RANK_BITS * u32::from(old), RANK_BITS * u32::from(end));
        let moved = (1 << to) - (1 << from);
        let kept = !(moved | (SLOTS as u64 - 1) << to);
        self.queue = self.queue & kept | self.queue >> RANK_BITS & moved | (own as u64) << to;
    }

    /// A warp slot that it does not have changes nothing.
    #[inline(always)]
    pub fn set(&mut self, own: u16, operands_ready: Cycle, key: Key, unit: u8) {
        let (keys, units) = (self.keys, self.units);
        let pick = |slot: usize, new: u16, old: u16| old ^ (old ^ new) & all_if(slot as u16 == own);
        self.keys = each_slot(|slot| pick(slot, key.0, keys[slot]));
        self.units = each_slot(|slot| pick(slot, unit.into(), units[slot]));
        if let Some(ready) = self.operands_ready.get_mut(usize::from(own)) {
            *ready = operands_ready;
        }
    }

    #[inline(always)]
    pub fn occupy(&mut self, unit: u8, until: Key) {
        let (keys, units) = (self.keys, self.units);
        self.keys = each_slot(|slot| keys[slot].max(until.0 & all_if(units[slot] == unit.into())));
    }

    /// The least key and its warp slot. None issues before `free`, nor to the load-store unit while that pushes back.
    #[inline(always)]
    pub fn first(&self, [free, on_chip, off_chip]: [Key; 3], greedy: u16) -> (Key, u16) {
        let keys = each_slot(|slot| {
            let is = |unit: usize| all_if(self.units[slot] == unit as u16);
            let held_until = on_chip.0 & is(Pipe::LoadStore as usize) | off_chip.0 & is(OFF_CHIP);
            self.keys[slot].max(free.0).max(held_until) | YIELDS & all_if(slot as u16 != greedy) | self.ranks[slot]
        });
        let least = keys.into_iter().fold(u16::MAX, u16::min);
        (Key(least), (self.queue >> (RANK_BITS * (u32::from(least) % SLOTS as u32))) as u16 % SLOTS as u16)
    }

    /// When each is ready, given when its unit is free.
    #[inline(always)]
    pub fn ready(&self, unit_free: impl Fn(usize) -> Cycle) -> impl Iterator<Item = Cycle> {
        self.operands_ready.iter().zip(self.units).map(move |(&ready, unit)| ready.max(unit_free(unit.into())))
    }

    pub fn count_from(&mut self, epoch: Cycle, unit_free: impl Fn(usize) -> Cycle) {
        let mut keys = [0; SLOTS];
        keys.iter_mut().zip(self.ready(unit_free)).for_each(|(key, ready)| *key = Key::of(ready, epoch).0);
        self.keys = keys;
    }
}
