//! Simulated counters and resources beside measured ones.

use crate::Report;
use crate::recording::RecordedLaunch;
use serde::{Deserialize, Serialize};

/// A simulated counter beside the card's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeasuredCounter {
    /// What is counted, such as `global_transactions`.
    pub name: String,
    /// The simulator's count.
    pub simulated: u64,
    /// The card's count.
    pub measured: u64,
    /// Whether they agree as closely as that counter must.
    pub within_tolerance: bool,
}

pub struct Kind {
    pub name: &'static str,
    /// The report's fields that add up to it.
    fields: &'static [&'static str],
    /// It matches if it is within either of these.
    pub percent: u64,
    pub absolute: u64,
}

const fn kind(name: &'static str, fields: &'static [&'static str], percent: u64, absolute: u64) -> Kind {
    Kind { name, fields, percent, absolute }
}

const REGISTERS: &str = "registers.per_thread";
const LOCAL_BYTES: &str = "registers.stack_bytes";
const BLOCKS_PER_SM: &str = "occupancy.blocks_per_sm";

/// Absolute tolerances cover what a card counts beside the kernel's own work, such as fetching its code.
pub const KINDS: [Kind; 9] = [
    kind("warp_instructions", &["warp_instructions"], 15, 100),
    kind("global_transactions", &["global.load.transactions", "global.store.transactions"], 1, 0),
    kind("shared_transactions", &["shared.load.transactions", "shared.store.transactions"], 7, 0),
    kind("local_transactions", &["local.load.transactions", "local.store.transactions"], 30, 0),
    kind("l2_bytes", &["l2.read_bytes", "l2.write_bytes"], 15, 64 << 10),
    kind("dram_read_bytes", &["dram.read_bytes"], 15, 256 << 10),
    kind("registers", &[REGISTERS], 15, 4),
    kind("local_bytes", &[LOCAL_BYTES], 30, 16),
    kind("blocks_per_sm", &[BLOCKS_PER_SM], 0, 0),
];

/// Those that both sides have, and that either finds above 0. A sequence has the sum of its launches' counts, and the
/// largest of their resources.
pub fn compare(reports: &[Report], launches: &[RecordedLaunch]) -> Vec<MeasuredCounter> {
    let reports: Vec<_> = reports.iter().filter_map(|report| serde_json::to_value(report).ok()).collect();
    let counter = |kind: &Kind| {
        let simulated =
            kind.total(&reports, |report, field| field.split('.').fold(report, |at, key| &at[key]).as_u64())?;
        let measured = kind.total(launches, measured)?;
        let tolerance = (measured.saturating_mul(kind.percent) / 100).max(kind.absolute);
        let within_tolerance = simulated.abs_diff(measured) <= tolerance;
        (simulated > 0 || measured > 0).then_some(MeasuredCounter {
            name: kind.name.into(),
            simulated,
            measured,
            within_tolerance,
        })
    };
    KINDS.iter().filter_map(counter).collect()
}

impl Kind {
    fn total<T>(&self, launches: &[T], read: impl Fn(&T, &str) -> Option<u64>) -> Option<u64> {
        let is_resource = matches!(self.fields, [REGISTERS | LOCAL_BYTES | BLOCKS_PER_SM]);
        let combine = if is_resource { u64::max } else { u64::saturating_add };
        let mut values = launches.iter().flat_map(|launch| self.fields.iter().map(|field| read(launch, field)));
        values.try_fold(0, |total, value| Some(combine(total, value?)))
    }
}

fn measured(launch: &RecordedLaunch, field: &str) -> Option<u64> {
    match field {
        REGISTERS => Some(launch.registers.into()),
        LOCAL_BYTES => Some(launch.local_bytes.into()),
        BLOCKS_PER_SM => Some(launch.blocks_per_sm.into()),
        _ => launch.profile.as_ref()?.counters.get(field).copied(),
    }
}
