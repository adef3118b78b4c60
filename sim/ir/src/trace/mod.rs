//! A launch as the timing model sees it: its code, and what each warp did. A trace stands in for compiling and executing.
//!
//! These types are stored in users' files, in JSON and postcard: names, and the order of fields and variants, must stay.

mod code;
mod launch;
mod request;
mod step;

use std::fmt::Debug;

pub use self::code::{Acquires, BulkUse, CostClass, Instruction, Origin, Product, Register, Work};
pub use self::launch::{MAX_INSTRUCTIONS, TracedLaunch};
pub use self::request::{ClusterAddress, Condition, MbarrierChange, Request, Rows, Transfer, TransferKind};
pub use self::step::{Access, Addresses, Arrival, Effect, Part, Step, Window};

/// The barriers that a block can name.
pub const BARRIERS: usize = 16;

/// A warp's steps in their order. There is at least one, the first is at instruction 0, and each has been checked.
pub type Steps = Box<dyn Iterator<Item = Step> + Send>;

/// Hears of a warp's steps, and is dropped after the last.
pub type StepSink = Box<dyn FnMut(Step) + Send>;

/// A warp's number is its block's, x first, times the warps in a block, plus its place there.
pub trait StepSource: Sync {
    fn warp(&self, number: u64) -> Steps;
}

/// Warps come in any order, and from several threads.
pub trait Sink: Debug + Send + Sync {
    fn start_launch(&self, launch: TracedLaunch);
    fn warp(&self, number: u64) -> StepSink;
}
