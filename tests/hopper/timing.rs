//! Each kernel times a step with `%clock`. The expected cycles are an H100's, from such loops.

use gpusim::{Config, Device, Launch, Ptx};

/// The cycles that block 0's last thread takes over the last of three runs of `step`. `leader` is true in thread 0, `round`
/// counts the runs, `data` is a buffer, `tile` has 32 KB, and `full` is an mbarrier that expects one arrival.
fn cycles(step: &str, launch: Launch) -> f64 {
    let sums = Vec::from_iter((0..128).map(|index| format!("f{index}")));
    let ptx = format!(
        ".version 8.0 .target sm_90a .address_size 64
        .entry k(.param .u64 buffer) {{
            .reg .pred p, leader; .reg .b32 round, start, thread, r<4>; .reg .b64 data, d<2>; .reg .f32 f<128>;
            .shared .align 1024 .b8 tile[32768]; .shared .align 8 .b64 full;
            ld.param.u64 data, [buffer]; mov.u32 thread, %tid.x; setp.eq.u32 leader, thread, 0; mov.u32 round, 0;
            @leader mbarrier.init.shared.b64 [full], 1; @leader st.shared.u32 [tile], 0;
            mov.u32 r0, tile; bfe.u32 r0, r0, 4, 14; cvt.u64.u32 d0, r0; mov.u32 r1, 0;
        again:
            .pragma \"nounroll\";
            barrier.cluster.arrive; barrier.cluster.wait;
            mov.u32 start, %clock;
            {}
            mov.u32 r3, %clock; sub.u32 r3, r3, start;
            add.u32 round, round, 1; setp.lt.u32 p, round, 3; @p bra again;
            barrier.cluster.arrive; barrier.cluster.wait;
            mov.u32 r0, %ntid.x; sub.u32 r0, r0, 1; mov.u32 r2, %ctaid.x; setp.eq.u32 p, r0, thread;
            setp.eq.and.u32 p, r2, 0, p; @p st.global.v2.u32 [data], {{r3, r1}};
        }}",
        step.replace("SUMS", &sums.join(", "))
    );
    let mut device = Device::new(&Config::load("sm_90").unwrap());
    let module = device.load(Ptx::parse("step.ptx", ptx).unwrap()).unwrap();
    let (kernel, buffer) = (device.compile(&module, "k", None).unwrap(), device.allocate("data", 1 << 16).unwrap());
    device.launch(&kernel, &launch.arg(buffer)).unwrap_or_else(|error| panic!("{error}"));
    u32::from_le_bytes(*device.read(buffer).unwrap().first_chunk().unwrap()).into()
}

fn cluster_of(blocks: u32, threads: u32) -> Launch {
    Launch::new([blocks, 1, 1], [threads, 1, 1]).cluster([blocks, 1, 1])
}

#[track_caller]
fn assert_near(found: f64, measured: f64) {
    assert!((found / measured - 1.0).abs() <= 0.12, "{found} cycles, against the card's {measured}");
}

const WAIT: &str = "and.b32 r2, round, 1; wait: mbarrier.try_wait.parity.shared.b64 p, [full], r2; @!p bra wait;";

#[test]
fn another_warp_has_a_copys_data_only_after_a_trip_to_dram() {
    let copy = "mad.wide.u32 d1, round, 4096, data; @leader cp.async.cg.shared.global [tile], [d1+4096], 16;
        @leader cp.async.mbarrier.arrive.noinc.shared.b64 [full];";
    // A load that misses L2 takes 585 cycles or more.
    let found = cycles(&format!("{copy} {WAIT}"), cluster_of(1, 64));
    assert!((585.0..1000.0).contains(&found), "{found}");
}

#[test]
fn bulk_loads_overlap_and_are_no_faster_than_the_link() {
    let copy = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [data], 16384, [full];";
    let expect = "mbarrier.arrive.expect_tx.shared.b64 _, [full], 131072;";
    let found = cycles(&format!("{expect} {} {WAIT}", copy.repeat(8)), cluster_of(1, 1));
    // From one round trip and 124 bytes a cycle, to what the card takes.
    assert!((247.0 + 131072.0 / 124.0..=1758.0).contains(&found), "{found}");
}

#[test]
fn a_bulk_store_leaves_at_the_links_rate() {
    let [small, large] = [16, 16384].map(|bytes| {
        let store = format!("cp.async.bulk.global.shared::cta.bulk_group [data], [tile], {bytes};");
        cycles(&format!("{store} cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"), cluster_of(1, 1))
    });
    assert_near(large - small, 631.0 - 130.0);
}

#[test]
fn a_chain_of_products() {
    let product = "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {SUMS}, d0, d0, 1, 1, 1, 0, 0;
        wgmma.commit_group.sync.aligned;";
    let step =
        format!("wgmma.fence.sync.aligned; {} wgmma.wait_group.sync.aligned 0; mov.b32 r1, f0;", product.repeat(10));
    assert_near(cycles(&step, cluster_of(1, 128)), 1334.0);
}

#[test]
fn a_chain_of_remote_loads() {
    let load = "add.u32 r2, r0, r1; ld.shared::cluster.u32 r1, [r2];".repeat(32);
    let step = format!("mov.u32 r0, tile; mapa.shared::cluster.u32 r0, r0, 1; {load}");
    assert_near(cycles(&step, cluster_of(2, 1)) / 32.0, 190.0);
}

#[test]
fn most_of_a_clusters_barrier_is_its_fence() {
    let each = |arrive: &str| {
        let turn = format!("{arrive} barrier.cluster.wait; add.u32 r2, r2, 1; setp.lt.u32 p, r2, 32; @p bra turn;");
        cycles(&format!("mov.u32 r2, 0; turn: .pragma \"nounroll\"; {turn}"), cluster_of(2, 32)) / 32.0
    };
    assert_near(each("barrier.cluster.arrive.relaxed;"), 104.0);
    assert_near(each("barrier.cluster.arrive;"), 798.0);
}

/// CUTLASS has all of a warp issue its stores, and ptxas makes one `UTMASTG` of that.
#[test]
fn a_store_that_every_lane_asks_for_is_made_once() {
    let store = "cp.async.bulk.global.shared::cta.bulk_group [data], [tile], 16384;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;";
    assert_eq!(cycles(store, cluster_of(1, 32)), cycles(store, cluster_of(1, 1)));
}
