//! What the command does with recordings that are stale, damaged or at odds with the simulator.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Run, validate};

const PTX: &str = "kernels/micro.ptx";
const LAUNCH: &str = "h100/corpus/pipes/mul64_latency.launch.ron";
const RECORDING: &str = "h100/corpus/pipes/mul64_latency.recording.json";

/// A copy of one small case.
struct Case(TempDir);

impl Case {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for file in [PTX, LAUNCH, RECORDING] {
            let copy = folder.path().join(file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("traces").join(file), copy).unwrap();
        }
        Case(folder)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    fn edit(self, file: &str, change: impl Fn(String) -> String) -> Self {
        let (old, new) = (self.read(file), change(self.read(file)));
        assert_ne!(old, new);
        fs::write(self.0.path().join(file), new).unwrap();
        self
    }

    fn edit_recording(self, change: impl Fn(&mut Value)) -> Self {
        self.edit(RECORDING, |text| {
            let mut recording = serde_json::from_str(&text).unwrap();
            change(&mut recording);
            recording.to_string()
        })
    }

    fn validate(&self, flags: &str) -> Run {
        validate(self.0.path(), &format!("h100 {flags}"))
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.validate("--json").ends(0, &[]).stdout).unwrap()
    }
}

#[test]
fn a_case_shows_its_cycles_and_counters_beside_the_cards() {
    let case = Case::new();
    case.validate("").ends(0, &["sm_90 against NVIDIA H100", "pipes/mul64_latency  equal", "global_transactions"]);
    let (recording, results) = (serde_json::from_str::<Value>(&case.read(RECORDING)).unwrap(), case.json());
    assert_eq!(results["cases"][0]["cycles"]["measured"], recording["launches"][0]["profile"]["cycles"]["median"]);
    // A warp loads and stores 256 bytes.
    let sectors = json!({"name": "global_transactions", "simulated": 16, "measured": 16, "within_tolerance": true});
    assert!(results["cases"][0]["counters"].as_array().unwrap().contains(&sectors));
}

#[test]
fn without_counters_cycles_come_from_the_time_and_the_clock() {
    let case = Case::new().edit_recording(|recording| {
        recording["launches"][0]["profile"].take();
        recording["launches"][0]["nanoseconds"]["median"] = json!(10_000);
        recording["card"]["sm_clock_mhz"] = json!(1500);
    });
    let results = case.json();
    assert_eq!(results["cases"][0]["cycles"]["measured"], 15_000);
    assert!(!results.to_string().contains("transactions"));
}

#[test]
fn thresholds_set_the_exit_code() {
    let case = Case::new();
    case.validate("--max-mean-error 25").ends(0, &[]);
    for flag in ["--max-mean-error 25", "--max-median-error 25", "--max-worst-error 25"] {
        case.validate(&format!("{flag} --set launch.fixed_cycles=50000"))
            .ends(1, &[&format!("{flag}: the bound is missed")]);
    }
    case.validate("--min-counter-matches 100 --set limits.blocks_per_sm=3").ends(1, &["out of tolerance"]);
    case.validate("--min-correlation 0.5").ends(1, &["too few"]);
    case.validate("--functional --max-mean-error 25").ends(2, &["cannot be used with"]);
    case.validate("--max-mean-error nan").ends(2, &["a number from 0 up"]);
}

#[test]
fn a_wrong_output_is_shown_by_its_first_kept_element() {
    let case = Case::new().edit_recording(|recording| {
        let data = &mut recording["outputs"]["data"];
        let mut kept: Vec<&str> = data["kept"].as_str().unwrap().split(' ').collect();
        kept[2] = "42";
        data["kept"] = json!(kept.join(" "));
        (data["hash"], data["ordered_hash"]) = (json!("0"), json!("0"));
    });
    // Of 32 elements, every third is kept.
    case.validate("--functional").ends(1, &["DIFFERENT", "data[6] is ", "but the GPU gave 42"]);
}

#[test]
fn a_changed_kernel_launch_or_input_is_stale() {
    Case::new().edit(PTX, |text| text.replacen("add.s32", "sub.s32", 1)).validate("").ends(2, &["stale", "micro.ptx"]);
    for (old, new) in
        [("block: 32", "block: 16"), ("u64:7", "u64:9"), (":32:0:", ":32:1:"), ("args", "max_registers: 32, args")]
    {
        Case::new().edit(LAUNCH, |text| text.replace(old, new)).validate("").ends(2, &["stale", "mul64_latency"]);
    }
}

#[test]
fn line_ends_comments_and_comparisons_leave_a_recording_fresh() {
    let case =
        Case::new().edit(LAUNCH, |text| text.replace("launches", "compare: {\"data\": Unordered}, // new\nlaunches"));
    let as_saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let case = case.edit(PTX, as_saved).edit(LAUNCH, as_saved).edit(RECORDING, as_saved);
    assert_eq!(case.json(), Case::new().json());
}

#[test]
fn a_damaged_recording_is_refused_by_name() {
    for (pointer, value, expected) in [
        ("/version", json!(2), "of version 2"),
        ("/launches", json!([]), "0 of 1 launches"),
        ("/outputs", json!({}), "no output called `data`"),
        ("/source/ptx", json!("gone.ptx"), "cannot read"),
        ("/card", json!(7), "is not a recording"),
    ] {
        let case = Case::new().edit_recording(|recording| *recording.pointer_mut(pointer).unwrap() = value.clone());
        case.validate("").ends(2, &["mul64_latency.recording.json", expected]);
    }
    Case::new().validate("kernels").ends(2, &["kernels holds no"]);
    Case::new().validate("--only saxpy").ends(2, &["--only saxpy"]);
}

#[test]
fn the_plot_has_a_point_for_each_case_and_keeps_names_as_text() {
    let case = Case::new().edit_recording(|recording| recording["card"]["name"] = json!("<script>&\u{1}"));
    case.validate("--plot plot.svg").ends(0, &[]);
    let plot = case.read("plot.svg");
    assert!(plot.contains("&lt;script&gt;&amp; <") && !plot.contains("<script"));
    assert_eq!(plot.matches("<title>corpus/pipes/mul64_latency: ").count(), 1);
    case.validate("--plot missing/plot.svg").ends(2, &["cannot write missing/plot.svg"]);
}
