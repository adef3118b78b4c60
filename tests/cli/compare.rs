//! `gpusim compare`

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{Folder, Run};

const COPY: &str = "--kernel copy --grid 4 --block 64 --arg zeros:i32:256 --arg ramp:i32:256";

/// Thread `i` stores `VALUE`, which may use `%i`, to element `i` of a buffer of 32-bit words.
const STORE: &str = "\
.version 8.0
.target sm_90
.address_size 64
.entry store(.param .u64 out) {
    .reg .b32 %i, %v;
    .reg .b64 %p, %offset;
    mov.u32 %i, %tid.x;
    VALUE;
    ld.param.u64 %p, [out];
    mul.wide.u32 %offset, %i, 4;
    add.u64 %p, %p, %offset;
    st.global.b32 [%p], %v;
}";

/// With `a.ptx` and `b.ptx`, which compute `%v` by these instructions.
fn before_and_after(a: &str, b: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.ptx", STORE.replace("VALUE", a));
    folder.write("b.ptx", STORE.replace("VALUE", b));
    folder
}

/// A launch of [`STORE`] over four elements.
fn launch_file(element: &str, more: &str) -> String {
    format!(
        r#"(version: 1, buffers: {{"y": "zeros:{element}:4"}}, launches: [(grid: 1, block: 4, args: ["y"])], {more})"#
    )
}

const A_AND_B: &str = "compare a.ptx --config sm_20 --label old --config sm_20 --label new --ptx b.ptx";

