//! Tells a thread that spins from one that computes. While memory is unchanged, a spinning thread comes back to the
//! head of a loop with the same values in all the registers that steer that loop.

mod counting;
mod fork;
mod steering;

use std::hash::BuildHasher;

pub use self::counting::{Count, Step, is_linear};
pub use self::steering::Loops;
use self::steering::Steering;
use super::decoder::place_of;
use super::kernel::DecodedKernel;
use super::lanes::{Lanes, Row, WARP_SIZE};
use super::state::{Core, Status, Warp};
use gpusim_compiler::Pc;
use gpusim_ir::machine::Class;

/// Turns of a loop that one watch looks at. It bounds the cost to a kernel that is only computing.
const TURNS_WATCHED: u32 = 256;
/// One repeat proves nothing, as a register keeps its old value until an ordered load completes.
const REPEATS_OF_A_SPIN: u32 = 2;

pub struct Watch {
    /// Where each lane was when the watch began.
    places: [Pc; WARP_SIZE],
    /// For each lane, the outermost loop that it has gone round since.
    laps: [Option<Laps>; WARP_SIZE],
    /// For some loops, the lanes whose further turns there can tell nothing.
    settled: Vec<(Pc, Lanes)>,
    pub has_passed_barrier: bool,
}

/// One visit to a loop.
#[derive(Clone, Copy, PartialEq)]
struct Visit {
    header: Pc,
    /// How many calls are in progress, and a hash of their places.
    depth: usize,
    callers: u64,
}

/// Brent's cycle detection: the state is noted at every power of two of turns.
#[derive(Clone, Copy)]
struct Laps {
    visit: Visit,
    turns: u32,
    noted: u64,
    repeats: u32,
}

impl Visit {
    fn new(header: Pc, callers: &[Pc]) -> Self {
        Visit { header, depth: callers.len(), callers: rustc_hash::FxBuildHasher.hash_one(callers) }
    }

    /// Whether a thread at `pc`, under these calls, is still on this visit.
    fn encloses(self, pc: Pc, callers: &[Pc], kernel: &DecodedKernel) -> bool {
        callers.get(..self.depth).is_some_and(|shared| Visit::new(self.header, shared) == self)
            && kernel.loops.at(self.header, kernel.program).contains(callers.get(self.depth).copied().unwrap_or(pc))
    }
}

impl Laps {
    fn is_undecided(&self) -> bool {
        self.repeats < REPEATS_OF_A_SPIN && self.turns < TURNS_WATCHED
    }

    fn add_turn(&mut self, state: u64) {
        self.repeats += u32::from(self.turns > 0 && state == self.noted);
        self.turns += 1;
        if self.repeats == 0 && self.turns.is_power_of_two() {
            self.noted = state;
        }
    }
}

impl Warp {
    /// These lanes of the current path go back to the head of a loop.
    #[inline]
    pub(super) fn observe_turn(&mut self, lanes: Lanes, header: Pc, kernel: &DecodedKernel) {
        let is_settled = |&(at, settled): &(Pc, Lanes)| at == header && (lanes - settled).is_empty();
        if let Some(mut watch) = self.watch.take_if(|watch| !watch.settled.iter().any(is_settled)) {
            self.count_turn(&mut watch, lanes, header, kernel);
            self.watch = Some(watch);
        }
    }

    #[cold]
    fn count_turn(&self, watch: &mut Watch, lanes: Lanes, header: Pc, kernel: &DecodedKernel) {
        let callers = self.flow.callers();
        let visit = Visit::new(header, &callers);
        let (mut states, mut settled) = (None, Lanes::NONE);
        for lane in lanes.iter() {
            let kept = |laps: &Laps| laps.visit == visit || laps.visit.encloses(header, &callers, kernel);
            let kept = watch.laps[lane].filter(kept);
            if kept.is_none() {
                watch.settled.iter_mut().for_each(|(_, settled)| *settled -= Lanes::only(lane));
            }
            let laps = watch.laps[lane].insert(kept.unwrap_or(Laps { visit, turns: 0, noted: 0, repeats: 0 }));
            if laps.visit == visit
                && laps.is_undecided()
                && let Some(steering) = &kernel.loops.at(header, kernel.program).steering
            {
                laps.add_turn(states.get_or_insert_with(|| self.fingerprints(steering, header, kernel))[lane]);
            } else {
                settled |= Lanes::only(lane);
            }
        }
        match watch.settled.iter_mut().find(|(at, _)| *at == header) {
            Some((_, known)) => *known |= settled,
            None => watch.settled.push((header, settled)),
        }
    }

