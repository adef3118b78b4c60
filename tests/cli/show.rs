//! `gpusim show`

use serde_json::{Value, json};

use crate::support::{Folder, Run, source};

const TRANSPOSE: &str =
    "transpose.ptx --kernel tiled --grid 2,2 --block 16,16 --arg zeros:f32:1K --arg ramp:f32:1K --arg i32:32";

/// Writes the run's JSON to `saved.json`.
fn save(folder: &Folder, line: &str) {
    folder.write("saved.json", folder.ok(&format!("run {line} --json")).stdout);
}

fn page(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn a_saved_report_gives_the_text_and_the_page_of_its_run() {
    let folder = Folder::new();
    let launch = r#"(kernel: "copy", grid: 4, block: 64, args: ["y", "x"])"#;
    let buffers = r#"{"x": "ramp:i32:256", "y": "zeros:i32:256"}"#;
    folder.write("two.ron", format!("(version: 1, buffers: {buffers}, launches: [{launch}, {launch}])"));
    for (line, ptx) in [
        (format!("{TRANSPOSE} --config sm_10"), "transpose.ptx"),
        (format!("{TRANSPOSE} --config sm_90 --set sms=3 --set l2.sector_cycles=3"), "transpose.ptx"),
        ("kernels.ptx --launch two.ron --config sm_35".into(), "kernels.ptx"),
    ] {
        let run = folder.ok(&format!("run {line} --lines=3 --html run.html"));
        save(&folder, &format!("{line} --lines"));
        let shown = folder.ok(&format!("show saved.json --ptx {ptx} --lines=3 --html saved.html"));
        assert_eq!((shown.stdout, shown.stderr), (run.stdout, run.stderr));
        assert!(page(&folder, "saved.html") == page(&folder, "run.html"), "the pages of {line} differ");
        assert!(page(&folder, "saved.html").contains("Roofline"));
    }
}

#[test]
fn a_report_with_less_has_a_page_of_what_it_has() {
    let folder = Folder::new();
    for (flag, has, lacks) in [("", "Busy units", "Stall reasons"), ("--functional", "Resources", "Busy units")] {
        save(&folder, &format!("{TRANSPOSE} {flag}"));
        folder.ok("show saved.json --html page.html").shows(&["grid 2,2"]);
        let page = page(&folder, "page.html");
        assert!(page.contains(has) && !page.contains(lacks), "{page}");
        folder.run("show saved.json --lines").exits(2).says(&["no profile", "a run with --lines"]);
    }
}

#[test]
fn reports_of_the_first_release_are_shown() {
    let folder = Folder::new();
    for name in ["functional", "sampled", "spills", "profiled"] {
        let file = source(&format!("tests/formats/v1/reports/{name}.json"));
        Run::of(folder.command("show --html page.html").arg(file)).exits(0).shows(&["Registers"]);
    }
    let page = page(&folder, "page.html");
    assert!(page.contains("Stall reasons") && page.contains("Live registers") && !page.contains("Roofline"));
}

#[test]
fn the_text_of_other_ptx_is_not_shown() {
    let folder = Folder::new();
    save(&folder, &format!("{TRANSPOSE} --lines"));
    folder.ok("show saved.json --ptx transpose.ptx --html page.html");
    assert!(page(&folder, "page.html").contains("%tid.x;"));
    folder.write("moved.ptx", [b"\n", &folder.read("transpose.ptx")[..]].concat());
    folder.ok("show saved.json --ptx moved.ptx --html page.html").says(&["made from other PTX"]);
    assert!(!page(&folder, "page.html").contains("%tid.x;"));
}

#[test]
fn a_timelines_spans_are_not_saved() {
    let folder = Folder::new();
    let [lines, timeline] =
        ["--lines", "--timeline t.json"].map(|flag| folder.json(&format!("run {TRANSPOSE} {flag}")));
    assert_eq!(lines, timeline);
}

#[test]
fn what_is_not_a_report_is_refused() {
    let folder = Folder::new();
    let report = folder.json(&format!("run {TRANSPOSE}"));
    let with = |field: &str, value: Value| {
        let mut edited = report.clone();
        edited[field] = value;
        json!([report, edited]).to_string()
    };
    for (text, message) in [
        ("Time 5 cycles".into(), "it is not JSON"),
        ("[]".into(), "no whole number in `version`"),
        (with("version", json!(2)), "version 2"),
        (with("cycles", json!(-1)), "report 2 is malformed"),
        (with("grid_size", json!("wide")), "report 2 is malformed"),
    ] {
        folder.write("bad.json", text);
        folder.run("show bad.json --html page.html").exits(2).says(&["bad.json", message]);
        assert!(!folder.path("page.html").exists());
    }
    folder.write("report.html", report.to_string());
    folder.run("show report.html --html report.html").exits(2);
    assert_eq!(folder.read("report.html"), report.to_string().as_bytes());
}

#[test]
fn a_report_that_a_program_saved_names_flags() {
    let folder = Folder::new();
    let config = gpusim::Config::load("sm_20").unwrap();
    let mut settings = gpusim::LaunchSettings::default();
    settings.kernel = Some("tiled".into());
    let options = gpusim::RunOptions::default();
    let input =
        gpusim::Input::read("examples/transpose.ptx", &settings, &Default::default(), &config, &options.progress);
    let guessed = input.unwrap().workload(&config, &options, gpusim::guess::GuessSize::Quick).unwrap();
    let saved = json!(gpusim::run(&guessed, &config, &options).unwrap().reports).to_string();
    assert!(saved.contains("grid=") && !saved.contains("--grid"));
    folder.write("saved.json", saved);
    folder.ok("show saved.json").shows(&["a guessed launch: --kernel", "--grid"]);
}
