//! What a sweep writes and prints.

use std::fs;

use serde_json::Value;

use crate::cli::Run;
use crate::support::{THOUSAND_TABLE, TINY, column, folder, rows, text};

#[test]
fn every_combination_is_a_row_and_one_that_fails_has_its_reason() {
    let rows = rows(&THOUSAND_TABLE);
    assert_eq!(rows.len(), 1000);
    let shapes = [
        ("8", "32", "finished", ""),
        ("2", "128", "finished", ""),
        ("1", "128", "wrong_output", "y[128] is 1.0, but 257.0 was expected"),
        ("2", "256", "faulted", "past the end"),
        ("1", "2048", "cannot_launch", "512"),
    ];
    for (index, row) in rows.iter().enumerate() {
        let (grid, block, status, reason) = shapes[index % 5];
        let (config, sms, fixed) = (["sm_10", "sm_13"][index / 500], index / 100 % 5 + 1, (index / 5 % 20 + 1) * 100);
        let found = ["config", "sms", "launch.fixed_cycles", "grid", "block", "status"].map(|name| &row[name]);
        assert_eq!(found, [config, &sms.to_string(), &fixed.to_string(), grid, block, status]);
        assert!(row["reason"].contains(reason) && row["reason"].is_empty() == reason.is_empty(), "{row:?}");
        // A longer fixed cost adds just itself.
        let cycles = |index: usize| rows[index]["cycles"].parse::<usize>().ok();
        assert_eq!(cycles(index), cycles(index / 100 * 100 + index % 5).map(|first| first + fixed - 100));
        assert_eq!(cycles(index).is_some(), index % 5 < 3);
    }
}

#[test]
fn a_row_holds_what_run_reports() {
    let folder = folder();
    let fields = "--vary l2.bytes=384K --vary max_registers=20 --vary carveout=16K --vary grid=4+block=64+shared=3K";
    folder.ok(&format!(
        "sweep tiny.ron -c sm_20 {fields} --warm --column occupancy.carveout_bytes --column registers.cap -o t.jsonl"
    ));
    let flags = "--set l2.bytes=393216 --max-registers 20 --carveout 16K --grid 4 --block 64 --shared 3K --warm";
    let report = folder.json(&format!("run tiny.ron -c sm_20 {flags}"));
    let row: Value = serde_json::from_str(&text(&folder, "t.jsonl")).unwrap();
    for field in ["cycles", "microseconds", "bottleneck", "dram.read_bytes", "l1.hit_percent", "registers.cap"] {
        assert_eq!(Some(&row[field]), report.pointer(&format!("/{}", field.replace('.', "/"))), "{field}");
    }
    // Five blocks of 3 KB fit in 16.
    let found = ["l2.bytes", "shared", "occupancy.carveout_bytes", "occupancy.blocks_per_sm", "version"];
    assert_eq!(found.map(|name| &row[name]), [384 << 10, 3 << 10, 16 << 10, 5, 1]);
}

#[test]
fn a_row_keeps_the_uncertainty_and_the_notes() {
    let folder = folder();
    let sampled = "saxpy.ptx -c sm_20 --set sms=1 --grid 1K --block 64 -a i32:64K -a f32:2 -a ramp:f32:64K -a zeros:f32:64K --sample";
    let percent = folder.json(&format!("run {sampled}"))["sampled"]["uncertainty_percent"].as_f64().unwrap();
    folder
        .ok(&format!("sweep {sampled} --vary l2.bytes=384K,768K"))
        .shows(&[&format!("±{percent:.1}%"), "either may be"]);
    assert_eq!(column(&folder, "sampled.uncertainty_percent")[1].parse(), Ok(percent));

    let doubles = "kernels.ptx -k triple --grid 1 --block 1 -a fill:f64:1:1";
    let note = folder.json(&format!("run {doubles} -c sm_10"))["notes"][0].as_str().unwrap().to_owned();
    folder.ok(&format!("sweep {doubles} -c sm_10 -c sm_90")).shows(&["Notes at 1 point", &note]);
    assert_eq!(column(&folder, "notes"), [note, String::new()]);
}

