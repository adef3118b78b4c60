//! The costliest lines, for a terminal.

use std::cmp::Reverse;

use crate::report::{Profile, Report, StallCycles, VariableTraffic};

use super::{Line, ModuleText, Sources, access_name, cycles_of, lines, stall_name};
use crate::render::{count, size, sum, table};

const MAX_TEXT_CHARS: usize = 110;
/// A reason with less of the cycles is not worth a mention.
const NOTABLE_PERCENT: f64 = 3.0;

/// A table of the `most` costliest lines with their stalls and access patterns, and one of each variable's traffic.
/// It is `None` for a report with no profile.
pub fn costliest(report: &Report, sources: Option<&Sources>, most: usize) -> Option<String> {
    let (profile, module) = (super::of(report)?, Sources::text_of(sources, report));
    let lines = lines(profile);
    let (all, shown) = (lines.len(), &lines[..most.min(lines.len())]);

    let (cycles, reasons) = (count(profile.warp_cycles), reasons(&profile.stall_cycles));
    let mut text = format!("\nWarp cycles {cycles}: {reasons}\n\nThe costliest {} of {all} lines:\n\n", shown.len());
    let heads =
        ["Line", "Warp cycles", "", "Executed", "Lanes", "Transactions", "Ideal", "Conflicts", "Spilled", "Hits"];
    let rows = std::iter::once(heads.map(String::from).to_vec()).chain(shown.iter().map(|line| row(line, profile)));
    let rows = table(&rows.collect::<Vec<_>>(), "<>>>>>>>>>");
    for (row, line) in rows.lines().zip(std::iter::once(None).chain(shown.iter().map(Some))) {
        text += &format!("{row}\n");
        text.extend(line.into_iter().flat_map(|line| details(line, module)).map(|detail| format!("    {detail}\n")));
    }
    if profile.instructions.iter().all(|instruction| instruction.source.is_none()) {
        text += "\nFor lines of CUDA source, give gpusim the .cu file, or compile with `nvcc -lineinfo`.\n";
    }
    Some(text + &variables(&profile.variables))
}

fn row(line: &Line, profile: &Profile) -> Vec<String> {
    let unless_zero = |number: u64, show: fn(u64) -> String| if number == 0 { String::new() } else { show(number) };
    vec![
        line.place.to_string(),
        count(line.cycles()),
        format!("{:.0}%", 100.0 * line.cycles() as f64 / profile.warp_cycles.max(1) as f64),
        count(line.warp_instructions()),
        format!("{:.1}", line.mean_active_lanes()),
        unless_zero(
            sum([line.sum_of_accesses(|access| access.cost.traffic.transactions), line.unit_transactions()]),
            count,
        ),
        unless_zero(line.sum_of_accesses(|access| access.cost.ideal_transactions), count),
        unless_zero(line.sum_of_accesses(|access| access.cost.traffic.bank_conflicts.unwrap_or(0)), count),
        unless_zero(line.spill_bytes(), size),
        line.hit_percent().map_or(String::new(), |percent| format!("{percent:.0}%")),
    ]
}

fn details(line: &Line, module: &ModuleText) -> Vec<String> {
    let mut details = Vec::from_iter(module.text(&line.place).map(|text| format!("| {text:.MAX_TEXT_CHARS$}")));
    details.extend((line.cycles() > 0).then(|| format!("cycles: {}", reasons(&line.stall_cycles()))));
    details.extend(line.work_of_units());
    for (_, access) in line.accesses() {
        let (name, variables) = (access_name(access.space, access.kind), access.variables.join(", "));
        let detail = format!("{name} of {variables:.MAX_TEXT_CHARS$}: {}", access.pattern);
        // Unrolling repeats an access.
        if !details.contains(&detail) {
            details.push(detail);
        }
    }
    details
}

pub fn reasons(cycles: &StallCycles) -> String {
    let all = cycles_of(cycles) as f64;
    let mut shares: Vec<_> = cycles.iter().map(|(&reason, &cycles)| (reason, 100.0 * cycles as f64 / all)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let notable = shares.iter().filter(|(_, percent)| *percent >= NOTABLE_PERCENT);
    notable.map(|&(reason, percent)| format!("{} {percent:.0}%", stall_name(reason))).collect::<Vec<_>>().join(", ")
}

fn variables(variables: &[VariableTraffic]) -> String {
    if variables.is_empty() {
        return String::new();
    }
    let mut sorted: Vec<_> = variables.iter().collect();
    sorted.sort_by_key(|variable| Reverse(variable.cost.traffic.bytes_moved));
    let row = |VariableTraffic { name, space, kind, cost, .. }: &VariableTraffic| {
        let hits = cost.cache.as_ref().and_then(|cache| cache.hit_percent);
        vec![
            name.clone(),
            access_name(*space, *kind),
            count(cost.traffic.requests),
            count(cost.traffic.transactions),
            count(cost.ideal_transactions),
            size(cost.traffic.bytes_moved),
            size(cost.traffic.bytes_used),
            hits.map_or(String::new(), |percent| format!("{percent:.0}%")),
        ]
    };
    let heads =
        ["Variable", "", "Requests", "Transactions", "Ideal", "Moved", "Used", "Hits"].map(String::from).to_vec();
    format!("\n{}", table(&std::iter::once(heads).chain(sorted.into_iter().map(row)).collect::<Vec<_>>(), "<<>>>>>>"))
}
