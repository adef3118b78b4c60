//! Makes a kernel simpler for as long as the card and the simulator still disagree about it.

use super::Trial;
use super::kernel::{Kernel, Step};
use crate::error::Result;

/// The share of the first disagreement that a simpler kernel must keep.
const KEPT_ERROR: f64 = 0.75;

/// Shrinks all side by side, so that each call of `try_all` has enough kernels for every core.
pub fn shrink(worst: Vec<Trial>, mut try_all: impl FnMut(Vec<Kernel>) -> Result<Vec<Trial>>) -> Result<Vec<Trial>> {
    let mut open = Vec::from_iter(worst.into_iter().map(|trial| (trial.error() * KEPT_ERROR, trial)));
    let mut shrunk = Vec::new();
    while !open.is_empty() {
        let candidates = Vec::from_iter(open.iter().map(|(_, trial)| simpler(&trial.kernel)));
        let mut trials = try_all(candidates.concat())?.into_iter();
        for ((least, trial), candidates) in std::mem::take(&mut open).into_iter().zip(candidates) {
            let own = Vec::from_iter(trials.by_ref().take(candidates.len()));
            match own.into_iter().find(|simpler| simpler.error() / least >= 1.0) {
                Some(simpler) => open.push((least, simpler)),
                None => shrunk.push(trial),
            }
        }
    }
    Ok(shrunk)
}

/// Each has one thing less, the greatest first.
fn simpler(kernel: &Kernel) -> Vec<Kernel> {
    let with_steps = |steps: Vec<(Step, u32)>| Kernel { steps, ..kernel.clone() };
    let indices = 0..kernel.steps.len();
    let without =
        indices.clone().map(|index| with_steps([&kernel.steps[..index], &kernel.steps[index + 1..]].concat()));
    let once = indices.map(|index| {
        let mut steps = kernel.steps.clone();
        steps[index].1 = 1;
        with_steps(steps)
    });
    let plainer = [
        Kernel { blocks: 1, ..kernel.clone() },
        Kernel { threads: 32, ..kernel.clone() },
        Kernel { unroll: 1, rounds: kernel.rounds * kernel.unroll, ..kernel.clone() },
        Kernel { idle_shared_bytes: 0, ..kernel.clone() },
        Kernel { chains: 1, ..kernel.clone() },
    ];
    without.chain(plainer).chain(once).filter(|simpler| simpler != kernel && !simpler.steps.is_empty()).collect()
}

#[test]
fn only_what_the_disagreement_needs_is_left() {
    // The card takes twice as long where more than one warp meets a barrier.
    let trial = |kernel: Kernel| {
        let is_slow = kernel.threads > 32 && kernel.steps.iter().any(|&(step, _)| step == Step::Barrier);
        Trial { kernel, measured: if is_slow { 2000.0 } else { 1000.0 }, simulated: 1000.0 }
    };
    let steps = vec![(Step::Call, 2), (Step::Barrier, 3), (Step::Fence, 1)];
    let found = Kernel { blocks: 9, threads: 256, idle_shared_bytes: 64, chains: 4, unroll: 2, rounds: 5, steps };
    let shrunk = shrink(vec![trial(found)], |kernels| Ok(kernels.into_iter().map(trial).collect())).unwrap();
    let steps = vec![(Step::Barrier, 1)];
    let least = Kernel { blocks: 1, threads: 256, idle_shared_bytes: 0, chains: 1, unroll: 1, rounds: 10, steps };
    assert_eq!(Vec::from_iter(shrunk.into_iter().map(|trial| trial.kernel)), [least]);
}
