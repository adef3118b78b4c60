//! How fast kernels simulate on one thread, beside the same computation as a plain loop on the host, which is the floor.
//!
//! An item is a warp instruction. The host's rows count those of the kernel, so that the rows compare.

mod workloads;

use divan::counter::ItemsCount;
use divan::{Bencher, black_box};
use gpusim::{Buffer, Config, Device, Kernel, Launch, Ptx};

use self::workloads::{WORKLOADS, Workload};

const BLOCK_THREADS: u32 = 256;

fn main() {
    divan::main();
}

#[divan::bench(args = WORKLOADS, sample_count = 5, sample_size = 1)]
fn timing(bencher: Bencher, workload: &Workload) {
    simulate(bencher, workload, false);
}

#[divan::bench(args = WORKLOADS, sample_count = 5, sample_size = 1)]
fn functional(bencher: Bencher, workload: &Workload) {
    simulate(bencher, workload, true);
}

#[divan::bench(args = WORKLOADS, sample_count = 20, sample_size = 1)]
fn host(bencher: Bencher, workload: &Workload) {
    let warp_instructions = Simulation::new(workload, true).check(workload);
    let (input, mut output) = (workload.input(), vec![0; workload.threads as usize]);
    bencher.counter(warp_instructions).bench_local(|| (workload.on_host)(black_box(&input), black_box(&mut output)));
}

/// What a program of many small launches pays for each: a timed launch of one empty warp on each SM.
#[divan::bench(args = [1, 4])]
fn empty_launch(bencher: Bencher, threads: usize) {
    let mut device = Device::new(&Config::load("sm_90").unwrap());
    let module =
        device.load(Ptx::parse("empty.ptx", ".version 8.0 .target sm_90 .entry k() { ret; }").unwrap()).unwrap();
    let kernel = device.compile(&module, "k", None).unwrap();
    let launch = Launch::new([132, 1, 1], [32, 1, 1]).threads(threads);
    // The first launch builds the SMs and the caches.
    device.launch(&kernel, &launch).unwrap();
    bencher.bench_local(|| device.launch(&kernel, &launch).unwrap());
}

fn simulate(bencher: Bencher, workload: &Workload, functional: bool) {
    let warp_instructions = Simulation::new(workload, functional).check(workload);
    // Caches outlast a launch, so each sample has a device of its own.
    bencher
        .counter(warp_instructions)
        .with_inputs(|| Simulation::new(workload, functional))
        .bench_local_refs(|Simulation { device, kernel, launch, .. }| device.launch(kernel, launch).unwrap());
}

struct Simulation {
    device: Device,
    kernel: Kernel,
    launch: Launch,
    output: Buffer,
}

impl Simulation {
    fn new(workload: &Workload, functional: bool) -> Self {
        let mut device = Device::new(&Config::load("sm_90").unwrap());
        let ptx = Ptx::parse(workload.name, workload.ptx).unwrap();
        let name = ptx.kernels()[0].name().to_owned();
        let module = device.load(ptx).unwrap();
        let kernel = device.compile(&module, &name, workload.spills_under).unwrap();

        let bytes = to_bytes(&workload.input());
        let input = device.allocate("input", bytes.len() as u64).unwrap();
        device.write(input, &bytes).unwrap();
        let output = device.allocate("output", 4 * u64::from(workload.threads)).unwrap();
        let launch = Launch::new([workload.threads / BLOCK_THREADS, 1, 1], [BLOCK_THREADS, 1, 1]);
        Simulation { device, kernel, launch: launch.arg(input).arg(output).functional(functional).threads(1), output }
    }

    /// Runs it against the host's loop, and returns its warp instructions.
    fn check(mut self, workload: &Workload) -> ItemsCount {
        let report = self.device.launch(&self.kernel, &self.launch).unwrap();
        let mut expected = vec![0; workload.threads as usize];
        (workload.on_host)(&workload.input(), &mut expected);
        assert!(self.device.read(self.output).unwrap() == to_bytes(&expected), "{workload}: the outputs differ");
        assert_eq!(report.registers.spill_store_bytes > 0, workload.spills_under.is_some(), "{workload}: spills");
        ItemsCount::new(report.warp_instructions)
    }
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
