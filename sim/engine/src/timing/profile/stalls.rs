//! Warps' cycles, by the instruction that they are charged to and their reason.

use strum::VariantArray;

use crate::exec::scaled;
use crate::report::{Stall, StallCycles};
use gpusim_compiler::Pc;

/// By instruction, and then by reason.
#[derive(Default)]
pub struct Stalls(Vec<[Charged; Stall::VARIANTS.len()]>);

#[derive(Clone, Copy, Default)]
struct Charged {
    cycles: u64,
    /// Where the reason is a queue: how much the instruction has put into that.
    queued: u64,
}

impl Stalls {
    pub const INSTRUCTION_BYTES: usize = size_of::<[Charged; Stall::VARIANTS.len()]>();

    #[inline(always)]
    fn change(&mut self, pc: Pc, reason: Stall, change: impl FnOnce(&mut Charged)) {
        match self.0.get_mut(pc as usize) {
            Some(reasons) => change(&mut reasons[reason as usize]),
            None => change(self.make_room(pc, reason)),
        }
    }

    #[cold]
    fn make_room(&mut self, pc: Pc, reason: Stall) -> &mut Charged {
        self.0.resize(pc as usize + 1, Default::default());
        &mut self.0[pc as usize][reason as usize]
    }

    #[inline(always)]
    pub fn charge(&mut self, pc: Pc, reason: Stall, cycles: u64) {
        self.change(pc, reason, |charged| charged.cycles += cycles);
    }

    #[inline(always)]
    pub fn note_queued(&mut self, pc: Pc, queue: Stall, work: u64) {
        self.change(pc, queue, |charged| charged.queued += work);
    }

    pub fn add(&mut self, other: &Stalls) {
        self.0.resize(self.0.len().max(other.0.len()), Default::default());
        for (sum, more) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            (sum.cycles, sum.queued) = (sum.cycles + more.cycles, sum.queued + more.queued);
        }
    }

    pub fn scale(&mut self, weights: &[f64]) {
        for (reasons, &weight) in self.0.iter_mut().zip(weights) {
            for Charged { cycles, queued } in reasons {
                // Only the ratios of what was queued matter, and its sums must not overflow.
                (*cycles, *queued) = (scaled(*cycles, weight), scaled(*queued, weight / weights[0]));
            }
        }
    }

    /// For each instruction, and for all. The waits for a queue are shared out among the instructions that filled it.
    pub fn sums(&self, instructions: usize) -> (Vec<StallCycles>, StallCycles) {
        let (mut each, mut all) = (vec![StallCycles::new(); instructions], StallCycles::new());
        for &reason in Stall::VARIANTS {
            let charged = self.0.iter().map(|reasons| reasons[reason as usize]);
            let mut cycles: u64 = charged.clone().map(|own| own.cycles).sum();
            let mut work: u64 = charged.clone().map(|own| own.queued).sum();
            let is_queue = work > 0;
            all.extend((cycles > 0).then_some((reason, cycles)));
            for (each, own) in each.iter_mut().zip(charged) {
                let share = match is_queue {
                    true => (u128::from(cycles) * u128::from(own.queued) / u128::from(work.max(1))) as u64,
                    false => own.cycles,
                };
                each.extend((share > 0).then_some((reason, share)));
                (cycles, work) = (cycles - share, work - own.queued);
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
