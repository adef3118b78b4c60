//! Which of a program's launches to time, and how.

use crate::{CompileOptions, LaunchShape, Ptx, RunOptions, Signature};

/// How to simulate a program. Start from the default, which times every launch, and set fields.
///
/// The *chosen* launches are those of `kernels`, less the first `launch_skip` of them, up to `launch_count`. They run
/// as `run` says. All others run with no timing.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ProgramOptions {
    /// How the chosen launches run. A program warms its own caches, so `warm` is refused.
    pub run: RunOptions,
    /// Names, mangled or not, or parts of names. With none, every kernel is meant.
    pub kernels: Vec<String>,
    /// How many launches of those kernels come before the first that is chosen.
    pub launch_skip: u64,
    /// The most launches to choose.
    pub launch_count: Option<u64>,
    /// How those kernels are compiled. A placement applies to each kernel that has the variable.
    pub compile: CompileOptions,
    /// Their shared memory per SM, in place of what the program asks for.
    pub carveout_bytes: Option<u32>,
    /// The extern area of their block memory, a proposed feature.
    pub block_memory_bytes: u64,
    /// Their scratch in local memory, a proposed feature.
    pub local_bytes: u64,
    /// Whether the report lists every launch and copy, at a few kilobytes a launch. Gates and pages need that.
    pub lists_launches: bool,
    /// Whether to keep the device as it was before each kernel's longest launch, for
    /// [`Finished::advise`](super::Finished::advise). That costs a copy of the memory that each chosen launch writes.
    pub advises: bool,
}

impl ProgramOptions {
    /// Those of `kernels` that mean this one. A name means only those of a module that it fits best, so `sum1` leaves out
    /// `sum10` where the module has both.
    pub(super) fn names_for(&self, kernel: &Signature, ptx: &Ptx) -> Vec<String> {
        let means = |name: &&String| {
            kernel
                .fit(name)
                .is_some_and(|fit| ptx.kernels().iter().filter_map(|other| other.fit(name)).min() == Some(fit))
        };
        self.kernels.iter().filter(means).cloned().collect()
    }

    /// Whether a launch is chosen, given how many launches of the named kernels came before it.
    pub(super) fn chooses(&self, earlier: u64) -> bool {
        earlier.checked_sub(self.launch_skip).is_some_and(|rank| self.launch_count.is_none_or(|most| rank < most))
    }

    pub(super) fn reshape(&self, shape: LaunchShape) -> LaunchShape {
        LaunchShape {
            carveout_bytes: self.carveout_bytes.or(shape.carveout_bytes),
            dynamic_block_bytes: self.block_memory_bytes.max(shape.dynamic_block_bytes),
            dynamic_local_bytes: self.local_bytes.max(shape.dynamic_local_bytes),
            ..shape
        }
    }
}
