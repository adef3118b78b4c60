//! `gpusim advise`, against kernels whose fixes were measured on an H100 and kernels with one known fault.

use serde_json::Value;

use crate::support::{Folder, source};

fn advice_on(launch_file: &str, flags: &str) -> Value {
    Folder::new().json_of(&format!("advise {flags}"), &source(launch_file))["kernels"][0].take()
}

fn kinds(advice: &Value) -> Vec<&str> {
    advice.as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap()).collect()
}

fn measured_cycles(case: &str) -> f64 {
    let recording = std::fs::read(source(&format!("traces/h100/corpus/{case}.recording.json"))).unwrap();
    serde_json::from_slice::<Value>(&recording).unwrap()["launches"][0]["profile"]["cycles"]["median"].as_f64().unwrap()
}

#[track_caller]
fn finds_the_known_fix(case: &str, fixed: &str, kind: &str, remedy: &str) {
    let top = &advice_on(&format!("traces/h100/corpus/{case}.launch.ron"), "")["advice"][0];
    assert_eq!(top["kind"], kind);
    assert!(top["remedy"].as_str().unwrap().contains(remedy), "{top}");
    let (predicted, measured) = (top["speedup"].as_f64().unwrap(), measured_cycles(case) / measured_cycles(fixed));
    assert!((predicted / measured - 1.0).abs() <= 0.3, "{predicted} against the card's {measured}");
}

#[test]
fn the_naive_transpose_should_coalesce() {
    finds_the_known_fix("apps/transpose_naive", "apps/transpose_padded", "uncoalesced", "shared memory");
}

#[test]
fn the_tiled_transpose_should_be_padded() {
    finds_the_known_fix("apps/transpose_tiled", "apps/transpose_padded", "bank_conflicts", "from 32 to 33");
}

#[test]
fn contiguous_scratch_should_be_interleaved() {
    finds_the_known_fix("spaces/scratch_contiguous", "spaces/scratch_interleaved", "uncoalesced", "Interleave");
}

#[test]
fn a_kernel_that_spills_should_have_more_registers() {
    finds_the_known_fix("spill/pressure_32", "spill/pressure_uncapped", "spills", "Allow");
}

#[test]
fn a_kernel_with_nothing_wrong_gets_no_advice() {
    assert_eq!(kinds(&advice_on("examples/saxpy.ron", "")["advice"]), [""; 0]);
}

#[test]
fn misalignment_is_told_from_a_bad_order() {
    assert_eq!(advice_on("examples/suite/misaligned.ron", "--config sm_10")["advice"][0]["kind"], "misaligned");
}

#[test]
fn another_home_for_an_array_gives_the_cycles_that_were_promised() {
    let (launch, folder) = ("examples/suite/private_table.ron", Folder::new());
    let top = &advice_on(launch, "--config sm_13")["advice"][0];
    assert_eq!(top["kind"], "local_array");
    let flag = top["remedy"].as_str().unwrap().split('`').nth(1).unwrap();
    assert_eq!(folder.json_of(&format!("run --config sm_13 {flag}"), &source(launch))["cycles"], top["cycles"]);
}

/// Advice on a kernel with `t` and `b` for its thread and block, and `a` for a buffer of 16 MB.
fn advice_on_body(body: &str, flags: &str) -> Value {
    let folder = Folder::new();
    let start = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 buffer) {
        .reg .b32 t, b, i, j; .reg .f32 x; .reg .b64 a, d; .reg .pred p;
        ld.param.u64 a, [buffer]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; cvt.rn.f32.u32 x, t;";
    folder.write("k.ptx", format!("{start}\n{body}\nret; }}"));
    folder.json(&format!("advise k.ptx --arg zeros:f32:4M {flags}"))["kernels"][0]["advice"].take()
}

const LONG_SUM: &str = "mov.u32 i, 0;
    again: fma.rn.f32 x, x, x, x; add.u32 i, i, 1; setp.lt.u32 p, i, 2000; @p bra again;
    st.global.f32 [a], x;";

#[test]
fn idle_lanes_are_found() {
    let body = format!("and.b32 j, t, 3; setp.ne.u32 p, j, 0; @p bra done; {LONG_SUM} done:");
    let advice = advice_on_body(&body, "--grid 2 --block 1024 --set sms=1");
    assert_eq!(kinds(&advice), ["divergence"]);
    // A quarter of the lanes work, so packing them cannot give more than four times the speed.
    assert!((1.5..=4.0).contains(&advice[0]["speedup"].as_f64().unwrap()), "{advice}");
}

