//! Which of a block's accesses are known to happen before which: vector clocks, with an entry for each warp.

use crate::exec::lanes::{Lanes, WARP_SIZE};
use gpusim_compiler::Pc;

/// How many instructions the SM has executed.
pub type Time = u64;

/// An access by one thread of a block.
#[derive(Clone, Copy, PartialEq)]
pub struct Event {
    pub time: Time,
    pub pc: Pc,
    pub thread: u32,
}

impl Event {
    pub fn warp(self) -> usize {
        self.thread as usize / WARP_SIZE
    }

    pub fn lane(self) -> usize {
        self.thread as usize % WARP_SIZE
    }
}

/// For each warp of a block, the time up to which its accesses are known.
#[derive(Clone, Default)]
pub struct Clock(Vec<Time>);

impl Clock {
    pub fn uniform(warps: usize, time: Time) -> Self {
        Clock(vec![time; warps])
    }

    pub fn covers(&self, event: Event) -> bool {
        self.0.get(event.warp()).is_some_and(|&known| event.time <= known)
    }

    fn join(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

/// What happens before a warp's next access.
#[derive(Clone)]
pub struct View {
    rank: usize,
    is_lockstep: bool,
    warps: Clock,
    /// What each lane knows of each other lane, once some have met without the rest.
    lanes: Option<Box<[[Time; WARP_SIZE]; WARP_SIZE]>>,
}

impl View {
    pub fn new(rank: usize, warps: usize, is_lockstep: bool) -> Self {
        View { rank, is_lockstep, warps: Clock::uniform(warps, 0), lanes: None }
    }

    /// Whether `earlier` happens before `later`, which is this warp's.
    pub fn orders(&self, earlier: Event, later: Event) -> bool {
        let by_lanes = || match &self.lanes {
            _ if self.is_lockstep => earlier.time < later.time,
            Some(lanes) => earlier.time <= lanes[later.lane()][earlier.lane()],
            None => false,
        };
        earlier.thread == later.thread
            || earlier.time <= self.warps.0[earlier.warp()]
            || (earlier.warp() == self.rank && by_lanes())
    }

    /// Leaves what the warp has done and knows, for others to acquire.
    pub fn release(&self, to: &mut Clock, now: Time) {
        to.join(&self.warps);
        to.0[self.rank] = now;
    }

    pub fn acquire(&mut self, from: &Clock) {
        self.warps.join(from);
    }

    /// Some of the warp's live lanes wait for one another.
    pub fn meet(&mut self, met: Lanes, live: Lanes, now: Time) {
        if met == live {
            (self.warps.0[self.rank], self.lanes) = (now, None);
            return;
        }
        let lanes = self.lanes.get_or_insert_default();
        let latest = |of: usize| met.iter().map(|lane| lanes[lane][of]).max().unwrap_or(0);
        let known = std::array::from_fn(|of| if met.has(of) { now } else { latest(of) });
        met.iter().for_each(|lane| lanes[lane] = known);
    }
}