/// The value at `pointer` in each side's result.
fn each(comparison: &Value, pointer: &str) -> Value {
    let results = comparison["results"].as_array().unwrap();
    results.iter().map(|result| result.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn counter(comparison: &Value, name: &str) -> Option<Value> {
    let counters = comparison["counters"].as_array().unwrap();
    counters.iter().find(|counter| counter["name"] == name).map(|counter| counter["values"].clone())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn each_side_is_the_run_that_its_flags_describe() {
    let folder = Folder::new();
    let comparison = folder.json(&format!("compare kernels.ptx {COPY} --config sm_10 --config sm_20 --set sms=2"));
    let runs = ["sm_10", "sm_20 --set sms=2"].map(|side| folder.json(&format!("run kernels.ptx {COPY} -c {side}")));
    assert_eq!(comparison["version"], 1);
    assert_eq!(each(&comparison, "/reports/0"), json!(runs));
    assert_eq!(each(&comparison, "/outputs"), json!(["baseline", "equal"]));

    // The shader clocks are 1350 and 1400 MHz.
    let speedup = &comparison["results"][1]["speedup"];
    assert_near(number(&speedup["cycles"]), number(&runs[0]["cycles"]) / number(&runs[1]["cycles"]));
    assert_near(number(&speedup["time"]), number(&speedup["cycles"]) * 1400.0 / 1350.0);
}

#[test]
fn the_counters_are_those_that_differ() {
    let folder = Folder::new();
    let line = "compare transpose.ptx --grid 2,2 --block 16,16 --arg zeros:f32:1K --arg ramp:f32:1K --arg i32:32 \
                --config sm_10 --kernel naive --config sm_10 --kernel tiled";
    // Stores a row apart take a transaction for each thread, and those in order one for each half-warp.
    let comparison = folder.json(line);
    assert_eq!(counter(&comparison, "global.store.transactions"), Some(json!([1024, 64])));
    assert_eq!(counter(&comparison, "global.load.transactions"), None);
    let text = folder.ok(line).shows(&["sm_10 #2", "with --kernel tiled", "Speed-up in time", "differ in: kernel\n"]);
    let row = text.stdout.lines().find(|line| line.starts_with("global.store.transactions")).unwrap();
    assert_eq!(row.split_whitespace().skip(1).collect::<Vec<_>>(), ["1,024", "64"]);
}

#[test]
fn a_sequence_of_launches_is_summed() {
    let folder = Folder::new();
    let launch = r#"(kernel: "copy", grid: 4, block: 64, args: ["y", "x"])"#;
    let buffers = r#"{"x": "ramp:i32:256", "y": "zeros:i32:256"}"#;
    folder.write("k.ron", format!("(version: 1, buffers: {buffers}, launches: [{launch}, {launch}])"));
    let comparison = folder.json("compare kernels.ptx --launch k.ron --config sm_10 --config sm_90");
    // Twice 1 KB, in half-warps of 64 bytes and in sectors of 32.
    assert_eq!(counter(&comparison, "global.load.transactions"), Some(json!([32, 64])));
    let result = &comparison["results"][0];
    assert_eq!(number(&result["cycles"]), (0..2).map(|i| number(&result["reports"][i]["cycles"])).sum::<f64>());
}

#[test]
fn the_storage_that_a_feature_adds_is_shown() {
    let folder = Folder::new();
    let line = format!("compare kernels.ptx {COPY} --config sm_10 --config sm_10+block_memory");
    // A 32-bit base register for each of 8 resident blocks.
    folder.ok(&line).shows(&["adds 32 B per SM: block base registers"]);
    let sides = &folder.json(&line)["sides"];
    assert_eq!(sides[0]["added_storage"], json!([]));
    assert_eq!(sides[1]["added_storage"][0]["bytes_per_sm"], 32);
}

#[test]
fn a_sides_flags_override_or_extend_the_common_ones() {
    let line = format!(
        "compare kernels.ptx {COPY} --set sms=1 --config sm_20 \
         --config sm_20 --grid 2 --block 128 --set limits.blocks_per_sm=1 --arg zeros:i32:256 --arg ramp:i32:256"
    );
    let comparison = Folder::new().json(&line);
    assert_eq!(each(&comparison, "/reports/0/grid_size/0"), json!([4, 2]));
    // One SM holds 8 blocks, or 1.
    assert_eq!(each(&comparison, "/reports/0/occupancy/waves"), json!([0.5, 2.0]));
    assert_eq!(comparison["notes"], json!(["the sides run different launches, which differ in: grid, block"]));
}

#[test]
fn a_launch_at_the_end_is_for_every_side() {
    let folder = Folder::new();
    let last = folder.json(&format!("compare kernels.ptx --config sm_10 --config sm_20 {COPY}"));
    let first = folder.json(&format!("compare kernels.ptx {COPY} --config sm_10 --config sm_20"));
    assert_eq!(last["results"], first["results"]);
    assert_eq!(last["notes"], json!([format!("only the last side had a launch, so every side runs it: {COPY}")]));
}

#[test]
fn a_launch_at_the_end_is_the_last_sides_own_unless_the_sides_are_only_different_gpus() {
    let folder = Folder::new();
    folder.ok(&format!("compare kernels.ptx --config sm_20 --config sm_20 --set sms=2 {COPY}"));
    for sides in ["-c sm_10 -c sm_20 --max-registers 20", "-c sm_10 --max-registers 20 -c sm_20", "-c sm_20 -c sm_20"] {
        let advice = format!("put them before the first --config: {COPY}\n");
        folder.run(&format!("compare kernels.ptx {sides} {COPY}")).exits(2).says(&[&advice]);
    }
}

#[test]
fn a_guess_is_never_compared_with_a_given_launch() {
    let folder = before_and_after("mov.b32 %v, 1", "mov.b32 %v, 1");
    let given = format!("{A_AND_B} --grid 1 --block 4 --arg zeros:i32:4");
    folder.run(&given).exits(2).says(&["old lacks the grid, block and arguments", "before the first --config"]);
    folder.write("b.ron", launch_file("i32", ""));
    folder.run(A_AND_B).exits(2).says(&["new takes from b.ron"]);
}

#[test]
fn a_guess_is_shared() {
    let line = "compare transpose.ptx --config sm_20 --kernel naive --config sm_13 --kernel tiled --max-registers 20";
    let comparison = Folder::new().json(line);
    assert_eq!(each(&comparison, "/outputs"), json!(["baseline", "equal"]));
    let notes = comparison["notes"].as_array().unwrap();
    assert!(notes[0].as_str().unwrap().starts_with("the figures rest on a guessed launch: --grid"));
    assert_eq!(notes[1..], [json!("the sides run different launches, which differ in: kernel")]);
}

#[test]
fn standard_input_serves_every_side() {
    let folder = Folder::new();
    let mut command = folder.command(&format!("compare - {COPY} --config sm_10 --config sm_20"));
    Run::of(command.stdin(File::open(folder.path("kernels.ptx")).unwrap())).exits(0).shows(&["equal"]);
}

#[test]
fn a_side_that_cannot_launch_leaves_the_others_to_be_compared() {
    let line = "compare kernels.ptx --kernel copy --grid 1 --block 1024 --arg zeros:i32:1K --arg ramp:i32:1K \
                --config sm_10 --config sm_20 --config sm_90";
    let folder = Folder::new();
    folder.run(line).exits(2).shows(&["CANNOT LAUNCH", "baseline", "equal"]).says(&["sm_10 cannot launch", "512"]);
    let comparison = serde_json::from_str(&folder.run(&format!("{line} --json")).exits(2).stdout).unwrap();
    assert_eq!(each(&comparison, "/status"), json!(["cannot_launch", "finished", "finished"]));
}

#[test]
fn a_side_that_faults_is_named() {
    let line = format!("compare kernels.ptx {COPY} --config sm_20 --config sm_20 --label wide --grid 5");
    Folder::new().run(&line).exits(3).shows(&["FAULTED", "baseline"]).says(&["wide faulted", "ld.global"]);
}

#[test]
fn outputs_that_disagree_name_the_first_element() {
    let folder = before_and_after("mov.b32 %v, %i", "min.u32 %v, %i, 1");
    folder.write("a.ron", launch_file("i32", ""));
    let difference = "new: y[2] is 1, but 2 on old (2 of 4 elements differ)";
    folder.run(A_AND_B).exits(1).shows(&["DIFFERENT"]).says(&[difference, "order of atomics"]);
    // The launch file also serves a side's own PTX when it is the input.
    folder.run(&A_AND_B.replace("a.ptx", "a.ron")).exits(1).says(&[difference]);
}

#[test]
fn the_launch_files_tolerances_hold_between_sides() {
    let folder = before_and_after("mov.f32 %v, 100.0", "mov.f32 %v, 100.5");
    let expect = |tolerance| format!(r#"expect: [(buffer: "y", equals: "fill:f32:4:100", {tolerance})]"#);
    for (allowance, code, verdict) in [
        (String::new(), 1, "DIFFERENT"),
        (r#"compare: {"y": Within(0.001)}"#.into(), 1, "DIFFERENT"),
        (r#"compare: {"y": Within(0.01)}"#.into(), 0, "close"),
        (r#"compare: {"y": Ignored}"#.into(), 0, "not compared"),
        (expect("tolerance: 0.001"), 1, "DIFFERENT"),
        (expect("absolute_tolerance: 0.5"), 0, "close"),
    ] {
        folder.write("a.ron", launch_file("f32", &allowance));
        folder.run(A_AND_B).exits(code).shows(&[verdict]);
    }
}

#[test]
fn an_unordered_buffer_may_be_permuted() {
    let folder = before_and_after("mov.b32 %v, %i", "xor.b32 %v, %i, 1");
    folder.write("a.ron", launch_file("i32", r#"compare: {"y": Unordered}"#));
    folder.ok(A_AND_B).shows(&["equal"]);
    folder.write("b.ptx", STORE.replace("VALUE", "or.b32 %v, %i, 1"));
    folder.run(A_AND_B).exits(1).says(&["y holds other values than on old"]);
}

#[test]
fn sides_that_agree_are_still_held_to_what_the_file_expects() {
    let folder = before_and_after("mov.b32 %v, 1", "mov.b32 %v, 1");
    folder.write("a.ron", launch_file("i32", r#"expect: [(buffer: "y", equals: "fill:i32:4:2")]"#));
    folder.run(A_AND_B).exits(1).says(&["old: y[0] is 1, but 2 was expected", "new: y[0] is 1"]);
}

#[test]
fn buffers_that_do_not_pair_up_are_not_called_equal() {
    let line =
        format!("compare kernels.ptx {COPY} --config sm_20 --config sm_20 --arg zeros:i32:512 --arg ramp:i32:256");
    Folder::new().run(&line).exits(1).shows(&["partly compared", "name and size: arg0\n", "differ in: buffers"]);
}

#[test]
fn what_the_kernel_prints_is_an_output() {
    let line = "compare kernels.ptx --kernel greet --grid 1 --block 2 --arg zeros:i32:1 --config sm_20 --config sm_90";
    let folder = Folder::new();
    folder.ok(line).shows(&["equal"]);
    folder.run(&format!("{line} --block 3")).exits(1).says(&["printed other lines"]);
}

#[test]
fn bad_command_lines_are_refused() {
    let folder = Folder::new();
    for (line, message) in [
        ("saxpy.ptx --config sm_10", "two sides or more"),
        ("--config sm_10 --config sm_20", "no module to run"),
        ("saxpy.ptx --label x --config sm_10 --config sm_20", "--label x belongs to one side"),
        ("saxpy.ptx --config sm_10 --label x --config sm_20 --label x", "two sides are called `x`"),
        ("saxpy.ptx --config sm_10 --grid 1 --grid 2 --config sm_20", "side 1: the argument '--grid"),
        ("saxpy.ptx --config sm_10 --config sm_21", "sm_21: there is no file or built-in config"),
        ("saxpy.ptx --config sm_10 --config sm_20 --ptx gone.ptx", "sm_20: cannot read gone.ptx"),
        ("saxpy.ptx --config sm_10 --config sm_20 --block 0", "--block"),
        ("saxpy.ptx --suite --config sm_10 --config sm_20", "cannot be used with"),
        ("--suite --config sm_10 --config sm_20 --grid 4", "--grid 4 cannot apply"),
    ] {
        assert_eq!(folder.run(&format!("compare {line}")).exits(2).says(&[message]).stdout, "");
    }
}

#[test]
fn the_suite_is_right_on_the_oldest_and_newest_chips() {
    let suite = Folder::new().json("compare --suite --config sm_10 --config sm_90");
    let workloads = suite["workloads"].as_array().unwrap();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/suite")).unwrap().flatten();
    assert_eq!(workloads.len(), files.filter(|file| file.path().extension().is_some_and(|e| e == "ron")).count());
    let mut product = 1.0;
    for workload in workloads {
        assert_eq!(each(workload, "/outputs"), json!(["baseline", "equal"]), "{}", workload["name"]);
        let cycles = each(workload, "/cycles");
        product *= number(&cycles[0]) / number(&cycles[1]);
    }
    assert_near(number(&suite["geometric_mean"]["speedups"][1]["cycles"]), product.powf(1.0 / workloads.len() as f64));
}

#[test]
fn the_suites_mean_leaves_out_what_a_side_cannot_run() {
    // Only `shared_table`, `private_table`, `spills` and `calls` have blocks of at most 128 threads.
    let line = "compare --suite --set limits.threads_per_block=128 --config sm_80 --config sm_90";
    let run = Folder::new().run(line).exits(2).says(&["stream: sm_90 cannot launch"]);
    run.shows(&["CANNOT LAUNCH", "Geometric mean", "over the 4 workloads"]);
}

#[test]
fn a_difference_within_the_measured_error_is_called_so() {
    let said = |change: &str| {
        let line = format!("compare kernels.ptx {COPY} --compiler builtin -c sm_90 -c sm_90 --set {change}");
        Folder::new().ok(&line).stdout.contains("in time, which is within the mean error of sm_90")
    };
    // The launch is mostly its fixed cost of 4430 cycles.
    assert_eq!(["launch.fixed_cycles=4500", "launch.fixed_cycles=9000", "sms=132"].map(said), [true, false, false]);
}
