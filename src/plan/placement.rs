//! `--place` and `--assume-space`, and their fields in a launch file.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::{CompileOptions, Home, Space};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Place(String, Home);

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct AssumedSpace(u32, Space);

pub fn compile_options(max_registers: Option<u32>, places: &[Place], assumed: &[AssumedSpace]) -> CompileOptions {
    let options = CompileOptions::default().max_registers(max_registers);
    let options = places.iter().fold(options, |options, Place(name, home)| options.place(name, *home));
    assumed.iter().fold(options, |options, &AssumedSpace(line, space)| options.assume_space(line, space))
}

/// What stands before the `=`, and the choice after it.
fn setting<'a, T: Copy + fmt::Display>(text: &'a str, subject: &str, choices: &[T]) -> Result<(&'a str, T), String> {
    let parts =
        text.rsplit_once('=').map(|(left, right)| (left.trim(), right.trim())).filter(|(left, _)| !left.is_empty());
    let found =
        parts.and_then(|(left, right)| Some((left, *choices.iter().find(|choice| choice.to_string() == right)?)));
    found.ok_or_else(|| {
        format!("write {subject}={}, not `{text}`", choices.iter().map(T::to_string).collect::<Vec<_>>().join("|"))
    })
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, home) = setting(text, "NAME", &[Home::Register, Home::Local, Home::Shared, Home::Block])?;
        Ok(Place(name.into(), home))
    }
}

impl FromStr for AssumedSpace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (line, space) =
            setting(text, "LINE", &[Space::Global, Space::Shared, Space::Local, Space::Const, Space::Block])?;
        Ok(AssumedSpace(line.parse().map_err(|_| format!("`{line}` is not the number of a line of the PTX"))?, space))
    }
}

macro_rules! as_text {
    ($($name:ident),*) => {$(
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}={}", self.0, self.1)
            }
        }
    )*};
}

as_text!(Place, AssumedSpace);
