//! The memory hierarchy, from the load-store unit down to DRAM.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoadStore {
    pub coalescing: Coalescing,
    /// The least that an instruction holds the unit.
    pub instruction_cycles: f64,
    /// The same for global and local accesses.
    pub cached_instruction_cycles: Option<f64>,
    /// The same for shuffles.
    pub shuffle_cycles: Option<f64>,
    /// The time per cache line or, with no L1, transaction.
    pub line_cycles: f64,
    /// Warps stall once the unit is this far behind.
    pub queue_cycles: u32,
    /// An SM's most outstanding reads and atomics.
    ///
    /// Each is of at most one line.
    pub requests_in_flight: u32,
    pub scheduler_queue: Option<SchedulerQueue>,
}

/// Each scheduler's way to the unit and the constant cache.
///
/// It is narrower than those are. Without it, schedulers hand their instructions straight to the unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchedulerQueue {
    /// Its capacity.
    ///
    /// Its warps stall while this many have not been taken. It is at most 32.
    pub instructions: u32,
    /// The least that an instruction holds it.
    ///
    /// An instruction holds it for the longest of this time and the next two.
    pub instruction_cycles: u32,
    /// Its time for each cycle of the unit's.
    pub pass_cycles: u32,
    /// Its time for each stored register.
    pub store_word_cycles: u32,
    /// Until a taken instruction's registers may be rewritten.
    pub read_cycles: u32,
}

