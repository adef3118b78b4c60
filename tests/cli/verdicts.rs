//! No check passes on a run that faulted, did no work or cannot be compared.

use serde_json::json;

use crate::support::Folder;

/// Of 256 elements, with the buffers' length and the bounds left to fill in.
fn copy(length: u32, from: u32, n: u32) -> String {
    format!("-k copy --grid 1 --block 256 -a ramp:f32:{length} -a zeros:f32:{length} -a i32:{from} -a i32:{n}")
}

/// Runs a kernel that leaves `x` as it is, and expects something of it.
fn expect(folder: &Folder, x: &str, expectation: &str) -> crate::support::Run {
    let launches = r#"[(kernel: "nothing", grid: 1, block: 1, args: ["x"])]"#;
    let text = format!(
        r#"(version: 1, buffers: {{"x": "{x}"}}, launches: {launches}, expect: [(buffer: "x", {expectation})])"#
    );
    folder.write("expect.ron", text);
    folder.run("run verdicts.ptx --launch expect.ron")
}

#[test]
fn a_tolerance_is_on_the_numbers_however_numpy_saved_their_bits() {
    let folder = Folder::new();
    // As bf16 these are 1, 2 and 3. The bits of 2, 4 and 6 are within 1% of them.
    let bits = [0x3f80u16, 0x4000, 0x4040].map(u16::to_le_bytes).concat();
    for descriptor in ["<u2", "<i2", "<V2", "|V2"] {
        folder.write_npy("want.npy", descriptor, 3, &bits);
        let want = r#"equals: "@want.npy", tolerance: 0.01"#;
        expect(&folder, "values:bf16:2:4:6", want).exits(1).says(&["x[0] is 2.0, but 1.0 was expected"]);
        expect(&folder, "values:bf16:1:1.9921875:3", want).exits(0);
    }
    // As e4m3 these are 1 and 16, and as e5m2 0.5 and 128.
    for (descriptor, right, wrong) in
        [("|u1", "e4m3:1:15", "e4m3:1:20"), ("<V1", "e4m3:1:15", "e4m3:1:20"), ("<f1", "e5m2:0.5:112", "e5m2:0.5:192")]
    {
        folder.write_npy("want.npy", descriptor, 2, &[0x38, 0x58]);
        let want = r#"equals: "@want.npy", tolerance: 0.2"#;
        expect(&folder, &format!("values:{right}"), want).exits(0);
        expect(&folder, &format!("values:{wrong}"), want).exits(1).says(&["x[1] is"]);
    }
}

