//! Timelines in the Chrome trace format, with a process for each SM and a thread for each block slot and warp slot.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{CodeLine, ModuleText, Sources, access_name, stall_name};
use crate::demangle;
use crate::diagnostic::{Code, Diagnostic};
use crate::render::counted;
use crate::report::views::{Span, Subject};
use crate::report::{Profile, Report};

/// With the default number of spans, this keeps a file under 50 MB.
const MAX_TEXT_CHARS: usize = 60;
/// Block slots come before warp slots.
const FIRST_WARP_TRACK: u32 = 1000;

/// A timeline that Perfetto opens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChromeTrace {
    /// The text of the file.
    pub json: String,
    /// They say where a timeline was cut short, or that it is empty.
    pub warnings: Vec<Diagnostic>,
}

/// The timelines of the SMs in [`RunOptions::timeline_sms`](crate::RunOptions::timeline_sms), with the launches one
/// after another. The spans are not saved with a report, so the reports must come straight from their run.
pub fn timeline(reports: &[Report], sources: Option<&Sources>) -> ChromeTrace {
    let mut trace = Trace::default();
    for report in reports {
        trace.launch(report, Sources::text_of(sources, report));
    }
    if trace.sms.is_empty() {
        trace.warnings.push(Code::OutputLost.warning("the timeline is empty, as no block ran on its SMs"));
    }
    let name = |kind, sm: u32, track: u32, name| json!({"ph": "M", "name": kind, "pid": sm + 1, "tid": track, "args": {"name": name}});
    let processes = trace.sms.iter().map(|&sm| name("process_name", sm, 0, format!("SM {sm}")));
    let threads = trace.tracks.into_iter().map(|((sm, track), text)| name("thread_name", sm, track, text));
    let events: Vec<_> = processes.chain(threads).map(|event| event.to_string()).chain(trace.events).collect();
    let json = format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"));
    ChromeTrace { json, warnings: trace.warnings }
}

#[derive(Default)]
struct Trace {
    /// As JSON text, which takes far less memory.
    events: Vec<String>,
    sms: BTreeSet<u32>,
    tracks: BTreeMap<(u32, u32), String>,
    /// Of the current launch, in microseconds.
    start: f64,
    warnings: Vec<Diagnostic>,
}

struct Launch<'a> {
    kernel: String,
    profile: &'a Profile,
    module: &'a ModuleText,
    cycle_microseconds: f64,
}

impl Trace {
    fn launch(&mut self, report: &Report, module: &ModuleText) {
        let Some((timing, profile)) = report.timing.as_ref().zip(super::of(report)) else { return };
        let cycle_microseconds = timing.microseconds / timing.cycles as f64;
        let launch = Launch { kernel: demangle(&report.kernel), profile, module, cycle_microseconds };
        for timeline in &profile.views.timelines {
            self.sms.insert(timeline.sm);
            for span in &timeline.spans {
                self.span(&launch, timeline.sm, span);
            }
            if let Some(cycle) = timeline.cut_at {
                let (sm, kernel, spans) = (timeline.sm, &launch.kernel, counted(timeline.spans.len() as u64, "span"));
                self.warnings.push(Code::OutputLost.warning(format!(
                    "the timeline is full after {spans}, so that of SM {sm} in {kernel} stops near cycle {cycle}"
                )));
            }
        }
        self.start += timing.microseconds;
    }

    fn span(&mut self, launch: &Launch, sm: u32, Span { cycles, subject, .. }: &Span) {
        // Viewers round to nanoseconds, which must not make a span stick out of the one that holds it.
        let nanoseconds = |cycle: u64| (1000.0 * (self.start + cycle as f64 * launch.cycle_microseconds)).round();
        let (from, to) = (nanoseconds(cycles.start), nanoseconds(cycles.end));
        let instruction = |place: u32| &launch.profile.instructions[place as usize];
        let line = |place: u32| {
            let place = CodeLine::of(instruction(place));
            format!("{:.MAX_TEXT_CHARS$}", format!("{place} {}", launch.module.text(&place).unwrap_or_default()))
        };
        let warp_track = |warp| (FIRST_WARP_TRACK + warp, format!("warp slot {warp}"));
        let (category, (track, track_name), name, mut details) = match *subject {
            Subject::Block { slot, number } => {
                let kernel = format!("{:.MAX_TEXT_CHARS$}", launch.kernel);
                (
                    "block",
                    (slot + 1, format!("block slot {slot}")),
                    format!("block {number}"),
                    json!({"kernel": kernel}),
                )
            }
            Subject::Warp { warp, block } => ("warp", warp_track(warp), format!("warp of block {block}"), json!({})),
            Subject::Stall { warp, instruction, reason } => {
                ("stall", warp_track(warp), stall_name(reason).into(), json!({"line": line(instruction)}))
            }
            Subject::Request { warp, instruction: place, transactions } => {
                let access = &instruction(place).accesses[0];
                let details = json!({"line": line(place), "warp": warp, "transactions": transactions});
                ("request", warp_track(warp), access_name(access.space, access.kind), details)
            }
        };
        details["cycles"] = (cycles.end - cycles.start).into();
        let mut event = json!({"cat": category, "name": name, "pid": sm + 1, "tid": track, "ts": from / 1000.0});
        if category == "request" {
            // A warp's requests overlap, so they are asynchronous spans, which viewers stack. A local id keeps
            // them under their SM, where Perfetto would gather those with a plain `id` in one global track.
            event["id2"] = json!({"local": format!("{:#x}", self.events.len())});
            let mut end = event.clone();
            (event["ph"], event["args"], end["ph"], end["ts"]) =
                ("b".into(), details, "e".into(), (to / 1000.0).into());
            self.events.extend([event.to_string(), end.to_string()]);
        } else {
            (event["ph"], event["args"], event["dur"]) = ("X".into(), details, ((to - from) / 1000.0).into());
            self.events.push(event.to_string());
        }
        self.tracks.insert((sm, track), track_name);
    }
}
