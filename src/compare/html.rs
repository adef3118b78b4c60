//! A comparison as a page: the sides next to each other, and then each side's own views.

use crate::report::StallCycles;
use maud::{Markup, html};

use super::{Comparison, Finished, SideBySide, SideDescription, SideResult, SuiteComparison, suite, text};
use crate::html::page::{card, clip, remarks, table};
use crate::html::{self, Room, bars, summary, tabs};
use crate::profile::{self, Sources};
use crate::render::diagnosis;

impl Comparison {
    /// One page that needs no network. With `sources`, each side's lines have their text.
    pub fn page(&self, sources: Option<&Sources>) -> String {
        let (title, room) = (title(&self.sides), Room::for_each_of(self.sides.len()));
        let body = html! {
            header { h1 { (title) } }
            (comparison("c", &self.sides, &self.workload, sources, room))
        };
        html::report_page(&title, body)
    }
}

impl SuiteComparison {
    /// One page that needs no network, with a tab for each workload.
    pub fn page(&self) -> String {
        let (sides, sources) = (&self.sides, Sources::of_module(&suite::module()));
        let (title, room) = (title(sides), Room::for_each_of(sides.len() * self.workloads.len()));
        let workloads = self
            .workloads
            .iter()
            .map(|named| (&named.name[..], comparison(&named.name, sides, &named.workload, Some(&sources), room)));
        let body = html! {
            header { h1 { (title) } }
            (card("The suite", html! { (table(&text::suite_rows(sides, self), 2)) (remarks("note", text::suite_note(self))) }))
            h2 { "Each workload" }
            (tabs("workload", workloads.collect()))
        };
        html::report_page(&title, body)
    }
}

fn title(sides: &[SideDescription]) -> String {
    let mut labels = sides.iter().map(|side| &side.label[..]);
    clip(&format!("{} against {}", labels.next().unwrap_or_default(), Vec::from_iter(labels).join(", ")))
}

fn comparison(
    id: &str,
    sides: &[SideDescription],
    workload: &SideBySide,
    sources: Option<&Sources>,
    room: Room,
) -> Markup {
    let results = sides.iter().map(|side| &side.label[..]).zip(&workload.results).enumerate();
    let finished = Vec::from_iter(results.filter(|(_, (_, result))| result.finished().is_some()));
    let stalls = Vec::from_iter(finished.iter().map(|&(_, (label, result))| (label, stall_cycles(result))));
    let heading = std::iter::once(String::new()).chain(sides.iter().map(|side| side.label.clone())).collect();
    let counters: Vec<_> = std::iter::once(heading).chain(workload.counters.iter().map(text::counter_row)).collect();
    let views = finished.iter().map(|&(side, (label, result))| {
        (label, html::launches(&format!("{id}-{side}"), result.reports(), sources, room))
    });
    html! {
        .columns { @for (side, result) in sides.iter().zip(&workload.results) { (column(side, result)) } }
        (remarks("note", text::notes(sides, workload)))
        @if !finished.is_empty() {
            .columns.wide {
                (card("Stall reasons", bars::stalls(&stalls)))
                (card("Counters that differ", table(&counters, 1)))
            }
            h2 { "Each side" }
            (tabs(&format!("{id}-side"), views.collect()))
        }
    }
}

fn stall_cycles(result: &SideResult) -> StallCycles {
    profile::add_stalls(result.reports().iter().filter_map(profile::of).map(|profile| &profile.stall_cycles))
}

fn column(side: &SideDescription, outcome: &SideResult) -> Markup {
    let result = match outcome {
        SideResult::Finished(finished) => result(finished, text::status(outcome)),
        SideResult::CannotLaunch { error, .. } | SideResult::Faulted { error, .. } | SideResult::Idle { error, .. } => {
            html! {
                p.figure.bad { (text::status(outcome)) }
                (remarks("warning", [error.clone()]))
            }
        }
    };
    card(&side.label, html! { (result) p.aside { (clip(&text::description(side).join("; "))) } })
}

fn result(finished: &Finished, outputs: &str) -> Markup {
    let speedup = finished.speedup.map(|speedup| match (text::ratio(speedup.time), text::ratio(speedup.cycles)) {
        (time, cycles) if time == cycles => time,
        (time, cycles) => format!("{time} in time, {cycles} in cycles"),
    });
    let longest = finished.reports.iter().max_by_key(|report| report.timing.as_ref().map(|timing| timing.cycles));
    let mut facts = Vec::from_iter(speedup.map(|speedup| ("Speed-up", speedup)));
    facts.push(("Outputs", outputs.into()));
    facts.extend(longest.into_iter().flat_map(diagnosis));
    html! {
        (summary::time(finished.cycles, finished.microseconds))
        (summary::facts(&facts))
        (remarks("warning", finished.differences.iter().cloned()))
    }
}
