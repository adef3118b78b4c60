//! The JSON of reports and of advice.

use gpusim::Report;
use gpusim::advise::Advice;
use gpusim::diagnostic::Setting;
use serde_json::json;

use crate::launch_files::{CONFIG, FILE};
use crate::support::{Samples, assert_has_the_fields, assert_keeps, files_under};

const TILED: &str = "advice/tiled.ptx --grid 4,4 --block 32,32 -a zeros:f32:64K -a ramp:f32:64K -a i32:129";

#[test]
fn a_report_is_read_and_written_with_nothing_lost() {
    let samples = Samples::new();
    let files = files_under(&samples.path("reports"));
    let files = files.iter().filter(|file| file.extension() == Some("json".as_ref()));
    let single = files.map(|file| samples.json(file.to_str().unwrap()));
    for old in single.chain(samples.json("trace/every_field.json").as_array().unwrap().clone()) {
        let report: Report = serde_json::from_value(old.clone()).unwrap();
        assert_keeps(&json!(report), &old, |_| true);
    }
}

#[test]
fn a_new_report_has_every_field_of_an_old_one() {
    let samples = Samples::new();
    let profiled = samples.run_for_json(&format!("run {TILED} --lines"));
    let mut old = samples.json("reports/profiled.json");
    // Which reasons held a warp up is the model's to say.
    old["profile"]["stall_cycles"] = json!({"issuing": 0});
    for instruction in old["profile"]["instructions"].as_array_mut().unwrap() {
        instruction["stall_cycles"] = json!({"issuing": 0});
    }
    assert_has_the_fields(&profiled, &old);
    let sequence = samples.run_for_json(&format!("run {FILE} {CONFIG}"));
    assert_has_the_fields(&sequence, &samples.json("trace/every_field.json"));
}

#[test]
fn a_report_serves_as_a_baseline() {
    let samples = Samples::new();
    // The model's figures move between releases, but they do not double.
    let check = |launch: &str, file: &str| samples.run(&format!("run {launch} --tolerance 100 --baseline {file}"));
    check(&format!("{FILE} {CONFIG}"), "trace/every_field.json").exits(0);
    check(&format!("{TILED} --functional"), "reports/functional.json").exits(0);
    check(TILED, "reports/profiled.json").exits(0);

    let mut faster = samples.json("reports/profiled.json");
    faster["cycles"] = json!(100);
    std::fs::write(samples.path("faster.json"), faster.to_string()).unwrap();
    check(TILED, "faster.json").exits(1).says(&["cycles"]);
}

/// Such a report does not say what it was made from, or count its faults.
#[test]
fn a_baseline_is_still_refused_for_a_changed_config_a_guess_or_a_fault() {
    let samples = Samples::new();
    let launch =
        "reports/baseline.ptx -k copy --grid 1 --block 256 -a ramp:f32:256 -a zeros:f32:256 -a i32:0 -a i32:256";
    let check = |rest: &str| samples.run(&format!("run {launch} --tolerance 10 --baseline reports/{rest}"));
    check("baseline.json").exits(0).shows(&["Met: no cost", "does not record"]);
    check("baseline.json --set sms=2").exits(2).says(&["changed config"]);
    check("baseline_guessed.json").exits(2).says(&["rests on a guess"]);
    check("baseline_faulted.json").exits(2).says(&["past faults"]);
}

#[test]
fn advice_is_read_and_written_with_nothing_lost() {
    let old = Samples::new().json("advice/advice.json");
    let advice: Advice = serde_json::from_value(old.clone()).unwrap();
    assert_eq!(json!(advice), old);
    let text = advice.text(Setting::spell);
    assert!(text.contains(": 6,677 cycles\n\n1. Saves 843 cycles (13%)"), "{text}");
}

#[test]
fn new_advice_has_every_field_of_old_advice() {
    let samples = Samples::new();
    let (new, old) = (samples.run_for_json(&format!("advise {TILED}")), samples.json("advice/advice.json"));
    assert_has_the_fields(&new, &old);
    let facts = ["/version", "/kernel", "/launch", "/advice/0/kind", "/advice/0/variable", "/advice/0/ptx_lines/0"];
    assert_keeps(&new, &old, |pointer| facts.iter().any(|fact| pointer.ends_with(fact)));
}
