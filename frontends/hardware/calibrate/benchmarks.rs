//! The microbenchmarks, each with the config field that it decides.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use gpusim::Ptx;
use gpusim::workload::{Dimensions, LaunchSettings, Workload};

use super::forms::{self, FORMS, RIVALS};
use super::hopper_kernels::{self, BOX_ROWS};
use super::kernels::{self, TILE_BYTES, UNROLL};
use super::search::Scale::{self, *};
use crate::error::Result;

pub struct Benchmark {
    pub field: String,
    pub scale: Scale,
    /// What is timed.
    pub step: String,
    /// The compute capabilities of the cards that can run it.
    pub capabilities: RangeInclusive<u32>,
    ptx: String,
    /// Where the module has several.
    kernel: Option<String>,
    /// The generator of its buffer.
    data: String,
    threads: u32,
    /// The blocks of a cluster, which take their steps side by side.
    cluster: Option<u32>,
    /// A short run, whose time is taken off that of the long one to leave out the start and the end.
    short: Option<Size>,
    long: Size,
    steps_per_round: f64,
}

#[derive(Clone, Copy)]
struct Size {
    blocks: u32,
    rounds: u32,
}

impl Benchmark {
    /// `run` gives the cycles of a workload with one launch.
    pub fn cycles_per_step(&self, mut run: impl FnMut(&Workload) -> Result<f64>) -> Result<f64> {
        let ptx = Ptx::parse(&self.field, self.ptx.as_str())?;
        let mut cycles_and_steps = |Size { blocks, rounds }| -> Result<(f64, f64)> {
            let mut settings = LaunchSettings::default();
            settings.kernel = self.kernel.clone();
            settings.grid = Some(Dimensions([blocks, 1, 1]));
            settings.block = Some(Dimensions([self.threads, 1, 1]));
            settings.cluster = self.cluster.map(|blocks| Dimensions([blocks, 1, 1]));
            let in_turn = blocks / self.cluster.unwrap_or(1);
            settings.args = vec![self.data.clone(), format!("u32:{rounds}")];
            Ok((run(&settings.workload(&ptx)?)?, f64::from(in_turn) * f64::from(rounds) * self.steps_per_round))
        };
        let (short, long) = (self.short.map_or(Ok((0.0, 0.0)), &mut cycles_and_steps)?, cycles_and_steps(self.long)?);
        Ok((long.0 - short.0) / (long.1 - short.1))
    }

    /// One warp runs an unrolled loop.
    fn new(field: &str, scale: Scale, step: &str, ptx: String) -> Self {
        let (data, long) = ("zeros:u32:2K".into(), Size { blocks: 1, rounds: 1 });
        let (capabilities, steps_per_round) = (0..=u32::MAX, UNROLL.into());
        Benchmark {
            field: field.into(),
            scale,
            step: step.into(),
            capabilities,
            ptx,
            kernel: None,
            data,
            threads: 32,
            cluster: None,
            short: None,
            long,
            steps_per_round,
        }
        .sizes((1, 16), (1, 256))
    }

    /// Each is blocks and rounds.
    fn sizes(self, short: (u32, u32), long: (u32, u32)) -> Self {
        let size = |(blocks, rounds)| Size { blocks, rounds };
        Benchmark { short: Some(size(short)), long: size(long), ..self }
    }

    fn data(self, generator: impl Into<String>) -> Self {
        Benchmark { data: generator.into(), ..self }
    }

    fn threads(self, threads: u32, steps_per_round: u32) -> Self {
        Benchmark { threads, steps_per_round: steps_per_round.into(), ..self }
    }
}

const FMA: &str = "fma.rn.f32 %f, %f, %g, %g;";
const DOUBLE_FMA: &str = "fma.rn.f64 %d, %d, %e, %e;";
const ROTATE: &str = "shf.l.wrap.b32 %a, %a, %a, %k;";
const MULTIPLY: &str = "mad.lo.u32 %a, %a, %a, %k;";
const RSQRT: &str = "rsqrt.approx.ftz.f32 %f, %f;";
const OPERANDS: &str = "random:u32:2K:3:1000";

