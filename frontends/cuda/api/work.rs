//! What streams and graphs hold, and doing it.

use std::sync::Arc;

use gpusim::Device;

use super::graph_memory::Reservation;
use super::launches::KernelLaunch;
use super::{Memcpy, Memset};
use crate::cuda::error::{CudaError, Result};
use crate::cuda::process::Process;

/// Work that the host does on the device's memory, in a library's place.
pub type Computation = Arc<dyn Fn(&mut Device) -> std::result::Result<(), gpusim::Error> + Send + Sync>;

#[derive(Clone)]
pub enum Work {
    Launch(KernelLaunch),
    Copy(Memcpy),
    Set(Memset),
    /// A function of the program, and its argument.
    Host(u64, u64),
    /// The same with its stream's handle in between, as it is told that and the stream's status.
    Callback(u64, u64, u64),
    /// With the name of the call, under which it is listed as not timed.
    Computed(&'static str, Computation),
    Record(u64),
    Wait(u64),
    /// A child of a graph, by its handle.
    Graph(u64),
    /// A graph that has been instantiated.
    Sequence(Vec<Work>),
    /// A graph's memory, which has had its address since it was asked for.
    Allocate(Arc<Reservation>),
    Free(u64),
    Nothing,
}

impl Process {
    /// Does the work, or adds it to the graph that the stream is capturing.
    pub fn submit(&mut self, stream: u64, work: Work) -> Result {
        let stream = self.stream(stream)?;
        self.check_legacy_use(stream)?;
        if self.card.streams[stream].capture.is_some() {
            self.capture(stream, work)
        } else {
            self.enqueue(stream, work)
        }
    }

    /// After a fault, a card does nothing more but call its callbacks.
    pub(super) fn perform(&mut self, stream: u64, work: Work) -> Result {
        if self.card.fault.is_some() && !matches!(work, Work::Callback(..)) {
            return Ok(());
        }
        let number = self.card.streams[stream].number;
        let timed =
            |process: &Self, transfer| process.shared.with_profiler(|profiler| profiler.transfer(transfer, number));
        let microseconds = match &work {
            Work::Launch(launch) => self.with_registered_memory(|process| process.perform_launch(launch, number))??,
            Work::Copy(copy) => self.perform_copy(*copy)?.and_then(|transfer| timed(self, transfer)),
            Work::Set(set) => self.perform_set(*set)?.and_then(|transfer| timed(self, transfer)),
            &Work::Host(function, data) => return self.start_host_function(stream, function, [data, 0, 0]),
            &Work::Callback(function, handle, data) => {
                let status = self.card.fault.map_or(0, |error| error as u64);
                return self.start_host_function(stream, function, [handle, status, data]);
            }
            Work::Computed(name, compute) => {
                if let Err(error) = self.with_registered_memory(|process| compute(&mut process.card.device))? {
                    self.say(error.diagnostic().within(format!("in {name}")));
                    self.card.fault = Some(CudaError::IllegalAddress);
                }
                self.shared.with_profiler(|profiler| profiler.untimed_calls(name, 1));
                None
            }
            Work::Record(event) => return self.mark_event(*event, stream),
            Work::Wait(event) => return self.follow_event(*event, stream),
            Work::Free(address) => return self.release(*address, |_| true),
            Work::Allocate(reservation) => {
                self.card.memory.of_graphs.mark(reservation.address, true);
                None
            }
            Work::Sequence(_) | Work::Graph(_) | Work::Nothing => None,
        };
        if microseconds.is_some_and(|microseconds| self.card.streams.advance(stream, microseconds)) {
            self.shared.with_profiler(|profiler| profiler.overlap());
        }
        Ok(())
    }

    /// Prints what kernels have printed.
    pub(super) fn hand_over_output(&mut self) -> Result {
        let printed = std::mem::take(&mut self.card.streams.printed);
        if printed.is_empty() { Ok(()) } else { self.channel.print(&printed) }
    }

    /// The host has waited for the device up to a time, and so learns of any fault.
    pub(super) fn wait_until(&mut self, microseconds: f64) -> Result {
        self.hand_over_output()?;
        self.card.streams.host_has_waited_until(microseconds);
        self.card.sticky_error = self.card.fault;
        self.card.fault.map_or(Ok(()), Err)
    }

    pub fn synchronise(&mut self) -> Result {
        self.require_no_backlog()?;
        self.wait_until(self.card.streams.now)
    }
}
