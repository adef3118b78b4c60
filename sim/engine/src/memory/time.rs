//! Time is computed, not ticked: a resource holds the moment at which it is next free.

use std::ops::{Add, Div, Mul, Sub};

/// A point in time, in SM clock cycles from the start of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cycle(pub u64);

impl Cycle {
    /// Later than any event; over an hour of a GPU's time.
    pub const NEVER: Cycle = Cycle(1 << 43);
}

impl Add<u32> for Cycle {
    type Output = Cycle;

    fn add(self, cycles: u32) -> Cycle {
        Cycle(self.0 + u64::from(cycles))
    }
}

/// It stops at the start of the launch.
impl Sub<u32> for Cycle {
    type Output = Cycle;

    fn sub(self, cycles: u32) -> Cycle {
        Cycle(self.0.saturating_sub(cycles.into()))
    }
}

const TICKS_PER_CYCLE: u64 = 1 << 18;

/// A duration in fractions of a cycle, since rates are rarely whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticks(u64);

impl Ticks {
    pub fn of_cycles(cycles: f64) -> Self {
        Ticks((cycles * TICKS_PER_CYCLE as f64).round() as u64)
    }

    #[inline(always)]
    pub fn whole_cycles(self) -> u32 {
        (self.0 / TICKS_PER_CYCLE) as u32
    }

    /// For comparing durations exactly.
    pub fn count(self) -> u64 {
        self.0
    }

    pub fn cycles(self) -> f64 {
        self.0 as f64 / TICKS_PER_CYCLE as f64
    }
}

impl Add for Ticks {
    type Output = Ticks;

    fn add(self, other: Ticks) -> Ticks {
        Ticks(self.0 + other.0)
    }
}

impl Sub for Ticks {
    type Output = Ticks;

    fn sub(self, other: Ticks) -> Ticks {
        Ticks(self.0 - other.0)
    }
}

impl Mul<u32> for Ticks {
    type Output = Ticks;

    fn mul(self, count: u32) -> Ticks {
        Ticks(self.0 * u64::from(count))
    }
}

impl Div<u32> for Ticks {
    type Output = Ticks;

    fn div(self, count: u32) -> Ticks {
        Ticks(self.0 / u64::from(count))
    }
}

/// Something that does one thing at a time. Work must reach it in time order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Port {
    free: u64,
    busy: Ticks,
}

impl Port {
    /// Returns the cycle in which the work starts.
    #[inline]
    pub fn reserve(&mut self, at: Cycle, duration: Ticks) -> Cycle {
        let start = self.free.max(at.0 * TICKS_PER_CYCLE);
        self.free = start + duration.0;
        self.busy = self.busy + duration;
        Cycle(start / TICKS_PER_CYCLE)
    }

    #[inline]
    pub fn free(&self) -> Cycle {
        Cycle(self.free / TICKS_PER_CYCLE)
    }

    #[inline(always)]
    pub fn all_free<const N: usize>(ports: [&Port; N]) -> Cycle {
        Cycle(ports.iter().fold(0, |latest, port| port.free.max(latest)) / TICKS_PER_CYCLE)
    }

    /// Holds it idle until then.
    #[inline]
    pub fn stall_until(&mut self, until: Cycle) {
        self.free = self.free.max(until.0 * TICKS_PER_CYCLE);
    }

    pub fn busy(&self) -> Ticks {
        self.busy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_of_a_cycle_add_up_and_idle_time_is_not_saved() {
        let mut port = Port::default();
        let starts: Vec<_> = [0, 0, 0, 10, 10].map(|at| port.reserve(Cycle(at), Ticks::of_cycles(1.5)).0).into();
        assert_eq!(starts, [0, 1, 3, 10, 11]);
        assert_eq!((port.free(), port.busy().cycles()), (Cycle(13), 7.5));
    }
}
