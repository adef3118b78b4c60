//! What is timed, and what is said of it.

use serde_json::Value;

use crate::support::Folder;
use crate::with_plain;

fn report(folder: &Folder, line: &str) -> (String, Value) {
    let run = folder.ok(&format!("exec --report r.json {line}"));
    (run.stdout, serde_json::from_slice(&folder.read("r.json")).unwrap())
}

#[test]
fn only_the_chosen_launches_are_timed_and_all_compute() {
    let line = "--kernel add1 --launch-skip 1 --launch-count 2 ./plain add1 add10 add1 add10 add1 add1 read";
    let (output, report) = report(&with_plain(), line);
    assert_eq!(output, "read 24\n");
    let timed = Vec::from_iter(report["launches"].as_array().unwrap().iter().map(|launch| launch["cycles"].is_u64()));
    assert_eq!(timed, [false, false, true, false, true, false]);
}

#[test]
fn a_choice_of_nothing_is_an_error() {
    let folder = with_plain();
    folder.run("exec --kernel scale ./plain add1").exits(2).says(&["--kernel scale", "add1"]);
    folder.run("exec --kernel add1 --kernel scale ./plain add1").exits(2).says(&["--kernel scale"]);
    folder.run("exec --launch-skip 1 ./plain add1").exits(2).says(&["--launch-skip 1"]);
    folder.run("exec --place tile=shared ./plain add1").exits(2).says(&["tile"]);
}

#[test]
fn events_read_the_simulated_time() {
    let link = "--set host_link.latency_microseconds=3 --set host_link.pageable_gb_per_s=10";
    let (output, report) = report(&with_plain(), &format!("{link} ./plain time=1000000 time"));
    assert_eq!(output, format!("103.00 us\n{:.2} us\n", report["launches"][0]["microseconds"].as_f64().unwrap()));
    assert_eq!(report["launches"][0]["start_microseconds"], 103.0);
}

#[test]
fn the_device_is_the_configs() {
    // The number of SMs, and the major compute capability.
    let run = with_plain().ok("exec --config sm_20 --set sms=7 ./plain attribute=16 attribute=75 add10 read");
    assert_eq!(run.stdout, "attribute 7\nattribute 2\nread 10\n");
}

#[test]
fn the_summary_gives_each_kernels_coalescing() {
    // Lanes that are 8 words apart use 4 bytes of each sector.
    let run = with_plain().ok("exec ./plain add1 stride=8 add10");
    let row = |kernel| run.stderr.lines().find(|line| line.starts_with(kernel)).unwrap().split_whitespace().nth(6);
    assert_eq!([row("add1 "), row("add10 ")], [Some("100%"), Some("12%")]);
}

#[test]
fn overlap_is_counted_only_where_streams_allow_it() {
    let folder = with_plain();
    for (steps, overlaps) in
        [("add1 stream add1", 0), ("stream add1 stream add1 add1", 1), ("stream add1 sync stream add1", 0)]
    {
        assert_eq!(report(&folder, &format!("./plain {steps}")).1["overlaps"], overlaps, "{steps}");
    }
}

#[test]
fn gates_hold_every_chosen_launch() {
    let folder = with_plain();
    // Two warps of adjacent words are 8 sectors.
    let gate = "exec --require global.load.transactions<=8";
    folder.ok(&format!("{gate} ./plain add1 add10"));
    folder.run(&format!("{gate} ./plain add1 stride=2 add10")).exits(1).says(&["launch 1, add10"]);
    folder.ok(&format!("{gate} --kernel add1 ./plain add1 stride=2 add10"));
    folder.run(&format!("{gate} ./plain add1 stride=32 add1")).exits(1).says(&["failed"]);
    folder.run(&format!("{gate} ./plain add1 threads=2048 add10")).exits(1).says(&["is refused"]);
}

#[test]
fn a_baseline_must_be_of_the_same_launches_of_a_sound_run() {
    let folder = with_plain();
    folder.ok("exec --report r.json ./plain add1 add10");
    folder.ok("exec --baseline r.json ./plain add1 add10").says(&["Met:"]);
    folder.run("exec --baseline r.json ./plain add1").exits(2).says(&["2 launches"]);
    folder.run("exec --baseline r.json ./plain add1 stride=2 add10").exits(2).says(&["argument 1"]);
    folder.run("exec --report r.json ./plain add1 add10 exit=1").exits(1);
    folder.run("exec --baseline r.json ./plain add1 add10").exits(2).says(&["failed"]);
}

#[test]
fn a_race_fails_the_check() {
    let folder = with_plain();
    folder.ok("exec ./plain race");
    folder.run("exec --check ./plain race").exits(3).says(&["race"]);
}

#[test]
fn a_fault_fails_the_check_after_any_number_of_warnings() {
    let warned: String = (1..100).map(|bytes| format!("overread={bytes} ")).collect();
    let line = format!("exec --check --keep-going ./plain {warned}stride=32 add1");
    with_plain().run(&line).exits(3).says(&["out-of-bounds"]);
}

#[test]
fn the_page_and_the_text_can_be_made_again_from_the_report() {
    let folder = with_plain();
    let run = folder.ok("exec --lines --report r.json --html a.html ./plain add1 add10 read exit=0 <script>");
    folder.ok("show r.json --html b.html").shows(&[&run.stderr[run.stderr.find("gpusim: 2").unwrap()..]]);
    for page in ["a.html", "b.html"].map(|name| String::from_utf8(folder.read(name)).unwrap()) {
        assert_eq!(page.matches("<script>").count(), 1);
        assert!(["launch 1, add10", "device to host, 4 B", "ld.global"].iter().all(|part| page.contains(part)));
    }
}
