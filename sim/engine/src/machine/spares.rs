//! What a machine keeps from one launch to the next only because it is slow to make. Results never depend on it.

use std::sync::Arc;

use super::workers::Threads;
use crate::exec::Core;
use crate::timing::{Exchange, SmClock};

#[derive(Default)]
pub struct Spares {
    /// Each has been emptied, and is at the place of its SM.
    pub cores: Vec<Core>,
    pub timed: TimedSpares,
    pub threads: Option<Arc<Threads>>,
}

#[derive(Default)]
pub struct TimedSpares {
    /// By SM, for as many as any launch has used.
    pub clocks: Vec<SmClock>,
    pub exchange: Exchange,
}
