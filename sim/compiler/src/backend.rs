//! Which compiler made a kernel's machine code. The field names are the JSON names.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

use std::fmt;

use serde::{Deserialize, Serialize};

/// A compiler from PTX to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    /// gpusim's own, which needs no tools and serves every chip and proposal.
    Builtin,
    /// NVIDIA's, whose code is what a card runs.
    Ptxas,
}

/// The compiler that made a kernel's machine code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompiledBy {
    /// Which one.
    pub name: Backend,
    /// That of ptxas, or the release of gpusim. It is empty for a cubin that does not say.
    pub version: String,
}

impl CompiledBy {
    /// This release's own compiler.
    pub fn builtin() -> Self {
        CompiledBy { name: Backend::Builtin, version: env!("CARGO_PKG_VERSION").into() }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Backend::Builtin => "builtin",
            Backend::Ptxas => "ptxas",
        })
    }
}

impl fmt::Display for CompiledBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.name, self.version).trim_end())
    }
}
