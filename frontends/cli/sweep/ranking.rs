//! The best points, and those that went wrong.

use std::collections::BTreeMap;

use serde_json::Value;

use super::outcome::Status;
use super::space::{Dimension, LAUNCH};
use super::table::{Row, Table, plain};
use crate::render::{self, count, counted};

const SHOWN: usize = 5;

/// What makes one point better than another.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub field: &'a str,
    pub is_highest_best: bool,
}

impl Objective<'_> {
    pub fn heading(self) -> String {
        format!("{} {}", if self.is_highest_best { "highest" } else { "lowest" }, self.field)
    }
}

/// One launch's points. Different launches do different work, so they are never ranked together.
pub struct Ranking<'a> {
    pub launch: String,
    /// Those that have the objective's figure, best first. Equal ones are in the table's order.
    pub scored: Vec<(&'a Row, f64)>,
}

pub fn rankings<'a>(table: &'a Table, objective: Objective) -> Vec<Ranking<'a>> {
    let rank = |rows: &'a [Row]| {
        let score = |row| Some((row, table.figure(row, objective.field).as_f64()?));
        let mut scored: Vec<(&Row, f64)> = rows.iter().filter_map(score).collect();
        scored.sort_by(|(_, a), (_, b)| if objective.is_highest_best { b.total_cmp(a) } else { a.total_cmp(b) });
        Ranking { launch: table.dimensions[LAUNCH].label(rows[0].at[LAUNCH]), scored }
    };
    table.rows.chunk_by(|a, b| a.at[LAUNCH] == b.at[LAUNCH]).map(rank).collect()
}

impl Ranking<'_> {
    /// Wrong outputs may come of doing less work, so they cannot win.
    pub fn correct(&self) -> impl Iterator<Item = &(&Row, f64)> {
        self.scored.iter().filter(|(row, _)| row.status == Status::Finished)
    }

    /// The cells of a header and of the best points; none if no point is correct.
    pub fn best(&self, table: &Table, objective: Objective) -> Option<Vec<Vec<String>>> {
        let others = ["microseconds", "cycles", "bottleneck"].into_iter().filter(|field| *field != objective.field);
        let fields: Vec<&str> = [objective.field].into_iter().chain(others).collect();
        let columns = varied(table).flat_map(|(_, dimension)| dimension.columns.clone());
        let mut lines = vec![columns.chain(fields.iter().map(|&field| field.into())).collect()];
        for (row, _) in self.correct().take(SHOWN) {
            let place = varied(table).flat_map(|(number, dimension)| &dimension.steps[row.at[number]]).map(plain);
            lines.push(place.chain(fields.iter().map(|field| rounded(table.figure(row, field)))).collect());
        }
        (lines.len() > 1).then_some(lines)
    }
}

/// The dimensions along which one launch's points differ, with their numbers.
pub fn varied<'a>(table: &Table<'a>) -> impl Iterator<Item = (usize, &'a Dimension)> + use<'a> {
    table.dimensions.iter().enumerate().filter(|(number, dimension)| *number != LAUNCH && dimension.steps.len() > 1)
}

impl Dimension {
    pub fn title(&self) -> String {
        self.columns.join(" / ")
    }

    pub fn label(&self, step: usize) -> String {
        self.steps[step].iter().map(plain).collect::<Vec<_>>().join(" / ")
    }
}

pub fn rounded(figure: &Value) -> String {
    match (figure.as_u64(), figure.as_f64()) {
        (Some(whole), _) => count(whole),
        (_, Some(number)) => format!("{number:.*}", if number < 10.0 { 3 } else { 2 }),
        _ => plain(figure),
    }
}

/// How many points have each status, and then the first reason for each, and the first warning.
pub fn tally(table: &Table) -> Vec<String> {
    let mut statuses = BTreeMap::<Status, (u64, &Row)>::new();
    table.rows.iter().for_each(|row| statuses.entry(row.status).or_insert((0, row)).0 += 1);
    let counts = statuses.iter().map(|(status, (rows, _))| format!("{} {}", count(*rows), plain(&status.cell())));
    let mut lines =
        vec![format!("{}: {}", counted(table.rows.len() as u64, "point"), Vec::from_iter(counts).join(", "))];
    for (status, (_, row)) in statuses {
        lines.extend(row.reason.as_ref().map(|reason| format!("The first {}: {reason}", plain(&status.cell()))));
    }
    let warnings: Vec<&String> = table.rows.iter().filter_map(|row| row.warnings.as_ref()).collect();
    let warned = counted(warnings.len() as u64, "point");
    lines.extend(warnings.first().map(|first| format!("Warnings at {warned}. The first: {first}")));
    lines
}

pub fn text(table: &Table, objective: Objective) -> String {
    let section = |ranking: &Ranking| {
        let best = ranking.best(table, objective)?;
        let alignment = ">".repeat(best[0].len() - 1) + "<";
        Some(format!("{}, {}:\n{}\n", ranking.launch, objective.heading(), render::table(&best, &alignment)))
    };
    rankings(table, objective).iter().filter_map(section).collect::<String>() + &tally(table).join("\n")
}
