//! Requests to move a variable, and to assume the space of an access.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::invalid;
use crate::diagnostic::Diagnostic;
use crate::{Home, Space};

/// Where a variable or a PTX register is to live. As text it is `NAME=register`, `local`, `shared` or `block`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Placement(pub(crate) String, pub(crate) Home);

/// The space that the access on a line of the PTX points to. As text it is `LINE=SPACE`, such as `52=shared`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct AssumedSpace(pub(crate) u32, pub(crate) Space);

/// What stands before the `=`, and the choice after it.
fn setting<'a, T: Copy + fmt::Display>(
    text: &'a str,
    subject: &str,
    choices: &[T],
) -> Result<(&'a str, T), Diagnostic> {
    let parts =
        text.rsplit_once('=').map(|(left, right)| (left.trim(), right.trim())).filter(|(left, _)| !left.is_empty());
    let found =
        parts.and_then(|(left, right)| Some((left, *choices.iter().find(|choice| choice.to_string() == right)?)));
    found.ok_or_else(|| {
        invalid(format!(
            "write {subject}={}, not `{text}`",
            choices.iter().map(T::to_string).collect::<Vec<_>>().join("|")
        ))
    })
}

impl FromStr for Placement {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let (name, home) = setting(text, "NAME", &[Home::Register, Home::Local, Home::Shared, Home::Block])?;
        Ok(Placement(name.into(), home))
    }
}

impl FromStr for AssumedSpace {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let (line, space) =
            setting(text, "LINE", &[Space::Global, Space::Shared, Space::Local, Space::Const, Space::Block])?;
        Ok(AssumedSpace(
            line.parse().map_err(|_| invalid(format!("`{line}` is not the number of a line of the PTX")))?,
            space,
        ))
    }
}

macro_rules! as_text {
    ($($name:ident),*) => {$(
        impl TryFrom<String> for $name {
            type Error = Diagnostic;

            fn try_from(text: String) -> Result<Self, Diagnostic> {
                text.parse()
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}={}", self.0, self.1)
            }
        }
    )*};
}

as_text!(Placement, AssumedSpace);
