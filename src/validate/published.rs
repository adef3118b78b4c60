//! Simulated bandwidths beside published ones.

use std::path::PathBuf;

use crate::Config;
use crate::published::{Figure, Table};
use gpusim_engine::options::RunOptions;
use serde::Serialize;

use super::summary::{CycleErrors, Thresholds};
use super::{Flags, VALIDATION_VERSION, in_parallel};
use crate::render;
use crate::shell::failure::Failure;
use crate::shell::output;
use crate::shell::simulation::Simulation;

/// Two published figures must keep their order where one is over this many times the other.
const CLEAR_RATIO: f64 = 1.25;

#[derive(Serialize)]
struct MatchRule {
    version: u32,
    tables: Vec<Compared>,
    mean_error_percent: f64,
    median_error_percent: f64,
    worst_error_percent: f64,
    /// Why the exit status is 1.
    failures: Vec<String>,
}

#[derive(Serialize)]
struct Compared {
    name: String,
    source: String,
    config: String,
    figures: Vec<Bandwidth>,
    /// The pairs of figures that clearly differ.
    ranked_pairs: usize,
    /// Those that the simulation does not put in the same order, each with the published winner first.
    misranked: Vec<[String; 2]>,
}

#[derive(Serialize)]
struct Bandwidth {
    label: String,
    simulated_gb_per_s: f64,
    published_gb_per_s: f64,
    error_percent: f64,
}

pub fn validate(files: &[(String, PathBuf)], flags: &Flags, threads: usize) -> Result<(), Failure> {
    if flags.functional || flags.counters || flags.plot.is_some() {
        return Err(Failure::BadInput("--functional, --counters and --plot are for recordings, not tables".into()));
    }
    let load = |(_, path): &(String, PathBuf)| {
        let table = Table::read(path)?;
        // The sources time runs so long that the cost of a launch does not show.
        let changes = [&["launch.fixed_cycles=0".into()], &table.changes[..], &flags.sets].concat();
        let config = Config::load_with(flags.config.as_ref().unwrap_or(&table.config), &changes);
        Ok((config.map_err(|error| Failure::BadInput(format!("{}: {error}", path.display())))?, table))
    };
    let loaded = files.iter().map(load).collect::<Result<Vec<_>, Failure>>()?;
    let jobs = files
        .iter()
        .zip(&loaded)
        .flat_map(|((_, path), (config, table))| table.figures.iter().map(move |figure| (path, config, table, figure)));
    let results = in_parallel(&Vec::from_iter(jobs), threads, |&(path, config, table, figure)| {
        simulate(config, table, figure)
            .map_err(|failure| Failure::BadInput(format!("{}: {}: {failure}", path.display(), figure.label)))
    });

    let (mut results, mut tables) = (results.into_iter(), Vec::new());
    for ((name, _), (config, table)) in files.iter().zip(loaded) {
        let figures = results.by_ref().take(table.figures.len()).collect::<Result<Vec<_>, _>>()?;
        let (ranked_pairs, misranked) = rank(&figures);
        let (name, config) = (name.clone(), config.name().into());
        tables.push(Compared { name, source: table.source, config, figures, ranked_pairs, misranked });
    }
    let comparison = MatchRule::of(tables, &flags.thresholds);
    if flags.json { output::json(&comparison) } else { output::result(&comparison.text()) }?;
    if comparison.failures.is_empty() { Ok(()) } else { Err(Failure::Inaccurate(comparison.failures)) }
}

fn simulate(config: &Config, table: &Table, figure: &Figure) -> Result<Bandwidth, Failure> {
    let plan = table.workload(figure)?;
    let ptx = plan.modules[0].clone();
    let report = Simulation::new(config, ptx, &plan)?.launch_unwatched(&plan.launches[0], RunOptions::default())?;
    let simulated_gb_per_s = figure.bytes as f64 / report.timing.expect("the launch is timed").microseconds / 1e3;
    Ok(Bandwidth {
        label: figure.label.clone(),
        simulated_gb_per_s,
        published_gb_per_s: figure.gb_per_s,
        error_percent: 100.0 * (simulated_gb_per_s / figure.gb_per_s - 1.0),
    })
}

fn rank(figures: &[Bandwidth]) -> (usize, Vec<[String; 2]>) {
    let pairs = figures.iter().flat_map(|faster| figures.iter().map(move |slower| [faster, slower]));
    let clear = pairs.filter(|[faster, slower]| faster.published_gb_per_s > CLEAR_RATIO * slower.published_gb_per_s);
    let wrong = clear.clone().filter(|[faster, slower]| faster.simulated_gb_per_s <= slower.simulated_gb_per_s);
    (clear.count(), wrong.map(|pair| pair.map(|figure| figure.label.clone())).collect())
}

impl MatchRule {
    fn of(tables: Vec<Compared>, thresholds: &Thresholds) -> Self {
        let figures = tables.iter().flat_map(|table| &table.figures);
        let pairs: Vec<_> = figures.map(|figure| (figure.simulated_gb_per_s, figure.published_gb_per_s)).collect();
        let errors = CycleErrors::of_pairs(&pairs).expect("every table has a figure");
        let misranked = tables.iter().flat_map(|table| {
            table.misranked.iter().map(|[faster, slower]| format!("{}: {faster} should beat {slower}", table.name))
        });
        MatchRule {
            version: VALIDATION_VERSION,
            mean_error_percent: errors.mean_error_percent,
            median_error_percent: errors.median_error_percent,
            worst_error_percent: errors.worst_error_percent,
            failures: misranked.chain(thresholds.missed_by_errors(Some(&errors), None)).collect(),
            tables,
        }
    }

    fn text(&self) -> String {
        let mut rows = vec![["GB/s", "Simulated", "Published", "Error"].map(String::from).to_vec()];
        for table in &self.tables {
            rows.push(vec![format!("{} on {}", table.name, table.config).replace(char::is_control, " ")]);
            rows.extend(table.figures.iter().map(|figure| {
                vec![
                    format!("  {}", figure.label.replace(char::is_control, " ")),
                    format!("{:.2}", figure.simulated_gb_per_s),
                    format!("{:.2}", figure.published_gb_per_s),
                    format!("{:+.0}%", figure.error_percent),
                ]
            }));
        }
        let total = |part: fn(&Compared) -> usize| self.tables.iter().map(part).sum::<usize>();
        let pairs = total(|table| table.ranked_pairs);
        format!(
            "{}\nFigures: {}; mean error {:.1}%, median {:.1}%, worst {:.1}%\n\
             Pairs that differ by over {:.0}%: {pairs}, with {} in the published order\n",
            render::table(&rows, "<>>>"),
            total(|table| table.figures.len()),
            self.mean_error_percent,
            self.median_error_percent,
            self.worst_error_percent,
            100.0 * (CLEAR_RATIO - 1.0),
            pairs - total(|table| table.misranked.len()),
        )
    }
}
