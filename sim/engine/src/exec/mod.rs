//! Executes a program, a warp at a time. Nothing here knows about cycles.
//!
//! An SM runs alone for a window. It reads global memory as of the window's start, with its own stores on top;
//! [`commit`] then makes all SMs' stores visible and performs their ordered accesses.

mod access;
mod alloca;
mod arguments;
mod arithmetic;
mod barrier;
mod check;
mod collective;
mod control;
mod convergence;
mod decoder;
mod executions;
mod explain;
mod flow;
mod kernel;
mod lanes;
mod local;
mod modifiers;
mod registers;
mod run;
mod spin;
mod stack;
mod state;
mod step;
mod storage;
mod survey;
mod trace;

pub use self::access::plain::AccessAddresses;
pub use self::arguments::bind_pointer_arguments;
pub use self::check::GlobalStores;
pub use self::executions::Executions;
pub use self::explain::endless;
pub use self::kernel::{DecodedKernel, Grid};
pub use self::lanes::{Lanes, Row, WARP_SIZE, any_bit, each_lane};
pub use self::run::{MAX_UNCOMMITTED, Observer};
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
/// loses a race for a lock. A journal notes what is changed. The error is the first bad `free`.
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
    if ordered.is_empty() {
        return outcome;
    }
    ordered.sort_unstable();
    for (_, _, index, sm) in ordered {
        outcome = outcome.and(cores[sm].complete(index, kernel, storage, journal.as_deref_mut()));
    }
    cores.iter_mut().for_each(|core| core.ordered.clear());
    outcome
}
