//! A sweep as a page: each launch's best points, and a chart against everything that varies.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::outcome::Status;
use super::ranking::{self, Objective, Ranking, rounded, varied};
use super::space::Dimension;
use super::table::{Row, Table};
use crate::html::chart::{self, Axis, COLOURS, GREY, Mark, Series};
use crate::html::page::{self, card, clip, remarks};
use crate::html::scale::Scale;

/// On one line: about one for each pixel.
const MOST_KNOTS: usize = 300;

pub fn page(table: &Table, objective: Objective) -> String {
    let title = format!("Sweep for the {}", objective.heading());
    let mut tally = ranking::tally(table).into_iter();
    let body = html! {
        header { h1 { (clip(&title)) } p.aside { (tally.next().unwrap_or_default()) } }
        (remarks("note", tally))
        @for ranking in ranking::rankings(table, objective) { (section(table, &ranking, objective)) }
    };
    page::document(&title, "", "", body)
}

fn section(table: &Table, ranking: &Ranking, objective: Objective) -> Markup {
    let best = match ranking.best(table, objective) {
        Some(best) => page::table(&best, 1),
        None => html! { p { "No point finished with this figure and the expected outputs." } },
    };
    html! {
        h2 { (clip(&ranking.launch)) }
        (card("Best points", best))
        @if !ranking.scored.is_empty() && varied(table).next().is_some() {
            .columns {
                @for (along, dimension) in varied(table) {
                    (card(&format!("By {}", dimension.title()), chart(table, ranking, objective.field, along)))
                }
            }
            p.aside { "Lines join the best points at each value. Rest the pointer on one for its settings." }
        }
    }
}

/// Steps are evenly spaced, whatever their values. The ranking is not empty.
fn chart(table: &Table, ranking: &Ranking, field: &str, along: usize) -> Markup {
    let with_status = |status| {
        let scored = ranking.scored.iter().filter(move |(row, _)| row.status == status);
        scored.map(|&(row, value)| (row.at[along] as f64, value))
    };
    let mut series = vec![
        Series::new("every point", Mark::Specks, GREY, with_status(Status::Finished)),
        Series::new("wrong outputs", Mark::Rings, GREY, with_status(Status::WrongOutput)),
    ];
    series.extend(best_lines(table, ranking, field, along));

    let dimension = &table.dimensions[along];
    let x = Axis::new(dimension.title(), Scale::of_names(dimension.steps.len(), |step| dimension.label(step)));
    let [best, worst] = [0, ranking.scored.len() - 1].map(|rank| ranking.scored[rank].1);
    let scale = Scale::around(best.min(worst), best.max(worst));
    let y = Axis::new(if scale.is_logarithmic { format!("{field} (logarithmic)") } else { field.into() }, scale);
    chart::chart(&x, &y, &series)
}

/// One for each step of the first other dimension that has few enough, or else just one.
fn best_lines(table: &Table, ranking: &Ranking, field: &str, along: usize) -> Vec<Series> {
    let other = varied(table).find(|(number, other)| *number != along && other.steps.len() <= COLOURS);
    let stride = table.dimensions[along].steps.len().div_ceil(MOST_KNOTS);
    let mut lines = BTreeMap::<usize, BTreeMap<usize, (&Row, f64)>>::new();
    for &(row, value) in ranking.correct() {
        let line = lines.entry(other.map_or(0, |(number, _)| row.at[number])).or_default();
        line.entry(row.at[along] / stride).or_insert((row, value));
    }
    let name = |step| other.map_or("the best".into(), |(_, other)| setting(other, step));
    let knot = |(row, value): (&Row, f64)| ((row.at[along] as f64, value), describe(table, row, field));
    lines.into_iter().map(|(step, line)| Series::knots(name(step), step, line.into_values().map(knot))).collect()
}

fn describe(table: &Table, row: &Row, field: &str) -> String {
    let settings = varied(table).map(|(number, dimension)| format!("\n{}", setting(dimension, row.at[number])));
    format!("{field}: {}{}", rounded(table.figure(row, field)), String::from_iter(settings))
}

fn setting(dimension: &Dimension, step: usize) -> String {
    clip(&format!("{}: {}", dimension.title(), dimension.label(step)))
}
