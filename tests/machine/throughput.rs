//! Many warps keep one unit busy.

use gpusim::report::{Bottleneck, Timing};

use crate::support::{Gpu, assert_near, line, looping};

/// Reads a buffer once in each launch, in whole lines and with eight loads in flight for each warp.
fn stream(gpu: impl Fn(&str) -> Gpu, blocks: u32, rounds: u32) -> (Gpu, u32, [Timing; 2]) {
    let row = 4 * 256 * blocks;
    let loads = (1..=8).map(|n| format!("ld.global.f32 %f{n}, [%d0+{}];", (n - 1) * row));
    let sums = (1..=8).map(|n| format!("add.f32 %f0, %f0, %f{n};"));
    let mut gpu = gpu(&looping(
        "mad.wide.u32 %d0, %id, 4, %data; mov.f32 %f0, 0.0;",
        &format!("{} add.u64 %d0, %d0, {};", loads.chain(sums).collect::<String>(), 8 * row),
        "setp.ne.f32 %more, %f0, 0.0; @%more st.global.f32 [%data], %f0;",
    ));
    let bytes = 8 * row * rounds;
    let launch = line(blocks, 256).arg(gpu.allocate(bytes)).arg(rounds);
    let timings = [(); 2].map(|()| gpu.time("k", &launch));
    (gpu, bytes, timings)
}

#[test]
fn a_stream_runs_at_the_bandwidth_of_dram() {
    for name in ["sm_13", "sm_20", "sm_70"] {
        let changes =
            ["launch.fixed_cycles=0", "sms=8", "dram.peak_gb_per_s=20", "dram.overhead_bytes=0", "dram.rows=None"];
        let (mut gpu, bytes, [cold, _]) = stream(|ptx| Gpu::new(name, &changes, ptx), 16, 16);
        let limit = 20.0 * gpu.config().dram.efficiency;
        assert_eq!((cold.dram.read_bytes, cold.bottleneck), (bytes.into(), Bottleneck::Dram), "{name}");
        assert!((0.93 * limit..=limit).contains(&cold.dram.gb_per_s), "{name}: {} of {limit}", cold.dram.gb_per_s);
    }
}

/// Little's law.
#[test]
fn a_stream_with_few_requests_in_flight_moves_that_many_lines_in_each_round_trip() {
    for requests in [2, 4] {
        let changes = ["launch.fixed_cycles=0", "sms=2", &format!("load_store.requests_in_flight={requests}")];
        let (mut gpu, bytes, [cold, _]) = stream(|ptx| Gpu::new("sm_20", &changes, ptx), 2, 16);
        let config = gpu.config();
        let round_trip =
            2 * config.interconnect.latency_cycles + config.l2.unwrap().latency_cycles + config.dram.latency_cycles;
        let expected = f64::from(2 * requests * 128) / f64::from(round_trip);
        assert_near(f64::from(bytes) / cold.cycles as f64, expected, 5.0, "bytes per cycle");
    }
}

#[test]
fn a_second_launch_finds_in_l2_only_what_fits() {
    let (_, bytes, [cold, warm]) = stream(|ptx| Gpu::new("sm_20", &[], ptx), 16, 2);
    assert_eq!((cold.dram.read_bytes, cold.l2.unwrap().reads.hits), (bytes.into(), 0));
    assert_eq!((warm.dram.read_bytes, warm.l2.unwrap().reads.hits), (0, u64::from(bytes) / 32));
    assert!(warm.cycles < cold.cycles);

    // Under LRU, a stream of over twice the cache's size has pushed out each line before it comes round again.
    let (_, bytes, [_, second]) = stream(|ptx| Gpu::new("sm_20", &[], ptx), 16, 16);
    assert_eq!(second.dram.read_bytes, u64::from(bytes));
}

