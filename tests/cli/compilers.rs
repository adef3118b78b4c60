//! Choosing between ptxas and the built-in compiler, with scripts in the place of NVIDIA's tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, Run, source};

const LAUNCH: &str = "lookup.ptx --grid 1 --block 32 --arg zeros:u32:32";
/// Each notes its arguments. What it prints is in a file of its own name.
const TOOL: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
case "$*" in --version) echo 'Cuda compilation tools, release 13.0, V13.0.88'; exit;; esac
echo "${0##*/} $*" >>"${0%/*}/calls"
cat "$0.prints"
! grep -q fatal "$0.prints"
"#;

/// nvdisasm prints the real listing of `lookup.ptx`, with one text changed.
fn with_tools(old: &str, new: &str) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("bin")).unwrap();
    fs::copy(source("frontends/sass/tests/lookup.ptx"), folder.path("lookup.ptx")).unwrap();
    folder.write("tool", TOOL);
    fs::set_permissions(folder.path("tool"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["bin/ptxas", "bin/nvdisasm"] {
        // Were this process to write the script, another test's child could hold it open, and so keep it from running.
        assert!(Command::new("cp").arg(folder.path("tool")).arg(folder.path(name)).status().unwrap().success());
    }
    let listing = fs::read_to_string(source("frontends/sass/tests/listings/sm_90.sass")).unwrap();
    folder.write("bin/nvdisasm.prints", listing.replace(old, new));
    folder.write("bin/ptxas.prints", "");
    folder.write("bin/calls", "");
    folder
}

fn run(folder: &Folder, line: &str) -> Run {
    let mut command = folder.command(line);
    Run::of(
        command.env("PATH", folder.path("bin")).env("GPUSIM_CACHE", folder.path("cache")).env_remove("GPUSIM_COMPILER"),
    )
}

#[track_caller]
fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{line} --json")).exits(0).stdout).unwrap()
}

#[track_caller]
fn compiler_of(folder: &Folder, flags: &str) -> Value {
    json(folder, &format!("run {LAUNCH} {flags}"))["compiler"]["name"].clone()
}

fn calls(folder: &Folder) -> Vec<String> {
    String::from_utf8(folder.read("bin/calls")).unwrap().lines().map(String::from).collect()
}

#[test]
fn the_assembled_code_is_what_runs_where_both_tools_are_found() {
    let folder = with_tools("", "");
    let report = json(&folder, &format!("run {LAUNCH} --dump out"));
    assert_eq!(report["compiler"], json!({"name": "ptxas", "version": "13.0.88"}));
    // The listing's count of registers, and its instructions up to `EXIT`.
    assert_eq!(report["registers"]["per_thread"], 12);
    assert_eq!(report["warp_instructions"], 0x180 / 16 + 1);
    let expected = (0..32_u32).map(|thread| ((31 - thread) % 8).pow(2) + 100 * (thread % 4 + 1));
    assert_eq!(folder.words("out/arg0.npy"), Vec::from_iter(expected));
    run(&folder, &format!("run {LAUNCH}")).shows(&["ptxas 13.0.88"]);
}

#[test]
fn an_exit_whose_second_guard_fails_leaves_the_warp_running() {
    // Nothing reads that descriptor, or sets that predicate.
    let folder = with_tools("ULDC.64 UR4, c[0x0][0x208]", "EXIT P1");
    run(&folder, &format!("run {LAUNCH} --compiler ptxas --dump out")).exits(0);
    assert_eq!(folder.words("out/arg0.npy")[..2], [49 + 100, 36 + 200]);
}

#[test]
fn a_barrier_whose_number_is_in_a_register_takes_only_those_that_the_cubin_states() {
    let folder = with_tools("BAR.SYNC.DEFER_BLOCKING 0x0", "BAR.SYNC.DEFER_BLOCKING R11");
    // An H100's SM has 64 barriers and 32 slots for blocks.
    assert_eq!(json(&folder, &format!("run {LAUNCH} --compiler ptxas"))["occupancy"]["blocks_per_sm"], 32);
}

