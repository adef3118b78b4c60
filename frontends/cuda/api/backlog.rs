//! Work that waits behind a host function.
//!
//! A host function runs on a thread of its own in the process, and may wait for anything, even for the thread that
//! submitted it. So work that must come after one is set aside, and is done when the function reports its end. A call that
//! has to wait for such work is told to come again after that.

use std::collections::{HashSet, VecDeque};

use super::Work;
use super::streams::{LEGACY, Streams};
use crate::cuda::error::{CudaError, Result, require};
use crate::cuda::process::Process;

#[derive(Default)]
pub struct Backlog {
    /// With its stream, in the order in which it was submitted.
    waiting: VecDeque<(u64, Work)>,
    /// The streams whose host functions are running.
    running: HashSet<u64>,
    /// Those, and the streams that have work waiting.
    held: HashSet<u64>,
    /// The events that such work will record.
    unrecorded: HashSet<u64>,
}

impl Streams {
    /// Whether new work in the stream would have to wait.
    pub(super) fn is_held(&self, stream: u64) -> bool {
        let blocks_with =
            |&other: &u64| [stream, other].contains(&LEGACY) && self[stream].is_blocking() && self[other].is_blocking();
        self.backlog.held.contains(&stream) || self.backlog.held.iter().any(blocks_with)
    }

    pub(super) fn will_record(&self, event: u64) -> bool {
        self.backlog.unrecorded.contains(&event)
    }
}

impl Process {
    /// Does the work now if nothing holds it back, and otherwise sets it aside.
    pub(super) fn enqueue(&mut self, stream: u64, work: Work) -> Result {
        if let Work::Sequence(all) = work {
            return all.into_iter().try_for_each(|work| self.enqueue(stream, work));
        }
        let streams = &mut self.card.streams;
        if !streams.is_held(stream) && !matches!(work, Work::Wait(event) if streams.will_record(event)) {
            return self.perform(stream, work);
        }
        streams.backlog.held.insert(stream);
        streams.backlog.unrecorded.extend(if let Work::Record(event) = work { Some(event) } else { None });
        streams.backlog.waiting.push_back((stream, work));
        Ok(())
    }

    pub(super) fn start_host_function(&mut self, stream: u64, function: u64, arguments: [u64; 3]) -> Result {
        self.hand_over_output()?;
        self.card.streams.backlog.running.insert(stream);
        self.card.streams.backlog.held.insert(stream);
        self.channel.start(function, arguments, stream)
    }

    pub fn end_host_function(&mut self, stream: u64) -> Result {
        let Backlog { waiting, mut running, .. } = std::mem::take(&mut self.card.streams.backlog);
        running.remove(&stream);
        self.card.streams.backlog = Backlog { held: running.clone(), running, ..Backlog::default() };
        for (stream, work) in waiting {
            // The call that submitted it has returned, so its error can only come later.
            if let Err(error) = self.enqueue(stream, work) {
                self.card.fault.get_or_insert(error);
            }
        }
        Ok(())
    }

    /// For a call that must wait for every stream.
    pub(super) fn require_no_backlog(&self) -> Result {
        require(self.card.streams.backlog.held.is_empty(), CudaError::NotReady)
    }
}
