//! A condition on a report: a field, a relation and a value.

use std::fmt;
use std::str::FromStr;

use crate::report::{Report, Timing};
use serde::Deserialize;
use serde_json::Value;

use super::fields;
use super::{Relation, parse_bound};
use crate::diagnostic::{Code, Diagnostic, Place, Setting};

/// A condition on a field of a report's JSON. As text it is a path, one of `==`, `!=`, `<`, `<=`, `>` and `>=`, and a
/// value: `cycles<=20000` or `bottleneck!=dram`.
#[derive(Clone, Debug)]
pub struct Condition {
    path: String,
    relation: Relation,
    /// A number or text, as the field turns out to be.
    wanted: String,
    written: String,
}

impl FromStr for Condition {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        const SYMBOLS: [char; 4] = ['=', '!', '<', '>'];
        const FORM: &str = "give a field, one of == != < <= > >=, and a value, all in quotes, as in 'cycles<=20000'";
        let (path, rest) = text.split_at(text.find(SYMBOLS).ok_or_else(|| invalid(FORM))?);
        let wanted = rest.trim_start_matches(SYMBOLS);
        let symbol = &rest[..rest.len() - wanted.len()];
        let relation =
            Relation::from_symbol(symbol).ok_or_else(|| invalid(format!("`{symbol}` is no relation; {FORM}")))?;
        let (path, wanted) = (path.trim(), wanted.trim());
        let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
        if path.is_empty() || wanted.is_empty() {
            return Err(invalid(FORM));
        } else if !path.split('.').all(is_name) {
            return Err(invalid(format!("`{path}` is not a field such as dram.read_bytes or grid_size.0")));
        } else if wanted.contains(['=', '<', '>']) {
            return Err(invalid("give each condition on its own"));
        } else if !matches!(relation, Relation::Equal | Relation::Unequal) {
            parse_bound(wanted).map_err(|problem| invalid(format!("`{symbol}` compares numbers, so {problem}")))?;
        }
        // Text may be copied from the JSON with its quotes.
        let wanted = wanted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(wanted);
        Ok(Condition { path: path.into(), relation, wanted: wanted.into(), written: text.trim().into() })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

fn invalid(problem: impl fmt::Display) -> Diagnostic {
    Code::InvalidValue.error(problem)
}

impl Condition {
    pub(super) fn place(&self) -> Place {
        Place::setting(Setting::Require, self)
    }

    /// The field's value, if it does not meet the condition.
    pub(super) fn unmet_by<'a>(&self, report: &'a Value) -> Result<Option<&'a Value>, Diagnostic> {
        let Condition { path, relation, wanted, .. } = self;
        let found =
            fields::get(report, path).ok_or_else(|| Code::NoSuchName.error(fields::explain_absence(report, path)))?;
        let is_met = match found {
            Value::Number(number) => {
                let bound =
                    parse_bound(wanted).map_err(|problem| invalid(format!("`{path}` is a number, so {problem}")))?;
                number.as_f64().is_some_and(|number| relation.holds(number, bound))
            }
            Value::Array(_) | Value::Object(_) | Value::Null => {
                return Err(invalid(format!("`{path}` is not a single value; it has {}", fields::names(found))));
            }
            _ if !matches!(relation, Relation::Equal | Relation::Unequal) => {
                return Err(invalid(format!("`{path}` is not a number, so it takes only == and !=")));
            }
            Value::Bool(truth) => {
                relation.holds(*truth, wanted.parse().map_err(|_| invalid(format!("`{path}` is true or false")))?)
            }
            Value::String(text) => {
                self.check_is_possible(report)?;
                relation.holds(text, wanted)
            }
        };
        Ok((!is_met).then_some(found))
    }

    /// A slip such as `bottleneck!=darm` would always pass. The report's types know which words a field can hold.
    fn check_is_possible(&self, report: &Value) -> Result<(), Diagnostic> {
        let mut imagined = report.clone();
        if let Some(field) = imagined.pointer_mut(&fields::pointer(&self.path)) {
            *field = self.wanted.as_str().into();
        }
        // A report takes timing that it cannot read for no timing.
        let errors = [Report::deserialize(&imagined).err(), Timing::deserialize(&imagined).err()];
        let refusal = errors.iter().flatten().find_map(|error| {
            let message = error.to_string();
            Some(invalid(format!("`{}` is never {}", self.path, message.strip_prefix("unknown variant ")?)))
        });
        refusal.map_or(Ok(()), Err)
    }
}
