//! The figures of accuracy in the README and the manual are those that `gpusim validate` measures.
//!
//! These tests simulate every recording and every published figure, so they are left to
//! `cargo test --release --test validation documented:: -- --ignored`.
//!
//! After a change to the model, `tools/refresh_validation.py` rewrites the H100's tables and the plot. The README, the
//! table of older chips and `src/config/accuracy.rs` are edited by hand. The test by ptxas needs version 13.0.
//!
//! The groups of `traces/h100`, whose sources are in `traces/kernels`, differ in what may be done with them:
//!
//! - `corpus` isolates coalescing and cache levels, bank conflicts, latencies, arithmetic, memory spaces and register
//!   caps, and has textbook algorithms from nvcc and clang. `algorithms` has larger kernels, and the output of CUB,
//!   Triton and Numba. The model may be tuned on both. Before any of `algorithms` had been looked into, their mean
//!   error was 18.7%.
//! - `held-out` kernels have 2 to 7 million warp instructions each. No figure is fitted to them, and a change to the
//!   model is kept only if it does them no harm. One has shown up a form that the built-in compiler lacked.
//! - `unseen` kernels were written and recorded without regard to the model, and take 68,000 cycles or more. Once the
//!   model has been changed to suit one, it belongs under `algorithms`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::validate;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The columns of the README's table.
const BY_PTXAS: usize = 1;
const BY_BUILTIN: usize = 2;

/// It fails on a wrong output, and on two published figures in the wrong order.
fn measure(folder: &str) -> Value {
    serde_json::from_str(&validate(ROOT.as_ref(), &format!("{folder} --json")).ends(0, &[]).stdout).unwrap()
}

/// The cells of the rows of the page's table that has this heading, with no emphasis.
fn table(page: &str, heading: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let from_heading = text.lines().skip_while(|line| !line.starts_with(heading));
    let cells = |row: &str| row.split('|').map(|cell| cell.trim().trim_matches(['`', '*']).into()).collect();
    let rows = from_heading.skip(2).map_while(|line| line.strip_prefix('|')?.strip_suffix('|'));
    let rows: Vec<_> = rows.map(cells).collect();
    assert!(!rows.is_empty(), "{page} has no table that starts with `{heading}`");
    rows
}

#[track_caller]
fn assert_table(page: &str, heading: &str, measured: &[Vec<String>]) {
    let text: String = measured.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    assert!(table(page, heading) == measured, "{page} is out of date, as gpusim now measures:\n{text}");
}

