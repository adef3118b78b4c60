//! Every item of `gpusim::report` in release 0.1.0. Mend the library, and not this file.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;

use gpusim::Space;
use gpusim::report::{
    AccessCost, AccessKind, AccessProfile, BlockMemory, Bottleneck, CheckedAgainst, CodeOrigin, DramTraffic, Hits,
    InstructionProfile, L2Traffic, Limiter, LocalPart, LocalTraffic, Occupancy, Profile, REPORT_VERSION, Registers,
    Report, Sampled, SourcePlace, SpaceTraffic, Stall, StallCycles, Timing, Traffic, VariableTraffic,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{fields, implement, variants};

const _: u32 = REPORT_VERSION;
const _: fn(StallCycles) -> BTreeMap<Stall, u64> = |cycles| cycles;
const _: fn(gpusim::Report) -> Report = |report| report;

implement!(
    Report, CheckedAgainst, Registers, BlockMemory, Occupancy, Limiter, Timing, Sampled, SpaceTraffic, LocalTraffic,
    LocalPart, Traffic, Hits, L2Traffic, DramTraffic, Bottleneck, Profile, Stall, InstructionProfile, SourcePlace,
    CodeOrigin, AccessKind, AccessProfile, AccessCost, VariableTraffic:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + Unpin + 'static
);
implement!(CheckedAgainst, Limiter, Bottleneck, Stall, CodeOrigin, AccessKind: Copy);
implement!(CheckedAgainst, Limiter, Bottleneck, Stall, SourcePlace, CodeOrigin, AccessKind: Eq);
implement!(Registers, SpaceTraffic, LocalTraffic, LocalPart, Traffic, Hits, L2Traffic, DramTraffic: Default);
implement!(Bottleneck, Stall, SourcePlace, AccessKind: Ord);
implement!(Stall: Hash);

fields!(Report {
    version: u32,
    kernel: String,
    config: String,
    board: String,
    checked_against: CheckedAgainst,
    grid_size: [u32; 3],
    block_size: [u32; 3],
    warp_instructions: u64,
    mean_active_lanes: f64,
    registers: Registers,
    occupancy: Occupancy,
    block_memory: Option<BlockMemory>,
    timing: Option<Timing>,
    notes: Vec<String>,
    warnings: Vec<String>,
    printed: String,
});
variants!(CheckedAgainst { Card, PublishedFigures, Nothing });
fields!(Registers {
    per_thread: u32,
    cap: u32,
    without_spills: u32,
    stack_bytes: u32,
    spill_store_bytes: u32,
    spill_load_bytes: u32,
    array_registers: Option<u32>,
    shared_spill_bytes: Option<u32>,
});
fields!(BlockMemory { bytes_per_block: u64, slots: u32, total_bytes: u64 });
fields!(Occupancy {
    blocks_per_sm: u32,
    warps_per_sm: u32,
    max_warps_per_sm: u32,
    percent: f64,
    limiter: Limiter,
    shared_bytes_per_block: u64,
    carveout_bytes: u32,
    waves: f64,
    blocks_per_sm_without_spills: Option<u32>,
});
variants!(Limiter { Warps, Blocks, Registers, SharedMemory });
fields!(Timing {
    cycles: u64,
    microseconds: f64,
    sampled: Option<Sampled>,
    global: SpaceTraffic,
    local: LocalTraffic,
    shared: SpaceTraffic,
    block: Option<SpaceTraffic>,
    register_file: Option<LocalPart>,
    constant: Traffic,
    texture: Traffic,
    l1: Option<Hits>,
    l2: Option<L2Traffic>,
    constant_cache: Hits,
    texture_cache: Option<Hits>,
    block_cache: Option<Hits>,
    dram: DramTraffic,
    bottleneck: Bottleneck,
    bottleneck_while_running: Bottleneck,
    achieved_occupancy_percent: f64,
    utilization_percent: BTreeMap<Bottleneck, f64>,
    profile: Option<Profile>,
});
fields!(Sampled { timed_blocks: u64, uncertainty_percent: f64 });
fields!(SpaceTraffic { load: Traffic, store: Traffic, atomic: Traffic });
fields!(LocalTraffic { load: Traffic, store: Traffic, spills: LocalPart, arrays: LocalPart, stack: LocalPart });
fields!(LocalPart { load: Traffic, store: Traffic });
fields!(Traffic {
    requests: u64,
    transactions: u64,
    transactions_by_size: BTreeMap<String, u64>,
    bytes_moved: u64,
    bytes_used: u64,
    bank_conflicts: Option<u64>,
});
fields!(Hits { hits: u64, misses: u64, hit_percent: Option<f64> });
fields!(L2Traffic { read_bytes: u64, write_bytes: u64, atomic_bytes: u64, reads: Hits });
fields!(DramTraffic { read_bytes: u64, write_bytes: u64, gb_per_s: f64, percent_of_peak: f64 });
variants!(Bottleneck {
    LaunchCost,
    BlockDispatch,
    Issue,
    FloatPipe,
    IntegerPipe,
    DoublePipe,
    SpecialPipe,
    TensorPipe,
    SharedMemory,
    LoadStore,
    ConstantCache,
    TextureUnit,
    Interconnect,
    L2,
    Atomics,
    L2Bridge,
    Dram,
    MemoryLatency,
    InstructionLatency,
});
fields!(Profile {
    warp_cycles: u64,
    stall_cycles: StallCycles,
    instructions: Vec<InstructionProfile>,
    variables: Vec<VariableTraffic>,
});
variants!(Stall {
    Issuing,
    NotSelected,
    Dependency,
    Memory,
    OnChipMemory,
    PipeBusy,
    LoadStoreQueue,
    LinkQueue,
    Barrier,
    Branch,
    InstructionFetch,
    Fence,
    Sleep,
    Drain,
});
fields!(InstructionProfile {
    text: String,
    ptx_line: u32,
    source: Option<SourcePlace>,
    origin: CodeOrigin,
    executions: u64,
    active_lanes: u64,
    warp_instructions: u64,
    live_registers: u32,
    live_spill_words: u32,
    stall_cycles: StallCycles,
    accesses: Vec<AccessProfile>,
});
fields!(SourcePlace { file: String, line: u32 });
variants!(CodeOrigin { Source, Spill, Stack });
variants!(AccessKind { Load, Store, Atomic, Texture, Prefetch });
fields!(AccessProfile { space: Space, kind: AccessKind, cost: AccessCost, pattern: String, variables: Vec<String> });
fields!(AccessCost { traffic: Traffic, ideal_transactions: u64, cache: Option<Hits> });
fields!(VariableTraffic { name: String, space: Space, kind: AccessKind, cost: AccessCost });
