//! `--estimate`, in each command that takes it.

use crate::support::Folder;

/// Each lane loads from a line of its own, and stores to another.
const SCATTERED: &str = "
.version 7.0 .target sm_70 .address_size 64
.entry scattered(.param .u64 data) {
    .reg .b64 %d; .reg .b32 %r<4>;
    ld.param.u64 %d, [data];
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r0, %r0, %r1, %r2;
    mul.lo.u32 %r0, %r0, 33; and.b32 %r0, %r0, 65535; mad.wide.u32 %d, %r0, 4, %d;
    ld.global.u32 %r3, [%d]; st.global.u32 [%d+262144], %r3;
    ret;
}";
const LAUNCH: &str = "scattered.ptx --config sm_90 --block 256 --arg zeros:u32:128K --estimate";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("scattered.ptx", SCATTERED);
    folder
}

#[test]
fn a_grid_of_a_billion_blocks_gets_its_counts_and_a_page() {
    let folder = folder();
    let report = folder.json(&format!("run {LAUNCH} --grid 1000000000 --html page.html"));
    assert_eq!(report["global"]["store"]["requests"], 8_000_000_000_u64);
    assert_eq!(report["global"]["store"]["transactions"], 256_000_000_000_u64);
    assert!(report["sampled"]["timed_blocks"].as_u64() < Some(100_000));
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(page.contains("there are no outputs"));
    assert!(!page.contains("Activity over time") && !page.contains("Bandwidth over time"));
}

#[test]
fn whatever_needs_outputs_or_every_block_is_refused() {
    let folder = folder();
    for flag in
        ["--dump out", "--print 0", "--check", "--warm", "--functional", "--sample", "--trace t", "--timeline t"]
    {
        folder.run(&format!("run {LAUNCH} --grid 1 {flag}")).exits(2).says(&["--estimate", "cannot be used with"]);
    }
    folder.run("run saxpy.ptx --launch saxpy.ron --estimate").exits(2).says(&["`expect`", "run without --estimate"]);
    folder.run("exec --estimate -- true").exits(2).says(&["autotuner", "--sample"]);
}

#[test]
fn sides_and_points_are_ranked_only_if_they_do_as_much_work() {
    let folder = folder();
    let sides =
        "compare scattered.ptx --arg zeros:u32:128K --estimate --grid 64 --block 256 --config sm_90 --config sm_90";
    folder.ok(&format!("{sides} --grid 128 --block 128")).shows(&["no outputs were computed", "not compared"]);
    folder.run(&format!("{sides} --grid 32")).exits(1).says(&["an estimate has no outputs, and"]);
    let sweep = "sweep scattered.ptx --config sm_90 --arg zeros:u32:128K --estimate --vary";
    assert!(!folder.ok(&format!("{sweep} grid=64,128+block=256,128")).stdout.contains("different outputs"));
    folder.ok(&format!("{sweep} grid=64,128 --block 256")).shows(&["an estimate has no outputs, and"]);
}

#[test]
fn advice_on_an_estimate_has_its_uncertainty() {
    let advice = folder().json(&format!("advise {LAUNCH} --grid 1000000"))["kernels"][0].take();
    assert!(advice["uncertainty_percent"].as_f64() > Some(0.0));
    assert_eq!(advice["advice"][0]["kind"], "uncoalesced");
}
