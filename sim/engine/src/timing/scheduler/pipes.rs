//! When each of a scheduler's units can take another instruction, as numbers that one of the host's vectors holds.

use crate::memory::Cycle;
use crate::timing::plan::OFF_CHIP;
use gpusim_arch::config::Pipe;

pub const PLACES: usize = Pipe::COUNT;
/// The places of the load-store unit. The way off the SM has that of [`Pipe::Control`], for which nothing waits.
pub const MEMORY_PLACES: [usize; 2] = [Pipe::LoadStore as usize, Pipe::Control as usize];
/// No unit is held further from the epoch. Products can run up a narrower float pipe's time without waiting for it.
const FAR: i64 = 1 << 30;

/// The place of an instruction's unit, as the numbers of its two bytes in a table of 16-bit values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Selector(pub(super) u16);

impl Selector {
    /// The host's look-up gives 0 for a byte with its top bit set.
    pub const NO_UNIT: Selector = Selector(0x8080);

    pub fn of(unit: u8) -> Self {
        let at = |place: usize| Selector(0x0100 + 0x0202 * place as u16);
        match usize::from(unit) {
            unit if unit == Pipe::Control as usize => Selector::NO_UNIT,
            OFF_CHIP => at(MEMORY_PLACES[1]),
            unit => at(unit),
        }
    }

    #[inline(always)]
    pub fn pick<T: Copy + Default>(self, table: &[T; PLACES]) -> T {
        table.get(usize::from(self.0 as u8 / 2)).copied().unwrap_or_default()
    }
}

/// For how many cycles an instruction holds each of its scheduler's own pipes.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct PipeUse([i32; PLACES]);

impl PipeUse {
    pub fn new(unit: u8, cycles: u32, float_cycles: u32) -> Self {
        let mut held = [0; PLACES];
        if unit < Pipe::Control as u8 {
            held[usize::from(unit)] = cycles as i32;
        }
        held[Pipe::Float as usize] += float_cycles as i32;
        PipeUse(held)
    }
}

/// In cycles from the scheduler's epoch.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Pipes(pub(super) [i32; PLACES]);

#[inline(always)]
fn each_place(value: impl Fn(usize) -> i32) -> [i32; PLACES] {
    let mut values = [0; PLACES];
    for (place, each) in values.iter_mut().enumerate() {
        *each = value(place);
    }
    values
}

impl Pipes {
    /// An instruction issues, within the horizon.
    #[inline(always)]
    pub fn occupy(&mut self, &PipeUse(held): &PipeUse, now: Cycle, epoch: Cycle) {
        let (free, now) = (self.0, (now.0 - epoch.0) as i32);
        let start = |place: usize| free[place].max(if held[place] > 0 { now } else { i32::MIN });
        self.0 = each_place(|place| (start(place) + held[place]).min(FAR as i32));
    }

    /// The queue to the load-store unit is full until then.
    #[inline(always)]
    pub fn close_queue(&mut self, opens: Cycle, epoch: Cycle) {
        let (free, opens) = (self.0, (opens.0 - epoch.0).min(FAR as u64) as i32);
        let is_memory = |place| place == MEMORY_PLACES[0] || place == MEMORY_PLACES[1];
        self.0 = each_place(|place| free[place].max(if is_memory(place) { opens } else { i32::MIN }));
    }

    #[inline(always)]
    pub fn free(&self, place: usize, epoch: Cycle) -> Cycle {
        Cycle(epoch.0.wrapping_add_signed(self.0[place % PLACES].into()))
    }

    pub fn move_epoch(&mut self, cycles: u64) {
        self.0 = self.0.map(|free| (i64::from(free) - cycles as i64).max(-FAR) as i32);
    }
}