/// How a warp's global accesses become transactions.
///
/// Where transactions are sectors, an atomic's sector counts as many times as the most lanes that share one address in
/// it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coalescing {
    /// A half-warp coalesces only if lane k addresses word k of an aligned segment (sm_10).
    ///
    /// This is the rule of compute capability 1.0 and 1.1, for words of 4, 8 or 16 bytes. The half-warp then moves 64,
    /// 128 or 2 × 128 bytes. Otherwise each active lane moves 32.
    ///
    /// Where lane t loads 4 bytes at 4t, a warp moves 2 × 64 bytes. At 4t + 4, at 0 or at 128t it moves 32 × 32.
    StrictHalfWarp,
    /// One transaction per segment of a half-warp, halved while one half is unused (sm_13).
    ///
    /// This is the rule of 1.2 and 1.3. A segment is 32 bytes for 1-byte words, 64 for 2-byte words, or else 128, and
    /// shrinks to no less than 32.
    ///
    /// Where lane t loads 4 bytes at 4t, 4t + 4, 0 and 128t, a warp moves 2 × 64, 128 + 64 + 32, 2 × 32 and 32 × 32
    /// bytes.
    ShrinkingSegments,
    /// One per 128-byte line through L1, or 32-byte sector past it (sm_20, sm_35).
    ///
    /// This is the rule of 2.x and 3.x. It goes by warp for words of up to 4 bytes, by half-warp for 8 and by
    /// quarter-warp for 16.
    ///
    /// Where lane t loads 4 bytes at 4t, 4t + 4, 0 and 128t, a warp moves 1, 2, 1 and 32 lines.
    CacheLines,
    /// One per 32-byte sector (sm_52 and later).
    ///
    /// This is the rule from 5.0 on, and goes by whole warp.
    ///
    /// Where lane t loads 4 bytes at 4t, 4t + 4, 0 and 128t, a warp moves 4, 5, 1 and 32 sectors.
    Sectors,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedMemory {
    /// The sizes per SM that a launch may choose, ascending.
    ///
    /// A launch's wish rounds up to one that holds a block. L1 gets the rest of its array.
    pub carveouts_bytes: Vec<u32>,
    /// What a launch gets unless it asks.
    pub default_carveout: DefaultCarveout,
    /// The least that `SmallestThatFits` picks.
    #[serde(default)]
    pub min_default_carveout_bytes: u32,
    /// A block's most static and dynamic memory.
    pub max_per_block_bytes: u32,
    /// The most that a kernel may declare.
    ///
    /// That is with a fixed size, where it is less. As in ptxas, it does not hold for a target such as `sm_90a`; nor
    /// for data that is placed there, or under `shared_as_cache`.
    pub max_static_bytes: Option<u32>,
    /// A block's share rounds up to this.
    pub allocation_unit_bytes: u32,
    /// Added to every block's share.
    pub reserved_per_block_bytes: u32,
    /// Kernel parameters are added too.
    pub holds_parameters: bool,
    /// A power of two, up to 64.
    ///
    /// Each is 4 bytes wide, or 8 under the `WideBanks` rules.
    pub banks: u32,
    pub bank_rule: BankRule,
    /// With no conflict.
    pub latency_cycles: u32,
    /// One pass over the banks.
    pub pass_cycles: f64,
    /// The same for an atomic.
    ///
    /// It is paid for each pass that the atomic would take as a store of distinct words.
    pub atomic_pass_cycles: f64,
    /// By how much the latency of an emulated atomic's compare-and-swap varies, either way.
    ///
    /// With none, warps that retry can fall into step and stay there, which a chip's small delays do not allow.
    #[serde(default)]
    pub swap_jitter_cycles: u32,
    /// Each extra pass takes an issue slot.
    ///
    /// It is the instruction issued again, so its scheduler issues nothing else meanwhile.
    #[serde(default)]
    pub replays: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DefaultCarveout {
    /// The last of `carveouts_bytes`.
    Largest,
    /// The smallest that holds as many blocks as the largest would.
    SmallestThatFits,
}

/// How many passes an access takes.
///
/// Under every rule, the lanes of an atomic that share an address take a pass each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BankRule {
    /// Each pass of a half-warp broadcasts one word (sm_10, sm_13).
    ///
    /// This is the rule of compute capability 1.x. A load broadcasts the word of the lowest waiting lane, and serves
    /// one lane from every other bank. A wide access is several 4-byte ones.
    ///
    /// With 16 banks, a warp's loads of `float[t]`, `char[t]`, `float[32 * t]`, `float4[t]` and `float4[0]` take 2, 8,
    /// 32, 32 and 8 passes.
    SingleBroadcast,
    /// As many as the most distinct words in one bank (sm_20).
    ///
    /// This is the rule of 2.x. It goes by warp, or by half-warp for 8-byte words and quarter-warp for 16, and a
    /// quarter-warp takes one pass more.
    ///
    /// With 32 banks, a warp's loads of `float[t]`, `char[t]`, `float[32 * t]`, `float4[t]` and `float4[0]` take 1, 1,
    /// 32, 8 and 8 passes.
    Multicast,
    /// The same for rows of 8 bytes a bank (sm_35).
    ///
    /// This is the rule of 3.x, and goes by warp. Consecutive 4-byte words lie in consecutive banks, and a row is 8
    /// bytes of every bank. It takes as many passes as the most distinct rows in one bank.
    WideBanks,
    /// Its mode for 8-byte words.
    ///
    /// Consecutive 8-byte words then lie in consecutive banks.
    WideBanksOfEightBytes,
    /// As `Multicast`, but wide loads of pairwise equal addresses take half (sm_52 and later).
    ///
    /// This is the rule from 5.0 on, and has no extra pass. A wide load serves twice the lanes at a time if every lane
    /// t has the address of lane t xor 1, or every lane that of t xor 2.
    ///
    /// With 32 banks, a warp's loads of `float[t]`, `char[t]`, `float[32 * t]`, `float4[t]` and `float4[0]` take 1, 1,
    /// 32, 4 and 2 passes.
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
    /// The shape of each SM's cache.
    pub bytes: u32,
    /// The shape of each SM's cache.
    pub line_bytes: u32,
    /// The shape of each SM's cache.
    pub ways: u32,
    /// On a hit.
    pub latency_cycles: u32,
    /// On a miss.
    pub miss_latency_cycles: u32,
    /// Between a warp's distinct addresses.
    ///
    /// They are served one at a time.
    pub address_cycles: f64,
    /// Special registers are read here too.
    ///
    /// They take a turn here, and not on their operation's pipe.
    #[serde(default)]
    pub serves_special_registers: bool,
    pub cold_miss: Option<ColdMiss>,
}

/// An SM's first read of each piece.
///
/// That comes from beyond the constant caches. Without this, the first miss costs no more than later ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColdMiss {
    /// Its size and time.
    pub piece_bytes: u32,
    /// Its size and time.
    pub latency_cycles: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextureUnit {
    /// A cache of its own, in place of L1.
    ///
    /// It is filled 32 bytes at a time.
    pub cache_bytes: Option<u32>,
    /// On a hit.
    pub latency_cycles: u32,
    /// How long a warp's fetch holds the unit.
    pub fetch_cycles: f64,
}

