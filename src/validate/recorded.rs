//! Simulated recordings, with their statistics.

use serde::{Deserialize, Serialize};

use super::{Case, CaseResult, Summary, Thresholds, VERSION, simulate_each, summary};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Error, RunOptions};

/// Simulated outputs, cycles and counters beside a real GPU's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecordingsValidation {
    /// The version of this format.
    pub version: u32,
    /// One for each recording.
    pub cases: Vec<CaseResult>,
    /// One for each folder that holds only some of the cases.
    pub groups: Vec<Summary>,
    /// Over all cases.
    pub all: Summary,
    /// The wrong outputs and the missed thresholds, in words.
    pub failures: Vec<String>,
    /// The same as data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn validate(
    cases: &[Case],
    thresholds: &Thresholds,
    simulation: &RunOptions,
) -> Result<RecordingsValidation, Error> {
    let cases =
        simulate_each(cases.iter().collect(), "cases", simulation, |case: &Case, options| case.simulate(&options))?;
    let all = Summary::of("all", &cases.iter().collect::<Vec<_>>());
    let wrong =
        cases.iter().flat_map(|case| case.problems.iter().map(|how| Code::OutputsDiffer.error(how).within(&case.name)));
    let diagnostics = wrong.chain(thresholds.missed_by(&all)).collect();
    Ok(RecordingsValidation {
        version: VERSION,
        groups: summary::groups(&cases),
        cases,
        all,
        failures: Vec::new(),
        diagnostics,
    })
}
