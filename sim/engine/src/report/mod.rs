//! What a launch did. The field names are the JSON names. What was not modelled is absent, never 0.
//!
//! # In Nsight Compute
//!
//! `docs/report.md` gives the main fields' metrics, and these are the others. They are named as for an H100; put
//! `local` for `global`, and `st` or `atom` for `ld`, as needed.
//!
//! - `microseconds`: `gpu__time_duration.sum`
//! - `clock_mhz`: `gpc__cycles_elapsed.avg.per_second`
//! - `mean_active_lanes`: `smsp__thread_inst_executed_per_inst_executed.ratio`
//! - `registers.per_thread`: `launch__registers_per_thread`
//! - `occupancy.percent`: `sm__maximum_warps_per_active_cycle_pct`
//! - `occupancy.limiter`: the least of the `launch__occupancy_limit_*`
//! - `occupancy.shared_bytes_per_block`: `launch__shared_mem_per_block_allocated`
//! - `occupancy.carveout_bytes`: `launch__shared_mem_config_size`
//! - `occupancy.waves`: `launch__waves_per_multiprocessor`
//! - `bytes_used` over `bytes_moved`: `smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct`
//! - `shared.load.requests`: `smsp__inst_executed_op_shared_ld_pred_on_any.sum`. A report counts what `cp.async` writes
//!   among the shared stores, and Nsight Compute does not.
//! - `local.spills`: `derived__local_spilling_requests`
//! - `constant`, `constant_cache`: `idc__requests.sum`, `idc__request_hit_rate.pct`
//! - `texture`: `l1tex__t_requests_pipe_tex_mem_texture.sum`
//! - `l2.write_bytes`, `.atomic_bytes`: 32 × `lts__t_sectors_srcunit_tex_op_write.sum`, and `_op_atom` with `_op_red`
//! - `l2.hit_percent`: `lts__t_sector_op_read_hit_rate.pct`
//! - `dram.write_bytes`, `.gb_per_s`: `dram__bytes_write.sum`, `dram__bytes.sum.per_second`
//! - `dram.percent_of_peak`: `gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed`
//!
//! The units of `utilization_percent`:
//!
//! - `issue`: `sm__issue_active`
//! - the pipes: `sm__inst_executed_pipe_fma`, `_alu`, `_fp64`, `_xu` and `_tensor`
//! - `shared_memory`, `load_store`: `l1tex__data_pipe_lsu_wavefronts_mem_shared` and `_mem_lgds`
//! - `constant_cache`, `texture_unit`: `idc__request_cycles_active`, `sm__inst_executed_pipe_tex`
//! - `interconnect`: `l1tex__m_l1tex2xbar_req_cycles_active`
//! - `l2`, `atomics`: `lts__throughput`, `lts__d_atomic_input_cycles_active`
//! - `l2_bridge`: `lts__ltcfabric2lts_cycles_active`
//! - `dram`: `gpu__dram_throughput`
//!
//! A profile's fields:
//!
//! - `warp_cycles`: `sm__warps_active.sum`
//! - `executions`, `active_lanes`: `inst_executed`, `thread_inst_executed_true`
//! - `ideal_transactions`: `memory_l2_theoretical_sectors_global_ideal`, `memory_l1_wavefronts_shared_ideal`

// The gpusim crate exports this module, and its lint does not reach here.
#![warn(missing_docs)]

mod profile;
mod provenance;
pub mod views;

use std::collections::BTreeMap;

use gpusim_ir::diagnostic::{Diagnostic, Severity, Spelling};
use serde::{Deserialize, Serialize};

pub use gpusim_arch::{CheckedAgainst, Limiter, Occupancy, Registers};
pub use gpusim_compiler::{Backend, CompiledBy};
pub use gpusim_ir::SourcePlace;

pub use self::profile::*;
pub use self::provenance::*;

/// The version of the JSON format. Fields may be added without a change of it.
pub const REPORT_VERSION: u32 = 1;

