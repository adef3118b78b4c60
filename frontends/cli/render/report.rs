//! A launch's report, on one screen.

use gpusim::plan::Dimensions;
use gpusim::report::{BlockMemory, Bottleneck, Hits, Occupancy, Registers, Report, Timing, Traffic};

use super::cause::cause;
use super::{checked_against, count, counted, duration, limiter, size, table, whole_lines};

pub fn report(report: &Report, kernel: &str) -> String {
    let (grid, block) = (Dimensions(report.grid_size), Dimensions(report.block_size));
    let mut text = whole_lines(&report.printed) + if report.printed.is_empty() { "" } else { "\n" };
    text += &format!("{kernel} on {} ({}), grid {grid}, block {block}\n\n", report.config, report.board);

    if let Some(timing) = &report.timing {
        let time = time(timing.cycles, timing.microseconds);
        text += &line("Time", &format!("{time} (config {})", checked_against(report.checked_against)));
        if let Some(sampled) = &timing.sampled {
            let blocks = report.grid_size.iter().map(|&size| u64::from(size)).product();
            let timed = format!("{} of {} blocks timed", count(sampled.timed_blocks), count(blocks));
            text +=
                &line("Sampled", &format!("{timed}; the time is an estimate, ±{:.1}%", sampled.uncertainty_percent));
        }
        text += &line("Bottleneck", &bottlenecks(timing));
        text.extend(cause(timing, report.mean_active_lanes).map(|cause| line("Waste", &cause)));
    }
    let instructions = counted(report.warp_instructions, "warp instruction");
    text += &line("Work", &format!("{instructions}, with {:.1} of 32 lanes active", report.mean_active_lanes));
    text += &occupancy(&report.occupancy, report.timing.as_ref());
    text.extend(report.block_memory.as_ref().filter(|memory| memory.bytes_per_block > 0).map(block_memory));
    text += &registers(&report.registers, &report.occupancy);
    if let Some(timing) = &report.timing {
        text += &format!("\n{}{}", traffic_table(timing), hierarchy(timing));
    }
    if !report.notes.is_empty() {
        text.push('\n');
        text.extend(report.notes.iter().map(|note| format!("Note: {note}\n")));
    }
    text
}

/// The time of a sequence of launches; nothing for functional runs.
pub fn total(reports: &[Report]) -> String {
    let Some(timings) = reports.iter().map(|report| report.timing.as_ref()).collect::<Option<Vec<_>>>() else {
        return String::new();
    };
    let (cycles, microseconds): (u64, f64) =
        (timings.iter().map(|t| t.cycles).sum(), timings.iter().map(|t| t.microseconds).sum());
    let doubt = |timing: &&Timing| Some(timing.sampled.as_ref()?.uncertainty_percent * timing.cycles as f64);
    let doubt = timings.iter().filter_map(doubt).reduce(|sum, more| sum + more);
    let estimate = doubt.map_or(String::new(), |doubt| format!(", an estimate, ±{:.1}%", doubt / cycles as f64));
    format!("\nAll {} launches: {}{estimate}\n", reports.len(), time(cycles, microseconds))
}

fn line(label: &str, text: &str) -> String {
    format!("{label:<12}{text}\n")
}

fn time(cycles: u64, microseconds: f64) -> String {
    format!("{} cycles, {}", count(cycles), duration(microseconds))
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
        Bottleneck::Interconnect => "the interconnect",
        Bottleneck::L2 => "L2 bandwidth",
        Bottleneck::Atomics => "atomics in L2",
        Bottleneck::L2Bridge => "the link between the halves of L2",
        Bottleneck::Dram => "DRAM bandwidth",
        Bottleneck::MemoryLatency => "memory latency: no unit is near its limit",
        Bottleneck::InstructionLatency => "instruction latency: no unit is near its limit",
        other => return format!("{other:?}"),
    };
    match timing.utilization_percent.get(&unit) {
        Some(percent) => format!("{name}, for {percent:.0}% of the time"),
        None => name.into(),
    }
}

fn occupancy(occupancy: &Occupancy, timing: Option<&Timing>) -> String {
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
    line("Occupancy", &format!("up to {percent:.0}%: {resident}, limited by {limiter}"))
        + &line("Grid", &format!("{waves} waves{achieved}{shortfall}"))
        + &line("Shared", &format!("{per_block} per block, {holds} {per_sm} per SM"))
}

fn block_memory(BlockMemory { bytes_per_block, slots, total_bytes, .. }: &BlockMemory) -> String {
    let slots = counted((*slots).into(), "slot");
    line(
        "Block",
        &format!(
            "{} of block memory in each of {slots}, taking {} of DRAM",
            size(*bytes_per_block),
            size(*total_bytes)
        ),
    )
}