#[test]
fn a_fault_in_assembled_code_names_its_line_of_ptx() {
    let folder = with_tools("", "");
    run(&folder, "run lookup.ptx --grid 1 --block 32 --arg zeros:u32:16")
        .exits(3)
        .says(&["PTX line 33", "st.global.u32"]);
}

#[test]
fn what_ptxas_cannot_do_takes_the_built_in_compiler_unless_ptxas_was_named() {
    let folder = with_tools("", "");
    for (flags, reason) in [
        ("--config sm_20", "compute capability 20"),
        ("--set registers.max_per_thread=128", "registers.max_per_thread"),
        ("--config sm_90+block_memory", "no real chip"),
    ] {
        assert_eq!(compiler_of(&folder, flags), "builtin");
        run(&folder, &format!("run {LAUNCH} {flags} --compiler ptxas")).exits(2).says(&[reason, "--compiler builtin"]);
    }
    assert_eq!(compiler_of(&folder, "--compiler builtin"), "builtin");
    assert_eq!(calls(&folder), [""; 0]);
    assert_eq!(compiler_of(&folder, "--set sms=2"), "ptxas");
}

#[test]
fn an_unknown_instruction_or_a_failing_tool_is_noted_or_refused() {
    let failing = with_tools("", "");
    failing.write("bin/ptxas.prints", "ptxas fatal : out of spoons");
    for (folder, parts) in [
        (with_tools("LDS R6,", "LDS.ODD R6,"), &["the modifier .ODD", "lookup.ptx:24"][..]),
        (failing, &["ptxas failed: fatal : out of spoons"]),
    ] {
        assert_eq!(compiler_of(&folder, ""), "builtin");
        run(&folder, &format!("run {LAUNCH}")).exits(0).shows(&["the built-in compiler stands in", parts[0]]);
        run(&folder, &format!("run {LAUNCH} --compiler ptxas")).exits(2).says(parts);
    }
}

#[test]
fn a_module_is_assembled_once_for_each_cap_and_a_damaged_entry_is_made_again() {
    let folder = with_tools("", "");
    for flags in ["", "--set sms=2", "--max-registers 32", "--max-registers 32"] {
        assert_eq!(compiler_of(&folder, flags), "ptxas");
    }
    let has_cap = Vec::from_iter(calls(&folder).iter().map(|call| call.contains("-maxrregcount=32")));
    assert_eq!(has_cap, [false, false, true, false]);

    for entry in fs::read_dir(folder.path("cache")).unwrap().flatten() {
        fs::write(entry.path(), fs::read_to_string(entry.path()).unwrap().replace("0x0000000c", "0x0000000d")).unwrap();
    }
    assert_eq!(json(&folder, &format!("run {LAUNCH}"))["registers"]["per_thread"], 12);
    assert_eq!(calls(&folder).len(), 6);
}

#[test]
fn runs_that_are_compared_have_one_compiler() {
    let folder = with_tools("", "");
    for (change, name) in [("sms=2", "ptxas"), ("registers.max_per_thread=128", "builtin")] {
        let comparison =
            json(&folder, &format!("compare {LAUNCH} --config sm_90 --config sm_90 --set {change}")).to_string();
        assert_eq!(comparison.matches(&format!(r#""compiler":{{"name":"{name}""#)).count(), 2, "{comparison}");
    }
    folder.write("baseline.json", json(&folder, &format!("run {LAUNCH}")).to_string());
    run(&folder, &format!("run {LAUNCH} --baseline baseline.json")).exits(0);
    run(&folder, &format!("run {LAUNCH} --baseline baseline.json --compiler builtin")).exits(2).says(&["ptxas"]);
}

#[test]
fn a_cubin_runs_with_no_ptx() {
    let folder = with_tools("", "");
    folder.write("lookup.cubin", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xbe\0");
    let line = "run lookup.cubin --grid 1 --block 32 --arg zeros:u32:32 --dump out";
    run(&folder, line).exits(0);
    assert_eq!(folder.words("out/arg0.npy")[..2], [49 + 100, 36 + 200]);
    run(&folder, &format!("{line} --compiler builtin")).exits(2).says(&["needs PTX"]);
    run(&folder, "lower lookup.cubin").exits(2).says(&["only PTX can be lowered"]);
}