/// What one launch did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON format.
    pub version: u32,
    /// The kernel's PTX name.
    pub kernel: String,
    /// The config's name.
    pub config: String,
    /// The card that the config describes.
    pub board: String,
    /// What the config's predictions have been compared with.
    pub checked_against: CheckedAgainst,
    /// The mean error in cycles that was measured for this config and compiler. Absent where none was, and with no timing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_error_percent: Option<f64>,
    /// What made the machine code. A replay does not say, and nor does release 0.1.0, which had only the built-in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<CompiledBy>,
    /// Blocks along x, y and z.
    pub grid_size: [u32; 3],
    /// Threads along x, y and z.
    pub block_size: [u32; 3],
    /// The blocks of a cluster along x, y and z. Absent from a launch with none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_size: Option<[u32; 3]>,
    /// Instructions of the compiled program issued, once per warp.
    pub warp_instructions: u64,
    /// Lanes on the executing path, averaged over those instructions.
    pub mean_active_lanes: f64,
    /// A thread's registers and spills.
    pub registers: Registers,
    /// How much of the launch an SM holds at once.
    pub occupancy: Occupancy,
    /// Absent on a chip with none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_memory: Option<BlockMemory>,
    /// Absent from a functional run.
    #[serde(flatten)]
    pub timing: Option<Timing>,
    /// The PTX lines at which the run went past a fault. Each has a warning.
    #[serde(default)]
    pub faults: u32,
    /// Whether any thread reached a buffer or a global variable. Reports that do not say are taken to have done so.
    #[serde(default = "yes")]
    pub touched_memory: bool,
    /// Absent where the launch did not come from flags or a launch file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_from: Option<Provenance>,
    /// Things worth knowing, such as what the real chip lacked.
    pub notes: Vec<String>,
    /// Things that may make the results wrong, such as faults that the run went past.
    pub warnings: Vec<String>,
    /// The notes and the warnings again, each with its code, its place and the setting that would help.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// What the kernel printed.
    pub printed: String,
    /// For each PTX line that reached memory, the lanes that did. Only the trial launches of a guess count these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lanes_by_line: BTreeMap<u32, u64>,
    /// The lanes of all loads, stores and atomics. Only a sampled program counts these, to tell its launches apart.
    #[serde(skip)]
    pub accessing_lanes: Option<u64>,
}

impl Report {
    /// Adds a note or a warning, as text and as data.
    pub fn add(&mut self, diagnostic: Diagnostic) {
        self.texts_like(&diagnostic).push(diagnostic.to_string());
        self.diagnostics.push(diagnostic);
    }

    /// Rewrites the notes and the warnings with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        for diagnostic in self.diagnostics.clone() {
            let plain = diagnostic.to_string();
            if let Some(text) = self.texts_like(&diagnostic).iter_mut().find(|text| **text == plain) {
                *text = diagnostic.spelled(spelling);
            }
        }
    }

    fn texts_like(&mut self, diagnostic: &Diagnostic) -> &mut Vec<String> {
        if diagnostic.severity == Severity::Note { &mut self.notes } else { &mut self.warnings }
    }
}

fn yes() -> bool {
    true
}

/// The DRAM that backs block memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlockMemory {
    /// Variables, the extern area and any stack; with a cache of block memory, shared variables too.
    pub bytes_per_block: u64,
    /// The blocks that the chip holds at once, each in a slot that later blocks use again.
    pub slots: u32,
    /// Of all slots, each padded so that they start in different DRAM partitions.
    pub total_bytes: u64,
}

