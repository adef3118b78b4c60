//! Only points that did the same work are ranked against one another.

use crate::support::{column, folder, text};

const SAXPY: &str = "sweep saxpy.ptx -c sm_20 --grid 4 --block 256 -a i32:1K -a f32:2";

#[test]
fn a_point_that_did_a_part_of_the_work_wins_nothing() {
    let folder = folder();
    let run = folder.ok(&format!("{SAXPY} -a ramp:f32:1K -a zeros:f32:1K --vary block=32..256:x2 --plot p.html"));
    // Four blocks of 64 reach elements 128 to 255, and four of 32 do not.
    let difference = "At block=64, arg3[128] is 256.0, but 0.0 on block=32 (128 of 1,024 elements differ)";
    assert!(!run.shows(&["4 different outputs", difference]).stdout.contains("lowest"));
    assert_eq!(column(&folder, "outputs"), ["1", "2", "3", "4"]);
    let page = text(&folder, "p.html");
    assert!(page.contains(difference) && !page.contains("Best points") && !page.contains("<polyline"));
}

#[test]
fn points_with_the_same_outputs_are_ranked_among_themselves() {
    let folder = folder();
    let points = "--vary grid=4,8,1+block=256,128,256 --vary clock_mhz=1000,2000";
    let run = folder.ok(&format!("{SAXPY} -a ramp:f32:1K -a zeros:f32:1K {points}"));
    assert_eq!(column(&folder, "outputs"), ["1", "1", "1", "1", "2", "2"]);
    let grids = |heading: &str| {
        let lines = run.stdout.lines().skip_while(|line| !line.contains(heading)).skip(2);
        let mut grids = Vec::from_iter(lines.map_while(|line| line.split_whitespace().next()));
        grids.sort_unstable();
        grids
    };
    assert_eq!(grids("outputs 1 (4 points), lowest"), ["4", "4", "8", "8"]);
    assert_eq!(grids("outputs 2 (2 points), lowest"), ["1", "1"]);
}

#[test]
fn inputs_that_no_point_changes_do_not_make_a_part_of_the_work_the_whole() {
    let folder = folder();
    let points = "--vary grid=4,8,16,1+block=256,128,256,256";
    folder.ok(&format!("{SAXPY} -a zeros:f32:1K -a zeros:f32:1K {points}")).shows(&["no buffer changed"]);
    assert_eq!(column(&folder, "outputs"), ["1", "1", "1", "2"]);
}

#[test]
fn a_sum_in_another_order_is_the_same_work() {
    let folder = folder();
    let launch = "kernels.ptx -k total -c sm_20 --block 32 -a random:f32:4K -a zeros:f32:1 -a u32:4K";
    let sums = [1, 2, 3].map(|grid| {
        folder.ok(&format!("run {launch} --grid {grid} --dump ."));
        folder.words("arg1.npy")
    });
    assert!(sums[0] != sums[1] || sums[0] != sums[2]);
    folder.ok(&format!("sweep {launch} --vary grid=1..3")).shows(&["kernels.ptx, lowest microseconds"]);
    assert_eq!(column(&folder, "outputs"), ["1"; 3]);
}

#[test]
fn a_launch_file_says_which_outputs_may_differ() {
    let folder = folder();
    let groups = |rule: &str| {
        let launch = r#"(grid: 2, block: 128, args: ["i32:256", "f32:2", "x", "y"])"#;
        let buffers = r#"{"x": "ramp:f32:256", "y": "zeros:f32:256"}"#;
        folder.write(
            "k.ron",
            format!(r#"(version: 1, ptx: "saxpy.ptx", buffers: {buffers}, launches: [{launch}], {rule})"#),
        );
        folder.ok("sweep k.ron -c sm_10 --vary grid=1,2");
        column(&folder, "outputs")
    };
    assert_eq!(groups(r#"compare: {"y": Ignored}"#), ["1", "1"]);
    assert_eq!(groups(r#"expect: [(buffer: "y", equals: "zeros:f32:256", absolute_tolerance: 512)]"#), ["1", "1"]);
    // What `expect` says nothing of must still agree.
    assert_eq!(groups(r#"expect: [(buffer: "y", equals: "ramp:f32:128:0:2", from: 0)]"#), ["1", "2"]);
}

#[test]
fn a_point_that_faulted_or_did_no_work_has_no_rank() {
    let folder = folder();
    let buffers = "-a f32:2 -a ramp:f32:256 -a zeros:f32:256";
    for (flags, status) in [("-a i32:0", "no_work"), ("-a i32:9999 --keep-going", "faulted")] {
        let run =
            folder.run(&format!("sweep saxpy.ptx -c sm_20 --block 256 {flags} {buffers} --vary grid=2,3")).exits(2);
        assert!(!run.stdout.contains("lowest"), "{}", run.stdout);
        assert_eq!(column(&folder, "status"), [status; 2]);
        assert_eq!(column(&folder, "outputs"), [""; 2]);
        std::fs::remove_file(folder.path("sweep.csv")).unwrap();
    }
}

#[test]
fn outputs_that_the_store_has_lost_are_made_again() {
    let folder = folder();
    let sweep = format!("{SAXPY} -a ramp:f32:1K -a zeros:f32:1K --vary block=128,256");
    let first = folder.ok(&sweep).stdout;
    let mut files = walkdir::WalkDir::new(folder.path("gpusim-store")).into_iter().flatten();
    let kept = files.find(|file| file.path().extension().is_some_and(|extension| extension == "bin")).unwrap();
    std::fs::write(kept.path(), "damaged").unwrap();
    folder.run(&sweep).exits(2).says(&["was damaged"]);
    assert_eq!(folder.ok(&sweep).says(&["1 stored, 1 to simulate"]).stdout, first);
}
