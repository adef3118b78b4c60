//! Virtual calls, function pointers and `alloca`, as nvcc compiles them with and without `-G`.

use gpusim::{CompileOptions, Launch};

use crate::heap::RUNTIME;
use crate::support::{Arg, Gpu, line, zeros};

const THREADS: u32 = 96;

fn in_every_way(test: impl Fn(Gpu, Launch)) {
    for ptx in [RUNTIME, include_str!("data/runtime_debug.ptx")] {
        let launch = line(2, THREADS / 2);
        test(Gpu::new("sm_90", &[], ptx), launch.clone());
        test(Gpu::new("sm_20", &[], ptx), launch.clone().check(true));
        let spilling = CompileOptions::default().max_registers(Some(1));
        test(Gpu::new("sm_90", &[], ptx).with(spilling), launch.functional(true).check(true));
    }
}

#[test]
fn objects_that_one_kernel_makes_are_called_and_deleted_by_another() {
    in_every_way(|mut gpu, launch| {
        let launch = launch.arg(gpu.allocate(8 * THREADS));
        gpu.launch("make_shapes", &launch);
        let areas = (0..THREADS).map(|id| [id * id, 7 * id, id * id + 7 * id + 4][id as usize % 3]);
        assert_eq!(gpu.run("measure_shapes", launch, &[zeros(THREADS)]).buffers[0], Vec::from_iter(areas));
        assert_eq!(gpu.words(gpu.module.variable("destroyed").unwrap()), [THREADS / 3 * (1 + 1 + 5)]);
    });
}

#[test]
fn a_pure_virtual_call_is_a_fault() {
    in_every_way(|mut gpu, _| {
        let launch = line(1, 1).arg(gpu.allocate(8));
        let error = gpu.try_launch("call_too_early", &launch).unwrap_err().to_string();
        assert!(error.contains("pure virtual"), "{error}");
    });
}

#[test]
fn pointers_reach_functions_of_structs_and_those_of_the_driver() {
    in_every_way(|mut gpu, launch| {
        let sums = (0..THREADS).map(|id| if id % 2 == 0 { 4100 + 10_000 * id } else { 3 * id + 3_001_000 });
        assert_eq!(gpu.run("through_pointers", launch, &[zeros(THREADS)]).buffers[0], Vec::from_iter(sums));
    });
}

fn on_the_stack(most: u32, rounds: u32) -> ([Arg; 3], Vec<u32>) {
    let squares = |n: u32| (0..n).map(|i| i * i * (n - i)).sum::<u32>();
    let sum = |n: u32| (0..rounds).map(|round| squares(n) + (n - 1 + round) % n).sum();
    ([zeros(THREADS), Arg::Scalar(most), Arg::Scalar(rounds)], (0..THREADS).map(|id| sum(1 + id % most)).collect())
}

/// The rounds together take far more than the stack has, so each return must give its part back.
#[test]
fn each_lane_takes_its_own_size_from_the_stack() {
    in_every_way(|mut gpu, launch| {
        let (args, sums) = on_the_stack(5, 30);
        assert_eq!(gpu.run("on_the_stack", launch, &args).buffers[0], sums);
    });
}

#[test]
fn the_stack_can_be_enlarged_for_a_kernel_that_is_compiled_already() {
    let mut gpu = Gpu::new("sm_90", &[], RUNTIME);
    let (kernel, out) = (gpu.device.compile(&gpu.module, "on_the_stack", None).unwrap(), gpu.allocate(4 * THREADS));
    // The arrays alone take 4 × (1 + 2 + … + 40) bytes.
    let launch = line(1, THREADS).arg(out).arg(40u32).arg(1u32);
    assert_eq!(gpu.device.stack_bytes(), 1024);
    assert!(gpu.device.launch(&kernel, &launch).unwrap_err().to_string().contains("stack overflow"));
    gpu.device.set_stack_bytes(u32::MAX);
    assert!(gpu.device.launch(&kernel, &launch).unwrap_err().to_string().contains("local memory"));
    gpu.device.set_stack_bytes(8192);
    gpu.device.launch(&kernel, &launch).unwrap();
    assert_eq!(gpu.words(out), on_the_stack(40, 1).1);
}
