//! The reports of an earlier run, and how the costs have moved since.

use std::collections::BTreeSet;
use std::path::Path;

use gpusim::report::REPORT_VERSION;
use serde_json::Value;

use super::fields;

const MAX_BYTES: usize = 64 << 20;

/// Figures of which less is better, whatever else changes. Rates, shares and registers trade against one another.
const COSTS: [&str; 10] = [
    "cycles",
    "warp_instructions",
    "registers.stack_bytes",
    "registers.spill_store_bytes",
    "registers.spill_load_bytes",
    "l2.read_bytes",
    "l2.write_bytes",
    "l2.atomic_bytes",
    "dram.read_bytes",
    "dram.write_bytes",
];
/// The same, in the traffic of any space.
const TRAFFIC_COSTS: [&str; 2] = [".transactions", ".bank_conflicts"];

/// A report for each launch.
pub struct Baseline(Vec<Value>);

#[derive(Default)]
pub struct Changes {
    pub regressions: Vec<String>,
    pub others: Vec<String>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes = gpusim::read_file(path, MAX_BYTES).map_err(|error| error.to_string())?;
        let reports = match serde_json::from_str(&gpusim::decode_text(&bytes)) {
            Ok(Value::Array(reports)) if !reports.is_empty() => reports,
            Ok(report) => vec![report],
            Err(error) => return Err(format!("{}: {error}", not_a_report("it is not JSON"))),
        };
        reports.iter().try_for_each(check_format)?;
        Ok(Baseline(reports))
    }

    pub fn reports(&self) -> &[Value] {
        &self.0
    }

    pub fn changes(&self, launch: usize, report: &Value, tolerance_percent: f64) -> Changes {
        let (earlier, mut changes) = (&self.0[launch], Changes::default());
        for shape in ["grid_size", "block_size"].into_iter().filter(|&shape| earlier[shape] != report[shape]) {
            changes.others.push(format!("{shape} changed from {} to {}", earlier[shape], report[shape]));
        }
        if earlier["sampled"].is_null() && !report["sampled"].is_null() {
            changes
                .regressions
                .push("the baseline timed every block, so estimates from --sample cannot meet it".into());
            return changes;
        }
        let [theirs, ours] = [earlier, report].map(|side| &side["made_from"]);
        if theirs.is_null() {
            changes.others.push(
                "it does not record its settings, compiler and arguments; save it again to have them checked".into(),
            );
        } else {
            for part in ["gpusim", "launch"].into_iter().filter(|&part| theirs[part] != ours[part]) {
                changes.others.push(format!("made_from.{part} changed from {} to {}", theirs[part], ours[part]));
            }
        }
        for path in costs(earlier).chain(costs(report)).collect::<BTreeSet<_>>() {
            let [Some(old), Some(new)] = [earlier, report].map(|side| fields::get(side, &path)?.as_f64()) else {
                changes.others.push(format!("{path} is not compared, since only one of the reports has it"));
                continue;
            };
            if 100.0 * (new - old).abs() <= tolerance_percent * old {
                continue;
            }
            let share = if old > 0.0 { format!(" ({:+.2}%)", 100.0 * (new - old) / old) } else { String::new() };
            if new > old {
                let excess = format!("past the tolerance of {tolerance_percent}%");
                changes.regressions.push(format!("{path} grew from {old} to {new}{share}, {excess}"));
            } else {
                changes.others.push(format!("{path} improved from {old} to {new}{share}"));
            }
        }
        changes
    }
}

fn costs(report: &Value) -> impl Iterator<Item = String> {
    let is_cost = |path: &String| COSTS.contains(&path.as_str()) || TRAFFIC_COSTS.iter().any(|end| path.ends_with(end));
    fields::paths(report).into_iter().filter(|path| !path.starts_with("made_from.")).filter(is_cost)
}

fn check_format(report: &Value) -> Result<(), String> {
    let version = report["version"].as_u64().ok_or_else(|| not_a_report("it has no whole number in `version`"))?;
    if version > REPORT_VERSION.into() {
        return Err(format!(
            "its format is version {version}, and this gpusim reads up to {REPORT_VERSION}; update it"
        ));
    }
    if let Some(name) = ["kernel", "config"].into_iter().find(|&name| !report[name].is_string()) {
        return Err(not_a_report(&format!("it names no `{name}`")));
    }
    // Every report has this cost, so there is always something to compare.
    let mut counts = costs(report).chain(["warp_instructions".into()]);
    match counts.find(|path| !fields::get(report, path).is_some_and(Value::is_u64)) {
        Some(path) => Err(not_a_report(&format!("it has no count in `{path}`"))),
        None => Ok(()),
    }
}

fn not_a_report(reason: &str) -> String {
    format!("this is not the output of `gpusim run --json`, as {reason}")
}
