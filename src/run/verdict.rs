//! The one rule for verdicts: a run that faulted or did no work meets no check, gets no advice and has no rank.

use std::borrow::Borrow;
use std::fmt;

use crate::report::{Report, Timing};
use crate::workload::{Dimensions, Workload};

/// A warp that computes its indices, tests them and returns takes fewer instructions than this. A benchmark may work for
/// far longer and store nothing, since its one store is only there to keep the compiler from removing the work.
const MOST_INSTRUCTIONS_OF_AN_EARLY_RETURN: u64 = 500;

/// Why a run can bear no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unfit {
    /// It went past faults.
    Faulted,
    /// Its threads returned before they reached their data.
    Idle,
    /// It is of a program that did not exit with 0, or one of whose launches faulted, was refused or did not end.
    Failed,
    /// It is of a program that launched nothing.
    NoLaunch,
}

impl Unfit {
    /// `reports` are of all the workload's launches. One of several may well have nothing left to do.
    pub(crate) fn of(workload: &Workload, reports: &[Report]) -> Option<Self> {
        Self::of_reports(reports, workload.buffers.iter().any(|buffer| !buffer.is_variable()), workload.guess.is_some())
    }

    /// The same for reports whose workload is gone.
    pub(crate) fn of_reports(reports: &[impl Borrow<Report>], has_buffers: bool, is_guessed: bool) -> Option<Self> {
        let reports = || reports.iter().map(Borrow::borrow);
        if reports().any(|report: &Report| report.faults > 0) {
            return Some(Unfit::Faulted);
        }
        let is_idle = |report: &Report| {
            let product = |size| Dimensions(size).count();
            let warps = product(report.grid_size).saturating_mul(product(report.block_size).div_ceil(32));
            let is_brief = report.warp_instructions / warps.max(1) < MOST_INSTRUCTIONS_OF_AN_EARLY_RETURN;
            (!report.touched_memory || only_read_a_bound(report))
                && report.printed.is_empty()
                && (is_brief || is_guessed)
        };
        (has_buffers && reports().all(is_idle)).then_some(Unfit::Idle)
    }
}

/// It stored nothing, and its loads had less than half a byte for each thread, so no thread loaded data of its own.
fn only_read_a_bound(report: &Report) -> bool {
    report.timing.as_ref().is_some_and(|Timing { global, texture, bulk, .. }| {
        let copies = bulk.as_ref().map_or(0, |bulk| bulk.load.requests + bulk.store.requests + bulk.reduce.requests);
        let other_requests = global.store.requests + global.atomic.requests + texture.requests + copies;
        other_requests == 0
            && (global.load.bytes_used as f64) < global.load.requests as f64 * report.mean_active_lanes / 2.0
    })
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Unfit::Faulted => "the run went past faults, so its figures and outputs are not the kernel's",
            Unfit::Failed => "the program or one of its kernels failed",
            Unfit::NoLaunch => "the program launched no kernel",
            Unfit::Idle => {
                "the run did no work: its threads returned before they reached their data, so check the arguments"
            }
        })
    }
}