/// A launch's time and traffic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// SM clock cycles from launch to completion, the fixed launch cost included.
    pub cycles: u64,
    /// Those cycles as time.
    pub microseconds: f64,
    /// Present if the tensor cores' load kept the clock below the config's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<f64>,
    /// Present if only some blocks were timed, so that the other fields are estimates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampled: Option<Sampled>,
    /// Accesses to global memory.
    pub global: SpaceTraffic,
    /// Accesses to local memory.
    pub local: LocalTraffic,
    /// Accesses to shared memory.
    pub shared: SpaceTraffic,
    /// Bulk and tensor copies, which are not among the accesses above. Absent from a kernel with none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bulk: Option<BulkTraffic>,
    /// Accesses to the shared memory of other blocks. A transaction is a sector. Absent from a launch with no clusters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<SpaceTraffic>,
    /// Absent on a chip with no block memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<SpaceTraffic>,
    /// Accesses to arrays in addressable registers; absent on a chip with none. A transaction is one register.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub register_file: Option<LocalPart>,
    /// Loads from constant memory.
    pub constant: Traffic,
    /// Texture fetches.
    pub texture: Traffic,
    /// Sectors that loads asked of L1. Absent on a chip with none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l1: Option<Hits>,
    /// Absent on a chip with no L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l2: Option<L2Traffic>,
    /// Lookups in the constant cache.
    pub constant_cache: Hits,
    /// Absent where fetches go through L1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texture_cache: Option<Hits>,
    /// Sectors that loads and atomics asked of the shared memory array, where that is a cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_cache: Option<Hits>,
    /// What reached DRAM.
    pub dram: DramTraffic,
    /// Absent where there was no floating-point work, and from a replay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub roofline: Option<Roofline>,
    /// The busiest unit, or latency where none is near its limit.
    pub bottleneck: Bottleneck,
    /// The same with the launch cost left out.
    pub bottleneck_while_running: Bottleneck,
    /// Resident warps, averaged over all SMs and the time in which blocks run, against the most that fit.
    pub achieved_occupancy_percent: f64,
    /// The share of the launch's cycles for which each kind of unit was busy, in its busiest instance.
    pub utilization_percent: BTreeMap<Bottleneck, f64>,
    /// Present if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

/// How a launch's timing was extrapolated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sampled {
    /// They lie across the whole grid. The rest ran with no timing, or in an estimate not at all. With 0, the
    /// timing is that of a program's earlier launches like this one.
    pub timed_blocks: u64,
    /// The SMs that an estimate timed them on. Its counters are extrapolated too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed_sms: Option<u32>,
    /// How far the cycles may be from those of timing every block.
    pub uncertainty_percent: f64,
}

impl Sampled {
    /// For a program's launch that has the timing of earlier ones like it.
    pub fn of_untimed_launch(uncertainty_percent: f64) -> Self {
        Sampled { timed_blocks: 0, timed_sms: None, uncertainty_percent }
    }
}

impl Timing {
    /// The bytes that threads gave to global stores, atomics and bulk copies.
    pub fn stored_bytes(&self) -> u64 {
        let in_bulk = self.bulk.as_ref().map_or(0, |bulk| bulk.store.bytes_used + bulk.reduce.bytes_used);
        self.global.store.bytes_used + self.global.atomic.bytes_used + in_bulk
    }
}

/// The accesses to one state space.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpaceTraffic {
    /// Its loads.
    pub load: Traffic,
    /// Its stores.
    pub store: Traffic,
    /// Its atomics and reductions.
    pub atomic: Traffic,
}

/// What the copy engines moved. A request is one copy and a transaction a sector, and what lies outside a tensor is not moved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BulkTraffic {
    /// From global memory. A multicast counts once.
    pub load: Traffic,
    /// To global memory, or to another block.
    pub store: Traffic,
    /// The same, with a reduction.
    pub reduce: Traffic,
    /// From global memory to L2.
    pub prefetch: Traffic,
}

/// `load` and `store` are the sums of the three parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalTraffic {
    /// All loads.
    pub load: Traffic,
    /// All stores.
    pub store: Traffic,
    /// Values that did not fit in registers.
    pub spills: LocalPart,
    /// The source's own local variables.
    pub arrays: LocalPart,
    /// Registers saved by called functions.
    pub stack: LocalPart,
}

/// The accesses to one kind of a thread's own data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalPart {
    /// Its loads.
    pub load: Traffic,
    /// Its stores.
    pub store: Traffic,
}

