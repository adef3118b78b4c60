//! A comparison as a page: the sides next to each other, and then each side's own views.

use crate::report::StallCycles;
use maud::{Markup, html};

use super::outcome::{Finished, Outcome, Workload};
use super::side::Side;
use super::suite::Suite;
use super::text;
use crate::html::page::{card, clip, remarks, table};
use crate::html::{self, Room, bars, summary, tabs};
use crate::render::diagnosis;

pub fn single(sides: &[Side], workload: &Workload) -> String {
    let body = html! {
        header { h1 { (title(sides)) } }
        (comparison("c", sides, workload, Room::for_each_of(sides.len())))
    };
    html::report_page(&title(sides), body)
}

pub fn suite(sides: &[Side], suite: &Suite) -> String {
    let room = Room::for_each_of(sides.len() * suite.workloads.len());
    let workloads =
        suite.workloads.iter().map(|named| (named.name, comparison(named.name, sides, &named.workload, room)));
    let body = html! {
        header { h1 { (title(sides)) } }
        (card("The suite", html! { (table(&text::suite_rows(sides, suite), 2)) (remarks("note", text::suite_note(suite))) }))
        h2 { "Each workload" }
        (tabs("workload", workloads.collect()))
    };
    html::report_page(&title(sides), body)
}

fn title(sides: &[Side]) -> String {
    let others: Vec<&str> = sides[1..].iter().map(|side| side.label.as_str()).collect();
    clip(&format!("{} against {}", sides[0].label, others.join(", ")))
}

fn comparison(id: &str, sides: &[Side], workload: &Workload, room: Room) -> Markup {
    let finished: Vec<_> = (0..sides.len()).filter(|&side| workload.results[side].finished().is_some()).collect();
    let stalls: Vec<_> = finished.iter().map(|&side| (&sides[side].label[..], stall_cycles(workload, side))).collect();
    let heading = std::iter::once(String::new()).chain(sides.iter().map(|side| side.label.clone())).collect();
    let counters: Vec<_> = std::iter::once(heading).chain(workload.counters.iter().map(text::counter_row)).collect();
    let views = finished.iter().map(|&side| {
        let (Side { label, .. }, sources) = (&sides[side], &workload.code[side].sources);
        (&label[..], html::launches(&format!("{id}-{side}"), workload.reports(side), Some(sources), room))
    });
    html! {
        .columns { @for (side, outcome) in sides.iter().zip(&workload.results) { (column(side, outcome)) } }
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

fn stall_cycles(workload: &Workload, side: usize) -> StallCycles {
    crate::profile::add_stalls(workload.reports(side).iter().filter_map(crate::profile::of).map(|profile| &profile.stall_cycles))
}

fn column(side: &Side, outcome: &Outcome) -> Markup {
    let result = match outcome {
        Outcome::Finished(finished) => result(finished, text::status(outcome)),
        Outcome::CannotLaunch { error } | Outcome::Faulted { error } | Outcome::Idle { error } => html! {
            p.figure.bad { (text::status(outcome)) }
            (remarks("warning", [error.clone()]))
        },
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