const PIPES: [(&str, &str, &str); 5] = [
    ("pipes.float_lanes", "fma.f32", FMA),
    ("pipes.integer_lanes", "shf", ROTATE),
    ("pipes.multiply_lanes", "mad.lo.u32", MULTIPLY),
    ("pipes.double_lanes", "fma.f64", DOUBLE_FMA),
    ("pipes.special_lanes", "rsqrt.approx.ftz", RSQRT),
];

const OPERATIONS: [(&str, &str, &str); 13] = [
    ("operations.float.latency_cycles", "fma.f32", FMA),
    ("operations.double.latency_cycles", "fma.f64", DOUBLE_FMA),
    ("operations.logic.latency_cycles", "shf", ROTATE),
    ("operations.int_add.latency_cycles", "pair of add.u32", "add.u32 %a, %a, %b; add.u32 %b, %b, %a;"),
    ("operations.int_multiply.latency_cycles", "mad.lo.u32", MULTIPLY),
    ("operations.int64_multiply.latency_cycles", "mad.lo.u64", "mad.lo.u64 %l, %l, %l, %m;"),
    ("operations.int_divide.latency_cycles", "div.u32", "div.u32 %a, 1000000007, %a;"),
    ("operations.bit_count.latency_cycles", "popc", "popc.b32 %a, %a;"),
    ("operations.float_divide.latency_cycles", "div.rn.f32", "div.rn.f32 %f, %g, %f;"),
    ("operations.double_divide.latency_cycles", "div.rn.f64", "div.rn.f64 %d, %e, %d;"),
    ("operations.special.latency_cycles", "rsqrt.approx.ftz", RSQRT),
    ("operations.convert.latency_cycles", "cvt.rzi.s32.f32", "cvt.rzi.ftz.s32.f32 %k, %f; mov.b32 %f, %k;"),
    ("operations.shuffle.latency_cycles", "shfl", "shfl.sync.bfly.b32 %a, %a, 1, 31, -1;"),
];

/// In an order in which each depends only on the fields of those before it. `reported` sizes them for the card.
pub fn all(reported: &BTreeMap<String, f64>) -> Vec<Benchmark> {
    let figure = |field: &str, least: u32| reported.get(field).map_or(0, |&value| value as u32).clamp(least, 1 << 30);
    let pipes = PIPES.map(|(field, name, step)| {
        let benchmark = Benchmark::new(field, Lanes, &format!("a warp's {name} on a full SM"), kernels::chain(step));
        benchmark.data(OPERANDS).threads(1024, 32 * UNROLL).sizes((1, 8), (1, 136))
    });
    let operations = OPERATIONS.map(|(field, name, step)| {
        Benchmark::new(field, WholeCycles, &format!("a dependent {name}"), kernels::chain(step)).data(OPERANDS)
    });
    let memory = beyond_the_sm(figure("sms", 1).min(1 << 10), figure("l2.bytes", 1 << 20));
    pipes
        .into_iter()
        .chain(operations)
        .chain(within_the_sm())
        .chain(memory)
        .chain(since_hopper())
        .chain(launches())
        .collect()
}

pub struct FormBenchmarks {
    pub form: &'static str,
    pub chain: Benchmark,
    pub rate: Benchmark,
    pub beside_rivals: [Benchmark; RIVALS.len()],
}

impl FormBenchmarks {
    pub fn all(&self) -> impl Iterator<Item = &Benchmark> {
        [&self.chain, &self.rate].into_iter().chain(&self.beside_rivals)
    }
}

pub fn of_forms() -> impl Iterator<Item = FormBenchmarks> {
    FORMS.iter().map(|&(form, capability, step)| {
        let one_warp = |name: &str, kernel: &str| {
            let benchmark =
                Benchmark::new(&format!("{form} {name}"), WholeCycles, form, forms::module(step, capability));
            let data = format!("random:u32:{}K:3:1000", forms::THREAD_BYTES / 4);
            Benchmark { capabilities: capability..=u32::MAX, kernel: Some(kernel.into()), ..benchmark.data(data) }
        };
        let full_sm = |name: &str, kernel| one_warp(name, kernel).threads(1024, 32 * UNROLL).sizes((1, 24), (1, 72));
        let beside_rivals = RIVALS.map(|(rival, _)| full_sm(&format!("beside {rival}"), rival));
        FormBenchmarks { form, chain: one_warp("in a chain", "alone"), rate: full_sm("alone", "alone"), beside_rivals }
    })
}

