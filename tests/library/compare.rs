//! Comparisons, and the example program that makes one.

use gpusim::compare::{Comparison, Side, SideResult, Verdict, compare};
use gpusim::diagnostic::Code;
use gpusim::{Error, RunOptions};

use crate::support::{config, saxpy};

#[expect(dead_code, reason = "its `main` only reads an argument")]
#[path = "../../examples/tune.rs"]
mod example;

fn side(label: &str, launches: usize, changes: &[&str]) -> Side {
    Side::new(label, saxpy(launches).0, config().changed(changes).unwrap())
}

#[test]
fn the_example_advises_compares_and_writes_a_page() {
    let folder = tempfile::tempdir().unwrap();
    let text = example::tune(&folder.path().join("tune.html")).unwrap();
    assert!(text.contains("1. Saves") && text.contains("spill") && text.contains("equal"), "{text}");
    assert!(std::fs::read_to_string(folder.path().join("tune.html")).unwrap().contains("capped against uncapped"));
}

#[test]
fn a_speed_up_in_time_follows_the_clocks() {
    let sides = [side("slow", 1, &["clock_mhz=1000"]), side("fast", 1, &["clock_mhz=2000"])];
    let comparison = compare(&sides, &RunOptions::default()).unwrap();
    let speedup = comparison.workload.results[1].speedup().unwrap();
    assert!((speedup.time / speedup.cycles - 2.0).abs() < 1e-9, "{speedup:?}");
    assert_eq!(comparison.problems(), []);
}

#[test]
fn a_side_that_fails_stops_no_other_and_each_problem_has_its_code() {
    let mut too_large = side("too large", 1, &[]);
    too_large.workload.launches_mut()[0].shape.block = [2048, 1, 1];
    let comparison =
        compare(&[too_large, side("once", 1, &[]), side("twice", 2, &[])], &RunOptions::default()).unwrap();

    let [too_large, once, twice] = &comparison.workload.results[..] else { panic!("{comparison:?}") };
    assert!(matches!(too_large, SideResult::CannotLaunch { .. }));
    assert_eq!([once, twice].map(|side| side.finished().unwrap().outputs), [Verdict::Baseline, Verdict::Different]);
    assert_eq!(twice.speedup(), None);
    let problems = comparison.problems();
    assert_eq!([problems[0].code, problems[1].code], [Code::LaunchShape, Code::OutputsDiffer]);
    assert!(problems[1].to_string().starts_with("twice: y[1] is 4"), "{}", problems[1]);
}

#[test]
fn a_saved_comparison_gives_the_same_text_and_page() {
    let mut options = RunOptions::default();
    options.profile = true;
    let comparison = compare(&[side("a", 1, &[]), side("b", 1, &["sms=2"])], &options).unwrap();
    let saved: Comparison = serde_json::from_str(&serde_json::to_string(&comparison).unwrap()).unwrap();
    assert_eq!((saved.text(), saved.page(None)), (comparison.text(), comparison.page(None)));
}

#[test]
fn too_few_sides_one_label_twice_and_cancelled_work_are_errors() {
    let options = RunOptions::default();
    assert_eq!(compare(&[side("a", 1, &[])], &options).unwrap_err().code(), Code::MissingSetting);
    assert_eq!(compare(&[side("a", 1, &[]), side("a", 1, &[])], &options).unwrap_err().code(), Code::InvalidValue);
    options.progress.cancel();
    assert!(matches!(compare(&[side("a", 1, &[]), side("b", 1, &[])], &options), Err(Error::Cancelled)));
}
