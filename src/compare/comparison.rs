//! A comparison as data. The field names are the JSON names.

use serde::{Deserialize, Serialize};

use super::{AddedStorage, Counter, Verdict};
use crate::diagnostic::{Diagnostic, Spelling};
use crate::report::CheckedAgainst;
use crate::{Config, Report};

/// One workload's results on every side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this format.
    pub version: u32,
    /// What each side is.
    pub sides: Vec<SideDescription>,
    /// What each side did.
    #[serde(flatten)]
    pub workload: SideBySide,
}

/// What a side is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SideDescription {
    /// Its name.
    pub label: String,
    /// Its config's name.
    pub config: String,
    /// The card that the config describes.
    pub board: String,
    /// What the config's predictions have been compared with.
    pub checked_against: CheckedAgainst,
    /// What sets it apart, as its user wrote it.
    #[serde(rename = "flags")]
    pub variation: String,
    /// What the config's proposed features add to an SM.
    pub added_storage: Vec<AddedStorage>,
}

/// What each side did with one workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SideBySide {
    /// One for each side.
    pub results: Vec<SideResult>,
    /// The reports' fields that differ.
    pub counters: Vec<Counter>,
    /// Where the launches come from, what they differ in, and what was not compared exactly.
    pub notes: Vec<String>,
    /// The same as data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// What came of one side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum SideResult {
    /// It ran to its end, and did work.
    Finished(Finished),
    /// It does not compile or does not fit its chip.
    #[non_exhaustive]
    CannotLaunch {
        /// The reason in words.
        error: String,
        /// The same as data.
        diagnostic: Diagnostic,
    },
    /// It stopped at a fault, or went past some.
    #[non_exhaustive]
    Faulted {
        /// The reason in words.
        error: String,
        /// The same as data.
        diagnostic: Diagnostic,
    },
    /// Its threads returned before they reached their data.
    #[non_exhaustive]
    Idle {
        /// The reason in words.
        error: String,
        /// The same as data.
        diagnostic: Diagnostic,
    },
}

/// A side that ran to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finished {
    /// The cycles of all its launches.
    pub cycles: u64,
    /// The same as time.
    pub microseconds: f64,
    /// Absent unless both this side and the baseline are right, and did the same work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speedup: Option<Speedup>,
    /// How its outputs agree with the baseline's, and with what its workload expects.
    pub outputs: Verdict,
    /// How they differ from either, in words.
    pub differences: Vec<String>,
    /// Whether any of those differences is from the baseline.
    pub differs_from_baseline: bool,
    /// The worst element of each buffer that is close, in words.
    pub worst_elements: Vec<String>,
    /// Why it cannot be shown to have done the baseline's work, though no output is known to be wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomparable: Option<String>,
    /// One for each launch.
    pub reports: Vec<Report>,
}

/// The baseline's figure over the side's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Speedup {
    /// In cycles.
    pub cycles: f64,
    /// In time, which differs where the clocks do.
    pub time: f64,
}

impl Comparison {
    /// Rewrites the errors, the notes and the warnings with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        self.workload.spell(spelling);
    }
}

impl SideDescription {
    pub(super) fn of(label: &str, config: &Config, variation: &str) -> Self {
        SideDescription {
            label: label.into(),
            config: config.name().into(),
            board: config.board().into(),
            checked_against: config.checked_against(),
            variation: variation.into(),
            added_storage: config.added_storage(),
        }
    }
}

impl SideBySide {
    pub(super) fn spell(&mut self, spelling: Spelling) {
        self.notes = self.diagnostics.iter().map(|note| note.spelled(spelling)).collect();
        for result in &mut self.results {
            match result {
                SideResult::Finished(finished) => finished.reports.iter_mut().for_each(|report| report.spell(spelling)),
                SideResult::CannotLaunch { error, diagnostic }
                | SideResult::Faulted { error, diagnostic }
                | SideResult::Idle { error, diagnostic } => *error = diagnostic.spelled(spelling),
            }
        }
    }
}

impl SideResult {
    /// Its figures, if it ran to its end.
    pub fn finished(&self) -> Option<&Finished> {
        if let SideResult::Finished(finished) = self { Some(finished) } else { None }
    }

    /// Its speed-up over the baseline, if it has one.
    pub fn speedup(&self) -> Option<Speedup> {
        self.finished()?.speedup
    }

    /// The report of each launch; none for a side that did not finish.
    pub fn reports(&self) -> &[Report] {
        self.finished().map_or(&[], |finished| &finished.reports)
    }
}
