//! A launch file that uses every field, and the `.npy` files that go in and come out.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Samples, assert_keeps, files_under};

pub const CONFIG: &str = "--config sm_90+block_memory+dynamic_local";
pub const FILE: &str = "launch/every_field.ron";

/// A `.npy` file's header, with no padding or trailing commas, and its data.
fn read_npy(path: &Path) -> (String, Vec<u8>) {
    let file = fs::read(path).unwrap();
    let (header, data) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    let header: String = str::from_utf8(header).unwrap().split_whitespace().collect();
    (header.replace(",)", ")").replace(",}", "}"), data.into())
}

fn words(samples: &Samples, name: &str) -> Vec<u32> {
    let (_, data) = read_npy(&samples.path(name));
    data.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

#[test]
fn every_field_of_a_launch_file_has_its_effect() {
    let samples = Samples::new();
    let reports = samples.run_for_json(&format!("run {FILE} {CONFIG} --dump new"));
    let described = json!([
        {
            "kernel": "settings",
            "grid_size": [2, 3, 4],
            "block_size": [8, 2, 1],
            "registers": {"cap": 40},
            "occupancy": {"carveout_bytes": 32768},
        },
        {"kernel": "fetch", "grid_size": [1, 1, 1], "block_size": [2, 1, 1]},
        {"kernel": "reverse", "block": {"load": {"requests": 1}}, "shared": {"load": {"requests": 0}}},
    ]);
    assert_keeps(&reports, &described, |_| true);
    assert!(reports[2]["made_from"]["launch"]["assume_space"].is_string(), "{}", reports[2]["made_from"]);

    // The three areas, the struct's number and what it points to, and the variables.
    assert_eq!(words(&samples, "new/settings.npy"), [96, 384, 24, 5, 3 * 3, 77, 5 * 5, 1.5f32.to_bits()]);
    assert_eq!(words(&samples, "new/reversed.npy"), Vec::from_iter((0..32).rev().map(|n| n * n)));
    // The corner lies between the last row's two ends, (204, 0) and (102, 255), and two texels of the border.
    let exact = [(204.0 + 102.0) / 255.0 / 4.0, 1.0 / 4.0, 90.0];
    let fetched: Vec<_> = words(&samples, "new/fetched.npy").into_iter().map(f32::from_bits).collect();
    assert!(exact.iter().zip(&fetched).all(|(exact, found)| (exact - found).abs() < 1e-3), "{fetched:?}");
}

/// Recordings and users' expected outputs rest on the generators' values.
#[test]
fn generated_and_dumped_arrays_are_what_they_were() {
    let samples = Samples::new();
    samples.run(&format!("run {FILE} {CONFIG} --functional --dump new")).exits(0);
    for old in files_under(&samples.path("launch/dump")) {
        let name = old.file_name().unwrap();
        let [old, new] = [read_npy(&old), read_npy(&samples.path("new").join(name))];
        assert_eq!(new.0, old.0, "{name:?}");
        // An address and a filter's rounding are the model's.
        assert!(new.1 == old.1 || name == "cursor.npy" || name == "fetched.npy", "{name:?} has other values");
    }
}

#[test]
fn every_field_of_an_expectation_is_heeded() {
    for (field, changed) in
        [("from: 29", "from: 28"), ("tolerance: 0.01,", ""), (", absolute_tolerance: 0.2", ""), ("4:1:0", "4:1:1")]
    {
        let samples = Samples::new();
        samples.edit(FILE, field, changed);
        samples.run(&format!("run {FILE} {CONFIG} --functional")).exits(1);
    }
}