/// Which line a cache gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Replacement {
    /// The one unused for longest.
    LeastRecentlyUsed,
    /// Any, by a seed, so that runs repeat.
    Random,
}

/// Each SM's cache, in 128-byte lines of four sectors.
///
/// The coalescing rule decides whether a miss fills a line or a sector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L1 {
    /// The array that L1 and shared memory divide.
    ///
    /// L1 gets what the carve-out leaves, so it is more than the largest carve-out.
    pub bytes_with_shared: u32,
    /// Lines per set.
    pub ways: u32,
    /// Its policy.
    pub replacement: Replacement,
    /// On a hit.
    pub latency_cycles: u32,
    /// Global loads with no hint are cached.
    pub caches_global_loads: bool,
    /// What a store does.
    pub global_stores: StorePolicy,
    /// What a store does.
    pub local_stores: StorePolicy,
    /// The lines that are looked up at once.
    ///
    /// Tags are in this many banks, each of which looks up a line at a time while data, which is banked as shared
    /// memory is, moves for other accesses. With `None`, an access's lines are served one after another.
    pub tag_banks: Option<u32>,
    /// The load-store unit's time to write each reply.
    #[serde(default)]
    pub fill_cycles: f64,
    /// Fences and acquires beyond the block drop clean lines.
    #[serde(default)]
    pub flushed_by_acquire: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StorePolicy {
    /// It goes to L2, and drops the line.
    Invalidate,
    /// It goes to L2, and L1 keeps the sectors that it fills.
    WriteThrough,
    /// It stays in L1 until its line is replaced.
    WriteBack,
}

/// Each SM's links to and from the memory side.
///
/// SMs are simulated apart for one round trip at a time, so a longer one simulates faster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interconnect {
    /// One way.
    pub latency_cycles: u32,
    /// Their rates.
    pub request_bytes_per_cycle: f64,
    /// Their rates.
    pub reply_bytes_per_cycle: f64,
    /// Sent with every request.
    ///
    /// It goes ahead of any data.
    pub header_bytes: u32,
    /// The same for a store of whole sectors.
    ///
    /// That needs no byte mask.
    pub unmasked_header_bytes: Option<u32>,
    /// The most lines of a waiting store that another may join.
    ///
    /// A store joins the same warp's last one, if that is to the same sectors.
    #[serde(default)]
    pub combined_stores: u32,
    pub clusters: Option<SmGroups>,
    /// Stores stall once the link is this far behind.
    pub queue_cycles: u32,
    /// Added to the round trip of a fence beyond the block.
    #[serde(default)]
    pub fence_cycles: u32,
    /// Between two warps' fences.
    #[serde(default)]
    pub fence_interval_cycles: f64,
}

/// Groups of SMs that share a port.
///
/// They also share a half of L2.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Clusters")]
pub struct SmGroups {
    /// How many there are.
    pub count: u32,
    /// Each is a run of SMs.
    ///
    /// So it gets a run of a grid's first blocks. Otherwise SM n is in group n mod `count`.
    #[serde(default)]
    pub are_consecutive: bool,
    /// The most reads of the same sectors that become one.
    ///
    /// They must be of one group, and in flight at once.
    pub merged_reads: u32,
}

/// An SM reaches L2's far half through the near one.
///
/// The near one keeps a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L2Halves {
    /// Added to such a round trip.
    ///
    /// Half of all misses pay it.
    pub crossing_cycles: u32,
    /// The rate between them, each way.
    pub bytes_per_cycle: f64,
    /// The pieces that they take in turn.
    ///
    /// Without it, those are DRAM's.
    pub interleave_bytes: Option<u32>,
}

