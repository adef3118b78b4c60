//! Bounds on figures, as conditions and validations take them.

use crate::diagnostic::{Code, Diagnostic};
use crate::workload::parse_bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    Unequal,
    Below,
    AtMost,
    Above,
    AtLeast,
}

impl Relation {
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "==" => Relation::Equal,
            "!=" => Relation::Unequal,
            "<" => Relation::Below,
            "<=" => Relation::AtMost,
            ">" => Relation::Above,
            ">=" => Relation::AtLeast,
            _ => return None,
        })
    }

    pub fn holds<T: PartialOrd>(self, found: T, bound: T) -> bool {
        match self {
            Relation::Equal => found == bound,
            Relation::Unequal => found != bound,
            Relation::Below => found < bound,
            Relation::AtMost => found <= bound,
            Relation::Above => found > bound,
            Relation::AtLeast => found >= bound,
        }
    }
}

/// A decimal number, or a size such as `48K`. No figure is negative.
pub fn parse_bound(text: &str) -> Result<f64, Diagnostic> {
    let number = text.parse().ok().or_else(|| Some(parse_bytes(text).ok()? as f64));
    number
        .filter(|bound| (0.0..f64::INFINITY).contains(bound))
        .ok_or_else(|| Code::InvalidValue.error("give a number from 0 up, with no % sign"))
}
