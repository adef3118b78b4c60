//! One warp waits for each result. The times are differences between two runs, which leaves out what a launch costs.

use gpusim::Config;

use crate::support::{Gpu, assert_near, line, looping};

fn chain(instruction: &str, length: usize) -> String {
    looping(
        "ld.global.f32 %f0, [%data]; ld.global.b64 %d0, [%data+8];",
        &instruction.repeat(length),
        "st.global.f32 [%data], %f0; st.global.b64 [%data+8], %d0;",
    )
}

const FLOAT: &str = "fma.rn.f32 %f0, %f0, %f0, %f0;";
const DOUBLE: &str = "fma.rn.f64 %d0, %d0, %d0, %d0;";

#[test]
fn a_dependent_chain_costs_its_latency_for_each_link() {
    for name in Config::builtin_names() {
        let costs = Gpu::new(name, &[], &chain(FLOAT, 1)).config().operations;
        for (instruction, cost) in [(FLOAT, costs.float), (DOUBLE, costs.double)] {
            let cycles = |length, rounds: u32| {
                let mut gpu = Gpu::new(name, &[], &chain(instruction, length));
                let data = gpu.allocate(16);
                gpu.time("k", &line(1, 32).arg(data).arg(rounds)).cycles as f64
            };
            let round = |length| (cycles(length, 32) - cycles(length, 16)) / 16.0;
            let what = format!("{instruction} on {name}");
            // A scheduler's share of a narrow pipe can take longer over a warp than the latency.
            let config = Gpu::new(name, &[], &chain(FLOAT, 1)).config();
            let lanes = if instruction == FLOAT { config.pipes.float_lanes } else { config.pipes.double_lanes };
            let link = cost.latency_cycles.max(32 * config.issue.schedulers / lanes);
            assert_near((round(96) - round(48)) / 48.0, link.into(), 2.0, &what);
        }
    }
}

/// The cycles of one step round a ring of pointers that lie in different lines, in each of two launches.
fn chase(name: &str, nodes: u32) -> [f64; 2] {
    const STRIDE: u32 = 256;
    let ptx = looping("mov.b64 %d0, %data;", &"ld.global.u64 %d0, [%d0];".repeat(16), "st.global.u64 [%data+8], %d0;");
    let [short, long] = [8u32, 16].map(|rounds| {
        let mut gpu = Gpu::new(name, &[], &ptx);
        let ring = gpu.allocate(nodes * STRIDE);
        let next = |word: u32| ring.address() + u64::from((word * 8 / STRIDE + 1) % nodes * STRIDE);
        gpu.write(ring, (0..nodes * STRIDE / 8).flat_map(|word| next(word).to_le_bytes()));
        [(); 2].map(|()| gpu.time("k", &line(1, 1).arg(ring).arg(rounds)).cycles as f64)
    });
    [0, 1].map(|launch| (long[launch] - short[launch]) / (8.0 * 16.0))
}

#[test]
fn a_pointer_chase_costs_the_sum_of_the_levels_that_it_passes() {
    for name in ["sm_10", "sm_13", "sm_20", "sm_35", "sm_52", "sm_70", "sm_86"] {
        let config = Gpu::new(name, &[], &chain(FLOAT, 1)).config();
        let l1 = config.l1.as_ref().map_or(0, |l1| l1.latency_cycles);
        let l2 = config.l2.map(|l2| l1 + 2 * config.interconnect.latency_cycles + l2.latency_cycles);
        // A read that falls in a refresh waits for half of it on average.
        let mean_wait = config.dram.refresh.map_or(0.0, |of| of.nanoseconds.powi(2) / 2.0 / of.interval_nanoseconds);
        let waits = (mean_wait * config.clock_mhz / 1000.0) as u32;
        let dram = l2.unwrap_or(2 * config.interconnect.latency_cycles) + config.dram.latency_cycles + waits;
        let nearest = if config.l1.is_some_and(|l1| l1.caches_global_loads) { l1 } else { l2.unwrap_or(dram) };

        let [cold, warm] = chase(name, 512);
        assert_near(cold, dram.into(), 5.0, &format!("new lines on {name}"));
        assert_near(warm, l2.unwrap_or(dram).into(), 5.0, &format!("a second launch on {name}"));
        assert_near(chase(name, 4)[0], nearest.into(), 5.0, &format!("four lines on {name}"));
    }
}

#[test]
fn blocks_run_in_waves() {
    let mut gpu = Gpu::new("sm_20", &["sms=3", "limits.blocks_per_sm=2"], &chain(FLOAT, 64));
    let (data, config) = (gpu.allocate(16), gpu.config());
    let mut run = |blocks| {
        let report = gpu.launch("k", &line(blocks, 32).arg(data).arg(64u32));
        assert_near(report.occupancy.waves, f64::from(blocks) / 6.0, 0.01, "waves");
        (report.timing.unwrap().cycles - u64::from(config.launch.fixed_cycles)) as f64
    };
    let one_block = run(1);
    for (blocks, waves) in [(6, 1.0), (7, 2.0), (12, 2.0), (13, 3.0)] {
        assert_near(run(blocks), waves * one_block, 3.0, &format!("{blocks} blocks"));
    }
}

#[test]
fn an_acquire_beyond_the_block_empties_l1() {
    for (between, misses) in
        [("", 1), ("fence.acq_rel.cta;", 1), ("fence.acq_rel.gpu;", 10), ("ld.acquire.gpu.u32 %r3, [%data+128];", 10)]
    {
        let mut gpu = Gpu::new(
            "sm_90",
            &[],
            &looping(
                "",
                &format!("ld.global.u32 %r2, [%data]; add.u32 %id, %id, %r2; {between}"),
                "st.global.u32 [%data], %id;",
            ),
        );
        let data = gpu.allocate(256);
        assert_eq!(gpu.time("k", &line(1, 1).arg(data).arg(10)).l1.unwrap().misses, misses, "{between}");
    }
}
