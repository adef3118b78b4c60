//! A tiny launch, a sweep of a thousand points, and reading what a sweep leaves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use crate::cli::Folder;

/// Fewer than 256 threads leave `y` unfinished, and more run past its end.
pub const TINY: &str = r#"(
    version: 1,
    ptx: "saxpy.ptx",
    buffers: {"x": "ramp:f32:256", "y": "fill:f32:256:1"},
    launches: [(grid: 2, block: 128, args: ["i32:9999", "f32:2", "x", "y"])],
    expect: [(buffer: "y", equals: "ramp:f32:256:1:2")],
)"#;

/// 2 × 5 × 20 × 5 points. Of the shapes, two are right, one is too small, one too large, and one fits no SM.
pub const THOUSAND: &str = r#"(
    version: 1,
    launches: ["tiny.ron"],
    configs: ["sm_10", "sm_13"],
    vary: ["sms=1..5", "launch.fixed_cycles=100..2000:100", "grid=8,2,1,2,1+block=32,128,128,256,2K"],
    set: ["interconnect.clusters.count=1"],
)"#;

pub const SWEEP_THOUSAND: &str = "sweep --file thousand.ron";

/// Its table from one undisturbed run.
pub static THOUSAND_TABLE: LazyLock<String> = LazyLock::new(|| {
    let folder = folder();
    folder.ok(SWEEP_THOUSAND).says(&["1,000 points: 0 stored, 1,000 to simulate"]);
    text(&folder, "sweep.csv")
});

pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("kernels.ptx", include_str!("data/kernels.ptx"));
    folder.write("tiny.ron", TINY);
    folder.write("thousand.ron", THOUSAND);
    folder
}

pub fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

pub type Row = BTreeMap<String, String>;

pub fn rows(table: &str) -> Vec<Row> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn column(folder: &Folder, name: &str) -> Vec<String> {
    rows(&text(folder, "sweep.csv")).iter().map(|row| row[name].clone()).collect()
}

/// Each stored point, and when it was written.
pub fn stored(store: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let paths = walkdir::WalkDir::new(store).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let points = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    points.map(|path| (path.clone(), fs::metadata(path).unwrap().modified().unwrap())).collect()
}
