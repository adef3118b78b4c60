//! Draws kernels at random: instruction mixes, dependences, access patterns, footprints and occupancies.
//!
//! Half of them are one block, so that what happens inside an SM shows at little cost to simulate. The others fill the
//! chip and go to global memory.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::forms::Form;
use super::kernel::{Access, Kernel, Pattern, Step};

/// About what a launch costs to simulate, in warp instructions.
const WORK_OF_ONE_BLOCK: u32 = 150_000;
const WORK_OF_A_GRID: u32 = 2_000_000;
const MAX_WORK_OF_A_WARP: u32 = 12_000;
/// What a request to L2 costs to simulate, in instructions.
const REQUEST_WORK: u32 = 2;
const MAX_BODY_INSTRUCTIONS: u32 = 4096;

pub struct Grammar {
    random: Xoshiro256PlusPlus,
    sms: u32,
}

impl Grammar {
    pub fn new(seed: u64, sms: u32) -> Self {
        Grammar { random: Xoshiro256PlusPlus::seed_from_u64(seed), sms }
    }

    pub fn kernel(&mut self) -> Kernel {
        loop {
            let (mut kernel, work) = if self.pick(&[true, false]) {
                (self.one_block(), WORK_OF_ONE_BLOCK)
            } else {
                (self.whole_grid(), WORK_OF_A_GRID)
            };
            let total = |cost: fn(Step) -> u32| kernel.steps.iter().map(|&(step, count)| cost(step) * count).sum();
            let (instructions, requests): (u32, u32) = (total(instructions), total(requests));
            kernel.unroll = kernel.unroll.min(MAX_BODY_INSTRUCTIONS / instructions);
            let (warps, start_and_end) = (kernel.blocks * kernel.threads / 32, 16 + 4 * kernel.chains);
            let of_a_warp = (work / warps).min(MAX_WORK_OF_A_WARP).saturating_sub(start_and_end);
            kernel.rounds = of_a_warp / (kernel.unroll * (instructions + REQUEST_WORK * requests) + 3);
            if kernel.rounds > 0 && kernel.unroll > 0 {
                return kernel;
            }
        }
    }

    fn one_block(&mut self) -> Kernel {
        let steps = (0..self.pick(&[1, 1, 2, 2, 3, 4, 5])).map(|_| match self.random.random_range(0..10) {
            0..5 => self.arithmetic(),
            5 => self.control(),
            6..9 => self.on_chip(),
            _ => self.global(&[12, 14, 16, 18, 20]),
        });
        Kernel {
            steps: steps.collect(),
            blocks: 1,
            threads: self.pick(&[32, 128, 256, 512, 1024, 1024]),
            idle_shared_bytes: 0,
            chains: self.pick(&[1, 2, 4, 4, 8]),
            unroll: self.pick(&[1, 1, 1, 2, 4, 8, 64]),
            rounds: 0,
        }
    }