#[test]
fn an_n_way_bank_conflict_takes_n_passes() {
    // The passes of a warp with no conflict, and the stride in words from which conflicts start.
    for (name, groups, free_stride) in [("sm_13", 2, 1), ("sm_20", 1, 1), ("sm_35", 1, 2), ("sm_90", 1, 1)] {
        for ways in [2, 4, 16] {
            let mut gpu = Gpu::new(
                name,
                &[],
                &looping(
                    &format!(
                        ".shared .align 4 .b8 tile[8192]; mov.u32 %r0, tile; and.b32 %r1, %id, 31;
                        mad.lo.u32 %r0, %r1, {}, %r0;",
                        4 * ways * free_stride
                    ),
                    &"st.volatile.shared.u32 [%r0], %id;".repeat(32),
                    "",
                ),
            );
            let data = gpu.allocate(4);
            let [short, long] = [4u32, 8].map(|rounds| gpu.time("k", &line(1, 512).arg(data).arg(rounds)));
            let (requests, what) = (16 * 32 * 4, format!("{ways} ways on {name}"));
            let passes = requests * groups * ways;
            let store = &short.shared.store;
            assert_eq!(
                (store.transactions, store.bank_conflicts),
                (passes, Some(passes - requests * groups)),
                "{what}"
            );
            let expected = passes as f64 * gpu.config().shared.pass_cycles;
            assert_near((long.cycles - short.cycles) as f64, expected, 3.0, &what);
        }
    }
}

#[test]
fn operands_from_one_register_bank_are_read_a_port_at_a_time() {
    // No instruction shares a register with its neighbours, so none finds an operand at hand.
    let each = |count, line: fn(u32) -> String| (0..count).map(line).collect::<String>();
    let ptx = looping(
        &each(24, |n| format!("ld.global.f32 %f{n}, [%data+{}];", 4 * n)),
        &each(8, |n| format!("fma.rn.f32 %f{n}, %f{}, %f{}, %f{n};", n + 8, n + 16)).repeat(16),
        &each(8, |n| format!("st.global.f32 [%data+{}], %f{n};", 4 * n)),
    );
    for (ports, cycles_each) in [(3, 1.0), (2, 2.0), (1, 3.0)] {
        let ports = format!("registers.ports_per_bank={ports}");
        // The warps take turns, so that none is left to finish alone.
        let changes =
            ["issue.schedulers=1", "issue.policy=RoundRobin", "issue.interval_cycles=1", "registers.banks=1", &ports];
        let mut gpu = Gpu::new("sm_20", &changes, &ptx);
        let data = gpu.allocate(96);
        let [short, long] = [4u32, 8].map(|rounds| gpu.time("k", &line(1, 512).arg(data).arg(rounds)).cycles);
        assert_near((long - short) as f64 / f64::from(16 * 128 * 4), cycles_each, 5.0, &ports);
    }
}

