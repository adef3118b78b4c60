//! A sweep as a page: each launch's best points, and a chart against everything that varies.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::outcome::PointStatus;
use super::ranking::{self, Ranking, rounded, varied};
use super::space::Dimension;
use super::table::{Row, Table};
use crate::diagnostic::Spelling;
use crate::html::chart::{self, Axis, COLOURS, GREY, Mark, Series};
use crate::html::page::{self, card, clip, remarks};
use crate::html::scale::Scale;

/// On one line: about one for each pixel.
const MOST_KNOTS: usize = 300;

impl Table {
    /// Each launch's best points, and a chart against everything that varies, as one page that needs no network.
    pub fn page(&self, spelling: Spelling) -> String {
        page(self, spelling)
    }
}

fn page(table: &Table, spelling: Spelling) -> String {
    let title = format!("Sweep for the {}", table.objective.heading());
    let mut tally = ranking::tally(table).into_iter();
    let body = html! {
        header { h1 { (clip(&title)) } p.aside { (tally.next().unwrap_or_default()) } }
        (remarks("note", tally))
        @for ranking in ranking::rankings(table) { (section(table, &ranking, spelling)) }
    };
    page::document(&title, "", "", body)
}

fn section(table: &Table, ranking: &Ranking, spelling: Spelling) -> Markup {
    html! {
        h2 { (clip(&ranking.launch)) }
        (remarks("note", ranking.division(table, spelling)))
        @for group in ranking.ranked() {
            @let title = if ranking.is_divided() { format!("Best points of {}", group.name()) } else { "Best points".into() };
            (card(&title, page::table(&group.best(table), 1)))
            (remarks("note", group.doubt(table)))
        }
        @if ranking.ranked().next().is_none() && !ranking.is_divided() {
            (card("Best points", html! { p { "No point finished with this figure and the expected outputs." } }))
        }
        @if !ranking.scored.is_empty() && varied(table).next().is_some() {
            .columns {
                @for (along, dimension) in varied(table) {
                    (card(&format!("By {}", dimension.title()), chart(table, ranking, &table.objective.field, along)))
                }
            }
            p.aside { "Lines join the best points at each value. Rest the pointer on one for its settings." }
        }
    }
}

/// Steps are evenly spaced, whatever their values. The ranking is not empty.
fn chart(table: &Table, ranking: &Ranking, field: &str, along: usize) -> Markup {
    let points = |are_finished: bool| {
        let scored =
            ranking.scored.iter().filter(move |(row, _)| (row.status == PointStatus::Finished) == are_finished);
        scored.map(|&(row, value)| (row.at[along] as f64, value))
    };
    let mut series = vec![
        Series::new("every point", Mark::Specks, GREY, points(true)),
        Series::new("wrong outputs, faults or no work", Mark::Rings, GREY, points(false)),
    ];
    series.extend(best_lines(table, ranking, field, along));

    let dimension = &table.dimensions[along];
    let x = Axis::new(dimension.title(), Scale::of_names(dimension.steps.len(), |step| dimension.label(step)));
    let [best, worst] = [0, ranking.scored.len() - 1].map(|rank| ranking.scored[rank].1);
    let scale = Scale::around(best.min(worst), best.max(worst));
    let y = Axis::new(if scale.is_logarithmic { format!("{field} (logarithmic)") } else { field.into() }, scale);
    chart::chart(&x, &y, &series)
}

/// One for each group that is ranked. If the points are all of one, then one for each step of the first other dimension
/// that has few enough.
fn best_lines(table: &Table, ranking: &Ranking, field: &str, along: usize) -> Vec<Series> {
    let other = varied(table).find(|(number, other)| *number != along && other.steps.len() <= COLOURS);
    let other = other.filter(|_| !ranking.is_divided());
    let stride = table.dimensions[along].steps.len().div_ceil(MOST_KNOTS);
    let mut lines = BTreeMap::<usize, BTreeMap<usize, (&Row, f64)>>::new();
    let groups = Vec::from_iter(ranking.ranked());
    for (place, group) in groups.iter().enumerate() {
        for &(row, value) in &group.scored {
            let line = lines.entry(other.map_or(place, |(number, _)| row.at[number])).or_default();
            line.entry(row.at[along] / stride).or_insert((row, value));
        }
    }
    let name = |step: usize| match other {
        Some((_, other)) => setting(other, step),
        None if ranking.is_divided() => groups[step].name(),
        None => "the best".into(),
    };
    let knot = |(row, value): (&Row, f64)| ((row.at[along] as f64, value), describe(table, row, field));
    lines
        .into_iter()
        .map(|(step, line)| Series::with_tips(name(step), Mark::Knots, step, line.into_values().map(knot)))
        .collect()
}

fn describe(table: &Table, row: &Row, field: &str) -> String {
    let settings = varied(table).map(|(number, dimension)| format!("\n{}", setting(dimension, row.at[number])));
    format!("{field}: {}{}", rounded(table.figure(row, field)), String::from_iter(settings))
}

fn setting(dimension: &Dimension, step: usize) -> String {
    clip(&format!("{}: {}", dimension.title(), dimension.label(step)))
}
