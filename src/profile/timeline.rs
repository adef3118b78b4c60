//! `--timeline`: the Chrome trace format, with a process for each SM and a thread for each block slot and warp slot.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::views::{Span, Subject};
use serde_json::json;

use super::sources::Place;
use super::{Profiled, Sources, access_name, stall_name};
use crate::shell::output;

/// With the texts cut as below, this keeps a file under 50 MB.
const MAX_SPANS: usize = 100_000;
const MAX_TEXT_CHARS: usize = 60;
/// Block slots come before warp slots.
const FIRST_WARP_TRACK: u32 = 1000;

pub fn text(launches: &[Profiled], sources: &Sources) -> String {
    let mut trace = Trace { sources, events: Vec::new(), sms: BTreeSet::new(), tracks: BTreeMap::new(), start: 0.0 };
    for launch in launches {
        trace.launch(launch);
    }
    if trace.sms.is_empty() {
        output::message("warning: the timeline is empty, as no block ran on its SMs\n");
    }
    let name = |kind, sm: u32, track: u32, name| json!({"ph": "M", "name": kind, "pid": sm + 1, "tid": track, "args": {"name": name}});
    let processes = trace.sms.iter().map(|&sm| name("process_name", sm, 0, format!("SM {sm}")));
    let threads = trace.tracks.into_iter().map(|((sm, track), text)| name("thread_name", sm, track, text));
    let events: Vec<_> = processes.chain(threads).map(|event| event.to_string()).chain(trace.events).collect();
    format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}

struct Trace<'a> {
    sources: &'a Sources,
    /// As JSON text, which takes far less memory.
    events: Vec<String>,
    sms: BTreeSet<u32>,
    tracks: BTreeMap<(u32, u32), String>,
    /// Of the current launch, in microseconds.
    start: f64,
}

impl Trace<'_> {
    fn launch(&mut self, launch: &Profiled) {
        let timing = launch.timing();
        for timeline in &launch.profile.views.timelines {
            self.sms.insert(timeline.sm);
            for span in &timeline.spans {
                self.span(launch, timeline.sm, span, timing.microseconds / timing.cycles as f64);
            }
            if let Some(cycle) = timeline.cut_at {
                let (sm, kernel) = (timeline.sm, launch.kernel);
                output::message(&format!(
                    "warning: the timeline holds {MAX_SPANS} spans, so that of SM {sm} in {kernel} stops near cycle {cycle}\n"
                ));
            }
        }
        self.start += timing.microseconds;
    }

    fn span(&mut self, launch: &Profiled, sm: u32, Span { cycles, subject }: &Span, cycle_microseconds: f64) {
        // Viewers round to nanoseconds, which must not make a span stick out of the one that holds it.
        let nanoseconds = |cycle: u64| (1000.0 * (self.start + cycle as f64 * cycle_microseconds)).round();
        let (from, to) = (nanoseconds(cycles.start), nanoseconds(cycles.end));
        let instruction = |place: u32| &launch.profile.instructions[place as usize];
        let line = |place: u32| {
            let place = Place::of(instruction(place));
            format!("{:.MAX_TEXT_CHARS$}", format!("{place} {}", self.sources.text(&place).unwrap_or_default()))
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
