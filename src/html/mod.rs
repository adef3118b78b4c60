//! Reports as one page that needs no network.
//!
//! A page is a function of reports alone, so saved ones will do. [`Sources`] add the text of the code.
//!
//! ```
//! use gpusim::profile::Sources;
//! use gpusim::{Config, RunOptions, Workload, html};
//!
//! # fn main() -> Result<(), gpusim::Error> {
//! let config = Config::load("sm_90")?;
//! let workload = Workload::read("examples/saxpy.ptx", &config)?;
//! let mut options = RunOptions::default();
//! options.profile = true;
//! let run = gpusim::run(&workload, &config, &options)?;
//!
//! let page = html::page(&run.reports, Some(&Sources::of_workload(&workload)));
//! assert!(page.contains("ld.global"));
//! # Ok(())
//! # }
//! ```

// `page`, `chart` and `scale` know nothing of reports. Each of the other modules draws one view of a launch. A saved
// report may hold any numbers, so no view divides by one, indexes with one or loops up to one unchecked.

pub(crate) mod bars;
pub(crate) mod chart;
mod code;
mod lanes;
mod memory;
pub(crate) mod page;
mod plots;
mod program;
mod roofline;
pub(crate) mod scale;
pub(crate) mod summary;

use std::cmp::Reverse;
use std::collections::HashSet;

use maud::{Markup, html};

use self::page::{card, clip};
pub use self::program::program_page;
use crate::demangle;
use crate::profile::{ModuleText, Sources};
use crate::render::{count, counted, duration, resources, setting};
use crate::report::{Profile, Report, Timing};

/// For a whole page, whose size they bound.
const MOST_LAUNCHES: usize = 12;
const MOST_ROWS: usize = 8000;
const MOST_PICTURES: usize = 240;
/// For one launch: more would be slow to show, and hard to choose from.
const ROWS_PER_LAUNCH: usize = 2000;
const PICTURES_PER_LAUNCH: usize = 60;

/// A share of what a page may hold.
#[derive(Clone, Copy)]
pub(crate) struct Room {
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

/// A profiled launch, and what its views need besides.
struct View<'a> {
    /// The start of its elements' ids.
    id: &'a str,
    report: &'a Report,
    timing: &'a Timing,
    profile: &'a Profile,
    module: &'a ModuleText,
}

/// The page of a sequence of launches, which opens at the longest.
///
/// It has the views that the reports have figures for: a profiled report gives all of them, and a functional one only
/// its resources. With no `sources`, lines are known by their numbers, and the compiled instructions stand for the PTX.
pub fn page(reports: &[Report], sources: Option<&Sources>) -> String {
    let subject = match reports {
        [only] => clip(&demangle(&only.kernel)),
        _ => format!("{} launches", count(reports.len() as u64)),
    };
    let config = reports.first().map(|first| format!(" on {}", first.config)).unwrap_or_default();
    report_page(&(subject + &config), launches("l", reports, sources, Room::for_each_of(1)))
}

pub(crate) fn report_page(title: &str, body: Markup) -> String {
    page::document(title, include_str!("report.css"), include_str!("report.js"), body)
}

