//! Events, which read the simulated clock.

use super::Work;
use super::capture::Capture;
use crate::cuda::error::CudaError::{CapturedEvent, InvalidResourceHandle, NotReady};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::Process;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// In a capture, it makes a record or a wait a node of the graph, and not an edge.
const EXTERNAL: u32 = 1;

#[derive(Clone, Default)]
pub struct Event {
    flags: u32,
    /// The clock when it was last recorded, and the time at which its stream's earlier work had ended.
    recorded: Option<(f64, f64)>,
    /// Where its stream's capture stood, if it was last recorded in one.
    captured: Option<Capture>,
}

impl Process {
    pub(super) fn event(&mut self, event: u64) -> Result<&mut Event> {
        self.card.streams.events.get_mut(&event).ok_or(InvalidResourceHandle)
    }

    pub fn create_event(&mut self, pointer: u64, flags: u32) -> Result {
        valid(flags < 8 && (flags & INTERPROCESS == 0 || flags & DISABLE_TIMING != 0))?;
        self.give_handle(pointer)
            .map(|event| drop(self.card.streams.events.insert(event, Event { flags, ..Event::default() })))
    }

    pub fn destroy_event(&mut self, event: u64) -> Result {
        require(self.card.streams.events.remove(&event).is_some(), InvalidResourceHandle)
    }

    pub fn record_event(&mut self, event: u64, handle: u64, flags: u32) -> Result {
        let stream = self.stream(handle)?;
        let capture = self.card.streams[stream].capture.clone().filter(|_| flags != EXTERNAL);
        let is_captured = capture.is_some();
        self.event(event)?.captured = capture;
        if is_captured { self.check_capture_is_valid(stream) } else { self.submit(handle, Work::Record(event)) }
    }

    pub fn wait_for_event(&mut self, handle: u64, event: u64, flags: u32) -> Result {
        valid(flags <= EXTERNAL)?;
        let (stream, Event { recorded, captured, .. }) = (self.stream(handle)?, self.event(event)?.clone());
        match captured.filter(|capture| flags != EXTERNAL && self.is_under_way(capture)) {
            Some(capture) => self.join_capture(stream, capture),
            None if flags != EXTERNAL && self.card.streams[stream].capture.is_some() => {
                recorded.map_or(Ok(()), |_| self.refuse_outside_dependency(stream))
            }
            None => self.submit(handle, Work::Wait(event)),
        }
    }

    /// A graph may still name an event that has been destroyed.
    pub(super) fn mark_event(&mut self, event: u64, stream: u64) -> Result {
        let streams = &mut self.card.streams;
        let times = (streams.now, streams.earliest(stream));
        streams.events.entry(event).and_modify(|event| event.recorded = Some(times));
        Ok(())
    }

    pub(super) fn follow_event(&mut self, event: u64, stream: u64) -> Result {
        let ended = self.event(event).ok().and_then(|event| event.recorded).map_or(0.0, |(_, ended)| ended);
        let ready = &mut self.card.streams[stream].ready;
        *ready = ready.max(ended);
        Ok(())
    }

    /// It serves queries too.
    pub fn synchronise_event(&mut self, event: u64) -> Result {
        let recorded = self.settled_event(event)?.recorded;
        self.wait_until(recorded.map_or(0.0, |(_, ended)| ended))
    }

    pub fn elapsed_time(&mut self, pointer: u64, start: u64, end: u64) -> Result {
        valid(pointer != 0)?;
        self.card.fault.map_or(Ok(()), |_| self.wait_until(0.0))?;
        let mut time = |event| {
            let event = self.settled_event(event)?;
            event
                .recorded
                .filter(|_| event.flags & DISABLE_TIMING == 0)
                .map(|(time, _)| time)
                .ok_or(InvalidResourceHandle)
        };
        let microseconds = time(end)? - time(start)?;
        self.give(pointer, (microseconds / 1e3) as f32)
    }

    /// One that can be asked about: it is in no capture, and is not still to be recorded.
    fn settled_event(&mut self, event: u64) -> Result<Event> {
        require(!self.card.streams.will_record(event), NotReady)?;
        let event = self.event(event)?.clone();
        match &event.captured {
            Some(capture) if self.is_under_way(capture) => Err(self.invalidate(capture.graph, CapturedEvent)),
            _ => Ok(event),
        }
    }
}