fn within_the_sm() -> Vec<Benchmark> {
    let shared_load = kernels::in_shared(1, "ld.shared.u32 %a, [%a];");
    let conflicting_load = kernels::in_shared(32, "ld.volatile.shared.u32 %k, [%a]; add.u32 %b, %b, %k;");
    let conflicting_atomic = kernels::in_shared(32, "red.shared.add.u32 [%a], %thread;");
    let constant_load = "mov.u64 %m, table; cvt.u64.u32 %l, %a; add.u64 %m, %m, %l; ld.const.u32 %a, [%m];";
    let barrier = || kernels::chain("bar.sync 0;");
    vec![
        Benchmark::new("shared.latency_cycles", WholeCycles, "a dependent shared load", shared_load),
        Benchmark::new("shared.pass_cycles", Cycles, "a pass of a 32-way conflict", conflicting_load)
            .threads(256, 256 * UNROLL)
            .sizes((1, 2), (1, 18)),
        Benchmark::new("shared.atomic_pass_cycles", Cycles, "a pass of a 32-way atomic conflict", conflicting_atomic)
            .threads(256, 256 * UNROLL)
            .sizes((1, 2), (1, 18)),
        Benchmark::new(
            "constant.latency_cycles",
            WholeCycles,
            "a dependent constant load",
            kernels::chain(constant_load),
        ),
        Benchmark::new("l1.latency_cycles", WholeCycles, "a dependent load from L1", kernels::chase_global("ca"))
            .data("ring:u32:1K:32")
            .threads(1, UNROLL),
        Benchmark::new("issue.barrier_cycles", WholeCycles, "a barrier of 2 warps", barrier()).threads(64, UNROLL),
        Benchmark::new("issue.barrier_interval_cycles", Cycles, "a barrier of 32 warps", barrier())
            .threads(1024, UNROLL)
            .sizes((1, 8), (1, 72)),
    ]
}

fn beyond_the_sm(sms: u32, l2_bytes: u32) -> Vec<Benchmark> {
    let tiles_in = |bytes: u32| 1u32 << (bytes / TILE_BYTES).ilog2();
    let stream = |field, scale, step, writes, stride, tiles: u32| {
        let benchmark = Benchmark::new(field, scale, step, kernels::stream(writes, stride, tiles));
        benchmark.data(format!("zeros:u8:{tiles}x{TILE_BYTES}")).threads(1024, TILE_BYTES >> 10)
    };
    // They fit in one half of L2, and are so many that SMs seldom read one at the same time, which would merge their reads.
    let (resident, blocks) = (tiles_in(l2_bytes / 3), sms);
    // By then the blocks have been over the whole ring twice.
    let warm = 2 * resident.div_ceil(blocks) + 2;
    let one_sm = |field, step, writes| stream(field, Rate, step, writes, 1, 4).sizes((1, 8), (1, 72));
    let same_address = kernels::at_one_word("red.global.add.u32 [%at], %thread;");
    let same_float = kernels::at_one_word("red.global.add.f32 [%at], 0f3F800000;");
    vec![
        // A ring of 2048 lines, so the short run warms it.
        Benchmark::new(
            "interconnect.latency_cycles",
            WholeCycles,
            "a dependent load from L2",
            kernels::chase_global("cg"),
        )
        .data("ring:u32:64K:32")
        .threads(1, UNROLL)
        .sizes((1, 64), (1, 192)),
        // No line of this ring comes up twice.
        Benchmark::new("dram.latency_cycles", WholeCycles, "a dependent load from DRAM", kernels::chase_global("cg"))
            .data("ring:u32:2M:32")
            .threads(1, UNROLL)
            .sizes((1, 16), (1, 80)),
        one_sm("interconnect.reply_bytes_per_cycle", "a KB that one SM reads from L2", false),
        one_sm("interconnect.request_bytes_per_cycle", "a KB that one SM writes to L2", true),
        stream("l2.sector_cycles", Cycles, "a KB that all SMs read from L2", false, 37, resident)
            .sizes((blocks, warm), (blocks, warm + 8)),
        Benchmark::new(
            "l2.request_cycles",
            Cycles,
            "1024 sectors that all SMs gather from L2",
            kernels::gather(resident * TILE_BYTES),
        )
        .data(format!("zeros:u8:{resident}x{TILE_BYTES}"))
        .threads(1024, 4)
        .sizes((blocks, 4), (blocks, 6)),
        stream("l2.halves.bytes_per_cycle", Rate, "a KB that all SMs write to L2", true, 37, resident)
            .sizes((blocks, 2), (blocks, 8)),
        stream("dram.efficiency", Rate, "a KB read from DRAM", false, 0, 4096).sizes((1024, 1), (4096, 1)),
        Benchmark::new("l2.atomic_cycles", Cycles, "a lane's atomic on one word", same_address)
            .threads(256, 256 * UNROLL)
            .sizes((8, 1), (8, 3)),
        Benchmark::new("l2.float_atomic_cycles", Cycles, "a lane's atomic on one float", same_float)
            .threads(256, 256 * UNROLL)
            .sizes((8, 1), (8, 3)),
        Benchmark::new(
            "interconnect.fence_cycles",
            WholeCycles,
            "a fence beyond the block",
            kernels::chain("membar.gl;"),
        )
        .sizes((1, 1), (1, 9)),
    ]
}