/// Named panels, of which one shows at a time.
pub(crate) fn tabs(id: &str, panels: Vec<(&str, Markup)>) -> Markup {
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
pub(crate) fn launches(id: &str, all: &[Report], sources: Option<&Sources>, room: Room) -> Markup {
    let mut shown = worth_showing(all, room.share(MOST_LAUNCHES));
    let Some(&longest) = shown.first() else { return html! {} };
    shown.sort_unstable();
    let room = Room::for_each_of(room.parts * shown.len());
    let microseconds = |report: &Report| Some(report.timing.as_ref()?.microseconds);
    let total = all.iter().map(microseconds).sum::<Option<f64>>().filter(|&total| total > 0.0);
    let share = |at: usize| Some(100.0 * microseconds(&all[at])? / total?);
    html! {
        @if all.len() > 1 {
            nav.tabs {
                span.aside { (count(all.len() as u64)) " launches" @if let Some(total) = total { ", " (duration(total)) } }
                @for &at in &shown {
                    @let kernel = clip(&demangle(&all[at].kernel));
                    button data-show={ (id) "-" (at) } aria-pressed=(at == longest) title=(kernel) {
                        small { (at + 1) } span { (kernel) } @if let Some(share) = share(at) { small { (format!("{share:.0}%")) } }
                    }
                }
            }
        }
        @if shown.len() < all.len() {
            p.left-out {
                "Left out: " (count((all.len() - shown.len()) as u64)) " of the launches"
                @if let Some(kept) = shown.iter().map(|&at| share(at)).sum::<Option<f64>>() {
                    ", with " (format!("{:.0}%", (100.0 - kept).max(0.0))) " of the time"
                }
                ". The page has room for " (shown.len()) ", and takes the longest of each kernel first."
            }
        }
        div {
            @for &at in &shown {
                @let id = format!("{id}-{at}");
                article id=(id) hidden[at != longest] { (launch(&id, &all[at], sources, room)) }
            }
        }
    }
}

/// The places of each kernel's longest launch, and then of the others, the longest first.
fn worth_showing(all: &[Report], most: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..all.len()).collect();
    places.sort_by_key(|&at| Reverse(all[at].timing.as_ref().map(|timing| timing.cycles)));
    let mut seen = HashSet::new();
    let (firsts, repeats): (Vec<_>, Vec<_>) = places.into_iter().partition(|&at| seen.insert(&all[at].kernel));
    firsts.into_iter().chain(repeats).take(most).collect()
}

fn launch(id: &str, report: &Report, sources: Option<&Sources>, room: Room) -> Markup {
    let view = report.timing.as_ref().and_then(|timing| {
        Some(View { id, report, timing, profile: timing.profile.as_ref()?, module: Sources::text_of(sources, report) })
    });
    let resources = card("Resources", summary::facts(&resources(report)));
    html! {
        header { h1 { (clip(&demangle(&report.kernel))) } p.aside { (clip(&setting(report))) } }
        (summary::answer(report, view.as_ref()))
        @match (&view, &report.timing) {
            (Some(view), _) => (view.cards(resources, room)),
            (None, Some(timing)) => {
                .columns { (card("Memory", memory::chart(timing))) (card("Busy units", bars::units(timing))) }
                .columns.wide { (card("Traffic", memory::traffic(timing))) (resources) }
            },
            (None, None) => (resources),
        }
    }
}

impl View<'_> {
    fn cards(&self, resources: Markup, room: Room) -> Markup {
        let pictures = lanes::Pictures::new(self, room.share(MOST_PICTURES).min(PICTURES_PER_LAUNCH));
        let listing = code::Listing::new(self, &pictures, room.share(MOST_ROWS).min(ROWS_PER_LAUNCH));
        // A profile that does not describe its chip has no example requests, curves of occupancy or activity either.
        let chip = self.profile.views.chip.as_ref();
        html! {
            .columns {
                (card("Memory", memory::chart(self.timing)))
                (card("Stall reasons", bars::stalls(&[("", self.profile.stall_cycles.clone())])))
                (card("Busy units", bars::units(self.timing)))
            }
            (card("Code", listing.panes()))
            .columns.wide {
                @if let Some(chip) = chip { (card("Lanes and addresses", pictures.chooser(&chip.shared_banks))) }
                .stack { (card("Traffic", memory::traffic(self.timing))) (resources) }
            }
            .columns {
                @if chip.is_some() {
                    (card("Occupancy by block size", plots::occupancy_by_block_size(self)))
                    (card("Occupancy by registers", plots::occupancy_by_registers(self)))
                }
                (card("Live registers", plots::live_registers(self)))
                @if let Some(chip) = chip {
                    (card("Roofline", roofline::chart(self, chip)))
                    @if !self.profile.views.activity.is_empty() {
                        (card("Activity over time", plots::activity(self)))
                        (card("Bandwidth over time", plots::bandwidth(self, chip)))
                    }
                }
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
