//! What a real GPU did with a workload. `gpusim-hardware` writes recordings, and `gpusim validate` reads them.

mod digest;
mod files;
mod source;

use std::collections::BTreeMap;
use std::path::Path;

pub use digest::{Digest, DigestMatch};
pub use files::{RECORDING_SUFFIX, files_under};
use serde::{Deserialize, Serialize};
pub use source::{Fingerprint, LaunchSource};

use crate::Config;
use crate::Error;
use crate::diagnostic::Code;

/// The version of the JSON format.
pub const RECORDING_VERSION: u32 = 1;
const MAX_RECORDING_BYTES: usize = 256 << 20;

/// What a real GPU did with a workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    /// The version of the JSON format.
    pub version: u32,
    /// The GPU.
    pub card: Card,
    /// Its paths are relative to the recording's folder.
    pub source: LaunchSource,
    /// What the GPU was given, to tell when the recording is stale.
    pub fingerprint: Fingerprint,
    /// What was taken off each time that events measured.
    pub event_overhead_nanoseconds: u64,
    /// One for each launch.
    pub launches: Vec<RecordedLaunch>,
    /// Each buffer after the last launch, by name.
    pub outputs: BTreeMap<String, Digest>,
}

/// A real GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// As its driver calls it.
    pub name: String,
    /// 90 for 9.0.
    pub compute_capability: u32,
    /// The number of its SMs.
    pub sms: u32,
    /// The newest CUDA that the driver supports, such as `13.0`.
    pub driver: String,
    /// Measured while the card was busy.
    pub sm_clock_mhz: f64,
    /// As its driver reports it.
    pub memory_clock_mhz: f64,
}

/// One launch on a real GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedLaunch {
    /// The kernel's name in the PTX.
    pub kernel: String,
    /// A thread's registers.
    pub registers: u32,
    /// A thread's local memory.
    pub local_bytes: u32,
    /// The resident blocks that the driver allows.
    pub blocks_per_sm: u32,
    /// From events.
    pub nanoseconds: Spread,
    /// Absent if the card's profiler was not used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<ProfilerCounts>,
}

/// What Nsight Compute measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfilerCounts {
    /// The launch's length in SM clock cycles.
    pub cycles: Spread,
    /// The same as time.
    pub nanoseconds: Spread,
    /// By the path of the report's field that means the same, such as `global.load.transactions`.
    pub counters: BTreeMap<String, u64>,
}

/// Repeated measurements of one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    /// The middle one.
    pub median: u64,
    /// The least.
    pub min: u64,
    /// The greatest.
    pub max: u64,
}

impl Spread {
    /// `None` if there is no sample.
    pub fn of(samples: impl IntoIterator<Item = u64>) -> Option<Self> {
        let mut sorted: Vec<u64> = samples.into_iter().collect();
        sorted.sort_unstable();
        let (min, max) = (*sorted.first()?, *sorted.last()?);
        Some(Spread { median: sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]), min, max })
    }
}

impl Recording {
    /// Reads a recording of a version that this gpusim knows.
    pub fn read(path: &Path) -> Result<Self, Error> {
        read_versioned(path, "recording", RECORDING_VERSION)
    }

    /// The cycles of all its launches: as counted where they were, and else from their time and the clock.
    pub fn cycles(&self) -> u64 {
        let cycles = |launch: &RecordedLaunch| match &launch.profile {
            Some(profile) => profile.cycles.median,
            None => (launch.nanoseconds.median as f64 * self.card.sm_clock_mhz / 1e3).round() as u64,
        };
        self.launches.iter().map(cycles).fold(0, u64::saturating_add)
    }
}

/// Reads a JSON object, once its `version` is known to be the one that `T` describes.
pub fn read_versioned<T: serde::de::DeserializeOwned>(path: &Path, kind: &str, known: u32) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = crate::text::decode_text(&crate::text::read_file(path, MAX_RECORDING_BYTES)?);
    let invalid =
        |error: serde_json::Error| Code::Recording.error(format!("{} is not a {kind}: {error}", path.display()));
    match serde_json::from_str(&text).map_err(invalid)? {
        Versioned { version } if version == known => Ok(serde_json::from_str(&text).map_err(invalid)?),
        Versioned { version } => Err(Code::Recording
            .error(format!(
                "{} is a {kind} of version {version}, and this gpusim reads version {known}",
                path.display()
            ))
            .into()),
    }
}

impl Card {
    /// The newest built-in GPU that is no newer than the card, with the overlay of its board if the card's name has that.
    pub fn nearest_builtin(&self) -> String {
        let names = Config::builtin_names();
        let is_no_newer = |name: &str| {
            name.strip_prefix("sm_").and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n <= self.compute_capability)
        };
        let gpu = *names.iter().rfind(|name| is_no_newer(name)).unwrap_or(&names[0]);
        let words = Vec::from_iter(self.name.split([' ', '-']).map(str::to_lowercase));
        let is_this = |spec: &String| {
            let board = spec.split_once('+').filter(|&(base, _)| base == gpu).map(|(_, board)| board);
            board.is_some_and(|board| board.split('_').all(|part| words.iter().any(|word| word == part)))
        };
        Config::builtin_boards().into_iter().find(is_this).unwrap_or(gpu.into())
    }
}

#[test]
fn a_spread_has_the_middle_and_the_ends() {
    assert_eq!(Spread::of([9, 1, 4]), Some(Spread { median: 4, min: 1, max: 9 }));
    assert_eq!(Spread::of([8, 2, 4, 100]), Some(Spread { median: 6, min: 2, max: 100 }));
    assert_eq!(Spread::of([]), None);
}

#[test]
fn a_card_gets_its_own_board_where_there_is_one() {
    let nearest = |(name, compute_capability): (&str, u32)| {
        let (driver, sm_clock_mhz, memory_clock_mhz) = ("13.0".into(), 1.0, 1.0);
        Card { name: name.into(), compute_capability, sms: 1, driver, sm_clock_mhz, memory_clock_mhz }.nearest_builtin()
    };
    let cards = [("NVIDIA H200", 90), ("NVIDIA H100 80GB HBM3", 90), ("NVIDIA A100-SXM4-80GB", 80), ("NVIDIA L40", 89)];
    assert_eq!(cards.map(nearest), ["sm_90+h200", "sm_90", "sm_80+a100_80gb", "sm_89"]);
}
