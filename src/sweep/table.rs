//! A sweep's results: a row for each point.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::Point;
use super::outcome::{PointOutcome, UNCERTAINTY};
use super::space::LAUNCH;
use super::table_files::plain;
use super::written::Written;
use super::{Dimension, Membership, Objective, PointStatus, Points, Setbacks, Store, groups};
use crate::Error;
use crate::diagnostic::{Code, Setting, Spelling};

/// The fields of the report that every table has.
const FIGURES: [&str; 16] = [
    "cycles",
    "microseconds",
    "bottleneck",
    "warp_instructions",
    "registers.per_thread",
    "registers.spill_store_bytes",
    "occupancy.blocks_per_sm",
    "occupancy.percent",
    "occupancy.limiter",
    "achieved_occupancy_percent",
    "l1.hit_percent",
    "l2.hit_percent",
    "dram.read_bytes",
    "dram.write_bytes",
    "dram.gb_per_s",
    UNCERTAINTY,
];

/// What a table holds, and which of its points are the best.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableOptions {
    /// More fields of the report's JSON, such as `global.load.transactions`.
    pub columns: Vec<String>,
    /// The default is the lowest `microseconds`.
    pub objective: Objective,
    /// How the reasons, the warnings and the notes write settings.
    pub spelling: Spelling,
}

impl Default for TableOptions {
    fn default() -> Self {
        TableOptions { columns: Vec::new(), objective: Objective::lowest("microseconds"), spelling: Setting::spell }
    }
}

/// A sweep's results. Its stored forms are [`Table::csv`] and [`Table::json_lines`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Table {
    /// The launch, the config, the overlay, and then what was varied. The last changes fastest from row to row.
    pub dimensions: Vec<Dimension>,
    /// The fields of the report that each row has.
    pub figures: Vec<String>,
    /// One for each point.
    pub rows: Vec<Row>,
    /// What makes one point better than another.
    pub objective: Objective,
}

/// One point's results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// Its step along each dimension.
    pub at: Vec<usize>,
    /// What came of it.
    pub status: PointStatus,
    /// Why it did not finish.
    pub reason: Option<String>,
    /// What may make its figures wrong.
    pub warnings: Option<String>,
    /// Its reports' notes.
    pub notes: Option<String>,
    /// Only if it finished.
    pub membership: Option<Membership>,
    /// One for each of the table's figures, or none if it did not run to its end. Over a workload's launches, times and
    /// counts are sums, and the rest is the longest launch's.
    pub figures: Vec<Value>,
}

impl Points {
    /// Reads every point back from the store, or from the setbacks.
    pub fn table(&self, store: &Store, setbacks: &Setbacks, options: &TableOptions) -> Result<Table, Error> {
        let (dimensions, objective) = (self.space.dimensions.clone(), options.objective.clone());
        let mut table = Table { dimensions, figures: FIGURES.map(String::from).into(), rows: Vec::new(), objective };
        for field in options.columns.iter().chain([&options.objective.field]) {
            if !table.header().contains(&field.as_str()) {
                table.figures.push(field.clone());
            }
        }
        let row = |point: &Point| {
            let outcome = outcome_of(point, store, setbacks)?.spelled(options.spelling);
            let figures =
                table.figures.iter().filter(|_| outcome.has_figures()).map(|field| outcome.figure(field)).collect();
            let PointOutcome { status, reason, warnings, notes, written, .. } = outcome;
            let [warnings, notes] =
                [warnings, notes].map(|all| (!all.is_empty()).then(|| all.join("; ").replace('\n', " ")));
            let at = self.space.coordinates(point.index);
            Ok((Row { at, status, reason, warnings, notes, membership: None, figures }, written))
        };
        let written: Vec<Option<Written>>;
        (table.rows, written) = self.pool.install(|| self.points.par_iter().map(row).collect::<Result<_, Error>>())?;
        for field in &table.figures[FIGURES.len()..] {
            table.check_has("a field", field, |value| !value.is_null())?;
        }
        table.check_has("a number", &table.objective.field, Value::is_number)?;
        let mut memberships = Vec::new();
        for rows in table.launches() {
            let (written, points) = (&written[memberships.len()..], &self.points[memberships.len()..]);
            memberships.extend(self.pool.install(|| groups::sort(&table, rows, written, points, store))?);
        }
        table.rows.iter_mut().zip(memberships).for_each(|(row, membership)| row.membership = membership);
        Ok(table)
    }
}

fn outcome_of(point: &Point, store: &Store, setbacks: &Setbacks) -> Result<PointOutcome, Error> {
    match &point.job {
        Err(problem) => Ok(PointOutcome::failed(PointStatus::InvalidConfig, problem.clone())),
        Ok(job) => store.load(job.key).or_else(|| setbacks.0.get(&job.key).cloned()).ok_or_else(|| {
            Code::Sweep.error(format!("{} has gone; run the sweep again", store.path(job.key).display())).into()
        }),
    }
}

impl Table {
    /// One of a row's figures by its field, or null.
    pub fn figure<'r>(&self, row: &'r Row, field: &str) -> &'r Value {
        let column = self.figures.iter().position(|name| name == field);
        column.and_then(|column| row.figures.get(column)).unwrap_or(&Value::Null)
    }

    /// Whether any point ran to its end and did work.
    pub fn has_results(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.status, PointStatus::Finished | PointStatus::WrongOutput))
    }

    /// The rows of each launch.
    pub(super) fn launches(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.at[LAUNCH] == b.at[LAUNCH])
    }

    /// What tells a point from the sweep's others, such as `config=sm_20 block=64`.
    pub fn place(&self, row: &Row) -> String {
        let varied = self.dimensions.iter().zip(&row.at).filter(|(dimension, _)| dimension.steps.len() > 1);
        let cells = varied.flat_map(|(dimension, &step)| dimension.columns.iter().zip(&dimension.steps[step]));
        let settings = Vec::from_iter(cells.map(|(column, cell)| format!("{column}={}", plain(cell))));
        if settings.is_empty() { "the only point".into() } else { settings.join(" ") }
    }

    fn check_has(&self, kind: &str, field: &str, is_kind: fn(&Value) -> bool) -> Result<(), Error> {
        let mut reported = self.rows.iter().filter(|row| !row.figures.is_empty()).peekable();
        if reported.peek().is_none() || reported.any(|row| is_kind(self.figure(row, field))) {
            return Ok(());
        }
        let problem = format!(
            "no point's report has {kind} called `{field}`; a report's JSON shows the fields. A sweep that has a store \
             will not simulate its points again"
        );
        Err(Code::NoSuchName.error(problem).into())
    }
}
