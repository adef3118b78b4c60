//! The default limit is on one warp's instructions. Here it is a small one, so that the tests are quick.

use gpusim::Launch;

use crate::support::{Arg, Gpu, line, looping, zeros};

const LIMIT: u64 = 20_000;
/// Four SMs hold them all at once: 256 warps.
const BLOCKS: u32 = 32;
const THREADS: u32 = 256;

fn gpu(body: &str) -> Gpu {
    Gpu::new("sm_90", &["sms=4"], &looping("mad.wide.u32 %d0, %id, 4, %data;", body, ""))
}

fn limited(launch: Launch, functional: bool) -> Launch {
    launch.max_warp_instructions(LIMIT).functional(functional)
}

/// The message, and the warp instructions that it says had run.
fn stop(body: &str, launch: Launch, rounds: u32) -> (String, u64) {
    let mut gpu = gpu(body);
    let buffer = gpu.allocate(4 * BLOCKS * THREADS);
    let message = gpu.try_launch("k", &launch.arg(buffer).arg(rounds)).unwrap_err().to_string();
    let executed = message.split_once("finished, after ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    (message, executed)
}

#[test]
fn a_launch_of_many_limits_finishes_with_each_store_made_once() {
    let body = "ld.global.u32 %r3, [%d0]; add.u32 %r3, %r3, 1; st.global.u32 [%d0], %r3; bar.sync 0;";
    for functional in [false, true] {
        let arguments = [zeros(BLOCKS * THREADS), Arg::Scalar(200)];
        let outcome = gpu(body).run("k", limited(line(BLOCKS, THREADS), functional), &arguments);
        assert!(outcome.report.warp_instructions > 10 * LIMIT);
        assert!(outcome.buffers[0].iter().all(|&word| word == 200));
        let unlimited = line(BLOCKS, THREADS).functional(functional).max_instructions(u64::MAX);
        assert_eq!(outcome.report, gpu(body).run("k", unlimited, &arguments).report);
    }
}

#[test]
fn endless_warps_that_keep_step_are_stopped_before_each_has_reached_the_limit() {
    let (message, _) = stop("st.global.u32 [%d0], %rounds; bar.sync 0;", limited(line(1, THREADS), true), u32::MAX);
    assert!(message.contains(&format!("no warp of a block ends within {}", 4 * LIMIT)), "{message}");
}

#[test]
fn a_full_chip_of_endless_warps_is_stopped_long_before_each_has_reached_the_limit() {
    for body in [
        "st.volatile.global.u32 [%d0], %rounds;",
        "st.global.u32 [%d0], %rounds; bar.sync 0;",
        "ld.volatile.global.u32 %r3, [%d0]; add.u32 %r3, %r3, 1; st.volatile.global.u32 [%d0], %r3;",
        // It ends only when another thread says so.
        "atom.global.add.u32 %r3, [%d0], 2; or.b32 %rounds, %r3, 2;",
    ] {
        for (blocks, threads) in [(1, 32), (BLOCKS, THREADS)] {
            let (message, executed) = stop(body, limited(line(blocks, threads), false), u32::MAX);
            assert!(
                message.contains("max_instructions=N") && message.contains(&format!("0 of {blocks} blocks")),
                "{message}"
            );
            assert!(executed < 20 * LIMIT, "{message}");
        }
    }
}

#[test]
fn a_limit_that_is_given_is_on_the_whole_launch() {
    let (message, executed) = stop("st.global.u32 [%d0], %rounds;", line(BLOCKS, THREADS).max_instructions(LIMIT), 100);
    assert!(message.contains("after 20000 warp instructions") && executed > LIMIT, "{message}");
}

#[test]
fn a_fault_says_how_far_the_launch_got() {
    // One block runs at a time, and the fourth is the first to pass the buffer's end.
    let ptx = looping("mad.wide.u32 %d0, %id, 4, %data;", "st.global.u32 [%d0], 1;", "");
    for functional in [false, true] {
        let mut gpu = Gpu::new("sm_90", &["sms=1", "limits.blocks_per_sm=1"], &ptx);
        let launch = line(10, 32).functional(functional).arg(gpu.allocate(3 * 128)).arg(1u32);
        let message = gpu.try_launch("k", &launch).unwrap_err().to_string();
        assert!(message.contains("with 3 of 10 blocks finished"), "{message}");
    }
}
