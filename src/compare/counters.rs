//! Choosing the fields of the reports that explain a gap in time.
//!
//! Every field of the report's JSON is a candidate, so a new one shows up as soon as it differs.

use std::collections::BTreeMap;

use crate::report::Report;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A field of the reports that differs between the sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counter {
    /// Its path in the report's JSON.
    pub name: String,
    /// One for each side; null where the side lacks it.
    pub values: Vec<Value>,
}

/// Patterns are the start of a path, or its end if they start with a dot.
type Patterns = &'static [&'static str];

/// Not figures, shown elsewhere, or implied by another row.
const HIDDEN: Patterns = &[
    "version",
    "config",
    "board",
    "checked_against",
    "measured_error_percent",
    "made_from",
    "sampled",
    "notes",
    "warnings",
    "diagnostics",
    "printed",
    "profile",
    "cycles",
    "microseconds",
    "registers.cap",
    "registers.without_spills",
    "occupancy.max_warps_per_sm",
    "occupancy.percent",
    "occupancy.carveout_bytes",
    "occupancy.blocks_per_sm_without_spills",
    "local.load",
    "local.store",
    "shared.load.bytes_moved",
    "shared.store.bytes_moved",
    "shared.atomic.bytes_moved",
    "dram.gb_per_s",
    "dram.percent_of_peak",
    ".transactions_by_size",
    ".bytes_used",
    ".hits",
    ".misses",
];

/// Whole numbers that do not add up over launches.
const STATIC: Patterns = &["registers", "occupancy", "block_memory"];

/// From the launch, through the SM, out to DRAM. Fields that are not named here come last.
const ORDER: Patterns = &[
    "kernel",
    "grid_size",
    "block_size",
    "cluster_size",
    "clock_mhz",
    "bottleneck",
    "bottleneck_while_running",
    "utilization_percent",
    "warp_instructions",
    "mean_active_lanes",
    "registers",
    "occupancy",
    "achieved_occupancy_percent",
    "block_memory",
    "register_file",
    "shared",
    "remote",
    "local",
    "block",
    "global",
    "bulk",
    "constant",
    "texture",
    "constant_cache",
    "texture_cache",
    "block_cache",
    "l1",
    "l2",
    "dram",
];

/// Counts that are closer than this share of the larger explain nothing.
const LEAST_CHANGE: f64 = 0.02;
/// Nor does a unit that is less busy than this on every side.
const BUSY_PERCENT: f64 = 50.0;

/// The bottleneck, and what differs between the sides that have reports.
pub fn explaining(sides: &[Option<&[Report]>]) -> Vec<Counter> {
    let sides: Vec<_> = sides.iter().map(|reports| reports.map(combined)).collect();
    let mut names: Vec<&String> = sides.iter().flatten().flat_map(BTreeMap::keys).collect();
    names.sort_by_key(|name| (rank(name), *name));
    names.dedup();
    let value = |fields: &Fields, name: &str| fields.get(name).cloned().unwrap_or_default();
    let repeats_bottleneck = |name: &str| {
        name == "bottleneck_while_running"
            && sides.iter().flatten().all(|fields| fields.get(name) == fields.get("bottleneck"))
    };
    names.retain(|name| {
        let values: Vec<Value> = sides.iter().flatten().map(|fields| value(fields, name)).collect();
        *name == "bottleneck" || (explains(name, &values) && !repeats_bottleneck(name))
    });
    let counter = |name: &String| Counter {
        name: name.clone(),
        values: sides.iter().map(|side| side.as_ref().map_or(Value::Null, |fields| value(fields, name))).collect(),
    };
    names.into_iter().map(counter).collect()
}

fn rank(name: &str) -> usize {
    ORDER.iter().position(|pattern| matches(name, pattern)).unwrap_or(ORDER.len())
}

fn explains(name: &str, values: &[Value]) -> bool {
    if !values.iter().any(Value::is_number) {
        return values.iter().any(|value| *value != values[0]);
    }
    let numbers = || values.iter().map(|value| value.as_f64().unwrap_or(0.0));
    let (least, most) = (numbers().fold(f64::MAX, f64::min), numbers().fold(0.0, f64::max));
    let is_idle_unit = matches(name, "utilization_percent") && most < BUSY_PERCENT;
    let is_exact = values.iter().any(Value::is_u64) && is_any(name, STATIC);
    let is_new_cache = name.ends_with(".hit_percent") && values.contains(&Value::Null);
    is_new_cache || !is_idle_unit && most - least > if is_exact { 0.0 } else { LEAST_CHANGE * most }
}

type Fields = BTreeMap<String, Value>;

/// The longest launch's fields, with counts summed over all launches.
fn combined(reports: &[Report]) -> Fields {
    let mut reports: Vec<&Report> = reports.iter().collect();
    reports.sort_by_key(|report| std::cmp::Reverse(report.timing.as_ref().map(|timing| timing.cycles)));
    let mut launches = reports.into_iter().map(|report| {
        let mut fields = Fields::new();
        flatten(String::new(), serde_json::to_value(report).unwrap_or_default(), &mut fields);
        fields
    });
    let mut total = launches.next().unwrap_or_default();
    for (name, value) in launches.flatten() {
        if let Some(count) = value.as_u64().filter(|_| !is_any(&name, STATIC)) {
            let sum = total.entry(name).or_default();
            *sum = sum.as_u64().unwrap_or(0).saturating_add(count).into();
        }
    }
    total
}

fn flatten(path: String, value: Value, fields: &mut Fields) {
    match value {
        _ if is_any(&path, HIDDEN) => {}
        Value::Object(members) => members.into_iter().for_each(|(key, member)| {
            flatten(if path.is_empty() { key } else { format!("{path}.{key}") }, member, fields);
        }),
        leaf => drop(fields.insert(path, leaf)),
    }
}

fn is_any(path: &str, patterns: Patterns) -> bool {
    patterns.iter().any(|pattern| matches(path, pattern))
}

fn matches(path: &str, pattern: &str) -> bool {
    if pattern.starts_with('.') {
        return path.ends_with(pattern);
    }
    path.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
