//! What a report says in words, for the terminal and for the page.

use crate::report::{
    Backend, BlockMemory, Bottleneck, CompiledBy, Occupancy, Provenance, Registers, Report, Roofline, Timing,
};
use crate::workload::Dimensions;

use super::cause::cause;
use super::{count, counted, limiter, size};

/// A label and its text.
pub type Fact = (&'static str, String);

/// What follows the kernel's name.
pub fn setting(report: &Report) -> String {
    let (grid, block) = (Dimensions(report.grid_size), Dimensions(report.block_size));
    let cluster = report.cluster_size.map_or(String::new(), |size| format!(", cluster {}", Dimensions(size)));
    format!("on {} ({}), grid {grid}, block {block}{cluster}", report.config, report.board)
}

/// How far the time of a sampled launch can be trusted.
pub fn sampling(report: &Report) -> Option<Fact> {
    let sampled = report.timing.as_ref()?.sampled.as_ref()?;
    let (timed, blocks) = (count(sampled.timed_blocks), count(Dimensions(report.grid_size).count()));
    let doubt = sampled.uncertainty_percent;
    Some(match (sampled.timed_sms, sampled.timed_blocks) {
        (Some(sms), _) => (
            "Estimate",
            format!("±{doubt:.1}% in time, from {timed} of {blocks} blocks on {sms} SMs; there are no outputs"),
        ),
        (None, 0) => ("Sampled", format!("the figures are those of earlier launches like it, ±{doubt:.1}% in time")),
        (None, _) => ("Sampled", format!("{timed} of {blocks} blocks timed; the time is an estimate, ±{doubt:.1}%")),
    })
}

/// Why a launch took as long as it did; nothing for a functional run.
pub fn diagnosis(report: &Report) -> Vec<Fact> {
    let Some(timing) = &report.timing else { return Vec::new() };
    let mut facts = vec![("Bottleneck", bottlenecks(timing))];
    facts.extend(cause(timing, report.mean_active_lanes).map(|cause| ("Waste", cause)));
    facts.extend(timing.roofline.as_ref().map(|own| ("Roofline", roofline(own))));
    facts.extend(tensor_use(timing).map(|text| ("Tensor", text)));
    facts
}

fn roofline(&Roofline { gflop_per_s, roof_gflop_per_s, limit, .. }: &Roofline) -> String {
    let rate = |gflop: f64| match gflop {
        1000.0.. => format!("{:.1} TFLOP/s", gflop / 1000.0),
        _ => format!("{gflop:.1} GFLOP/s"),
    };
    let (share, limit) = (100.0 * gflop_per_s / roof_gflop_per_s, unit_name(limit));
    let share = if share < 1.0 { "under 1".into() } else { format!("{share:.0}") };
    format!("{}, {share}% of the {} that {limit} would allow", rate(gflop_per_s), rate(roof_gflop_per_s))
}

fn tensor_use(timing: &Timing) -> Option<String> {
    let busy = timing.utilization_percent.get(&Bottleneck::TensorPipe).filter(|&&percent| percent > 0.0)?;
    let clock = timing.clock_mhz.map_or(String::new(), |mhz| format!("; their load lowers the clock to {mhz:.0} MHz"));
    let busy = if *busy < 1.0 { "under 1".into() } else { format!("{busy:.0}") };
    Some(format!("the busiest SM's cores work for {busy}% of the time{clock}"))
}

/// The work, and what it took of an SM.
pub fn resources(report: &Report) -> Vec<Fact> {
    let instructions = counted(report.warp_instructions, "warp instruction");
    let mut facts = vec![("Work", format!("{instructions}, with {:.1} of 32 lanes active", report.mean_active_lanes))];
    facts.extend(occupancy(&report.occupancy, report.timing.as_ref()));
    facts.extend(report.block_memory.as_ref().filter(|memory| memory.bytes_per_block > 0).map(block_memory));
    facts.extend(registers(&report.registers, &report.occupancy));
    facts.extend(report.compiler.as_ref().map(|compiler| ("Code", machine_code(compiler))));
    facts.extend(report.made_from.iter().flat_map(made_from));
    facts
}

pub fn machine_code(compiler: &CompiledBy) -> String {
    match compiler.name {
        Backend::Builtin => format!("from the built-in compiler of gpusim {}", compiler.version),
        Backend::Ptxas => format!("from {compiler}"),
    }
}

/// What was not as it is by default.
fn made_from(Provenance { settings, compiler, .. }: &Provenance) -> Vec<Fact> {
    const MOST_SETTINGS: usize = 6;
    let shown = settings.iter().take(MOST_SETTINGS).map(|(path, value)| format!("{path}={value}"));
    let more = (settings.len() > MOST_SETTINGS).then(|| format!("and {} more", settings.len() - MOST_SETTINGS));
    let settings = (!settings.is_empty()).then(|| ("Settings", shown.chain(more).collect::<Vec<_>>().join(", ")));
    let compiler = compiler.iter().map(|it| ("Compiler", format!("{} {} {}", it.name, it.version, it.flags.join(" "))));
    compiler.chain(settings).collect()
}

/// A unit that is busy for this share of the bottleneck's time would soon take its place.
const CLOSE_BEHIND: f64 = 0.7;

fn bottlenecks(timing: &Timing) -> String {
    let (first, busy) = (timing.bottleneck_while_running, &timing.utilization_percent);
    let others = busy.iter().filter(|&(&unit, percent)| {
        unit != first && busy.get(&first).is_some_and(|top| *percent >= CLOSE_BEHIND * top)
    });
    let next = match others.max_by(|a, b| a.1.total_cmp(b.1)) {
        _ if timing.bottleneck != first => Some(first),
        next => next.map(|(&unit, _)| unit),
    };
    let next = next.map_or(String::new(), |unit| format!("; then {}", bottleneck(unit, timing)));
    bottleneck(timing.bottleneck, timing) + &next
}

fn bottleneck(unit: Bottleneck, timing: &Timing) -> String {
    let name = unit_name(unit);
    match timing.utilization_percent.get(&unit) {
        Some(percent) => format!("{name}, for {percent:.0}% of the time"),
        None => name,
    }
}

pub fn unit_name(unit: Bottleneck) -> String {
    let name = match unit {
        Bottleneck::LaunchCost => "the fixed cost of a launch",
        Bottleneck::BlockDispatch => "starting blocks",
        Bottleneck::Issue => "instruction issue",
        Bottleneck::FloatPipe => "the float pipe",
        Bottleneck::IntegerPipe => "the integer pipe",
        Bottleneck::DoublePipe => "the double-precision pipe",
        Bottleneck::SpecialPipe => "the special-function pipe",
        Bottleneck::TensorPipe => "the tensor cores",
        Bottleneck::SharedMemory => "shared memory bandwidth",
        Bottleneck::LoadStore => "the load-store unit",
        Bottleneck::ConstantCache => "the constant cache",
        Bottleneck::TextureUnit => "the texture unit",
        Bottleneck::CopyEngine => "the copy engine",
        Bottleneck::SmNetwork => "the network between a cluster's SMs",
        Bottleneck::Interconnect => "the interconnect",
        Bottleneck::L2 => "L2 bandwidth",
        Bottleneck::Atomics => "atomics in L2",
        Bottleneck::L2Bridge => "the link between the halves of L2",
        Bottleneck::Dram => "DRAM bandwidth",
        Bottleneck::MemoryLatency => "memory latency: no unit is near its limit",
        Bottleneck::InstructionLatency => "instruction latency: no unit is near its limit",
        other => return format!("{other:?}"),
    };
    name.into()
}

fn occupancy(occupancy: &Occupancy, timing: Option<&Timing>) -> [Fact; 3] {
    let Occupancy { percent, warps_per_sm, max_warps_per_sm, waves, .. } = occupancy;
    let (blocks, limiter) = (counted(occupancy.blocks_per_sm.into(), "block"), limiter(occupancy.limiter));
    let waves = if *waves < 0.01 { "under 0.01".into() } else { format!("{waves:.2}") };
    let resident = format!("{blocks} and {warps_per_sm} of {max_warps_per_sm} warps per SM");
    let (per_block, per_sm) = (size(occupancy.shared_bytes_per_block), size(occupancy.carveout_bytes.into()));
    let achieved = timing
        .map_or(String::new(), |timing| format!(", and {:.0}% occupancy achieved", timing.achieved_occupancy_percent));
    let holds =
        if timing.is_some_and(|timing| timing.block_cache.is_some()) { "with block memory, cached in" } else { "of" };
    let shortfall = if occupancy.waves < 0.5 { ": too few blocks to fill the chip" } else { "" };
    [
        ("Occupancy", format!("up to {percent:.0}%: {resident}, limited by {limiter}")),
        ("Grid", format!("{waves} waves{achieved}{shortfall}")),
        ("Shared", format!("{per_block} per block, {holds} {per_sm} per SM")),
    ]
}

fn block_memory(BlockMemory { bytes_per_block, slots, total_bytes, .. }: &BlockMemory) -> Fact {
    let slots = counted((*slots).into(), "slot");
    (
        "Block",
        format!("{} of block memory in each of {slots}, taking {} of DRAM", size(*bytes_per_block), size(*total_bytes)),
    )
}

fn registers(registers: &Registers, occupancy: &Occupancy) -> Vec<Fact> {
    let Registers { per_thread, cap, without_spills, stack_bytes, spill_store_bytes, spill_load_bytes, .. } = registers;
    let stack = if *stack_bytes == 0 { "no stack frame".into() } else { format!("{stack_bytes} B of stack") };
    let arrays = registers.array_registers.filter(|&count| count > 0).map(|count| format!(" with {count} for arrays"));
    let per_thread = format!("{per_thread} per thread{}", arrays.unwrap_or_default());
    let in_shared = registers.shared_spill_bytes.filter(|&bytes| bytes > 0);
    let stack = stack + &in_shared.map(|bytes| format!(", {bytes} B of it in shared memory")).unwrap_or_default();
    if *spill_store_bytes == 0 && *spill_load_bytes == 0 {
        return vec![("Registers", format!("{per_thread}, no spills, {stack}"))];
    }
    let gain = match occupancy.blocks_per_sm_without_spills {
        Some(blocks) if blocks >= occupancy.blocks_per_sm => "; spilling bought no occupancy".into(),
        Some(blocks) => format!("; without them, {} per SM", counted(blocks.into(), "block")),
        None => String::new(),
    };
    vec![
        ("Registers", format!("{per_thread} (the cap is {cap}, and {without_spills} would avoid spills), {stack}")),
        ("Spills", format!("{spill_store_bytes} B of stores and {spill_load_bytes} B of loads in the code{gain}")),
    ]
}
