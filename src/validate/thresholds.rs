//! The bounds that a validation must meet.

use super::{CounterMatches, CycleErrors, Summary};
use crate::diagnostic::{Code, Diagnostic, Place, Setting};
use crate::gates::Relation::{self, AtLeast, AtMost};

/// Bounds over all cases. Errors and shares are in percent.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Thresholds {
    /// The largest mean error in cycles.
    pub max_mean_error: Option<f64>,
    /// The largest median error in cycles.
    pub max_median_error: Option<f64>,
    /// The largest error in cycles of any one case.
    pub max_worst_error: Option<f64>,
    /// The least correlation of simulated with measured cycles.
    pub min_correlation: Option<f64>,
    /// The least share of all counters that are within their tolerance.
    pub min_counter_matches: Option<f64>,
}

impl Thresholds {
    pub(super) fn missed_by(&self, all: &Summary) -> Vec<Diagnostic> {
        let cycles = all.cycles.as_ref();
        let total = |part: fn(&CounterMatches) -> usize| all.counters.iter().map(part).sum::<usize>() as f64;
        let matches = cycles.map(|_| 100.0 * total(|kind| kind.within_tolerance) / total(|kind| kind.cases));
        self.missed_by_errors(cycles, matches)
    }

    pub(super) fn missed_by_errors(&self, cycles: Option<&CycleErrors>, matches: Option<f64>) -> Vec<Diagnostic> {
        let checks = [
            (Setting::MaxMeanError, AtMost, self.max_mean_error, cycles.map(|errors| errors.mean_error_percent)),
            (Setting::MaxMedianError, AtMost, self.max_median_error, cycles.map(|errors| errors.median_error_percent)),
            (Setting::MaxWorstError, AtMost, self.max_worst_error, cycles.map(|errors| errors.worst_error_percent)),
            (Setting::MinCorrelation, AtLeast, self.min_correlation, cycles.and_then(|errors| errors.correlation)),
            (Setting::MinCounterMatches, AtLeast, self.min_counter_matches, matches),
        ];
        let missed = |(setting, relation, bound, found): (Setting, Relation, Option<f64>, Option<f64>)| {
            let why = match (bound?, found) {
                (bound, Some(found)) if relation.holds(found, bound) => return None,
                (_, Some(found)) => format!("it is {found:.3}"),
                (_, None) => "there are too few timed cases to tell".into(),
            };
            Some(Code::ConditionUnmet.error(format!("the bound is missed: {why}")).at(Place::setting(setting, bound?)))
        };
        checks.into_iter().filter_map(missed).collect()
    }
}
