//! The memory hierarchy as time and traffic. It holds no data: only which lines are where, and when.

mod cache;
mod dram;
mod l2;
mod mapping;
mod moved;
mod request;
mod shard;
mod side;
mod sm_group;
mod time;

pub use self::cache::{Cache, Evicted};
pub use self::l2::whole_fetches;
pub use self::mapping::{MAX_SHARDS, scramble};
pub use self::moved::Moved;
pub use self::request::{Reply, Request, RequestKind, Serve, Sharded};
pub use self::shard::{Effort, Help};
pub use self::side::MemorySide;
pub use self::time::{Cycle, Port, Ticks};

pub const LINE_BYTES: u64 = 128;
pub const SECTOR_BYTES: u32 = 32;
const ALL_SECTORS: u8 = 0b1111;

/// The bytes of a line that these sectors cover.
#[inline(always)]
pub const fn bytes_of(sectors: u8) -> u128 {
    let bits = sectors as u128;
    ((bits & 1) | (bits & 2) << 31 | (bits & 4) << 62 | (bits & 8) << 93) * u32::MAX as u128
}

/// The sectors that hold any of these bytes.
#[inline(always)]
pub const fn sectors_of(bytes: u128) -> u8 {
    (bytes as u32 != 0) as u8
        | (((bytes >> 32) as u32 != 0) as u8) << 1
        | (((bytes >> 64) as u32 != 0) as u8) << 2
        | ((bytes >> 96 != 0) as u8) << 3
}
