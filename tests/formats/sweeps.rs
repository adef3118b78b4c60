//! A sweep file, and the store and the tables that were made of it.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Samples, assert_keeps, files_under};

const SWEEP: &str = "sweep --file sweep/sweep.ron --store sweep/store --column global.load.transactions --output";

/// Its rows as objects, so that the order of the columns does not matter.
fn table(samples: &Samples, name: &str) -> Value {
    let text = samples.text(name);
    if name.ends_with(".jsonl") {
        return text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    }
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let columns = reader.headers().unwrap().clone();
    reader.records().map(|row| Value::from_iter(columns.iter().zip(&row.unwrap()))).collect()
}

/// The files of points, in an order that depends on the points and not on the files' names.
fn points(files: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut points: Vec<_> = files.into_iter().filter(|file| file.extension() == Some("json".as_ref())).collect();
    points.sort_by_cached_key(|file| {
        let outcome = &serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()["outcome"];
        let (report, reason) = (&outcome["reports"][0], outcome["reason"].to_string());
        (report["config"].to_string(), report["block_size"].to_string(), reason.contains("spill_to_shared"))
    });
    points
}

#[test]
fn a_sweep_file_gives_the_same_points_and_columns() {
    let samples = Samples::new();
    samples.run(&format!("{SWEEP} new.jsonl")).exits(0);
    let [new, old] = ["new.jsonl", "sweep/table.jsonl"].map(|name| table(&samples, name));
    assert_eq!(new.as_array().unwrap().len(), 2 * 2 * 3);
    let kept = ["/launch", "/config", "/overlay", "/block", "/status", "/global.load.transactions", "/version"];
    assert_keeps(&new, &old, |pointer| kept.iter().any(|column| pointer.ends_with(column)));
    assert!(old[0].as_object().unwrap().keys().all(|column| new[0].get(column).is_some()), "{}", new[0]);
    // The file sets the clock to 1,000 MHz.
    assert_eq!((new[1]["microseconds"].as_f64().unwrap() * 1000.0).round(), new[1]["cycles"].as_f64().unwrap());
}

/// A point's file is named after the build that made it, as another build would give other figures. So each old point
/// is put where this build looks for it.
#[test]
fn stored_points_give_the_rows_that_they_gave() {
    let samples = Samples::new();
    let old = points(files_under(&samples.path("sweep/store")));
    samples.run(&format!("{SWEEP} first.csv")).exits(0);
    let new = points(files_under(&samples.path("sweep/store")).into_iter().filter(|file| !old.contains(file)));
    assert_eq!(new.len(), old.len());
    for (old, new) in old.iter().zip(new) {
        fs::copy(old, new).unwrap();
    }
    for format in ["csv", "jsonl"] {
        samples.run(&format!("{SWEEP} new.{format}")).exits(0).says(&["12 stored"]);
        let [new, old] = ["new", "sweep/table"].map(|name| table(&samples, &format!("{name}.{format}")));
        assert_keeps(&new, &old, |_| true);
    }
}