    /// These lanes may be going round a loop in a way that the watch does not follow.
    pub(super) fn forget_turns(&mut self, lanes: Lanes) {
        if let Some(watch) = &mut self.watch {
            lanes.iter().for_each(|lane| (watch.laps[lane], watch.places[lane]) = (None, Pc::MAX));
            watch.settled.clear();
        }
    }

    fn fingerprints(&self, steering: &Steering, header: Pc, kernel: &DecodedKernel) -> [u64; WARP_SIZE] {
        let routine = &kernel.program.routines[kernel.program.code[header as usize].routine];
        let first_slot = (self.flow.current.frame + routine.array_bytes) / 4;
        let mut hashes = [0u64; WARP_SIZE];
        let mut mix = |row: &Row| {
            for (hash, &word) in hashes.iter_mut().zip(row) {
                *hash = (*hash ^ *hash >> 29 ^ u64::from(word)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            }
        };
        for &reg in &steering.registers {
            mix(&match reg.class() {
                Class::Slot => *self.local.row(first_slot + reg.number() as u32),
                _ => self.registers.read(&kernel.constants, place_of(reg)),
            });
        }
        if steering.reads_local_memory {
            self.local.written_rows(first_slot).for_each(&mut mix);
            let stack_end = kernel.program.local_bytes as u32;
            let allocated = (stack_end - self.local.most_allocated()) / 4..stack_end / 4;
            allocated.for_each(|word| mix(self.local.row(word)));
        }
        if steering.exchanges_values {
            let whole = rustc_hash::FxBuildHasher
                .hash_one(Vec::from_iter(self.flow.current.lanes.iter().map(|lane| hashes[lane])));
            hashes = [whole; WARP_SIZE];
        }
        hashes
    }

    fn places(&self) -> [Pc; WARP_SIZE] {
        let mut places = [0; WARP_SIZE];
        for path in self.flow.idle_paths().chain(&self.flow.parked).chain([&self.flow.current]) {
            path.lanes.iter().for_each(|lane| places[lane] = path.pc);
        }
        places
    }

    /// Whether every lane spins, or has waited in one place since the watch began.
    fn is_spinning(&self) -> bool {
        let Some(watch) = &self.watch else { return false };
        let running = if self.status == Status::Runnable || self.status.gives_up() {
            self.flow.current.lanes
        } else {
            Lanes::NONE
        };
        let places = self.places();
        self.flow.live.iter().all(|lane| match watch.laps[lane] {
            Some(laps) => laps.repeats >= REPEATS_OF_A_SPIN,
            None => !running.has(lane) && !watch.has_passed_barrier && places[lane] == watch.places[lane],
        })
    }
}

impl Core {
    pub fn start_watch(&mut self) {
        for warp in &mut self.warps {
            let watch = Watch {
                places: warp.places(),
                laps: [None; WARP_SIZE],
                settled: Vec::new(),
                has_passed_barrier: false,
            };
            warp.watch = Some(Box::new(watch));
        }
    }

    pub fn stop_watch(&mut self) {
        self.warps.iter_mut().for_each(|warp| warp.watch = None);
    }

    pub fn is_idle(&self) -> bool {
        self.warps.iter().all(|warp| warp.status == Status::Finished)
    }

    pub fn is_all_spinning(&self) -> bool {
        self.warps.iter().all(|warp| warp.status == Status::Finished || warp.is_spinning())
    }
}
