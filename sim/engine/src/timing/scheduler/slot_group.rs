//! Sixteen of a scheduler's warps, as 16-bit keys that one of the host's vectors holds.
//!
//! Every loop goes over all warp slots and writes all, so that it vectorises.

use super::pipes::{MEMORY_PLACES, PLACES, Pipes, Selector};
use crate::memory::Cycle;

pub const SLOTS: usize = 16;
const SLOT_NUMBERS: [u16; SLOTS] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// For each warp slot, a mask of it alone.
static ONLY_SLOT: [[u16; SLOTS]; SLOTS] = {
    let (mut masks, mut slot) = ([[0; SLOTS]; SLOTS], 0);
    while slot < SLOTS {
        masks[slot][slot] = u16::MAX;
        slot += 1;
    }
    masks
};
const RANK_BITS: u32 = SLOTS.ilog2();
const YIELDS: u16 = 1 << RANK_BITS;
const TIME_SHIFT: u32 = RANK_BITS + 1;
/// Keys tell this many cycles apart, from their epoch on.
pub const HORIZON: u32 = (u16::MAX >> TIME_SHIFT) as u32;

/// A cycle, above a bit that is clear for the greedy warp, above a place in the group's queue. The least issues first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(u16);

impl Key {
    #[inline(always)]
    pub fn of(at: Cycle, epoch: Cycle) -> Self {
        Key((at.0.saturating_sub(epoch.0).min(HORIZON.into()) as u16) << TIME_SHIFT)
    }

    /// For a cycle that is not before the epoch.
    #[cfg(target_arch = "x86_64")]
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

/// When the load-store unit stops pushing back: the key for the way off the SM, below that for what stays in it.
#[derive(Clone, Copy, Default)]
pub struct MemoryKeys(u32);

impl MemoryKeys {
    #[inline(always)]
    pub fn new(on_chip: Key, off_chip: Key) -> Self {
        MemoryKeys(u32::from(on_chip.0) << u16::BITS | u32::from(off_chip.0))
    }
}

/// What holds back a scheduler's warps besides their operands.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub free: Key,
    pub pipes: &'a Pipes,
    pub memory: MemoryKeys,
}