/// The README's row that has these words gives this count of cases, and this error in this column.
#[track_caller]
fn assert_headline(words: &str, column: usize, cases: usize, mean_error_percent: f64) {
    let rows = table("README.md", "| Measure |");
    let row = rows.iter().find(|row| row[0].contains(words)).unwrap_or_else(|| panic!("no row has `{words}`"));
    let error = format!("{mean_error_percent:.1}%");
    assert!(
        row[0].contains(&format!(" {cases} ")) && row[column] == error,
        "README.md: {row:?}, not {cases} at {error}"
    );
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
#[ignore = "it takes minutes"]
fn the_figures_for_the_h100_are_those_of_all_its_recordings() {
    assert_h100(&measure("traces/h100 --compiler builtin"), "| By the built-in compiler |", BY_BUILTIN);
}

#[test]
#[ignore = "it takes minutes, and needs ptxas 13.0 and nvdisasm"]
fn the_figures_by_ptxas_are_those_of_all_the_recordings() {
    let results = measure("traces/h100 --compiler ptxas");
    assert_h100(&results, "| By ptxas |", BY_PTXAS);
    let share_within = |name: &str, tolerance: f64| {
        let counters = items(&results["cases"]).iter().flat_map(|case| items(&case["counters"]));
        let counters = Vec::from_iter(counters.filter(|counter| counter["name"] == name));
        let is_close =
            |counter: &&&Value| (number(&counter["simulated"]) / number(&counter["measured"]) - 1.0).abs() <= tolerance;
        counters.iter().filter(is_close).count() as f64 / counters.len() as f64
    };
    assert_eq!([share_within("registers", 0.0), share_within("blocks_per_sm", 0.0)], [1.0; 2]);
    assert!(share_within("warp_instructions", 0.02) >= 0.95);
}

fn assert_h100(results: &Value, heading: &str, column: usize) {
    let row = |group: &Value| {
        let error = |kind: &str| format!("{:.1}%", number(&group["cycles"][format!("{kind}_error_percent")]));
        let counters = |field: &str| items(&group["counters"]).iter().map(|kind| number(&kind[field])).sum::<f64>();
        vec![
            group["name"].as_str().unwrap().into(),
            group["cases"].to_string(),
            group["right_outputs"].to_string(),
            error("mean"),
            error("median"),
            error("worst"),
            format!("{:.3}", number(&group["cycles"]["correlation"])),
            format!("{:.0}%", 100.0 * (counters("within_tolerance") / counters("cases"))),
        ]
    };
    let groups = items(&results["groups"]);
    let rows: Vec<_> = groups.iter().chain([&results["all"]]).map(row).collect();
    assert_table("docs/validation.md", heading, &rows);
    for (name, words) in [("unseen", "never tuned on"), ("held-out", "shorter ones"), ("corpus", "corpus launches")] {
        let group = groups.iter().find(|group| group["name"] == name).unwrap();
        assert_headline(
            words,
            column,
            number(&group["cases"]) as usize,
            number(&group["cycles"]["mean_error_percent"]),
        );
    }
    let unseen = groups.iter().find(|group| group["name"] == "unseen").unwrap();
    let compiler = if column == BY_PTXAS { "ptxas" } else { "builtin" };
    assert_reported("sm_90", compiler, &format!("{:.1}%", number(&unseen["cycles"]["mean_error_percent"])));
}

/// A report on this config gives this as its error.
#[track_caller]
fn assert_reported(config: &str, compiler: &str, error: &str) {
    let launch = "run examples/saxpy.ptx --grid 1 --block 32 -a i32:32 -a f32:2 -a zeros:f32:32 -a zeros:f32:32 --json";
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpusim"));
    command.args(launch.split(' ')).args(["--config", config, "--compiler", compiler]).current_dir(ROOT);
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let reported = format!("{:.1}%", number(&report["measured_error_percent"]));
    assert_eq!(reported, error, "src/config/accuracy.rs is out of date for {config} by {compiler}");
}

#[test]
#[ignore = "it takes a minute"]
fn the_figures_for_older_chips_are_those_of_all_the_published_tables() {
    let results = measure("traces/published");
    let tables = items(&results["tables"]);
    let row = |name: &str| {
        let own = || tables.iter().filter(|table| name == "All" || table["config"] == name);
        let figures = own().flat_map(|table| items(&table["figures"]));
        let mut errors: Vec<_> = figures.map(|figure| number(&figure["error_percent"]).abs()).collect();
        errors.sort_by(f64::total_cmp);
        let (count, pairs) = (errors.len(), own().map(|table| number(&table["ranked_pairs"])).sum::<f64>());
        vec![
            name.into(),
            count.to_string(),
            format!("{:.1}%", errors.iter().sum::<f64>() / count as f64),
            format!("{:.1}%", errors[(count - 1) / 2].midpoint(errors[count / 2])),
            format!("{:.0}%", errors[count - 1]),
            format!("{pairs} of {pairs}"),
        ]
    };
    let mut configs: Vec<_> = tables.iter().map(|table| table["config"].as_str().unwrap()).collect();
    configs.sort_unstable();
    configs.dedup();
    let rows: Vec<_> = configs.into_iter().chain(["All"]).map(row).collect();
    assert_table("docs/validation.md", "| Config | Figures |", &rows);
    rows[..rows.len() - 1].iter().for_each(|row| assert_reported(&row[0], "builtin", &row[2]));
    let figures = tables.iter().map(|table| items(&table["figures"]).len()).sum();
    assert_headline("published bandwidths", BY_BUILTIN, figures, number(&results["mean_error_percent"]));
}
