//! Text, pages and timelines as functions of reports.

use gpusim::diagnostic::Code;
use gpusim::profile::{self, Sources};
use gpusim::{Report, RunOptions, html, render};
use serde_json::{Value, json};

use crate::support::{config, saxpy};

fn profiled(options: impl FnOnce(&mut RunOptions)) -> (Vec<Report>, Sources) {
    let ((workload, _), mut profiling) = (saxpy(1), RunOptions::default());
    profiling.profile = true;
    options(&mut profiling);
    (gpusim::run(&workload, &config(), &profiling).unwrap().reports, Sources::of_workload(&workload))
}

#[test]
fn every_cycle_belongs_to_one_line() {
    let (reports, _) = profiled(|_| {});
    let profile = reports[0].timing.as_ref().unwrap().profile.as_ref().unwrap();
    let cycles: Vec<u64> = profile::lines(profile).iter().map(|line| line.cycles()).collect();
    assert_eq!(cycles.iter().sum::<u64>(), profile.warp_cycles);
    assert!(cycles.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_timeline_that_is_cut_returns_a_warning() {
    for (spans, codes) in [(100_000, &[][..]), (3, &[Code::OutputLost])] {
        let (reports, sources) = profiled(|options| (options.timeline_sms, options.timeline_spans) = (vec![0], spans));
        let timeline = profile::timeline(&reports, Some(&sources));
        assert_eq!(Vec::from_iter(timeline.warnings.iter().map(|warning| warning.code)), codes);
    }
}

/// The JSON pointer of every number and text.
fn leaves(value: &Value, pointer: String) -> Vec<String> {
    match value {
        Value::Array(items) => {
            items.iter().zip(0..).flat_map(|(item, i)| leaves(item, format!("{pointer}/{i}"))).collect()
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, field)| leaves(field, format!("{pointer}/{name}"))).collect()
        }
        _ => vec![pointer],
    }
}

#[test]
fn nonsense_in_a_report_is_drawn_as_text_and_at_a_bounded_size() {
    let (reports, sources) = profiled(|_| {});
    let sound = json!(reports[0]);
    // A field of the report, wherever it stands in its lists.
    let mut fields = std::collections::BTreeMap::<String, Vec<String>>::new();
    for pointer in leaves(&sound, String::new()) {
        let field = pointer.split('/').filter(|step| step.parse::<usize>().is_err()).collect::<Vec<_>>().join("/");
        fields.entry(field).or_default().push(pointer);
    }
    let values =
        [json!(0), json!(u32::MAX), json!(u64::MAX), json!(-1e308), json!(1.7e308), json!(1e-320), json!("<blink>")];
    for value in values {
        let (mut edited, mut changed) = (sound.clone(), 0);
        // Each field is changed alone, and also on top of all before it.
        for pointers in fields.values() {
            let change = |start: &Value| {
                let mut json = start.clone();
                pointers.iter().for_each(|pointer| *json.pointer_mut(pointer).unwrap() = value.clone());
                let report = serde_json::from_value::<Report>(json.clone()).ok()?;
                report.timing.is_some().then_some((json, report))
            };
            let Some(((_, alone), (json, together))) = change(&sound).zip(change(&edited)) else { continue };
            (edited, changed) = (json, changed + 1);
            let reports = [alone, together];
            let page = html::page(&reports, Some(&sources));
            assert!(page.len() < 1 << 20 && !page.contains("<blink>"), "{} = {value}", pointers[0]);
            for report in &reports {
                render::report(report);
                profile::costliest(report, Some(&sources), 100).unwrap();
            }
            render::total(&reports);
        }
        assert!(changed > 5, "{value} fits only {changed} fields");
    }
    assert!(html::page(&[], None).contains("0 launches"));
}
