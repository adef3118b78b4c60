//! A compiled kernel's registers and spills, as reports and traces give them. The field names are the JSON names.

// The gpusim crate exports this type, and its lint does not reach here.
#![warn(missing_docs)]

use serde::{Deserialize, Serialize};

/// Static sizes per thread, as `ptxas -v` prints them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Registers {
    /// The registers used.
    pub per_thread: u32,
    /// The most that the compiler was allowed.
    pub cap: u32,
    /// What the kernel would take with no cap.
    pub without_spills: u32,
    /// The kernel's frame in local memory: its arrays and spill slots.
    pub stack_bytes: u32,
    /// The static size of the spill code's stores.
    pub spill_store_bytes: u32,
    /// The static size of the spill code's loads.
    pub spill_load_bytes: u32,
    /// With addressable registers: those of `per_thread` that hold arrays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array_registers: Option<u32>,
    /// With spills to shared memory: the part of `stack_bytes` that is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_spill_bytes: Option<u32>,
}
