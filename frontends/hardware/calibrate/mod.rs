//! `gpusim-hardware calibrate`
//!
//! Each microbenchmark runs on the card and on the simulator, and one field of the config is adjusted until the two
//! agree. So whatever the loop around the measured instruction costs is counted once, as the simulator models it.
//!
//! The card runs each at two lengths, and the difference gives the cycles of one step. After a change to the timing
//! model, `--measurements traces/h100/measurements.json --output traces/h100/calibrated.ron` fits the H100 again with
//! no card.

mod benchmarks;
mod draft;
mod forms;
mod hopper_kernels;
mod kernels;
mod measure;
mod opcodes;
mod search;

use std::path::PathBuf;

use gpusim::Config;
use gpusim::diagnostic::Setting;
use gpusim::files::Outputs;
use gpusim::recording::read_versioned;

use crate::error::Result;
use crate::say;
use benchmarks::Benchmark;
use draft::Draft;
use measure::Measurements;

/// A field whose best value leaves the simulator further than this from the card keeps its base's value.
const MAX_MISFIT: f64 = 0.15;

#[derive(clap::Args)]
pub struct Flags {
    /// The config to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The built-in config to extend [default: the newest that is no newer than the card]
    #[arg(long, value_name = "NAME", value_parser = builtin)]
    base: Option<String>,
    /// Also write what the card measured, as JSON
    #[arg(long, value_name = "FILE")]
    save_measurements: Option<PathBuf>,
    /// Fit the config to saved measurements, and leave the card alone
    #[arg(long, value_name = "FILE", conflicts_with = "save_measurements")]
    measurements: Option<PathBuf>,
}

fn builtin(name: &str) -> std::result::Result<String, String> {
    let all = Vec::from_iter(Config::builtin_names().into_iter().map(String::from).chain(Config::builtin_boards()));
    all.iter().find(|&known| known == name).cloned().ok_or_else(|| format!("the built-in ones are {}", all.join(", ")))
}

pub fn calibrate(flags: &Flags) -> Result<()> {
    let mut outputs = Outputs::new(&flags.measurements);
    let config = outputs.reserve(Setting::Output, &flags.output, "ron")?;
    let saved = flags
        .save_measurements
        .as_ref()
        .map(|path| outputs.reserve(Setting::SaveMeasurements, path, "json"))
        .transpose()?;
    let measurements: Measurements = match &flags.measurements {
        Some(path) => read_versioned(path, "file of measurements", measure::VERSION)?,
        None => measure::measure()?,
    };
    let card = &measurements.card;
    let base = flags.base.clone().unwrap_or_else(|| card.nearest_builtin());
    let mut draft = Draft::new(&base, card)?;
    draft.set("clock_mhz", card.sm_clock_mhz, "measured: a busy SM's counter against events");
    for (field, &value) in &measurements.reported {
        draft.set(field, value, "reported by the driver");
    }
    for benchmark in benchmarks::all(&measurements.reported) {
        let Some(&cycles) = measurements.cycles.get(&benchmark.field) else { continue };
        fit(&mut draft, &benchmark, cycles).map_err(|error| error.at(&benchmark.field))?;
    }
    let mut table = opcodes::Table::new(draft.config());
    let fitted = benchmarks::of_forms()
        .try_for_each(|of| table.fit(&of, &measurements.cycles).map_err(|error| error.at(of.form)));
    match fitted {
        Ok(()) => draft.opcodes = table.lines,
        // The other fields need no ptxas, and only a chip that it compiles for has use for the table.
        Err(error) => draft.skip("opcodes", error.to_string().lines().next().unwrap_or_default()),
    }
    if let Some(file) = &saved {
        outputs.write_text(file, &(serde_json::to_string_pretty(&measurements)? + "\n"))?;
    }
    outputs.write_text(&config, &draft.to_ron())?;
    outputs.publish()?;
    say(&format!("Wrote {}", flags.output.display()));
    Ok(())
}

fn fit(draft: &mut Draft, benchmark: &Benchmark, measured: f64) -> Result<()> {
    let Benchmark { field, step, scale, .. } = benchmark;
    let finding = format!("{step} takes {measured:.2} cycles");
    let Some(start) = draft.value(field) else {
        draft.skip(field, &format!("{finding}, but the base has no such part"));
        return Ok(());
    };
    // The search scales its value, which it could not do from nothing.
    let start = if start == 0.0 { 1.0 } else { start };
    let trial = |value| draft.with(field, value).ok().map(|config| simulate(&config, benchmark)).transpose();
    match search::closest(start, *scale, measured, trial)? {
        Some((value, cycles)) if (cycles / measured - 1.0).abs() <= MAX_MISFIT => {
            say(&format!("{field} = {value}"));
            draft.set(field, value, &format!("measured: {finding} (simulated: {cycles:.2})"));
        }
        Some((_, cycles)) => {
            draft.skip(field, &format!("{finding}, and the simulator comes no closer than {cycles:.2}"))
        }
        None => draft.skip(field, finding.as_str()),
    }
    Ok(())
}

fn simulate(config: &Config, benchmark: &Benchmark) -> Result<f64> {
    benchmark.cycles_per_step(|workload| crate::simulated_cycles(workload, config))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A card that is the simulator with some fields changed must calibrate to those fields.
    #[test]
    fn calibration_recovers_the_figures_of_a_simulated_card() {
        let card = gpusim::recording::Card {
            name: "a \"simulated\" card".into(),
            compute_capability: 90,
            sms: 132,
            driver: "none".into(),
            sm_clock_mhz: 1000.0,
            memory_clock_mhz: 1000.0,
        };
        let secrets =
            [("operations.double.latency_cycles", 19.0), ("pipes.special_lanes", 4.0), ("shared.latency_cycles", 41.0)];
        let truth = Config::load_with("sm_90", &secrets.map(|(field, value)| format!("{field}={value}"))).unwrap();
        let mut draft = Draft::new("sm_90", &card).unwrap();
        for benchmark in benchmarks::all(&Default::default()) {
            if secrets.iter().any(|(field, _)| *field == benchmark.field) {
                fit(&mut draft, &benchmark, simulate(&truth, &benchmark).unwrap()).unwrap();
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sm_90.ron");
        std::fs::write(&path, draft.to_ron()).unwrap();
        let written = Config::load(path.to_str().unwrap()).unwrap();
        assert_eq!(written.board(), card.name);
        let is_fitted = |path: &String| ["operations.", "pipes.", "shared."].iter().any(|part| path.starts_with(part));
        let [found, truth] = [written, truth]
            .map(|config| Vec::from_iter(config.fields().into_iter().filter(|(path, _)| is_fitted(path))));
        assert_eq!(found, truth);
    }
}
