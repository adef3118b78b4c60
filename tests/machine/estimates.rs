//! An estimate, against arithmetic and against the same launch with every block timed.

use gpusim::diagnostic::Code;
use gpusim::report::{Report, Timing};
use gpusim::{Error, Launch};

use crate::support::{Arg, Gpu, assert_near, ints, line, looping};

const THREADS: u32 = 128;
const BLOCKS: u32 = 6000;
/// About a tenth of the plainest launch's instructions.
const BUDGET: u64 = 60_000;

fn gpu(before: &str) -> Gpu {
    let ptx = looping(
        &format!("mov.u32 %r1, 0; {before} mad.wide.u32 %d0, %id, 4, %data; ld.global.u32 %r3, [%d0];"),
        "mad.lo.u32 %r3, %r3, 3, 1;",
        "add.u32 %r3, %r3, %r1; st.global.u32 [%d0], %r3;",
    );
    Gpu::new("sm_20", &["launch.fixed_cycles=0", "l2.bytes=96K"], &ptx)
}

/// Each thread takes its word through `x = 3x + 1`, for two rounds or what `before` makes of them. The buffer has a second
/// half of scattered numbers, for `before` to read.
fn run(before: &str, launch: Launch) -> (Report, Vec<u32>) {
    let words = ints(2 * BLOCKS * THREADS, |id| (id.wrapping_mul(0x9e37_79b9) >> 9).wrapping_mul(0x85eb_ca6b) >> 12);
    let mut outcome = gpu(before).run("k", launch, &[words, Arg::Scalar(2)]);
    (outcome.report, outcome.buffers.remove(0))
}

fn estimated() -> Launch {
    line(BLOCKS, THREADS).estimate_from(BUDGET)
}

/// Returns the estimate's timing and the full run's.
#[track_caller]
fn holds(before: &str, most_uncertainty: f64) -> (Timing, Timing) {
    let [estimate, full] = [estimated(), line(BLOCKS, THREADS)].map(|launch| run(before, launch).0.timing.unwrap());
    let stated = estimate.sampled.as_ref().map_or(0.0, |sampled| sampled.uncertainty_percent);
    assert!(stated <= most_uncertainty, "{before}: {stated}%");
    assert_near(full.cycles as f64, estimate.cycles as f64, stated, before);
    (estimate, full)
}

#[test]
fn like_blocks_give_every_count_and_memory_is_left_as_it_was() {
    let (report, words) = run("", estimated().profile(true));
    assert_eq!(words, run("ret;", line(1, 1)).1);
    assert_eq!(report, run("", estimated().profile(true).threads(2)).0);
    assert_eq!(report.warp_instructions, run("", line(BLOCKS, THREADS).functional(true)).0.warp_instructions);

    let timing = report.timing.unwrap();
    let (sampled, profile) = (timing.sampled.unwrap(), timing.profile.unwrap());
    assert!(sampled.timed_blocks < u64::from(BLOCKS) / 8 && sampled.timed_sms <= Some(4), "{sampled:?}");
    assert_eq!(timing.global.store.requests, u64::from(BLOCKS * THREADS / 32));
    assert_eq!(timing.global.load.bytes_moved, u64::from(4 * BLOCKS * THREADS));
    assert_near(timing.dram.read_bytes as f64, f64::from(4 * BLOCKS * THREADS), 2.0, "bytes read");
    assert_eq!(profile.instructions[0].executions, u64::from(BLOCKS * THREADS / 32));
    assert_near(profile.stall_cycles.values().sum::<u64>() as f64, profile.warp_cycles as f64, 0.01, "stalls");
    holds("", 15.0);
}

#[test]
fn the_cost_of_a_grid_does_not_grow_with_its_blocks() {
    // With the same word for all blocks, 2³¹ of them need no memory.
    let timing = |grid| {
        let launch = Launch::new(grid, [THREADS, 1, 1]).estimate_from(BUDGET).max_instructions(10 * BUDGET);
        gpu("mov.u32 %id, %r2;").run("k", launch, &[ints(THREADS, |_| 0), Arg::Scalar(20)]).report.timing.unwrap()
    };
    let (small, huge) = (timing([1 << 15, 1, 1]), timing([1 << 15, 1 << 15, 2]));
    assert_eq!(huge.global.store.requests, u64::from(THREADS / 32) << 31);
    assert_near(huge.cycles as f64, small.cycles as f64 * f64::from(1 << 16), 2.0, "cycles");
}

#[test]
fn a_small_launch_is_timed_in_full() {
    let small = |estimate| run("", line(100, THREADS).estimate(estimate));
    assert_eq!(small(true).0, small(false).0);
    assert_eq!(small(true).1, run("ret;", line(1, 1)).1);
}

