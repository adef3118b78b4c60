//! What a report was made from, so that two reports can be told to be comparable or not.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a report was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The release of gpusim.
    pub gpusim: String,
    /// The config's fields that differ from the built-in config that it rests on, by their paths.
    pub settings: BTreeMap<String, String>,
    /// Absent where the module was given as PTX.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<Compiler>,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// The module variables and textures that were set, by name, in the form of an argument's value.
    pub variables: BTreeMap<String, String>,
    /// The launch's register cap, placements and sizes of memory, where it has any, by their names in a launch file.
    pub launch: BTreeMap<String, String>,
    /// Whether an earlier run had filled the caches.
    pub warm: bool,
    /// Whether any part of the launch was guessed.
    pub guessed: bool,
}

/// The value of one of a kernel's parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// The parameter's name in the source, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A scalar such as `i32:5`, or a buffer's type, length and first contents. Equal inputs have equal values.
    pub value: String,
}

/// The compiler that made a module from CUDA C++.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compiler {
    /// `nvcc` or `clang`.
    pub name: String,
    /// As the compiler gives it.
    pub version: String,
    /// The target, and the flags that the user or the project gave.
    pub flags: Vec<String>,
}

impl Compiler {
    /// A compiler, as it was run.
    pub fn new(name: impl Into<String>, version: impl Into<String>, flags: Vec<String>) -> Self {
        Compiler { name: name.into(), version: version.into(), flags }
    }
}
