//! `--require` and `--baseline`.

use serde_json::{Value, json};

use crate::support::Folder;

/// Each of two buffers is read once, in 4096 / 32 sectors.
const SAXPY: &str = "run saxpy.ptx --grid 4 --block 256 -a i32:1024 -a f32:2 -a ramp:f32:1K -a zeros:f32:1K";

/// Two launches of 8 warps. A warp of the first stores to 16 sectors, and one of the second to 4.
fn with_two_launches() -> Folder {
    let folder = Folder::new();
    let launch = |name| format!(r#"(kernel: "{name}", grid: 1, block: (16, 16), args: ["a", "b", "i32:16"])"#);
    let buffers = r#"{"a": "zeros:f32:256", "b": "ramp:f32:256"}"#;
    let launches = [launch("naive"), launch("tiled")].join(",");
    folder.write("transpose.ron", format!("(version: 1, buffers: {buffers}, launches: [{launches}])"));
    folder
}

/// Saves the report as old.json, with these fields changed.
fn save(folder: &Folder, report: &Value, changes: &[(&str, Value)]) {
    let mut report = report.clone();
    changes.iter().for_each(|(pointer, value)| *report.pointer_mut(pointer).unwrap() = value.clone());
    folder.write("old.json", report.to_string());
}

#[test]
fn each_relation_holds_on_its_own_side_of_the_bound() {
    let folder = Folder::new();
    let require = |conditions: &[&str]| {
        let flags: String =
            conditions.iter().map(|rest| format!(" --require global.load.transactions{rest}")).collect();
        folder.run(&format!("{SAXPY}{flags}"))
    };
    require(&["==256", "!=255", "<257", "<=256", ">255.5", ">=256", "<1K"]).exits(0).shows(&["Met: "]);
    let unmet = require(&["==255", "!=256", "<256", "<=255", ">256", ">=257"]).exits(1).shows(&["Bottleneck"]);
    assert_eq!(unmet.stderr.matches("is unmet: it is 256").count(), 6);
}

#[test]
fn text_and_array_items_are_fields_and_json_stays_whole() {
    let folder = Folder::new();
    folder.json(&format!("{SAXPY} --require kernel==saxpy --require bottleneck!=tensor_pipe --require grid_size.0==4"));
    let run = folder.run(&format!("{SAXPY} --json --require config!=sm_90")).exits(1).says(&["it is \"sm_90\""]);
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["kernel"], "saxpy");
}

#[test]
fn a_condition_that_cannot_be_judged_never_passes() {
    let folder = Folder::new();
    for (flags, message) in [
        ("registers.spil_store_bytes!=1", "did you mean `registers.spill_store_bytes`?"),
        ("spill_load_bytes==0", "did you mean `registers.spill_load_bytes`?"),
        ("grid_size.3!=0", "no field `grid_size.3`; `grid_size` has 0, 1, 2"),
        ("cycles!=0 --functional", "functional run has no field `cycles`"),
        ("bottleneck!=darm", "`bottleneck` is never `darm`"),
        ("occupancy.limiter!=register", "`registers`"),
        ("dram!=0", "`dram` is not a single value"),
        ("cycles!=many", "`cycles` is a number"),
        ("kernel<3", "only == and !="),
    ] {
        folder.run(&format!("{SAXPY} --require {flags}")).exits(2).says(&[message]).shows(&["Occupancy"]);
    }
}

#[test]
fn a_malformed_check_is_refused_before_the_run() {
    let folder = Folder::new();
    let conditions =
        ["cycles", "cycles=5", "cycles=<5", "<5", "cycles<", "cycles<nan", "a..b==1", "grid_size[0]==1", "0<cycles<9"];
    for condition in conditions {
        assert_eq!(folder.run(&format!("{SAXPY} --require {condition}")).exits(2).says(&[condition]).stdout, "");
    }
    folder.run(&format!("{SAXPY} --tolerance 5")).exits(2).says(&["--baseline"]);
}

