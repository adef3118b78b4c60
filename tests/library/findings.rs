//! What reports and advice say of rates, broadcasts, Triton's kernels and whole programs.

use gpusim::advise::{ProblemKind, advise};
use gpusim::program::{Direction, Exit, OverheadKind, Profiler, ProgramOptions, Transfer};
use gpusim::report::{Bottleneck, Report};
use gpusim::{Config, Device, Launch, LaunchShape, Ptx, RunOptions, Workload, render};

fn kernel(directives: &str, body: &str) -> Ptx {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.extern .shared .align 16 .b8 global_smem[];
        .entry k(.param .u64 buffer) {directives} {{
        .reg .b32 t, i; .reg .f32 x; .reg .b64 a, d; .reg .pred p;
        ld.param.u64 a, [buffer]; mov.u32 t, %tid.x; cvt.rn.f32.u32 x, t; {body} ret; }}"
    );
    Ptx::parse("k.ptx", text).unwrap()
}

fn one_sm() -> Config {
    Config::load_with("sm_90", &["sms=1"]).unwrap()
}

fn run(body: &str) -> Report {
    let mut device = Device::new(&one_sm());
    let module = device.load(kernel("", body)).unwrap();
    let (kernel, buffer) = (device.compile(&module, "k", None).unwrap(), device.allocate("a", 1 << 20).unwrap());
    device.launch(&kernel, &Launch::with_shape(LaunchShape::new([1, 1, 1], [1024, 1, 1])).arg(buffer)).unwrap()
}

#[test]
fn the_roofline_counts_a_multiply_add_as_two_under_the_float_pipes_peak() {
    let report = run(&format!("{} st.global.f32 [a], x;", "fma.rn.f32 x, x, x, x;".repeat(500)));
    let timing = report.timing.as_ref().unwrap();
    let roofline = timing.roofline.as_ref().unwrap();
    assert!((roofline.gflop_per_s * timing.microseconds * 1000.0 - 2.0 * 500.0 * 1024.0).abs() < 1e-3);
    // One SM has 128 lanes, at 1.98 GHz.
    assert!((roofline.roof_gflop_per_s - 2.0 * 128.0 * 1.98).abs() < 1e-6);
    assert_eq!(roofline.limit, Bottleneck::FloatPipe);
    assert!(render::report(&report).contains("of the 506.9 GFLOP/s that the float pipe would allow"));
    assert_eq!(run("st.global.u32 [a], t;").timing.unwrap().roofline, None);
}

#[test]
fn a_broadcast_wastes_nothing_and_a_stride_does() {
    let loads = |stride: u32| {
        let body = format!("mad.wide.u32 d, t, {stride}, a; ld.global.f32 x, [d]; st.global.f32 [a+4], x;");
        run(&body).timing.unwrap().global.load
    };
    // Each of 32 warps takes one sector for 4 B, or 32 sectors where 4 would do.
    assert_eq!((loads(0).bytes_used, loads(0).bytes_moved, loads(0).bytes_wasted()), (32 * 4, 32 * 32, 0));
    assert_eq!(loads(32).bytes_wasted(), 32 * 28 * 32);
}

#[test]
fn only_a_triton_kernel_is_advised_in_tritons_terms() {
    let remedy = |directives: &str| {
        let strided = "mad.wide.u32 d, t, 1024, a; mov.u32 i, 0;
            again: st.global.f32 [d], x; add.u64 d, d, 32; add.u32 i, i, 1; setp.lt.u32 p, i, 32; @p bra again;";
        let mut workload = Workload::new(kernel(directives, strided));
        let buffer = workload.add_buffer("a", "zeros:u8:1M".parse().unwrap()).unwrap();
        workload.add_launch("k", LaunchShape::new([2, 1, 1], [1024, 1, 1]), [buffer.into()]).unwrap();
        let problems = advise(&workload, &one_sm(), &RunOptions::default()).unwrap().kernels.remove(0).advice;
        problems.into_iter().find(|problem| problem.kind == ProblemKind::Uncoalesced).unwrap().remedy
    };
    assert!(remedy(".reqntid 1024").contains("tl.trans"));
    assert!(remedy("").contains("threadIdx.x"));
}

#[test]
fn a_program_is_told_of_its_short_launches_and_pageable_copies() {
    let overheads = |launches: usize, is_pinned: bool| {
        let (config, mut options) = (one_sm(), ProgramOptions::default());
        options.advises = true;
        let (mut device, mut profiler) = (Device::new(&config), Profiler::new(&config, options).unwrap());
        let module = device.load(kernel("", "st.global.f32 [a], x;")).unwrap();
        let kernel = profiler.compile(&device, &module, "k").unwrap();
        let arguments = [device.allocate("a", 4).unwrap().address().to_le_bytes().to_vec()];
        profiler.transfer(Transfer { direction: Direction::HostToDevice, bytes: 392_000, is_pinned }, 0);
        for _ in 0..launches {
            profiler.launch(&mut device, &kernel, LaunchShape::new([1, 1, 1], [32, 1, 1]), &arguments, 0).unwrap();
        }
        let mut finished = profiler.finish(Vec::new(), Exit::Code(0));
        finished.advise().unwrap();
        Vec::from_iter(finished.report.overheads.iter().map(|own| (own.kind, own.microseconds_saved.round())))
    };
    // 90 fixed costs of 4,430 cycles at 1,980 MHz, and the bytes at 49 GB/s in place of 8.
    assert_eq!(overheads(100, false), [(OverheadKind::ShortLaunches, 201.0), (OverheadKind::Copies, 41.0)]);
    assert_eq!(overheads(9, true), []);
}
