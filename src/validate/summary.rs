//! Statistics over cases.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counters::KINDS;
use super::{CaseResult, Cycles, OutputsMatch};

/// Statistics over some cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Their folder, or `all`.
    pub name: String,
    /// How many there are.
    pub cases: usize,
    /// How many of them left the card's outputs.
    pub right_outputs: usize,
    /// Absent where no case was timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cycles: Option<CycleErrors>,
    /// One for each counter that any of them has.
    pub counters: Vec<CounterMatches>,
}

/// Statistics of the errors' sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CycleErrors {
    /// The mean.
    pub mean_error_percent: f64,
    /// The median.
    pub median_error_percent: f64,
    /// The largest.
    pub worst_error_percent: f64,
    /// Pearson's, of the logarithms, so that the longest kernels do not decide it. Absent for fewer than 3 cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<f64>,
}

/// How often a counter agrees with the card's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CounterMatches {
    /// The counter.
    pub name: String,
    /// The cases that have it.
    pub cases: usize,
    /// Those in which it is within its tolerance.
    pub within_tolerance: usize,
}

impl Summary {
    pub(super) fn of(name: &str, cases: &[&CaseResult]) -> Self {
        let matches = |name: &'static str| {
            let found = || cases.iter().flat_map(|case| &case.counters).filter(|counter| counter.name == name);
            let within_tolerance = found().filter(|counter| counter.within_tolerance).count();
            CounterMatches { name: name.into(), cases: found().count(), within_tolerance }
        };
        Summary {
            name: name.into(),
            cases: cases.len(),
            right_outputs: cases.iter().filter(|case| case.outputs <= OutputsMatch::Close).count(),
            cycles: CycleErrors::of(&cases.iter().filter_map(|case| case.cycles).collect::<Vec<_>>()),
            counters: KINDS.iter().map(|kind| matches(kind.name)).filter(|matches| matches.cases > 0).collect(),
        }
    }
}

/// A summary for each folder that holds some of the cases but not all.
pub fn groups(cases: &[CaseResult]) -> Vec<Summary> {
    let mut folders = BTreeMap::<&str, Vec<&CaseResult>>::new();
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
    pub(super) fn of_pairs(pairs: &[(f64, f64)]) -> Option<Self> {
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
