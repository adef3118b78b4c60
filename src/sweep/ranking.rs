//! The best points, and those that went wrong.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outcome::{PointStatus, UNCERTAINTY};
use super::space::{Dimension, LAUNCH};
use super::table::{Row, Table};
use super::table_files::plain;
use crate::diagnostic::{Setting, Spelling};
use crate::render::{self, count, counted};

/// Of a group's best points, of a launch's groups, and of the points that had setbacks.
const SHOWN: usize = 5;

/// What makes one point better than another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Objective {
    /// A field of the report's JSON.
    pub field: String,
    /// Otherwise the lowest is.
    pub is_highest_best: bool,
}

impl Objective {
    /// The best points are those at which this field is lowest.
    pub fn lowest(field: &str) -> Self {
        Objective { field: field.into(), is_highest_best: false }
    }

    /// The best points are those at which this field is highest.
    pub fn highest(field: &str) -> Self {
        Objective { field: field.into(), is_highest_best: true }
    }

    pub(super) fn heading(&self) -> String {
        format!("{} {}", if self.is_highest_best { "highest" } else { "lowest" }, self.field)
    }
}

/// One launch's points. Different launches do different work, so they are never ranked together.
pub struct Ranking<'a> {
    pub launch: String,
    /// Those that have the objective's figure, best first. Equal ones are in the table's order.
    pub scored: Vec<(&'a Row, f64)>,
    /// The finished ones by their outputs, with the largest group first. A point that left other outputs may have done
    /// less work, so only those of one group are ranked against one another.
    groups: Vec<Group<'a>>,
    rows: &'a [Row],
}

pub struct Group<'a> {
    /// As in the table's column `outputs`.
    pub number: usize,
    /// Best first.
    pub scored: Vec<(&'a Row, f64)>,
}

pub fn rankings<'a>(table: &'a Table) -> Vec<Ranking<'a>> {
    let objective = &table.objective;
    let rank = |rows: &'a [Row]| {
        let score = |row| Some((row, table.figure(row, &objective.field).as_f64()?));
        let mut scored: Vec<(&Row, f64)> = rows.iter().filter_map(score).collect();
        scored.sort_by(|(_, a), (_, b)| if objective.is_highest_best { b.total_cmp(a) } else { a.total_cmp(b) });
        let mut members = BTreeMap::<usize, Vec<_>>::new();
        for &(row, value) in &scored {
            row.membership
                .iter()
                .for_each(|membership| members.entry(membership.group).or_default().push((row, value)));
        }
        let mut groups = Vec::from_iter(members.into_iter().map(|(number, scored)| Group { number, scored }));
        groups.sort_by_key(|group| std::cmp::Reverse(group.scored.len()));
        Ranking { launch: table.dimensions[LAUNCH].label(rows[0].at[LAUNCH]), scored, groups, rows }
    };
    table.launches().map(rank).collect()
}

impl Ranking<'_> {
    pub fn is_divided(&self) -> bool {
        self.groups.len() > 1
    }

    /// The groups to show. Among several, one of a single point would only look like a winner.
    pub fn ranked(&self) -> impl Iterator<Item = &Group<'_>> {
        self.groups.iter().filter(|group| group.scored.len() > 1 || !self.is_divided()).take(SHOWN)
    }

    /// Why its points are not all ranked together, if they are not.
    pub fn division(&self, table: &Table, spelling: Spelling) -> Vec<String> {
        if !self.is_divided() {
            return Vec::new();
        }
        let differences = self.rows.iter().filter_map(|row| Some((row, row.membership.as_ref()?.difference.as_ref()?)));
        let differences = differences.take(SHOWN).map(|(row, how)| format!("At {}, {how}", table.place(row)));
        let finding = format!(
            "the points left {} different outputs, so they may not have done the same work. They are ranked only against those with the same number under `outputs` in the table",
            count(self.groups.len() as u64)
        );
        let remedy = format!(
            "To keep the work the same, vary grid with block, as in {}. For outputs that may differ, give the launch file an `expect` or a `compare`",
            spelling(Setting::Vary, Some("grid=64,32+block=128,256"))
        );
        [finding].into_iter().chain(differences).chain([remedy]).collect()
    }
}

