//! Checking every kernel of a file: `inspect --require` and `run --all`.

use serde_json::Value;

use crate::support::Folder;

const TRANSPOSES: &str = "run transpose.ptx --all --grid 1 --block 16,16 -a zeros:f32:256 -a ramp:f32:256 -a i32:16";

#[test]
fn inspect_holds_every_kernel_to_a_condition_and_names_those_that_fail() {
    let folder = Folder::new();
    folder.ok("inspect transpose.ptx --require registers.spill_store_bytes==0").shows(&["Met: "]);
    // The tile is 16 by 17 floats.
    let run = folder.run("inspect transpose.ptx --require static_shared_bytes==0").exits(1);
    assert!(!run.says(&["transpose_tiled", "it is 1088"]).stderr.contains("transpose_naive"));
    folder.run("inspect transpose.ptx --require cycles<9").exits(2).says(&["runs nothing"]);
    folder.run("inspect transpose.ptx --require occupancy.limiter!=register").exits(2).says(&["is never"]);
}

#[test]
fn a_kernel_that_cannot_be_launched_meets_no_condition() {
    let run = Folder::new().run("inspect saxpy.ptx --shared 1M --require registers.spill_store_bytes==0");
    assert!(!run.exits(1).says(&["does not fit"]).stdout.contains("Met"));
}

#[test]
fn all_runs_every_kernel_though_one_fails() {
    let folder = Folder::new();
    // A warp of the naive kernel stores to 16 sectors, and one of the tiled kernel to 4.
    let run = folder.run(&format!("{TRANSPOSES} --json --require global.store.transactions<=32")).exits(1);
    let run = run.says(&["1 of 2 kernels failed", "transpose_naive", "it is 128"]);
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap().as_array().unwrap().len(), 2);
}

#[test]
fn all_guesses_each_launch_and_is_its_own_baseline() {
    let folder = Folder::new();
    let line = "run transpose.ptx --all --functional --grid 2,2";
    folder.write("old.json", folder.json(line).to_string());
    let run = folder.ok(&format!("{line} --baseline old.json"));
    assert_eq!(run.stdout.matches("Met: no cost").count(), 2);
}

#[test]
fn all_runs_a_launch_file_of_several_launches_and_heeds_its_expect() {
    let folder = Folder::new();
    let launch = r#"(kernel: "naive", grid: 1, block: (16, 16), args: ["a", "ramp:f32:256", "i32:16"])"#;
    let rest = r#"buffers: {"a": "zeros:f32:256"}, expect: [(buffer: "a", equals: "zeros:f32:256")]"#;
    folder.write("transpose.ron", format!("(version: 1, launches: [{launch}, {launch}], {rest})"));
    let run = folder.run("run transpose.ptx --all --functional").exits(1);
    run.says(&["the launch file", "a[1] is 16.0"]).shows(&["transpose_tiled(float*"]);
}