fn registers(registers: &Registers, occupancy: &Occupancy) -> String {
    let Registers { per_thread, cap, without_spills, stack_bytes, spill_store_bytes, spill_load_bytes, .. } = registers;
    let stack = if *stack_bytes == 0 { "no stack frame".into() } else { format!("{stack_bytes} B of stack") };
    let arrays = registers.array_registers.filter(|&count| count > 0).map(|count| format!(" with {count} for arrays"));
    let per_thread = format!("{per_thread} per thread{}", arrays.unwrap_or_default());
    let in_shared = registers.shared_spill_bytes.filter(|&bytes| bytes > 0);
    let stack = stack + &in_shared.map(|bytes| format!(", {bytes} B of it in shared memory")).unwrap_or_default();
    if spill_store_bytes + spill_load_bytes == 0 {
        return line("Registers", &format!("{per_thread}, no spills, {stack}"));
    }
    let gain = match occupancy.blocks_per_sm_without_spills {
        Some(blocks) if blocks >= occupancy.blocks_per_sm => "; spilling bought no occupancy".into(),
        Some(blocks) => format!("; without them, {} per SM", counted(blocks.into(), "block")),
        None => String::new(),
    };
    line("Registers", &format!("{per_thread} (the cap is {cap}, and {without_spills} would avoid spills), {stack}"))
        + &line(
            "Spills",
            &format!("{spill_store_bytes} B of stores and {spill_load_bytes} B of loads in the code{gain}"),
        )
}

fn traffic_table(timing: &Timing) -> String {
    let Timing { global, local, shared, constant, texture, .. } = timing;
    let kinds = [
        ("Global load", &global.load),
        ("Global store", &global.store),
        ("Global atomic", &global.atomic),
        ("Local spill load", &local.spills.load),
        ("Local spill store", &local.spills.store),
        ("Local array load", &local.arrays.load),
        ("Local array store", &local.arrays.store),
        ("Local stack load", &local.stack.load),
        ("Local stack store", &local.stack.store),
        ("Shared load", &shared.load),
        ("Shared store", &shared.store),
        ("Shared atomic", &shared.atomic),
        ("Constant load", constant),
        ("Texture fetch", texture),
    ];
    let block = timing.block.iter().flat_map(|block| {
        [("Block load", &block.load), ("Block store", &block.store), ("Block atomic", &block.atomic)]
    });
    let arrays = timing
        .register_file
        .iter()
        .flat_map(|file| [("Register array load", &file.load), ("Register array store", &file.store)]);
    let kinds = kinds.into_iter().chain(block).chain(arrays);
    let mut rows = vec![["", "Requests", "Transactions", "Moved", "Used", "", ""].map(String::from).to_vec()];
    rows.extend(kinds.filter(|(_, traffic)| traffic.requests > 0).map(|(name, traffic)| traffic_row(name, traffic)));
    if rows.len() == 1 { String::new() } else { table(&rows, "<>>>>><") + "\n" }
}

fn traffic_row(name: &str, traffic: &Traffic) -> Vec<String> {
    let Traffic { requests, transactions, bytes_moved, bytes_used, .. } = *traffic;
    let mut sizes: Vec<_> = traffic.transactions_by_size.iter().collect();
    sizes.sort_by_key(|(bytes, _)| bytes.parse::<u32>().ok());
    let detail = match (traffic.bank_conflicts, &sizes[..]) {
        (Some(0), _) => "no bank conflicts".into(),
        (Some(conflicts), _) => counted(conflicts, "bank conflict"),
        (None, [(bytes, _)]) => format!("{bytes} B each"),
        (None, _) => {
            sizes.iter().map(|&(bytes, &n)| format!("{} x {bytes} B", count(n))).collect::<Vec<_>>().join(", ")
        }
    };
    let share = format!("{:.0}%", 100.0 * bytes_used as f64 / bytes_moved.max(1) as f64);
    vec![name.into(), count(requests), count(transactions), size(bytes_moved), size(bytes_used), share, detail]
}

fn hierarchy(timing: &Timing) -> String {
    let caches: [(&str, Option<&Hits>); 5] = [
        ("block cache", timing.block_cache.as_ref()),
        ("L1", timing.l1.as_ref()),
        ("L2", timing.l2.as_ref().map(|l2| &l2.reads)),
        ("constant", Some(&timing.constant_cache)),
        ("texture", timing.texture_cache.as_ref()),
    ];
    let rate = |(name, hits): (&str, Option<&Hits>)| Some(format!("{name} {:.1}%", hits?.hit_percent?));
    let rates: Vec<String> = caches.into_iter().filter_map(rate).collect();
    let both_ways = |read, written| format!("{} read, {} written", size(read), size(written));

    let mut text = if rates.is_empty() { String::new() } else { line("Hit rates", &rates.join(", ")) };
    text.extend(timing.l2.as_ref().map(|l2| {
        let atomics =
            if l2.atomic_bytes > 0 { format!(", {} of atomics", size(l2.atomic_bytes)) } else { String::new() };
        line("L2", &(both_ways(l2.read_bytes, l2.write_bytes) + &atomics))
    }));
    let dram = &timing.dram;
    let bandwidth = format!("{:.1} GB/s, {:.0}% of peak", dram.gb_per_s, dram.percent_of_peak);
    text + &line("DRAM", &format!("{}; {bandwidth}", both_ways(dram.read_bytes, dram.write_bytes)))
}
