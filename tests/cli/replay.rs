//! `run --trace`, and `replay` of its files.

use std::io::Read;

use serde_json::Value;

use crate::support::{Folder, source};

/// A report's remarks, what it was made from and what the kernel printed are not in a trace.
fn counters(mut reports: Value) -> Value {
    if let Some(each) = reports.as_array() {
        return each.iter().cloned().map(counters).collect();
    }
    reports.as_object_mut().unwrap().retain(|name, _| {
        let absent = [
            "notes",
            "warnings",
            "diagnostics",
            "printed",
            "made_from",
            "compiler",
            "measured_error_percent",
            "roofline",
        ];
        !absent.contains(&name.as_str())
    });
    reports
}

#[track_caller]
fn replays_alike(launch_file: &str, config: &str, flags: &str) {
    let (folder, launch) = (Folder::new(), source(launch_file));
    let ran = folder.json_of(&format!("run --config {config} {flags} --trace k.trace"), &launch);
    assert_eq!(
        counters(folder.json(&format!("replay k.trace --config {config}"))),
        counters(ran),
        "{launch_file} on {config}"
    );
}

#[test]
fn a_replay_gives_the_report_of_the_run() {
    for workload in ["calls", "gather", "private_table", "reduction", "spills"] {
        for config in ["sm_13", "sm_90"] {
            replays_alike(&format!("examples/suite/{workload}.ron"), config, "");
        }
    }
    for case in ["async_copy", "spin_lock"] {
        replays_alike(&format!("traces/h100/corpus/apps/{case}.launch.ron"), "sm_90", "");
    }
}

#[test]
fn so_it_does_with_warm_caches_several_launches_and_proposals() {
    replays_alike("examples/transpose.ron", "sm_70", "--warm");
    replays_alike("examples/suite/spills.ron", "sm_10+spill_to_shared", "");
    replays_alike("examples/registers/array.ron", "sm_20+addressable_registers", "");
    replays_alike("examples/suite/reduction.ron", "sm_10+shared_as_cache", "");
    replays_alike("examples/block_memory/aligned.ron", "sm_13+block_memory", "--place table=block");
}

#[test]
fn tracing_changes_no_report_and_threads_change_no_trace() {
    let folder = Folder::new();
    let plain = folder.json("run transpose.ptx");
    let traces = [1, 3].map(|threads| {
        assert_eq!(folder.json(&format!("run transpose.ptx --trace k.trace --threads {threads}")), plain);
        folder.read("k.trace")
    });
    assert!(traces[0] == traces[1]);
}

/// The file is of version 1, and must stay readable: 32 by 32 floats transposed in blocks of 16 by 16, twice.
#[test]
fn a_stored_trace_replays_on_any_config() {
    let (folder, trace) = (Folder::new(), source("traces/replay/transpose.trace"));
    // A warp reads two rows of 64 B. It writes 2 floats to each of 16 rows, which the G80 does a lane at a time.
    for (config, loads, stores) in [("sm_90", 4, 16), ("sm_10", 2, 32)] {
        let reports = folder.json_of(&format!("replay --config {config}"), &trace);
        let [naive, tiled] = [0, 1].map(|launch| &reports[launch]["global"]);
        assert_eq!([&naive["load"]["transactions"], &naive["store"]["transactions"]], [32 * loads, 32 * stores]);
        assert_eq!(tiled["store"]["transactions"], 32 * loads);
        assert_eq!(reports[1]["shared"]["load"]["requests"], 32);
    }
}

#[test]
fn a_cut_or_changed_trace_is_refused_or_replayed_but_never_panics() {
    let (folder, packed) = (Folder::new(), std::fs::read(source("traces/replay/transpose.trace")).unwrap());
    let mut plain = Vec::new();
    liblzma::read::XzDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
    for whole in [&packed, &plain] {
        for length in [whole.len() / 3, whole.len() * 3 / 4, whole.len() - 3] {
            folder.write("k.trace", &whole[..length]);
            assert_eq!(folder.run("replay k.trace --json").exits(2).says(&["k.trace", "cut short"]).stdout, "");
        }
    }
    for place in (0..plain.len()).rev().step_by(29).take(60) {
        let mut changed = plain.clone();
        changed[place] ^= 1 << (place % 8);
        folder.write("k.trace", changed);
        let run = folder.run("replay k.trace");
        assert!(matches!(run.code, Some(0 | 2)), "byte {place}: {}", run.stderr);
    }
    folder.write("k.trace", "gpusim trace 2\n");
    folder.run("replay k.trace").exits(2).says(&["version 2"]);
    folder.run("replay saxpy.ptx").exits(2).says(&["saxpy.ptx:1", "no trace"]);
}

#[test]
fn a_run_that_faults_leaves_the_old_trace() {
    let folder = Folder::new();
    folder.write("k.trace", "old");
    folder.run("run saxpy.ptx --grid 2 --block 32 --arg i32:64 --arg f32:2 --arg zeros:f32:8 --arg zeros:f32:8 --trace k.trace").exits(3);
    assert_eq!(folder.read("k.trace"), b"old");
    folder.run("run saxpy.ptx --trace none/k.trace").exits(2).says(&["cannot write none/k.trace"]);
}

#[test]
fn what_a_trace_used_a_chip_must_have() {
    let folder = Folder::new();
    folder.json_of(
        "run --config sm_13+block_memory --place table=block --trace k.trace",
        &source("examples/block_memory/aligned.ron"),
    );
    folder.run("replay k.trace --config sm_13").exits(2).says(&["block memory"]);
}