#[test]
fn integers_that_may_be_floats_need_their_type_stated() {
    let folder = Folder::new();
    folder.write_npy("one.npy", "<u2", 1, &0x3f80u16.to_le_bytes());
    folder.write_npy("two.npy", "<u2", 1, &0x4000u16.to_le_bytes());
    let want = r#"equals: "@one.npy", tolerance: 0.01"#;
    for held in ["@two.npy", "values:u16:0x4000"] {
        expect(&folder, held, want).exits(1).says(&["x[0] is 2.0, but 1.0", "type: \"bf16\""]);
    }
    expect(&folder, "@one.npy", want).exits(0);
    expect(&folder, "@two.npy", &format!(r#"{want}, type: "bf16""#)).exits(1);
    expect(&folder, "@two.npy", &format!(r#"{want}, type: "u16""#)).exits(0);
    expect(&folder, "values:bf16:1", r#"equals: "values:f16:1", tolerance: 0.5"#).exits(2).says(&["holds bf16"]);
}

#[test]
fn an_expectation_that_cannot_fail_is_refused() {
    let folder = Folder::new();
    expect(&folder, "zeros:f32:4", r#"from: 0, equals: "zeros:f32:0""#).exits(2).says(&["check nothing"]);
    expect(&folder, "zeros:f32:4", r#"equals: "fill:f32:4:1", tolerance: inf"#).exits(2).says(&["finite"]);
}

#[test]
fn a_run_that_faulted_or_did_no_work_gets_no_verdict() {
    let folder = Folder::new();
    for (launch, cause, code) in
        [(copy(8, 0, 256) + " --keep-going", "past faults", 3), (copy(256, 0, 0), "no work", 2)]
    {
        let run = folder.run(&format!("run verdicts.ptx {launch} --require dram.read_bytes<1M")).exits(1);
        assert!(!run.says(&["is not met", cause]).stdout.contains("Met"));
        folder.run(&format!("advise verdicts.ptx {launch}")).exits(code).says(&["no advice", cause]);
        let run = folder.run(&format!("compare verdicts.ptx {launch} --config sm_80 --config sm_90")).exits(code);
        assert!(!run.says(&[cause]).stdout.contains("1.00x"));

        folder.write("old.json", folder.json(&format!("run verdicts.ptx {launch}")).to_string());
        folder.run(&format!("run verdicts.ptx {launch} --baseline old.json")).exits(2).says(&[cause]);
    }
}

#[test]
fn expect_is_not_met_by_outputs_that_were_never_written_and_advice_heeds_it() {
    let folder = Folder::new();
    let file = |n| {
        let launch = format!(r#"(kernel: "copy", grid: 1, block: 4, args: ["ramp:f32:4", "y", "i32:0", "i32:{n}"])"#);
        let expect = r#"(buffer: "y", equals: "zeros:f32:4")"#;
        format!(r#"(version: 1, buffers: {{"y": "zeros:f32:4"}}, launches: [{launch}], expect: [{expect}])"#)
    };
    folder.write("verdicts.ron", file(0));
    folder.run("run verdicts.ptx").exits(1).says(&["no work"]);
    folder.write("verdicts.ron", file(4));
    folder.run("advise verdicts.ptx").exits(1).says(&["y[1] is 1.0"]);
}

#[test]
fn a_benchmark_that_stores_nothing_has_still_worked() {
    Folder::new().ok("run verdicts.ptx -k benchmark --grid 1 --block 32 -a zeros:u32:1 --require cycles>1000");
}

#[test]
fn wrong_elements_that_are_small_against_the_norm_are_different_and_give_no_speed_up() {
    // Elements 1 to 9 are left 0. Their norm is 17, and that of the first quarter of the ramp 9.7 million.
    let side = |from| format!("--config sm_90 -a ramp:f32:256K -a zeros:f32:256K -a i32:{from} -a i32:256K");
    let line = format!("compare verdicts.ptx -k copy --grid 1024 --block 256 {} {} --json", side(0), side(10));
    let run = Folder::new().run(&line).exits(1).says(&["arg1[1] is 0.0, but 1.0", "9 of 262,144"]);
    let side = &serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["results"][1];
    assert_eq!((&side["outputs"], side.get("speedup")), (&json!("different"), None));
}

#[test]
fn sides_of_other_sizes_give_no_speed_up() {
    let line = format!("compare verdicts.ptx --config sm_90 {} --config sm_90 {}", copy(256, 0, 256), copy(32, 0, 32));
    Folder::new().run(&line).exits(1).says(&["has no speed-up", "same name and size"]);
}

#[test]
fn a_baseline_of_other_settings_or_inputs_is_refused() {
    let folder = Folder::new();
    let run = |launch: &str| format!("run verdicts.ptx {launch}");
    let same = copy(256, 0, 256);
    for (saved, cause) in [
        (format!("{same} --set dram.latency_cycles=3000"), "dram.latency_cycles was 3000"),
        (format!("{same} --warm"), "give --warm to both"),
        (copy(256, 0, 200), "argument 3 was i32:200, and is now i32:256"),
        (copy(512, 0, 256), "argument 0 was ramp:f32:512"),
        ("-k copy --grid 1 --block 256".into(), "argument 0 was"),
    ] {
        folder.write("old.json", folder.json(&run(&saved)).to_string());
        let refused = folder.run(&format!("{} --baseline old.json", run(&same))).exits(2);
        assert_eq!(refused.says(&[cause]).stdout, "");
    }
    folder.write("old.json", folder.json(&run(&same.replace("1 --block 256", "2 --block 128"))).to_string());
    folder.ok(&format!("{} --baseline old.json --tolerance 100", run(&same))).shows(&["block_size changed"]);
}

#[test]
fn a_file_is_known_to_a_baseline_by_its_bytes() {
    let folder = Folder::new();
    let line =
        |file| format!("run verdicts.ptx -k copy --grid 1 --block 1 -a @{file} -a zeros:f32:1 -a i32:0 -a i32:1");
    [("a.npy", 1), ("b.npy", 1), ("c.npy", 2)]
        .iter()
        .for_each(|(name, byte)| folder.write_npy(name, "<f4", 1, &[*byte; 4]));
    folder.write("old.json", folder.json(&line("a.npy")).to_string());
    folder.ok(&format!("{} --baseline old.json", line("b.npy")));
    folder.run(&format!("{} --baseline old.json", line("c.npy"))).exits(2).says(&["argument 0"]);
}

#[test]
fn a_comma_in_a_size_is_not_taken_for_a_thousands_separator() {
    Folder::new().run("run saxpy.ptx --grid 1,024").exits(2).says(&["write 1024"]);
}

#[test]
fn a_baseline_is_met_only_by_as_much_work() {
    let folder = Folder::new();
    let line = |shape| format!("run verdicts.ptx {}", copy(256, 0, 256).replace("--grid 1 --block 256", shape));
    folder.write("old.json", folder.json(&line("--grid 1 --block 256")).to_string());
    let against = |shape| folder.run(&(line(shape) + " --baseline old.json --tolerance 1000"));
    against("--grid 1 --block 32").exits(2).says(&["32 threads stored 128 bytes", "256 threads stored 1,024 bytes"]);
    against("--grid 1,8 --block 32").exits(2).says(&["other work"]);
    against("--grid 3 --block 96").exits(0);
}

#[test]
fn sides_that_change_nothing_must_have_done_as_much_work() {
    let zeros = |n| copy(256, 0, n).replace("ramp", "zeros");
    let compare = |n| Folder::new().run(&format!("compare verdicts.ptx -c sm_80 {} -c sm_90 {}", zeros(256), zeros(n)));
    compare(256).exits(0);
    compare(1).exits(1).says(&["has no speed-up", "stored 4 bytes"]);
}

#[test]
fn loading_only_a_count_of_0_is_no_work() {
    let line = |n| format!("run verdicts.ptx -k count_first --grid 4 --block 64 -a values:u32:{n} -a zeros:u32:64");
    Folder::new().run(&(line(0) + " --require cycles>0")).exits(1).says(&["no work"]);
    Folder::new().ok(&(line(64) + " --require cycles>0"));
}