impl Group<'_> {
    pub fn name(&self) -> String {
        format!("outputs {} ({})", self.number, counted(self.scored.len() as u64, "point"))
    }

    /// The cells of a header and of the best points.
    pub fn best(&self, table: &Table) -> Vec<Vec<String>> {
        let objective = &table.objective.field[..];
        let best = &self.scored[..self.scored.len().min(SHOWN)];
        let is_sampled = best.iter().any(|(row, _)| table.figure(row, UNCERTAINTY).is_number());
        let others =
            ["microseconds", "cycles"].into_iter().chain(is_sampled.then_some(UNCERTAINTY)).chain(["bottleneck"]);
        let fields = Vec::from_iter([objective].into_iter().chain(others.filter(|field| *field != objective)));
        let columns = varied(table).flat_map(|(_, dimension)| dimension.columns.clone());
        let heading = |&field: &&str| if field == UNCERTAINTY { "uncertainty" } else { field }.into();
        let mut lines = vec![columns.chain(fields.iter().map(heading)).collect()];
        for (row, _) in best {
            let place = varied(table).flat_map(|(number, dimension)| &dimension.steps[row.at[number]]).map(plain);
            let cell = |&field: &&str| match table.figure(row, field).as_f64() {
                Some(percent) if field == UNCERTAINTY => format!("±{percent:.1}%"),
                _ => rounded(table.figure(row, field)),
            };
            lines.push(place.chain(fields.iter().map(cell)).collect());
        }
        lines
    }

    /// Where sampling or estimating may have put the first two points in the wrong order.
    pub fn doubt(&self, table: &Table) -> Option<String> {
        let [first, second] = *self.scored.first_chunk()?;
        let margin = |(row, value): (&Row, f64)| value * table.figure(row, UNCERTAINTY).as_f64().unwrap_or(0.0) / 100.0;
        let is_time = ["microseconds", "cycles"].contains(&&table.objective.field[..]);
        (is_time && (first.1 - second.1).abs() < margin(first) + margin(second))
            .then(|| "The first two are within the uncertainty of their times, so either may be the better".into())
    }
}

/// The dimensions along which one launch's points differ, with their numbers.
pub fn varied(table: &Table) -> impl Iterator<Item = (usize, &Dimension)> {
    table.dimensions.iter().enumerate().filter(|(number, dimension)| *number != LAUNCH && dimension.steps.len() > 1)
}

impl Dimension {
    pub(super) fn title(&self) -> String {
        self.columns.join(" / ")
    }

    pub(super) fn label(&self, step: usize) -> String {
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

/// How many points have each status, and then the first reason for each, the setbacks, and the first warning and note.
pub fn tally(table: &Table) -> Vec<String> {
    let mut statuses = BTreeMap::<PointStatus, (u64, &Row)>::new();
    table.rows.iter().for_each(|row| statuses.entry(row.status).or_insert((0, row)).0 += 1);
    let counts = statuses.iter().map(|(status, (rows, _))| format!("{} {}", count(*rows), plain(&status.cell())));
    let mut lines =
        vec![format!("{}: {}", counted(table.rows.len() as u64, "point"), Vec::from_iter(counts).join(", "))];
    for (status, (_, row)) in statuses.into_iter().filter(|(status, _)| !status.is_setback()) {
        lines.extend(row.reason.as_ref().map(|reason| format!("The first {}: {reason}", plain(&status.cell()))));
    }
    for row in table.rows.iter().filter(|row| row.status.is_setback()).take(SHOWN) {
        let (place, reason) = (table.place(row), row.reason.as_deref().unwrap_or_default());
        lines.push(format!("No result for {place}, which the next run will try again: {reason}"));
    }
    let remarks = |kind: &str, of: fn(&Row) -> Option<&String>| {
        let all = Vec::from_iter(table.rows.iter().filter_map(of));
        all.first().map(|first| format!("{kind} at {}. The first: {first}", counted(all.len() as u64, "point")))
    };
    lines.extend(remarks("Warnings", |row| row.warnings.as_ref()));
    lines.extend(remarks("Notes", |row| row.notes.as_ref()));
    lines
}

impl Table {
    /// Each launch's best points, and how many points went wrong, for a terminal.
    pub fn text(&self, spelling: Spelling) -> String {
        text(self, spelling)
    }
}

fn text(table: &Table, spelling: Spelling) -> String {
    let mut text = String::new();
    for ranking in rankings(table) {
        if ranking.is_divided() {
            text += &format!("{}: {}\n\n", ranking.launch, ranking.division(table, spelling).join("\n  "));
        }
        for group in ranking.ranked() {
            let best = group.best(table);
            let best = render::table(&best, &(">".repeat(best[0].len() - 1) + "<"));
            let name = if ranking.is_divided() { format!(", {}", group.name()) } else { String::new() };
            let doubt = group.doubt(table).map_or(String::new(), |doubt| format!("{doubt}\n"));
            text += &format!("{}{name}, {}:\n{best}{doubt}\n", ranking.launch, table.objective.heading());
        }
    }
    text + &tally(table).join("\n") + "\n"
}
