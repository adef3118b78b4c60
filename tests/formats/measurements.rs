//! Recordings of a card, tables of published figures, and traces.

use serde_json::json;

use crate::launch_files::CONFIG;
use crate::support::{Samples, assert_has_the_fields, assert_keeps};

#[test]
fn a_recording_gives_every_figure_that_was_measured() {
    let samples = Samples::new();
    let (new, old) = (samples.run_for_json("validate recordings"), samples.json("recordings/validation.json"));
    assert_has_the_fields(&new, &old);
    let recorded = ["/version", "/name", "/card", "/config", "/measured", "/right_outputs"];
    assert_keeps(&new, &old, |pointer| recorded.iter().any(|field| pointer.ends_with(field)));
}

#[test]
fn the_digests_and_fingerprints_of_a_recording_are_heeded() {
    let samples = Samples::new();
    let validate_with = |case: &str, file: &str, from: &str, to: &str| {
        let case = format!("recordings/h100/corpus/apps/{case}");
        samples.edit(&format!("{case}.{file}"), from, to);
        samples.run(&format!("validate {case}.recording.json --functional"))
    };
    // Each change stays for those after it. Once neither hash of the floats matches, their sums decide.
    validate_with("dot", "recording.json", "7aed4d0bc33db0e2", "0").exits(0);
    validate_with("dot", "recording.json", "92d9c07c55edd87b", "0").exits(0).shows(&["close"]);
    validate_with("dot", "recording.json", "-1449926.82", "-1459926.82").exits(1);
    validate_with("compact", "launch.ron", "Unordered", "Exact").exits(1);
    validate_with("compact", "launch.ron", "Exact", "Ignored").exits(0);
    validate_with("compact", "launch.ron", "grid: 4096", "grid: 4095").exits(2);
}

#[test]
fn a_table_of_published_figures_keeps_every_field() {
    let validation = Samples::new().run_for_json("validate published");
    let table = json!({
        "source": "Arithmetic: two arrays are read and one is written, at 10 GB/s",
        "config": "sm_13",
        "figures": [{"label": "64K elements", "published_gb_per_s": 10.0}],
    });
    assert_keeps(&validation["tables"][0], &table, |_| true);
    // Only the table's `changes`, `bytes` and launch together give its figure.
    assert!(validation["worst_error_percent"].as_f64().unwrap() < 2.0, "{validation}");
}

#[test]
fn a_trace_replays_with_the_counts_of_its_run() {
    let samples = Samples::new();
    let replayed = samples.run_for_json(&format!("replay trace/every_field.trace {CONFIG}"));
    let counts = ["kernel", "grid_size", "block_size", "warp_instructions", "mean_active_lanes"];
    let resources = ["registers", "occupancy", "block_memory"];
    let traffic = ["global", "local", "shared", "block", "constant", "texture"];
    let is_traced = |pointer: &str| {
        let field = pointer.split('/').nth(2).unwrap();
        counts.contains(&field) || resources.contains(&field) || traffic.contains(&field)
    };
    assert_keeps(&replayed, &samples.json("trace/every_field.json"), is_traced);
}
