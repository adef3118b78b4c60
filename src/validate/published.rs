//! Simulated bandwidths beside published ones.
//!
//! The kernels in `traces/published/kernels` are written from the sources' descriptions. For 1.x they have 32-bit
//! addresses, 24-bit products for indices and no generic addresses. The transposes have the published size, and the
//! others about the smallest at which the bandwidth has settled: of 13 figures tried at 2 to 4 times the size, 12 moved
//! by 3% or less, and one by 11%. The figures for copies are read off charts.
//!
//! What was fitted to these figures is DRAM's efficiency, overhead, rows and batches of writes, the issue interval and
//! block turnaround of 1.x, the rates of the load-store unit and the interconnect, and the cost of a partial write. No
//! setting is particular to a kernel.
//!
//! A pair may be in order by far less than published. Tiled products on the 8800 GTX come out slow, since the real chip
//! takes a shared operand inside a multiply-add, where the model issues a load.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::table::{Figure, PublishedTable};
use super::{CycleErrors, Thresholds, VERSION, ValidateOptions, simulate_each};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Config, Error, RunOptions, render};

/// Two published figures must keep their order where one is over this many times the other.
const CLEAR_RATIO: f64 = 1.25;

/// Simulated bandwidths beside published ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TablesValidation {
    /// The version of this format.
    pub version: u32,
    /// One for each table.
    pub tables: Vec<TableResult>,
    /// The mean size of the figures' errors.
    pub mean_error_percent: f64,
    /// Their median size.
    pub median_error_percent: f64,
    /// The largest.
    pub worst_error_percent: f64,
    /// The pairs in the wrong order and the missed thresholds, in words.
    pub failures: Vec<String>,
    /// The same as data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// One published table beside its simulation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableResult {
    /// Its path, without the ending.
    pub name: String,
    /// Where it was published.
    pub source: String,
    /// The config that it was simulated on.
    pub config: String,
    /// Its figures.
    pub figures: Vec<Bandwidth>,
    /// The pairs of figures that clearly differ.
    pub ranked_pairs: usize,
    /// Those that the simulation does not put in the same order, each with the published winner first.
    pub misranked: Vec<[String; 2]>,
}

/// One figure of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bandwidth {
    /// What the table calls it.
    pub label: String,
    /// In the simulator.
    pub simulated_gb_per_s: f64,
    /// As it was published.
    pub published_gb_per_s: f64,
    /// It is positive where the simulation is the faster.
    pub error_percent: f64,
}

pub struct TableCase {
    name: String,
    path: PathBuf,
    table: PublishedTable,
    config: Config,
}

impl TableCase {
    pub fn load(name: &str, path: &Path, options: &ValidateOptions) -> Result<Self, Error> {
        let table = PublishedTable::read(path)?;
        // The sources time runs so long that the cost of a launch does not show.
        let changes = [&["launch.fixed_cycles=0".into()], &table.changes[..], &options.changes].concat();
        let config = Config::load_with(options.config.as_ref().unwrap_or(&table.config), &changes);
        let config = config.map_err(|error| error.diagnostic().clone().within(path.display()))?;
        Ok(TableCase { name: name.into(), path: path.into(), table, config: config.with_compiler(options.compiler) })
    }

    fn simulate(&self, figure: &Figure, options: &RunOptions) -> Result<Bandwidth, Error> {
        let run = crate::run(&self.table.workload(figure)?, &self.config, options)?;
        let microseconds = run.reports[0].timing.as_ref().expect("the launch is timed").microseconds;
        let simulated_gb_per_s = figure.bytes as f64 / microseconds / 1e3;
        Ok(Bandwidth {
            label: figure.label.clone(),
            simulated_gb_per_s,
            published_gb_per_s: figure.gb_per_s,
            error_percent: 100.0 * (simulated_gb_per_s / figure.gb_per_s - 1.0),
        })
    }
}

pub fn validate(
    cases: &[TableCase],
    thresholds: &Thresholds,
    simulation: &RunOptions,
) -> Result<TablesValidation, Error> {
    let figures = cases.iter().flat_map(|case| case.table.figures.iter().map(move |figure| (case, figure)));
    let simulate = |(case, figure): (&TableCase, &Figure), options| {
        case.simulate(figure, &RunOptions { functional: false, ..options }).map_err(|error| match error {
            Error::Cancelled => error,
            _ => Code::Recording.error(error).within(&figure.label).within(case.path.display()).into(),
        })
    };
    let mut figures = simulate_each(figures.collect(), "figures", simulation, simulate)?.into_iter();
    let result = |TableCase { name, table, config, .. }: &TableCase| {
        let figures = Vec::from_iter(figures.by_ref().take(table.figures.len()));
        let (ranked_pairs, misranked) = rank(&figures);
        let (name, source, config) = (name.clone(), table.source.clone(), config.name().into());
        TableResult { name, source, config, figures, ranked_pairs, misranked }
    };
    Ok(TablesValidation::of(cases.iter().map(result).collect(), thresholds))
}

fn rank(figures: &[Bandwidth]) -> (usize, Vec<[String; 2]>) {
    let pairs = figures.iter().flat_map(|faster| figures.iter().map(move |slower| [faster, slower]));
    let clear = pairs.filter(|[faster, slower]| faster.published_gb_per_s > CLEAR_RATIO * slower.published_gb_per_s);
    let wrong = clear.clone().filter(|[faster, slower]| faster.simulated_gb_per_s <= slower.simulated_gb_per_s);
    (clear.count(), wrong.map(|pair| pair.map(|figure| figure.label.clone())).collect())
}

impl TablesValidation {
    fn of(tables: Vec<TableResult>, thresholds: &Thresholds) -> Self {
        let figures = tables.iter().flat_map(|table| &table.figures);
        let pairs: Vec<_> = figures.map(|figure| (figure.simulated_gb_per_s, figure.published_gb_per_s)).collect();
        let errors = CycleErrors::of_pairs(&pairs).expect("every table has a figure");
        let misranked = tables.iter().flat_map(|table| {
            table.misranked.iter().map(|[faster, slower]| {
                Code::ConditionUnmet.error(format!("{faster} should beat {slower}")).within(&table.name)
            })
        });
        TablesValidation {
            version: VERSION,
            mean_error_percent: errors.mean_error_percent,
            median_error_percent: errors.median_error_percent,
            worst_error_percent: errors.worst_error_percent,
            failures: Vec::new(),
            diagnostics: misranked.chain(thresholds.missed_by_errors(Some(&errors), None)).collect(),
            tables,
        }
    }

    pub(super) fn text(&self) -> String {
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
        let total = |part: fn(&TableResult) -> usize| self.tables.iter().map(part).sum::<usize>();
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
            pairs.saturating_sub(total(|table| table.misranked.len())),
        )
    }
}
