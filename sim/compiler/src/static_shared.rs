//! How much of a kernel's shared memory counts against ptxas's limit on what is declared with a fixed size.

use super::place::Placement;
use gpusim_ir::{Home, Module, Space};

/// What placement has moved there does not count. A target such as `sm_90a` runs on one chip only, and has no such limit.
pub fn limited_bytes(module: &Module, Placement { objects, homes, arrangement, .. }: &Placement) -> u64 {
    if module.target.as_ref().is_some_and(|target| target.ends_with('a')) {
        return 0;
    }
    let moved_in = objects.iter().filter(|(id, object)| object.space == Space::Block && homes[id.0] == Home::Shared);
    arrangement.shared.bytes - moved_in.filter_map(|(_, object)| object.bytes).sum::<u64>()
}
