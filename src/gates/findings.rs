//! What holding figures to checks found.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Condition;
use crate::diagnostic::{Code, Diagnostic, Setting, Spelling};

/// The checks that were met and those that were not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// Every check, if all are met; otherwise none.
    pub met: Vec<Check>,
    /// Conditions that are unmet, and costs that have grown.
    pub unmet: Vec<Diagnostic>,
    /// Checks that can be neither met nor unmet, such as a condition on a field that the report lacks.
    pub invalid: Vec<Diagnostic>,
    /// Differences from the baseline that fail nothing.
    pub changes: Vec<Diagnostic>,
}

/// One thing that figures were held to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// A condition, as it was written.
    Condition(String),
    /// The baseline's costs.
    #[non_exhaustive]
    Baseline {
        /// How far each cost was allowed to grow.
        tolerance_percent: f64,
    },
}

impl From<&Condition> for Check {
    fn from(condition: &Condition) -> Self {
        Check::Condition(condition.to_string())
    }
}

impl Findings {
    /// Whether every check could be made, and was met.
    pub fn are_met(&self) -> bool {
        self.unmet.is_empty() && self.invalid.is_empty()
    }

    /// The changes and the checks that were met, as a paragraph that starts with an empty line; or nothing.
    pub fn text(&self, spelling: Spelling) -> String {
        let mut lines = Vec::from_iter((!self.changes.is_empty()).then(|| "Against the baseline:".to_owned()));
        lines.extend(self.changes.iter().map(|change| format!("  {}", change.spelled(spelling))));
        lines.extend(self.met.iter().map(|check| match check {
            Check::Condition(written) => format!("Met: {}", spelling(Setting::Require, Some(written))),
            Check::Baseline { tolerance_percent } => {
                format!("Met: no cost is more than {tolerance_percent}% above the baseline's")
            }
        }));
        if lines.is_empty() { String::new() } else { format!("\n{}\n", lines.join("\n")) }
    }

    /// Holds one JSON object to the conditions. `context` says which, where there are several.
    pub(crate) fn require(&mut self, conditions: &[Condition], subject: &Value, context: Option<&str>) {
        for condition in conditions {
            let placed = |found: Diagnostic| context.iter().fold(found.at(condition.place()), Diagnostic::within);
            match condition.unmet_by(subject) {
                Ok(None) => {}
                Ok(Some(found)) => self
                    .unmet
                    .push(placed(Code::ConditionUnmet.error(format!("the condition is unmet: it is {found}")))),
                Err(problem) => self.invalid.push(placed(problem)),
            }
        }
    }

    /// Records that each of these checks is met, if all are.
    pub(crate) fn confirm(&mut self, checks: impl IntoIterator<Item = Check>) {
        if self.are_met() {
            self.met.extend(checks);
        }
    }
}