#[test]
fn counts_add_up_over_a_files_launches_and_sizes_do_not() {
    let folder = folder();
    let launch = r#"(grid: 2, block: 128, args: ["i32:256", "f32:2", "x", "y"])"#;
    let buffers = r#"{"x": "ramp:f32:256", "y": "zeros:f32:256"}"#;
    folder.write(
        "twice.ron",
        format!(r#"(version: 1, ptx: "saxpy.ptx", buffers: {buffers}, launches: [{launch}, {launch}])"#),
    );
    folder
        .ok("sweep tiny.ron twice.ron -c sm_10 --column global.store.bytes_used")
        .shows(&["tiny.ron, lowest", "twice.ron, lowest"]);
    assert_eq!(column(&folder, "global.store.bytes_used"), ["1024", "2048"]);
    // 24 warps to an SM.
    assert_eq!(column(&folder, "occupancy.blocks_per_sm"), ["6", "6"]);
    let times: Vec<f64> = column(&folder, "microseconds").iter().map(|time| time.parse().unwrap()).collect();
    assert!((times[1] / times[0] - 2.0).abs() < 0.1);
}

#[test]
fn overlays_cross_configs_and_an_impossible_config_is_a_row() {
    let folder = folder();
    let launch = "saxpy.ptx --grid 1 --block 16 -a i32:16 -a f32:2 -a zeros:f32:32 -a arg2+4";
    let points = "-c sm_10 --overlay none --overlay relaxed_coalescing --vary sms=0,8";
    folder.ok(&format!("sweep {launch} {points} --column global.store.transactions"));
    assert_eq!(column(&folder, "overlay"), ["none", "none", "relaxed_coalescing", "relaxed_coalescing"]);
    assert_eq!(column(&folder, "status"), ["invalid_config", "finished", "invalid_config", "finished"]);
    // A misaligned half-warp takes a transaction for each lane, or by the later rule one for its segment.
    assert_eq!(column(&folder, "global.store.transactions"), ["", "16", "", "1"]);
    assert!(column(&folder, "reason")[0].starts_with("sms"), "{:?}", column(&folder, "reason"));
}

#[test]
fn the_best_points_have_the_right_outputs() {
    let folder = folder();
    let best = |objective: &str| {
        let run =
            folder.ok(&format!("sweep tiny.ron -c sm_10 --vary clock_mhz=1000,4000,2000 --vary grid=1,2 {objective}"));
        let lines = run.stdout.lines().skip(2).take_while(|line| !line.is_empty());
        lines.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join("/")).collect::<Vec<_>>()
    };
    assert_eq!(best(""), ["4000/2", "2000/2", "1000/2"]);
    assert_eq!(best("--maximize microseconds"), ["1000/2", "2000/2", "4000/2"]);
}

#[test]
fn a_sweep_file_finds_its_files_beside_itself_however_it_was_saved() {
    let folder = folder();
    fs::create_dir(folder.path("my study")).unwrap();
    folder.write("my study/k.ron", TINY.replace("saxpy.ptx", "../saxpy.ptx"));
    folder.write("my study/chip.ron", r#"(extends: "sm_10", limits: (blocks_per_sm: 3))"#);
    folder.write("my study/less.ron", "(limits: (blocks_per_sm: 2))");
    let lists = "launches: [\"k.ron\"],\r\nconfigs: [\"chip\", \"sm_13+less.ron\"],\r\noverlays: [\"none\", \"less\"]";
    folder.write("my study/s.ron", format!("\u{feff}(version: 1,\r\n{lists})\r\n"));
    Run::of(folder.command("sweep -c sm_10 --file").arg("my study/s.ron")).exits(0);
    assert_eq!(column(&folder, "config"), ["chip", "chip", "sm_13+less.ron", "sm_13+less.ron", "sm_10", "sm_10"]);
    assert_eq!(column(&folder, "occupancy.blocks_per_sm"), ["3", "2", "2", "2", "6", "2"]);
}

#[test]
fn users_text_stays_text_in_the_table_and_the_plot() {
    let folder = folder();
    let names = ["=1+1", "@SUM(A1)", "-2,\"3\"", "<script>&"];
    names.iter().for_each(|name| folder.write(&format!("{name}.ron"), r#"(extends: "sm_10")"#));
    folder.write("+<b>.ron", TINY);
    let mut sweep = folder.command("sweep +<b>.ron --vary sms=8,16 --plot p.html");
    Run::of(sweep.args(names.map(|name| format!("--config={name}")))).exits(0);
    let configs: Vec<String> = column(&folder, "config").into_iter().step_by(2).collect();
    assert_eq!(configs, ["'=1+1", "'@SUM(A1)", "'-2,\"3\"", "<script>&"]);
    assert_eq!(column(&folder, "launch")[0], "'+<b>.ron");

    let page = text(&folder, "p.html");
    assert!(page.contains("&lt;script&gt;&amp;") && page.contains("+&lt;b&gt;.ron"));
    for outside in ["<script", "<b>.ron", "://", "src=", "url(", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
    assert_eq!(page.matches("href=").count(), page.matches("href=\"data:").count());
    // A chart by config with a line for each count of SMs, and the reverse.
    assert_eq!(["<svg", "<polyline"].map(|tag| page.matches(tag).count()), [2, 2 + 4]);
}

#[test]
fn the_example_runs() {
    let folder = folder();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sweeps/block_sizes.ron");
    Run::of(folder.command("sweep --file").arg(example)).exits(0);
    for row in rows(&text(&folder, "sweep.csv")) {
        // Compute capability 1.3 allows 512 threads in a block.
        let fits = row["config"] != "sm_13" || row["block"] != "1024";
        assert_eq!(row["status"], if fits { "finished" } else { "cannot_launch" });
    }
}