/// The counters of one kind of access.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Traffic {
    /// Warp-level accesses with at least one active lane.
    pub requests: u64,
    /// As the chip's coalescing rule counts them; bank passes for shared memory, and distinct addresses for constants.
    pub transactions: u64,
    /// Transactions by their size in bytes. Empty for shared and constant memory.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub transactions_by_size: BTreeMap<String, u64>,
    /// The bytes of those transactions.
    pub bytes_moved: u64,
    /// The distinct bytes that each request's lanes asked for.
    pub bytes_used: u64,
    /// Those bytes in whole sectors or bank passes, which no layout could better. Absent unless that is more, as it is
    /// for a broadcast.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_needed: Option<u64>,
    /// Shared memory only: passes beyond those of a conflict-free access.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bank_conflicts: Option<u64>,
}

impl Traffic {
    /// The bytes moved that a better layout would spare.
    pub fn bytes_wasted(&self) -> u64 {
        self.bytes_moved.saturating_sub(self.bytes_needed.unwrap_or(self.bytes_used))
    }
}

/// A launch's rate of floating-point work, and the most that the chip's peaks allow it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Roofline {
    /// Additions and multiplications of floats of any size, and those in tensor cores, in 10⁹ a second. A fused multiply-add is
    /// two, and a lane that predication turns off counts too.
    pub gflop_per_s: f64,
    /// The rate if the launch took only as long as its `limit` needs.
    pub roof_gflop_per_s: f64,
    /// Whichever needs longest at its peak: one of the pipes, or DRAM for the bytes that the launch moved.
    pub limit: Bottleneck,
}

/// The lookups in a cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hits {
    /// Those that hit.
    pub hits: u64,
    /// Those that missed.
    pub misses: u64,
    /// Absent where nothing was looked up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hit_percent: Option<f64>,
}

impl Hits {
    pub(crate) fn new(hits: u64, misses: u64) -> Self {
        Hits { hits, misses, hit_percent: (hits + misses > 0).then(|| 100.0 * hits as f64 / (hits + misses) as f64) }
    }
}

/// Traffic between the SMs and L2.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct L2Traffic {
    /// Read by the SMs.
    pub read_bytes: u64,
    /// Written by the SMs.
    pub write_bytes: u64,
    /// In atomics.
    pub atomic_bytes: u64,
    /// Of the sectors read.
    #[serde(flatten)]
    pub reads: Hits,
}

/// Traffic until the kernel ends: dirty lines that stay in L2 are not written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DramTraffic {
    /// Read from DRAM.
    pub read_bytes: u64,
    /// Written to DRAM.
    pub write_bytes: u64,
    /// Both over the launch's whole time, in 10⁹ bytes a second.
    pub gb_per_s: f64,
    /// That rate against the config's peak.
    pub percent_of_peak: f64,
}

/// What the launch's time mostly went on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bottleneck {
    /// The fixed cost of a launch.
    LaunchCost,
    /// Starting blocks.
    BlockDispatch,
    /// The warp schedulers.
    Issue,
    /// Single-precision arithmetic.
    FloatPipe,
    /// Integer arithmetic.
    IntegerPipe,
    /// Double-precision arithmetic.
    DoublePipe,
    /// Special functions, such as reciprocals and sines.
    SpecialPipe,
    /// Matrix instructions.
    TensorPipe,
    /// The load-store unit's work on shared memory.
    SharedMemory,
    /// The load-store unit's work on global and local transactions.
    LoadStore,
    /// An SM's constant cache.
    ConstantCache,
    /// An SM's texture unit.
    TextureUnit,
    /// An SM's engine for bulk copies.
    CopyEngine,
    /// An SM's port to the others of its cluster.
    SmNetwork,
    /// An SM's link to the memory side.
    Interconnect,
    /// A slice of L2.
    L2,
    /// L2's work on atomics, in which those on one address go one after another.
    Atomics,
    /// The link between the halves of L2.
    L2Bridge,
    /// A DRAM partition.
    Dram,
    /// No unit is near its limit, and warps mostly wait for memory.
    MemoryLatency,
    /// No unit is near its limit, and warps mostly wait for earlier results, branches or barriers.
    InstructionLatency,
}
