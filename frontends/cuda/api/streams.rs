//! Streams, and the simulated clock that events read.
//!
//! Work runs one piece at a time, so there is one clock. Each stream also keeps the time until which its own order would
//! have held its next work back. Where that is earlier than the clock, a card could have overlapped the work.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::Work;
use super::backlog::Backlog;
use super::capture::Capture;
use super::events::Event;
use crate::cuda::error::CudaError::{InvalidResourceHandle, NotReady};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::fields::{Fields, Scalar};
use crate::cuda::process::{FIRST_HANDLE, Process};

pub const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;
const NON_BLOCKING: u32 = 1;
const HIGHEST_PRIORITY: i32 = -5;
const PRIORITY_ATTRIBUTE: u32 = 8;
const ATTRIBUTE_BYTES: u64 = 64;

#[derive(Default)]
pub struct Streams {
    /// By handle. A thread's own stream has the thread's number, above the legacy stream's handle.
    all: HashMap<u64, Stream>,
    made: u64,
    pub(super) events: HashMap<u64, Event>,
    /// In microseconds.
    pub(super) now: f64,
    /// Until when the host has waited, the legacy stream has worked, and the streams that block with it have.
    host_waited: f64,
    legacy_end: f64,
    blocking_end: f64,
    pub(super) backlog: Backlog,
    /// What kernels have printed since the host last waited.
    pub(super) printed: String,
}

#[derive(Default)]
pub struct Stream {
    /// What reports call it.
    pub number: u64,
    pub flags: u32,
    pub priority: i32,
    pub(super) ready: f64,
    pub(super) capture: Option<Capture>,
    /// Hints that change nothing here, by their numbers.
    attributes: HashMap<u32, Vec<u8>>,
}

impl Index<u64> for Streams {
    type Output = Stream;

    fn index(&self, stream: u64) -> &Stream {
        &self.all[&stream]
    }
}

impl IndexMut<u64> for Streams {
    fn index_mut(&mut self, stream: u64) -> &mut Stream {
        self.all.entry(stream).or_default()
    }
}

impl Stream {
    pub(super) fn is_blocking(&self) -> bool {
        self.flags & NON_BLOCKING == 0
    }
}

impl Streams {
    fn add(&mut self, handle: u64, flags: u32, priority: i32) {
        self.made += u64::from(handle != LEGACY);
        let number = if handle == LEGACY { 0 } else { self.made };
        self.all.insert(handle, Stream { number, flags, priority, ..Stream::default() });
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.all.values_mut()
    }

    /// The earliest time at which a stream's order lets its next work start.
    pub(super) fn earliest(&self, stream: u64) -> f64 {
        let implied = match stream {
            LEGACY => self.blocking_end,
            _ if self[stream].is_blocking() => self.legacy_end,
            _ => 0.0,
        };
        self[stream].ready.max(implied).max(self.host_waited)
    }

    /// Counts a piece of work, and returns whether it could have started earlier.
    pub(super) fn advance(&mut self, stream: u64, microseconds: f64) -> bool {
        let could_overlap = microseconds > 0.0 && self.earliest(stream) < self.now;
        self.now += microseconds;
        self[stream].ready = self.now;
        self.legacy_end = if stream == LEGACY { self.now } else { self.legacy_end };
        self.blocking_end = if self[stream].is_blocking() { self.now } else { self.blocking_end };
        could_overlap
    }

    pub(super) fn host_has_waited_until(&mut self, microseconds: f64) {
        self.host_waited = self.host_waited.max(microseconds);
    }
}

impl Process {
    /// The stream that a handle stands for.
    pub fn stream(&mut self, handle: u64) -> Result<u64> {
        let implicit = match handle {
            0 if self.call.has_per_thread_stream => PER_THREAD + self.call.thread,
            0 | LEGACY => LEGACY,
            PER_THREAD => PER_THREAD + self.call.thread,
            _ => return require(self.card.streams.all.contains_key(&handle), InvalidResourceHandle).map(|()| handle),
        };
        if !self.card.streams.all.contains_key(&implicit) {
            self.card.streams.add(implicit, 0, 0);
        }
        Ok(implicit)
    }

    pub fn create_stream(&mut self, pointer: u64, flags: u32, priority: i32) -> Result {
        valid(flags <= NON_BLOCKING)?;
        self.give_handle(pointer)
            .map(|stream| self.card.streams.add(stream, flags, priority.clamp(HIGHEST_PRIORITY, 0)))
    }

    pub fn destroy_stream(&mut self, handle: u64) -> Result {
        require(handle >= FIRST_HANDLE && self.card.streams.all.contains_key(&handle), InvalidResourceHandle)?;
        self.abandon_capture(handle);
        let streams = &mut self.card.streams;
        // Its waiting work must still run.
        if !streams.is_held(handle) {
            streams.all.remove(&handle);
        }
        Ok(())
    }

    /// Writes one fact about a stream.
    pub fn give_of_stream<T: Scalar>(&mut self, handle: u64, pointer: u64, fact: impl Fn(&Stream) -> T) -> Result {
        let stream = self.stream(handle)?;
        self.give(pointer, fact(&self.card.streams[stream]))
    }

    pub fn priority_range(&mut self, least: u64, greatest: u64) -> Result {
        self.offer(least, 0)?;
        self.offer(greatest, HIGHEST_PRIORITY)
    }

    /// It serves queries too, as all work has run by the time that anyone asks, unless a host function holds it back.
    pub fn synchronise_stream(&mut self, handle: u64) -> Result {
        let stream = self.stream(handle)?;
        self.check_legacy_use(stream)?;
        self.check_is_not_captured(stream)?;
        require(!self.card.streams.is_held(stream), NotReady)?;
        self.wait_until(self.card.streams.earliest(stream))
    }

    pub fn add_host_function(&mut self, stream: u64, function: u64, data: u64) -> Result {
        valid(function != 0)?;
        self.submit(stream, Work::Host(function, data))
    }

    /// Unlike a host function, a callback is told its stream and status, and cannot be captured.
    pub fn add_callback(&mut self, handle: u64, function: u64, data: u64, flags: u32) -> Result {
        valid(flags == 0 && function != 0)?;
        let stream = self.stream(handle)?;
        self.check_is_not_captured(stream)?;
        self.submit(handle, Work::Callback(function, handle, data))
    }

    pub fn set_stream_attribute(&mut self, handle: u64, attribute: u32, pointer: u64) -> Result {
        let (stream, value) = (self.stream(handle)?, self.read_fields(pointer, ATTRIBUTE_BYTES)?);
        match attribute {
            PRIORITY_ATTRIBUTE => self.card.streams[stream].priority = value.get::<i32>(0).clamp(HIGHEST_PRIORITY, 0),
            _ => drop(self.card.streams[stream].attributes.insert(attribute, value.0)),
        }
        Ok(())
    }

    pub fn stream_attribute(&mut self, handle: u64, attribute: u32, pointer: u64) -> Result {
        let stream = self.stream(handle)?;
        let (stream, unset) = (&self.card.streams[stream], Fields::zeroed(ATTRIBUTE_BYTES as usize));
        let unset = if attribute == PRIORITY_ATTRIBUTE { unset.with(0, [stream.priority]) } else { unset };
        self.channel.write(pointer, stream.attributes.get(&attribute).unwrap_or(&unset.0))
    }
}
