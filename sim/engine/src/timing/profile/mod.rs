//! The counters that only a profile keeps, and the profile that is made of them.

mod accesses;
mod activity;
mod pattern;
mod stalls;
mod summary;
mod timeline;
mod variables;

pub use self::accesses::{Accesses, ServedAccess};
pub use self::activity::History;
pub use self::stalls::Stalls;
pub use self::timeline::TimelineRecorder;

/// What the SMs of one host thread count.
#[derive(Default)]
pub struct Details {
    pub stalls: Stalls,
    pub accesses: Accesses,
}

impl Details {
    pub fn add(&mut self, other: &Details) {
        self.stalls.add(&other.stalls);
        self.accesses.add(&other.accesses);
    }
}
