//! What a program did on the card. The field names are the JSON names.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Direction, Overhead, Transfer};
use crate::advise::Advice;
use crate::diagnostic::{Diagnostic, Spelling};
use crate::{Report, Unfit};

/// What a whole program did on the card.
///
/// Its times are simulated. They run on through the launches and copies, one after another, and leave out the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProgramReport {
    /// The version of the JSON format.
    pub version: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// How it ended.
    pub exit: Exit,
    /// The config's name.
    pub config: String,
    /// The card that the config describes.
    pub board: String,
    /// The costliest first.
    pub kernels: Vec<KernelSummary>,
    /// The launches that were refused, faulted or were cut short, which are in no other figure.
    pub unfinished_launches: u64,
    /// The copies and sets of each direction.
    pub transfer_totals: BTreeMap<Direction, TransferTotal>,
    /// The calls that were computed on the host and are in no time, such as cuBLAS's, with how often each was made.
    pub untimed_calls: BTreeMap<String, u64>,
    /// The calls that were refused as not supported.
    pub unsupported_calls: Vec<String>,
    /// The launches and copies that waited here for another stream's work, where a card could have overlapped them.
    pub overlaps: u64,
    /// Faults, refusals and warnings, each once.
    pub diagnostics: Vec<Diagnostic>,
    /// The advice on each of the costliest kernels, if it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    /// The advice on its launches and copies as a whole, the greatest saving first, if it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overheads: Vec<Overhead>,
    /// Every launch that ran to its end, in order, if [`lists_launches`](super::ProgramOptions::lists_launches) was set.
    pub launches: Vec<LaunchRecord>,
    /// The same for copies and sets.
    pub transfers: Vec<TransferRecord>,
}

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// With this exit code.
    Code(i32),
    /// Killed by this signal.
    Signal(i32),
}

/// All the launches of one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelSummary {
    /// Its PTX name.
    pub kernel: String,
    /// How often it ran to its end.
    pub launches: u64,
    /// How many of those launches were timed.
    pub timed_launches: u64,
    /// How many of those ran with no timing, and have the figures of earlier launches like them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated_launches: Option<u64>,
    /// Their time together; absent if there were none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub microseconds: Option<f64>,
    /// The bytes that their global loads and stores asked for.
    pub global_bytes_used: u64,
    /// The bytes of those accesses' transactions.
    pub global_bytes_moved: u64,
    /// Those of them that a better layout would spare.
    #[serde(default)]
    pub global_bytes_wasted: u64,
    /// The number of the longest launch, counted from 0 over all kernels. With no timing, it has the most instructions.
    pub longest_launch: u64,
    /// Its report. Only this one keeps a profile.
    pub longest: Report,
}

/// One launch of a program. In JSON it is a report with four more fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaunchRecord {
    /// Its number, counted from 0.
    pub launch: u64,
    /// Whether the options chose it.
    pub chosen: bool,
    /// 0 for the default stream, and otherwise the stream's number in the order of creation.
    pub stream: u64,
    /// When it started.
    pub start_microseconds: f64,
    /// What it did.
    #[serde(flatten)]
    pub report: Report,
}

/// One copy or set of a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TransferRecord {
    /// What it moved.
    #[serde(flatten)]
    pub transfer: Transfer,
    /// As a launch's.
    pub stream: u64,
    /// When it started.
    pub start_microseconds: f64,
    /// How long it took.
    pub microseconds: f64,
}

/// Several copies or sets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TransferTotal {
    /// How many there were.
    pub count: u64,
    /// What they moved.
    pub bytes: u64,
    /// Their time together.
    pub microseconds: f64,
}

impl ProgramReport {
    /// The time of all timed launches.
    pub fn kernel_microseconds(&self) -> f64 {
        self.kernels.iter().filter_map(|kernel| kernel.microseconds).fold(0.0, |sum, time| sum + time)
    }

    /// Why the program's figures can bear no verdict, if they cannot.
    pub fn unfit(&self) -> Option<Unfit> {
        let has_error = self.diagnostics.iter().any(|found| found.severity == crate::diagnostic::Severity::Error);
        if has_error || self.unfinished_launches > 0 || self.exit != Exit::Code(0) {
            return Some(Unfit::Failed);
        } else if self.kernels.is_empty() {
            return Some(Unfit::NoLaunch);
        }
        let longest = self.kernels.iter().map(|kernel| &kernel.longest);
        let has_buffers = longest.clone().any(super::provenance::has_buffer);
        Unfit::of_reports(
            &Vec::from_iter(self.launches.iter().map(|launch| &launch.report).chain(longest)),
            has_buffers,
            false,
        )
    }

    /// Rewrites the notes, warnings and remedies with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        self.launches.iter_mut().for_each(|launch| launch.report.spell(spelling));
        self.kernels.iter_mut().for_each(|kernel| kernel.longest.spell(spelling));
        self.advice.iter_mut().for_each(|advice| advice.spell(spelling));
    }
}

impl KernelSummary {
    pub(super) fn new(launch: u64, report: &Report) -> Self {
        KernelSummary {
            kernel: report.kernel.clone(),
            launches: 0,
            timed_launches: 0,
            repeated_launches: None,
            microseconds: None,
            global_bytes_used: 0,
            global_bytes_moved: 0,
            global_bytes_wasted: 0,
            longest_launch: launch,
            longest: report.clone(),
        }
    }

    /// Counts a launch, and returns whether it is the longest so far.
    pub(super) fn add(&mut self, launch: u64, report: &Report) -> bool {
        if report.timing.iter().flat_map(|timing| &timing.sampled).any(|sampled| sampled.timed_blocks == 0) {
            *self.repeated_launches.get_or_insert(0) += 1;
        }
        self.launches += 1;
        if let Some(timing) = &report.timing {
            self.timed_launches += 1;
            *self.microseconds.get_or_insert(0.0) += timing.microseconds;
            for traffic in [&timing.global.load, &timing.global.store] {
                self.global_bytes_used += traffic.bytes_used;
                self.global_bytes_moved += traffic.bytes_moved;
                self.global_bytes_wasted += traffic.bytes_wasted();
            }
        }
        let length = |report: &Report| (report.timing.as_ref().map(|timing| timing.cycles), report.warp_instructions);
        if length(report) > length(&self.longest) {
            (self.longest_launch, self.longest) = (launch, report.clone());
        }
        self.longest_launch == launch
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exited with {code}"),
            Exit::Signal(signal) => write!(f, "was killed by signal {signal}"),
        }
    }
}
