//! Sixteen of a scheduler's warps, as 16-bit keys that one of the host's vectors holds.
//!
//! Every loop goes over all seats and writes all, so that it vectorises.

use crate::memory::Cycle;
use crate::timing::plan::OFF_CHIP;
use gpusim_arch::config::Pipe;

pub const SEATS: usize = 16;
const RANK_BITS: u32 = SEATS.ilog2();
const YIELDS: u16 = 1 << RANK_BITS;
const TIME_SHIFT: u32 = RANK_BITS + 1;
/// Keys tell this many cycles apart, from their epoch on.
pub const HORIZON: u32 = (u16::MAX >> TIME_SHIFT) as u32;

/// A cycle, above a bit that is clear for the greedy warp, above a place in the bench's queue. The least issues first.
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

    /// What can be compared between benches.
    pub fn urgency(self) -> u16 {
        self.0 >> RANK_BITS
    }
}

#[repr(C, align(64))]
pub struct Bench {
    /// When the operands and the pipe of each one's next instruction are ready.
    keys: [u16; SEATS],
    units: [u16; SEATS],
    /// Each one's place in the queue.
    ranks: [u16; SEATS],
    /// The seat in each place, in [`RANK_BITS`] each.
    queue: u64,
    /// When the operands alone are ready, however far off that is.
    operands_ready: [Cycle; SEATS],
    /// When each went to the back of the queue, in its scheduler's count.
    pub turns: [u64; SEATS],
}

#[inline(always)]
fn each_seat(value: impl Fn(usize) -> u16) -> [u16; SEATS] {
    let mut values = [0; SEATS];
    for (seat, slot) in values.iter_mut().enumerate() {
        *slot = value(seat);
    }
    values
}

#[inline(always)]
fn all_if(holds: bool) -> u16 {
    u16::from(holds).wrapping_neg()
}

impl Bench {
    pub fn new() -> Self {
        Bench {
            keys: [Key::of(Cycle::NEVER, Cycle(0)).0; SEATS],
            units: [0; SEATS],
            ranks: each_seat(|seat| seat as u16),
            queue: 0xfedc_ba98_7654_3210,
            operands_ready: [Cycle::NEVER; SEATS],
            turns: [0; SEATS],
        }
    }

    #[inline(always)]
    pub fn send_to_back(&mut self, own: usize, turn: u64) {
        let (ranks, old, last) = (self.ranks, self.ranks[own], SEATS as u16 - 1);
        self.ranks = each_seat(|seat| (ranks[seat] - u16::from(ranks[seat] > old)) | last & all_if(ranks[seat] == old));
        let ahead = (1 << (RANK_BITS * u32::from(old))) - 1;
        self.queue = self.queue & ahead | self.queue >> RANK_BITS & !ahead | (own as u64) << (u64::BITS - RANK_BITS);
        self.turns[own] = turn;
    }

    /// A seat that it does not have changes nothing.
    #[inline(always)]
    pub fn set(&mut self, own: u16, operands_ready: Cycle, key: Key, unit: u8) {
        let (keys, units) = (self.keys, self.units);
        let pick = |seat: usize, new: u16, old: u16| old ^ (old ^ new) & all_if(seat as u16 == own);
        self.keys = each_seat(|seat| pick(seat, key.0, keys[seat]));
        self.units = each_seat(|seat| pick(seat, unit.into(), units[seat]));
        if let Some(ready) = self.operands_ready.get_mut(usize::from(own)) {
            *ready = operands_ready;
        }
    }

    #[inline(always)]
    pub fn occupy(&mut self, unit: u8, until: Key) {
        let (keys, units) = (self.keys, self.units);
        self.keys = each_seat(|seat| keys[seat].max(until.0 & all_if(units[seat] == unit.into())));
    }

    /// The least key and its seat. None issues before `free`, nor to the load-store unit before its gate.
    #[inline(always)]
    pub fn first(&self, [free, on_chip, off_chip]: [Key; 3], greedy: u16) -> (Key, u16) {
        let keys = each_seat(|seat| {
            let is = |unit: usize| all_if(self.units[seat] == unit as u16);
            let gate = on_chip.0 & is(Pipe::LoadStore as usize) | off_chip.0 & is(OFF_CHIP);
            self.keys[seat].max(free.0).max(gate) | YIELDS & all_if(seat as u16 != greedy) | self.ranks[seat]
        });
        let least = keys.into_iter().fold(u16::MAX, u16::min);
        (Key(least), (self.queue >> (RANK_BITS * (u32::from(least) % SEATS as u32))) as u16 % SEATS as u16)
    }

    /// When each is ready, given when its unit is free.
    #[inline(always)]
    pub fn ready(&self, unit_free: impl Fn(usize) -> Cycle) -> impl Iterator<Item = Cycle> {
        self.operands_ready.iter().zip(self.units).map(move |(&ready, unit)| ready.max(unit_free(unit.into())))
    }

    pub fn count_from(&mut self, epoch: Cycle, unit_free: impl Fn(usize) -> Cycle) {
        let mut keys = [0; SEATS];
        keys.iter_mut().zip(self.ready(unit_free)).for_each(|(key, ready)| *key = Key::of(ready, epoch).0);
        self.keys = keys;
    }
}