#[test]
fn blocks_that_differ_early_late_at_the_edges_or_by_their_data_come_within_the_uncertainty() {
    let own_word = "mad.wide.u32 %d0, %r0, 4, %data; ld.global.u32 %r3, [%d0+3072000];";
    for before in [
        "setp.lt.u32 %more, %r0, 300; @%more mov.u32 %rounds, 40;".into(),
        "setp.lt.u32 %more, %r0, 2000; @%more ret;".into(),
        "setp.ge.u32 %more, %r0, 5500; @%more mov.u32 %rounds, 40;".into(),
        "shr.u32 %r3, %r0, 9; add.u32 %rounds, %rounds, %r3;".into(),
        // The first and last of each row of 64.
        "add.u32 %r3, %r0, 1; and.b32 %r3, %r3, 62; setp.eq.u32 %more, %r3, 0; @%more mov.u32 %rounds, 40;".into(),
        format!("{own_word} and.b32 %r3, %r3, 15; add.u32 %rounds, %rounds, %r3;"),
        format!("{own_word} and.b32 %r3, %r3, 31; setp.eq.u32 %more, %r3, 0; @%more mov.u32 %rounds, 60;"),
    ] {
        holds(&before, 20.0);
    }
}

#[test]
fn more_blocks_are_timed_where_they_differ() {
    let timed = |before| run(before, estimated()).0.timing.unwrap().sampled.map_or(BLOCKS.into(), |of| of.timed_blocks);
    assert!(timed("and.b32 %r3, %r0, 31; setp.eq.u32 %more, %r3, 7; @%more mov.u32 %rounds, 200;") > 2 * timed(""));
}

#[test]
fn one_long_block_at_either_end_of_the_grid_is_found() {
    for id in [0, BLOCKS * THREADS - 1] {
        holds(&format!("setp.eq.u32 %more, %id, {id}; @%more mov.u32 %rounds, 20000;"), 40.0);
    }
}

#[test]
fn what_sms_do_to_one_another_through_memory_is_kept() {
    // All blocks read a table that fits the chip's L2 but not a share of it.
    let table = "mul.lo.u32 %r3, %id, 2654435761; shr.u32 %r3, %r3, 19; and.b32 %r3, %r3, 8160; or.b32 %r3, %r3, %r2;
        mad.wide.u32 %d0, %r3, 4, %data; ld.global.cg.u32 %r1, [%d0+3072000];";
    let (estimate, full) = holds(table, 25.0);
    assert_near(estimate.dram.read_bytes as f64, full.dram.read_bytes as f64, 20.0, "bytes read");
    // All warps queue at one counter.
    let (estimate, full) = holds("red.global.add.u32 [%data+3072000], %r2;", 30.0);
    assert_eq!(estimate.bottleneck, full.bottleneck);
}

#[test]
fn clusters_are_timed_whole_on_their_part_of_the_chip() {
    let ptx = looping("", "barrier.cluster.arrive; barrier.cluster.wait;", "")
        .replace("7.0 .target sm_70", "8.0 .target sm_90");
    let [estimate, full] = [line(4000, 32).estimate_from(BUDGET), line(4000, 32)].map(|launch| {
        let launch = launch.cluster([4, 1, 1]).shared_bytes(120_000);
        Gpu::new("sm_90", &[], &ptx).run("k", launch, &[ints(1, |_| 0), Arg::Scalar(20)]).report.timing.unwrap()
    });
    let sampled = estimate.sampled.unwrap();
    assert_eq!((sampled.timed_blocks % 4, sampled.timed_sms.unwrap() % 4), (0, 0));
    assert_near(full.cycles as f64, estimate.cycles as f64, sampled.uncertainty_percent, "cycles");
}

#[test]
fn blocks_that_wait_for_others_or_share_a_queue_are_refused_and_a_fault_leaves_memory_as_it_was() {
    let attempt = |before: &str| {
        let mut gpu = gpu(before);
        let buffer = gpu.allocate(4 * BLOCKS * THREADS / 2);
        let error = gpu.try_launch("k", &estimated().arg(buffer).arg(2_u32)).unwrap_err();
        assert!(gpu.words(buffer).iter().all(|&word| word == 0));
        error
    };
    for before in [
        "wait: ld.volatile.global.u32 %r3, [%data]; setp.eq.u32 %more, %r3, 0; @%more bra wait;",
        "take: atom.global.add.u32 %r3, [%data], 1; setp.lt.u32 %more, %r3, 1000000; @%more bra take;",
    ] {
        assert_eq!(attempt(before).code(), Code::Sampling, "{before}");
    }
    assert!(matches!(attempt(""), Error::Fault(_)));
}