#[repr(C, align(64))]
pub struct SlotGroup {
    /// When the operands of each one's next instruction are ready.
    keys: [u16; SLOTS],
    selectors: [u16; SLOTS],
    /// Each one's place in the queue.
    ranks: [u16; SLOTS],
    /// The last place of each one's block, whose warps stand together.
    block_ends: [u16; SLOTS],
    /// What the keys tell, however far off that is.
    operands_ready: [Cycle; SLOTS],
    /// When each went to the back of the queue, in its scheduler's count.
    pub queued_at: [u64; SLOTS],
    /// Each one's block slot.
    blocks: [u16; SLOTS],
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
            selectors: [Selector::NO_UNIT.0; SLOTS],
            ranks: SLOT_NUMBERS,
            blocks: [u16::MAX; SLOTS],
            block_ends: [0; SLOTS],
            operands_ready: [Cycle::NEVER; SLOTS],
            queued_at: [0; SLOTS],
        }
    }

    #[inline(always)]
    pub fn send_to_back(&mut self, own: usize, queued_at: u64) {
        let (ranks, old, last) = (self.ranks, self.ranks[own], SLOTS as u16 - 1);
        self.ranks = each_slot(|slot| (ranks[slot] - u16::from(ranks[slot] > old)) | last & all_if(ranks[slot] == old));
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
        let (ranks, old, end, is_own) = (self.ranks, self.ranks[own], self.block_ends[own], &ONLY_SLOT[own]);
        let moved_up = |rank: u16| rank.wrapping_add(all_if(rank.wrapping_sub(old) <= end.wrapping_sub(old)));
        self.ranks = each_slot(|slot| moved_up(ranks[slot]) & !is_own[slot] | end & is_own[slot]);
    }

    #[inline(always)]
    pub fn set(&mut self, own: u16, operands_ready: Cycle, key: Key, selector: Selector) {
        let (keys, selectors, is_own) = (self.keys, self.selectors, &ONLY_SLOT[usize::from(own) % SLOTS]);
        self.keys = each_slot(|slot| keys[slot] & !is_own[slot] | key.0 & is_own[slot]);
        self.selectors = each_slot(|slot| selectors[slot] & !is_own[slot] | selector.0 & is_own[slot]);
        self.operands_ready[usize::from(own) % SLOTS] = operands_ready;
    }

    /// The least key and its warp slot.
    pub fn first(&self, Limits { free, pipes, memory }: Limits, greedy: u16) -> (Key, u16) {
        let mut units = pipes.0.map(|free| (free.clamp(0, HORIZON as i32) as u16) << TIME_SHIFT);
        for (place, key) in MEMORY_PLACES.into_iter().zip([memory.0 >> u16::BITS, memory.0]) {
            units[place] = units[place].max(key as u16);
        }
        let key = |slot: usize| {
            let ready = self.keys[slot].max(free.0).max(Selector(self.selectors[slot]).pick(&units));
            ready | YIELDS & all_if(SLOT_NUMBERS[slot] != greedy) | self.ranks[slot]
        };
        let least = (0..SLOTS).map(|slot| u32::from(key(slot)) << u16::BITS | slot as u32).fold(u32::MAX, u32::min);
        (Key((least >> u16::BITS) as u16), least as u16)
    }

    /// The same as [`SlotGroup::first`], with a look-up and a search for which the compiler finds no instructions.
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "a measured gain, on the path of every issue")]
    #[inline(always)]
    pub fn first_by_avx2(&self, Limits { free, pipes, memory }: Limits, greedy: u16, _: Avx2) -> (Key, u16) {
        use bytemuck::cast;
        use std::arch::x86_64::*;
        const _: () = assert!(MEMORY_PLACES[0] == 7 && MEMORY_PLACES[1] == 6);
        // SAFETY: there is an `Avx2` only on a host that has those instructions. None of them touches memory.
        let [low, high] = unsafe {
            let narrow = _mm256_packus_epi32(cast(pipes.0), cast(pipes.0));
            let in_both_halves = _mm256_permute4x64_epi64::<0b1000_1000>(narrow);
            let within_horizon = _mm256_min_epu16(in_both_halves, _mm256_set1_epi16(HORIZON as i16));
            let memory = _mm256_bslli_epi128::<12>(_mm256_set1_epi32(memory.0 as i32));
            let units = _mm256_max_epu16(_mm256_slli_epi16::<{ TIME_SHIFT as i32 }>(within_horizon), memory);
            let others = _mm256_max_epu16(_mm256_shuffle_epi8(units, cast(self.selectors)), cast([free.0; SLOTS]));
            let is_greedy = _mm256_cmpeq_epi16(cast(SLOT_NUMBERS), cast([greedy; SLOTS]));
            let ties = _mm256_or_si256(_mm256_andnot_si256(is_greedy, cast([YIELDS; SLOTS])), cast(self.ranks));
            let keys = _mm256_or_si256(_mm256_max_epu16(cast(self.keys), others), ties);
            let (low, high) = (_mm256_castsi256_si128(keys), _mm256_extracti128_si256::<1>(keys));
            [_mm_cvtsi128_si32(_mm_minpos_epu16(low)) as u32, _mm_cvtsi128_si32(_mm_minpos_epu16(high)) as u32]
        };
        let least = low.rotate_left(u16::BITS).min(high.rotate_left(u16::BITS) + SLOTS as u32 / 2);
        (Key((least >> u16::BITS) as u16), least as u16 % SLOTS as u16)
    }

    #[inline(always)]
    pub fn operands_ready(&self, own: u16) -> Cycle {
        self.operands_ready[usize::from(own) % SLOTS]
    }

    /// When the first is ready, given when each unit is free.
    pub fn first_ready(&self, units: &[Cycle; PLACES]) -> Cycle {
        let ready = |(&operands, selector): (&Cycle, u16)| operands.max(Selector(selector).pick(units));
        self.operands_ready.iter().zip(self.selectors).map(ready).fold(Cycle::NEVER, Cycle::min)
    }

    #[inline(always)]
    pub fn count_from(&mut self, epoch: Cycle) {
        self.keys = each_slot(|slot| Key::of(self.operands_ready[slot], epoch).0);
    }
}

/// Proof that the host has AVX2.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        return is_x86_feature_detected!("avx2").then_some(Avx2(()));
        #[cfg(not(target_arch = "x86_64"))]
        None
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn both_ways_of_choosing_agree() {
    let Some(avx2) = Avx2::detect() else { return };
    let mut numbers = (1..).map(crate::memory::scramble);
    // Most are close together, so that there are ties, and some are beyond the horizon.
    let mut draw =
        |below: u64| numbers.next().map_or(0, |number| number % if number % 7 == 0 { 99_999 } else { below });
    let mut group = SlotGroup::new();
    for turn in 0..10_000 {
        let (ready, selector) = (Cycle(draw(9)), Selector::of((draw(9) % 9) as u8));
        group.set(draw(16) as u16 % 16, ready, Key::of(ready, Cycle(0)), selector);
        group.send_to_back(draw(16) as usize % SLOTS, turn);
        let pipes = Pipes(std::array::from_fn(|_| draw(12) as i32 - 3));
        let [free, on_chip, off_chip] = [4, 9, 9].map(|below| Key::of(Cycle(draw(below)), Cycle(0)));
        let (limits, greedy) = (Limits { free, pipes: &pipes, memory: MemoryKeys::new(on_chip, off_chip) }, draw(20));
        assert_eq!(group.first_by_avx2(limits, greedy as u16, avx2), group.first(limits, greedy as u16));
    }
}
