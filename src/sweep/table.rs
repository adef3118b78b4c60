//! A sweep's results: a row for each point.

use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::groups::{self, Membership};
use super::has_extension;
use super::outcome::{Outcome, Status, UNCERTAINTY};
use super::point::Point;
use super::space::{Coordinates, Dimension, LAUNCH, Space};
use super::store::Store;
use super::worker::Setbacks;
use super::written::Written;
use crate::shell::failure::Failure;

const VERSION: u32 = 1;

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

#[derive(Clone, Copy)]
pub enum Format {
    Csv,
    JsonLines,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Failure> {
        let mut formats = [("csv", Format::Csv), ("jsonl", Format::JsonLines)].into_iter();
        let (_, format) = formats.find(|(extension, _)| has_extension(path, extension)).ok_or_else(|| {
            Failure::BadInput(format!("--output takes a .csv or .jsonl file, not {}", path.display()))
        })?;
        Ok(format)
    }
}

pub struct Table<'a> {
    pub dimensions: &'a [Dimension],
    figures: Vec<&'a str>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub at: Coordinates,
    pub status: Status,
    pub reason: Option<String>,
    pub warnings: Option<String>,
    pub notes: Option<String>,
    /// These two only if it finished.
    pub written: Option<Written>,
    pub membership: Option<Membership>,
    pub has_figures: bool,
    figures: Vec<Value>,
}

impl<'a> Table<'a> {
    pub fn collect(
        space: &'a Space,
        points: &[Point],
        store: &Store,
        setbacks: &Setbacks,
        columns: &'a [String],
        objective: &'a str,
    ) -> Result<Self, Failure> {
        let mut table = Table { dimensions: &space.dimensions, figures: FIGURES.into(), rows: Vec::new() };
        for field in columns.iter().map(String::as_str).chain([objective]) {
            if !table.header().contains(&field) {
                table.figures.push(field);
            }
        }
        let row = |point: &Point| {
            let outcome = match &point.job {
                // The place is that of a `--set` which the user did not write.
                Err(problem) => Outcome::failed(Status::InvalidConfig, without_place(problem)),
                Ok(job) => store.load(job.key).or_else(|| setbacks.get(&job.key).cloned()).ok_or_else(|| {
                    Failure::BadInput(format!("{} has gone; run the sweep again", store.path(job.key).display()))
                })?,
            };
            let figures = table.figures.iter().map(|field| outcome.figure(field)).collect();
            let (at, has_figures) = (space.coordinates(point.index), outcome.has_figures());
            let Outcome { status, reason, warnings, notes, written, .. } = outcome;
            let [warnings, notes] =
                [warnings, notes].map(|all| (!all.is_empty()).then(|| all.join("; ").replace('\n', " ")));
            Ok(Row { at, status, reason, warnings, notes, written, membership: None, has_figures, figures })
        };
        table.rows = points.par_iter().map(row).collect::<Result<_, Failure>>()?;
        for field in &table.figures[FIGURES.len()..] {
            table.check_has("a field", field, |value| !value.is_null())?;
        }
        table.check_has("a number", objective, Value::is_number)?;
        let mut memberships = Vec::new();
        for rows in table.launches() {
            memberships.extend(groups::sort(&table, rows, &points[memberships.len()..], store)?);
        }
        table.rows.iter_mut().zip(memberships).for_each(|(row, membership)| row.membership = membership);
        Ok(table)
    }

    /// The rows of each launch.
    pub fn launches(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.at[LAUNCH] == b.at[LAUNCH])
    }

    /// What tells a point from the sweep's others, such as `config=sm_20 block=64`.
    pub fn place(&self, row: &Row) -> String {
        let varied = self.dimensions.iter().zip(&row.at).filter(|(dimension, _)| dimension.steps.len() > 1);
        let cells = varied.flat_map(|(dimension, &step)| dimension.columns.iter().zip(&dimension.steps[step]));
        let settings = Vec::from_iter(cells.map(|(column, cell)| format!("{column}={}", plain(cell))));
        if settings.is_empty() { "the only point".into() } else { settings.join(" ") }
    }

    fn check_has(&self, kind: &str, field: &str, is_kind: fn(&Value) -> bool) -> Result<(), Failure> {
        let mut reported = self.rows.iter().filter(|row| row.has_figures).peekable();
        if reported.peek().is_none() || reported.any(|row| is_kind(self.figure(row, field))) {
            return Ok(());
        }
        Err(Failure::BadInput(format!(
            "no point's report has {kind} called `{field}`; `gpusim run --json` shows the fields. The points are \
             stored, and will not be simulated again"
        )))
    }

    pub fn figure<'r>(&self, row: &'r Row, field: &str) -> &'r Value {
        self.figures.iter().position(|name| *name == field).map_or(&Value::Null, |column| &row.figures[column])
    }

    fn header(&self) -> Vec<&str> {
        let varied = self.dimensions.iter().flat_map(|dimension| &dimension.columns).map(String::as_str);
        let last = ["outputs", "reason", "warnings", "notes", "version"];
        varied.chain(["status"]).chain(self.figures.iter().copied()).chain(last).collect()
    }

    fn cells(&self, row: &Row) -> impl Iterator<Item = Value> {
        let varied = self.dimensions.iter().zip(&row.at).flat_map(|(dimension, &step)| dimension.steps[step].clone());
        let [reason, warnings, notes] = [&row.reason, &row.warnings, &row.notes].map(|text| text.clone().into());
        let last = [
            row.membership.as_ref().map(|membership| membership.group).into(),
            reason,
            warnings,
            notes,
            VERSION.into(),
        ];
        varied.chain([row.status.cell()]).chain(row.figures.clone()).chain(last)
    }

    pub fn text(&self, format: Format) -> String {
        let header: Vec<Value> = self.header().into_iter().map(Value::from).collect();
        match format {
            Format::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                for cells in [header].into_iter().chain(self.rows.iter().map(|row| self.cells(row).collect())) {
                    writer.write_record(cells.iter().map(csv_cell)).expect("rows are as long as the header");
                }
                String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into()
            }
            Format::JsonLines => {
                let line = |row| {
                    let members = header.iter().zip(self.cells(row)).map(|(name, cell)| format!("{name}:{cell}"));
                    format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
                };
                self.rows.iter().map(line).collect()
            }
        }
    }
}

pub fn without_place(problem: &str) -> &str {
    problem.strip_prefix("--set:").and_then(|rest| rest.split_once(' ')).map_or(problem, |(_, message)| message)
}

/// A cell's text, with no quotes.
pub fn plain(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An apostrophe keeps a spreadsheet from taking text for a formula.
fn csv_cell(cell: &Value) -> String {
    match cell {
        Value::String(text)
            if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
        {
            format!("'{text}")
        }
        other => plain(other),
    }
}