#[test]
fn a_short_last_wave_is_found() {
    let advice = advice_on_body(LONG_SUM, "--grid 9 --block 1024 --set sms=4");
    assert_eq!(kinds(&advice), ["last_wave"]);
    // One SM has three blocks where each could have had 2.25.
    assert!((1.15..=1.4).contains(&advice[0]["speedup"].as_f64().unwrap()), "{advice}");
}

#[test]
fn an_occupancy_cliff_is_found() {
    // Two blocks of 120 KB do not fit 228 KB, and a lone warp waits for each result.
    let advice = advice_on_body(LONG_SUM, "--grid 16 --block 32 --shared 120K --set sms=1");
    assert_eq!(kinds(&advice), ["occupancy"]);
    // Each block has half, less the 1 KB that the chip reserves.
    assert!(advice[0]["remedy"].as_str().unwrap().contains(&format!("{} B in all", 113 * 1024)), "{advice}");
    assert!((1.7..=2.0).contains(&advice[0]["speedup"].as_f64().unwrap()), "{advice}");
}

#[test]
fn partition_camping_is_found() {
    // Every block writes a row of 256 B, at a multiple of the 2 KB after which the eight partitions come round.
    let body = "mad.lo.u32 i, b, 512, t; mad.wide.u32 d, i, 4, a; st.global.f32 [d], x;";
    assert!(kinds(&advice_on_body(body, "--grid 8000 --block 64 --config sm_13")).contains(&"partition_camping"));
    let spread = body.replace("512", "64");
    assert!(!kinds(&advice_on_body(&spread, "--grid 8000 --block 64 --config sm_13")).contains(&"partition_camping"));
}

#[test]
fn a_last_wave_of_other_work_is_promised_nothing() {
    let body = format!("setp.ne.u32 p, b, 8; @p bra done; {LONG_SUM} done:");
    assert_eq!(kinds(&advice_on_body(&body, "--grid 9 --block 1024 --set sms=4")), [""; 0]);
}

#[test]
fn padding_as_advised_ends_the_conflicts_at_any_width() {
    for (load, padded) in [("u8 j", 132), ("v4.b32 {j, j1, j2, j3}", 144)] {
        let column = |row: u32| {
            let load = format!("ld.volatile.shared.{load}, [i];");
            format!(
                ".shared .align 16 .b8 s[8192]; .reg .b32 j<4>; mov.u32 i, s; mad.lo.u32 i, t, {row}, i; {}
                st.global.u32 [a], t;",
                load.repeat(50)
            )
        };
        let flags = "--grid 64 --block 32 --set sms=1";
        let advice = advice_on_body(&column(128), flags);
        assert!(advice[0]["remedy"].as_str().unwrap().contains(&format!("from 128 B to {padded} B")), "{advice}");
        assert!(!kinds(&advice_on_body(&column(padded), flags)).contains(&"bank_conflicts"));
    }
}

#[test]
fn launch_bounds_that_cause_spills_are_named() {
    let (folder, module) = (Folder::new(), std::fs::read_to_string(source("examples/suite/suite.ptx")).unwrap());
    let (before, after) = module.split_once(".entry spills(").unwrap();
    let launch = std::fs::read_to_string(source("examples/suite/spills.ron")).unwrap();
    folder.write("k.ron", launch.replace("suite.ptx", "k.ptx").replace("max_registers: 32", "shared: 0"));
    // The 32,768 registers of an SM leave 32 for each of 1,024 threads.
    let bounded = |directives: &str| {
        let after = after.replacen('{', &format!("{directives}\n{{"), 1);
        folder.write("k.ptx", format!("{before}.entry spills({after}"));
    };
    bounded(".maxntid 1024");
    let top = folder.json("advise k.ron --config sm_20")["kernels"][0]["advice"][0].take();
    let (_, rest) = top["remedy"].as_str().unwrap().split_once("`__launch_bounds__(128, ").expect("bounds are named");
    bounded(&format!(".maxntid 128 .minnctapersm {}", rest.split_once(')').unwrap().0));
    assert_eq!(folder.json("run k.ron --config sm_20")["cycles"], top["cycles"]);
}

#[test]
fn a_guessed_launch_is_large_enough_to_show_the_problem() {
    let advice = &Folder::new().json("advise transpose.ptx --kernel naive")["kernels"][0]["advice"];
    assert_eq!(kinds(advice), ["uncoalesced"]);
}

