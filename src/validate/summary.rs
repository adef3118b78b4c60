//! Statistics over cases, and the thresholds that they must meet.

use std::collections::BTreeMap;

use serde::Serialize;

use super::case::{Cycles, Outcome, Outputs};
use super::counters::KINDS;
use crate::gates::{Relation, parse_bound};

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub cases: usize,
    pub right_outputs: usize,
    /// Absent where no case was timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<CycleErrors>,
    pub counters: Vec<Matches>,
}

/// Of the errors' sizes.
#[derive(Debug, PartialEq, Serialize)]
pub struct CycleErrors {
    pub mean_error_percent: f64,
    pub median_error_percent: f64,
    pub worst_error_percent: f64,
    /// Pearson's, of the logarithms, so that the longest kernels do not decide it. Absent for fewer than 3 cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation: Option<f64>,
}

#[derive(Serialize)]
pub struct Matches {
    pub name: &'static str,
    pub cases: usize,
    pub within_tolerance: usize,
}

impl Summary {
    pub fn of(name: &str, cases: &[&Outcome]) -> Self {
        let matches = |name: &'static str| {
            let found = || cases.iter().flat_map(|case| &case.counters).filter(|counter| counter.name == name);
            let within_tolerance = found().filter(|counter| counter.within_tolerance).count();
            Matches { name, cases: found().count(), within_tolerance }
        };
        Summary {
            name: name.into(),
            cases: cases.len(),
            right_outputs: cases.iter().filter(|case| case.outputs <= Outputs::Close).count(),
            cycles: CycleErrors::of(&cases.iter().filter_map(|case| case.cycles).collect::<Vec<_>>()),
            counters: KINDS.iter().map(|kind| matches(kind.name)).filter(|matches| matches.cases > 0).collect(),
        }
    }
}

/// A summary for each folder that holds some of the cases but not all.
pub fn groups(cases: &[Outcome]) -> Vec<Summary> {
    let mut folders = BTreeMap::<&str, Vec<&Outcome>>::new();
    for case in cases {
        case.name.match_indices('/').for_each(|(end, _)| folders.entry(&case.name[..end]).or_default().push(case));
    }
    folders.iter().filter(|(_, some)| some.len() < cases.len()).map(|(name, some)| Summary::of(name, some)).collect()
}

impl CycleErrors {
    fn of(cycles: &[Cycles]) -> Option<Self> {
        Self::of_pairs(&Vec::from_iter(cycles.iter().map(|cycles| (cycles.simulated as f64, cycles.measured as f64))))
    }

    /// Each pair is a simulated figure and a measured one.
    pub fn of_pairs(pairs: &[(f64, f64)]) -> Option<Self> {
        let mut errors: Vec<f64> = pairs.iter().map(|(ours, theirs)| 100.0 * (ours / theirs - 1.0).abs()).collect();
        errors.sort_by(f64::total_cmp);
        Some(CycleErrors {
            worst_error_percent: *errors.last()?,
            mean_error_percent: mean(errors.iter().copied()),
            median_error_percent: errors[(errors.len() - 1) / 2].midpoint(errors[errors.len() / 2]),
            correlation: correlation(pairs),
        })
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let deviations = |side: fn(&(f64, f64)) -> f64| -> Vec<f64> {
        let logs = || pairs.iter().map(|pair| side(pair).ln());
        let centre = mean(logs());
        logs().map(|log| log - centre).collect()
    };
    let (x, y) = (deviations(|pair| pair.1), deviations(|pair| pair.0));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt()).filter(|r| r.is_finite() && pairs.len() >= 3)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds over all cases; one that is missed gives exit code 1, as wrong outputs do")]
pub struct Thresholds {
    /// The largest mean error in cycles
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_mean_error: Option<f64>,
    /// The largest median error in cycles
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_median_error: Option<f64>,
    /// The largest error in cycles of any one case
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    max_worst_error: Option<f64>,
    /// The least correlation of simulated with measured cycles
    #[arg(long, value_name = "R", value_parser = parse_bound)]
    min_correlation: Option<f64>,
    /// The least share of all counters that are within their tolerance
    #[arg(long, value_name = "PERCENT", value_parser = parse_bound)]
    min_counter_matches: Option<f64>,
}

impl Thresholds {
    pub fn missed_by(&self, all: &Summary) -> Vec<String> {
        let cycles = all.cycles.as_ref();
        let total = |part: fn(&Matches) -> usize| all.counters.iter().map(part).sum::<usize>() as f64;
        let matches = cycles.map(|_| 100.0 * total(|kind| kind.within_tolerance) / total(|kind| kind.cases));
        self.missed_by_errors(cycles, matches)
    }

    pub fn missed_by_errors(&self, cycles: Option<&CycleErrors>, matches: Option<f64>) -> Vec<String> {
        let checks = [
            ("max-mean-error", self.max_mean_error, cycles.map(|errors| errors.mean_error_percent)),
            ("max-median-error", self.max_median_error, cycles.map(|errors| errors.median_error_percent)),
            ("max-worst-error", self.max_worst_error, cycles.map(|errors| errors.worst_error_percent)),
            ("min-correlation", self.min_correlation, cycles.and_then(|errors| errors.correlation)),
            ("min-counter-matches", self.min_counter_matches, matches),
        ];
        let relation = |flag: &str| if flag.starts_with("max") { Relation::AtMost } else { Relation::AtLeast };
        let missed = |(flag, bound, found): (&str, Option<f64>, Option<f64>)| match (bound?, found) {
            (bound, Some(found)) if relation(flag).holds(found, bound) => None,
            (bound, Some(found)) => Some(format!("--{flag} {bound} is missed: it is {found:.3}")),
            (bound, None) => Some(format!("--{flag} {bound} is missed: there are too few timed cases to tell")),
        };
        checks.into_iter().filter_map(missed).collect()
    }
}

#[test]
fn errors_are_unsigned_and_correlation_is_of_logarithms() {
    let of = |pairs: &[(u64, u64)]| CycleErrors::of(&pairs.iter().map(|&(a, b)| Cycles::new(a, b)).collect::<Vec<_>>());
    let errors = of(&[(50, 100), (125, 100), (100, 100), (325, 100)]).unwrap();
    assert_eq!(
        (errors.mean_error_percent, errors.median_error_percent, errors.worst_error_percent),
        (75.0, 37.5, 225.0)
    );
    // The logarithms are (1, 3, 2) and (1, 2, 3).
    assert!((of(&[(10, 10), (1000, 100), (100, 1000)]).unwrap().correlation.unwrap() - 0.5).abs() < 1e-12);
    assert_eq!(of(&[]), None);
}