    fn whole_grid(&mut self) -> Kernel {
        let mut steps = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
            steps.push(self.global(&[14, 17, 20, 22, 23, 24, 25, 26, 26, 27]));
            match self.random.random_range(0..10) {
                0..3 => steps.push(self.arithmetic()),
                3 => steps.push(self.control()),
                4 => steps.push(self.on_chip()),
                _ => {}
            }
        }
        Kernel {
            steps,
            blocks: self.sms * self.pick(&[1, 2, 4, 8, 8, 16, 32, 64]) / self.pick(&[1, 1, 1, 3]),
            threads: self.pick(&[64, 128, 128, 256, 256, 512, 1024]),
            idle_shared_bytes: self.pick(&[0, 0, 0, 0, 16 << 10, 32 << 10]),
            chains: self.pick(&[1, 2, 4]),
            unroll: self.pick(&[1, 1, 1, 2]),
            rounds: 0,
        }
    }

    fn arithmetic(&mut self) -> (Step, u32) {
        let forms = self.pick(&[&Form::ALL[..Form::COMMON], Form::ALL]);
        let form = self.pick(forms);
        (Step::Compute(form), (self.pick(&[1, 2, 4, 8, 16, 32_u32]) / form.instructions()).max(1))
    }

    fn control(&mut self) -> (Step, u32) {
        let (length, diverges) = (self.pick(&[1, 4, 12, 32]), self.pick(&[false, true]));
        let (branch, inner) = (Step::Branch { length, diverges }, Step::InnerLoop { length, diverges });
        (self.pick(&[Step::Barrier, Step::Barrier, Step::Fence, Step::Call, branch, branch, inner, inner]), 1)
    }

    fn on_chip(&mut self) -> (Step, u32) {
        use Access::{Atomic, DependentLoad, Load, Store};
        let step = match self.random.random_range(0..10) {
            0..6 => {
                let access = self.pick(&[Load, Load, Load, DependentLoad, Store, Store, Atomic]);
                let width = if access == Atomic { 4 } else { self.pick(&[1, 4, 4, 4, 8, 16, 16]) };
                let (stride, sharers) = (self.pick(&[1, 1, 1, 1, 2, 4, 8]), self.pick(&[1, 1, 1, 2, 8, 32]));
                Step::Shared { access, width, stride, sharers }
            }
            6 => Step::MatrixLoad(self.pick(&[1, 2, 4])),
            7 => Step::Constant(self.pick(&[1, 1, 2, 8])),
            _ => Step::Local {
                access: self.pick(&[Load, Load, Store]),
                words: self.pick(&[128, 256]),
                diverges: self.pick(&[false, false, false, true]),
            },
        };
        (step, self.pick(&[1, 2, 4, 8]))
    }

    /// `footprints` are logarithms.
    fn global(&mut self, footprints: &[u32]) -> (Step, u32) {
        use Access::{Atomic, Copy, DependentLoad, Load, Store};
        let access = self.pick(&[Load, Load, Load, Load, Load, DependentLoad, Copy, Store, Store, Store, Atomic]);
        let width = match access {
            Atomic => 4,
            Copy => self.pick(&[4, 16, 16]),
            _ => self.pick(&[1, 2, 4, 4, 4, 4, 8, 16, 16]),
        };
        let (stride, lanes) = (self.pick(&[2, 3, 8, 32]), self.pick(&[1, 4, 8, 32]));
        let pattern = match self.random.random_range(0..11) {
            0..4 => Pattern::Strided(1),
            4 => Pattern::Strided(stride),
            5 => self.pick(&[Pattern::Common, Pattern::Broadcast]),
            6 | 7 => Pattern::Random(lanes),
            8 | 9 => Pattern::Rows(lanes),
            _ => Pattern::Stencil,
        };
        let count = self.pick(if pattern == Pattern::Stencil { &[3, 5, 7] } else { &[1, 1, 2, 4, 8] });
        (Step::Global { access, width, pattern, footprint_bytes: 1 << self.pick(footprints) }, count)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len() as u32) as usize]
    }
}

/// About how many of the chip's one step takes.
fn instructions(step: Step) -> u32 {
    match step {
        Step::Compute(form) => form.instructions(),
        Step::Barrier => 1,
        Step::Fence => 40,
        Step::Call => 12,
        Step::Branch { length, .. } => 2 * length + 6,
        Step::InnerLoop { length, .. } => 4 * length + 16,
        Step::Shared { .. } | Step::MatrixLoad(_) | Step::Constant(_) => 3,
        Step::Local { .. } => 4,
        Step::Global { pattern: Pattern::Random(_), .. } => 10,
        Step::Global { .. } => 6,
    }
}

/// About how many lines it touches.
fn requests(step: Step) -> u32 {
    match step {
        Step::Local { diverges: true, .. } => 32,
        Step::Global { width, pattern: Pattern::Strided(stride), .. } => (stride * width).div_ceil(4).min(32),
        Step::Global { width, pattern: Pattern::Random(lanes) | Pattern::Rows(lanes), .. } => {
            (32 / lanes).max(width / 4)
        }
        Step::Global { width, .. } => width.div_ceil(4),
        _ => 0,
    }
}
