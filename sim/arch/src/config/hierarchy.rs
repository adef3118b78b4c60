//! The memory hierarchy, from the load-store unit down to DRAM.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoadStore {
    pub coalescing: Coalescing,
    /// The least time that one instruction holds the unit.
    pub instruction_cycles: f64,
    /// Where it differs: the same for a global or local access.
    pub cached_instruction_cycles: Option<f64>,
    /// For a shuffle, where that differs.
    pub shuffle_cycles: Option<f64>,
    /// The time that it takes over each cache line or, with no L1, each transaction.
    pub line_cycles: f64,
    /// Warps stall once the unit is this far behind.
    pub queue_cycles: u32,
    /// Reads and atomics that one SM may have outstanding, each of at most one line.
    pub requests_in_flight: u32,
    /// `None` where schedulers hand their instructions straight to the unit.
    pub scheduler_queue: Option<SchedulerQueue>,
}

/// Each scheduler's own way to the load-store unit and the constant cache, which is narrower than those are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchedulerQueue {
    /// Its warps stall while this many have not been taken.
    pub instructions: u32,
    /// The least time that one instruction holds it.
    pub instruction_cycles: u32,
    /// The time that it takes for each cycle of the unit's.
    pub pass_cycles: u32,
    /// The time that it takes to send one register of a store.
    pub store_word_cycles: u32,
    /// From when an instruction is taken until its registers may be written again.
    pub read_cycles: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coalescing {
    /// A half-warp coalesces only when lane k addresses word k of an aligned segment.
    StrictHalfWarp,
    /// A half-warp takes one transaction per segment, halved while only one half is used.
    ShrinkingSegments,
    /// Whole 128-byte lines through L1, and 32-byte segments past it.
    CacheLines,
    /// The distinct 32-byte sectors of the whole warp.
    Sectors,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedMemory {
    /// The sizes per SM that a launch may choose, in ascending order. L1 gets the rest of its array.
    pub carveouts_bytes: Vec<u32>,
    pub default_carveout: DefaultCarveout,
    /// Unless a launch asks for less, it gets at least this.
    #[serde(default)]
    pub min_default_carveout_bytes: u32,
    pub max_per_block_bytes: u32,
    /// Where it is less: the most that a kernel may declare with a fixed size.
    pub max_static_bytes: Option<u32>,
    pub allocation_unit_bytes: u32,
    pub reserved_per_block_bytes: u32,
    /// Kernel parameters take shared memory in every block.
    pub holds_parameters: bool,
    /// A power of two, at most 64.
    pub banks: u32,
    pub bank_rule: BankRule,
    /// From issue to use, with no conflict.
    pub latency_cycles: u32,
    pub pass_cycles: f64,
    /// What an atomic costs for each pass that it would take as a store of distinct words.
    pub atomic_pass_cycles: f64,
    /// Each pass that a conflict adds is the instruction issued again, so nothing else issues meanwhile.
    #[serde(default)]
    pub replays: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DefaultCarveout {
    Largest,
    /// The smallest that holds as many blocks as the largest would.
    SmallestThatFits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BankRule {
    /// By half-warp; each pass broadcasts one word, and wide accesses are several 4-byte ones.
    SingleBroadcast,
    /// Any number of words can be broadcast; 16-byte accesses take an extra pass.
    Multicast,
    /// Banks take consecutive 4-byte words, and each gives the two of one row in a pass.
    WideBanks,
    /// The same banks, taking consecutive 8-byte words.
    WideBanksOfEightBytes,
    /// Any number of words can be broadcast, and wide loads of pairwise equal addresses take half the passes.
    PairedMulticast,
}

impl BankRule {
    /// What one bank gives in a pass.
    #[inline]
    pub fn bank_bytes(self) -> u32 {
        if matches!(self, BankRule::WideBanks | BankRule::WideBanksOfEightBytes) { 8 } else { 4 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConstantCache {
    pub bytes: u32,
    pub line_bytes: u32,
    pub ways: u32,
    pub latency_cycles: u32,
    pub miss_latency_cycles: u32,
    /// A warp's distinct addresses are served one at a time, this far apart.
    pub address_cycles: f64,
    /// Reading a special register takes a turn there too, and not on its operation's pipe.
    #[serde(default)]
    pub serves_special_registers: bool,
    /// `None` where the first miss costs no more than later ones.
    pub cold_miss: Option<ColdMiss>,
}

/// The first time that an SM reads a piece of constant memory, it comes from beyond the constant caches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColdMiss {
    pub piece_bytes: u32,
    pub latency_cycles: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextureUnit {
    /// A cache of its own, filled 32 bytes at a time; `None` where fetches go through L1.
    pub cache_bytes: Option<u32>,
    /// From issue to use, on a hit.
    pub latency_cycles: u32,
    /// The time that one warp's fetch holds the unit.
    pub fetch_cycles: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Replacement {
    LeastRecentlyUsed,
    /// Seeded, so that runs repeat.
    Random,
}

/// Lines are 128 bytes. The coalescing rule decides whether a miss fills a line or a sector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L1 {
    /// The array that L1 and shared memory divide; more than the largest carve-out.
    pub bytes_with_shared: u32,
    pub ways: u32,
    pub replacement: Replacement,
    /// From issue to use, on a hit.
    pub latency_cycles: u32,
    /// Whether a global load with no cache hint is cached.
    pub caches_global_loads: bool,
    pub global_stores: StorePolicy,
    pub local_stores: StorePolicy,
    /// Tags are in this many banks, each of which looks up a line at a time while data, which is banked as shared memory
    /// is, moves for other accesses.
    /// With `None`, an access's lines are served one after another.
    pub tag_banks: Option<u32>,
    /// The time that the load-store unit loses to writing each reply into the cache.
    #[serde(default)]
    pub fill_cycles: f64,
    /// A fence or an acquiring access that reaches beyond the block drops every line that is not dirty.
    #[serde(default)]
    pub flushed_by_acquire: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StorePolicy {
    /// The store goes to L2 and drops the line from L1.
    Invalidate,
    /// The store goes to L2, and L1 keeps the sectors that it fills.
    WriteThrough,
    /// The store stays in L1 until its line is replaced.
    WriteBack,
}

/// Each SM's pair of links to the memory side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interconnect {
    /// One way.
    pub latency_cycles: u32,
    pub request_bytes_per_cycle: f64,
    pub reply_bytes_per_cycle: f64,
    /// Sent with every request, ahead of any data.
    pub header_bytes: u32,
    /// Where it differs: the header of a store of whole sectors, which needs no byte mask.
    pub unmasked_header_bytes: Option<u32>,
    /// A store joins the same warp's last one to the same sectors, if that has at most this many lines and still waits.
    #[serde(default)]
    pub combined_stores: u32,
    pub clusters: Option<SmGroups>,
    /// Stores stall once the request link is this far behind.
    pub queue_cycles: u32,
    /// What a fence beyond the block takes on top of a round trip.
    #[serde(default)]
    pub fence_cycles: u32,
    /// An SM sends one warp's fence at a time, this far apart.
    #[serde(default)]
    pub fence_interval_cycles: f64,
}

/// Groups of SMs that share one port of the interconnect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Clusters")]
pub struct SmGroups {
    pub count: u32,
    /// Each is a run of SMs, and so gets a run of a grid's first blocks. Otherwise SM n is in group n mod `count`.
    #[serde(default)]
    pub are_consecutive: bool,
    /// Up to this many reads of the same sectors, in flight at once, are one read of L2.
    pub merged_reads: u32,
}

/// L2 in two halves. An SM reaches the far one through the near one, which keeps a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L2Halves {
    /// Added to a round trip that goes to the far half.
    pub crossing_cycles: u32,
    /// Of the link between the halves, in each direction.
    pub bytes_per_cycle: f64,
    /// Where it differs from DRAM's: the size of the pieces that belong to one half or the other.
    pub interleave_bytes: Option<u32>,
}

/// Lines are 128 bytes, of four sectors; stores are written back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L2 {
    pub bytes: u64,
    pub slices: u32,
    pub ways: u32,
    pub replacement: Replacement,
    /// Inside the slice: the interconnect and L1 add theirs.
    pub latency_cycles: u32,
    /// The time that a slice takes to read or write one sector.
    pub sector_cycles: f64,
    /// The time that it takes over a sector of which a store covers only a part.
    pub partial_write_cycles: f64,
    /// The least time that it takes over a request.
    #[serde(default)]
    pub request_cycles: f64,
    /// The time that a slice takes to receive 32 bytes of a request from an SM. A store takes it at least twice.
    #[serde(default)]
    pub input_cycles: f64,
    /// Beyond this much in lines with partly written sectors, the oldest are completed from DRAM and written back.
    pub partly_written_bytes: Option<u64>,
    pub halves: Option<L2Halves>,
    /// The time that it takes over one sector of an atomic. Lanes with the same address go one after another.
    pub atomic_cycles: f64,
    /// Where it is more: the time from one atomic on floats to the next on the same sector.
    pub float_atomic_cycles: Option<f64>,
    /// Requests that may wait at one slice before their SMs are held back.
    pub requests_in_flight: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dram {
    pub capacity_bytes: u64,
    pub partitions: u32,
    /// Consecutive pieces of this size go to different partitions, and to different L2 slices.
    pub interleave_bytes: u32,
    pub mapping: AddressMapping,
    /// What device queries give as the width of the bus. With none, each partition has 64 bits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bus_bits: Option<u32>,
    pub peak_gb_per_s: f64,
    /// The share of the peak left after refresh and bus turnaround.
    pub efficiency: f64,
    /// Bus time that every transaction wastes, in bytes.
    pub overhead_bytes: u32,
    /// `None` where every transaction costs the same.
    pub rows: Option<DramRows>,
    /// `None` where no read waits for one.
    pub refresh: Option<DramRefresh>,
    /// `None` where each write goes to the bus as it comes.
    pub write_batch: Option<WriteBatch>,
    /// The least that a read fetches: 32, 64 or 128.
    pub fetch_bytes: u32,
    /// Inside the partition: the levels above add theirs.
    pub latency_cycles: u32,
    /// Requests that may wait at one partition before those behind them are held back.
    pub requests_in_flight: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AddressMapping {
    /// Piece n goes to partition n mod the count, so some strides camp on one partition.
    Linear,
    Hashed,
}

/// Each partition keeps some rows open, and a transaction to any other costs more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DramRows {
    /// Of one partition's addresses.
    pub bytes: u32,
    /// Its banks, and the rows that its controller gathers requests for.
    pub open: u32,
    /// The bus time lost, in bytes.
    pub miss_bytes: u32,
}

/// A read that meets its bank's refresh waits for the end of that. Other banks use the bus meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DramRefresh {
    pub interval_nanoseconds: f64,
    pub nanoseconds: f64,
}

/// A partition gathers its writes, and turns its bus round for all of them at once. Reads wait meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteBatch {
    /// Of bus time, the opening of rows included.
    pub bytes: u32,
    /// There and back.
    pub turnaround_nanoseconds: f64,
}

/// The bus between the host and the card, which times a program's copies and nothing within a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostLink {
    /// Paid once by each copy.
    pub latency_microseconds: f64,
    /// To and from page-locked memory.
    pub pinned_gb_per_s: f64,
    /// To and from other memory, which the driver stages through a buffer of its own.
    pub pageable_gb_per_s: f64,
}

/// An estimate for sixteen lanes of PCIe 3.0.
impl Default for HostLink {
    fn default() -> Self {
        HostLink { latency_microseconds: 5.0, pinned_gb_per_s: 12.0, pageable_gb_per_s: 6.0 }
    }
}
