//! Warps' cycles, by the instruction that they are charged to and their reason.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::report::{Stall, StallCycles};
use gpusim_compiler::Pc;

#[derive(Default)]
pub struct Stalls {
    cycles: FxHashMap<(Pc, Stall), u64>,
    /// How much each instruction has put into each queue, which is named by the wait for it.
    queued: FxHashMap<(Pc, Stall), u64>,
}

impl Stalls {
    pub fn charge(&mut self, pc: Pc, reason: Stall, cycles: u64) {
        *self.cycles.entry((pc, reason)).or_default() += cycles;
    }

    pub fn note_queued(&mut self, pc: Pc, queue: Stall, work: u64) {
        *self.queued.entry((pc, queue)).or_default() += work;
    }

    pub fn add(&mut self, other: &Stalls) {
        other.cycles.iter().for_each(|(&(pc, reason), &cycles)| self.charge(pc, reason, cycles));
        other.queued.iter().for_each(|(&(pc, queue), &work)| self.note_queued(pc, queue, work));
    }

    /// For each instruction, and for all. The waits for a queue are shared out among the instructions that filled it.
    pub fn sums(&self, instructions: usize) -> (Vec<StallCycles>, StallCycles) {
        let mut fillers = BTreeMap::<Stall, BTreeMap<Pc, u64>>::new();
        for (&(pc, queue), &work) in self.queued.iter().filter(|(_, work)| **work > 0) {
            fillers.entry(queue).or_default().insert(pc, work);
        }
        let (mut each, mut all) = (vec![StallCycles::new(); instructions], StallCycles::new());
        for (&(pc, reason), &cycles) in &self.cycles {
            *all.entry(reason).or_default() += cycles;
            if !fillers.contains_key(&reason) {
                each[pc as usize].insert(reason, cycles);
            }
        }
        for (queue, fillers) in fillers {
            let (mut cycles, mut work) = (all.get(&queue).copied().unwrap_or(0), fillers.values().sum::<u64>());
            for (pc, own) in fillers {
                let share = (u128::from(cycles) * u128::from(own) / u128::from(work)) as u64;
                each[pc as usize].extend((share > 0).then_some((queue, share)));
                (cycles, work) = (cycles - share, work - own);
            }
        }
        (each, all)
    }
}

#[test]
fn a_wait_for_a_queue_goes_to_those_that_filled_it() {
    let mut stalls = Stalls::default();
    stalls.charge(0, Stall::LinkQueue, 100);
    stalls.charge(0, Stall::Memory, 7);
    stalls.note_queued(0, Stall::LinkQueue, 1);
    stalls.note_queued(1, Stall::LinkQueue, 2);
    let expected = [vec![(Stall::Memory, 7), (Stall::LinkQueue, 33)], vec![(Stall::LinkQueue, 67)]];
    assert_eq!(stalls.sums(2).0, expected.map(StallCycles::from_iter));
}
