//! Places that reports and faults name: a line of source, and a range of memory.

// The gpusim crate exports these types, and its lint does not reach here.
#![warn(missing_docs)]

use serde::{Deserialize, Serialize};

/// A line of the source that the PTX was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourcePlace {
    /// As the PTX names it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl SourcePlace {
    /// A line of a file, counted from 1.
    pub fn new(file: impl Into<String>, line: u32) -> Self {
        SourcePlace { file: file.into(), line }
    }
}

/// A buffer or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// What the allocation or the PTX calls it.
    pub name: String,
    /// Its first byte.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
}

impl Region {
    /// The `bytes` bytes that start at `address`.
    pub fn new(name: impl Into<String>, address: u64, bytes: u64) -> Self {
        Region { name: name.into(), address, bytes }
    }
}
