//! The route through NVIDIA's tools. Expected values are what `ptxas -v` prints, or what an H100 counted.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{in_checkout, output_of};

const HISTOGRAM: &str = "--grid 1 --block 256 -a zeros:f32:256 -a zeros:i32:256";
const FRAMES: &str = "-k frames --grid 2 --block 32 -a zeros:i32:2K -a i32:4";

/// It holds `figures.ptx`.
struct Built(TempDir);

impl Built {
    fn new() -> Self {
        let built = Built(TempDir::new().unwrap());
        output_of(built.command("nvcc", "-arch=sm_80 -lineinfo -ptx -o figures.ptx").arg(source()));
        built
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(&self.0).env("GPUSIM_CACHE", self.0.path().join("cache"));
        command
    }

    #[track_caller]
    fn gpusim(&self, line: &str) -> Value {
        let mut command = self.command(env!("CARGO_BIN_EXE_gpusim"), line);
        serde_json::from_str(&output_of(command.arg("--json").env("GPUSIM_COMPILER", "ptxas"))).unwrap()
    }

    #[track_caller]
    fn run(&self, flags: &str) -> Value {
        self.gpusim(&format!("run figures.ptx {flags}"))
    }

    /// Registers, and the bytes of the frame, of spill stores and of spill loads.
    fn by_ptxas(&self, kernel: &str, flags: &str) -> [u64; 4] {
        let line = format!("-v -lineinfo figures.ptx -o figures.cubin {flags}");
        let log = String::from_utf8(self.command("ptxas", &line).output().unwrap().stderr).unwrap();
        let (_, own) = log.split_once(&format!("Function properties for {kernel}\n")).expect(&log);
        let before = |words| own.split_once(words).unwrap().0.split_whitespace().next_back().unwrap().parse().unwrap();
        [" registers", " bytes stack frame", " bytes spill stores", " bytes spill loads"].map(before)
    }
}

fn source() -> PathBuf {
    in_checkout("tests/toolchain/kernels/figures.cu")
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no count"))
}

fn registers(kernel: &Value) -> [u64; 4] {
    ["per_thread", "stack_bytes", "spill_store_bytes", "spill_load_bytes"]
        .map(|field| count(&kernel["registers"][field]))
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn every_kernel_has_the_registers_and_spills_that_ptxas_prints() {
    let built = Built::new();
    for chip in ["sm_86", "sm_90"] {
        let inspected = built.gpusim(&format!("inspect figures.ptx --config {chip}"));
        let kernels = inspected["kernels"].as_array().unwrap();
        assert_eq!(kernels.len(), 10);
        for kernel in kernels {
            let name = kernel["name"].as_str().unwrap();
            assert_eq!(registers(kernel), built.by_ptxas(name, &format!("-arch={chip}")), "{name} on {chip}");
        }
    }
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn a_cap_holds_under_launch_bounds_too() {
    let inspected = Built::new().gpusim("inspect figures.ptx -k acc( --max-registers 32");
    let [per_thread, _, spill_stores, _] = registers(&inspected["kernels"][0]);
    // The kernel has 48 values that are all live at once.
    assert!(per_thread == 32 && spill_stores >= 4 * (48 - 32), "{inspected}");
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn accesses_are_those_that_ptxas_leaves() {
    let built = Built::new();
    let counting = built.run(&format!("-k histogram {}", HISTOGRAM.replace("f32", "i32")));
    assert_eq!(counting["shared"]["atomic"]["transactions"], 8);
    let narrowed = &built.run("-k planar_sum --grid 1 --block 32 -a ramp:f32:128 -a zeros:f32:32")["global"]["load"];
    assert_eq!((count(&narrowed["bytes_used"]), count(&narrowed["bytes_moved"])), (256, 512));

    // The count must not hang on how the warps' first loads happen to come back.
    for memory in ["partitions=160", "partitions=80", "efficiency=0.9", "refresh=None"] {
        let emulated = built.run(&format!("-k with_float {HISTOGRAM} -a f32:3 -a i32:256 --set dram.{memory}"));
        let error = count(&emulated["warp_instructions"]) as f64 / 461_505.0 - 1.0;
        assert!(error.abs() < 0.15, "with {memory}, the instructions are off by {error}");
    }
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn local_traffic_is_split_and_lines_are_the_sources() {
    let built = Built::new();
    // ptxas cannot fit `signed_products` into this cap, which must not matter to another kernel.
    let report = built.run(&format!("{FRAMES} --max-registers 24 --lines"));
    assert_eq!(registers(&report), built.by_ptxas("frames", "-arch=sm_90 -maxrregcount=24 --entry frames"));
    let stores = |kind: &str| count(&report["local"][kind]["store"]["requests"]);
    // Each of two warps stores to the array four times, and runs once through its spill code, of at most 16 bytes each.
    assert_eq!(stores("arrays"), 2 * 4);
    assert!((2 * registers(&report)[2] / 16..=2 * registers(&report)[2] / 4).contains(&stores("spills")), "{report}");
    assert!(stores("spills") > 0 && stores("stack") > 0);

    let line = 1 + std::fs::read_to_string(source())
        .unwrap()
        .lines()
        .position(|line| line.contains("live[i] = data"))
        .unwrap();
    let mut short = built.command(
        env!("CARGO_BIN_EXE_gpusim"),
        &format!("run figures.ptx --compiler ptxas {}", FRAMES.replace("2K", "64")),
    );
    let said = String::from_utf8(short.output().unwrap().stderr).unwrap();
    assert!(said.contains(&format!("figures.cu:{line}")), "{said}");
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn a_trace_and_the_cubin_alone_take_the_same_cycles() {
    let built = Built::new();
    let run = built.run(&format!("{FRAMES} --trace frames.trace"));
    built.by_ptxas("frames", "-arch=sm_90");
    for line in ["replay frames.trace".into(), format!("run figures.cubin {FRAMES}")] {
        let again = built.gpusim(&line);
        assert_eq!(
            ["cycles", "warp_instructions"].map(|field| &again[field]),
            [&run["cycles"], &run["warp_instructions"]],
            "{line}"
        );
    }
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn a_program_with_only_machine_code_keeps_its_variables_when_run_and_when_captured() {
    let built = Built(TempDir::new().unwrap());
    let source = in_checkout("tests/toolchain/kernels/variables.cu");
    output_of(built.command("nvcc", "-gencode arch=compute_90,code=sm_90 -o app").arg(source));
    let gpusim = |line| output_of(built.command(env!("CARGO_BIN_EXE_gpusim"), line).env("GPUSIM_COMPILER", "auto"));
    assert_eq!(gpusim("exec --capture saved ./app"), format!("{} {}\n", 7 * 3, 64 * 4));
    let printed = gpusim("run saved/0000-lookup.launch.ron --print 0:i32");
    assert!(printed.split_whitespace().filter(|&word| word == "21").count() >= 8, "{printed}");
}

#[test]
#[ignore = "needs nvcc and nvdisasm"]
fn the_factors_of_a_matrix_product_may_change_sign() {
    // Each element of A is -3 and each of B is 3. The products are 8 and 4 deep, and the second is printed for two.
    let report = Built::new().run("-k signed_products --grid 1 --block 32 -a fill:f32:8:3 -a zeros:f32:8");
    assert_eq!(report["printed"], "-72 -72\n");
}
