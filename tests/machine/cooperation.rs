//! Blocks that communicate give the right answer, and the same one on any number of host threads.

use crate::support::{Arg, Gpu, line, looping, zeros};

const BLOCKS: u32 = 30;
const BLOCK: u32 = 256;
const THREADS: u32 = BLOCKS * BLOCK;
/// Enough work that a window holds the thousands of instructions at which host threads are used.
const ROUNDS: u32 = 64;

fn churn(value: u32) -> u32 {
    (0..ROUNDS).fold(value, |value, _| value.wrapping_mul(1_664_525).wrapping_add(1_013_904_223))
}

/// Checks the buffers on a chip with no cache, one in lockstep and one with independent lanes, timed and not.
fn on_every_machine(kernel: &str, lengths: &[u32], check: impl Fn(&[Vec<u32>])) {
    let args: Vec<_> = lengths.iter().map(|&length| zeros(length)).chain([Arg::Scalar(ROUNDS)]).collect();
    for config in ["sm_13", "sm_20", "sm_90"] {
        for functional in [false, true] {
            let [one, two] = [1, 2].map(|threads| {
                let launch = line(BLOCKS, BLOCK).functional(functional).threads(threads);
                Gpu::new(config, &[], include_str!("data/cooperation.ptx")).run(kernel, launch, &args)
            });
            assert_eq!(one.report, two.report, "{config}");
            assert!(one.buffers == two.buffers, "{config}, functional: {functional}");
            check(&one.buffers);
        }
    }
}

#[test]
fn a_lock_admits_one_block_at_a_time() {
    on_every_machine("lock", &[1, 2, BLOCKS, THREADS], |buffers| {
        assert_eq!(buffers[..2], [vec![0], vec![BLOCKS, BLOCKS * (BLOCKS - 1) / 2]]);
        let mut turns = buffers[2].clone();
        turns.sort_unstable();
        assert_eq!(turns, Vec::from_iter(0..BLOCKS));
    });
}

#[test]
fn a_grid_barrier_shows_each_block_the_stores_of_the_others() {
    let expected: Vec<_> = (0..THREADS).map(|id| churn(churn(churn((id + 3 * BLOCK) % THREADS)))).collect();
    on_every_machine("barrier", &[1, 3 * THREADS, THREADS], |buffers| assert!(buffers[2] == expected));
}

#[test]
fn the_last_block_sees_every_partial_sum() {
    let total = (0..THREADS).map(churn).fold(0, u32::wrapping_add);
    on_every_machine("last_block", &[1, BLOCKS, 1], |buffers| assert_eq!(buffers[2], [total]));
}

#[test]
fn a_race_has_the_same_winners_on_any_number_of_threads() {
    on_every_machine("race", &[BLOCK, THREADS], |buffers| {
        // Whoever wins, each word is the last that one of its writers stored.
        for (word, value) in (0..).zip(&buffers[0]) {
            let mut writers = (0..BLOCKS).map(|block| block * BLOCK + (word + BLOCK - block) % BLOCK);
            assert!(writers.any(|id| buffers[1][id as usize] == *value), "word {word}");
        }
    });
}

#[test]
fn checks_that_find_nothing_change_nothing() {
    // Each thread reads another warp's word with no barrier. Loads are not judged, and their values show the order.
    let ptx = looping(
        "xor.b32 %r0, %id, 32; mad.wide.u32 %d0, %r0, 4, %data; mad.wide.u32 %d1, %id, 4, %data;",
        "ld.global.u32 %r1, [%d0]; mad.lo.u32 %r1, %r1, 3, %id; st.global.u32 [%d1], %r1;",
        "",
    );
    for config in ["sm_13", "sm_20", "sm_90"] {
        for functional in [false, true] {
            let [plain, checked] = [false, true].map(|check| {
                let launch = line(2, 64).functional(functional).check(check);
                Gpu::new(config, &[], &ptx).run("k", launch, &[zeros(128), Arg::Scalar(400)])
            });
            assert_eq!(plain.report.timing, checked.report.timing, "{config}");
            assert!(plain.buffers == checked.buffers, "{config}, functional: {functional}");
        }
    }
}
