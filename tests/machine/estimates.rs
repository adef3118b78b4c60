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
    let full = run("", line(BLOCKS, THREADS).profile(true)).0.timing.unwrap().profile.unwrap();
    assert_near(profile.warp_cycles as f64, full.warp_cycles as f64, 10.0, "the warps' cycles");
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
    assert_near(
        huge.cycles as f64,
        small.cycles as f64 * f64::from(1 << 16),
        huge.sampled.unwrap().uncertainty_percent,
        "cycles",
    );
}

#[test]
fn a_small_launch_is_timed_in_full() {
    let small = |estimate| run("", line(100, THREADS).estimate(estimate));
    assert_eq!(small(true).0.timing, small(false).0.timing);
    assert!(small(true).0.notes.iter().any(|note| note.starts_with("every block was timed")));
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

/// Each of two blocks adds up a word a turn, after `body`. `%r1` is the turn, and `%r3` its word.
fn long_loop(body: &str, turns: u32, launch: Launch) -> Result<Report, Error> {
    let ptx = looping(
        "mov.u32 %r1, 0; mov.f32 %f0, 0.0; mov.u64 %d0, %data;",
        &format!(
            "ld.global.u32 %r3, [%d0]; {body} cvt.rn.f32.u32 %f1, %r3; add.f32 %f0, %f0, %f1; add.u32 %r1, %r1, 1; bar.sync 0;"
        ),
        "st.global.f32 [%data], %f0;",
    );
    let mut gpu = Gpu::new("sm_90", &[], &ptx);
    let buffer = gpu.allocate(4 << 16);
    gpu.write(buffer, (0..1_u32 << 16).flat_map(|word| u32::from(word >= 4000).to_le_bytes()));
    gpu.try_launch("k", &launch.arg(buffer).arg(turns))
}

#[test]
fn a_steady_loop_is_extrapolated_with_every_count() {
    let limited = line(2, 64).estimate_from(BUDGET / 10);
    let [estimate, short, shorter] = [(3_000_000, limited), (2000, line(2, 64)), (1000, line(2, 64))]
        .map(|(turns, launch)| long_loop("", turns, launch).unwrap());
    let line_through = |of: fn(&Report) -> u64| of(&shorter) + (of(&short) - of(&shorter)) * 2999;
    assert_eq!(estimate.warp_instructions, line_through(|report| report.warp_instructions));
    let cycles = line_through(|report| report.timing.as_ref().unwrap().cycles);
    let timing = estimate.timing.unwrap();
    assert!(timing.sampled.is_some());
    assert_near(timing.cycles as f64, cycles as f64, 1.0, "cycles");
    assert_eq!((timing.global.load.requests, timing.global.store.requests), (4 * 3_000_000, 4));
}

#[test]
fn a_loop_whose_turns_differ_in_the_middle_is_not_taken_to_be_steady() {
    let slow = "@!%more bra quick; ".to_owned() + &"sin.approx.f32 %f0, %f0; bar.sync 0;".repeat(8) + "quick:";
    for body in [
        // By their number, by their data, and by an inner loop that grows.
        format!("sub.u32 %r2, %r1, 3000; setp.lt.u32 %more, %r2, 2000; {slow}"),
        format!("add.u64 %d0, %d0, 4; setp.ne.u32 %more, %r3, 0; {slow}"),
        "shr.u32 %r2, %r1, 10; inner: sin.approx.f32 %f0, %f0; sub.u32 %r2, %r2, 1; setp.ge.s32 %more, %r2, 0; @%more bra inner;".into(),
    ] {
        let [estimate, full] = [line(2, 64).estimate_from(BUDGET / 10), line(2, 64)].map(|launch| long_loop(&body, 8000, launch).unwrap());
        assert_eq!(estimate.warp_instructions, full.warp_instructions, "{body}");
        assert_near(estimate.timing.unwrap().cycles as f64, full.timing.unwrap().cycles as f64, 3.0, &body);
    }
}

#[test]
fn a_loop_that_never_ends_is_stopped_as_in_a_full_run() {
    let launch = line(2, 64).estimate_from(BUDGET).max_warp_instructions(100_000);
    let error = long_loop("add.u32 %rounds, %rounds, 1;", 5, launch).unwrap_err();
    assert!(matches!(error, Error::Fault(_)), "{error}");
}

#[test]
fn what_only_a_loops_last_turn_does_is_counted_once() {
    let body = "setp.eq.u32 %more, %rounds, 1; @!%more bra usual; st.global.u32 [%data+4], %r1; bar.sync 0; usual:";
    let timing = long_loop(body, 100_000, line(2, 64).estimate_from(BUDGET / 10)).unwrap().timing.unwrap();
    assert!(timing.sampled.is_some());
    assert_eq!((timing.global.load.requests, timing.global.store.requests), (4 * 100_000, 2 * 4));
}

#[test]
fn accesses_that_only_some_turns_make_are_all_counted() {
    for (guard, turns) in [
        ("setp.lt.u32 %more, %r1, 2000;", 2000),
        ("and.b32 %r2, %r1, 1024; setp.ne.u32 %more, %r2, 0;", 3 * 1024 + 832),
        ("add.u64 %d0, %d0, 4; setp.eq.u32 %more, %r3, 0;", 4000),
    ] {
        let body = format!("{guard} @%more st.global.u32 [%data+200000], %r1;");
        let timing = long_loop(&body, 8000, line(2, 64).estimate_from(BUDGET / 10)).unwrap().timing.unwrap();
        assert_eq!(timing.global.store.requests, 4 * (turns + 1), "{guard}");
    }
}

#[test]
fn a_count_of_each_threads_own_leaps_to_its_end() {
    // Each thread goes from its number to 2³³ + 2²⁰ in steps of 1024, so the low word wraps twice.
    let ptx = looping(
        "cvt.u64.u32 %d1, %id; mov.f32 %f0, 0.0;
         turn: add.f32 %f0, %f0, 1.0; add.u64 %d1, %d1, 1024; setp.lt.u64 %more, %d1, 8590983168; st.global.f32 [%data], %f0; @%more bra turn;",
        "",
        "",
    );
    let report = Gpu::new("sm_90", &[], &ptx)
        .run("k", line(4, 256).estimate_from(BUDGET), &[ints(1, |_| 0), Arg::Scalar(1)])
        .report;
    assert_eq!(report.timing.unwrap().global.store.requests, 32 * ((1 << 23) + 1024));
}

#[test]
fn faults_that_any_trial_went_past_are_reported_and_the_limit_is_on_each_trial() {
    let last = format!("setp.eq.u32 %more, %r0, {}; @%more st.global.u32 [%data+100000000], %r0;", BLOCKS - 1);
    assert_eq!(run(&last, estimated().keep_going(true)).0.faults, 1);
    let instructions = run("", line(100, THREADS)).0.warp_instructions;
    assert_eq!(
        run("", line(100, THREADS).estimate(true).max_instructions(instructions)).0.warp_instructions,
        instructions
    );
}

#[test]
fn a_grid_too_large_to_count_is_refused() {
    let mut gpu = Gpu::new("sm_90", &[], &looping("", "", ""));
    let launch = Launch::new([i32::MAX as u32, 65535, 65535], [256, 1, 1]).estimate(true).arg(0_u64).arg(1_u32);
    assert_eq!(gpu.try_launch("k", &launch).unwrap_err().code(), Code::SimulatorLimit);
}

#[test]
fn a_loop_whose_accesses_would_cost_something_else_is_not_shortened() {
    let word = "mad.wide.u32 %d0, %r3, 4, %data; ld.global.u32 %r3, [%d0]; add.u32 %r0, %r0, %r3;";
    for (body, rounds) in [
        // Each round goes through twice as much as L1 holds, and in the other the stride grows.
        (
            format!(
                "mov.u32 %r1, %r2; inner: mov.u32 %r3, %r1; {word} add.u32 %r1, %r1, 64; setp.lt.u32 %more, %r1, 32768; @%more bra inner;"
            ),
            100,
        ),
        (format!("add.u32 %r1, %r1, 32; shr.u32 %r3, %r1, 15; mul.lo.u32 %r3, %r3, %r2; {word}"), 32768),
    ] {
        let ptx = looping("mov.u32 %r1, 0;", &body, "st.global.u32 [%data], %r0;");
        let [estimate, full] = [line(1, 64).estimate_from(BUDGET / 3), line(1, 64)].map(|launch| {
            Gpu::new("sm_20", &[], &ptx)
                .run("k", launch, &[ints(32768, |_| 0), Arg::Scalar(rounds)])
                .report
                .timing
                .unwrap()
        });
        assert_eq!(estimate.global.load.transactions, full.global.load.transactions, "{body}");
        assert_near(estimate.cycles as f64, full.cycles as f64, 5.0, &body);
    }
}
