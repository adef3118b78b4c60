//! A launch's report, on one screen.

use crate::demangle;
use crate::report::{BulkTraffic, Hits, Report, Timing, Traffic};

use super::{count, counted, diagnosis, duration, resources, sampling, setting, size, sum, table, trust, whole_lines};

/// What the kernel printed, and then the launch's time, resources, traffic and notes. The report's warnings are left
/// to the caller, which may want them on another stream.
pub fn report(report: &Report) -> String {
    let mut text = whole_lines(&report.printed) + if report.printed.is_empty() { "" } else { "\n" };
    text += &format!("{} {}\n\n", demangle(&report.kernel), setting(report));

    if let Some(timing) = &report.timing {
        let time = time(timing.cycles, timing.microseconds);
        text += &line("Time", &format!("{time} (config {})", trust(report)));
    }
    let facts = sampling(report).into_iter().chain(diagnosis(report)).chain(resources(report));
    text.extend(facts.map(|(label, fact)| line(label, &fact)));
    if let Some(timing) = &report.timing {
        text += &format!("\n{}{}", traffic_table(timing), hierarchy(timing));
    }
    if !report.notes.is_empty() {
        text.push('\n');
        text.extend(report.notes.iter().map(|note| format!("Note: {note}\n")));
    }
    text
}

/// The whole time of a sequence of launches, after an empty line. It is empty if any of them has no timing.
pub fn total(reports: &[Report]) -> String {
    let Some(timings) = reports.iter().map(|report| report.timing.as_ref()).collect::<Option<Vec<_>>>() else {
        return String::new();
    };
    let (cycles, microseconds): (u64, f64) =
        (sum(timings.iter().map(|t| t.cycles)), timings.iter().map(|t| t.microseconds).sum());
    let doubt = |timing: &&Timing| Some(timing.sampled.as_ref()?.uncertainty_percent * timing.cycles as f64);
    let doubt = timings.iter().filter_map(doubt).reduce(|doubt, more| doubt + more);
    let estimate = doubt.map_or(String::new(), |doubt| format!(", an estimate, ±{:.1}%", doubt / cycles as f64));
    format!("\nAll {} launches: {}{estimate}\n", reports.len(), time(cycles, microseconds))
}

fn line(label: &str, text: &str) -> String {
    format!("{label:<12}{text}\n")
}

fn time(cycles: u64, microseconds: f64) -> String {
    format!("{} cycles, {}", count(cycles), duration(microseconds))
}

fn traffic_table(timing: &Timing) -> String {
    let rows = traffic_rows(timing);
    if rows.len() == 1 { String::new() } else { table(&rows, "<>>>>><") + "\n" }
}

/// The headings, and a row for each kind of access that the launch made.
pub fn traffic_rows(timing: &Timing) -> Vec<Vec<String>> {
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
    let bulk = timing.bulk.iter().flat_map(|BulkTraffic { load, store, reduce, prefetch, .. }| {
        [("Bulk load", load), ("Bulk store", store), ("Bulk reduction", reduce), ("Bulk prefetch", prefetch)]
    });
    let remote = timing.remote.iter().flat_map(|remote| {
        [("Remote load", &remote.load), ("Remote store", &remote.store), ("Remote atomic", &remote.atomic)]
    });
    let kinds = kinds.into_iter().chain(bulk).chain(remote).chain(block).chain(arrays);
    let mut rows = vec![["", "Requests", "Transactions", "Moved", "Used", "Efficiency", ""].map(String::from).to_vec()];
    rows.extend(kinds.filter(|(_, traffic)| traffic.requests > 0).map(|(name, traffic)| traffic_row(name, traffic)));
    rows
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
    let share = format!("{:.0}%", 100.0 * (bytes_moved - traffic.bytes_wasted()) as f64 / bytes_moved.max(1) as f64);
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
