//! Lines and dots against two axes, as SVG. page.css styles them.

use maud::{Markup, html};

use super::scale::{Scale, short};

/// Near the width of a phone, so that labels keep their size there.
const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 230.0;
/// The edges of the plotted area.
const LEFT: f64 = 42.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = HEIGHT - 38.0;

pub struct Axis {
    pub title: String,
    pub scale: Scale,
}

impl Axis {
    pub fn new(title: impl Into<String>, scale: Scale) -> Self {
        Axis { title: title.into(), scale }
    }
}

#[derive(Clone, Copy)]
pub enum Mark {
    Line,
    Dashes,
    Dots,
    /// Short upright strokes, for events too dense for dots.
    Ticks,
}

pub struct Series {
    name: String,
    mark: Mark,
    /// From 0 to 3.
    colour: usize,
    points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(
        name: impl Into<String>,
        mark: Mark,
        colour: usize,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Series { name: name.into(), mark, colour, points: points.into_iter().collect() }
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
        };
        format!("{mark} colour{}", self.colour)
    }
}

/// A series with no points is left out, from the legend too.
pub fn chart(x: &Axis, y: &Axis, series: &[Series]) -> Markup {
    let tenths = |place: f64| (10.0 * place).round() / 10.0;
    let across = |value| tenths(LEFT + (RIGHT - LEFT) * x.scale.share(value));
    let up = |value| tenths(BOTTOM - (BOTTOM - TOP) * y.scale.share(value));
    let series = || series.iter().filter(|series| !series.points.is_empty());
    html! {
        figure.chart {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ (y.title) " against " (x.title) } {
                text x="0" y="12" { (y.title) }
                text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 4.0) text-anchor="middle" { (x.title) }
                @for &tick in &y.scale.ticks {
                    line x1=(LEFT) x2=(RIGHT) y1=(up(tick)) y2=(up(tick)) {}
                    text x=(LEFT - 6.0) y=(up(tick)) dy="4" text-anchor="end" { (short(tick)) }
                }
                @for &tick in &x.scale.ticks {
                    line x1=(across(tick)) x2=(across(tick)) y1=(BOTTOM) y2=(BOTTOM + 4.0) {}
                    text x=(across(tick)) y=(BOTTOM + 17.0) text-anchor="middle" { (short(tick)) }
                }
                @for series in series() {
                    @let places = series.points.iter().map(|&(x, y)| (across(x), up(y)));
                    g class=(series.class()) {
                        @match series.mark {
                            Mark::Line | Mark::Dashes => polyline points={ @for (x, y) in places { (x) "," (y) " " } } {},
                            Mark::Dots => { @for (x, y) in places { circle cx=(x) cy=(y) r="4.5" {} } },
                            Mark::Ticks => path d={ @for (x, y) in places { "M" (x) "," (y) "v-7" } } {},
                        }
                    }
                }
            }
            figcaption { @for series in series() { span { i class=(series.class()) {} (series.name) } " " } }
        }
    }
}