fn since_hopper() -> Vec<Benchmark> {
    use hopper_kernels::{MAP, hopeless_wait, in_other_block, products, tensor_copies};
    let new =
        |field, scale, step, ptx| Benchmark { capabilities: 90..=u32::MAX, ..Benchmark::new(field, scale, step, ptx) };
    let wgmma =
        |field, scale, step, ptx| Benchmark { capabilities: 90..=90, ..Benchmark::new(field, scale, step, ptx) };
    let remote =
        |field, scale, step, ptx| Benchmark { cluster: Some(2), ..new(field, scale, step, in_other_block(ptx)) };
    let wide_load = "ld.volatile.shared::cluster.v4.u32 {%w0, %w1, %w2, %w3}, [%a];
        xor.b32 %w0, %w0, %w1; xor.b32 %w2, %w2, %w3; xor.b32 %b, %b, %w0; xor.b32 %b, %b, %w2;";
    vec![
        new("suspended_waits.timeout_cycles", WholeCycles, "a try_wait that gives up", hopeless_wait())
            .threads(1, 1)
            .sizes((1, 2), (1, 18)),
        wgmma("warpgroups.lanes", Lanes, "an m64n256k16 wgmma on a busy SM", products(256, 4, 1))
            .threads(256, 8)
            .sizes((1, 4), (1, 68)),
        wgmma("warpgroups.latency_cycles", WholeCycles, "an awaited m64n64k16 wgmma", products(64, 1, 0))
            .threads(128, 1)
            .sizes((1, 16), (1, 528)),
        new("copy_engine.request_cycles", Cycles, "a 16-byte row of a tensor copy", tensor_copies())
            .data(MAP)
            .threads(1, UNROLL * BOX_ROWS)
            .sizes((1, 2), (1, 10)),
        remote("clusters.latency_cycles", WholeCycles, "a dependent remote load", "ld.shared::cluster.u32 %a, [%a];")
            .threads(1, UNROLL)
            .sizes((2, 2), (2, 18)),
        remote("clusters.flit_cycles", Cycles, "32 bytes that an SM reads from another", wide_load)
            .threads(512, 256 * UNROLL)
            .sizes((2, 1), (2, 9)),
    ]
}

fn launches() -> Vec<Benchmark> {
    let launch = |field, scale, step| Benchmark::new(field, scale, step, kernels::one_store()).threads(32, 1);
    let whole = launch("launch.fixed_cycles", WholeCycles, "a launch of one store");
    vec![
        launch("launch.block_interval_cycles", Cycles, "an empty block").sizes((8192, 1), (65536, 1)),
        Benchmark { short: None, long: Size { blocks: 1, rounds: 1 }, ..whole },
    ]
}

#[test]
fn every_benchmark_is_valid_ptx_for_a_field_that_exists() {
    let config = gpusim::Config::load("sm_90").unwrap().fields();
    for benchmark in all(&BTreeMap::new()) {
        assert!(config.contains_key(&benchmark.field), "{}", benchmark.field);
        benchmark.cycles_per_step(|_| Ok(0.0)).unwrap();
    }
}
