//! A sampled launch, against arithmetic and against the same launch with every block timed.

use gpusim::report::Report;

use crate::support::{Arg, Gpu, assert_near, ints, line, looping};

const THREADS: u32 = 256;
/// Two SMs hold six blocks each.
const WAVE: u32 = 12;

/// Each thread takes its word through `x = 3x + 1`, for `rounds` or what `before` makes of them.
fn run(blocks: u32, before: &str, sample: bool, threads: usize) -> (Report, Vec<u32>) {
    let ptx = looping(
        &format!("{before} mad.wide.u32 %d0, %id, 4, %data; ld.global.u32 %r3, [%d0];"),
        "mad.lo.u32 %r3, %r3, 3, 1;",
        "st.global.u32 [%d0], %r3;",
    );
    let launch = line(blocks, THREADS).sample(sample).threads(threads);
    let mut gpu = Gpu::new("sm_20", &["sms=2", "launch.fixed_cycles=0"], &ptx);
    let mut outcome = gpu.run("k", launch, &[ints(blocks * THREADS, |id| id), Arg::Scalar(2)]);
    (outcome.report, outcome.buffers.remove(0))
}

#[test]
fn a_sample_gives_every_output_and_request_and_nearly_the_same_time() {
    let blocks = 400 * WAVE + 5;
    let ((report, words), (full, _)) = (run(blocks, "", true, 1), run(blocks, "", false, 1));
    assert!(words.iter().zip(0..).all(|(&word, id)| word == 9 * id + 4));
    assert_eq!(report, run(blocks, "", true, 2).0);
    assert_eq!((report.warp_instructions, &report.warnings), (full.warp_instructions, &vec![]));

    let (timing, full) = (report.timing.unwrap(), full.timing.unwrap());
    let sampled = timing.sampled.unwrap();
    assert!(sampled.timed_blocks < u64::from(blocks) / 3 && sampled.uncertainty_percent <= 6.0, "{sampled:?}");
    assert_eq!(sampled.timed_blocks % u64::from(WAVE), 5);
    assert_eq!(timing.global.store.requests, u64::from(blocks * THREADS / 32));
    assert_eq!(timing.global.store.bytes_moved, u64::from(4 * blocks * THREADS));
    assert_near(timing.cycles as f64, full.cycles as f64, 5.0, "cycles");
    // The first waves write nothing back, as L2 has room.
    assert_near(timing.dram.write_bytes as f64, full.dram.write_bytes as f64, 5.0, "bytes written");
}

#[test]
fn a_grid_of_few_waves_is_timed_whole() {
    let (report, _) = run(3 * WAVE, "", true, 1);
    assert!(report.notes.iter().any(|note| note.starts_with("every block was timed")));
    assert_eq!(report.timing, run(3 * WAVE, "", false, 1).0.timing);
}

#[test]
fn later_blocks_that_do_more_make_the_estimate_doubtful() {
    let (report, _) = run(400 * WAVE, "setp.ge.u32 %more, %r0, 3600; @%more mov.u32 %rounds, 40;", true, 1);
    assert!(report.timing.unwrap().sampled.unwrap().uncertainty_percent > 10.0);
    assert!(report.warnings[0].contains("run without --sample"), "{:?}", report.warnings);
}

#[test]
fn the_uncertainty_covers_blocks_that_are_unlike_the_rest() {
    let blocks = 400 * WAVE;
    for before in [
        // One late thread runs long, and then one early thread.
        "setp.eq.u32 %more, %id, 1200000; @%more mov.u32 %rounds, 20000;",
        "setp.eq.u32 %more, %id, 0; @%more mov.u32 %rounds, 2000;",
        // Late blocks make scattered stores, by an instruction that the early ones issue with no lane.
        "setp.ge.u32 %more, %r0, 3600; mad.wide.u32 %d0, %id, 4, %data; and.b32 %r3, %id, 31;
         mad.wide.s32 %d0, %r3, -128, %d0; @%more st.global.u32 [%d0], 0;",
    ] {
        let (timing, full) = (run(blocks, before, true, 1).0.timing.unwrap(), run(blocks, before, false, 1).0);
        let error = 100.0 * (full.timing.unwrap().cycles as f64 / timing.cycles as f64 - 1.0).abs();
        let stated = timing.sampled.unwrap().uncertainty_percent;
        assert!(error <= stated, "{before}: off by {error}%, and {stated}% stated");
    }
}

#[test]
fn a_kernel_that_reads_a_clock_is_timed_whole() {
    let (report, _) = run(40 * WAVE, "mov.u32 %r3, %clock; st.global.u32 [%data], %r3;", true, 1);
    assert_eq!(report.timing.unwrap().sampled, None);
}
