//! The page of a whole program: its launches and copies on a time line, a summary by kernel, and each kernel's profile.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};

use super::page::{self, card, clip};
use super::{MOST_LAUNCHES, Room, launch, left_out, report_page};
use crate::demangle;
use crate::diagnostic::{Severity, Spelling};
use crate::profile::Sources;
use crate::program::{ProgramReport, kernel_rows, remarks};
use crate::render::{count, counted, duration, size};

const MOST_STREAMS: usize = 24;
const MOST_KERNELS: usize = 200;
/// Neighbours that are narrower than one part in so many of the line are drawn as one, which bounds the page's size.
const RESOLUTION: f64 = 800.0;
/// The page has one more, which the cheaper kernels share.
const COLOURS: usize = 6;

/// A stretch of one stream's time.
struct Span {
    start: f64,
    end: f64,
    label: String,
    /// The place of its kernel among the summaries; `None` for a copy.
    kernel: Option<usize>,
    /// How many launches and copies it stands for.
    merged: u64,
}

/// The page of a whole program, which opens at its costliest kernel. The time line needs a report that lists its
/// launches.
pub fn program_page(program: &ProgramReport, sources: Option<&Sources>, spelling: Spelling) -> String {
    let (command, shown) = (program.command.join(" "), &program.kernels[..program.kernels.len().min(MOST_LAUNCHES)]);
    let of_severity = |wanted: bool| {
        let found = program.diagnostics.iter().filter(move |found| (found.severity == Severity::Note) == wanted);
        found.map(move |found| found.spelled(spelling))
    };
    let unsupported = program.unsupported_calls.iter().map(|name| format!("{name} is not supported"));
    let mut rows = kernel_rows(program);
    rows.truncate(MOST_KERNELS + 1);
    let body = html! {
        header {
            h1 { (clip(&command)) }
            p.aside { "on " (clip(&program.config)) " (" (clip(&program.board)) "); it " (program.exit) }
        }
        (page::remarks("warning", of_severity(false).chain(unsupported)))
        (page::remarks("note", of_severity(true).chain(remarks(program))))
        (card("Time line", time_line(program)))
        (card("Kernels", html! { (page::table(&rows, 1)) (left_out(program.kernels.len(), rows.len() - 1, "kernel", "that took less time")) }))
        @if !program.advice.is_empty() { (card("Advice", html! { pre.advice { (program.advice_text(spelling)) } })) }
        nav.tabs {
            span.aside { "The longest launch of" }
            @for (place, kernel) in shown.iter().enumerate() {
                @let name = clip(&demangle(&kernel.kernel));
                button data-show={ "k-" (place) } aria-pressed=(place == 0) title=(name) {
                    small class={ "colour" (place.min(COLOURS)) } { "■" } span { (name) }
                }
            }
        }
        (left_out(program.kernels.len(), shown.len(), "profile", "of kernels that took less time"))
        div {
            @for (place, kernel) in shown.iter().enumerate() {
                @let id = format!("k-{place}");
                article id=(id) hidden[place > 0] { (launch(&id, &kernel.longest, sources, Room::for_each_of(shown.len()))) }
            }
        }
    };
    report_page(&format!("{command} on {}", program.config), body)
}

fn time_line(program: &ProgramReport) -> Markup {
    let (streams, total) = spans_by_stream(program);
    if total <= 0.0 {
        return html! { p.aside { "Nothing was timed." } };
    }
    let percent = |time: f64| format!("{:.3}%", (100.0 * time / total).clamp(0.0, 100.0));
    html! {
        table.timeline {
            @for (&stream, spans) in streams.iter().take(MOST_STREAMS) {
                tr {
                    th { @if stream == 0 { "Default stream" } @else { "Stream " (stream) } }
                    td { div { @for span in spans {
                        @let class = span.kernel.map_or("copy".into(), |place| format!("colour{}", place.min(COLOURS)));
                        @let more = if span.merged > 1 { format!(" and {} more", count(span.merged - 1)) } else { String::new() };
                        i class=(class) style={ "left:" (percent(span.start)) ";width:" (percent(span.end - span.start)) }
                            title={ (clip(&span.label)) (more) ": " (duration(span.end - span.start)) ", from " (duration(span.start)) } {}
                    } } }
                }
            }
            tr { th {} td.axis { span { "0" } span { (duration(total / 2.0)) } span { (duration(total)) } } }
        }
        (left_out(streams.len(), MOST_STREAMS, "stream", "that were made later"))
        p.aside {
            "Simulated time on the card, with the host's own time left out. Kernels have the colours of their tabs below, and the "
            (counted(program.transfers.len() as u64, "transfer")) " are hatched. Point at a bar for its name."
        }
    }
}

/// And the time at which the last of them ends.
fn spans_by_stream(program: &ProgramReport) -> (BTreeMap<u64, Vec<Span>>, f64) {
    let kernels = program.kernels.iter().enumerate();
    let kernels: HashMap<_, _> =
        kernels.map(|(place, kernel)| (&kernel.kernel, (place, demangle(&kernel.kernel)))).collect();
    let launches = program.launches.iter().filter_map(|launch| {
        let ((place, name), start) = (kernels.get(&launch.report.kernel)?, launch.start_microseconds);
        let (end, label) =
            (start + launch.report.timing.as_ref()?.microseconds, format!("launch {}, {name:.100}", launch.launch));
        Some((launch.stream, Span { start, end, label, kernel: Some(*place), merged: 1 }))
    });
    let transfers = program.transfers.iter().map(|record| {
        let (start, label) = (
            record.start_microseconds,
            format!("{}, {}", record.transfer.direction.words(), size(record.transfer.bytes)),
        );
        (record.stream, Span { start, end: start + record.microseconds, label, kernel: None, merged: 1 })
    });
    let mut all: Vec<_> = launches.chain(transfers).collect();
    all.sort_by(|a, b| a.1.start.total_cmp(&b.1.start));
    let total = all.iter().map(|(_, span)| span.end).fold(0.0, f64::max);

    let mut streams = BTreeMap::<u64, Vec<Span>>::new();
    for (stream, span) in all {
        let spans = streams.entry(stream).or_default();
        match spans.last_mut().filter(|last| span.end - last.start < total / RESOLUTION) {
            Some(last) => (last.end, last.merged) = (span.end, last.merged + 1),
            None => spans.push(span),
        }
    }
    (streams, total)
}
