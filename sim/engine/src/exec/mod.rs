//! Executes a program, a warp at a time. Nothing here knows about cycles.
//!
//! An SM runs alone for a window. It reads global memory as of the window's start, with its own stores on top;
//! [`commit`] then makes all SMs' stores visible and performs their ordered accesses.

mod access;
mod alloca;
mod arguments;
mod arithmetic;
mod asynchronous;
mod barrier;
mod check;
mod cluster;
mod collective;
mod control;
mod convergence;
mod count_ahead;
mod decoder;
mod executions;
mod explain;
mod explain_waits;
mod flow;
mod kernel;
mod lanes;
mod local;
mod mbarrier;
mod modifiers;
mod registers;
mod requests;
mod run;
mod shortening;
mod spin;
mod stack;
mod state;
mod step;
mod storage;
mod survey;
mod trace;
mod warpgroup;

use self::access::ordered::complete;
pub use self::access::plain::AccessAddresses;
pub use self::arguments::bind_pointer_arguments;
pub use self::check::GlobalStores;
pub use self::cluster::{Membership, Seat, unpacked};
pub use self::executions::{Executions, scaled};
pub use self::explain::endless;
pub use self::kernel::{DecodedKernel, Grid};
pub use self::lanes::{Lanes, Row, WARP_SIZE, each_lane};
pub use self::requests::{Signal, WARPGROUP_WARPS};
pub use self::run::{MAX_UNCOMMITTED, Observer};
pub use self::shortening::{Brevity, Shortened, Shortening};
pub use self::state::{BARRIERS, Context, Core, LaneAccess, Status, StepOutcome, Warp};
pub use self::storage::{
    BUFFER_ALIGN, Heap, HostMemory, Journal, MemoryError, Owner, Request, Storage, TextureObject, WIDE_END,
};
pub use self::survey::Survey;
pub use self::trace::{Capture, Replayed};
use crate::fault::Fault;

/// What one launch may print.
pub const MAX_PRINTED_BYTES: usize = 16 << 20;

/// Ends a window. Ordered accesses go by their times; `turn` rotates the SMs among equal ones, so that none always
/// loses a race for a lock. A journal notes what is changed. Signals that no timing model has taken are delivered. The error is the first fault.
pub fn commit(
    cores: &mut [Core],
    kernel: &DecodedKernel,
    storage: &mut Storage,
    turn: u64,
    mut journal: Option<&mut Journal>,
) -> Result<(), Box<Fault>> {
    if let Some(journal) = &mut journal {
        let places = cores.iter().flat_map(|core| core.pending.places());
        places.for_each(|(allocation, address)| journal.note(allocation, address, storage));
    }
    let mut ordered = Vec::new();
    let count = cores.len();
    for (sm, core) in cores.iter_mut().enumerate() {
        core.pending.commit(storage);
        let rank = || (sm + turn as usize) % count;
        ordered.extend(core.ordered.iter().enumerate().map(|(index, access)| (access.time, rank(), index, sm)));
    }
    let mut outcome = Ok(());
    if !ordered.is_empty() {
        ordered.sort_unstable();
        let mut queues: Vec<_> = cores.iter_mut().map(|core| std::mem::take(&mut core.ordered)).collect();
        for (_, _, index, sm) in ordered {
            outcome = outcome.and(complete(cores, sm, &queues[sm][index], kernel, storage, journal.as_deref_mut()));
        }
        for (core, mut queue) in cores.iter_mut().zip(queues.drain(..)) {
            queue.clear();
            core.ordered = queue;
        }
    }
    for sm in 0..count {
        for signal in std::mem::take(&mut cores[sm].outbox) {
            outcome = outcome.and(cores[usize::from(signal.to.sm)].deliver(signal, kernel));
        }
    }
    outcome
}
