//! One launch's points against one dimension, as SVG.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::scale::Scale;
use crate::sweep::outcome::Status;
use crate::sweep::ranking::{Ranking, rounded, varied};
use crate::sweep::space::Dimension;
use crate::sweep::table::{Row, Table};

const WIDTH: i32 = 560;
const HEIGHT: i32 = 320;
/// The edges of the plotted area.
const LEFT: i32 = 84;
const RIGHT: i32 = WIDTH - 12;
const TOP: i32 = 26;
const BOTTOM: i32 = HEIGHT - 46;
/// Of the labels' font, at most.
const CHARACTER_WIDTH: usize = 7;
const LONGEST_LABEL: usize = 24;
/// The style sheet has this many colours.
const MOST_LINES: usize = 6;
/// More marks than this would hide their line.
const MOST_MARKS: usize = 64;

pub struct Chart<'a> {
    table: &'a Table<'a>,
    ranking: &'a Ranking<'a>,
    field: &'a str,
    along: usize,
    /// The dimension that has a line for each step: the first that has few enough.
    lines: Option<(usize, &'a Dimension)>,
    scale: Scale,
}

impl<'a> Chart<'a> {
    /// The ranking is not empty.
    pub fn new(table: &'a Table, ranking: &'a Ranking, field: &'a str, along: usize) -> Self {
        let lines = varied(table).find(|(number, other)| *number != along && other.steps.len() <= MOST_LINES);
        let [best, worst] = [0, ranking.scored.len() - 1].map(|rank| ranking.scored[rank].1);
        Chart { table, ranking, field, along, lines, scale: Scale::covering(best.min(worst), best.max(worst)) }
    }

    pub fn figure(&self) -> Markup {
        let title = format!("{} by {}", self.field, self.dimension().title());
        html! {
            figure {
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
                    (self.axes()) (self.dots()) (self.best_lines())
                }
                @if let Some((_, dimension)) = self.lines {
                    figcaption {
                        (dimension.title()) ":"
                        @for step in 0..dimension.steps.len() {
                            " " span { i class={ "line" (step) } {} (dimension.label(step)) }
                        }
                    }
                }
            }
        }
    }

    fn dimension(&self) -> &Dimension {
        &self.table.dimensions[self.along]
    }

    /// Steps are evenly spaced, whatever their values.
    fn x(&self, step: usize) -> i32 {
        LEFT + (f64::from(RIGHT - LEFT) * (step as f64 + 0.5) / self.dimension().steps.len() as f64).round() as i32
    }

    fn y(&self, value: f64) -> i32 {
        BOTTOM - (f64::from(BOTTOM - TOP) * self.scale.share(value)).round() as i32
    }

    fn axes(&self) -> Markup {
        let labels: Vec<String> = (0..self.dimension().steps.len()).map(|step| self.dimension().label(step)).collect();
        let shown: Vec<String> = labels.iter().map(|label| shortened(label)).collect();
        let room = CHARACTER_WIDTH * (1 + shown.iter().map(|label| label.chars().count()).max().unwrap_or(0));
        let stride = (room * labels.len()).div_ceil((RIGHT - LEFT) as usize);
        html! {
            text.name x="4" y="12" { (self.field) @if self.scale.is_logarithmic { " (logarithmic)" } }
            @for &tick in &self.scale.ticks {
                line x1=(LEFT) x2=(RIGHT) y1=(self.y(tick)) y2=(self.y(tick)) {}
                text x=(LEFT - 8) y=(self.y(tick) + 4) text-anchor="end" { (self.scale.label(tick)) }
            }
            @for step in (0..labels.len()).step_by(stride) {
                text x=(self.x(step)) y=(BOTTOM + 20) text-anchor="middle" { (shown[step]) title { (labels[step]) } }
            }
            text.name x=((LEFT + RIGHT) / 2) y=(HEIGHT - 6) text-anchor="middle" { (self.dimension().title()) }
        }
    }

    /// Points that all but cover one another are drawn once, which bounds the size of the page.
    fn dots(&self) -> Markup {
        let place = |&(row, value): &(&Row, f64)| {
            (self.x(row.at[self.along]) & !1, self.y(value) & !1, row.status == Status::WrongOutput)
        };
        let places: BTreeSet<_> = self.ranking.scored.iter().map(place).collect();
        html! {
            @for (x, y, is_wrong) in places {
                circle class=(if is_wrong { "wrong" } else { "dot" }) cx=(x) cy=(y) r="3" {}
            }
        }
    }

    fn best_lines(&self) -> Markup {
        let mut lines = BTreeMap::<usize, BTreeMap<i32, (&Row, i32)>>::new();
        for &(row, value) in self.ranking.correct() {
            let line = lines.entry(self.lines.map_or(0, |(number, _)| row.at[number])).or_default();
            line.entry(self.x(row.at[self.along])).or_insert((row, self.y(value)));
        }
        html! {
            @for (number, marks) in lines {
                g class={ "line" (number) } {
                    polyline points={ @for (x, (_, y)) in &marks { (x) "," (y) " " } } {}
                    @for (x, (row, y)) in &marks {
                        circle cx=(x) cy=(y) r=(if marks.len() > MOST_MARKS { 1 } else { 4 }) {
                            title { (self.describe(row)) }
                        }
                    }
                }
            }
        }
    }

    fn describe(&self, row: &Row) -> String {
        let setting =
            |(number, other): (usize, &Dimension)| format!("\n{}: {}", other.title(), other.label(row.at[number]));
        let settings: String = varied(self.table).map(setting).collect();
        format!("{}: {}{settings}", self.field, rounded(self.table.figure(row, self.field)))
    }
}

/// Names that are alike, such as paths, differ at their ends.
fn shortened(label: &str) -> String {
    match label.chars().count() {
        ..=LONGEST_LABEL => label.into(),
        length => format!("…{}", String::from_iter(label.chars().skip(length + 1 - LONGEST_LABEL))),
    }
}
