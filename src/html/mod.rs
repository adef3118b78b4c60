//! `--html`: a report as one page that needs no network.
//!
//! `page`, `chart` and `scale` know nothing of reports. Each of the other modules draws one view of a launch.

pub mod bars;
pub mod chart;
mod code;
mod lanes;
mod memory;
pub mod page;
mod plots;
mod roofline;
pub mod scale;
pub mod summary;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::Config;
use maud::{Markup, html};

use self::page::{card, clip};
use crate::profile::{Profiled, Sources};
use crate::render::{count, counted, duration, resources, setting};

/// For a whole page, whose size they bound.
const MOST_LAUNCHES: usize = 12;
const MOST_ROWS: usize = 8000;
const MOST_PICTURES: usize = 240;
/// For one launch: more would be slow to show, and hard to choose from.
const ROWS_PER_LAUNCH: usize = 2000;
const PICTURES_PER_LAUNCH: usize = 60;

/// A share of what a page may hold.
#[derive(Clone, Copy)]
pub struct Room {
    parts: usize,
}

impl Room {
    pub fn for_each_of(parts: usize) -> Self {
        Room { parts }
    }

    fn share(self, most: usize) -> usize {
        most.div_ceil(self.parts)
    }
}

/// A launch, and what its views need besides.
struct View<'a> {
    /// The start of its elements' ids.
    id: String,
    launch: Profiled<'a>,
    sources: &'a Sources,
    config: &'a Config,
    room: Room,
}

pub fn run_page(all: &[Profiled], sources: &Sources, config: &Config) -> String {
    let subject = match all {
        [only] => clip(only.kernel),
        _ => format!("{} launches", count(all.len() as u64)),
    };
    report_page(&format!("{subject} on {}", config.name()), launches("l", all, sources, config, Room::for_each_of(1)))
}

pub fn report_page(title: &str, body: Markup) -> String {
    page::document(title, include_str!("report.css"), include_str!("report.js"), body)
}

/// Named panels, of which one shows at a time.
pub fn tabs(id: &str, panels: Vec<(&str, Markup)>) -> Markup {
    html! {
        nav.tabs {
            @for (number, (name, _)) in panels.iter().enumerate() {
                button data-show={ (id) "-" (number) } aria-pressed=(number == 0) { (clip(name)) }
            }
        }
        div { @for (number, (_, panel)) in panels.iter().enumerate() { div id={ (id) "-" (number) } hidden[number > 0] { (panel) } } }
    }
}

/// The views of a sequence of launches, which open at the longest.
pub fn launches(id: &str, all: &[Profiled], sources: &Sources, config: &Config, room: Room) -> Markup {
    let mut shown = worth_showing(all, room.share(MOST_LAUNCHES));
    let Some(&longest) = shown.first() else { return html! {} };
    shown.sort_unstable();
    let room = Room::for_each_of(room.parts * shown.len());
    let views: Vec<_> = shown
        .iter()
        .map(|&at| (at, View { id: format!("{id}-{at}"), launch: all[at], sources, config, room }))
        .collect();
    let total: f64 = all.iter().map(|launch| launch.timing().microseconds).sum();
    let share = |view: &View| 100.0 * view.launch.timing().microseconds / total;
    html! {
        @if all.len() > 1 {
            nav.tabs {
                span.aside { (count(all.len() as u64)) " launches, " (duration(total)) }
                @for (at, view) in &views {
                    button data-show=(view.id) aria-pressed=(*at == longest) title=(clip(view.launch.kernel)) {
                        small { (at + 1) } span { (clip(view.launch.kernel)) } small { (format!("{:.0}%", share(view))) }
                    }
                }
            }
        }
        @if shown.len() < all.len() {
            p.left-out {
                "Left out: " (count((all.len() - shown.len()) as u64)) " of the launches, with "
                (format!("{:.0}%", (100.0 - views.iter().map(|(_, view)| share(view)).sum::<f64>()).max(0.0)))
                " of the time. The page has room for " (shown.len()) ", and takes the longest of each kernel first."
            }
        }
        div { @for (at, view) in &views { article id=(view.id) hidden[*at != longest] { (view.all()) } } }
    }
}

/// The places of each kernel's longest launch, and then of the others, the longest first.
fn worth_showing(all: &[Profiled], most: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..all.len()).collect();
    places.sort_by_key(|&at| Reverse(all[at].timing().cycles));
    let mut seen = HashSet::new();
    let (firsts, repeats): (Vec<_>, Vec<_>) = places.into_iter().partition(|&at| seen.insert(all[at].kernel));
    firsts.into_iter().chain(repeats).take(most).collect()
}

impl View<'_> {
    fn all(&self) -> Markup {
        let Profiled { kernel, report, profile } = self.launch;
        let pictures = lanes::Pictures::new(self, self.room.share(MOST_PICTURES).min(PICTURES_PER_LAUNCH));
        let listing = code::Listing::new(self, &pictures, self.room.share(MOST_ROWS).min(ROWS_PER_LAUNCH));
        html! {
            header { h1 { (clip(kernel)) } p.aside { (clip(&setting(report))) } }
            (summary::answer(self))
            .columns {
                (card("Memory", memory::chart(self.launch.timing())))
                (card("Stall reasons", bars::stalls(&[("", profile.stall_cycles.clone())])))
                (card("Busy units", bars::units(self.launch.timing())))
            }
            (card("Code", listing.panes()))
            .columns.wide {
                (card("Lanes and addresses", pictures.chooser()))
                .stack {
                    (card("Traffic", memory::traffic(self.launch.timing())))
                    (card("Resources", summary::facts(&resources(report))))
                }
            }
            .columns {
                (card("Occupancy by block size", plots::occupancy_by_block_size(self)))
                (card("Occupancy by registers", plots::occupancy_by_registers(self)))
                (card("Live registers", plots::live_registers(self)))
                (card("Roofline", roofline::chart(self)))
                (card("Activity over time", plots::activity(self)))
                (card("Bandwidth over time", plots::bandwidth(self)))
            }
        }
    }
}

/// Says what there was no room for, if anything.
fn left_out(all: usize, shown: usize, noun: &str, which: &str) -> Markup {
    html! { @if shown < all { p.left-out { "Left out: " (counted((all - shown) as u64, noun)) " " (which) "." } } }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
