//! Advice, against kernels that follow it and their times on an H100.
//!
//! Each folder of `traces/ladders` has launches in order, from slow to fast. The test by ptxas needs version 13.0.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::validate;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder, the launches before and after, the remedy's kind and some of its words.
type Step = (&'static str, &'static str, &'static str, &'static str, &'static str);

const LADDERS: [Step; 17] = [
    ("matmul", "0_naive", "1_coalesced", "thread_axis", "Swap"),
    ("matmul", "1_coalesced", "2_staged", "reuse", "shared memory"),
    ("matmul", "2_staged", "3_tile_4", "reuse", "4 x 4 threads"),
    ("matmul", "3_tile_4", "4_tile_8", "reuse", "2 x 2 threads"),
    ("matmul", "4_tile_8", "5_prefetched", "prefetch", "__pipeline_memcpy_async"),
    ("reduction", "0_naive", "1_tree", "atomics", "one thread of each block"),
    ("reduction", "1_tree", "2_coarsened", "work_per_thread", "8 elements"),
    ("softmax", "0_naive", "1_by_warps", "small_grid", "to a warp"),
    ("softmax", "1_by_warps", "2_in_registers", "reuse", "local array"),
    ("stencil", "0_naive", "1_coalesced", "thread_axis", "Swap"),
    ("stencil", "1_coalesced", "2_in_floats", "doubles", "0.5f"),
    ("stencil", "2_in_floats", "3_four_rows", "reuse", "4 neighbouring threads along y"),
    ("histogram", "0_naive", "1_privatised", "atomics", "own copy"),
    ("histogram", "1_privatised", "2_vectors", "vectors", "uchar4"),
    // The first remedy includes the padding.
    ("transpose", "0_naive", "2_padded", "uncoalesced", "tile[32][33]"),
    ("transpose", "1_tiled", "2_padded", "bank_conflicts", "from 32 to 33"),
    ("transpose", "2_padded", "3_coarsened", "work_per_thread", "256 threads"),
];

const PAIRS: [Step; 8] = [
    ("restrict", "0_aliased", "1_restricted", "restrict", "__restrict__"),
    ("slow_maths", "0_exact_maths", "1_fast_maths", "slow_maths", "__sinf for sinf"),
    ("barriers", "0_tree_sums", "1_shuffled_sums", "barriers", "__shfl_down_sync"),
    ("atomics", "0_float_bins", "1_integer_bins", "atomics", "integers"),
    ("narrow", "0_narrow_copy", "1_vector_copy", "vectors", "ushort4"),
    ("records", "0_scalar_records", "1_vector_records", "vectors", "float4"),
    ("small_grid", "0_few_blocks", "1_many_blocks", "small_grid", "64 times the blocks"),
    ("prefetch", "0_one_by_one", "1_four_at_once", "prefetch", "Unroll"),
];

fn file(folder: &str, launch: &str, extension: &str) -> PathBuf {
    Path::new(ROOT).join(format!("traces/ladders/{folder}/{launch}.{extension}"))
}

fn measured_speedup(&(folder, before, after, ..): &Step) -> f64 {
    let nanoseconds = |launch| {
        let recording: Value =
            serde_json::from_slice(&std::fs::read(file(folder, launch, "recording.json")).unwrap()).unwrap();
        recording["launches"][0]["nanoseconds"]["median"].as_f64().unwrap()
    };
    nanoseconds(before) / nanoseconds(after)
}

/// The rank of the step's remedy in the advice, and its predicted speed-up.
fn advised(&(folder, before, _, kind, words): &Step, compiler: &str) -> Option<(usize, f64)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
    command.arg("advise").arg(file(folder, before, "launch.ron")).args([
        "--estimate",
        "--json",
        "--compiler",
        compiler,
    ]);
    let advice: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let problems = advice["kernels"][0]["advice"].as_array().unwrap();
    let rank =
        problems.iter().position(|own| own["kind"] == kind && own["remedy"].as_str().unwrap().contains(words))?;
    Some((rank, problems[rank]["speedup"].as_f64().unwrap()))
}

fn is_close(step: &Step, predicted: f64) -> bool {
    (predicted / measured_speedup(step) - 1.0).abs() <= 0.3
}

#[test]
fn every_remedy_that_was_followed_is_faster_on_the_card() {
    for step in LADDERS.iter().chain(&PAIRS) {
        assert!(measured_speedup(step) > 1.05, "{step:?}");
    }
}

#[test]
fn the_built_in_compiler_finds_the_small_kernels_remedies_too() {
    for step in PAIRS.iter().filter(|step| ["restrict", "slow_maths", "prefetch"].contains(&step.0)) {
        assert!(advised(step, "builtin").is_some(), "{step:?}");
    }
}

#[test]
#[ignore = "it takes minutes, and needs ptxas 13.0 and nvdisasm"]
fn by_ptxas_the_top_advice_is_the_next_step_and_its_speed_up_is_the_cards() {
    let found = LADDERS.map(|step| (step, measured_speedup(&step), advised(&step, "ptxas")));
    let is_right =
        |(step, _, advice): &&(Step, _, _)| matches!(advice, Some((0, predicted)) if is_close(step, *predicted));
    assert!(5 * found.iter().filter(is_right).count() >= 4 * LADDERS.len(), "{found:#?}");
}

#[test]
#[ignore = "it needs ptxas 13.0 and nvdisasm"]
fn by_ptxas_each_other_remedy_is_found_and_most_speed_ups_are_the_cards() {
    let found = PAIRS.map(|step| (step, measured_speedup(&step), advised(&step, "ptxas").expect(step.0).1));
    assert!(
        5 * found.iter().filter(|(step, _, predicted)| is_close(step, *predicted)).count() >= 4 * PAIRS.len(),
        "{found:#?}"
    );
}

#[test]
#[ignore = "it takes a minute, and needs ptxas 13.0 and nvdisasm"]
fn by_ptxas_every_kernel_runs_with_no_fault_and_gives_the_cards_outputs() {
    validate(ROOT.as_ref(), "traces/ladders --functional --compiler ptxas").ends(0, &[]);
}