/// The remedy for the bank conflicts of a kernel of layouts.ptx, if it has any.
fn layout_remedy(kernel: &str, has_source: bool) -> Option<String> {
    let folder = Folder::new();
    // The source must not be newer than the PTX.
    folder.write("layouts.ptx", folder.read("layouts.ptx"));
    if !has_source {
        std::fs::remove_file(folder.path("layouts.cu")).unwrap();
    }
    let flags = "--grid 16 --block 512 -a zeros:u8:8K --set sms=1";
    let advised = folder.json(&format!("advise layouts.ptx -k {kernel} {flags}"))["kernels"][0].take();
    let mut all = ["advice", "others"].into_iter().flat_map(|list| advised[list].as_array().unwrap());
    Some(all.find(|one| one["kind"] == "bank_conflicts")?["remedy"].as_str().unwrap().into())
}

#[track_caller]
fn layout_remedy_says(kernel: &str, has_source: bool, parts: &[&str]) {
    let remedy = layout_remedy(kernel, has_source).unwrap();
    assert!(parts.iter().all(|part| remedy.contains(part)), "{remedy}");
}

#[test]
fn a_layout_keeps_wide_accesses_aligned() {
    // Rows 4 apart must start 8 banks apart. That takes 2 floats a row, which a float4 forbids; 4 leave pairs of rows.
    layout_remedy_says("spaced", true, &["rows have 128 elements", "column ^ (row / 4 % 4 * 8)", "from 128 to 132"]);
    layout_remedy_says("spaced", false, &["rows have 512 bytes", "from 512 B to 528 B"]);
    assert_eq!(layout_remedy("spaced_swizzled", true), None);
}

#[test]
fn padding_names_the_declared_row() {
    layout_remedy_says("doubles", true, &["by one element, from 32 to 33"]);
    assert_eq!(layout_remedy("doubles_padded", true), None);
    layout_remedy_says("planes", true, &["rows have 8 elements", "i * 2 + j"]);
}

#[test]
fn an_array_with_no_room_for_padding_is_swizzled() {
    let remedy = layout_remedy("full", true).unwrap();
    assert!(remedy.contains("column ^ (row % 32)") && !remedy.contains("Pad"), "{remedy}");
}

#[test]
fn a_lower_cap_is_asked_for_in_the_way_that_nvcc_heeds() {
    // One thread holds 50 values at once, and the others only wait for memory.
    let loads: String = (0..50).map(|i| format!("ld.volatile.global.f32 v{i}, [a+{}];\n", 128 * i)).collect();
    let stores: String = (0..50).rev().map(|i| format!("st.volatile.global.f32 [a+{}], v{i};\n", 128 * i)).collect();
    let chase = "ld.global.cg.u32 t, [d]; mad.wide.u32 d, t, 4, d;\n".repeat(8);
    for (bounds, how) in [
        ("", "`nvcc -maxrregcount="),
        (".maxntid 256", "`__launch_bounds__(256, "),
        (".reqntid 256", "`.minnctapersm "),
        (".maxntid 256 .maxnreg 128", "`__maxnreg__("),
    ] {
        let folder = Folder::new();
        let kernel = |bounds: &str| {
            format!(
                ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 buffer) {bounds} {{
                .reg .b32 t; .reg .f32 v<50>; .reg .b64 a, d; .reg .pred p; ld.param.u64 a, [buffer];
                mov.u32 t, %ctaid.x; mad.wide.u32 d, t, 128, a; setp.ne.u32 p, t, 0; @p bra rest;
                {loads}{stores} rest: {chase} st.global.u32 [d+4], t; }}"
            )
        };
        let launch = "k.ptx --set sms=1 --grid 128 --block 256 -a zeros:u8:64K";
        folder.write("k.ptx", kernel(bounds));
        let top = folder.json(&format!("advise {launch}"))["kernels"][0]["advice"][0].take();
        let remedy = top["remedy"].as_str().unwrap();
        assert!(remedy.contains(how), "{remedy}");
        if let Some((_, after)) = remedy.split_once("`.minnctapersm ") {
            folder.write("k.ptx", kernel(&format!("{bounds} .minnctapersm {}", after.split('`').next().unwrap())));
            assert_eq!(folder.json(&format!("run {launch}"))["cycles"], top["cycles"]);
        }
    }
}
