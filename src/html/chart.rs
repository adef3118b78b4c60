//! Lines and dots against two axes, as SVG. page.css styles them.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::page::clip;
use super::scale::Scale;

/// Near the width of a phone, so that labels keep their size there.
const WIDTH: f64 = 360.0;
/// The edges of the plotted area. Long labels move the left one in.
const LEFT: f64 = 42.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 192.0;
/// Of the labels' font, about.
const CHARACTER_WIDTH: f64 = 7.0;
/// More knots than this would hide their line.
const MOST_KNOTS: usize = 40;
/// The style sheet has this many, and then grey.
pub const COLOURS: usize = 6;
pub const GREY: usize = COLOURS;

pub struct Axis {
    pub title: String,
    pub scale: Scale,
}

impl Axis {
    pub fn new(title: impl Into<String>, scale: Scale) -> Self {
        Axis { title: title.into(), scale }
    }

    fn widest_label(&self) -> f64 {
        CHARACTER_WIDTH * self.scale.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0) as f64
    }
}

#[derive(Clone, Copy)]
pub enum Mark {
    Line,
    Dashes,
    Dots,
    /// Short upright strokes, for events too dense for dots.
    Ticks,
    /// Faint dots, of which there may be any number.
    Specks,
    /// The same, but hollow.
    Rings,
    /// Small dots, each with a tip.
    Points,
    /// A line through dots.
    Knots,
}

pub struct Series {
    name: String,
    mark: Mark,
    colour: usize,
    points: Vec<(f64, f64)>,
    /// What the pointer shows on each point or knot.
    tips: Vec<String>,
}

impl Series {
    pub fn new(
        name: impl Into<String>,
        mark: Mark,
        colour: usize,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Series { name: name.into(), mark, colour, points: points.into_iter().collect(), tips: Vec::new() }
    }

    pub fn with_tips(
        name: String,
        mark: Mark,
        colour: usize,
        points: impl IntoIterator<Item = ((f64, f64), String)>,
    ) -> Self {
        let (points, tips) = points.into_iter().unzip();
        Series { name, mark, colour, points, tips }
    }

    pub fn highest(all: &[Series]) -> f64 {
        all.iter().flat_map(|series| &series.points).map(|point| point.1).fold(0.0, f64::max)
    }

    fn class(&self) -> String {
        let mark = match self.mark {
            Mark::Line => "line",
            Mark::Dashes => "dashes",
            Mark::Dots => "dots",
            Mark::Ticks => "ticks",
            Mark::Specks => "specks",
            Mark::Rings => "rings",
            Mark::Points => "points",
            Mark::Knots => "knots",
        };
        format!("{mark} colour{}", self.colour)
    }

    fn draw(&self, places: &[(f64, f64)]) -> Markup {
        let line = || html! { polyline points={ @for (x, y) in places { (x) "," (y) " " } } {} };
        // Those that all but cover one another are drawn once, which bounds the size of the page.
        let apart = || BTreeSet::from_iter(places.iter().map(|&(x, y)| [x, y].map(|at| (at / 2.0).round() as i32 * 2)));
        let knot = if places.len() > MOST_KNOTS { 1.0 } else { 3.5 };
        html! {
            @match self.mark {
                Mark::Line | Mark::Dashes => (line()),
                Mark::Dots => { @for (x, y) in places { circle cx=(x) cy=(y) r="4.5" {} } },
                Mark::Ticks => path d={ @for (x, y) in places { "M" (x) "," (y) "v-7" } } {},
                Mark::Specks | Mark::Rings => { @for [x, y] in apart() { circle cx=(x) cy=(y) r="2.5" {} } },
                Mark::Points => {
                    @for ((x, y), tip) in places.iter().zip(&self.tips) { circle cx=(x) cy=(y) r="1.5" { title { (clip(tip)) } } }
                },
                Mark::Knots => {
                    (line())
                    @for ((x, y), tip) in places.iter().zip(&self.tips) { circle cx=(x) cy=(y) r=(knot) { title { (tip) } } }
                },
            }
        }
    }
}

/// A series with no points is left out, from the legend too.
fn drawn(series: &[Series]) -> impl Iterator<Item = &Series> {
    series.iter().filter(|series| !series.points.is_empty())
}

/// The chart and its legend, for a page.
pub fn chart(x: &Axis, y: &Axis, series: &[Series]) -> Markup {
    html! {
        figure.chart {
            (drawing(x, y, series))
            figcaption { @for series in drawn(series) { span { i class=(series.class()) {} (clip(&series.name)) } " " } }
        }
    }
}

/// The same as an SVG file, under two lines of heading. The legend is in the top left corner of the plotted area.
pub fn file([title, subtitle]: [&str; 2], x: &Axis, y: &Axis, series: &[Series]) -> String {
    let file = html! {
        svg.chart xmlns="http://www.w3.org/2000/svg" viewBox="0 0 380 280" width="720" font-family="sans-serif" font-size="9" {
            style { (include_str!("page.css")) }
            rect width="380" height="280" style="fill: var(--card)" {}
            text x="10" y="16" font-size="11" font-weight="bold" style="fill: var(--text)" { (clip(title)) }
            text x="10" y="30" style="fill: var(--quiet)" { (clip(subtitle)) }
            svg x="10" y="40" width=(WIDTH) height="235" style="fill: var(--quiet)" { (drawing(x, y, series)) }
            @for (row, series) in drawn(series).enumerate() {
                text class=(series.class()) x="62" y=(78 + 11 * row) fill="currentColor" { "● " (clip(&series.name)) }
            }
        }
    };
    file.into_string() + "\n"
}

fn drawing(x: &Axis, y: &Axis, series: &[Series]) -> Markup {
    let left = LEFT.max(y.widest_label() + 6.0);
    let is_slanted = (x.widest_label() + 4.0) * x.scale.ticks.len() as f64 > RIGHT - left;
    // How far slanted labels reach down, and to the left.
    let reach = if is_slanted { (x.widest_label() * std::f64::consts::FRAC_1_SQRT_2).round() } else { 0.0 };
    let (left, height) = (left.max(reach), BOTTOM + 38.0 + reach);
    let tenths = |place: f64| (10.0 * place).round() / 10.0;
    let across = |value| tenths(left + (RIGHT - left) * x.scale.share(value));
    let up = |value| tenths(BOTTOM - (BOTTOM - TOP) * y.scale.share(value));
    let [x_title, y_title] = [x, y].map(|axis| clip(&axis.title));
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label={ (y_title) " against " (x_title) } {
            text x="0" y="12" { (y_title) }
            text x=((left + RIGHT) / 2.0) y=(height - 4.0) text-anchor="middle" { (x_title) }
            @for (tick, label) in &y.scale.ticks {
                line x1=(left) x2=(RIGHT) y1=(up(*tick)) y2=(up(*tick)) {}
                text x=(left - 6.0) y=(up(*tick)) dy="4" text-anchor="end" { (label) }
            }
            @for (tick, label) in &x.scale.ticks {
                @let at = across(*tick);
                line x1=(at) x2=(at) y1=(BOTTOM) y2=(BOTTOM + 4.0) {}
                @if is_slanted {
                    text transform={ "translate(" (at + 3.0) " " (BOTTOM + 13.0) ") rotate(-45)" } text-anchor="end" { (label) }
                } @else {
                    text x=(at) y=(BOTTOM + 17.0) text-anchor="middle" { (label) }
                }
            }
            @for series in drawn(series) {
                @let places = Vec::from_iter(series.points.iter().map(|&(x, y)| (across(x), up(y))));
                g class=(series.class()) { (series.draw(&places)) }
            }
        }
    }
}
