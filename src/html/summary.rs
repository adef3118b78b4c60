//! What a launch's views open with: how long it took, why, and on which lines.

use crate::report::{AccessProfile, CodeOrigin, InstructionProfile, Report};
use maud::{Markup, html};

use super::bars::bar;
use super::page::{clip, remarks};
use super::{View, percent};
use crate::profile::{CodeLine, Line, access_name, cycles_of, lines, reasons};
use crate::render::{Fact, count, diagnosis, duration, sampling, sum, trust};

const MOST_LINES: usize = 4;
/// A line with less of the warps' cycles is no part of the answer, unless it is the costliest.
const NOTABLE_PERCENT: f64 = 1.0;

pub fn time(cycles: u64, microseconds: f64) -> Markup {
    html! { p.figure { (duration(microseconds)) " " small { (count(cycles)) " cycles" } } }
}

pub fn facts(facts: &[Fact]) -> Markup {
    html! { dl { @for (label, text) in facts { dt { (label) } dd { (text) } } } }
}

/// `view` is the report's, if it has a profile.
pub(super) fn answer(report: &Report, view: Option<&View>) -> Markup {
    html! {
        section.card.answer {
            div {
                h3 { "Time" }
                @if let Some(timing) = &report.timing {
                    (time(timing.cycles, timing.microseconds))
                    (facts(&[Vec::from_iter(sampling(report)), diagnosis(report)].concat()))
                    p.aside { "The config is " (trust(report)) "." }
                } @else {
                    p { "The run was functional, so it has no time and no traffic." }
                }
            }
            div {
                h3 { "Costliest lines " small { "by share of the warps' cycles" } }
                @match view {
                    Some(view) => (costliest(view)),
                    None => p.aside { "The report has no profile, which lines, stalls and most charts come from." },
                }
            }
        }
        (remarks("warning", report.warnings.iter().cloned()))
        (remarks("note", report.notes.iter().cloned()))
    }
}

fn costliest(view: &View) -> Markup {
    let (lines, all) = (lines(view.profile), view.profile.warp_cycles);
    let notable = lines.iter().take(MOST_LINES).filter(|line| percent(line.cycles(), all) >= NOTABLE_PERCENT).count();
    let in_spills = percent(spill_cycles(&view.profile.instructions), all);
    html! {
        ol.costliest {
            @if in_spills >= NOTABLE_PERCENT { li { (bar(in_spills)) span.bad { "Spill code, over all lines" } } }
            @for line in lines.iter().take(notable.max(1)) { (costly(view, line)) }
        }
    }
}

fn spill_cycles<'a>(instructions: impl IntoIterator<Item = &'a InstructionProfile>) -> u64 {
    let spills = instructions.into_iter().filter(|found| found.origin == CodeOrigin::Spill);
    sum(spills.map(|found| cycles_of(&found.stall_cycles)))
}

fn costly(view: &View, line: &Line) -> Markup {
    let worst = line.accesses().map(|(_, access)| access).max_by_key(|access| excess(access));
    // Or an addition would seem to wait for memory.
    let in_spills = percent(spill_cycles(line.instructions.iter().copied()), line.cycles());
    html! {
        li {
            (bar(percent(line.cycles(), view.profile.warp_cycles)))
            div {
                button.link data-find=(key(&line.place)) { (clip(&line.place.to_string())) }
                " " code { (clip(&view.module.text(&line.place).unwrap_or_default())) }
                p.aside {
                    (reasons(&line.stall_cycles()))
                    @if in_spills >= NOTABLE_PERCENT { "; " span.bad { (format!("{in_spills:.0}% in spill code")) } }
                }
                @for work in line.work_of_units() { p.aside { (work) } }
                @if let Some(access) = worst.filter(|access| excess(access) > 0) {
                    p.aside.bad { (describe(access)) }
                }
            }
        }
    }
}

/// The same for all elements that stand for one line. Files of one name in two folders are kept apart.
pub(super) fn key(place: &CodeLine) -> String {
    match place {
        CodeLine::Source(source) => {
            format!("{:x}:{}", xxhash_rust::xxh3::xxh3_64(source.file.as_bytes()) as u32, source.line)
        }
        CodeLine::Ptx(line) | CodeLine::Part(line, _) => line.to_string(),
    }
}

/// Transactions beyond the ideal.
pub(super) fn excess(access: &AccessProfile) -> u64 {
    access.cost.traffic.transactions.saturating_sub(access.cost.ideal_transactions)
}

pub(super) fn overhead(access: &AccessProfile) -> String {
    format!("{:.1}x", access.cost.traffic.transactions as f64 / access.cost.ideal_transactions.max(1) as f64)
}

pub(super) fn describe(access: &AccessProfile) -> Markup {
    html! {
        (access_name(access.space, access.kind)) " of " code { (clip(&access.variables.join(", "))) } ": " (access.pattern)
    }
}