/// Results per clock of one SM, from the table "Throughput of Native Arithmetic Instructions" of the CUDA Programming
/// Guide, or the column of a GeForce card where it has one. A 0 stands where the chip has no such instruction, where it
/// takes dual issue, where ptxas has since found another pipe, or where the table is silent. For sm_90, conversions to
/// and from 16-bit floats are as measured on an H100.
#[test]
fn each_instruction_runs_at_its_published_rate() {
    let configs =
        ["sm_10", "sm_13", "sm_20", "sm_35", "sm_52", "sm_61", "sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90"];
    #[rustfmt::skip]
    let table = [
        ("fma.rn.f16x2 A, A, B, B;",                  [0, 0,  0,   0,   0,   1, 64, 64, 128,  64,  64, 128]),
        ("fma.rn.f32 A, A, B, B;",                    [8, 8, 32,   0, 128, 128, 64, 64,  64, 128, 128, 128]),
        ("fma.rn.f64 D, D, D, D;",                    [0, 1,  4,  64,   4,   4, 32,  2,  32,   2,   2,  64]),
        ("rsqrt.approx.ftz.f32 A, A;",                [2, 2,  4,  32,  32,  32, 16, 16,  16,  16,  16,  16]),
        ("add.u32 A, A, B;",                          [8, 8, 32,   0, 128, 128,  0,  0,   0,   0,   0,   0]),
        ("mad.lo.u32 A, A, B, B;",                    [0, 0, 16,  32,   0,   0, 64, 64,  64,  64,  64,  64]),
        ("shr.u32 A, A, B;",                          [8, 8, 16,  64,  64,  64, 64, 64,  64,  64,  64,  64]),
        ("shl.b32 A, B, 3;",                          [8, 8, 16,  64,  64,  64,  0,  0,   0,   0,   0,   0]),
        ("set.lt.u32.u32 A, A, B;",                   [8, 8, 32,   0,  64,  64, 64, 64,  64,  64,  64,  64]),
        ("min.f32 A, A, B;",                          [8, 8, 32,   0,  64,  64, 64, 64,  64,  64,  64,  64]),
        ("brev.b32 A, A;",                            [0, 0, 16,  32,  64,  64, 16, 16,  16,  16,  16,  16]),
        ("bfe.u32 A, A, B, B;",                       [0, 0, 16,  32,  64,  64,  0,  0,   0,   0,   0,   0]),
        ("xor.b32 A, A, B;",                          [8, 8, 32,   0, 128, 128, 64, 64,  64,  64,  64,  64]),
        ("popc.b32 A, A;",                            [0, 0, 16,  32,  32,  32, 16, 16,  16,  16,  16,  16]),
        ("sad.u32 A, A, B, B;",                       [0, 0, 16,  32,  64,  64, 64, 64,  64,  64,  64,  64]),
        ("shfl.sync.bfly.b32 A, A, 1, 31, -1;",       [0, 0,  0,  32,  32,  32, 32, 16,  32,  32,  32,  32]),
        ("redux.sync.add.u32 A, A, -1;",              [0, 0,  0,   0,   0,   0,  0,  0,  16,  16,  16,  16]),
        ("cvt.s32.s8 A, A;",                          [8, 8, 16, 128,  32,  32,  0,  0,  64,  64,  64,  64]),
        ("cvt.f64.f32 D, A; cvt.rn.f32.f64 A, D;",    [0, 1,  4,  32,   4,   4, 16,  2,  16,   2,   2,  16]),
        ("mov.b64 D, {A, B}; cvt.rzi.s32.f64 A, D;",  [0, 1,  4,  32,   4,   4, 16,  2,  16,   2,   2,  16]),
        ("cvt.rn.f32.s32 A, A;",                      [8, 8, 16,  32,  32,  32, 16, 16,  16,   0,   0,  64]),
        ("cvt.rzi.s32.f32 A, A;",                     [8, 8, 16,  32,  32,  32, 16, 16,  16,  16,  16,  16]),
        ("mov.b32 {%h, _}, A; cvt.f32.f16 A, %h;",    [8, 8, 16,  32,  32,  32,  0,  0,   0,   0,   0,  64]),
        ("cvt.rn.f16x2.f32 A, A, B;",                 [0, 0,  0,   0,   0,   0,  0,  0,   0,   0,   0,  64]),
    ];
    let mut wrong = Vec::new();
    for (text, rates) in table {
        // Each result is used twice, so that no two instructions become one, and six are under way at once.
        let each = |text: &str| -> String {
            let names =
                |n: u32| [("A", format!("%a{n}")), ("B", format!("%a{}", (n + 6) % 12)), ("D", format!("%w{}", n % 6))];
            let step = |n| names(n).iter().fold(text.to_owned(), |text, (name, register)| text.replace(name, register));
            (0..12).map(step).collect()
        };
        let (bits, kept) = if text.contains("D, D") { (64, "D") } else { (32, "A") };
        let declarations = ".reg .b32 %a<12>; .reg .b64 %w<6>; .reg .b16 %h; mad.wide.u32 %d0, %id, 8, %data;";
        let ptx = looping(
            &format!("{declarations} {}", each(&format!("ld.volatile.global.b{bits} {kept}, [%d0];"))),
            &each(text).repeat(8),
            &each(&format!("st.volatile.global.b{bits} [%d0], {kept};")),
        );
        for (config, rate) in configs.into_iter().zip(rates).filter(|&(_, rate)| rate > 0) {
            let mut gpu = Gpu::new(config, &["sms=1", "issue.cold_fetch=None"], &ptx);
            let data = gpu.allocate(8 * 256);
            let [_, short, long] =
                [1u32, 8, 12].map(|rounds| gpu.time("k", &line(1, 256).arg(data).arg(rounds)).cycles);
            let found = (256 * 96 * 4 * text.matches("cvt").count().max(1)) as f64 / (long - short) as f64;
            if (found / f64::from(rate) - 1.0).abs() > 0.1 {
                wrong.push(format!("{text} runs at {found:.1} on {config}, not {rate}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn both_halves_of_l2_serve_however_the_sms_are_grouped() {
    let cycles = |groups: u32| {
        let change = format!("interconnect.clusters.count={groups}");
        stream(|ptx| Gpu::new("sm_90", &[&change], ptx), 264, 4).2[1].cycles as f64
    };
    [1, 3].into_iter().for_each(|groups| assert_near(cycles(groups), cycles(8), 10.0, "a warm stream"));
}
