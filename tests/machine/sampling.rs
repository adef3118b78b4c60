//! A sampled launch, against arithmetic and against the same launch with every block timed.

use gpusim::report::Report;

use crate::support::{Arg, Gpu, assert_near, ints, line, looping};

const THREADS: u32 = 256;
/// Two SMs hold six blocks each.
const WAVE: u32 = 12;

/// Each thread takes its word through `x = 3x + 1`, for `rounds` or what `before` makes of them. The buffer has a
/// second half, for `before` to read.
fn run(blocks: u32, before: &str, sample: bool, threads: usize) -> (Report, Vec<u32>) {
    let ptx = looping(
        &format!("mov.u32 %r1, 0; {before} mad.wide.u32 %d0, %id, 4, %data; ld.global.u32 %r3, [%d0];"),
        "mad.lo.u32 %r3, %r3, 3, 1;",
        "add.u32 %r3, %r3, %r1; st.global.u32 [%d0], %r3;",
    );
    let launch = line(blocks, THREADS).sample(sample).threads(threads);
    let mut gpu = Gpu::new("sm_20", &["sms=2", "launch.fixed_cycles=0", "l2.bytes=192K"], &ptx);
    let mut outcome = gpu.run("k", launch, &[ints(2 * blocks * THREADS, |id| id), Arg::Scalar(2)]);
    outcome.buffers[0].truncate((blocks * THREADS) as usize);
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
fn blocks_that_differ_along_the_grid_come_within_the_uncertainty() {
    let blocks = 100 * WAVE;
    // `%r3` is a word of the buffer's second half.
    let read = "mad.wide.u32 %d0, %r3, 4, %data; ld.global.u32 %r1, [%d0+1228800];";
    let with_reads = |address: &str| {
        format!("{address} {read} xor.b32 %r3, %r3, 1024; mov.u32 %r2, %r1; {read} add.u32 %r1, %r1, %r2;")
    };
    let middle = "sub.u32 %r3, %r0, 600; setp.lt.u32 %more, %r3, 30;";
    for before in [
        // More rounds: late, in the middle, growing, and every so often.
        "setp.ge.u32 %more, %r0, 900; @%more mov.u32 %rounds, 40;".into(),
        format!("{middle} @%more mov.u32 %rounds, 100;"),
        "shr.u32 %r3, %r0, 6; add.u32 %rounds, %rounds, %r3;".into(),
        "and.b32 %r3, %r0, 240; setp.eq.u32 %more, %r3, 240; @%more mov.u32 %rounds, 40;".into(),
        // One thread runs long: late, and then early.
        "setp.eq.u32 %more, %id, 280000; @%more mov.u32 %rounds, 20000;".into(),
        "setp.eq.u32 %more, %id, 0; @%more mov.u32 %rounds, 2000;".into(),
        // The same instructions, but late blocks miss, those in the middle scatter, or late ones conflict.
        with_reads("setp.ge.u32 %more, %r0, 400; selp.u32 %r3, %id, %r2, %more;"),
        with_reads(&format!("{middle} selp.u32 %r3, 32, 1, %more; mul.lo.u32 %r3, %r3, %r2;")),
        ".shared .align 4 .b8 tile[4096]; setp.ge.u32 %more, %r0, 700; selp.u32 %r3, 128, 4, %more;
         mul.lo.u32 %r3, %r3, %r2; and.b32 %r3, %r3, 4092; mov.u32 %r2, tile; add.u32 %r3, %r3, %r2;
         st.volatile.shared.u32 [%r3], %id;"
            .into(),
    ] {
        let ((report, words), (full, full_words)) = (run(blocks, &before, true, 1), run(blocks, &before, false, 1));
        assert!(words == full_words, "{before}");
        assert_eq!(report.warp_instructions, full.warp_instructions, "{before}");
        let (timing, full) = (report.timing.unwrap(), full.timing.unwrap());
        let stated = timing.sampled.map_or(0.0, |sampled| sampled.uncertainty_percent);
        assert!(stated < 10.0, "{before}: {stated}%");
        assert_near(full.cycles as f64, timing.cycles as f64, stated, &before);
        assert_eq!(timing.global.load.transactions, full.global.load.transactions, "{before}");
        assert_eq!(timing.shared.store, full.shared.store, "{before}");
    }
}

#[test]
fn a_stretch_of_as_many_instructions_that_depend_on_each_other_is_timed() {
    let chain =
        |registers: [u32; 4]| registers.map(|n| format!("fma.rn.f32 %f{n}, %f{n}, %f{n}, 1.0;")).concat().repeat(8);
    let start: String = (0..4).map(|n| format!("add.u32 %r3, %id, {n}; cvt.rn.f32.u32 %f{n}, %r3;")).collect();
    let ptx = looping(
        &format!("{start} sub.u32 %r3, %r0, 150; setp.lt.u32 %more, %r3, 100; @%more bra serial;"),
        &chain([0, 1, 2, 3]),
        &format!(
            "bra done; serial: {} sub.u32 %rounds, %rounds, 1; setp.ne.u32 %more, %rounds, 0; @%more bra serial;
             done: add.f32 %f0, %f0, %f1; add.f32 %f2, %f2, %f3; add.f32 %f0, %f0, %f2; st.global.f32 [%data], %f0;",
            chain([0; 4])
        ),
    );
    let timing = |sample| {
        let launch = line(1000, 32).shared_bytes(100_000).sample(sample);
        let mut gpu = Gpu::new("sm_90", &["sms=2", "launch.fixed_cycles=0"], &ptx);
        gpu.run("k", launch, &[ints(1, |_| 0), Arg::Scalar(8)]).report.timing.unwrap()
    };
    let (estimate, full) = (timing(true), timing(false));
    let stated = estimate.sampled.expect("most waves are alike").uncertainty_percent;
    assert_near(full.cycles as f64, estimate.cycles as f64, stated, "cycles");
}

#[test]
fn blocks_that_wait_for_others_are_timed_whole() {
    // Each waits until the first thread has stored its result.
    let wait = "setp.eq.u32 %more, %r0, 0; @%more bra go;
        wait: ld.volatile.global.u32 %r3, [%data]; setp.eq.u32 %more, %r3, 0; @%more bra wait; go:";
    let (report, words) = run(20 * WAVE, wait, true, 1);
    assert!(report.notes.iter().any(|note| note.contains("wait for one another")), "{:?}", report.notes);
    assert!(words.iter().zip(0..).all(|(&word, id)| word == 9 * id + 4));
}

#[test]
fn a_kernel_that_reads_a_clock_is_timed_whole() {
    let (report, _) = run(40 * WAVE, "mov.u32 %r3, %clock; st.global.u32 [%data], %r3;", true, 1);
    assert_eq!(report.timing.unwrap().sampled, None);
}
