//! Asks what slows a kernel, tries its remedy on a side of its own, and writes the comparison as a page.
//!
//! `cargo run --release --example tune` writes `tune.html`; an argument names another file.

use std::path::{Path, PathBuf};

use gpusim::advise::advise;
use gpusim::compare::{Side, compare};
use gpusim::diagnostic::Setting;
use gpusim::files::Outputs;
use gpusim::profile::Sources;
use gpusim::{Config, Error, RunOptions, Workload};

/// A kernel with more live values than its launch file's register cap holds.
const LAUNCH_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/suite/spills.ron");

fn main() -> Result<(), Error> {
    let page = std::env::args_os().nth(1).map_or("tune.html".into(), PathBuf::from);
    println!("{}\nWrote {}", tune(&page)?, page.display());
    Ok(())
}

/// Returns the advice and the comparison as text.
pub(crate) fn tune(page: &Path) -> Result<String, Error> {
    let config = Config::load("sm_20")?;
    let capped = Workload::read(LAUNCH_FILE, &config)?;
    let sources = Sources::of_workload(&capped);
    let mut outputs = Outputs::new(capped.files());
    let page = outputs.reserve(Setting::Html, page, "html")?;

    let mut options = RunOptions::default();
    let advice = advise(&capped, &config, &options)?;

    let mut uncapped = capped.clone();
    for launch in uncapped.launches_mut() {
        launch.compile = launch.compile.clone().max_registers(None);
    }
    options.profile = true;
    let sides = [Side::new("capped", capped, config.clone()), Side::new("uncapped", uncapped, config)];
    let comparison = compare(&sides, &options)?;

    outputs.write_text(&page, &comparison.page(Some(&sources)))?;
    outputs.publish()?;
    Ok(format!("{}\n{}", advice.text(Setting::spell), comparison.text()))
}
