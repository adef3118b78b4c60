//! When things happen. It drives `exec`, and knows nothing of what instructions compute.

mod access_layout;
mod bank_use;
mod constants;
mod copy_engine;
mod exchange;
mod fetch;
mod first_level;
mod gauge;
mod groups;
mod link;
mod load_store;
mod log;
mod network;
mod plan;
mod profile;
mod register_banks;
mod roofline;
mod scheduler;
mod scoreboard;
mod sm;
mod steps;
mod summary;
mod supposing;
mod tally;
mod usage;
mod wait;

pub use self::exchange::{Exchange, Served};
pub use self::gauge::{Demands, Gauge};
pub use self::plan::Plan;
pub use self::profile::History;
pub use self::sm::{BlockStart, MAX_WINDOW_CYCLES, Shared, SmClock};
pub use self::summary::Finished;
pub use self::tally::{Counts, Tally};
pub use self::usage::Usage;

/// The places of block memory and of local memory among DRAM's addresses, far above any buffer.
const POOL_START: u64 = crate::exec::WIDE_END;
const LOCAL_START: u64 = 1 << 52;
