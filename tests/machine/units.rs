//! Cache hints, asynchronous copies and the tensor pipe, against the config's own figures.

use crate::support::{Arg, Gpu, assert_near, line, looping, zeros};

const ROUNDS: u32 = 200;

fn time(before: &str, body: &str, threads: u32, rounds: u32) -> gpusim::report::Timing {
    let mut gpu =
        Gpu::new("sm_90", &[], &looping(before, body, "st.global.f32 [%data], %f0;").replace("sm_70", "sm_80"));
    gpu.run("k", line(1, threads), &[zeros(4096), Arg::Scalar(rounds)]).report.timing.unwrap()
}

fn cycles_per_round(before: &str, body: &str, threads: u32) -> f64 {
    let [short, long] = [ROUNDS, 2 * ROUNDS].map(|rounds| time(before, body, threads, rounds).cycles);
    (long - short) as f64 / f64::from(ROUNDS)
}

#[test]
fn a_load_that_skips_l1_reads_l2_every_time() {
    for (hint, reads) in [("", 1), (".ca", 1), (".nc", 1), (".cg", ROUNDS), (".L1::no_allocate", ROUNDS)] {
        // The word is zero, so the address stays the same without the compiler knowing.
        let body = format!("ld.global{hint}.u64 %d0, [%data+512]; add.u64 %data, %data, %d0;");
        assert_eq!(time("", &body, 1, ROUNDS).l2.unwrap().read_bytes, 32 * u64::from(reads), "{hint}");
    }
}

#[test]
fn a_warp_waits_for_a_copy_only_when_it_asks_to() {
    let config = Gpu::new("sm_90", &[], &looping("", "", "")).config();
    let l2_hit =
        config.l1.unwrap().latency_cycles + 2 * config.interconnect.latency_cycles + config.l2.unwrap().latency_cycles;
    let per_round = |groups_left| {
        let copy = format!(
            "cp.async.cg.shared.global [stage], [%data+512], 16; cp.async.commit_group; cp.async.wait_group {groups_left};"
        );
        cycles_per_round(".shared .align 16 .b8 stage[16];", &copy, 1)
    };
    assert_near(per_round(0), l2_hit.into(), 10.0, "one copy at a time");
    assert_near(per_round(3), f64::from(l2_hit) / 4.0, 10.0, "four in flight");
}

#[test]
fn matrix_products_run_at_the_tensor_pipes_rate() {
    let product = |index: u32| {
        let sums = format!("{{%f{}, %f{}, %f{}, %f{}}}", 4 * index, 4 * index + 1, 4 * index + 2, 4 * index + 3);
        format!(
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {sums}, {{%id, %id, %id, %id}}, {{%id, %id}}, {sums};"
        )
    };
    let (warps, products, multiply_adds) = (32, 8, 16 * 8 * 16);
    let config = Gpu::new("sm_90", &[], &looping("", "", "")).config();
    // One block leaves the other GPCs at the full clock, by which cycles are counted.
    let (lanes, ratio) = (config.pipes.tensor_lanes, config.tensor_clock_ratio.unwrap());
    let body: String = (0..products).map(product).collect();
    assert_near(
        cycles_per_round("", &body, 32 * warps),
        f64::from(warps * products * multiply_adds / lanes) / ratio,
        5.0,
        "a round",
    );
}

/// Nsight Compute counts 32 sectors for a warp's `atomicExch` on one word.
#[test]
fn an_atomics_sector_counts_once_for_each_lane_that_shares_a_word() {
    for (words, sectors) in [(1, 32), (2, 16), (16, 2 * 2), (32, 4)] {
        let before = format!("rem.u32 %r3, %id, {words}; mad.wide.u32 %d0, %r3, 4, %data;");
        let atomic = time(&before, "atom.global.exch.b32 %r3, [%d0], 9;", 32, 1).global.atomic;
        assert_eq!((atomic.requests, atomic.transactions), (1, sectors), "{words} words");
    }
}