#[test]
fn every_launch_is_checked_and_named() {
    let folder = with_two_launches();
    let run = folder.run("run transpose.ptx --require global.store.transactions<=32").exits(1);
    assert!(!run.says(&["launch 1 of 2, transpose_naive", "it is 128"]).stderr.contains("launch 2"));

    save(&folder, &folder.json("run transpose.ptx"), &[("/1/global/store/transactions", json!(16))]);
    let run = folder.run("run transpose.ptx --baseline old.json").exits(1);
    assert!(!run.says(&["launch 2 of 2, transpose_tiled", "grew from 16 to 32"]).stderr.contains("launch 1"));
    folder.run(&format!("{SAXPY} --baseline old.json")).exits(2).says(&["it has 2 launches", "1 launch (saxpy)"]);
}

#[test]
fn a_cost_may_grow_by_the_tolerance_and_shrink_by_any_amount() {
    let folder = Folder::new();
    let (report, line) = (folder.json(SAXPY), format!("{SAXPY} --baseline old.json"));
    folder.write("old.json", format!("\u{feff}{report:#}").replace('\n', "\r\n"));
    folder.ok(&line).shows(&["Met: no cost"]);

    save(&folder, &report, &[("/global/load/transactions", json!(200))]);
    folder.ok(&format!("{line} --tolerance 28"));
    let run = folder.run(&format!("{line} --tolerance 27.9")).exits(1).shows(&["Bottleneck"]);
    run.says(&["global.load.transactions grew from 200 to 256 (+28.00%)"]);

    save(&folder, &report, &[("/global/load/transactions", json!(512)), ("/registers/per_thread", json!(1))]);
    folder.ok(&line).shows(&["global.load.transactions improved from 512 to 256 (-50.00%)"]);

    save(&folder, &report, &[("/dram/read_bytes", json!(0)), ("/cycles", json!(1))]);
    folder.run(&format!("{line} --tolerance 1000")).exits(1).says(&["dram.read_bytes grew from 0 to", "cycles grew"]);
}

#[test]
fn a_baseline_of_something_else_is_refused_before_the_run() {
    let folder = Folder::new();
    let refuses = |flags: &str, message: &str| {
        let run = folder.run(&format!("{SAXPY} --baseline old.json {flags}")).exits(2);
        assert_eq!(run.says(&["old.json", message]).stdout, "");
    };
    refuses("", "cannot read");
    let report = folder.json(SAXPY);
    for (pointer, value, message) in [
        ("/kernel", json!("daxpy"), "the kernel `daxpy`"),
        ("/config", json!("sm_80"), "the config \"sm_80\""),
        ("/version", json!(2), "version 2"),
        ("/cycles", json!("many"), "no count in `cycles`"),
        ("", json!([]), "not a JSON report of"),
    ] {
        save(&folder, &report, &[(pointer, value)]);
        refuses("", message);
    }
    save(&folder, &report, &[]);
    refuses("--functional", "of a timed run");
    save(&folder, &folder.json(&format!("{SAXPY} --functional")), &[]);
    refuses("", "of a functional run");
    for text in [String::new(), "[".repeat(100_000)] {
        folder.write("old.json", text);
        refuses("", "not JSON");
    }
}

#[test]
fn a_kernel_in_an_anonymous_namespace_is_the_same_in_every_build() {
    let folder = Folder::new();
    for (file, hash) in [("old.ptx", "9c071c97"), ("new.ptx", "551d233a")] {
        let name = format!("_ZN36_GLOBAL__N__{hash}_4_m_cu_000000011kEv");
        folder.write(file, format!(".version 8.0\n.target sm_90\n.entry {name}() {{ ret; }}"));
    }
    save(&folder, &folder.json("run old.ptx --grid 1 --block 32"), &[]);
    folder.ok("run new.ptx --grid 1 --block 32 --baseline old.json").shows(&["Met: no cost"]);
}

#[test]
fn wrong_outputs_are_reported_beside_an_unmet_condition() {
    let run = Folder::new().run("run saxpy.ptx --grid 1 --functional --require grid_size.0==2");
    run.exits(1).says(&["is unmet: it is 1", "`expect`"]);
}