/// The chip's write-back cache, in 128-byte lines of four sectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L2 {
    /// The shape of the whole cache, which its slices divide equally.
    pub bytes: u64,
    /// The shape of the whole cache, which its slices divide equally.
    pub slices: u32,
    /// The shape of the whole cache, which its slices divide equally.
    pub ways: u32,
    /// Its policy.
    pub replacement: Replacement,
    /// Inside the slice.
    ///
    /// The interconnect and L1 add theirs.
    pub latency_cycles: u32,
    /// A slice's time to read or write a sector.
    pub sector_cycles: f64,
    /// The same to write part of one.
    pub partial_write_cycles: f64,
    /// Its least time per request.
    #[serde(default)]
    pub request_cycles: f64,
    /// Its time to receive 32 bytes.
    ///
    /// That is of a request from an SM. A store takes it at least twice.
    #[serde(default)]
    pub input_cycles: f64,
    /// The most in lines with partly written sectors.
    ///
    /// Beyond this, the oldest are completed from DRAM and written back.
    pub partly_written_bytes: Option<u64>,
    pub halves: Option<L2Halves>,
    /// A slice's time per sector of an atomic.
    ///
    /// Lanes with the same address go one after another.
    pub atomic_cycles: f64,
    /// Between atomics on floats in one sector.
    ///
    /// It is given where it is more.
    pub float_atomic_cycles: Option<f64>,
    /// The most that wait at a slice.
    ///
    /// Beyond that, their SMs are held back.
    pub requests_in_flight: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dram {
    /// What buffers and local memory must fit in.
    pub capacity_bytes: u64,
    /// They share the bandwidth equally.
    pub partitions: u32,
    /// The pieces that partitions and L2 slices take in turn.
    pub interleave_bytes: u32,
    /// How addresses reach partitions.
    pub mapping: AddressMapping,
    /// The width that device queries give.
    ///
    /// With none, each partition has 64 bits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bus_bits: Option<u32>,
    /// The bus's peak, in 10⁹ bytes a second.
    pub peak_gb_per_s: f64,
    /// The share left after losses that no other field counts.
    pub efficiency: f64,
    /// Bus time that every transaction wastes.
    pub overhead_bytes: u32,
    pub rows: Option<DramRows>,
    pub refresh: Option<DramRefresh>,
    pub write_batch: Option<WriteBatch>,
    /// The least that a read fetches: 32, 64 or 128.
    pub fetch_bytes: u32,
    /// Inside the partition.
    ///
    /// The levels above add theirs.
    pub latency_cycles: u32,
    /// The most that wait at a partition.
    ///
    /// Beyond that, those behind them are held back.
    pub requests_in_flight: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AddressMapping {
    /// Piece n goes to partition n mod the count.
    ///
    /// So some strides camp on one partition.
    Linear,
    /// Strides are spread over the partitions.
    Hashed,
}

/// Each partition keeps some rows open.
///
/// A transaction to any other costs more. Without this, all cost the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DramRows {
    /// A row's size.
    ///
    /// It is counted in one partition's addresses.
    pub bytes: u32,
    /// How many are open.
    ///
    /// That stands for its banks, and the rows that its controller gathers requests for.
    pub open: u32,
    /// The bus time lost on any other.
    pub miss_bytes: u32,
}

/// A read that meets a refresh waits for its end.
///
/// It takes no more of the bus, which other banks use meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DramRefresh {
    /// Its period and length.
    pub interval_nanoseconds: f64,
    /// Its period and length.
    pub nanoseconds: f64,
}

/// A partition gathers writes, and turns its bus once for them.
///
/// Reads wait meanwhile. Without this, each write goes to the bus as it comes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteBatch {
    /// The bus time of a batch.
    ///
    /// That includes the opening of rows.
    pub bytes: u32,
    /// There and back.
    pub turnaround_nanoseconds: f64,
}

/// It times a program's copies, and defaults to PCIe 3.0.
///
/// Nothing within a kernel depends on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostLink {
    /// Paid once by each copy.
    pub latency_microseconds: f64,
    /// To and from page-locked memory.
    pub pinned_gb_per_s: f64,
    /// To and from other memory.
    ///
    /// The driver stages that through a buffer of its own.
    pub pageable_gb_per_s: f64,
}

/// An estimate for sixteen lanes of PCIe 3.0.
impl Default for HostLink {
    fn default() -> Self {
        HostLink { latency_microseconds: 5.0, pinned_gb_per_s: 12.0, pageable_gb_per_s: 6.0 }
    }
}
